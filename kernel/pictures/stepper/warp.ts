// One warp: for each line that it ran, a strip of its lanes with a value in each.
import { endScene, MARGIN, paragraph, SMALL, startScene, swatch, WIDTH } from "../frame.ts";
import type { Paint, Scene, TextStyle } from "../scene.ts";
import { textWidth } from "../text.ts";
import { brief, CHARACTER, CODE, QUIET_CODE, writeCode } from "./code.ts";
import type { WarpLine, WarpModel } from "./model.ts";
import { leftOut } from "./words.ts";

const LANES = 32;
const RIGHT = WIDTH - MARGIN;
const PITCH = (RIGHT - MARGIN) / LANES;
const VALUE: TextStyle = { size: 8.5, anchor: "middle" };
const TIER = 12;
/** A value that is wider than its lane reaches over its neighbours, whose values then stand above and below it. */
const MOST_TIERS = 4;
const RAN: Paint = { fill: "paleBlue", radius: 2 };
const SAT_OUT: Paint = { stroke: "rule", dash: "2 2", radius: 2 };

const centreOf = (lane: number): number => MARGIN + (lane + 0.5) * PITCH;

function drawLanes(scene: Scene, { lanes }: WarpLine, followed: number | undefined): void {
  const values = lanes.map((value) => value && brief(value));
  const widest = Math.max(...values.map((value) => textWidth(value ?? "", VALUE)));
  const tiers = Math.min(MOST_TIERS, Math.max(1, Math.ceil((widest + 1) / PITCH)));
  const height = tiers * TIER + 3;
  for (const [lane, value] of values.entries()) {
    const box = { x: MARGIN + lane * PITCH + 0.5, y: scene.bottom, width: PITCH - 1.5, height };
    scene.rect(box, value === undefined ? SAT_OUT : RAN);
    if (lane === followed) scene.rect(box, { stroke: "blue", radius: 2 });
  }
  const maxWidth = tiers * PITCH - 1;
  for (const [lane, value] of values.entries()) {
    const half = Math.min(maxWidth, textWidth(value ?? "", VALUE)) / 2;
    const x = Math.max(3 + half, Math.min(centreOf(lane), WIDTH - 3 - half));
    scene.text(x, scene.bottom + 10.5 + (lane % tiers) * TIER, value ?? "", { ...VALUE, maxWidth });
  }
  scene.bottom += height + 4;
}

/** A value that fills a lane or more, and is the same in all, is written once, after its name. */
function withCommonValue(line: WarpLine): WarpLine {
  const [value, ...others] = new Set(line.lanes.filter((each) => each !== undefined));
  if (!value || others.length > 0 || textWidth(brief(value), VALUE) < PITCH - 4) return line;
  return { ...line, variable: `${line.variable} = ${value}`, lanes: line.lanes.map((each) => each && "") };
}

function drawLine(scene: Scene, line: WarpLine, followed: number | undefined): void {
  const { label, text, variable, skipped, current } = line;
  if (skipped > 0) {
    paragraph(scene, leftOut(skipped, "line"));
    scene.bottom += 3;
  }
  const y = scene.bottom + 11;
  if (current) scene.arrowhead([MARGIN - 4, y - 4], 1, 4.5, "blue");
  const named = variable
    ? scene.text(RIGHT, y, variable, { ...CODE, bold: true, anchor: "end", maxWidth: 280 })
    : 0;
  const left = writeCode(scene, [MARGIN, RIGHT], y, label.padStart(2), QUIET_CODE) + 2 * CHARACTER;
  writeCode(scene, [left, RIGHT - named - 12], y, text.trim(), { ...CODE, bold: current });
  scene.bottom += 16;
  drawLanes(scene, line, followed);
}

export function drawWarp({ kernel, who, lines, lane, notes }: WarpModel): Scene {
  const scene = startScene(kernel, who, { simulated: true });
  scene.bottom += 10;
  for (let each = 0; each < (lines[0]?.lanes.length ?? 0); each++)
    scene.text(centreOf(each), scene.bottom, String(each), { ...SMALL, size: 9.5, anchor: "middle" });
  scene.bottom += 6;
  for (const line of lines) drawLine(scene, withCommonValue(line), lane);
  for (const note of notes) paragraph(scene, note);
  return endScene(scene, [
    swatch("this lane ran the line; it holds the value named at the right", RAN),
    swatch("this lane sat out", SAT_OUT),
  ]);
}

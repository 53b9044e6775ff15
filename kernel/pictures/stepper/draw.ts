// One thread at one step: its source and variables side by side, and under them what the nearby steps did.
import { formatCount } from "../../support/format.ts";
import { BODY, endScene, LABEL, MARGIN, paragraph, SMALL, startScene, WIDTH } from "../frame.ts";
import type { Colour } from "../palette.ts";
import type { Scene } from "../scene.ts";
import { drawArray } from "./array.ts";
import { CHARACTER, CODE, clip, QUIET_CODE, writeCode } from "./code.ts";
import type { StepperModel } from "./model.ts";
import { positionOf } from "./words.ts";

const ROW = 17;
const RIGHT = WIDTH - MARGIN;
const DIVIDE = 590;
const AFTER_HEADING = MARGIN + 56;
const MOST_ROWS = 24;
const MOST_NAME_LENGTH = 14;
const MOST_ACCESS_ROWS = 3;

/** The baseline of the row that starts at `top`. */
const baseline = (top: number): number => top + 12.5;

function band(scene: Scene, [x, right]: [number, number], top: number, fill: Colour): void {
  scene.rect({ x, y: top, width: right - x, height: ROW }, { fill, radius: 3 });
}

/** Where the line numbers end, and between which edges the code stands. */
function columnsOf({ source }: StepperModel): { gutter: number; code: [number, number] } {
  const gutter = MARGIN + 20 + CHARACTER * Math.max(...source.map(({ label }) => label.length));
  return { gutter, code: [gutter + 10, DIVIDE - 14] };
}

function drawSource(scene: Scene, model: StepperModel, top: number): void {
  const { source, problems } = model;
  const { gutter, code } = columnsOf(model);
  const [strong, pale]: Colour[] = problems.length > 0 ? ["fault", "paleFault"] : ["blue", "paleBlue"];
  for (const [index, { label, text, current }] of source.entries()) {
    const y = top + index * ROW;
    if (current) {
      band(scene, [MARGIN + 2, DIVIDE - 12], y, pale);
      scene.arrowhead([MARGIN + 14, y + ROW / 2], 1, 4.5, strong);
    }
    scene.text(gutter, baseline(y), label, { ...QUIET_CODE, anchor: "end" });
    writeCode(scene, code, baseline(y), text);
  }
}

/** Where there is no room for all, those that changed and those declared last are kept. */
function variablesThatFit({ variables }: StepperModel): StepperModel["variables"] {
  if (variables.length <= MOST_ROWS) return variables;
  const ranked = variables.toSorted((a, b) => Number(a.changed) - Number(b.changed));
  const kept = new Set(ranked.slice(1 - MOST_ROWS));
  const rest = { name: "…", value: `${variables.length - kept.size} more`, changed: false };
  return [rest, ...variables.filter((variable) => kept.has(variable))];
}

function drawVariables(scene: Scene, variables: StepperModel["variables"], top: number): void {
  const names = variables.map(({ name }) => clip(name, MOST_NAME_LENGTH));
  const left = DIVIDE + 8 + CHARACTER * (Math.max(...names.map(({ length }) => length)) + 2);
  for (const [index, { value, changed }] of variables.entries()) {
    const y = top + index * ROW;
    if (changed) band(scene, [DIVIDE + 2, RIGHT - 2], y, "paleOrange");
    scene.text(DIVIDE + 8, baseline(y), names[index], changed ? { ...CODE, bold: true } : QUIET_CODE);
    writeCode(scene, [left, RIGHT - 4], baseline(y), value, { ...CODE, bold: changed });
  }
}

function drawPanels(scene: Scene, model: StepperModel): void {
  const variables = variablesThatFit(model);
  const top = scene.bottom + 20;
  const height = ROW * Math.max(model.source.length, variables.length, Math.min(model.rows, MOST_ROWS)) + 10;
  scene.text(MARGIN, top - 6, `In ${model.stack}`, { ...SMALL, maxWidth: DIVIDE - MARGIN - 10 });
  scene.text(DIVIDE, top - 6, "Variables, after the line", SMALL);
  scene.rect({ x: MARGIN, y: top, width: DIVIDE - MARGIN - 10, height }, { fill: "panel", radius: 5 });
  scene.rect({ x: DIVIDE, y: top, width: RIGHT - DIVIDE, height }, { fill: "panel", radius: 5 });
  drawSource(scene, model, top + 5);
  drawVariables(scene, variables, top + 5);
  scene.bottom = top + height + 8;
}

/** Where the panel cuts any line short, the current one is repeated at the picture's full width. */
function drawWholeLine(scene: Scene, model: StepperModel): void {
  const [left, right] = columnsOf(model).code;
  if (model.source.every(({ text }) => text.length * CHARACTER <= right - left)) return;
  const text = model.source.find(({ current }) => current)?.text.trim() ?? "";
  scene.text(MARGIN, baseline(scene.bottom), "Line", LABEL);
  writeCode(scene, [AFTER_HEADING, RIGHT], baseline(scene.bottom), text);
  scene.bottom += ROW;
}

function drawAccesses(scene: Scene, heading: string, accesses: string[], colour: Colour): void {
  const left = AFTER_HEADING;
  scene.text(MARGIN, baseline(scene.bottom), heading, { ...LABEL, colour });
  if (accesses.length === 0) scene.text(left, baseline(scene.bottom), "nothing", QUIET_CODE);
  let [x, rows] = [left, 1];
  for (const [index, access] of accesses.entries()) {
    const room = rows < MOST_ACCESS_ROWS ? RIGHT : RIGHT - 14 * CHARACTER;
    if (x > left && x + access.length * CHARACTER > room) {
      if (rows++ === MOST_ACCESS_ROWS) {
        scene.text(x, baseline(scene.bottom), `… ${formatCount(accesses.length - index)} more`, QUIET_CODE);
        break;
      }
      x = left;
      scene.bottom += ROW;
    }
    x = writeCode(scene, [x, RIGHT], baseline(scene.bottom), access) + 3 * CHARACTER;
  }
  scene.bottom += ROW;
}

function drawNearby(scene: Scene, { nearby, number }: StepperModel): void {
  const widest = (texts: string[]): number => CHARACTER * Math.max(4, ...texts.map(({ length }) => length));
  const numbers = MARGIN + 6 + widest(nearby.map((step) => formatCount(step.number)));
  const labels = numbers + 14 + widest(nearby.map(({ label }) => label));
  scene.text(numbers, baseline(scene.bottom), "step", { ...SMALL, anchor: "end" });
  scene.text(labels, baseline(scene.bottom), "line", { ...SMALL, anchor: "end" });
  scene.text(labels + 14, baseline(scene.bottom), "what it did", SMALL);
  for (const step of nearby) {
    scene.bottom += ROW;
    const y = baseline(scene.bottom);
    if (step.number === number) band(scene, [MARGIN, RIGHT], scene.bottom, "paleBlue");
    scene.text(numbers, y, formatCount(step.number), { ...QUIET_CODE, anchor: "end" });
    scene.text(labels, y, step.label, { ...QUIET_CODE, anchor: "end" });
    const [text, style] = step.effects ? [step.effects, CODE] : [step.text.trim(), QUIET_CODE];
    writeCode(scene, [labels + 14, RIGHT - 4], y, text, style);
  }
  scene.bottom += ROW + 2;
}

export function drawStepper(model: StepperModel): Scene {
  const scene = startScene(model.kernel, positionOf(model), { simulated: true });
  drawPanels(scene, model);
  drawWholeLine(scene, model);
  drawAccesses(scene, "Reads", model.reads, "blue");
  drawAccesses(scene, "Writes", model.writes, "green");
  for (const problem of model.problems) paragraph(scene, problem, { ...BODY, bold: true, colour: "fault" });
  scene.horizontal(MARGIN, RIGHT, scene.bottom + 8, { stroke: "rule" });
  scene.bottom += 12;
  if (model.array) drawArray(scene, model.array);
  else drawNearby(scene, model);
  for (const note of model.notes) paragraph(scene, note);
  return endScene(scene);
}

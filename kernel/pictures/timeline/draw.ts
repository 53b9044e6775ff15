import { formatBytes, formatCount } from "../../support/format.ts";
import { groupBy } from "../../support/lists.ts";
import {
  axisLabels,
  BODY,
  endScene,
  LABEL,
  type LegendEntry,
  MARGIN,
  paragraph,
  SMALL,
  startScene,
  swatch,
  WIDTH,
} from "../frame.ts";
import { MEMORY_STYLE } from "../memory-style.ts";
import type { Execution, History, Life } from "../models.ts";
import type { Paint, Point, Scene } from "../scene.ts";
import { textWidth } from "../text.ts";
import { holdingOf, type Row, recent, rowsOf, spansOf } from "./rows.ts";
import { NOTHING_YET, notesOf } from "./words.ts";

const LEFT = 170;
const RIGHT = WIDTH - MARGIN - 160;
const ROW = 21;
const CHART = 64;
const PINNED: Paint = { fill: "paleGreen", stroke: "green" };
const PEAK: Paint = { stroke: "faint", dash: "3 2" };

/** The x of a place in an execution's column: 0 is its start and 1 its end. */
type Columns = (execution: number, fraction: number) => number;

function compact(count: number): string {
  return count < 1e6 ? `${Math.floor(count / 1e3)}k` : `${Math.floor(count / 1e6)}M`;
}

function drawCross(scene: Scene, centre: Point): void {
  scene.dot(centre, 7, { fill: "fault" });
  const [x, y] = centre;
  const stroke = { stroke: "paper", strokeWidth: 1.7 } as const;
  for (const lean of [-3, 3]) scene.line(stroke, [x - 3, y - lean], [x + 3, y + lean]);
}

function drawTotals(scene: Scene, executions: Execution[], at: Columns): void {
  const floor = scene.bottom + CHART + 6;
  const most = Math.max(
    ...executions.map((run) => Math.max(run.peakDeviceBytes, run.deviceBytes) + run.pinnedBytes),
  );
  const tall = (bytes: number): number => (bytes > 0 ? Math.max(1.5, (CHART * bytes) / most) : 0);
  for (const [index, { deviceBytes, pinnedBytes, peakDeviceBytes }] of executions.entries()) {
    const width = Math.min(at(0, 0.7) - at(0, 0), 56);
    let y = floor;
    const parts = [
      [deviceBytes, { fill: "blue" }],
      [pinnedBytes, PINNED],
      [peakDeviceBytes - deviceBytes, PEAK],
    ] as const;
    for (const [bytes, paint] of parts) {
      y -= tall(bytes);
      if (bytes > 0) scene.rect({ x: at(index, 0.5) - width / 2, y, width, height: tall(bytes) }, paint);
    }
  }
  const last = executions[executions.length - 1];
  scene.horizontal(LEFT, RIGHT, floor, { stroke: "faint" });
  scene.text(MARGIN, floor - CHART / 2 + 4, "bytes held", BODY);
  scene.text(LEFT - 6, floor - CHART + 8, formatBytes(most), { ...SMALL, anchor: "end" });
  scene.text(LEFT - 6, floor, "0", { ...SMALL, anchor: "end" });
  scene.text(RIGHT + 16, floor - 2, `${formatBytes(last.deviceBytes + last.pinnedBytes)} now`, BODY);
  scene.bottom = floor + 6;
}

function drawEvents(scene: Scene, executions: Execution[], at: Columns): void {
  const y = scene.bottom + 15;
  scene.text(MARGIN, y, "launches", BODY);
  const maxWidth = at(1, 0) - at(0, 0) - 1;
  const style = { size: maxWidth > 36 ? 11 : 8.5, anchor: "middle", maxWidth } as const;
  for (const [index, { launches }] of executions.entries()) {
    const exact = formatCount(launches);
    if (launches > 0)
      scene.text(at(index, 0.5), y, textWidth(exact, style) <= maxWidth ? exact : compact(launches), style);
  }
  scene.bottom += ROW;
  if (!executions.some((run) => run.faults > 0)) return;
  scene.text(MARGIN, y + ROW, "faults", { ...BODY, colour: "fault" });
  for (const [index, run] of executions.entries()) {
    if (run.faults > 0) drawCross(scene, [at(index, 0.5), y + ROW - 4]);
  }
  scene.bottom += ROW;
}

const ROW_STYLE = {
  ...MEMORY_STYLE,
  context: { strong: "muted", pale: "shade" },
  pool: { strong: "orange", pale: "paleOrange" },
} as const;

/** `brief` are the lives in the row's context that came and went within one execution. */
function drawRow(scene: Scene, row: Row, at: Columns, brief: Life[]): void {
  const isContext = row.kind === "context";
  if (isContext) {
    scene.horizontal(MARGIN, WIDTH - MARGIN, scene.bottom + 4, { stroke: "rule" });
    scene.bottom += 8;
  }
  const middle = scene.bottom + ROW / 2;
  const { text, alive } = holdingOf(row);
  const x = MARGIN + (isContext ? 0 : 12);
  const colour = alive ? "ink" : "muted";
  scene.text(x, middle + 4, row.name, { ...(isContext ? LABEL : BODY), colour, maxWidth: LEFT - x - 8 });
  scene.text(RIGHT + 16, middle + 4, text, { ...SMALL, colour, maxWidth: WIDTH - RIGHT - 22 });
  const { strong, pale } = ROW_STYLE[row.kind];
  const height = isContext ? 6 : 12;
  for (const { born, died } of spansOf(row)) {
    // A re-run releases the old array in the cell that makes the new one: they meet mid-column.
    // A brief life lies around the middle, and its context reaches at least as far.
    const reach = (column: number): number =>
      born === died || (isContext && brief.some((life) => life.born === column)) ? 0.25 : 0;
    const from = born < 0 ? LEFT : at(born, 0.5 - reach(born)) + 1.5;
    const to = died === undefined ? RIGHT : at(died, 0.5 + reach(died)) - 1.5;
    const box = { x: from, y: middle - height / 2, width: to - from, height };
    scene.rect(box, { fill: died === undefined ? strong : pale, stroke: strong, radius: 2 });
    if (died === undefined) scene.arrowhead([RIGHT - 1 + 0.8 * height, middle], 1, height / 2 + 0.5, strong);
  }
  scene.bottom += ROW;
}

function legendOf({ executions, lives }: History): LegendEntry[] {
  const peaks = executions.some((run) => run.peakDeviceBytes > run.deviceBytes);
  return [
    swatch("alive", { fill: "blue" }),
    lives.some((life) => life.died !== undefined) && swatch("released", { fill: "paleBlue", stroke: "blue" }),
    executions.some((run) => run.pinnedBytes > 0) && swatch("host memory", PINNED),
    lives.some((life) => life.kind === "managed") && swatch("managed", { fill: "purple" }),
    lives.some((life) => life.kind === "pool") && swatch("a pool's blocks, lent or idle", { fill: "orange" }),
    peaks && swatch("peak during the cell", PEAK),
  ].filter((entry) => entry !== false);
}

export function drawTimeline(history: History): Scene {
  const shown = recent(history);
  const { executions } = shown;
  const unit = history.unit ?? "cell";
  const scene = startScene("Timeline", `what was alive, ${unit} by ${unit}`, {
    simulated: history.simulated,
  });
  if (shown.lives.length === 0) {
    paragraph(scene, NOTHING_YET);
    return endScene(scene);
  }
  const at: Columns = (index, fraction) => LEFT + ((RIGHT - LEFT) * (index + fraction)) / executions.length;
  const { rows, omittedContexts } = rowsOf(shown.lives);
  const top = scene.bottom;
  const behind = scene.shapes.length;
  scene.text(MARGIN, top + 15, unit, BODY);
  const labels = executions.map(({ cell }, index): [number, string] => [
    at(index, 0.5),
    String(cell ?? "all"),
  ]);
  axisLabels(scene, top + 15, labels, { ...SMALL, colour: "ink", bold: true });
  scene.bottom += ROW;
  drawTotals(scene, executions, at);
  drawEvents(scene, executions, at);
  const brief = groupBy(
    shown.lives.filter(({ born, died }) => born === died),
    ({ context }) => context,
  );
  for (const row of rows) drawRow(scene, row, at, brief.get(row.lives[0].context) ?? []);
  scene.bottom += 4;
  scene.beneath(behind, () => {
    for (const [index, { faults }] of executions.entries()) {
      const column = { x: at(index, 0), y: top, width: at(1, 0) - at(0, 0), height: scene.bottom - top };
      if (faults > 0 || index % 2 === 0) scene.rect(column, { fill: faults > 0 ? "paleFault" : "panel" });
    }
  });
  for (const note of notesOf(history, shown, omittedContexts)) paragraph(scene, note);
  return endScene(scene, legendOf(shown));
}

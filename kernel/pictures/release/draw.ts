import {
  BODY,
  endScene,
  headline,
  LABEL,
  type LegendEntry,
  MARGIN,
  paragraph,
  SMALL,
  startScene,
  WIDTH,
} from "../frame.ts";
import type { Paint, Scene } from "../scene.ts";
import { textWidth } from "../text.ts";
import type { ReleaseChart, ReleaseContext, ReleaseRow } from "./chart.ts";
import { columnsOf, numbersOf, omissionOf, type ReleaseStory } from "./words.ts";

const ROW = 24;
const LANE = 7;
const MOST_LANES = 5;
const NUMBER = { size: 10.5, bold: true };
const RIGHT = WIDTH - MARGIN - 12;
/** Where the name and the size end, and the note starts. */
const COLUMNS = { name: 470, size: 540, note: 556 };
const STEM: Paint = { stroke: "faint", strokeWidth: 1.5 };
const ARROW: Paint = { stroke: "purple", strokeWidth: 1.3 };

function drawRow(
  scene: Scene,
  chart: ReleaseChart,
  row: ReleaseRow,
  at: { x: number; y: number; width: number },
): void {
  const { x, y, width } = at;
  const { kind, name, size, note, time } = columnsOf(row, chart);
  const isContext = row.id === row.context;
  const [strong, pale] = row.failed ? (["fault", "paleFault"] as const) : (["blue", "paleBlue"] as const);
  const unusual = row.outcome !== undefined && !row.failed;
  const badge: Paint = unusual
    ? { fill: "panel", stroke: "muted", dash: "3 2" }
    : { fill: isContext ? strong : pale, stroke: strong };
  scene.rect({ x, y: y - 9, width, height: 18 }, { ...badge, radius: 9 });
  const colour = isContext && !unusual ? "paper" : "ink";
  scene.text(x + width / 2, y + 4, numbersOf(row), { ...NUMBER, anchor: "middle", colour });
  const left = x + width + 10;
  scene.text(left, y + 4, kind, { ...BODY, colour: "muted", maxWidth: 140 });
  scene.text(left + 146, y + 4, name, { ...LABEL, maxWidth: COLUMNS.name - left - 146 });
  scene.text(COLUMNS.size, y + 4, size, { ...BODY, anchor: "end" });
  const taken = scene.text(RIGHT, y + 4, time, { ...SMALL, anchor: "end" });
  const style = { ...SMALL, maxWidth: RIGHT - taken - 8 - COLUMNS.note };
  scene.text(COLUMNS.note, y + 4, note, row.failed ? { ...style, colour: "fault" } : style);
}

/** A card in which the context's resources hang on a line that ends in the context itself. */
function drawContext(scene: Scene, chart: ReleaseChart, context: ReleaseContext, width: number): void {
  const rows = chart.rows.filter((row) => row.context === context.id);
  const top = scene.bottom + 10;
  const height = 38 + rows.length * ROW;
  const yOf = (row: ReleaseRow): number => top + 44 + rows.indexOf(row) * ROW;
  const x = MARGIN + 18 + MOST_LANES * LANE;
  scene.rect(
    { x: MARGIN, y: top, width: WIDTH - 2 * MARGIN, height },
    { fill: "panel", stroke: "rule", radius: 6 },
  );
  headline(scene, { x: MARGIN + 12, y: top + 21, width: RIGHT - MARGIN - 12 }, [
    context.label,
    context.device,
  ]);
  scene.vertical(x + width / 2, top + 28, yOf(rows[rows.length - 1]), STEM);

  const needed = rows.filter(({ first }) => rows.some(({ needs }) => needs.includes(first)));
  for (const [lane, target] of needed.slice(0, MOST_LANES).entries()) {
    const [bend, end] = [x - 12 - lane * LANE, yOf(target) - 2];
    for (const row of rows.filter(({ needs }) => needs.includes(target.first))) {
      scene.line(ARROW, [x, yOf(row) + 3], [bend, yOf(row) + 3], [bend, end], [x - 4, end]);
      scene.dot([bend, yOf(row) + 3], 2.2, { fill: "purple" });
    }
    scene.arrowhead([x, end], 1, 3.5, "purple");
  }
  for (const row of rows) drawRow(scene, chart, row, { x, y: yOf(row), width });
  scene.bottom = top + height;
}

const NEEDS: LegendEntry = {
  label: "needs, and so goes before",
  sample(scene, { x, y, width, height }) {
    scene.horizontal(x, x + width - 4, y + height / 2, ARROW);
    scene.arrowhead([x + width, y + height / 2], 1, 3.5, "purple");
  },
};

export function drawRelease({ title, details, notes, chart }: ReleaseStory): Scene {
  const scene = startScene(title, details, { simulated: chart.simulated });
  for (const { text, bad } of notes) paragraph(scene, text, { ...BODY, colour: bad ? "fault" : "muted" });
  const width = Math.max(26, ...chart.rows.map((row) => textWidth(numbersOf(row), NUMBER) + 14));
  for (const context of chart.contexts) drawContext(scene, chart, context, width);
  const omission = omissionOf(chart);
  if (omission) paragraph(scene, omission);
  return endScene(scene, chart.rows.some(({ needs }) => needs.length > 0) ? [NEEDS] : []);
}

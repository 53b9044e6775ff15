import { endScene, type LegendEntry, paragraph, startScene } from "../frame.ts";
import { formatNumber } from "../numbers.ts";
import type { Scene } from "../scene.ts";
import { dotted } from "../text.ts";
import { type Bar, drawBars } from "./bars.ts";
import { type Chart, colourOf, countPoints, MAX_NAMED_BARS } from "./chart.ts";
import { drawColumns } from "./columns.ts";
import { drawLines } from "./lines.ts";

function barsOf({ series }: Chart, names: string[]): Bar[] {
  return series.flatMap(({ name, length, x, y }, number) =>
    Array.from({ length }, (_, index) => ({
      name: names[x(index)],
      value: y(index),
      label: dotted(formatNumber(y(index)), series.length > 1 && name),
      fill: colourOf(number),
    })),
  );
}

export function drawChart(chart: Chart): Scene {
  const scene = startScene(chart.title, chart.details, { width: 720 });
  const count = countPoints(chart);
  let entries: LegendEntry[] = [];
  if (count === 0) paragraph(scene, "There is nothing to draw.");
  else if (chart.kind !== "bar") entries = drawLines(scene, chart);
  else if (!chart.names || count > MAX_NAMED_BARS) entries = drawColumns(scene, chart);
  else drawBars(scene, barsOf(chart, chart.names), { title: chart.yLabel, log: chart.logY });
  for (const note of chart.notes) paragraph(scene, note);
  return endScene(scene, entries.length > 1 ? entries : []);
}

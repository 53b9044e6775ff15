import { axisLabels, BODY, MARGIN, SMALL } from "../frame.ts";
import { formatNumber } from "../numbers.ts";
import type { Scene } from "../scene.ts";
import { dotted, textWidth } from "../text.ts";
import { axisTitle, makeAxis } from "./axis.ts";
import { type Chart, SERIES_COLOURS } from "./chart.ts";

const BAR = 18;
const MAX_NAME = 200;

/** Horizontal, so that long names fit. Each bar is labelled, so there is no legend. */
export function drawBars(scene: Scene, chart: Chart<string>): void {
  const bars = chart.series.flatMap(({ name, points }, index) =>
    points.map(([category, value]) => ({
      category,
      value,
      label: dotted(formatNumber(value), chart.series.length > 1 && name),
      fill: SERIES_COLOURS[index % SERIES_COLOURS.length],
    })),
  );
  const categories = [...new Set(bars.map((bar) => bar.category))];
  const widest = (texts: string[]): number =>
    Math.min(MAX_NAME, Math.max(...texts.map((text) => textWidth(text, BODY))));
  const left = MARGIN + 10 + widest(categories);
  const right = scene.width - MARGIN - widest(bars.map((bar) => bar.label));
  const values = bars.map((bar) => bar.value);
  const axis = makeAxis(values, [left, right], { log: chart.logY, fromZero: true, steps: 7 });
  const top = scene.bottom + 4;
  const floor = top + bars.length * (BAR + 2) + categories.length * 8 + 6;
  const zero = axis.at(0);
  for (const [x] of axis.ticks) scene.vertical(x, top, floor, { stroke: x === zero ? "faint" : "shade" });
  let y = top;
  for (const category of categories) {
    const own = bars.filter((bar) => bar.category === category);
    y += 8;
    const middle = y + (own.length * (BAR + 2)) / 2;
    scene.text(left - 10, middle + 3, category, { ...BODY, anchor: "end", maxWidth: MAX_NAME });
    for (const { value, label, fill } of own) {
      const end = axis.at(value);
      scene.rect(
        { x: Math.min(zero, end), y, width: Math.abs(end - zero), height: BAR },
        { fill, radius: 1.5 },
      );
      scene.text(Math.max(zero, end) + 6, y + 13, label, { ...SMALL, colour: "ink", maxWidth: MAX_NAME });
      y += BAR + 2;
    }
  }
  axisLabels(scene, floor + 14, axis.ticks);
  axisTitle(scene, [left, right], floor + 32, chart.yLabel);
  scene.bottom = floor + 36;
}

import { axisLabels, BODY, MARGIN, SMALL } from "../frame.ts";
import type { Colour } from "../palette.ts";
import type { Scene } from "../scene.ts";
import { textWidth } from "../text.ts";
import { axisOf, axisTitle, roundRuler, spreadOf } from "./axis.ts";
import { seriesOf } from "./chart.ts";

export interface Bar {
  /** At the left. Bars with one name are drawn together. */
  name: string;
  /** One that is not finite has only its label. */
  value: number;
  label: string;
  fill: Colour;
}

const BAR = 18;
const MAX_NAME = 200;

/** Horizontal, so that long names fit. Each bar is labelled, so there is no legend. */
export function drawBars(scene: Scene, bars: Bar[], { title, log }: { title: string; log: boolean }): void {
  const categories = [...new Set(bars.map((bar) => bar.name))];
  const widest = (texts: string[]): number =>
    Math.min(MAX_NAME, Math.max(...texts.map((text) => textWidth(text, BODY))));
  const left = MARGIN + 10 + widest(categories);
  const right =
    scene.width - MARGIN - 6 - widest(bars.map((bar) => (Number.isFinite(bar.value) ? bar.label : "")));
  const values = seriesOf(
    title,
    bars.map((bar, index) => [index, bar.value]),
  );
  const axis = axisOf(roundRuler(spreadOf([values], "y", log), log, 7, true), [left, right]);
  const top = scene.bottom + 4;
  const floor = top + bars.length * (BAR + 2) + categories.length * 8 + 6;
  const zero = axis.at(0);
  for (const [x] of axis.ticks) scene.vertical(x, top, floor, { stroke: x === zero ? "faint" : "shade" });
  let y = top;
  for (const category of categories) {
    const own = bars.filter((bar) => bar.name === category);
    y += 8;
    const middle = y + (own.length * (BAR + 2)) / 2;
    scene.text(left - 10, middle + 3, category, { ...BODY, anchor: "end", maxWidth: MAX_NAME });
    for (const { value, label, fill } of own) {
      const end = Number.isFinite(value) ? axis.at(value) : zero;
      const start = Math.max(zero, end) + 6;
      scene.rect(
        { x: Math.min(zero, end), y, width: Math.abs(end - zero), height: BAR },
        { fill, radius: 1.5 },
      );
      scene.text(start, y + 13, label, { ...SMALL, colour: "ink", maxWidth: scene.width - MARGIN - start });
      y += BAR + 2;
    }
  }
  axisLabels(scene, floor + 14, axis.ticks);
  axisTitle(scene, [left, right], floor + 32, title);
  scene.bottom = floor + 36;
}

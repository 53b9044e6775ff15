import { type Box, type Paint, Scene, type TextStyle } from "./scene.ts";
import { textWidth, wrap } from "./text.ts";

export const WIDTH = 880;
export const MARGIN = 20;

const TITLE: TextStyle = { size: 15, bold: true };
export const HEADING: TextStyle = { size: 12.5, bold: true };
export const LABEL: TextStyle = { size: 11.5, bold: true };
export const BODY: TextStyle = { size: 11.5 };
export const SMALL: TextStyle = { size: 10.5, colour: "muted" };

/** Writes a heading with quieter details after it, within `width`. */
export function headline(
  scene: Scene,
  at: { x: number; y: number; width: number },
  [heading, details]: [string, string],
  style: TextStyle = HEADING,
): void {
  const room = Math.max(at.width * 0.4, at.width - textWidth(details, BODY) - 10);
  const used = scene.text(at.x, at.y, heading, { ...style, maxWidth: room }) + 10;
  scene.text(at.x + used, at.y, details, { ...BODY, colour: "muted", maxWidth: at.width - used });
}

/** A tag that ends at `right`, beside text on the baseline `y`. Returns the room it takes. */
export function simulatedTag(scene: Scene, right: number, y: number): number {
  const font = { size: 9.5, bold: true };
  const width = textWidth("SIMULATED", font) + 14;
  scene.rect(
    { x: right - width, y: y - 12.5, width, height: 17 },
    { fill: "paleOrange", stroke: "orange", radius: 8.5 },
  );
  scene.text(right - width / 2, y - 0.5, "SIMULATED", { ...font, anchor: "middle" });
  return width + 8;
}

export function startScene(
  title: string,
  details: string,
  { width = WIDTH, simulated = false }: { width?: number; simulated?: boolean } = {},
): Scene {
  const scene = new Scene(width);
  const tag = simulated ? simulatedTag(scene, width - MARGIN, 31) : 0;
  headline(scene, { x: MARGIN, y: 32, width: width - 2 * MARGIN - tag }, [title, details], TITLE);
  scene.bottom = 46;
  return scene;
}

export function paragraph(scene: Scene, text: string, style: TextStyle = { ...BODY, colour: "muted" }): void {
  const maxWidth = scene.width - 2 * MARGIN;
  for (const line of wrap(text, maxWidth, style)) {
    scene.bottom += style.size + 5.5;
    scene.text(MARGIN, scene.bottom - 3, line, { ...style, maxWidth });
  }
}

/** Labels centred on their places along a line. One that would touch the one before is left out. */
export function axisLabels(
  scene: Scene,
  y: number,
  labels: [x: number, text: string][],
  style = SMALL,
): void {
  let taken = Number.NEGATIVE_INFINITY;
  for (const [x, text] of labels) {
    const width = textWidth(text, style);
    const left = Math.max(4, Math.min(x - width / 2, scene.width - 4 - width));
    if (left < taken + 6) continue;
    taken = left + scene.text(left, y, text, style);
  }
}

export interface LegendEntry {
  label: string;
  /** Paints to lay over one another, or a function that draws the sample. */
  sample: Paint[] | ((scene: Scene, box: Box) => void);
}

export function swatch(label: string, ...sample: Paint[]): LegendEntry {
  return { label, sample };
}

export function legend(scene: Scene, entries: LegendEntry[]): void {
  let x = Number.POSITIVE_INFINITY;
  for (const { label, sample } of entries) {
    const style = { ...SMALL, maxWidth: scene.width - 2 * MARGIN - 26 };
    if (x + 26 + Math.min(textWidth(label, style), style.maxWidth) > scene.width - MARGIN) {
      x = MARGIN;
      scene.bottom += 19;
    }
    const box = { x, y: scene.bottom - 13, width: 20, height: 12 };
    if (typeof sample === "function") sample(scene, box);
    else for (const paint of sample) scene.rect(box, { radius: 2, ...paint });
    x += 26 + scene.text(x + 26, scene.bottom - 3, label, style) + 16;
  }
}

/** Adds the legend and the bottom margin. */
export function endScene(scene: Scene, entries: LegendEntry[] = []): Scene {
  if (entries.length > 0) {
    scene.bottom += 6;
    legend(scene, entries);
  }
  scene.bottom += 14;
  return scene;
}

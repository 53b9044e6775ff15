import { LABEL, legend, MARGIN, SMALL, swatch, WIDTH } from "../frame.ts";
import type { Paint, Scene } from "../scene.ts";
import { brief } from "./code.ts";
import type { ArrayExcerpt } from "./model.ts";

const LEFT = MARGIN + 28;
const ROW = 16;
const WIDEST_CELL = 72;
const PAINTS: Record<"read" | "write" | "none", Paint> = {
  read: { fill: "paleBlue", stroke: "blue", radius: 2 },
  write: { fill: "paleGreen", stroke: "green", strokeWidth: 2, radius: 2 },
  none: { fill: "panel", radius: 2 },
};

export function drawArray(scene: Scene, { title, rows }: ArrayExcerpt): void {
  const columns = rows[0].cells.length;
  const pitch = Math.min(WIDEST_CELL, (WIDTH - MARGIN - LEFT) / columns);
  const size = pitch < 32 ? 8.5 : 10.5;
  scene.text(MARGIN, scene.bottom + 12, title, LABEL);
  scene.bottom += 32;
  for (let column = 0; column < columns; column++)
    scene.text(LEFT + (column + 0.5) * pitch, scene.bottom - 4, String(column), {
      ...SMALL,
      anchor: "middle",
    });
  for (const { label, cells } of rows) {
    scene.text(LEFT - 6, scene.bottom + 11.5, label, { ...SMALL, anchor: "end" });
    for (const [column, { value, use }] of cells.entries()) {
      const x = LEFT + column * pitch;
      scene.rect({ x, y: scene.bottom, width: pitch - 1, height: ROW - 1 }, PAINTS[use ?? "none"]);
      scene.text(x + pitch / 2, scene.bottom + 11, brief(value), { size, anchor: "middle", maxWidth: pitch });
    }
    scene.bottom += ROW;
  }
  scene.bottom += 4;
  legend(scene, [swatch("read by this line", PAINTS.read), swatch("written by it", PAINTS.write)]);
}

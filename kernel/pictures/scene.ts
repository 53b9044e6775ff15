import type { Colour } from "./palette.ts";
import { type Font, fit, printable, textWidth } from "./text.ts";

export interface Box {
  x: number;
  y: number;
  width: number;
  height: number;
}

/** A pattern is drawn over whatever lies beneath it. */
export type Pattern = "overrun" | "many";

export interface Paint {
  fill?: Colour;
  pattern?: Pattern;
  stroke?: Colour;
  strokeWidth?: number;
  dash?: string;
  radius?: number;
}

export interface TextStyle extends Font {
  colour?: Colour;
  anchor?: "start" | "middle" | "end";
  /** A wider text is shortened. */
  maxWidth?: number;
}

export type Point = [x: number, y: number];

export function centre({ x, y, width, height }: Box): Point {
  return [x + width / 2, y + height / 2];
}

export type Shape =
  | { type: "rect"; box: Box; paint: Paint }
  | { type: "path"; points: Point[]; closed: boolean; paint: Paint }
  | { type: "text"; x: number; y: number; text: string; style: TextStyle }
  | { type: "image"; box: Box; base64Png: string };

/** What a picture is made of, in drawing order. */
export interface Drawing {
  width: number;
  bottom: number;
  shapes: Shape[];
}

export const DRAWING_MEDIA_TYPE = "application/vnd.warpbook.drawing+json";

/** A drawing as a notebook stores it beside its PNG, so that the extension can give it the theme's colours. */
export interface StoredDrawing extends Drawing {
  version: 1;
}

/** To a hundredth of a pixel. */
export function round(value: number): number {
  return Math.round(value * 100) / 100;
}

export function storedForm({ width, bottom, shapes }: Drawing): StoredDrawing {
  const text = JSON.stringify({ version: 1, width, bottom, shapes });
  return JSON.parse(text, (_, value) => (typeof value === "number" ? round(value) : value));
}

/** A drawing in the making. Its height grows as parts are added at `bottom`. */
export class Scene implements Drawing {
  readonly shapes: Shape[] = [];
  readonly width: number;
  bottom = 0;

  constructor(width: number) {
    this.width = width;
  }

  rect(box: Box, paint: Paint): void {
    this.shapes.push({ type: "rect", box, paint });
  }

  dot([x, y]: Point, radius: number, paint: Paint): void {
    this.rect({ x: x - radius, y: y - radius, width: 2 * radius, height: 2 * radius }, { ...paint, radius });
  }

  line(paint: Paint, ...points: Point[]): void {
    this.shapes.push({ type: "path", points, closed: false, paint });
  }

  polygon(paint: Paint, ...points: Point[]): void {
    this.shapes.push({ type: "path", points, closed: true, paint });
  }

  horizontal(from: number, to: number, y: number, paint: Paint): void {
    this.line(paint, [from, y], [to, y]);
  }

  vertical(x: number, from: number, to: number, paint: Paint): void {
    this.line(paint, [x, from], [x, to]);
  }

  /** A triangle whose tip is at the point. `direction` is 1 for right and -1 for left. */
  arrowhead([x, y]: Point, direction: number, size: number, fill: Colour): void {
    const back = x - direction * size * 1.6;
    this.polygon({ fill }, [x, y], [back, y - size], [back, y + size]);
  }

  image(box: Box, base64Png: string): void {
    this.shapes.push({ type: "image", box, base64Png });
  }

  /** Puts what `draw` adds under the shapes from `index` on: a background whose size was not yet known. */
  beneath(index: number, draw: () => void): void {
    const above = this.shapes.splice(index);
    draw();
    this.shapes.push(...above);
  }

  /** Writes on the baseline `y`, and returns the width used. */
  text(x: number, y: number, content: string, style: TextStyle): number {
    const text = fit(printable(content), style.maxWidth ?? this.width, style);
    if (text !== "") this.shapes.push({ type: "text", x, y, text, style });
    return textWidth(text, style);
  }
}

import type { Scene, TextStyle } from "../scene.ts";
import { MONO_ADVANCE } from "../text.ts";

export const CODE: TextStyle = { size: 11, mono: true };
export const QUIET_CODE: TextStyle = { ...CODE, colour: "muted" };
export const CHARACTER = MONO_ADVANCE * CODE.size;

/** Code reads from the left, so what does not fit is cut from its end. */
export function clip(text: string, length: number): string {
  const characters = [...text];
  return characters.length <= length ? text : `${characters.slice(0, Math.max(0, length - 1)).join("")}…`;
}

/** Writes code from `x` up to `right`, and returns where it ends. */
export function writeCode(
  scene: Scene,
  [x, right]: [number, number],
  y: number,
  text: string,
  style = CODE,
): number {
  return x + scene.text(x, y, clip(text, Math.floor((right - x) / CHARACTER)), style);
}

/** Three digits of a fraction are enough to compare neighbours in a picture. The text form has them all. */
export function brief(value: string): string {
  if (!/^-?\d*\.\d+(e.*)?$/.test(value)) return value;
  const number = Number(value);
  if (Math.abs(number) >= 1e6) return number.toExponential(2).replace("+", "");
  // The zero of .025 takes a digit's room, and one more would touch the next lane.
  const digits = Math.abs(number) < 0.1 ? 2 : 3;
  const rounded = Math.abs(number) >= 1000 ? Math.round(number) : Number(number.toPrecision(digits));
  return String(rounded).replace(/^(-?)0\./, "$1.");
}

import { Signal } from "@lumino/signaling";
import { DARK, LIGHT, type Palette } from "../../../kernel/pictures/palette.ts";
import type { Drawing } from "../../../kernel/pictures/scene.ts";
import { toSvg } from "../../../kernel/pictures/svg.ts";

export const themeChanged = new Signal<object, void>({});

new MutationObserver(() => themeChanged.emit()).observe(document.body, {
  attributeFilter: ["data-jp-theme-light"],
});

export function palette(): Palette {
  return document.body.dataset.jpThemeLight === "false" ? DARK : LIGHT;
}

/** In the theme's colours. Throws if the drawing is not one. */
export function svgOf(drawing: Drawing): Element {
  const parsed = new DOMParser().parseFromString(toSvg(drawing, palette()), "image/svg+xml");
  if (parsed.querySelector("parsererror")) throw new TypeError("The drawing has characters that SVG forbids");
  return parsed.documentElement;
}

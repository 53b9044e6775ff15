import { createRequire } from "node:module";
import type * as ResvgModule from "@resvg/resvg-js";
import { decodeRgba } from "./images/photon.ts";
import { encodePng } from "./images/png.ts";
import type { Scene } from "./scene.ts";
import { toSvg } from "./svg.ts";

const require = createRequire(import.meta.url);

/** Pixels per unit of a scene, best first: two keep text sharp on dense screens. */
const DENSITIES = [2, 1, 0.75];

/** Indic and East Asian scripts, which the bundled font lacks. Only they pay for a scan of the system's. */
const NEEDS_SYSTEM_FONT = /[\u0900-\u0e7f\u1100-\u11ff\u2e80-\ud7af]/;

export function parseSvg(svg: string, density = 1): ResvgModule.Resvg {
  const { Resvg } = require("@resvg/resvg-js") as typeof ResvgModule;
  const families = svg.includes("DejaVu Sans Mono") ? ["DejaVuSans", "DejaVuSansMono"] : ["DejaVuSans"];
  const fontFiles = families
    .flatMap((family) => [family, `${family}-Bold`])
    .map((face) => require.resolve(`dejavu-fonts-ttf/ttf/${face}.ttf`));
  return new Resvg(svg, {
    fitTo: { mode: "zoom", value: density },
    font: { fontFiles, defaultFontFamily: "DejaVu Sans", loadSystemFonts: NEEDS_SYSTEM_FONT.test(svg) },
    logLevel: "off",
  });
}

export interface Raster {
  png: Buffer;
  /** The width at which to show it. */
  width: number;
}

/** A picture that would take more than `maxBytes` is compressed harder, and then drawn with fewer pixels. */
export function rasterize(scene: Scene, maxBytes = Number.POSITIVE_INFINITY): Raster {
  const svg = toSvg(scene);
  let png: Buffer = Buffer.alloc(0);
  for (const density of DENSITIES) {
    png = parseSvg(svg, density).render().asPng();
    if (png.length > maxBytes) png = encodePng(decodeRgba(png));
    if (png.length <= maxBytes) break;
  }
  return { png, width: scene.width };
}

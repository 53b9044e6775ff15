// Series with too many points to be shapes, as one image. Its size does not grow with theirs.
import { channelsOf } from "../colormaps.ts";
import { encodePng } from "../images/png.ts";
import { DARK, LIGHT } from "../palette.ts";
import type { Point, Scene } from "../scene.ts";
import { colourOf, type Series } from "./chart.ts";
import type { Plane } from "./plane.ts";

/** The opacity of a cell with one point, out of 255. More points make it stronger. */
const FAINTEST = 135;

/** Pixels cannot follow the theme, so they take a colour between the two palettes'. */
function inkOf(series: number): number[] {
  const [light, dark] = [LIGHT, DARK].map((palette) => channelsOf(palette[colourOf(series)]));
  return light.map((channel, index) => (channel + dark[index]) / 2);
}

/** `layers` are series with their numbers in the chart. With `joined`, each is a path. */
export function drawCloud(scene: Scene, plane: Plane, layers: [number, Series][], joined: boolean): void {
  const { box } = plane;
  const cell = joined ? 1 : 2;
  const [width, height] = [box.width, box.height].map((side) => Math.round(side / cell) + 1);
  const data = new Uint8Array(4 * width * height);
  for (const [number, series] of layers) {
    const counts = new Uint32Array(width * height);
    const count = (x: number, y: number): void => {
      counts[Math.round((y - box.y) / cell) * width + Math.round((x - box.x) / cell)]++;
    };
    let last: Point | undefined;
    for (let index = 0; index < series.length; index++) {
      const point = plane.place(series, index);
      if (point) count(point[0], point[1]);
      if (point && last && joined) {
        const [across, down] = [point[0] - last[0], point[1] - last[1]];
        const steps = Math.ceil(Math.max(Math.abs(across), Math.abs(down)));
        for (let step = 1; step < steps; step++)
          count(last[0] + (across * step) / steps, last[1] + (down * step) / steps);
      }
      last = point;
    }
    const most = Math.log(counts.reduce((a, b) => Math.max(a, b), 2));
    const ink = inkOf(number);
    counts.forEach((points, pixel) => {
      if (points === 0) return;
      // Few levels keep the PNG small. Where series overlap, the one that is denser there shows.
      const opacity = FAINTEST + ((255 - FAINTEST) * Math.round((7 * Math.log(points)) / most)) / 7;
      if (opacity >= data[4 * pixel + 3]) data.set([...ink, opacity], 4 * pixel);
    });
  }
  scene.image(
    { x: box.x - cell / 2, y: box.y - cell / 2, width: width * cell, height: height * cell },
    encodePng({ width, height, channels: 4, data }).toString("base64"),
  );
}

import type { MemoryState } from "../models.ts";
import { Picture } from "../picture.ts";
import { rasterize } from "../rasterize.ts";
import { buildMap } from "./build.ts";
import { drawMap } from "./draw.ts";
import { MAP_MEDIA_TYPE } from "./model.ts";
import { mapText } from "./text-form.ts";

/** For a whole output: the PNG in base64, the text and the model. */
const MAX_OUTPUT_BYTES = 490_000;

export function mapPicture(state: MemoryState): Picture {
  const model = buildMap(state);
  const text = (): string => mapText(model);
  const room = (): number => MAX_OUTPUT_BYTES - Buffer.byteLength(JSON.stringify([model, text()]));
  return new Picture({
    draw: () => rasterize(drawMap(model).scene, 0.75 * room()),
    text,
    extras: () => ({ [MAP_MEDIA_TYPE]: model }),
  });
}

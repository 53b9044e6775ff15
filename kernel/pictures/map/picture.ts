import { once } from "../../support/once.ts";
import type { MemoryState } from "../models.ts";
import { Picture } from "../picture.ts";
import { rasterize } from "../rasterize.ts";
import { byAddress, isComplete } from "./bound.ts";
import { wholeMap } from "./build.ts";
import { drawMap } from "./draw.ts";
import { pack, type StoredMap } from "./inventory.ts";
import { MAP_MEDIA_TYPE, type MapModel } from "./model.ts";
import { narrow } from "./narrow.ts";
import { mapText } from "./text-form.ts";

/** For a whole output, and for the part of it that is not the PNG. */
const MAX_BYTES = { output: 490_000, data: 240_000 };

export interface MapSource extends Pick<StoredMap, "ledger"> {
  filter?: string;
  /** Takes a whole map that is too large to store, and gives the key to ask for it by. */
  keep?(whole: MapModel): string;
}

const bytesOf = (data: unknown): number => Buffer.byteLength(JSON.stringify(data));

export function mapPicture(state: MemoryState, { filter, ledger, keep }: MapSource = {}): Picture {
  const whole = once(() => wholeMap(state));
  const model = once(() => byAddress(narrow(whole(), { filter })));
  const text = once(() => mapText(model()));
  const stored = once((): StoredMap => {
    if (isComplete(model())) return { ...model(), ledger };
    const inventory = pack(whole(), MAX_BYTES.data - bytesOf([model(), text()]));
    return { ...model(), ledger, ...(inventory ? { inventory } : { keptAs: keep?.(whole()) }) };
  });
  return new Picture({
    // Base64 takes four bytes for three.
    draw: () => rasterize(drawMap(model()).scene, 0.75 * (MAX_BYTES.output - bytesOf([stored(), text()]))),
    text,
    extras: () => ({ [MAP_MEDIA_TYPE]: stored() }),
  });
}

import type { Signature } from "../../compiler/index.ts";
import type { Touch } from "../../driver/index.ts";
import type { AccessPattern, AccessSite } from "../../pictures/index.ts";
import { sourceName } from "../../runtime/index.ts";
import { regionOf } from "../memory/array.ts";
import type { ArrayRegion } from "../memory/dtypes.ts";
import type { Copies } from "./copies.ts";
import { sourceAt } from "./source.ts";

const MOST_PER_THREAD = 8;

/** Where an access fell, under the name that the kernel's source has for it. */
interface Element {
  array: string;
  offset: number;
  elementBytes: number;
}

/** Groups the sampled accesses by line, array and direction. */
export function accessPattern(
  { name: kernel, parameters }: Signature,
  files: Record<string, string>,
  touches: readonly Touch[],
  copies: Copies,
): AccessPattern {
  const given = copies.args.flatMap((value, index): [string, ArrayRegion][] => {
    const region = regionOf(value);
    return region ? [[parameters[index].name, region]] : [];
  });
  const others = copies.spans.map(({ original, copy }): [string, ArrayRegion] => [
    original.symbol ?? original.resource.name ?? "an array",
    copy as ArrayRegion,
  ]);
  const arrays = [...given, ...others];

  const sites = new Map<string, AccessSite>();
  const kept = new Map<string, number>();
  for (const touch of touches) {
    const target = elementAt(touch, arrays);
    if (!target) continue;
    const { array, offset, elementBytes } = target;
    const { file, line, access, space, index: thread } = touch;
    const key = JSON.stringify([file, line, access, space, array]);
    const site = sites.get(key) ?? {
      array,
      space,
      access,
      elementBytes,
      line: line || undefined,
      source: sourceAt(files, file, line)?.trim(),
      touches: [],
    };
    sites.set(key, site);
    const count = kept.get(key + thread) ?? 0;
    kept.set(key + thread, count + 1);
    if (count < MOST_PER_THREAD) site.touches.push([thread, Math.floor(offset / site.elementBytes)]);
  }
  return { kernel, sites: [...sites.values()].sort((a, b) => (a.line ?? 0) - (b.line ?? 0)) };
}

function elementAt(touch: Touch, arrays: readonly [string, ArrayRegion][]): Element | undefined {
  if (touch.space === "shared") {
    return { array: sourceName(touch.variable), offset: touch.offset, elementBytes: touch.bytes };
  }
  for (const [array, { address, layout }] of arrays) {
    const offset = Number(touch.address - address);
    if (offset >= 0 && offset < layout.extent)
      return { array, offset, elementBytes: Math.max(layout.type.bytes, touch.bytes) };
  }
  return undefined;
}

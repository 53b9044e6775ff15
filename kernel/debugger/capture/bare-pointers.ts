// Which allocation each address among a launch's parameters belongs to. C++ does not say.
import { type ParameterBlock, type Region, UNBOUNDED } from "../../runtime/index.ts";
import type { RangeIndex } from "./range-index.ts";

/** How far before its allocation a pointer is taken to have been moved. */
const FARTHEST_BACK = 2 ** 27;

/** By their offsets, in order. */
export function barePointers(args: ParameterBlock, pointees: RangeIndex<Region>): [number, Region][] {
  const { bytes, references } = args;
  const view = new DataView(bytes.buffer, bytes.byteOffset, bytes.length);
  const addressAt = (offset: number): number => Number(view.getBigUint64(offset, true));
  const isFollowed = (offset: number): boolean => references.some((each) => each.offset === offset);
  const found = new Map<number, Region>();
  pointees.forEachPointer(bytes, 0n, (offset, region) => {
    // The `end` that comes after a `begin` is only compared, and may be where the next allocation starts.
    const begun = isFollowed(offset - 8) && !isFollowed(offset) ? found.get(offset - 8) : undefined;
    const ends = begun && Number(begun.address) + begun.layout.extent === addressAt(offset);
    found.set(offset, ends ? begun : region);
  });
  // As `d_x - 1` is, for an array that counts from 1.
  for (const { offset } of references.filter(({ bounds }) => bounds === UNBOUNDED)) {
    const [address, given] = [addressAt(offset), found.get(offset)];
    if (given?.resource.alive) continue;
    const next = pointees.after(address, ({ resource }) => resource.alive);
    if (next && Number(next.address) - address <= FARTHEST_BACK) found.set(offset, next);
  }
  return [...found].sort(([a], [b]) => a - b);
}

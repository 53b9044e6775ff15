import { fstatSync, readSync } from "node:fs";
import { formatContents } from "../../ledger/index.ts";
import { bytesOf, pieces, transfer } from "../../runtime/index.ts";
import { withDescriptor } from "../../support/files.ts";
import { formatBytes, plural } from "../../support/format.ts";
import { countOf } from "../../support/shapes.ts";
import { pathOf, withFile } from "../../support/user-files.ts";
import { empty } from "../contexts/factories.ts";
import { type DeviceArray, regionOf } from "../memory/array.ts";
import { allocateRaw } from "../memory/convert.ts";
import { type DType, TYPES } from "../memory/dtypes.ts";
import { subregion } from "../memory/views.ts";
import { type StoredType, storedType } from "./descr.ts";
import { NpyProblem, readHeader } from "./header.ts";
import { PIECE_BYTES } from "./save.ts";

/** Fills `target` from `position` on, and returns the part that the file had. */
function readAt(file: number, position: number, target: Uint8Array): Uint8Array {
  let filled = 0;
  for (let got = 1; got > 0 && filled < target.length; filled += got) {
    got = readSync(file, target, filled, Math.min(target.length - filled, PIECE_BYTES), position + filled);
  }
  return target.subarray(0, filled);
}

/** From an element's place in C order to its place in Fortran order. */
function fortranIndex(shape: number[], index: number): number {
  let [rest, place] = [index, 0];
  for (let axis = shape.length - 1; axis >= 0; axis--) {
    place = place * shape[axis] + (rest % shape[axis]);
    rest = Math.floor(rest / shape[axis]);
  }
  return place;
}

function gather(
  stored: StoredType,
  data: Uint8Array,
  count: number,
  placeOf: (index: number) => number,
): Uint8Array {
  const { copy, bytes, type } = stored;
  const ours = new Uint8Array(count * type.bytes);
  for (let index = 0; index < count; index++) copy(data, placeOf(index) * bytes, ours, index * type.bytes);
  return ours;
}

function requireSize(held: number, stored: StoredType, shape: number[]): void {
  const wanted = countOf(shape) * stored.bytes;
  const contents = `${formatContents({ dtype: stored.type.name, shape })} (${formatBytes(wanted)})`;
  if (held < wanted) {
    throw new NpyProblem(`it is truncated: its header promises ${contents}, but ${formatBytes(held)} follow`);
  }
  if (held > wanted) {
    const extra = plural(held - wanted, "byte");
    throw new NpyProblem(`it is too large: it has ${extra} after its ${contents}. Save one array in a file`);
  }
}

function loadFrom(file: number): DeviceArray {
  const { descr, fortranOrder, shape, dataOffset } = readHeader((bytes) =>
    Buffer.from(readAt(file, 0, new Uint8Array(bytes))),
  );
  const stored = storedType(descr);
  requireSize(fstatSync(file).size - dataOffset, stored, shape);
  const read = (first: number, count: number): Uint8Array =>
    readAt(file, dataOffset + first * stored.bytes, bytesOf(allocateRaw(TYPES.uint8, count * stored.bytes)));

  const array = empty(stored.type.dtype, shape);
  try {
    // In Fortran order every piece draws on the whole file.
    const whole = fortranOrder ? read(0, array.length) : undefined;
    for (const [first, count] of pieces(array.length, Math.ceil(PIECE_BYTES / stored.bytes))) {
      let piece = whole ?? read(first, count);
      if (whole) piece = gather(stored, whole, count, (index) => fortranIndex(shape, first + index));
      else if (!stored.isAsOurs) piece = gather(stored, piece, count, (index) => index);
      transfer(subregion(regionOf(array), first, first + count), piece);
    }
  } catch (error) {
    array.dispose();
    throw error;
  }
  return array;
}

/**
 * Reads one of NumPy's `.npy` files into a device array, in either byte order and in C or Fortran order.
 * Records become a struct dtype. Pickled objects are refused.
 */
// biome-ignore lint/suspicious/noExplicitAny: the dtype is known only at run time, and the array must suit any kernel.
export function load<D extends DType = any>(path: string | URL): DeviceArray<D> {
  const name = pathOf(path, "load");
  try {
    return withFile(`load ${name}`, () => withDescriptor(name, "r", loadFrom)) as DeviceArray<D>;
  } catch (error) {
    throw error instanceof NpyProblem ? new Error(`Cannot load ${name}: ${error.message}.`) : error;
  }
}

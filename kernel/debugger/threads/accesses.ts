import type { ScalarName } from "../../compiler/index.ts";
import type { Instruction } from "../../ptx/index.ts";
import type { Access } from "../model.ts";
import type { ThreadMemory } from "../variables/memory.ts";
import type { Region } from "../variables/regions.ts";
import { type CppType, innermost, numberType } from "../variables/types.ts";

const KINDS: Record<string, string> = { f: "float", bf: "bfloat", s: "int", u: "uint", b: "uint" };

/** What an instruction loads or stores, as far as it says. */
function typeMoved({ modifiers }: Instruction): CppType {
  const [, kind = "u", bits = 32] =
    modifiers.map((each) => /^(bf|[fsub])(8|16|32|64)(x2)?$/.exec(each)).findLast(Boolean) ?? [];
  return numberType(`${KINDS[kind]}${bits}` as ScalarName);
}

function range(first: number, last: number): number[] {
  return Array.from({ length: last - first + 1 }, (_, index) => first + index);
}

function inRegion(
  memory: ThreadMemory,
  region: Region,
  instruction: Instruction,
  address: bigint,
  bytes: number,
): Access[] {
  const declared = innermost(region.type);
  // Shared memory is often declared as bytes, and carved into arrays of other types.
  const type = region.untyped || (declared.bytes === 1 && bytes > 1) ? typeMoved(instruction) : declared;
  const offset = Number(address - region.address);
  return range(Math.floor(offset / type.bytes), Math.floor((offset + bytes - 1) / type.bytes)).map(
    (index) => ({
      array: region.name,
      index: region.untyped ? index : (index * type.bytes) / declared.bytes,
      value: memory.valueOf({ type, address: region.address + BigInt(index * type.bytes) }) ?? null,
    }),
  );
}

/** The elements of shared, constant and global arrays that an access covers, with the values that they have now. */
export function accessesAt(
  memory: ThreadMemory,
  instruction: Instruction,
  address: bigint,
  bytes: number,
): Access[] {
  const region = memory.regionNear(address);
  if (region) return inRegion(memory, region, instruction, address, bytes);
  const { arrays } = memory.block;
  const found = arrays.locate(address);
  if (!found?.inside) return [];
  const { array, index: first } = found;
  const last = arrays.locate(address + BigInt(bytes - 1));
  const indexes = range(first, last?.inside && last.array === array ? last.index : first);
  return indexes.map((index) => ({ array: array.name, index, value: arrays.valueAt(array, index) }));
}

/** An access that was not made. One that is near no array goes by its address. */
export function skippedAt(memory: ThreadMemory, address: bigint, writes: boolean): Access {
  const { array = `0x${address.toString(16)}`, offset } = memory.pointer(address, numberType("uint8"));
  return { array, index: offset, value: writes ? null : 0, outOfBounds: true };
}

import { sourceName } from "../../runtime/index.ts";
import type { DeviceView, Step } from "../../simulator/index.ts";
import type { Pointer, Value } from "../model.ts";
import type { Located } from "../rerun/arrays.ts";
import type { Rerun } from "../rerun/rerun.ts";
import type { DebugInfo } from "./debug-info.ts";
import { formatValue } from "./format.ts";
import { littleEndian } from "./locations.ts";
import { layoutOf, pathTo, pointerInto, type Region, regionAt, regionNear } from "./regions.ts";
import { type AddressType, arrayType, type CppType, innermost, type Member, numberType } from "./types.ts";
import { Unwritten } from "./unwritten.ts";
import { bitField, type Contents, type Snapshot, valueIn } from "./values.ts";

/** Something that has a C++ type: an object in memory, or else a value. */
export type Datum =
  { type: CppType; address: bigint; bytes?: never } | { type: CppType; bytes: Uint8Array; address?: never };

/** A longer array shows as a pointer. It is 64 KiB of floats. */
export const MOST_ELEMENTS = 16384;
/** How far outside a shared or local array an address is still taken to come from it. */
const REACH = 2 ** 20;
const PAGE_BYTES = 4096;
/** A reference in a loop may pass over any number of objects. The least recently read is dropped. */
const MOST_SNAPSHOTS = 256;

const offsetOf = (address: bigint): number => Number(BigInt.asUintN(32, address));

export function elementsIn(type: CppType): number {
  return type.kind === "array" ? type.bytes / Math.min(innermost(type).bytes || 1, 8) : type.bytes / 4;
}

/** What the threads of the running block have in common. */
export class BlockMemory {
  readonly info: DebugInfo;
  readonly view: DeviceView;
  readonly arrays: Rerun["arrays"];
  /** False once the block has left the device. */
  isReadable = true;

  constructor(info: DebugInfo, view: DeviceView, arrays: Rerun["arrays"]) {
    this.info = info;
    this.view = view;
    this.arrays = arrays;
  }

  /** A shared array that the launch sizes gets its length. */
  sized(type: CppType, symbol: string): CppType {
    if (type.kind !== "array" || type.length > 0) return type;
    const bytes = this.view.shared.find(({ name }) => name === symbol)?.bytes ?? 0;
    return arrayType(type.element, Math.floor(bytes / (type.element.bytes || 1)));
  }
}

/** A thread's innermost running call. */
export interface RunningCall {
  step: Step;
  frame: number;
  /** The variables in memory, its callers' too. */
  regions(): Region[];
}

/** Memory as one thread sees it now. */
export class ThreadMemory {
  readonly block: BlockMemory;
  readonly #thread: number;
  readonly #call: () => RunningCall;
  readonly #stack = new Unwritten();
  readonly #snapshots = new Map<string, Snapshot>();
  #statics = { described: -1, shared: [] as Region[], global: [] as Region[] };

  constructor(block: BlockMemory, thread: number, call: () => RunningCall) {
    this.block = block;
    this.#thread = thread;
    this.#call = call;
  }

  /** Of a PTX variable, as a call names it. */
  addressOf(
    symbol: string,
    step: Step = this.#call().step,
    frame: number = this.#call().frame,
  ): bigint | undefined {
    return this.block.view.variable(this.#thread, step, frame, symbol);
  }

  /** Says whether bytes have a value. Only the stack needs to be told. */
  setWritten(address: bigint, bytes: number, written: boolean): void {
    if (this.block.view.spaceOf(address) === "local")
      this.#stack[written ? "clear" : "mark"](offsetOf(address), bytes);
  }

  /** Undefined where there is no memory. */
  contentsOf({ type, address, bytes: held }: Datum): Contents | undefined {
    if (held) return { bytes: held };
    const { view, isReadable } = this.block;
    const bytes = isReadable ? view.read(this.#thread, address, type.bytes) : undefined;
    return bytes && { bytes, unwritten: this.#unwrittenAt(address, type.bytes) };
  }

  #unwrittenAt(address: bigint, bytes: number): Uint8Array | undefined {
    const { view } = this.block;
    const space = view.spaceOf(address);
    if (space === "local") return this.#stack.among(offsetOf(address), bytes);
    const written = space === "shared" ? view.isWritten(address, bytes) : undefined;
    return written?.includes(0) ? written.map((mark) => 1 - mark) : undefined;
  }

  /** Whether all of it is in one array or variable, or in memory that belongs to none, such as the heap. */
  holds({ type, address }: Datum): boolean {
    if (address === undefined) return true;
    const last = address + BigInt(Math.max(type.bytes - 1, 0));
    const region = this.regionNear(address);
    if (region) return [address, last].every((each) => regionAt([region], each));
    const [first, end] = [address, last].map((each) => this.#arrayNear(each));
    return !first || (first.inside && end?.inside === true && first.array === end.array);
  }

  /** What is at an address, as C++ would write it. */
  describe(address: bigint, type: CppType): string {
    const pointer = this.pointer(address, type);
    return pointer.array === undefined ? `*${formatValue(pointer)}` : formatValue(pointer).slice(1);
  }

  /** What a pointer or a reference leads to. */
  follow(datum: Datum): Datum | undefined {
    const { type } = datum;
    const contents = this.contentsOf(datum);
    if (!contents || contents.unwritten || !("target" in type)) return undefined;
    return { type: type.target(), address: littleEndian(contents.bytes) };
  }

  /** Undefined for a bit-field that has no value. */
  member(whole: Datum, member: Member): Datum | undefined {
    const { type, offset, bits } = member;
    const datum: Datum = whole.bytes
      ? { type, bytes: whole.bytes.subarray(offset, offset + type.bytes) }
      : { type, address: whole.address + BigInt(offset) };
    if (!bits) return datum;
    const contents = this.contentsOf(datum);
    return contents && !contents.unwritten?.[bits.shift >> 3]
      ? { type, bytes: bitField(contents.bytes, member) }
      : undefined;
  }

  /**
   * Undefined if no part of it has a value. What has not changed since it was last read is shared with that value. An
   * array of more than `most` elements is given as a pointer.
   */
  valueOf(datum: Datum, most: number = MOST_ELEMENTS): Value | undefined {
    const { type, address } = datum;
    if (address !== undefined && elementsIn(type) > most) return this.pointer(address, innermost(type));
    const contents = this.contentsOf(datum);
    if (!contents || (contents.unwritten && !contents.unwritten.includes(0))) return undefined;
    const pointer = (at: bigint, { target }: AddressType): Pointer => this.pointer(at, target());
    if (address === undefined || (type.kind !== "array" && type.kind !== "struct"))
      return valueIn(type, contents, pointer) ?? undefined;
    const [snapshots, key] = [this.#snapshots, `${address} ${type.name}`];
    const value = valueIn(type, contents, pointer, snapshots.get(key));
    snapshots.delete(key);
    snapshots.set(key, { ...contents, value });
    if (snapshots.size > MOST_SNAPSHOTS) snapshots.delete(snapshots.keys().next().value as string);
    return value;
  }

  pointer(address: bigint, target: CppType): Pointer {
    const region = this.regionNear(address);
    if (region) return pointerInto(region, address, target);
    const found = this.#arrayNear(address);
    if (!found) return { offset: 0, address };
    const { array, index, offset } = found;
    const within = offset - array.offsetOf(index);
    const inner = within > 0 ? pathTo(layoutOf(array.element), within, target.bytes) : "";
    return {
      array: array.name,
      offset: index,
      address,
      ...(inner && { path: `${array.name}[${index}]${inner}` }),
    };
  }

  /** Memory that lies pages away from an array is not its overrun, but another's, such as the heap's. */
  #arrayNear(address: bigint): Located | undefined {
    const { arrays, view, isReadable } = this.block;
    const found = arrays.locate(address);
    const isClose =
      found && found.offset > -PAGE_BYTES && found.offset < found.array.end - found.array.start + PAGE_BYTES;
    return isClose || !isReadable || !view.read(this.#thread, address, 1) ? found : undefined;
  }

  /** The local, shared or module variable that an address is in, or has run out of. */
  regionNear(address: bigint): Region | undefined {
    const space = this.block.view.spaceOf(address);
    if (space === "local") return regionNear(this.#call().regions(), address, REACH);
    const { shared, global } = this.#readStatics();
    return space === "shared" ? regionNear(shared, address, REACH) : regionAt(global, address);
  }

  #readStatics(): { shared: Region[]; global: Region[] } {
    const { info, view } = this.block;
    if (this.#statics.described === info.statics.size) return this.#statics;
    const shared = view.shared.map(({ name: symbol, address, bytes }): Region => {
      const type = info.statics.get(symbol)?.type;
      const name = sourceName(symbol) || symbol;
      return type
        ? { name, address, type: this.block.sized(type, symbol) }
        : { name, address, type: arrayType(numberType("uint8"), bytes), untyped: true };
    });
    const global = [...info.statics.values()].flatMap(({ name, symbol, type }) => {
      const address = this.addressOf(symbol);
      return address !== undefined && view.spaceOf(address) === "global" ? { name, type, address } : [];
    });
    this.#statics = { described: info.statics.size, shared, global };
    return this.#statics;
  }
}

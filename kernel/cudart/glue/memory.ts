// The memory of native code. Its pointers may be wrong, so every access goes through a copy that cannot crash.
import { formatAddress } from "../../ledger/index.ts";
import { invalid } from "../refusal.ts";
import { glue, nativeAddress } from "./glue.ts";

/** Some bytes of a C struct. Its 64-bit fields are addresses and sizes, so they are numbers. */
export class Struct {
  readonly bytes: Buffer;

  constructor(bytes: number | Buffer) {
    this.bytes = typeof bytes === "number" ? Buffer.alloc(bytes) : bytes;
  }

  int(offset: number): number {
    return this.bytes.readInt32LE(offset);
  }

  uint(offset: number): number {
    return this.bytes.readUInt32LE(offset);
  }

  word(offset: number): number {
    return this.uint(offset + 4) * 2 ** 32 + this.uint(offset);
  }

  dim3(offset: number): [number, number, number] {
    return [this.uint(offset), this.uint(offset + 4), this.uint(offset + 8)];
  }

  /** `count` words in a row. */
  words(offset: number, count: number): number[] {
    return Array.from({ length: count }, (_, i) => this.word(offset + 8 * i));
  }

  setInts(offset: number, ...values: number[]): this {
    for (const [i, value] of values.entries()) this.bytes.writeInt32LE(value | 0, offset + 4 * i);
    return this;
  }

  setWords(offset: number, ...values: (number | bigint)[]): this {
    for (const [i, value] of values.entries()) this.bytes.writeBigUInt64LE(BigInt(value), offset + 8 * i);
    return this;
  }

  /** Nothing is written to a null pointer, which is how C callers decline a result. */
  storeAt(address: number): void {
    if (address === 0 || glue().copy(address, nativeAddress(this.bytes), this.bytes.length)) return;
    invalid(`it cannot store its result at ${formatAddress(BigInt(address))}`, "Is an `&` missing?");
  }
}

export function read(address: number, bytes: number): Struct {
  const struct = new Struct(bytes);
  if (!glue().copy(nativeAddress(struct.bytes), address, bytes))
    invalid(
      address === 0 ? "a pointer that it needs is null" : `it cannot read ${formatAddress(BigInt(address))}`,
    );
  return struct;
}

export function readWords(address: number, count: number): number[] {
  return read(address, 8 * count).words(0, count);
}

export function writeInt(address: number, value: number): void {
  new Struct(4).setInts(0, value).storeAt(address);
}

export function writeWord(address: number, value: number | bigint): void {
  new Struct(8).setWords(0, value).storeAt(address);
}

/** Whether the host can use a range, as far as its two ends tell. */
export function isHostMemory(address: number, bytes: number = 1, writes: boolean = false): boolean {
  return address + bytes < 2 ** 53 && glue().reaches(address, bytes, Number(writes)) !== 0;
}

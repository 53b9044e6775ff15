import { type Expression, Reader } from "../../compiler/index.ts";

/** Where a variable's value is. An `indirect` register has its address, less that many bytes. */
export type Location =
  | { kind: "register"; name: string; indirect?: number }
  | { kind: "memory"; symbol: string; offset: number }
  | { kind: "constant"; bits: bigint };

/** DW_OP. */
const OP = {
  addr: 0x03,
  constu: 0x10,
  consts: 0x11,
  plusConstant: 0x23,
  lit0: 0x30,
  regx: 0x90,
  bregx: 0x92,
  implicitValue: 0x9e,
  stackValue: 0x9f,
};
const LITERALS = 32;

/** Its number is its name in ASCII. */
function registerName(reader: Reader): string {
  return Buffer.from(reader.wideLeb128().toString(16), "hex").toString();
}

export function littleEndian(bytes: Uint8Array): bigint {
  return bytes.reduceRight((value, byte) => (value << 8n) | BigInt(byte), 0n);
}

const READERS: Record<number, (reader: Reader, symbol: string) => Location> = {
  [OP.addr](reader, symbol) {
    reader.take(8);
    const isMoved = reader.bytes[reader.offset] === OP.plusConstant && reader.take(1);
    return { kind: "memory", symbol, offset: isMoved ? reader.leb128() : 0 };
  },
  [OP.regx]: (reader) => ({ kind: "register", name: registerName(reader) }),
  [OP.bregx]: (reader) => ({
    kind: "register",
    name: registerName(reader),
    indirect: Number(reader.wideLeb128(true)),
  }),
  [OP.constu]: (reader) => ({ kind: "constant", bits: reader.wideLeb128() }),
  [OP.consts]: (reader) => ({ kind: "constant", bits: reader.wideLeb128(true) }),
  [OP.implicitValue]: (reader) => ({ kind: "constant", bits: littleEndian(reader.take(reader.leb128())) }),
};
for (let value = 0; value < LITERALS; value++)
  READERS[OP.lit0 + value] = () => ({ kind: "constant", bits: BigInt(value) });

/** Undefined for an expression that computes more than these do. */
export function locationOf({ bytes, symbol = "" }: Expression): Location | undefined {
  const reader = new Reader(bytes);
  const location = bytes.length > 0 ? READERS[reader.fixed(1)]?.(reader, symbol) : undefined;
  const ending = location?.kind === "constant" ? OP.stackValue : undefined;
  return bytes.subarray(reader.offset).every((byte) => byte === ending) ? location : undefined;
}

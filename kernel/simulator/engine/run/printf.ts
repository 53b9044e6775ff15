// A driver formats device `printf` with the host's C library, so the simulator does too.

import { alignUp } from "../../../ptx/index.ts";
import { koffi } from "../../../support/koffi.ts";

/** How to reach the packed arguments, and the strings that they point to. */
export interface PrintfMemory {
  bytes(offset: number, size: number): Buffer;
  string(address: bigint): Buffer | undefined;
}

/** What does not match, `%n` included, is printed as it stands and never reaches the C library. */
const CONVERSION = /%%|%([-+ #0]*)(\*|\d{1,4})?(?:\.(\*|\d{0,4}))?(hh|h|ll|l|z|t|j)?([diouxXcpseEfFgGaA])/g;
const MAX_WIDTH = 9999;
/** As on a GPU, later conversions are printed as they stand. */
const MAX_ARGUMENTS = 32;

type Snprintf = (
  output: Buffer,
  size: number,
  format: string,
  type: string,
  value: number | bigint,
) => number;
let snprintf: Snprintf | undefined;
const output = Buffer.alloc(2 * MAX_WIDTH);

function formatOne(specification: string, type: string, value: number | bigint): string {
  snprintf ??= koffi()
    .load("libc.so.6")
    .func("int snprintf(_Out_ void *, size_t, const char *, ...)") as Snprintf;
  return output.toString("latin1", 0, snprintf(output, output.length, specification, type, value));
}

/** Returns the text, and how many arguments it took. */
export function formatPrintf(format: Buffer, memory: PrintfMemory): { text: string; count: number } {
  let offset = 0;
  let count = 0;
  const next = (size: 4 | 8): Buffer => {
    offset = alignUp(offset, size) + size;
    count++;
    return memory.bytes(offset - size, size);
  };
  const number = (field: string | undefined): number | undefined => {
    if (field !== "*") return field === undefined ? undefined : Number(field);
    return Math.max(Math.min(next(4).readInt32LE(), MAX_WIDTH), -MAX_WIDTH);
  };
  const convert = (whole: string, flags: string, ...fields: (string | undefined)[]): string => {
    const [length = "", kind] = fields.slice(2);
    if (kind === undefined) return "%";
    if (count >= MAX_ARGUMENTS) return whole;
    const [width = 0, precision = -1] = [number(fields[0]), number(fields[1])];
    if (kind === "s") {
      const text = memory.string(next(8).readBigUInt64LE())?.toString("latin1") ?? "(null)";
      const cut = precision < 0 ? text : text.slice(0, precision);
      return flags.includes("-") || width < 0 ? cut.padEnd(Math.abs(width)) : cut.padStart(width);
    }
    const start = `%${flags}${width || ""}${precision < 0 ? "" : `.${precision}`}`;
    if (/[efga]/i.test(kind)) return formatOne(start + kind, "double", next(8).readDoubleLE());
    if (kind === "p") return formatOne(start + kind, "int64_t", next(8).readBigInt64LE());
    if (kind !== "c" && /^[lztj]/.test(length))
      return formatOne(`${start}ll${kind}`, "int64_t", next(8).readBigInt64LE());
    return formatOne(start + (kind === "c" ? "" : length) + kind, "int", next(4).readInt32LE());
  };
  // Widths count bytes, so the text is decoded as UTF-8 only at the end.
  const bytes = format.toString("latin1").replace(CONVERSION, convert);
  return { text: Buffer.from(bytes, "latin1").toString(), count };
}

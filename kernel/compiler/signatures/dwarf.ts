// The encoding of the debug information in PTX that was compiled with `-G`. debug-entries.ts has its meaning.

/** A DWARF expression, and the PTX variable that it names, if any. */
export interface Expression {
  bytes: Buffer;
  symbol?: string;
}

/** A reference to another entry is that entry's offset. An address in the code is the name of a label. */
export type Attribute = number | bigint | string | Expression;

/** One entry of DWARF's tree. */
export interface DebugEntry {
  tag: number;
  attributes: Map<number, Attribute>;
  children: DebugEntry[];
}

interface Abbreviation {
  tag: number;
  hasChildren: boolean;
  attributes: [name: number, form: number][];
}

/** A number, unless that would lose digits. */
export const narrowed = (value: bigint): number | bigint =>
  Number.isSafeInteger(Number(value)) ? Number(value) : value;

export class Reader {
  offset = 0;
  readonly bytes: Buffer;
  /** What only the assembler can turn into a number, by its offset. */
  readonly symbols: ReadonlyMap<number, string>;

  constructor(bytes: Buffer, symbols: ReadonlyMap<number, string> = new Map()) {
    this.bytes = bytes;
    this.symbols = symbols;
  }

  take(count: number): Buffer {
    this.offset += count;
    return this.bytes.subarray(this.offset - count, this.offset);
  }

  fixed(count: number): number {
    return this.take(count).reduceRight((value, byte) => value * 256 + byte, 0);
  }

  /** As `fixed`, but a symbol is its name, and no digit is lost. */
  word(count: number): number | bigint | string {
    const symbol = this.symbols.get(this.offset);
    const bytes = this.take(count);
    return symbol ?? narrowed(bytes.reduceRight((value, byte) => (value << 8n) | BigInt(byte), 0n));
  }

  expression(count: number): Expression {
    const offsets = Array.from({ length: count }, (_, index) => this.offset + index);
    return { symbol: offsets.map((at) => this.symbols.get(at)).find(Boolean), bytes: this.take(count) };
  }

  leb128(): number {
    return Number(this.wideLeb128());
  }

  wideLeb128(signed: boolean = false): bigint {
    let value = 0n;
    for (let bits = 7; ; bits += 7) {
      const byte = this.fixed(1);
      value |= BigInt(byte & 127) << BigInt(bits - 7);
      if (byte < 128) return signed ? BigInt.asIntN(bits, value) : value;
    }
  }

  text(): string {
    const end = this.bytes.indexOf(0, this.offset);
    if (end < 0) throw new RangeError("a name in the debug information has no end");
    return this.take(end + 1 - this.offset)
      .subarray(0, -1)
      .toString();
  }
}

/** By DW_FORM. A module has one compilation unit, so references within it are offsets in the section too. */
const FORMS: Record<number, (reader: Reader) => Attribute> = {
  3: (reader) => reader.expression(reader.fixed(2)),
  4: (reader) => reader.expression(reader.fixed(4)),
  8: (reader) => reader.text(),
  9: (reader) => reader.expression(reader.leb128()),
  10: (reader) => reader.expression(reader.fixed(1)),
  13: (reader) => narrowed(reader.wideLeb128(true)),
  15: (reader) => narrowed(reader.wideLeb128()),
  21: (reader) => reader.leb128(),
  24: (reader) => reader.expression(reader.leb128()),
  25: () => 1,
};

/** The forms that are a number of fixed size, by that size. */
const FIXED_FORMS = { 1: [11, 12, 17], 2: [5, 18], 4: [6, 14, 19, 23], 8: [1, 7, 16, 20] };
for (const [bytes, forms] of Object.entries(FIXED_FORMS))
  for (const form of forms) FORMS[form] = (reader) => reader.word(Number(bytes));

const UNIT_HEADER_BYTES = 11;

/** PTX writes a section as `.b8` and `.b32` lines, among which may be labels. */
function section(ptx: string, name: string): Reader & { labels: Map<string, number> } {
  const body = new RegExp(`\\.section\\s+\\.${name}\\s*\\{([^}]*)`).exec(ptx)?.[1] ?? "";
  const bytes: number[] = [];
  const symbols = new Map<number, string>();
  const labels = new Map([[`.${name}`, 0]]);
  for (const [, label, bits, list] of body.matchAll(/^[ \t]*(?:([\w$]+):|\.b(\d+)\s+([^/\n]*))/gm)) {
    if (label) labels.set(label, bytes.length);
    for (const item of list?.split(",") ?? []) {
      const isNumber = /^\s*-?\d+\s*$/.test(item);
      if (!isNumber) symbols.set(bytes.length, item.trim());
      const value = isNumber ? BigInt(item) : 0n;
      for (let shift = 0n; shift < BigInt(bits); shift += 8n) bytes.push(Number((value >> shift) & 255n));
    }
  }
  return Object.assign(new Reader(Buffer.from(bytes), symbols), { labels });
}

function readAbbreviations(reader: Reader): Map<number, Abbreviation> {
  const abbreviations = new Map<number, Abbreviation>();
  const readPair = (): [number, number] => [reader.leb128(), reader.leb128()];
  for (let code = reader.leb128(); code !== 0; code = reader.leb128()) {
    const [tag, hasChildren] = [reader.leb128(), reader.fixed(1) !== 0];
    const attributes: Abbreviation["attributes"] = [];
    for (let pair = readPair(); pair[0] !== 0; pair = readPair()) attributes.push(pair);
    abbreviations.set(code, { tag, hasChildren, attributes });
  }
  return abbreviations;
}

/** The entries of a PTX compiled with `-G`, by offset. It ends early at a form that it does not know. */
export function readDebugEntries(ptx: string): Map<number, DebugEntry> {
  const abbreviations = readAbbreviations(section(ptx, "debug_abbrev"));
  const reader = section(ptx, "debug_info");
  const entries = new Map<number, DebugEntry>();
  const parents: DebugEntry[] = [];
  reader.offset = UNIT_HEADER_BYTES;
  while (reader.offset < reader.bytes.length) {
    const { offset } = reader;
    const abbreviation = abbreviations.get(reader.leb128());
    if (!abbreviation) {
      parents.pop();
      continue;
    }
    if (abbreviation.attributes.some(([, form]) => !FORMS[form])) break;
    const attributes = new Map(abbreviation.attributes.map(([name, form]) => [name, FORMS[form](reader)]));
    const entry: DebugEntry = { tag: abbreviation.tag, attributes, children: [] };
    entries.set(offset, entry);
    parents.at(-1)?.children.push(entry);
    if (abbreviation.hasChildren) parents.push(entry);
  }
  return entries;
}

/** Where a variable is between two labels. */
export interface LocationRange {
  start: string;
  end: string;
  expression: Expression;
}

/** Gives the function that reads the list that an attribute refers to, such as `.debug_loc+63`. */
export function readLocationLists(ptx: string): (reference: string) => LocationRange[] {
  const reader = section(ptx, "debug_loc");
  return (reference) => {
    const [label, offset = 0] = reference.split("+");
    const ranges: LocationRange[] = [];
    reader.offset = (reader.labels.get(label) ?? reader.bytes.length) + Number(offset);
    for (;;) {
      const [start, end] = [reader.word(8), reader.word(8)];
      if (typeof start !== "string" || typeof end !== "string") return ranges;
      ranges.push({ start, end, expression: reader.expression(reader.fixed(2)) });
    }
  };
}

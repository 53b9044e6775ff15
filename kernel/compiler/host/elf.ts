/** What the dynamic linker sees of a shared object. */
export interface Elf {
  imports: string[];
  /** Its exported functions, by their symbols. */
  functions: string[];
  libraries: string[];
  /** A section's bytes, by name. */
  section(name: string): Buffer | undefined;
}

/** The magic number, then 64 bits and little-endian. */
const IDENTITY = Buffer.from("\x7fELF\x02\x01", "latin1");
const DT_NEEDED = 1n;
const STB_GLOBAL = 1;
const STT_FUNC = 2;
const STT_GNU_IFUNC = 10;

function records(table: Buffer | undefined, size: number): Buffer[] {
  if (!table) return [];
  return Array.from({ length: Math.floor(table.length / size) }, (_, at) =>
    table.subarray(at * size, (at + 1) * size),
  );
}

function stringAt(table: Buffer | undefined, at: number): string {
  return table?.toString("utf8", at, table.indexOf(0, at)) ?? "";
}

/** Undefined for a file of any other kind. */
export function readElf(bytes: Buffer): Elf | undefined {
  if (bytes.length < 64 || !bytes.subarray(0, IDENTITY.length).equals(IDENTITY)) return undefined;
  const span = (start: bigint, size: bigint): Buffer => bytes.subarray(Number(start), Number(start + size));
  const headers = records(span(bytes.readBigUInt64LE(0x28), BigInt(64 * bytes.readUInt16LE(0x3c))), 64);
  const contents = headers.map((header) => span(header.readBigUInt64LE(24), header.readBigUInt64LE(32)));
  const names = headers.map((header) => stringAt(contents[bytes.readUInt16LE(0x3e)], header.readUInt32LE(0)));
  const section = (name: string): Buffer | undefined => contents[names.indexOf(name)];
  const strings = section(".dynstr");
  const symbols = records(section(".dynsym"), 24).map((symbol) => ({
    name: stringAt(strings, symbol.readUInt32LE(0)),
    isStrong: symbol[4] >> 4 === STB_GLOBAL,
    isFunction: [STT_FUNC, STT_GNU_IFUNC].includes(symbol[4] & 15),
    isDefined: symbol.readUInt16LE(6) !== 0,
  }));
  const namesOf = (wanted: typeof symbols): string[] => [...new Set(wanted.map(({ name }) => name))].sort();
  return {
    imports: namesOf(symbols.filter(({ isDefined, isStrong }) => !isDefined && isStrong)),
    functions: namesOf(symbols.filter(({ isDefined, isFunction }) => isDefined && isFunction)),
    libraries: records(section(".dynamic"), 16)
      .filter((entry) => entry.readBigUInt64LE(0) === DT_NEEDED)
      .map((entry) => stringAt(strings, entry.readUInt32LE(8))),
    section,
  };
}

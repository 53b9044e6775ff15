import { SIZED_RECORD, STO_CUDA_ENTRY } from "./images/cubin.ts";
import { ElfFile } from "./images/elf.ts";

/** What an entry needs of the device, by the assembler's account. */
export interface Usage {
  registers: number;
  /** Per thread. */
  localBytes: number;
}

/** EIATTR_MIN_STACK_SIZE and EIATTR_REGCOUNT. Each has a symbol's index and a number, which takes in its callees. */
const FIGURES: Record<number, keyof Usage> = { 18: "localBytes", 47: "registers" };
/** The stack of a kernel that recurses. */
const UNKNOWN = 0xffff_ffff;

/** EIATTR_ANNOTATIONS, a list of kinds with an instruction's offset each, and the kind that marks spills. */
const ANNOTATIONS = 85;
const SPILL = 1;

/** The records of an `.nv.info` section. */
function* attributesIn(info: Buffer): Generator<{ type: number; value: Buffer }> {
  for (let at = 0; at < info.length; ) {
    const end = at + 4 + (info[at] === SIZED_RECORD ? info.readUInt16LE(at + 2) : 0);
    yield { type: info[at + 1], value: info.subarray(at + 4, end) };
    at = end;
  }
}

/** The offsets of a function's instructions that spill registers or load them back. CUDA 12.0 marks none. */
export function spillsIn(elf: ElfFile, symbol: string): Set<number> {
  const offsets = new Set<number>();
  for (const { type, value } of attributesIn(elf.section(`.nv.info.${symbol}`))) {
    if (type !== ANNOTATIONS) continue;
    // Another kind may have another length, so nothing after one can be read.
    for (let at = 0; at + 8 <= value.length && value.readUInt32LE(at) === SPILL; at += 8)
      offsets.add(value.readUInt32LE(at + 4));
  }
  return offsets;
}

/** Each entry's usage, by symbol. The assembler's log has it only from CUDA 12.9 on. */
export function usageIn(cubin: Buffer): Record<string, Usage> {
  const elf = new ElfFile(cubin);
  const [info, symbols] = [elf.section(".nv.info"), elf.symbols(".symtab", ".strtab")];
  const usage = new Map<string, Usage>();
  for (const { type, value: record } of attributesIn(info)) {
    const figure = FIGURES[type];
    if (!figure) continue;
    const [{ name, flags }, value] = [symbols[record.readUInt32LE(0)], record.readUInt32LE(4)];
    const known = usage.get(name) ?? { registers: 0, localBytes: 0 };
    if (flags & STO_CUDA_ENTRY) usage.set(name, { ...known, [figure]: value === UNKNOWN ? 0 : value });
  }
  return Object.fromEntries(usage);
}

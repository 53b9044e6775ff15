import { sumOf } from "../../support/lists.ts";
import { assemble } from "../assemble.ts";
import { compilerFor, isAtLeast } from "../identity.ts";
import { readCubin } from "../images/cubin.ts";
import { ElfFile } from "../images/elf.ts";
import { optionsOf } from "../options.ts";
import type { Source, Target } from "../types.ts";
import { spillsIn, type Usage, usageIn } from "../usage.ts";
import { listSass } from "./sass.ts";
import type { ListedFunction } from "./types.ts";

/** A module's kernels without checks, as the assembler made them. */
export class MachineCode {
  /** The compute capability that it is for, as 90 for 9.0. */
  readonly capability: number;
  readonly #cubin: Buffer;
  readonly #major: number;
  /** Whether a function without marks is known to have no spills. */
  readonly #marksSpills: boolean;

  /** With its source's options, if it has one. Undefined where there is no assembler for the PTX. */
  static ofPtx(ptx: string, target: Target, source?: Source): MachineCode | undefined {
    const cubin = assemble(ptx, target, source && optionsOf(source).assembler)?.cubin;
    return cubin && new MachineCode(cubin, target, isAtLeast(compilerFor(target), 12, 8));
  }

  constructor(cubin: Uint8Array, target: Target, marksSpills: boolean = false) {
    this.#cubin = Buffer.from(cubin.buffer, cubin.byteOffset, cubin.byteLength);
    this.capability = readCubin(this.#cubin).capability;
    this.#major = compilerFor(target).version[0];
    this.#marksSpills = marksSpills;
  }

  usageOf(entry: string): Usage {
    return usageIn(this.#cubin)[entry] ?? { registers: 0, localBytes: 0 };
  }

  /** How many instructions of these functions spill a register or load one back. Undefined if that is not known. */
  spillsOf(entry: string, functions: string[]): number | undefined {
    const elf = new ElfFile(this.#cubin);
    const count = sumOf(functions, (symbol) => spillsIn(elf, symbol).size);
    return count > 0 || this.#marksSpills || this.usageOf(entry).localBytes === 0 ? count : undefined;
  }

  /** It needs nvdisasm, which is installed if there is none. */
  list(entry: string): ListedFunction[] {
    return listSass(this.#cubin, entry, this.#major);
  }
}

import { spawnSync } from "node:child_process";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { isCudaHeader } from "../../ptx/index.ts";
import { holding } from "../../support/files.ts";
import { installNvdisasm, nvdisasmPaths, SetupError } from "../../toolchain/index.ts";
import { DiskCache, digest } from "../cache.ts";
import { makeScratch, removeScratch } from "../host/store.ts";
import { ElfFile } from "../images/elf.ts";
import { spillsIn } from "../usage.ts";
import { type ListedFunction, type ListedInstruction, NO_LINE } from "./types.ts";

const SECTION = /^\s*\.section\s+\.text\.([^,\s]+)/;
const PLACE = /^\s*\/\/## File "(.*?)", line (\d+)/;
const INSTRUCTION = /^\s*\/\*([\da-f]{4,})\*\/\s+(.*?)\s*(?:\(\*.*\*\)\s*)?$/;
const LABEL = /^(\.L\w+|\$\S+):/;
const OUTPUT_BYTES = 2 ** 28;

/** What nvdisasm prints, or else why it would not. */
function run(program: string, cubin: Uint8Array): { text: string } | { problem: string } {
  return holding(makeScratch, removeScratch, (scratch) => {
    const file = join(scratch, "module.cubin");
    writeFileSync(file, cubin);
    const { status, signal, error, stdout, stderr } = spawnSync(
      program,
      ["--print-code", "--print-line-info-inline", file],
      { encoding: "utf8", maxBuffer: OUTPUT_BYTES },
    );
    if (signal === "SIGINT") throw new Error("nvdisasm was interrupted");
    return status === 0
      ? { text: stdout }
      : { problem: error?.message ?? (stderr.trim() || `It ended with ${signal ?? status}.`) };
  });
}

/** An nvdisasm may be older than the assembler, so each is tried, and one is installed only if none will do. */
function disassemble(cubin: Uint8Array, major: number): string {
  return new DiskCache().remember(["disassembly", digest(cubin)], () => {
    for (const program of nvdisasmPaths(major)) {
      const output = run(program, cubin);
      if ("text" in output) return output.text;
    }
    const output = run(installNvdisasm(major), cubin);
    if ("text" in output) return output.text;
    throw new SetupError(
      `nvdisasm could not read the machine code\n  ${output.problem}\n  Put the nvdisasm of the CUDA that made it on PATH.`,
    );
  });
}

/** The instructions of each function in nvdisasm's text. */
function functionsIn(text: string): Map<string, ListedInstruction[]> {
  const functions = new Map<string, ListedInstruction[]>();
  let instructions: ListedInstruction[] = [];
  let place = NO_LINE;
  /** The lines of the next instruction: its own, then those that it was inlined into. */
  let frames: (typeof NO_LINE)[] = [];
  for (const row of text.split("\n")) {
    const [section, frame, instruction, label] = [SECTION, PLACE, INSTRUCTION, LABEL].map((form) =>
      form.exec(row),
    );
    if (section) {
      [instructions, place, frames] = [[], NO_LINE, []];
      functions.set(section[1], instructions);
    } else if (frame) frames.push({ file: frame[1], line: Number(frame[2]) });
    else if (label) instructions.push({ text: label[0], ...NO_LINE });
    else if (instruction) {
      place = frames.find(({ file }) => !isCudaHeader(file)) ?? frames.at(-1) ?? place;
      frames = [];
      const text = instruction[2].replace(/\s+/g, " ").replace(/ ;$/, ";");
      instructions.push({ text, ...place, offset: Number.parseInt(instruction[1], 16) });
    }
  }
  return functions;
}

/** A function ends with a branch to itself that is never reached, and NOPs up to a multiple of its alignment. */
function withoutPadding(instructions: ListedInstruction[]): ListedInstruction[] {
  const last = instructions.findLastIndex(({ text, offset }) => offset !== undefined && text !== "NOP;");
  const label = instructions[last - 1]?.text.slice(0, -1);
  return instructions.slice(0, instructions[last]?.text === `BRA \`(${label});` ? last - 1 : last + 1);
}

/** The machine code of a kernel, and then of each function that it names. `major` is the CUDA that made the cubin. */
export function listSass(cubin: Buffer, entry: string, major: number): ListedFunction[] {
  const functions = functionsIn(disassemble(cubin, major));
  const elf = new ElfFile(cubin);
  const reached = new Set([entry]);
  for (const name of reached) {
    const words = (functions.get(name) ?? []).flatMap(({ text }) => text.match(/[\w$]+/g) ?? []);
    for (const word of words) if (functions.has(word)) reached.add(word);
  }
  return [...reached].map((symbol) => {
    const spills = spillsIn(elf, symbol);
    const marked = (one: ListedInstruction): ListedInstruction =>
      spills.has(one.offset ?? -1) ? { ...one, spill: true } : one;
    return { symbol, instructions: withoutPadding(functions.get(symbol) ?? []).map(marked) };
  });
}

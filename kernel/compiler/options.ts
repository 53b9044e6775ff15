import { resolve } from "node:path";
import type { CompilerFiles } from "../toolchain/index.ts";
import { CompileError } from "./diagnostics.ts";
import type { Source } from "./types.ts";

/** The user's options, sorted by who needs them. */
export interface Options {
  /** For NVRTC, as they are. */
  passed: string[];
  /** For the assembler, which runs apart from NVRTC. */
  assembler: string[];
  maxRegisters?: number;
  /** `NAME`, `NAME=VALUE`. */
  defines: string[];
  undefines: string[];
  includePaths: string[];
  preIncludes: string[];
  /** `"90"`, `"90a"`. */
  architecture?: string;
  /** Functions without an execution space are device functions. */
  defaultDevice: boolean;
}

type Reader = (options: Options, value: string, folder: string) => void;

const WITH_VALUE: [names: string[], read: Reader][] = [
  [["--define-macro", "-D"], (options, value) => options.defines.push(value)],
  [["--undefine-macro", "-U"], (options, value) => options.undefines.push(value)],
  [["--include-path", "-I"], (options, value, folder) => options.includePaths.push(resolve(folder, value))],
  [["--pre-include", "-include"], (options, value) => options.preIncludes.push(value)],
  [
    ["--maxrregcount", "-maxrregcount"],
    (options, value) => {
      options.maxRegisters = count(value);
    },
  ],
  [
    ["--ptxas-options", "-Xptxas"],
    (options, value) => options.assembler.push(...value.split(",").map((option) => `-Xptxas=${option}`)),
  ],
  [["--std", "-std"], (options, value) => options.passed.push(`--std=${value}`)],
  [
    ["--gpu-architecture", "-arch"],
    (options, value) => {
      options.architecture = value === "native" ? undefined : architectureIn(value);
    },
  ],
];

/** nvcc's optimisation levels are for host code; device code is always optimised. */
const HOST_OPTIMISATION = /^-O[0-3]$/;

/** nvcc's other way to say `-Xptxas -v`. */
const RESOURCE_USAGE = /^(--resource-usage|-res-usage)$/;

function count(value: string): number {
  if (/^[1-9]\d*$/.test(value)) return Number(value);
  throw CompileError.of(`--maxrregcount takes a number of registers, not "${value}"`);
}

function architectureIn(value: string): string {
  const architecture = /^(?:sm|compute)_(\d+[af]?)$/.exec(value)?.[1];
  if (architecture) return architecture;
  throw CompileError.of(`-arch takes a target such as sm_90, not "${value}"`);
}

/** Takes `-D X`, `-DX` and `--define-macro=X` alike, as nvcc does. */
export function readOptions(words: readonly string[], folder: string): Options {
  const options: Options = {
    passed: [],
    assembler: [],
    defines: [],
    undefines: [],
    includePaths: [],
    preIncludes: [],
    defaultDevice: words.includes("-default-device") || words.includes("--device-as-default-execution-space"),
  };
  const rest = [...words];
  for (let word = rest.shift(); word !== undefined; word = rest.shift()) {
    const [, name, attached] = /^(-[DUI]|[^=\s]*)[=\s]*(.*)$/s.exec(word) as RegExpExecArray;
    const read = WITH_VALUE.find(([names]) => names.includes(name))?.[1];
    const value = read && (attached || rest.shift());
    if (read && !value) throw CompileError.of(`The option ${name} needs a value`);
    if (read && value) read(options, value, folder);
    else if (RESOURCE_USAGE.test(word)) options.assembler.push("-Xptxas=-v");
    else if (!HOST_OPTIMISATION.test(word)) options.passed.push(word);
  }
  return options;
}

/** The macro that a `-D` option's `NAME`, `NAME=VALUE` or `NAME(x)=VALUE` is about. */
export function macroIn(define: string): string {
  return define.split(/[=(]/)[0];
}

/** A source's options, with its overrides. */
export function optionsOf({ options: words, folder, overrides }: Source): Options {
  const options = readOptions(words, folder);
  if (!overrides) return options;
  const stays = (macro: string): boolean => !Object.hasOwn(overrides.defines, macroIn(macro));
  const added = Object.values(overrides.defines).filter((define) => define !== null);
  return {
    ...options,
    defines: [...options.defines.filter(stays), ...added],
    undefines: options.undefines.filter(stays),
  };
}

/** Whether a source has `-Xptxas -v`, with which nvcc would print each kernel's registers and spills. */
export function asksForUsage(source: Source): boolean {
  return optionsOf(source).assembler.some((option) => /^-Xptxas=(-v|--verbose)$/.test(option));
}

/** The target that was asked for, or else the newest of NVRTC's that the device runs. */
export function chooseArchitecture(
  { architecture }: Options,
  capability: number,
  supported: number[],
  files: CompilerFiles,
): string {
  const usable = supported.filter((candidate) => candidate <= capability);
  if (architecture && usable.includes(Number.parseInt(architecture, 10))) return architecture;
  if (architecture && usable.length > 0) {
    throw CompileError.of(
      `sm_${architecture} is no target for this device and NVRTC ${files.version.join(".")}`,
      `Leave -arch out, or choose from ${usable.map((candidate) => `sm_${candidate}`).join(", ")}.`,
    );
  }
  if (usable.length > 0) return String(Math.max(...usable));
  throw CompileError.of(
    `NVRTC ${files.version.join(".")} has no target below compute capability ${Math.min(...supported) / 10}, and this GPU's is ${capability / 10}`,
    "NVRTC 12 goes down to 5.0: unset WARPBOOK_NVRTC, or name one of that version in it.",
  );
}

/** NVRTC's built-in header must see these macros. Others must come after it: `-DT=float` would break it. */
const FOR_THE_COMPILER = /^(_|NDEBUG|CUDA_)/;

/** What follows `#define`, for a `-D` option's `NAME` or `NAME=VALUE`. */
export function definitionOf(macro: string): string {
  return macro.includes("=") ? macro.replace("=", " ") : `${macro} 1`;
}

/** The `-D` options that are left off the command line, as a header. */
export function macrosOf({ defines, undefines }: Options): string {
  return [
    ...defines
      .filter((macro) => !FOR_THE_COMPILER.test(macro))
      .map((macro) => `#define ${definitionOf(macro)}\n`),
    ...undefines.map((name) => `#undef ${name}\n`),
  ].join("");
}

export function isForDebugging({ passed }: Options): boolean {
  return passed.includes("-G") || passed.includes("--device-debug");
}

/** NVRTC's command line. The target is always virtual: the cubin is made later, with the checked entries. */
export function nvrtcOptions(options: Options, architecture: string, files: CompilerFiles): string[] {
  return [
    `--gpu-architecture=compute_${architecture}`,
    "--device-int128",
    ...(isForDebugging(options) ? [] : ["--generate-line-info"]),
    // NVRTC's own cache would repeat ours, and it initialises the driver to find it.
    ...(files.version[0] >= 13 ? ["--no-cache"] : []),
    ...[...options.includePaths, ...files.includes].map((folder) => `--include-path=${folder}`),
    ...options.defines
      .filter((macro) => FOR_THE_COMPILER.test(macro))
      .map((macro) => `--define-macro=${macro}`),
    ...options.undefines.map((macro) => `--undefine-macro=${macro}`),
    ...options.passed,
  ];
}

import type { InstallOptions } from "../../toolchain/index.ts";

/** C++ with its host code, for nvcc. Plain data: it survives JSON. */
export interface HostSource {
  /**
   * What to compile, by the name that messages show: `MAIN_FILE` for a cell, or paths as the user gave them.
   * One without a text is read from `folder`.
   */
  files: { name: string; text?: string }[];
  /** Header texts by the name that `#include` gives. */
  headers: Record<string, string>;
  /** For nvcc. Source files among them are compiled like `files`. */
  options: string[];
  /** Where relative paths start. */
  folder: string;
}

export type BuildOptions = InstallOptions;

export interface SourceFrame {
  /** A key of the build's `files`. */
  file: string;
  line: number;
  /** Without its parameters: `Grid::resize`. */
  function: string;
}

/** A shared object, and what is known of it before it is loaded. Plain data: it survives JSON. */
export interface HostBuild {
  path: string;
  /** The version of CUDA that it was built with, as 13000. It is 0 where that is not known. */
  toolkit: number;
  /** The symbols that it cannot be loaded without. */
  imports: string[];
  /** Its functions with C linkage, and `main`. */
  exports: string[];
  /** Its `DT_NEEDED` entries. */
  libraries: string[];
  /** The text of each of the user's sources and headers, by the name that messages show. */
  files: Record<string, string>;
  /** The keys of `files`, by the other spellings that line information uses. */
  fileNames: Record<string, string>;
  /**
   * The frames in the user's files of each call instruction, innermost first, by the offset of its return
   * address. The host function that nvcc writes for a kernel is left out, so a launch has the line of its `<<<>>>`.
   */
  calls: Record<number, SourceFrame[]>;
  /** Whether host code calls the `__asan_` hooks before each load and store. */
  watchesHost: boolean;
  /** What its device code uses and only a device linker could supply: the device runtime, or another file's code. */
  deviceImports: string[];
  /** Whether its device code was compiled to be linked, with `-rdc` or `-dc`. */
  relocatable: boolean;
  /** The compiler's, ready to show. */
  warnings: string[];
  /** The program that reads its line information. Empty on a machine that has none. */
  addr2line: string;
}

/** An executable on NVIDIA's own runtime. */
export interface NativeBuild {
  path: string;
  files: Record<string, string>;
  warnings: string[];
}

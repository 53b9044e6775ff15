import { existsSync, mkdirSync, writeFileSync } from "node:fs";
import { dirname, join, resolve } from "node:path";
import { curandInclude, type Nvcc, runInGroup } from "../../toolchain/index.ts";
import { CompileError, formatDiagnostic } from "../diagnostics.ts";
import { compilerDiagnostics, failure, linkerErrors } from "./messages.ts";
import type { NvccOptions } from "./options.ts";
import type { HostSource } from "./types.ts";
import { type SourceFile, UserFiles } from "./user-files.ts";

/** The arguments of one run of nvcc. */
export interface Flags {
  nvcc: string[];
  /** For the host compiler. They come after the user's own, and so win over them. */
  host: string[];
}

/** The runs of nvcc that make one build, in a scratch folder. */
export class BuildSteps {
  readonly options: NvccOptions;
  readonly nvcc: Nvcc;
  readonly scratch: string;
  readonly files: UserFiles;
  readonly warnings = new Set<string>();
  /** The objects and libraries that the linker read, apart from those that were compiled here. */
  linked: string[] = [];
  readonly #folder: string;
  readonly #signal?: AbortSignal;

  constructor(source: HostSource, options: NvccOptions, nvcc: Nvcc, scratch: string, signal?: AbortSignal) {
    this.files = new UserFiles(source, scratch, nvcc.includes);
    this.options = options;
    this.nvcc = nvcc;
    this.scratch = scratch;
    this.#folder = source.folder;
    this.#signal = signal;
  }

  /** Gives the objects' paths. */
  async compile(sources: SourceFile[], flags: Flags): Promise<string[]> {
    const objects: string[] = [];
    for (const [index, source] of sources.entries()) {
      const copy = this.files.copy(source, index);
      const [object, rule] = [`${copy}.o`, `${copy}.d`];
      const attempt = (...more: string[]): Promise<{ ok: boolean; log: string }> =>
        this.#run({
          nvcc: [...flags.nvcc, "-MMD", "-MF", rule, "-c", copy, "-o", object],
          host: [...flags.host, ...this.files.searchFlags(source), ...more],
        });
      const first = await attempt();
      const { ok, log } = /curand_kernel\.h'?:? (No such file|file not found)/.test(first.log)
        ? await attempt("-idirafter", curandInclude(Math.floor(this.nvcc.version / 1000)))
        : first;
      const diagnostics = compilerDiagnostics(log, this.files);
      if (!ok) throw failure(diagnostics, log);
      for (const warning of diagnostics) this.warnings.add(formatDiagnostic(warning));
      this.files.addIncluded(rule);
      objects.push(object);
    }
    return objects;
  }

  /** Gives the binary's path. Symbols that match `provided` may be left undefined. */
  async link(inputs: string[], flags: Flags, provided?: RegExp): Promise<string> {
    const binary = join(this.scratch, "program");
    const folders = [...this.options.libraryFolders, ...this.nvcc.libraries];
    // Unlike the newer DT_RUNPATH, DT_RPATH also finds the libraries that those libraries need.
    const linker = ["--trace", "--disable-new-dtags", ...folders.map((folder) => `-rpath=${folder}`)];
    const { ok, log } = await this.#run({
      nvcc: [...inputs, ...flags.nvcc, "-o", binary],
      host: [...flags.host, ...linker.flatMap((flag) => ["-Xlinker", flag])],
    });
    const errors = linkerErrors(log, this.files, provided);
    if (errors.some(({ message }) => message.endsWith("to `main`")))
      throw CompileError.of("The program has no main()", "For kernels alone, leave out --main.");
    if (errors.length > 0) throw new CompileError(errors);
    const lines = log.split("\n").filter(Boolean);
    const traced = (line: string): string =>
      resolve(this.#folder, /\((.*\.(?:a|so[.\d]*))\)/.exec(line)?.[1] ?? line);
    const isTrace = (line: string): boolean =>
      line.startsWith(`${this.scratch}/tmpxft`) || existsSync(traced(line));
    if (!ok) {
      const noise = /undefined references? to|: in function |^collect2: /;
      throw failure([], lines.filter((line) => !isTrace(line) && !noise.test(line)).join("\n"));
    }
    this.linked = lines
      .filter(isTrace)
      .map(traced)
      .filter((path) => !path.startsWith(`${this.scratch}/`));
    return binary;
  }

  /** Puts a file in the scratch folder, and gives its path. */
  write(name: string, text: string): string {
    const path = join(this.scratch, name);
    mkdirSync(dirname(path), { recursive: true });
    writeFileSync(path, text);
    return path;
  }

  async #run({ nvcc, host }: Flags): Promise<{ ok: boolean; log: string }> {
    // In a response file, paths pass through neither nvcc's splitting at commas nor its shell.
    const responses = this.write(
      "host-flags",
      host.map((flag) => flag.replace(/[\s'"\\]/g, "\\$&")).join("\n"),
    );
    const compiler = this.options.has("-ccbin") ? [] : ["-ccbin", this.nvcc.host.path];
    const command = [
      this.nvcc.path,
      ...compiler,
      "-Wno-deprecated-gpu-targets",
      ...nvcc,
      "-Xcompiler",
      `"@${responses}"`,
    ];
    const env = {
      ...process.env,
      // nvcc's own temporary files go where an interrupt cannot leave them behind.
      TMPDIR: this.scratch,
      PWD: this.#folder,
      LC_ALL: "C",
      // These two are among the options already.
      NVCC_PREPEND_FLAGS: undefined,
      NVCC_APPEND_FLAGS: undefined,
    };
    const { status, log } = await runInGroup(command, {
      cwd: this.#folder,
      env,
      signal: this.#signal,
      output: "pipe",
    });
    return { ok: status === 0, log };
  }
}

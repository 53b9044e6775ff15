import { basename, dirname, resolve } from "node:path";
import { CompileError } from "../diagnostics.ts";

/** One of the user's words for nvcc, with its value if it takes one. */
interface Option {
  /** The short name, such as `-I`. Empty for a file. */
  name: string;
  value: string;
  /** As they were given. */
  words: string[];
}

/** nvcc's options whose value may be the next word: the short name, then the long one. */
const WITH_VALUE = `o output-file, include pre-include, l library, D define-macro, U undefine-macro,
  I include-path, isystem system-include, L library-path, odir output-directory, ccbin compiler-bindir,
  arbin archiver-binary, cudart cudart, cudadevrt cudadevrt, ldir libdevice-directory, MF dependency-output,
  target-dir target-directory, opt-info optimization-info, O optimize, Ofc Ofast-compile, dopt dopt, x x,
  ftemplate-backtrace-limit ftemplate-backtrace-limit, ftemplate-depth ftemplate-depth, std std, m machine,
  Xcompiler compiler-options, Xlinker linker-options, Xarchive archive-options, Xptxas ptxas-options,
  Xnvlink nvlink-options, Xfatbin fatbin-options, Xcudafe cudafe-options, Xcicc cicc-options, t threads,
  split-compile split-compile, keep-dir keep-dir, time time, MT dependency-target-name, e entries,
  arch gpu-architecture, code gpu-code, gencode generate-code, rdc relocatable-device-code, ftz ftz,
  maxrregcount maxrregcount, prec-div prec-div, prec-sqrt prec-sqrt, fmad fmad, Werror Werror,
  default-stream default-stream, diag-error diag-error, diag-suppress diag-suppress, diag-warn diag-warn,
  compress-mode compress-mode, optf options-file, run-args run-args, brief-diag brief-diagnostics,
  static-global-template-stub static-global-template-stub, frandom-seed frandom-seed,
  device-entity-has-hidden-visibility device-entity-has-hidden-visibility`;

/** Those that make nvcc stop before it has linked, or go on afterwards. */
const OTHER_PHASES = `c compile, run run, run-args run-args, cuda cuda, cubin cubin, fatbin fatbin, ptx ptx,
  E preprocess, M generate-dependencies, MM generate-nonsystem-dependencies, lib lib, dlink device-link,
  dryrun dryrun, V version, h help, o output-file, odir output-directory`;

const SWITCHES = "G device-debug, dc device-c, dlto dlink-time-opt";

function shortNames(table: string): Map<string, string> {
  const pairs = table.split(/,\s+/).map((pair) => pair.split(" "));
  return new Map(
    pairs.flatMap(([short, long]) => [`-${short}`, `--${long}`].map((name) => [name, `-${short}`])),
  );
}

const VALUED = shortNames(WITH_VALUE);
const REFUSED = shortNames(OTHER_PHASES);
const NAMES = new Map([...VALUED, ...REFUSED, ...shortNames(SWITCHES)]);

export const SOURCE_FILE = /\.(cu|cpp|cxx|cc|c)$/;
const SHARED_OBJECT = /\.so(\.\d+)*$/;

function parseOptions(words: readonly string[]): Option[] {
  const options: Option[] = [];
  const rest = [...words];
  for (let word = rest.shift(); word !== undefined; word = rest.shift()) {
    const [, given, attached] = /^([^=]*)(?:=(.*))?$/s.exec(word) as RegExpExecArray;
    if (!word.startsWith("-")) {
      options.push({ name: "", value: word, words: [word] });
    } else if (VALUED.has(given) && attached === undefined) {
      const value = rest.shift();
      if (value === undefined) throw CompileError.of(`The option ${given} needs a value`);
      options.push({ name: VALUED.get(given) ?? given, value, words: [word, value] });
    } else if (!NAMES.has(given) && /^-[IL]/.test(word)) {
      options.push({ name: word.slice(0, 2), value: word.slice(2), words: [word] });
    } else {
      options.push({ name: NAMES.get(given) ?? given, value: attached ?? "", words: [word] });
    }
  }
  return options;
}

/** The source files that some options for nvcc name. */
export function sourcesAmong(words: readonly string[]): string[] {
  return parseOptions(words)
    .filter(({ name, value }) => name === "" && SOURCE_FILE.test(value))
    .map(({ value }) => value);
}

/** The user's options, sorted by what a build does with them. */
export class NvccOptions {
  readonly #all: Option[];
  readonly #folder: string;

  constructor(words: readonly string[], folder: string) {
    this.#all = parseOptions(words);
    this.#folder = folder;
    const refused = this.#all.find(({ name }) => REFUSED.has(name));
    if (refused) {
      throw CompileError.of(
        `Leave out nvcc's option ${refused.words[0]}`,
        "Warpbook compiles, links and runs the code itself. To run nvcc your own way, use a %%bash cell or a terminal.",
      );
    }
  }

  values(name: string): string[] {
    return this.#all.filter((option) => option.name === name).map(({ value }) => value);
  }

  has(name: string): boolean {
    return this.values(name).length > 0;
  }

  /** The options as they were given, without any files or those named. */
  without(...names: string[]): string[] {
    return this.#all.filter(({ name }) => name && !names.includes(name)).flatMap(({ words }) => words);
  }

  /** Objects and libraries. A shared one is loaded by the path that it was linked by, so that must be absolute. */
  get linked(): string[] {
    return this.values("")
      .filter((file) => !SOURCE_FILE.test(file))
      .map((file) => (SHARED_OBJECT.test(file) ? resolve(this.#folder, file) : file));
  }

  /** Where the user's shared libraries are at run time. */
  get libraryFolders(): string[] {
    return [
      ...this.values("-L").flatMap((list) => list.split(",")),
      ...this.linked.filter((file) => SHARED_OBJECT.test(file)).map(dirname),
    ]
      .map((folder) => resolve(this.#folder, folder))
      .filter((folder) => basename(folder) !== "stubs");
  }

  get relocatable(): boolean {
    return this.has("-dc") || this.values("-rdc").at(-1) === "true";
  }

  /** The PTX target, such as `90` or `90a`: the user's best that the device runs, or else the device's own. */
  architecture(capability: number, known: number[]): string {
    const asked = [...this.values("-arch"), ...this.values("-gencode")]
      .map((value) => /(?:sm|compute)_(\d+)([af]?)/.exec(value))
      .flatMap((match) => (match ? { number: Number(match[1]), suffix: match[2] } : []))
      .filter(({ number }) => number <= capability)
      .sort((a, b) => b.number - a.number || b.suffix.length - a.suffix.length);
    const { number, suffix } = asked[0] ?? { number: capability, suffix: "" };
    const chosen = known.findLast((one) => one <= number) ?? known[0];
    const isSameFamily = Math.floor(chosen / 10) === Math.floor(capability / 10);
    const keepsSuffix = chosen === number && (suffix === "f" ? isSameFamily : chosen === capability);
    return `${chosen}${keepsSuffix ? suffix : ""}`;
  }
}

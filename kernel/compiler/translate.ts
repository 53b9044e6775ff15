import { relative } from "node:path";
import { type CompilerFiles, withCurand } from "../toolchain/index.ts";
import { CompileError, type Diagnostic, formatDiagnostic, parseLog } from "./diagnostics.ts";
import { isDoubtful } from "./doubtful-errors.ts";
import { explain, HOST_ONLY } from "./explain.ts";
import { Headers } from "./headers.ts";
import { nvccNoNewerThan } from "./host/nvcc.ts";
import { compilerFor } from "./identity.ts";
import { usesCurand } from "./libraries.ts";
import { compileWithNvcc, gotFurther, type NvccJob } from "./nvcc-fallback.ts";
import { Nvrtc } from "./nvrtc.ts";
import { chooseArchitecture, isForDebugging, macrosOf, nvrtcOptions, optionsOf } from "./options.ts";
import { deviceWordIn } from "./source/host-code.ts";
import { isOnDevice } from "./source/outline.ts";
import { Unit } from "./source/unit.ts";
import type { Source, Target } from "./types.ts";

export interface Translation {
  ptx: string;
  /** The symbol of each name expression. */
  symbols: Map<string, string>;
  warnings: string[];
}

/** nvcc's job, and the error of NVRTC's that led to it. */
type Fallback = NvccJob & { cause: Diagnostic };

/** Real programs take a few. Each is a run of NVRTC, and a chain of host types loses only one link in each. */
const MOST_ATTEMPTS = 40;

const NOT_CONSTANT = /^(dynamic initialization is not supported|expression must have a constant value)/;

/** Takes a source to PTX. Where the compiler's errors show that more of it is host code, it tries again without. */
export class Translator {
  readonly unit: Unit;
  readonly headers: Headers;
  readonly #nvrtc: Nvrtc;
  readonly #compiler: CompilerFiles;
  readonly #optionsFor: (debugging: boolean) => string[];
  readonly #job: Omit<NvccJob, "nvcc">;
  /** Set once nvcc has compiled what NVRTC could not. */
  #fallback: Fallback | undefined;

  constructor(source: Source, target: Target) {
    const options = optionsOf(source);
    const compiler = compilerFor(target);
    this.#compiler = compiler;
    this.#nvrtc = Nvrtc.load(compiler);
    const architecture = chooseArchitecture(options, target.capability, this.#nvrtc.architectures, compiler);
    this.unit = new Unit(source, options, architecture, compiler);
    this.headers = new Headers(this.unit, macrosOf(options));
    const files = usesCurand(this.unit) ? withCurand(compiler) : compiler;
    this.#optionsFor = (debugging) =>
      nvrtcOptions(
        debugging && !isForDebugging(options) ? { ...options, passed: [...options.passed, "-G"] } : options,
        architecture,
        files,
      );
    this.#job = {
      unit: this.unit,
      omitted: this.headers.omitted,
      options,
      architecture,
      includes: files.includes,
    };
  }

  /** With `debugging`, the PTX describes its types. */
  translate(expressions: string[], debugging: boolean = false): Translation {
    if (this.#fallback) return this.#withNvcc(this.#fallback, expressions, debugging);
    for (let attempt = 1; ; attempt++) {
      const { options, ...texts } = this.headers.render();
      const { ptx, log, symbols } = this.#nvrtc.compile({
        ...texts,
        options: [...this.#optionsFor(debugging), ...options],
        expressions,
      });
      const diagnostics = parseLog(log, this.unit.files);
      if (ptx === "") throw CompileError.of("These options make NVRTC write no PTX", "Leave out -dlto.");
      if (ptx) {
        const warnings = this.#warningsIn(diagnostics);
        return { ptx: withPlainFileNames(ptx, this.unit.files), symbols, warnings };
      }
      const errors = diagnostics.filter(({ severity }) => severity === "error");
      if (errors.length === 0) throw CompileError.of(log.trim());
      if (attempt < MOST_ATTEMPTS && this.#amend(errors)) continue;
      const explained = explain(errors, this.unit, this.headers.omitted, this.#compiler);
      const [cause] = explained;
      const mayBeRight = !this.#job.options.defaultDevice && isDoubtful(cause, this.unit);
      const nvcc = mayBeRight && nvccNoNewerThan(this.#compiler);
      if (!nvcc) throw new CompileError(explained);
      return this.#withNvcc({ ...this.#job, nvcc, cause }, expressions, debugging, explained);
    }
  }

  /** Changes what NVRTC gets, as its errors suggest. False if there is nothing left to try. */
  #amend(errors: Diagnostic[]): boolean {
    const { headers, unit } = this;
    const notConstant = errors.filter(({ message }) => NOT_CONSTANT.test(message));
    return (
      headers.supply(errors, this.#isHostProgram()) ||
      this.#omitDeclarations(errors) ||
      headers.supplyStandardNames(errors) ||
      unit.host.foldConstantsIn(notConstant.flatMap((error) => unit.declarationsAt(error).slice(-1)))
    );
  }

  /** `earlier` has NVRTC's errors, the first time. */
  #withNvcc(
    fallback: Fallback,
    expressions: string[],
    debugging: boolean,
    earlier?: Diagnostic[],
  ): Translation {
    const { unit, cause } = fallback;
    const { ptx, symbols, diagnostics } = compileWithNvcc(fallback, expressions, debugging);
    if (!ptx) {
      const errors = diagnostics.filter(({ severity }) => severity === "error");
      if (earlier && !gotFurther(errors, cause, unit)) throw new CompileError(earlier);
      if (errors.length === 0) throw CompileError.of("nvcc could not compile this source");
      throw new CompileError(explain(errors, unit, new Set(), this.#compiler));
    }
    this.#fallback = fallback;
    const message = `This source needs nvcc, which has compiled it. NVRTC stopped at: ${cause.message}`;
    return {
      ptx: withPlainFileNames(ptx, unit.files),
      symbols,
      warnings: [formatDiagnostic({ ...cause, message, notes: [] }), ...this.#warningsIn(diagnostics)],
    };
  }

  /** Only then may a declaration that does not compile be taken for host code, and not for a mistake. */
  #isHostProgram(): boolean {
    return this.unit.host.setAside.size > 0 || this.headers.suggestHostProgram;
  }

  #omitDeclarations(errors: Diagnostic[]): boolean {
    const { host } = this.unit;
    const before = host.setAside.size;
    const needed = this.#isHostProgram() ? host.needed() : new Set(host.all);
    for (const error of errors) {
      const around = this.unit.declarationsAt(error).filter((one) => !host.setAside.has(one));
      const inner = around.at(-1);
      const refused = HOST_ONLY.test(error.message) && inner?.declarator && !isOnDevice(inner);
      const culprit = refused ? inner : around.find((one) => !needed.has(one));
      const inDeviceCode =
        (inner && isOnDevice(inner)) || culprit?.tokens.some(({ text }) => text === "__global__");
      if (culprit && !inDeviceCode && !deviceWordIn(culprit)) host.setAside.add(culprit);
    }
    return host.setAside.size > before;
  }

  /** What only the host code or a launch refers to is not unused, and the toolkit's headers are not the user's. */
  #warningsIn(diagnostics: Diagnostic[]): string[] {
    const matters = (warning: Diagnostic): boolean => {
      if (warning.file !== undefined && !Object.hasOwn(this.unit.files, warning.file)) return false;
      if (!/never (referenced|used)/.test(warning.message)) return true;
      const inFunction = this.unit.declarationsAt(warning).at(-1)?.declarator?.kind === "function";
      return inFunction && !warning.message.startsWith("function");
    };
    return diagnostics.filter(matters).map(formatDiagnostic);
  }
}

/** NVRTC puts the working folder before the name of each file that it was handed in memory. */
function withPlainFileNames(ptx: string, files: Record<string, string>): string {
  return ptx.replace(/^([ \t]*\.file\s+\d+\s+)"(.*)"/gm, (line, directive, quoted) => {
    // Bytes outside ASCII are written in octal.
    const bytes = quoted.replace(/\\([0-7]{3}|.)/g, (_: string, code: string) =>
      code.length > 1 ? String.fromCharCode(Number.parseInt(code, 8)) : code,
    );
    const name = relative(".", bytes === quoted ? quoted : Buffer.from(bytes, "latin1").toString());
    return Object.hasOwn(files, name) ? `${directive}${JSON.stringify(name)}` : line;
  });
}

import { append } from "../../support/lists.ts";
import type { CompilerFiles } from "../../toolchain/index.ts";
import { CompileError, type Diagnostic } from "../diagnostics.ts";
import { isForDebugging, type Options } from "../options.ts";
import { MAIN_FILE, type Source } from "../types.ts";
import { forNvrtc, type Rename, renderFiles } from "./edits.ts";
import { HostCode } from "./host-code.ts";
import { Includes } from "./includes.ts";
import { PastLimit, requireShallow } from "./limits.ts";
import { Lines } from "./lines.ts";
import { Macros } from "./macros.ts";
import { type Declaration, outline } from "./outline.ts";
import { compilerMacros, KEYWORD_MACROS, NVCC_MACROS } from "./predefined.ts";
import { type Preprocessed, Preprocessor } from "./preprocess.ts";
import { describingShared } from "./shared-types.ts";
import type { Span, Token } from "./tokens.ts";
import { ToolkitMacros } from "./toolkit-macros.ts";

type Place = Pick<Diagnostic, "file" | "line" | "column">;

const LONGEST_SHOWN_LINE = 200;

/** A source with its own headers, read into declarations. Throws a `CompileError` for one that is past a limit. */
export class Unit {
  readonly includes: Includes;
  readonly code: Preprocessed;
  readonly host: HostCode;
  /** The user's `--pre-include`s, as keys of `files` where they are its own. */
  readonly preIncludes: string[];
  /** The files as the user wrote them. */
  readonly files: Record<string, string>;
  readonly toolkit: ToolkitMacros;
  /** The `NVCC_MACROS` that the source names and its options leave alone. */
  readonly nvccMacros: Map<string, number>;
  readonly #isForDebugging: boolean;
  readonly #lines = new Map<string, Lines>();
  /** The declarations on each line of each file. */
  #byLine: Map<string, Declaration[]> | undefined;

  constructor(source: Source, options: Options, architecture: string, compiler: CompilerFiles) {
    this.#isForDebugging = isForDebugging(options);
    this.includes = new Includes(source, options.includePaths);
    this.preIncludes = options.preIncludes.map((name) => this.includes.find(`"${name}"`, MAIN_FILE) ?? name);
    const standard = options.passed.findLast((option) => option.startsWith("--std="))?.slice(-2) ?? "17";
    const defines = [...compilerMacros(standard, architecture, compiler.version), ...options.defines];
    this.toolkit = new ToolkitMacros(compiler.includes, [...KEYWORD_MACROS, ...defines]);
    const given = [...options.defines, ...options.undefines].map((macro) => macro.split("=")[0]);
    const nvccMacros = [...NVCC_MACROS].filter(([name]) => !given.includes(name));
    try {
      this.code = this.#preprocess([...nvccMacros.map((macro) => macro.join("=")), ...defines], options);
      requireShallow(this.code.tokens);
      this.host = new HostCode(outline(this.code.tokens), options.defaultDevice);
    } catch (error) {
      if (!(error instanceof PastLimit)) throw error;
      throw new CompileError([{ ...this.errorAt(error.span, error.message), notes: error.notes }]);
    }
    const texts = [...this.includes.texts.values()];
    this.files = Object.fromEntries(this.includes.texts);
    this.nvccMacros = new Map(nvccMacros.filter(([name]) => texts.some((text) => text.includes(name))));
  }

  #preprocess(defines: string[], { undefines }: Options): Preprocessed {
    const { includes, toolkit } = this;
    const macros = new Macros((name) => toolkit.macro(name, preprocessor.code.inclusions));
    const preprocessor: Preprocessor = new Preprocessor(
      {
        find: (spelling, from) => includes.find(spelling, from),
        textOf: (file) => includes.texts.get(file) ?? "",
        provides: (name) => toolkit.provides(name),
      },
      macros,
    );
    for (const macro of defines) macros.predefine(macro);
    for (const name of undefines) macros.undefine(name);
    for (const file of [...this.preIncludes, MAIN_FILE]) preprocessor.read(file);
    return preprocessor.code;
  }

  withoutHostCode(rename: Rename, more: [Token, string][] = []): Map<string, string> {
    const replacements = new Map([...more, ...this.host.replacements()]);
    return renderFiles(this.includes.texts, this.code, this.host.omitted(), replacements, rename);
  }

  /** The files as NVRTC should get them. */
  render(rename: Rename): Record<string, string> {
    const files = [...this.withoutHostCode(rename, this.#isForDebugging ? describingShared(this.host) : [])];
    return Object.fromEntries(files.map(([file, text]) => [file, forNvrtc(text, this.nvccMacros)]));
  }

  lineOf({ span }: Token): number {
    return this.#linesOf(span.file).numberAt(span.start);
  }

  errorAt({ file, start }: Span, message: string): Diagnostic {
    const text = this.includes.texts.get(file);
    if (text === undefined) return { severity: "error", message, notes: [] };
    const line = this.#linesOf(file).numberAt(start);
    const source = text.slice(...this.#linesOf(file).extentOf(line));
    const shown = source.length > LONGEST_SHOWN_LINE ? `${source.slice(0, LONGEST_SHOWN_LINE)}…` : source;
    return { severity: "error", message, file, line, source: shown, notes: [] };
  }

  /** The declarations around a place that the compiler names, outermost first. */
  declarationsAt({ file, line, column }: Place): Declaration[] {
    this.#byLine ??= this.#indexLines();
    const onLine = this.#byLine.get(`${line} ${file}`) ?? [];
    if (file === undefined || line === undefined || column === undefined || onLine.length === 0)
      return onLine;
    const offset = this.#linesOf(file).extentOf(line)[0] + column - 1;
    const exact = onLine.filter(
      ({ tokens }) => tokens[0].span.start <= offset && offset < tokens[tokens.length - 1].span.end,
    );
    return exact.length > 0 ? exact : onLine;
  }

  /** Whether the compiler was in a branch of an `#if` that was taken here to be left out. */
  isSkipped({ file, line }: Place): boolean {
    if (file === undefined || line === undefined || !this.includes.texts.has(file)) return false;
    const [offset] = this.#linesOf(file).extentOf(line);
    const within = (span: Span): boolean => span.file === file && span.start < offset && offset < span.end;
    return this.code.skipped.some(within) && !this.code.tokens.some((token) => within(token.span));
  }

  #indexLines(): Map<string, Declaration[]> {
    const byLine = new Map<string, Declaration[]>();
    for (const declaration of this.host.all) {
      const { file, start } = declaration.tokens[0].span;
      const { end } = (declaration.tokens.findLast(({ span }) => span.file === file) as Token).span;
      const lines = this.#linesOf(file);
      for (let line = lines.numberAt(start), last = lines.numberAt(end); line <= last; line++)
        append(byLine, `${line} ${file}`, declaration);
    }
    return byLine;
  }

  #linesOf(file: string): Lines {
    const lines = this.#lines.get(file) ?? new Lines(this.includes.texts.get(file) ?? "");
    this.#lines.set(file, lines);
    return lines;
  }
}

import { normalize } from "node:path";
import { CPP_FILE } from "../support/languages.ts";
import type { MimeBundle } from "../support/mime.ts";
import { CellSyntaxError, LimitError } from "./errors.ts";
import { requireParsable } from "./limits.ts";
import { normalizeSource, splitCell } from "./magics.ts";
import { completeArgument, completeFrom, completeTypeScript, wordBefore } from "./service/completion.ts";
import type { CudaHelp } from "./service/cuda.ts";
import { declaredNames } from "./service/declared.ts";
import { describeName, helpBundle, subjectsAt } from "./service/inspection.ts";
import { Scope, type View, wordsOf } from "./service/scope.ts";
import { typeWarnings } from "./service/warnings.ts";
import { Workspace } from "./service/workspace.ts";
import type { Completions, Declaration, MagicInfo, SplitCell } from "./types.ts";

/** Cells can run faster than they are checked. With this many waiting, further ones get no warnings. */
const CHECK_BACKLOG = 200;
/** How many earlier cells are read. Every cell is checked, so a check's cost must not grow with the notebook. */
const REACH = { check: 64, question: 2_000 };

export interface ServiceOptions {
  /** The notebook's folder, from which imports are resolved. */
  folder: string;
  magics: MagicInfo[];
}

/** A cursor in a cell whose magics and carriage returns are gone. */
interface Place {
  cell: SplitCell;
  cursor: number;
  /** The line as typed, up to the cursor. */
  typed: string;
  /** Such as `%%cuda`, if that is what the line holds. */
  magic?: string;
}

function split(code: string): SplitCell {
  try {
    return splitCell(code);
  } catch (error) {
    if (!(error instanceof CellSyntaxError) || error instanceof LimitError) throw error;
    return { cellMagics: [], lineMagics: [], body: normalizeSource(code), language: "typescript" };
  }
}

function isCpp({ language, cellMagics }: SplitCell): boolean {
  return (
    language === "cuda" || cellMagics.some(({ name, args }) => name === "writefile" && CPP_FILE.test(args))
  );
}

function placeOf(code: string, cursor: number): Place {
  const cell = split(code);
  const before = normalizeSource(code.slice(0, cursor)).split("\n");
  const typed = before[before.length - 1];
  const lineStart = cell.body.split("\n", before.length - 1).reduce((sum, line) => sum + line.length + 1, 0);
  const calls = [...cell.cellMagics, ...cell.lineMagics];
  const call = calls.find(({ line }) => line === before.length);
  const magic = call && (cell.cellMagics.includes(call) ? "%%" : "%") + call.name;
  return { cell, cursor: lineStart + typed.length, typed, magic };
}

/** Completion, help and type warnings for the cells of one notebook. TypeScript starts on first use. */
export class LanguageService {
  readonly #options: ServiceOptions;
  #scope = new Scope();
  #running: Workspace | undefined;
  /** The texts of `%%cuda --header` cells, by name. */
  readonly #headers = new Map<string, string>();
  #cudaHelp: Promise<CudaHelp> | undefined;
  #closed = false;
  /** Whatever reads or changes the scope waits its turn here. Checks, which are slow, have their own queue. */
  #turn: Promise<unknown> = Promise.resolve();
  #checks: Promise<unknown> = Promise.resolve();
  #backlog = 0;

  constructor(options: ServiceOptions) {
    this.#options = options;
  }

  /** Remembers what a cell declares, and resolves with the lines of its type warnings. */
  async record(code: string): Promise<string[]> {
    const { body, language, cellMagics } = split(code);
    const header = language === "cuda" && /--header[=\s]+["']?([^\s"']+)/.exec(cellMagics.at(-1)?.args ?? "");
    if (header) this.#headers.set(normalize(header[1]), body);
    if (language !== "typescript" || body.trim() === "") return [];
    try {
      const { view, redeclared } = await this.#inTurn(async (scope) => {
        const declared = await this.#workspace().parse(body, declaredNames);
        const wanted = [...wordsOf(body)].filter((name) => !declared.has(name));
        const view = scope.view(body, wanted, REACH.check);
        const redeclared = new Set([...declared.keys()].filter((name) => scope.names.has(name)));
        scope.add(body, declared, wanted);
        return { view, redeclared };
      });
      const isMeantToFail = cellMagics.some(({ name }) => name === "expect");
      return isMeantToFail ? [] : await this.#check(view, body, redeclared);
    } catch (error) {
      if (this.#closed) return [];
      throw error;
    }
  }

  declare(declarations: Declaration[]): void {
    for (const declaration of declarations) void this.#inTurn((scope) => scope.declare(declaration));
  }

  async complete(code: string, offset: number): Promise<Completions> {
    const { cell, cursor, typed, magic } = placeOf(code, offset);
    if (/^\s*%%?[\w-]*$/.test(typed)) {
      const magics = this.#options.magics.map(({ name }) => name);
      return completeFrom(magics, "magic", typed.trim(), offset);
    }
    if (magic) return completeArgument(this.#magic(magic)?.usage ?? "", typed, offset);
    if (cell.language === "text" && !isCpp(cell)) return completeFrom([], "variable", "", offset);

    const found = isCpp(cell)
      ? (await this.#cuda()).complete(cell.body, cursor)
      : await this.#completeTypeScript(cell.body, cursor);
    return { ...found, start: offset - (cursor - found.start), end: offset };
  }

  async inspect(code: string, offset: number): Promise<MimeBundle | undefined> {
    const { cell, cursor, magic } = placeOf(code, offset);
    const known = this.#magic(magic);
    if (known) return helpBundle(`${known.name} ${known.usage}`.trim(), known.help, "text");
    if (!magic && isCpp(cell)) return (await this.#cuda()).inspect(cell.body, cursor);
    if (magic || cell.language !== "typescript") return undefined;

    const view = await this.#view(cell.body);
    return this.#workspace().open(view, async (open) => {
      for (const position of subjectsAt(cell.body, cursor)) {
        const help = await describeName(open, view.offset + position);
        if (help) return help;
      }
      return undefined;
    });
  }

  /** Forgets every cell. */
  reset(): void {
    void this.#inTurn(() => {
      this.#scope = new Scope();
    });
  }

  /** Ends whatever TypeScript is working on. The next question starts it again. */
  interrupt(): void {
    this.#running?.close("The request was interrupted.");
  }

  close(): void {
    this.#closed = true;
    this.#running?.close();
  }

  #magic(wanted: string | undefined): MagicInfo | undefined {
    return this.#options.magics.find(({ name }) => name === wanted);
  }

  #cuda(): Promise<CudaHelp> {
    this.#cudaHelp ??= import("./service/cuda.ts").then(
      ({ CudaHelp }) => new CudaHelp(this.#options.folder, this.#headers),
    );
    return this.#cudaHelp;
  }

  /** The scope lives here and not in TypeScript's process, so a new process loses nothing. */
  #workspace(): Workspace {
    if (this.#closed) throw new Error("The language service is closed.");
    if (!this.#running?.alive) this.#running = new Workspace(this.#options.folder);
    return this.#running;
  }

  #inTurn<Result>(job: (scope: Scope) => Result | Promise<Result>): Promise<Result> {
    const result = this.#turn.then(() => job(this.#scope));
    this.#turn = result.catch(() => {});
    return result;
  }

  /** With `prefix`, the earlier names that start with it are in view as well as those mentioned. */
  #view(body: string, prefix?: string): Promise<View> {
    requireParsable(body);
    return this.#inTurn(async (scope) => {
      const declared = await this.#workspace().parse(body, declaredNames);
      const wanted = wordsOf(body);
      for (const name of scope.names.keys()) {
        if (prefix !== undefined && name.toLowerCase().startsWith(prefix)) wanted.add(name);
      }
      for (const name of declared.keys()) wanted.delete(name);
      return scope.view(body, wanted, REACH.question);
    });
  }

  async #completeTypeScript(body: string, cursor: number): Promise<Completions> {
    const word = wordBefore(body, cursor);
    const isMember = /[^.]\.\s*$/.test(body.slice(0, cursor - word.length).slice(-80));
    const view = await this.#view(body, isMember ? undefined : word.toLowerCase());
    return this.#workspace().open(view, (open) => completeTypeScript(open, view.offset, body, cursor));
  }

  async #check(view: View, body: string, redeclared: ReadonlySet<string>): Promise<string[]> {
    if (this.#backlog >= CHECK_BACKLOG) return [];
    this.#backlog++;
    const warnings = this.#checks.then(() =>
      this.#workspace().open(view, (open) => typeWarnings(open, body, view.offset, redeclared)),
    );
    this.#checks = warnings.catch(() => {}).then(() => this.#backlog--);
    return warnings;
  }
}

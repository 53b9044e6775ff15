import type { SourceMapPayload } from "node:module";

/** `%device sim` is `{ name: "device", args: "sim" }`. Lines count from 1, in the cell as typed. */
export interface MagicCall {
  name: string;
  args: string;
  line: number;
}

/** A cell with its magics split off. */
export interface SplitCell {
  /** The `%%` lines at the top, outermost first. */
  cellMagics: MagicCall[];
  /** The `%` lines among the code. Empty for CUDA C++, where `%` starts no magic. */
  lineMagics: MagicCall[];
  /** The cell with `\n` line ends and every magic's line left blank, so line numbers still hold. */
  body: string;
  /** `"text"` is for `%%bash` and `%%writefile`, which take the lines below them as they are. */
  language: "typescript" | "cuda" | "text";
}

/** A top-level name that a cell declares. */
export interface Binding {
  /** As the user wrote it. */
  name: string;
  /** The property of `globalThis` that holds it. Differs only where `name` would hide one of Node's globals. */
  key: string;
  line: number;
  kind: "variable" | "using" | "function" | "class" | "import";
  /**
   * JavaScript that declares this name alone, when run as a cell, and has no other effect: for imports,
   * functions, classes and variables that are set to a function.
   */
  source?: string;
}

/** A TypeScript cell, ready to run. Plain data, so that it can be sent to the runner. */
export interface CompiledCell {
  /** A script whose value is a {@link CellFunction}. */
  script: string;
  bindings: Binding[];
  /** From `script` back to the cell: each map's sources are positions in the next map's output. */
  maps: SourceMapPayload[];
}

/** Runs the cell. `value` is its last expression, boxed so that a promise there is not awaited. */
export type CellFunction = (host: CellHost) => Promise<{ value: unknown } | undefined>;

/** What compiled code needs from whoever runs it. Each execution has its own. */
export interface CellHost {
  /** The line being run. Compiled code stores it before each statement that makes a call. */
  line: number;
  /** Stands for `import.meta`. */
  meta: object;
  /** Stands for `import()`. Rejects if the module lacks one of `names`. */
  import(specifier: string, options?: ImportCallOptions, names?: string[]): Promise<unknown>;
  /** Runs a line magic, at its place among the statements. */
  magic(call: MagicCall): unknown;
  /** Wraps whatever is awaited, so that an interrupt can keep the code after it from running. */
  wait(value: unknown): unknown;
  /** The same for what a `for await` loops over. */
  iterate(source: AsyncIterable<unknown> | Iterable<unknown>): AsyncIterable<unknown>;
}

/** The reply to `is_complete_request`. */
export type Completeness = { status: "complete" | "invalid" } | { status: "incomplete"; indent: string };

/** Offsets count UTF-16 units, as JavaScript does; Jupyter's count code points. */
export interface Completions {
  /** `type` is one of JupyterLab's: `function`, `property`, `class`, `keyword`, `magic`… */
  matches: { text: string; type: string }[];
  start: number;
  end: number;
}

/** What the language service knows of a magic. */
export interface MagicInfo {
  /** With its percent signs: `%%cuda`. */
  name: string;
  /** Its arguments, such as `[on | off]`. Alternatives and `--flags` there are offered as completions. */
  usage: string;
  help: string;
}

/** A variable that a magic defined, such as a kernel. */
export interface Declaration {
  name: string;
  /** A TypeScript type, which may use the `cuda` namespace: `cuda.Kernel<[n: number]>`. */
  type: string;
  /** Markdown, for Shift-Tab. */
  doc?: string;
  /** It gives way to whatever a cell has declared under its name, a type included. */
  weak?: boolean;
}

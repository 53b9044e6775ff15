// What the supervisor and the runner say to each other, as lines of JSON on pipes.
import type { IOutput } from "@jupyterlab/nbformat";
import type { CompiledCell, Declaration, MagicCall, MagicInfo, SplitCell } from "../language/index.ts";
import type { CommType, Json } from "../protocol/index.ts";
import type { Failure } from "../support/failure.ts";

/** A cell as it really ran. */
export interface RanCell {
  count: number;
  id?: string;
  source: string;
  status: "ok" | "error";
  /** It might never have ended. */
  interrupted?: true;
  /** As a notebook file stores them, after updates and clears. */
  outputs: IOutput[];
  /** The outputs were forgotten, to keep memory bounded. */
  outputsDropped?: true;
}

/** A cell, split and compiled. */
export interface PreparedCell {
  source: string;
  cellMagics: MagicCall[];
  body: string;
  /** Absent where the body is not TypeScript, or does not parse. */
  compiled?: CompiledCell;
  /** Why it does not parse. It is thrown in the runner, so that `%%expect` can catch it. */
  syntaxError?: Failure;
}

/** `save` and `restore` are the two halves of `%recover`, in the old runner and in the new. */
export type Task = { kind: "cell"; prepared: PreparedCell } | { kind: "save" | "restore"; file: string };

export interface RunRequest {
  type: "run";
  /** Rises with each request, from 1. */
  id: number;
  task: Task;
  count: number;
  cellId?: string;
  /** Its output is not shown: a silent request, or something done on a cell's behalf. */
  hidden: boolean;
  /** Present while a debugger is attached. */
  debug?: DebugSettings;
}

export interface CommRequest {
  type: "comm";
  id: number;
  kind: CommType;
  content: Json;
  metadata: Json;
  /** Base64. */
  buffers: string[];
  /** Another message for this comm is waiting already. */
  superseded: boolean;
}

/** On the request pipe, one at a time. Each is answered by a `done` event. */
export type Request = RunRequest | CommRequest;

export interface Breakpoint {
  line: number;
  condition?: string;
}

export interface DebugSettings {
  /** Rises with each change. They come on two pipes, so in no certain order. */
  version: number;
  /** The start of every cell's path. */
  prefix: string;
  /** Absent once the debugger has detached. */
  breakpoints?: [path: string, Breakpoint[]][];
}

export type DebugOrder =
  | { kind: "settings"; settings: DebugSettings }
  | { kind: "pause" }
  /** A request of the Debug Adapter Protocol. It waits until the runner is idle or stopped. */
  | { kind: "request"; id: number; command: string; args: Json };

export type DebugReport =
  | { kind: "answer"; id: number; body?: object; error?: string }
  | { kind: "stopped"; body: { reason: string } }
  | { kind: "continued" };

/** On the watchdog's pipe, which is read whatever the main thread does. Its end means "shut down". */
export type Order =
  | { type: "interrupt"; id: number; running: boolean }
  | { type: "answer"; id: number; value?: unknown; error?: string }
  | { type: "debug"; order: DebugOrder }
  | { type: "shutdown" };

/** What the runner asks and waits for. */
export type Question =
  | { kind: "input"; prompt: string; password: boolean }
  | { kind: "history" }
  /** Ends a `capture`, and asks for what it gathered. */
  | { kind: "captured" }
  | { kind: "module"; path: string };

/** A local TypeScript file, as the answer to a `module` question. */
export interface CompiledModule {
  source: string;
  code: string;
  maps: CompiledCell["maps"];
}

/** A top-level name, and the cell that last declared it: 0 for one that was only set on `globalThis`. */
export interface Origin {
  name: string;
  cell: number;
}

/** What `save` put in the file or left behind, or what `restore` made of the file. */
export interface Manifest {
  data: Origin[];
  pinned: Origin[];
  /** Those that came from a `%%cuda` cell at second hand, as by `specialize`. */
  kernels: Origin[];
  /** Cells to run in the new runner, in order, which declare `names` and do nothing else. */
  definitions: { cell: number; source: string; language: SplitCell["language"]; names: string[] }[];
  lost: (Origin & { why: string })[];
}

export interface Done {
  type: "done";
  failure?: Failure;
  /** The names that the request declared. */
  names?: Origin[];
  manifest?: Manifest;
}

export type Event =
  | { type: "ready"; magics: MagicInfo[] }
  | Done
  /** This many interrupts have been taken up. */
  | { type: "acknowledged"; orders: number }
  | { type: "stderr"; text: string }
  | { type: "publish"; kind: string; content: Json; metadata?: Json; buffers?: string[] }
  /** From here on, output is gathered for the Output widget of this comm. */
  | { type: "capture"; commId: string }
  | { type: "question"; id: number; question: Question }
  | { type: "debug"; report: DebugReport }
  | { type: "declare"; declaration: Declaration }
  /** A line magic whose effect must outlive this runner. */
  | { type: "setting"; name: string; args: string };

// Jupyter's debug protocol. What must outlive a runner is kept here, and the runner answers for the rest.
import { tmpdir } from "node:os";
import { join, relative } from "node:path";
import type { DebugProtocol } from "@vscode/debugprotocol";
import { field, isJsonObject, type Json } from "../protocol/index.ts";
import type { Breakpoint, DebugOrder, DebugReport, DebugSettings } from "../runner/index.ts";
import { CELL_HASH, cellPath } from "../support/cell-paths.ts";
import { messageOf } from "../support/format.ts";
import { Sources } from "./debug-sources.ts";

/** Cells run on one thread, and a stopped GPU thread takes its place. */
const THREAD = 1;
const MOST_BREAKPOINTS = 1_000;

const CAPABILITIES: DebugProtocol.Capabilities = {
  supportsConfigurationDoneRequest: true,
  supportsConditionalBreakpoints: true,
  supportsModulesRequest: true,
  supportsStepBack: true,
  exceptionBreakpointFilters: [],
};

const FOR_THE_RUNNER = new Set([
  ...["continue", "next", "stepIn", "stepOut", "stepBack", "reverseContinue"],
  ...["stackTrace", "scopes", "variables", "evaluate", "richInspectVariables", "copyToGlobals"],
]);

export interface DebugHost {
  order(order: DebugOrder): void;
  /** Whether the runner is serving a request, and so may not answer for a long time. */
  isBusy(): boolean;
  /** The local TypeScript files that cells have imported. */
  readonly files: ReadonlySet<string>;
  /** Sends a `debug_event`. */
  publish(event: Json): void;
}

type Command = (args: Json) => Promise<object | undefined> | object | undefined;

function breakpointsIn(args: Json): Breakpoint[] {
  const given = args.breakpoints ?? [];
  if (!Array.isArray(given) || given.length > MOST_BREAKPOINTS || !given.every(isJsonObject))
    throw new Error(`"breakpoints" must be a list of at most ${MOST_BREAKPOINTS} objects.`);
  return given.map((each) => {
    const line = field(each, "line", "number");
    if (!Number.isInteger(line) || line < 1) throw new Error(`There is no line ${line}: lines count from 1.`);
    return { line, condition: field(each, "condition", "string", "").trim() || undefined };
  });
}

export class DebugAdapter {
  readonly #host: DebugHost;
  /** JupyterLab shows `Cell [2]` in place of a path only if that has `ipykernel_` in it. */
  readonly #prefix = join(tmpdir(), `warpbook-ipykernel_${process.pid}`, "/");
  readonly #sources = new Sources();
  readonly #breakpoints = new Map<string, Breakpoint[]>();
  readonly #pending = new Map<number, { resolve(body?: object): void; reject(error: Error): void }>();
  #isAttached = false;
  #isStopped = false;
  #version = 0;
  #sequence = 0;
  /** The notebook's variables as last seen. JupyterLab asks after every output of a running cell. */
  #variables: object = { variables: [] };

  readonly #commands: Record<string, Command> = {
    initialize: () => CAPABILITIES,
    attach: () => {
      this.#isAttached = true;
      this.#configure();
      this.#event("initialized");
    },
    disconnect: () => {
      if (!this.#isAttached) return;
      this.#isAttached = false;
      this.#breakpoints.clear();
      this.#configure();
      this.#resumed();
      this.#event("terminated");
    },
    configurationDone: () => undefined,
    setExceptionBreakpoints: () => undefined,
    threads: () => ({ threads: [{ id: THREAD, name: "Cells" }] }),
    debugInfo: () => ({
      isStarted: this.#isAttached,
      hashMethod: CELL_HASH.method,
      hashSeed: CELL_HASH.seed,
      tmpFilePrefix: this.#prefix,
      tmpFileSuffix: CELL_HASH.suffix,
      breakpoints: Array.from(this.#breakpoints, ([source, breakpoints]) => ({ source, breakpoints })),
      stoppedThreads: this.#isStopped ? [THREAD] : [],
      richRendering: true,
      copyToGlobals: true,
      exceptionPaths: [],
    }),
    dumpCell: (args) => {
      const code = field(args, "code", "string");
      const sourcePath = cellPath(this.#prefix, code);
      this.#sources.add(sourcePath, code);
      return { sourcePath };
    },
    source: (args) => {
      const path = field(field(args, "source", "object"), "path", "string");
      return this.#sources.contentOf(path) ?? this.#ask("source", { path });
    },
    modules: () => {
      const modules = Array.from(this.#host.files, (path) => ({ id: path, name: relative(".", path), path }));
      return { modules, totalModules: modules.length };
    },
    setBreakpoints: (args) => this.#setBreakpoints(args),
    pause: () => {
      this.#requireAttached();
      this.#host.order({ kind: "pause" });
    },
    inspectVariables: async () => {
      this.#variables = (await this.#ask("inspectVariables", {}).catch(() => {})) ?? this.#variables;
      return this.#variables;
    },
  };

  constructor(host: DebugHost) {
    this.#host = host;
  }

  /** For a request to the runner, which may overtake the order that brings the same. Undefined unless attached. */
  get settings(): DebugSettings | undefined {
    if (!this.#isAttached) return undefined;
    return { version: this.#version, prefix: this.#prefix, breakpoints: [...this.#breakpoints] };
  }

  /** The content of the `debug_reply`. */
  async answer(request: Json): Promise<Json> {
    const reply = { type: "response", request_seq: request.seq, command: request.command };
    try {
      const body = await this.#perform(field(request, "command", "string"), request);
      return { ...reply, seq: ++this.#sequence, success: true, body: body ?? {} };
    } catch (error) {
      return { ...reply, seq: ++this.#sequence, success: false, message: messageOf(error), body: {} };
    }
  }

  hear(report: DebugReport): void {
    if (report.kind === "answer") {
      const pending = this.#pending.get(report.id);
      this.#pending.delete(report.id);
      if (report.error === undefined) pending?.resolve(report.body);
      else pending?.reject(new Error(report.error));
    } else if (report.kind === "continued") {
      this.#resumed();
    } else if (this.#isAttached) {
      this.#isStopped = true;
      this.#event("stopped", { ...report.body, threadId: THREAD, allThreadsStopped: true });
    }
  }

  /** After an interrupt or the end of a runner: nothing is stopped any longer, and no answer will come. */
  abandon(): void {
    for (const { reject } of this.#pending.values()) reject(new Error("The cell was interrupted."));
    this.#pending.clear();
    this.#resumed();
  }

  /** A new runner has no variables, and knows of no debugger. */
  meetRunner(): void {
    this.abandon();
    this.#variables = { variables: [] };
    if (this.#isAttached) this.#configure();
  }

  #perform(command: string, request: Json): ReturnType<Command> {
    const args = field(request, "arguments", "object", {});
    if (FOR_THE_RUNNER.has(command)) return this.#ask(command, args);
    if (!Object.hasOwn(this.#commands, command)) throw new Error(`The debugger has no command "${command}".`);
    return this.#commands[command](args);
  }

  #setBreakpoints(args: Json): DebugProtocol.SetBreakpointsResponse["body"] {
    this.#requireAttached();
    const path = field(field(args, "source", "object"), "path", "string");
    const breakpoints = breakpointsIn(args);
    if (breakpoints.length === 0) this.#breakpoints.delete(path);
    else this.#breakpoints.set(path, breakpoints);
    this.#configure();
    const message = this.#sources.whyNoStop(path);
    return {
      breakpoints: breakpoints.map(({ line }) => ({ verified: !message, message, line, source: { path } })),
    };
  }

  async #ask(command: string, args: Json): Promise<object | undefined> {
    this.#requireAttached();
    if (!this.#isStopped && this.#host.isBusy()) throw new Error("A cell is running. Pause it first.");
    const id = ++this.#sequence;
    this.#host.order({ kind: "request", id, command, args });
    return new Promise((resolve, reject) => this.#pending.set(id, { resolve, reject }));
  }

  #configure(): void {
    const version = ++this.#version;
    this.#host.order({ kind: "settings", settings: this.settings ?? { version, prefix: this.#prefix } });
  }

  #requireAttached(): void {
    if (!this.#isAttached) throw new Error("The debugger is not attached.");
  }

  #resumed(): void {
    if (this.#isStopped) this.#event("continued", { threadId: THREAD, allThreadsContinued: true });
    this.#isStopped = false;
  }

  #event(event: string, body: object = {}): void {
    this.#host.publish({ type: "event", seq: ++this.#sequence, event, body });
  }
}

import { CellCompiler, isComplete } from "../language/index.ts";
import type {
  CommType,
  ExecuteOutcome,
  ExecuteRequest,
  Interpreter,
  Json,
  Message,
  Outlet,
} from "../protocol/index.ts";
import type { Done, Origin, Question, Task } from "../runner/index.ts";
import type { Failure } from "../support/failure.ts";
import { INTERRUPTED } from "../support/runner-protocol.ts";
import type { DebugAdapter } from "./debug-adapter.ts";
import { withHint } from "./hints.ts";
import { kernelInfo } from "./info.ts";
import { compileFile, helpTopic, prepare } from "./prepare.ts";
import { RunRecord } from "./record.ts";
import { recover } from "./recover.ts";
import { Relay, showAside } from "./relay.ts";
import { Runner, type RunnerHost } from "./runner.ts";
import { RunnerProcess } from "./runner-process.ts";
import { Types } from "./types.ts";
import { Warnings } from "./warnings.ts";

const NO_INPUT =
  "prompt() needs a running cell, in a front end that can answer. This one does not allow input.";

/** `exit` ends a console, as in IPython, unless it is a variable. A notebook's cells have ids. */
function asksToLeave({ code, cellId, input }: ExecuteRequest, { ename }: Failure): boolean {
  const isConsole = input !== undefined && cellId === undefined;
  return isConsole && ename === "ReferenceError" && /^(exit|quit)(\(\))?$/.test(code.trim());
}

/** Joins the protocol and the language to a runner, and replaces the runner when it has to. */
export class Notebook implements Interpreter {
  readonly #compiler = new CellCompiler();
  readonly #types = new Types(() => this.#runner.magics);
  readonly #relay = new Relay();
  readonly #warnings = new Warnings();
  readonly #record = new RunRecord();
  /** The last use of each magic that sets something, such as `%device`. A new runner gets them first. */
  readonly #settings = new Map<string, string>();
  /** What the runners before this one had declared. */
  readonly #earlierNames = new Map<string, Origin>();
  #runner: Runner;
  /** Made at the first debug request. */
  #debugger: DebugAdapter | undefined;
  /** The local TypeScript files that cells have imported. */
  readonly #files = new Set<string>();
  #isSetUp = true;
  #isPaused = false;
  /** How a runner died between cells, until a cell has said so. */
  #unreported: Failure | undefined;
  /** An interrupt that came before the cell had reached the runner must not be lost. */
  #interrupted = false;
  #shutdown: Promise<void> | undefined;

  readonly #host: RunnerHost = {
    text: (name, text) => this.#relay.text(name, text),
    event: (event) => {
      if (event.type === "publish") this.#relay.publish(event);
      else if (event.type === "capture") this.#relay.capture(event.commId);
      else if (event.type === "debug") this.#debugger?.hear(event.report);
      else if (event.type === "setting") this.#settings.set(event.name, `%${event.name} ${event.args}`);
      else this.#types.tell((service) => service.declare([event.declaration]));
    },
    answer: (question) => this.#answer(question),
    died: (runner, unreported) => {
      this.#unreported = unreported;
      this.#types.reset();
      // One that cannot start is tried again by the next cell, not in a loop.
      if (runner.started) this.#startRunner();
    },
  };

  constructor(first: RunnerProcess) {
    this.#runner = new Runner(first, this.#host);
  }

  info = kernelInfo;
  isComplete: Interpreter["isComplete"] = async (code) =>
    helpTopic(code) ? { status: "complete" } : isComplete(code);

  complete: Interpreter["complete"] = (code, cursor) =>
    this.#types.ask((types) => types.complete(code, cursor));
  inspect: Interpreter["inspect"] = (code, cursor) => this.#types.ask((types) => types.inspect(code, cursor));

  async execute(request: ExecuteRequest): Promise<ExecuteOutcome> {
    const { code, count, cellId, outlet, silent } = request;
    if (request.storeHistory) outlet.listener = this.#record.begin(count, cellId, code);
    const topic = helpTopic(code);
    if (topic) return { page: await this.#help(topic) };
    this.#interrupted = false;
    this.#relay.begin(outlet, silent ? "hidden" : "cell");
    this.#relay.input = request.input;
    this.#relay.result = undefined;
    this.#warnings.begin(request);
    try {
      const failure = await this.#runCell(request);
      if (failure && asksToLeave(request, failure)) return { leave: true };
      if (failure) return { failure: withHint(failure, code, this.#earlierNames) };
      const result = this.#relay.result as Json | undefined;
      const resultText = (result?.data as Json | undefined)?.["text/plain"] as string | undefined;
      return { resultText, userExpressions: await this.#evaluateAll(request.userExpressions, count) };
    } finally {
      this.#relay.end();
      this.#warnings.end();
    }
  }

  async comm(kind: CommType, message: Message, outlet: Outlet, superseded: boolean): Promise<void> {
    const { content, metadata } = message;
    const id = content.comm_id as string;
    const { comms } = this.#relay;
    if (kind === "comm_open") comms.set(id, String(content.target_name));
    if (!comms.has(id)) {
      if (kind !== "comm_close") outlet.publish("comm_close", { comm_id: id, data: {} });
      return;
    }
    if (kind === "comm_close") comms.delete(id);
    this.#relay.begin(outlet, "comm");
    try {
      await this.#setUp();
      const buffers = message.buffers.map((buffer) => Buffer.from(buffer).toString("base64"));
      const runner = this.#runner;
      const { failure } = await runner.request({
        type: "comm",
        kind,
        content,
        metadata,
        buffers,
        superseded,
      });
      // No cell fails with it, so the next one says what happened.
      if (!runner.alive) this.#unreported = failure;
    } finally {
      this.#relay.end();
    }
  }

  openComms(): ReadonlyMap<string, string> {
    return this.#relay.comms;
  }

  async debug(request: Json, publish: (event: Json) => void): Promise<Json> {
    const { DebugAdapter } = await import("./debug-adapter.ts");
    this.#debugger ??= new DebugAdapter({
      order: (order) => this.#runner.tellDebugger(order),
      isBusy: () => this.#runner.isBusy,
      files: this.#files,
      publish,
    });
    return this.#debugger.answer(request);
  }

  pauseOutput(paused: boolean): void {
    this.#isPaused = paused;
    this.#runner.pauseOutput(paused);
  }

  interrupt(): void {
    this.#interrupted = true;
    this.#compiler.interrupt();
    this.#types.interrupt();
    this.#runner.interrupt();
    this.#debugger?.abandon();
  }

  shutdown(): Promise<void> {
    this.#debugger?.abandon();
    this.#shutdown ??= this.#runner.stop().then(async () => {
      await Promise.all([this.#types.close(), this.#compiler.close()]);
    });
    return this.#shutdown;
  }

  async #help(topic: string): Promise<Json> {
    return (await this.inspect(topic, topic.length)) ?? { "text/plain": `Nothing is known of ${topic}.` };
  }

  async #runCell(request: ExecuteRequest): Promise<Failure | undefined> {
    const { code, count, cellId, outlet, silent } = request;
    if (this.#unreported && !silent) {
      outlet.stream("stderr", `Since the last cell: ${this.#unreported.evalue.replace(/\n[^\n]*$/, "")}\n`);
      this.#unreported = undefined;
    }
    // How a client that is about to save the notebook waits for the type warnings of its last cells.
    if (silent && code === "") await this.#types.settle();
    await this.#setUp();
    const result = await prepare(this.#compiler, this.#runner.magics, code, count);
    if ("failure" in result) return result.failure;
    if (result.recovers) {
      const recovered = await this.#recover(count);
      if ("failure" in recovered) return recovered.failure;
      if (!silent) showAside(outlet, "notice", recovered.report);
    }
    if (this.#interrupted) return INTERRUPTED;

    const { prepared } = result;
    let done: Done | undefined;
    const warn = (warnings: string[]): void => {
      // After an error they would mostly say it again.
      if (!silent && !done?.failure) this.#warnings.show(request, warnings);
    };
    if (code.trim() !== "" && !prepared.syntaxError) this.#types.check(code, warn);
    const task: Task = { kind: "cell", prepared };
    const debug = this.#debugger?.settings;
    done = await this.#runner.request({ type: "run", task, count, cellId, hidden: silent, debug });
    return done.failure;
  }

  async #evaluateAll(expressions: Record<string, string>, count: number): Promise<Json> {
    const values: [string, Json][] = [];
    for (const [name, code] of Object.entries(expressions)) {
      this.#relay.result = undefined;
      const { failure } = await this.#replay(code, count);
      const { data, metadata } = this.#relay.result ?? { data: { "text/plain": "undefined" }, metadata: {} };
      values.push([name, failure ? { status: "error", ...failure } : { status: "ok", data, metadata }]);
    }
    return Object.fromEntries(values);
  }

  #perform(task: Task, count: number): Promise<Done> {
    return this.#relay.hiding(() => this.#runner.request({ type: "run", task, count, hidden: true }));
  }

  async #replay(code: string, count: number): Promise<Done> {
    const result = await prepare(this.#compiler, this.#runner.magics, code, count);
    if ("failure" in result) return { type: "done", failure: result.failure };
    return this.#perform({ kind: "cell", prepared: result.prepared }, count);
  }

  #recover(count: number): ReturnType<typeof recover> {
    return recover({
      perform: (task) => this.#perform(task, count),
      replay: (code, cell) => this.#replay(code, cell),
      history: this.#record.earlier(),
      replaceRunner: async () => {
        // A poisoned context fails to release, which is no news.
        await this.#relay.hiding(() => this.#runner.stop());
        this.#startRunner();
        await this.#setUp();
      },
    });
  }

  #startRunner(): void {
    if (this.#shutdown) return;
    this.#relay.closeComms();
    for (const [name, origin] of this.#runner.names) this.#earlierNames.set(name, origin);
    this.#runner = new Runner(new RunnerProcess(), this.#host);
    this.#runner.pauseOutput(this.#isPaused);
    this.#isSetUp = false;
    this.#debugger?.meetRunner();
  }

  async #setUp(): Promise<void> {
    if (!this.#runner.alive) this.#startRunner();
    if (this.#isSetUp) return;
    this.#isSetUp = true;
    for (const setting of [...this.#settings.values()]) {
      const { failure } = await this.#replay(setting, 0);
      if (failure) this.#relay.text("stderr", `${setting} failed in the new runner: ${failure.evalue}\n`);
    }
  }

  async #answer(question: Question): Promise<unknown> {
    if (question.kind === "history") return this.#record.earlier();
    if (question.kind === "captured") return this.#relay.takeCaptured();
    if (question.kind === "module") {
      this.#files.add(question.path);
      return compileFile(question.path);
    }
    if (!this.#relay.input) throw new Error(NO_INPUT);
    return this.#relay.input(question.prompt, question.password);
  }
}

import type { Declaration } from "../../language/index.ts";
import { critical } from "../../support/critical.ts";
import type { Failure } from "../../support/failure.ts";
import { releaseAbandoned } from "../../support/files.ts";
import { INTERRUPTED } from "../../support/runner-protocol.ts";
import { announceCellEnd } from "../comms/comms.ts";
import { loadDebugger, loadedDebugger } from "../debug/load.ts";
import { beginCell, loadCuda, loadedNotebook } from "../device/load.ts";
import { failureOf, showPicture } from "../errors/failure.ts";
import { finishWorkAfter } from "../errors/finish.ts";
import { reportUncaught } from "../errors/uncaught.ts";
import { ask, interruptedId, whileLoading } from "../interrupts/main-thread.ts";
import { type Owner, setForeground, wait } from "../interrupts/ownership.ts";
import { nextTurn } from "../interrupts/timers.ts";
import type { Manifest, RanCell, RunRequest } from "../messages.ts";
import { display } from "../output/display.ts";
import { drawOverdueBars } from "../output/progress.ts";
import { publishAside } from "../output/publish.ts";
import { restoreBlocking, send } from "../process/pipes.ts";
import { resetInteractions } from "../widgets/interact.ts";
import type { Cell } from "./cell.ts";
import { evaluate } from "./evaluate.ts";
import {
  headerRecipes,
  heldByUsing,
  type Recipe,
  recipeOf,
  settleBindings,
  setVariable,
  takeDeclared,
} from "./variables.ts";

export const preferences = { summary: true };

/** An interrupt skips the code that would have done this. */
function dispose(held: Partial<Disposable & AsyncDisposable> | null): void {
  try {
    void (held?.[Symbol.dispose] ?? held?.[Symbol.asyncDispose])?.call(held);
  } catch (error) {
    reportUncaught("While disposing", error);
  }
}

/** One request to run something, from its start to its `done`, however it ends. */
export class Execution implements Cell, Owner {
  readonly count: number;
  readonly id: string | undefined;
  readonly source: string;
  threw = false;
  readonly #request: RunRequest;
  readonly #recipe: Recipe;
  #abort: AbortController | undefined;
  #state: "running" | "ending" | "done" = "running";
  #stopped = false;
  #failure: Failure | undefined;
  #manifest: Manifest | undefined;
  /** An interrupt can cut the ending short too. It then starts over, and an earlier attempt gives way. */
  #endings = 0;

  constructor(request: RunRequest) {
    this.#request = request;
    this.count = request.count;
    this.id = request.cellId;
    this.source = request.task.kind === "cell" ? request.task.prepared.source : "";
    this.#recipe = recipeOf(this.count, this.source, "cuda");
  }

  /** True from the moment that the watchdog hears of an interrupt, which may be before this thread does. */
  get stopped(): boolean {
    return this.#stopped || (this.#state === "running" && interruptedId() === this.#request.id);
  }

  get signal(): AbortSignal {
    this.#abort ??= new AbortController();
    return this.#abort.signal;
  }

  define(declaration: Declaration, value: unknown): void {
    const { name } = declaration;
    setVariable({ name, key: name, cell: this.count, recipe: this.#recipe }, value);
    send({ type: "declare", declaration });
  }

  display = display;

  notice(text: string): void {
    publishAside("notice", text);
  }

  history(): RanCell[] {
    return ask({ kind: "history" });
  }

  async start(): Promise<void> {
    restoreBlocking();
    const start = { count: this.count, cellId: this.id, source: this.source };
    resetInteractions(start);
    beginCell(start, this.#request.hidden, () => (this.#state === "done" ? undefined : this.signal));
    if (this.stopped) return this.interrupt();
    setForeground(this);
    await this.#perform().catch((thrown) => this.#fail(thrown));
    if (this.#state === "running") await this.#end();
  }

  /** Call when the main thread has been taken from whatever it was doing. */
  async interrupt(): Promise<void> {
    releaseAbandoned();
    if (this.#state === "done") return;
    this.#stopped = true;
    this.#state = "ending";
    this.#failure ??= INTERRUPTED;
    setForeground();
    this.#abort?.abort();
    // Work that cannot be stopped is waited for: a second interrupt then replaces the runner.
    if (loadedNotebook()?.abandonCell() === false) finishWorkAfter(INTERRUPTED);
    for (const held of heldByUsing()) dispose(held as Partial<Disposable & AsyncDisposable> | null);
    await this.#end();
  }

  async #perform(): Promise<void> {
    const { task, debug } = this.#request;
    if (debug) await wait((await wait(loadDebugger())).beginCell(debug, this.signal));
    if (task.kind !== "cell") {
      loadCuda();
      const checkpoint = await wait(whileLoading(() => import("../recover/checkpoint.ts")));
      this.#manifest = checkpoint[task.kind](task.file);
      return;
    }
    await evaluate(task.prepared, this);
    const isHeader = task.prepared.cellMagics.some(
      ({ name, args }) => name === "cuda" && /--header\b/.test(args),
    );
    if (isHeader) headerRecipes.push(this.#recipe);
  }

  #fail(thrown: unknown): void {
    if (this.#state !== "running") return;
    this.#failure = failureOf(thrown);
    showPicture(thrown);
  }

  async #end(): Promise<void> {
    const attempt = ++this.#endings;
    this.#state = "ending";
    setForeground();
    settleBindings(false);
    loadedDebugger()?.endCell();
    // In one turn of the event loop, Node reports the rejections that the cell left unhandled.
    await nextTurn();
    if (attempt !== this.#endings) return;
    try {
      const summary = await loadedNotebook()?.endCell({ failed: this.threw || this.#failure !== undefined });
      if (attempt !== this.#endings) return;
      drawOverdueBars();
      if (summary && preferences.summary) publishAside("summary", summary);
    } catch (error) {
      if (attempt !== this.#endings) return;
      reportUncaught("While ending the cell", error);
    }
    announceCellEnd();
    critical(() => {
      this.#state = "done";
      const names = takeDeclared().map(({ name, cell }) => ({ name, cell }));
      send({ type: "done", failure: this.#failure, names, manifest: this.#manifest });
    });
  }
}

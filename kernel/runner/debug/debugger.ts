// The runner's side of Jupyter's debugger. Stopped code stays on the stack while this answers the front end.
import { messageOf } from "../../support/format.ts";
import { allScripts } from "../errors/stack.ts";
import { awaitDebugOrder, isInterruptDue, takeDebugOrders } from "../interrupts/main-thread.ts";
import { DEBUGGER_KEY } from "../interrupts/slots.ts";
import type { Breakpoint, DebugOrder, DebugReport, DebugSettings } from "../messages.ts";
import { send } from "../process/pipes.ts";
import { atomically, isInspectorInUse, outOfReach } from "./inspector.ts";
import { sourceOfCell } from "./kernel-sources.ts";
import { Launches } from "./launches.ts";
import { cudaCells } from "./load.ts";
import { sourceOf } from "./loaded-script.ts";
import { References } from "./references.ts";
import { answer } from "./requests.ts";
import { Scripts } from "./scripts.ts";
import { type Control, MOTIONS, type Motion, type Source, type Stop } from "./stop.ts";

type Request = Extract<DebugOrder, { kind: "request" }>;

function report(report: DebugReport): void {
  send({ type: "debug", report });
}

export class Debugger implements Control {
  prefix = "";
  readonly references = new References();
  stop: Stop | undefined;
  readonly #scripts = new Scripts(this);
  readonly #launches = new Launches(this, this.#scripts);
  readonly #requests: Request[] = [];
  #version = 0;
  /** Undefined while no front end is attached. */
  #breakpoints: Map<string, Breakpoint[]> | undefined;
  #isServing = false;
  /** Whether the front end has detached since the stop began. It may have attached again at once. */
  #wasLeft = false;

  constructor() {
    // The watchdog calls this in the middle of whatever runs, so it only moves breakpoints.
    Reflect.set(process, Symbol.for(DEBUGGER_KEY), () => {
      if (!this.#isServing && !this.stop && !isInspectorInUse()) outOfReach(() => this.#takeOrders());
    });
  }

  get isAttached(): boolean {
    return this.#breakpoints !== undefined;
  }

  get isStopped(): boolean {
    return this.stop !== undefined;
  }

  breakpointsIn(path: string): Breakpoint[] {
    return this.#breakpoints?.get(path) ?? [];
  }

  sources(): Source[] {
    return [
      ...Array.from(allScripts().values(), (script) => sourceOf(script, this.prefix)),
      ...Array.from(cudaCells.values(), (cell) => sourceOfCell(cell, this.prefix)),
    ];
  }

  /** Call as a cell starts. */
  beginCell(settings: DebugSettings, signal: AbortSignal): Promise<void> {
    atomically(() => this.#configure(settings));
    this.references.clear();
    return this.#launches.beginCell(signal);
  }

  /** Call once a script is compiled, and before it runs. */
  noteScript(): void {
    if (this.#breakpoints) atomically(() => this.#scripts.placeBreakpoints());
  }

  /** A step ends with its cell. */
  endCell(): void {
    atomically(() => this.#scripts.endStep());
    this.#launches.endCell();
  }

  /** Call after an interrupt, which may have ended `hold` anywhere. */
  abandon(): void {
    if (this.stop) report({ kind: "continued" });
    this.stop = undefined;
    this.#isServing = false;
    this.references.clear();
    this.endCell();
  }

  /** Answers what has been asked, up to a request that lets stopped code go on. */
  serve(): Motion | undefined {
    this.#isServing = true;
    atomically(() => this.#takeOrders());
    let motion: Motion | undefined;
    while (!motion && this.#requests.length > 0 && !isInterruptDue())
      motion = this.#answer(this.#requests.shift() as Request);
    this.#isServing = false;
    return motion;
  }

  hold(stop: Stop): Motion | undefined {
    if (isInterruptDue()) return undefined;
    this.stop = stop;
    this.#wasLeft = false;
    report({ kind: "stopped", body: { reason: stop.reason } });
    let motion = this.serve();
    while (!motion && !this.#wasLeft && !isInterruptDue()) {
      awaitDebugOrder();
      motion = this.serve();
    }
    if (isInterruptDue()) return undefined;
    this.stop = undefined;
    this.references.clear();
    report({ kind: "continued" });
    return motion ?? "continue";
  }

  #answer({ id, command, args }: Request): Motion | undefined {
    const motion = MOTIONS.find((each) => each === command);
    let outcome: { body?: object; error?: string };
    try {
      outcome = { body: answer(command, args, this) };
    } catch (error) {
      outcome = { error: messageOf(error) };
    }
    if (!isInterruptDue()) report({ kind: "answer", id, ...outcome });
    return outcome.error === undefined ? motion : undefined;
  }

  #takeOrders(): void {
    for (const order of takeDebugOrders()) {
      if (order.kind === "request") this.#requests.push(order);
      else if (order.kind === "settings") this.#configure(order.settings);
      else if (this.#breakpoints && !this.stop) this.#scripts.stopAnywhere("pause");
    }
  }

  #configure({ version, prefix, breakpoints }: DebugSettings): void {
    if (version <= this.#version) return;
    this.#version = version;
    this.prefix = prefix;
    this.#wasLeft ||= !breakpoints;
    this.#breakpoints = breakpoints && new Map(breakpoints);
    this.#launches.watch(this.isAttached);
    if (breakpoints) this.#scripts.placeBreakpoints();
    else this.#scripts.disable();
  }
}

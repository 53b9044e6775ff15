// Breakpoints in kernels. A launch is run on the simulator's copies, and stopped there, before it is queued.
import { MAIN_FILE } from "../../compiler/index.ts";
import { buildForDebugging, captureFromHost } from "../../cudart/index.ts";
import { type CapturedLaunch, captureLaunch, Rerun } from "../../debugger/index.ts";
import { type Hooks, type ObjectCode, type PendingLaunch, session } from "../../runtime/index.ts";
import { isInCritical } from "../../support/critical.ts";
import { messageOf } from "../../support/format.ts";
import { framesOf } from "../errors/stack.ts";
import { awaitTermination } from "../interrupts/main-thread.ts";
import { wait } from "../interrupts/ownership.ts";
import { publishAside } from "../output/publish.ts";
import { CHOOSING, framesOfThread } from "./gpu-frames.ts";
import { GpuThread } from "./gpu-thread.ts";
import { atomically } from "./inspector.ts";
import { KernelSources } from "./kernel-sources.ts";
import { libraries } from "./load.ts";
import { sourceOf } from "./loaded-script.ts";
import { TOP_LEVEL } from "./script-frames.ts";
import type { Scripts } from "./scripts.ts";
import type { Control, Frame, Motion, Stop } from "./stop.ts";
import { GLOBALS } from "./values.ts";

const NONE_IN_PROGRAM = "The program reached no breakpoint. In C++, only those in device code stop.";
const ON_COPIES = "It runs on the simulator, on copies. The GPU runs the launch afterwards.";

/** Throws the reason why the launch is not to stop. */
function copyOf(launch: PendingLaunch): CapturedLaunch {
  const { context, checked, code } = launch;
  if (context.capturing) throw new Error("a graph is being captured, so it is recorded and not run");
  if (!checked) throw new Error("it ran without checks");
  if (!code.host) return captureLaunch(launch);
  const { debugBuild = "a library's breakpoints count from the next cell that starts" } =
    [...libraries.values()].find(({ files }) => files[MAIN_FILE] === code.host?.files[MAIN_FILE]) ?? {};
  if (typeof debugBuild === "string") throw new Error(debugBuild);
  return captureFromHost(launch, debugBuild);
}

/** The TypeScript that is making the launch. V8 has not paused it, so its locals cannot be read. */
function callers(prefix: string): Frame[] {
  const evaluate = (): never => {
    throw new Error("While a GPU thread is stopped, only its own frames can evaluate.");
  };
  return framesOf(new Error()).flatMap(({ name = TOP_LEVEL, script, line }) =>
    script ? { name, line, source: sourceOf(script, prefix), scopes: () => [GLOBALS], evaluate } : [],
  );
}

export class Launches {
  readonly #control: Control;
  readonly #scripts: Scripts;
  readonly #sources = new WeakMap<ObjectCode, Map<string, KernelSources>>();
  /** What the running cell has been told. */
  readonly #said = new Set<string>();
  /** Whether the running cell has started a program that has breakpoints. */
  #awaitsProgram = false;

  constructor(control: Control, scripts: Scripts) {
    this.#control = control;
    this.#scripts = scripts;
  }

  /** Launches cost more only while they are watched. */
  watch(isWatched: boolean): void {
    session.hooks.stopInLaunch = isWatched ? (launch) => this.#consider(launch) : undefined;
    session.hooks.stopInProgram = isWatched ? (files) => this.#watchProgram(files) : undefined;
  }

  /** A library's launch cannot wait for nvcc, so those that have breakpoints are built with `-G` now. */
  async beginCell(signal: AbortSignal): Promise<void> {
    this.#said.clear();
    for (const library of libraries.values()) {
      const { source, files } = library;
      if (library.debugBuild || !this.#hasBreakpoints(files)) continue;
      library.debugBuild = await wait(buildForDebugging(source, files, signal).catch(messageOf));
    }
  }

  endCell(): void {
    if (this.#awaitsProgram && this.#said.size === 0) this.#sayOnce(NONE_IN_PROGRAM);
    this.#awaitsProgram = false;
  }

  #sayOnce(text: string): void {
    if (!this.#said.has(text)) publishAside("notice", text);
    this.#said.add(text);
  }

  #excuse(kernel: string, reason: string): void {
    this.#sayOnce(`The debugger did not stop in ${kernel}: ${reason.split("\n")[0].replace(/\.$/, "")}.`);
  }

  #hasBreakpoints(files: Record<string, string>): boolean {
    return new KernelSources(files, 0, this.#control).breakpoints().length > 0;
  }

  #sourcesOf({ code, signature: { symbol } }: PendingLaunch): KernelSources {
    const bySymbol = this.#sources.get(code) ?? new Map<string, KernelSources>();
    // `kernel.with` edits the text, and keeps its lines.
    const files = code.host?.files ?? { ...code.compilation.files, ...code.lineage[0].compilation.files };
    const sources = bySymbol.get(symbol) ?? new KernelSources(files, code.cell, this.#control);
    this.#sources.set(code, bySymbol.set(symbol, sources));
    return sources;
  }

  #watchProgram(files: Record<string, string>): ReturnType<NonNullable<Hooks["stopInProgram"]>> {
    if (!this.#hasBreakpoints(files)) return undefined;
    this.#awaitsProgram = true;
    return (kernel, launch) => {
      if (typeof launch === "string") {
        this.#excuse(kernel, launch);
        return false;
      }
      const sources = new KernelSources(files, 0, this.#control);
      this.#stopIn(kernel, () => launch, sources, false);
      return sources.breakpoints().length > 0;
    };
  }

  #consider(launch: PendingLaunch): void {
    // An analysis launches in a session of its own, which has the same hooks.
    if (this.#control.isStopped || launch.context.ledger !== session.ledger || isInCritical()) return;
    const { name } = launch.signature;
    const sources = this.#sourcesOf(launch);
    const entering = this.#scripts.isSteppingIn && sources.isInCell && !launch.code.host;
    if (entering || sources.breakpoints().length > 0)
      this.#stopIn(name, () => copyOf(launch), sources, entering);
  }

  #stopIn(kernel: string, copy: () => CapturedLaunch, sources: KernelSources, entering: boolean): void {
    try {
      const rerun = new Rerun(copy());
      session.unwind.protect(
        () => this.#follow(new GpuThread(rerun, sources, (text) => this.#sayOnce(text)), kernel, entering),
        () => rerun.dispose(),
      );
    } catch (error) {
      this.#excuse(kernel, messageOf(error));
    }
  }

  #follow(thread: GpuThread, kernel: string, entering: boolean): void {
    let reason: Stop["reason"] | undefined = entering ? "step" : "breakpoint";
    if (!(entering ? thread.enter() : thread.findBreakpoint())) return;
    atomically(() => this.#scripts.endStep());
    const where = session.open().driver.simulated ? [] : [ON_COPIES];
    this.#sayOnce(
      [
        `The debugger stopped in a thread of ${kernel}.`,
        ...where,
        `For another thread, evaluate ${CHOOSING}.`,
      ].join("\n"),
    );
    const outer = callers(this.#control.prefix);
    const frames = (): Frame[] => [...framesOfThread(thread), ...outer];
    let motion: Motion = "continue";
    while (reason) {
      // After an interrupt, the launch must not be queued.
      motion = this.#control.hold({ reason, reversible: true, frames }) ?? awaitTermination();
      reason = this.#control.isAttached ? thread.move(motion) : undefined;
    }
    if (motion !== "continue") atomically(() => this.#scripts.stopAnywhere("step"));
  }
}

// Breakpoints in kernels. A launch is run on the simulator's copies, and stopped there, before it is queued.
import { captureLaunch, Rerun } from "../../debugger/index.ts";
import { type ObjectCode, type PendingLaunch, session } from "../../runtime/index.ts";
import { cellPath } from "../../support/cell-paths.ts";
import { isInCritical } from "../../support/critical.ts";
import { messageOf } from "../../support/format.ts";
import { HOST_CODE_FLAG, NO_STOP_IN_HOST_CODE } from "../../support/runner-protocol.ts";
import { framesOf } from "../errors/stack.ts";
import { awaitTermination } from "../interrupts/main-thread.ts";
import { publishAside } from "../output/publish.ts";
import { CHOOSING, framesOfThread } from "./gpu-frames.ts";
import { GpuThread } from "./gpu-thread.ts";
import { KernelSources } from "./kernel-sources.ts";
import type { CudaCell } from "./load.ts";
import { sourceOf } from "./loaded-script.ts";
import { TOP_LEVEL } from "./script-frames.ts";
import type { Scripts } from "./scripts.ts";
import type { Control, Frame, Motion, Stop } from "./stop.ts";
import { GLOBALS } from "./values.ts";

const ON_COPIES = "It runs on the simulator, on copies. The GPU runs the launch afterwards.";

function whyNoStop({ context, checked }: PendingLaunch): string | undefined {
  if (context.capturing) return "a graph is being captured, so it is recorded and not run";
  return checked ? undefined : "it ran without checks";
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

  constructor(control: Control, scripts: Scripts) {
    this.#control = control;
    this.#scripts = scripts;
  }

  /** Launches cost more only while they are watched. */
  watch(isWatched: boolean): void {
    session.hooks.stopInLaunch = isWatched ? (launch) => this.#consider(launch) : undefined;
  }

  beginCell(): void {
    this.#said.clear();
  }

  /** Call before a `%%cuda` cell with these arguments runs. */
  noteCell({ source }: CudaCell, args: string): void {
    const { prefix } = this.#control;
    if (HOST_CODE_FLAG.test(args) && this.#control.breakpointsIn(cellPath(prefix, source)).length > 0)
      this.#sayOnce(NO_STOP_IN_HOST_CODE);
  }

  #sayOnce(text: string): void {
    if (!this.#said.has(text)) publishAside("notice", text);
    this.#said.add(text);
  }

  #sourcesOf({ code, signature: { symbol } }: PendingLaunch): KernelSources {
    const bySymbol = this.#sources.get(code) ?? new Map<string, KernelSources>();
    const sources = bySymbol.get(symbol) ?? new KernelSources(code, this.#control);
    this.#sources.set(code, bySymbol.set(symbol, sources));
    return sources;
  }

  #consider(launch: PendingLaunch): void {
    // An analysis launches in a session of its own, which has the same hooks.
    if (this.#control.isStopped || launch.context.ledger !== session.ledger) return;
    if (launch.code.host || isInCritical()) return;
    const sources = this.#sourcesOf(launch);
    const entering = this.#scripts.isSteppingIn && sources.isInCell;
    if (!entering && sources.breakpoints().length === 0) return;
    const excuse = (reason: string): void =>
      this.#sayOnce(`The debugger did not stop in ${launch.signature.name}: ${reason}.`);
    const reason = whyNoStop(launch);
    if (reason) {
      excuse(reason);
      return;
    }
    try {
      const rerun = new Rerun(captureLaunch(launch));
      session.unwind.protect(
        () => this.#follow(new GpuThread(rerun, sources, (text) => this.#sayOnce(text)), launch, entering),
        () => rerun.dispose(),
      );
    } catch (error) {
      excuse(messageOf(error).split("\n")[0].replace(/\.$/, ""));
    }
  }

  #follow(thread: GpuThread, { context, signature }: PendingLaunch, entering: boolean): void {
    let reason: Stop["reason"] | undefined = entering ? "step" : "breakpoint";
    if (!(entering ? thread.enter() : thread.findBreakpoint())) return;
    this.#scripts.endStep();
    const where = context.ledger.driver.simulated ? [] : [ON_COPIES];
    this.#sayOnce(
      [
        `The debugger stopped in a thread of ${signature.name}.`,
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
    if (motion !== "continue") this.#scripts.stopAnywhere("step");
  }
}

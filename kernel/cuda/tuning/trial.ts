// Tries one combination.
import { CudaError } from "../../driver/index.ts";
import { type Fault, type ObjectCode, session } from "../../runtime/index.ts";
import { messageOf } from "../../support/format.ts";
import { isPromiseLike, show } from "../../support/validate.ts";
import type { LaunchConfig } from "../kernels/config.ts";
import { type Kernel, partsOf } from "../kernels/kernel.ts";
import { preserving } from "../kernels/preserve.ts";
import { scope } from "../lifetimes/scope.ts";
import type { TuningFailure, TuningRow } from "./row.ts";

/** A combination's steps, any of which may throw. */
export interface Steps {
  kernel(): Kernel;
  config(): LaunchConfig;
  args(): readonly unknown[];
  check?(args: readonly unknown[]): unknown;
}

export type Outcome = Omit<TuningRow, "parameters" | "kernel" | "config">;

/** Modules that only this trial needs are unloaded after it, so that a sweep holds one at a time. */
function unloadingAfter(code: ObjectCode, work: () => void): void {
  const fresh = code.lineage.filter(({ base, loaded }) => base && !loaded.some(({ alive }) => alive));
  session.unwind.protect(work, (idle = true) => {
    if (idle && !session.ledger?.poison) for (const each of fresh) each.unload();
  });
}

class Trial {
  readonly outcome: Outcome = { medianMs: Number.NaN };
  /** What an error would mean now. */
  step: TuningFailure = "compile";
  readonly #steps: Steps;

  constructor(steps: Steps) {
    this.#steps = steps;
  }

  run(): void {
    const kernel = this.#steps.kernel();
    unloadingAfter(partsOf(kernel).code, () => scope(() => this.#measure(kernel)));
  }

  #measure(kernel: Kernel): void {
    const { outcome } = this;
    const { code, launcher } = partsOf(kernel);
    this.step = "fit";
    outcome.attributes = kernel.attributes;
    this.step = "arguments";
    const [given, args] = [this.#steps.config(), this.#steps.args()];
    if (!Array.isArray(args))
      throw new TypeError(`args must give a list of arguments, but gave ${show(args)}`);
    const { context } = launcher.prepare(given, args);
    // Neither `%checks off` nor a kernel that has none may let a combination ruin the process unasked.
    const config = { ...given, checks: given.checks ?? true };
    this.step = "fit";
    if (launcher.request.empty) throw new RangeError("The launch has no threads");
    const refusal = launcher.loadedIn(context).plain.admit(launcher.request);
    if (refusal) throw refusal;
    if (config.checks && !code.imageFor(context.device).plan?.kernels[kernel.signature.symbol]?.entry)
      throw new Error(
        `${kernel.name} cannot be checked\n  To run it all the same, put checks: false in its config.`,
      );
    this.step = "fault";
    if (context.ledger.driver.simulated) {
      const { total, faults } = kernel.analyze(config, ...args);
      // The launch itself tells a fault from a warning, and has the words for either.
      if (faults.length > 0 || this.#steps.check)
        this.#launchAndCheck(kernel, { ...config, checks: true }, args);
      outcome.counts = total;
    } else {
      this.#launchAndCheck(kernel, config, args);
      outcome.medianMs = kernel.benchmark({ ...config, checks: false }, ...args).medianMs;
    }
  }

  #launchAndCheck(kernel: Kernel, config: LaunchConfig, args: readonly unknown[]): void {
    const { code, launcher } = partsOf(kernel);
    const queue = launcher.prepare(config, args);
    queue.ledger.drainDevice(queue.context.device);
    preserving(launcher, code, queue, () => {
      launcher.enqueue(queue, config.checks as boolean);
      queue.context.wait();
      this.step = "check";
      const verdict = this.#steps.check?.(args);
      if (isPromiseLike(verdict)) throw new TypeError("check gave a promise, which a sweep cannot wait for");
      if (verdict === false) throw new Error("check returned false");
      queue.context.wait();
    });
    this.step = "fault";
  }
}

/** What is left of work that `check` or `args` queued must not be laid to the next combination. */
function settle(): void {
  try {
    session.finishWork();
  } catch (error) {
    if (session.ledger?.poison) throw error;
  }
}

/** Gives what was thrown too. It throws only if the sweep cannot go on. */
export function tryCombination(steps: Steps): { outcome: Outcome; thrown?: unknown } {
  const trial = new Trial(steps);
  const { outcome } = trial;
  const { listeners } = session.warnings;
  const hear = (_: Fault, text: string): void => {
    outcome.warning ??= text;
  };
  try {
    listeners.add(hear);
    session.unwind.protect(
      () => trial.run(),
      () => listeners.delete(hear),
    );
    return { outcome };
  } catch (thrown) {
    if (session.ledger?.poison) throw thrown;
    session.hooks.signal?.()?.throwIfAborted();
    settle();
    const isFull = thrown instanceof CudaError && thrown.code === "CUDA_ERROR_OUT_OF_MEMORY";
    const failure = isFull ? "fit" : trial.step;
    return { outcome: { ...outcome, error: messageOf(thrown), failure }, thrown };
  }
}

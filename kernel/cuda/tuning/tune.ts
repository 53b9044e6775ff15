import { refuseDuringCapture, session } from "../../runtime/index.ts";
import { show } from "../../support/validate.ts";
import { Kernel, partsOf } from "../kernels/kernel.ts";
import { KernelTemplate } from "../kernels/template.ts";
import { labelOf } from "../kernels/variants.ts";
import { type Choices, readOptions, type TuneOptions } from "./options.ts";
import { Plan } from "./plan.ts";
import { Tuning } from "./result.ts";
import type { TuningRow } from "./row.ts";
import { tryCombination } from "./trial.ts";

function requireKernel(kernel: unknown): void {
  if (kernel instanceof KernelTemplate) {
    const { name } = kernel.signature;
    throw new TypeError(
      `${name} is a template\n  Tune one of its kernels, ${name}.specialize(…). The parameters may then name the template's.`,
    );
  }
  if (!(kernel instanceof Kernel)) throw new TypeError(`tune takes a kernel first, but got ${show(kernel)}`);
  partsOf(kernel).code.requireAlive();
}

/** A slip in `args` or `check` says nothing about the kernel, so it must not be listed as the kernel's failure. */
function isMisspelling(thrown: unknown): boolean {
  return (
    thrown instanceof ReferenceError ||
    (thrown instanceof TypeError && thrown.message.endsWith("is not a function"))
  );
}

/**
 * Tries a kernel with every combination of `parameters`. Each is compiled, launched once with checks, given to `check`
 * and then timed, always from the arrays as they are now, which it leaves unchanged. One that fails gets an `error`,
 * and the sweep goes on. The simulator gives the counts of `kernel.analyze`, and no times.
 *
 * @example
 * cuda.tune(matmul, {
 *   parameters: { TILE: [8, 16, 32] },
 *   config: (p) => ({ threads: [n, n], block: [p.TILE, p.TILE] }),
 *   args: [n, a, b, c],
 *   check: () => cuda.assertClose(c, expected),
 * });
 */
export function tune<Given extends Choices, const Args extends readonly unknown[]>(
  kernel: Kernel<never>,
  options: TuneOptions<Given, Args>,
): Tuning<Given> {
  requireKernel(kernel);
  const plan = new Plan(kernel, readOptions(options as unknown as TuneOptions));
  const context = session.context();
  refuseDuringCapture(context, "tune()", "Move it out of capture().");
  // An earlier launch's fault is not the first combination's.
  session.finishWork();

  const rows: TuningRow[] = [];
  let firstThrown: unknown;
  const progress = (label: string) => ({ done: rows.length, total: plan.trials.length, label });
  const bar = session.hooks.progressBar?.(progress(kernel.name));
  for (const [combination, steps] of plan.trials) {
    bar?.set(progress(`${kernel.name} with ${labelOf(Object.entries(combination))}`));
    const { outcome, thrown } = tryCombination(steps);
    if (isMisspelling(thrown)) {
      bar?.erase();
      throw thrown;
    }
    firstThrown ??= thrown;
    const hidden = { kernel: { get: steps.kernel }, config: { get: steps.config } };
    rows.push(Object.defineProperties({ parameters: combination, ...outcome }, hidden) as TuningRow);
  }
  bar?.erase();
  // The same bad arguments for all are a mistake in the call.
  if (rows.every(({ failure, error }) => failure === "arguments" && error === rows[0].error))
    throw firstThrown;
  const unused = rows.some(({ error }) => error === undefined) && plan.unusedParameter();
  if (unused) session.hooks.notice(`Warning: ${unused}`);
  return new Tuning(kernel.name, context.device, rows as TuningRow<Given>[]);
}

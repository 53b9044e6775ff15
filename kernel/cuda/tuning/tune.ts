import { refuseDuringCapture, session } from "../../runtime/index.ts";
import { show } from "../../support/validate.ts";
import { Kernel, partsOf } from "../kernels/kernel.ts";
import { macroNames, unknownMacro } from "../kernels/macro-names.ts";
import { KernelTemplate } from "../kernels/template.ts";
import { templateParametersOf } from "../kernels/template-arguments.ts";
import { labelOf } from "../kernels/variants.ts";
import { type Choices, type Combination, combinationsOf, readOptions, type TuneOptions } from "./options.ts";
import { Tuning } from "./result.ts";
import type { TuningRow } from "./row.ts";
import { type Steps, tryCombination } from "./trial.ts";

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

/** A combination that notes which of its names are read. */
function watched(combination: Combination, read: Set<PropertyKey>): Combination {
  return new Proxy(combination, {
    get: (target, name) => {
      read.add(name);
      return Reflect.get(target, name);
    },
  });
}

/** Calls `make` now, and gives what repeats its result or its error. */
function settled<Value>(make: () => Value): () => Value {
  try {
    const value = make();
    return () => value;
  } catch (error) {
    return () => {
      throw error;
    };
  }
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
  const { parameters, config, args, check } = readOptions(options as unknown as TuneOptions);
  const { code } = partsOf(kernel);
  const templateParameters = templateParametersOf(kernel.signature, code);
  const inSource = [...templateParameters, ...macroNames(code)];
  const compiled = Object.keys(parameters).filter((name) => inSource.includes(name));
  const read = new Set<PropertyKey>(compiled);
  const unread = (): string | undefined => Object.keys(parameters).find((name) => !read.has(name));
  const refuse = (name: string): TypeError =>
    new TypeError(
      `${unknownMacro(name, code, templateParameters).message}\n  Neither config nor args reads it, so it would change nothing.`,
    );

  const plans = combinationsOf(parameters).map((combination): [Combination, Steps] => [
    combination,
    {
      kernel: () => kernel.with(Object.fromEntries(compiled.map((name) => [name, combination[name]]))),
      config: settled(() => (typeof config === "function" ? config(watched(combination, read)) : config)),
      args: () => (typeof args === "function" ? args(watched(combination, read)) : args),
      check: check && ((given) => check(combination, given)),
    },
  ]);
  if (typeof args !== "function" && unread()) throw refuse(unread() as string);
  const context = session.context();
  refuseDuringCapture(context, "tune()", "Move it out of capture().");
  // An earlier launch's fault is not the first combination's.
  session.finishWork();

  const rows: TuningRow[] = [];
  let firstThrown: unknown;
  const progress = (label: string) => ({ done: rows.length, total: plans.length, label });
  const bar = session.hooks.progressBar?.(progress(kernel.name));
  for (const [combination, steps] of plans) {
    bar?.set(progress(`${kernel.name} with ${labelOf(Object.entries(combination))}`));
    const { outcome, thrown } = tryCombination(steps);
    firstThrown ??= thrown;
    const hidden = { kernel: { get: steps.kernel }, config: { get: steps.config } };
    rows.push(Object.defineProperties({ parameters: combination, ...outcome }, hidden) as TuningRow);
  }
  bar?.erase();
  // The same bad config or arguments for all is a mistake in the call.
  if (rows.every(({ failure, error }) => failure === "arguments" && error === rows[0].error))
    throw firstThrown;
  if (unread() && rows.some(({ error }) => error === undefined))
    session.hooks.notice(`Warning: ${refuse(unread() as string).message}`);
  return new Tuning(kernel.name, context.device, rows as TuningRow<Given>[]);
}

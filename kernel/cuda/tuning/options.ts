import { type MacroValue, requireMacroValue } from "../../compiler/index.ts";
import { type Limit, requireWithin } from "../../support/limits.ts";
import { checkOptions, requireSynchronous, show } from "../../support/validate.ts";
import type { LaunchConfig } from "../kernels/config.ts";

/** The values to try, by name. */
export type Choices = Readonly<Record<string, readonly MacroValue[]>>;

/** One value for each parameter. */
export type Combination<Given extends Choices = Choices> = {
  readonly [Name in keyof Given]: Given[Name][number];
};

export interface TuneOptions<
  Given extends Choices = Choices,
  Args extends readonly unknown[] = readonly unknown[],
> {
  /**
   * The values to try: `{ TILE: [8, 16, 32] }`. A name is one that `kernel.with` takes, or one that only `config` or
   * `args` reads, such as a block size.
   */
  parameters: Given;
  /** The launch's config, or a function that gives it for a combination. */
  config: LaunchConfig | ((parameters: Combination<Given>) => LaunchConfig);
  /** The launch's arguments, or a function that gives them. What that function allocates is released afterwards. */
  args: Args | ((parameters: Combination<Given>) => Args);
  /** Called when a combination has run once. It throws, as `cuda.assertClose` does, or returns false, if the result is wrong. */
  check?(parameters: Combination<Given>, args: Args): unknown;
}

const COMBINATIONS: Limit = { of: "a sweep", most: 10_000, unit: "combinations" };

function readChoices(parameters: unknown): Choices {
  const isRecord = typeof parameters === "object" && parameters !== null && !(Symbol.iterator in parameters);
  if (!isRecord || Object.keys(parameters).length === 0)
    throw new TypeError(
      `parameters must name the values to try, as in { TILE: [8, 16, 32] }, but is ${show(parameters)}`,
    );
  const lists = Object.entries(parameters).map(([name, values]): [string, MacroValue[]] => {
    if (!Array.isArray(values) || values.length === 0)
      throw new TypeError(`parameters.${name} must be a list of the values to try, but is ${show(values)}`);
    requireWithin(COMBINATIONS, values.length);
    return [
      name,
      [
        ...new Set(
          Array.from(values, (value, index) => requireMacroValue(value, `parameters.${name}[${index}]`)),
        ),
      ],
    ];
  });
  requireWithin(
    COMBINATIONS,
    lists.reduce((count, [, { length }]) => count * length, 1),
  );
  return Object.fromEntries(lists);
}

export function readOptions(options: TuneOptions): TuneOptions {
  const { parameters, config, args, check } = checkOptions(options, "tune", [
    "parameters",
    "config",
    "args",
    "check",
  ]);
  const choices = readChoices(parameters);
  if (typeof config !== "function" && (typeof config !== "object" || config === null))
    throw new TypeError(
      `config must be a launch's config, or a function such as (p) => ({ threads: n, block: p.block }), but is ${show(config)}`,
    );
  if (typeof args !== "function" && !Array.isArray(args))
    throw new TypeError(
      `args must be a list of the kernel's arguments, or a function that gives one, but is ${show(args)}`,
    );
  for (const [name, fn] of Object.entries({ config, args, check }))
    if (typeof fn === "function" || (name === "check" && fn !== undefined))
      requireSynchronous(fn, `tune's ${name}`, "Await what it needs before the sweep.");
  return { parameters: choices, config, args, check };
}

/** Every combination, the last parameter changing fastest. */
export function combinationsOf(choices: Choices): Combination[] {
  return Object.entries(choices)
    .reduce<Combination[]>(
      (earlier, [name, values]) =>
        earlier.flatMap((each) => values.map((value) => ({ ...each, [name]: value }))),
      [{}],
    )
    .map((combination) => Object.freeze(combination));
}

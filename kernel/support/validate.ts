import { inspect } from "node:util";
import { spellingOfOption } from "./python-habits.ts";
import { didYouMean, nearest, withAdvice } from "./spelling.ts";

// koffi turns -1, NaN and undefined into numbers without a word, so everything is checked here first.

/** A value as an error message shows it. */
export function show(value: unknown): string {
  if (ArrayBuffer.isView(value)) return `a ${value.constructor.name}`.replace(/^a I/, "an I");
  const text = inspect(value, { depth: 1, maxArrayLength: 6, maxStringLength: 60, breakLength: Infinity });
  return text.split("\n")[0];
}

export function wholeNumber(value: unknown, name: string, low = 0, high = Number.MAX_SAFE_INTEGER): number {
  if (typeof value !== "number" && typeof value !== "bigint") {
    throw new TypeError(`${name} must be a whole number, but is ${show(value)}`);
  }
  const number = Number(value);
  if (Number.isInteger(number) && number >= low && number <= high) return number + 0;
  const unbounded = high === Number.MAX_SAFE_INTEGER && !(number > high);
  const range = unbounded ? `of at least ${low}` : `from ${low} to ${high}`;
  throw new RangeError(`${name} must be a whole number ${range}, but is ${show(value)}`);
}

export function finiteNumber(value: unknown, name: string): number {
  if (typeof value !== "number") throw new TypeError(`${name} must be a number, but is ${show(value)}`);
  if (!Number.isFinite(value)) throw new RangeError(`${name} must be finite, but is ${value}`);
  return value;
}

export function flag(value: unknown, name: string): boolean {
  if (value === undefined || typeof value === "boolean") return value === true;
  throw new TypeError(`${name} must be true or false, but is ${show(value)}`);
}

export function optionalName(value: unknown): string | undefined {
  if (value === undefined || (typeof value === "string" && value !== "")) return value;
  throw new TypeError(`name must be a string that is not empty, but is ${show(value)}`);
}

export function oneOf<Choice extends string>(
  value: unknown,
  name: string,
  choices: readonly Choice[],
): Choice {
  if (choices.includes(value as Choice)) return value as Choice;
  throw new TypeError(
    `${name} must be one of ${choices.map((c) => `"${c}"`).join(", ")}, but is ${show(value)}`,
  );
}

export function keyOf<Key extends string>(value: unknown, name: string, table: Record<Key, unknown>): Key {
  return oneOf(value, name, Object.keys(table) as Key[]);
}

export function requireFunction(value: unknown, name: string): void {
  if (typeof value !== "function") throw new TypeError(`${name} needs a function, but got ${show(value)}`);
}

const NO_OPTIONS = Object.freeze({});

/** Refuses a misspelt option, which would otherwise be ignored. */
export function checkOptions<Options extends object>(
  options: Options | undefined,
  call: string,
  known: readonly (keyof Options & string)[],
): Partial<Options> {
  if (options === undefined) return NO_OPTIONS;
  const prototype = typeof options === "object" && options !== null && Object.getPrototypeOf(options);
  if (prototype === false || (prototype !== null && Object.getPrototypeOf(prototype) !== null)) {
    throw new TypeError(
      `${call} takes its options as an object, { ${known.join(", ")} }, but got ${show(options)}`,
    );
  }
  for (const key in options) {
    if (!known.includes(key))
      throw new TypeError(
        withAdvice(
          `${call} has no option \`${key}\`; it has ${known.join(", ")}`,
          didYouMean(spellingOfOption(key, known)) ?? didYouMean(nearest(key, known)),
        ),
      );
  }
  return options;
}

export function isPromiseLike(value: unknown): value is PromiseLike<unknown> {
  return typeof (value as Partial<PromiseLike<unknown>> | null | undefined)?.then === "function";
}

/** For calls that hold some state while `fn` runs, and so cannot let other code run in between. */
export function requireSynchronous(fn: unknown, call: string, instead: string): void {
  requireFunction(fn, call);
  if ((fn as object).constructor?.name === "AsyncFunction") throw notSynchronous(call, instead);
}

export function notSynchronous(call: string, instead: string): TypeError {
  return new TypeError(`${call} cannot take an async function: it would end at the first await. ${instead}`);
}

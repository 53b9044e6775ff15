import {
  type MacroValue,
  requireMacroValue,
  type Source,
  type Tunables,
  tunablesOf,
  withValues,
} from "../../compiler/index.ts";
import { compileVariant, type ObjectCode, session, targetOf } from "../../runtime/index.ts";
import { show } from "../../support/validate.ts";

/** Values for a source's macros and constants, by name: `{ TILE: 32, REAL: "double" }`. */
export type Macros = Readonly<Record<string, MacroValue>>;

export type Values = ReadonlyMap<string, MacroValue>;

/** How many variants of a module are kept at hand. An older one is loaded again when it is needed. */
const MOST_KEPT = 32;

const tunables = new WeakMap<ObjectCode, Tunables>();

/** What the source of some code has to tune. Undefined if it has no source. */
export function tunablesIn({ lineage: [root] }: ObjectCode): Tunables | undefined {
  if (root.origin && !tunables.has(root))
    tunables.set(root, tunablesOf(root.origin.source, targetOf(session.device())));
  return tunables.get(root);
}

export function readMacros(macros: Macros): Values {
  if (typeof macros !== "object" || macros === null || Symbol.iterator in macros)
    throw new TypeError(`with() takes an object, such as { TILE: 32 }, but got ${show(macros)}`);
  return new Map(Object.entries(macros).map(([name, value]) => [name, requireMacroValue(value, name)]));
}

/** `TILE = 32, REAL = double`. */
export function labelOf(values: Iterable<[string, MacroValue]>): string {
  return Array.from(values, ([name, value]) => `${name} = ${value}`).join(", ");
}

function compile(base: ObjectCode, values: Values): ObjectCode {
  const [root] = base.lineage;
  const source = withValues(root.origin?.source as Source, tunablesIn(root) as Tunables, values);
  const label = labelOf(values);
  const code = compileVariant(base, session.device(), { source, label, macros: values });
  const headline = (warning: string): string => warning.split("\n")[0];
  const known = new Set(root.compilation.warnings.map(headline));
  for (const warning of code.compilation.warnings)
    if (!known.has(headline(warning))) session.hooks.notice(`Warning: With ${label}: ${warning}`);
  return code;
}

/** The variants that have been made of one module, the most recently used last. */
export class Variants<Variant> {
  readonly #base: ObjectCode;
  readonly #wrap: (code: ObjectCode, values: Values) => Variant;
  readonly #kept = new Map<string, { code: ObjectCode; variant: Variant }>();

  constructor(base: ObjectCode, wrap: (code: ObjectCode, values: Values) => Variant) {
    this.#base = base;
    this.#wrap = wrap;
  }

  get(values: Values): Variant {
    const key = JSON.stringify(
      Array.from(values, ([name, value]) => `${name} ${typeof value} ${value}`).sort(),
    );
    let entry = this.#kept.get(key);
    if (!entry || entry.code.disposed) {
      const code = compile(this.#base, values);
      entry = { code, variant: this.#wrap(code, values) };
      this.#makeRoom();
    }
    this.#kept.delete(key);
    this.#kept.set(key, entry);
    return entry.variant;
  }

  /** A `__device__` variable of a variant's own may hold what its kernels have computed, so such a variant stays. */
  #makeRoom(): void {
    for (const [key, { code }] of this.#kept) {
      if (this.#kept.size < MOST_KEPT) return;
      const hasState = code.compilation.variables.some(
        (one) => one.space === "global" && code.homeOf(one) === code,
      );
      if (code.disposed || (!hasState && code.unload())) this.#kept.delete(key);
    }
  }
}

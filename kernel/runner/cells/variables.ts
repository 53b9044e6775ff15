import type { Binding, SplitCell } from "../../language/index.ts";

/** A cell that can be run again to make a definition, with no other effect. */
export interface Recipe {
  cell: number;
  source: string;
  language: SplitCell["language"];
  /** Rises with each recipe, so that they can be run in their first order. */
  order: number;
}

/** A top-level name. Its value is `globalThis[key]`. */
export interface Variable {
  name: string;
  key: string;
  cell: number;
  /** How to make `made`. It is of use only while the variable still holds that. */
  recipe?: Recipe;
  made?: unknown;
}

const variables = new Map<string, Variable>();
/** The running cell's bindings, with their values before it, and those of them that it has declared. */
const running = {
  pending: [] as { binding: Binding; cell: number; before: unknown }[],
  declared: [] as Variable[],
};
let recipes = 0;

let builtIns = new Set<string>();

/** Call once the globals that every notebook has are in place. */
export function noteBuiltIns(): void {
  builtIns = new Set(Object.getOwnPropertyNames(globalThis));
}

export function valueAt(key: string): unknown {
  // A getter that a cell installed is not ours to run.
  return Object.getOwnPropertyDescriptor(globalThis, key)?.value;
}

export function recipeOf(cell: number, source: string, language: Recipe["language"]): Recipe {
  return { cell, source, language, order: recipes++ };
}

export function allVariables(): Variable[] {
  const known = [...variables.values()].filter(({ key }) => Object.hasOwn(globalThis, key));
  const knownKeys = new Set(known.map(({ key }) => key));
  // Keys that start with `$` are the compiler's.
  const undeclared = Object.keys(globalThis).filter(
    (key) => !knownKeys.has(key) && !builtIns.has(key) && !key.startsWith("$"),
  );
  return [...known, ...undeclared.map((key) => ({ name: key, key, cell: 0 }))];
}

/** Every top-level name with its value, those that the running cell has set so far among them. */
export function* namedValues(): Iterable<readonly [string, unknown]> {
  for (const { name, key } of variables.values()) yield [name, valueAt(key)];
  for (const { binding } of running.pending)
    if (!variables.has(binding.name)) yield [binding.name, valueAt(binding.key)];
}

export function setVariable(variable: Variable, value: unknown): void {
  Object.defineProperty(globalThis, variable.key, {
    value,
    writable: true,
    enumerable: true,
    configurable: true,
  });
  note(variable);
}

function note(variable: Variable): void {
  if (variable.recipe) variable.made = valueAt(variable.key);
  variables.set(variable.name, variable);
  running.declared.push(variable);
}

/** False for one that its own cell went on to replace, as in `fib = memoize(fib)`. */
function isAsDeclared({ name, key, kind, source }: Binding): boolean {
  if (source === undefined) return false;
  if (kind === "import") return true;
  const value = valueAt(key);
  if (typeof value !== "function") return false;
  const ownName = /=\s*(?:async\s+)?(?:function|class)[\s*]+([\w$]+)/.exec(source)?.[1];
  return [name, key, ownName].includes(Object.getOwnPropertyDescriptor(value, "name")?.value ?? name);
}

/** Call before running code that declares `bindings`. */
export function expectBindings(bindings: Binding[], cell: number): void {
  running.pending = bindings.map((binding) => ({ binding, cell, before: valueAt(binding.key) }));
}

/** What the running cell's top-level `using` declarations hold so far, the last first. */
export function heldByUsing(): unknown[] {
  const held = running.pending.filter(
    ({ binding, before }) => binding.kind === "using" && valueAt(binding.key) !== before,
  );
  return held.map(({ binding }) => valueAt(binding.key)).reverse();
}

/** Call after that code has run. Of a cell that did not `complete`, only the names that changed were declared. */
export function settleBindings(complete: boolean): void {
  for (const { binding, cell, before } of running.pending.splice(0)) {
    const { name, key, line, source } = binding;
    if (!complete && Object.is(valueAt(key), before)) continue;
    // The blank lines keep the line numbers of stack traces.
    const recipe = isAsDeclared(binding)
      ? recipeOf(cell, "\n".repeat(line - 1) + source, "typescript")
      : undefined;
    note({ name, key, cell, recipe });
  }
}

/** The variables that were declared since the last call. */
export function takeDeclared(): Variable[] {
  return running.declared.splice(0);
}

/** A `%%cuda --header` cell defines no variable, but the kernels after it may need it. */
export const headerRecipes: Recipe[] = [];

// A compiled cell does not spell every variable as it was typed. esbuild makes `n2` of an `n` that hides
// another, and a cell's own `performance` is `performance$`.
import { allVariables } from "../cells/variables.ts";

const IDENTIFIER = /[\p{ID_Start}$_][\p{ID_Continue}$]*/gu;

/** The typed name of each respelt one. */
export type Respellings = ReadonlyMap<string, string>;

export function respellings(typed: string, compiled: string): Respellings {
  const known = new Set(typed.match(IDENTIFIER));
  const found = new Map<string, string>();
  for (const name of new Set(compiled.match(IDENTIFIER))) {
    let stem = name;
    while (!known.has(stem) && /.[\d$]$/.test(stem)) stem = stem.slice(0, -1);
    if (stem !== name && known.has(stem)) found.set(name, stem);
  }
  return found;
}

/** Code in which the names of `expression` mean what they do in the cell as it was typed. */
export function inTypedNames(expression: string, names: Respellings): string {
  const used = new Set(expression.match(IDENTIFIER));
  const globals = allVariables().flatMap(({ name, key }) => (key === name ? [] : [[key, name] as const]));
  const spellings = new Map<string, string[]>();
  for (const [spelling, name] of new Map([...globals, ...names]))
    if (used.has(name)) spellings.set(name, [...(spellings.get(name) ?? []), spelling]);
  if (spellings.size === 0) return expression;
  const accessors = Array.from(spellings, ([name, all]) => {
    // The inner of two variables has the higher number. One that is out of scope throws.
    const inner = all.sort((a, b) => b.localeCompare(a, "en", { numeric: true }));
    const first = (use: (spelling: string) => string): string =>
      `{ ${inner.map((each) => `try { ${each}; ${use(each)} } catch {}`).join(" ")} ${use(name)} }`;
    return `get ${name}() ${first((each) => `return ${each}`)}, set ${name}($value) ${first((each) => `${each} = $value; return`)}`;
  });
  return `with ({ __proto__: null, ${accessors.join(", ")} }) {\n${expression}\n}`;
}

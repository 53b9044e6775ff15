// JavaScript values as the debugger shows them. No getter or proxy of the user's is run.
import { types } from "node:util";
import { type Glance, glanceAt } from "../../cuda/index.ts";
import { formatCount } from "../../support/format.ts";
import { allVariables, namedValues, valueAt } from "../cells/variables.ts";
import { bundleOf } from "../output/bundle.ts";
import { inspectWithinLimit } from "../output/inspect.ts";
import { type Entry, scopeOf, textView, type View } from "./stop.ts";

const BRIEF = { depth: 1, breakLength: Infinity, compact: 3, maxArrayLength: 10, maxStringLength: 200 };
const FIRST_VALUES = 8;
const RICH_ROWS = 30;

/** The part of an array that has this shape, from the element `first` on. */
function partOf(glance: Glance, first: number, shape: readonly number[]): View {
  const [length = 1, ...inner] = shape;
  const stride = inner.reduce((product, each) => product * each, 1);
  return {
    length,
    text() {
      const count = Math.min(length * stride, FIRST_VALUES);
      return [...glance.read(first, count), ...(count < length * stride ? ["…"] : [])].join(", ");
    },
    items(start, count) {
      const views =
        inner.length === 0
          ? glance.read(first + start, count).map(textView)
          : Array.from({ length: count }, (_, row) => partOf(glance, first + (start + row) * stride, inner));
      return views.map((view, index) => [`[${start + index}]`, view]);
    },
  };
}

function arrayView(glance: Glance): View {
  const { dtype, shape, headline } = glance;
  const type = `${dtype}[${shape.join(", ")}]`;
  const members = (): Entry[] => [
    ["dtype", textView(dtype)],
    ["shape", textView(`[${shape.join(", ")}]`)],
    ["memory", textView(headline)],
  ];
  const obstacle = glance.obstacle();
  if (obstacle) return { text: () => `${type} (${obstacle})`, members };
  const whole = partOf(glance, 0, shape);
  const { length = 0 } = whole;
  const rows = (): string[] => [
    ...(whole.items?.(0, Math.min(length, RICH_ROWS)) ?? []).map(([name, row]) => `${name} ${row.text()}`),
    ...(length > RICH_ROWS ? [`… ${formatCount(length - RICH_ROWS)} more`] : []),
  ];
  return {
    ...whole,
    members,
    text: () => `${type} ${whole.text()}`,
    bundle: () => ({
      "text/plain": [headline, ...rows()].join("\n"),
    }),
  };
}

function property(object: object, key: string | number): View {
  const descriptor = Object.getOwnPropertyDescriptor(object, key);
  return descriptor?.get ? textView("(getter)") : viewOf(descriptor?.value);
}

function numbered(length: number, item: (index: number) => View): Partial<View> {
  const items = (start: number, count: number): Entry[] =>
    Array.from({ length: count }, (_, index) => [`[${start + index}]`, item(start + index)]);
  return { length, items };
}

function partsOf(value: object): Partial<View> {
  if (types.isProxy(value) || types.isModuleNamespaceObject(value)) return {};
  if (Array.isArray(value) || types.isTypedArray(value))
    return numbered(value.length, (index) => property(value, index));
  if (types.isMap(value) || types.isSet(value)) {
    let all: unknown[] | undefined;
    return numbered(value.size, (index) => {
      all ??= [...(types.isMap(value) ? Map.prototype.entries : Set.prototype.values).call(value)];
      return viewOf(all[index]);
    });
  }
  const keys = types.isNativeError(value) ? Object.getOwnPropertyNames(value) : Object.keys(value);
  return keys.length > 0 ? { members: () => keys.map((key) => [key, property(value, key)]) } : {};
}

export function viewOf(value: unknown): View {
  const held = { value };
  const glance = glanceAt(value);
  if (glance) return { ...arrayView(glance), held };
  const parts = Object(value) === value ? partsOf(value as object) : {};
  return { ...parts, held, text: () => inspectWithinLimit(value, BRIEF), bundle: () => bundleOf(value) };
}

function notebookVariables(): Entry[] {
  const values = new Map(allVariables().map(({ name, key }) => [name, valueAt(key)]));
  // The running cell's, as far as it has come.
  for (const [name, value] of namedValues()) if (value !== undefined) values.set(name, value);
  return Array.from(values, ([name, value]) => [name, viewOf(value)]);
}

/** JupyterLab knows this scope by its name. */
export const GLOBALS: Entry = scopeOf("Globals", notebookVariables);

import type { DebugProtocol } from "@vscode/debugprotocol";
import { formatCount, messageOf } from "../../support/format.ts";
import { type Entry, textView, type View } from "./stop.ts";

/** JupyterLab asks for all parts at once, so a longer list comes as ranges. */
const PAGE = 100;
const MOST_ENTRIES = 1_000;
const MOST_REFERENCES = 50_000;
const LONGEST_TEXT = 500;

/** Which parts a request asks for. */
export type Selection = Pick<DebugProtocol.VariablesArguments, "filter" | "start" | "count">;

/** The parts of `view` from `first` on, or ranges of them if they are many. */
function numberedParts(view: View, first: number, length: number): Entry[] {
  if (length <= PAGE) return view.items?.(first, length) ?? [];
  let step = PAGE;
  while (length > step * PAGE) step *= PAGE;
  return Array.from({ length: Math.ceil(length / step) }, (_, index) => {
    const [start, count] = [first + index * step, Math.min(step, length - index * step)];
    const members = (): Entry[] => numberedParts(view, start, count);
    return [`[${start} … ${start + count - 1}]`, { text: () => "", members }];
  });
}

function partsOf(view: View, { filter, start = 0, count = 0 }: Selection): Entry[] {
  const { length = 0 } = view;
  if (filter !== "named" && length > 0 && count > 0)
    return view.items?.(start, Math.max(0, Math.min(count, length - start, MOST_ENTRIES))) ?? [];
  const members = filter === "indexed" ? [] : (view.members?.() ?? []);
  const shown = members.slice(start, start + Math.min(count || MOST_ENTRIES, MOST_ENTRIES));
  const left = count > 0 ? 0 : members.length - start - shown.length;
  if (left > 0) shown.push(["…", textView(`${formatCount(left)} more`)]);
  return filter === "named" ? shown : [...shown, ...numberedParts(view, 0, length)];
}

/** One line, whatever the value does when it is looked at. */
function lineOf(view: View): string {
  try {
    const text = view.text().replace(/\s*\n\s*/g, " ");
    return text.length > LONGEST_TEXT ? `${text.slice(0, LONGEST_TEXT - 1)}…` : text;
  } catch (error) {
    return `(it cannot be shown: ${messageOf(error).split("\n")[0]})`;
  }
}

/** Apart from its caller, so that it holds no value: a look at the variables must not keep device memory alive. */
function finderOf(parent: () => View, selection: Selection, name: string): () => View {
  return () => partsOf(parent(), selection).find(([each]) => each === name)?.[1] ?? textView("");
}

/** The numbers by which the front end asks for a value's parts. Each stands for the way to that value. */
export class References {
  readonly #finders = new Map<number, () => View>();
  #last = 0;

  /** 0 if `view`, which `find` gives, has no parts. */
  add(view: View, find: () => View): number {
    if (!view.members && !view.length) return 0;
    this.#finders.delete(++this.#last - MOST_REFERENCES);
    this.#finders.set(this.#last, find);
    return this.#last;
  }

  partsAt(reference: number, selection: Selection): DebugProtocol.Variable[] {
    const find = this.#finders.get(reference);
    if (!find) throw new Error("That value is from before the code ran on.");
    return this.partsOf(find, selection);
  }

  /** No `type` is given, since JupyterLab's tree would show it in place of the value. */
  partsOf(find: () => View, selection: Selection): DebugProtocol.Variable[] {
    return partsOf(find(), selection).map(([name, view]) => ({
      name,
      value: lineOf(view),
      variablesReference: this.add(view, finderOf(find, selection, name)),
      indexedVariables: view.length,
    }));
  }

  clear(): void {
    this.#finders.clear();
  }
}

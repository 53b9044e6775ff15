// The frames of stopped TypeScript.
import type { Debugger } from "node:inspector";
import { failureOf } from "../errors/failure.ts";
import { shownName } from "../errors/stack.ts";
import { allowingTermination } from "../interrupts/main-thread.ts";
import { evaluateOn, fetchValue } from "./inspector.ts";
import type { LoadedScript } from "./loaded-script.ts";
import { inTypedNames } from "./names.ts";
import { type Entry, type Frame, scopeOf } from "./stop.ts";
import { GLOBALS, viewOf } from "./values.ts";

/** The compiler's variables, and esbuild's for `using`. */
const ADDED_NAME =
  /^(\$(cell|run|(hoist|using)\d+)|_(stack|error|hasError|promise)?\d*|__(using|callDispose|knownSymbol|typeError))$/;

const SCOPE_NAMES: Record<string, string> = {
  block: "Locals",
  catch: "Locals",
  local: "Locals",
  closure: "Closure",
  module: "Module",
};

export const TOP_LEVEL = "(top level)";

/** One of the user's frames. */
export interface Call {
  frame: Debugger.CallFrame;
  script: LoadedScript;
  line: number;
}

/** The inspector's scopes are copies, which an assignment by the user would leave behind. They give only the names. */
function variablesOf({ frame, script }: Call, names: string[]): Entry[] {
  return names.flatMap((name): Entry[] => {
    const { value, threw } = evaluateOn(frame, name);
    const shown = script.names().get(name) ?? name;
    return threw || (name === "this" && value === undefined) ? [] : [[shown, viewOf(value)]];
  });
}

function scopesOf(call: Call): Entry[] {
  const { frame, script } = call;
  const groups = new Map<string, string[]>([["Locals", frame.this.type === "undefined" ? [] : ["this"]]]);
  const seen = new Set<string>();
  for (const { type, object } of frame.scopeChain) {
    const group = SCOPE_NAMES[type];
    if (!group) continue;
    for (const name of Object.keys(fetchValue(object) as object)) {
      const typed = script.names().get(name) ?? name;
      if (ADDED_NAME.test(name) || seen.has(typed)) continue;
      seen.add(typed);
      groups.set(group, [...(groups.get(group) ?? []), name]);
    }
  }
  const filled = [...groups].filter(([, names]) => names.length > 0);
  return [...filled.map(([group, names]) => scopeOf(group, () => variablesOf(call, names))), GLOBALS];
}

export function frameOf(call: Call): Frame {
  const { frame, script, line } = call;
  const name = shownName(frame.functionName) ?? "(anonymous)";
  return {
    name: script.isTopLevel(frame) ? TOP_LEVEL : (script.names().get(name) ?? name),
    source: script.source,
    line,
    scopes: () => scopesOf(call),
    evaluate(expression) {
      const { value, threw } = allowingTermination(() =>
        evaluateOn(frame, inTypedNames(expression, script.names())),
      );
      if (!threw) return viewOf(value);
      const { ename, evalue } = failureOf(value);
      throw new Error(`${ename}: ${evalue}`);
    },
  };
}

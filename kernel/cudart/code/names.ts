// The variable that holds what a call makes.
import { escapeRegExp } from "../../support/format.ts";
import type { Frame } from "./sites.ts";
import { variableIn } from "./source-text.ts";

const ASSIGNED = /([A-Za-z_][\w.>[\]-]*)\s*=\s*(?:\([\w\s*]+\)\s*|\w+_cast\s*<[^()]*>\s*\(\s*)?(?:\w+::)*$/;
const CONTAINERS = /\b(?:device|universal)_vector\s*<[^;()]*>\s*([^;]*)/;

/** Thrust allocates for a vector in its constructor. */
function containerAt(frame: Frame): string | undefined {
  const declarators = CONTAINERS.exec(frame.text.line(frame.line))?.[1] ?? "";
  const names = [...declarators.replace(/\([^()]*\)|\{[^{}]*\}/g, "").matchAll(/(?:^|,)\s*(\w+)/g)];
  return frame.pick(names, "vector")?.[1];
}

/** What the caller of a helper function calls the helper's variable `name`. */
function nameInCaller(name: string, inner: Frame, outer: Frame): string | undefined {
  const helper = inner.function.replace(/<.*|.*::/g, "");
  const definition = inner.text.functionAt(inner.line, helper);
  const call = definition && outer.written(helper);
  if (!call) return undefined;
  const index = definition.parameters.indexOf(name);
  if (index >= 0) return variableIn(call.args[index] ?? "");
  const returned = [...definition.rest.matchAll(/\breturn\b([^;]*);/g)].map(([, value]) => variableIn(value));
  return returned.includes(name) ? ASSIGNED.exec(call.before)?.[1] : undefined;
}

/** `frames` are those of the user's code, innermost first. The result is the call's first argument. */
export function nameOfResult(callName: string, frames: Frame[]): string | undefined {
  if (frames.length === 0) return undefined;
  const written = frames[0].written(callName);
  if (!written) return containerAt(frames[0]);
  let name = variableIn(written.args[0]);
  for (let depth = 1; name && depth < frames.length; depth++) {
    const outer = nameInCaller(name, frames[depth - 1], frames[depth]);
    if (!outer) break;
    name = outer;
  }
  return name;
}

/** A pattern for a function as the source may spell it. CUDA's headers turn some short names into longer ones. */
export function calleePattern(name: string): string {
  const aliases: Record<string, string> = {
    cudaHostAlloc: "cudaMallocHost",
    cudaEventCreateWithFlags: "cudaEventCreate",
    cudaMallocFromPoolAsync: "cudaMallocAsync",
  };
  return `\\b(?:${escapeRegExp(name)}|${aliases[name] ?? "(?!)"})(?:\\s*<[^<>;()]*>)?`;
}

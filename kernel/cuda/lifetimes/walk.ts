import { types } from "node:util";
import type { Resource } from "../../ledger/index.ts";
import { resourceBehind } from "../../runtime/index.ts";
import { resourceOf } from "./handle.ts";

export interface Sighting {
  resource: Resource;
  /** How it was reached: `x`, `buffers[3]`, `state.grid`. */
  path: string;
  /** What is there: its public object, a view, or a typed array over it. */
  value: object;
}

/** `[key, value]` for what an object plainly holds. No getter or proxy trap runs. */
function* membersOf(value: object): Iterable<[string, unknown]> {
  if (types.isProxy(value) || ArrayBuffer.isView(value) || value === globalThis) return;
  if (types.isMap(value)) {
    for (const [key, member] of Map.prototype.entries.call(value)) {
      yield [typeof key === "object" ? ".get(…)" : `.get(${JSON.stringify(String(key))})`, member];
    }
  } else if (types.isSet(value)) {
    for (const member of Set.prototype.values.call(value)) yield ["[…]", member];
  } else if (Array.isArray(value)) {
    for (let i = 0; i < value.length; i++) yield [`[${i}]`, Object.getOwnPropertyDescriptor(value, i)?.value];
  } else {
    for (const key of Object.keys(value))
      yield [`.${key}`, Object.getOwnPropertyDescriptor(value, key)?.value];
  }
}

/**
 * The resources that `roots` hold, directly or in arrays, objects, maps and sets, nearest first.
 * A container is given up after `patience` members in a row that hold no resource themselves.
 */
export function* resourcesIn(
  roots: Iterable<readonly [string, unknown]>,
  limits: { depth: number; patience: number },
): Iterable<Sighting> {
  const seen = new Set<unknown>();
  let level: [string, object][] = [];
  const visit = (path: string, value: unknown): Resource | undefined => {
    if (typeof value !== "object" || value === null) return undefined;
    const resource = resourceOf(value) ?? resourceBehind(value);
    if (!resource && !seen.has(value)) level.push([path, value]);
    seen.add(value);
    return resource;
  };

  for (const [path, value] of roots) {
    const resource = visit(path, value);
    if (resource) yield { resource, path, value: value as object };
  }
  for (let depth = 0; depth < limits.depth && level.length > 0; depth++) {
    const containers = level;
    level = [];
    for (const [path, container] of containers) {
      let misses = 0;
      for (const [key, member] of membersOf(container)) {
        const resource = visit(path + key, member);
        if (resource) yield { resource, path: path + key, value: member as object };
        misses = resource ? 0 : misses + 1;
        if (misses > limits.patience) break;
      }
    }
  }
}

import { describe, type Execution, isEarlierRun, type Ledger, type Resource } from "../../ledger/index.ts";
import { sessionOf } from "../../runtime/index.ts";
import { plural } from "../../support/format.ts";
import type { ArrayRegion } from "./dtypes.ts";
import type { RandomRange } from "./random.ts";

// Two calls of `cuda.random` with no seed give equal arrays, with which a kernel that computes A + A passes for A + B.
// The values are promised, so the user is told. It is no warning, since strict checks would throw that.

const REMEMBERED = 16;

/** The latest arrays that were made with no seed. Equal keys mean equal values. */
const unseeded = new WeakMap<Ledger, { key: string; resource: Resource }[]>();
let toldIn: Execution | undefined;

/** Whether the running line assigns to the variable that holds an array from another cell. */
function isBeingReplaced({ name, createdIn }: Resource, execution: Execution): boolean {
  const line = execution.source?.split("\n")[execution.cursor.line - 1] ?? "";
  const assigned = Array.from(line.matchAll(/([\w$]+)\s*=(?![=>])/g), ([, variable]) => variable);
  return createdIn !== execution && name !== undefined && assigned.includes(name);
}

/** Call with each new array of random values. */
export function noteRandom({ resource, layout }: ArrayRegion, range: RandomRange): void {
  const { seed, distribution = "uniform", low = 0, high, mean = 0, std = 1 } = range;
  if (seed !== undefined || layout.length === 0) return;
  const session = sessionOf(resource);
  const { execution } = session;
  const key = [layout.dtype, layout.length, distribution, low, high, mean, std].join();
  // An array from an earlier run of this cell is about to be replaced.
  const others = (unseeded.get(resource.ledger) ?? []).filter(
    (each) => each.resource.alive && !isEarlierRun(each.resource.createdIn, execution),
  );
  const twin = others.find((each) => each.key === key)?.resource;
  unseeded.set(resource.ledger, [...others.slice(1 - REMEMBERED), { key, resource }]);
  if (!twin || toldIn === execution) return;
  session.refreshNames();
  if (isBeingReplaced(twin, execution)) return;
  toldIn = execution;
  session.hooks.notice(
    `cuda.random gave the same ${plural(layout.length, "value")} that it gave ${describe(twin)}, since the seed is 0 ` +
      "unless you give one. For different values, give each array a seed of its own: { seed: 1 }, { seed: 2 }.",
  );
}

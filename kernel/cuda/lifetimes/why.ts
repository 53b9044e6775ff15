import { inspect } from "node:util";
import { describe, formatFate, isUsers, labelOf, type Resource, releaseOne } from "../../ledger/index.ts";
import { destroyContext, session } from "../../runtime/index.ts";
import { plural } from "../../support/format.ts";
import { show } from "../../support/validate.ts";
import { resourceOf } from "./handle.ts";
import { dependentsOf, holdersOf } from "./holders.ts";

/** Why a resource is alive. It holds nothing itself. */
export interface Retention {
  readonly id: number;
  /** Each chain of holders that was found, outermost first. There is none if it is released or unreachable. */
  readonly chains: string[][];
  toString(): string;
}

function retention(id: number, chains: string[][], lines: string[]): Retention {
  const text = { value: () => lines.join("\n") };
  return Object.defineProperties({ id, chains }, { toString: text, [inspect.custom]: text });
}

export function formatChain(chain: string[]): string {
  return chain.join(" → ");
}

/** Undefined for one that was released so long ago that the ledger has forgotten it. */
function resourceWithId(id: unknown, call: string, takes: string): Resource | undefined {
  if (!Number.isSafeInteger(id)) throw new TypeError(`${call} takes ${takes}, but was given ${show(id)}`);
  const { ledger } = session;
  if (!ledger || (id as number) < 1 || (id as number) > ledger.lastId)
    throw new RangeError(`No resource has the id ${id}. cuda.resources() lists what is alive.`);
  for (const resource of ledger.live) if (resource.id === id) return resource;
  return ledger.history.toArray().find((resource) => resource.id === id);
}

function remedy(resource: Resource): string[] {
  if (!isUsers(resource)) return [];
  const { length } = dependentsOf(resource);
  return [
    `cuda.release(${resource.id}) releases it now${length > 0 ? `, with ${plural(length, "resource")} depending on it` : ""}.`,
  ];
}

/**
 * Why a resource is alive: the variable, closure, timer, stored error, view, graph or queued work that holds it, or
 * the line that read its `.address`. Takes the resource, or its id in `cuda.resources()`. If no variable plainly
 * holds it, the JavaScript heap is searched, which can take seconds.
 */
export function why(resourceOrId: { readonly id: number } | number): Retention {
  const id = typeof resourceOrId === "object" ? resourceOrId?.id : resourceOrId;
  const resource =
    resourceOf(resourceOrId) ??
    resourceWithId(id ?? resourceOrId, "why", "a resource, or an id from cuda.resources()");
  if (!resource) return retention(id, [], [`Resource #${id} is not alive.`]);
  const subject = describe(resource);
  if (resource.fate) return retention(id, [], [`${subject} is not alive. ${formatFate(resource.fate)}`]);
  const chains = holdersOf(resource);
  if (chains.length === 0)
    return retention(
      id,
      [],
      [
        `Nothing holds ${subject}, unless the running code does. The end of the cell releases it if nothing does then.`,
        ...remedy(resource),
      ],
    );
  const lines = chains.map((chain) => `  ${formatChain(chain)}`);
  return retention(id, chains, [`What keeps ${subject} alive:`, ...lines, ...remedy(resource)]);
}

/** Releases the resource with this id in `cuda.resources()`, and what depends on it, whatever holds it. Twice is harmless. */
export function release(id: number): void {
  const resource = resourceWithId(id, "release", "an id from cuda.resources()");
  if (!resource?.alive) return;
  if (!isUsers(resource)) {
    const instead = resource.internal
      ? "is Warpbook's own, and ends with its context"
      : "belongs to a pool, whose trim() frees it";
    throw new RangeError(`${labelOf(resource)} ${instead}`);
  }
  if (resource === resource.context) destroyContext(resource.context, "release");
  else releaseOne(resource, "release");
}

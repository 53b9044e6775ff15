import { getHeapStatistics } from "node:v8";
import { inPlace, isUsers, labelOf, NOUNS, type Resource } from "../../ledger/index.ts";
import { freeHostBytes, resourceBehind, sessionOf } from "../../runtime/index.ts";
import { formatBytes, plural } from "../../support/format.ts";
import { collectGarbage } from "../../support/garbage.ts";
import { groupBy } from "../../support/lists.ts";
import { once } from "../../support/once.ts";
import { ownerOf } from "./handle.ts";
import { retainersOf } from "./heap/retainers.ts";
import { A_TYPED_ARRAY, A_VIEW, type Chain } from "./heap/words.ts";
import { resourcesIn, type Sighting } from "./walk.ts";

/** A snapshot cannot be interrupted, and V8 can need forty times the heap's size for it. */
const LARGEST_HEAP_BYTES = 64 * 2 ** 20;
const SNAPSHOT_BYTES_PER_BYTE = 40;
const LIMITS = { depth: 6, patience: 100 };
const MOST_FOLLOWED = 3;

/** The user's resources that need it. A pool's arrays need it through their blocks. */
export function dependentsOf(resource: Resource): Resource[] {
  if (resource.kind === "context")
    return [...resource.ledger.live].filter(
      (each) => each.context === resource && each !== resource && isUsers(each),
    );
  return [...(resource.dependents ?? [])].flatMap((each) => (isUsers(each) ? [each] : dependentsOf(each)));
}

/** A kernel loads again wherever it is launched, so its module keeps no context. */
function keepersOf(resource: Resource): Resource[] {
  return dependentsOf(resource).filter(({ kind }) => kind !== "module");
}

function rawHolder({ exposed, addressRead, origin }: Resource): string | undefined {
  if (!exposed) return undefined;
  if (addressRead)
    return `its \`.address\` was read${inPlace(addressRead)}, and a kernel may still use that number`;
  return origin
    ? `C++ code has it, from ${origin}, and has not released it`
    : "its raw handle was given out, as cuda.driver does, and may still be in use";
}

/** What keeps it whatever JavaScript can reach. */
function ledgerHolders(resource: Resource): Chain[] {
  const { context, ledger } = resource;
  return [
    rawHolder(resource),
    resource === context && context.primary && "it is the primary context, which lasts until a reset",
    resource === context &&
      ledger.contexts.stack.includes(context) &&
      "it was pushed, and has not been popped",
    resource.internal && "it is Warpbook's own, and ends with its context",
    resource.kind === "block" &&
      `it belongs to ${labelOf(resource.needs[0])}, whose trim() frees its unused blocks`,
  ].flatMap((holder) => (holder ? [[holder]] : []));
}

function queuedWork(resource: Resource): Chain[] {
  return resource.busyQueues().map((queue) => {
    const ticket = queue === resource.queue ? resource.ticket : (resource.otherUses?.get(queue) as number);
    const latest = queue.unfinished().at(ticket - queue.submitted - 1);
    const { kind, label } = latest?.work ?? {};
    const what = latest
      ? `: ${kind === "kernel" ? `the launch of \`${label}\`` : `the ${label}`}${inPlace(latest)}`
      : "";
    return [`queued work on ${labelOf(queue)} that has not been seen to finish${what}`];
  });
}

function chainOfSighting({ resource, path, value }: Sighting): Chain {
  const variable = `variable \`${path}\``;
  if (resourceBehind(value)) return [variable, A_TYPED_ARRAY];
  return value === ownerOf(resource) || resource.contents === undefined ? [variable] : [variable, A_VIEW];
}

function withKeepers(resource: Resource): Resource[] {
  return [resource, ...keepersOf(resource).slice(0, MOST_FOLLOWED).flatMap(withKeepers)];
}

/** The chains that keep a live resource alive. There is none if nothing can reach it. */
export function holdersOf(resource: Resource, largestHeap: number = LARGEST_HEAP_BYTES): Chain[] {
  const source = sessionOf(resource).hooks.variables;
  const variables = [...(source?.() ?? [])];
  const sightings = groupBy(resourcesIn(variables, LIMITS), (sighting) => sighting.resource);

  const searchHeap = once((): ((wanted: Resource) => Chain[]) => {
    const limit = Math.min(largestHeap, freeHostBytes() / SNAPSHOT_BYTES_PER_BYTE);
    // An earlier search leaves much garbage.
    if (getHeapStatistics().used_heap_size > limit) collectGarbage();
    const heapBytes = getHeapStatistics().used_heap_size;
    if (heapBytes > limit) {
      const size = formatBytes(heapBytes);
      return () => [
        [
          `perhaps a closure, a timer or a stored error: the JavaScript heap (${size}) was too large to search`,
        ],
      ];
    }
    const owners = [...new Set(withKeepers(resource).flatMap((each) => ownerOf(each) ?? []))];
    const chains = retainersOf(owners, variables);
    return (wanted) => chains[owners.indexOf(ownerOf(wanted) as object)] ?? [];
  });

  const holders = (held: Resource): Chain[] => {
    const [seen, keepers] = [sightings.get(held) ?? [], keepersOf(held)];
    const more = (count: number, noun: string): Chain[] =>
      count > MOST_FOLLOWED ? [[plural(count - MOST_FOLLOWED, `more ${noun}`)]] : [];
    const role = held.kind === "context" || held.kind === "pool" ? "is in it" : "uses it";
    const plain = [
      ...seen.slice(0, MOST_FOLLOWED).map(chainOfSighting),
      ...more(seen.length, "variable"),
      ...ledgerHolders(held),
      ...keepers.slice(0, MOST_FOLLOWED).flatMap((keeper) => {
        const link = `${NOUNS[keeper.kind]} #${keeper.id}, which ${role}`;
        return source
          ? holders(keeper)
              .slice(0, 1)
              .map((chain) => [...chain, link])
          : [[link]];
      }),
      ...more(keepers.length, "resource"),
    ];
    if (!source)
      return [["nothing has released it, and only a notebook releases what nothing can reach"], ...plain];
    return plain.length > 0 || !ownerOf(held) ? plain : searchHeap()(held);
  };
  return [...holders(resource), ...queuedWork(resource)];
}

import type { Resource } from "../ledger/index.ts";

/**
 * What variables held when the last cell ended, and hold no longer. Only the collection at the end of this
 * cell can tell for certain that nothing else does.
 */
export function leaving(wasInSight: ReadonlySet<Resource>, inSight: ReadonlySet<Resource>): Set<Resource> {
  const isKept = (resource: Resource): boolean =>
    inSight.has(resource) ||
    resource.exposed ||
    [...(resource.dependents ?? [])].some((dependent) => !wasInSight.has(dependent) || isKept(dependent));
  return new Set([...wasInSight].filter((resource) => resource.alive && !isKept(resource)));
}

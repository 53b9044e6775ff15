import { isEarlierRun, type Resource } from "../ledger/index.ts";

/**
 * What the running cell has replaced: variables held it when the last cell ended, and hold it no longer. Only the
 * collection at the end of this cell can tell for certain that nothing else does.
 */
export function leaving(wasInSight: ReadonlySet<Resource>, inSight: ReadonlySet<Resource>): Set<Resource> {
  const isKept = (resource: Resource): boolean =>
    inSight.has(resource) ||
    resource.exposed ||
    [...(resource.dependents ?? [])].some((dependent) => !wasInSight.has(dependent) || isKept(dependent));
  const dropped = [...wasInSight].filter((resource) => resource.alive && !isKept(resource));
  if (dropped.length === 0) return new Set();
  const names = new Set(Array.from(inSight, ({ name }) => name));
  return new Set(
    dropped.filter(
      ({ name, createdIn, ledger }) => names.has(name) || isEarlierRun(createdIn, ledger.session.execution),
    ),
  );
}

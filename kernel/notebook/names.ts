import { resourcesIn } from "../cuda/index.ts";
import type { Resource } from "../ledger/index.ts";

/** The notebook's top-level names, with their values as they are now. */
export type NameSource = () => Iterable<readonly [name: string, value: unknown]>;

/** Enough for lists and records of arrays, without reading through a notebook's bulk data. */
const LIMITS = { depth: 3, patience: 24 };

/** Names resources after the variables that hold them, and gives those that some variable does. */
export function nameResources(source: NameSource): Set<Resource> {
  const paths = new Map<Resource, string>();
  for (const { resource, path } of resourcesIn(source(), LIMITS)) {
    // A name sticks for as long as it is true.
    if (!paths.has(resource) || path === resource.name) paths.set(resource, path);
  }
  for (const [resource, path] of paths) {
    if (!resource.named && !resource.internal && resource.kind !== "module") resource.name = path;
  }
  return new Set(paths.keys());
}

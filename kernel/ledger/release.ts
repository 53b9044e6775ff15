import { performance } from "node:perf_hooks";
import { CudaError, STICKY_ERRORS } from "../driver/index.ts";
import { critical, enterCritical, leaveCritical } from "../support/critical.ts";
import { messageOf } from "../support/format.ts";
import type { ContextResource } from "./context.ts";
import { describe } from "./describe.ts";
import type { Ledger } from "./ledger.ts";
import type { Queue } from "./queue.ts";
import type { Fate, ReleaseCause, ResourceKind } from "./records.ts";
import type { Resource } from "./resource.ts";

/** Nothing needs a kind that comes before its own. */
const ORDER: readonly ResourceKind[] = [
  "graph",
  "foreign",
  "texture",
  "event",
  "stream",
  "module",
  "cuda-array",
  "device",
  "pinned",
  "block",
  "pool",
  "context",
];

/** At shutdown, device memory that is still held after this long is left to the end of its context. */
const SHUTDOWN_FREES_MS = 600;

/** How the release of one resource went. */
export interface Released {
  resource: Resource;
  ms: number;
  /** There was no time to free it, so it was left to the end of its context. */
  skipped?: boolean;
  error?: unknown;
}

function inOrder(resources: Iterable<Resource>): Resource[] {
  return [...resources].sort((a, b) => ORDER.indexOf(a.kind) - ORDER.indexOf(b.kind) || b.id - a.id);
}

/** What `release` would release, in its order. */
export function releaseOrder(resources: Iterable<Resource>): Resource[] {
  return inOrder(withDependents(resources).keys());
}

/**
 * Releases resources of one ledger, and first all that depends on them. It waits for their work, where
 * an interrupt can reach. It goes on past a failure, and throws all failures at the end. Each step is
 * added to `log`.
 */
export function release(resources: Iterable<Resource>, cause: ReleaseCause, log?: Released[]): void {
  const releasing = withDependents(resources);
  const [first] = releasing.keys();
  if (!first) return;
  const { ledger } = first;
  const failures: unknown[] = [];
  const wasPoisoned = ledger.poison !== undefined;
  const attempt = (step: () => void): unknown => {
    try {
      step();
      return undefined;
    } catch (error) {
      // A fault is news once. After it every call fails, and the memory is lost anyway.
      if (!isSticky(error) || (!wasPoisoned && !failures.some(isSticky))) failures.push(error);
      return error;
    }
  };

  try {
    awaitWork(ledger, releasing.keys());
  } catch (error) {
    if (!isSticky(error)) throw error;
    failures.push(error);
  }
  const fates = new Map<Resource | undefined, Fate>([[undefined, ledger.fateNow(cause)]]);
  for (const root of new Set(releasing.values())) {
    // A reset ends everything, so which context took a resource along is beside the point.
    if (root)
      fates.set(
        root,
        cause === "reset" ? ledger.fateNow(cause) : { ...ledger.fateNow("dependency"), with: describe(root) },
      );
  }
  const order = inOrder(releasing.keys());
  const hurryAt = performance.now() + SHUTDOWN_FREES_MS;
  critical(() => {
    for (const resource of order) if (isContext(resource)) attempt(() => resource.stopwatch.collect());
    for (const resource of order) {
      const fate = fates.get(releasing.get(resource)) as Fate;
      if (!resource.alive) continue;
      const start = performance.now();
      const skipped = cause === "shutdown" && resource.kind === "device" && start > hurryAt;
      const error = attempt(() => (skipped ? ledger.retire(resource, fate) : destroy(resource, fate)));
      // At exit no read can be waited for, and nothing else will get the memory.
      if (cause === "shutdown") ledger.postponed.run(true);
      log?.push({ resource, ms: performance.now() - start, skipped, error });
    }
  });
  throwAll(failures);
}

/** `release` for one resource, with a short way for a pooled array, whose block outlives its work. */
export function releaseOne(resource: Resource, cause: ReleaseCause): void {
  if (resource.fate !== undefined) return;
  if (!leavesWorkToBlock(resource) || resource.dependents?.size) {
    release([resource], cause);
    return;
  }
  enterCritical();
  try {
    destroy(resource, resource.ledger.fateNow(cause));
  } finally {
    leaveCritical();
  }
}

/** Throws nothing, the one failure, or all of them together. */
function throwAll(failures: unknown[]): void {
  if (failures.length === 1) throw failures[0];
  if (failures.length === 0) return;
  const lines = [
    `${failures.length} releases failed; everything else was released`,
    ...failures.map(messageOf),
  ];
  throw new AggregateError(failures, lines.join("\n  "));
}

/** A pool's block takes over an array's unfinished work, if the ledger knows all of that work. */
function leavesWorkToBlock({ traits, exposed }: Resource): boolean {
  return traits.includes("pooled") && !exposed;
}

function isContext(resource: Resource): resource is ContextResource {
  return resource.kind === "context";
}

function isSticky(error: unknown): boolean {
  return error instanceof CudaError && STICKY_ERRORS.has(error.code);
}

/** Each resource to release, with the one that takes it along if it was not asked for itself. */
function withDependents(resources: Iterable<Resource>): Map<Resource, Resource | undefined> {
  const releasing = new Map<Resource, Resource | undefined>();
  for (const resource of resources) if (resource.alive) releasing.set(resource, undefined);
  for (const [resource, root] of releasing) {
    const children = isContext(resource)
      ? [...resource.ledger.live].filter((r) => r.context === resource)
      : [];
    for (const dependent of [...children, ...(resource.dependents ?? [])]) {
      if (!releasing.has(dependent)) releasing.set(dependent, root ?? resource);
    }
  }
  return releasing;
}

function awaitWork(ledger: Ledger, resources: Iterable<Resource>): void {
  let blocks = false;
  for (const resource of resources) {
    if (resource.kind === "stream") {
      (resource as Queue).refuseWhileCapturing("released", "Release it after capture() has returned.");
      (resource as Queue).drain();
    } else if (resource.kind !== "event" && !leavesWorkToBlock(resource)) blocks = true;
  }
  // Freeing blocks behind any running kernel, and memory may be in use on another device.
  if (!blocks) return;
  ledger.drainDevice();
  ledger.postponed.run();
}

function destroy(resource: Resource, fate: Fate): void {
  try {
    resource.destroy(resource);
  } finally {
    resource.ledger.retire(resource, fate);
    if (isContext(resource)) resource.defaultQueue.fate = fate;
  }
}

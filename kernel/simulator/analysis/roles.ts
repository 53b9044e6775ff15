import { isCudaHeader } from "../../ptx/index.ts";
import type { Site } from "../engine/observer.ts";

// What an instruction is to the race detector. Numbers, since the hot loop keeps one per site in a typed array.
export const READ = 0;
export const WRITE = 1;
export const STRONG_READ = 2;
export const STRONG_WRITE = 3;
/** An atomic `add`, `inc` or `dec`: until all have happened, the value means nothing. */
export const ACCUMULATE = 4;
/** An atomic `min`, `max`, `and`, `or` or `xor`, which programs rightly skip after a plain look at the value. */
export const REFINE = 5;
/** An atomic `cas` or `exch`: a lock, or a retry loop that starts from a plain read. */
export const EXCHANGE = 6;
export const FENCE = 7;
/** A branch, or a commit of asynchronous copies or a wait for them. */
export const NO_ACCESS = 8;

const ATOMIC_ROLES: Record<string, number> = {
  add: ACCUMULATE,
  inc: ACCUMULATE,
  dec: ACCUMULATE,
  min: REFINE,
  max: REFINE,
  and: REFINE,
  or: REFINE,
  xor: REFINE,
};

const ROLES: Record<Site["kind"], (site: Site) => number> = {
  load: ({ order }) => (order === "weak" ? READ : STRONG_READ),
  store: ({ order }) => (order === "weak" ? WRITE : STRONG_WRITE),
  atomic: ({ operation = "" }) => ATOMIC_ROLES[operation] ?? EXCHANGE,
  fence: ({ copy }) => (copy ? NO_ACCESS : FENCE),
  branch: () => NO_ACCESS,
};

export function roleOf(site: Site): number {
  return ROLES[site.kind](site);
}

/**
 * Textbook locks have no fences, so taking or dropping one counts as a release. So does a flag that one of
 * NVIDIA's own kernels sets: an in-place `thrust::unique` orders its blocks with relaxed stores.
 */
export function releases(site: Site): boolean {
  const role = roleOf(site);
  if (role === STRONG_WRITE && site.source && isCudaHeader(site.source.file)) return true;
  return [FENCE, EXCHANGE].includes(role) || site.order === "release" || site.order === "acq_rel";
}

export function isStore(role: number): boolean {
  return role === WRITE || role === STRONG_WRITE;
}

/**
 * Whether two unordered accesses to one place, at least one of which writes, are a mistake. In a
 * kernel that uses fences, a plain access that meets an atomic or volatile one is taken for a flag's.
 */
export function conflicts(one: number, other: number, fenced: boolean): boolean {
  const plain = Math.min(one, other);
  const rest = Math.max(one, other);
  if (rest <= WRITE) return true;
  if (plain > WRITE || fenced || rest === EXCHANGE) return false;
  return plain === WRITE || rest !== REFINE;
}

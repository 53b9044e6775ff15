import type { PoolResource } from "../../runtime/index.ts";
import { formatBytes } from "../../support/format.ts";
import { sumOf } from "../../support/lists.ts";
import { show } from "../../support/validate.ts";
import { Handle, resourceOf } from "../lifetimes/handle.ts";

/**
 * A caching allocator for hot loops: pass it as `{ pool }`. Disposing of such an array neither calls the
 * driver nor waits, and its block serves the next array of about that size.
 */
export class Pool extends Handle {
  readonly #pool: PoolResource;

  /** Not for users: a pool comes from `cuda.createPool`. */
  constructor(pool: PoolResource) {
    super(pool, true);
    this.#pool = pool;
  }

  /** Bytes in blocks that arrays are using. */
  get usedBytes(): number {
    return sumOf(this.#pool.dependents ?? [], ({ bytes }) => bytes) - this.cachedBytes;
  }

  /** Bytes in blocks that are waiting to be used again. */
  get cachedBytes(): number {
    return sumOf(this.#pool.idle, ({ bytes }) => bytes);
  }

  /** Gives the waiting blocks back to the driver. Running out of memory does so too. */
  trim(): void {
    this.#pool.touch();
    this.#pool.trim();
  }

  override toString(): string {
    return `${super.toString()}: ${formatBytes(this.usedBytes)} in use, ${formatBytes(this.cachedBytes)} cached`;
  }
}

export function poolOf(pool: unknown): PoolResource {
  if (pool instanceof Pool) return resourceOf(pool) as PoolResource;
  throw new TypeError(`pool must come from cuda.createPool(), but is ${show(pool)}`);
}

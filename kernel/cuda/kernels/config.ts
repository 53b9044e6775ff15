import type { Queue } from "../../ledger/index.ts";
import { type Extent, Geometry } from "../../runtime/index.ts";
import { didYouMean, nearest, styleless, withAdvice } from "../../support/spelling.ts";
import { flag, show, wholeNumber } from "../../support/validate.ts";
import { queueOf } from "../streams/options.ts";
import type { Stream } from "../streams/stream.ts";

/** A number, or `[x, y?, z?]`. */
export type Dimensions = number | readonly number[];

interface CommonConfig {
  /** Dynamic shared memory per block. Past 48 KiB, the kernel is opted in. */
  sharedBytes?: number;
  stream?: Stream;
  /** Keeps every block resident, so that the kernel may synchronise its whole grid. */
  cooperative?: boolean;
  /** Blocks per cluster. */
  cluster?: Dimensions;
  /** Overrides `%checks` for this launch. */
  checks?: boolean;
}

/**
 * Either blocks per grid and threads per block, or `threads` in all, which is rounded up to whole blocks of
 * 256, 16 × 16 or 8 × 8 × 4 unless `block` says otherwise. An image takes `threads: [width, height]`.
 */
export type LaunchConfig = CommonConfig &
  (
    | { grid: Dimensions; block: Dimensions; threads?: undefined }
    | { threads: Dimensions; block?: Dimensions; grid?: undefined }
  );

const OPTIONS = "grid, block, threads, sharedBytes, stream, cooperative, cluster, checks";

/** Other libraries' names for the options, without case or underscores. */
const HABITS: [names: RegExp, advice: string][] = [
  [
    /^(blocks|numblocks|blockspergrid|threadsperblock|(grid|block)(dims?|size))$/,
    "Write { grid, block }: the blocks in the grid, and the threads in each block.",
  ],
  [/^(smem|shared(mem(ory)?)?(bytes|size)?)$/, "Did you mean `sharedBytes`?"],
  [/^args$/, "The kernel's arguments follow the options: launch({ grid, block }, a, b)."],
];

const DEFAULT_BLOCKS = [[256], [16, 16], [8, 8, 4]];

function lengthOf(value: unknown, name: string, axis: string): number {
  if (typeof value === "number" && value >>> 0 === value) return value;
  if (name === "grid" && typeof value === "number" && value > 0 && value % 1 > 0)
    throw fractionalGrid(value, axis);
  return wholeNumber(value, name + axis);
}

/** Returns how many axes were given. */
function readExtent(extent: Extent, value: unknown, name: string): number {
  if (!Array.isArray(value)) {
    if (typeof value !== "number" && typeof value !== "bigint") throw notDimensions(value, name);
    extent.set(lengthOf(value, name, ""), 1, 1);
    return 1;
  }
  if (value.length < 1 || value.length > 3) throw notDimensions(value, name);
  extent.x = lengthOf(value[0], name, "[0]");
  extent.y = value.length > 1 ? lengthOf(value[1], name, "[1]") : 1;
  extent.z = value.length > 2 ? lengthOf(value[2], name, "[2]") : 1;
  return value.length;
}

/** `(n + 255) / 256` is how C rounds up, and it does not in JavaScript. */
function fractionalGrid(blocks: number, axis: string): RangeError {
  return new RangeError(
    `grid${axis} must be a whole number, but is ${blocks}\n  JavaScript's / does not round. Use Math.ceil(n / block), or give { threads: n } in place of the grid.`,
  );
}

function notDimensions(value: unknown, name: string): TypeError {
  const { x, y, z } = Object(value) as Record<string, unknown>;
  const axes = z === undefined ? [x, y ?? 1] : [x, y ?? 1, z];
  const advice = x === undefined ? undefined : `Write ${name}: [${axes.map(show).join(", ")}].`;
  return new TypeError(withAdvice(`${name} must be a number or [x, y?, z?], but is ${show(value)}`, advice));
}

/** A launch's config, checked. */
export class LaunchRequest extends Geometry {
  /** Not the `Stream` itself, which must stay collectable. */
  queue: Queue | undefined = undefined;
  checks: boolean | undefined = undefined;
  /** `threads` is zero, so there is nothing to run. */
  empty = false;

  read(config: LaunchConfig): void {
    if (typeof config !== "object" || config === null) throw notAConfig(config);
    for (const key in config) if (!isOption(key)) throw unknownOption(config, key);
    const { grid, block, threads, sharedBytes, stream, cooperative, cluster, checks } = config;
    this.sharedBytes = sharedBytes === undefined ? 0 : lengthOf(sharedBytes, "sharedBytes", "");
    this.queue = stream === undefined ? undefined : queueOf(stream);
    this.cooperative = cooperative !== undefined && flag(cooperative, "cooperative");
    this.checks = checks === undefined ? undefined : flag(checks, "checks");
    const hadCluster = this.clustered;
    this.clustered = cluster !== undefined;
    if (this.clustered || hadCluster) readExtent(this.cluster, this.clustered ? cluster : 1, "cluster");
    this.defaultBlock = block === undefined;
    if (threads === undefined) {
      if (grid === undefined || block === undefined) throw notAConfig(config);
      readExtent(this.grid, grid, "grid");
      readExtent(this.block, block, "block");
      this.empty = false;
      return;
    }
    if (grid !== undefined) throw notAConfig(config);
    const axes = readExtent(this.threads, threads, "threads");
    readExtent(this.block, block ?? DEFAULT_BLOCKS[axes - 1], "block");
    this.empty = this.threads.count === 0;
    this.coverThreads();
  }
}

function isOption(key: string): boolean {
  return (
    key === "grid" ||
    key === "block" ||
    key === "threads" ||
    key === "stream" ||
    key === "checks" ||
    key === "sharedBytes" ||
    key === "cooperative" ||
    key === "cluster"
  );
}

function notAConfig(config: unknown): TypeError {
  return new TypeError(
    `A launch's first argument must be { grid, block } or { threads, block? }, but is ${show(config)}`,
  );
}

function unknownOption(config: object, key: string): TypeError {
  if (Symbol.iterator in config) return notAConfig(config);
  const advice =
    HABITS.find(([names]) => names.test(styleless(key)))?.[1] ??
    didYouMean(nearest(key, OPTIONS.split(", ")));
  return new TypeError(withAdvice(`A launch has no option \`${key}\`; it has ${OPTIONS}`, advice));
}

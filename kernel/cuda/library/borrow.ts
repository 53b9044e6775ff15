import type { ContextResource, Queue, Resource, Work } from "../../ledger/index.ts";
import { implicitQueue, requireReach, session } from "../../runtime/index.ts";
import {
  checkOptions,
  isPromiseLike,
  notSynchronous,
  optionalName,
  requireFunction,
  requireSynchronous,
  show,
} from "../../support/validate.ts";
import type { Context } from "../contexts/context.ts";
import { contextOf, Handle } from "../lifetimes/handle.ts";
import { addressOf, type CudaArray, regionOf } from "../memory/array.ts";
import type { ArrayRegion } from "../memory/dtypes.ts";
import { queueOf, type StreamOptions } from "../streams/options.ts";
import { type SimulatorLoan, simulatorLoan } from "./stand-ins.ts";

export interface BorrowOptions extends StreamOptions {
  /** What to blame if the work leaves a fault, such as `cublasSgemm`. */
  name?: string;
}

/** What foreign code needs besides addresses. */
export interface Loan {
  /** The `CUstream` to queue the work on; 0 is the default stream. */
  stream: bigint;
  /** The context of the work, which is the driver's current one during the call. */
  context: Context;
  /**
   * Puts a library's handle in the ledger. `release` is called once, with the context current: on
   * `dispose()`, when nothing can reach the result, or before the context ends.
   */
  track(name: string, release: () => void): ForeignHandle;
  /** Only on the simulator, where no library can use the addresses: the means to do its work on the CPU. */
  simulator?: SimulatorLoan;
}

export type Borrower<Result> = (addresses: bigint[], loan: Loan) => Result;

/** A library's own handle, such as a cuFFT plan, in the ledger. */
export class ForeignHandle extends Handle {
  /** Not for users: it comes from `loan.track`, inside `cuda.borrow`. */
  constructor(resource: Resource) {
    super(resource, true);
  }
}

function lend<Result>(step: () => Result): Result {
  const { lending } = session;
  const run = (): Result => {
    session.lending = true;
    return step();
  };
  return session.unwind.protect(run, () => {
    session.lending = lending;
  });
}

function track(context: ContextResource, name: string, release: () => void): ForeignHandle {
  requireFunction(release, "track");
  const { contexts } = context.ledger;
  const destroy = (): void => {
    contexts.activate(context);
    try {
      lend(release);
    } finally {
      contexts.distrust();
    }
  };
  return new ForeignHandle(context.acquire({ kind: "foreign", name: optionalName(name), destroy }, () => 0n));
}

function regionsOf(arrays: unknown): ArrayRegion[] {
  if (!Array.isArray(arrays)) throw new TypeError(`borrow takes a list of arrays, but got ${show(arrays)}`);
  return Array.from(arrays, (array: unknown, i) => {
    const region = regionOf(array);
    if (!region) throw new TypeError(`arrays[${i}] must be a device or pinned array, but is ${show(array)}`);
    region.touch();
    return region;
  });
}

/** Keeps the arrays until the work that is queued by now has ended. */
export function hold(regions: ArrayRegion[], queue: Queue, work: Work): void {
  for (const region of regions) if (region.resource.alive && !region.fate) region.use(queue);
  queue.submit(work, () => {});
  session.order.forget();
}

/**
 * Lends the arrays' addresses to foreign code, and holds the arrays until the work that it queues on the
 * stream has ended. Without a `stream`, that is the default stream of the arrays' context.
 *
 * @example cuda.borrow([x], { stream }, ([address], loan) => scale(address, x.length, loan.stream));
 */
export function borrow<Result>(
  arrays: readonly CudaArray[],
  options: BorrowOptions | undefined,
  fn: Borrower<Result>,
): Result;
export function borrow<Result>(arrays: readonly CudaArray[], fn: Borrower<Result>): Result;
export function borrow<Result>(
  arrays: readonly CudaArray[],
  second: BorrowOptions | Borrower<Result> | undefined,
  third?: Borrower<Result>,
): Result {
  const [options, fn] =
    typeof second === "function" ? [undefined, second] : [second, third as Borrower<Result>];
  const { stream, name } = checkOptions(options, "borrow", ["stream", "name"]);
  const instead = "Queue the work inside it, and await stream.finished() after.";
  requireSynchronous(fn, "borrow", instead);
  const regions = regionsOf(arrays);
  const home = regions.find((region) => !region.onHost)?.resource.context;
  const queue = stream === undefined ? implicitQueue(home ?? session.context()) : queueOf(stream);
  const { context, ledger } = queue;
  const label = optionalName(name) ?? "foreign code in cuda.borrow";
  queue.touch();
  for (const { resource } of regions) requireReach(context, resource, label, "borrow");

  ledger.foreignMemory = true;
  // Once before, since an interrupt skips what follows, and once after, in case `fn` waits and goes on.
  const work: Work = { kind: "foreign", label };
  hold(regions, queue, work);
  const loan: Loan = {
    stream: queue.handle,
    context: contextOf(context),
    track: (...args) => track(context, ...args),
    simulator: simulatorLoan(queue),
  };
  try {
    const result = ledger.contexts.within(context, () => lend(() => fn(regions.map(addressOf), loan)));
    if (isPromiseLike(result)) throw notSynchronous("borrow", instead);
    return result;
  } finally {
    ledger.contexts.distrust();
    if (queue.alive && !ledger.poison) hold(regions, queue, work);
  }
}

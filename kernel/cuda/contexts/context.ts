import { CudaError } from "../../driver/index.ts";
import {
  CONTEXT_FLAGS,
  type ContextFlag,
  type ContextResource,
  contextFlagNames,
  describe,
  labelOf,
} from "../../ledger/index.ts";
import { createPoolResource, destroyContext, session, synchronizeContext } from "../../runtime/index.ts";
import {
  checkOptions,
  isPromiseLike,
  keyOf,
  notSynchronous,
  optionalName,
  requireSynchronous,
  show,
} from "../../support/validate.ts";
import { classes, Handle } from "../lifetimes/handle.ts";
import {
  type ArrayOptions,
  makeEmpty,
  makeFromValues,
  makeRandom,
  makeZeros,
  type RandomOptions,
  type ToDeviceOptions,
} from "../memory/allocate.ts";
import type { DeviceArray, PinnedArray } from "../memory/array.ts";
import type { DType, DTypeOf, TypedArray, Values } from "../memory/dtypes.ts";
import { makePinned, makeRegistered, type PinnedOptions, type RegisterOptions } from "../memory/pinned.ts";
import { Pool } from "../memory/pool.ts";
import type { Shape } from "../memory/shape.ts";
import { Event } from "../streams/event.ts";
import { defaultStreamOf, Stream } from "../streams/stream.ts";
import { type Device, deviceOf, ordinalOf } from "./device.ts";

export interface ContextOptions {
  /** By default, the device of the current context. */
  device?: Device | number;
  flags?: readonly ContextFlag[];
  name?: string;
}

export interface NameOption {
  /** What errors and pictures call it. In a notebook, the default is the variable that holds it. */
  name?: string;
}

/** A CUDA context. What is made in it remembers it, and is released before it. */
export class Context extends Handle {
  readonly #context: ContextResource;

  static {
    classes.Context = Context;
  }

  /** Not for users: a context comes from `cuda.context` or `cuda.createContext`. */
  constructor(context: ContextResource, created: boolean) {
    super(context, created);
    this.#context = context;
    context.owner = this;
  }

  get device(): Device {
    return deviceOf(this.#context.device);
  }

  /** Whether it is its device's primary context, which libraries share. */
  get primary(): boolean {
    return this.#context.primary;
  }

  get flags(): ContextFlag[] {
    return contextFlagNames(this.#context.flags);
  }

  /** Makes it the current context, until `pop`. */
  push(): void {
    this.#context.ledger.contexts.push(this.#context);
  }

  /** Undoes `push`. It must be the context that was pushed last. */
  pop(): void {
    const context = this.#context;
    context.touch();
    const top = context.ledger.contexts.stack.at(-1);
    if (top !== context) {
      const why = top ? `${describe(top)} is on top of the stack` : "no context has been pushed";
      throw new CudaError(
        "CUDA_ERROR_INVALID_CONTEXT",
        "cuCtxPopCurrent",
        `${describe(context)} cannot be popped: ${why}`,
      );
    }
    context.ledger.contexts.pop();
  }

  /** Calls `fn` with this as the current context, and puts the stack back however it ends. Not async. */
  run<Result>(fn: (context: Context) => Result): Result {
    const instead = "Use push() and pop(), or the context's own factories.";
    requireSynchronous(fn, "run", instead);
    const result = this.#context.ledger.contexts.within(this.#context, () => fn(this));
    if (isPromiseLike(result)) throw notSynchronous("run", instead);
    return result;
  }

  /** Waits for the work on all its streams, and throws any fault that it left. */
  synchronize(): void {
    synchronizeContext(this.#context);
  }

  /** Waits for its work, releases all that was made in it, and ends it. */
  override dispose(): void {
    destroyContext(this.#context);
  }

  /** As `cuda.empty`, in this context. */
  empty<D extends DType>(dtype: D, shape: Shape, options?: ArrayOptions): DeviceArray<D> {
    return makeEmpty(this.#context, dtype, shape, options);
  }

  /** As `cuda.zeros`, in this context. */
  zeros<D extends DType>(dtype: D, shape: Shape, options?: ArrayOptions): DeviceArray<D> {
    return makeZeros(this.#context, dtype, shape, options);
  }

  /** As `cuda.toDevice`, in this context. */
  toDevice<V extends Values, D extends DType = DTypeOf<V>>(
    values: V,
    options?: ToDeviceOptions<D>,
  ): DeviceArray<NoInfer<D>> {
    return makeFromValues(this.#context, values, options);
  }

  /** As `cuda.random`, in this context. */
  random<D extends DType>(dtype: D, shape: Shape, options?: RandomOptions): DeviceArray<D> {
    return makeRandom(this.#context, dtype, shape, options);
  }

  /** As `cuda.pinned`, in this context. */
  pinned<D extends DType>(dtype: D, shape: Shape, options?: PinnedOptions): PinnedArray<D> {
    return makePinned(this.#context, dtype, shape, options);
  }

  /** As `cuda.register`, in this context. */
  register<V extends TypedArray, D extends DType = DTypeOf<V>>(
    array: V,
    options?: RegisterOptions<D>,
  ): PinnedArray<NoInfer<D>> {
    return makeRegistered(this.#context, array, options);
  }

  /** As `cuda.createPool`, in this context. */
  createPool(options?: NameOption): Pool {
    return new Pool(createPoolResource(this.#context, nameFrom(options, "createPool")));
  }

  /** The stream that takes this context's launches when they name none. */
  defaultStream(): Stream {
    return defaultStreamOf(this.#context);
  }

  /** As `cuda.createStream`, in this context. */
  createStream(options?: NameOption): Stream {
    return new Stream(this.#context.createQueue({ name: nameFrom(options, "createStream") }));
  }

  /** As `cuda.createEvent`, in this context. */
  createEvent(options?: NameOption): Event {
    return new Event(this.#context.createEvent({ name: nameFrom(options, "createEvent") }));
  }

  override toString(): string {
    session.refreshNames();
    const notes = [...this.flags, ...(this.disposed ? ["released"] : [])];
    return `${labelOf(this.#context)} on ${this.#context.device.name}${notes.map((note) => `, ${note}`).join("")}`;
  }
}

function nameFrom(options: NameOption | undefined, call: string): string | undefined {
  return optionalName(checkOptions(options, call, ["name"]).name);
}

function flagBits(flags: unknown = []): number {
  if (!Array.isArray(flags))
    throw new TypeError(`flags must be a list, such as ["mapHost"], but is ${show(flags)}`);

  const given = new Set(Array.from(flags, (name) => keyOf(name, "Each of flags", CONTEXT_FLAGS)));
  const schedules = [...given].filter((name) => name.startsWith("sched"));
  if (schedules.length > 1) throw new RangeError(`flags may have only one of ${schedules.join(", ")}`);
  return [...given].reduce((bits, name) => bits | CONTEXT_FLAGS[name], 0);
}

/**
 * A new context. It does not become current: `ctx.run(fn)`, or `ctx.push()` and `ctx.pop()`, do that,
 * and it has its own factories, such as `ctx.zeros`.
 */
export function createContext(options?: ContextOptions): Context {
  const { device, flags, name } = checkOptions(options, "createContext", ["device", "flags", "name"]);
  const ledger = session.open();
  const ordinal =
    device === undefined
      ? (ledger.contexts.peek()?.device.ordinal ?? ledger.ordinal)
      : ordinalOf(ledger, device);
  const bits = flagBits(flags);
  // The driver waits for running kernels here.
  ledger.drainDevice();
  return new Context(ledger.contexts.create(ordinal, bits, optionalName(name)), true);
}

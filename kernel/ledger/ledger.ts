import type { HintCalls } from "../driver/index.ts";
import { CudaError, type Driver, type DriverCalls, STICKY_ERRORS } from "../driver/index.ts";
import { enterCritical, leaveCritical } from "../support/critical.ts";
import { Contexts } from "./contexts.ts";
import { describe, type LifetimeError, lifetimeError } from "./describe.ts";
import { DeviceFacts } from "./device.ts";
import { AddressIndex, HandleIndex } from "./lookup.ts";
import { Postponed } from "./postponed.ts";
import type { UnfinishedWork } from "./queue.ts";
import { RecentPast } from "./recent.ts";
import type { Fate, Place, ReleaseCause } from "./records.ts";
import type { Resource } from "./resource.ts";
import { Ring } from "./ring.ts";
import type { LedgerSession } from "./session.ts";
import type { Lap } from "./stopwatch.ts";
import { Tally, type Usage } from "./tally.ts";
import { CallTrace, SUCCESS } from "./trace.ts";
import type { TraceFile } from "./trace-file.ts";

export type CallName = keyof Calls;
type Calls = DriverCalls & HintCalls;
type Args<Name extends CallName> = Parameters<Calls[Name]>;
type Result<Name extends CallName> = ReturnType<Calls[Name]>;

export interface LedgerOptions {
  /** The device whose primary context is the default. */
  ordinal?: number;
  traceFile?: TraceFile;
  /** The most device memory that may be held at once. */
  memoryLimit?: number;
}

/** A fault that has ruined the process. */
export interface Poison extends Place {
  /** As the driver first gave it, at this place. */
  error: CudaError;
  /** What had not been seen to finish by then. One of these caused it. */
  suspects: UnfinishedWork[];
}

/** Who owns what on one driver, since which cell. Every driver call goes through here. */
export class Ledger {
  readonly driver: Driver;
  readonly session: LedgerSession;
  readonly ordinal: number;
  readonly memoryLimit: number;
  readonly trace: CallTrace;
  readonly contexts: Contexts = new Contexts(this);
  readonly postponed: Postponed = new Postponed(this);
  /** Oldest first. */
  readonly live = new Set<Resource>();
  readonly history = new Ring<Resource>(2048);
  /** The latest released allocations to which device memory may still hold pointers. */
  readonly dangling = new Ring<Resource>(1024);
  /** Allocations, by the address that kernels use and by the host's. */
  readonly addresses = new AddressIndex("address");
  readonly hostAddresses = new AddressIndex("hostAddress");
  readonly handles = new HandleIndex();
  /** The live resources of kinds that are asked for as a whole, without Warpbook's own. */
  readonly modules = new Set<Resource>();
  readonly pools = new Set<Resource>();
  readonly registrations = new Set<Resource>();
  readonly tallies = new Ring<Tally>(1024);
  readonly recent = new RecentPast();
  readonly laps = new Ring<Lap>(1024);
  readonly usage: Usage = { device: 0, pinned: 0 };
  readonly devices = new Map<number, DeviceFacts>();
  /** Called whenever a query finds work unfinished, which is when a simulator has moved on. */
  readonly whileBusy = new Set<() => void>();
  tally: Tally;
  poison: Poison | undefined = undefined;
  /** The error for that fault, if it was first met by a call that could not throw. The next wait does. */
  unreported: unknown = undefined;
  /** Changes whenever memory that kernels can reach comes or goes. */
  memoryVersion = 0;
  /** Foreign code has run, so there may be device memory that the ledger knows nothing of. */
  foreignMemory = false;
  /** Whether the first operations of a cell are timed. A benchmark turns this off while it runs. */
  timing = true;
  untimed = 0;
  /** How many time axes its stopwatches have begun. */
  axes = 0;
  /** On the `performance.now()` clock: a wait that passes it throws `StuckError`. */
  deadline: number = Number.POSITIVE_INFINITY;
  #lastId = 0;

  constructor(driver: Driver, session: LedgerSession, options: LedgerOptions = {}) {
    this.driver = driver;
    this.session = session;
    this.ordinal = options.ordinal ?? 0;
    this.memoryLimit = options.memoryLimit ?? Number.POSITIVE_INFINITY;
    this.trace = new CallTrace(session, options.traceFile);
    this.tally = this.beginTally();
    this.call(undefined, "cuInit", 0);
  }

  get lastId(): number {
    return this.#lastId;
  }

  nextId(): number {
    return ++this.#lastId;
  }

  /** The cell and line that are running. */
  here(): Place {
    const { count, cursor } = this.session.execution;
    return { cell: count, line: cursor.line };
  }

  fateNow(cause: ReleaseCause): Fate {
    const { count, cursor } = this.session.execution;
    return { cell: count, line: cursor.line, cause };
  }

  /** Starts counting for the execution that is now running. */
  beginTally(): Tally {
    this.tally = new Tally(this.session.execution, this.usage);
    this.tallies.add(this.tally);
    this.recent.begin(this.tally, this.#lastId + 1);
    return this.tally;
  }

  device(ordinal: number = this.ordinal): DeviceFacts {
    const device = this.devices.get(ordinal) ?? new DeviceFacts(this, ordinal);
    this.devices.set(ordinal, device);
    return device;
  }

  /**
   * Calls the driver about `resource`, in its context, and traces the call. A released resource is
   * refused. Before a call that blocks behind running kernels, `drainDevice`.
   */
  call<Name extends CallName>(resource: Resource | undefined, name: Name, ...args: Args<Name>): Result<Name> {
    if (resource !== undefined) {
      if (resource.fate !== undefined) throw this.refusal(resource);
      this.contexts.activate(resource.context);
    }
    return this.callAbout(resource, name, ...args);
  }

  /** As `call`, whatever context is current. */
  callAbout<Name extends CallName>(
    resource: Resource | undefined,
    name: Name,
    ...args: Args<Name>
  ): Result<Name> {
    enterCritical();
    try {
      const result: Result<Name> = Reflect.apply(this.driver[name] as Calls[Name], this.driver, args);
      this.trace.add(name, SUCCESS, resource, args, result);
      return result;
    } catch (error) {
      throw this.#failed(error, name, args, resource);
    } finally {
      leaveCritical();
    }
  }

  /** For displays, which must not throw: what `look` gives, or else what `otherwise` makes of its error. */
  quietly<Result>(look: () => Result, otherwise: (error: unknown) => Result): Result {
    const { poison } = this;
    try {
      return look();
    } catch (error) {
      if (this.poison !== poison) this.unreported = error;
      return otherwise(error);
    }
  }

  /** Whether a stream or an event has finished. */
  query(resource: Resource): boolean {
    if (resource.fate !== undefined) throw this.refusal(resource);
    this.contexts.activate(resource.context);
    const name = resource.kind === "stream" ? "cuStreamQuery" : "cuEventQuery";
    enterCritical();
    try {
      const finished = this.driver[name](resource.handle);
      if (finished) this.trace.add(name, SUCCESS, resource, [resource.handle]);
      else {
        this.trace.addNotReady(name, resource);
        for (const look of this.whileBusy) look();
      }
      return finished;
    } catch (error) {
      throw this.#failed(error, name, [resource.handle], resource);
    } finally {
      leaveCritical();
    }
  }

  /** Waits until nothing runs on a device, or on any, so that a free or a module load cannot block. */
  drainDevice(device?: DeviceFacts): void {
    for (const context of this.contexts.all) if (!device || context.device === device) context.drain();
  }

  /** As `drainDevice`, for a wait that orders nothing in the program: see `Queue.idle`. */
  idleDevice(device: DeviceFacts): void {
    for (const context of this.contexts.all)
      if (context.device === device) for (const queue of context.queues) queue.idle();
  }

  /** Records `resource` in the same critical section in which `create` makes it. */
  enter<R extends Resource>(resource: R, create: (resource: R) => bigint): R {
    if (resource.context !== (resource as Resource)) resource.context.touch();
    for (const needed of resource.needs) needed.touch();
    enterCritical();
    try {
      resource.handle = create(resource);
      this.live.add(resource);
      this.#groupOf(resource)?.add(resource);
      this.addresses.add(resource);
      this.hostAddresses.add(resource);
      this.handles.add(resource);
      for (const needed of resource.needs) this.link(resource, needed);
      this.#count(resource, 1);
      this.tally.noteCreated(resource);
    } finally {
      leaveCritical();
    }
    return resource;
  }

  /** Notes where kernels find pinned memory that turns out to be mapped. */
  map(resource: Resource, address: bigint): void {
    this.addresses.delete(resource);
    resource.address = address;
    this.addresses.add(resource);
    this.memoryVersion++;
  }

  /** From now on, releasing `needed` releases `resource` first. */
  link(resource: Resource, needed: Resource): void {
    if (!resource.needs.includes(needed)) resource.needs = [...resource.needs, needed];
    needed.dependents ??= new Set();
    needed.dependents.add(resource);
  }

  /** Moves a resource that has been destroyed into history. */
  retire(resource: Resource, fate: Fate): void {
    resource.fate = fate;
    // History must not hold what the closure does, such as a registered typed array.
    resource.destroy = alreadyDestroyed;
    this.#groupOf(resource)?.delete(resource);
    resource.queue = resource.otherUses = resource.registered = undefined;
    // A released array's `.context` stays the same object.
    if (resource.kind !== "context") resource.owner = undefined;
    this.live.delete(resource);
    for (const needed of resource.needs) needed.dependents?.delete(resource);
    this.#count(resource, -1);
    this.tally.noteReleased(resource);
    if (resource.address !== 0n && (resource.exposed || resource.stored)) this.dangling.add(resource);
    this.recent.current.noteReleased(resource, this.#lastId);
    const forgotten = resource.internal ? undefined : this.history.add(resource);
    if (forgotten)
      for (const index of [this.addresses, this.hostAddresses, this.handles]) index.delete(forgotten);
  }

  /** The error for a use of a released resource. */
  refusal(resource: Resource): LifetimeError {
    return lifetimeError(resource, resource.fate as Fate, describe(resource));
  }

  /** The error to throw for a failed call: the driver's, with its cause and remedy if we know them. */
  explain(error: CudaError, args: readonly unknown[], resource: Resource | undefined): Error {
    if (STICKY_ERRORS.has(error.code) && !this.poison) this.#notePoison(error);
    return this.session.explain({ ledger: this, error, args, resource });
  }

  #groupOf({ kind, registered, internal }: Resource): Set<Resource> | undefined {
    if (internal) return undefined;
    if (registered) return this.registrations;
    return kind === "module" ? this.modules : kind === "pool" ? this.pools : undefined;
  }

  #failed(error: unknown, name: CallName, args: unknown[], resource: Resource | undefined): unknown {
    if (!(error instanceof CudaError)) return error;
    this.trace.add(name, error.code, resource, [...args]);
    return this.explain(error, args, resource);
  }

  #notePoison(error: CudaError): void {
    const queues = [...this.contexts.all].flatMap((context) => [...context.queues]);
    this.poison = {
      ...this.here(),
      error,
      suspects: queues.flatMap((queue) => queue.unfinished()).filter(({ work }) => !work.internal),
    };
    this.tally.record.faults++;
    // Nothing runs after such a fault, and nothing is left to wait for.
    for (const queue of queues) queue.reach(queue.submitted);
  }

  #count(resource: Resource, sign: 1 | -1): void {
    if (resource.address !== 0n) this.memoryVersion++;
    const place = placeOfBytes(resource);
    if (place === undefined) return;
    this.usage[place] += sign * resource.bytes;
    this.tally.noteUsage(this.usage);
  }
}

function alreadyDestroyed(): void {}

/** Which memory a resource takes from the driver. A pooled array takes none: its block does. */
export function placeOfBytes({ kind, traits, internal, pinnedInstead }: Resource): keyof Usage | undefined {
  if (internal) return undefined;
  if (pinnedInstead) return "pinned";
  if (kind === "device") return traits.includes("pooled") ? undefined : "device";
  if (kind === "block" || kind === "cuda-array" || kind === "texture") return "device";
  return kind === "pinned" ? "pinned" : undefined;
}

import type { Signature, ValueType, Variable } from "../../compiler/index.ts";
import type { Queue, Resource } from "../../ledger/index.ts";
import type { CheckPlan, KernelPlan } from "../../ptx/index.ts";
import { APPENDED } from "../../ptx/index.ts";
import type { Bounds, Reference } from "../launch/parameters.ts";
import { UNBOUNDED } from "../launch/parameters.ts";
import type { Region } from "../memory/region.ts";
import type { ObjectCode } from "../modules/object-code.ts";
import type { Session } from "../session/session.ts";
import { sessionOf } from "../session/session-of.ts";
import type { HostCode } from "./host-code.ts";
import { Monitor } from "./monitor.ts";
import { tagOf } from "./origin.ts";
import { hasUnknownMemory } from "./table.ts";

/** A checked entry that has been loaded, and the source that it came from. */
export interface CheckedEntry {
  module: Resource;
  /** The handles of its checked and proved entries, as far as they are loaded. */
  functions: bigint[];
  /** Its module's PTX, without checks. */
  code: { readonly ptx: string };
  /** Weak, since the module is unloaded once nothing reaches its object code. */
  objectCode: WeakRef<ObjectCode>;
  plan: CheckPlan;
  signature: Signature;
  /** Source texts by the name that line information gives them. */
  files: Record<string, string>;
  variables: readonly Variable[];
  /** The execution count of its `%%cuda` cell, or 0. */
  cell: number;
  /** The parameter block that all its launches use. */
  parameters: Uint8Array;
  host: HostCode | undefined;
}

/** A place in a kernel's arguments that its code uses as a pointer. */
export interface Pointer {
  /** As the source would write it: `x`, `grid.cells`, `lists.items[2]`. */
  name: string;
  type: ValueType;
  /** Which parameter it is, or is part of. */
  parameter: number;
}

const WORD = 2 ** 32;

function pointerAt(name: string, type: ValueType, offset: number): Omit<Pointer, "parameter"> {
  if (type.kind === "array") {
    const index = Math.floor(offset / type.element.bytes);
    return pointerAt(`${name}[${index}]`, type.element, offset % type.element.bytes);
  }
  const field = type.kind === "struct" && type.fields.findLast((each) => each.offset <= offset);
  return field ? pointerAt(`${name}.${field.name}`, field.type, offset - field.offset) : { name, type };
}

/** One kernel's checked entry in one context: it fills in what checks append to each launch. */
export class CheckedKernel {
  readonly module: Resource;
  readonly entry: CheckedEntry;
  plan: KernelPlan;
  readonly pointers: Pointer[];
  /** Whether it may reach global memory that none of its arguments leads to. */
  readonly roams: boolean;
  readonly #session: Session;
  readonly #monitor: Monitor;
  readonly #words: Uint32Array;
  readonly #bounded: (Region | Bounds | undefined)[] = [];

  constructor(entry: CheckedEntry) {
    const { module, plan, signature, parameters } = entry;
    this.module = module;
    this.entry = entry;
    this.plan = plan.kernels[signature.symbol];
    this.pointers = this.plan.pointers.map((offset) => {
      const parameter = Math.max(
        signature.parameters.findLastIndex((each) => each.offset <= offset),
        0,
      );
      const { name, type, offset: start } = signature.parameters[parameter];
      return { ...pointerAt(name, type, offset - start), parameter };
    });
    this.roams = this.plan.searches || entry.variables.some(({ space }) => space === "global");
    this.#session = sessionOf(module);
    this.#monitor = Monitor.of(module.context);
    this.#words = new Uint32Array(parameters.buffer, parameters.byteOffset, parameters.length / 4);
    const view = new DataView(parameters.buffer, parameters.byteOffset + this.plan.appendedAt);
    view.setBigUint64(APPENDED.state, this.#monitor.state.address, true);
    view.setUint32(APPENDED.kernel, this.#monitor.add(this), true);
    for (const fn of entry.functions) module.ledger.driver.analysis?.watch(fn);
  }

  /** Takes on a checked entry that was loaded later, and the plan that explains its faults. */
  add(fn: bigint, plan: CheckPlan): void {
    this.entry.functions.push(fn);
    this.entry.plan = plan;
    this.plan = plan.kernels[this.entry.signature.symbol];
    this.module.ledger.driver.analysis?.watch(fn);
  }

  /** Call once the arguments are written. `references` has one entry for each of the plan's pointers. It allocates nothing. */
  prepare(queue: Queue, references: readonly (Reference | undefined)[]): void {
    const { appendedAt, pointers } = this.plan;
    const words = this.#words;
    // Never 0, and small enough for V8 to keep unboxed.
    const launch = (this.#session.launches % 0x3fff_ffff) + 1;
    this.#session.launches = launch;
    words[(appendedAt + APPENDED.launch) / 4] = launch;
    for (let index = 0; index < pointers.length; index++) {
      const region = references[index]?.region;
      const given = region ?? references[index]?.bounds;
      // A loop passes the same arrays again and again, and their bounds are in the block already.
      if (given !== undefined && given === this.#bounded[index]) continue;
      this.#bounded[index] = undefined;
      const low = words[pointers[index] >> 2];
      const high = words[(pointers[index] >> 2) + 1];
      if (region !== undefined)
        this.#bound(
          index,
          high * WORD + low - (references[index] as Reference).displacement,
          region.layout.extent,
          tagOf(region.resource.id),
        );
      else if (given !== undefined && this.pointers[index].type.bytes >= 8)
        this.#boundAs(index, given as Bounds);
      else if (low === 0 && high === 0 && this.pointers[index].type.kind !== "scalar")
        this.#bound(index, 0, 0, 0);
      else if (high === 0 || this.pointers[index].type.bytes < 8) this.#boundAs(index, UNBOUNDED);
      else this.#boundAddress(index, high * WORD + low);
      this.#bounded[index] = given;
    }
    if (queue.capture === undefined) this.#ready();
    else this.#readyAtReplays(queue, launch);
  }

  /** The number of the launch that a block of parameters was made for. */
  launchOf(parameters: Uint8Array): number {
    return new DataView(parameters.buffer, parameters.byteOffset).getUint32(
      this.plan.appendedAt + APPENDED.launch,
      true,
    );
  }

  /** The bounds and origins that a block of parameters holds. */
  boundsIn(parameters: Uint8Array): { start: bigint; end: bigint; origin: number }[] {
    const view = new DataView(parameters.buffer, parameters.byteOffset);
    return this.pointers.map((_, index) => {
      const at = this.#boundsAt(index);
      const [start, end] = [APPENDED.start, APPENDED.end].map((field) => view.getBigUint64(at + field, true));
      return { start, end, origin: view.getUint32(at + APPENDED.origin, true) };
    });
  }

  #ready(): void {
    const monitor = this.#monitor;
    const { searches, recursion, heap } = this.plan;
    monitor.expectLaunch();
    if (heap === "tracked") monitor.heap.track();
    else if (heap !== undefined) monitor.heap.suspend();
    if (searches) monitor.table.refresh();
    if (recursion !== undefined) monitor.provideStack(recursion.localBytes);
  }

  #readyAtReplays(queue: Queue, launch: number): void {
    const { replays } = this.#monitor;
    queue.capture?.onReplay.push(() => {
      this.#ready();
      replays.set(launch, (replays.get(launch) ?? 0) + 1);
    });
  }

  #boundsAt(index: number): number {
    return this.plan.appendedAt + APPENDED.pointers + index * APPENDED.pointerBytes;
  }

  #bound(index: number, start: number, bytes: number, tag: number): void {
    const words = this.#words;
    const at = this.#boundsAt(index);
    // A typed array keeps the low 32 bits of a number, and drops its fraction.
    words[(at + APPENDED.start) >> 2] = start;
    words[((at + APPENDED.start) >> 2) + 1] = start / WORD;
    words[(at + APPENDED.end) >> 2] = start + bytes;
    words[((at + APPENDED.end) >> 2) + 1] = (start + bytes) / WORD;
    words[(at + APPENDED.origin) >> 2] = tag * 256 + index + 1;
  }

  /** A plain integer that the code uses as a pointer gets the bounds of the allocation that it points into. */
  #boundAddress(index: number, address: number): void {
    const { ledger } = this.module;
    const [inside, before] = [ledger.addresses.at(address), ledger.addresses.at(address - 1)];
    // One allocation's end may be the next one's start, and then nothing says which is meant.
    const [found, another] = [...new Set([inside, before])].filter((each) => each?.alive);
    const released = found ? undefined : (inside ?? before);
    if (found && !another) this.#bound(index, Number(found.address), found.bytes, tagOf(found.id));
    else if (released && !hasUnknownMemory(ledger))
      this.#bound(index, Number(released.address), 0, tagOf(released.id));
    else this.#boundAs(index, UNBOUNDED);
  }

  #boundAs(index: number, { start, bytes, owner }: Bounds): void {
    this.#bound(index, start, bytes, owner ? tagOf(owner.id) : 0);
  }
}

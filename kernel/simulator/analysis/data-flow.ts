import { WARP_SIZE } from "../engine/layout.ts";
import { forEachLane } from "../engine/run/gates.ts";
import type { Step, Term, TracedSpace, Tracer } from "../engine/tracer.ts";
import { type Birth, birthOf, chosenInfinity, holdsNaN, worse } from "./non-finite.ts";
import { floatOf, Registers } from "./registers.ts";
import { hasEffect, type Rule, ruleOf, taintOfAll, taintOfResult } from "./rules.ts";
import {
  awake,
  ByteMap,
  DECIDED,
  dormant,
  type Event,
  IN_SHARED_MEMORY,
  type MaybeTaint,
  STORED,
  Taint,
  union,
  use,
} from "./taint.ts";

/** About two seconds' worth. */
const MOST_STEPS = 20_000_000;
/** Threads that are alive together, times their registers, must fit in memory. */
const MOST_THREADS = 16_384;

/** The functions that the driver supplies, which take their arguments from the stack. */
const SYSTEM_CALL = /^(vprintf|malloc|free)$/;

/** In memory: nothing has written this byte. */
const UNWRITTEN = new Taint();

/** Which values of a replay start out tainted. */
export interface Sources {
  /** The bytes of these accesses that nothing had written when the blocks started, as masks by offset. */
  unwritten(space: "global" | "shared"): Iterable<[offset: number, mask: number]>;
  /** For any read of shared or global memory. */
  racing(read: Event, shared: boolean, offset: number): MaybeTaint;
  /** For a read whose bytes are all unwritten; or, if not `whole`, for such an element of a vector. */
  uninitialized(read: Event, shared: boolean, offset: number, whole: boolean): MaybeTaint;
  absent(shuffle: Event, lane: number, mask: number): MaybeTaint;
}

export interface StoredNaN extends Event {
  birth: Birth;
  offset: number;
  bytes: number;
}

interface Value {
  taint: MaybeTaint;
  birth: Birth | undefined;
}

const CLEAN: Value = { taint: undefined, birth: undefined };

class Memory {
  readonly taints = new ByteMap<Taint>();
  readonly births = new ByteMap<Birth>();

  constructor(unwritten: Iterable<[offset: number, mask: number]> = []) {
    for (const [offset, mask] of unwritten)
      forEachLane(mask, (byte) => this.taints.fill(offset + byte, 1, UNWRITTEN));
  }

  isUnwritten(offset: number, bytes: number): boolean {
    for (let byte = 0; byte < bytes; byte++) if (this.taints.get(offset + byte) !== UNWRITTEN) return false;
    return true;
  }

  read(offset: number, bytes: number): Value {
    let taint: MaybeTaint;
    let birth: Birth | undefined;
    let last: MaybeTaint;
    for (let byte = 0; byte < bytes; byte++) {
      const own = this.taints.get(offset + byte);
      if (own !== last && own !== UNWRITTEN) taint = union(taint, own);
      last = own;
      if (byte % 2 === 0) birth = worse(birth, this.births.get(offset + byte));
    }
    return taint || birth ? { taint, birth } : CLEAN;
  }

  write(offset: number, bytes: number, { taint, birth }: Value): void {
    this.taints.fill(offset, bytes, taint);
    this.births.fill(offset, bytes, birth);
  }
}

class Thread implements Event {
  readonly thread: number;
  readonly shared: Memory;
  readonly frames = new Map<number, Registers>();
  frame = -1;
  registers!: Registers;
  step!: Step;
  rule!: Rule;
  /** Taints whatever the step does: its guard, and the branches that led here. */
  control: MaybeTaint;
  /** A tainted branch whose ways have not joined yet. */
  branch: { taint: MaybeTaint; frame: number; steps: ReadonlySet<Step> } | undefined;
  /** What the step has fetched: one value for each element of a load, else one for all. */
  fetched: Value[] = [];
  /** What each lane gave to the shuffle that it is at. */
  offered: (Value | undefined)[] = [];
  /** What it has put on its stack since its last call, where `printf` finds its arguments. */
  stacked: MaybeTaint;

  constructor(thread: number, shared: Memory) {
    this.thread = thread;
    this.shared = shared;
  }

  valueOf(term: Term | undefined): Value {
    return (term && this.registers.find(term)) ?? CLEAN;
  }

  /** A copy that stays at this step. */
  get event(): Event {
    return { thread: this.thread, step: this.step };
  }
}

/** Follows a replay's values: tainted ones to where they are used, and NaNs from where they were born. */
export class DataFlow implements Tracer {
  steps = 0;
  /** The NaNs in global memory that the replay's own arithmetic made, by offset, oldest first. */
  readonly nans = new Map<number, StoredNaN>();
  private readonly sources: Sources;
  private readonly blockThreads: number;
  private readonly threads = new Map<number, Thread>();
  private readonly sharedMemories = new Map<number, Memory>();
  private readonly global: Memory;
  private readonly stacks = new Memory();
  private current: Thread | undefined;

  constructor(sources: Sources, blockThreads: number) {
    this.sources = sources;
    this.blockThreads = blockThreads;
    this.global = new Memory(sources.unwritten("global"));
  }

  get exhausted(): boolean {
    return this.steps > MOST_STEPS || this.threads.size > MOST_THREADS;
  }

  blockStarted(linearIndex: number): void {
    this.sharedMemories.set(linearIndex, new Memory(this.sources.unwritten("shared")));
  }

  step(number: number, step: Step, frame: number): void {
    const thread = this.threadAt(number);
    const rule = ruleOf(step);
    this.steps++;
    if (thread.frame !== frame) {
      thread.frame = frame;
      thread.registers = thread.frames.get(frame) ?? new Registers();
      thread.frames.set(frame, thread.registers);
    }
    thread.step = step;
    thread.rule = rule;
    const { branch, registers } = thread;
    if (branch?.frame === frame && !branch.steps.has(step) && !step.instruction.inserted)
      thread.branch = undefined;
    thread.control = thread.branch?.taint;
    const guard = step.guard && awake(registers.find(step.guard)?.taint);
    if (guard && !step.instruction.inserted) this.decide(thread, guard);
    if (step.guard && registers.truth(step.guard) === false) return;
    if (rule.kind === "mix")
      thread.fetched = [{ taint: taintOfAll(rule.inputs, registers), birth: undefined }];
    else if (rule.kind === "sink") this.use(thread, taintOfAll(rule.inputs, registers), STORED);
    else if (rule.kind === "call") this.call(thread);
    else if (rule.kind === "exit") this.leave(thread);
  }

  access(number: number, writes: boolean, space: TracedSpace, offset: number, bytes: number): void {
    const thread = this.threadAt(number);
    const { kind } = thread.rule;
    if (kind === "store") this.store(thread, space, offset, bytes);
    else if (kind === "atomic") this.update(thread, space, offset, bytes);
    else if (kind === "load") {
      const [elements, address] = thread.step.operands;
      thread.fetched = this.load(thread, space, offset, bytes, elements.length);
      thread.control = union(thread.control, taintOfAll(address, thread.registers));
    } else if (writes) this.write(thread, space, offset, bytes, thread.fetched[0]);
    else {
      const [{ taint }] = this.load(thread, space, offset, bytes, 1);
      const earlier =
        thread.step.instruction.opcode === "cp"
          ? taintOfAll(thread.rule.inputs, thread.registers)
          : thread.fetched[0].taint;
      thread.fetched = [{ taint: union(earlier, taint), birth: undefined }];
    }
  }

  result(number: number, id: number, low: number, high: number): void {
    const thread = this.threadAt(number);
    const { taint, birth } = this.resultOf(thread, id, low, high);
    const register = thread.registers.at(id);
    register.taint = union(taint, thread.control);
    register.birth = birth;
    register.low = low;
    register.high = high;
    register.producer = thread.step;
    register.time = this.steps;
  }

  copy(to: number, from: number, bytes: number): void {
    for (let byte = 0; byte < bytes; byte++) {
      const { taints, births } = this.stacks;
      this.stacks.write(to + byte, 1, { taint: taints.get(from + byte), birth: births.get(from + byte) });
    }
  }

  meet(firstThread: number, lanes: number): void {
    const offered: (Value | undefined)[] = Array(WARP_SIZE);
    const mixed: Value = { ...CLEAN };
    forEachLane(lanes, (lane) => {
      const thread = this.threadAt(firstThread + lane);
      if (thread.rule.kind === "shuffle") {
        const { taint, birth } = thread.valueOf(thread.rule.inputs[0]);
        offered[lane] = { taint, birth };
        thread.offered = offered;
      } else if (thread.rule.kind === "mix") {
        mixed.taint = union(mixed.taint, thread.fetched[0].taint);
        thread.fetched = [mixed];
      }
    });
  }

  shuffle(number: number, source: number): void {
    const thread = this.threadAt(number);
    const { registers, rule } = thread;
    const mask = rule.inputs[3] ? (registers.word(rule.inputs[3]) ?? -1) : -1;
    const value = thread.offered[source] ?? {
      taint: this.sources.absent(thread.event, source, mask),
      birth: undefined,
    };
    thread.fetched = [value, CLEAN];
    thread.control = union(thread.control, taintOfAll(rule.inputs.slice(1), registers));
  }

  private threadAt(number: number): Thread {
    if (this.current?.thread === number) return this.current;
    const shared = this.sharedMemories.get(Math.floor(number / this.blockThreads)) as Memory;
    this.current = this.threads.get(number) ?? new Thread(number, shared);
    this.threads.set(number, this.current);
    return this.current;
  }

  private memoryOf(thread: Thread, space: TracedSpace): Memory {
    if (space === "shared") return thread.shared;
    return space === "global" ? this.global : this.stacks;
  }

  /** What checks added is not the program's use. */
  private use(thread: Thread, taint: MaybeTaint, reach: number): void {
    if (taint && !thread.step.instruction.inserted) use(taint, reach, thread.event);
  }

  /** A tainted guard taints all that it may set, whether that runs or not. */
  private decide(thread: Thread, guard: Taint): void {
    const { step, rule, registers, branch, frame } = thread;
    const steps = rule.kind === "branch" ? step.controlled() : new Set([step]);
    rule.hasEffects ??= rule.kind === "exit" || [...steps].some(hasEffect);
    thread.control = union(thread.control, guard);
    if (rule.kind === "branch") thread.branch = { frame, steps, ...branch, taint: thread.control };
    if (rule.hasEffects) {
      this.use(thread, guard, DECIDED);
      return;
    }
    this.steps += steps.size;
    for (const { results, instruction } of steps) {
      for (const id of instruction.inserted ? [] : results)
        registers.at(id).taint = union(registers.at(id).taint, guard);
    }
  }

  private call(thread: Thread): void {
    const { step, registers } = thread;
    // Arguments in `.param` variables are followed through `copy`, but not those in registers, or a function pointer.
    this.use(thread, taintOfAll(step.operands.flat(), registers), DECIDED);
    if (
      step.instruction.operands.some((operand) => operand.kind === "name" && SYSTEM_CALL.test(operand.name))
    )
      this.use(thread, union(thread.stacked, thread.control), STORED);
    thread.stacked = undefined;
  }

  private leave(thread: Thread): void {
    thread.frames.delete(thread.frame);
    if (thread.branch?.frame === thread.frame) thread.branch = undefined;
    thread.frame = -1;
    if (thread.frames.size > 0) return;
    this.threads.delete(thread.thread);
    this.current = undefined;
  }

  private load(thread: Thread, space: TracedSpace, offset: number, bytes: number, count: number): Value[] {
    const memory = this.memoryOf(thread, space);
    const shared = space === "shared";
    const size = bytes / count;
    const watched = space !== "private" && !thread.step.instruction.inserted;
    const whole = watched && memory.isUnwritten(offset, bytes);
    let common = watched ? this.sources.racing(thread, shared, offset) : undefined;
    if (whole) common = union(common, this.sources.uninitialized(thread.event, shared, offset, true));
    const values: Value[] = [];
    for (let at = offset; at < offset + bytes; at += size) {
      const value = memory.read(at, size);
      const gap = watched && !whole && count > 1 && memory.isUnwritten(at, size);
      const own = gap ? this.sources.uninitialized(thread.event, shared, at, false) : undefined;
      const taint = union(union(value.taint, common), own && dormant(own));
      values.push(taint === value.taint ? value : { taint, birth: value.birth });
    }
    return values;
  }

  private write(thread: Thread, space: TracedSpace, offset: number, bytes: number, value: Value): void {
    const taint = union(value.taint, thread.control);
    this.memoryOf(thread, space).write(offset, bytes, { taint, birth: value.birth });
    if (space === "private") thread.stacked = union(thread.stacked, taint);
    else this.use(thread, taint, space === "global" ? STORED : IN_SHARED_MEMORY);
  }

  /** Where a store goes is as much its effect as what it stores. */
  private useAddress(thread: Thread, space: TracedSpace, address: Term[]): void {
    const taint = taintOfAll(address, thread.registers);
    thread.control = union(thread.control, taint);
    if (space !== "private") this.use(thread, taint, DECIDED);
  }

  private store(thread: Thread, space: TracedSpace, offset: number, bytes: number): void {
    const [address, elements] = thread.step.operands;
    const size = bytes / elements.length;
    this.useAddress(thread, space, address);
    for (const [index, term] of elements.entries()) {
      this.write(thread, space, offset + index * size, size, thread.valueOf(term));
      if (space === "global") this.noteNaN(thread, offset + index * size, size, term);
    }
  }

  private update(thread: Thread, space: TracedSpace, offset: number, bytes: number): void {
    const { operands, instruction } = thread.step;
    const [address, ...values] = operands.slice(instruction.opcode === "atom" ? 1 : 0);
    const [old] = this.load(thread, space, offset, bytes, 1);
    const replaces = instruction.modifiers.includes("exch");
    const kept = replaces ? CLEAN : old;
    const [operand] = values[instruction.modifiers.includes("cas") ? 1 : 0];
    const taint = union(awake(kept.taint), taintOfAll(values.flat(), thread.registers));
    const { birth } = thread.valueOf(operand);
    this.useAddress(thread, space, address);
    this.write(thread, space, offset, bytes, { taint, birth: worse(kept.birth, birth) });
    if (space === "global" && (replaces || !this.nans.has(offset)))
      this.noteNaN(thread, offset, bytes, operand);
    thread.fetched = [old];
  }

  private noteNaN(thread: Thread, offset: number, bytes: number, term: Term): void {
    const register = thread.registers.find(term);
    const birth = register?.birth;
    if (
      birth &&
      !birth.constant &&
      Number.isNaN(birth.result) &&
      holdsNaN(register.low, register.high, bytes)
    )
      this.nans.set(offset, { ...thread.event, birth, offset, bytes });
    else this.nans.delete(offset);
  }

  private resultOf(thread: Thread, id: number, low: number, high: number): Value {
    const { rule, registers, step, fetched } = thread;
    switch (rule.kind) {
      case "load":
      case "shuffle":
        return fetched[step.operands[0].findIndex(({ register }) => register === id)] ?? CLEAN;
      case "atomic":
      case "mix":
        return fetched[0];
      case "select":
        return this.selected(thread, low, high);
      case "call":
      case "sink":
        return CLEAN;
    }
    const taint = taintOfResult(rule, registers);
    let birth = rule.float && birthOf(thread, rule.float, registers, low, high);
    if (rule.kind !== "compute")
      for (const term of rule.inputs) birth = worse(birth, registers.find(term)?.birth);
    return taint || birth ? { taint, birth } : CLEAN;
  }

  private selected(thread: Thread, low: number, high: number): Value {
    const { registers, rule } = thread;
    const { inputs, chosenType } = rule;
    const chosen = inputs[registers.truth(inputs[2]) ? 0 : 1];
    const { taint, birth } = thread.valueOf(chosen);
    const type = chosen.constant && chosenType;
    return {
      taint: union(taint, awake(thread.valueOf(inputs[2]).taint)),
      birth: type ? chosenInfinity(thread, registers, type, floatOf(type, low, high)) : birth,
    };
  }
}

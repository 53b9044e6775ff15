import { isUsersLine } from "../analysis/event.ts";
import { WARP_SIZE } from "../engine/layout.ts";
import { forEachLane } from "../engine/run/gates.ts";
import type { DebugTracer, Step, TracedSpace } from "../engine/tracer.ts";
import { NONE, type Origin, OriginGraph, ShadowBytes } from "./graph.ts";
import { dealOrigins, multiplyOrigins } from "./matrices.ts";
import { mayCarryOrigins, type Plan, planOf } from "./plans.ts";
import { Block, Thread } from "./thread.ts";

/**
 * Follows data from global memory back to it: through registers, stacks, calls, shared memory and the instructions of a
 * warp. A branch passes nothing on. What is read and written in global memory is for a subclass to say.
 */
export abstract class OriginTracer implements DebugTracer {
  readonly exhausted = false;
  readonly select = mayCarryOrigins;
  protected readonly graph = new OriginGraph();
  protected readonly blockThreads: number;
  private readonly plans: Plan[] = [];
  private readonly usersLines: boolean[] = [];
  private readonly blocks = new Map<number, { block: Block; room: Int32Array }>();
  private readonly stacks = new ShadowBytes();
  private readonly scratch = new Int32Array(32);
  private spareRoom: Int32Array | undefined;
  private current: Thread | undefined;

  constructor(blockThreads: number) {
    this.blockThreads = blockThreads;
  }

  /** Gives each of these bytes of global memory its origin. */
  protected abstract read(offset: number, count: number, into: Int32Array, at: number): void;
  /** The origin of the zero that a bad load gave. */
  protected abstract missed(address: bigint): Origin;
  /** `line` is the user's step that led to it, and `from` has the origins of the bytes from `at` on. */
  protected abstract wrote(
    thread: number,
    line: Step,
    offset: number,
    count: number,
    from: Int32Array,
    at: number,
  ): void;
  /** Comes before all origins so far lose their meaning. */
  protected abstract settle(): void;

  begin(): void {
    this.blocks.clear();
  }

  blockStarted(linearIndex: number): void {
    if (this.blocks.size === 0) {
      this.settle();
      this.graph.clear();
      this.stacks.clear();
    }
    this.blocks.set(linearIndex, {
      block: new Block(),
      room: this.spareRoom ?? Thread.roomFor(this.blockThreads),
    });
    this.spareRoom = this.current = undefined;
  }

  blockEnded(linearIndex: number): void {
    this.spareRoom = this.blocks.get(linearIndex)?.room;
    this.blocks.delete(linearIndex);
  }

  step(number: number, step: Step, frame: number): void {
    const thread = this.threadAt(number);
    if (frame !== thread.call.frame) this.changeCall(thread, frame);
    this.plans[step.id] ??= planOf(step);
    const plan = this.plans[step.id];
    this.usersLines[step.id] ??= isUsersLine(step);
    if (this.usersLines[step.id]) thread.call.site = step;
    thread.step = step;
    thread.plan = plan;
    thread.filled = thread.taken = thread.meetings = 0;
    const { graph } = this;
    switch (plan.kind) {
      case "move":
        thread.result = thread.originOf(plan.inputs[0]);
        break;
      case "compute":
      case "vote":
        thread.result = thread.unionOf(graph, plan.inputs);
        break;
      case "store":
      case "stmatrix":
        thread.spread(graph, plan.inputs, plan.inputBytes);
        break;
      default:
        this.prepare(thread, plan);
    }
  }

  access(number: number, writes: boolean, space: TracedSpace, offset: number, count: number): void {
    const thread = this.threadAt(number);
    const { graph } = this;
    const { bytes, plan } = thread;
    const memory = space === "global" ? undefined : space === "shared" ? thread.block.shared : this.stacks;
    const index = graph.index(thread.unionOf(graph, plan.address));
    if (!writes) {
      if (plan.kind === "copy" || plan.kind === "texture") thread.filled = thread.taken = 0;
      if (memory) memory.read(offset, count, bytes, thread.filled);
      else this.read(offset, count, bytes, thread.filled);
      graph.addTo(bytes, thread.filled, count, index);
      if (plan.kind === "texture") thread.result = graph.union(thread.result, graph.unionOf(bytes, 0, count));
      thread.filled += count;
      return;
    }
    const isAtomic = plan.kind === "atomic";
    const [from, at] = [isAtomic ? this.updated(thread, count, memory !== undefined) : bytes, thread.taken];
    // An asynchronous copy that reads nothing writes zeros.
    if (at + count > thread.filled) from.fill(NONE, at, at + count);
    else thread.taken += count;
    graph.addTo(from, at, count, index);
    if (memory) memory.write(offset, count, from, at);
    else this.wrote(number, thread.call.site ?? thread.step, offset, count, from, at);
  }

  skipped(number: number, writes: boolean, address: bigint, count: number): void {
    const thread = this.threadAt(number);
    if (thread.plan.kind === "copy") thread.filled = thread.taken = 0;
    if (writes) {
      thread.taken += thread.plan.kind === "copy" ? 0 : count;
      return;
    }
    const index = this.graph.index(thread.unionOf(this.graph, thread.plan.address));
    thread.bytes.fill(this.graph.union(this.missed(address), index), thread.filled, thread.filled + count);
    thread.filled += count;
  }

  result(number: number, register: number, low: number): void {
    const thread = this.threadAt(number);
    const { plan, call, block } = thread;
    if (plan.kind === "barrier") {
      if (block.tally === thread.tally) block.tally = { origin: NONE };
      thread.result = thread.tally?.origin ?? NONE;
    }
    if (plan.setsPredicate) call.truths[register] = low !== 0;
    if (thread.filled === 0 || plan.kind === "texture") {
      call.origins[register] = thread.result;
      return;
    }
    // A fragment's registers may repeat what was loaded.
    const at = (plan.targets.indexOf(register) * plan.targetBytes) % thread.filled;
    call.origins[register] = this.graph.gather(thread.bytes, at, plan.targetBytes);
  }

  copy(to: number, from: number, bytes: number): void {
    // Arguments lie at multiples of their alignment, which may be less than their size.
    const piece = Math.min(bytes & -bytes, (to | from) & -(to | from), this.scratch.length);
    for (let done = 0; done < bytes; done += piece) {
      this.stacks.read(from + done, piece, this.scratch, 0);
      this.stacks.write(to + done, piece, this.scratch, 0);
    }
  }

  meet(firstThread: number, mask: number): void {
    const lanes: Thread[] = [];
    forEachLane(mask, (lane) => lanes.push(this.threadAt(firstThread + lane)));
    const [{ plan, step }] = lanes;
    // `__syncwarp` is no step of ours, so the lanes are still at an earlier one.
    const meeting = lanes.reduce((_, lane) => ++lane.meetings, 0);
    if (!plan) return;
    if (plan.kind === "shuffle" && meeting === 1) {
      const offered: Origin[] = [];
      for (const lane of lanes) {
        offered[lane.number - firstThread] = lane.originOf(lane.plan?.inputs[0] ?? -1);
        lane.offered = offered;
      }
    } else if (plan.kind === "vote" && meeting === 1) {
      const all = lanes.reduce((origin, lane) => this.graph.union(origin, lane.result), NONE);
      for (const lane of lanes) lane.result = all;
    } else if (lanes.length < WARP_SIZE) return;
    else if (step.product && meeting === 1) multiplyOrigins(this.graph, lanes, step.product);
    else if (/^(ld|st)matrix$/.test(plan.kind) && meeting === 2) dealOrigins(lanes, plan.kind === "ldmatrix");
  }

  shuffle(number: number, source: number): void {
    const thread = this.threadAt(number);
    const index = this.graph.index(thread.originOf(thread.plan.inputs[1]));
    const origin = thread.offered[source] ?? NONE;
    thread.result = index === NONE ? origin : this.graph.union(origin, index);
  }

  private prepare(thread: Thread, { kind, inputs, targets, inputBytes, targetBytes }: Plan): void {
    const { graph, scratch } = this;
    thread.result = NONE;
    if (kind === "select") {
      const chosen = thread.originOf(inputs[thread.call.truths[inputs[2]] ? 0 : 1]);
      const condition = thread.originOf(inputs[2]);
      thread.result = condition === NONE ? chosen : graph.union(chosen, condition);
    } else if (kind === "barrier") {
      thread.tally = thread.block.tally;
      thread.tally.origin = graph.union(thread.tally.origin, thread.unionOf(graph, inputs));
    } else if (kind === "parts" && inputs.length * inputBytes === targets.length * targetBytes) {
      thread.spread(graph, inputs, inputBytes);
    } else if (kind === "parts") {
      thread.bytes.fill(NONE, 0, 4);
      for (const input of inputs) {
        graph.spread(thread.originOf(input), scratch, 0, 4);
        for (const half of [0, 2]) graph.addTo(thread.bytes, half, 2, graph.unionOf(scratch, half, 2));
      }
      thread.filled = 4;
    }
  }

  /** What an atomic leaves. In global memory that is its own part alone, since each atomic there is listed. */
  private updated(thread: Thread, count: number, accumulates: boolean): Int32Array {
    const { graph, scratch } = this;
    const { plan, step } = thread;
    const { modifiers } = step.instruction;
    const operands = modifiers.includes("cas") ? plan.inputs.slice(1) : plan.inputs;
    for (let at = 0, index = 0; at < count; at += plan.inputBytes, index++)
      graph.spread(thread.originOf(operands[index]), scratch, at, plan.inputBytes);
    if (accumulates && !modifiers.includes("exch"))
      graph.addTo(scratch, 0, count, graph.unionOf(thread.bytes, 0, count));
    return scratch;
  }

  /** A callee's frame lies above its caller's. */
  private changeCall(thread: Thread, frame: number): void {
    const { calls, call } = thread;
    if (frame < call.frame) {
      thread.call = calls.pop() ?? call;
      return;
    }
    calls.push(call);
    thread.call = { frame, origins: [], truths: [], site: call.site };
  }

  private threadAt(number: number): Thread {
    if (this.current?.number === number) return this.current;
    const place = number % this.blockThreads;
    const { block, room } = this.blocks.get((number - place) / this.blockThreads) as {
      block: Block;
      room: Int32Array;
    };
    block.threads[place] ??= new Thread(number, block, room, place);
    this.current = block.threads[place];
    return this.current;
  }
}

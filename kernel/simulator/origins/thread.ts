import type { Step } from "../engine/tracer.ts";
import { NONE, type Origin, type OriginGraph, ShadowBytes } from "./graph.ts";
import type { Plan } from "./plans.ts";

/** The most that one instruction moves for one thread: a fragment of a matrix. */
const MOST_BYTES = 64;

/** What the threads at one barrier have given to its reduction. */
export interface Tally {
  origin: Origin;
}

export class Block {
  readonly threads: Thread[] = [];
  readonly shared = new ShadowBytes();
  tally: Tally = { origin: NONE };
}

interface Call {
  frame: number;
  origins: Origin[];
  /** The values of the predicates that have been set. */
  truths: boolean[];
  /** The latest step of the user's code, in this call or in those that led here. Inlined library code names no caller. */
  site: Step | undefined;
}

export class Thread {
  readonly number: number;
  readonly block: Block;
  readonly calls: Call[] = [];
  call: Call = { frame: -1, origins: [], truths: [], site: undefined };
  step!: Step;
  plan!: Plan;
  /** The origins of the bytes that its step is moving, and how many of them it has read and written. */
  readonly bytes: Int32Array;
  filled = 0;
  taken = 0;
  /** How often its warp has met in this step. */
  meetings = 0;
  /** What its step will give, if that is one origin. */
  result: Origin = NONE;
  /** What each lane gave to its shuffle. */
  offered: readonly Origin[] = [];
  tally: Tally | undefined;

  /** `room` is from `roomFor`, and `place` is the thread's in its block. */
  constructor(number: number, block: Block, room: Int32Array, place: number) {
    this.number = number;
    this.block = block;
    this.bytes = room.subarray(place * MOST_BYTES, (place + 1) * MOST_BYTES);
  }

  static roomFor(threads: number): Int32Array {
    return new Int32Array(threads * MOST_BYTES);
  }

  originOf(register: number): Origin {
    return register < 0 ? NONE : (this.call.origins[register] ?? NONE);
  }

  unionOf(graph: OriginGraph, registers: readonly number[]): Origin {
    let origin = NONE;
    for (const register of registers) origin = graph.union(origin, this.originOf(register));
    return origin;
  }

  /** Lays the origins of registers out in `bytes`, one after the other. */
  spread(graph: OriginGraph, registers: readonly number[], size: number): void {
    for (let index = 0; index < registers.length; index++)
      graph.spread(this.originOf(registers[index]), this.bytes, index * size, size);
    this.filled = registers.length * size;
  }
}

import type { CodePosition } from "../types.ts";

/** The mailboxes of a warp's threads, in 32-bit words. */
export interface Mailboxes {
  get(lane: number, word: number): number;
  set(lane: number, word: number, value: number): void;
}

/** Holds lanes until all those that take part in a warp-wide instruction have arrived. */
export interface WarpGate {
  kind: "warp";
  position: CodePosition;
  /** Lanes meet across different instructions of the same name. */
  name: string;
  /** Whether all live lanes take part; otherwise word 0 of the mailbox names them. */
  wholeWarp: boolean;
  /** Replaces the operands in the mailboxes of `lanes` with results. */
  resolve?(lanes: number, mailboxes: Mailboxes): void;
  /** After `resolve`: whether any of `lanes` read from one that is not among them. */
  readAbsent?(lanes: number, mailboxes: Mailboxes): boolean;
}

/** The mailbox holds whichever of the barrier's number, its thread count and a predicate are not constant. */
export const BARRIER_WORDS = { id: 0, count: 1, predicate: 2, result: 0 } as const;

/** A block has this many barriers that code can name. One more is its cluster's. */
export const NAMED_BARRIERS = 16;
export const CLUSTER_BARRIER = NAMED_BARRIERS;

export interface BarrierGate {
  kind: "barrier";
  position: CodePosition;
  /** Absent if it is in the mailbox. */
  id?: number;
  /** Whether it has a thread count; otherwise it is for the whole block. */
  counted: boolean;
  /** False for `bar.arrive`. */
  waits: boolean;
  /** Whether all threads have to use this very instruction, as with `__syncthreads()`. */
  aligned: boolean;
  reduce?(votes: number, threads: number): number;
}

export type Gate = WarpGate | BarrierGate;

export function lowestLane(lanes: number): number {
  return 31 - Math.clz32(lanes & -lanes);
}

export function forEachLane(lanes: number, visit: (lane: number) => void): void {
  for (let rest = lanes; rest !== 0; rest &= rest - 1) visit(lowestLane(rest));
}

/** Those of `lanes` that pass `test`. */
export function lanesWhere(lanes: number, test: (lane: number) => boolean): number {
  let passed = 0;
  for (let rest = lanes; rest !== 0; rest &= rest - 1) if (test(lowestLane(rest))) passed |= rest & -rest;
  return passed;
}

export function countLanes(lanes: number): number {
  let count = 0;
  for (let rest = lanes; rest !== 0; rest &= rest - 1) count++;
  return count;
}

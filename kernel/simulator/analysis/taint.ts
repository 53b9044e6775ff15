import type { Step } from "../engine/tracer.ts";

/** How far a value has got. Each implies those before it. */
export const UNUSED = 0;
export const IN_SHARED_MEMORY = 1;
/** It chose whether something with an effect would run. */
export const DECIDED = 2;
/** It reached global memory or the output, as a value or an address. */
export const STORED = 3;

/** An instruction that one thread ran in a replay. */
export interface Event {
  thread: number;
  step: Step;
}

/** Marks a value that cannot be trusted, and all that is computed from it. Taints form a graph, with the causes as leaves. */
export class Taint {
  reach: number = UNUSED;
  /** It may be a struct's padding, so it counts only once something computes with it. Then it becomes `first`. */
  dormant = false;
  first: Taint | undefined;
  second: Taint | undefined;
  /** Only a leaf has it. It hears whenever the value gets further. */
  onUse: ((reach: number, use: Event) => void) | undefined;

  constructor(first?: Taint, second?: Taint, onUse?: Taint["onUse"]) {
    this.first = first;
    this.second = second;
    this.onUse = onUse;
  }
}

export type MaybeTaint = Taint | undefined;

export function leaf(onUse: Taint["onUse"]): Taint {
  return new Taint(undefined, undefined, onUse);
}

export function dormant(taint: Taint): Taint {
  return Object.assign(new Taint(taint), { dormant: true });
}

export function awake(taint: MaybeTaint): MaybeTaint {
  return taint?.dormant ? taint.first : taint;
}

/** A dormant taint does not outlive a mix with another. */
export function union(a: MaybeTaint, b: MaybeTaint): MaybeTaint {
  if (!a || a === b) return b;
  if (!b || b.dormant || a.second === b) return a;
  return a.dormant ? b : new Taint(a, b);
}

export function use(taint: MaybeTaint, reach: number, event: Event): void {
  if (!taint || taint.dormant) return;
  const open: MaybeTaint[] = [taint];
  while (open.length > 0) {
    const next = open.pop();
    if (!next || next.reach >= reach) continue;
    next.reach = reach;
    next.onUse?.(reach, event);
    open.push(next.second, next.first);
  }
}

const PAGE_BYTES = 256;

/** Something about each byte of a memory, where most bytes have nothing. */
export class ByteMap<T> {
  private readonly pages = new Map<number, (T | undefined)[]>();

  get(offset: number): T | undefined {
    return this.pages.get(Math.floor(offset / PAGE_BYTES))?.[offset % PAGE_BYTES];
  }

  /** The bytes are aligned to their number, as an access is. */
  fill(offset: number, bytes: number, value: T | undefined): void {
    const index = Math.floor(offset / PAGE_BYTES);
    if (value !== undefined && !this.pages.has(index)) this.pages.set(index, Array(PAGE_BYTES));
    const page = this.pages.get(index);
    for (let byte = 0; page && byte < bytes; byte++) page[(offset % PAGE_BYTES) + byte] = value;
  }
}

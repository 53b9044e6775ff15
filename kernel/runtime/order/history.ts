import type { Queue, Resource } from "../../ledger/index.ts";
import { Operation } from "./operation.ts";

/** So many operations of each stream are remembered. */
const REMEMBERED = 64;

/** One stream's latest operations. */
class Ring {
  readonly queue: Queue;
  readonly operations: Operation[] = [];
  count = 0;

  constructor(queue: Queue) {
    this.queue = queue;
  }

  /** 0 is the latest. */
  at(age: number): Operation | undefined {
    return age < this.operations.length ? this.operations[(this.count - 1 - age) % REMEMBERED] : undefined;
  }
}

/** The latest operations of every stream, and the happens-before order between them. */
export class History {
  #rings: Ring[] = [];
  #latest: Ring | undefined = undefined;
  /** Operations up to this sequence number count as finished. */
  #horizon = 0;
  #sequence = 0;

  /** Whether no other stream has had an operation. */
  get single(): boolean {
    return this.#rings.length === 1;
  }

  /** The operation for the work that was just queued, to be filled in. */
  next(queue: Queue): Operation {
    const ring = this.#latest?.queue === queue ? this.#latest : this.#turnTo(queue);
    const at = ring.count++ % REMEMBERED;
    if (at === ring.operations.length || ring.operations[at].kept) ring.operations[at] = new Operation();
    const operation = ring.operations[at];
    operation.queue = queue;
    operation.ticket = queue.submitted;
    operation.sequence = ++this.#sequence;
    return operation;
  }

  /** Visits the unfinished operations that nothing orders before `later`, each stream's latest first. */
  unorderedWith(later: Operation, visit: (earlier: Operation) => void): void {
    const { queue } = later;
    for (const ring of this.#rings) {
      const other = ring.queue;
      if (other === queue || !other.busy || (queue && waitForEachOther(queue, other))) continue;
      const followed = Math.max(other.completed, queue?.follows.get(other) ?? 0);
      for (let age = 0; ; age++) {
        const earlier = ring.at(age);
        if (!earlier || earlier.ticket <= followed || earlier.sequence <= this.#horizon) break;
        visit(earlier);
      }
    }
  }

  /** Those that may have written a resource, the latest first. */
  writersOf(resource: Resource): Operation[] {
    return this.#rings
      .flatMap(({ operations }) => operations.filter((each) => each.useOf(resource) === 2))
      .sort((a, b) => b.sequence - a.sequence);
  }

  /** The latest that may have written a resource, unless code that we do not see has run since. */
  lastWriterOf(resource: Resource): Operation | undefined {
    return this.writersOf(resource).find(({ sequence }) => sequence > this.#horizon);
  }

  /** Code that we do not see may have ordered all that was queued so far. */
  forget(): void {
    this.#horizon = this.#sequence;
  }

  clear(): void {
    this.#rings = [];
    this.#latest = undefined;
  }

  #turnTo(queue: Queue): Ring {
    let ring = this.#rings.find((each) => each.queue === queue);
    if (!ring) {
      ring = new Ring(queue);
      this.#rings = [...this.#rings.filter((each) => each.queue.alive && each.queue.context.alive), ring];
    }
    this.#latest = ring;
    return ring;
  }
}

function waitForEachOther(one: Queue, other: Queue): boolean {
  const { defaultQueue } = one.context;
  return (
    one.context === other.context &&
    ((one === defaultQueue && other.blocking) || (other === defaultQueue && one.blocking))
  );
}

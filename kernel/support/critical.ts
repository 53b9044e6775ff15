// An interrupt terminates JavaScript at any instruction, and skips `finally`. Steps that must not be
// split, such as a driver call and its record, go inside this critical section: the interrupting
// thread waits for the main thread to leave it, and keeps it out until the termination is over.

const INSIDE = 1;
const WANTED = 2;

/** Shared with the thread that interrupts. */
export const criticalState: Int32Array = new Int32Array(new SharedArrayBuffer(4));

let depth = 0;

/** Holds off interrupts until the matching {@link leaveCritical}. Nests. Never wait for anything inside. */
export function enterCritical(): void {
  if (depth === 0) {
    while (Atomics.compareExchange(criticalState, 0, 0, INSIDE) !== 0) Atomics.wait(criticalState, 0, WANTED);
  }
  depth++;
}

export function leaveCritical(): void {
  if (--depth === 0) Atomics.and(criticalState, 0, ~INSIDE);
}

export function isInCritical(): boolean {
  return depth > 0;
}

/** Runs `step` so that an interrupt comes before it or after it. */
export function critical<Result>(step: () => Result): Result {
  enterCritical();
  try {
    return step();
  } finally {
    leaveCritical();
  }
}

/** For the interrupting thread: runs `interrupt` while the owner of `state` is outside the section. */
export async function whileOutsideCritical(state: Int32Array, interrupt: () => Promise<void>): Promise<void> {
  Atomics.or(state, 0, WANTED);
  try {
    // Polled, so that leaving the section costs the hot path no notification.
    while (Atomics.load(state, 0) & INSIDE) await new Promise((resolve) => setTimeout(resolve, 1));
    await interrupt();
  } finally {
    Atomics.and(state, 0, ~WANTED);
    Atomics.notify(state, 0);
  }
}

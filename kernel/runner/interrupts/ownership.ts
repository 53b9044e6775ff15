// An interrupt must also stop what the cell has put off: the code after each await, and its timers.
// So each of those remembers the execution that it belongs to, and is dropped if that was stopped.
// Tasks that other cells left in the background go on.
import { types } from "node:util";

export interface Owner {
  readonly stopped: boolean;
}

const NOBODY: Owner = { stopped: false };
const ALREADY = Promise.resolve();

/** `resumed` is set while code that was put off is running, and then stands before the running cell. */
const owners: { foreground: Owner; resumed?: Owner } = { foreground: NOBODY };

export function setForeground(owner: Owner = NOBODY): void {
  owners.foreground = owner;
  owners.resumed = undefined;
}

function leave(): void {
  owners.resumed = undefined;
}

/** Makes `owner` current for the microtask that is queued next. */
function resumeAs(owner: Owner): void {
  void ALREADY.then(() => {
    owners.resumed = owner;
    void ALREADY.then(leave);
  });
}

/** A new one each time, so that the abandoned code and what it holds can be collected. */
function never(): Promise<never> {
  return new Promise(() => {});
}

/** Stands between `await` and its operand. */
export function wait<Value>(value: Value): Value | Promise<Awaited<Value>> {
  const owner = owners.resumed ?? owners.foreground;
  if (!types.isPromise(value) && Object(value) !== value) {
    resumeAs(owner);
    return value;
  }
  return Promise.resolve(value).then(
    (result) => {
      if (owner.stopped) return never();
      resumeAs(owner);
      return result;
    },
    (error) => {
      if (owner.stopped) return never();
      resumeAs(owner);
      throw error;
    },
  );
}

/** Stands between `for await` and what it loops over. */
export function iterate(source: AsyncIterable<unknown> | Iterable<unknown>): AsyncIterable<unknown> {
  const { [Symbol.asyncIterator]: iterateAsync, [Symbol.iterator]: iterateSync } = Object(source);
  // The loop itself has the better words for what cannot be iterated.
  if (!iterateAsync && !iterateSync) return source as AsyncIterable<unknown>;
  const inner: AsyncIterator<unknown> = iterateAsync
    ? iterateAsync.call(source)
    : awaitEach(source as Iterable<unknown>);
  const guarded = (step: unknown) => wait(step) as Promise<IteratorResult<unknown>>;
  return {
    [Symbol.asyncIterator]: () => ({
      next: () => guarded(inner.next()),
      return: () => guarded(inner.return?.() ?? { done: true }),
    }),
  };
}

async function* awaitEach(values: Iterable<unknown>): AsyncGenerator<unknown> {
  yield* values;
}

/** Ties a callback to whoever is current now. If they are stopped by then, `dropped` is called in its place. */
export function owned<This>(
  callback: (this: This, ...args: unknown[]) => void,
  dropped: (self: This) => void,
): (this: This, ...args: unknown[]) => void {
  const owner = owners.resumed ?? owners.foreground;
  return function (...args) {
    if (owner.stopped) return dropped(this);
    owners.resumed = owner;
    try {
      callback.apply(this, args);
    } finally {
      void ALREADY.then(leave);
    }
  };
}

// Random notebooks against a model. WARPBOOK_MODEL_STEPS sets the number of steps, and WARPBOOK_MODEL_SEED the seed.

import { runInThisContext } from "node:vm";
import fc from "fast-check";
import { expect, test } from "vitest";
import * as cuda from "../../kernel/index.ts";
import { notebook } from "../../kernel/notebook/notebook.ts";
import { session } from "../../kernel/runtime/session/session.ts";
import { held, onGpu } from "../support/cuda.ts";
import { Witness } from "./witness.ts";

const STEPS = Number(process.env.WARPBOOK_MODEL_STEPS ?? 5000);
/** Each cell ends with a garbage collection, so a long run has longer cells. */
const STEPS_PER_CELL = Math.max(40, Math.round(STEPS / 400));
const CELLS_PER_NOTEBOOK = 10;
const SLOTS = 6;

const add = cuda.compile("__global__ void add(int* x) { x[threadIdx.x] += 1; }").kernel("add");

/** The notebook's variables, and what the model knows of each: `{ context, value?, needs? }`. */
let top = {};
const facts = new WeakMap();
/** The contexts that the model expects to be pushed. */
let stack = [];
/** Slow to make on a GPU, so they last from one notebook to the next. */
const contexts = [];
const seen = { refusals: 0, interrupts: 0, reads: 0, steps: 0 };
let count = 0;

const current = () => stack.at(-1) ?? cuda.context();

function isDead(resource) {
  const { disposed, context, needs } = facts.get(resource);
  return Boolean(disposed || (context && isDead(context)) || (needs && isDead(needs)));
}

function know(resource, known) {
  facts.set(resource, known);
  return resource;
}

function make(name, create, known = {}) {
  const context = current();
  if (!facts.has(context)) know(context, {});
  top[name] = know(create(), { context, ...known });
}

/** Runs `use` if all its operands exist: it must be refused exactly when one of them is dead. */
function using(operands, use) {
  if (operands.includes(undefined)) return;
  if (!operands.some(isDead)) return use(...operands);
  expect(() => use(...operands)).toThrow(cuda.LifetimeError);
  seen.refusals++;
}

/** A stream that can take work on the array, after the array's earlier work. */
function streamFor(array, slot) {
  if (isDead(array)) return undefined;
  const [stream, known] = [top[`stream${slot}`], facts.get(array)];
  const usable = stream && !isDead(stream) && facts.get(stream).context === known.context;
  const chosen = usable ? stream : array.context.defaultStream();
  if (known.stream && known.stream !== chosen && !known.stream.disposed) chosen.wait(known.stream.record());
  known.stream = chosen;
  return chosen;
}

/** An interrupt may come before or after the write, so the value is unknown until the write has returned. */
function write(array, next, perform) {
  const known = facts.get(array);
  const value = next(known.value);
  known.value = undefined;
  perform();
  known.value = value;
}

const increment = (value) => (value === undefined ? undefined : value + 1);

const ARRAYS = [
  () => cuda.zeros("int32", 4),
  () => cuda.zeros("int32", 4),
  () => cuda.zeros("int32", [1, 4], { pitched: true }),
  () => cuda.pinned("int32", 4, { mapped: true }),
];

/** Each step's weight, and what it does with two slots. */
const ACTIONS = {
  array: [30, (a, b) => make(`array${a}`, ARRAYS[b % ARRAYS.length], { value: 0 })],
  stream: [8, (a) => make(`stream${a}`, cuda.createStream)],
  pool: [4, (a) => make(`pool${a % 2}`, cuda.createPool)],
  pooled: [
    15,
    (a, b) =>
      using([top[`pool${b % 2}`]], (pool) =>
        make(`array${a}`, () => cuda.zeros("int32", 4, { pool }), {
          value: 0,
          needs: pool,
          context: facts.get(pool).context,
        }),
      ),
  ],
  texture: [
    5,
    (a, b) =>
      using([top[`array${b}`]], (array) => {
        array.toHost();
        if (array instanceof cuda.DeviceArray)
          make(`texture${a}`, () => cuda.texture(array, { layout: "linear" }), {
            needs: array,
            context: undefined,
          });
      }),
  ],
  graph: [
    6,
    (a, b) =>
      using([top[`array${b}`]], (array) => {
        array.toHost();
        const stream = array.context.createStream();
        make(`graph${a}`, () => stream.capture(() => add.launch({ grid: 1, block: 4, stream }, array)), {
          needs: array,
          context: undefined,
        });
      }),
  ],
  alias: [
    6,
    (a, b) => {
      top[`array${a}`] = top[`array${b}`];
    },
  ],
  fill: [
    20,
    (a, b) =>
      using([top[`array${a}`]], (array) =>
        write(
          array,
          () => b,
          () => array.fill(b, { stream: streamFor(array, b) }),
        ),
      ),
  ],
  launch: [
    25,
    (a, b) =>
      using([top[`array${a}`]], (array) =>
        write(array, increment, () =>
          add.launch({ grid: 1, block: 4, stream: streamFor(array, b), checks: b % 2 === 0 }, array),
        ),
      ),
  ],
  replay: [
    10,
    (a, b) =>
      using([top[`graph${a}`]], (graph) => {
        const { needs: array } = facts.get(graph);
        if (isDead(array)) graph.launch();
        write(array, increment, () => graph.launch({ stream: streamFor(array, b) }));
      }),
  ],
  copy: [
    10,
    (a, b) =>
      using([top[`array${a}`], top[`array${b}`]], (to, from) =>
        write(
          to,
          () => facts.get(from).value,
          () => to.copyFrom(from),
        ),
      ),
  ],
  read: [
    30,
    (a) =>
      using([top[`array${a}`]], (array) => {
        const [values, { value }] = [array.toHost(), facts.get(array)];
        if (value === undefined) return;
        expect([...values]).toEqual([value, value, value, value]);
        seen.reads++;
      }),
  ],
  wait: [5, (a) => using([top[`stream${a}`]], (stream) => stream.synchronize())],
  dispose: [20, (a, b) => dispose(top[`${["array", "array", "stream", "pool", "texture", "graph"][b]}${a}`])],
  scope: [
    5,
    (a, b) =>
      make(
        `array${a}`,
        () => cuda.scope(() => [cuda.createStream(), ARRAYS[b % ARRAYS.length](), cuda.createEvent()][1]),
        { value: 0 },
      ),
  ],
  push: [
    6,
    (a) => {
      if (!contexts[a % 2] || contexts[a % 2].disposed) contexts[a % 2] = know(cuda.createContext(), {});
      contexts[a % 2].push();
      stack.push(contexts[a % 2]);
    },
  ],
  pop: [8, () => stack.pop()?.pop()],
  // A context takes a quarter of a second to make on a GPU.
  endContext: [3, (a, b, dice) => (!onGpu || dice < 50_000 / STEPS) && dispose(contexts[(a + b) % 2])],
};

function dispose(resource) {
  if (!resource) return;
  facts.get(resource).doubtful = true;
  resource.dispose();
  Object.assign(facts.get(resource), { disposed: true, doubtful: false });
  stack = stack.filter((context) => context !== resource);
}

/**
 * Runs `body`, and terminates it as the runner's watchdog does, `finally` blocks and all, when it is
 * about to enter a critical section for the `nth` time. Says whether it got that far.
 */
function interruptAt(nth, body) {
  const { compareExchange } = Atomics;
  let entries = 0;
  Atomics.compareExchange = (...args) => {
    if (entries++ !== nth) return compareExchange(...args);
    process.kill(process.pid, "SIGINT");
    for (;;);
  };
  globalThis.modelCell = body;
  try {
    runInThisContext("modelCell()", { breakOnSigint: true });
    return false;
  } catch (error) {
    if (error.code !== "ERR_SCRIPT_EXECUTION_INTERRUPTED") throw error;
    return true;
  } finally {
    Atomics.compareExchange = compareExchange;
  }
}

async function runCell({ steps, ending, at }) {
  const stackBefore = [...stack];
  notebook.beginCell({ count: ++count, source: JSON.stringify(steps) });
  const body = () => {
    for (const [name, ...operands] of steps) {
      seen.steps++;
      ACTIONS[name][1](...operands);
    }
    session.finishWork();
  };
  const interrupted = interruptAt(ending === "interrupt" ? at : -1, body);
  if (interrupted) {
    seen.interrupts++;
    expect(notebook.abandonCell()).toBe(true);
    for (const resource of [...Object.values(top), ...contexts].filter(Boolean)) {
      const known = facts.get(resource);
      if (known.doubtful) Object.assign(known, { disposed: resource.disposed, doubtful: false });
      // The interrupt asked running kernels to stop.
      known.value = undefined;
    }
  }
  const failed = interrupted || ending === "throw";
  if (failed) stack = stackBefore.filter((context) => !isDead(context));
  await notebook.endCell({ failed });
}

function expectAgreement(witness) {
  const ledger = session.open();
  expect(witness.complaints).toEqual([]);
  expect(ledger.contexts.stack.map(({ id }) => id)).toEqual(stack.map(({ id }) => id));
  for (const resource of Object.values(top).filter(Boolean)) expect(resource.disposed).toBe(isDead(resource));
  const recorded = [...ledger.live].filter(
    ({ kind, traits }) => kind !== "pool" && !traits.includes("pooled"),
  );
  const given = [...witness.alive.keys()].map((key) => BigInt(key.split(" ")[1]));
  expect(recorded.map(({ handle }) => handle).sort()).toEqual(given.sort());
  for (const memory of recorded.filter(({ kind }) => kind === "device" || kind === "block")) {
    expect(ledger.call(memory, "cuMemGetAddressRange", memory.handle)).toEqual([memory.handle, memory.bytes]);
  }
}

const slot = fc.nat(SLOTS - 1);
const action = fc.oneof(
  ...Object.entries(ACTIONS).map(([name, [weight]]) => ({ weight, arbitrary: fc.constant(name) })),
);
const cell = fc.record({
  steps: fc.array(fc.tuple(action, slot, slot, fc.nat(99)), { maxLength: 2 * STEPS_PER_CELL, size: "max" }),
  ending: fc.constantFrom("end", "throw", "interrupt", "interrupt", "re-run"),
  at: fc.nat(4 * STEPS_PER_CELL),
});

test("no order of cells crashes, leaks or gives the driver a dead handle", { timeout: 600_000 }, async () => {
  notebook.attach(() => Object.entries({ ...top, contexts }));
  // The steps do rebind names under graphs, which is rightly warned of.
  session.hooks.notice = (text) =>
    /^Warning: graph .* uses an older/.test(text) || witness.complaints.push(text);
  const witness = new Witness(session.open().driver);

  const property = fc.asyncProperty(
    fc.noBias(fc.array(cell, { maxLength: 2 * CELLS_PER_NOTEBOOK, size: "max" })),
    async (cells) => {
      try {
        for (const each of cells.flatMap((once) => (once.ending === "re-run" ? [once, once] : [once]))) {
          await runCell(each);
          expectAgreement(witness);
        }
      } finally {
        top = {};
        while (stack.length > 0) stack.pop().pop();
        await runCell({ steps: [] });
      }
      expect(held().filter(({ id }) => !contexts.some((context) => context?.id === id))).toEqual([]);
    },
  );
  const seed = Number(process.env.WARPBOOK_MODEL_SEED ?? 1);
  for (let round = 0; seen.steps < STEPS; round++)
    await fc.assert(property, { seed: seed * 1e6 + round, numRuns: 1, endOnFailure: true });

  expect(notebook.shutdown()).toMatchObject({ stuck: false, failures: [] });
  expect([witness.complaints, [...witness.alive], cuda.resources({ internal: true })]).toEqual([[], [], []]);
  for (const [what, times] of Object.entries(seen)) expect(times, what).toBeGreaterThan(10);
  console.log(`${cuda.device().name}: ${JSON.stringify(seen)}`);
});

import { beforeAll, describe, expect, test } from "vitest";
import { buildImage } from "../../../kernel/compiler/images/build.ts";
import * as cuda from "../../../kernel/index.ts";
import { thrownBy, useCuda } from "../../support/cuda.ts";
import { markedSource } from "../../support/marked.ts";

useCuda();

const { source, lineOf } = markedSource("heap-mistakes.cu");
let module: cuda.Module;
beforeAll(() => {
  module = cuda.compile(source);
});

const launch = (name, config, ...args) =>
  module.kernel(name).launch(typeof config === "number" ? { grid: 1, block: config } : config, ...args);

/** With a heap of its own, which no other test has left blocks in. */
const inNewContext = (body) => () => cuda.scope(() => cuda.createContext().run(body));

const slots = (length) => cuda.zeros("uint64", length);

test("the assembler takes the checked entries", () => {
  const { cubin, unchecked } = buildImage(module.kernel("leak").ptx, { capability: 90 });
  expect(unchecked).toBeUndefined();
  expect(cubin.length).toBeGreaterThan(0);
});

describe.each([
  ["write_after_free", "wrote in a block from malloc after it was freed", { access: "write", index: 2 }],
  ["read_after_reuse", "read in a block from malloc after it was freed", { access: "read", index: 1 }],
  ["freed_by_callee", "wrote in a block from malloc after it was freed", { access: "write", index: 0 }],
  ["freed_by_neighbour", "read in a block from malloc after it was freed", { access: "read" }],
  ["deleted_object", "read in a block from malloc after it was freed", { access: "read" }],
  ["free_twice", "freed a block from malloc that had been freed already", {}],
  ["free_inside", "freed a pointer that is 8 bytes into a block from malloc", {}],
  ["free_argument", "freed `out` (64 × int32), which did not come from malloc", { array: "out" }],
  ["free_shared", "freed a pointer that did not come from malloc", {}],
])("%s", (name, words, facts) => {
  const run = (wrong) => {
    const out = cuda.zeros("int32", 64, { name: "out" });
    launch(name, 64, out, wrong);
    return out;
  };

  test("is a fault that costs no array", () =>
    cuda.scope(() => {
      const bystander = cuda.toDevice(Int32Array.of(1, 2, 3));
      run(true);
      const { faults, message } = thrownBy(() => cuda.synchronize());
      expect(message).toContain(`${name} ${words}`);
      expect(faults).toMatchObject([{ kind: "out-of-bounds", line: lineOf(name), count: 64, ...facts }]);
      expect(bystander.toArray()).toEqual([1, 2, 3]);
    }));

  test("is quiet when put right", () =>
    cuda.scope(() => expect(run(false).toArray()).toEqual(Array(64).fill(7))));
});

test("of many threads that free one block, all but one are refused", () =>
  cuda.scope(() => {
    const blocks = slots(1);
    launch("allocate", 1, blocks, 10);
    launch("free_first", { grid: 8, block: 128 }, blocks);
    expect(thrownBy(() => cuda.synchronize()).faults).toMatchObject([
      { line: lineOf("free_first"), count: 1023 },
    ]);
  }));

test("a block is still good after a barrier in a function that hands it back", () =>
  cuda.scope(() => {
    const blocks = slots(8);
    launch("keep_across_call", 8, blocks);
    expect(blocks.toArray()).not.toContain(0n);
    launch("release", 8, blocks);
  }));

describe("a block that an earlier launch allocated", () => {
  test.each([1, 4, 5, 100, 1024, 3000])("of %i elements keeps its bounds", (length) =>
    cuda.scope(() => {
      const blocks = slots(32);
      launch("allocate", 32, blocks, length);
      launch("write_at", 32, blocks, length - 1);
      cuda.synchronize();
      launch("write_at", 32, blocks, length);
      const { faults, message } = thrownBy(() => cuda.synchronize());
      expect(faults).toMatchObject([{ line: lineOf("write_at"), index: length, count: 32 }]);
      expect(message).toContain("outside a block from malloc");
      launch("release", 32, blocks);
    }),
  );

  test.each([
    ["quarantined", 10, "in a block from malloc after it was freed"],
    ["too large for the quarantine", 100_000, "into the device heap, where no block is allocated"],
  ])("and freed, %s, can be neither written nor freed again", (_, length, words) =>
    cuda.scope(() => {
      const blocks = slots(2);
      launch("allocate", 2, blocks, length);
      launch("release", 2, blocks);
      launch("write_at", 2, blocks, 3);
      expect(() => cuda.synchronize()).toThrow(words);
      launch("release", 2, blocks);
      expect(() => cuda.synchronize()).toThrow("had been freed already");
    }),
  );

  test("is known to another module's kernels", () =>
    cuda.scope(() => {
      const blocks = slots(1);
      const other = cuda.compile("__global__ void k(int** p, int i) { p[0][i] = 1; }").kernel("k");
      launch("allocate", 1, blocks, 6);
      other.launch({ grid: 1, block: 1 }, blocks, 5);
      other.launch({ grid: 1, block: 1 }, blocks, 6);
      expect(thrownBy(() => cuda.synchronize()).faults).toMatchObject([{ index: 6 }]);
      launch("release", 1, blocks);
    }));
});

test(
  "blocks pass between checked and unchecked launches",
  inNewContext(() => {
    const blocks = slots(64);
    const config = (checks) => ({ grid: 1, block: 64, checks });
    for (const [length, allocating, freeing] of [
      [4, false, true],
      [8, true, false],
      [40, true, true],
      [8, false, true],
    ]) {
      launch("allocate", config(allocating), blocks, length);
      launch("write_at", 64, blocks, length - 1);
      launch("release", config(freeing), blocks);
      cuda.synchronize();
    }
    launch("free_twice", 64, cuda.zeros("int32", 64), true);
    expect(() => cuda.synchronize()).toThrow("had been freed already");
  }),
);

test(
  "thousands of threads that allocate and free at once are quiet, and keep their data",
  inNewContext(() => {
    const wrong = cuda.zeros("int32", 1);
    launch("churn", { grid: 32, block: 128 }, wrong, 6);
    expect(wrong.toArray()).toEqual([0]);
  }),
);

describe("a full heap", () => {
  const launchMany = (name, ...args) => {
    for (let turn = 0; turn < 40; turn++) launch(name, 256, ...args);
  };

  test(
    "is given as the cause of a null pointer, with its size and its holders",
    inNewContext(() => {
      launchMany("leak", cuda.zeros("int32", 256), false);
      const { faults, message } = thrownBy(() => cuda.synchronize());
      expect(faults[0]).toMatchObject({ kind: "out-of-bounds", line: lineOf("leak") });
      expect(message).toContain("the device heap of 8 MiB was full, with no room for 1 KiB more");
      expect(message).toMatch(/ MiB is held in [\d,]+ blocks from leak, line \d+ │ .*malloc\(1024\)/);
      expect(message).toContain("CU_LIMIT_MALLOC_HEAP_SIZE");
    }),
  );

  test(
    "does not come about if the blocks are freed",
    inNewContext(() => {
      const out = cuda.zeros("int32", 256);
      launchMany("leak", out, true);
      expect(out.toArray()).toEqual(Array(256).fill(7));
    }),
  );

  test(
    "is no fault of a kernel that tests for null, and gets back what is quarantined",
    inNewContext(() => {
      const counts = cuda.zeros("int32", 2);
      launch("fill_twice", 1, counts);
      const [first, second] = counts.toArray();
      expect(first).toBeGreaterThan(50);
      expect(second).toBe(first);
    }),
  );

  test(
    "is mentioned when a later launch follows the null pointer",
    inNewContext(() => {
      const blocks = slots(1);
      launch("allocate", 1, blocks, 2 ** 24);
      launch("write_at", 1, blocks, 0);
      expect(() => cuda.synchronize()).toThrow(
        /another launch.*asked for 64 MiB, and the whole device heap is 8 MiB/,
      );
    }),
  );

  test(
    "is larger after the call that the message gives",
    inNewContext(() => {
      cuda.driver.cuCtxSetLimit(cuda.driver.CU_LIMIT_MALLOC_HEAP_SIZE, 2 ** 25);
      const out = cuda.zeros("int32", 256);
      launchMany("leak", out, false);
      expect(out.toArray()).toEqual(Array(256).fill(7));
    }),
  );

  test(
    "is not blamed for a null pointer while malloc has never failed",
    inNewContext(() => {
      launch("allocate", 1, slots(1), 4);
      launch("write_at", 1, slots(1), 0);
      expect(thrownBy(() => cuda.synchronize()).message).not.toContain("malloc");
    }),
  );
});

import { beforeAll, describe, expect, test } from "vitest";
import { buildImage } from "../../../kernel/compiler/images/build.ts";
import { regionOf } from "../../../kernel/cuda/memory/array.ts";
import * as cuda from "../../../kernel/index.ts";
import { onDevice, onGpu, thrownBy, useCuda } from "../../support/cuda.ts";
import { markedSource } from "../../support/marked.ts";

useCuda();

const { source, lineOf } = markedSource("loaded-pointers.cu");
let module: cuda.Module;
beforeAll(() => {
  module = cuda.compile(source);
});

const launch = (name, block, ...args) => module.kernel(name).launch({ grid: 1, block }, ...args);
const table = (...addresses) => cuda.toDevice(BigUint64Array.from(addresses));
/** Unlike `.address`, this tells nobody that the address has been seen. */
const placeOf = (array) => regionOf(array).address;

/** In a new context, arrays of 512 bytes lie side by side. */
function withNeighbours(body) {
  return cuda.scope(() =>
    cuda.createContext().run(() => {
      const [a, b] = ["a", "b"].map((name) => cuda.zeros("float32", 128, { name }));
      expect(placeOf(b) - placeOf(a)).toBe(512n);
      body(a, b);
    }),
  );
}

test("the assembler takes the checked entries", () => {
  const { cubin, unchecked } = buildImage(module.kernel("save").ptx, { capability: 90 });
  expect(unchecked).toBeUndefined();
  expect(cubin.length).toBeGreaterThan(0);
});

describe.each([
  ["write_rows", (a, count) => launch("write_rows", 32, table(a.address), 0, count)],
  ["through_call", (a, count) => launch("through_call", 256, table(a.address, 0n), count)],
  ["walking", (a, count) => launch("walking", 1, table(a.address), count)],
  ["chosen", (a, count) => launch("chosen", 256, table(a.address), null, count)],
])("a pointer that %s loads", (name, write) => {
  test("reaches all of its array", () =>
    withNeighbours((a) => {
      write(a, 128);
      expect(a.toArray()).toEqual(Array(128).fill(1));
    }));

  test("does not reach the next one", () =>
    withNeighbours((a, b) => {
      expect(b.address).toBe(a.address + 512n);
      write(a, 140);
      const { faults, message } = thrownBy(() => cuda.synchronize());
      expect(faults).toMatchObject([{ line: lineOf(name), access: "write", array: "a", index: 128 }]);
      expect(message).toContain("would have overwritten `b`");
      expect(b.toArray()).toEqual(Array(128).fill(0));
    }));
});

test("a kernel with very many accesses holds its loaded pointers too", () =>
  withNeighbours((a, b) => {
    const writes = Array.from({ length: 130 }, (_, index) => `row[${index}] = 1;`).join(" ");
    const kernel = cuda
      .compile(`__global__ void k(volatile float** rows) { volatile float* row = rows[0]; ${writes} }`)
      .kernel("k");
    kernel.launch({ grid: 1, block: 1 }, table(a.address, b.address));
    expect(thrownBy(() => cuda.synchronize()).faults).toMatchObject([{ array: "a", index: 128 }]);
    expect([a.toArray(), b.toArray()]).toEqual([Array(128).fill(1), Array(128).fill(0)]);
  }));

test("a pointer into the middle of an array reaches both ways, and no further", () =>
  withNeighbours((a, b) => {
    const middle = table(b.address + 256n, a.address);
    launch("write_rows", 32, middle, -64, 128);
    expect(b.toArray()).toEqual(Array(128).fill(1));
    launch("write_rows", 32, middle, -65, 1);
    expect(thrownBy(() => cuda.synchronize()).faults).toMatchObject([{ array: "b", index: -1 }]);
    expect(a.toArray()).toEqual(Array(128).fill(0));
  }));

test.each([2n ** 64n - 4096n, 0xdead_beef_dead_bee0n])("a wild pointer such as %s is refused", (wild) =>
  cuda.scope(() => {
    launch("write_rows", 1, table(wild), 0, 1);
    expect(thrownBy(() => cuda.synchronize()).faults).toMatchObject([{ line: lineOf("write_rows") }]);
  }),
);

test("a misaligned pointer is blamed on its array, after one that was not", () =>
  withNeighbours((a) => {
    launch("differences", 1, table(a.address, a.address, a.address + 10n), 3, cuda.zeros("float32", 3));
    expect(thrownBy(() => cuda.synchronize()).faults).toMatchObject([
      { kind: "misaligned", array: "a", index: 2 },
    ]);
  }));

test("each array of a table that is overrun is named", () =>
  withNeighbours((a, b) => {
    module.kernel("write_rows").launch({ grid: 2, block: 32 }, table(a.address, b.address), 100, 30);
    const { faults } = thrownBy(() => cuda.synchronize());
    expect(faults.map(({ array, block, count }) => [array, block[0], count]).sort()).toEqual([
      ["a", 0, 2],
      ["b", 1, 2],
    ]);
  }));

test("a pointer to a module's variable is held to it", () => {
  launch("save_variable", 1);
  launch("write_saved", 1, 15);
  launch("write_saved", 1, 16);
  expect(thrownBy(() => cuda.synchronize()).faults).toMatchObject([{ array: "cells", index: 16 }]);
});

describe("there is no fault for", () => {
  test("a pointer to one element before an array, as 1-based code has", () =>
    withNeighbours((a, b) => {
      launch("write_rows", 32, table(b.address - 4n), 1, 128);
      expect([a.toArray(), b.toArray()]).toEqual([Array(128).fill(0), Array(128).fill(1)]);
    }));

  test("a pointer into no array, whose accesses are in one", () =>
    withNeighbours((a) => {
      launch("write_rows", 32, table(a.address + 2n ** 32n), -(2 ** 30), 128);
      expect(a.toArray()).toEqual(Array(128).fill(1));
    }));

  test("one address that is loaded as a start and as an end", () =>
    withNeighbours((a, b) => {
      const out = cuda.zeros("float32", 4);
      a.fill(1);
      b.fill(2);
      launch("forwards_and_back", 1, table(b.address, a.address), 4, out);
      expect(out.toArray()).toEqual([2, 1, 2, 1]);
    }));

  test("a pointer that is kept while the next is loaded", () =>
    withNeighbours((a, b) => {
      const out = cuda.zeros("float32", 3);
      launch("differences", 1, table(a.fill(1).address, b.fill(4).address, a.address), 3, out);
      expect(out.toArray()).toEqual([0, 3, -3]);
    }));
});

test("analyze follows a table each time, though its copies take the addresses of earlier ones", () =>
  withNeighbours((a) => {
    const [kernel, config] = [module.kernel("write_rows"), { grid: 1, block: 32 }];
    kernel.analyze(config, table(0n), 0, 0);
    module.kernel("save").analyze(config, a);
    for (const count of [128, 128, 129])
      expect(kernel.analyze(config, table(a.address), 0, count).faults).toHaveLength(count - 128);
  }));

describe("a pointer that outlasts its array", () => {
  const keepers = {
    "a kernel stored": (array) => {
      launch("save", 1, array);
      return () => launch("write_saved", 1, 0);
    },
    "an unchecked kernel stored": (array) => {
      module.kernel("save").launch({ grid: 1, block: 1, checks: false }, array);
      return () => launch("write_saved", 1, 0);
    },
    "a table holds": (array) => {
      const rows = table(array.address);
      launch("write_rows", 1, rows, 0, 0);
      return () => launch("write_rows", 1, rows, 0, 1);
    },
  };

  describe.each(Object.entries(keepers))("which %s", (_, keep) => {
    function expectRefused(options, length, meanwhile) {
      const old = cuda.zeros("float32", length, { ...options, name: "old" });
      const [write, place] = [keep(old), placeOf(old)];
      write();
      expect(old.subarray(0, 1).toArray()).not.toEqual([0]);
      old.dispose();
      const next = cuda.zeros("float32", length, { ...options, name: "next" });
      meanwhile(next);
      write();
      const { faults, message } = thrownBy(() => cuda.synchronize());
      expect(faults).toMatchObject([{ array: "old", access: "write", index: 0 }]);
      expect(message).toContain("after it was released");
      expect(next.subarray(0, 1).toArray()).toEqual([0]);
      return { message, tookOver: placeOf(next) === place };
    }

    test("does not reach the next array, even if that one's address is known too", () =>
      withNeighbours(() => expect(expectRefused({}, 128, (next) => next.address).tookOver).toBe(false)));

    test("does not reach the next managed array", () =>
      withNeighbours(() => expectRefused({ managed: true }, 128, (next) => next.address)));

    test("does not reach the next array of its pool's block", () =>
      withNeighbours(() => {
        const { message, tookOver } = expectRefused({ pool: cuda.createPool() }, 128, (next) =>
          launch("clear", 128, next, 128),
        );
        expect(tookOver).toBe(true);
        expect(message).toContain("Its address now belongs to `next`");
      }));

    test("does not reach the next array, if it was too large for the quarantine", () =>
      withNeighbours(() => expectRefused({}, 20 * 2 ** 20, () => {})));

    test("works again once it is made to point to that next array", () =>
      withNeighbours(() => {
        const pool = cuda.createPool();
        const old = cuda.zeros("float32", 128, { pool });
        keep(old)();
        old.dispose();
        const next = cuda.zeros("float32", 128, { pool });
        launch("write_rows", 1, table(0n), 0, 0);
        keep(next)();
        expect(next.toArray()[0]).toBeGreaterThan(0);
      }));
  });

  test("an array whose address was never kept gives its memory back at once", () =>
    withNeighbours((a) => {
      const place = placeOf(a);
      launch("clear", 128, a, 128);
      a.dispose();
      expect(placeOf(cuda.zeros("float32", 128))).toBe(place);
    }));

  test.skipIf(onGpu)("the quarantine gives way to an allocation that needs its memory", () =>
    onDevice("sim:gtx-260", () => {
      const own = cuda.compile(source);
      const old = cuda.empty("uint8", 8 * 2 ** 20);
      own.kernel("save").launch({ grid: 1, block: 1 }, old.view("float32"));
      const [before] = cuda.driver.cuMemGetInfo();
      const { ownBytes, otherBytes } = cuda.memoryInfo();
      old.dispose();
      expect(cuda.driver.cuMemGetInfo()[0]).toBe(before);
      expect(cuda.memoryInfo()).toMatchObject({ heldBytes: 0, ownBytes: ownBytes + 8 * 2 ** 20, otherBytes });
      expect(cuda.empty("uint8", before + 4 * 2 ** 20).disposed).toBe(false);
    }),
  );
});

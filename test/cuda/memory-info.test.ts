import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { inspect } from "node:util";
import { describe, expect, test } from "vitest";
import * as cuda from "../../kernel/index.ts";
import { driverBlocks } from "../../kernel/support/driver-blocks.ts";
import { onDevice, thrownBy, useCuda } from "../support/cuda.ts";
import { scratchFolder } from "../support/processes.ts";
import { account, SCENARIOS } from "./memory-scenarios.ts";

useCuda();

const MiB = 2 ** 20;

function smallDevice() {
  const file = join(scratchFolder(), "small.json");
  writeFileSync(file, JSON.stringify({ version: 1, extends: "h200", name: "Small", memoryBytes: 64 * MiB }));
  return `sim:${file}`;
}

test("allocations that share a driver block keep it together", () => {
  const [a, b, c, d] = [
    { address: 2 * MiB, bytes: 100 },
    { address: 3 * MiB, bytes: 200 },
    { address: 8 * MiB, bytes: 3 * MiB },
    { address: 11 * MiB, bytes: 512 },
  ];
  expect(driverBlocks([d, b, { address: 0, bytes: 0 }, c, a])).toEqual([
    { address: 2 * MiB, bytes: 2 * MiB, strandedBytes: 2 * MiB - 300, pinnedBy: [a, b] },
    { address: 8 * MiB, bytes: 4 * MiB, strandedBytes: MiB - 512, pinnedBy: [c, d] },
  ]);
});

// Other tests share a GPU, and move its count of free bytes. check-accounts.ts runs these on one.
describe("every byte that the driver gave is accounted for", () => {
  test.each(Object.entries(SCENARIOS))("%s", (_, scenario) =>
    onDevice("sim", () => {
      const { expected, info, driverFree } = account(scenario);
      expect(info).toMatchObject({ ...expected, freeBytes: driverFree, ownBytes: 0, otherBytes: 0 });
      const { totalBytes, ...parts } = info;
      expect(Object.values(parts).reduce((sum, bytes) => sum + bytes)).toBe(totalBytes);
    }),
  );

  test("the buffer for checks is Warpbook's own, and each context has blocks of its own", () =>
    onDevice("sim", () => {
      const set = cuda.compile("__global__ void set(int* x) { *x = 1; }").kernel("set");
      set.launch({ grid: 1, block: 1 }, cuda.zeros("int32", 1));
      cuda.createContext().zeros("int32", 1);
      const info = cuda.memoryInfo();
      expect(info).toMatchObject({ heldBytes: 8, strandedBytes: 4 * MiB - 8, ownBytes: 2 * MiB });
      expect(inspect(info)).toMatch(/^ownBytes +2 MiB {2}in Warpbook's own buffers$/m);
      expect(inspect(info)).not.toContain("other programs");
    }));
});

describe("out of memory", () => {
  test("our own fragmentation is not blamed on others, and the arrays that it names do make room", () =>
    onDevice(smallDevice(), () => {
      SCENARIOS["every eighth of 240 small arrays"]();
      const { message } = thrownBy(() => cuda.empty("uint8", 8 * MiB));
      expect(message).toContain("has 4 MiB free of 64 MiB: 7.5 MiB is held here, 52.5 MiB is stranded.");
      expect(message).toContain("our own 30 arrays keep 30 blocks");
      expect(message).not.toContain("other programs");
      const [, named] = /Releasing (.*) would free the most: 4 MiB\./.exec(message);
      const ids = [...named.matchAll(/#(\d+)/g)].map(([, id]) => Number(id));
      expect(ids).toHaveLength(2);
      for (const id of ids) cuda.release(id);
      expect(cuda.empty("uint8", 8 * MiB).byteLength).toBe(8 * MiB);
    }));

  test("a small array that is alone in its block frees more than a larger one that is not", () =>
    onDevice(smallDevice(), () => {
      const make = (bytes, name = undefined) => cuda.empty("uint8", bytes, { name });
      for (let i = 0; i < 62; i++) make(MiB);
      make(4, "lonely");
      const { message } = thrownBy(() => make(2 * MiB));
      expect(message).toMatch(/Releasing `lonely` \(#\d+\) would free the most: 2 MiB\./);
    }));

  test("a hole that is too small is the simulator's own limit, and the size that it gives does fit", () =>
    onDevice("sim", () => {
      const arrays = Array.from({ length: 11 }, () => cuda.empty("uint8", 256 * MiB));
      for (const [index, array] of arrays.entries()) if (index % 2 === 1) array.dispose();
      const { message } = thrownBy(() => cuda.empty("uint8", 900 * MiB));
      expect(message).toContain("has 1.5 GiB free");
      expect(message).toMatch(
        /a limit of the simulator, which a GPU does not have.*the largest hole is 692 MiB/,
      );
      expect(message).not.toContain("would free the most");
      expect(cuda.empty("uint8", 692 * MiB).byteLength).toBe(692 * MiB);
    }));

  test("a script is told that what it cannot reach is not released", () =>
    onDevice(smallDevice(), () => {
      const { message } = thrownBy(() => {
        for (let i = 0; i < 100; i++) cuda.empty("uint8", 8 * MiB);
      });
      expect(message).toContain(
        "nothing can reach any more count too: they are not released outside a notebook",
      );
    }));
});

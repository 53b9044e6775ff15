// The map, the timeline and the summary across the cells of a notebook.
import { describe, expect, test } from "vitest";
import { MAP_MEDIA_TYPE } from "../../kernel/pictures/map/model.ts";
import { DRAWING_MEDIA_TYPE } from "../../kernel/pictures/scene.ts";
import { startKernel, useKernel } from "../support/kernel.ts";

const kernel = useKernel();
const countOf = (cell) => cell.reply.execution_count;
const linesOf = (cell) => cell.result.split("\n").map((line) => line.trim().replace(/ +/g, " "));
const shown = async (code) => linesOf(await kernel.ok(code));
const arraysIn = (lines) => lines.flatMap((line) => /^(. )?0x\w+ (\w+) /.exec(line)?.slice(1).join("") ?? []);

/** More than the ledger's history holds. */
const CHURN = `{ using scratch = cuda.createPool(); for (let i = 0; i < 3000; i++) cuda.empty("uint8", 8, { pool: scratch }).dispose(); }`;

describe("the map of an earlier execution", () => {
  test("has what was alive then, and the context stack, whatever came and went since", async () => {
    const first = countOf(await kernel.ok(`const a = cuda.zeros("uint8", 8), b = cuda.zeros("uint8", 16);`));
    await kernel.ok(
      `const inner = cuda.createContext(); inner.push(); const c = cuda.zeros("uint8", 32); a.dispose();`,
    );
    await kernel.ok(`inner.pop(); inner.dispose(); b.dispose(); ${CHURN}`);
    await kernel.ok("%reset");
    const [one, two, three] = [
      await shown(`cuda.memoryMap({ cell: ${first} })`),
      await shown(`cuda.memoryMap({ cell: ${first + 1} })`),
      await shown(`cuda.memoryMap({ cell: ${first + 2} })`),
    ];
    expect(one.slice(0, 2)).toEqual([`Memory at the end of cell ${first}`, "Context stack: empty"]);
    expect(one[2]).toMatch(/ · 24 B held · 2 MiB stranded in driver blocks$/);
    expect(two).toContain("Context stack: context inner (top)");
    expect(two).toContain(`context inner · current · from cell ${first + 1}`);
    expect([one, two, three].map(arraysIn)).toEqual([["+ a", "+ b"], ["− a", "b", "+ c"], ["− b"]]);
    expect(three.at(-1)).toBe(`Cell ${first + 2} released c and b (48 B)`);
    expect(arraysIn(await shown(`cuda.memoryMap({ cell: ${first}, filter: "b" })`))).toEqual(["+ b"]);
  });

  test("has a pool's block as lent or idle, as it was then", async () => {
    const lent = countOf(
      await kernel.ok(`const pool = cuda.createPool(), p = cuda.empty("uint8", 4096, { pool });`),
    );
    await kernel.ok("p.dispose()");
    await kernel.ok(`const q = cuda.empty("uint8", 4096, { pool });`);
    expect((await shown(`cuda.memoryMap({ cell: ${lent} })`))[2]).toMatch(/4 KiB held(?!.*cached)/);
    expect((await shown(`cuda.memoryMap({ cell: ${lent + 1} })`))[2]).toMatch(
      / 0 B held.* 4 KiB cached by pools/,
    );
    await kernel.ok("%reset");
  });

  test("is refused with the reason", async () => {
    const own = await startKernel();
    const refusal = async (options) => (await own.run(`cuda.memoryMap(${options})`)).error.evalue;
    expect(await refusal("{ cell: 9 }")).toBe(
      "There is no map of cell 9: it has not run yet. Warpbook has a map of cell 1.",
    );
    expect(await refusal(`{ cell: "1" }`)).toContain("cell must be a whole number");
    expect(await refusal("{ filter: /x/ }")).toContain("filter must be a string");
    expect(await refusal("{ cells: 1 }")).toContain("it has cell, filter");
    for (let count = 5; count < 70; count++) await own.ok("");
    expect(await refusal("{ cell: 6 }")).toMatch(/too long ago.* maps of cells 7 to 70\.$/);
  });
});

describe("the map", () => {
  test("adds up as cuda.memoryInfo() does, and names what keeps the driver's blocks", async () => {
    await kernel.ok(
      `const kept = Array.from({ length: 240 }, () => cuda.empty("uint8", 2 ** 18)).filter((_, i) => i % 8 === 0);`,
    );
    const cell = await kernel.ok("cuda.memoryMap()");
    const [{ accounts }] = cell.contents("execute_result")[0].data[MAP_MEDIA_TYPE].devices;
    expect(await kernel.json("({ ...cuda.memoryInfo() })")).toMatchObject(accounts);
    expect(linesOf(cell)).toContain("Releasing kept[…] × 30 (7.5 MiB) would free 30 blocks (60 MiB).");
    await kernel.ok("%reset");
  });

  test("finds every match of a filter", async () => {
    await kernel.ok(`const list = (length) => Array.from({ length }, () => cuda.empty("float32", 16));
      const small = list(1000), learningRate = cuda.empty("float64", 1), more = list(1000), tiles = list(150);`);
    const found = async (filter) => (await shown(`cuda.memoryMap({ filter: "${filter}" })`))[1].split(" ")[0];
    for (const [filter, count] of Object.entries({
      small: "1,000",
      learningRate: "1",
      more: "1,000",
      tiles: "150",
      float64: "1",
    })) {
      expect(await found(filter), filter).toBe(count);
    }
    expect(await shown(`cuda.memoryMap({ filter: "nobody" })`)).toContain("Nothing matches.");
    await kernel.ok("%reset");
  });

  test("in a cell that runs again marks the old arrays as about to go, and those then go", async () => {
    const source = `const x = cuda.zeros("uint8", 8), seen = cuda.zeros("uint8", 8), texels = cuda.zeros("uint8", 8);
      seen.address; views.push(texels.subarray(1));
      cuda.memoryMap()`;
    await kernel.ok("const views = [];");
    expect(arraysIn(await shown(source))).toEqual(["+ x", "+ seen", "+ texels"]);
    const again = await kernel.ok(source);
    expect(linesOf(again)).toContain(
      "About to go when this cell ends, unless something else holds them: x (8 B)",
    );
    expect(arraysIn(linesOf(again)).filter((array) => array.endsWith(" x"))).toEqual(["~ x", "+ x"]);
    expect(again.summary).toContain("− 1 from the last run");
    await kernel.ok("%reset");
  });

  test("names the cell that it was drawn in, and the latest that changed anything", async () => {
    await kernel.ok(
      `const stays = cuda.zeros("uint8", 8), goes = cuda.zeros("uint8", 8), cache = cuda.createPool();`,
    );
    const released = countOf(await kernel.ok(`goes.dispose(); ${CHURN}`));
    const map = await shown("cuda.memoryMap()");
    expect([map[0], map.at(-1)]).toEqual([
      `Memory during cell ${released + 1}, unchanged since cell ${released}`,
      `Cell ${released} released goes (8 B)`,
    ]);
    const grown = await shown(`cuda.empty("uint8", 512, { pool: cache }).dispose(); cuda.memoryMap()`);
    expect(grown.at(-1)).toBe(`Cell ${released + 2} added block of pool cache (512 B)`);
    await kernel.ok("%reset");
  });
});

describe("the timeline", () => {
  test("counts every array, and has a pool's blocks, through churn, silent requests and a reset", async () => {
    const own = await startKernel();
    await own.ok(`const parts = Array.from({ length: 1000 }, () => cuda.empty("uint8", 1024));`);
    await own.ok("for (const part of parts.slice(875)) part.dispose();");
    await own.ask("execute_request", { code: "1", silent: true });
    const partly = linesOf(await own.ok("cuda.timeline()"));
    expect(partly).toContain("parts[…] 875 KiB (875 of 1,000) cell 1 → cell 2, cell 1 → alive");
    await own.ok(`const pool = cuda.createPool();
      cuda.scope(() => { for (let i = 0; i < 13; i++) cuda.empty("uint8", 2 ** 23, { pool, name: "batch" }); });
      for (let i = 0; i < 5000; i++) cuda.empty("uint8", 2 ** 23, { pool, name: "step" }).dispose();`);
    await own.ok("%reset");
    expect(linesOf(await own.ok(`const fresh = cuda.empty("uint8", 8); cuda.timeline()`)).slice(1)).toEqual([
      "cell launches faults device pinned",
      "1 0 0 1,000 KiB 0 B",
      "2 0 0 875 KiB 0 B",
      "3 0 0 875 KiB 0 B",
      "4 0 0 104.9 MiB 0 B",
      "5 0 0 0 B 0 B",
      "6 0 0 8 B 0 B",
      "primary context released cell 1 → cell 5",
      "parts[…] was 1,000 KiB (1,000) cell 1 → cell 2, cell 1 → cell 5",
      "pool was 104 MiB (13 blocks) cell 4 → cell 5",
      "batch was 104 MiB (13) cell 4 → cell 4",
      "step 5,000 in turn, 39.1 GiB cell 4 → cell 4",
      "primary context cell 6 → alive",
      "fresh 8 B cell 6 → alive",
    ]);
  });

  test("draws no array outside the life of its context", async () => {
    const own = await startKernel();
    await own.ok(`cuda.empty("uint8", 8).dispose();`);
    await own.ok(`cuda.empty("uint8", 8).dispose(); cuda.reset();`);
    const { shapes } = (await own.ok("cuda.timeline()")).contents("execute_result")[0].data[
      DRAWING_MEDIA_TYPE
    ];
    const bars = (stroke) =>
      shapes.filter(({ type, paint }) => type === "rect" && paint.stroke === stroke).map(({ box }) => box);
    const [[context], [first, second]] = [bars("muted"), bars("blue")];
    expect(context.x).toBeLessThanOrEqual(first.x);
    expect(context.x + context.width).toBeGreaterThanOrEqual(second.x + second.width - 0.02);
  });
});

test("the summary names the contexts that the cell used", async () => {
  const where = async (code) => (await kernel.ok(code)).summary.split(" · ").at(-1).split(", ")[0];
  await kernel.ok(`%%cuda
__global__ void bump(float* values) { values[threadIdx.x] += 1; }
__global__ void idle() {}`);
  await kernel.ok(`const home = cuda.zeros("float32", 4), second = cuda.createContext();`);
  expect(await where(`const away = second.zeros("float32", 4);`)).toBe("context second");
  // The launch runs in the current context, which can reach the other's memory.
  expect(await where("bump.launch({ grid: 1, block: 4 }, away);")).toBe("primary context and context second");
  expect(await where("bump.launch({ grid: 1, block: 4 }, home);")).toBe("primary context");
  expect(await where(`second.empty("uint8", 1).dispose();`)).toBe("context second");
  expect(await where("second.run(() => idle.launch({ grid: 1, block: 1 }));")).toBe("context second");
  expect(await where("idle.launch({ grid: 1, block: 1 }); away.dispose();")).toBe(
    "primary context and context second",
  );
  expect(await where("second.push();")).toBe("context second (pushed)");
  await kernel.ok("%reset");
});

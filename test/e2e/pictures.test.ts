// Pictures as a front end without the extension receives them.
import { expect, test } from "vitest";
import { useKernel } from "../support/kernel.ts";

const kernel = useKernel();
const lines = async (code) => (await kernel.json(`String(${code})`)).split("\n").map((line) => line.trim());

test("the map marks what the latest cell made and released", async () => {
  await kernel.ok(`const old = cuda.zeros("float32", 64), gone = cuda.zeros("float32", 64);`);
  await kernel.ok(`const fresh = cuda.zeros("int32", [2, 8]);\ngone.dispose();`);
  const map = await lines("cuda.memoryMap()");
  expect(map).toContainEqual(expect.stringMatching(/^0x\w+ +old +256 B +64 × float32 +cell 1, line 1/));
  expect(map).toContainEqual(expect.stringMatching(/^\+ 0x\w+ +fresh +64 B +2 × 8 × int32 +cell 2, line 1/));
  expect(map).toContainEqual(expect.stringMatching(/^− 0x\w+ +gone /));
  expect(map.at(-1)).toBe("Cell 2 added fresh (64 B); released gone (256 B)");
});

test("display.image can be a list's callback", async () => {
  const cell = await kernel.ok("[fresh, fresh].forEach(display.image)");
  expect(cell.contents("display_data").filter(({ data }) => data["image/png"])).toHaveLength(2);
});

test("pictures are PNGs with a text form, and nothing that would hide them", async () => {
  const cell = await kernel.ok(`
    const plot = cuda.plot([{ a: 1, b: 2 }], { x: "a", y: "b" });
    for (const picture of [cuda.memoryMap(), cuda.timeline(), cuda.trace(), cuda.heatmap(fresh), plot]) display(picture);
    display.image(fresh);`);
  const displays = cell.contents("display_data").filter(({ metadata }) => !metadata.warpbook);
  expect(displays).toHaveLength(6);
  for (const { data, metadata } of displays) {
    expect(
      Object.keys(data)
        .filter((type) => !type.startsWith("application/vnd.warpbook."))
        .sort(),
    ).toEqual(["image/png", "text/plain"]);
    const pixels = Buffer.from(data["image/png"], "base64").readUInt32BE(16);
    expect([pixels, pixels / 2]).toContain(metadata["image/png"].width);
  }
});

test("a fault comes with a map of its reach, and has its place in the timeline and the trace", async () => {
  await kernel.ok(`%%cuda
__global__ void clear(float* values) { values[threadIdx.x] = 0; }`);
  await kernel.ok(`const flow = cuda.zeros("float32", 1024), terrain = cuda.zeros("float32", 1024);`);
  const failed = await kernel.run("clear.launch({ grid: 1, block: 1024 }, flow.subarray(1000));");
  expect(failed.error.ename).toBe("KernelFault");
  const map = failed.contents("display_data").find(({ data }) => data["image/png"]).data["text/plain"];
  expect(map).toMatch(/^clear wrote up to 3\.9 KiB past the end of a subarray of flow.*written into terrain/);

  const timeline = await lines("cuda.timeline()");
  const [cell] = timeline.find((line) => /^\d+ +1 +1 /.test(line)).split(" ");
  expect(timeline).toContainEqual(expect.stringMatching(/^gone +was 256 B +cell 1 → cell 2$/));
  expect(timeline).toContainEqual(expect.stringMatching(/^old +256 B +cell 1 → alive$/));
  const calls = await kernel.json(`cuda.trace({ cell: ${cell} }).calls`);
  expect(new Set(calls.map((call) => call.cell))).toEqual(new Set([Number(cell)]));
  expect(calls).toContainEqual(expect.objectContaining({ call: "cuLaunchKernel", subject: "clear" }));
});

test("looking at an array does not keep it alive", async () => {
  await kernel.ok(
    `let seen = cuda.zeros("uint8", [4, 4]); const kept = [cuda.memoryMap(), cuda.heatmap(seen), cuda.timeline()];`,
  );
  await kernel.ok("seen = null;");
  expect(await kernel.json("cuda.resources().map(({ name }) => name)")).not.toContain("seen");
  await kernel.ok("%reset");
  expect(await kernel.json("cuda.resources()")).toEqual([]);
});

test("a failed assertClose shows its map, and names the variables to debug with", async () => {
  const failed = await kernel.run(`const ones = cuda.toDevice([[1, 1], [1, 1]]);
    clear.launch({ grid: 1, block: 2 }, ones);
    cuda.assertClose(ones, 1);`);
  expect(failed.error.evalue).toContain("clear.debug(config, ...args).explain(ones, [0, 0])");
  const { data, metadata } = failed.contents("display_data").find(({ data }) => data["image/png"]);
  expect(data["text/plain"]).toMatch(/^Mismatches in ones · 2 of 2 × 2\n██\n··\n/);
  expect(metadata.warpbook.aside).toBe("picture");
});

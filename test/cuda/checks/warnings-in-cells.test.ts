import { beforeAll, describe, expect, test } from "vitest";
import { useKernel } from "../../support/kernel.ts";

const kernel = useKernel();

const warned = async (source) =>
  (await kernel.ok(source)).asides("notice").filter((text) => text.startsWith("Warning"));
/** What is wrong with an exercise that asks for no races. */
const failureOf = async (body) =>
  await kernel.json(
    `await cuda.exercise("e", { points: 1 }, (t) => { t.noRaces(); ${body} }).then(({ passed, message }) => passed ? null : message)`,
  );

beforeAll(async () => {
  await kernel.ok(`%%cuda
__global__ void fill(int* x, int value) { x[blockIdx.x * blockDim.x + threadIdx.x] = value; }
__global__ void twice(const int* x, int* y) { y[threadIdx.x] = 2 * x[threadIdx.x]; }`);
  await kernel.ok(`const ALL = { grid: 1, block: 32 }, side = cuda.createStream(), other = cuda.createStream();
const mid = cuda.zeros("int32", 32), out = cuda.zeros("int32", 32), mapped = cuda.pinned("int32", 64, { mapped: true });`);
});

test("a race names both sides with their cells and lines, and cuda.warnings() lists it in the next cell", async () => {
  expect(
    await warned("fill.launch({ ...ALL, stream: side }, mid, 21);\ntwice.launch(ALL, mid, out);"),
  ).toEqual([
    [
      "Warning: fill and twice have a race on `mid` (32 × int32, from cell 2)",
      "  fill, launched in cell 3, line 1 on stream `side`, writes element 0:",
      "    cell 1, line 2 │ __global__ void fill(int* x, int value) { x[blockIdx.x * blockDim.x + threadIdx.x] = value; }",
      "  twice, launched in cell 3, line 2 on the default stream, reads it:",
      "    cell 1, line 3 │ __global__ void twice(const int* x, int* y) { y[threadIdx.x] = 2 * x[threadIdx.x]; }",
      "  Nothing orders the two streams, so the result depends on timing.",
      "  Put both on one stream, or call second.wait(first.record()) between them.",
    ].join("\n"),
  ]);
  expect(await kernel.json("cuda.warnings()")).toMatchObject([{ kind: "race", array: "mid" }]);
});

test.each([
  ["mapped.data[3]", 1],
  ["mapped.data[3] = 1", 1],
  ["mapped.data[40]", 0],
  ["console.log(mapped.subarray(0, 32).data.subarray(0, 4))", 1],
])("after a launch that writes half of a mapped array, `%s` gets %i warnings", async (line, count) => {
  expect(await warned(`fill.launch(ALL, mapped, 7);\n${line}`)).toHaveLength(count);
});

test.each([
  "const view = half.data;",
  "const { data } = half;",
  "half.data.length",
  "const part = half.data.subarray(0, 4);",
])("`%s` uses no element, even of an array that a launch writes whole", async (line) => {
  expect(await warned(`const half = mapped.subarray(0, 32); fill.launch(ALL, half, 7);\n${line}`)).toEqual(
    [],
  );
});

describe("an exercise that asks for no races", () => {
  const chain = (between) =>
    `fill.launch({ ...ALL, stream: side }, mid, 21); ${between}; twice.launch({ ...ALL, stream: other }, mid, out); cuda.synchronize(); cuda.assertClose(out, 42);`;

  test("fails for a missing wait, although the answer may be right", async () => {
    expect(await failureOf(chain(""))).toContain("fill and twice have a race on `mid`");
    expect(await failureOf(chain("other.wait(side.record())"))).toBe(null);
  });

  test("fails for a result with unwritten elements, and not for one that two launches write", async () => {
    const half = `using x = cuda.empty("int32", 40); fill.launch(ALL, x, 0);`;
    expect(await failureOf(`${half} x.toHost();`)).toContain("8 of 40 elements");
    expect(
      await failureOf(`${half} fill.launch({ grid: 1, block: 8 }, x.subarray(32), 0); x.toHost();`),
    ).toBe(null);
  });
});

describe("a graph", () => {
  const INPUT = `const input = cuda.zeros("int32", 32).fill(1);`;
  const CAPTURE = "const graph = side.capture(() => twice.launch(ALL, input, out));";

  test("says at its replay that its input's cell has run again, until it is captured again", async () => {
    await kernel.ok(INPUT);
    await kernel.ok(CAPTURE);
    expect(await warned("graph.launch()")).toEqual([]);
    await kernel.ok(INPUT);
    expect(await warned("graph.launch(); graph.launch()")).toEqual([
      expect.stringMatching(/graph `graph`.*older `input`/),
    ]);
    expect(await kernel.json("cuda.warnings()")).toMatchObject([{ kind: "stale", array: "input" }]);
    await kernel.ok(CAPTURE);
    expect(await warned("graph.launch()")).toEqual([]);
  });

  test("says so too when the name is rebound in the cell that captured it", async () => {
    const source = `let fed = cuda.zeros("int32", 32);
const feeding = side.capture(() => twice.launch(ALL, fed, out));
feeding.launch();
fed = cuda.zeros("int32", 32);
feeding.launch();`;
    expect(await warned(source)).toHaveLength(1);
  });

  test("says that its kernel has been changed, but not that it was compiled again as it was", async () => {
    const cell = (value) => `%%cuda\n__global__ void put(int* x) { *x = ${value}; }`;
    await kernel.ok(cell(1));
    await kernel.ok("const putting = side.capture(() => put.launch({ threads: 1, block: 1 }, out));");
    await kernel.ok(cell(1));
    expect(await warned("putting.launch()")).toEqual([]);
    await kernel.ok("const again = side.capture(() => put.launch({ threads: 1, block: 1 }, out));");
    await kernel.ok(cell(2));
    expect(await warned("again.launch()")).toEqual([expect.stringContaining("runs an older `put`")]);
  });

  test("is quiet about names that were swapped, and about an array that another variable still holds", async () => {
    await kernel.ok(`let ping = cuda.zeros("int32", 32), pong = cuda.zeros("int32", 32);
const step = side.capture(() => twice.launch(ALL, ping, pong));`);
    expect(await warned("[ping, pong] = [pong, ping]; step.launch()")).toEqual([]);
    expect(await warned(`const held = ping; ping = cuda.zeros("int32", 32); step.launch()`)).toEqual([]);
  });
});

describe("a module variable that a re-run has reset", () => {
  const CELL = `%%cuda
__constant__ int factor;
__device__ int calls;
__global__ void scale(int* x) { x[threadIdx.x] *= factor; }
__global__ void tally(int* x) { atomicAdd(&calls, 1); }`;
  const SET = `scale.module.global("factor").copyFrom([3]); scale.module.global("calls").fill(5);`;

  test("is named at the next launch that reads it, until it is set again", async () => {
    await kernel.ok(CELL);
    await kernel.ok(CELL);
    expect(await warned("scale.launch(ALL, out)")).toEqual([]);
    await kernel.ok(SET);
    await kernel.ok(CELL);
    await kernel.ok(`${CELL}\n// edited`);
    expect(await warned("tally.launch(ALL, out)")).toEqual([]);
    expect(await warned("scale.launch(ALL, out)")).toEqual([
      expect.stringMatching(/scale.*reads `factor`.*Run cell \d+ again/s),
    ]);
    await kernel.ok(SET);
    expect(await warned("scale.launch(ALL, out)")).toEqual([]);
  });
});

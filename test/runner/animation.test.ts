import { inflateSync } from "node:zlib";
import { PNG } from "pngjs";
import { expect, test } from "vitest";
import { chunksOf } from "../../kernel/pictures/images/png.ts";
import { LIGHT } from "../../kernel/pictures/palette.ts";
import { png } from "../support/images.ts";
import { useKernel } from "../support/kernel.ts";

const kernel = useKernel();

/** Each frame, made a PNG of its own and decoded. */
async function play(args) {
  const [bundle] = (await kernel.ok(`display.animation(${args})`)).displays;
  const file = Buffer.from(bundle["image/png"], "base64");
  const chunks = [...chunksOf(file)];
  const of = (wanted) => chunks.filter(({ type }) => type === wanted).map(({ data }) => data);
  const [header] = of("IHDR");
  const form = [header.readUInt32BE(0), header.readUInt32BE(4), header[8], header[9]];
  const frames = [...of("IDAT"), ...of("fdAT").map((data) => data.subarray(4))].map((packed) =>
    PNG.sync.read(png(form, inflateSync(packed), ...of("PLTE").map((palette) => ["PLTE", palette]))),
  );
  expect(PNG.sync.read(file).data.equals(frames[0].data)).toBe(true);
  expect(of("acTL")[0].readUInt32BE(0)).toBe(frames.length);
  const seconds = of("fcTL").map((control) => control.readUInt16BE(20) / control.readUInt16BE(22));
  return { text: bundle["text/plain"], size: form.slice(0, 2), frames, seconds };
}

const reds = ({ data }) => [...data].filter((_, index) => index % 4 === 0);
const GRAY = `colormap: "gray", scale: 1`;

test("a generator can yield one device array again and again, and all frames share a scale", async () => {
  await kernel.ok(`const field = cuda.zeros("float32", [1, 2]);
    function* steps() { for (const level of [0, 2, 4]) yield field.copyFrom([[level, 4]]) }`);
  const { text, frames, seconds } = await play(`steps(), { fps: 4, ${GRAY} }`);
  expect(frames.map(reds)).toEqual([
    [0, 255],
    [128, 255],
    [255, 255],
  ]);
  expect(seconds).toEqual([0.25, 0.25, 0.25]);
  expect(text).toBe("Animation, 3 frames of 1 × 2 × float32 · 4 a second · from 0 to 4");
});

test.each([
  ["a 3-D device array", "cuda.toDevice([[[0, 1]], [[1, 0]]])", ""],
  ["nested lists", "[[[0, 1]], [[1, 0]]]", ""],
  ["one flat host array", "new Int32Array([0, 1, 1, 0])", "shape: [1, 2],"],
  [
    "a host array that changes",
    "(function* (a) { yield a; yield a.reverse() })(new Float32Array([0, 1]))",
    "shape: [1, 2],",
  ],
  ["values past min and max", "[[[-5, 3]], [[9, 1]]]", "min: 1, max: 3,"],
])("takes %s", async (_name, source, options) => {
  const { frames } = await play(`${source}, { ${options} ${GRAY} }`);
  expect(frames.map(reds)).toEqual([
    [0, 255],
    [255, 0],
  ]);
});

test("small frames are enlarged, in a heatmap's colours, with NaN apart from them", async () => {
  const { size, frames } = await play("[[[0, 1, NaN, 1]], [[1, 1, 1, 1]]]");
  expect(size).toEqual([512, 128]);
  const colour = (x) => frames[0].data.toString("hex", 4 * x, 4 * x + 3);
  expect([0, 127, 128].map(colour)).toEqual(["440154", "440154", "fde725"]);
  expect(colour(256)).toBe(LIGHT.silver.slice(1));
});

test("large frames are reduced, and say so", async () => {
  const row = "Float32Array.from({ length: 3200 }, (_, i) => i % 2)";
  const { text, size, frames } = await play(`${row}, { shape: [1, 1600], min: 0, max: 1, colormap: "gray" }`);
  expect([size, new Set(reds(frames[1]))]).toEqual([[800, 1], new Set([128])]);
  expect(text).toContain("each pixel is the mean of 2 × 2");
});

test("images keep their colours", async () => {
  const { frames } = await play("new Uint8Array([1, 2, 3, 200, 100, 50]), { shape: [1, 1, 3], scale: 1 }");
  expect(frames.map(({ data }) => [...data])).toEqual([
    [1, 2, 3, 255],
    [200, 100, 50, 255],
  ]);
});

test.each([
  ["[]", /no frames/],
  ["steps", /Call the generator function/],
  ["(async function* () {})()", /must not be async/],
  ["field", /\[frames, height, width\], but it is 1 × 2 × float32/],
  ["[field, field]", /same array, so nothing would move/],
  ["[new Float32Array(4)]", /For flat frames, give \{ shape/],
  ["new Float32Array(5), { shape: [2, 2] }", /does not fit the array's 5 elements/],
  ["new Float32Array(4), { shape: [0, 2] }", /does not fit|at least 1/],
  ["[[[1, 2]], [[1], [2]]]", /Frame 2 is 2 × 1, but the first is 1 × 2/],
  ["[[[1]]], { fps: 0 }", /fps must be from 0.1 to 60/],
  ["[[[1]]], { colormap: 'jet' }", /colormap must be one of/],
  ["[[[1]]], { speed: 2 }", /no option `speed`/],
  ["[[[1]]], { scale: 1e5 }", /too large.*lower `scale`/],
  [
    "(function* () { for (;;) yield [[1]] })()",
    /stopped at frame 2,001: an animation may have at most 2,000 frames/,
  ],
])("refuses (%s)", async (args, message) => {
  expect((await kernel.run(`display.animation(${args})`)).error.evalue).toMatch(message);
});

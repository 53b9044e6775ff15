import fc from "fast-check";
import { PNG } from "pngjs";
import { describe, expect, test, vi } from "vitest";
import { imageOf } from "../../kernel/cuda/pictures/image.ts";
import * as cuda from "../../kernel/index.ts";
import { DRAWING_MEDIA_TYPE } from "../../kernel/pictures/scene.ts";
import { displaySymbol } from "../../kernel/support/mime.ts";
import { useCuda } from "../support/cuda.ts";

// These tests read a picture's shapes. Making a PNG of each would take most of their time.
vi.mock("../../kernel/pictures/rasterize.ts", () => ({
  rasterize: () => ({ png: Buffer.alloc(0), width: 0 }),
}));

useCuda();

const list = (length, at) => Array.from({ length }, (_, index) => at(index));
const shapesOf = (picture) => picture[displaySymbol]()[DRAWING_MEDIA_TYPE].shapes;
const blue = (picture) => shapesOf(picture).filter(({ paint }) => (paint?.fill ?? paint?.stroke) === "blue");
const strokes = (picture) =>
  blue(picture).flatMap(({ points, closed }) => (closed === false ? [points] : []));
const heights = (picture) => blue(picture).map(({ box }) => box.height);
const rowsOf = (picture) =>
  String(picture)
    .split("\n")
    .slice(2)
    .map((line) => line.trim().split(/ {2,}/).join("|"));
const decoded = (png) => PNG.sync.read(Buffer.from(png));
const circle = list(100, (i) => ({ x: Math.cos((i * Math.PI) / 50), y: Math.sin((i * Math.PI) / 50) }));

describe("plot", () => {
  test("follows a path into a field, unless a field has that very name", () => {
    const rows = [1, 2].map((i) => ({ at: [i, 10 * i], parameters: { TILE: 8 * i, PAD: "no" }, "at.y": -i }));
    using bodies = cuda.toDevice(
      rows.map(({ at }) => ({ at })),
      { dtype: cuda.struct({ at: ["float32", 2] }) },
    );
    expect(rowsOf(cuda.plot(bodies, { x: "at.x", y: "at[1]" }))).toEqual(["1|10", "2|20"]);
    const picture = cuda.plot(rows, { x: "parameters.TILE", y: "at.y", series: "parameters.PAD" });
    expect(rowsOf(picture).map((row) => row.split("|", 2).join())).toEqual(["8,-1", "16,-2"]);
    expect(() => cuda.plot(rows, { x: "TILE", y: "at.y" })).toThrow('Write "parameters.TILE".');
    expect(() => cuda.plot(bodies, { x: "at.z", y: "at.y" })).toThrow(/is 'at.z'.*such as "at\[0\]"/s);
  });

  test("reads every form of array", () =>
    cuda.scope(() => {
      const [xs, ys] = [
        cuda.toDevice([5n, 7n, 9n]),
        cuda.pinned("float16", 3).copyFrom(Float32Array.of(1, 2, 4)),
      ];
      const Point = cuda.struct({ x: "int32", y: "float32" });
      const rows = [
        { x: 5, y: 1 },
        { x: 7, y: 2 },
        { x: 9, y: 4 },
      ];
      for (const picture of [
        cuda.plot(ys, { x: xs }),
        cuda.plot({ x: xs, y: ys }),
        cuda.plot({ t: xs, u: ys, v: xs }, { x: "t", y: "u" }),
        cuda.plot([xs, ys], { kind: "scatter" }),
        cuda.plot(
          [
            [5, 7, 9],
            [1, 2, 4],
          ],
          { kind: "path" },
        ),
        cuda.plot(
          cuda.toDevice([
            [5, 1],
            [7, 2],
            [9, 4],
          ]),
        ),
        cuda.plot(cuda.toDevice(rows, { dtype: Point })),
      ])
        expect(rowsOf(picture)).toEqual(["5|1", "7|2", "9|4"]);
      expect(rowsOf(cuda.plot(BigInt64Array.of(2n ** 40n + 1n)))).toEqual(["0|1,099,511,627,777"]);
      expect(rowsOf(cuda.plot({ a: [1], b: [2, 3] }))).toEqual(["0|1|a", "0|2|b", "1|3|b"]);
      expect(
        rowsOf(
          cuda.plot([
            [1, 2, 3],
            [4, 5, 6],
          ]),
        ).at(-1),
      ).toBe("2|6|row 1");
      expect(rowsOf(cuda.plot([{ n: 1, a: 2, b: 3 }], { x: "n", y: ["a", "b"] }))).toEqual([
        "1|2|a",
        "1|3|b",
      ]);
    }));

  test("draws a circle round as a path, and says when a line was sorted", () => {
    const [points] = strokes(cuda.plot(circle, { kind: "path" }));
    const [x, y] = [0, 1].map((axis) => (points[0][axis] + points[50][axis]) / 2);
    expect(points).toHaveLength(100);
    for (const point of points)
      expect(Math.hypot(point[0] - x, point[1] - y)).toBeCloseTo(points[0][0] - x, 1);
    expect(String(cuda.plot(circle, { x: "x", y: "y" }))).toMatch(/sorted by x.*kind: "path"/);
    expect(String(cuda.plot([1, 2, 3], { x: [9, 8, 7] }))).not.toContain("sorted");
  });

  test("keeps the text that rows had before there were kinds", () => {
    const rows = list(43, (n) => ({ n, ms: n === 1 ? Number.NaN : 2 ** 40 }));
    const lines = String(cuda.plot(rows, { x: "n", y: "ms" })).split("\n");
    expect([...lines.slice(0, 4), ...lines.slice(-2)]).toEqual([
      "ms by n",
      "n       ms",
      "0   1.1e12",
      "2   1.1e12",
      "and 2 more rows",
      "1 row had no finite value to draw. Times from the simulator are NaN.",
    ]);
  });

  test("breaks a line where values are missing, and counts them", () => {
    const picture = cuda.plot([1, 2, Number.NaN, 3, 4, 1 / 0, 5, 6, 0, 7, 8], { logY: true });
    expect(strokes(picture).map((points) => points.length)).toEqual([2, 2, 2, 2]);
    expect(String(picture)).toMatch(
      /2 points are left out for being NaN or infinite, the first at index 2\.\n1 point is left out for being 0/,
    );
  });

  test("shows one value in a million, in a small output", () => {
    const noise = new Float32Array(1e6).map((_, i) => Math.sin(i * i));
    const values = noise.with(123_456, 10).with(7, -10);
    const line = cuda.plot(values);
    const ys = strokes(line)
      .flat()
      .map(([, y]) => y);
    expect(Math.max(...ys) - Math.min(...ys)).toBe(270);
    expect(String(line)).toContain("least -10 at 7, greatest 10 at 123,456");
    const scatter = cuda.plot(values, { kind: "scatter" });
    const { data, width } = decoded(
      Buffer.from(shapesOf(scatter).find(({ base64Png }) => base64Png).base64Png, "base64"),
    );
    expect(data.subarray(0, 4 * width).filter((byte, index) => index % 4 === 3 && byte > 0)).toHaveLength(1);
    const tangle = cuda.plot([noise.subarray(0, 20_000), noise.subarray(20_000, 40_000)], { kind: "path" });
    for (const picture of [line, scatter, tangle])
      expect(JSON.stringify(shapesOf(picture)).length).toBeLessThan(300_000);
  });

  test("takes 256 bars, with empty ones on a logarithmic axis", () => {
    const counts = list(256, (bin) => bin % 2);
    const named = counts.map((count, bin) => ({ bin: `#${bin}`, count }));
    for (const picture of [
      cuda.plot(counts, { kind: "bar", logY: true }),
      cuda.plot(named, { x: "bin", y: "count", logY: true }),
    ]) {
      const [{ points }] = blue(picture);
      expect(points).toHaveLength(4 * 128);
      expect(points[1][1]).toBeLessThan(points[0][1]);
    }
    expect(heights(cuda.plot([1, 2, 0, 4], { kind: "bar" }))).toEqual([67.5, 135, 0, 270]);
  });

  test("keeps any numbers within its card", () => {
    const numbers = fc.array(fc.oneof(fc.double(), fc.integer(), fc.constantFrom(0, 1)), {
      minLength: 1,
      maxLength: 4,
    });
    const kinds = fc.constantFrom("line", "path", "scatter", "bar");
    const property = fc.property(numbers, numbers, kinds, fc.boolean(), (xs, values, kind, log) => {
      const ys = values.map((value) => (log ? Math.abs(value) : value));
      const x = ys.map((_, index) => Math.abs(xs[index % xs.length]));
      const histogram = cuda.histogram(values, { bins: log ? 3 : undefined });
      expect(histogram.counts.reduce((a, b) => a + b)).toBe(values.filter(Number.isFinite).length);
      for (const picture of [cuda.plot(ys, { x, kind, logX: log, logY: log }), histogram]) {
        const places = shapesOf(picture).flatMap(
          ({ x, y, box, points }) => points?.flat() ?? (box ? Object.values(box) : [x, y]),
        );
        expect(places.filter((place) => !(place >= 0 && place <= 720))).toEqual([]);
      }
    });
    fc.assert(property, { seed: 1, numRuns: 400 });
  });

  test("gives the right form for a wrong one", () => {
    expect(() => cuda.plot([1], [2])).toThrow("plot(ys, { x: xs })");
    expect(() => cuda.plot([1, 2], { y: [1, 2] })).toThrow("plot(ys, { x: xs })");
    expect(() => cuda.plot([1, 2], { x: [1] })).toThrow("`x` has 1 element, but `value` has 2");
    expect(() => cuda.plot([1], { kind: "pie" })).toThrow('"line", "path", "scatter", "bar"');
    expect(() => cuda.plot({ a: [1] }, { y: "b" })).toThrow("they are a");
    expect(() => cuda.plot([1, -2], { logY: true })).toThrow("Element 1 of `value` is -2");
    expect(() => cuda.plot(list(20, () => list(20, Number)))).toThrow("cuda.heatmap");
    expect(() => cuda.plot(list(61, () => ({ x: "a", y: 1 })))).toThrow("at most 60");
    expect(() => cuda.plot(5)).toThrow("a list of rows, an array, or an object of arrays");
  });
});

describe("histogram", () => {
  test("counts bytes as a kernel would", () => {
    using bytes = cuda.random("uint8", 5000, { low: 3, high: 250 });
    const wanted = list(256, () => 0);
    for (const byte of bytes.toHost()) wanted[byte]++;
    expect(cuda.histogram(bytes, { bins: 256 }).counts).toEqual(wanted);
    expect(cuda.histogram(bytes).counts).toEqual(wanted.slice(3, 250));
  });

  test.each([undefined, 7, 1000])("puts each value between its bin's edges (%s bins)", (bins) => {
    const values = list(1001, (i) => i / 100 - 3);
    const { edges, counts } = cuda.histogram(values, { bins });
    const isIn = (value, bin) =>
      value >= edges[bin] &&
      (value < edges[bin + 1] || (bin === counts.length - 1 && value === edges[bin + 1]));
    expect(counts).toEqual(counts.map((_, bin) => values.filter((value) => isIn(value, bin)).length));
    expect([counts.length, counts.reduce((a, b) => a + b)]).toEqual([bins ?? 20, 1001]);
  });

  test("says what is in no bin", () => {
    const picture = cuda.histogram([0.5, 1, 1.5, 2, 3, Number.NaN], { min: 0, max: 2, bins: 2, logY: true });
    expect(rowsOf(picture)).toEqual([
      "0 to 1|1",
      "1 to 2|3",
      "1 value is NaN or infinite, and in no bin.",
      "1 value lies beyond min or max, and in no bin.",
    ]);
    expect(rowsOf(cuda.histogram([7n, 7n]))).toEqual(["7|2"]);
    expect(() => cuda.histogram([])).toThrow("empty");
    expect(() => cuda.histogram([1], { bins: 1e9 })).toThrow("from 1 to 65536");
  });
});

describe("colours", () => {
  const colours = (png) => {
    const { data } = decoded(png);
    return list(data.length / 4, (pixel) => data.toString("hex", 4 * pixel, 4 * pixel + 4));
  };
  const cells = (picture) =>
    colours(Buffer.from(shapesOf(picture).find(({ base64Png }) => base64Png).base64Png, "base64"));

  test("of a heatmap follow its colour map", () => {
    expect(cells(cuda.heatmap([0, 1], { colormap: "magma" }))).toEqual(["000004ff", "fcfdbfff"]);
    expect(cells(cuda.heatmap([0, 5, 1, Number.NaN], { colormap: "gray_r" }))).toEqual([
      "ffffffff",
      "000000ff",
      "ccccccff",
      "e69f00ff",
    ]);
    expect(String(cuda.heatmap([-1, 4], { colormap: "RdBu" }))).toContain("from -4 to 4");
    expect(String(cuda.heatmap([-1, 4], { colormap: "RdBu", max: 2 }))).toContain("from -1 to 2");
    expect(() => cuda.heatmap([1], { colormap: "jet" })).toThrow("one of viridis, magma");
  });

  test("of an image follow its range, which leaves alpha alone", () => {
    expect(colours(imageOf([[10, 20, 60]], { min: 10 }).png())).toEqual(["000000ff", "333333ff", "ffffffff"]);
    expect(colours(imageOf([[[10, 20, 60, 0.2]]], { max: 60 }).png())).toEqual(["0033ff33"]);
    expect(colours(imageOf([[3, 9]], { colormap: "viridis" }).png())).toEqual(["440154ff", "fde725ff"]);
    expect(() => imageOf([[[1, 2, 3]]], { colormap: "gray" })).toThrow("one channel");
  });

  test("of an enlarged image have sharp edges", () => {
    const [black, white] = ["000000ff", "ffffffff"];
    expect(colours(imageOf([[0, 1]], { scale: 2 }).png())).toEqual([
      black,
      black,
      white,
      white,
      black,
      black,
      white,
      white,
    ]);
    expect(() => imageOf([[0]], { scale: 1e6 })).toThrow("pixels that an image can have");
    expect(() => imageOf([[0]], { scale: 0 })).toThrow("more than 0");
  });
});

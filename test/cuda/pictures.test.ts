import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { PNG } from "pngjs";
import { describe, expect, test } from "vitest";
import { imageOf } from "../../kernel/cuda/pictures/image.ts";
import * as cuda from "../../kernel/index.ts";
import { MAP_MEDIA_TYPE } from "../../kernel/pictures/map/model.ts";
import { displaySymbol } from "../../kernel/support/mime.ts";
import { held, useCuda } from "../support/cuda.ts";
import { scratchFolder } from "../support/processes.ts";

useCuda();

const pixelsOf = (picture) => PNG.sync.read(Buffer.from(picture.png()));
const modelOf = (picture) => picture[displaySymbol]()[MAP_MEDIA_TYPE];
const blocksOf = (picture) =>
  modelOf(picture).contexts.flatMap(({ lanes }) => lanes.flatMap((lane) => lane.blocks));

describe("memoryMap", () => {
  test("makes no context, and names the device", () => {
    cuda.reset();
    const map = cuda.memoryMap();
    expect(cuda.resources({ internal: true })).toEqual([]);
    expect(String(map)).toContain(cuda.device().name);
    expect(String(map)).toContain("Nothing is allocated.");
    expect(String(map).includes("(simulated)")).toBe(cuda.device().simulated);
    expect(pixelsOf(map).width).toBe(1760);
  });

  test("puts every kind of memory where the driver put it", () =>
    cuda.scope(() => {
      const pool = cuda.createPool();
      const arrays = [
        cuda.zeros("float32", 16, { name: "plain" }),
        cuda.zeros("uint8", [4, 60], { name: "pitched", pitched: true }),
        cuda.zeros("float32", 1000, { name: "pooled", pool }),
        cuda.zeros("float32", 8, { name: "managed", managed: true }),
      ];
      cuda.zeros("float32", 5000, { pool }).dispose();
      const mapped = cuda.pinned("float32", 8, { name: "mapped", mapped: true });
      cuda.empty("float32", 0);
      const blocks = blocksOf(cuda.memoryMap());
      const [plain, pitched, pooled, managed] = ["plain", "pitched", "pooled", "managed"].map((name) =>
        blocks.find((block) => block.name === name),
      );
      expect([plain, pitched, pooled, managed].map(({ start }) => BigInt(start))).toEqual(
        arrays.map((array) => array.address),
      );
      expect([plain.bytes, plain.end - plain.start]).toEqual([64, 512]);
      expect([pitched.bytes, pitched.end - pitched.start]).toEqual([240, 4 * arrays[1].pitch]);
      expect(managed.kind).toBe("managed");
      expect(
        blocks
          .filter((block) => block.pool)
          .map((block) => block.state)
          .sort(),
      ).toEqual(["idle", "live"]);
      const linked = blocks.filter((block) => block.link === 1);
      expect(linked.map((block) => block.state)).toEqual(["window", "live"]);
      expect(BigInt(linked[0].start)).toBe(mapped.address);
      expect(blocks).toHaveLength(7);
    }));

  test("keeps contexts apart, and shows the moment at which it was taken", () =>
    cuda.scope(() => {
      cuda.zeros("int32", 4, { name: "mine" });
      const other = cuda.createContext({ name: "other" });
      other.zeros("int32", 4, { name: "theirs" });
      const map = other.run(() => cuda.memoryMap());
      other.dispose();
      const contexts = modelOf(map).contexts.map(({ current, lanes }) => [current, lanes[0].blocks[0].name]);
      expect(contexts).toEqual([
        [false, "mine"],
        [true, "theirs"],
      ]);
      expect(String(cuda.memoryMap())).not.toContain("theirs");
    }));
});

test("the timeline gives the arrays of a list one row", () => {
  const tiles = [0, 1, 2].map((index) => cuda.empty("uint8", 100, { name: `tiles[${index}]` }));
  expect(String(cuda.timeline())).toMatch(/tiles\[…\] +300 B \(3\)/);
  for (const tile of tiles) tile.dispose();
  expect(String(cuda.timeline())).toMatch(/tiles\[…\] +was 300 B \(3\)/);
});

test("trace lists the driver's calls, and which streams' work may overlap", () =>
  cuda.scope(() => {
    const streams = [cuda.createStream(), cuda.createStream()];
    const host = cuda.pinned("float32", 1024);
    for (const stream of streams) cuda.empty("float32", 1024, { name: "target" }).copyFrom(host, { stream });
    cuda.synchronize();
    const trace = cuda.trace();
    const copies = trace.calls.filter(({ call }) => call === "cuMemcpyHtoDAsync");
    expect(copies.slice(-2).map(({ result }) => result)).toEqual(["CUDA_SUCCESS", "CUDA_SUCCESS"]);
    expect(String(trace).match(/upload +target +4 KiB/g)).toHaveLength(2);
    expect(String(trace)).toContain(cuda.device().simulated ? "steps, not time" : "milliseconds");
    expect(cuda.trace({ cell: 9 }).calls).toEqual([]);
    expect(() => cuda.trace({ cell: -1 })).toThrow(RangeError);
    expect(pixelsOf(trace).height).toBeGreaterThan(400);
  }));

test("trace tells of unfinished work, and never puts work from before and after a look on one axis", () =>
  cuda.scope(() => {
    const host = cuda.pinned("float32", 16);
    const upload = (name) =>
      cuda.empty("float32", 16, { name }).copyFrom(host, { stream: cuda.createStream() });
    upload("before");
    expect(String(cuda.trace())).toContain("Call cuda.synchronize() first");
    cuda.synchronize();
    cuda.trace();
    upload("after");
    cuda.synchronize();
    expect(String(cuda.trace())).toMatch(/upload +before .*\nStreams: 1 operation.*\n.*upload +after .*$/);
  }));

describe("heatmap", () => {
  const numbers = (picture) =>
    String(picture)
      .split("\n")
      .slice(1)
      .map((line) => line.trim().split(/ +/).join(" "));

  test.each(["int8", "uint64", "float16", "float64"])(
    "reads %s by value, without a row's padding",
    (dtype) => {
      using array = cuda.toDevice([1, 2, 3, 4, 5, 6], { dtype, shape: [2, 3], pitched: true });
      expect(numbers(cuda.heatmap(array))).toEqual(["1 2 3", "4 5 6"]);
    },
  );

  test("takes host arrays, complex numbers and values that are not finite", () =>
    cuda.scope(() => {
      expect(
        numbers(
          cuda.heatmap([
            [1, Number.NaN],
            [true, 4n],
          ]),
        ),
      ).toEqual(["1 NaN", "1 4"]);
      expect(numbers(cuda.heatmap(Float32Array.of(1, 2), { shape: [2, 1] }))).toEqual(["1", "2"]);
      expect(numbers(cuda.heatmap(cuda.toDevice([3, 4], { dtype: "float32" }).view("complex64")))).toEqual([
        "5",
      ]);
      expect(String(cuda.heatmap([Number.NaN, 1 / 0]))).toContain("2 NaN or infinite");
    }));

  test("colours the least value dark and the greatest light", () => {
    const { data, width } = pixelsOf(cuda.heatmap([[0, 9]]));
    const at = (x) => [...data.subarray(4 * (140 * width + x)).subarray(0, 3)];
    expect([at(180), at(290)]).toEqual([
      [0x44, 0x01, 0x54],
      [0xfd, 0xe7, 0x25],
    ]);
  });

  test("refuses what it cannot draw", () =>
    cuda.scope(() => {
      expect(() => cuda.heatmap(cuda.zeros("float32", [2, 3, 4]))).toThrow(/one or two axes.*2 × 3 × 4/);
      expect(() => cuda.heatmap([])).toThrow("empty");
      expect(() => cuda.heatmap([[1], [2, 3]])).toThrow("array[1] must be a list of 1");
      expect(() => cuda.heatmap("x")).toThrow(TypeError);
      expect(() => cuda.heatmap([1], { shape: [2, 2] })).toThrow(RangeError);
      expect(() => cuda.heatmap([1], { min: 2, max: 1 })).toThrow(RangeError);
    }));
});

describe("plot", () => {
  const rows = [
    { size: 1, ms: 0.5, kernel: "naive" },
    { size: 2, ms: Number.NaN, kernel: "naive" },
    { size: 4n, ms: 0, kernel: "tiled" },
  ];

  test("draws the rows that have values, and counts the others", () => {
    for (const x of ["size", "kernel"]) {
      const picture = cuda.plot(rows, { x, y: "ms", series: "kernel" });
      expect(String(picture)).toMatch(/0\.5 +naive\n.* 0 +tiled\n1 row had no finite value/);
      expect(pixelsOf(picture).width).toBe(1440);
    }
    for (const few of [[], [rows[0]], [rows[1]]])
      expect(pixelsOf(cuda.plot(few, { x: "size", y: "ms" })).width).toBe(1440);
  });

  test("names the row or the field that is wrong", () => {
    expect(() => cuda.plot(rows, { x: "n", y: "ms" })).toThrow("they have size, ms, kernel");
    expect(() => cuda.plot(rows, { x: "size", y: "kernel" })).toThrow("rows[0].kernel must be a number");
    expect(() => cuda.plot([...rows, { size: 8, ms: -1 }], { x: "size", y: "ms", logY: true })).toThrow(
      "rows[3].ms is -1",
    );
    expect(() => cuda.plot([1], { x: "a", y: "b" })).toThrow("rows[0] must be an object");
    expect(() => cuda.plot(rows)).toThrow("x must name a field");
  });
});

describe("images", () => {
  test("come back from a file as they were shown", () =>
    cuda.scope(() => {
      const original = cuda.random("uint8", [5, 7, 4], { high: 256 });
      const path = join(scratchFolder(), "named wrongly.jpg");
      writeFileSync(path, imageOf(original).png());
      const loaded = cuda.loadImage(path);
      expect([loaded.dtype, loaded.shape, loaded.toHost()]).toEqual(["uint8", [5, 7, 4], original.toHost()]);
      expect(cuda.loadImage(path, { channels: 1 }).shape).toEqual([5, 7, 1]);
    }));

  test("of floats run from 0 to 1", () =>
    cuda.scope(() => {
      const { data } = pixelsOf(
        imageOf(cuda.toDevice(Float32Array.of(-1, 0.2, 2, Number.NaN), { shape: [1, 4] })),
      );
      expect([0, 4, 8, 12].map((index) => data[index])).toEqual([0, 51, 255, 0]);
    }));

  test("that cannot be had allocate nothing", () =>
    cuda.scope(() => {
      expect(() => cuda.loadImage("no such.png")).toThrow(
        "Cannot read the image no such.png: there is no such file",
      );
      expect(() => cuda.loadImage(scratchFolder())).toThrow("it is a folder");
      expect(() => cuda.loadImage(0)).toThrow(TypeError);
      expect(() => cuda.loadImage("a.png", { channels: 5 })).toThrow("from 1 to 4");
      expect(held()).toEqual([]);
      expect(() => imageOf(cuda.zeros("uint8", 9))).toThrow("the array is 9 × uint8");
    }));
});

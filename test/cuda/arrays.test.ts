import { inspect } from "node:util";
import { describe, expect, test } from "vitest";
import * as cuda from "../../kernel/index.ts";
import { held, onDevice, thrownBy, useCuda } from "../support/cuda.ts";

useCuda();

const Particle = cuda.struct({ alive: "bool", position: ["float32", 3], id: "uint64" });

/** Two values of each dtype, at its edges where it has any. */
const SAMPLES = [
  ["bool", Uint8Array, [true, false]],
  ["int8", Int8Array, [-128, 127]],
  ["uint8", Uint8Array, [255, 0]],
  ["int16", Int16Array, [-32768, 32767]],
  ["uint16", Uint16Array, [65535, 1]],
  ["int32", Int32Array, [-(2 ** 31), 2 ** 31 - 1]],
  ["uint32", Uint32Array, [2 ** 32 - 2, 1]],
  ["int64", BigInt64Array, [-(2n ** 63n), 2n ** 63n - 1n]],
  ["uint64", BigUint64Array, [2n ** 64n - 2n, 1n]],
  ["float16", Float32Array, [65504, 2 ** -24]],
  ["bfloat16", Float32Array, [-1.5, 2 ** 127]],
  ["float32", Float32Array, [Math.fround(0.1), -0]],
  ["float64", Float64Array, [0.1, Number.NaN]],
  [
    "complex64",
    Float32Array,
    [
      { re: 1, im: -2 },
      { re: 0.5, im: 3 },
    ],
  ],
  [
    "complex128",
    Float64Array,
    [
      { re: 0.1, im: -2 },
      { re: 0, im: 0.3 },
    ],
  ],
  [
    Particle,
    Uint8Array,
    [
      { alive: true, position: [1, 2, 3], id: 7n },
      { alive: false, position: [0, 0, 0.5], id: 0n },
    ],
  ],
];

const ramp = (length) => Float32Array.from({ length }, (_, i) => i);

describe.each(SAMPLES)("%s", (dtype, Host, [a, b]) => {
  test("keeps its values on the way to the device and back", () =>
    cuda.scope(() => {
      const rows = [
        [a, b, a],
        [b, b, a],
      ];
      const array = cuda.toDevice(rows, { dtype });
      expect([array.dtype, array.shape]).toEqual([dtype, [2, 3]]);
      expect(array.toArray()).toEqual(rows);
      expect(array.toHost()).toBeInstanceOf(Host);
      expect(cuda.toDevice(array.toHost(), { dtype, shape: [2, 3] }).toArray()).toEqual(rows);
      expect(cuda.empty(dtype, [2, 3], { pitched: true }).copyFrom(array.toHost()).toArray()).toEqual(rows);
      expect(array.copyTo(cuda.pinned(dtype, [2, 3])).toArray()).toEqual(rows);
    }));

  test("fills every element, and no other, in each kind of memory", () =>
    cuda.scope(() => {
      for (const array of [
        cuda.empty(dtype, [3, 7]),
        cuda.empty(dtype, [3, 7], { pitched: true }),
        cuda.pinned(dtype, [3, 7]),
      ]) {
        array.fill(b).subarray(8, 13).fill(a);
        expect(array.toArray().flat()).toEqual(
          Array.from({ length: 21 }, (_, i) => (i >= 8 && i < 13 ? a : b)),
        );
      }
    }));

  test("is drawn at random by seed, and compared by assertClose", () =>
    cuda.scope(() => {
      const drawn = cuda.random(dtype, 64, { seed: 1 });
      cuda.assertClose(drawn, cuda.random(dtype, 64, { seed: 1 }));
      cuda.assertClose(drawn, drawn.toHost());
      cuda.assertClose(drawn.toArray(), drawn);
      expect(() => cuda.assertClose(drawn, cuda.random(dtype, 64, { seed: 2 }))).toThrow(
        /of 64 elements differ/,
      );
    }));

  test("can be empty", () =>
    cuda.scope(() => {
      for (const array of [
        cuda.zeros(dtype, [0, 4], { pitched: true }),
        cuda.pinned(dtype, 0, { mapped: true }),
        cuda.random(dtype, 0),
      ]) {
        expect(array.fill(a).copyFrom(new Host(0)).subarray(0).toHost()).toEqual(new Host(0));
        cuda.assertClose(array, []);
      }
    }));
});

describe("conversion", () => {
  test("plain lists give their shape and a dtype", () =>
    cuda.scope(() => {
      const made = [
        [
          [1, 2],
          [3, 4],
        ],
        [1n],
        [true],
        [{ re: 1, im: 2 }],
        [],
      ].map((values) => cuda.toDevice(values));
      expect(made.map(({ dtype }) => dtype)).toEqual(["float32", "int64", "bool", "complex64", "float32"]);
      expect(made[0].shape).toEqual([2, 2]);
      expect(cuda.toDevice(Buffer.from("hi")).toArray()).toEqual([104, 105]);
      expect(cuda.toDevice([Int32Array.of(2 ** 30 + 1)]).toHost()).toEqual(Int32Array.of(2 ** 30 + 1));
      expect(() => cuda.toDevice([[1, 2], [3]])).toThrow(/ragged: values\[1\]/);
    }));

  test("a dtype converts by value, and refuses what it would spoil", () =>
    cuda.scope(() => {
      expect(cuda.toDevice(Int32Array.of(-3, 7), { dtype: "float64" }).toArray()).toEqual([-3, 7]);
      expect(cuda.toDevice(Float64Array.of(5), { dtype: "int64" }).toArray()).toEqual([5n]);
      expect(cuda.toDevice(Uint16Array.of(5), { dtype: "float16" }).toArray()).toEqual([5]);
      expect(() => cuda.toDevice([1, 2.5], { dtype: "int32" })).toThrow(
        /values\[1\] must be a whole number.*2\.5/,
      );
      expect(() => cuda.toDevice([256], { dtype: "uint8" })).toThrow(/from 0 to 255/);
      expect(() => cuda.toDevice([2 ** 60], { dtype: "int64" })).toThrow(/bigint/);
      expect(held()).toHaveLength(3);
    }));

  test("a device array converts element by element, and keeps its shape", () =>
    cuda.scope(() => {
      const source = cuda.toDevice([1, 2, 3, 4], { shape: [2, 2], pitched: true });
      const complex = cuda.toDevice(source, { dtype: "complex64" });
      expect(cuda.toDevice(complex, { dtype: "complex128" }).toArray()[1]).toEqual([
        { re: 3, im: 0 },
        { re: 4, im: 0 },
      ]);
      expect(cuda.toDevice(source, { dtype: "int64", shape: 4 }).toArray()).toEqual([1n, 2n, 3n, 4n]);
      for (const shape of [[], [0, 4]])
        expect(cuda.toDevice(cuda.zeros("float32", shape), { dtype: "float16" }).shape).toEqual(shape);
    }));

  test("half types round once, to nearest even", () =>
    cuda.scope(() => {
      const tie = 1 + 2 ** -8;
      expect(
        cuda.toDevice([tie, tie + 2 ** -40, 1 + 3 * 2 ** -8, 1e39], { dtype: "bfloat16" }).toArray(),
      ).toEqual([1, 1 + 2 ** -7, 1 + 2 ** -6, Infinity]);
      expect(cuda.toDevice([1 + 2 ** -11, 1 + 2 ** -11 + 2 ** -40], { dtype: "float16" }).toArray()).toEqual([
        1,
        1 + 2 ** -10,
      ]);
      expect(cuda.pinned("float16", 1).fill(1).data).toEqual(Uint16Array.of(0x3c00));
    }));

  test("every float16 converts both ways, and what lies between two goes to the nearer or the even one", () =>
    cuda.scope(() => {
      const bits = Uint16Array.from({ length: 0x7c01 }, (_, i) => i);
      const values = cuda.toDevice(bits).view("float16").toHost();
      expect([1, 0x400, 0x3555, 0x7bff, 0x7c00].map((i) => values[i])).toEqual([
        2 ** -24,
        2 ** -14,
        1365 / 4096,
        65504,
        Infinity,
      ]);
      const rounded = (numbers) => cuda.toDevice(numbers, { dtype: "float16" }).view("uint16").toHost();
      cuda.assertClose(rounded(values), bits);
      cuda.assertClose(
        rounded(values.map((value) => -value)),
        bits.map((i) => i | 0x8000),
      );

      const lower = bits.subarray(0, -1);
      const ties = Float64Array.from(lower, (i) => (values[i] + Math.min(values[i + 1], 65536)) / 2);
      cuda.assertClose(
        rounded(ties),
        lower.map((i) => i + (i & 1)),
      );
      cuda.assertClose(rounded(ties.map((tie) => tie * (1 - 2 ** -50))), lower);
      cuda.assertClose(rounded(ties.map((tie) => tie * (1 + 2 ** -50))), bits.subarray(1));
      expect(cuda.toDevice([Number.NaN, 1e300, 1e-300], { dtype: "float16" }).toArray()).toEqual([
        Number.NaN,
        Infinity,
        0,
      ]);
    }));

  test("a struct is laid out as C lays it out", () => {
    expect([Particle.offsets, Particle.byteLength]).toEqual([{ alive: 0, position: 4, id: 16 }, 24]);
    const Outer = cuda.struct({
      tag: "uint8",
      inner: cuda.struct({ a: "int16", b: "uint8" }),
      last: "uint8",
    });
    expect([Outer.offsets, Outer.byteLength]).toEqual([{ tag: 0, inner: 2, last: 6 }, 8]);
    expect(() => cuda.toDevice([{ alive: true, position: [1], id: 1 }], { dtype: Particle })).toThrow(
      /values\[0\]\.position must be a list of 3/,
    );
  });
});

describe("views", () => {
  test("share their parent's memory", () => {
    using parent = cuda.toDevice(ramp(12));
    parent.reshape([3, 4]).subarray(4, 6).view("uint32").fill(0x40000000);
    expect([...parent.toHost().slice(3, 7)]).toEqual([3, 2, 2, 6]);
    expect(parent.reshape([3, 4]).view("float64").shape).toEqual([3, 2]);
  });

  test("leave their parent alive, and end with it", () => {
    const parent = cuda.toDevice(ramp(4));
    const [first, second] = [parent.subarray(1), parent.subarray(2)];
    first.dispose();
    expect(() => first.toHost()).toThrow(cuda.LifetimeError);
    expect(second.toArray()).toEqual([2, 3]);
    parent.dispose();
    expect(second.disposed).toBe(true);
    expect(() => second.toHost()).toThrow(cuda.LifetimeError);
  });

  test("of a pitched array keep its rows", () => {
    using image = cuda.toDevice(ramp(30), { shape: [2, 5, 3], pitched: true });
    expect([image.pitch, image.byteLength]).toEqual([512, 120]);
    expect(image.reshape([2, 15]).toHost()).toEqual(ramp(30));
    expect(image.subarray(16, 18).toArray()).toEqual([16, 17]);
    expect(() => image.subarray(14, 16)).toThrow(/pitched/);
    expect(() => image.reshape(30)).toThrow(/pitched/);
  });

  test("are refused where they would be misaligned", () =>
    cuda.scope(() => {
      expect(() => cuda.zeros("uint8", 9).subarray(1).view("float32")).toThrow(/1 byte past a multiple of 4/);
      expect(() => cuda.zeros("uint8", 9).view("float32")).toThrow(/not a multiple of 4/);
    }));
});

describe("copies", () => {
  const KINDS = {
    device: () => cuda.zeros("float32", [4, 6]),
    pitched: () => cuda.zeros("float32", [4, 6], { pitched: true }),
    "pitched otherwise": () => cuda.zeros("float32", [6, 4], { pitched: true }),
    managed: () => cuda.zeros("float32", 24, { managed: true }),
    pooled: () => cuda.zeros("float32", [4, 6], { pool: cuda.createPool(), pitched: true }),
    pinned: () => cuda.pinned("float32", 24, { portable: true, writeCombined: true }),
    registered: () => cuda.register(new Float32Array(8192).subarray(2048, 2072)),
  };

  test.each(Object.keys(KINDS))("go from %s memory to every kind, with and without a stream", (from) =>
    cuda.scope(() => {
      const stream = cuda.createStream();
      const source = KINDS[from]().copyFrom(ramp(24));
      for (const make of Object.values(KINDS)) {
        expect(make().copyFrom(source).toHost()).toEqual(ramp(24));
        expect(source.copyTo(make(), { stream }).toHost()).toEqual(ramp(24));
      }
      const target = source.copyTo(new Float32Array(24), { stream });
      stream.synchronize();
      expect(target).toEqual(ramp(24));
    }),
  );

  test("take a typed array of which only a part is registered", () =>
    cuda.scope(() => {
      const values = ramp(8192);
      cuda.register(values.subarray(0, 4096));
      const array = cuda.toDevice(values);
      expect(array.copyTo(values.fill(0))).toEqual(ramp(8192));
    }));

  test("between overlapping views move the old values", () =>
    cuda.scope(() => {
      for (const array of [cuda.toDevice(ramp(6)), cuda.pinned("float32", 6).copyFrom(ramp(6))]) {
        array.subarray(1).copyFrom(array.subarray(0, 5));
        expect(array.toArray()).toEqual([0, 0, 1, 2, 3, 4]);
      }
    }));

  test("need an equal dtype and length, and change nothing otherwise", () =>
    cuda.scope(() => {
      const array = cuda.toDevice(ramp(4));
      expect(() => array.copyFrom(new Int32Array(4))).toThrow(/Float32Array/);
      expect(() => array.copyFrom(cuda.zeros("int32", 4))).toThrow(TypeError);
      expect(() => array.copyFrom(ramp(5))).toThrow(/5 elements, but 4 × float32/);
      expect(() => array.copyTo(ramp(3))).toThrow(RangeError);
      expect(array.toHost()).toEqual(ramp(4));
    }));
});

describe("bad input", () => {
  const BAD_SIZES = [
    -1,
    1.5,
    Number.NaN,
    Infinity,
    2 ** 53,
    "4",
    null,
    undefined,
    {},
    [2, -2],
    [2 ** 40, 2 ** 40],
    [[2]],
  ];

  test.each(BAD_SIZES.map((size) => [size]))("the size %o never reaches the driver", (size) =>
    cuda.scope(() => {
      const array = cuda.zeros("uint8", 8);
      const before = cuda.trace().calls.length;
      const attempts = [
        () => cuda.empty("float32", size),
        () => cuda.zeros("float32", size, { pitched: true }),
        () => cuda.pinned("float32", size),
        () => cuda.random("float32", size),
        () => array.reshape(size),
        () => array.subarray(size),
        () => cuda.driver.cuMemAlloc(size),
        () => cuda.driver.cuMemHostAlloc(64, size),
      ];
      for (const attempt of attempts) expect(thrownBy(attempt).name).toMatch(/^(Type|Range)Error$/);
      expect(cuda.trace().calls).toHaveLength(before);
    }),
  );

  test("names the mistake", () =>
    cuda.scope(() => {
      expect(() => cuda.zeros("float", 4)).toThrow(/Did you mean "float32"/);
      expect(() => cuda.zeros("float32", 4, { pitch: true })).toThrow(/no option `pitch`/);
      expect(() => cuda.zeros("float32", 4, 4)).toThrow(/options as an object/);
      expect(() => cuda.pinned("float32", 4, { mapped: 1 })).toThrow(/mapped must be true or false/);
      expect(() => cuda.zeros("float32", 4).fill(1, cuda.createStream())).toThrow(/\{ stream \}/);
      expect(() => cuda.zeros("float32", 4).subarray(2, 5)).toThrow(/end must be .* from 2 to 4/);
      expect(() => cuda.createContext({ flags: ["mapped"] })).toThrow(/"mapHost"/);
      expect(() => cuda.createContext({ device: 99 })).toThrow(/no device 99/);
    }));

  test("an array does not pass for one of JavaScript's", () =>
    cuda.scope(() => {
      const array = cuda.zeros("float32", 2);
      expect(() => new Float32Array(array)).toThrow(/cannot be indexed.*toHost/);
      expect(() => Object.assign(cuda.pinned("int8", 1), [5])).toThrow(/index its \.data/);
    }));

  test("registered memory can be released after its buffer was transferred", () => {
    const values = new Float32Array(4096);
    const registered = cuda.register(values);
    const moved = structuredClone(values, { transfer: [values.buffer] });
    expect(() => registered.toHost()).toThrow(/detached or transferred/);
    registered.dispose();
    expect([held(), moved.length]).toEqual([[], 4096]);
  });

  test("a detached typed array is not taken for an empty one", () =>
    cuda.scope(() => {
      const values = ramp(4);
      structuredClone(values.buffer, { transfer: [values.buffer] });
      for (const use of [cuda.toDevice, cuda.register, (array) => cuda.zeros("float32", 4).copyFrom(array)]) {
        expect(() => use(values)).toThrow(/detached/);
      }
    }));
});

describe("random", () => {
  test("gives the values that it always has", () =>
    cuda.scope(() => {
      expect(cuda.random("float64", 2).toArray()).toMatchInlineSnapshot(`
      [
        0.31748144353787644,
        0.18830282972553158,
      ]
    `);
      expect(cuda.random("float32", 2, { seed: 7, low: -1 }).toArray()).toMatchInlineSnapshot(`
      [
        -0.1441260725259781,
        -0.3845326602458954,
      ]
    `);
      expect(cuda.random("int32", 4, { seed: 2 ** 40, low: -50, high: 50 }).toArray()).toMatchInlineSnapshot(`
      [
        34,
        -50,
        -14,
        -43,
      ]
    `);
      expect(cuda.random("uint64", 1, { high: 2n ** 64n }).toArray()).toMatchInlineSnapshot(`
      [
        5856498945477839327n,
      ]
    `);
    }));

  test("stays below high even where rounding would reach it", () =>
    cuda.scope(() => {
      const values = cuda.random("bfloat16", 4000).toArray();
      expect([Math.min(...values) >= 0, Math.max(...values) < 1]).toEqual([true, true]);
      expect(values.reduce((sum, value) => sum + value) / 4000).toBeCloseTo(0.5, 1);
      expect(new Set(cuda.random("int8", 500, { low: -2, high: 2 }).toHost())).toEqual(
        new Set([-2, -1, 0, 1]),
      );
      expect(() => cuda.random("float32", 1, { low: 2 })).toThrow(RangeError);
      expect(() => cuda.random("uint8", 1, { high: 300 })).toThrow(/from 0 to 256/);
    }));
});

describe("assertClose", () => {
  test("gives the count, the worst index and both values", () =>
    cuda.scope(() => {
      const { message } = thrownBy(() =>
        cuda.assertClose(
          cuda.toDevice([
            [1, 2],
            [9, 4.5],
          ]),
          [1, 2, 3, 4],
        ),
      );
      expect(message).toMatch(/2 of 4 elements differ.*index 2 \(\[1, 0\]\): actual 9, expected 3/s);
    }));

  test("fails on NaN, on other shapes and on the last bit of an integer", () =>
    cuda.scope(() => {
      expect(() => cuda.assertClose([Number.NaN], [Number.NaN])).toThrow(/NaN/);
      expect(() => cuda.assertClose([1], [Infinity])).toThrow(/Infinity/);
      expect(() => cuda.assertClose([1, 2], [1])).toThrow(/shapes differ/);
      expect(() => cuda.assertClose(cuda.zeros("int8", [2, 3]), cuda.zeros("int8", [3, 2]))).toThrow(
        /shapes differ/,
      );
      expect(() => cuda.assertClose(cuda.toDevice([2n ** 62n]), [2n ** 62n + 1n])).toThrow(/off by 1/);
      expect(() => cuda.assertClose([2n ** 62n], [2n ** 62n + 1n])).toThrow(/off by 1/);
    }));

  test("holds each member of a struct to the tolerance of its type", () => {
    const particle = (x, id) => [{ alive: true, position: [0, x, 0], id }];
    using actual = cuda.toDevice(particle(1, 10n ** 9n), { dtype: Particle });
    cuda.assertClose(actual, particle(1 + 1e-6, 10n ** 9n));
    expect(() => cuda.assertClose(actual, particle(1, 10n ** 9n + 1n))).toThrow(/rtol 0,.*off by 1\./s);
  });

  test("follows its tolerances", () =>
    cuda.scope(() => {
      cuda.assertClose([Infinity, 1.05], [Infinity, 1], { rtol: 0.1 });
      cuda.assertClose(cuda.zeros("float32", 3), 0.01, { atol: 0.02 });
      expect(() => cuda.assertClose([1.05], [1], { rtol: 0.01 })).toThrow();
      expect(() => cuda.assertClose([1], [1], { atol: -1 })).toThrow(RangeError);
    }));
});

describe("pools", () => {
  const allocations = () => cuda.trace().calls.filter(({ call }) => call === "cuMemAlloc").length;

  test("serve a loop from one driver allocation", () =>
    cuda.scope(() => {
      const pool = cuda.createPool();
      const before = allocations();
      for (let i = 0; i < 1000; i++) cuda.empty("float32", 900 + (i % 100), { pool }).dispose();
      expect(allocations() - before).toBe(1);
      expect([pool.usedBytes, pool.cachedBytes]).toEqual([0, 4096]);
      pool.trim();
      expect(pool.cachedBytes).toBe(0);
    }));

  test("keep a block's old work from overtaking its new holder", () =>
    cuda.scope(() => {
      const [pool, first, second] = [cuda.createPool(), cuda.createStream(), cuda.createStream()];
      cuda.empty("int32", 64, { pool }).fill(1, { stream: first }).dispose();
      const reused = cuda.empty("int32", 64, { pool }).fill(2, { stream: second });
      second.synchronize();
      first.synchronize();
      cuda.assertClose(reused, 2);
    }));

  test("give their cache back before memory runs out", async () => {
    process.env.WARPBOOK_MEMORY_LIMIT = "1MiB";
    await onDevice("sim:h200", () => {
      delete process.env.WARPBOOK_MEMORY_LIMIT;
      const pool = cuda.createPool();
      cuda.empty("uint8", 2 ** 20, { pool }).dispose();
      cuda.empty("uint8", 600 * 1024, { name: "big" });
      expect(pool.cachedBytes).toBe(0);
      const error = thrownBy(() => cuda.empty("uint8", 512 * 1024));
      expect(error.code).toBe("CUDA_ERROR_OUT_OF_MEMORY");
      expect(error.message).toMatch(
        /600 KiB held \+ 512 KiB is past the ceiling of 1 MiB.*WARPBOOK_MEMORY_LIMIT.*`big`/s,
      );
    });
  });
});

test("an array shows its shape, its type and its first values", () => {
  const array = cuda.toDevice(
    ramp(1000).map((x) => x / 10),
    { name: "x" },
  );
  expect(inspect(array)).toBe(
    "DeviceArray `x`: 1,000 × float32, 3.9 KiB\n[0, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, …]",
  );
  array.dispose();
  expect(inspect(array)).toMatch(/released$/);
});

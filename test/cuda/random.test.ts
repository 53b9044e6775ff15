import { afterEach, describe, expect, test, vi } from "vitest";
import * as cuda from "../../kernel/index.ts";
import { session } from "../../kernel/runtime/index.ts";
import { useCuda } from "../support/cuda.ts";

useCuda();

const scoped = (name, body) => test(name, () => void cuda.scope(body));

describe("normal values", () => {
  const normal = (dtype, length, more) =>
    cuda.random(dtype, length, { distribution: "normal", seed: 1, ...more });

  scoped("follow the normal distribution", () => {
    const values = normal("float64", 100_000, { mean: 10, std: 2 }).toHost();
    const below = (sigmas) => values.filter((value) => value < 10 + 2 * sigmas).length / values.length;
    const tabulated = [
      [-3, 0.00135],
      [-2, 0.02275],
      [-1, 0.15866],
      [0, 0.5],
      [0.5, 0.69146],
      [2, 0.97725],
    ];
    for (const [sigmas, share] of tabulated)
      expect(Math.abs(below(sigmas) - share)).toBeLessThan(
        4 * Math.sqrt((share * (1 - share)) / values.length),
      );
  });

  scoped("of a seed never change, and are rounded to the dtype", () => {
    const series = normal("float64", 4).toArray();
    expect(series).toMatchInlineSnapshot(`
      [
        -0.3305600339672516,
        0.4398199077687199,
        0.33964868226915906,
        0.1046398122375973,
      ]
    `);
    expect([...normal("complex64", 2).toHost()]).toEqual(series.map(Math.fround));
    cuda.assertClose(normal("bfloat16", 4), series);
  });

  test.each([
    ["int32", { distribution: "normal" }, /Normal values need a dtype of floats, such as float32, not int32/],
    [
      "float32",
      { distribution: "normal", low: -1 },
      /take mean and std; low is for { distribution: "uniform" }/,
    ],
    ["float32", { std: 2 }, /take low and high; std is for { distribution: "normal" }/],
    ["float32", { distribution: "normal", std: -1 }, /std must be at least 0/],
    ["float32", { distribution: "gaussian" }, /distribution must be .*uniform.*normal/],
  ])("%s with %j is refused", (dtype, options, message) => {
    expect(() => cuda.random(dtype, 3, options)).toThrow(message);
  });
});

describe("with no seed", () => {
  const { execution } = session;
  afterEach(() => {
    vi.restoreAllMocks();
    session.execution = execution;
  });

  function noticesOf(...cells) {
    session.open();
    const notice = vi
      .spyOn(session.hooks, "notice")
      .mockImplementation(() => {})
      .mockClear();
    cuda.scope(() =>
      cells.forEach(([cellId, run, source], index) => {
        session.execution = { count: index + 1, digest: String(index), cellId, source, cursor: { line: 1 } };
        run();
      }),
    );
    return notice.mock.calls.map(([text]) => text);
  }
  const make = (options?) => cuda.random("float32", [2, 3], options);

  test("an equal array is pointed out, once in a cell", () => {
    const twice = () => expect(make().toArray()).toEqual(make().toArray());
    expect(noticesOf(["a", () => make({ name: "A" })], ["b", twice])).toEqual([
      expect.stringMatching(/^cuda.random gave the same 6 values that it gave `A`.*{ seed: 1 }/),
    ]);
  });

  test("nothing is said of an array that the line replaces", () => {
    const cells = (source) => [
      ["a", () => make({ name: "A" })],
      ["b", make, source],
    ];
    expect(noticesOf(...cells("const A = cuda.random()"))).toEqual([]);
    expect(noticesOf(...cells("const B = cuda.random(A.dtype)"))).toHaveLength(1);
  });

  test("nothing is said of a cell that runs again, of a seed, of other values or of a released array", () => {
    const others = () => [
      make({ seed: 0 }),
      make({ high: 2 }),
      cuda.random("float32", 7),
      cuda.random("float64", 6),
    ];
    expect(noticesOf(["a", () => make().dispose()], ["b", make], ["b", make], ["c", others])).toEqual([]);
  });
});

scoped("zerosLike and emptyLike take the dtype, the shape and the context", () => {
  const context = cuda.createContext();
  const model = context.toDevice([[1n, 2n, 3n]], { pitched: true });
  const zeros = cuda.zerosLike(model, { name: "z" });
  expect([zeros.toArray(), zeros.pitch, zeros.context, zeros.name]).toEqual([
    [[0n, 0n, 0n]],
    24,
    context,
    "z",
  ]);
  const empty = cuda.emptyLike(cuda.pinned("float16", [4, 0]));
  expect([empty.constructor, empty.dtype, empty.shape]).toEqual([cuda.DeviceArray, "float16", [4, 0]]);
  expect(cuda.zerosLike(model, { stream: cuda.createStream() }).context).toBe(cuda.context());
  expect(() => cuda.zerosLike(new Float32Array(2))).toThrow(/^zerosLike takes a device or pinned array/);
  expect(() => cuda.emptyLike(model, { shape: 3 })).toThrow(/emptyLike.*shape/);
});

import { describe, expect, test } from "vitest";
import { ExpressionError, evaluateAt, findStop, formatValue } from "../../kernel/debugger/index.ts";
import { rerunOf } from "../../kernel/debugger/kernel-debug.ts";
import * as cuda from "../../kernel/index.ts";
import { once } from "../../kernel/support/once.ts";
import { useCuda } from "../support/cuda.ts";
import { program, range } from "./threads-support.ts";

useCuda();

const { kernel, lineOf } = program(`#define WIDTH (2 + 2)
enum Side { Left, Right = 5 };
struct Point { float x; int tags[2]; };
__constant__ int table[2] = {7, 8};
__device__ float twice(float v) {
  float sum = v + v;
  return sum;
}
__global__ void k(float* data, Point* points, int n) {
  __shared__ int tile[2][WIDTH];
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  unsigned u = 1;
  float third = 1.0f / 3;
  Side side = Right;
  Point* p = points + 1;
  p->tags[1] = 40 + threadIdx.x / 4;
  tile[0][threadIdx.x] = i;
  __syncthreads();
  int later;
  for (int j = 0; j < 2; j++) {
    data[i] = twice(data[i]) + 1;
  }
  later = n + u + side + third;
  data[i] = later;
}`);

const rerun = once(() => {
  using data = cuda.toDevice(Float32Array.from(range(8)));
  using points = cuda.zeros(cuda.struct({ x: "float32", tags: ["int32", 2] }), 2);
  return rerunOf(kernel("k").debug({ grid: 2, block: 4 }, data, points, 8));
});

const where = { block: 1, thread: 2 };
const onLine = (text) => (stop) => stop.line === lineOf(text) && !stop.resumed;
const next = (pause, until) => findStop(rerun(), { ...where, from: pause.number + 1 }, until);

describe("stops", () => {
  test("a breakpoint shows each frame's variables as they are before the line", () => {
    const pause = findStop(rerun(), where, onLine("float sum = v"));
    expect(pause).toMatchObject({ block: [1, 0, 0], thread: [2, 0, 0], function: "twice", depth: 1 });
    const [inner, outer] = pause.frames;
    expect(inner).toEqual({ line: 6, function: "twice", variables: { v: 6 }, types: { v: "float" } });
    expect(outer).toMatchObject({
      line: lineOf("twice(data[i])"),
      variables: { i: 6, j: 0, side: "Right" },
      types: { tile: "int[2][4]", p: "Point*", side: "Side", u: "unsigned int" },
    });
    expect(
      next(pause, onLine("float sum = v")).frames.map(({ variables }) => variables.v ?? variables.j),
    ).toEqual([13, 1]);
  });

  test("stepping goes in, over and out, and ends at the closing brace", () => {
    const call = findStop(rerun(), where, onLine("twice(data[i])"));
    const inside = next(call, () => true);
    expect(inside).toMatchObject({ line: 5, depth: 1, frames: [{ variables: { v: 6 } }, {}] });
    expect(next(inside, ({ depth }) => depth < 1)).toMatchObject({ line: call.line, resumed: true });
    expect(next(call, ({ depth, resumed }) => depth === 0 && !resumed).line).toBe(lineOf("for (int j"));
    const end = next(findStop(rerun(), where, onLine("data[i] = later")), () => true);
    expect(end).toMatchObject({ line: 25, frames: [{ variables: { later: 14 } }] });
    expect(next(end, () => true)).toBeUndefined();
  });

  test("a condition finds its thread and its iteration", () => {
    const until = (stop) => onLine("twice(data[i])")(stop) && stop.holds("j == 1 && data[i] > 14");
    expect(findStop(rerun(), { block: 1 }, until)).toMatchObject({
      thread: [3, 0, 0],
      frames: [{ variables: { i: 7, j: 1 } }],
    });
    expect(findStop(rerun(), { block: 0 }, until)).toBeUndefined();
  });

  test("memory is read as it was at the stop, from any frame", () => {
    const first = findStop(rerun(), where, onLine("float sum = v"));
    const second = next(first, onLine("float sum = v"));
    expect([first, second].map((pause) => evaluateAt(rerun(), pause, "data[i]", 1).value)).toEqual([6, 13]);
    expect(() => evaluateAt(rerun(), first, "data[i]")).toThrow(
      "Line 6 has no variable `data` in scope. It has v, sum.",
    );
  });
});

describe("expressions", () => {
  const pause = once(() => findStop(rerun(), where, onLine("twice(data[i])")));
  const evaluate = (text) => evaluateAt(rerun(), pause(), text);

  test.each([
    ["i", "6", "int"],
    ["blockIdx.x * blockDim.x + threadIdx.x", "6", "unsigned int"],
    ["gridDim", "{x: 2, y: 1, z: 1}", "dim3"],
    ["1 + 2 * 3 - 8 / 3 % 2 << 1", "14", "int"],
    ["-7 / 2", "-3", "int"],
    ["u - 2", "4294967295", "unsigned int"],
    ["-1 < u", "false", "bool"],
    ["2147483647 + 1ll", "2147483648", "long long"],
    ["0xffffffff", "4294967295", "unsigned int"],
    ["~i & 0b111 | 010", "9", "int"],
    ["third * 2", "0.6666667", "float"],
    ["third == 1.0 / 3", "false", "bool"],
    ["(i) - 1", "5", "int"],
    ["(float)i / 4", "1.5", "float"],
    ["(unsigned char)-i", "250", "unsigned char"],
    ["i < n && n > 0 ? 'a' : 0", "97", "char"],
    ["i > n && data[100] > 0", "false", "bool"],
    ["fmaxf(third, fabsf(-2.5f))", "2.5", "float"],
    ["isnan(0.0f / 0)", "true", "bool"],
    ["side == Right", "true", "bool"],
    ["WIDTH * 2 + table[1] + sizeof(Point) + sizeof tile", "60", "unsigned long long"],
    ["tile", "[[4, 5, 6, 7], [?, ?, ?, ?]]", "int[2][4]"],
    ["tile[0][WIDTH - 1]", "7", "int"],
    ["&tile[1][1]", "&tile[1][1]", "int*"],
    ["*p", "{x: 0, tags: [0, 40]}", "Point"],
    ["p->tags[1] + points[0].x", "40", "float"],
    ["&p->tags[1]", "&points[1].tags[1]", "int*"],
    ["p - points", "1", "long long"],
    ["data + i", "&data[6]", "float*"],
    ["*(data + i - 6)", "14", "float"],
    ["data[0]@2", "[14, 14]", "float[2]"],
    ["((float2*)data)[0].y", "14", "float"],
    ["p != nullptr && !!p", "true", "bool"],
  ])("%s is %s", (text, value, type) => {
    const result = evaluate(text);
    expect([formatValue(result.value), result.type]).toEqual([value, type]);
  });

  test.each([
    ["", "The expression ends where a value should come"],
    ["(i + 1", "The expression ends where `)` should come"],
    ["i 2", "Did not expect `2`"],
    ["i = 3", "An expression cannot change anything, as `=` would. To compare, write `==`"],
    ["later + 1", "later has no value yet"],
    ["tile[1][2]", "tile[1][2] has no value yet"],
    ["data[8]", "data[8] is out of bounds"],
    ["tile[2][0] > 0", "tile[2][0] is out of bounds"],
    ["*(int*)0", "*nullptr is out of bounds"],
    ["i / 0", "Division by zero"],
    ["1 << 1000000000000", "A shift of int by 1000000000000 is undefined"],
    ["third % 2", "`%` needs integers"],
    ["p->y", "Point has no member `y`; it has x, tags"],
    ["i[0]", "Expected a pointer or an array, but found int"],
    ["&i", "It has no address"],
    ["twice(1)", "An expression cannot call twice"],
    ["data[0]@100000", "`@` gives from 1 to 16384 numbers"],
    ["constructor", "has no variable `constructor`"],
    ["(".repeat(5000), "The expression has more than 500 tokens"],
  ])("mistake %# is explained", (text, message) => {
    expect(() => evaluate(text)).toThrow(ExpressionError);
    expect(() => evaluate(text)).toThrow(message);
  });
});

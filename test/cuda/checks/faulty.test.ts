import { beforeAll, describe, expect, test } from "vitest";
import * as cuda from "../../../kernel/index.ts";
import { session } from "../../../kernel/runtime/session/session.ts";
import { stopWork } from "../../../kernel/runtime/session/shutdown.ts";
import { onDevice, onGpu, thrownBy, useCuda } from "../../support/cuda.ts";
import { markedSource } from "../../support/marked.ts";

useCuda();

const { source, lineOf } = markedSource("faulty.cu");
let module: cuda.Module;
beforeAll(() => {
  module = cuda.compile(source);
});

const a = (dtype, length) => cuda.zeros(dtype, length, { name: "a" });
const b = (dtype, length = 128) => cuda.zeros(dtype, length, { name: "b" });
const ints = (...values) => cuda.toDevice(Int32Array.from(values));
const table = (...addresses) => cuda.toDevice(BigUint64Array.from(addresses));
const released = (array) => {
  const { address } = array;
  array.dispose();
  return address;
};

function faultOf(kernel, config, ...args): cuda.KernelFault {
  module.kernel(kernel).launch(typeof config === "number" ? { grid: 1, block: config } : config, ...args);
  const error = thrownBy(() => cuda.synchronize());
  expect(error).toBeInstanceOf(cuda.KernelFault);
  return error;
}

const outside = (access, array, index, thread, count, more = {}) => ({
  kind: "out-of-bounds",
  access,
  array,
  index,
  thread: [thread, 0, 0],
  count,
  ...more,
});
const misaligned = (...facts) => ({ ...outside(...facts), kind: "misaligned" });
const fatal = (kind, thread, count) => ({ kind, thread: [thread, 0, 0], count });

// biome-ignore format: one case a line
const CASES = [
  ["no_guard", "a write past the end", { grid: 4, block: 32 }, () => [a("float32", 100)], outside("write", "a", 100, 4, 28, { block: [3, 0, 0] })],
  ["no_guard", "a subarray's own end", 16, () => [a("float32", 100).subarray(20, 30)], outside("write", "a", 10, 10, 6), "subarray [20, 30) of `a`"],
  ["no_guard", "a null pointer", 8, () => [null], outside("write", "a", 0, 0, 8), "through `a`, a null pointer"],
  ["no_guard", "an empty array", 8, () => [a("float32", 0)], outside("write", "a", 0, 0, 8), "(0 × float32"],
  ["no_guard", "mapped host memory", 8, () => [cuda.pinned("float32", 5, { mapped: true, name: "a" })], outside("write", "a", 5, 5, 3)],
  ["no_guard", "a pooled array", 8, () => [cuda.zeros("float32", 6, { pool: cuda.createPool(), name: "a" })], outside("write", "a", 6, 6, 2)],
  ["no_guard", "a pitched array", 257, () => [cuda.zeros("float32", [2, 3], { pitched: true, name: "a" })], outside("write", "a", 256, 256, 1), "row 2, column 0"],
  ["no_guard", "a view in its own dtype", 8, () => [a("uint8", 24).view("float32")], outside("write", "a", 6, 6, 2)],
  ["next_slot", "case 7, the slot after one's own", 64, () => [a("int32", 50), 50], outside("write", "a", 50, 49, 1), "off by one"],
  ["left_neighbour", "a read before the start", 32, () => [a("float32", 32), b("float32")], outside("read", "a", -1, 0, 1), "negative"],
  ["inclusive_bound", "<= in a loop", 32, () => [a("float64", 23), b("float64"), 23], outside("read", "a", 23, 0, 32), "off by one"],
  ["descending", "a loop that counts down too far", 4, () => [a("int32", 8), b("int32"), 4], outside("read", "a", -1, 0, 4)],
  ["swapped_axes", "x and y swapped", { threads: [20, 4] }, () => [a("float32", [4, 20]), 20, 4], outside("write", "a", 80, 4, 64), "thread (4, 0) of block 0"],
  ["bad_bin", "an atomic on a bin that is not there", 4, () => [ints(0, 3, 9, 4), a("int32", 4)], outside("atomic", "a", 9, 2, 2)],
  ["bad_swap", "a compare-and-swap", 1, () => [a("uint64", 4), 4], outside("atomic", "a", 4, 0, 1)],
  ["far_away", "an index of 2^40", 1, () => [a("int8", 4), 2 ** 40], outside("write", "a", 2 ** 40, 0, 1)],
  ["unsigned_underflow", "an unsigned index below zero", 4, () => [a("int16", 4), 1], outside("write", "a", 2 ** 32 - 1, 0, 1)],
  ["vector_tail", "a vector that hangs over the end", 3, () => [a("float32", 10)], outside("write", "a", 10, 2, 1)],
  ["vector_tail", "a subarray that is no multiple of 16 bytes in", 2, () => [a("float32", 16).subarray(2)], misaligned("write", "a", 0, 0, 2)],
  ["half_pairs", "pairs of halves", 8, () => [a("float16", 12)], outside("write", "a", 12, 6, 2)],
  ["read_only", "__ldg", 16, () => [a("float32", 9), b("float32")], outside("read", "a", 9, 9, 7)],
  ["misaligned_vector", "a cast to float4", 2, () => [a("float32", 16)], misaligned("write", "a", 1, 0, 2), "multiple of 16, and this one is 4 past"],
  ["misaligned_word", "an int among bytes", 1, () => [a("uint8", 16), b("int32"), 3], misaligned("read", "a", 3, 0, 1)],
  ["misaligned_shared", "a double among shared floats", 8, () => [b("float64"), 1], misaligned("read", "staged", 1, 0, 8)],
  ["static_shared", "a block larger than its tile", 48, () => [b("float32")], outside("write", "tile", 32, 32, 16), "32 × float"],
  ["shared_in_loop", "a shared row in an inner loop", 6, () => [b("float32"), 3], outside("read", "rows", 64, 4, 2)],
  ["dynamic_shared", "sharedBytes in elements", { grid: 1, block: 32, sharedBytes: 32 }, () => [b("int32")], outside("write", "buffer", 8, 8, 24), "at least 128 B"],
  ["shared_atomic", "an atomic in shared memory", 8, () => [ints(0, 1, 2, -2, 4, 5, 6, 7), b("int32")], outside("atomic", "counts", -2, 3, 1)],
  ["swapped_shared", "shared buffers of two sizes, swapped", 64, () => [b("int32"), 2], outside("write", "small", 32, 32, 32)],
  ["constant_table", "constant memory", 6, () => [b("float32")], outside("read", "coefficients", 4, 4, 2), "__constant__"],
  ["device_variable", "a __device__ array", 12, () => [], outside("write", "tallies", 10, 10, 2)],
  ["local_array", "a local array beside another", 2, () => [b("int32"), 10], outside("write", "digits", 8, 0, 2)],
  ["inlined", "an inlined function", 16, () => [a("float32", 12)], outside("write", "a", 12, 12, 4)],
  ["called", "a called function", 16, () => [b("float32"), a("float32", 12)], outside("write", "a", 12, 12, 4)],
  ["shared_through_call", "shared memory by a generic address", 20, () => [b("float32")], outside("write", "staged", 16, 16, 4)],
  ["returned", "a pointer that a function returns", 16, () => [b("int32"), a("int32", 12), 1], outside("write", "a", 12, 12, 4)],
  ["recursive", "a recursive function", 1, () => [a("int32", 12), b("int32"), 13], outside("read", "a", 12, 0, 1)],
  ["bottomless", "recursion without end", 2, () => [b("int32")], fatal("out-of-bounds", 0, 2), "recursed too deeply"],
  ["indirect", "a function called through a pointer", 1, () => [a("int32", 100), 1], outside("write", "a", 100, 0, 1)],
  ["null_function", "a null function pointer", 2, () => [a("int32", 1), 2], fatal("trap", 0, 2), "no function"],
  ["in_struct", "a pointer in a struct", 16, () => [{ size: 0, cells: b("float32"), edges: a("float32", 15) }], outside("write", "a", 15, 15, 1)],
  ["in_struct", "an unnamed array, by its field", 16, () => [{ size: 0, cells: b("float32"), edges: cuda.zeros("float32", 15) }], outside("write", "grid.edges", 15, 15, 1)],
  ["array_by_value", "an array among the parameters", 8, () => [{ values: [1, 2, 3, 4, 5, 6] }, b("float32")], outside("read", "weights", 6, 6, 2)],
  ["swapped", "pointers that swap", 16, () => [b("float32"), a("float32", 12), 5], outside("write", "a", 12, 12, 4)],
  ["local_table", "arguments in a local array", 256, () => [3, a("float32", 128), b("float32", 256)].reverse(), outside("write", "a", 128, 128, 128)],
  ["parameter_table", "an array of pointers in a struct", { grid: 3, block: 256 }, () => [{ channels: [a("float32", 128), b("float32", 256), b("float32", 256)], size: 0 }], outside("write", "a", 128, 128, 128), "overwritten"],
  ["either_space", "a pointer to global or shared memory", 16, () => [a("float32", 12), 1], outside("write", "a", 12, 12, 4)],
  ["from_table", "a pointer from a table", 16, () => [table(a("float32", 12).address)], outside("write", "a", 12, 12, 4)],
  ["from_table", "a null pointer from a table", 4, () => [table(0n)], outside("write", undefined, 0, 0, 4), "a null pointer"],
  ["from_table", "a wild pointer", 4, () => [table(0x1234_5678_9000n)], outside("write", undefined, undefined, 0, 4), "0x123456789000"],
  ["from_table", "a released array", 4, () => [table(0n)].map((rows) => rows.fill(released(a("float32", 12)))), outside("write", "a", 0, 0, 4), "after it was released"],
  ["from_integer", "an address passed as a number", 16, () => [a("float32", 12).address], outside("write", "a", 12, 12, 4)],
  ["from_integer", "a released address", 4, () => [released(a("float32", 12))], outside("write", "a", 0, 0, 4), "after it was released"],
  ["asserts", "an assertion", 4, () => [ints(1, 9, 2, 5)], fatal("assert", 1, 2), "] < 5`"],
  ["traps", "a trap", 64, () => [41], fatal("trap", 41, 1)],
  ["asserts_before_barrier", "an assertion before a barrier and a shuffle", 64, () => [b("int32")], fatal("assert", 37, 1)],
  ["asserts_before_counted_barrier", "an assertion before a barrier that counts", 64, () => [b("int32")], fatal("assert", 32, 32)],
  ["faults_before_return", "threads that fault and leave before a barrier", 64, () => [a("int32", 36), b("int32")], outside("write", "a", 36, 36, 28)],
  ["asserts_while_awaited", "an assertion that others wait for", { grid: 2, block: 1 }, () => [a("int32", 1), 0], fatal("assert", 0, 1)],
  ["runaway", "a search that never ends", 1, () => [a("int32", 10), b("int32")], outside("read", "a", 10, 0, 1), "the launch was stopped"],
  ["asynchronous_copy", "cp.async", 16, () => [a("float32", 56), b("float32")], outside("read", "a", 56, 14, 2)],
  ["matrix_store", "a tensor core's store", 32, () => [a("float32", 256), 32], outside("write", "a", 256, 0, 32)],
];

test.each(CASES)(
  "%s: %s is blamed on its line and array",
  (kernel, _, config, makeArguments, expected, words) =>
    cuda.scope(() => {
      const { faults, message } = faultOf(kernel, config, ...makeArguments());
      expect(faults).toHaveLength(1);
      expect(faults[0]).toEqual({ kernel, line: lineOf(kernel), block: [0, 0, 0], ...expected });
      expect(message).toContain(source.split("\n")[lineOf(kernel) - 1].trim());
      if (words) expect(message).toContain(words);
    }),
);

test("a block from device malloc has bounds of its own", () => {
  using heap = cuda.compile(`__global__ void k(int n) {
    volatile int* own = (int*)malloc(n * sizeof(int));
    own[n] = 1;
    free((void*)own);
  }`);
  heap.kernel("k").launch({ grid: 1, block: 3 }, 5);
  const { faults, message } = thrownBy(() => cuda.synchronize());
  expect(faults).toMatchObject([{ line: 3, index: 5, count: 3 }]);
  expect(message).toContain("a block from malloc (20 B)");
});

describe("matrix rows and barrier objects in shared memory", () => {
  const source = `__global__ void load(int* y, int shift) {
    __shared__ __align__(16) unsigned rows[32];
    rows[threadIdx.x] = threadIdx.x; __syncwarp();
    unsigned at = __cvta_generic_to_shared(rows) + threadIdx.x * 16 + shift;
    asm volatile("ldmatrix.sync.aligned.m8n8.x1.shared.b16 {%0}, [%1];" : "=r"(y[threadIdx.x]) : "r"(at) : "memory");
  }
  __global__ void store(int* y, int shift) {
    __shared__ alignas(16) int rows[32];
    unsigned at = __cvta_generic_to_shared(rows) + threadIdx.x * 16 + shift;
    asm volatile("stmatrix.sync.aligned.m8n8.x1.shared.b16 [%0], {%1};" :: "r"(at), "r"(threadIdx.x) : "memory");
    __syncwarp(); y[threadIdx.x] = rows[threadIdx.x];
  }
  __global__ void meet(int* y, int shift) {
    __shared__ unsigned long long bars[2];
    unsigned at = __cvta_generic_to_shared(bars) + shift;
    if (threadIdx.x == 0) asm volatile("mbarrier.init.shared.b64 [%0], 1;" :: "r"(at) : "memory");
    y[threadIdx.x] = threadIdx.x;
  }`;

  test.each([
    ["load", 16, { line: 5, ...outside("read", "rows", 32, 7, 1) }, "32 × unsigned"],
    ["store", 16, { line: 10, ...outside("write", "rows", 32, 7, 1) }, "32 × int"],
    ["meet", 16, { line: 16, ...outside("atomic", "bars", 2, 0, 1) }, "2 × unsigned long long"],
  ])("%s works in place, and is refused %i bytes further", (name, shift, fault, words) =>
    cuda.scope(() => {
      const [kernel, y] = [cuda.compile(source).kernel(name), b("int32", 32)];
      kernel.launch({ grid: 1, block: 32 }, y, 0);
      expect(y.toArray()).toEqual([...Array(32).keys()]);
      kernel.launch({ grid: 1, block: 32 }, y, shift);
      const { faults, message } = thrownBy(() => cuda.synchronize());
      expect(faults).toMatchObject([fault]);
      expect(message).toContain(words);
    }),
  );
});

test.each([
  ["threadIdx.x - n", 1, "That is -1 as an unsigned number"],
  ["n * 100000", 30_000, "did an `int` overflow"],
])("an index %s that wrapped around is told as such", (index, n, words) =>
  cuda.scope(() => {
    const kernel = cuda.compile(`__global__ void k(int* x, int n) { x[${index}] = 1; }`).kernel("k");
    kernel.launch({ grid: 1, block: 1 }, a("int32", 4), n);
    expect(() => cuda.synchronize()).toThrow(words);
  }),
);

test.skipIf(onGpu)("a kernel that ignores an array's pitch is told so", () =>
  cuda.scope(() => {
    const kernel = cuda.compile("__global__ void k(int* x) { x[0] = x[3]; }").kernel("k");
    kernel.launch({ grid: 1, block: 1 }, cuda.toDevice(new Int32Array(6), { shape: [2, 3], pitched: true }));
    expect(() => cuda.synchronize()).toThrow("in the padding after row 0");
  }),
);

describe("after a fault", () => {
  test("good accesses were made, bad loads gave zero, and the next launch works", () =>
    cuda.scope(() => {
      const [input, output] = [a("float32", 9).fill(2), b("float32", 16).fill(7)];
      faultOf("read_only", 16, input, output);
      expect([...output.toHost()]).toEqual([...Array(9).fill(2), ...Array(7).fill(0)]);
      module.kernel("no_guard").launch({ grid: 1, block: 16 }, output);
      expect([...output.toHost()]).toEqual(Array(16).fill(1));
    }));

  test("an assertion stops no other launch, even one that is queued behind it", () =>
    cuda.scope(() => {
      const [ones, sum] = [a("float64", 50_000).fill(1), b("float64", 1)];
      module.kernel("asserts").launch({ grid: 1, block: 1 }, ints(9));
      faultOf("inclusive_bound", 1, ones, sum, 49_999);
      expect([...sum.toHost()]).toEqual([50_000]);
    }));

  test("a million faulting threads give one short report", () =>
    cuda.scope(() => {
      const { faults, message } = faultOf("no_guard", { threads: 2 ** 20 }, a("float32", 1000));
      expect(faults).toMatchObject([
        { count: 2 ** 20 - 1000, index: 1000, block: [3, 0, 0], thread: [232, 0, 0] },
      ]);
      expect(message.split("\n")).toHaveLength(6);
    }));

  test("a thousand faulty launches give one report, of the first", () => {
    using array = a("float32", 10);
    for (let threads = 12; threads < 1012; threads++)
      module.kernel("no_guard").launch({ grid: 1, block: threads }, array);
    const { faults, message } = thrownBy(() => cuda.synchronize());
    expect(faults).toMatchObject([{ count: 2 }]);
    expect(message).toContain("At least 62 later launches did the same");
  });

  test("launches that fault on different arrays are told apart", () =>
    cuda.scope(() => {
      const [first, second] = [a("float32", 10), b("float32", 15)];
      module.kernel("no_guard").launch({ grid: 1, block: 16 }, first);
      const { faults } = faultOf("no_guard", 16, second);
      expect(faults).toMatchObject([
        { array: "a", count: 6 },
        { array: "b", count: 1 },
      ]);
    }));

  test("a pool's next user of the block is not blamed", () =>
    cuda.scope(() => {
      const pool = cuda.createPool();
      const first = cuda.zeros("float32", 10, { pool, name: "first" });
      module.kernel("no_guard").launch({ grid: 1, block: 16 }, first);
      first.dispose();
      cuda.empty("float32", 10, { pool, name: "second" });
      expect(thrownBy(() => cuda.synchronize()).faults).toMatchObject([{ array: "first" }]);
    }));
});

test("a read and a write of one element are one fault, and other arrays on the line are others", () =>
  cuda.scope(() => {
    const kernel = cuda
      .compile("__global__ void k(const int* b, int* a) { a[threadIdx.x] += b[threadIdx.x]; }")
      .kernel("k");
    kernel.launch({ grid: 1, block: 8 }, b("int32", 6), a("int32", 7));
    const { faults, message } = thrownBy(() => cuda.synchronize());
    expect(faults).toMatchObject([
      { array: "a", access: "write", count: 1 },
      { array: "b", access: "read", count: 2 },
    ]);
    expect(message).toContain("Also, k read outside `b`");
  }));

describe("a fault surfaces", () => {
  const launchOn = (stream) =>
    module.kernel("no_guard").launch({ grid: 1, block: 16, stream }, a("float32", 10));

  test("once, at the wait for its array", () => {
    using array = a("float32", 10);
    module.kernel("no_guard").launch({ grid: 1, block: 16 }, array);
    expect(() => array.toHost()).toThrow(cuda.KernelFault);
    expect([...array.toHost()]).toEqual(Array(10).fill(1));
  });

  test("at the wait for its stream", () =>
    cuda.scope(async () => {
      const stream = cuda.createStream();
      launchOn(stream);
      expect(() => stream.synchronize()).toThrow(cuda.KernelFault);
      launchOn(stream);
      await expect(stream.finished()).rejects.toThrow(cuda.KernelFault);
    }));

  test("at each replay of a graph", () =>
    cuda.scope(() => {
      const [stream, array] = [cuda.createStream(), a("float32", 10)];
      const graph = stream.capture(() =>
        module.kernel("no_guard").launch({ grid: 1, block: 16, stream }, array),
      );
      stream.synchronize();
      for (const replays of [1, 1, 3]) {
        for (let replay = 0; replay < replays; replay++) graph.launch();
        const { faults, message } = thrownBy(() => stream.synchronize());
        expect(faults).toMatchObject([{ array: "a", index: 10, count: 6 * replays }]);
        expect(message.includes("in 3 replays")).toBe(replays === 3);
      }
    }));

  test("in a replay that follows a pointer to what is alive by then", () =>
    cuda.scope(() => {
      const [stream, rows] = [cuda.createStream(), table(0n)];
      const graph = stream.capture(() =>
        module.kernel("from_table").launch({ grid: 1, block: 4, stream }, rows),
      );
      const late = a("float32", 4);
      rows.fill(late.address);
      graph.launch();
      stream.synchronize();
      expect([...late.toHost()]).toEqual([1, 1, 1, 1]);
      late.dispose();
      graph.launch();
      expect(() => stream.synchronize()).toThrow(/after it was released/);
    }));

  test("in a context of its own", () => {
    using context = cuda.createContext();
    const array = context.zeros("float32", 10);
    context.run(() => module.kernel("no_guard").launch({ grid: 1, block: 16 }, array));
    expect(() => array.toHost()).toThrow(cuda.KernelFault);
  });

  test("when its context is disposed of before any wait", () => {
    const context = cuda.createContext();
    context.run(() => module.kernel("no_guard").launch({ grid: 1, block: 5 }, a("float32", 4)));
    expect(() => context.dispose()).toThrow("no_guard wrote outside `a`");
    expect(context.disposed).toBe(true);
  });

  test("as a notice, when its work is stopped before any wait", () =>
    cuda.scope(() => {
      const notices = [];
      session.hooks.notice = (text) => notices.push(text);
      module.kernel("no_guard").launch({ grid: 1, block: 5 }, a("float32", 4));
      expect(stopWork(session.ledger, 20_000, [], false)).toBe(true);
      expect(notices).toEqual([expect.stringContaining("work had failed: no_guard wrote outside `a`")]);
      cuda.synchronize();
    }));

  test("on a device that cannot write to the host", () =>
    onDevice("sim:gtx-260", () => {
      cuda
        .compile("__global__ void k(int* a) { a[threadIdx.x] = 1; }")
        .kernel("k")
        .launch({ grid: 1, block: 8 }, a("int32", 7));
      expect(thrownBy(() => cuda.synchronize()).faults).toMatchObject([{ index: 7 }]);
      cuda.synchronize();
    }));
});

describe("case E: 1,024 unguarded threads on a 4 × 4 map", () => {
  const erosion = `__global__ void update_flow(float* flow) {
  int cell = blockIdx.x * blockDim.x + threadIdx.x;
  for (int index = 4 * cell; index < 4 * cell + 4; index++)
    flow[index] = 0;
}`;

  function launch(checks) {
    const kernel = cuda.compile(erosion).kernel("update_flow");
    // In a new context, the arrays lie side by side.
    const context = cuda.createContext();
    const names = ["flow", "terrain", ...Array.from({ length: 11 }, (_, index) => `layer${index}`)];
    const [flow, terrain] = names.map((name) => context.zeros("float32", 64, { name }).fill(1));
    context.run(() => kernel.launch({ grid: 1, block: 1024, checks }, flow));
    return { flow, terrain };
  }

  test("the fault names the line, the arrays and the remedy, and the neighbour is intact", () =>
    cuda.scope(() => {
      const { flow, terrain } = launch(true);
      const error = thrownBy(() => flow.toHost());
      expect(String(error)).toBe(`KernelFault: update_flow wrote outside \`flow\` (64 × float32)
  line 4 │ flow[index] = 0;
  1,008 threads; the first is thread 16 of block 0, at element 64.
  Unchecked, this would have overwritten \`terrain\` and 11 more arrays. The writes were skipped.
  1,024 threads were launched: is a guard such as \`if (i >= n) return;\` missing?
  To step through that thread: update_flow.debug(config, ...args).thread({ block: 0, thread: 16 })`);
      expect(String(error.picture)).toMatch(/update_flow.*flow/);
      expect([...terrain.toHost()]).toEqual(Array(64).fill(1));
    }));

  test("without checks, the neighbour turns to zeros and nothing is thrown", () =>
    cuda.scope(() => {
      const { flow, terrain } = launch(false);
      flow.toHost();
      expect([...terrain.toHost()]).toEqual(Array(64).fill(0));
    }));
});

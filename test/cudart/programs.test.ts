import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test, vi } from "vitest";
import { isServed } from "../../kernel/cudart/calls/table.ts";
import { Executable, Program } from "../../kernel/cudart/index.ts";
import * as cuda from "../../kernel/index.ts";
import { session } from "../../kernel/runtime/index.ts";
import { loadProfile } from "../../kernel/simulator/index.ts";
import { packageRoot } from "../../kernel/support/paths.ts";
import { expectOrderlyRelease, onDevice, onGpu, readTrace } from "../support/cuda.ts";
import { scratchFolder } from "../support/processes.ts";
import { collectNotices, muteOutput, runProgram, sourceOf } from "../support/programs.ts";

const fileText = (path) => readFileSync(join(packageRoot, path), "utf8");

test.each([12, 13])("every function that public programs commonly call is served for CUDA %i", (major) => {
  const names = fileText("test/fixtures/common-runtime-calls.txt").trim().split("\n");
  expect(names.length).toBeGreaterThan(70);
  expect([...names, "cudaIpcGetMemHandle"].filter((name) => !isServed(name, major))).toEqual([
    "cudaIpcGetMemHandle",
  ]);
});

describe("a run", () => {
  const FILL = `#include <cstdio>
#include <cstdlib>
__global__ void fill(int* x) { x[threadIdx.x] = 1; }
int main(int, char** words) {
  int *d_small, *d_large, *h_kept, threads = atoi(words[1]);
  cudaMalloc(&d_small, 64);
  cudaMalloc(&d_large, 1 << 20);
  for (int i = 0; i < 3; i++) { fill<<<1, threads>>>(d_small); cudaDeviceSynchronize(); }
  cudaFree(d_large);
  cudaMallocHost(&h_kept, 100);
  cudaFree(d_small);
  fprintf(stderr, "read %c\\n", getchar());
  return atoi(words[2]);
}`;
  const build = async () => new Program(await Executable.build(sourceOf(FILL)));

  test("has its status, its leaks, the map at its peak, its timeline and its trace", async () => {
    const [notices, program] = [collectNotices(), await build()];
    muteOutput();
    const run = await program.run({ args: [16, "0"], stdin: "x" });
    expect(cuda.lastProgram).toBe(run);
    expect(run).toMatchObject({ status: 0, stdout: "", stderr: "read x\n", error: undefined });
    expect(run.leaks).toMatchObject([{ kind: "pinned", name: "h_kept", bytes: 100, line: 10 }]);
    expect(notices).toEqual(["Warning: 1 allocation (100 B) was never freed: `h_kept` (line 10)."]);
    const map = String(run.memoryMap());
    expect([/d_small/.test(map), /d_large/.test(map), /h_kept/.test(map)]).toEqual([true, true, false]);
    expect(map).toMatch(/d_large +1 MiB +cudaMalloc +line 7/);
    expect(String(run.trace())).toMatch(/line 8 +cuLaunchKernel/);
    expect(String(run.timeline())).toMatch(/d_large .*line 7 .*line 9/);
    const launches = run.trace().calls.filter(({ call }) => call === "cuLaunchKernel");
    expect(launches).toMatchObject(Array(3).fill({ subject: "fill", line: 8 }));
    expect(session.ledger.tally.programs.at(-1)).toBe(
      "the program allocated d_small, d_large, h_kept (1 MiB) and made 3 launches",
    );
  });

  test("resolves whatever its status, and rejects after a fault, which it reports once", async () => {
    const [notices, program] = [collectNotices(), await build()];
    muteOutput();
    const failed = await program.run({ args: [16, 3] });
    expect([failed.status, failed.error.message, notices]).toEqual([
      3,
      "The program exited with status 3",
      [],
    ]);
    expect(failed.error).toBeInstanceOf(cuda.ProgramError);

    const fault = await program.run({ args: [20, 0], stdin: "y" }).catch((error) => error);
    expect(fault).toBeInstanceOf(cuda.KernelFault);
    expect(fault.faults).toMatchObject([
      { kind: "out-of-bounds", array: "d_small", line: 3, index: 16, count: 4 },
    ]);
    expect(fault.message).toMatch(
      /Launched at line 8\..*Later launches did the same\.\n {2}To step through [^\n]*$/s,
    );
    expect(String(fault.picture)).toMatch(/past the end of d_small/);
    expect(cuda.lastProgram).toMatchObject({ status: 0, stderr: "read y\n" });
    expect((await program.run({ args: [20, 0], checks: false })).status).toBe(0);
  });

  test.each([
    [{ args: "16" }],
    [{ args: [{}] }],
    [{ args: ["a\0"] }],
    [{ stdin: 5 }],
    [{ checks: "no" }],
    [{ arguments: [] }],
  ])("refuses the options %j", async (options) => {
    await expect((await build()).run(options)).rejects.toThrow(TypeError);
  });
});

describe("the end of a program", () => {
  const ENDINGS = `#include <cstdio>
#include <cstdlib>
#include <thread>
#include <unistd.h>
__global__ void touch(int* x) { *x = 1; }
struct Held {
  int* data;
  Held() { cudaMalloc(&data, 4); }
  ~Held() { touch<<<1, 1>>>(data); printf("destructor %d\\n", cudaFree(data)); }
} held;
int main(int, char** words) {
  cudaStream_t stream; int* d_left;
  cudaStreamCreate(&stream); cudaMalloc(&d_left, 4);
  touch<<<1, 1, 0, stream>>>(d_left);
  atexit([] { puts("handler"); });
  if (*words[1] == 'e') exit(5);
  if (*words[1] == 't') std::thread(exit, 6).join();
  if (*words[1] == 'q') _exit(7);
  if (*words[1] == 'c') std::thread([] { *(volatile int*)0 = 1; }).join();
}`;
  const TIDY = "handler\ndestructor 0\n";

  test.each([
    ["return", 0, TIDY, undefined],
    ["exit", 5, TIDY, /status 5\n {2}line 16 │/],
    ["thread's exit", 6, TIDY, /status 6/],
    ["quick exit", 7, "", /status 7\n {2}line 18 │/],
    ["crash in a thread", 139, "", /SIGSEGV\n {2}Line 19 (wrote through|used) a null pointer/],
  ])(
    "by %s releases everything in order, after its own destructors",
    async (how, status, stdout, message) => {
      const trace = join(scratchFolder(), "trace.jsonl");
      session.open();
      vi.stubEnv("WARPBOOK_TRACE", trace);
      const run = await runProgram(ENDINGS, { args: [how] }).finally(() => vi.unstubAllEnvs());
      expect(run).toMatchObject({ status, stdout });
      expect(run.error?.message).toEqual(message && expect.stringMatching(message));
      expectOrderlyRelease(readTrace(trace));
    },
  );

  test("by an interrupt still tells of the fault that kept it going", async () => {
    const stop = new AbortController();
    const text = `#include <cstdio>
      #include <unistd.h>
      __global__ void finish(int* done) { done[1] = 1; }
      int main(int, char** words) {
        int done = 0, *d_done; cudaMalloc(&d_done, 4); cudaMemset(d_done, 0, 4);
        while (!done) { finish<<<1, 1>>>(d_done); cudaMemcpy(&done, d_done, 4, cudaMemcpyDeviceToHost); fclose(fopen(words[1], "w")); usleep(1000); }
      }`;
    const mark = join(scratchFolder(), "mark");
    const running = runProgram(text, { args: [mark], signal: stop.signal });
    await vi.waitFor(() => readFileSync(mark), 60_000);
    stop.abort();
    expect((await running).notices).toEqual([
      expect.stringMatching(/^Before it was stopped.*outside `d_done`/),
    ]);
  });
});

test("allocations get their names through helpers, casts and containers, and none that is in doubt", async () => {
  const { leaks } = await runProgram(`#include <cstddef>
    template <class T> void byReference(T*& out, size_t n) { cudaMalloc(&out, n * sizeof(T)); }
    static void byPointer(size_t bytes, float** out) { cudaMalloc((void**)out, bytes); }
    struct Grid { float* cells; };
    int main(int count, char**) {
      float *a, *b, *c, *d, *e, *f; Grid grid, *other = &grid;
      cudaMalloc(&a, 4); cudaMalloc(&b, 4); // cudaMalloc(&comment, 4);
      byReference<float>(c, 1);
      byPointer(4, &d);
      cudaMalloc(reinterpret_cast<void**>(&(other->cells)), 4);
      if (count > 5) cudaMalloc(&e, 4); else cudaMalloc(&f, 4);
    }`);
  expect(leaks.map(({ name }) => name)).toEqual(["a", "b", "c", "d", "other->cells", undefined]);
});

test("a failed call is explained once, and the program gets its code each time", async () => {
  const { stdout, notices } = await runProgram(`#include <cstdio>
    #include <cstdlib>
    __global__ void idle() {}
    int main() {
      char *d_x, *h_x = (char*)malloc(100);
      cudaMalloc(&d_x, 4000);
      for (int i = 0; i < 3; i++) printf("%d ", cudaMemcpy(h_x, d_x, 4000, cudaMemcpyDeviceToHost));
      idle<<<1, 2000>>>();
      printf("%d", cudaGetLastError() != cudaSuccess);
      cudaFree(d_x);
    }`);
  expect(stdout).toBe("1 1 1 1");
  expect(notices).toEqual([
    expect.stringMatching(
      /^Warning: cudaMemcpy at line 7 failed with cudaErrorInvalidValue: it writes 3\.9 KiB of `h_x` \(100 B, from malloc\)/,
    ),
    expect.stringMatching(
      /^Warning: the launch of `idle` at line 8 failed with cudaError\w+: a block of 2,000 threads/,
    ),
  ]);
});

test("a host thread that polls mapped memory sees the kernel's write with no call", async () => {
  const { status, notices } =
    await runProgram(`__global__ void raise_flag(volatile int* flag) { *flag = 1; __threadfence_system(); }
    int main() {
      volatile int* flag; cudaMallocHost((void**)&flag, 4); *flag = 0;
      raise_flag<<<1, 1>>>(flag);
      while (!*flag) {}
      cudaFreeHost((void*)flag);
    }`);
  expect([status, notices]).toEqual([0, []]);
});

test.each([
  [
    "events",
    "cudaEvent_t e; float ms; cudaEventCreate(&e); cudaEventRecord(e); cudaEventSynchronize(e); cudaEventElapsedTime(&ms, e, e);",
    /are NaN/,
  ],
  [
    "a clock",
    "return std::chrono::steady_clock::now().time_since_epoch().count() == 0;",
    /say nothing of a GPU/,
  ],
])("a program that times itself with %s is told what its times are worth", async (_, timing, simulated) => {
  const text = `#include <chrono>\n__global__ void idle() {}\nint main() { idle<<<1, 1>>>(); ${timing} }`;
  expect((await runProgram(text)).notices).toEqual([
    expect.stringMatching(onGpu ? /checks slow it/ : simulated),
  ]);
  if (onGpu) expect((await runProgram(text, { checks: false })).notices).toEqual([]);
});

test.each([
  [
    "dynamic parallelism",
    `// nvcc: -rdc=true
    __global__ void child() { printf("ran"); }
    __global__ void parent() { child<<<1, 1>>>(); }
    int main() { parent<<<1, 1>>>(); cudaDeviceSynchronize(); }`,
  ],
  [
    "cudaIpcGetMemHandle",
    'int main() { cudaIpcMemHandle_t handle; cudaIpcGetMemHandle(&handle, nullptr); printf("ran"); }',
  ],
  ["the driver API (cuInit)", '// nvcc: -lcuda\n#include <cuda.h>\nint main() { cuInit(0); printf("ran"); }'],
])(
  "a program that uses %s runs natively on a GPU, and is refused by that name on the simulator",
  async (need, text) => {
    const running = runProgram(`#include <cstdio>\n${text}`);
    if (!onGpu) return expect(running).rejects.toThrow(`The program uses ${need}, so it needs a GPU`);
    const run = await running;
    expect([run.stdout, run.notices]).toEqual([
      "ran",
      [expect.stringContaining(`uses ${need}, so it runs on NVIDIA's own runtime`)],
    ]);
    expect(() => run.memoryMap()).toThrow("it ran on NVIDIA's own runtime");
  },
);

test("a kernel that the simulator cannot run ends the program, by the name of what it lacks", async () => {
  const text =
    '__global__ void fence() { asm volatile("wgmma.fence.sync.aligned;"); }\nint main() { fence<<<1, 128>>>(); }';
  await expect(runProgram(text)).rejects.toThrow("'wgmma.fence' not supported on .target 'sm_90'");
  const { error } = await runProgram(`// nvcc: -arch=sm_90a\n${text}`);
  expect(error?.message).toEqual(onGpu ? undefined : expect.stringMatching(/^`fence` needs a GPU\n.*wgmma/));
});

test("threads choose among several devices, which copy between them and keep their own variables", async () => {
  const profile = join(scratchFolder(), "two.json");
  writeFileSync(profile, JSON.stringify({ ...loadProfile("h200"), devices: 2 }));
  const text = `#include <cstdio>
    #include <thread>
    __device__ int step = 1;
    __global__ void add(int* x) { *x += step; }
    int main() {
      int count, *d[2], value = 0, ten = 10, can = 0;
      cudaStream_t first;
      cudaGetDeviceCount(&count); cudaStreamCreate(&first);
      cudaMalloc(&d[0], 4); cudaMemset(d[0], 0, 4); add<<<1, 1>>>(d[0]);
      std::thread([&] {
        cudaSetDevice(1); cudaMalloc(&d[1], 4); cudaMemcpyToSymbol(step, &ten, 4);
        cudaMemcpyPeer(d[1], 1, d[0], 0, 4); add<<<1, 1>>>(d[1]);
        cudaDeviceCanAccessPeer(&can, 1, 0); cudaDeviceEnablePeerAccess(0, 0);
        add<<<1, 1, 0, first>>>(d[1]); printf("%s ", cudaGetErrorName(cudaGetLastError()));
        cudaDeviceSynchronize();
      }).join();
      cudaMemcpy(d[0], d[1], 4, cudaMemcpyDefault); add<<<1, 1>>>(d[0]);
      cudaMemcpy(&value, d[0], 4, cudaMemcpyDeviceToHost);
      cudaPointerAttributes where; cudaPointerGetAttributes(&where, d[1]);
      printf("%d %d %d %d", count, can, where.device, value);
      cudaDeviceReset();
    }`;
  const run = await onDevice(`sim:${profile}`, () => runProgram(text));
  expect(run.stdout, run.error?.message + run.stderr).toBe("cudaErrorInvalidResourceHandle 2 1 1 12");
  expect(run.leaks).toMatchObject([{ name: "d[1]" }]);
});

test.each([
  [
    "device-query",
    [],
    /Device 0: NVIDIA H\d+.*Compute capability +9\.0.*1024 threads, 65536 registers, 48 KiB/s,
  ],
  [
    "bandwidth",
    ["2"],
    onGpu ? /host to device +[\d.]+ GB\/s.*Every byte arrived/s : /not timed.*Every byte arrived/s,
  ],
])("notebooks/programs/%s.cu does its job", async (name, args, output) => {
  const run = await runProgram(fileText(`notebooks/programs/${name}.cu`), { args });
  expect(run).toMatchObject({ stdout: expect.stringMatching(output), error: undefined, leaks: [] });
});

import { beforeAll, beforeEach, expect, test, vi } from "vitest";
import { Executable, Program } from "../../kernel/cudart/index.ts";
import * as cuda from "../../kernel/index.ts";
import { useCuda } from "../support/cuda.ts";
import { collectNotices, sourceOf } from "../support/programs.ts";

useCuda();
beforeEach(() => void vi.spyOn(console, "log").mockImplementation(() => {}));

const SOURCE = `#include <cstdio>
#include <cstring>
__global__ void fill(int* out, int stride) { out[threadIdx.x * stride] = threadIdx.x; }
int main(int, char** argv) {
  auto is = [&](const char* mode) { return !strcmp(argv[1], mode); };
  int *d_out, *out;
  cudaStream_t stream;
  cudaStreamCreate(&stream);
  cudaMalloc(&d_out, 8);
  cudaMallocHost(&out, 8);
  cudaMemset(d_out, 0, is("unwritten") ? 4 : 8);
  fill<<<1, is("unwritten") ? 1 : 2, 0, stream>>>(d_out, is("race") ? 0 : is("overrun") ? 2 : 1);
  cudaMemcpy(out, d_out, 8, cudaMemcpyDeviceToHost);
  printf("%d  and \\n%d\\n", out[0], out[1]);
  cudaFreeHost(out);
  if (!is("leak")) cudaFree(d_out);
  if (is("twice")) cudaFree(d_out);
  if (is("fail")) fprintf(stderr, "no good\\n");
  return is("fail");
}`;

let program: Program;
beforeAll(async () => {
  program = new Program(await Executable.build(sourceOf(SOURCE)));
});

const run = (mode, options = {}) => program.run({ args: [mode], quiet: true, ...options });
const verdictOf = async (check) => String(await cuda.exercise("e", { points: 1 }, check));

test("a quiet run shows nothing, and keeps its warnings and its calls", async () => {
  const notices = collectNotices();
  const write = vi.spyOn(process.stdout, "write");
  const leaky = await run("leak");
  expect([notices, write.mock.calls]).toEqual([[], []]);
  write.mockRestore();
  expect(leaky.warnings).toEqual(["1 allocation (8 B) was never freed: `d_out` (line 9)."]);
  expect(leaky.calls()).toEqual([
    { call: "cudaStreamCreate", line: 8 },
    { call: "cudaMalloc", line: 9 },
    { call: expect.stringMatching(/^cuda(MallocHost|HostAlloc)$/), line: 10 },
    { call: "cudaMemset", line: 11, stream: 0 },
    { call: "cudaLaunchKernel", line: 12, stream: 1, kernel: "fill" },
    { call: "cudaMemcpy", line: 13, stream: 0, copy: { from: "device", to: "host", bytes: 8, pinned: true } },
    { call: "cudaFreeHost", line: 15 },
  ]);
});

test("a right program meets every condition", async () => {
  const verdict = await verdictOf(async (t) => {
    for (const condition of ["noLeaks", "noFaults", "noRaces", "noWarnings"]) t[condition]();
    t.maxCopies(1);
    t.assertOutput(await run("right"), ["0 and", 1]);
  });
  expect(verdict).toMatch(/^✓/);
});

test("wrong output is told by its line, its length or the program's failure", async () => {
  const [right, failed] = [await run("right"), await run("fail")];
  const against = (given, expected) => verdictOf((t) => t.assertOutput(given, expected));
  expect(await against(right, "0 and\n1\n\n")).toMatch(/^✓/);
  expect(await against(right, "0 and\n2")).toMatch(/Line 2 of the output is "1", and should be "2"\.$/);
  expect(await against(right, ["0 and"])).toMatch(/printed 2 lines, and should print 1\.$/);
  expect(await against(right, "")).toMatch(/printed 2 lines, and should print 0\.$/);
  expect(await against(failed, "0 and\n1")).toMatch(/status 1\n.*stderr: "no good"/);
  expect(await against(Promise.resolve(right), "")).toMatch(/needs what `await program.run\(\)` gives/);
});

// With checks off, only the exercise's own run on the simulator finds a race or unwritten memory, as on a GPU.
test.each([
  ["noLeaks", "leak", {}, /never freed: `d_out`/],
  ["noWarnings", "leak", {}, /never freed: `d_out`/],
  ["noWarnings", "twice", {}, /cudaFree at line 17 failed/],
  ["noWarnings", "unwritten", { checks: false }, /nothing had written/],
  ["noRaces", "race", { checks: false }, /fill has a race on `d_out`/],
  ["noFaults", "overrun", { checks: false }, /A kernel faulted/],
])("%s fails the mode %s", async (condition, mode, options, says) => {
  const verdict = await verdictOf(async (t) => {
    t[condition]();
    await run(mode, options).catch(() => {});
  });
  expect(verdict).toMatch(/^✗/);
  expect(verdict).toMatch(says);
});

test("conditions judge what follows them, and the copies of cells and programs add up", async () => {
  const verdict = await verdictOf(async (t) => {
    await run("twice");
    t.noWarnings();
    t.maxCopies(1);
    cuda.toDevice(Int32Array.of(1)).dispose();
    await run("right");
  });
  expect(verdict).toMatch(/\n {2}Copies: 2, and the limit is 1\.$/);
});

import { expect, test } from "vitest";
import { spellingOfLine } from "../../kernel/support/c-habits.ts";
import { useKernel } from "../support/kernel.ts";

const kernel = useKernel();

test.each([
  ["int blocks = (1000 + 255) / 256;", "let blocks = …"],
  ["unsigned long long* sums;", "let sums = …"],
  ["const float scale = 2;", "const scale = …"],
  ["function f() {\n  for (int i = 0; i < 3; i++) {}\n}", "for (let i = …"],
  ["for (auto& piece : pieces) {}", "for (const piece of …)"],
  ["const whole = (int) x;", "Math.trunc(x)"],
  ["const whole = (int)(7 / 2);", "Math.trunc(x)"],
  ["static_cast<int>(7 / 2)", "Math.trunc(x)"],
  ["ceil(7 / 2)", "Math.ceil("],
  ["fmaxf(7, 2)", "Math.max("],
  ["fabs(-2)", "Math.abs("],
  ["const half = 0.5f;", "Write 0.5."],
  ["float values[100];", "new Float32Array(n)"],
  ["int twice(int n) { return 2 * n; }", "function twice(n: number)"],
  ["function twice(int n) { return 2 * n; }", "as in n: number"],
  ["dim3 block(16, 16);", "const block = [x, y]"],
  ["#define N 100", "const N = …"],
  ['printf("%d\\n", 1);', "console.log("],
  ["std::min(1, 2)", "Math.min("],
  ["body->mass = 1;", "Write .mass"],
  ["read(&count);", "write count"],
  ["cudaDeviceSynchronize();", "cuda.synchronize()"],
  ["threadIdx.x", "begins with %%cuda"],
  ["#include <cstdio>\nint main() {}", "%%cuda --main"],
])("%j fails with the TypeScript spelling", async (code, hint) => {
  expect((await kernel.run(code)).error.traceback).toContain(hint);
});

test("a hint is about the line that failed, and only C names get one", async () => {
  const lastLine = async (code) => (await kernel.run(code)).error.traceback.split("\n").at(-1);
  expect(await lastLine("/*\nint n = 1;\n*/\nlet x = ;")).toMatch(/\^$/);
  expect((await kernel.run("ceiling(1)")).error.traceback).not.toContain("Math");
});

test.each([
  'console.log("int n = 1.0f;" // for (int i',
  "const mask = 0x1f +",
  "while (n-->limit {",
  "const both = (a &b",
  "double as number,,",
  "const y = scale(float) x",
])("the TypeScript in %j is not taken for C", (line) => {
  expect(spellingOfLine(line)).toBe(undefined);
});

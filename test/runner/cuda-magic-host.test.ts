import { existsSync } from "node:fs";
import { describe, expect, test, vi } from "vitest";
import { useKernel } from "../support/kernel.ts";

const onGpu = process.env.WARPBOOK_DEVICE === "gpu";
const kernel = useKernel();

const completions = async (code) =>
  (await kernel.ask("complete_request", { code, cursor_pos: code.length })).matches;

/** Interrupts a cell whose program has printed its pid, and waits for that process to go. */
async function interruptProgram(cell) {
  await cell.until(() => /pid \d+\n/.test(cell.stdout) || cell.reply);
  expect(cell.stdout, cell.error?.traceback).toMatch(/pid \d+\n/);
  await kernel.interrupt();
  await cell.done;
  await vi.waitFor(() => expect(existsSync(`/proc/${/pid (\d+)/.exec(cell.stdout)[1]}`)).toBe(false), 10_000);
}

describe("%%cuda --main", () => {
  test.each(onGpu ? ["", "--native"] : [""])(
    "%s runs a program with live output, until an interrupt",
    async (flag) => {
      const cell = kernel.start(`%%cuda --main ${flag} -DSTEP=2 -- 40
      #include <cstdio>
      #include <cstdlib>
      #include <unistd.h>
      __global__ void add(int n) { printf("sum %d\\n", n + STEP); }
      int main(int, char** argv) { add<<<1, 1>>>(atoi(argv[1])); cudaDeviceSynchronize(); printf("pid %d\\n", getpid()); sleep(600); }`);
      await interruptProgram(cell);
      expect(cell.stdout).toMatch(/^sum 42\npid/);
    },
  );

  test.skipIf(onGpu)("--native says that it needs a GPU", async () => {
    expect((await kernel.run("%%cuda --main --native\nint main() {}")).error.evalue).toContain("GPU");
  });

  test("a failed build has the cell's line", async () => {
    const { error } = await kernel.run("%%time\n%%cuda --main\nint main() {\n  return missing;\n}");
    expect(error.ename).toBe("CompileError");
    expect(error.traceback).toContain("line 4 │ return missing;");
    expect((await kernel.run("%%cuda --main\nint other() { return 0; }")).error.evalue).toContain(
      "no main()",
    );
  });

  test("takes header cells and other source files, and fails with the program's status", async () => {
    await kernel.ok("%%cuda --header base.h\n#define BASE 40");
    await kernel.ok('%%writefile more.cpp\n#include "base.h"\nint more() { return BASE + 2; }');
    const { error } = await kernel.run("%%cuda --main more.cpp\nint more();\nint main() { return more(); }");
    expect([error.ename, error.evalue]).toEqual(["ProgramError", expect.stringContaining("42")]);
  });
});

test("--program defines a typed variable, whose runs an interrupt ends", async () => {
  const built = await kernel.ok(`%%cuda --program p
    #include <cstdio>
    #include <unistd.h>
    int main(int count, char**) { if (count > 2) { printf("pid %d\\n", getpid()); sleep(600); } return getchar() + count; }`);
  expect(built.stdout).toBe("");
  expect(await kernel.json('(await p.run({ args: ["x"], stdin: "A" })).status')).toBe(67);
  expect(await completions("p.r")).toContain("run");
  await interruptProgram(kernel.start('await p.run({ args: ["x", "y"] })'));
  expect(await kernel.json('(await p.run({ stdin: "A" })).status')).toBe(66);
});

describe("--library", () => {
  const library = (name) =>
    `%%cuda --library ${name}\nstatic int calls;\nextern "C" int grow(int bytes) { void* held; cudaMalloc(&held, bytes); return ++calls; }`;
  const held = () => kernel.json("cuda.resources().filter(({ bytes }) => bytes === 12345).length");

  test("keeps its state until its name is defined again, which a failed build does not do", async () => {
    await kernel.ok(library("lib"));
    expect(await completions("lib.")).toEqual(["grow"]);
    expect(await kernel.json("[lib.grow(12345), lib.grow(12345)]")).toEqual([1, 2]);
    expect((await kernel.run("%%cuda --library lib\nnonsense")).error.ename).toBe("CompileError");
    expect([await kernel.json("lib.grow(12345)"), await held()]).toEqual([3, 3]);
    await kernel.ok(library("lib"));
    expect([await held(), await kernel.json("lib.grow(12345)")]).toEqual([0, 1]);
    await kernel.ok("%%cuda --module lib\n__global__ void k() {}");
    expect(await held()).toBe(0);
  });

  test("is released when its cell runs again under another name", async () => {
    const make = 'extern "C" void* make() { void* held; cudaMalloc(&held, 12345); return held; }';
    await kernel.ok(`%%cuda --library before\n${make}`, { cellId: "the-library" });
    await kernel.ok("const address = before.make()");
    expect(await held()).toBe(1);
    await kernel.ok(library("after"), { cellId: "the-library" });
    expect(await held()).toBe(0);
    const { error } = await kernel.run("cuda.driver.cuMemFree(address)");
    expect(error.traceback).toContain("by a cell that replaced `before`.");
  });
});

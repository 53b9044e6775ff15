import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { packageRoot } from "../../kernel/support/paths.ts";
import { runScript } from "../support/cuda.ts";
import { scratchFolder, warpbook } from "../support/processes.ts";

function saved(lines, ending = "\n") {
  const file = join(scratchFolder(), "calls.jsonl");
  writeFileSync(file, lines.map((line) => JSON.stringify(line)).join("\n") + ending);
  return file;
}

const line = (call, fields = {}) => ({ call, result: "CUDA_SUCCESS", pid: 7, version: 1, ...fields });

test("a script's trace shows its calls, its failure, and the release at its exit, as text and as a page", async () => {
  const { trace } = await runScript(`
    const context = cuda.createContext({ name: "<b>sorter</b>" });
    for (let i = 0; i < 20; i++) context.empty("int8", 100);
    context.empty("int8", 2 ** 45);`);
  const file = saved(trace);
  const { status, stdout } = await warpbook(["trace", file]);
  expect(status).toBe(0);
  expect(stdout).toMatch(/^Process \d+: \d+ driver calls in .* · 1 failed\n/);
  expect(stdout).toMatch(/cuMemAlloc × 20 .*\n.*cuMemAlloc .*CUDA_ERROR_OUT_OF_MEMORY/);
  expect(stdout).toMatch(
    /Everything that it made was released.\n.*\n +1–20 +20 device arrays +2 KiB\n +21 +context +<b>sorter/,
  );
  expect(stdout).not.toContain("cuMemGetInfo");
  expect((await warpbook(["trace", file, "--internal"])).stdout).toContain("cuMemGetInfo");

  expect((await warpbook(["trace", file, "--html", `${file}.html`])).status).toBe(0);
  const page = readFileSync(`${file}.html`, "utf8");
  expect(page).toMatch(/prefers-color-scheme: dark[^$]*<tr class="error">.*CUDA_ERROR_OUT_OF_MEMORY/);
  expect(page).toContain("&#60;b&#62;sorter");
  expect(page).not.toContain("<b>");
});

test("a trace of version 1 opens, and what was never released is listed", async () => {
  const { stdout } = await warpbook(["trace", join(packageRoot, "test/fixtures/trace-v1.jsonl")]);
  expect(stdout).toMatch(/cell 3, line 1 +cuMemAlloc +flow +256 → 0x7f0000000000/);
  expect(stdout).toMatch(/1 resource had not been released[^$]*flow +256 B +not released/);
});

test("processes are told apart, a shutdown that gave up says so, and a torn line is skipped", async () => {
  const lines = [
    line("cuInit"),
    line("cuInit", { pid: 8 }),
    line("shutdown", { result: "WORK_DID_NOT_STOP" }),
  ];
  const { status, stdout, stderr } = await warpbook(["trace", saved(lines, '\n{"call":"cuMe')]);
  expect([status, stderr]).toEqual([0, "Skipped 1 line that could not be read.\n"]);
  expect(stdout).toMatch(/^Process 7[^$]*would not stop[^$]*Process 8[^$]*Everything/);
});

test("a long trace keeps its ends and the failures between them", async () => {
  const lines = Array.from({ length: 5000 }, (_, i) =>
    line(`cuCall${i}`, i === 2000 ? { result: "CUDA_ERROR_INVALID_VALUE" } : {}),
  );
  const { stdout } = await warpbook(["trace", saved(lines)]);
  expect(stdout).toMatch(
    /cuCall499\n.*… 1,500 calls …\n.*cuCall2000 .*INVALID_VALUE\n.*… 2,499 calls …\n.*cuCall4500\n/,
  );
});

test("bad input is refused, and no file is lost", async () => {
  const file = saved([line("cuInit")]);
  for (const [args, words] of [
    [[`${file}.missing`], "does not exist"],
    [[packageRoot], "is a folder"],
    [[join(packageRoot, "package.json")], "is not a trace file"],
    [[saved([])], "is empty"],
    [[saved([line("cuInit", { version: 2 })])], "version 2"],
    [[file, "--html", file], "would overwrite the trace"],
  ])
    expect(await warpbook(["trace", ...args])).toMatchObject({
      status: 2,
      stderr: expect.stringContaining(words),
    });
  expect(JSON.parse(readFileSync(file, "utf8")).call).toBe("cuInit");
});

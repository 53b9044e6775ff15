import fs from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { packageRoot } from "../../kernel/support/paths.ts";
import { reportIn } from "../../kernel/support/report.ts";
import { startKernel } from "../support/kernel.ts";
import { codeCell, loadNotebook, saveNotebook } from "../support/notebooks.ts";
import { scratchFolder, warpbook } from "../support/processes.ts";

const printed = (text) => ({ output_type: "stream", name: "stdout", text });
const INTERRUPT = { output_type: "error", ename: "Interrupted", evalue: "", traceback: [] };
const ran = (source, outputs, ...tags) =>
  codeCell(source, { execution_count: 1, outputs, metadata: { tags } });

test("--check compares an interrupted cell as a hang, limits no other cell, and lists what it skips", async () => {
  const file = saveNotebook(scratchFolder(), "a.ipynb", [
    ran('await new Promise((wake) => setTimeout(wake, 1200)); console.log("slow")', [printed("slow\n")]),
    ran("for (let i = 0; ; i++) if (i % 1e7 === 0) console.log(i)", [printed("0\n"), INTERRUPT]),
    ran("for (;;);", [INTERRUPT], "skip-execution"),
    ran('console.log("mended")', [INTERRUPT]),
  ]);
  const { status, stdout } = await warpbook(["run", file, "--check", "--hang-timeout", "1"]);
  expect([status, ...stdout.replace(/ · .*/g, "").trimEnd().split("\n")]).toEqual([
    1,
    "cell 1: same",
    "cell 2: same hang, stopped after 1 s",
    "skipped: it was interrupted; without its tag skip-execution, --check would replay it",
    "cell 3: was interrupted, and now ends",
    "    saved: Interrupted:",
    "    now:   mended",
    `${file}: 1 of 3 cells changed; 1 cell was skipped.`,
  ]);
});

test("a plain run lists a report's hang as skipped, and prints bars and displays as they end", async () => {
  const file = saveNotebook(scratchFolder(), "a.ipynb", [
    ran("for (;;);", [INTERRUPT], "skip-execution", "interrupted"),
    'const bar = display.progress(4), state = display("working"); bar.update(4)',
    'state.update("passed")',
  ]);
  const { status, stdout, stderr } = await warpbook(["run", file]);
  expect([status, stdout]).toEqual([0, `working\n${"█".repeat(30)} 100% · 4 / 4\npassed\n`]);
  expect(stderr).toContain("skipped: it was interrupted, and only --check replays it · for (;;);");
});

const UNWRITTEN = 'void cuda.empty("int32", 4).toHost()';

test("--check ignores a warning that was not saved, and one that no longer comes", async () => {
  const warning = {
    output_type: "display_data",
    data: { "text/plain": "Warning: a race" },
    metadata: { warpbook: { aside: "notice" } },
  };
  const file = saveNotebook(scratchFolder(), "a.ipynb", [ran(UNWRITTEN, []), ran("void 1", [warning])]);
  const { status, stdout } = await warpbook(["run", file, "--check", "--output", file]);
  expect(status, stdout).toBe(0);
  expect(JSON.stringify(loadNotebook(file).cells[0].outputs)).toContain("Warning: ");
});

test("a report records strict checks, and they replay even without the cell that set them", async () => {
  const kernel = await startKernel();
  await kernel.ok("%checks strict");
  expect((await kernel.run(UNWRITTEN)).error.ename).toBe("KernelFault");
  expect((await kernel.ok("%report bug.ipynb")).asides("report")[0]).toContain("- Checks: strict");
  const file = join(kernel.folder, "bug.ipynb");
  const notebook = loadNotebook(file);
  expect(reportIn(notebook)).toMatchObject({ version: 1, checks: true, strict: true });
  const cells = notebook.cells.filter(({ source }) => source !== "%checks strict");
  const without = saveNotebook(kernel.folder, "without.ipynb", cells);

  const { status, stdout, stderr } = await warpbook(["run", file, without, "--check"]);
  expect([status, stdout.match(/same error/g).length], stdout).toEqual([0, 2]);
  expect(stderr).toContain("without.ipynb\nChecks are strict, as the reporter's were.");
  expect(stderr).not.toContain("bug.ipynb\nChecks are strict");
});

test("the page of a replay keeps the two records apart, and has no path of this machine", async () => {
  const [folder, elsewhere] = [join(scratchFolder(), "private project"), scratchFolder()];
  const { cells, metadata } = loadNotebook(join(packageRoot, "test/fixtures/reports/gpu-v1.ipynb"));
  metadata.warpbook.report.libraries = ["libreporters<b>.so"];
  fs.mkdirSync(folder);
  const leaky = [
    ran("console.log(process.cwd(), process.execPath + '.d/a.so', process.env.LAB_TOKEN, data)", [
      printed("theirs"),
    ]),
    ran('await import("./missing.js")', []),
    ran("1", [printed("never run here")], "skip-execution"),
  ];
  const file = saveNotebook(folder, "bug.ipynb", [...leaky, cells.at(-1)], { metadata });
  const html = join(elsewhere, "bug.html");
  const flags = ["--check", "--device", `sim:${file}`, "--html", html, "-p", "data", `${elsewhere}/x.npy`];
  await warpbook(["run", file, ...flags], { env: { LAB_TOKEN: "hunter2-xyzzy" } });

  const page = fs.readFileSync(html, "utf8");
  const [, reported, rest, replayed] = page.split(
    /The reporter's record|The outputs below|The replay's record/,
  );
  expect(reported).toContain("libreporters&lt;b&gt;.so");
  expect(reported).not.toContain("simulated");
  expect(replayed).toContain("simulated: no GPU was used");
  expect(replayed).toContain("the record is not compared");
  expect(rest + replayed).not.toContain("libreporters");
  expect(rest).toMatch(
    /‹folder› ‹folder›\S*\/a.so ‹environment› ‹folder›\/x.npy.*Cell 2: differs.*Saved in.*theirs/s,
  );
  expect(rest).toMatch(/Skipped.*Saved in the notebook.*never run here/s);
  for (const secret of ["private", elsewhere, packageRoot, process.execPath, "hunter2", "Only this report"])
    expect(page).not.toContain(secret);
});

import fs from "node:fs";
import { join } from "node:path";
import { expect, test, vi } from "vitest";
import { codeCell, loadNotebook, saveNotebook } from "../support/notebooks.ts";
import { CLI, scratchFolder, start, warpbook } from "../support/processes.ts";

const isAlive = (pid) => fs.existsSync(`/proc/${pid}`);

test("a notebook runs in its own folder with parameters, and the input stays as it was", async () => {
  const [folder, cwd] = [scratchFolder(), scratchFolder()];
  fs.writeFileSync(join(folder, "data.txt"), "beside it");
  const file = saveNotebook(folder, "a.ipynb", [
    codeCell("const n = 1, label = 'none'", { metadata: { tags: ["parameters"] } }),
    codeCell("null.skipped", { metadata: { tags: ["skip-execution"] } }),
    codeCell("null.allowed", { metadata: { tags: ["raises-exception"] } }),
    'console.log(require("node:fs").readFileSync("data.txt", "utf8")); [n * 2, label]',
  ]);
  const before = fs.readFileSync(file);
  const flags = [
    "-p",
    "n",
    "-4",
    "-p",
    "label",
    "two words",
    file,
    "--output",
    "out.ipynb",
    "--html",
    "out.html",
  ];
  const { status, stdout, stderr } = await warpbook(["run", ...flags], { cwd, env: { TMPDIR: cwd } });

  expect([status, stdout], stderr).toEqual([0, "beside it\n[ -8, 'two words' ]\n"]);
  expect(stderr).toContain("[4/4] console.log");
  expect(fs.readFileSync(file)).toEqual(before);
  expect(fs.readdirSync(cwd)).toEqual(["out.html", "out.ipynb"]);
  const { cells, metadata } = loadNotebook(join(cwd, "out.ipynb"));
  expect(cells.map((cell) => cell.execution_count)).toEqual([1, 2, null, 3, 4]);
  expect(cells[4].outputs.map((output) => output.output_type)).toEqual(["stream", "execute_result"]);
  expect([metadata.kernelspec.name, metadata.language_info.name]).toEqual(["warpbook", "typescript"]);
  expect(fs.readFileSync(join(cwd, "out.html"), "utf8")).toContain("[ -8, 'two words' ]");
});

test("a failure stops the notebook, and no stale output follows it", async () => {
  const stale = { execution_count: 9, outputs: [{ output_type: "stream", name: "stdout", text: "old" }] };
  const file = saveNotebook(scratchFolder(), "a.ipynb", [
    "\nthrow new RangeError('no')",
    codeCell("2", stale),
  ]);
  const { status, stderr } = await warpbook(["run", file, "--output", file]);
  expect(status).toBe(1);
  expect(stderr).toMatch(/RangeError: no\n.*cell 1, line 2/);
  expect(loadNotebook(file).cells).toMatchObject([
    { outputs: [{ ename: "RangeError" }] },
    { execution_count: null, outputs: [] },
  ]);
});

test("--check passes what came back, errors too, and names the cell that changed", async () => {
  const folder = scratchFolder();
  const file = saveNotebook(folder, "a.ipynb", ["%%time\nconst a = 20", "null.x", "a + 1"]);
  expect((await warpbook(["run", file, "--allow-errors", "--output", file])).status).toBe(0);
  const changed = join(folder, "b.ipynb");
  fs.writeFileSync(changed, fs.readFileSync(file, "utf8").replace('"21"', '"22"'));

  const { status, stdout } = await warpbook(["run", "--check", file, changed]);
  expect(status).toBe(1);
  expect(stdout).toContain(
    `cell 2: same error · null.x\ncell 3: same · a + 1\n${file}: the saved results came back.`,
  );
  expect(stdout).toContain(
    `cell 3: differs · a + 1\n    saved: 22\n    now:   21\n${changed}: 1 of 3 cells changed.`,
  );
});

test("--timeout ends a cell that spins, and a bad file does not keep the others from running", async () => {
  const folder = scratchFolder();
  const file = saveNotebook(folder, "a.ipynb", ["for (;;);"]);
  const { status, stderr } = await warpbook(["run", "missing.ipynb", file, "--timeout", "0.3"]);
  expect(status).toBe(2);
  expect(stderr).toContain("missing.ipynb does not exist");
  expect(stderr).toMatch(/timed out after 0.3 s.\n.*cell 1 failed/);
});

test("the last cell's type warning is waited for, and fails nothing", async () => {
  const file = saveNotebook(scratchFolder(), "a.ipynb", ["let a = 1", "a = 'text'"]);
  const { status, stdout } = await warpbook(["run", file]);
  expect([status, stdout]).toEqual([0, expect.stringMatching(/^'text'\nType warning: .*'string'/)]);
});

test("--device wins over the environment", async () => {
  const file = saveNotebook(scratchFolder(), "a.ipynb", ["cuda.device().name"]);
  const env = { WARPBOOK_DEVICE: "sim:tesla-c2050" };
  const { stdout, stderr } = await warpbook(["run", file, "--device", "sim:gtx-260"], { env });
  expect(stdout, stderr).toContain("GTX 260");
});

test("Ctrl-C ends the Jupyter kernel and does not overwrite the input", async () => {
  const file = saveNotebook(scratchFolder(), "a.ipynb", [
    "console.log(process.pid, process.ppid); for (;;);",
  ]);
  const before = fs.readFileSync(file);
  const running = start(process.execPath, [CLI, "run", file, "--output", file]);
  await vi.waitFor(() => expect(running.stdout).toMatch(/^\d+ \d+\n/), { timeout: 60_000 });
  running.child.kill("SIGINT");
  expect((await running.finished).status).toBe(130);
  expect(running.stdout.match(/\d+/g).filter(isAlive)).toEqual([]);
  expect(fs.readFileSync(file)).toEqual(before);
});

test("the death of the Jupyter kernel is a failure even with --allow-errors, and earlier output is saved", async () => {
  const die = "process.kill(process.ppid, 'SIGKILL'); await new Promise(() => {})";
  const file = saveNotebook(scratchFolder(), "a.ipynb", ["1", die, "3"]);
  const { status } = await warpbook(["run", file, "--allow-errors", "--output", file]);
  expect(status).toBe(1);
  expect(loadNotebook(file).cells.map(({ outputs }) => outputs)).toMatchObject([
    [{ data: { "text/plain": ["1"] } }],
    [{ evalue: "The Jupyter kernel died of SIGKILL." }],
    [],
  ]);
});

test.each([
  [["--output", "no/out.ipynb"], "there is no folder no"],
  [["--html", "a.ipynb"], "would overwrite"],
  [["a.ipynb", "--output", "out.ipynb"], "names one file"],
  [["--timeout", "soon"], "seconds above 0"],
  [["--hang-timeout", "1"], "needs --check"],
  [["--device", "cpu"], "The device is"],
  [["--device", "sim:no-such-profile"], "no-such-profile"],
  [["-p", "n"], "a name and a value"],
  [["--server", "localhost:8888"], "starts with http"],
])("%j is refused before any cell runs", async (flags, message) => {
  const cwd = scratchFolder();
  saveNotebook(cwd, "a.ipynb", ["console.log('ran')"]);
  const { status, stdout, stderr } = await warpbook(["run", "a.ipynb", ...flags], { cwd });
  expect([status, stdout]).toEqual([2, ""]);
  expect(stderr).toContain(message);
});

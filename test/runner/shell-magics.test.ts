import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test, vi } from "vitest";
import { startKernel, useKernel } from "../support/kernel.ts";
import { saveNotebook } from "../support/notebooks.ts";
import { scratchFolder, warpbook } from "../support/processes.ts";

const kernel = useKernel();
const read = (name) => readFileSync(join(kernel.folder, name), "utf8");
const isRunning = (pid) =>
  existsSync(`/proc/${pid}`) && !/\) Z /.test(readFileSync(`/proc/${pid}/stat`, "utf8"));

describe("%%writefile", () => {
  test("writes the lines below it as they are, and appends", async () => {
    const text = "%%time\n\n%reset\n`not TypeScript";
    const notice = async (code) => (await kernel.ok(code)).asides("notice");
    expect(await notice(`\n%%writefile "new folder/a b.txt"\n${text}`)).toEqual([
      "Writing new folder/a b.txt",
    ]);
    expect(await notice("%%writefile -a 'new folder/a b.txt'\r\nmore\r\n")).toEqual([
      "Appending to new folder/a b.txt",
    ]);
    expect(read("new folder/a b.txt")).toBe(`${text}\nmore\n`);
    expect(await notice('%%writefile "new folder/a b.txt"\nnew')).toEqual(["Overwriting new folder/a b.txt"]);
    expect(read("new folder/a b.txt")).toBe("new\n");
  });

  test.each([
    ["%%writefile\ntext", "takes one file's name"],
    ["%%writefile kept.txt other.txt\ntext", "in quotes"],
    ["%%writefile kept.txt\n", "nothing to write"],
    ["%%writefile .\ntext", "Cannot write .: it is a folder"],
  ])("%j is refused, and changes nothing", async (code, words) => {
    await kernel.ok("%%writefile kept.txt\nkept");
    expect((await kernel.run(code)).error.evalue).toContain(words);
    expect(read("kept.txt")).toBe("kept\n");
  });
});

describe("%%bash", () => {
  test("runs in the notebook's folder, with its environment and arguments", async () => {
    await kernel.ok('process.env.GREETING = "hello"');
    const cell = await kernel.ok(
      '%%bash -s "a b" c\necho "$GREETING $1" > out.txt\ncat - out.txt\nsleep 0 & wait\necho $# >&2',
    );
    expect([cell.stdout, cell.stderr, read("out.txt")]).toEqual(["hello a b\n", "2\n", "hello a b\n"]);
  });

  test("fails with its status, and bash's messages have the cell's lines", async () => {
    const { error, stderr } = await kernel.run("%%bash\ntrue\nno-such-command");
    expect([error.ename, error.evalue]).toEqual(["CalledProcessError", "bash exited with status 127"]);
    expect(stderr).toContain("line 3: no-such-command");
    await kernel.ok("%%bash --no-raise-error\nexit 3");
    await kernel.ok("%%expect CalledProcessError status 1\n%%bash -e\nfalse\ntrue");
  });

  const STUBBORN = "%%bash\ntrap '' INT TERM\nsleep 600 &\necho $$ $! $PPID\nwait";
  async function pidsOf(cell) {
    await cell.until(() => cell.stdout.endsWith("\n"));
    return cell.stdout.trim().split(" ").map(Number);
  }

  test("shows output at once, and an interrupt kills all that it started", async () => {
    const cell = kernel.start(STUBBORN);
    const [bash, sleep] = await pidsOf(cell);
    await kernel.interrupt();
    await cell.done;
    await vi.waitFor(() => expect([bash, sleep].filter(isRunning)).toEqual([]), 10_000);
    expect(await kernel.value("1 + 1")).toBe("2");
  });

  test("does not outlive a runner that is killed", async () => {
    const cell = (await startKernel()).start(STUBBORN);
    const [bash, sleep, runner] = await pidsOf(cell);
    process.kill(runner, "SIGKILL");
    await vi.waitFor(() => expect([bash, sleep].filter(isRunning)).toEqual([]), 10_000);
  });

  test("has an nvcc that is not on PATH, with its host compiler", async () => {
    const own = await startKernel();
    await own.ok('process.env.PATH = "/usr/bin:/bin"');
    await own.ok('%%writefile a.cu\n#include <cstdio>\nint main() { puts("built"); }');
    expect((await own.ok("%%bash\nnvcc a.cu -o a && ./a")).stdout).toBe("built\n");
  });
});

test("their cells replay under run --check, where the file exists by then", async () => {
  const folder = scratchFolder();
  const file = saveNotebook(folder, "a.ipynb", ["%%writefile a.txt\ntext", "%%bash\ntime cat a.txt"]);
  expect((await warpbook(["run", file, "--output", file])).status).toBe(0);
  const { status, stdout, stderr } = await warpbook(["run", file, "--check"]);
  expect(status, stdout + stderr).toBe(0);
});

test("%report takes private values out of a script, where they have no quotes", async () => {
  const own = await startKernel({ env: { MY_TOKEN: "s3cr3t-value" } });
  await own.ok("%%bash\ntest -n s3cr3t-value");
  await own.ok("%%writefile notes.txt\n%device gpu\ntoken=s3cr3t-value");
  await own.ok("%report bug.ipynb");
  const text = readFileSync(join(own.folder, "bug.ipynb"), "utf8");
  expect(text).not.toContain("s3cr3t");
  expect(JSON.parse(text).cells[2].source).toBe("%%writefile notes.txt\n%device gpu\ntoken=‹environment›");
});

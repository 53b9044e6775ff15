import fs from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { orderWarnings } from "../../kernel/runner/magics/report/order.ts";
import { PathRedactor, Redactor } from "../../kernel/runner/magics/report/privacy.ts";
import { loadProfile } from "../../kernel/simulator/index.ts";
import { packageRoot, packageVersion, warpbookHome } from "../../kernel/support/paths.ts";
import { REPORT_MIME } from "../../kernel/support/report.ts";
import { startKernel } from "../support/kernel.ts";
import { codeCell, loadNotebook, saveNotebook } from "../support/notebooks.ts";
import { scratchFolder, warpbook } from "../support/processes.ts";

const TWICE = "%%cuda\n__global__ void twice(float* x) { x[threadIdx.x] *= 2; }";

async function report(kernel, code = "%report") {
  const { data } = (await kernel.ok(code)).contents("display_data").find(({ data }) => data[REPORT_MIME]);
  return { record: data[REPORT_MIME], markdown: data["text/plain"] };
}

async function expectReplay(file, ...flags) {
  const { status, stdout, stderr } = await warpbook([
    "run",
    file,
    "--check",
    "--device",
    `sim:${file}`,
    ...flags,
  ]);
  expect(status, stdout + stderr).toBe(0);
  return stdout + stderr;
}

describe("%report", () => {
  test("records a process before its first use, at work, and after a fault has ruined it", async () => {
    const kernel = await startKernel();
    expect((await report(kernel)).record).toMatchObject({
      version: 1,
      warpbook: packageVersion(),
      nvrtc: expect.stringMatching(/^1\d\./),
      device: { driver: expect.stringMatching(/^1\d\./), profile: { attributes: { WARP_SIZE: 32 } } },
      ledger: { liveCount: 0, contexts: [] },
    });

    // A source that no cache has seen, so that NVRTC is loaded.
    await kernel.ok(`${TWICE}\n__device__ double unique = ${Math.random()};`);
    await kernel.ok('const x = cuda.zeros("float32", 4), host = cuda.pinned("int64", [2, 3]);');
    await kernel.ok("twice.launch({ grid: 1, block: 4 }, x)");
    const { record, markdown } = await report(kernel);
    expect(record.libraries).toContainEqual(expect.stringMatching(/^libnvrtc\.so/));
    expect(record.trace).toContainEqual(expect.objectContaining({ call: "cuLaunchKernel", cell: 4 }));
    expect(record.warnings).toEqual([]);
    expect(markdown).toMatch(/device x · 4 × float32.*pinned host · 2 × 3 × int64.*cuLaunchKernel/s);

    await kernel.run("twice.launch({ grid: 1, block: 4, checks: false }, null)");
    expect((await report(kernel)).record).toMatchObject({
      device: record.device,
      ledger: { poison: { code: "CUDA_ERROR_ILLEGAL_ADDRESS", cell: 6, suspects: ["twice"] } },
      errors: [{ cell: 6 }],
      problems: [],
    });
  });

  test("says why when no device can be opened, and never writes over what is not a report", async () => {
    const kernel = await startKernel({ env: { WARPBOOK_DEVICE: "sim:no-such-card" } });
    const { record, markdown } = await report(kernel, "%report bug.ipynb");
    expect([record.device, record.warpbook]).toEqual([undefined, packageVersion()]);
    expect(markdown).toContain("no-such-card");
    expect(() => loadProfile(join(kernel.folder, "bug.ipynb"))).toThrow("has no device");
    await report(kernel, "%report bug.ipynb");

    const outputs = [{ output_type: "display_data", data: { [REPORT_MIME]: record }, metadata: {} }];
    const mine = saveNotebook(kernel.folder, "mine.ipynb", [codeCell("%report", { outputs })]);
    const before = fs.readFileSync(mine);
    const refusals = {
      "mine.ipynb": "did not write it",
      "notes.txt": "bug.ipynb",
      "a/b.ipynb": "no folder a",
    };
    for (const [name, words] of Object.entries(refusals)) {
      const { error } = await kernel.run(`%report ${name}`);
      expect(error).toMatchObject({ ename: "UsageError", evalue: expect.stringContaining(words) });
    }
    expect(fs.readFileSync(mine)).toEqual(before);
  });

  test("writes the cells as they ran, and they replay under the reporter's limits", async () => {
    const kernel = await startKernel();
    const profile = { name: "Small card", attributes: { MAX_THREADS_PER_BLOCK: 64 } };
    fs.writeFileSync(join(kernel.folder, "card.json"), JSON.stringify(profile));
    const cells = [
      ["setup", "%device sim:card.json\nlet n = 1"],
      ["kernel", TWICE],
      ["add", "n += 1"],
      ["launch", 'twice.launch({ grid: 1, block: 128 }, cuda.zeros("float32", 128))'],
      ["add", "n += 1"],
      ["first", "%report 'my bug.ipynb'"],
      ["refused", "%report notes.txt"],
    ];
    for (const [cellId, code] of cells) await kernel.run(code, { cellId });
    const endless = kernel.start('console.log("started"); for (;;);');
    await endless.until(({ stdout }) => stdout);
    await kernel.interrupt();
    await endless.done;
    const { markdown } = await report(kernel, "n *= 10\n%report 'my bug.ipynb'");
    expect(markdown).toContain("out of order: execution 5 went back to the cell of execution 3");

    const file = join(scratchFolder(), "my bug.ipynb");
    fs.copyFileSync(join(kernel.folder, "my bug.ipynb"), file);
    const before = fs.readFileSync(file);
    const written = loadNotebook(file).cells.slice(1);
    expect(written.map(({ source, metadata }) => [source, ...(metadata.tags ?? [])])).toEqual([
      ["// %device sim:card.json\nlet n = 1"],
      [TWICE],
      ["n += 1"],
      [cells[3][1], "raises-exception"],
      ["n += 1"],
      ["%report"],
      ["%report notes.txt", "skip-execution"],
      [endless.request.content.code, "skip-execution", "interrupted"],
      ["n *= 10"],
      ["%report"],
    ]);
    const replay = await expectReplay(file, "--hang-timeout", "0.5");
    expect(replay).toContain("cell 4: same error");
    expect(replay).toContain(
      "skipped: tagged skip-execution · %report notes.txt\ncell 7: same hang, stopped after 0.5 s · console.log",
    );
    expect(replay).toContain("the saved results came back; 1 cell was skipped.");
    expect(fs.readFileSync(file)).toEqual(before);
    const elsewhere = await warpbook(["run", file, "--check", "--device", "sim", "--hang-timeout", "0.1"]);
    expect([elsewhere.status, elsewhere.stdout]).toEqual([1, expect.stringContaining("cell 4: differs")]);
  });

  test("takes the order of the cells from the notebook that the server names", async () => {
    const cells = ["top", "bottom"].map((id) => codeCell("1", { id }));
    const kernel = await startKernel({
      env: { JPY_SESSION_NAME: saveNotebook(scratchFolder(), "a.ipynb", cells) },
    });
    for (const cellId of ["bottom", "top"]) await kernel.ok("1", { cellId });
    expect((await report(kernel)).markdown).toContain("execution 2 stands above that of 1");
  });

  test("leaves out the host, the user, the home folder and the environment, and still replays", async () => {
    const home = join(scratchFolder(), "marguerite");
    const env = {
      HOME: home,
      HOSTNAME: "lab7",
      USER: "marguerite",
      LAB_TOKEN: "hunter2-xyzzy",
      WARPBOOK_HOME: warpbookHome(),
    };
    const kernel = await startKernel({ env });
    await kernel.ok(`const os = require("node:os"), { env } = process;
      const who = [env.HOSTNAME, env.USER, os.homedir() + "/thesis draft/x.npy", env.LAB_TOKEN].map(String).join(" ");
      const named = cuda.zeros("uint8", 1, { name: who });
      console.log(who);`);
    await kernel.run('cuda.load(os.homedir() + ["/the", "sis/weights.npy"].join(""))');
    await kernel.ok(`const path = "${home}/thesis/data.npy"; // by marguerite`);
    expect((await kernel.ok("%report")).asides("notice").join()).toMatch(
      /Only this report is redacted.*%report bug.ipynb/,
    );
    const cell = await kernel.ok("%report bug.ipynb");
    expect(cell.asides("notice").join()).not.toContain("Only this report");
    expect(cell.asides("notice").join()).toContain("source of execution 3");

    const file = join(kernel.folder, "bug.ipynb");
    const shown = JSON.stringify(cell.contents("display_data"));
    for (const text of [shown, fs.readFileSync(file, "utf8")]) {
      expect(text).toContain("‹host› ‹user› ‹folder›/x.npy ‹environment›");
      expect(text).toContain("‹folder›/weights.npy");
      for (const secret of ["lab7", "marguerite", "hunter2", "thesis/", kernel.folder, warpbookHome()])
        expect(text).not.toContain(secret);
    }
    await expectReplay(file);
  });
});

test("redaction takes whole names, and leaves code as it runs", () => {
  const redactor = new Redactor({ USER: "max", HOME: "/home/max/", HOSTNAME: "lab7.example.org", N: "1" });
  expect(redactor.text("\x1b[31mmax@lab7 lab7.example.org: maximum 1")).toBe(
    "\x1b[31m‹user›@‹host› ‹host›: maximum 1",
  );
  expect(redactor.text("file:///home/max/a b/c.ts:3 and '/home/max'")).toBe(
    "file://‹folder›/c.ts:3 and '‹folder›'",
  );
  expect(redactor.source('Math.max(`max(a, b);`, "max") // max')).toBe(
    'Math.max(`max(a, b);`, "‹user›") // ‹user›',
  );
});

test.each([
  ["at /usr/lib/a b/libcuda.so:3", "at ‹folder›/libcuda.so:3"],
  ["nvcc -I/usr/include/x file:///tmp/a/b.js", "nvcc -I‹folder›/x file://‹folder›/b.js"],
  ["\x1b[2m/etc/a", "\x1b[2m‹folder›/a"],
  ["in /no-such-top/my project", "in ‹folder›"],
  ["src/usr/a.cu ./tmp/b https://example.org/usr/c /api/kernels 3 /usr", undefined],
])("a replay's page shows %j as %j", (text, shown = text) => {
  expect(new PathRedactor({}, ["/no-such-top/my project"]).text(text)).toBe(shown);
});

test.each([
  ["abc", "abc", undefined],
  ["ac", "abc", undefined],
  ["aba", "", "out of order: execution 3 went back"],
  ["acb", "abc", "out of order: the cell of execution 3 stands above that of 2"],
  ["abb", "", "Executions 2 and 3 ran the same cell"],
])("running the cells %s of a notebook saved as '%s' gives the warning: %s", (ran, saved, words) => {
  const history = [...ran].map((id, index) => ({ id, count: index + 1, source: "n++" }));
  expect(orderWarnings(history, [...saved])).toEqual(words ? [expect.stringContaining(words)] : []);
});

describe("sim:FILE.ipynb", () => {
  const withRecords = (...records) => {
    const outputs = records.map((record) => ({
      output_type: "display_data",
      data: { [REPORT_MIME]: record },
    }));
    return saveNotebook(scratchFolder(), "a.ipynb", [{ cell_type: "markdown" }, codeCell("", { outputs })]);
  };
  const recordOf = (name) => ({ version: 1, device: { profile: loadProfile(name) } });

  // Written by earlier releases. Never regenerate one.
  const saved = join(packageRoot, "test/fixtures/reports");
  test.each(fs.readdirSync(saved))("replays the saved report %s", async (name) => {
    expect(await expectReplay(join(saved, name))).toContain("same error");
  });

  test("takes the last record among a saved notebook's outputs", () => {
    expect(loadProfile(withRecords(recordOf("h200"), recordOf("gtx-260"))).name).toBe("GeForce GTX 260");
  });

  test.each([
    [[], /has no record of a device.*%report/],
    [[{ version: 2 }], /has version 2.*upgrade Warpbook/],
    [[{}], /damaged/],
    [[{ version: 1, device: { profile: { attributes: { WARP_SIZE: 7 } } } }], /WARP_SIZE must be 32/],
  ])("refuses the records %j", (records, words) => {
    expect(() => loadProfile(withRecords(...records))).toThrow(words);
  });
});

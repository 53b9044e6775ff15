// One JupyterLab and one page for the whole file: its tests run in order, as one sitting would.
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, afterEach, beforeAll, expect, test } from "vitest";
import { MAP_MEDIA_TYPE } from "../../kernel/pictures/map/model.ts";
import { packageRoot } from "../../kernel/support/paths.ts";
import savedMap from "../fixtures/map-v1.json" with { type: "json" };
import { Lab, labNotebook } from "../support/lab.ts";
import { codeCell } from "../support/notebooks.ts";
import { run, scratchFolder, warpbook } from "../support/processes.ts";
import { pythonTools } from "../support/tools.ts";

const MARKUP = "<img src=x onerror=alert(1)>";
const PIXEL = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAAAAAA6fptVAAAACklEQVR4nGNgAAAAAgABSK+kcQAAAABJRU5ErkJggg==";

const WORK = [
  `const kept = cuda.zeros("float32", 256), odd = cuda.zeros("uint8", 8, { name: ${JSON.stringify(MARKUP)} });`,
  `const parts = Array.from({ length: 200 }, () => cuda.empty("uint8", 512, { name: "part" }));\ncuda.memoryMap()`,
  `const late = cuda.zeros("int32", 4, { name: "late" });\nawait new Promise(() => {});`,
  "process.exit(3)",
  "",
];

/** Outputs that nobody has trusted: a map with markup for a name, one of a later format, and a broken one. */
const SAVED = [
  JSON.parse(JSON.stringify(savedMap).replace("staging", MARKUP)),
  { ...savedMap, version: 2 },
  { version: 1, contexts: 7 },
].map((model) => ({
  ...codeCell(""),
  outputs: [
    { output_type: "display_data", metadata: {}, data: { [MAP_MEDIA_TYPE]: model, "image/png": PIXEL } },
  ],
}));

const LIBC = `require(${JSON.stringify(join(packageRoot, "node_modules/koffi"))}).load("libc.so.6")`;
const FLOODS = Object.entries({
  lines: "for (let i = 0; ; i++) console.log(i)",
  "one line": "for (;;) process.stdout.write('x'.repeat(100))",
  displays: "for (let i = 0; ; i++) display(i)",
  "C's printf": `const puts = ${LIBC}.func("int puts(const char*)"); for (let i = 0; ; i++) puts("line " + i)`,
  "a kernel's printf": `cuda.compile('__global__ void k() { for (;;) printf("a line\\\\n"); }').kernel("k").launch({ grid: 1, block: 32 })`,
});

const lab = new Lab();
const poll = (read) => expect.poll(read, { timeout: 45_000, interval: 100 });
const panel = (selector) => lab.panel(selector);
const listed = () => lab.listed();
const activeCell = () => lab.activeCell();
const start = (index) => lab.startCell(index);
/** Sets the text of the empty cell of work.ipynb. */
const write = (source) =>
  lab.page.evaluate((source) => {
    window.jupyterapp.shell.currentWidget.content.widgets[4].model.sharedModel.setSource(source);
  }, source);

beforeAll(() => {
  const tour = JSON.parse(readFileSync(join(packageRoot, "notebooks/tour.ipynb"), "utf8"));
  const notebooks = {
    "tour.ipynb": tour,
    "work.ipynb": labNotebook(WORK),
    "floods.ipynb": labNotebook(FLOODS.map(([, code]) => code)),
    "python.ipynb": labNotebook(SAVED, "python3"),
  };
  return lab.start(notebooks, { viewport: { width: 1400, height: 1000 } });
});
afterEach(() => expect(lab.errors.splice(0)).toEqual([]));
afterAll(() => lab.stop());

test("Jupyter lists the installed extension as OK", async () => {
  const prefix = scratchFolder();
  expect((await warpbook(["install", "--prefix", prefix])).status).toBe(0);
  const env = { JUPYTER_PATH: join(prefix, "share/jupyter"), JUPYTER_CONFIG_DIR: prefix };
  const { stdout, stderr } = await run(join(await pythonTools(), "jupyter-labextension"), ["list"], { env });
  expect(stdout + stderr).toMatch(/warpbook-jupyterlab v\S+ \S*enabled\S* \S*OK\S* \(npm, warpbook\)/);
});

test("the tour runs, with its maps, and the status bar says that the device is simulated", async () => {
  await lab.open("tour.ipynb");
  await lab.command("notebook:run-all-cells");
  const prompts = await lab.cells.locator(".jp-InputPrompt").allTextContents();
  expect(prompts.filter((prompt) => !/^(\[\d+\]:)?$/.test(prompt))).toEqual([]);
  await poll(() => lab.cells.locator(".wb-map svg").allTextContents()).toEqual([
    expect.stringContaining("staging"),
    expect.stringContaining("past the end of small"),
  ]);
  await poll(() => lab.page.locator(".wb-status").textContent()).toMatch(/^CUDA: .+SIMULATED$/);
});

test("the panel lists allocations, and a click goes to the cell that made one", async () => {
  await lab.page.locator(".wb-status button").click();
  await poll(listed).toEqual(expect.arrayContaining(["x", "staging", "neighbour"]));
  await panel(".wb-allocation").filter({ hasText: "staging" }).click();
  await poll(async () => lab.cells.nth(await activeCell()).textContent()).toContain("const staging");
});

test("the panel follows the active notebook", async () => {
  await lab.open("work.ipynb");
  await poll(() => panel("").textContent()).toContain("No cell has used the device yet");
  await start(0);
  await poll(listed).toEqual(["kept", MARKUP]);
  await lab.open("python.ipynb");
  await poll(() => panel("").textContent()).toContain("Open a notebook or a console that runs on Warpbook");
  await poll(() => lab.page.locator(".wb-status").isVisible()).toBe(false);
});

test("an untrusted map shows names as text, and one that cannot be drawn shows its PNG", async () => {
  await poll(() => lab.cells.nth(0).locator(".wb-map svg").textContent()).toContain("<img src=x");
  const images = await lab.cells.evaluateAll((cells) => cells.map((cell) => cell.querySelector("img")?.src));
  expect(images.map((source) => source?.slice(22) ?? null)).toEqual([null, PIXEL, PIXEL]);
});

test("the map answers to hover, zoom, a filter and the theme", async () => {
  await lab.open("work.ipynb");
  await start(1);
  const map = lab.cells.nth(1).locator(".wb-map");
  const count = () => map.locator(".wb-count").textContent();
  await map.getByRole("button", { name: /^kept/ }).hover();
  expect(await map.getByRole("tooltip").textContent()).toMatch(/256 × float32 · 1 KiB0x.*cell 1, line 1/);

  const group = map.getByRole("button", { name: /^\d+ × part/ }).first();
  const size = Number.parseInt(await group.getAttribute("aria-label"), 10);
  await group.click();
  expect(await count()).toBe(`${size} of 202 allocations in this range`);
  await map.getByRole("button", { name: "Zoom out" }).click();
  await map.getByRole("searchbox").pressSequentially("kept");
  expect(await count()).toMatch(/^1 of 202/);
  expect(await map.locator(".wb-tile").count()).toBe(1);

  const paper = () => map.locator("svg > rect").first().getAttribute("fill");
  expect(await paper()).toBe("#ffffff");
  await lab.command("apputils:change-theme", { theme: "JupyterLab Dark" });
  await poll(paper).toBe("#16191d");
  await lab.ready();
});

test("a cell is highlighted as CUDA C++ for as long as it starts with %%cuda", async () => {
  const editor = lab.cells.nth(4).locator(".cm-content");
  const colours = (words) =>
    editor.evaluate((node, words) => {
      const spans = [...node.querySelectorAll("span")];
      return words.map((word) => spans.find((span) => span.textContent === word)?.className);
    }, words);
  const source = "__global__ void f(int n) { return; }";
  await editor.scrollIntoViewIfNeeded();
  await write(`\n// A comment.\n%%time\n%%cuda\n${source}`);
  await poll(() => editor.getAttribute("data-language")).toBe("cuda");
  const [keyword, ...others] = await colours(["return", "__global__", "int"]);
  expect(keyword).toBeTruthy();
  expect(others).toEqual([keyword, keyword]);
  await write(source);
  await poll(() => editor.getAttribute("data-language")).toBe("typescript");
});

test("Tab and Shift-Tab know CUDA's names and the cell's own, and Tab the simulator's profiles", async () => {
  await lab.open("work.ipynb");
  const { keyboard } = lab.page;
  const editor = lab.cells.nth(4).locator(".cm-content");
  const offered = () => lab.page.locator(".jp-Completer:visible .jp-Completer-match").allTextContents();
  const typeAfter = async (source, typed) => {
    await write(source);
    await editor.click();
    await keyboard.press("Control+End");
    await keyboard.type(typed);
  };
  const cell = "// Lengths.\n%%cuda\n__global__ void lengths(float4* points, float* out) {\n  out[0] = ";

  // JupyterLab adds the cell's words by itself, and drops an answer that takes over a second.
  const tab = async (source, typed) => {
    await keyboard.press("Escape");
    await typeAfter(source, typed);
    await keyboard.press("Tab");
    await lab.page.locator(".jp-Completer:visible").waitFor({ timeout: 3_000 });
    return offered();
  };

  await poll(() => tab(cell, "points[0].")).toEqual(expect.arrayContaining(["x", "y", "z", "w"]));
  await poll(() => tab(cell, "__shfl_")).toContain("__shfl_down_sync");
  await poll(() => tab("", "%device sim:")).toContain("sim:t4");
  await keyboard.press("Escape");

  await typeAfter(cell, "sqrtf(1 + ");
  await keyboard.press("Shift+Tab");
  await poll(() => lab.page.locator(".jp-Tooltip").textContent()).toMatch(
    /float sqrtf\(float x\).*square root/s,
  );
  await keyboard.press("Escape");
  await write("");
});

test("the panel is live while a cell waits, and an interrupt keeps its arrays", async () => {
  await start(2);
  await poll(listed).toContain("late");
  await lab.command("notebook:interrupt-kernel");
  await poll(() => lab.cells.nth(2).locator(".jp-OutputArea").textContent()).toMatch(/interrupt/i);
  expect(await listed()).toEqual(expect.arrayContaining(["kept", "late"]));
});

test("the panel survives a reload of the page", async () => {
  await lab.command("docmanager:save-all");
  await lab.page.reload();
  await lab.ready();
  await lab.open("work.ipynb");
  await lab.page.locator(".wb-status button").click();
  await panel(".wb-allocation").filter({ hasText: "late" }).click();
  await poll(activeCell).toBe(2);
});

test.each([
  ["a restart", () => lab.restartKernel()],
  ["the loss of the runner", () => start(3)],
])("the panel survives %s", async (_, lose) => {
  await lose();
  await poll(() => panel("").textContent()).toContain("No cell has used the device yet");
  await start(0);
  await poll(listed).toEqual(["kept", MARKUP]);
});

test.each(FLOODS.map(([name], index) => [name, index]))(
  "Stop ends an endless loop of %s, and the page stays small",
  async (_, index) => {
    await lab.open("floods.ipynb");
    await start(index);
    const outputs = () =>
      lab.page.evaluate(
        (index) =>
          JSON.stringify(window.jupyterapp.shell.currentWidget.content.widgets[index].model.outputs.toJSON()),
        index,
      );
    await poll(outputs).toContain("Held back so that the page stays usable");
    await lab.page.locator('[data-command="notebook:interrupt-kernel"]:visible').click();
    await poll(outputs).toMatch(/Left out here, since the cell was interrupted.*Variables are kept/);
    expect((await outputs()).length).toBeLessThan(5e6);
  },
);

import { afterAll, beforeAll, expect, test } from "vitest";
import { Lab, labNotebook } from "../support/lab.ts";

const CELLS = [
  `%%cuda
__global__ void scale(float* x, float a) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  float scaled = a * x[i];
  x[i] = scaled;
}`,
  `const factor: number = 2.5;
const x = cuda.toDevice(Float32Array.of(2, 4, 6, 8));
scale.launch({ grid: 2, block: 2 }, x, factor);
x.toArray()`,
];

const lab = new Lab();
const poll = (read) => expect.poll(read, { timeout: 45_000, interval: 100 });
const sidebar = (selector) => lab.page.locator(`#jp-debugger-sidebar ${selector}`);
const currentLine = () => lab.cells.locator(".jp-DebuggerEditor-highlight").allTextContents();
const variable = (name) =>
  sidebar(`.jp-DebuggerVariables-name:text-is("${name}") + .jp-DebuggerVariables-detail`).allTextContents();

async function clickGutter(cell, line) {
  const editor = lab.cells.nth(cell);
  const gutter = await editor.locator(".cm-gutter.cm-breakpoint-gutter").boundingBox();
  const row = await editor
    .locator(".cm-line")
    .nth(line - 1)
    .boundingBox();
  await lab.page.mouse.click(gutter.x + gutter.width / 2, row.y + row.height / 2);
}

beforeAll(() =>
  lab.start({ "debug.ipynb": labNotebook(CELLS) }, { viewport: { width: 1400, height: 1000 } }),
);
afterAll(() => lab.stop());

test("JupyterLab's debugger stops in a TypeScript cell and in a kernel, steps, and shows their variables", async () => {
  await lab.open("debug.ipynb");
  // First, because JupyterLab loses a click on the bug while it is still asking the kernel about its debugger.
  await lab.runCells(0);
  await lab.page.locator(".jp-DebuggerBugButton:not([aria-disabled=true])").click();
  await clickGutter(0, 4);
  await poll(() => sidebar(".jp-DebuggerBreakpoint").count()).toBe(1);
  await clickGutter(1, 2);
  await poll(() => sidebar(".jp-DebuggerBreakpoint").count()).toBe(2);
  await lab.startCell(1);

  await poll(currentLine).toEqual([expect.stringContaining("cuda.toDevice")]);
  await poll(() => variable("factor")).toEqual(["2.5"]);
  await lab.command("debugger:next");
  await poll(() => variable("x")).toEqual(["float32[4] 2, 4, 6, 8"]);

  await lab.command("debugger:continue");
  await poll(currentLine).toEqual([expect.stringContaining("float scaled")]);
  await lab.command("debugger:next");
  await poll(() => variable("scaled")).toEqual(["5"]);

  await lab.command("debugger:evaluate");
  await lab.page.locator(".jp-DebugConsole .jp-CodeConsole-promptCell .cm-content").fill("thread(1, 1)");
  await lab.page.keyboard.press("Shift+Enter");
  await poll(() => variable("scaled")).toEqual(["20"]);

  await lab.command("debugger:continue");
  await poll(() => lab.cells.nth(1).textContent()).toContain("[ 5, 10, 15, 20 ]");
  await poll(() => variable("x")).toEqual(["float32[4] 5, 10, 15, 20"]);
  expect(lab.errors).toEqual([]);
});

// One JupyterLab and one page for the whole file: its tests run in order.
import { mkdirSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, expect, test } from "vitest";
import savedOutputs from "../fixtures/controls-v1.json" with { type: "json" };
import { Lab, labNotebook } from "../support/lab.ts";
import { codeCell } from "../support/notebooks.ts";

const CELLS = [
  `%%cuda
__global__ void wave(float* out, int rows, float frequency) {
  float x = frequency * threadIdx.x;
  if (blockIdx.x < rows) out[blockIdx.x * 32 + threadIdx.x] = sinf(x) * cosf(0.3f * blockIdx.x);
}`,
  `const field = cuda.zeros("float32", [12, 32]);
display.interact(
  { rows: { min: 1, max: 16, value: 6 }, frequency: { min: 0, max: 1, value: 0.3 }, colormap: ["viridis", "RdBu"], clear: true },
  ({ rows, frequency, colormap, clear }) => {
    if (clear) field.fill(0);
    wave.launch({ grid: rows, block: 32 }, field, rows, frequency);
    console.log(\`\${rows} rows in \${colormap}\`);
    return cuda.heatmap(field, { colormap });
  },
)`,
  `display.animation((function* () {
  for (let step = 1; step <= 12; step++) {
    wave.launch({ grid: 12, block: 32 }, field, 12, step / 20);
    yield field;
  }
})())`,
  `wave.debug({ grid: 12, block: 32 }, field, 12, 0.5)`,
];

const lab = new Lab();
const outputs = (cell = 1) => lab.cells.nth(cell).locator(".jp-Cell-outputArea");
const text = () => outputs().innerText();
const poll = (read) => expect.poll(read, { timeout: 45_000, interval: 100 });
const pictures = () => outputs().locator(".wb-output:visible, .jp-RenderedImage:visible").count();

/** WARPBOOK_SCREENSHOTS names a folder for them. */
async function screenshot(name) {
  const folder = process.env.WARPBOOK_SCREENSHOTS;
  if (!folder) return;
  mkdirSync(folder, { recursive: true });
  await lab.page.screenshot({ path: join(folder, `${name}.png`) });
}

/** Drags the first slider to a fraction of its length. */
async function drag(fraction) {
  const slider = outputs().locator(".noUi-base").first();
  await slider.locator(".noUi-handle").hover();
  const { x, y, width } = await slider.boundingBox();
  await lab.page.mouse.down();
  await lab.page.mouse.move(x + fraction * width, y, { steps: 20 });
  await lab.page.mouse.up();
}

async function expectMoving() {
  const image = outputs(2).locator("img");
  const first = await image.screenshot();
  await poll(async () => first.equals(await image.screenshot())).toBe(false);
}

beforeAll(async () => {
  const untrusted = labNotebook(["", codeCell("", { outputs: savedOutputs })]);
  const notebooks = { "explore.ipynb": labNotebook(CELLS), "untrusted.ipynb": untrusted };
  await lab.start(notebooks, { viewport: { width: 1300, height: 1400 } });
  await lab.open("explore.ipynb");
  await lab.runCells(0, 1, 2);
});
afterAll(() => lab.stop());

test("the controls show one result, which follows a slider and a menu", async () => {
  await outputs().locator(".noUi-handle").first().waitFor();
  await poll(pictures).toBe(1);
  expect((await text()).match(/6 rows in viridis/g)).toHaveLength(1);
  await screenshot("light");
  await drag(0.6);
  await poll(text).toContain("10 rows in viridis");
  await outputs().locator("select").selectOption({ label: "RdBu" });
  await poll(text).toContain("10 rows in RdBu");
  expect(await text()).not.toContain("6 rows");
});

test("a fault shows in place, and goes when the slider moves back", async () => {
  await drag(1);
  await poll(text).toMatch(/16 rows.*KernelFault: wave wrote outside `field`/s);
  await screenshot("fault");
  await drag(0);
  await poll(text).toContain("1 rows in RdBu");
  expect(await text()).not.toContain("KernelFault");
});

test("the animation moves", expectMoving);

test("the stepper steps, and shows the variables of the thread that is chosen", async () => {
  await lab.runCells(3);
  const stepper = outputs(3);
  await stepper.getByRole("button", { name: "Step" }).click();
  await poll(() => stepper.innerText()).toContain("thread 0 of block 0 · step 1 · ");
  await stepper.getByLabel("thread", { exact: true }).fill("5");
  await lab.page.keyboard.press("Enter");
  await poll(() => stepper.innerText()).toMatch(/thread 5 of block 0 · step 1 · .*\sx\s+2\.5\s/s);
  await screenshot("stepper");
});

test("after a reload the controls are as they were, and work", async () => {
  await lab.command("docmanager:save");
  await lab.page.reload();
  await lab.ready();
  await lab.open("explore.ipynb");
  await poll(text).toContain("1 rows in RdBu");
  await drag(0.6);
  await poll(text).toContain("10 rows in RdBu");
  await poll(pictures).toBe(1);
  expect(lab.errors).toEqual([]);
  if (process.env.WARPBOOK_SCREENSHOTS) {
    await lab.command("apputils:change-theme", { theme: "JupyterLab Dark" });
    await lab.page.locator("body[data-jp-theme-light=false]").waitFor({ state: "attached" });
    await lab.ready();
    await screenshot("dark");
  }
});

test("once its kernel has gone, the notebook shows the result for the initial values", async () => {
  const expectInitial = async () => {
    await poll(text).toMatch(
      /^rows = 6, frequency = 0.3, colormap = viridis, clear = true\s+6 rows in viridis/,
    );
    await poll(pictures).toBe(1);
    expect(await text()).not.toMatch(/widget|RdBu/);
  };
  await lab.restartKernel();
  await expectInitial();
  await lab.command("docmanager:save");
  await lab.command("application:close");
  await lab.open("explore.ipynb");
  await expectInitial();
  await expectMoving();
  await screenshot("reopened");
});

test("so does a notebook that nobody has trusted", async () => {
  await lab.open("untrusted.ipynb");
  await poll(text).toMatch(/^n = 2\s+square\s+4\s*$/);
});

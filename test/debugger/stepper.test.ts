import { describe, expect, test } from "vitest";
import * as cuda from "../../kernel/index.ts";
import { controlsSymbol } from "../../kernel/support/controls.ts";
import { displaySymbol } from "../../kernel/support/mime.ts";
import { thrownBy, useCuda } from "../support/cuda.ts";
import { useKernel } from "../support/kernel.ts";
import { Controls } from "../support/widgets.ts";
import { program, range } from "./threads-support.ts";

useCuda();

const SOURCE = `__device__ int twice(int v) {
  int doubled = 2 * v;
  return doubled;
}
__global__ void mirror(const int* in, int* out, int passes) {
  __shared__ int tile[2][4];
  int x = threadIdx.x, y = threadIdx.y;
  tile[y][x] = in[8 * blockIdx.x + 4 * y + x];
  __syncthreads();
  int total = twice(tile[1 - y][3 - x]);
  for (int pass = 0; pass < passes; pass++)
    total += pass;
  if (x % 2) // <b>odd</b>
    total = -total;
  out[8 * blockIdx.x + 4 * y + x] = total;
}`;
const { kernel, lineOf } = program(SOURCE);
const CONFIG = { grid: 2, block: [4, 2] };

function debugged({ outputs = 16, passes = 3 } = {}) {
  using input = cuda.toDevice(Int32Array.from(range(16, (index) => 100 + index)));
  using out = cuda.zeros("int32", outputs);
  return kernel("mirror").debug(CONFIG, input, out, passes);
}

/** Works a panel as a front end would, and gives the text of each response. */
function operate(shown) {
  const panel = shown[controlsSymbol]();
  const controls = () => Object.assign({}, ...panel.rows);
  const change = (name, value) => {
    const values = Object.entries(controls()).map(([key, control]) => [key, control.value]);
    return panel.respond({ ...Object.fromEntries(values), [name]: value }, name).bundle["text/plain"];
  };
  const choose = (view) => change("view", controls().view.options.indexOf(view));
  return { controls, change, choose };
}

const currentLine = (text) => Number(/^▶ +[\d,]+ +(\d+)/m.exec(text)[1]);

describe("the stepper", () => {
  test("shows a step as text and as a picture, with the source, the variables and the accesses", () => {
    using debug = debugged();
    const shown = debug.thread({ block: 1, thread: [1, 1] }).at(-1);
    const total = -(2 * 110 + 3);
    expect(shown.step.variables.total).toBe(total);
    const bundle = shown[displaySymbol]();
    expect(bundle["text/plain"]).toContain(
      `mirror, on the simulator: thread (1, 1) of block 1 · step ${shown.total - 1} · ${shown.total} steps in all\n`,
    );
    expect(bundle["text/plain"]).toContain("tile[1][1] = 113  (read in[13] = 113)");
    expect(bundle["text/plain"]).toContain(`writes: out[13] = ${total}`);
    const drawn = bundle["application/vnd.warpbook.drawing+json"].shapes.map(({ text }) => text);
    expect(drawn).toEqual(
      expect.arrayContaining(["SIMULATED", "  if (x % 2) // <b>odd</b>", "&out[0]", `out[13] = ${total}`]),
    );
    expect(Buffer.from(shown.png()).toString("latin1", 1, 4)).toBe("PNG");
    expect(() => shown.at(shown.total)).toThrow(`at() takes a step from 0 to ${shown.total - 1}`);
  });

  test("opens where the first fault is, to which the KernelFault itself leads", () => {
    using input = cuda.zeros("int32", 16);
    using out = cuda.zeros("int32", 13);
    kernel("mirror").launch(CONFIG, input, out, 3);
    expect(
      thrownBy(() => cuda.synchronize())
        .message.split("\n")
        .at(-1),
    ).toBe(
      "  To step through that thread: mirror.debug(config, ...args).thread({ block: 1, thread: [1, 1] })",
    );
    using debug = debugged({ outputs: 13 });
    expect(debug.fault.message).not.toContain("To step through");
    expect(String(debug)).toContain("thread (1, 1) of block 1");
    expect(String(debug)).toContain("The write to out[13] is out of bounds");
    expect(currentLine(String(debug))).toBe(lineOf("out[8"));
  });

  test("its buttons step into, over and out of a call, back, and to a loop's next pass", () => {
    using debug = debugged();
    const { change, controls } = operate(debug);
    expect([controls().back.disabled, controls().out.disabled]).toEqual([true, true]);
    const lines = (...names) => names.map((name) => currentLine(change(name)));
    expect(currentLine(change("step", 3))).toBe(lineOf("__syncthreads"));
    expect(lines("forward", "forward", "out", "back")).toEqual(
      ["int twice", "int doubled", "int total", "return doubled"].map(lineOf),
    );
    change("step", 3);
    expect(lines("over", "over", "over")).toEqual(["int total", "for (", "total += pass"].map(lineOf));
    expect(change("again")).toMatch(/^ {2}pass += 1$/m);
    expect(controls().again.disabled).toBe(false);
    expect(change("again")).toMatch(/^ {2}pass += 2$/m);
    expect([controls().again.disabled, controls().forward.disabled]).toEqual([true, false]);
    expect(change("again")).toMatch(/^ {2}pass += 2$/m);
  });

  test("keeps its height in and out of a call, and names an element by its array's shape", () => {
    using input = cuda.zeros("int32", [2, 8]);
    using out = cuda.zeros("int32", [3, 5]);
    using debug = kernel("mirror").debug(CONFIG, input, out, 1);
    const last = debug.thread({ block: 1, thread: [3, 1] });
    expect(String(last)).toMatch(/\(read \w+\[1, 7\] = 0\).*out\[15\]: skipped/s);
    const first = debug.thread();
    const heightAt = (number) => Buffer.from(first.at(number).png()).readUInt32BE(20);
    expect(first.at(4).step.function).toBe("twice");
    expect(heightAt(4)).toBe(heightAt(0));
  });

  test("another thread is shown at the same step, and the menu shows its warp or an array", () => {
    using debug = debugged();
    const { change, choose, controls } = operate(debug);
    expect(controls()).toMatchObject({ blockx: { max: 1 }, threadx: { max: 3 }, thready: { max: 1 } });
    change("step", 2);
    change("blockx", 1);
    expect(change("thready", 1)).toContain("writes: tile[1][0] = 112");
    change("step", 3);
    expect(choose("array: tile")).toMatch(
      /^tile\[2\]\[4\]\n0: +108 +109 +110 +111\n1: +112 +113 +114 +115$/m,
    );
    expect(choose("its warp: x")).toContain("x = 0, 1, 2, 3, 0, 1, 2, 3");
  });

  test("lists an element once, and repeats in full a line that its panel cuts short", () => {
    const line = `__global__ void cube(const int* numbers, int* cubes) { *cubes = *numbers * *numbers * *numbers; }`;
    using numbers = cuda.toDevice(Int32Array.of(3));
    using cubes = cuda.zeros("int32", 1);
    using debug = program(`${line}\n// Next`).kernel("cube").debug({ grid: 1, block: 1 }, numbers, cubes);
    const bundle = debug.thread().at(-1)[displaySymbol]();
    expect(bundle["text/plain"]).toMatch(/reads: numbers\[0\] = 3$/m);
    const drawn = bundle["application/vnd.warpbook.drawing+json"].shapes.map(({ text }) => text);
    expect([drawn.includes(line), drawn.includes("// Next")]).toEqual([true, false]);
  });

  test("a step that an abridged loop left out is reached by running again", () => {
    using debug = debugged({ passes: 6000 });
    const shown = debug.thread();
    const first = shown.steps.find(({ line }) => line === lineOf("total += pass")).number;
    const number = first + 2 * 3000;
    expect(shown.steps.some((step) => step.number === number)).toBe(false);
    expect(shown.at(number).step.variables).toMatchObject({ pass: 3000, total: 2 * 107 + (3000 * 3001) / 2 });
    expect(String(shown.at(number)).split("\n").length).toBeLessThan(80);
  });
});

test("the warp picture shows which lanes took a branch, a page at a time", () => {
  using debug = debugged({ passes: 20 });
  const warp = debug.warp({ block: 1, variable: "total" });
  expect(String(warp)).toContain(`For the next ones: .at(24)`);
  const odd = [114, 112, 110, 108].map((value) => -(2 * value + 190));
  expect(String(warp.at(-2))).toMatch(
    new RegExp(`^\\.#\\.#\\.#\\.# +14 +total = -total; +total = ${odd.join(", ")}$`, "m"),
  );
  const drawn = warp.at(-2)[displaySymbol]()["application/vnd.warpbook.drawing+json"].shapes;
  expect(drawn.map(({ text }) => text)).toEqual(expect.arrayContaining(odd.map(String)));
  const pointers = debug.warp({ variable: "out" })[displaySymbol]()["application/vnd.warpbook.drawing+json"];
  const texts = pointers.shapes.map(({ text }) => text);
  expect([texts.includes("out = &out[0]"), texts.includes("&out[0]")]).toEqual([true, false]);
});

describe("in a notebook", () => {
  const notebook = useKernel();

  test("kernel.debug comes with controls, and the saved output is its first picture", async () => {
    await notebook.ok(`%%cuda\n${SOURCE}`);
    const cell = await notebook.ok(`const data = cuda.toDevice(Int32Array.from({ length: 16 }, (_, i) => i));
      mirror.debug(${JSON.stringify(CONFIG)}, data, cuda.zeros("int32", 16), 1)`);
    const saved = cell.messages.map(({ content }) => content.data).find((data) => data?.["image/png"]);
    expect(saved["text/plain"]).toContain("step 0 · ");
    const controls = new Controls(cell);
    await controls.set("thread.x", 2);
    await controls.click("Step");
    expect((await controls.click("Step")).join()).toContain("reads: data[2] = 2");
    expect(controls.state("step").value).toBe(2);
  });
});

import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { beforeAll, describe, expect, test } from "vitest";
import { WIDGET_MEDIA_TYPE } from "../../kernel/support/controls.ts";
import { useKernel } from "../support/kernel.ts";
import { codeCell, loadNotebook, saveNotebook } from "../support/notebooks.ts";
import { scratchFolder, warpbook } from "../support/processes.ts";
import { Controls, textsOf, widgetStates } from "../support/widgets.ts";

const kernel = useKernel();
/** Each takes the place of the one before it. */
const show = async (code) => new Controls(await kernel.ok(code, { cellId: "shown" }));
const savedTexts = (cell) => cell.displays.map((data) => data["text/plain"]);
const N = "{ n: { min: 0, max: 1000 } }";

describe("display.interact", () => {
  test.each([
    ["min: 0, max: 0.3, value: 0.2", 0.001, 0.2],
    ["min: 0, max: 1", 0.01, 0],
    ["min: -Math.PI, max: Math.PI, value: 0", expect.closeTo(Math.PI / 314, 10), 0],
    ["min: 1, max: 100, step: 10, value: 50", 10, 51],
  ])(
    "the slider { %s } starts on a step, where it shows what the function got",
    async (spec, step, value) => {
      const controls = new Controls(await kernel.ok(`display.interact({ x: { ${spec} } }, ({ x }) => x)`));
      expect(controls.state("x")).toMatchObject({ step, value });
      expect(controls.texts).toEqual([String(value)]);
    },
  );

  test("shows what its function prints, displays and returns, for the initial values and after each change", async () => {
    const controls = await show(`console.log("before");
      display.interact({ steps: { min: 1, max: 9, value: 3 }, mode: ["a", Math.max, 5], wrap: true }, (values) => {
        require("fs").writeSync(1, "printed\\n");
        display("first").update("updated");
        return values;
      });
      console.log("after")`);
    const initial = "{ steps: 3, mode: 'a', wrap: true }";
    expect(controls.cell.stdout).toBe("before\nafter\n");
    expect(controls.cell.result).toBeUndefined();
    expect(savedTexts(controls.cell)).toEqual([
      "steps = 3, mode = a, wrap = true",
      "printed",
      "updated",
      initial,
    ]);
    expect(controls.texts).toEqual(["printed\n", "updated", initial]);
    expect(controls.state("steps")).toMatchObject({ _model_name: "IntSliderModel", min: 1, max: 9, step: 1 });
    expect(controls.state("mode")._options_labels).toEqual(["a", "max", "5"]);

    const moved = await controls.move("steps", 7).done;
    expect(moved.types).toEqual(["busy", "comm_msg", "comm_msg", "idle"]);
    expect(moved.contents("comm_msg")[0].data).toMatchObject({ method: "echo_update", state: { value: 7 } });
    await controls.set("mode", 2);
    expect((await controls.set("wrap", false)).at(-1)).toBe("{ steps: 7, mode: 5, wrap: false }");
  });

  test("async functions run one after the other, after the cell's own code", async () => {
    const controls = await show(`const pause = () => new Promise((wake) => setTimeout(wake, 5));
      const slow = async ({ n }) => { console.log("in", n); await pause(); console.log("out"); return n + 1 };
      display.interact(${N}, (values) => slow(values));
      display.interact({ n: [7] }, slow);
      console.log("cell")`);
    expect(controls.cell.stdout).toBe("cell\n");
    expect(savedTexts(controls.cell).join(" ").replaceAll("\n", " ")).toBe(
      "n = 0 in 0 out 1 n = 7 in 7 out 8",
    );
    expect(await controls.set("n", 4)).toEqual(["in 4\nout\n", "5"]);
  });

  test("a drag runs only its latest value", async () => {
    const controls = await show(`const seen = []; display.interact(${N}, ({ n }) => void seen.push(n))`);
    const busy = kernel.start(`while (!require("fs").existsSync("go"));`);
    const drag = Array.from({ length: 50 }, (_, index) => controls.move("n", index + 1));
    // The control channel is another socket, so this only gives the drag some round trips in which to arrive.
    for (let trip = 0; trip < 20; trip++) await kernel.ask("kernel_info_request", {}, { channel: "control" });
    writeFileSync(join(kernel.folder, "go"), "");
    await Promise.all([busy.done, ...drag.map((move) => move.done)]);
    expect(await kernel.json("seen")).toEqual([0, 50]);
  });

  test("a value that the control cannot have is sent back, and runs nothing", async () => {
    const controls = await show(`let calls = 0;
      display.interact({ n: { min: 0, max: 9 }, x: { min: -1, max: 1, step: 0.1 }, m: ["a"], c: true }, ({ x }) => (calls++, x))`);
    const bad = {
      n: [10, -1, 1.5, "3", null, [1]],
      x: [1.1, "0", true],
      m: [1, -1, "length", null],
      c: [0, "true"],
    };
    for (const [label, values] of Object.entries(bad)) {
      const before = controls.state(label);
      for (const value of values) {
        const { data } = (await controls.move(label, value).done).contents("comm_msg").at(-1);
        expect(data.method).toBe("update");
      }
      expect(controls.state(label)).toEqual(before);
    }
    for (const data of [null, {}, { method: "update" }, { method: "update", state: { max: 99 } }])
      await controls.send("n", data).done;
    expect(await kernel.json("calls")).toBe(1);
    expect(await controls.set("x", 0.1 + 0.2)).toEqual(["0.3"]);
    expect(await controls.set("x", -0.3 + 0.1 + 0.2)).toEqual(["0"]);
  });

  test.each([
    ["a loop", "for (;;);"],
    [
      "a loop that awaits",
      "for (;;) { globalThis.turns++; await new Promise((wake) => setTimeout(wake, 1)) }",
    ],
  ])("%s that never ends shows its output so far, and can be interrupted", async (_name, loop) => {
    const controls = await show(`globalThis.turns = 0;
      display.interact(${N}, async ({ n }) => { console.log("begun"); if (n === 1) ${loop} })`);
    const move = controls.move("n", 1);
    await move.until(() => move.contents("comm_msg").some(({ data }) => data.state.outputs));
    await kernel.interrupt();
    await move.done;
    expect(controls.outputs.map(({ text, ename }) => text ?? ename)).toEqual(["begun\n", "Interrupted"]);
    const turns = await kernel.json("turns");
    expect(await controls.set("n", 2)).toEqual(["begun\n"]);
    expect(await kernel.json("turns")).toBe(turns);
  });

  test("an interrupt of the first call ends the cell, and leaves controls that work", async () => {
    const cell = kernel.start(`display.interact(${N}, ({ n }) => { console.log(n); while (n === 0); })`);
    await cell.until(() => cell.contents("comm_msg").length > 0);
    await kernel.interrupt();
    expect((await cell.done).error.ename).toBe("Interrupted");
    expect(await new Controls(cell).set("n", 3)).toEqual(["3\n"]);
    expect((await kernel.ok("console.log('free')")).stdout).toBe("free\n");
  });

  test("a flood is cut, and a display elsewhere can be updated", async () => {
    const controls = await show(`const outside = display("outside");
      display.interact(${N}, ({ n }) => { outside.update(n); for (let i = 0; i < n; i++) display(i) })`);
    const move = await controls.move("n", 1000).done;
    expect(controls.texts).toHaveLength(201);
    expect(controls.texts.at(-1)).toContain("Output was cut here");
    expect(move.contents("update_display_data").map(({ data }) => data["text/plain"])).toEqual(["1000"]);
  });

  test("a page that loads later finds every widget, as it now is", async () => {
    const controls = await show(`display.interact(${N}, ({ n }) => 2 * n)`);
    await controls.set("n", 21);
    const open = widgetStates(kernel);
    const { comms } = await kernel.ask("comm_info_request", { target_name: "jupyter.widget" });
    expect(Object.keys(comms)).toEqual([...open.keys()]);
    await kernel.send("comm_open", { comm_id: "page", target_name: "jupyter.widget.control", data: {} }).done;
    const asked = await kernel.send("comm_msg", { comm_id: "page", data: { method: "request_states" } }).done;
    const { states } = asked.contents("comm_msg")[0].data;
    expect(new Map(Object.entries(states).map(([id, { state }]) => [id, state]))).toEqual(open);
    expect(textsOf(states[controls.result].state.outputs)).toEqual(["42"]);
    const one = await controls.send("n", { method: "request_state" }).done;
    expect(one.contents("comm_msg")[0].data.state).toMatchObject({ value: 21, max: 1000 });
  });

  test("a front end that has no widgets closes one, and so all of them", async () => {
    const controls = await show(`display.interact(${N}, ({ n }) => n)`);
    await kernel.send("comm_close", { comm_id: controls.ids.n, data: {} }).done;
    expect(controls.outputs).toBeUndefined();
  });

  test.each([
    ["() => 1", /takes its controls by name, and then a function/],
    ["{}, () => 1", /takes its controls by name/],
    ["{ n: true }", /needs a function, but got undefined/],
    ["{ n: 5 }, () => 1", /`n` must be \{ min, max \} for a slider, a list for a menu, or true or false/],
    ["{ n: [] }, () => 1", /needs at least one choice/],
    ["{ n: Array(1001) }, () => 1", /at most 1,000 choices/],
    ["{ n: { max: 5 } }, () => 1", /n.min must be a number, but is undefined/],
    ["{ n: { min: 0, max: Infinity } }, () => 1", /n.max must be finite/],
    ["{ n: { min: 5, max: 1 } }, () => 1", /n.min must be less than n.max/],
    ["{ n: { min: 0, max: 5, step: 0 } }, () => 1", /n.step must be more than 0/],
    ["{ n: { min: 0, max: 5, value: 6 } }, () => 1", /n.value must be from 0 to 5/],
    ["{ n: { min: 0, max: 5, steps: 1 } }, () => 1", /no option `steps`; it has min, max, step, value/],
  ])("refuses (%s)", async (args, message) => {
    const cell = await kernel.run(`display.interact(${args})`);
    expect(cell.error.evalue).toMatch(message);
    expect(cell.contents("comm_open")).toEqual([]);
  });
});

describe("on the device", () => {
  const LIVE = `cuda.resources().filter(({ bytes }) => bytes > 0).length`;
  beforeAll(() => kernel.ok("%%cuda\n__global__ void poke(int* x, int at) { x[at] = at; }"));

  test("a fault shows in place, with its cell and line, and the slider still works", async () => {
    const controls = await show(`const target = cuda.zeros("int32", 8);
      display.interact(${N}, ({ n }) => {
        if (n === 2) throw new RangeError("two");
        if (n === 3) return void cuda.empty("float32", 4).toHost();
        poke.launch({ grid: 1, block: 1 }, target, n);
        return "launched";
      })`);
    const { execution_count: count } = controls.cell.reply;
    await kernel.ok("0");
    expect((await controls.set("n", 8)).at(-1)).toMatch(/^KernelFault: poke wrote outside `target`/);
    expect(controls.texts).not.toContain("launched");
    await controls.set("n", 2);
    expect(controls.outputs[0].traceback.join()).toContain(`cell ${count}, line 3`);
    for (const _ of [1, 2]) expect((await controls.set("n", 3)).join()).toMatch(/^Warning: .*line 4/s);
    expect(await controls.set("n", 7)).toEqual(["launched"]);
    expect(await kernel.json("target.toArray()[7]")).toBe(7);
  });

  test("a later change leaves the map of the cell's own end as it was", async () => {
    const controls = await show(`const pile = [];
      display.interact(${N}, ({ n }) => void (n && pile.push(cuda.zeros("int32", 4, { name: "piled" }))))`);
    await kernel.ok("0");
    await controls.set("n", 1);
    const { execution_count: cell } = controls.cell.reply;
    expect(await kernel.json("String(cuda.memoryMap())")).toContain("piled");
    expect(await kernel.json(`String(cuda.memoryMap({ cell: ${cell} }))`)).not.toContain("piled");
  });

  test("memory stays flat, and running the cell again lets go of what the function held", async () => {
    await show(`display.interact(${N}, () => {})`);
    const before = await kernel.json(LIVE);
    const controls = await show(`{ const held = cuda.zeros("int32", 8);
      display.interact(${N}, ({ n }) => {
        const live = ${LIVE}, made = cuda.zeros("int32", 1024);
        poke.launch({ grid: 1, block: 1 }, made, n);
        return [live, held.length];
      }) }`);
    const first = controls.texts;
    for (let n = 1; n <= 200; n++) expect(await controls.set("n", n)).toEqual(first);
    expect(await kernel.json(LIVE)).toBe(before + 1);
    await kernel.ok("0", { cellId: "shown" });
    expect(controls.outputs).toBeUndefined();
    expect(await kernel.json(LIVE)).toBe(before);
  });
});

describe("a value that offers controls", () => {
  const COUNTER = `({
    [Symbol.for("Jupyter.display")]: () => ({ "text/plain": "at 0" }),
    [Symbol.for("Warpbook.controls")]() {
      let at = 0;
      const rows = () => [
        { next: { kind: "button", label: "next", disabled: at === 3 }, note: { kind: "label", label: "step " + at } },
        { at: { kind: "number", label: "at", min: 0, max: at + 2, value: at } },
      ];
      return { rows: rows(), respond(values, changed) {
        at = changed === "next" ? at + 1 : values.at;
        return { rows: rows(), bundle: at === 1 ? undefined : { "text/plain": "at " + at } };
      } };
    },
  })`;

  test.each([COUNTER, `display(${COUNTER})`])("gets them, and can change them (%#)", async (code) => {
    const controls = await show(code);
    expect(controls.cell.result ?? savedTexts(controls.cell)[0]).toBe("at 0");
    expect(await controls.click("next")).toEqual(["at 0"]);
    expect([controls.state("at"), controls.state("label")]).toMatchObject([
      { value: 1, max: 3 },
      { value: "step 1" },
    ]);
    expect(await controls.set("at", 3)).toEqual(["at 3"]);
    expect(await controls.click("next")).toEqual(["at 3"]);
  });

  test("gets none inside display.interact, or in a hidden request", async () => {
    const controls = await show(`display.interact(${N}, () => { display(${COUNTER}) })`);
    expect(controls.outputs[0].data).toEqual({ "text/plain": "at 0" });
    expect((await controls.move("n", 1).done).contents("comm_open")).toEqual([]);
    expect((await kernel.run(COUNTER, { silent: true })).contents("comm_open")).toEqual([]);
  });
});

test("a crash in the function closes the controls, and the next cell says why", async () => {
  const controls = await show(`display.interact(${N}, ({ n }) => n && process.kill(process.pid, "SIGKILL"))`);
  await controls.move("n", 1).done;
  expect([controls.outputs, controls.state("n")]).toEqual([undefined, undefined]);
  expect((await kernel.ok("1")).stderr).toMatch(/^Since the last cell: .*SIGKILL/);
});

test("warpbook run shows the first result, fails on its error, and checks both", async () => {
  const folder = scratchFolder();
  const cells = [
    `display.interact({ n: { min: 2, max: 9 } }, async ({ n }) => { console.log("square"); return n * n })`,
    `display.interact({ on: true }, () => { throw new TypeError("broken") })`,
  ];
  const file = saveNotebook(
    folder,
    "a.ipynb",
    cells.map((source) => codeCell(source)),
  );
  const ran = await warpbook(["run", file, "--output", file]);
  expect(ran.stdout).toContain("n = 2\nsquare\n4\non = true\nTypeError: broken");
  expect([ran.status, ran.stderr]).toEqual([1, expect.stringContaining("cell 2 failed")]);

  const saved = loadNotebook(file);
  expect(saved.cells[0].outputs.every(({ data }) => WIDGET_MEDIA_TYPE in data)).toBe(true);
  saved.cells.push({ ...saved.cells[0], source: cells[0].replace("n * n", "n * n * n"), execution_count: 3 });
  writeFileSync(file, JSON.stringify(saved));
  const { stdout } = await warpbook(["run", file, "--check"]);
  expect(stdout).toMatch(/cell 1: same ·.*cell 2: same error.*cell 3: differs.*saved: 4\n\s+now: +8/s);
});

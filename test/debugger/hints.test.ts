// The last line of an error is code, and is run here as it stands.
import { beforeAll, expect, test } from "vitest";
import { useKernel } from "../support/kernel.ts";

const notebook = useKernel();

beforeAll(async () => {
  await notebook.ok(`%%cuda
#define SHIFT 0
__global__ void mark(int* x) { x[threadIdx.x + SHIFT] = SHIFT; }
template <int BY> __global__ void shifted(int* x) { x[threadIdx.x + BY] = BY; }`);
  await notebook.ok(`const x = cuda.zeros("int32", 4), config = { grid: 1, block: 4 }, args = [x];
    const lastLine = (work) => { try { work(); } catch (error) { return error.message.split("\\n").at(-1).trim(); } };
    const hintOf = (kernel) => lastLine(() => (kernel.launch(config, x), cuda.synchronize()));
    const wide = mark.with({ SHIFT: 2 });
    const other = cuda.compile("__global__ void mark(int* x) { x[threadIdx.x + 3] = 3; }");`);
});

const follow = (hint, more) => notebook.json(`${hint.slice(hint.indexOf(": ") + 2)}${more}`);

test.each([
  ["a variant in a variable", "wide", "wide", 2],
  ["a variant in none", "mark.with({ SHIFT: 1 })", "mark.with({ SHIFT: 1 })", 1],
  ["a template's instance", "shifted.specialize(1)", 'shifted.module.kernel("shifted<1>")', 1],
  ["another module's kernel of the same name", 'other.kernel("mark")', 'other.kernel("mark")', 3],
])("a KernelFault leads to %s", async (_, launched, spelled, shift) => {
  const hint = await notebook.json(`hintOf(${launched})`);
  expect(hint).toBe(
    `To step through that thread: ${spelled}.debug(config, ...args).thread({ block: 0, thread: ${4 - shift} })`,
  );
  expect(await follow(hint, ".step.writes")).toMatchObject([{ array: "x", index: 4, outOfBounds: true }]);
});

test("a kernel that no variable leads to is named in words", async () => {
  const source = "__global__ void mark(int* x) { x[4] = 0; }";
  expect(await notebook.json(`hintOf(cuda.compile("${source}").kernel("mark"))`)).toBe(
    "To step through that thread, in mark: kernel.debug(config, ...args).thread({ block: 0, thread: 0 })",
  );
});

test("a failed assertClose leads to the variant that wrote the array", async () => {
  await notebook.ok("x.fill(0); config.block = 1; wide.launch(config, x);");
  const hint = await notebook.json("lastLine(() => cuda.assertClose(x, [0, 0, 7, 0]))");
  await notebook.ok("config.block = 4");
  expect(await follow(hint, ".writes")).toMatchObject([{ thread: [0, 0, 0], value: 2 }]);
});

test("showing a launch does not print its output", async () => {
  const cell =
    await notebook.ok(`const loud = cuda.compile('__global__ void loud() { printf("%c", 64); }').kernel("loud");
    String(loud.debug(config));
    loud.launch({ grid: 1, block: 1 });`);
  expect(cell.stdout).toBe("@");
});

test("an exercise's feedback has no such line, since the launch is its check's own", async () => {
  const { text } = await notebook.json(`await (async () => {
    const result = await cuda.exercise("marks", { points: 1 }, () => { wide.launch(config, x); cuda.synchronize(); });
    return { text: result.message };
  })()`);
  expect(text).toContain("wrote outside `x`");
  expect(text).not.toContain("To step through");
});

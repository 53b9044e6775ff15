import { beforeEach, expect, test, vi } from "vitest";
import * as cuda from "../../kernel/index.ts";
import { notebook } from "../../kernel/notebook/notebook.ts";
import { session } from "../../kernel/runtime/session/session.ts";
import { displaySymbol } from "../../kernel/support/mime.ts";
import { useCuda } from "../support/cuda.ts";

useCuda();
const log = vi.spyOn(console, "log").mockImplementation(() => {});
beforeEach(() => log.mockClear());

const kernels = cuda.compile(`
  __global__ void fill(int stride, float* out) { out[threadIdx.x * stride] = 1; }
  __global__ void race(float* out) { out[0] += threadIdx.x; }
`);
const [fill, race] = ["fill", "race"].map((name) => kernels.kernel(name));
const warp = { grid: 1, block: 32 };

const attempt = (check) => cuda.exercise("e", { points: 2 }, check);
const messageOf = async (check) => (await attempt(check)).message;

test("a pass and a failure are both shown, and neither throws", async () => {
  expect(await attempt(async () => {})).toMatchObject({
    id: "e",
    passed: true,
    points: 2,
    max: 2,
    message: "",
  });
  const failed = await attempt((t) => {
    t.hint("Look <again>.");
    cuda.assertClose([1.1], [1], { atol: 0.05 });
  });
  expect(failed).toMatchObject({ passed: false, points: 0, max: 2 });
  expect(log.mock.calls[0]).toEqual(["✓ e: passed, 2 of 2 points"]);
  expect(log.mock.calls[1][0]).toMatch(
    /^✗ e: failed, 0 of 2 points\n {2}1 of 1 element.*Hint: Look <again>\.$/s,
  );
  expect(failed[displaySymbol]()["text/html"]).not.toContain("<again>");
});

test("whatever is thrown, and a result of false, score zero", async () => {
  expect(await messageOf(() => Promise.reject(undefined))).toBe("It threw undefined");
  expect(await messageOf(() => 1 + 1 === 3)).toBe("The check returned false.");
  expect(await messageOf((t) => t.assert(0, "No."))).toBe("No.");
});

test.each([
  [["", { points: 1 }, () => {}], /id must be/],
  [["e", {}, () => {}], /points must be a number/],
  [["e", { points: -1 }, () => {}], /at least 0/],
  [["e", { points: 1, hiden: true }, () => {}], /no option `hiden`/],
  [["e", { points: 1 }], /needs a function/],
])("the instructor's own mistake %j is an error", async (args, says) => {
  await expect(cuda.exercise(...args)).rejects.toThrow(says);
});

test("a fault that nothing waited for fails the exercise and not the cell, even with checks off", async () => {
  using short = cuda.zeros("float32", 8);
  cuda.setChecks(false);
  try {
    expect(await messageOf(() => fill.launch(warp, 1, short))).toMatch(/^KernelFault: fill wrote outside/);
    const both = await messageOf((t) => {
      fill.launch(warp, 1, short);
      t.assert(false, "First.");
    });
    expect([both, session.settings.checks]).toEqual(["First.", false]);
    cuda.synchronize();
  } finally {
    cuda.setChecks(true);
  }
});

test("noFaults sees a fault that was caught, in a launch that declined checks", async () => {
  using short = cuda.zeros("float32", 8);
  const message = await messageOf((t) => {
    t.noFaults();
    fill.launch({ ...warp, checks: false }, 1, short);
    expect(() => cuda.synchronize()).toThrow(cuda.KernelFault);
  });
  expect(message).toBe("A kernel faulted, and the error was caught.");
});

test("noLeaks goes by releases, wherever it is called, and ignores older resources and modules", () =>
  cuda.scope(async () => {
    const older = cuda.zeros("float32", 32);
    const tidy = await attempt((t) => {
      using own = cuda.zeros("float32", 32);
      for (const array of [own, older]) fill.launch(warp, 1, array);
      t.noLeaks();
    });
    expect(tidy.passed).toBe(true);
    const dropped = await messageOf((t) => {
      t.noLeaks();
      cuda.zeros("float32", 4, { name: "lost" });
    });
    expect(dropped).toMatch(/^1 resource leaked:\n {2}`lost`/);
  }));

test("a context that is left pushed is a leak, and is popped", () =>
  cuda.scope(async () => {
    const [before, other] = [cuda.context(), cuda.createContext()];
    const message = await messageOf((t) => {
      t.noLeaks();
      other.push();
    });
    expect(message).toMatch(/pushed and never popped/);
    expect(cuda.context()).toBe(before);
  }));

test("noRaces finds a race on either device", async () => {
  using out = cuda.zeros("float32", 32);
  const launching =
    (kernel, ...args) =>
    (t) => {
      t.noRaces();
      kernel.launch(warp, ...args, out);
    };
  expect(await messageOf(launching(race))).toMatch(/race/);
  expect(await messageOf(launching(fill, 1))).toBe("");
});

test("a race is reported in place of the wrong values that it causes", () =>
  cuda.scope(async () => {
    const message = await messageOf((t) => {
      t.noRaces();
      race.launch({ ...warp, checks: false }, cuda.zeros("float32", 1));
      t.assert(false, "Wrong values.");
    });
    expect(message).toMatch(/^race has a fault of kind "race" on .* at line 3/);
  }));

test("a ceiling holds for the sum of the launches that follow it, and needs one", async () => {
  using out = cuda.zeros("float32", 256);
  const strides =
    (limit, ...all) =>
    (t) => {
      fill.launch(warp, 8, out);
      t.maxTransactions(limit);
      for (const stride of all) fill.launch(warp, stride, out);
    };
  expect(await messageOf(strides(12, 1, 2))).toBe("");
  expect(await messageOf(strides(11, 1, 2))).toMatch(
    /transactions: 12, and the limit is 11\.\n {2}8 come from fill, line 2/,
  );
  expect(await messageOf(strides(12))).toMatch(/there were none/);
});

test("an interrupted exercise leaves later launches alone", () => {
  const analyze = vi.spyOn(fill, "analyze");
  void attempt((t) => new Promise(() => t.noRaces()));
  notebook.abandonCell();
  using out = cuda.zeros("float32", 32);
  fill.launch(warp, 1, out);
  expect(analyze).not.toHaveBeenCalled();
});

test("the hint is the one for the failure's cause, and else the general one", async () => {
  using short = cuda.zeros("float32", 8);
  const hintAfter = async (fail, general = true) => {
    const result = await attempt((t) => {
      t.hint("Guard.", "misaligned", "out-of-bounds");
      t.hint("Sum.", "values");
      if (general) t.hint("General.");
      fail(t);
    });
    return /Hint: (.*)/.exec(String(result))?.[1];
  };
  const mistakes = [[[1, 2], "Known."]];
  expect(await hintAfter(() => fill.launch(warp, 1, short))).toBe("Guard.");
  expect(await hintAfter(() => cuda.assertClose([1], [2]))).toBe("Sum.");
  expect(await hintAfter((t) => t.assertClose([1, 2], [2, 3], { mistakes }))).toBe("Known.");
  expect(await hintAfter((t) => t.assertClose([1, 5], [2, 3], { mistakes }))).toBe("Sum.");
  expect(await hintAfter((t) => t.assert(false))).toBe("General.");
  expect(await hintAfter((t) => t.assert(false), false)).toBe(undefined);
  expect(await hintAfter(new Function("sqrtf(2)"))).toContain("Math.sqrt(");
  expect(await messageOf((t) => t.assertClose([1, 2], [1, 2], { mistakes }))).toBe("");
  expect(await messageOf((t) => t.hint("?", "races"))).toMatch(/The cause of a hint .*"race"/s);
  expect(await messageOf((t) => t.assertClose([1], [1], { mistakes: [[1]] }))).toMatch(
    /list of \[result, hint\]/,
  );
});

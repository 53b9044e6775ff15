import { readFileSync } from "node:fs";
import { afterEach, describe, expect, test } from "vitest";
import { compilePtx } from "../../support/ptx.ts";
import { kernelOf, load, run, start, workspaceMark } from "./support.ts";

const source = readFileSync(new URL("behaviour.cu", import.meta.url), "utf8");
const module = load(compilePtx(source));
const lineOf = (mark: string) => source.split("\n").findIndex((line) => line.endsWith(`// ${mark}`)) + 1;

const emptyWorkspace = workspaceMark();
afterEach(() => expect(workspaceMark()).toBe(emptyWorkspace));

describe("a fault ends the launch and names its line", () => {
  test.each([
    ["null_read", "illegal-address", "a read of 4 bytes at"],
    ["misaligned", "misaligned", "not a multiple of 4"],
    ["past_shared", "illegal-address", "shared address"],
    ["past_local", "illegal-address", "local address"],
    ["traps", "trap", "trap"],
    ["asserts", "assert", "Assertion `"],
    ["double_free", "illegal-address", "not a live result of `malloc`"],
    ["dead_texture", "illegal-address", "77 is not the handle of a live texture"],
    ["bottomless", "illegal-address", "too deep"],
    ["bad_pointer", "illegal-instruction", "not a function's"],
  ])("%s", (name, kind, words) => {
    const { fault } = run(module, name, { block: 34 });
    expect(fault).toMatchObject({
      kind,
      message: expect.stringContaining(words),
      source: { line: lineOf(name) },
    });
  });

  test("of several accesses from one base, the one that is outside", () => {
    const { fault } = run(module, "run_past_shared");
    expect(fault).toMatchObject({ kind: "illegal-address", source: { line: lineOf("last of the run") } });
  });

  test("and its thread", () => {
    const { fault } = run(module, "wild", { grid: 4, block: 64 });
    expect(fault).toMatchObject({ thread: [37, 0, 0], block: [2, 0, 0], source: { line: lineOf("wild") } });
  });

  test("a failed assert is printed as a driver prints it", () => {
    expect(run(module, "asserts", { block: 34 }).stderr).toMatch(
      new RegExp(
        `:${lineOf("asserts")}: .*asserts.*: block: \\[0,0,0\\], thread: \\[33,0,0\\] Assertion \`.* != 33\` failed.\n$`,
      ),
    );
  });

  test("threads that do not fit the simulator are told so", () => {
    const huge = load(kernelOf(".local .b8 a[524000]; mov.u64 %rd0, a; st.local.u8 [%rd0], 1;"));
    expect(run(huge, "k", { block: 1024 }).fault).toMatchObject({ kind: "out-of-memory" });
  });
});

describe("barriers", () => {
  function complaints(name: string) {
    const seen = [];
    const divergentBarrier = (first, second, skipped) =>
      seen.push([first.source.line, second.source.line, skipped]);
    expect(run(module, name, { block: 64, observer: { divergentBarrier } }).fault).toBeUndefined();
    return seen;
  }

  test("threads at different ones are reported with both lines", () => {
    expect(complaints("two_barriers")[0]).toEqual([lineOf("first barrier"), lineOf("second barrier"), false]);
  });

  test("threads that go round one and carry on are reported", () => {
    expect(complaints("skipped_barrier")).toEqual([
      [lineOf("skipped barrier"), lineOf("after the skipped barrier"), true],
    ]);
    expect(complaints("uneven_loop")).toHaveLength(1);
  });

  test.each(["early_return", "shrinking"])("threads may leave before one: %s", (name) => {
    expect(complaints(name)).toEqual([]);
  });

  test("one completes whatever the size of the last warp", () => {
    for (let block = 1; block <= 64; block++)
      expect(run(module, "counts_threads", { block }).out[0]).toBe(block);
  });

  test("a deadlock names each place where threads wait", () => {
    const { fault } = run(module, "shuffle_against_barrier", { block: 64 });
    expect(fault).toMatchObject({ kind: "deadlock", message: expect.stringContaining("shfl.sync.down") });
    const lines = [fault, ...fault.others].map(({ source }) => source.line);
    expect(lines.sort()).toEqual([lineOf("lonely shuffle"), lineOf("blocked barrier")]);
    expect(run(module, "short_count", { block: 64 }).fault.kind).toBe("deadlock");
  });
});

describe("waiting threads let others run", () => {
  test("each thread waits for the one after it, across lanes, warps and blocks", () => {
    expect(run(module, "relay", { grid: 3, block: 40 }).out[0]).toBe(120);
  });

  test("a lock is handed on in time that grows with the threads, not their square", () => {
    const [few, many] = [4, 40].map((grid) => run(module, "lock", { grid, block: 256 }));
    expect([few.out[1], many.out[1]]).toEqual([1024, 10240]);
    expect(many.slices).toBeLessThanOrEqual(11 * few.slices);
  });

  test("a loop that polls through a barrier makes way for later blocks", () => {
    expect(run(module, "block_polls", { grid: 9, block: 64 }).out[1]).toBe(8);
  });

  test("a cooperative grid meets, even if it is larger than the device would hold otherwise", () => {
    const { out } = run(module, "grid_barrier", { grid: 150, block: 33, cooperative: true });
    expect([...out.subarray(1, 151)]).toEqual(Array(150).fill(150 * 33));
  });

  test("a grid barrier without a cooperative launch traps", () => {
    expect(run(module, "grid_barrier", { grid: 2, block: 32 }).fault.kind).toBe("trap");
  });

  test("a kernel that waits for the host says that it is stalled, and goes on when told", () => {
    const { launch, out } = start(module, "waits_for_host");
    expect([launch.run(), launch.run()]).toEqual(["stalled", "stalled"]);
    out[0] = 1;
    expect([launch.run(), out[1]]).toEqual(["done", 7]);
  });

  test("the clock advances", () => expect(run(module, "waits_for_clock").out[0]).toBe(1));
});

describe("scheduling", () => {
  test("a long loop is cut into slices, and launches can take turns", () => {
    const alone = run(module, "long_loop", { block: 8 });
    expect(alone.slices).toBeGreaterThan(1);
    const [first, second] = [8, 5].map((block) => start(module, "long_loop", { block }));
    while ([first.launch.run(1), second.launch.run(1)].includes("running"));
    expect(first.out).toEqual(alone.out);
    expect(second.out.subarray(0, 6)).toEqual(alone.out.subarray(0, 6));
  });

  test("a cancelled launch gives its memory back", () => {
    const { launch } = start(module, "long_loop", { grid: 100, block: 256 });
    expect(launch.run()).toBe("running");
    launch.cancel();
    expect(launch.run()).toBe("done");
  });

  test("the order of threads does not depend on how the launch is sliced", () => {
    const { launch, out } = start(module, "tickets", { grid: 6, block: 70 });
    while (launch.run(1) !== "done");
    expect(out).toEqual(run(module, "tickets", { grid: 6, block: 70 }).out);
    expect(out[0]).toBe(6 * 70 * 5);
  });

  test("a warp reconverges after loops of different lengths", () => {
    expect([...run(module, "reconverges", { block: 32 }).out.subarray(1, 33)]).toEqual(Array(32).fill(-1));
  });

  test("blocks that never wait all run in one slot", () => {
    const slots = new Set();
    run(module, "early_return", {
      grid: 2000,
      block: 64,
      observer: { blockStarted: (slot) => slots.add(slot) },
    });
    expect([...slots]).toEqual([0]);
  });

  test("recursion can go hundreds of calls deep", () => {
    let expected = 0;
    for (let depth = 0; depth < 500; depth++) expected = (Math.imul(expected, 3) + 1) | 0;
    expect([...run(module, "deep", { block: 2 }).out.subarray(0, 2)]).toEqual([expected, expected]);
  });
});

describe("system calls", () => {
  test("printf formats as C does, and returns the number of arguments", () => {
    const { stdout, out } = run(module, "prints");
    expect(stdout.split("\n")).toEqual([
      "-7    42|ff  |010 44 -1099511627776 18446744073709551615 z%",
      "2 0.2    3.142 1.000000e-310 1e+06 0.0001 +inf -0.000000 0x1.8p+0",
      "[naïve] [  Local] [abc    ] [   9] (null) 0x1234 é %n %y",
      "",
    ]);
    expect(out[1]).toBe(8);
  });

  test("threads print in order", () => {
    expect(run(module, "prints_in_order", { grid: 2, block: 2 }).stdout).toBe("0.0 0.1 1.0 1.1 ");
  });

  test("malloc gives aligned memory, and null once the heap is full", () => {
    expect([...run(module, "exhausts_heap").out.subarray(0, 5)]).toEqual([4, 0, 0, 0, 0]);
  });
});

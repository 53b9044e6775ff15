import { beforeAll, describe, expect, test } from "vitest";
import * as cuda from "../../../kernel/index.ts";
import { session } from "../../../kernel/runtime/index.ts";
import { TELLING, takeWarnings, thrownBy, useAnalysis, useCuda, warningsOf } from "../../support/cuda.ts";

useCuda();

const SOURCE = `#define I (blockIdx.x * blockDim.x + threadIdx.x)
__global__ void fill(int* mid, int value) { mid[I] = value; }
__global__ void twice(const int* mid, int* out) { out[I] = 2 * mid[I]; }
__global__ void part(int* x, int from, int value) { x[from + I] = value; }
__global__ void count(int* total) { atomicAdd(total, 1); }
__global__ void scatter(int* x, const int* places) { x[places[I]] = I + 1; }
__global__ void claim(int* next, int* x) { x[atomicAdd(next, 1)] = I + 1; }
__global__ void signal(volatile int* flag) { *flag = 1; }
__global__ void look(int* in, int* out) { out[I] = in[I]; }`;
const N = 256;
const ALL = { grid: 4, block: 64 };
const HALF = { grid: 2, block: 64 };
const zeros = (name) => cuda.zeros("int32", N, { name });
const streams = () => ["a", "b", "c"].map((name) => cuda.createStream({ name }));

describe.each(TELLING)("on %s", (_, tells) => {
  useAnalysis(tells);
  const k = {};
  beforeAll(() => {
    const module = cuda.compile(SOURCE);
    for (const [, name] of SOURCE.matchAll(/void (\w+)/g)) k[name] = module.kernel(name);
  });

  describe("between streams", () => {
    test("a launch that does not wait for another stream's is named with it, both streams and the array", () => {
      const [race, ...others] = warningsOf(() => {
        const [mid, out, [a]] = [zeros("mid"), zeros("out"), streams()];
        k.fill.launch({ ...ALL, stream: a }, mid, 21);
        k.twice.launch(ALL, mid, out);
        out.toHost();
      });
      expect(others).toEqual([]);
      expect(race).toMatchObject({
        kind: "race",
        kernel: "twice",
        line: 3,
        array: "mid",
        access: "read",
        index: 0,
      });
      expect(race.other).toMatchObject({ kernel: "fill", line: 2, access: "write" });
      expect(race.text).toMatch(/^fill and twice have a race on `mid`.*stream `a`.*the default stream/s);
    });

    test.each([
      ["the writer first", (a, b) => [a, b]],
      ["the reader first", (a, b) => [b, a]],
    ])("it is found with %s", (_, waitOrder) => {
      const races = warningsOf(() => {
        const [mid, out, [a, b]] = [zeros("mid"), zeros("out"), streams()];
        k.fill.launch({ ...ALL, stream: a }, mid, 21);
        k.twice.launch({ ...ALL, stream: b }, mid, out);
        for (const stream of waitOrder(a, b)) stream.synchronize();
      });
      expect(races).toMatchObject([{ kind: "race", array: "mid" }]);
    });

    test("loading the second kernel's module, which lets the first finish, does not hide it", () => {
      const races = warningsOf(() => {
        const [mid, out, [a]] = [zeros("mid"), zeros("out"), streams()];
        const late = cuda.compile(SOURCE).kernel("twice");
        k.fill.launch({ ...ALL, stream: a }, mid, 21);
        late.launch(ALL, mid, out);
      });
      expect(races).toMatchObject([{ kind: "race", array: "mid" }]);
    });

    test.each([
      ["an event", (a, b) => b.wait(a.record())],
      ["events through a third stream", (a, b, c) => [c.wait(a.record()), b.wait(c.record())]],
      ["a wait for the stream", (a) => a.synchronize()],
      ["a wait for an event", (a) => a.record().synchronize()],
      ["a wait for a stream that followed it", (a, _, c) => [c.wait(a.record()), c.synchronize()]],
    ])("%s between them is enough", (_, order) => {
      const races = warningsOf(() => {
        const [mid, out, [a, b, c]] = [zeros("mid"), zeros("out"), streams()];
        k.fill.launch({ ...ALL, stream: a }, mid, 21);
        order(a, b, c);
        k.twice.launch({ ...ALL, stream: b }, mid, out);
      });
      expect(races).toEqual([]);
    });

    test("an event that was recorded too early is not", () => {
      const races = warningsOf(() => {
        const [mid, out, [a, b]] = [zeros("mid"), zeros("out"), streams()];
        b.wait(a.record());
        k.fill.launch({ ...ALL, stream: a }, mid, 21);
        k.twice.launch({ ...ALL, stream: b }, mid, out);
      });
      expect(races).toHaveLength(1);
    });

    test.each([
      [
        "halves, as views",
        (x, stream, i) => k.fill.launch({ ...HALF, stream }, x.subarray(128 * i, 128 * i + 128), i + 1),
      ],
      ["halves, by an offset", (x, stream, i) => k.part.launch({ ...HALF, stream }, x, 128 * i, i + 1)],
      ["halves, by copies", (x, stream, i) => x.subarray(128 * i, 128 * i + 128).fill(i, { stream })],
      ["atomics on one counter", (x, stream) => k.count.launch({ ...ALL, stream }, x)],
      ["an input that neither writes", (x, stream, i, outs) => k.look.launch({ ...ALL, stream }, x, outs[i])],
      [
        "places from a table",
        (x, stream, i, _, places) => k.scatter.launch({ ...HALF, stream }, x, places[i]),
      ],
      ["places from a counter", (x, stream, _, outs) => k.claim.launch({ ...HALF, stream }, outs[0], x)],
    ])("two streams may share %s", (_, work) => {
      const races = warningsOf(() => {
        const [x, outs] = [zeros("x"), [zeros(), zeros()]];
        const places = [0, 1].map((half) =>
          cuda.toDevice(Int32Array.from({ length: 128 }, (_, i) => 2 * i + half)),
        );
        for (const [i, stream] of streams().slice(0, 2).entries()) work(x, stream, i, outs, places);
      });
      expect(races).toEqual([]);
    });

    test("parts that overlap by one element race there", () => {
      const races = warningsOf(() => {
        const [x, [a, b]] = [zeros("x"), streams()];
        k.part.launch({ ...HALF, stream: a }, x, 0, 1);
        k.part.launch({ ...HALF, stream: b }, x, 127, 2);
      });
      expect(races).toMatchObject([{ index: 127, text: expect.stringContaining("two launches of part") }]);
    });

    test.each([
      [
        "an upload and a launch that reads",
        (x, host, a, b) => [x.copyFrom(host, { stream: a }), k.twice.launch({ ...ALL, stream: b }, x, b.out)],
        "copy",
        "twice",
      ],
      [
        "a launch and a download",
        (x, host, a, b) => [k.fill.launch({ ...ALL, stream: a }, x, 1), x.copyTo(host, { stream: b })],
        "fill",
        "copy",
      ],
      [
        "an upload and a download",
        (x, host, a, b) => [x.copyFrom(host, { stream: a }), x.copyTo(new Int32Array(N), { stream: b })],
        "copy",
        "copy",
      ],
      [
        "a graph and a launch",
        (x, _, a, b) => [
          a.capture(() => k.fill.launch(ALL, x, 1)).launch(),
          k.twice.launch({ ...ALL, stream: b }, x, b.out),
        ],
        "fill",
        "twice",
      ],
    ])("%s race", (_, work, first, second) => {
      const races = warningsOf(() => {
        const [x, host, [a, b]] = [zeros("x"), cuda.pinned("int32", N), streams()];
        work(x, host, a, Object.assign(b, { out: zeros() }));
      });
      expect(races).toMatchObject([{ kind: "race", array: "x", kernel: second, other: { kernel: first } }]);
    });

    test("the trace marks both sides, and no other work", () => {
      let text = "";
      warningsOf(() => {
        const [mid, out, [a, b]] = [zeros("mid"), zeros("out"), streams()];
        cuda.trace();
        k.fill.launch({ ...ALL, stream: a }, mid, 21);
        k.twice.launch({ ...ALL, stream: b }, mid, out);
        k.count.launch({ ...ALL, stream: b }, out);
        cuda.synchronize();
        text = String(cuda.trace({ cell: session.execution.count }));
      });
      expect([...text.matchAll(/kernel +(\w+) +in a race/g)].map(([, name]) => name)).toEqual([
        "fill",
        "twice",
      ]);
    });

    test("strict checks throw it, and without checks nothing is said", () => {
      const race = () => {
        const [mid, [a, b]] = [zeros("mid"), streams()];
        k.fill.launch({ ...ALL, stream: a }, mid, 1);
        k.fill.launch({ ...ALL, stream: b }, mid, 2);
      };
      try {
        cuda.setChecks("strict");
        expect(thrownBy(() => warningsOf(race))).toMatchObject({
          name: "KernelFault",
          faults: [{ kind: "race" }],
        });
        takeWarnings();
        cuda.setChecks(false);
        expect(warningsOf(race)).toEqual([]);
      } finally {
        cuda.setChecks(true);
      }
    });

    test.runIf(tells)(
      "a read of what the other stream has yet to write is that race, with no advice to clear it",
      () => {
        const error = thrownBy(() =>
          warningsOf(() => {
            const [mid, out, [a]] = [cuda.empty("int32", N, { name: "mid" }), zeros("out"), streams()];
            k.fill.launch({ ...ALL, stream: a }, mid, 21);
            k.twice.launch(ALL, mid, out);
            out.toHost();
          }),
        );
        expect(error.faults).toMatchObject([{ kind: "race", array: "mid", other: { kernel: "fill" } }]);
        expect(error.message).not.toContain("zeros");
      },
    );

    test.runIf(tells)(
      "a read past a copy that was too short names the copy, with no advice to clear the array",
      () => {
        const error = thrownBy(() =>
          warningsOf(() => {
            const [x, out] = [cuda.empty("int32", N), zeros()];
            x.subarray(0, N / 4).copyFrom(new Int32Array(N / 4));
            k.twice.launch(ALL, x, out);
          }),
        );
        expect(error.message).toMatch(/first 64 elements had been written. Is the copy/);
        expect(error.message).not.toContain("zeros");
      },
    );
  });

  describe.each([
    ["mapped", () => cuda.pinned("int32", N, { mapped: true, name: "x" })],
    ["managed", () => cuda.zeros("int32", N, { managed: true, name: "x" })],
  ])("with the host, in %s memory", (kind, make) => {
    test("reading .data before the launch has been waited for names the launch", () => {
      const races = warningsOf(() => {
        const x = make();
        k.fill.launch(ALL, x, 7);
        x.data[0];
      });
      expect(races).toMatchObject([{ kind: "race", kernel: "host", array: "x", other: { kernel: "fill" } }]);
    });

    test.each([
      ["after a wait", (x) => [k.fill.launch(ALL, x, 7), cuda.synchronize(), x.data[0]]],
      ["in the other half", (x) => [k.part.launch(HALF, x, 0, 7), x.data.fill(1, 128)]],
      ["of an input", (x) => [k.look.launch(ALL, x, zeros()), x.data[0]]],
      [
        "of a flag",
        (x) => [k.signal.launch({ grid: 1, block: 1 }, x.subarray(0, 1)), x.subarray(0, 1).data[0]],
      ],
    ])(".data may be used %s", (_, work) => {
      expect(warningsOf(() => work(make()))).toEqual([]);
    });

    test.runIf(tells || kind === "mapped")(
      "changing an input under a launch is found, through a typed array taken before",
      () => {
        const races = warningsOf(() => {
          const [x, out] = [make(), zeros()];
          const { data } = x;
          for (const value of [1, 2]) {
            data[5] = value;
            k.twice.launch(ALL, x, out);
          }
        });
        expect(races).toMatchObject([
          { kernel: "host", access: "write", index: 5, other: { kernel: "twice" } },
        ]);
      },
    );
  });

  test("reading a download's target before it is over names the copy, but handing it to another copy is fine", () => {
    const work = (then) => () => {
      const [x, host, [stream]] = [zeros(), cuda.pinned("int32", N, { name: "host" }), streams()];
      x.copyTo(host, { stream });
      then(x, host, stream);
    };
    expect(warningsOf(work((_, host) => host.data[0]))).toMatchObject([
      { array: "host", other: { kernel: "copy" } },
    ]);
    expect(warningsOf(work((x, host, stream) => x.copyTo(host.data, { stream })))).toEqual([]);
  });
});

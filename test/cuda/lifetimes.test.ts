import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setImmediate } from "node:timers/promises";
import { describe, expect, test } from "vitest";
import * as cuda from "../../kernel/index.ts";
import { traceSnapshotOf } from "../../kernel/ledger/snapshot.ts";
import { session } from "../../kernel/runtime/session/session.ts";
import { loadProfile } from "../../kernel/simulator/index.ts";
import { held, onDevice, onGpu, thrownBy, useCuda } from "../support/cuda.ts";

useCuda();

const module = cuda.compile(`
__global__ void add(int* x, int n, int amount) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) x[i] += amount;
}
__global__ void follow(int** table) { *table[0] = 42; }
__global__ void fetch(cudaTextureObject_t t, float* out) { out[threadIdx.x] = tex1Dfetch<float>(t, threadIdx.x); }
__global__ void sample2(cudaTextureObject_t t, float x, float y, float2* out) { *out = tex2D<float2>(t, x, y); }
__global__ void sample3(cudaTextureObject_t t, float x, float y, float z, float* out) { *out = tex3D<float>(t, x, y, z); }
`);
const add = (array, amount, stream = undefined) =>
  module.kernel("add").launch({ threads: array.length, stream }, array, array.length, amount);

/** The driver calls that `fn` makes. */
function callsDuring(fn) {
  const last = traceSnapshotOf(session.open()).calls.at(-1).sequence;
  fn();
  return traceSnapshotOf(session.open())
    .calls.filter(({ sequence, internal }) => sequence > last && !internal)
    .map(({ call }) => call);
}

describe("contexts", () => {
  test("whatever outlives its context is refused, and never reaches the driver", () => {
    const context = cuda.createContext({ name: "brief" });
    const [array, host, stream, pool] = [
      context.zeros("float32", 4),
      context.pinned("float32", 4),
      context.createStream(),
      context.createPool(),
    ];
    const [event, texture, data] = [stream.record(), cuda.texture(array), host.data];
    const graph = stream.capture(() => array.fill(1, { stream }));
    context.dispose();

    expect(data.length).toBe(0);
    const uses = [
      () => array.toHost(),
      () => array.address,
      () => host.data,
      () => cuda.toDevice(data),
      () => stream.synchronize(),
      () => stream.record(),
      () => event.synchronize(),
      () => graph.launch(),
      () => cuda.empty("int8", 1, { pool }),
      () => context.zeros("int8", 1),
      () => context.push(),
      () => context.run(() => {}),
    ];
    const calls = callsDuring(() => {
      for (const use of uses) expect(use).toThrow(cuda.LifetimeError);
      for (const resource of [array, host, stream, pool, event, texture, graph, context]) resource.dispose();
    });
    expect(calls).toEqual([]);
    expect(thrownBy(uses[0]).message).toMatch(/together with context `brief`/);
  });

  test("the stack is put back however run ends, and loses a context that ends in its middle", () =>
    cuda.scope(() => {
      const [primary, outer, inner] = [cuda.context(), cuda.createContext(), cuda.createContext()];
      expect(cuda.context()).toBe(primary);
      expect(outer.run(() => cuda.zeros("int8", 1)).context).toBe(outer);
      expect(() =>
        outer.run(() => {
          inner.push();
          throw new Error("boom");
        }),
      ).toThrow("boom");
      expect(() => outer.run(async () => {})).toThrow(/async/);
      expect(cuda.context()).toBe(primary);

      outer.push();
      inner.push();
      expect(() => outer.pop()).toThrow(/is on top/);
      outer.dispose();
      expect(cuda.context()).toBe(inner);
      inner.pop();
      expect(() => inner.pop()).toThrow(/no context has been pushed/);
      expect(cuda.zeros("int8", 2).toArray()).toEqual([0, 0]);
    }));

  test("resources work, and copy to each other, whichever context is current", () =>
    cuda.scope(() => {
      const other = cuda.createContext();
      const [here, there] = [cuda.toDevice(Int32Array.of(1, 2)), other.zeros("int32", 2)];
      expect(there.copyFrom(here).toArray()).toEqual([1, 2]);
      expect(other.run(() => here.fill(5).toArray())).toEqual([5, 5]);
      expect(() => other.createStream().record(cuda.createEvent())).toThrow(/belongs to primary context/);
    }));

  test("two devices each run their own work, and copies cross between them", async () => {
    const folder = mkdtempSync(join(tmpdir(), "warpbook-pair-"));
    writeFileSync(join(folder, "pair.json"), JSON.stringify({ ...loadProfile("h200"), devices: 2 }));
    await onDevice(`sim:${join(folder, "pair.json")}`, () => {
      const second = cuda.createContext({ device: cuda.devices()[1] });
      const [near, far] = [cuda.toDevice(Int32Array.of(1, 2)), second.zeros("int32", 2)];
      far.copyFrom(near);
      second.run(() => add(far, 10));
      expect([near.copyFrom(far).toArray(), second.run(() => cuda.device().ordinal)]).toEqual([[11, 12], 1]);
      expect(cuda.zeros("int32", [2, 1], { pitched: true }).copyFrom(far).toArray()).toEqual([[11], [12]]);
      expect(() => far.fill(0, { stream: cuda.createStream() })).toThrow(/on device 0.*on device 1/);
    });
    rmSync(folder, { recursive: true });
  });

  test("the device cannot change under live resources", () => {
    const array = cuda.toDevice([1], { name: "kept" });
    expect(() => cuda.setDevice("sim:gtx-260")).toThrow(/`kept`.*%reset/s);
    expect(array.toArray()).toEqual([1]);
    array.dispose();
    expect(() => cuda.setDevice("tpu")).toThrow(/auto, gpu/);
  });
});

describe("streams", () => {
  test("case 6: a reader on a new stream sees an upload that came just before", () =>
    cuda.scope(() => {
      const [stream, seen] = [cuda.createStream(), cuda.pinned("int32", 2 ** 18)];
      const array = cuda.empty("int32", 2 ** 18);
      for (let round = 1; round <= 5; round++) {
        array.copyFrom(new Int32Array(2 ** 18).fill(round)).copyTo(seen, { stream });
        stream.synchronize();
        expect([seen.data[0], seen.data.at(-1)]).toEqual([round, round]);
      }
    }));

  test("an event orders one stream after another", () =>
    cuda.scope(async () => {
      const [first, second, array, seen] = [
        cuda.createStream(),
        cuda.createStream(),
        cuda.zeros("int32", 8),
        cuda.pinned("int32", 8),
      ];
      const start = first.record();
      add(array, 3, first);
      const end = first.record();
      second.wait(end);
      array.copyTo(seen, { stream: second });
      await second.finished();
      expect(seen.data[7]).toBe(3);
      expect(end.elapsedMs(start)).toSatisfy(onGpu ? (ms) => ms > 0 : Number.isNaN);
      expect(() => end.elapsedMs(cuda.createEvent())).toThrow(/has not been recorded/);
    }));

  test("toHost waits for every stream that has the array, and for a kernel that got it by address", () =>
    cuda.scope(() => {
      const [array, first, second] = [cuda.zeros("int32", 2), cuda.createStream(), cuda.createStream()];
      add(array.subarray(0, 1), 1, first);
      add(array.subarray(1), 2, second);
      expect(array.toArray()).toEqual([1, 2]);
      module
        .kernel("follow")
        .launch({ threads: 1, block: 1, stream: first }, cuda.toDevice(BigUint64Array.of(array.address)));
      expect(array.toArray()).toEqual([42, 2]);
    }));

  test("a pooled array that a kernel has by address is not handed on under it", () =>
    cuda.scope(() => {
      const [pool, stream] = [cuda.createPool(), cuda.createStream()];
      const first = cuda.zeros("int32", 1, { pool });
      module
        .kernel("follow")
        .launch({ grid: 1, block: 1, stream }, cuda.toDevice(BigUint64Array.of(first.address)));
      first.dispose();
      const second = cuda.zeros("int32", 1, { pool });
      stream.synchronize();
      expect(second.toArray()).toEqual([0]);
    }));

  test("only a bounded amount of work is ever in flight", () => {
    using array = cuda.zeros("int32", 1);
    const calls = callsDuring(() => {
      for (let i = 0; i < 1500; i++) array.fill(i, { stream: cuda.defaultStream() });
    });
    expect(calls).not.toContain("cuStreamSynchronize");
    const waits = traceSnapshotOf(session.open()).calls.filter(
      ({ call, result }) => call === "cuEventQuery" && result === "CUDA_SUCCESS",
    );
    expect(waits.length).toBeGreaterThanOrEqual(3);
    expect(array.toArray()).toEqual([1499]);
  });

  test("the time axis puts work after what it waited for", () =>
    cuda.scope(() => {
      const [a, b] = [cuda.createStream({ name: "a" }), cuda.createStream({ name: "b" })];
      const array = cuda.empty("int32", 2 ** 16);
      cuda.synchronize();
      traceSnapshotOf(session.open());
      array.fill(1, { stream: a });
      b.wait(a.record());
      array.fill(2, { stream: b });
      cuda.synchronize();
      const [first, second] = traceSnapshotOf(session.open()).spans.slice(-2);
      expect([first.streamLabel, second.streamLabel, first.kind]).toEqual(["a", "b", "fill"]);
      expect(first.end).toBeGreaterThan(first.start);
      // The event that ends the first span lies just before the one that was waited for.
      expect(second.start).toBeGreaterThanOrEqual(first.end);
    }));
});

describe("pinned memory", () => {
  test("case 5: its release waits for a queued copy, and empties its typed arrays", () =>
    cuda.scope(() => {
      const [host, array, stream] = [
        cuda.pinned("int32", 2 ** 18).fill(7),
        cuda.zeros("int32", 2 ** 18),
        cuda.createStream(),
      ];
      const part = host.subarray(4).data;
      array.copyFrom(host.data, { stream });
      host.dispose();
      expect([part.length, part[0]]).toEqual([0, undefined]);
      cuda.assertClose(array, 7);
    }));

  test("case 5: overwriting it under a queued copy is reported once, at the next wait", () =>
    cuda.scope(() => {
      const [host, array, stream] = [
        cuda.pinned("int32", 4096, { name: "staging" }),
        cuda.zeros("int32", 4096),
        cuda.createStream(),
      ];
      array.copyFrom(host, { stream });
      host.data.fill(9);
      expect(() => stream.synchronize()).toThrow(/`staging`.* was overwritten while a queued copy/);
      stream.synchronize();
    }));

  test("changing it after any kind of wait, or from the device, is not reported", () =>
    cuda.scope(() => {
      const [host, array] = [cuda.pinned("int32", 64, { mapped: true }), cuda.zeros("int32", 64)];
      const [stream, other] = [cuda.createStream(), cuda.createStream()];
      const waits = [
        () => stream.record().synchronize(),
        () => {
          other.wait(stream.record());
          other.synchronize();
        },
        () => array.toHost(),
        () => host.fill(3),
        () => cuda.empty("int8", 1).dispose(),
      ];
      for (const wait of waits) {
        array.copyFrom(host, { stream });
        wait();
        host.data[0]++;
        cuda.synchronize();
      }
      array.copyFrom(host, { stream });
      add(host, 1, stream);
      array.copyFrom(host, { stream }).fill(8, { stream }).copyTo(host, { stream });
      stream.synchronize();
      expect(host.data[0]).toBe(8);
    }));

  test("case 4: a range can be registered again after its release, but not twice at once", () => {
    const values = new Int32Array(4096).fill(1);
    cuda.register(values).dispose();
    const again = cuda.register(values, { mapped: true, name: "holder" });
    const error = thrownBy(() => cuda.register(values.subarray(100)));
    expect([error.code, error.message]).toEqual([
      "CUDA_ERROR_HOST_MEMORY_ALREADY_REGISTERED",
      expect.stringContaining("`holder`"),
    ]);
    add(again, 4);
    again.dispose();
    expect([values.length, values[4095]]).toEqual([4096, 5]);
  });

  test("managed memory is shared with the host, and detached like pinned memory", () =>
    cuda.scope(() => {
      const array = cuda.zeros("int32", 4, { managed: true });
      const { data } = array;
      data[1] = 5;
      add(array, 1);
      cuda.synchronize();
      expect([...data]).toEqual([1, 6, 1, 1]);
      array.dispose();
      expect(data.length).toBe(0);
      expect(() => cuda.zeros("int32", 4).data).toThrow(/toHost/);
    }));
});

describe("graphs", () => {
  test("record work without running it, and run it at each launch", () =>
    cuda.scope(() => {
      const [array, seen, stream, side] = [
        cuda.zeros("int32", 4),
        cuda.pinned("int32", 4),
        cuda.createStream(),
        cuda.createStream(),
      ];
      const graph = stream.capture(() => {
        add(array, 1);
        side.wait(stream.record());
        add(array, 10, side);
        stream.wait(side.record());
        array.copyTo(seen, { stream });
      });
      expect(array.toArray()).toEqual([0, 0, 0, 0]);
      graph.launch();
      graph.launch();
      expect(seen.toArray()).toEqual([22, 22, 22, 22]);
      array.dispose();
      expect(() => graph.launch()).toThrow(/together with device array/);
    }));

  test("a capture that fails leaves its stream usable", () =>
    cuda.scope(() => {
      const [array, stream] = [cuda.zeros("int32", 1), cuda.createStream()];
      const mistakes = [
        () => array.toHost(),
        () => stream.synchronize(),
        () => cuda.synchronize(),
        () => array.copyFrom([1], { stream }),
        () => stream.capture(() => {}),
        () => stream.dispose(),
      ];
      for (const mistake of mistakes) {
        expect(thrownBy(() => stream.capture(mistake)).code).toBe("CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED");
      }
      expect(() => cuda.defaultStream().capture(() => {})).toThrow(/createStream/);
      add(array, 1, stream);
      expect(array.toArray()).toEqual([1]);
    }));
});

describe("textures", () => {
  const sample2 = (texture, x, y) => {
    const out = cuda.zeros("float32", 2);
    module.kernel("sample2").launch({ grid: 1, block: 1 }, texture, x, y, out);
    return out.toArray();
  };
  const pairs = Float32Array.from({ length: 12 }, (_, i) => i);

  test("over linear memory see later writes, and end with it", () =>
    cuda.scope(() => {
      const [array, out] = [cuda.zeros("float32", 3), cuda.zeros("float32", 3)];
      const texture = cuda.texture(array);
      array.copyFrom([4, 5, 6]);
      module.kernel("fetch").launch({ grid: 1, block: 3 }, texture, out);
      array.dispose();
      expect([texture.layout, texture.disposed, out.toArray()]).toEqual(["linear", true, [4, 5, 6]]);
    }));

  test.each([
    [true, "pitch2d"],
    [false, "array"],
  ])("filter and address in 2-D (pitched: %s)", (pitched, layout) =>
    cuda.scope(() => {
      const array = cuda.toDevice(pairs, { shape: [2, 3, 2], pitched });
      const blended = cuda.texture(array, { channels: 2, filter: "linear" });
      expect([blended.layout, blended.shape, sample2(blended, 1, 1)]).toEqual([layout, [2, 3], [4, 5]]);
      expect(sample2(cuda.texture(array, { channels: true, addressMode: "border" }), -1, 0)).toEqual([0, 0]);
      expect(
        sample2(cuda.texture(array, { channels: 2, addressMode: "wrap", normalizedCoords: true }), 1.5, 0.75),
      ).toEqual([8, 9]);
    }),
  );

  test("a CUDA array is a copy, in 3-D too, and outlives its source", () =>
    cuda.scope(() => {
      const [source, out] = [
        cuda.toDevice(
          Uint8Array.from({ length: 30 }, (_, i) => i * 5),
          { shape: [2, 3, 5] },
        ),
        cuda.zeros("float32", 1),
      ];
      const texture = cuda.texture(source, { readAsFloat: true });
      source.dispose();
      module.kernel("sample3").launch({ grid: 1, block: 1 }, texture, 2.5, 1.5, 1.5, out);
      cuda.assertClose(out, 110 / 255);
    }));

  test("options that the device would ignore are refused", () =>
    cuda.scope(() => {
      const [line, bytes] = [cuda.zeros("float32", 8), cuda.zeros("uint8", [4, 4, 3])];
      expect(() => cuda.texture(line, { filter: "linear" })).toThrow(/layout: "array"/);
      expect(() => cuda.texture(line.reshape([2, 4]), { addressMode: "wrap" })).toThrow(/normalizedCoords/);
      expect(() => cuda.texture(line.subarray(1))).toThrow(/starts 4 past/);
      expect(() => cuda.texture(bytes, { channels: 3 })).toThrow(/1, 2 or 4/);
      expect(() => cuda.texture(bytes, { filter: "linear" })).toThrow(/readAsFloat/);
      expect(() => cuda.texture(cuda.zeros("float64", 8))).toThrow(TypeError);
    }));
});

describe("scope", () => {
  const names = () => held().map(({ name }) => name);
  const make = (name) => cuda.zeros("float32", 4, { name });

  test("releases what it made and did not return, also when it throws", () =>
    cuda.scope(() => {
      const outside = make("outside");
      const result = cuda.scope(() => {
        make("dropped");
        const inner = cuda.scope(() => [make("handed on"), make("dropped later")]);
        return {
          view: inner[0].subarray(1),
          map: new Map([[1, cuda.texture(make("sampled"), { name: "texture" })]]),
          outside,
        };
      });
      expect(() =>
        cuda.scope(() => {
          make("lost");
          throw new Error("boom");
        }),
      ).toThrow("boom");
      expect(names()).toEqual(["outside", "handed on", "sampled", "texture"]);
      expect(result.view.toArray()).toEqual([0, 0, 0]);
    }));

  test("keeps apart what async scopes make side by side", () =>
    cuda.scope(async () => {
      const slow = cuda.scope(async () => {
        await setImmediate();
        const own = make("slow");
        await quick;
        return own.toArray();
      });
      const quick = cuda.scope(async () => {
        make("quick");
        await setImmediate();
        await setImmediate();
        make("quick again");
      });
      await setImmediate();
      make("bystander");
      expect(await slow).toEqual([0, 0, 0, 0]);
      expect(names()).toEqual(["bystander"]);
    }));

  test("using releases at the end of its block", () => {
    {
      using array = make("brief");
      expect(array.disposed).toBe(false);
    }
    expect(names()).toEqual([]);
  });
});

describe("borrow", () => {
  test("lends addresses and the stream, and later reads wait for the foreign work", () =>
    cuda.scope(() => {
      const [array, stream] = [cuda.zeros("uint8", 8), cuda.createStream()];
      const context = cuda.borrow([array.subarray(6)], { stream }, ([address], loan) => {
        cuda.driver.cuMemsetD8Async(address, 1, 2, loan.stream);
        return loan.context;
      });
      expect([context, array.toArray()]).toEqual([array.context, [0, 0, 0, 0, 0, 0, 1, 1]]);
      array.dispose();
      expect(() => cuda.borrow([array], {}, () => {})).toThrow(cuda.LifetimeError);
    }));

  test("a library's handles are released before their context, past one that fails", () => {
    const context = cuda.createContext();
    const array = context.zeros("uint8", 1);
    const released = [];
    const handles = cuda.borrow([array], (_, loan) => [
      loan.track("plan", () => released.push([array.disposed, context.disposed])),
      loan.track("broken", () => {
        throw new Error("first failure");
      }),
      loan.track("broken too", () => {
        throw new Error("second failure");
      }),
    ]);
    expect(held().filter(({ kind }) => kind === "foreign")).toHaveLength(3);
    expect(() => context.dispose()).toThrow(/2 releases failed.*second failure.*first failure/s);
    handles[0].dispose();
    expect([released, held()]).toEqual([[[false, false]], []]);
  });
});

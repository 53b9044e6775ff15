import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { afterAll, describe, expect, test } from "vitest";
import { CU, DEVICE_ATTRIBUTES } from "../../kernel/driver/index.ts";
import {
  CAPACITY_BYTES,
  loadProfile,
  PROFILES,
  parseProfile,
  profileOf,
  type SimulatorOptions,
} from "../../kernel/simulator/index.ts";
import { gpu, onGpu, Probe, pack, simulator } from "../driver/probes/probe.ts";
import { compilePtx } from "../support/ptx.ts";

const NON_BLOCKING = CU.CU_STREAM_NON_BLOCKING;
const MiB = 2 ** 20;

function started(options?: SimulatorOptions, flags = 0) {
  const p = new Probe(simulator(options));
  return { p, d: p.d, context: p.context(flags) };
}

describe("streams", () => {
  test("work that nobody waited for has not happened, so a missing wait goes wrong every time", () => {
    const { p, d } = started();
    const [value, producer] = [p.zeroed(4), d.cuStreamCreate(NON_BLOCKING)];
    p.launch(p.kernel("add"), pack(value, 5), { stream: producer });
    expect(p.ints(value)).toEqual([0]);
    const done = d.cuEventCreate(0);
    d.cuEventRecord(done, producer);
    d.cuStreamWaitEvent(0n, done, 0);
    expect(p.ints(value)).toEqual([5]);
  });

  test("a synchronous upload can still be on its way for a reader on a non-blocking stream", () => {
    const { p, d } = started();
    const [value, reader, seen] = [p.zeroed(4), d.cuStreamCreate(NON_BLOCKING), new Int32Array(1)];
    d.cuMemcpyHtoD(value, Int32Array.of(7), 4);
    d.cuMemcpyDtoHAsync(seen, value, 4, reader);
    expect([seen[0], ...p.ints(value)]).toEqual([0, 7]);
  });

  test("a kernel that waits for another stream lets that stream run", () => {
    const { p, d } = started();
    const [flag, waiter, setter] = [
      p.zeroed(8),
      d.cuStreamCreate(NON_BLOCKING),
      d.cuStreamCreate(NON_BLOCKING),
    ];
    p.launch(p.kernel("spin"), pack(flag, 2 ** 31 - 1), { stream: waiter });
    p.launch(p.kernel("add"), pack(flag, 1), { stream: setter });
    d.cuStreamSynchronize(waiter);
    expect(p.ints(flag, 2)[1]).toBeGreaterThan(2 ** 30);
  });

  test("a kernel sees what the host writes to a registered range between queries", () => {
    const { p, d } = started();
    const flag = new Int32Array(1024);
    d.cuMemHostRegister(flag, flag.byteLength, 0);
    p.launch(p.kernel("spin"), pack(d.cuMemHostGetDevicePointer(flag, 0), 2 ** 31 - 1));
    expect(d.cuStreamQuery(0n)).toBe(false);
    flag[0] = 1;
    d.cuCtxSynchronize();
    expect(flag[1]).toBeGreaterThan(2 ** 30);
  });

  test("a long launch reports its progress, and a short one says nothing", () => {
    const reports = [];
    const { p, d } = started({ onProgress: (progress) => reports.push(progress) });
    const sum = p.zeroed(4);
    p.launch(p.kernel("add"), pack(sum, 1));
    d.cuCtxSynchronize();
    expect(reports).toEqual([]);
    d.cuLaunchKernel(p.kernel("add"), 20000, 1, 1, 256, 1, 1, 0, 0n, pack(sum, 1));
    d.cuCtxSynchronize();
    expect(reports[0]).toMatchObject({ entry: "add", blocks: 20000, ended: false });
    expect(reports[0].blocksDone).toBeLessThan(20000);
    expect(reports.at(-1)).toMatchObject({ blocksDone: 20000, ended: true });
  });

  test("cancelling ends running and queued kernels, keeps copies and poisons nothing", () => {
    const { p, d } = started();
    const [flag, sum] = [p.zeroed(8), p.zeroed(8)];
    p.launch(p.kernel("spin"), pack(flag, 2 ** 31 - 1));
    p.launch(p.kernel("add"), pack(sum, 1));
    d.cuMemsetD32(sum + 4n, 9, 1);
    expect(d.cuStreamQuery(0n)).toBe(false);
    d.analysis.cancelKernels();
    expect(p.ints(sum, 2)).toEqual([0, 9]);
  });
});

describe("memory", () => {
  test("all of the stated capacity can be had, and past it comes an ordinary error", () => {
    const { d } = started();
    expect(d.cuMemGetInfo()).toEqual([CAPACITY_BYTES, CAPACITY_BYTES]);
    const all = d.cuMemAlloc(CAPACITY_BYTES);
    expect(() => d.cuMemAlloc(1)).toThrow("CUDA_ERROR_OUT_OF_MEMORY");
    d.cuMemFree(all);
    expect(d.cuMemGetInfo()[0]).toBe(CAPACITY_BYTES);
  });

  test("a freed block comes back as zeros, and kernels cannot reach it meanwhile", () => {
    const { p, d } = started();
    const fill = p.kernel("fill");
    const block = d.cuMemAlloc(4 * MiB);
    d.cuMemsetD8(block, 1, 4 * MiB);
    d.cuMemFree(block);
    expect(d.cuMemAlloc(4 * MiB)).toBe(block);
    expect(p.ints(block)).toEqual([0]);
    d.cuMemFree(block);
    p.launch(fill, pack(block, 1));
    expect(() => d.cuCtxSynchronize()).toThrow("CUDA_ERROR_ILLEGAL_ADDRESS");
  });

  test("threads that do not fit the simulator fail one wait, and the device goes on", () => {
    const { p, d } = started();
    const source =
      'extern "C" __global__ void huge(int* p) { volatile int own[130000]; own[*p] = 1; *p = own[0]; }';
    const value = p.zeroed(4);
    p.launch(d.cuModuleGetFunction(d.cuModuleLoadData(compilePtx(source)), "huge"), pack(value), {
      threads: 1024,
    });
    expect(() => d.cuCtxSynchronize()).toThrow("CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES");
    p.launch(p.kernel("add"), pack(value, 3));
    expect(p.ints(value)).toEqual([3]);
  });

  test("destroying a context gives back all that it held", () => {
    const { p, d } = started();
    const before = d.cuMemGetInfo();
    const inner = p.context();
    d.cuMemAlloc(100);
    d.cuMemAllocManaged(3 * MiB, CU.CU_MEM_ATTACH_GLOBAL);
    d.cuArray3DCreate({ Width: 64, Height: 64, Depth: 0, Format: CU.CU_AD_FORMAT_FLOAT, NumChannels: 1 });
    p.loaded();
    expect(d.cuMemGetInfo()).not.toEqual(before);
    d.cuCtxDestroy(inner);
    expect(d.cuMemGetInfo()).toEqual(before);
  });

  test("two devices have memory of their own, and can copy to each other", () => {
    const { p, d, context: first } = started({ devices: 2 });
    const source = d.cuMemAlloc(1024 * MiB);
    d.cuMemsetD32(source, 3, 1);
    const second = d.cuCtxCreate(0, 1);
    expect([d.cuDeviceGetCount(), d.cuCtxGetDevice(), d.cuDeviceCanAccessPeer(1, 0)]).toEqual([2, 1, true]);
    expect(d.cuMemGetInfo()).toEqual([CAPACITY_BYTES / 2, CAPACITY_BYTES / 2]);
    const target = d.cuMemAlloc(4);
    d.cuMemcpyPeer(target, second, source, first, 4);
    expect(p.ints(target)).toEqual([3]);
  });
});

describe("profiles", () => {
  const folder = mkdtempSync(join(tmpdir(), "warpbook-profiles-"));
  afterAll(() => rmSync(folder, { recursive: true }));

  function file(contents: string | Buffer) {
    writeFileSync(join(folder, "profile.json"), contents);
    return join(folder, "profile.json");
  }

  test("a GTX 260 maps host memory only in a context made for it, and at another address", () => {
    const profile = loadProfile("gtx-260");
    expect(() => started({ profile }).d.cuMemHostAlloc(1037400 * 12, 6)).toThrow("CUDA_ERROR_INVALID_VALUE");
    const { p, d } = started({ profile }, CU.CU_CTX_MAP_HOST);
    const pinned = d.cuMemHostAlloc(1037400 * 12, 6);
    const mapped = d.cuMemHostGetDevicePointer(pinned, 0);
    p.launch(p.kernel("fill"), pack(mapped, 5));
    d.cuCtxSynchronize();
    expect(mapped).not.toBe(pinned);
    expect(new Int32Array(d.hostBuffer(pinned, 4))[0]).toBe(5);
    expect(() => d.cuMemHostGetDevicePointer(d.cuMemHostAlloc(64, 0), 0)).toThrow("CUDA_ERROR_INVALID_VALUE");
    expect(() => d.cuMemAllocManaged(64, 1)).toThrow("CUDA_ERROR_NOT_SUPPORTED");
    expect(() => p.launch(p.kernel("nothing"), pack(), { threads: 513 })).toThrow("CUDA_ERROR_INVALID_VALUE");
  });

  test("a Tesla C2050 binds a third of 32,768 × 4,330 float2 as linear floats, and all of it pitched", () => {
    const { p, d } = started({ profile: loadProfile("tesla-c2050") });
    const bytes = 32768 * 4330 * 8;
    const common = { devPtr: d.cuMemAlloc(bytes), format: CU.CU_AD_FORMAT_FLOAT };
    const linear = (numChannels: number, sizeInBytes: number) => () =>
      d.cuTexObjectCreate({ resType: 2, ...common, numChannels, sizeInBytes }, {});
    p.attempt("half", linear(1, bytes / 2));
    p.attempt("third", linear(1, Math.floor(bytes / 3)));
    p.attempt("float2", linear(2, bytes));
    p.attempt("pitched", () =>
      d.cuTexObjectCreate(
        { resType: 3, ...common, numChannels: 2, width: 32768, height: 4330, pitchInBytes: 32768 * 8 },
        {},
      ),
    );
    expect(p.answers).toEqual({
      half: "CUDA_ERROR_INVALID_VALUE",
      third: "CUDA_SUCCESS",
      float2: "CUDA_ERROR_INVALID_VALUE",
      pitched: "CUDA_SUCCESS",
    });
  });

  test.each([...PROFILES.keys(), ...(onGpu ? ["gpu"] : [])])(
    "the profile of %s survives JSON and gives a device with the same answers",
    (name) => {
      const live = name === "gpu" ? gpu() : started({ profile: loadProfile(name) }).d;
      const recorded = profileOf(live, 0);
      const replica = started({ profile: loadProfile(file(JSON.stringify(recorded))) }).d;
      expect(profileOf(replica, 0)).toMatchObject({
        ...recorded,
        memoryBytes: Math.min(recorded.memoryBytes, CAPACITY_BYTES),
      });
      expect(recorded.attributes).not.toHaveProperty("PCI_BUS_ID");
    },
  );

  test("a version 1 file opens, and takes what it leaves out from the profile that it extends", () => {
    const { d } = started({
      profile: loadProfile(fileURLToPath(new URL("../fixtures/profile-v1.json", import.meta.url))),
    });
    const attribute = (name: string) => d.cuDeviceGetAttribute(DEVICE_ATTRIBUTES[name], 1);
    expect([d.cuDeviceGetName(0), d.cuDeviceGetCount(), d.cuDeviceTotalMem(0)]).toEqual([
      "Lab card (simulated)",
      2,
      64 * MiB,
    ]);
    expect(
      ["MAX_THREADS_PER_BLOCK", "SHARED_MEMORY_PER_BLOCK", "MULTIPROCESSOR_COUNT"].map(attribute),
    ).toEqual([256, 8192, 14]);
    expect(
      [1, 4].map((channels) => d.cuDeviceGetTexture1DLinearMaxWidth(CU.CU_AD_FORMAT_FLOAT, channels, 0)),
    ).toEqual([2 ** 27, 1024]);
  });

  test("a file as Windows saves it reads like a clean one", () => {
    const text = '\ufeff{\r\n"name": "Card"\r\n}\r\n';
    for (const bytes of [Buffer.from(text), Buffer.from(text, "utf16le")])
      expect(loadProfile(file(bytes)).name).toBe("Card");
  });

  test.each([
    [[], "must hold an object"],
    [{ version: 2 }, "upgrade Warpbook"],
    [{ memory: 1 }, '"memory" is not one of its fields'],
    [{ extends: "h300" }, "h200, tesla-c2050, gtx-260"],
    [{ memoryBytes: "8 GB" }, "memoryBytes must be a whole number"],
    [{ devices: 0 }, "devices must be a whole number from 1 to 8"],
    [{ attributes: { MAX_THREADS: 1 } }, '"MAX_THREADS" is not a device attribute'],
    [{ attributes: { WARP_SIZE: 64 } }, "WARP_SIZE must be 32, not 64"],
    [{ attributes: { CLOCK_RATE: 1.5 } }, "CLOCK_RATE must be a whole number"],
  ])("%j is refused with its reason", (value, words) => {
    expect(() => parseProfile(value, "card.json")).toThrow(words);
  });

  test("a missing or broken file is named", () => {
    expect(() => loadProfile("h100")).toThrow('No device profile "h100": there is no such file. Use h200');
    expect(() => loadProfile(file("{"))).toThrow("profile.json is not JSON");
  });
});

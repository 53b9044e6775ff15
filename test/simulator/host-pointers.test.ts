import { readFileSync } from "node:fs";
import { afterEach, describe, expect, test } from "vitest";
import { CU, viewOf } from "../../kernel/driver/index.ts";
import { enableHostPointers, parseProfile } from "../../kernel/simulator/index.ts";
import { koffi } from "../../kernel/support/koffi.ts";
import { gpu, onGpu, Probe, pack, simulator } from "../driver/probes/probe.ts";
import { compilePtx } from "../support/ptx.ts";

const MiB = 2 ** 20;
const libc = koffi().load(null);
const mmap = libc.func("intptr_t mmap(uintptr_t, size_t, int, int, int, long)");
const mprotect = libc.func("int mprotect(uintptr_t, size_t, int)");

/** Ordinary memory of the process, which takes no room until it is touched. */
const ordinary = (bytes) => BigInt(mmap(0, bytes, 3, 0x4022, -1, 0));
/** What native code sees at an address. */
const native = (address, count = 1) => new Int32Array(viewOf(address, 4 * count));

function permissionsAt(address) {
  for (const line of readFileSync("/proc/self/maps", "utf8").trim().split("\n")) {
    const [start, end, permissions] = line.match(/^(\w+)-(\w+) (...)/).slice(1);
    if (BigInt(`0x${start}`) <= address && address < BigInt(`0x${end}`)) return permissions;
  }
}

const contexts = [];
afterEach(() => {
  for (const [d, context] of contexts.splice(0)) d.cuCtxDestroy(context);
});

function started(d = simulator(), enabled = true) {
  const p = new Probe(d);
  contexts.push([d, p.context()]);
  if (enabled) enableHostPointers(d);
  const add = (address, amount) => {
    p.launch(p.kernel("add"), pack(address, amount));
    d.cuCtxSynchronize();
  };
  return { p, d, add };
}

const ALLOCATORS = {
  managed: (d, bytes) => d.cuMemAllocManaged(bytes, CU.CU_MEM_ATTACH_GLOBAL),
  pinned: (d, bytes) => d.cuMemHostAlloc(bytes, 0),
};

describe("on either device", () => {
  const onDevice = () => started(onGpu ? gpu() : simulator());

  test.each(Object.keys(ALLOCATORS))("native code, kernels and copies share %s memory", (kind) => {
    const { p, d, add } = onDevice();
    for (const bytes of [16, 5 * MiB]) {
      const last = ALLOCATORS[kind](d, bytes) + BigInt(bytes - 4);
      native(last)[0] = 40;
      add(last, 2);
      expect([native(last)[0], new Int32Array(d.hostBuffer(last, 4))[0]]).toEqual([42, 42]);
      const other = p.zeroed(4);
      d.cuMemcpyDtoD(other, last, 4);
      add(other, 1);
      d.cuMemcpyDtoD(last, other, 4);
      expect(native(last)[0]).toBe(43);
    }
  });

  test("a managed variable is a host pointer, with its initial value", () => {
    const { p, d } = onDevice();
    const module = d.cuModuleLoadData(
      compilePtx('__managed__ int count = 5; extern "C" __global__ void twice() { count *= 2; }', [], 75),
    );
    const [address] = d.cuModuleGetGlobal(module, "count");
    native(address)[0] += 1;
    p.launch(d.cuModuleGetFunction(module, "twice"));
    d.cuCtxSynchronize();
    expect(native(address)[0]).toBe(12);
    expect(d.cuPointerGetAttribute(CU.CU_POINTER_ATTRIBUTE_IS_MANAGED, address)).toBe(1n);
  });

  test("copies take the addresses of ordinary memory", () => {
    const { p, d } = onDevice();
    const [host, device] = [ordinary(4096), p.zeroed(16)];
    native(host, 4).set([1, 2, 3, 4]);
    d.cuMemcpyHtoDAsync(device, host, 16, 0n);
    d.cuMemcpyDtoH(host + 16n, device + 4n, 8);
    const unified = { srcMemoryType: CU.CU_MEMORYTYPE_UNIFIED, dstMemoryType: CU.CU_MEMORYTYPE_UNIFIED };
    const column = { srcPitch: 8, dstPitch: 4, WidthInBytes: 4, Height: 2 };
    d.cuMemcpy2DUnaligned({ ...unified, ...column, srcDevice: device, dstDevice: host + 24n });
    expect([...new Int32Array(d.hostBuffer(host, 32))]).toEqual([1, 2, 3, 4, 2, 3, 1, 3]);
  });

  test("kernels reach ordinary memory that is registered by its address", () => {
    const { d, add } = onDevice();
    const host = ordinary(8192) + 20n;
    d.cuMemHostRegister(host, 5000, CU.CU_MEMHOSTREGISTER_DEVICEMAP);
    const word = host + 4400n;
    for (const value of [7, 70]) {
      native(word)[0] = value;
      add(d.cuMemHostGetDevicePointer(word, 0), 1);
      expect(native(word)[0]).toBe(value + 1);
    }
    expect(d.cuMemHostGetFlags(host) & CU.CU_MEMHOSTALLOC_DEVICEMAP).not.toBe(0);
    const type = d.cuPointerGetAttribute(CU.CU_POINTER_ATTRIBUTE_MEMORY_TYPE, word);
    expect(type).toBe(BigInt(CU.CU_MEMORYTYPE_HOST));
    d.cuMemHostUnregister(host);
  });

  test("the default stream and a blocking stream wait for each other", () => {
    const { p, d } = onDevice();
    const [value, stream] = [p.zeroed(4), d.cuStreamCreate(0)];
    const seen = ALLOCATORS.pinned(d, 4);
    p.launch(p.kernel("add"), pack(value, 5), { stream });
    expect(p.ints(value)).toEqual([5]);
    p.launch(p.kernel("add"), pack(value, 2));
    d.cuMemcpyDtoHAsync(seen, value, 4, stream);
    d.cuStreamSynchronize(stream);
    expect(native(seen)[0]).toBe(7);
  });
});

describe("on the simulator", () => {
  test("device memory faults, and so does managed memory once it is freed", () => {
    const { p, d } = started();
    const managed = ALLOCATORS.managed(d, 80 * MiB);
    native(managed)[0] = 9;
    expect([d.cuMemAlloc(4), managed].map(permissionsAt)).toEqual(["---", "rw-"]);
    d.cuMemFree(managed);
    expect(d.cuMemAlloc(80 * MiB)).toBe(managed);
    expect([permissionsAt(managed), ...p.ints(managed)]).toEqual(["---", 0]);
  });

  test("memory that was allocated earlier keeps its contents and its views", () => {
    const { d } = started(simulator(), false);
    const pinned = ALLOCATORS.pinned(d, 8);
    const view = new Int32Array(d.hostBuffer(pinned, 8));
    view[0] = 3;
    enableHostPointers(d);
    native(pinned, 2)[1] = 4;
    expect([...native(pinned, 2), ...view]).toEqual([3, 4, 3, 4]);
  });

  test("a second simulator takes the pointers over, and the first keeps its data", () => {
    const [first, second] = [started(), started(simulator(), false)];
    const address = ALLOCATORS.managed(first.d, 4);
    expect(ALLOCATORS.managed(second.d, 4)).toBe(address);
    native(address)[0] = 1;
    enableHostPointers(second.d);
    native(address)[0] = 2;
    expect([...first.p.ints(address), ...second.p.ints(address)]).toEqual([1, 2]);
    first.d.cuMemFree(address);
    expect(native(address)[0]).toBe(2);
  });

  test("an address with no host memory behind it is refused", () => {
    const { p, d } = started();
    const device = p.zeroed(4);
    for (const host of [0n, 0x1000n, device]) {
      expect(() => d.cuMemcpyDtoH(host, device, 4)).toThrow("CUDA_ERROR_INVALID_VALUE");
      expect(() => d.cuMemHostRegister(host, 4, 0)).toThrow("CUDA_ERROR_INVALID_VALUE");
      expect(() => d.hostBuffer(host, 4)).toThrow(RangeError);
    }
  });

  test("a column is copied from a registered matrix of more than 4 GiB", () => {
    const { p, d } = started();
    const pitch = 1024 * MiB;
    const [host, device] = [ordinary(6 * pitch), p.zeroed(24)];
    d.cuMemHostRegister(host, 6 * pitch, 0);
    for (let row = 0; row < 6; row++) native(host + BigInt(row * pitch))[0] = row + 1;
    const from = { srcMemoryType: CU.CU_MEMORYTYPE_HOST, srcHost: host, srcPitch: pitch };
    const to = { dstMemoryType: CU.CU_MEMORYTYPE_DEVICE, dstDevice: device, dstPitch: 4 };
    d.cuMemcpy2D({ ...from, ...to, WidthInBytes: 4, Height: 6 });
    expect(p.ints(device, 6)).toEqual([1, 2, 3, 4, 5, 6]);
  });

  test("a launch writes back only what it changed in a registered range", () => {
    const { d, add } = started();
    const host = ordinary(2 * MiB);
    mprotect(host, MiB, 1);
    d.cuMemHostRegister(host, 2 * MiB, 0);
    add(d.cuMemHostGetDevicePointer(host + BigInt(MiB), 0), 6);
    expect(native(host + BigInt(MiB))[0]).toBe(6);
  });

  test("a profile gives two devices that can reach each other's memory", () => {
    const { p, d, add } = started(simulator({ profile: parseProfile({ devices: 2 }, "two") }));
    expect([d.cuDeviceGetCount(), d.cuDeviceCanAccessPeer(0, 1)]).toEqual([2, true]);
    const peer = d.cuCtxCreate(0, 1);
    const value = p.zeroed(4);
    d.cuCtxPopCurrent();
    d.cuCtxEnablePeerAccess(peer, 0);
    add(value, 8);
    expect(p.ints(value)).toEqual([8]);
  });
});

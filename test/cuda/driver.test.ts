import { describe, expect, onTestFinished, test, vi } from "vitest";
import * as cuda from "../../kernel/index.ts";
import { session } from "../../kernel/runtime/session/session.ts";
import { held, thrownBy, useCuda } from "../support/cuda.ts";
import { compilePtx } from "../support/ptx.ts";

useCuda();

const cu = cuda.driver;
const ptx = compilePtx('extern "C" __global__ void twice(int* x) { x[threadIdx.x] *= 2; }', [], 75);

describe("cuda.driver", () => {
  test("runs a C program call by call, and tracks what it makes", () => {
    const context = cu.cuCtxCreate(cu.CU_CTX_MAP_HOST, cu.cuDeviceGet(0));
    const [memory, stream, module] = [
      cu.cuMemAlloc(8),
      cu.cuStreamCreate(cu.CU_STREAM_NON_BLOCKING),
      cu.cuModuleLoadData(ptx),
    ];
    const host = cu.cuMemHostAlloc(8, 0);
    const { data } = cu.arrayAt(host, "int32", 2);
    expect(held().map(({ kind }) => kind)).toEqual(["context", "device", "stream", "pinned"]);
    expect([cu.cuCtxGetCurrent(), cuda.context().flags]).toEqual([context, ["mapHost"]]);

    const twice = cu.cuModuleGetFunction(module, "twice");
    cu.cuMemcpyHtoDAsync(memory, Int32Array.of(3, 4), 8, stream);
    cu.cuStreamBeginCapture(stream, cu.CU_STREAM_CAPTURE_MODE_GLOBAL);
    cu.cuLaunchKernel(twice, 1, 1, 1, 2, 1, 1, 0, stream, BigUint64Array.of(memory));
    const graph = cu.cuGraphInstantiate(cu.cuStreamEndCapture(stream), 0);
    cu.cuGraphLaunch(graph, stream);
    cu.cuMemcpyDtoHAsync(host, memory, 8, stream);
    cu.cuStreamSynchronize(stream);
    expect([...data]).toEqual([6, 8]);

    cu.cuCtxDestroy(context);
    expect([held(), data.length]).toEqual([[], 0]);
    const slips = [
      () => cu.cuStreamDestroy(stream),
      () => cu.cuModuleUnload(module),
      () => cu.cuGraphLaunch(graph, 0),
      () => cu.cuMemFreeHost(host),
      () => cu.cuCtxPushCurrent(context),
      () => cu.cuCtxDestroy(context),
      () => cu.cuLaunchKernel(twice, 1, 1, 1, 1, 1, 1, 0, 0, BigUint64Array.of(0n)),
    ];
    for (const slip of slips) expect(slip).toThrow(cuda.LifetimeError);
  });

  test("refuses what would crash the process", () => {
    const memory = cu.cuMemAlloc(64);
    const box = {
      srcMemoryType: cu.CU_MEMORYTYPE_DEVICE,
      srcDevice: memory,
      srcPitch: 16,
      dstMemoryType: cu.CU_MEMORYTYPE_HOST,
      dstPitch: 16,
      WidthInBytes: 16,
      Height: 4,
    };
    expect(() => cu.cuMemcpyDtoH(new Uint8Array(8), memory, 64)).toThrow(
      /64 bytes of a Uint8Array that has 8/,
    );
    expect(() => cu.cuMemcpy2D({ ...box, dstHost: new Uint8Array(63) })).toThrow(RangeError);
    expect(() => cu.cuMemcpyHtoD(memory, 0x1234n, 8)).toThrow(/not in pinned host memory/);
    expect(() => cu.cuMemcpyHtoD(memory + 60n, new Uint8Array(8), 8)).toThrow(/60 \+ 8 = 68 bytes/);
    expect(thrownBy(() => cu.cuStreamSynchronize(0x1234n)).code).toBe("CUDA_ERROR_INVALID_HANDLE");
    expect(thrownBy(() => cu.cuCtxPopCurrent()).code).toBe("CUDA_ERROR_INVALID_CONTEXT");
    cu.cuMemsetD8(memory, 7, 64);
    const dstHost = new Uint8Array(64);
    cu.cuMemcpy2D({ ...box, dstHost });
    expect(dstHost[63]).toBe(7);
    cu.cuMemFree(memory);
  });

  test("says which call frees what, and refuses a pointer to freed memory in a launch", () => {
    const [memory, host] = [cu.cuMemAlloc(64), cu.cuMemAllocHost(64)];
    expect(() => cu.cuMemFree(host)).toThrow(/released by cuMemFreeHost/);
    expect(() => cu.cuMemFree(memory + 4n)).toThrow(/4 bytes into/);
    const module = cu.cuModuleLoadData(ptx);
    cu.cuMemFree(memory);
    expect(() => cu.cuMemFree(memory)).toThrow(cuda.LifetimeError);
    expect(() => cu.cuMemFree(memory)).toThrow(/released through cuda.driver/);
    expect(() =>
      cu.cuLaunchKernel(
        cu.cuModuleGetFunction(module, "twice"),
        1,
        1,
        1,
        1,
        1,
        1,
        0,
        0,
        BigUint64Array.of(memory),
      ),
    ).toThrow(cuda.LifetimeError);
    cu.cuModuleUnload(module);
    cu.cuMemFreeHost(host);
  });

  test("explains a refused image, function or launch", () => {
    expect(() => cu.cuModuleLoadData("__global__ void f() {}")).toThrow(/looks like CUDA C\+\+/);
    expect(() => cu.cuModuleLoadData(ptx.replace(/\.version \S+/, ".version 9.9"))).toThrow(
      /version 9\.9, but the driver/,
    );
    const module = cu.cuModuleLoadData(ptx);
    expect(() => cu.cuModuleGetFunction(module, "thrice")).toThrow(/no function `thrice`. It has twice/);
    const [twice, parameters] = [cu.cuModuleGetFunction(module, "twice"), BigUint64Array.of(0n)];
    const launch = (threads, shared) =>
      cu.cuLaunchKernel(twice, 1, 1, 1, threads, 2, 1, shared, 0, parameters);
    expect(() => launch(1024, 0)).toThrow(/1,024 × 2 = 2,048 threads is past the limit of 1,024/);
    expect(() => launch(1, 50_000)).toThrow(/allowed 49,152 bytes.*cuFuncSetAttribute/s);
    expect(() => cu.cuLaunchKernelEx({ grid: [0, 1, 1], block: [1, 1, 1] }, twice, parameters)).toThrow(
      /its grid is \[0, 1, 1\]/,
    );
    cu.cuModuleUnload(module);
  });

  test("makes textures, and explains the driver's refusals", () => {
    const [devPtr, pitch] = cu.cuMemAllocPitch(400, 4, 4);
    const rows = {
      resType: cu.CU_RESOURCE_TYPE_PITCH2D,
      devPtr,
      format: cu.CU_AD_FORMAT_FLOAT,
      numChannels: 1,
      width: 100,
      height: 4,
    };
    expect(() => cu.cuTexObjectCreate({ ...rows, pitchInBytes: 400 }, {})).toThrow(/multiple of 32/);
    const texture = cu.cuTexObjectCreate({ ...rows, pitchInBytes: pitch }, {});
    cu.cuMemFree(devPtr);
    expect(() => cu.cuTexObjectDestroy(texture)).toThrow(cuda.LifetimeError);
    expect(() => cu.cuMemHostAlloc(64, 10)).toThrow(/10 = CU_MEMHOSTALLOC_DEVICEMAP \| 0x8.*0x8 is no flag/s);
    expect(() => cu.cuMemAlloc(0)).toThrow(/does not allocate 0 bytes/);
    expect(cu.cuDeviceGetAttribute(cu.CU_DEVICE_ATTRIBUTE_WARP_SIZE, 0)).toBe(32);
  });
});

test("out of memory lists the largest holders first, and loses nothing", () =>
  cuda.scope(() => {
    const small = cuda.toDevice([1], { name: "small" });
    cuda.empty("uint8", 2 ** 22, { name: "large" });
    for (let i = 0; i < 30; i++) cuda.empty("uint8", 2 ** 10);
    const error = thrownBy(() => cuda.zeros("float32", 2 ** 38));
    expect(error.code).toBe("CUDA_ERROR_OUT_OF_MEMORY");
    expect(error.message).toMatch(
      /cuMemAlloc cannot give 1 TiB.*free of.*4 MiB +`large`.*30 KiB .* 29 more like it.*`small`/s,
    );
    expect(small.toArray()).toEqual([1]);
  }));

test("what would exhaust the host is refused before it can", () => {
  for (const make of [
    () => cuda.pinned("uint8", 2 ** 46),
    () => cuda.zeros("uint8", 2 ** 46, { managed: true }),
  ]) {
    expect(thrownBy(make).code).toBe("CUDA_ERROR_OUT_OF_MEMORY");
  }
  using large = cuda.empty("uint8", 2 ** 27);
  expect(() => large.toArray()).toThrow(/toHost/);
});

test("raw managed memory that would exhaust the host never reaches the driver", () => {
  const allocate = vi.spyOn(session.context().ledger.driver, "cuMemAllocManaged");
  onTestFinished(() => allocate.mockRestore());
  const error = thrownBy(() => cu.cuMemAllocManaged(2 ** 46, cu.CU_MEM_ATTACH_GLOBAL));
  expect([error.code, allocate.mock.calls]).toEqual(["CUDA_ERROR_OUT_OF_MEMORY", []]);
  cu.cuMemFree(cu.cuMemAllocManaged(64, cu.CU_MEM_ATTACH_GLOBAL));
  expect(allocate).toHaveBeenCalledOnce();
});

test("a device is found by its number, and a use after a reset blames the reset", () => {
  expect(cuda.device(0)).toBe(cuda.devices()[0]);
  expect(thrownBy(() => cuda.device(99)).code).toBe("CUDA_ERROR_INVALID_DEVICE");
  const array = cuda.zeros("int8", 1);
  cuda.reset();
  expect(() => array.toHost()).toThrow(/released by %reset or cuda.reset/);
});

// The steps behind test/fixtures/driver-h200.json, under its names.

import { writeSync } from "node:fs";
import { assemble, CompileError } from "../../../kernel/compiler/index.ts";
import { CU, type Driver, readAttributes } from "../../../kernel/driver/index.ts";
import { compilePtx } from "../../support/ptx.ts";
import { type Groups, type Probe, pack, ptxOf } from "./probe.ts";

const FLOAT = CU.CU_AD_FORMAT_FLOAT;
const SMALL = 'extern "C" __global__ void small(int* p) { *p = 1; }';

function afterFault(name: string, parameters: (valid: bigint) => Uint8Array) {
  return (p: Probe, d: Driver) => {
    const other = p.context();
    const elsewhere = d.cuMemAlloc(64);
    const context = p.context();
    const memory = d.cuMemAlloc(64);
    const fn = p.kernel(name);
    p.attempt("launch", () => p.launch(fn, parameters(memory)));
    p.attempt("synchronize", () => d.cuCtxSynchronize());
    p.attempt("cuMemAlloc", () => d.cuMemAlloc(64));
    p.attempt("copy to host", () => p.ints(memory));
    p.attempt("cuMemFree", () => d.cuMemFree(memory));
    p.attempt("copy in another context of the process", () => {
      d.cuCtxSetCurrent(other);
      p.ints(elsewhere);
    });
    p.attempt("cuCtxDestroy", () => d.cuCtxDestroy(context));
    p.attempt("cuCtxDestroy of the other", () => d.cuCtxDestroy(other));
    p.attempt("cuCtxCreate", () => d.cuCtxCreate(0, 0));
  };
}

/** The recording has milliseconds; what they show is whether the call waited for the kernel. */
function whileRunning(prepare: (p: Probe, d: Driver) => () => unknown) {
  return (p: Probe, d: Driver) => {
    p.context();
    const call = prepare(p, d);
    const { stream, stop } = p.spin();
    p.ask("cuStreamQuery", () => (d.cuStreamQuery(stream) ? undefined : "CUDA_ERROR_NOT_READY"));
    p.attempt("result", call);
    p.ask("waited", () => d.cuStreamQuery(stream));
    stop();
    d.cuStreamSynchronize(stream);
  };
}

export const H200_GROUPS: Groups = {
  "device attributes"(p, d) {
    d.cuInit(0);
    Object.assign(p.answers, readAttributes(d, 0), { "driver version": d.cuDriverGetVersion() });
  },

  "before cuInit"(p, d) {
    p.attempt("cuMemAlloc", () => d.cuMemAlloc(64));
    p.attempt("cuInit(1)", () => d.cuInit(1));
    d.cuInit(0);
    p.attempt("cuMemAlloc with no context", () => d.cuMemAlloc(64));
    p.attempt("cuMemHostAlloc with no context", () => d.cuMemHostAlloc(64, 0));
    p.attempt("cuDeviceGet(7)", () => d.cuDeviceGet(Math.max(7, d.cuDeviceGetCount())));
  },

  "pinned memory"(p, d) {
    p.context();
    p.ask("flags of a context created with flags 0", () => d.cuCtxGetFlags());
    const mapped = p.attempt("cuMemHostAlloc(1037400*12, DEVICEMAP|WRITECOMBINED)", () =>
      d.cuMemHostAlloc(1037400 * 12, 6),
    );
    p.ask("device pointer equals host pointer", () => d.cuMemHostGetDevicePointer(mapped, 0) === mapped);
    p.attempt("cuMemHostAlloc flags 8", () => d.cuMemHostAlloc(64, 8));
    p.attempt("cuMemHostAlloc flags 256", () => d.cuMemHostAlloc(64, 256));
    p.attempt("cuMemHostAlloc size 0", () => d.cuMemHostAlloc(0, 0));
    const plain = d.cuMemHostAlloc(64, 0);
    p.attempt("cuMemHostGetDevicePointer without DEVICEMAP", () => d.cuMemHostGetDevicePointer(plain, 0));
    p.attempt("cuMemFree on pinned", () => d.cuMemFree(plain));
    p.attempt("cuMemFreeHost", () => d.cuMemFreeHost(plain));
    p.attempt("cuMemFreeHost twice", () => d.cuMemFreeHost(plain));
    p.attempt("cuMemFreeHost on device memory", () => d.cuMemFreeHost(d.cuMemAlloc(64)));
    const own = new Uint8Array(1 << 20);
    for (const again of ["", " twice"])
      p.attempt(`cuMemHostRegister${again}`, () => d.cuMemHostRegister(own, own.length, 0));
    for (const again of ["", " twice"])
      p.attempt(`cuMemHostUnregister${again}`, () => d.cuMemHostUnregister(own));
  },

  "host read of pinned memory after its context is destroyed"(p, d) {
    const context = p.context();
    d.cuMemHostAlloc(4096, 0);
    p.attempt("cuCtxDestroy", () => d.cuCtxDestroy(context));
  },

  "cuMemFree after its context is destroyed"(p, d) {
    const context = p.context();
    const memory = d.cuMemAlloc(64);
    d.cuCtxDestroy(context);
    p.attempt("with no context current", () => d.cuMemFree(memory));
    p.context();
    p.attempt("with a new context current", () => d.cuMemFree(memory));
  },

  "destroyed context"(p, d) {
    const context = p.context();
    d.cuCtxDestroy(context);
    p.attempt("cuCtxPopCurrent on empty stack", () => d.cuCtxPopCurrent());
    if (!d.simulated) return;
    p.attempt("cuCtxPushCurrent", () => d.cuCtxPushCurrent(context));
    p.attempt("cuMemAlloc", () => d.cuMemAlloc(64));
    p.attempt("cuCtxDestroy twice", () => d.cuCtxDestroy(context));
  },

  "two contexts"(p, d) {
    p.context();
    const [memory, foreign] = [d.cuMemAlloc(64), p.kernel("fill")];
    p.context();
    p.attempt("launch of A's function while B is current", () => p.launch(foreign, pack(memory, 1)));
    p.attempt("copy to A's memory while B is current", () => d.cuMemcpyHtoD(memory, new Int32Array(16), 64));
    p.attempt("launch in B with A's pointer", () => p.launch(p.kernel("fill"), pack(memory, 1)));
    p.attempt("synchronize", () => d.cuCtxSynchronize());
  },

  "device memory"(p, d) {
    p.context();
    p.attempt("size 0", () => d.cuMemAlloc(0));
    p.attempt("size 1 TiB", () => d.cuMemAlloc(2 ** 40));
    const sizes = [1, 64, 512, 513, 4096, 1048576, 1048577, 3145728, 64];
    const addresses = sizes.map((bytes) => d.cuMemAlloc(bytes));
    const [first, small] = addresses;
    p.ask("sizes", () => addresses.map((address) => d.cuMemGetAddressRange(address)[1]));
    p.ask("offsets from the first", () => addresses.map((address) => Number(address - first)));
    p.ask("first address modulo 2 MiB", () => Number(first % 2n ** 21n));
    p.attempt("copy of 65 bytes into 64", () => d.cuMemcpyHtoD(small, new Uint8Array(65), 65));
    p.attempt("free of an interior pointer", () => d.cuMemFree(small + 8n));
    p.attempt("free of 0", () => d.cuMemFree(0n));
    p.attempt("free", () => d.cuMemFree(small));
    p.attempt("free twice", () => d.cuMemFree(small));
    p.ask("next 64-byte allocation reuses the address", () => d.cuMemAlloc(64) === small);
    p.ask("pitch for widths 1, 100, 513, 4000", () =>
      [1, 100, 513, 4000].map((width) => d.cuMemAllocPitch(width, 4, 4)[1]),
    );
  },

  "module images"(p, d) {
    p.context();
    const ptx = compilePtx(SMALL, [], 75);
    const cubin = (capability: number) => assemble(ptx, { capability }).cubin;
    const images = {
      "text that is no image": "hello, world",
      "cubin for sm_75": cubin(75),
      "cubin for sm_100": cubin(100),
      "PTX for compute_75": ptx,
      "PTX for compute_100": compilePtx(SMALL, [], 100),
      "PTX with .version 9.9": ptx.replace(/\.version \S+/, ".version 9.9"),
      "PTX with a syntax error": ptx.replace("ret;", "ret ret (;"),
      "cubin with a zeroed ELF header": Uint8Array.from(cubin(90)).fill(0, 0, 64),
    };
    for (const [name, image] of Object.entries(images)) p.attempt(name, () => d.cuModuleLoadData(image));
    p.attempt("function by its unmangled C++ name", () => p.kernel("mangled"));
  },

  "launch configuration"(p, d) {
    p.context();
    const [nothing, dynamic, heavy] = ["nothing", "dynamic", "heavy"].map((name) => p.kernel(name));
    p.ask("cuFuncGetParamInfo offset,size of (char,double,int*,float)", () =>
      [0, 1, 2, 3].map((index) => d.cuFuncGetParamInfo(p.kernel("mixed"), index)),
    );
    const shapes = {
      "block 1025": [1, 1, 1, 1025, 1, 1],
      "block 33x32": [1, 1, 1, 33, 32, 1],
      "block z 65": [1, 1, 1, 1, 1, 65],
      "grid 0": [0, 1, 1, 1, 1, 1],
      "grid y 65536": [1, 65536, 1, 1, 1, 1],
    } as const;
    for (const [name, shape] of Object.entries(shapes))
      p.attempt(name, () => d.cuLaunchKernel(nothing, ...shape, 0, 0n, pack()));
    p.attempt("49153 bytes of dynamic shared memory", () => p.launch(dynamic, pack(0n), { shared: 49153 }));
    d.cuFuncSetAttribute(dynamic, CU.CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, 49153);
    p.attempt("the same after raising the attribute", () => p.launch(dynamic, pack(0n), { shared: 49153 }));
    p.attempt("block 256 under __launch_bounds__(128)", () =>
      p.launch(p.kernel("bounded"), pack(), { threads: 256 }),
    );
    p.ask("registers of the heavy kernel", () => d.cuFuncGetAttribute(CU.CU_FUNC_ATTRIBUTE_NUM_REGS, heavy));
    p.attempt("heavy kernel with block 1024", () =>
      p.launch(heavy, pack(d.cuMemAlloc(1024), 1), { threads: 1024 }),
    );
    p.attempt("synchronize", () => d.cuCtxSynchronize());
  },

  textures(p, d) {
    p.context();
    for (const channels of [1, 2, 4])
      p.ask(`1D linear max width, float x${channels}`, () =>
        d.cuDeviceGetTexture1DLinearMaxWidth(FLOAT, channels, 0),
      );
    const all = 32768 * 4330 * 8;
    const base = d.cuMemAlloc(all);
    const linear = (numChannels: number, sizeInBytes: number, devPtr = base) =>
      ({ resType: 2, devPtr, format: FLOAT, numChannels, sizeInBytes }) as const;
    const pitched = (numChannels: number, width: number, height: number, pitchInBytes: number) =>
      ({ resType: 3, devPtr: base, format: FLOAT, numChannels, width, height, pitchInBytes }) as const;
    const resources = {
      "linear float over 32768*4330*8 bytes": linear(1, all),
      "linear float over half of it": linear(1, all / 2),
      "linear float2 over all of it": linear(2, all),
      "linear float 2^28 texels": linear(1, 2 ** 30),
      "linear float 2^28+1 texels": linear(1, 2 ** 30 + 4),
      "pitch2D float2 32768x4330": pitched(2, 32768, 4330, 32768 * 8),
      "pitch2D pitch 400": pitched(1, 100, 4, 400),
      "pitch2D pitch 416": pitched(1, 100, 4, 416),
      "pitch2D width 131073": pitched(1, 131073, 4, 131080 * 4),
      "pitch2D height 65001": pitched(1, 8, 65001, 32),
      "linear base + 4": linear(1, 1024, base + 4n),
      "3 channels": linear(3, 1200),
    };
    for (const [name, resource] of Object.entries(resources))
      p.attempt(name, () => d.cuTexObjectCreate(resource, {}));
    p.ask("texture reference compiles", () => {
      try {
        return Boolean(
          compilePtx("texture<float, 1> t; __global__ void k(float* p) { *p = tex1Dfetch(t, 0); }"),
        );
      } catch (error) {
        if (error instanceof CompileError) return false;
        throw error;
      }
    });
  },

  "overrun into a neighbour"(p, d) {
    p.context();
    const fn = p.kernel("overrun");
    const [own, next] = [d.cuMemAlloc(256), d.cuMemAlloc(256)];
    d.cuMemcpyHtoD(next, new Float32Array(64).fill(1), 256);
    p.attempt("1024 threads write 16 bytes each from a 256-byte allocation", () =>
      p.launch(fn, pack(own), { threads: 1024 }),
    );
    p.attempt("synchronize", () => d.cuCtxSynchronize());
    p.ask("next allocation, which held ones", () => p.floats(next, 16));
    p.ask("distance", () => Number(next - own));
  },

  "after illegal address": afterFault("fill", () => pack(64n, 1)),
  "after misaligned address": afterFault("fill", (valid) => pack(valid + 1n, 1)),
  "after failed assert": afterFault("failing", () => pack(0)),
  "after trap": afterFault("trapping", () => pack()),

  "after illegal address, primary context"(p, d) {
    d.cuInit(0);
    d.cuCtxSetCurrent(d.cuDevicePrimaryCtxRetain(0));
    p.launch(p.kernel("fill"), pack(64n, 1));
    p.attempt("synchronize", () => d.cuCtxSynchronize());
    for (const call of ["cuDevicePrimaryCtxRelease", "cuDevicePrimaryCtxReset", "cuDevicePrimaryCtxRetain"])
      p.attempt(call, () => d[call](0));
  },

  "cuCtxDestroy while a 2 s kernel runs"(p, d) {
    p.context();
    // Memory of another context outlives the call, and shows whether the work behind the kernel was done.
    const mark = p.zeroed(4);
    const context = p.context();
    const fill = p.kernel("fill");
    const { stream } = p.spin();
    p.launch(fill, pack(mark, 1), { stream });
    p.ask("cuStreamQuery", () => (d.cuStreamQuery(stream) ? undefined : "CUDA_ERROR_NOT_READY"));
    p.attempt("result", () => d.cuCtxDestroy(context));
    p.ask("waited", () => p.ints(mark)[0] === 1);
  },
  "cuMemFree while a 2 s kernel runs": whileRunning((_, d) => {
    const memory = d.cuMemAlloc(64);
    return () => d.cuMemFree(memory);
  }),
  "cuMemAlloc while a 2 s kernel runs": whileRunning((_, d) => () => d.cuMemAlloc(64)),
  "cuMemFreeHost while a 2 s kernel runs": whileRunning((_, d) => {
    const pinned = d.cuMemHostAlloc(64, 0);
    return () => d.cuMemFreeHost(pinned);
  }),
  "cuModuleLoadData while a 2 s kernel runs": whileRunning((_, d) => {
    const ptx = ptxOf("kernels.cu");
    return () => d.cuModuleLoadData(ptx);
  }),
  "stop flag while a 2 s kernel runs"(p, d) {
    p.context();
    const { stream, stop, turnsLeft } = p.spin();
    p.ask("cuStreamQuery", () => (d.cuStreamQuery(stream) ? undefined : "CUDA_ERROR_NOT_READY"));
    p.attempt("result", () => {
      stop();
      d.cuStreamSynchronize(stream);
    });
    p.ask("waited", () => turnsLeft() <= 0);
  },

  "device printf into a pipe"(p, d) {
    p.context();
    p.launch(p.kernel("printing"));
    writeSync(1, "host before sync\n");
    d.cuCtxSynchronize();
    writeSync(1, "host after sync\n");
  },
};

/** A handle of a destroyed context is undefined behaviour on a GPU. The simulator gives the recorded answers. */
const DEAD_HANDLES: Record<string, (p: Probe, d: Driver) => () => void> = {
  cuModuleUnload(p, d) {
    const module = p.loaded();
    return () => d.cuModuleUnload(module);
  },
  cuEventDestroy(_, d) {
    const event = d.cuEventCreate(0);
    return () => d.cuEventDestroy(event);
  },
  cuLaunchKernel(p) {
    const fn = p.kernel("nothing");
    return () => p.launch(fn);
  },
};

for (const [call, prepare] of Object.entries(DEAD_HANDLES)) {
  H200_GROUPS[`${call} after its context is destroyed`] = (p, d) => {
    if (!d.simulated) return;
    const context = p.context();
    const misuse = prepare(p, d);
    d.cuCtxDestroy(context);
    p.attempt("with no context current", misuse);
    p.context();
    p.attempt("with a new context current", misuse);
  };
}

import { readFileSync } from "node:fs";
import { fileURLToPath } from "node:url";
import { afterEach, describe, expect, test, vi } from "vitest";
import { buildImage } from "../../../kernel/compiler/images/build.ts";
import { readCubin } from "../../../kernel/compiler/images/cubin.ts";
import * as cuda from "../../../kernel/index.ts";
import { loadCubinOrPtx } from "../../../kernel/runtime/modules/loaded-module.ts";
import { session } from "../../../kernel/runtime/session/session.ts";
import { onDevice, onGpu, thrownBy, useCuda } from "../../support/cuda.ts";

useCuda();
afterEach(() => void vi.restoreAllMocks());

const path = (name) => fileURLToPath(new URL(`../../fixtures/images/${name}`, import.meta.url));
const bytes = (name) => readFileSync(path(name));
const ONE = { grid: 1, block: 1 };

const PTX = `// Written by hand.
.version 7.0
.target sm_75
.address_size 64
.visible .global .align 4 .b8 table[8] = {1, 2, 3, 4, 5, 6, 7, 8};
.visible .entry put(.param .u64 out, .param .u32 whole, .param .f32 real, .param .b32 bits) {
  .reg .b64 %rd; .reg .b32 %r<3>;
  ld.param.u64 %rd, [out]; cvta.to.global.u64 %rd, %rd;
  ld.param.b32 %r0, [whole]; ld.param.b32 %r1, [real]; ld.param.b32 %r2, [bits];
  st.global.b32 [%rd], %r0; st.global.b32 [%rd+4], %r1; st.global.b32 [%rd+8], %r2;
  ret;
}`;

function expectToScale(module) {
  using x = cuda.toDevice(Float32Array.of(1, 2));
  module.global("bias").view("float32").fill(10);
  module.kernel("scale").launch({ grid: 1, block: 2 }, x, 2, 2);
  using out = cuda.zeros("int32", 1);
  module.kernel("wide").launch(ONE, new Int32Array(1100).fill(7, 1099), out);
  expect([x.toArray(), out.toArray()]).toEqual([[12, 14], [7]]);
}

describe("loadModule", () => {
  test("the simulator runs PTX that is too old for the assembler", () =>
    onDevice("sim", () => {
      using out = cuda.zeros("uint32", 1);
      const module = cuda.loadModule(`.version 1.4
        .target sm_10
        .entry old(.param .u64 out) { .reg .u64 %rd; ld.param.u64 %rd, [out]; st.global.u32 [%rd], 7; exit; }`);
      module.kernel("old").launch(ONE, out);
      expect(out.toArray()).toEqual([7]);
    }));

  test("bare PTX runs as text or as a file is saved, with sizes checked", () => {
    for (const image of [PTX, Buffer.from(`\uFEFF${PTX.replaceAll("\n", "\r\n")}\0`)]) {
      using out = cuda.zeros("float32", 3);
      cuda.loadModule(image).kernel("put").launch(ONE, out, -1, 2, Float32Array.of(2.5));
      expect([out.view("int32").toArray()[0], ...out.toArray().slice(1)]).toEqual([-1, 2, 2.5]);
    }
    const module = cuda.loadModule(PTX);
    using ints = cuda.zeros("int32", 1);
    const launch =
      (...args) =>
      () =>
        module.kernel("put").launch(ONE, ...args);
    expect(launch(null, 1, 1)).toThrow("takes 4 arguments");
    expect(launch(null, 2 ** 32, 1, 1)).toThrow(RangeError);
    expect(launch(null, ints, 1, 1)).toThrow(TypeError);
    expect(launch(null, 1, 1, 2.5)).toThrow("Float32Array.of(2.5)");
    expect(launch(new Float32Array(2), 1, 1, 1)).toThrow("cuda.toDevice");
    expect(module.global("table").toArray()).toEqual([1, 2, 3, 4, 5, 6, 7, 8]);
  });

  test("bare PTX is checked", () => {
    using short = cuda.zeros("int32", 2);
    cuda.loadModule(PTX).kernel("put").launch(ONE, short, 0, 0, 0);
    expect(thrownBy(() => cuda.synchronize()).name).toBe("KernelFault");
  });

  test.each(["plain.fatbin", "lz4.fatbin", "zstd.fatbin"])("%s runs", (name) =>
    expectToScale(cuda.loadModule({ path: path(name) })),
  );

  test("a cubin's target, kernels and parameters are read from it", () => {
    const { capability, kernels } = readCubin(bytes("sm_90.cubin"));
    const sizes = Object.fromEntries(
      kernels.map(({ name, parameters }) => [name, parameters.map(({ type }) => type.bytes)]),
    );
    expect([capability, sizes]).toEqual([90, { scale: [8, 4, 4], wide: [4400, 8] }]);
  });

  test.runIf(onGpu)("a cubin runs", ({ skip }) => {
    if (session.context().device.capability !== 90) skip();
    expectToScale(cuda.loadModule(bytes("sm_90.cubin")));
  });

  test("an image for other devices says what it holds and what this one needs", () =>
    onDevice("sim", () => {
      expect(thrownBy(() => cuda.loadModule(bytes("others.fatbin")))).toMatchObject({
        code: "CUDA_ERROR_NO_BINARY_FOR_GPU",
        message: expect.stringMatching(
          /holds a cubin for sm_75, a cubin for sm_100, PTX for compute_100[\s\S]*9\.0[\s\S]*compute_90 or lower/,
        ),
      });
      expect(() => cuda.loadModule(bytes("sm_90.cubin"))).toThrow(/a cubin for sm_90[\s\S]*runs only PTX/);
    }));

  test.each([
    ["nothing", "", "INVALID_IMAGE", "It is empty"],
    ["source", "__global__ void k() {}", "INVALID_IMAGE", "cuda.compile"],
    ["a file's name", "kernels/scale.ptx", "INVALID_IMAGE", '{ path: "kernels/scale.ptx" }'],
    ["a host program", readFileSync("/bin/sh"), "INVALID_IMAGE", "cuda.loadLibrary"],
    ["a cubin with a zeroed header", bytes("sm_90.cubin").fill(0, 0, 64), "INVALID_IMAGE", "begin with 0000"],
    ["PTX with a syntax error", PTX.replace("[out];", "[out"), "INVALID_PTX", "line 8"],
    ["PTX with no such instruction", PTX.replace("ret;", "retire;"), "INVALID_PTX", "retire"],
    ["PTX for a later device", PTX.replace("sm_75", "sm_999"), "INVALID_PTX", "PTX for compute_999"],
    [
      "PTX newer than the driver",
      PTX.replace("7.0", "9.9"),
      "UNSUPPORTED_PTX_VERSION",
      /version 9\.9, but the driver is for CUDA 1\d\.\d and reads PTX up to \d\.\d/,
    ],
  ])("%s is explained", (_, image, code, words) => {
    const error = thrownBy(() => cuda.loadModule(image));
    expect(error.message).toMatch(words);
    expect(error.code).toBe(`CUDA_ERROR_${code}`);
  });

  test("an image that is cut short never reaches the driver", () => {
    const load = vi.spyOn(session.context().ledger.driver, "cuModuleLoadData");
    for (const whole of [bytes("sm_90.cubin"), bytes("zstd.fatbin")]) {
      for (let length = 4; length < whole.length; length += 53) {
        expect(() => cuda.loadModule(whole.subarray(0, length))).toThrow("cut short or damaged");
      }
    }
    expect(load).not.toHaveBeenCalled();
  });
});

describe("a compiler that is newer than the driver", () => {
  /** Loads a compiled kernel through a stand-in for a CUDA 12.2 driver, and tells which forms it was offered. */
  function loadOnOldDriver(takesCubins) {
    const context = session.context();
    const image = buildImage(cuda.compile("__global__ void k() {}").kernel("k").ptx, {
      capability: context.device.capability,
    });
    const offered = [];
    const call = (_, name, form) => {
      if (name === "cuDriverGetVersion") return 12020;
      offered.push(typeof form === "string" ? "PTX" : `sm_${readCubin(form).capability}`);
      if (typeof form !== "string" && takesCubins) return 1n;
      throw new cuda.CudaError(
        typeof form === "string" ? "CUDA_ERROR_UNSUPPORTED_PTX_VERSION" : "CUDA_ERROR_INVALID_IMAGE",
        name,
      );
    };
    const ledger = { driver: { simulated: false }, call };
    return {
      offered,
      load: () => loadCubinOrPtx({ ledger, context: { device: { ledger } } }, image),
      cubin: `sm_${context.device.capability}`,
    };
  }

  test("is no obstacle, since the cubin is what loads", () => {
    const { offered, load, cubin } = loadOnOldDriver(true);
    expect([load(), offered]).toEqual([1n, [cubin]]);
  });

  test("is named beside the driver when only the PTX is left", () => {
    const { offered, load, cubin } = loadOnOldDriver(false);
    expect(load).toThrow(/PTX is version \d\.\d, but the driver is for CUDA 12\.2 and reads PTX up to 8\.2/);
    expect(offered).toEqual([cubin, "PTX"]);
  });
});

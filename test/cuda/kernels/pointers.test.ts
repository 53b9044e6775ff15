import { inspect } from "node:util";
import { beforeAll, describe, expect, test } from "vitest";
import * as cuda from "../../../kernel/index.ts";
import { takeWarnings, thrownBy, useCuda } from "../../support/cuda.ts";

useCuda();

let module: cuda.Module;
beforeAll(() => {
  module = cuda.compile(`
    __global__ void stencil(const float* in, float* out, int reach) {
      int i = threadIdx.x;
      out[i] = in[i - reach] + in[i + reach];
    }
    struct Window { const float* centre; int shift; };
    __global__ void look(Window window, float* out) { *out = window.centre[window.shift]; }

    struct Body { float x, y, z, vx, vy, vz, mass; };
    typedef struct { float mass; } Point;
    struct System { const Body* bodies; };
    __global__ void weigh(const Body* bodies, float* out) { out[threadIdx.x] = bodies[threadIdx.x].mass; }
    __global__ void weigh_points(const Point* bodies, float* out) { out[threadIdx.x] = bodies[threadIdx.x].mass; }
    __global__ void weigh_system(System system, float* out) { out[threadIdx.x] = system.bodies[threadIdx.x].mass; }
    __global__ void weigh_bytes(const void* bodies, float* out) { out[threadIdx.x] = *(const float*)bodies; }
    template <class T> __global__ void weigh_any(const T* bodies, float* out) { out[threadIdx.x] = bodies[threadIdx.x].mass; }
  `);
});

const launch = (name, block, ...args) => module.kernel(name).launch({ grid: 1, block }, ...args);

describe("array.pointer", () => {
  const ramp = (options = {}) =>
    cuda.toDevice(Float32Array.of(0, 1, 2, 3, 4, 5), { name: "ramp", ...options });

  test("lets a stencil read the halo before it, which a subarray does not", () =>
    cuda.scope(() => {
      const [input, out] = [ramp(), cuda.zeros("float32", 4)];
      launch("stencil", 4, input.pointer(1), out, 1);
      expect(out.toArray()).toEqual([2, 4, 6, 8]);
      launch("stencil", 4, input.subarray(1), out, 1);
      expect(thrownBy(() => cuda.synchronize()).faults).toMatchObject([{ index: -1 }]);
    }));

  test("keeps the array's bounds, and a fault counts from the array's start", () =>
    cuda.scope(() => {
      launch("stencil", 4, ramp().pointer(2), cuda.zeros("float32", 4), 1);
      expect(thrownBy(() => cuda.synchronize()).faults).toMatchObject([
        { array: "ramp", index: 6, count: 1 },
      ]);
    }));

  test("alternates with its array and with other pointers, checked or not", () =>
    cuda.scope(() => {
      const [input, out] = [ramp(), cuda.zeros("float32", 1)];
      const given = [
        input,
        input.pointer(3),
        input,
        input.pointer(5),
        input.pointer(0),
        input.subarray(2).pointer(2),
      ];
      for (const checks of [true, false]) {
        const read = given.map((each) => {
          module.kernel("stencil").launch({ grid: 1, block: 1, checks }, each, out, 0);
          return out.toArray()[0] / 2;
        });
        expect(read).toEqual([0, 3, 0, 5, 0, 4]);
      }
    }));

  test("goes in a struct, may point past the end, and skips the padding of rows", () =>
    cuda.scope(() => {
      const out = cuda.zeros("float32", 1);
      launch("look", 1, { centre: ramp().pointer(6), shift: -2 }, out);
      expect(out.toArray()).toEqual([4]);
      launch("look", 1, { centre: ramp({ shape: [2, 3], pitched: true }).pointer(4), shift: 1 }, out);
      expect(out.toArray()).toEqual([5]);
    }));

  test("works in analyze, in benchmark, and for a kernel from bare PTX", () =>
    cuda.scope(() => {
      const [kernel, config] = [module.kernel("stencil"), { grid: 1, block: 4 }];
      const args = [ramp().pointer(1), cuda.zeros("float32", 4), 1];
      expect(kernel.analyze(config, ...args).faults).toEqual([]);
      expect(kernel.benchmark(config, ...args).runs).toBeGreaterThan(0);
      cuda
        .loadModule(kernel.ptx)
        .kernel("stencil")
        .launch(config, ...args);
      expect(args[1].toArray()).toEqual([2, 4, 6, 8]);
    }));

  test("refuses a bad offset, a wrong dtype and a released array", () =>
    cuda.scope(() => {
      const [input, out] = [ramp(), cuda.zeros("float32", 4)];
      for (const offset of [-1, 7, 1.5, "1", undefined])
        expect(() => input.pointer(offset)).toThrow(/offset/);
      expect(() => launch("stencil", 1, input.view("int32").pointer(1), out, 0)).toThrow(
        "takes an array of float32, but got a pointer into `ramp`",
      );
      const pointer = input.pointer(1);
      expect(inspect(pointer)).toMatch(/^Pointer to element 1 of DeviceArray/);
      input.dispose();
      expect(() => launch("stencil", 1, pointer, out, 0)).toThrow(cuda.LifetimeError);
      expect(() => input.pointer(1)).toThrow(cuda.LifetimeError);
    }));
});

describe("an array of structs", () => {
  const Body = cuda.struct({ position: ["float32", 3], velocity: ["float32", 3], mass: "float32" });
  const Padded = cuda.struct({ position: ["float32", 4], velocity: ["float32", 3], mass: "float32" });
  function weigh(name, dtype, length = 4) {
    const bodies = cuda.zeros(dtype, length, { name: "stars" });
    launch(name, length, name === "weigh_system" ? { bodies } : bodies, cuda.zeros("float32", length));
    cuda.synchronize();
    return takeWarnings();
  }

  test.each(["weigh", "weigh_system", "weigh_any<Body>"])(
    "of another size than %s takes is warned of, with both",
    (name) =>
      cuda.scope(() => {
        const warnings = weigh(name, Padded);
        expect(warnings).toMatchObject([{ kind: "padding", kernel: name, array: "stars" }]);
        expect(warnings[0].text).toContain("points to structs of 28 bytes, but got structs of 32 bytes");
        expect(warnings[0].text).toContain("`Body` is { x, y, z, vx, vy, vz, mass }");
        expect(weigh(name, Body)).toEqual([]);
      }),
  );

  test("is compared with a struct that only a typedef names", () =>
    cuda.scope(() => expect(weigh("weigh_points", Body)[0].text).toContain("`Point` is { mass }")));

  test("is quiet for void*, and where its one element is large enough", () =>
    cuda.scope(() => expect([...weigh("weigh_bytes", Padded), ...weigh("weigh", Padded, 1)]).toEqual([])));

  test("of another size is a fault at every launch with strict checks", () =>
    cuda.scope(() => {
      const args = [cuda.zeros(Padded, 4), cuda.zeros("float32", 4)];
      cuda.setChecks("strict");
      try {
        for (let turn = 0; turn < 2; turn++) {
          launch("weigh", 4, ...args);
          expect(() => cuda.synchronize()).toThrow(cuda.KernelFault);
        }
      } finally {
        cuda.setChecks(true);
        takeWarnings();
      }
    }));
});

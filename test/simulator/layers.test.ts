import { readFileSync } from "node:fs";
import { afterAll, expect, test } from "vitest";
import { CU } from "../../kernel/driver/index.ts";
import { gpu, onGpu, Probe, pack, simulator } from "../driver/probes/probe.ts";
import { compilePtx } from "../support/ptx.ts";

const { CUDA_ARRAY3D_CUBEMAP: CUBEMAP, CUDA_ARRAY3D_LAYERED: LAYERED } = CU;
const SIDE = 4;

const p = new Probe(onGpu ? gpu() : simulator());
const { d } = p;
const context = p.context();
afterAll(() => d.cuCtxDestroy(context));
const module = d.cuModuleLoadData(
  compilePtx(readFileSync(new URL("layers.cu", import.meta.url), "utf8"), [], 75),
);

const create = (Height, Depth, Flags) =>
  d.cuArray3DCreate({ Width: SIDE, Height, Depth, Format: CU.CU_AD_FORMAT_FLOAT, NumChannels: 1, Flags });
const counting = (length) => Array.from({ length }, (_, index) => index);

/** An array in which each texel holds its own index. */
function numbered(height, depth, flags) {
  const dstArray = create(height, depth, flags);
  const [Height, Depth, WidthInBytes] = [height || 1, depth || 1, 4 * SIDE];
  const srcHost = Float32Array.from(counting(SIDE * Height * Depth));
  const from = { srcMemoryType: CU.CU_MEMORYTYPE_HOST, srcHost, srcPitch: WidthInBytes, srcHeight: Height };
  d.cuMemcpy3D({ ...from, dstMemoryType: CU.CU_MEMORYTYPE_ARRAY, dstArray, WidthInBytes, Height, Depth });
  return { resType: CU.CU_RESOURCE_TYPE_ARRAY, hArray: dstArray };
}

function fetch(kernel, resource, points, sampling = {}, count = points.length) {
  const [at, out] = [p.zeroed(16 * points.length), p.zeroed(4 * count)];
  d.cuMemcpyHtoD(at, Float32Array.from(points.flat()), 16 * points.length);
  const texture = d.cuTexObjectCreate(resource, sampling);
  p.launch(d.cuModuleGetFunction(module, kernel), pack(texture, at, out), { threads: points.length });
  return p.floats(out, count);
}

/** For each face: its centre, and the directions in which its columns and its rows count up. */
const FACES = [
  [
    [1, 0, 0],
    [0, 0, -1],
    [0, -1, 0],
  ],
  [
    [-1, 0, 0],
    [0, 0, 1],
    [0, -1, 0],
  ],
  [
    [0, 1, 0],
    [1, 0, 0],
    [0, 0, 1],
  ],
  [
    [0, -1, 0],
    [1, 0, 0],
    [0, 0, -1],
  ],
  [
    [0, 0, 1],
    [1, 0, 0],
    [0, -1, 0],
  ],
  [
    [0, 0, -1],
    [-1, 0, 0],
    [0, -1, 0],
  ],
];

/** A direction, of no unit length, through a place on a face that is given in texels. */
function towards(face, x, y) {
  const [centre, across, down] = FACES[face % 6];
  const along = (axis) =>
    centre[axis] + across[axis] * ((2 * x) / SIDE - 1) + down[axis] * ((2 * y) / SIDE - 1);
  return [...[0, 1, 2].map((axis) => 8 * along(axis)), Math.floor(face / 6)];
}

const throughTexel = (index) => towards(index >> 4, (index & 3) + 0.5, ((index >> 2) & 3) + 0.5);
const NORMALIZED = { flags: CU.CU_TRSF_NORMALIZED_COORDINATES, addressMode: [1, 1, 1] };

test.each([
  ["cube", 6, CUBEMAP],
  ["cubes", 18, CUBEMAP | LAYERED],
])("%s finds every texel by its direction", (kernel, faces, flags) => {
  const texels = counting(faces * SIDE * SIDE);
  expect(fetch(kernel, numbered(SIDE, faces, flags), texels.map(throughTexel), NORMALIZED)).toEqual(texels);
});

test("a cube map filters within a face", () => {
  const sampling = { ...NORMALIZED, filterMode: CU.CU_TR_FILTER_MODE_LINEAR };
  const points = [towards(1, 2, 2), towards(4, 0.75, 2.5), towards(3, 3.75, 0.5)];
  expect(fetch("cube", numbered(SIDE, 6, CUBEMAP), points, sampling)).toEqual([16 + 7.5, 64 + 8.25, 48 + 3]);
});

test("on an edge of a cube, z wins over y and y over x", () => {
  const edges = [
    [1, 1, 0, 0],
    [1, 0, 1, 0],
    [0, 1, 1, 0],
    [-1, -1, -1, 0],
  ];
  const texels = fetch("cube", numbered(SIDE, 6, CUBEMAP), edges, NORMALIZED);
  expect(texels.map((texel) => texel >> 4)).toEqual([2, 4, 4, 5]);
});

test("a surface writes to each face of a cube map", () => {
  const resource = numbered(SIDE, 6, CUBEMAP | CU.CUDA_ARRAY3D_SURFACE_LDST);
  p.launch(d.cuModuleGetFunction(module, "markFaces"), pack(d.cuSurfObjectCreate(resource)), { threads: 6 });
  const texels = counting(96);
  expect(fetch("cube", resource, texels.map(throughTexel), NORMALIZED)).toEqual(
    texels.map((texel) => (texel % 16 === 2 * SIDE + 1 ? -1 : texel)),
  );
});

test("layers are chosen by index, and never blended", () => {
  const linear = { filterMode: CU.CU_TR_FILTER_MODE_LINEAR };
  expect(fetch("rows", numbered(0, 3, LAYERED), [[1, 0, 0, 2]], linear)).toEqual([8.5]);
  expect(fetch("planes", numbered(2, 3, LAYERED), [[1, 1.5, 0, 1]], linear)).toEqual([12.5]);
});

test("an array that is made for gathers gives four neighbours", () => {
  const resource = numbered(SIDE, 0, CU.CUDA_ARRAY3D_TEXTURE_GATHER);
  expect(fetch("gather", resource, [[2, 1, 0, 0]], {}, 4)).toEqual([5, 6, 2, 1]);
});

test.each([
  ["a cube map that is not square", SIDE + 1, 6, CUBEMAP],
  ["a cube map of twelve faces", SIDE, 12, CUBEMAP],
  ["a layered cube map of seven faces", SIDE, 7, CUBEMAP | LAYERED],
  ["a volume for gathers", SIDE, 2, CU.CUDA_ARRAY3D_TEXTURE_GATHER],
])("%s is refused", (_, height, depth, flags) => {
  expect(() => create(height, depth, flags)).toThrow("CUDA_ERROR_INVALID_VALUE");
});

test("the simulator refuses seamless filtering by name", () => {
  const simulated = new Probe(simulator());
  simulated.context();
  const shape = {
    Width: SIDE,
    Height: SIDE,
    Depth: 6,
    Format: CU.CU_AD_FORMAT_FLOAT,
    NumChannels: 1,
    Flags: CUBEMAP,
  };
  const resource = { resType: CU.CU_RESOURCE_TYPE_ARRAY, hArray: simulated.d.cuArray3DCreate(shape) };
  const sampling = { filterMode: CU.CU_TR_FILTER_MODE_LINEAR, flags: CU.CU_TRSF_SEAMLESS_CUBEMAP };
  expect(() => simulated.d.cuTexObjectCreate(resource, sampling)).toThrow(
    expect.objectContaining({ code: "CUDA_ERROR_NOT_SUPPORTED", log: expect.stringContaining("seamless") }),
  );
});

import { readFileSync } from "node:fs";
import type { Driver } from "../../../kernel/driver/index.ts";
import { pack } from "../../driver/probes/probe.ts";
import { compilePtx } from "../../support/ptx.ts";

const copy = (stride: number, offset: number) => ({
  kernel: "strided_copy",
  grid: [16, 1],
  block: [256, 1],
  args: [stride, offset],
});
const transpose = (kernel: string) => ({ kernel, grid: [4, 4], block: [32, 8], args: [128] });
const gather = (bytes: number, stride: number, share: number) => ({
  kernel: `gather_${bytes}`,
  grid: [1, 1],
  block: [32, 1],
  args: [stride, share],
});

const GATHERS = [
  [1, 1],
  [2, 1],
  [3, 1],
  [8, 1],
  [32, 1],
  [1, 2],
  [1, 32],
  [16, 4],
];

/** By name, such as `strided_copy(2, 0)`. */
export const LAUNCHES = Object.fromEntries(
  [
    ...[1, 2, 3, 4, 8, 16, 32].map((stride) => copy(stride, 0)),
    copy(1, 1),
    ...["transpose_naive", "transpose_tiled", "transpose_padded"].map(transpose),
    ...[1, 4, 8, 16].flatMap((bytes) => GATHERS.map(([stride, share]) => gather(bytes, stride, share))),
  ].map((launch) => [`${launch.kernel}(${launch.args.join(", ")})`, launch]),
);

/** Prepares a driver, and returns a function that makes one of the launches and waits for it. */
export function launcher(d: Driver) {
  d.cuInit(0);
  d.cuCtxCreate(0, 0);
  const module = d.cuModuleLoadData(
    compilePtx(readFileSync(new URL("patterns.cu", import.meta.url), "utf8")),
  );
  const [out, input] = [d.cuMemAlloc(2 ** 20), d.cuMemAlloc(2 ** 20)];
  d.cuMemsetD8(input, 0, 2 ** 20);
  return (name: string) => {
    const { kernel, grid, block, args } = LAUNCHES[name];
    d.cuLaunchKernel(
      d.cuModuleGetFunction(module, kernel),
      grid[0],
      grid[1],
      1,
      block[0],
      block[1],
      1,
      0,
      0n,
      pack(out, input, ...args),
    );
    d.cuCtxSynchronize();
  };
}

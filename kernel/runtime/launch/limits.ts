import { CudaError, type DeviceAttributeName, type ResultName } from "../../driver/index.ts";
import { formatBytes, formatCount, plural } from "../../support/format.ts";
import { WORDS, type Words } from "../checks/host-code.ts";
import type { Entry } from "./entry.ts";
import type { Extent, Geometry } from "./geometry.ts";

/** The driver's result, and the lines of the message. */
type Refusal = [code: ResultName, problem: string, remedy: string];

const INVALID = "CUDA_ERROR_INVALID_VALUE";
const AXES = ["x", "y", "z"] as const;

/** Clusters past this size work only on some devices, and only when asked for. */
export const PORTABLE_CLUSTER = 8;
const LARGEST_CLUSTER = 16;

/** `33 × 32 = 1,056`, or just `1,056`. */
function product(extent: Extent): string {
  const lengths: number[] = extent.toList();
  while (lengths.length > 1 && lengths.at(-1) === 1) lengths.pop();
  return lengths.length === 1
    ? formatCount(extent.x)
    : `${lengths.map(formatCount).join(" × ")} = ${formatCount(extent.count)}`;
}

function zeroExtent(geometry: Geometry, _: Entry, words: Words): Refusal | undefined {
  const name = (["block", "cluster", "grid"] as const).find((which) => geometry[which].count === 0);
  const remedy = `Every dimension must be at least 1. To round up, ${words.roundUp}.`;
  return name && [INVALID, `its ${name} is [${geometry[name].toList().join(", ")}]`, remedy];
}

function blockTooLarge({ block }: Geometry, { device }: Entry, words: Words): Refusal | undefined {
  const limit = device.attribute("MAX_THREADS_PER_BLOCK");
  if (block.count <= limit) return undefined;
  const problem = `a block of ${product(block)} threads is past the limit of ${formatCount(limit)} on ${device.name}`;
  return [INVALID, problem, words.smallerBlocks];
}

function axisTooLong(geometry: Geometry, { device }: Entry): Refusal | undefined {
  for (const name of ["block", "grid"] as const) {
    for (const axis of AXES) {
      const limit = device.attribute(`MAX_${name}_DIM_${axis}`.toUpperCase() as DeviceAttributeName);
      if (geometry[name][axis] <= limit) continue;
      const problem = `${name}.${axis} is ${formatCount(geometry[name][axis])}, past the limit of ${formatCount(limit)} on ${device.name}`;
      const remedy =
        axis === "x"
          ? "Use larger blocks, or let each thread loop over several elements."
          : "Put the longest dimension in x.";
      return [INVALID, problem, remedy];
    }
  }
  return undefined;
}

function pastLaunchBounds({ block }: Geometry, { signature: { launchBounds } }: Entry): Refusal | undefined {
  if (launchBounds === undefined || block.count <= launchBounds) return undefined;
  const problem = `a block of ${product(block)} threads is past its __launch_bounds__(${launchBounds})`;
  return [
    INVALID,
    problem,
    `Use a block of at most ${formatCount(launchBounds)} threads, or raise the bound.`,
  ];
}

function tooManyRegisters(
  { block }: Geometry,
  { device, registers, maxThreads }: Entry,
): Refusal | undefined {
  if (block.count <= maxThreads) return undefined;
  const limit = device.attribute("MAX_REGISTERS_PER_BLOCK");
  const needed = registers * block.count;
  // Registers are handed out in eights, to warps in fours.
  const [perThread, threads] = [Math.ceil(registers / 8) * 8, Math.ceil(block.count / 128) * 128];
  const largest = `The largest block that fits has ${formatCount(maxThreads)} threads.`;
  if (perThread * threads <= limit)
    return [INVALID, `a block of ${product(block)} threads is more than it was compiled for`, largest];
  const rounded =
    needed > limit
      ? ""
      : `, which the device rounds up to ${perThread} × ${formatCount(threads)} = ${formatCount(perThread * threads)}`;
  return [
    "CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES",
    `${registers} registers × ${formatCount(block.count)} threads = ${formatCount(needed)}${rounded}, and a block may have ${formatCount(limit)} on ${device.name}`,
    `${largest} Or add __launch_bounds__(${block.count}), and the compiler will use fewer registers.`,
  ];
}

function tooMuchShared(
  { sharedBytes }: Geometry,
  { device, staticSharedBytes, maxDynamicSharedBytes }: Entry,
  words: Words,
): Refusal | undefined {
  if (sharedBytes <= maxDynamicSharedBytes) return undefined;
  const limit = staticSharedBytes + maxDynamicSharedBytes;
  const sum = `${formatCount(staticSharedBytes)} static + ${formatCount(sharedBytes)} dynamic = ${formatCount(staticSharedBytes + sharedBytes)} bytes`;
  return [
    INVALID,
    `its shared memory is ${sum}, and a block may have ${formatCount(limit)} (${formatBytes(limit)}) on ${device.name}`,
    `${words.sharedBytes} can be at most ${formatCount(maxDynamicSharedBytes)} for this kernel.`,
  ];
}

function badCluster({ clustered, cluster, grid }: Geometry, { device }: Entry): Refusal | undefined {
  if (!clustered) return undefined;
  if (!device.attribute("CLUSTER_LAUNCH")) {
    return [
      "CUDA_ERROR_NOT_SUPPORTED",
      `${device.name} has no clusters`,
      "They need a GPU of compute capability 9.0 or later.",
    ];
  }
  const code = "CUDA_ERROR_INVALID_CLUSTER_SIZE";
  if (cluster.count > LARGEST_CLUSTER) {
    return [
      code,
      `a cluster of ${product(cluster)} blocks is past the limit of ${LARGEST_CLUSTER}`,
      `${PORTABLE_CLUSTER} works on every GPU that has clusters.`,
    ];
  }
  const axis = AXES.find((one) => grid[one] % cluster[one] !== 0);
  return (
    axis && [
      code,
      `grid.${axis} is ${formatCount(grid[axis])}, which is no multiple of cluster.${axis}, ${cluster[axis]}`,
      "A grid is made of whole clusters.",
    ]
  );
}

function notResident({ cooperative, grid, block, sharedBytes }: Geometry, entry: Entry): Refusal | undefined {
  if (!cooperative) return undefined;
  const { device } = entry;
  if (!device.attribute("COOPERATIVE_LAUNCH")) {
    return [
      "CUDA_ERROR_NOT_SUPPORTED",
      `${device.name} has no cooperative launches`,
      "Split the kernel where it synchronises the grid.",
    ];
  }
  const [each, multiprocessors] = [
    entry.blocksPerMultiprocessor(block.count, sharedBytes),
    device.attribute("MULTIPROCESSOR_COUNT"),
  ];
  if (grid.count <= each * multiprocessors) return undefined;
  return [
    "CUDA_ERROR_COOPERATIVE_LAUNCH_TOO_LARGE",
    `all ${product(grid)} blocks of a cooperative launch must be resident, and ${device.name} holds ${each} × ${plural(multiprocessors, "multiprocessor")} = ${formatCount(each * multiprocessors)}`,
    "Launch at most that many, and let each loop over its share.",
  ];
}

const RULES = [
  zeroExtent,
  blockTooLarge,
  axisTooLong,
  pastLaunchBounds,
  tooManyRegisters,
  tooMuchShared,
  badCluster,
  notResident,
];

/** Why the driver would refuse this launch, with the arithmetic; undefined if it would not. */
export function launchRefusal(
  geometry: Geometry,
  entry: Entry,
  language: keyof typeof WORDS,
): Refusal | undefined {
  for (const rule of RULES) {
    const refusal = rule(geometry, entry, WORDS[language]);
    if (refusal) return refusal;
  }
  return undefined;
}

/** As `launchRefusal`, as an error. */
export function diagnoseLaunch(geometry: Geometry, entry: Entry): CudaError | undefined {
  const [code, problem, remedy] = launchRefusal(geometry, entry, "typescript") ?? [];
  return (
    code &&
    new CudaError(
      code,
      "cuLaunchKernel",
      `${entry.signature.name} cannot be launched: ${problem}\n  ${remedy}`,
    )
  );
}

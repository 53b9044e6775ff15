// Whole kernels that are held to a GPU's results: those that stress the simulator, and the corpus of ordinary ones.
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { CU } from "../../../kernel/driver/index.ts";
import { packageRoot } from "../../../kernel/support/paths.ts";
import { compilePtx } from "../../support/ptx.ts";
import { bytesOf, type ImageArgument, type Run } from "./device.ts";
import type { Tolerance } from "./forms.ts";
import { seededRandom } from "./operands.ts";
import { digest } from "./recording.ts";

export interface KernelCase extends Run {
  name: string;
  /** Under test/fixtures. */
  file: string;
  /** For buffers of floats. Without one, every bit has to match. */
  tolerance?: Tolerance;
}

export const sourceOf = (file: string) => readFileSync(join(packageRoot, "test/fixtures", file), "utf8");

/** PTX without its line information, and with roundings pinned so that the assembler fuses nothing. */
export function pinnedPtx(file: string): string {
  return compilePtx(sourceOf(file), ["--device-int128"])
    .replace(/^\s*\.(loc|file)\s.*$/gm, "")
    .replace(/\.section\s+\.debug_str\s*\{[^}]*\}/, "")
    .replace(/\b(add|sub|mul)((\.ftz)?(\.sat)?\.(f32|f64|b?f16(x2)?))\b/g, (whole, name, rest, ...more) =>
      more.at(-1)[more.at(-2) - 1] === "." ? whole : `${name}.rn${rest}`,
    );
}

export function inputsOf({ file, grid, block, args }: KernelCase): string {
  const data = args.map((argument) => Object.values(argument)[0]).map((value) => value.texels ?? value);
  return digest([sourceOf(file), `${grid} ${block}`, ...data.map(bytesOf)]);
}

function uniform(seed: string, length: number, low: number, high: number): Float32Array {
  const random = seededRandom(seed);
  return Float32Array.from({ length }, () => low + (high - low) * random());
}

function kernels(
  file: string,
  entries: string,
  run: Omit<KernelCase, "name" | "file" | "entry">,
): KernelCase[] {
  return entries
    .split(" ")
    .map((entry) => ({ name: `${file} ${entry}`, file: `simulator/${file}.cu`, entry, ...run }));
}

const buffers = (...views: ArrayBufferView[]) => views.map((buffer) => ({ buffer }));
const ON_INTEGERS = {
  grid: [4],
  block: [128],
  args: buffers(Int32Array.from(uniform("integers", 512, 0, 1000)), new Int32Array(512)),
};
const onFloats = (out: ArrayBufferView) => ({
  grid: [1],
  block: [128],
  args: buffers(uniform("floats", 128, -8, 8), out),
});
const onMatrices = (out: ArrayBufferView) => ({
  grid: [1],
  block: [128],
  args: buffers(uniform("a", 2048, -9, 9), uniform("b", 2048, -9, 9), out),
});

const FORMATS = {
  float: [CU.CU_AD_FORMAT_FLOAT, (count: number) => uniform("texels", count, 0, 1)],
  half: [CU.CU_AD_FORMAT_HALF, (count: number) => Uint16Array.from(uniform("texels", count, 0x2000, 0x3c00))],
  uint8: [
    CU.CU_AD_FORMAT_UNSIGNED_INT8,
    (count: number) => Uint8Array.from(uniform("texels", count, 0, 256)),
  ],
  int8: [CU.CU_AD_FORMAT_SIGNED_INT8, (count: number) => Int8Array.from(uniform("texels", count, -129, 128))],
  uint16: [
    CU.CU_AD_FORMAT_UNSIGNED_INT16,
    (count: number) => Uint16Array.from(uniform("texels", count, 0, 65536)),
  ],
  int16: [
    CU.CU_AD_FORMAT_SIGNED_INT16,
    (count: number) => Int16Array.from(uniform("texels", count, -32768, 32768)),
  ],
  int32: [
    CU.CU_AD_FORMAT_SIGNED_INT32,
    (count: number) => Int32Array.from(uniform("texels", count, -2e9, 2e9)),
  ],
} as const;

function image(
  format: keyof typeof FORMATS,
  channels: number,
  size: number[],
  layout: ImageArgument["layout"],
): ImageArgument {
  const [code, texels] = FORMATS[format];
  return {
    format: code,
    channels,
    size,
    layout,
    texels: texels(size.reduce((count, extent) => count * (extent || 1), channels)),
  };
}

const ADDRESS_MODES = ["wrap", "clamp", "mirror", "border"];

/** `options` may name an address mode, and `linear`, `normalized` and `integer`. */
function sampled(entry: string, texels: ImageArgument, options: string): KernelCase {
  const has = (option: string) => options.split(" ").includes(option);
  const flags =
    (has("normalized") ? CU.CU_TRSF_NORMALIZED_COORDINATES : 0) |
    (has("integer") ? CU.CU_TRSF_READ_AS_INTEGER : 0);
  const texture = {
    ...texels,
    flags,
    addressMode: ADDRESS_MODES.some(has) ? ADDRESS_MODES.findIndex(has) : undefined,
    filterMode: Number(has("linear")),
    borderColor: has("border") ? [0.25, 0.5, 0.75, 1] : undefined,
  };
  // Half of the positions are multiples of a quarter texel, where rounding decides.
  const positions = uniform(options, 4 * 256, -0.6, 1.6).map((position, index) => {
    const extent = texels.size[index % 4] || 1;
    const inTexels = index < 512 ? Math.round(position * extent * 4) / 4 : position * extent;
    return has("normalized") ? inTexels / extent : inTexels;
  });
  const results = has("integer") ? new Int32Array(4 * 256) : new Float32Array(4 * 256);
  const [run] = kernels("textures", entry, {
    grid: [2],
    block: [128],
    args: [{ image: texture }, ...buffers(positions, results)],
  });
  const name = `${run.name} ${texels.layout} ${texels.size.join("x")} format ${texels.format} x${texels.channels} ${options}`;
  // The weights match, but the last bits of the sum do not always: those of a float, or of 16 bits.
  const absolute = texels.format === CU.CU_AD_FORMAT_FLOAT ? 2 ** -24 : 2 ** -13;
  return { ...run, name, tolerance: has("linear") ? { absolute } : undefined };
}

const TEXTURES = [
  ...ADDRESS_MODES.flatMap((mode) =>
    ["point", "linear", "point normalized", "linear normalized"].map((options) =>
      sampled("sample2", image("float", 4, [12, 7], "array"), `${mode} ${options}`),
    ),
  ),
  ...(["half", "uint8", "int8", "uint16", "int16"] as const).flatMap((format) =>
    ["point", "linear"].map((filter) => sampled("sample2", image(format, 4, [8, 5], "pitch"), filter)),
  ),
  ...(["uint8", "int16", "int32"] as const).flatMap((format) => [
    sampled("integers2", image(format, 2, [16, 5], "pitch"), "integer"),
    sampled("fetch", image(format, 4, [50], "linear"), "integer"),
  ]),
  sampled("fetch", image("float", 1, [50], "linear"), "integer"),
  sampled("sample2", image("float", 1, [8, 5], "pitch"), "point"),
  sampled("sample2", image("float", 2, [8, 5], "pitch"), "point border"),
  sampled("sample1", image("float", 4, [10], "array"), "linear"),
  sampled("sample1", image("float", 4, [10], "array"), "linear normalized wrap"),
  sampled("sample3", image("float", 4, [5, 4, 3], "array"), "point"),
  sampled("sample3", image("float", 4, [5, 4, 3], "array"), "linear normalized mirror"),
  sampled("level2", image("float", 4, [12, 7], "array"), "linear"),
  sampled("shifted2", image("float", 4, [12, 7], "array"), "point"),
  sampled("gradient2", image("float", 4, [12, 7], "array"), "point"),
  sampled("sizes", image("float", 4, [5, 4, 3], "array"), "point"),
  sampled("gather2", image("float", 4, [12, 7], "array"), "point"),
  sampled("layered1", image("float", 4, [6, 0, 4], "layered"), "point"),
  sampled("layered2", image("float", 4, [6, 5, 4], "layered"), "linear"),
  ...kernels("textures", "surface2", {
    grid: [1],
    block: [16, 8],
    args: [{ image: image("uint8", 4, [16, 8], "surface") }, ...buffers(new Uint32Array(512))],
  }),
  ...kernels("textures", "surface3", {
    grid: [1],
    block: [4, 4, 3],
    args: [{ image: image("float", 2, [4, 4, 3], "surface") }, ...buffers(new Float32Array(96))],
  }),
];

export const KERNELS: KernelCase[] = [
  ...kernels(
    "programs",
    "recursion local_sort function_pointers virtual_calls linked_list structs_by_value",
    ON_INTEGERS,
  ),
  ...kernels("programs", "barrier_in_call tangled_loops volatile_reduction divergent_shuffles", ON_INTEGERS),
  ...kernels("programs", "initialized_variables wide_integers", ON_INTEGERS),
  // The math library starts from approximate instructions.
  ...kernels("programs", "single_math", {
    ...onFloats(new Float32Array(2048)),
    tolerance: { relative: 2 ** -21 },
  }),
  ...kernels("programs", "double_math", {
    ...onFloats(new Float64Array(2048)),
    tolerance: { relative: 2 ** -51 },
  }),
  ...kernels("programs", "half_math", onFloats(new Float32Array(256))),
  ...kernels("cub", "reduce scan radix_sort merge_sort histogram transposing_load warps", {
    ...ON_INTEGERS,
    grid: [1],
  }),
  ...kernels(
    "matrices",
    "half_rows half_columns half_tall half_wide bfloat tensor_float",
    onMatrices(uniform("c", 4096, -9, 9)),
  ),
  ...kernels("matrices", "half_sums", onMatrices(new Uint16Array(4096))),
  ...kernels(
    "matrices",
    "doubles",
    onMatrices(Float64Array.from(uniform("c", 4096, -9, 9), (value) => value / 3)),
  ),
  ...kernels("matrices", "bytes", onMatrices(Int32Array.from(uniform("c", 4096, -99, 99)))),
  ...kernels("matrices", "accumulator_layout inline_mma small_mma", onMatrices(new Float32Array(2048))),
  ...TEXTURES,
  ...kernels(
    "cooperation",
    "tiles large_tiles partitions pipeline_primitives staged_pipeline group_copy",
    ON_INTEGERS,
  ),
  ...kernels(
    "cooperation",
    "named_barriers chain_backwards spin_lock barrier_copy barrier_dropout barrier_by_hand",
    ON_INTEGERS,
  ),
  ...kernels("cooperation", "grid_steps", { ...ON_INTEGERS, cooperative: true }),
];

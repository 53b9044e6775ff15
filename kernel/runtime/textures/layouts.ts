import type { DeviceAttributeName } from "../../driver/index.ts";
import type { DeviceFacts } from "../../ledger/index.ts";
import { formatCount } from "../../support/format.ts";
import { type Texels, textureRefusal } from "./texels.ts";

// The limits of each layout. The driver answers them all with "invalid value", so they are tested here.

export type TextureLayout = "linear" | "pitch2d" | "array";

const ARRAY_LIMITS: DeviceAttributeName[][] = [
  ["MAXIMUM_TEXTURE1D_WIDTH"],
  ["MAXIMUM_TEXTURE2D_WIDTH", "MAXIMUM_TEXTURE2D_HEIGHT"],
  ["MAXIMUM_TEXTURE3D_WIDTH", "MAXIMUM_TEXTURE3D_HEIGHT", "MAXIMUM_TEXTURE3D_DEPTH"],
];
const PITCH2D_LIMITS: DeviceAttributeName[] = [
  "MAXIMUM_TEXTURE2D_LINEAR_WIDTH",
  "MAXIMUM_TEXTURE2D_LINEAR_HEIGHT",
];

function times(numbers: readonly number[]): string {
  return numbers.map(formatCount).join(" × ");
}

function sizeProblem(
  { shape }: Texels,
  device: DeviceFacts,
  names: DeviceAttributeName[],
): string | undefined {
  const [size, limits] = [shape.toReversed(), names.map((name) => device.attribute(name))];
  if (size.every((length, axis) => length <= limits[axis])) return undefined;
  return `It is ${times(size)} texels, width first, and the limit on ${device.name} is ${times(limits)}.`;
}

function startProblem({ region }: Texels, device: DeviceFacts): string | undefined {
  const alignment = device.attribute("TEXTURE_ALIGNMENT");
  const excess = region.address % BigInt(alignment);
  if (excess === 0n) return undefined;
  return `It must start at a multiple of ${alignment} bytes, but this view starts ${excess} past one.`;
}

/** Bytes from one row of texels to the next, unless the array's padding falls elsewhere. */
export function rowPitchOf({ region: { layout }, shape, bytes }: Texels): number | undefined {
  const rowBytes = (shape.at(-1) ?? 1) * bytes;
  if (layout.rowBytes === rowBytes) return layout.pitch;
  return layout.padded ? undefined : rowBytes;
}

const ROWS_DIFFER =
  "Its padded rows are not rows of texels: if its last axis is channels, say so with `channels`.";

const PROBLEMS: Record<TextureLayout, (texels: Texels, device: DeviceFacts) => string | undefined> = {
  linear(texels, device) {
    const { region, format, channels, bytes, count } = texels;
    if (region.layout.padded) return "It is pitched, so its texels are not one run.";
    const limit = device.ledger.call(
      undefined,
      "cuDeviceGetTexture1DLinearMaxWidth",
      format,
      channels,
      device.ordinal,
    );
    if (count <= limit) return startProblem(texels, device);
    const power = Number.isInteger(Math.log2(limit)) ? ` (2^${Math.log2(limit)})` : "";
    return (
      `${formatCount(count * bytes)} bytes ÷ ${bytes} per texel = ${formatCount(count)} texels, ` +
      `and the limit for linear memory on ${device.name} is ${formatCount(limit)}${power}.`
    );
  },
  pitch2d(texels, device) {
    if (texels.shape.length !== 2)
      return `It needs the shape [height, width], but has [${texels.shape.join(", ")}].`;
    const pitch = rowPitchOf(texels);
    if (pitch === undefined) return ROWS_DIFFER;
    const alignment = device.attribute("TEXTURE_PITCH_ALIGNMENT");
    if (pitch % alignment !== 0) {
      return (
        `Its pitch must be a multiple of ${alignment} bytes, but its rows are ${formatCount(texels.shape[1])} × ${texels.bytes} = ` +
        `${formatCount(pitch)} bytes apart; the next multiple is ${formatCount(Math.ceil(pitch / alignment) * alignment)}.`
      );
    }
    const most = device.attribute("MAXIMUM_TEXTURE2D_LINEAR_PITCH");
    const tooWide =
      pitch > most
        ? `Its pitch is ${formatCount(pitch)} bytes, and the limit is ${formatCount(most)}.`
        : undefined;
    return sizeProblem(texels, device, PITCH2D_LIMITS) ?? tooWide ?? startProblem(texels, device);
  },
  array(texels, device) {
    const limits = ARRAY_LIMITS[texels.shape.length - 1];
    if (!limits) return `It has ${texels.shape.length} axes, and a texture at most 3 besides its channels.`;
    return rowPitchOf(texels) === undefined ? ROWS_DIFFER : sizeProblem(texels, device, limits);
  },
};

export const TEXTURE_LAYOUTS = Object.keys(PROBLEMS) as TextureLayout[];

function remedies(texels: Texels, refused: TextureLayout, device: DeviceFacts): string[] {
  const { shape, count } = texels;
  const [width, height] = PITCH2D_LIMITS.map((name) => device.attribute(name));
  const fits2d = shape.length === 2 && !sizeProblem(texels, device, PITCH2D_LIMITS);
  const lines = [
    fits2d &&
      (PROBLEMS.pitch2d(texels, device)
        ? "Allocate the array with { pitched: true }, which pads its rows."
        : 'layout: "pitch2d" fits, with no copy; read it with tex2D.'),
    refused !== "array" &&
      !PROBLEMS.array(texels, device) &&
      'layout: "array" fits; it copies the values into a CUDA array.',
    refused !== "linear" &&
      shape.length === 1 &&
      !PROBLEMS.linear(texels, device) &&
      'layout: "linear" fits; read it with tex1Dfetch.',
  ].filter((line) => line !== false);
  if (lines.length > 0 || shape.length === 2 || count > width * height) return lines;
  return [
    `A 2-D texture holds up to ${times([width, height])} texels: give the array the shape [height, width] and ` +
      'use layout: "pitch2d" (allocate with { pitched: true }) or layout: "array".',
  ];
}

/** Refuses texels that do not fit a layout, with the arithmetic and the layouts that would do. */
export function requireFit(texels: Texels, layout: TextureLayout): void {
  const { region } = texels;
  const { device } = region.resource.context;
  const problem = PROBLEMS[layout](texels, device);
  if (problem === undefined) return;
  const subject =
    region.layout === region.resource.contents ? region.describe() : `A view of ${region.describe()}`;
  throw textureRefusal(
    `${subject} cannot be a "${layout}" texture`,
    problem,
    ...remedies(texels, layout, device),
  );
}

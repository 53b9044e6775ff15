import { type DeviceMemory, offsetOf } from "../memory.ts";
import { decode, type Format, HALF, round, SINGLE } from "../numbers/formats.ts";
import type { AddressMode, Image, Texture } from "../types.ts";
import { CUBE_FACES, pointOnCube } from "./cubemap.ts";

interface TexelFormat {
  bytes: number;
  read(view: DataView, offset: number): number;
  /** What reads as 1.0, for the integers that can be read as floats. */
  scale?: number;
  /** Rounds a filtered value to the precision that the texture unit has for this format. */
  settle(value: number): number;
}

const toSteps =
  (steps: number) =>
  (value: number): number =>
    Math.round(value * steps) / steps;
const toFormat =
  (format: Format) =>
  (value: number): number =>
    round(format, value, "rna");
const [UNSIGNED, SIGNED] = [toSteps(65535), toSteps(32767)];

const TEXEL_FORMATS: Record<Image["format"], TexelFormat> = {
  uint8: { bytes: 1, read: (view, at) => view.getUint8(at), scale: 255, settle: UNSIGNED },
  int8: { bytes: 1, read: (view, at) => view.getInt8(at), scale: 127, settle: SIGNED },
  uint16: { bytes: 2, read: (view, at) => view.getUint16(at, true), scale: 65535, settle: UNSIGNED },
  int16: { bytes: 2, read: (view, at) => view.getInt16(at, true), scale: 32767, settle: SIGNED },
  uint32: { bytes: 4, read: (view, at) => view.getUint32(at, true), settle: Math.round },
  int32: { bytes: 4, read: (view, at) => view.getInt32(at, true), settle: Math.round },
  float16: { bytes: 2, read: (view, at) => decode(HALF, view.getUint16(at, true)), settle: toFormat(HALF) },
  float32: { bytes: 4, read: (view, at) => view.getFloat32(at, true), settle: toFormat(SINGLE) },
};

export function texelBytes({ format, channels }: Image): number {
  return TEXEL_FORMATS[format].bytes * channels;
}

const modulo = (value: number, period: number): number => ((value % period) + period) % period;

/** Brings an index into `0 … size - 1`; -1 stands for the border. */
const ADDRESSING: Record<AddressMode, (index: number, size: number) => number> = {
  clamp: (index, size) => Math.min(Math.max(index, 0), size - 1),
  border: (index, size) => (index >= 0 && index < size ? index : -1),
  wrap: modulo,
  mirror: (index, size) => Math.min(modulo(index, 2 * size), modulo(-1 - index, 2 * size)),
};

/** Filtering weights have eight fractional bits. */
const WEIGHT_STEPS = 256;
/** A normalised coordinate is cut to this many steps before it is scaled. */
const NORMALIZED_STEPS = 2 ** 21;
/** By the number of dimensions. */
const SPLIT_ORDER = [[], [0], [0, 1], [2, 0, 1]];
const FARTHEST = 2 ** 40;

/** What one texture instruction asks for. Its fields are reused from call to call. */
export interface Request {
  /** How many coordinates are filtered: a layer is not one. */
  dimensions: number;
  /** Whether they are texel indices, and not positions. */
  integral: boolean;
  /** Whether they are a direction from the centre of a cube map. */
  cube: boolean;
  coordinates: number[];
  offsets: number[];
  layer: number;
}

/** Reads one texture as the texture unit does. */
export class Sampler {
  /** Whether results are floats; otherwise they are integers. */
  readonly givesFloats: boolean;
  /** Hears of each channel of a texel that it reads. */
  onRead: ((offset: number, bytes: number) => void) | undefined;
  private readonly texture: Texture;
  private readonly format: TexelFormat;
  private readonly view: DataView;
  private readonly start: number;
  private readonly sizes: number[];
  private readonly strides: number[];
  private readonly modes: AddressMode[];
  /** For each axis, the byte offsets of the two neighbours (NaN in the border) and the weight of the second. */
  private readonly axes = [0, 1, 2].map(() => ({ near: 0, far: 0, weight: 0 }));

  constructor(texture: Texture, memory: DeviceMemory) {
    const { format, width, height, depth, pitch, linear, normalizedCoords } = texture;
    this.texture = texture;
    this.format = TEXEL_FORMATS[format];
    this.givesFloats = format.startsWith("float") || (texture.readAsFloat && this.format.scale !== undefined);
    this.view = memory.view;
    this.start = offsetOf(texture.address);
    this.sizes = [width, height, depth];
    this.strides = [texelBytes(texture), pitch, pitch * height];
    // Wrapping and mirroring need normalised coordinates.
    this.modes = texture.addressModes.map((mode) =>
      linear ? "border" : normalizedCoords || mode === "border" ? mode : "clamp",
    );
  }

  private channel(offset: number, channel: number): number {
    const { texture, format } = this;
    if (Number.isNaN(offset)) return texture.linear ? 0 : (texture.borderColor?.[channel] ?? 0);
    this.onRead?.(offset + channel * format.bytes, format.bytes);
    const value = format.read(this.view, offset + channel * format.bytes);
    return this.givesFloats && format.scale ? Math.max(value / format.scale, -1) : value;
  }

  private offsetAlong(axis: number, index: number): number {
    const inside = ADDRESSING[this.modes[axis]](index, this.sizes[axis]);
    return inside < 0 ? Number.NaN : inside * this.strides[axis];
  }

  /** A cube map is a layered 2-D texture with six layers for each cube. */
  private onFace(request: Request): Request {
    const { face, across, down } = pointOnCube(request.coordinates);
    const cube = Math.min(request.layer, Math.ceil(this.sizes[2] / CUBE_FACES) - 1);
    return { ...request, dimensions: 2, coordinates: [across, down], layer: cube * CUBE_FACES + face };
  }

  /** Fills in `axes`, and returns the offset of the layer. */
  private aim(
    { dimensions, integral, cube, coordinates, offsets, layer }: Request,
    filtered: boolean,
  ): number {
    const scales = cube || (this.texture.normalizedCoords && !this.texture.linear && !integral);
    for (let axis = 0; axis < dimensions; axis++) {
      const given = coordinates[axis] || 0;
      const scaled = scales
        ? (Math.floor(given * NORMALIZED_STEPS) / NORMALIZED_STEPS) * this.sizes[axis]
        : given;
      const position = Math.min(Math.max(scaled, -FARTHEST), FARTHEST) + offsets[axis];
      const fixed = filtered
        ? Math.round((position - 0.5) * WEIGHT_STEPS) / WEIGHT_STEPS
        : Math.floor(position);
      const index = Math.floor(fixed);
      const target = this.axes[axis];
      target.weight = fixed - index;
      target.near = this.offsetAlong(axis, index);
      if (filtered) target.far = this.offsetAlong(axis, index + 1);
    }
    return this.start + Math.min(layer, this.sizes[2] - 1) * this.strides[2];
  }

  /**
   * `share`, in weight steps, is split between the two neighbours along each axis of `order` in turn.
   * A tie goes to the far neighbour along the last axis only on the far side of the one before.
   */
  private blend(
    order: number[],
    depth: number,
    offset: number,
    channel: number,
    share: number,
    isFar: boolean,
  ): number {
    if (share === 0) return 0;
    if (depth === order.length) return (share / WEIGHT_STEPS) * this.channel(offset, channel);
    const { near, far, weight } = this.axes[order[depth]];
    const farShare =
      isFar || depth < order.length - 1 ? Math.round(share * weight) : -Math.round(-share * weight);
    const first = this.blend(order, depth + 1, offset + near, channel, share - farShare, false);
    return farShare === 0
      ? first
      : first + this.blend(order, depth + 1, offset + far, channel, farShare, true);
  }

  sample(given: Request, results: number[]): void {
    const request = given.cube ? this.onFace(given) : given;
    const { filter, linear, channels } = this.texture;
    const filtered = filter === "linear" && this.givesFloats && !linear && !request.integral;
    const order = SPLIT_ORDER[request.dimensions];
    const base = this.aim(request, filtered);
    let nearest = base;
    for (const axis of order) nearest += this.axes[axis].near;
    for (let channel = 0; channel < 4; channel++) {
      if (channel >= channels) results[channel] = 0;
      else if (!filtered) results[channel] = this.channel(nearest, channel);
      else results[channel] = this.format.settle(this.blend(order, 0, base, channel, WEIGHT_STEPS, true));
    }
  }

  /** One channel of the four texels that filtering would blend, anticlockwise from the lower left. */
  gather(request: Request, channel: number, results: number[]): void {
    const base = this.aim(request.cube ? this.onFace(request) : request, true);
    const [x, y] = this.axes;
    for (const [index, offset] of [
      x.near + y.far,
      x.far + y.far,
      x.far + y.near,
      x.near + y.near,
    ].entries()) {
      results[index] = channel < this.texture.channels ? this.channel(base + offset, channel) : 0;
    }
  }
}

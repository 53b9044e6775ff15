import { finiteNumber, keyOf, show, wholeNumber } from "../../support/validate.ts";
import { allocateRaw } from "./convert.ts";
import type { Category, Member, TypedArray, TypeInfo } from "./dtypes.ts";
import { accessorOf, partOf, viewOf } from "./elements.ts";

// The values are a promise to users: nothing in this file may change what a seed gives.

export interface RandomRange {
  /** A whole number; 0 by default. */
  seed?: number;
  /** `"uniform"` by default. `"normal"` needs a dtype of floats. */
  distribution?: "uniform" | "normal";
  /** The least value; 0 by default. */
  low?: number | bigint;
  /** Values stay below this; 1 by default. Without it, integers are 0 or 1. */
  high?: number | bigint;
  /** The mean of normal values; 0 by default. */
  mean?: number;
  /** The standard deviation of normal values; 1 by default. */
  std?: number;
}

export const RANDOM_OPTIONS = ["seed", "distribution", "low", "high", "mean", "std"] as const;

/** Gives 32 bits at a time. */
type Bits = () => number;
type Draw = (view: DataView, at: number) => void;

/** Doty-Humphrey's small fast counting generator, sfc32. */
function generator(seed: number): Bits {
  const state = Int32Array.of(0, seed % 2 ** 32, Math.floor(seed / 2 ** 32), 1);
  const next = (): number => {
    const result = (state[0] + state[1] + state[3]++) | 0;
    state[0] = state[1] ^ (state[1] >>> 9);
    state[1] = state[2] + (state[2] << 3);
    state[2] = ((state[2] << 21) | (state[2] >>> 11)) + result;
    return result >>> 0;
  };
  for (let i = 0; i < 12; i++) next();
  return next;
}

/** In [0, 1), with 53 bits. */
function fraction(next: Bits): number {
  return ((next() >>> 5) * 2 ** 26 + (next() >>> 6)) / 2 ** 53;
}

function emptyRange(type: TypeInfo, low: unknown, high: unknown): RangeError {
  return new RangeError(`No ${type.name} is at least low (${low}) and below high (${high})`);
}

const MOST_REDRAWS = 1000;

function drawFloats(type: TypeInfo, range: RandomRange, next: Bits): Draw {
  const bound = (value: unknown, name: string): number =>
    finiteNumber(typeof value === "bigint" ? Number(value) : value, name);
  const [low, high] = [bound(range.low ?? 0, "low"), bound(range.high ?? 1, "high")];
  if (low >= high) throw emptyRange(type, low, high);
  const { get, set } = accessorOf(type);
  return (view, at) => {
    // Rounding to the dtype can leave the range.
    for (let tries = 0; tries < MOST_REDRAWS; tries++) {
      const share = fraction(next);
      set(view, at, low * (1 - share) + high * share);
      const value = get(view, at);
      if (value >= low && value < high) return;
    }
    throw emptyRange(type, low, high);
  };
}

function drawIntegers(type: TypeInfo, range: RandomRange, next: Bits): Draw {
  const [least, greatest] = type.range as [bigint, bigint];
  const bound = (value: unknown, name: string, most: bigint): bigint => {
    if (typeof value !== "bigint") finiteNumber(value, name);
    const whole = typeof value === "bigint" || Number.isInteger(value) ? BigInt(value as number) : undefined;
    if (whole !== undefined && whole >= least && whole <= most) return whole;
    throw new RangeError(
      `${name} must be a whole number from ${least} to ${most}, for ${type.name}, but is ${show(value)}`,
    );
  };
  const [low, high] = [bound(range.low ?? 0, "low", greatest), bound(range.high ?? 2, "high", greatest + 1n)];
  if (low >= high) throw emptyRange(type, low, range.high ?? 1);
  const { set } = accessorOf(type);
  if (type.bytes < 8) {
    const [first, count] = [Number(low), Number(high - low)];
    return (view, at) => set(view, at, first + Math.floor(fraction(next) * count));
  }
  const bits96 = (): bigint => (BigInt(next()) << 64n) | (BigInt(next()) << 32n) | BigInt(next());
  return (view, at) => set(view, at, low + ((bits96() * (high - low)) >> 96n));
}

/** Just above 2 · √(2/e), the height of the region that `standardNormal` accepts. */
const RATIO_HEIGHT = 1.7156;

/**
 * Kinderman and Monahan's ratio of uniforms. The value is a quotient, so its bits do not depend on how an engine
 * rounds logarithms.
 */
function standardNormal(next: Bits): number {
  for (;;) {
    const u = 1 - fraction(next);
    const x = (RATIO_HEIGHT * (fraction(next) - 0.5)) / u;
    if (x * x <= -4 * Math.log(u)) return x;
  }
}

function drawNormal(type: TypeInfo, range: RandomRange, next: Bits): Draw {
  const [mean, std] = [finiteNumber(range.mean ?? 0, "mean"), finiteNumber(range.std ?? 1, "std")];
  if (std < 0) throw new RangeError(`std must be at least 0, but is ${std}`);
  const { set } = accessorOf(type);
  return (view, at) => set(view, at, mean + std * standardNormal(next));
}

function refuseNormal({ name }: TypeInfo): never {
  throw new TypeError(`Normal values need a dtype of floats, such as float32, not ${name}`);
}

type Drawer = (type: TypeInfo, range: RandomRange, next: Bits) => Draw;

function drawerOf({ category }: TypeInfo, { distribution }: RandomRange): Drawer {
  return DISTRIBUTIONS[distribution ?? "uniform"].draws[category];
}

function drawParts(parts: readonly Omit<Member, "name">[], range: RandomRange, next: Bits): Draw {
  const draws = parts.map(({ type }) => drawerOf(type, range)(type, range, next));
  return (view, at) => {
    parts.forEach(({ type, offset, length = 1 }, index) => {
      for (let i = 0; i < length; i++) draws[index](view, at + offset + i * type.bytes);
    });
  };
}

const UNIFORM: Record<Category, Drawer> = {
  float: drawFloats,
  half: drawFloats,
  integer: drawIntegers,
  bool: (type, _range, next) => drawIntegers(type, {}, next),
  complex: (type, range, next) => drawParts([{ type: partOf(type), offset: 0, length: 2 }], range, next),
  struct: ({ members = [] }, range, next) => drawParts(members, range, next),
};

const DISTRIBUTIONS = {
  uniform: { draws: UNIFORM, takes: "low and high", refuses: ["mean", "std"] },
  normal: {
    draws: { ...UNIFORM, float: drawNormal, half: drawNormal, integer: refuseNormal, bool: refuseNormal },
    takes: "mean and std",
    refuses: ["low", "high"],
  },
} as const;

/** Gives the next `count` elements of a seed's series, as they lie in memory. */
export function randomValues(type: TypeInfo, range: RandomRange): (count: number) => TypedArray {
  const distribution = keyOf(range.distribution ?? "uniform", "distribution", DISTRIBUTIONS);
  const { takes, refuses } = DISTRIBUTIONS[distribution];
  const stray = refuses.find((option) => range[option] !== undefined);
  if (stray) {
    const other = distribution === "normal" ? "uniform" : "normal";
    throw new TypeError(`${distribution} values take ${takes}; ${stray} is for { distribution: "${other}" }`);
  }
  const draw = drawerOf(type, range)(type, range, generator(wholeNumber(range.seed ?? 0, "seed")));
  return (count) => {
    const raw = allocateRaw(type, count);
    const view = viewOf(raw);
    for (let i = 0; i < count; i++) draw(view, i * type.bytes);
    return raw;
  };
}

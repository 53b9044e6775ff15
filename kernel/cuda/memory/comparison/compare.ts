import type { TypeInfo } from "../dtypes.ts";
import type { Side } from "./sides.ts";

export interface Tolerance {
  /** Relative to the expected value: by default 1e-5, 1e-3 for float16, 1e-2 for bfloat16, 0 for integers. */
  rtol?: number;
  /** Absolute: by default 1e-8, 1e-5 for half types, 0 for integers. */
  atol?: number;
  /** Whether NaN matches NaN. False by default. */
  equalNan?: boolean;
}

type Bounds = { rtol: number; atol: number };

/** How two sides differ. */
export interface Mismatches {
  count: number;
  /** 1 for each element that differs. */
  mask: Uint8Array;
  /** The number that is furthest beyond its tolerance. */
  worst: { index: number; lane: number; error: number };
}

const LOOSE: Record<string, Bounds> = {
  bfloat16: { rtol: 1e-2, atol: 1e-5 },
  float16: { rtol: 1e-3, atol: 1e-5 },
};

function defaultTolerance(types: (TypeInfo | undefined)[]): Bounds {
  const known = types.filter((type) => type !== undefined);
  const loose = Object.keys(LOOSE).find((name) => known.some((type) => type.name === name));
  if (loose) return LOOSE[loose];
  return known.length > 0 && known.every((type) => type.range)
    ? { rtol: 0, atol: 0 }
    : { rtol: 1e-5, atol: 1e-8 };
}

function difference(a: number | bigint, b: number | bigint): number {
  const whole = (x: number | bigint): boolean => typeof x === "bigint" || Number.isInteger(x);
  if ((typeof a === "bigint" || typeof b === "bigint") && whole(a) && whole(b))
    return Math.abs(Number(BigInt(a) - BigInt(b)));
  return a === b ? 0 : Math.abs(Number(a) - Number(b));
}

/** Two sides of one shape. A lane is one of the numbers that make up an element. */
export class Comparison {
  readonly actual: Side;
  readonly expected: Side;
  readonly given: Tolerance;
  /** By lane. */
  readonly bounds: Bounds[];
  /** In elements. */
  readonly length: number;
  readonly #lanes: number;
  /** Zero if `expected` is one value for all. */
  readonly #stride: number;
  readonly #complex: boolean;

  constructor(actual: Side, expected: Side, given: Tolerance) {
    this.actual = actual;
    this.expected = expected;
    this.given = given;
    this.bounds = actual.laneTypes.map((type, lane) => {
      const defaults = defaultTolerance([type, expected.laneTypes[lane]]);
      return { rtol: given.rtol ?? defaults.rtol, atol: given.atol ?? defaults.atol };
    });
    this.#lanes = this.bounds.length;
    this.#stride = expected.shape.length === 0 ? 0 : this.#lanes;
    this.#complex = actual.type?.category === "complex";
    this.length = actual.numbers.length / this.#lanes;
  }

  got(index: number, lane: number): number | bigint {
    return this.actual.numbers[index * this.#lanes + lane];
  }

  wanted(index: number, lane: number): number | bigint {
    return this.expected.numbers[index * this.#stride + lane];
  }

  /** What `rtol` is relative to. */
  size(index: number, lane: number): number {
    return this.#complex
      ? Math.hypot(Number(this.wanted(index, 0)), Number(this.wanted(index, 1)))
      : Math.abs(Number(this.wanted(index, lane)));
  }

  error(index: number, lane: number): number {
    return difference(this.got(index, lane), this.wanted(index, lane));
  }

  /** How far a number is beyond its tolerance. At most 0 if it passes. */
  excess(index: number, lane: number): number {
    const error = this.error(index, lane);
    if (error === 0) return 0;
    if (Number.isFinite(error)) {
      const { rtol, atol } = this.bounds[lane];
      const size = this.size(index, lane);
      // A complex number's other part may be NaN, and is judged on its own.
      return error - (atol + (Number.isNaN(size) ? 0 : rtol * size));
    }
    const areNan = Number.isNaN(this.got(index, lane)) && Number.isNaN(this.wanted(index, lane));
    return areNan && this.given.equalNan ? 0 : Number.POSITIVE_INFINITY;
  }

  /** Undefined if every element passes. */
  mismatches(): Mismatches | undefined {
    const [length, lanes] = [this.length, this.#lanes];
    let found: Mismatches | undefined;
    let most = 0;
    for (let index = 0; index < length; index++) {
      for (let lane = 0; lane < lanes; lane++) {
        const excess = this.excess(index, lane);
        if (excess <= 0) continue;
        found ??= { count: 0, mask: new Uint8Array(length), worst: { index, lane, error: 0 } };
        found.count += 1 - found.mask[index];
        found.mask[index] = 1;
        if (excess <= most) continue;
        most = excess;
        found.worst = { index, lane, error: this.error(index, lane) };
      }
    }
    return found;
  }
}

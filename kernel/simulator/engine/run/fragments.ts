// How a warp's registers hold a matrix, and the product of such matrices.

import { floatValue } from "../../../ptx/index.ts";
import { WARP_SIZE } from "../layout.ts";
import { fma } from "../numbers/exact.ts";
import {
  BFLOAT,
  decode,
  encode,
  type Format,
  HALF,
  type Rounding,
  SINGLE,
  TENSOR_FLOAT,
} from "../numbers/formats.ts";
import { fusedDot } from "../numbers/tensor-core.ts";
import { floatBits } from "../translate/wat.ts";
import type { Mailboxes } from "./gates.ts";

export interface Element {
  bits: number;
  format?: Format;
  signed?: boolean;
}

export const ELEMENTS: Record<string, Element> = {
  f16: { bits: 16, format: HALF },
  bf16: { bits: 16, format: BFLOAT },
  tf32: { bits: 32, format: TENSOR_FLOAT },
  f32: { bits: 32, format: SINGLE },
  f64: { bits: 64 },
  s8: { bits: 8, signed: true },
  u8: { bits: 8, signed: false },
  s32: { bits: 32, signed: true },
};

export type Role = "a" | "b" | "c";
export interface Shape {
  m: number;
  n: number;
  k: number;
}

/**
 * A matrix is cut into tiles of 8 rows. Lane `l` holds a run of neighbouring elements in row `l / 4` of
 * each tile, the `l % 4`-th run. B is seen transposed, so for A and B alike a row runs along k.
 */
export class Fragment {
  readonly role: Role;
  readonly element: Element;
  readonly rows: number;
  readonly columns: number;
  readonly run: number;
  /** Where lane 0's elements lie, in the order of its registers. */
  readonly places: [row: number, column: number][] = [];

  constructor(role: Role, { m, n, k }: Shape, element: Element) {
    this.role = role;
    this.element = element;
    [this.rows, this.columns] = { a: [m, k], b: [n, k], c: [m, n] }[role];
    this.run = role === "c" ? 2 : Math.max(32 / element.bits, 1);
    const [down, across] = [this.rows / 8, this.columns / (4 * this.run)];
    for (let tile = 0; tile < down * across; tile++) {
      const [row, column] =
        role === "b" ? [Math.floor(tile / across), tile % across] : [tile % down, Math.floor(tile / down)];
      for (let index = 0; index < this.run; index++)
        this.places.push([8 * row, 4 * this.run * column + index]);
    }
  }

  /** The 32-bit words that each lane needs. */
  get words(): number {
    return (this.places.length * this.element.bits) / 32;
  }

  /** Visits each element, with where a lane holds it and its place in the matrix. */
  forEach(firstWord: number, visit: (lane: number, word: number, shift: number, at: number) => void): void {
    const { bits } = this.element;
    for (const [index, [row, column]] of this.places.entries()) {
      for (let lane = 0; lane < WARP_SIZE; lane++) {
        const at = (row + (lane >> 2)) * this.columns + column + (lane & 3) * this.run;
        visit(lane, firstWord + ((index * bits) >> 5), (index * bits) & 31, at);
      }
    }
  }

  /** The matrix, row by row. */
  read(mailboxes: Mailboxes, firstWord: number): Float64Array {
    const { bits, format, signed } = this.element;
    const matrix = new Float64Array(this.rows * this.columns);
    this.forEach(firstWord, (lane, word, shift, at) => {
      const low = mailboxes.get(lane, word);
      const top = low << (32 - bits - shift);
      if (bits === 64)
        matrix[at] = floatValue(64, (BigInt(mailboxes.get(lane, word + 1) >>> 0) << 32n) | BigInt(low >>> 0));
      else if (format) matrix[at] = decode(format, top >>> (32 - format.bits));
      else matrix[at] = signed ? top >> (32 - bits) : top >>> (32 - bits);
    });
    return matrix;
  }

  write(mailboxes: Mailboxes, matrix: Float64Array): void {
    const { bits, format } = this.element;
    this.forEach(0, (lane, word, shift, at) => {
      if (bits === 64) {
        const whole = floatBits("f64", matrix[at]);
        mailboxes.set(lane, word, Number(BigInt.asIntN(32, whole)));
        mailboxes.set(lane, word + 1, Number(whole >> 32n));
      } else {
        const value = format ? encode(format, matrix[at]) : matrix[at];
        mailboxes.set(lane, word, shift === 0 ? value : mailboxes.get(lane, word) | (value << shift));
      }
    });
  }
}

type Dot = (a: Float64Array, b: Float64Array, addend: number) => number;

function dotProduct({ bits, format }: Element, result: Element, mode: Rounding, saturates: boolean): Dot {
  if (bits === 64)
    return (a, b, addend) => a.reduce((sum, value, index) => fma(value, b[index], sum, mode), addend);
  if (format) return (a, b, addend) => fusedDot(a, b, addend, format, result.format ?? SINGLE);
  return (a, b, addend) => {
    const sum = a.reduce((total, value, index) => total + value * b[index], addend);
    return saturates ? Math.min(Math.max(sum, -(2 ** 31)), 2 ** 31 - 1) : sum;
  };
}

export interface Product {
  a: Fragment;
  b: Fragment;
  c: Fragment;
  d: Fragment;
  /** How much of k one machine instruction covers; each rounds once. */
  step: number;
  mode: Rounding;
  saturates: boolean;
}

/** The mailboxes hold A, B and C one after the other, and get D. */
export function multiplyFragments({
  a,
  b,
  c,
  d,
  step,
  mode,
  saturates,
}: Product): (lanes: number, mailboxes: Mailboxes) => void {
  const dot = dotProduct(a.element, d.element, mode, saturates);
  const depth = a.columns;
  return (_, mailboxes) => {
    const [left, right, sums] = [
      a.read(mailboxes, 0),
      b.read(mailboxes, a.words),
      c.read(mailboxes, a.words + b.words),
    ];
    for (let k = 0; k < depth; k += step) {
      const rowsOf = (matrix: Float64Array, length: number): Float64Array[] =>
        Array.from({ length }, (_, row) => matrix.subarray(row * depth + k, row * depth + k + step));
      const [rows, columns] = [rowsOf(left, a.rows), rowsOf(right, b.rows)];
      for (let at = 0; at < sums.length; at++)
        sums[at] = dot(rows[Math.floor(at / b.rows)], columns[at % b.rows], sums[at]);
    }
    d.write(mailboxes, sums);
  };
}

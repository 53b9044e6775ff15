import { floatValue } from "../../ptx/index.ts";
import { decode, FORMATS } from "../engine/numbers/formats.ts";
import type { Step, Term } from "../engine/tracer.ts";
import type { Birth } from "./non-finite.ts";
import type { MaybeTaint } from "./taint.ts";

const words = new Int32Array(2);
const single = new Float32Array(words.buffer);
const double = new Float64Array(words.buffer);

export const FLOAT_TYPE = /^(b?f16(x2)?|f32|f64)$/;

/** The value of some bits as a PTX float type. `half` picks from a packed pair. */
export function floatOf(type: string, low: number, high: number, half = 0): number {
  words[0] = low;
  words[1] = high;
  if (type === "f32") return single[0];
  return type === "f64" ? double[0] : decode(FORMATS[type], type.endsWith("x2") ? low >>> (16 * half) : low);
}

/** What a replay knows of one register. */
export interface Register {
  low: number;
  high: number;
  taint: MaybeTaint;
  birth: Birth | undefined;
  /** What set it last, and when. */
  producer: Step | undefined;
  time: number;
}

/** The registers of one running call. */
export class Registers {
  private readonly all: (Register | undefined)[] = [];

  find({ register }: Term): Register | undefined {
    return register < 0 ? undefined : this.all[register];
  }

  at(id: number): Register {
    this.all[id] ??= { low: 0, high: 0, taint: undefined, birth: undefined, producer: undefined, time: 0 };
    return this.all[id];
  }

  /** Of a predicate; undefined if the replay has not seen it set. */
  truth(term: Term): boolean | undefined {
    if (term.constant) return (term.constant.bits !== 0n) !== term.negated;
    const register = this.find(term);
    return register?.producer && (register.low !== 0) !== term.negated;
  }

  /** The low word of an integer. */
  word(term: Term): number | undefined {
    return term.constant ? Number(BigInt.asIntN(32, term.constant.bits)) : this.find(term)?.low;
  }

  /** NaN if the replay has not seen it set, so that nothing is blamed on what follows from it. */
  float(term: Term, type: string, half = 0): number {
    const register = this.find(term);
    if (register?.producer) return floatOf(type, register.low, register.high, half);
    if (!term.constant) return Number.NaN;
    const { bits, floatWidth } = term.constant;
    return floatWidth ? floatValue(floatWidth, bits) : Number(bits);
  }
}

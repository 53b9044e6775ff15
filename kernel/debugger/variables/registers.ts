import type { Binding } from "./bindings.ts";
import type { Datum } from "./memory.ts";
import type { SourceVariable } from "./scopes.ts";
import { bytesOf } from "./values.ts";

/** The two words of a register. Moves that only carry a variable past a join share one. */
interface Held {
  low: number;
  high: number;
  /** They are the variable's address, less this many bytes. */
  indirect?: number;
  /** The variable that it was assigned to, and whether that has left its scope since. */
  owner?: SourceVariable;
  isStale?: boolean;
}

function heldConstant(bits: bigint): Held {
  return { low: Number(BigInt.asIntN(32, bits)), high: Number(BigInt.asIntN(32, bits >> 32n)) };
}

/** The registers of one running call, and the variables that they have given a value. */
export class Registers {
  readonly #words: (Held | undefined)[] = [];
  readonly #variables = new Map<SourceVariable, Held>();

  set(register: number, low: number, high: number): void {
    this.#words[register] = { low, high, owner: undefined, isStale: false };
  }

  /** A copy of a register that was never set has no value either. */
  copy(register: number, source: number, isPhi: boolean): void {
    const held = this.#words[source];
    if (held && !isPhi) this.set(register, held.low, held.high);
    else this.#words[register] = held;
  }

  isTrue(register: number): boolean {
    return Boolean(this.#words[register]?.low);
  }

  /** Returns whether that set the variable, as the source sees it. */
  bind({ variable, location, register, assigns }: Binding): boolean {
    const old = this.#variables.get(variable);
    let held = register === undefined ? undefined : this.#words[register];
    if (location?.kind === "constant") held = heldConstant(location.bits);
    if (held && location?.kind === "register" && location.indirect !== undefined)
      held = { ...held, indirect: location.indirect };
    // The code carries a variable that is declared in a loop on to the next iteration, though C++ does not.
    if (!held || (!assigns && held.isStale && held.owner === variable)) {
      this.#variables.delete(variable);
      return false;
    }
    if (assigns) [held.owner, held.isStale] = [variable, false];
    this.#variables.set(variable, held);
    return held !== old && (assigns || held.low !== old?.low || held.high !== old.high);
  }

  forget(variable: SourceVariable): void {
    const held = this.#variables.get(variable);
    if (held?.owner === variable) held.isStale = true;
    this.#variables.delete(variable);
  }

  datumOf(variable: SourceVariable): Datum | undefined {
    const { type } = variable;
    const held = this.#variables.get(variable);
    if (!held) return undefined;
    const bits = (BigInt(held.high >>> 0) << 32n) | BigInt(held.low >>> 0);
    if (held.indirect !== undefined) return { type, address: bits + BigInt(held.indirect) };
    return type.bytes <= 8 ? { type, bytes: bytesOf(bits, type.bytes) } : undefined;
  }
}

import type { Instruction, PtxFunction, PtxModule } from "../../ptx/index.ts";
import { inputsOf, namesIn, resultsOf } from "../../ptx/index.ts";
import { originalCode } from "./intent.ts";

/**
 * A variable's own address is always safe to read, so the compiler moves such a load out of the `if`
 * that guards it in the source. `discarded`: every use of the value passes through a select, which can
 * drop it. `hoisted`: it was moved out of a loop, and lost its line on the way.
 */
export type Speculation = "discarded" | "hoisted" | undefined;

const HAS_EFFECT = /^(ld|ldu|atom|call|tex|suld|shfl|vote|bar|barrier)$/;

/** A function's own instructions, indexed once: an unrolled loop may have hundreds of suspect loads. */
interface Code {
  instructions: Instruction[];
  loads: Map<number, Instruction>;
  computed: Set<string>;
}

const indexed = new WeakMap<PtxFunction, Code>();

function codeOf(fn: PtxFunction): Code {
  const known = indexed.get(fn);
  if (known) return known;
  const instructions = originalCode(fn);
  const loads = instructions.filter(({ opcode }) => opcode === "ld").reverse();
  const code = {
    instructions,
    loads: new Map(loads.map((load) => [load.line, load])),
    computed: new Set(instructions.flatMap(resultsOf)),
  };
  indexed.set(fn, code);
  return code;
}

/** Whether the load at this line of the PTX may run where the source would not have read. */
export function speculationAt({ items }: PtxModule, ptxLine: number): Speculation {
  const owner = items.findLast(
    (item): item is PtxFunction => item.kind === "function" && item.line <= ptxLine,
  );
  if (!owner?.body) return undefined;
  const { instructions, loads, computed } = codeOf(owner);
  const load = loads.get(ptxLine);
  const address = load?.operands[1];
  if (!load || address?.kind !== "address") return undefined;
  if (computed.has(address.base ?? "") || load.modifiers.includes("volatile")) return undefined;
  // A thread that wrote the variable has its value in the same register, without loading it.
  const others = instructions.filter(
    ({ opcode, operands }) => opcode !== "st" || namesIn(operands[0])[0] !== address.base,
  );
  if (onlySelected(others, resultsOf(load))) return "discarded";
  return load.location?.line === 0 ? "hoisted" : undefined;
}

function onlySelected(code: readonly Instruction[], loaded: string[]): boolean {
  const carriers = new Set(loaded);
  // A Set's iterator also visits what is added on the way.
  for (const register of carriers) {
    for (const instruction of code) {
      const { opcode, modifiers, guard } = instruction;
      const results = resultsOf(instruction);
      const inputs = inputsOf(instruction);
      if (guard?.name === register) return false;
      if (!inputs.includes(register)) continue;
      const chooses =
        opcode === "selp"
          ? inputs.at(-1) !== register
          : modifiers.includes("pred") && /^(and|or)$/.test(opcode);
      if (chooses) continue;
      if (results.length === 0 || HAS_EFFECT.test(opcode)) return false;
      for (const result of results) carriers.add(result);
    }
  }
  return true;
}

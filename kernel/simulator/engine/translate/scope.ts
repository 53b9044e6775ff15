import type { Instruction, PtxFunction, Variable } from "../../../ptx/index.ts";
import {
  alignUp,
  Declarations,
  type FlatBody,
  layOut,
  namesIn,
  resultsOf,
  variableAlign,
  variableBytes,
} from "../../../ptx/index.ts";
import { FRAME, PARAMETERS } from "../layout.ts";
import type { Register } from "./code.ts";
import { elementIndex } from "./operands.ts";
import { TYPES, type ValueType, type WasmType } from "./types.ts";

/**
 * Where a variable is. `offset` counts from the start of memory for `global` and `const` (which
 * includes a kernel's parameters), of the block's shared memory, or of the function's frame.
 */
export interface Placement {
  space: "global" | "const" | "shared" | "frame";
  offset: number;
  bytes: number;
  /** Whether it was declared `.param`. */
  parameter?: boolean;
}

const FLOAT_ARITHMETIC = new Set("add sub mul fma mad div rcp sqrt rsqrt min max setp ex2 lg2".split(" "));

/** The names of one function, and its frame. */
export class Scope {
  readonly registers: Register[] = [];
  /** The end of the variables in the frame. */
  frameBytes: number = FRAME.arguments;
  localBytes = 0;
  /** Where its arguments and its `.local` variables end in the frame. */
  readonly localEnd: number;
  /** Results and parameters that are declared as registers, element by element, with their places in the frame. */
  readonly passedInRegisters: { register: Register; type: ValueType; offset: number; isResult: boolean }[] =
    [];
  /** The registers that something reads, and those whose exact bits it can see. */
  readonly consumed = new Set<string>();
  private readonly bitsSeen = new Set<string>();
  private readonly declared = new Declarations();
  /** Finding a name such as `%r12` among ranges is slow, and each operand asks. */
  private readonly found = new Map<string, Variable>();
  private readonly named = new Map<string, Register>();
  private readonly placements = new Map<string, Placement>();
  private readonly outer: (name: string) => Placement | undefined;

  constructor(fn: PtxFunction, flat: FlatBody, outer: (name: string) => Placement | undefined) {
    this.outer = outer;
    if (fn.entry) this.placeKernelParameters(fn.params);
    else this.placeArguments(fn);
    let localEnd = this.frameBytes;
    for (const variable of flat.variables) {
      if (variable.space === "reg") this.declared.add(variable);
      else if (variable.space === "local" || variable.space === "param") this.place(variable, 1);
      if (variable.space === "local") localEnd = this.frameBytes;
    }
    this.localEnd = localEnd;
    for (const statement of flat.code) if (statement.kind === "instruction") this.noteReads(statement);
  }

  private placeKernelParameters(params: Variable[]): void {
    const { offsets } = layOut(params);
    params.forEach((param, index) => {
      const offset = PARAMETERS + offsets[index];
      this.placements.set(param.name, {
        space: "const",
        offset,
        bytes: variableBytes(param),
        parameter: true,
      });
    });
  }

  private placeArguments({ results, params }: PtxFunction): void {
    for (const variable of [...results, ...params]) {
      const offset = this.place(variable, FRAME.slot, FRAME.slot);
      if (variable.space !== "reg") continue;
      this.placements.delete(variable.name);
      this.declared.add(variable);
      const isResult = results.includes(variable);
      if (isResult) for (const seen of [this.consumed, this.bitsSeen]) seen.add(variable.name);
      const type = TYPES.get(variable.type);
      for (let element = 0; type && element < (variable.vector ?? 1); element++) {
        const register = this.register(variable.name, variable.vector ? "xyzw"[element] : undefined);
        const at = offset + (element * type.bits) / 8;
        if (register) this.passedInRegisters.push({ register, type, offset: at, isResult });
      }
    }
  }

  private place(variable: Variable, leastAlign: number, mostAlign = Infinity): number {
    const align = Math.min(Math.max(variableAlign(variable), leastAlign), mostAlign);
    const offset = alignUp(this.frameBytes, align);
    const bytes = variableBytes(variable);
    this.placements.set(variable.name, {
      space: "frame",
      offset,
      bytes,
      parameter: variable.space === "param",
    });
    this.frameBytes = offset + bytes;
    if (variable.space === "local") this.localBytes += bytes;
    return offset;
  }

  private noteReads(instruction: Instruction): void {
    const { opcode, modifiers, operands, guard } = instruction;
    const sources = operands.slice(resultsOf(instruction).length > 0 ? 1 : 0);
    const hidesBits = FLOAT_ARITHMETIC.has(opcode) && modifiers.at(-1) === "f32";
    if (guard) this.consumed.add(guard.name);
    for (const source of sources) {
      for (const name of namesIn(source)) {
        this.consumed.add(name);
        if (!hidesBits) this.bitsSeen.add(name);
      }
    }
  }

  isSeenAsBits(name: string): boolean {
    return this.bitsSeen.has(name);
  }

  /** A register with no name in the PTX. */
  newRegister(wasm: WasmType): Register {
    const register = { id: this.registers.length, wasm };
    this.registers.push(register);
    return register;
  }

  /** The register that `key` stands for, made on first use. */
  implicitRegister(key: string, wasm: WasmType): Register {
    const register = this.named.get(key) ?? this.newRegister(wasm);
    this.named.set(key, register);
    return register;
  }

  declaration(name: string): Variable | undefined {
    const known = this.found.get(name);
    const variable = known ?? this.declared.find(name);
    if (variable && !known) this.found.set(name, variable);
    return variable;
  }

  /** `component` picks an element of a vector register, which is no register as a whole. */
  register(name: string, component?: string): Register | undefined {
    const element = component === undefined ? undefined : elementIndex(component);
    const key = element === undefined ? name : `${name}.${element}`;
    const known = this.named.get(key);
    if (known) return known;
    const { type = "", vector = 0 } = this.declaration(name) ?? {};
    const exists = element === undefined ? vector === 0 : element >= 0 && element < vector;
    const wasm = TYPES.get(type)?.wasm;
    return exists && wasm ? this.implicitRegister(key, wasm) : undefined;
  }

  placement(name: string): Placement | undefined {
    return this.placements.get(name) ?? this.outer(name);
  }
}

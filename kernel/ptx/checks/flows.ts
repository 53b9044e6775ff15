import type { Instruction, Operand, Variable } from "../ast.ts";
import { callParts, itemsOf, resultsOf } from "../instructions.ts";
import { typeBytes, variableBytes } from "../types.ts";
import type { CallGraph } from "./call-graph.ts";
import { parameterOf, type Routine } from "./routine.ts";
import { argumentsLoadedBy } from "./tables.ts";

/** Where a pointer can come from. */
export type Origin =
  /** The 8 bytes at `offset` in one of the routine's own parameters. */
  | { kind: "parameter"; parameter: Variable; offset: number }
  | { kind: "variable"; variable: Variable; start: number; bytes: number }
  | { kind: "loaded"; load: Instruction }
  /** Put together from halves, or handed over in a way that is not followed. */
  | { kind: "lost" }
  /** Loaded, but the same as one of these parameters. */
  | { kind: "among"; candidates: string[] }
  | { kind: "returned"; callee: Routine }
  | { kind: "allocated"; call: Instruction };

/**
 * How one assignment passes pointers on. Names are registers, variables, or 8 bytes of a parameter (`p+8`).
 * A `copy` of two sources is a choice between them; `mixed` is arithmetic that makes no pointer.
 */
export type Flow = { target: string; instruction?: Instruction } & (
  | { rule: "copy" | "sum" | "difference" | "mixed"; sources: string[] }
  | { rule: "root"; origin: Origin; sources: [] }
);

/** The names of the constant 0, and of any other value that is plainly a number. */
export const ZERO = "0";
export const NUMBER = "1";

/** The name of 8 bytes of a parameter or a call's argument. A register is its own. */
export function slotName(routine: Routine, name: string, offset: number): string {
  return routine.isRegister(name) ? name : `${name}+${offset}`;
}

function isWord(type: string | undefined, bytes: number): boolean {
  return type !== undefined && /^[bus]\d+$/.test(type) && typeBytes(type) === bytes;
}

/** NVRTC puts all local arrays in one variable, and takes each one's address as `add.u64 %rd, %SPL, start`. */
function localArrayStart({ opcode, modifiers, operands: [, frame, start] }: Instruction): number | undefined {
  const fromFrame =
    opcode === "add" && modifiers[0] === "u64" && frame?.kind === "name" && /^%SPL?$/.test(frame.name);
  return fromFrame && start?.kind === "integer" ? Number(start.value) : undefined;
}

type Rule = (sources: string[], instruction: Instruction) => [Exclude<Flow["rule"], "root">, string[]];

const RULES: Record<string, Rule> = {
  mov: (sources, { operands }) => [
    operands.some(({ kind }) => kind === "vector") ? "mixed" : "copy",
    sources,
  ],
  cvta: (sources) => ["copy", sources],
  cvt: (sources, { modifiers }) => [
    modifiers.every((type) => /^[us](32|64)$/.test(type)) ? "copy" : "mixed",
    sources,
  ],
  selp: (sources) => ["copy", sources.slice(0, 2)],
  add: (sources) => ["sum", sources],
  // Compilers add with `or` where no bit can carry.
  or: (sources) => ["sum", sources],
  sub: (sources) => ["difference", sources],
  and(sources, { operands: [, , mask], modifiers }) {
    if (mask?.kind !== "integer") return ["mixed", sources];
    const value = BigInt.asIntN(8 * typeBytes(modifiers.at(-1) ?? "") || 64, mask.value);
    // Rounding a pointer down leaves a pointer, and its lowest bits are a plain number.
    if (value < 0n && value >= -4096n) return ["copy", [sources[0]]];
    return ["mixed", value >= 0n && value < 4096n ? [] : sources];
  },
};

/** Reads the flows of one routine. */
export class FlowReader {
  readonly flows: Flow[] = [];
  private readonly routine: Routine;
  private readonly callGraph: CallGraph;
  private readonly roots = new Set<string>();
  private readonly localStarts: number[];
  private lastCall: Instruction | undefined;

  constructor(routine: Routine, callGraph: CallGraph) {
    this.routine = routine;
    this.callGraph = callGraph;
    this.localStarts = routine.instructions
      .flatMap((each) => localArrayStart(each) ?? [])
      .sort((a, b) => a - b);
    for (const parameter of routine.fn.params) {
      if (parameter.space === "reg" && this.holdsWords(parameter.name)) {
        this.flows.push({
          target: parameter.name,
          rule: "copy",
          sources: [this.parameterSlot(parameter, 0)],
        });
      }
    }
    for (const instruction of routine.instructions) this.read(instruction);
  }

  /** The name that stands for an operand's value. */
  source(operand: Operand): string {
    if (operand.kind === "integer") return operand.value === 0n ? ZERO : NUMBER;
    return operand.kind === "name" && !operand.component ? this.named(operand.name) : NUMBER;
  }

  named(name: string): string {
    const variable = this.routine.find(name);
    if (!variable) return NUMBER;
    if (variable.space === "reg") return this.holdsWords(name) ? name : NUMBER;
    const bytes = variableBytes(variable);
    const unsized = variable.type.endsWith("ref") || (bytes === 0 && variable.space !== "shared");
    if (unsized || (variable.space === "param" && !this.routine.fn.entry)) return NUMBER;
    return this.root(name, { kind: "variable", variable, start: 0, bytes });
  }

  private holdsWords(name: string): boolean {
    const variable = this.routine.find(name);
    return !variable?.vector && (isWord(variable?.type, 8) || isWord(variable?.type, 4));
  }

  private root(name: string, origin: Origin): string {
    if (!this.roots.has(name)) this.flows.push({ target: name, rule: "root", origin, sources: [] });
    this.roots.add(name);
    return name;
  }

  private parameterSlot(parameter: Variable, offset: number): string {
    return this.root(`${parameter.name}+${offset}`, { kind: "parameter", parameter, offset });
  }

  private read(instruction: Instruction): void {
    const { opcode, operands } = instruction;
    if (opcode === "call") this.lastCall = instruction;
    const stored = parameterOf(instruction, "st");
    if (stored && operands[0].kind === "address" && typeBytes(instruction.modifiers.at(-1) ?? "") === 8) {
      const { offset } = operands[0];
      for (const [index, item] of itemsOf(operands[1]).entries()) {
        const target = slotName(this.routine, stored, offset + 8 * index);
        this.flows.push({ target, instruction, rule: "copy", sources: [this.source(item)] });
      }
    }
    for (const target of resultsOf(instruction)) {
      if (this.routine.isRegister(target) && this.holdsWords(target)) this.assign(target, instruction);
    }
  }

  private assign(target: string, instruction: Instruction): void {
    const { opcode, operands } = instruction;
    const origin = this.originOf(target, instruction);
    if (typeof origin === "object") {
      this.flows.push({ target, instruction, rule: "root", origin, sources: [] });
      return;
    }
    const sources = origin
      ? [origin]
      : operands
          .slice(1)
          .flatMap(itemsOf)
          .map((each) => this.source(each));
    if (opcode === "mad" && sources.length === 3) {
      const product = `${target}*`;
      this.flows.push({ target: product, rule: "mixed", sources: sources.slice(0, 2) });
      this.flows.push({ target, instruction, rule: "sum", sources: [product, sources[2]] });
      return;
    }
    const read = Object.hasOwn(RULES, opcode) ? RULES[opcode] : undefined;
    const [rule, used] = origin
      ? (["copy", sources] as const)
      : (read?.(sources, instruction) ?? ["mixed", sources]);
    this.flows.push({ target, instruction, rule, sources: used });
  }

  /** Where an assignment gets a value from outside the registers: a new origin, or the name of a known one. */
  private originOf(target: string, instruction: Instruction): Origin | string | undefined {
    const { opcode, operands, modifiers } = instruction;
    const start = localArrayStart(instruction);
    if (start !== undefined) return this.localArray(instruction, start);
    if (opcode === "call") return this.result(instruction);
    // A pointer that went through a shuffle comes back in halves.
    if (opcode === "mov" && operands[1]?.kind === "vector" && modifiers[0] === "b64") return { kind: "lost" };
    if (!/^(ld|ldu|atom)$/.test(opcode)) return undefined;
    if (!modifiers.some((type) => isWord(type, 8))) return NUMBER;
    const place = this.routine.loadedFrom(instruction, target);
    if (!place) return this.loaded(instruction);
    if (this.routine.fn.params.includes(place.variable))
      return this.parameterSlot(place.variable, place.offset);
    const [result] = this.lastCall ? callParts(this.lastCall).results : [];
    const isResult = place.offset === 0 && result?.kind === "name" && result.name === place.variable.name;
    return isResult && this.lastCall ? this.result(this.lastCall) : { kind: "lost" };
  }

  private loaded(load: Instruction): Origin {
    const places = argumentsLoadedBy(this.routine, load);
    if (!places) return { kind: "loaded", load };
    return {
      kind: "among",
      candidates: [...new Set(places.map(({ variable, offset }) => this.parameterSlot(variable, offset)))],
    };
  }

  private result(call: Instruction): Origin {
    const callee = this.callGraph.callee(call);
    if (callee?.fn.results.length === 1) return { kind: "returned", callee };
    return this.callGraph.externalCallee(call) === "malloc" ? { kind: "allocated", call } : { kind: "lost" };
  }

  private localArray({ operands: [, frame] }: Instruction, start: number): string | undefined {
    const depot = frame.kind === "name" ? this.routine.fixedAddress(frame.name, 0)?.variable : undefined;
    if (!depot?.name.startsWith("__local_depot")) return undefined;
    const end = this.localStarts.find((other) => other > start) ?? variableBytes(depot);
    return this.root(`${depot.name}+${start}`, {
      kind: "variable",
      variable: depot,
      start,
      bytes: end - start,
    });
  }
}

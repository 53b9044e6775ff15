import type { Initializer, Instruction, Operand, Statement } from "./ast.ts";

export interface CallParts {
  results: Operand[];
  /** A function's name, or the register that holds its address. Empty in a malformed call. */
  callee: string;
  args: Operand[];
  /** For an indirect call: its prototype, list of targets or table. */
  prototype?: string;
}

export function callParts(call: Instruction): CallParts {
  const at = call.operands.findIndex((operand) => operand.kind === "name");
  const [callee, prototype] = call.operands.flatMap((operand) =>
    operand.kind === "name" ? operand.name : [],
  );
  const items = (operand: Operand | undefined): Operand[] =>
    operand?.kind === "arguments" ? operand.items : [];
  return {
    results: items(call.operands[at - 1]),
    callee: callee ?? "",
    args: items(call.operands[at + 1]),
    prototype,
  };
}

/** A vector's parts, or else the operand itself. */
export function itemsOf(operand: Operand | undefined): Operand[] {
  if (!operand) return [];
  return operand.kind === "vector" ? operand.items : [operand];
}

/** Every name in an operand, at any depth. */
export function namesIn(operand: Operand): string[] {
  switch (operand.kind) {
    case "name":
      return [operand.name];
    case "address":
      return [...(operand.base ? [operand.base] : []), ...(operand.rest ?? []).flatMap(namesIn)];
    case "vector":
    case "arguments":
      return operand.items.flatMap(namesIn);
    case "pair":
      return [...namesIn(operand.first), ...namesIn(operand.second)];
    default:
      return [];
  }
}

/** The variables and functions whose addresses an initializer holds. */
export function symbolsIn(initializer: Initializer | undefined): string[] {
  if (initializer?.kind === "list") return initializer.items.flatMap(symbolsIn);
  return initializer?.kind === "symbol" ? [initializer.name] : [];
}

/** The statements of a body, with each block replaced by its own. */
export function statementsIn(body: readonly Statement[]): Statement[] {
  return body.flatMap((each) => (each.kind === "block" ? statementsIn(each.body) : each));
}

export function instructionsIn(body: readonly Statement[]): Instruction[] {
  return statementsIn(body).filter((each) => each.kind === "instruction");
}

/** Opcodes whose first operand is read, although it is no address. */
const WITHOUT_RESULT: ReadonlySet<string> = new Set([
  "bra",
  "brx",
  "nanosleep",
  "stackrestore",
  "bar",
  "barrier",
]);

/** The registers, or for a call the parameters, that an instruction assigns. */
export function resultsOf(instruction: Instruction): string[] {
  const { opcode, modifiers, operands } = instruction;
  if (opcode === "call") return callParts(instruction).results.flatMap(namesIn);
  if (operands.length === 0 || operands[0].kind === "address") return [];
  return WITHOUT_RESULT.has(opcode) && !modifiers.includes("red") ? [] : namesIn(operands[0]);
}

/** The names that an instruction reads, apart from its guard. */
export function inputsOf(instruction: Instruction): string[] {
  return instruction.operands.slice(resultsOf(instruction).length > 0 ? 1 : 0).flatMap(namesIn);
}

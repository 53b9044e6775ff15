import type { Instruction } from "../ast.ts";
import { namesIn } from "../instructions.ts";
import { isPointer, type Origins, type ParameterOrigin } from "./origins.ts";

/** Whether an instruction has a name only as the base of an address. */
function onlyFollows({ operands }: Instruction, name: string): boolean {
  return operands.every((operand) => operand.kind === "address" || !namesIn(operand).includes(name));
}

/**
 * Escape analysis: whether a kernel does no more with a pointer among its parameters than move it, compare it and
 * follow it. Then no copy of it outlasts the launch, and no search is ever made for its array.
 */
export function isConfined(origins: Origins, { parameter, offset }: ParameterOrigin): boolean {
  const { routine, liveness, reader } = origins;
  const loadsByName = liveness
    .readers(parameter.name)
    .every((each) => each.opcode === "ld" && onlyFollows(each, parameter.name));
  if (!loadsByName) return false;
  const slot = `${parameter.name}+${offset}`;
  const copies = new Set(
    reader.flows.flatMap(({ sources, target }) => ((sources as string[]).includes(slot) ? target : [])),
  );
  for (const name of copies) {
    if (!routine.isRegister(name)) return false;
    for (const instruction of liveness.readers(name)) {
      if (instruction.opcode === "setp") continue;
      if (routine.accessesOf(instruction).length > 0) {
        if (instruction.opcode === "ld" || onlyFollows(instruction, name)) continue;
        return false;
      }
      const flows = origins.assignments(instruction);
      const movesIt =
        flows.length > 0 && flows.every((flow) => flow.rule !== "root" && isPointer(origins.evaluate(flow)));
      if (!movesIt) return false;
      for (const { target } of flows) copies.add(target);
    }
  }
  return true;
}

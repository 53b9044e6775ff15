import type { Instruction } from "../ast.ts";
import { inputsOf, namesIn, resultsOf } from "../instructions.ts";
import type { Catalog } from "./catalog.ts";
import type { Routine } from "./routine.ts";

const INDEX = /^%(tid|ctaid)$/;
const ORDERING = /^(lt|le|gt|ge|lo|ls|hi|hs)$/;

function ownAxis({ operands: [, source] }: Instruction): number {
  return source?.kind === "name" && INDEX.test(source.name) ? 1 << "xyz".indexOf(source.component ?? "x") : 0;
}

/** For each register that is computed from the thread's index, a bit for each axis that goes into it. */
function axesIn({ instructions }: Routine): Map<string, number> {
  const axes = new Map<string, number>();
  const assignments = instructions
    .filter(({ opcode }) => !/^(ld|ldu|atom|tex|call)$/.test(opcode))
    .map((each) => ({ own: ownAxis(each), inputs: inputsOf(each), results: resultsOf(each) }));
  for (let changed = true; changed; ) {
    changed = false;
    for (const { own, inputs, results } of assignments) {
      const bits = inputs.reduce((all, name) => all | (axes.get(name) ?? 0), own);
      for (const name of bits === 0 ? [] : results) {
        const before = axes.get(name) ?? 0;
        axes.set(name, before | bits);
        changed ||= (before | bits) !== before;
      }
    }
  }
  return axes;
}

/** The axes that an instruction compares with, or clamps to, a bound that all threads share. */
function comparedAxes(
  { opcode, modifiers, operands }: Instruction,
  axes: ReadonlyMap<string, number>,
): number {
  if (opcode !== "min" && !(opcode === "setp" && ORDERING.test(modifiers[0]))) return 0;
  const [left, right] = operands.slice(1).map((operand) => axes.get(namesIn(operand)[0]) ?? 0);
  return left && right ? 0 : left | right;
}

/** For each instruction, the axes whose test it acts on. A comparison itself may be made long before that. */
function testsIn(routine: Routine): number[] {
  const axes = axesIn(routine);
  const tested = new Map<string, number>();
  return routine.instructions.map((instruction) => {
    const { guard } = instruction;
    const inputs = [...inputsOf(instruction), ...(guard ? [guard.name] : [])];
    const bits = inputs.reduce((all, name) => all | (tested.get(name) ?? 0), comparedAxes(instruction, axes));
    const predicates = resultsOf(instruction).filter((name) => routine.find(name)?.type === "pred");
    for (const name of predicates) tested.set(name, bits);
    return predicates.length > 0 ? 0 : bits;
  });
}

/**
 * For each site of a kernel that comes after a guard, the axes that have one, so that nobody is told to add it. A
 * guard in one routine may protect an access in any other.
 */
export function guardsOf(routines: readonly Routine[], catalog: Catalog): Record<number, number> {
  const tests = routines.map(testsIn);
  const overall = tests.map((each) => each.reduce((a, b) => a | b, 0));
  const guards: Record<number, number> = {};
  for (const [index, routine] of routines.entries()) {
    let tested = overall.reduce((all, each, other) => (other === index ? all : all | each), 0);
    for (const [place, instruction] of routine.instructions.entries()) {
      tested |= tests[index][place];
      for (const { action, space } of tested === 0 ? [] : routine.accessesOf(instruction))
        if (space !== "param") guards[catalog.site(routine, instruction, action)] = tested;
    }
  }
  return guards;
}

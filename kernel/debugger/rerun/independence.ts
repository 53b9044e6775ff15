// Whether a block can see what another has written. If not, it can run without those before it.
import {
  flatten,
  type Instruction,
  inputsOf,
  layOut,
  type PtxModule,
  reachedFrom,
  resultsOf,
} from "../../ptx/index.ts";
import type { CapturedLaunch } from "../capture/model.ts";

/** Where a pointer may lead: a buffer's number, a variable of the module's own, or one of these. */
type Target = number | string;
const [ANYWHERE, PRIVATE] = ["(anywhere)", "(private)"];

const LOADS = /^(ldu?|atom|ldmatrix|shfl|call)$/;
const UPDATES = /^(atom|red|mbarrier)$/;
/** These reach memory that no pointer of the kernel's tells. */
const OPAQUE = /^(tex|tld4|suld|sust)$/;

function isPrivate({ modifiers }: Instruction): boolean {
  return !modifiers.includes("global") && modifiers.some((each) => /^(shared|local|param)\b/.test(each));
}

/** True only if no buffer is both read and written. Anything that is hard to follow, such as a call, counts against it. */
export function blocksAreIndependent(launch: CapturedLaunch, module: PtxModule): boolean {
  const { signature, pointers, arrays, buffers, code, cooperative } = launch;
  const entry = module.items.find(
    (item) => item.kind === "function" && item.name === signature.symbol && item.body,
  );
  if (cooperative || entry?.kind !== "function" || reachedFrom(module, entry.name).length > 1) return false;
  const flat = flatten(entry);
  const body = flat.code.filter((each) => each.kind === "instruction");
  const targets = new Map<string, Set<Target>>();
  for (const { name, space } of [
    ...module.items.filter((item) => item.kind === "variable"),
    ...flat.variables,
  ]) {
    const source = code.variables.find(({ symbol }) => symbol === name)?.name;
    const buffer = buffers.findIndex(({ variable }) => source !== undefined && variable === source);
    if (space !== "reg")
      targets.set(name, new Set([/global|const/.test(space) ? (buffer < 0 ? name : buffer) : PRIVATE]));
  }
  const { offsets } = layOut(entry.params);

  const resultTargets = (instruction: Instruction): Target[] => {
    const { opcode, modifiers, operands } = instruction;
    if (!LOADS.test(opcode)) return inputsOf(instruction).flatMap((name) => [...(targets.get(name) ?? [])]);
    if (!modifiers.some((each) => /^[bsu](64|128)$/.test(each))) return [];
    const address = operands[1]?.kind === "address" ? operands[1] : undefined;
    const parameter = entry.params.findIndex(({ name }) => name === address?.base);
    if (!address || parameter < 0) return [ANYWHERE];
    const start = offsets[parameter] + address.offset;
    const end = start + 8 * resultsOf(instruction).length;
    return pointers
      .filter(({ offset }) => offset >= start && offset < end)
      .map(({ array }) => arrays[array].buffer);
  };
  for (let grew = true; grew; ) {
    grew = false;
    for (const instruction of body) {
      for (const target of resultTargets(instruction)) {
        for (const name of resultsOf(instruction)) {
          const known = targets.get(name) ?? new Set();
          grew ||= !known.has(target);
          targets.set(name, known.add(target));
        }
      }
    }
  }

  const [read, written] = [new Set<Target>(), new Set<Target>()];
  for (const instruction of body.filter((each) => !isPrivate(each))) {
    const { opcode, operands } = instruction;
    if (OPAQUE.test(opcode)) return false;
    for (const [place, operand] of operands.entries()) {
      if (operand.kind !== "address") continue;
      for (const target of targets.get(operand.base ?? "") ?? [ANYWHERE]) {
        if (target === PRIVATE) continue;
        if (place === 0 || UPDATES.test(opcode)) written.add(target);
        if (place > 0 || UPDATES.test(opcode)) read.add(target);
      }
    }
  }
  return !read.has(ANYWHERE) && !written.has(ANYWHERE) && ![...read].some((target) => written.has(target));
}

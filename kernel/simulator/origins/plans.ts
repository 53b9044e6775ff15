// How each instruction passes origins on, and which instructions never see one.
import { type Instruction, inputsOf, resultsOf, typeBytes } from "../../ptx/index.ts";
import type { Step, Term, TracedFunction } from "../engine/tracer.ts";

export type PlanKind =
  | "compute"
  | "move"
  | "select"
  /** Packs or unpacks a vector, or computes on the two halves of a word apart. */
  | "parts"
  | "load"
  | "store"
  | "atomic"
  | "copy"
  | "texture"
  | "shuffle"
  /** The result comes from every lane, or for a barrier from every thread. */
  | "vote"
  | "barrier"
  | "product"
  | "ldmatrix"
  | "stmatrix"
  | "call";

/** Registers are given by their ids, where -1 is a constant. */
export interface Plan {
  kind: PlanKind;
  targets: number[];
  /** For a store, the values. */
  inputs: number[];
  /** What its addresses are made of. */
  address: number[];
  /** The bytes of each target, and of each input, where they are moved as they are. */
  targetBytes: number;
  inputBytes: number;
  setsPredicate: boolean;
}

const KINDS: [name: RegExp, kind: PlanKind][] = [
  [/^(ldu?|wmma\.load)\./, "load"],
  [/^(st|wmma\.store)\./, "store"],
  [/^(atom|red)\./, "atomic"],
  [/^cp\./, "copy"],
  [/^(tex|tld4)\./, "texture"],
  [/^shfl\./, "shuffle"],
  [/^(vote|match|redux)\./, "vote"],
  [/^bar(rier)?\.(cta\.)?red\./, "barrier"],
  [/^(wmma\.)?mma\./, "product"],
  [/^ldmatrix\./, "ldmatrix"],
  [/^stmatrix\./, "stmatrix"],
  [/^call\./, "call"],
  [/^selp\./, "select"],
  [/^mov\./, "move"],
  [/^(?!cvt|set).*\.b?f16x2\.$/, "parts"],
];

function kindOf({ opcode, modifiers }: Instruction): PlanKind {
  const name = `${[opcode, ...modifiers].join(".")}.`;
  return KINDS.find(([pattern]) => pattern.test(name))?.[1] ?? "compute";
}

export function planOf({ instruction, operands }: Step): Plan {
  const { opcode, modifiers } = instruction;
  const ids = (terms: Term[]): number[] => terms.map(({ register }) => register);
  const first = resultsOf(instruction).length > 0 ? 1 : 0;
  const isAddress = (index: number): boolean => instruction.operands[index].kind === "address";
  const sources = operands.filter((_, index) => index >= first && !isAddress(index));
  const address = ids(operands.filter((_, index) => isAddress(index)).flat());
  const targets = first === 1 ? ids(operands[0]) : [];
  const kind = kindOf(instruction);
  // What follows the values of a store is a stride or a cache policy.
  const inputs = ids(/^st(ore|matrix)$/.test(kind) ? sources[0] : sources.flat());
  const inWords = /^(wmma|mma|ldmatrix|stmatrix)$/.test(opcode);
  const type = modifiers.at(-1) ?? "";
  const size = inWords ? (type === "f64" ? 8 : 4) : typeBytes(type);
  const setsPredicate = type === "pred" || /^(setp|testp|isspacep|shfl|match|elect|mbarrier)$/.test(opcode);
  const plan = { kind, targets, inputs, address, targetBytes: size, inputBytes: size, setsPredicate };
  if (kind !== "move" || (targets.length === 1 && inputs.length === 1)) return plan;
  const whole = targets.length === inputs.length ? size * targets.length : size;
  return { ...plan, kind: "parts", targetBytes: whole / targets.length, inputBytes: whole / inputs.length };
}

const ALWAYS = new Set<PlanKind>([
  "store",
  "atomic",
  "copy",
  "stmatrix",
  "call",
  "shuffle",
  "vote",
  "barrier",
  "product",
]);
const SOURCES = new Set<PlanKind>([
  "load",
  "atomic",
  "texture",
  "ldmatrix",
  "call",
  "shuffle",
  "vote",
  "barrier",
  "product",
]);

/** The instructions of a function that may pass an origin on. Most only work out addresses from the thread's position. */
function relevantIn({ code, isKernel }: TracedFunction): Set<Instruction> {
  const all = code.filter((each) => each.kind === "instruction");
  const facts = all.map((instruction) => ({
    instruction,
    kind: kindOf(instruction),
    results: resultsOf(instruction),
    inputs: inputsOf(instruction),
  }));
  const carriers = new Set<string>();
  for (let known = -1; known < carriers.size; ) {
    known = carriers.size;
    for (const { instruction, kind, results, inputs } of facts) {
      // A call's results are `.param` variables too, and those are among the carriers.
      const readsArgument = isKernel && instruction.modifiers.some((each) => each.startsWith("param"));
      if ((SOURCES.has(kind) && !readsArgument) || inputs.some((name) => carriers.has(name)))
        for (const name of results) carriers.add(name);
    }
  }
  const isRelevant = ({ kind, results }: (typeof facts)[0]): boolean =>
    ALWAYS.has(kind) || results.some((name) => carriers.has(name));
  // A select passes on the operand that it chooses, so its condition has to be heard.
  for (const fact of facts.filter((each) => each.kind === "select" && isRelevant(each)))
    carriers.add(fact.inputs.at(-1) ?? "");
  // The last instruction before an inlined library function tells which line called it.
  const leaving = all.filter(
    ({ location }, at) => at + 1 < all.length && all[at + 1].location?.file !== location?.file,
  );
  return new Set([...facts.filter(isRelevant).map(({ instruction }) => instruction), ...leaving]);
}

const relevant = new WeakMap<TracedFunction["code"], Set<Instruction>>();

export function mayCarryOrigins({ function: owner, instruction }: Step): boolean {
  const instructions = relevant.get(owner.code) ?? relevantIn(owner);
  relevant.set(owner.code, instructions);
  return instructions.has(instruction);
}

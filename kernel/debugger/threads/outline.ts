// What each instruction of a function means in the source.
import { type Instruction, inputsOf } from "../../ptx/index.ts";
import type { TracedFunction } from "../../simulator/index.ts";
import { type Binding, Bindings } from "../variables/bindings.ts";
import { Code, copiedBy } from "../variables/code.ts";
import type { DebugInfo } from "../variables/debug-info.ts";
import {
  allScopes,
  enclosing,
  readScopes,
  type Scope,
  type SourceVariable,
  scopeAt,
} from "../variables/scopes.ts";
import { findSilent, positionsOf } from "./statements.ts";

/** The code from the target of a backward branch to the last such branch. */
export interface Loop {
  start: number;
  end: number;
  /** The label of the basic block that ends with that branch. */
  latch: number;
  outer: Loop | undefined;
}

/** A line of one of the user's functions. */
export interface Place {
  /** The function's body, which may be inlined, and the innermost scope in it. */
  body: Scope;
  scope: Scope;
  file: number;
  line: number;
  /** Whether other lines can run in the middle of this one. */
  calls: boolean;
}

/** One instruction. */
export interface Site {
  /** Its line, after the lines that inlined it. Empty in a library, and for what belongs to no statement. */
  places: Place[];
  /** It comes before its function's parameters have their values. */
  inPrologue: boolean;
  scope: Scope;
  loop: Loop | undefined;
  /** The first of a loop's instructions that has a line. */
  opensLoop: boolean;
  /** The first of a `for` loop's increment, which is the basic block that branches back. */
  increments: boolean;
  before: Binding[] | undefined;
  after: Binding[] | undefined;
  /** The register that it only copies. */
  copies: number | undefined;
  isPhi: boolean;
  endsThread: boolean;
  /** It passes an argument or a result. */
  passes: boolean;
}

export interface Outline {
  /** By their places in the function's code. */
  sites: Site[];
  /** Those that are in memory. */
  stored: SourceVariable[];
}

function findLoops({ labels }: TracedFunction, { instructions, targets }: Code): Loop[] {
  const ends = new Map<number, number>();
  for (const [index, each] of instructions) {
    const label = each.opcode === "bra" ? (labels.get(inputsOf(each)[0]) as number) : index;
    if (label < index) ends.set(instructions.find(([first]) => first > label)?.[0] as number, index);
  }
  const blocks = [...labels].flatMap(([name, index]) => (targets.has(name) ? index : []));
  const loops: Loop[] = [];
  for (const [start, end] of [...ends].sort(([a], [b]) => a - b)) {
    const outer = loops.findLast((each) => each.end >= start);
    // Loops that `goto` makes may overlap.
    for (let around = outer; around; around = around.outer) around.end = Math.max(around.end, end);
    const latch = blocks.findLast((label) => label < end) as number;
    loops.push({ start, end, latch, outer });
  }
  return loops;
}

/** The lines of the user's functions that are running at a position in a scope, outermost first. */
function placesAt(scope: Scope, file: number, line: number): Place[] {
  const body = enclosing(scope).at(-1) as Scope;
  const { isUsers, callFile = 0, callLine = 0 } = body.body ?? {};
  const callers = body.parent ? placesAt(body.parent, callFile, callLine) : [];
  return isUsers ? [...callers, { body, scope, file, line, calls: false }] : callers;
}

function markCalls(sites: Site[], code: TracedFunction["code"]): void {
  const key = ({ file, line }: Place): string => `${file} ${line}`;
  const callers = sites.flatMap(({ places }, index) =>
    (code[index] as Instruction).opcode === "call" ? places : places.slice(0, -1),
  );
  const calling = new Set(callers.map(key));
  for (const place of sites.flatMap(({ places }) => places)) place.calls = calling.has(key(place));
}

export function outlineOf(info: DebugInfo, fn: TracedFunction): Outline {
  const code = new Code(fn);
  const root = readScopes(info, fn);
  const bindings = new Bindings(info, fn, code, root);
  const loops = findLoops(fn, code);
  const positions = positionsOf(info, fn, code);
  const silent = findSilent(info, fn, code);
  const opened = new Set<Loop | undefined>([undefined]);
  const incremented = new Set<Loop | undefined>();
  const sites: Site[] = [];
  // The instructions of a line share its places.
  let latest: { scope: Scope; file: number; line: number; places: Place[] } | undefined;
  for (const [index, instruction] of code.instructions) {
    const { opcode, modifiers } = instruction;
    const position = positions.get(instruction);
    const scope = scopeAt(root, position?.index ?? index);
    const loop = loops.findLast(({ start, end }) => start <= index && index <= end);
    const inUsers = enclosing(scope).at(-1)?.body?.isUsers;
    const hasLine = !silent.has(instruction) && (position !== undefined || !inUsers);
    const isStatement = hasLine && inUsers === true;
    const source = copiedBy(instruction);
    const { file = 0, line = 0 } = position ?? {};
    if (scope !== latest?.scope || line !== latest.line || file !== latest.file)
      latest = { scope, file, line, places: placesAt(scope, file, line) };
    const increments =
      isStatement &&
      loop !== undefined &&
      loop.start < loop.latch &&
      loop.latch < index &&
      !incremented.has(loop) &&
      /\bfor\b/.test(info.textAt(file, line) ?? "");
    sites[index] = {
      places: hasLine ? latest.places : [],
      inPrologue: isStatement && position?.column === 0,
      scope,
      loop,
      opensLoop: isStatement && !opened.has(loop),
      increments,
      before: bindings.before.get(instruction),
      after: bindings.after.get(instruction),
      copies:
        source !== undefined && code.settersOf(source).length + Number(code.phis.has(instruction)) > 0
          ? fn.register(source)
          : undefined,
      isPhi: code.phis.has(instruction),
      endsThread: opcode === "exit" || (opcode === "ret" && fn.isKernel),
      passes: modifiers.some((each) => each.startsWith("param")),
    };
    if (isStatement) opened.add(loop);
    if (increments) incremented.add(loop);
  }
  markCalls(sites, fn.code);
  const stored = allScopes(root).flatMap(({ variables }) =>
    variables.filter(({ home }) => home?.kind === "memory"),
  );
  return { sites, stored };
}

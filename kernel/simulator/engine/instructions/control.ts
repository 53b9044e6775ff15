import { BARRIER_WORDS, type BarrierGate, CLUSTER_BARRIER, NAMED_BARRIERS } from "../run/gates.ts";
import type { BasicBlock } from "../translate/code.ts";
import type { Handlers, Lowering } from "../translate/lowering.ts";
import { PRED, U32 } from "../translate/types.ts";
import { i32 } from "../translate/wat.ts";
import { advice } from "./memory.ts";

function labelled(op: Lowering, name: string): BasicBlock {
  return (
    op.builder.labels.get(name) ?? op.malformed(`jumps to ${name}, which is not a label of this function`)
  );
}

/** The block that a `bra` names. */
export function branchTarget(op: Lowering): BasicBlock {
  op.modifiers.take("uni");
  return labelled(op, op.symbol(0));
}

const REDUCTIONS: Record<string, BarrierGate["reduce"]> = {
  popc: (votes) => votes,
  and: (votes, threads) => Number(votes === threads),
  or: (votes) => Number(votes > 0),
};

/** In a cluster of one block, an arrival with its wait straight after it is a barrier for that block. */
function clusterBarrier(op: Lowering): void {
  const { modifiers, position, instruction } = op;
  const aligned = modifiers.take("aligned");
  modifiers.ignore(["release", "relaxed", "acquire"]);
  if (modifiers.require(["arrive", "wait"]) === "wait") {
    op.suspend({ kind: "barrier", position, id: CLUSTER_BARRIER, counted: false, waits: true, aligned });
    return;
  }
  const { code } = op.context.flat;
  const next = code
    .slice(code.indexOf(instruction) + 1)
    .find((each) => each.kind === "instruction" && !each.inserted);
  if (next?.kind !== "instruction" || next.opcode !== "barrier" || !next.modifiers.includes("wait"))
    op.unsupported(`the split barrier of thread block clusters (\`${op.name}\`)`);
}

function barrier(op: Lowering): void {
  const { modifiers, position, instruction } = op;
  modifiers.take("cta");
  const mode = modifiers.require(["sync", "arrive", "red"]);
  if (mode === "sync" && modifiers.take("warp")) {
    op.send(0, "i32", op.read(0, U32));
    op.suspend({ kind: "warp", position, name: op.name, wholeWarp: false });
    return;
  }
  const aligned = modifiers.take("aligned") || instruction.opcode === "bar";
  const reduce = mode === "red" ? (modifiers.lookUp(REDUCTIONS) ?? op.unsupported()) : undefined;
  const first = reduce ? 1 : 0;
  const counted = op.has(reduce ? 3 : 1);
  const id = op.operand(first).kind === "integer" ? op.immediate(first) : undefined;
  if (id !== undefined && (id < 0 || id >= NAMED_BARRIERS)) op.malformed(`has no barrier ${id}`);
  if (mode === "arrive" && !counted) op.malformed("needs a number of threads");
  if (id === undefined) op.send(BARRIER_WORDS.id, "i32", op.read(first, U32));
  if (counted) op.send(BARRIER_WORDS.count, "i32", op.read(first + 1, U32));
  if (reduce) op.send(BARRIER_WORDS.predicate, "i32", op.read(counted ? 3 : 2, PRED));
  op.suspend({ kind: "barrier", position, id, counted, waits: mode !== "arrive", aligned, reduce });
  if (reduce) op.write(0, modifiers.type(/^(u32|pred)$/), op.receive(BARRIER_WORDS.result));
}

function trap(op: Lowering): void {
  const { debug } = op.context.translation;
  if (debug) debug.reportTrap(op.builder);
  else op.faultIf(i32(1), op.faultSite({ kind: "trap" }));
  op.builder.end({ kind: "exit", targets: [] });
}

export const CONTROL_FLOW: Handlers = {
  bra: (op) => op.builder.end({ kind: "jump", targets: [branchTarget(op)] }),
  brx(op) {
    op.modifiers.require(["idx"]);
    op.modifiers.take("uni");
    const listName = op.symbol(1);
    const list = op.context.flat.targets.find(({ name }) => name === listName);
    const targets = list?.targets.map((name) => labelled(op, name)) ?? [];
    if (targets.length === 0) op.malformed("needs a `.branchtargets` list");
    const index = op.hold(0, U32);
    op.faultIf(`(i32.ge_u ${index} ${i32(targets.length)})`, op.faultSite({ kind: "bad-target" }));
    op.builder.end({ kind: "table", index, targets });
  },
  exit: (op) => op.builder.end({ kind: "exit", targets: [] }),
  trap,
  brkpt: trap,
  bar: barrier,
  barrier: (op) => (op.modifiers.take("cluster") ? clusterBarrier : barrier)(op),
  nanosleep(op) {
    advice("u32", 1)(op);
    op.markPolling();
  },
  pmevent: advice("mask", 1),
  // Launches in a stream never overlap here.
  griddepcontrol: advice("launch_dependents wait", 0),
  setmaxnreg: advice("inc dec sync aligned u32", 1),
};

// Checked code calls these in place of `malloc` and `free`. They keep the heap's index (heap-index.ts), and refuse to
// free what is no live block. A freed block waits in a quarantine before the heap gets it back, so that a pointer to it
// does not soon lead to another's. None of them ever waits for another thread.
import type { Instruction, PtxFunction } from "../ast.ts";
import type { CallGraph } from "./call-graph.ts";
import { declare, helperFunction, PREFIX } from "./emitter.ts";
import { BUCKET, findBlock, INDEX_REGISTERS, SMALLEST_CLASS } from "./heap-index.ts";
import { BLOCK, BLOCK_STATE, FRAME, ORIGIN, QUARANTINE_SLOTS, STATE } from "./layout.ts";
import type { KernelPlan } from "./plan.ts";
import type { Routine } from "./routine.ts";
import { SEARCH } from "./search.ts";

/** Each takes the frame after its own argument, and `malloc` then its site. */
export const CHECKED_HEAP = { malloc: `${PREFIX}malloc`, free: `${PREFIX}free` } as const;

export type HeapCall = keyof typeof CHECKED_HEAP;

/** `release(state, address)` gives a quarantined block back to the heap. */
const RELEASE = `${PREFIX}release`;

const REGISTERS = `
  .reg .pred %p;
  .reg .b32 %w<2>;
  .reg .b64 %d<2>;
  ${INDEX_REGISTERS}`;

const CALL_FREE = `{
  .param .b64 block;
  st.param.b64 [block], %address;
  call free, (block);
}`;

/** Other threads may still be giving back the blocks that they took from the quarantine, so one try is not enough. */
const MOST_TRIES = 4;

/** When the heap is full, it gets back all that is quarantined, and is asked again. */
const ALLOCATE = `
  mov.u32 %turn, 0;
$ask:
  .pragma "nounroll";
  ld.volatile.global.u32 %w1, [%state+${STATE.quarantineCount}];
  {
    .param .b64 wanted;
    .param .b64 given;
    st.param.b64 [wanted], %bytes;
    call (given), malloc, (wanted);
    ld.param.b64 %address, [given];
  }
  setp.ne.u64 %p, %address, 0;
  @%p bra $allocated;
  ld.volatile.global.u32 %w0, [%state+${STATE.quarantineCount}];
  or.b32 %w1, %w1, %w0;
  add.u32 %turn, %turn, 1;
  setp.eq.u32 %p, %w1, 0;
  setp.eq.or.u32 %p, %turn, ${MOST_TRIES}, %p;
  @%p bra $refused;
  mov.u32 %w0, 0;
$next_slot:
  .pragma "nounroll";
  mad.wide.u32 %d0, %w0, 8, %state;
  ld.volatile.global.u64 %d1, [%d0+${STATE.quarantine}];
  setp.ne.u64 %p, %d1, 0;
  @%p atom.global.exch.b64 %d1, [%d0+${STATE.quarantine}], 0;
  setp.ne.u64 %p, %d1, 0;
  @%p call ${RELEASE}, (%state, %d1);
  add.u32 %w0, %w0, 1;
  setp.lt.u32 %p, %w0, ${QUARANTINE_SLOTS};
  @%p bra $next_slot;
  bra $ask;
$refused:
  setp.eq.u64 %p, %bytes, 0;
  @%p bra $done;
  st.volatile.global.u64 [%state+${STATE.heapRefused}], %bytes;
  ld.local.u32 %w0, [%frame+${FRAME.launch}];
  st.volatile.global.u32 [%state+${STATE.heapRefusedIn}], %w0;
  bra $done;
$allocated:`;

/** An entry is claimed, filled in and only then given its start, so that nobody finds half of one. */
const FILE_BLOCK = `
  ld.volatile.global.u64 %index, [%state+${STATE.heapIndex}];
  setp.eq.u64 %p, %index, 0;
  setp.gt.or.u64 %p, %bytes, ${2 ** 31}, %p;
  @%p bra $unfiled;
  cvt.u32.u64 %w0, %bytes;
  max.u32 %class, %w0, ${2 ** SMALLEST_CLASS};
  sub.u32 %class, %class, 1;
  bfind.u32 %class, %class;
  add.u32 %class, %class, 1;
  shr.u64 %d0, %address, %class;
  cvt.u32.u64 %cell, %d0;
  ${BUCKET}
  mov.u32 %turn, 0;
$claim:
  .pragma "nounroll";
  atom.global.cas.b64 %d0, [%entry+${BLOCK.start}], 0, ${BLOCK_STATE.claimed};
  setp.eq.u64 %p, %d0, 0;
  @%p bra $claimed;
  add.u64 %entry, %entry, ${BLOCK.bytes};
  add.u32 %turn, %turn, 1;
  setp.lt.u32 %p, %turn, ${BLOCK.perBucket};
  @%p bra $claim;
$unfiled:
  st.volatile.global.u32 [%state+${STATE.heapGaps}], 1;
  bra $filed;
$claimed:
  ld.local.u32 %w1, [%frame+${FRAME.launch + 4}];
  cvt.u32.u64 %cell, %site;
  bfi.b32 %w1, %w1, %cell, 16, 16;
  st.volatile.global.v2.u32 [%entry+${BLOCK.size}], {%w0, %w1};
  shl.b32 %w0, 1, %class;
  red.global.or.b32 [%state+${STATE.heapClasses}], %w0;
  not.b64 %d0, %address;
  red.global.max.u64 [%state+${STATE.heapLowest}], %d0;
  add.u64 %d0, %address, %bytes;
  red.global.max.u64 [%state+${STATE.heapHighest}], %d0;
  membar.gl;
  st.volatile.global.u64 [%entry+${BLOCK.start}], %address;
$filed:
  membar.gl;`;

/** Of two threads that free a block at once, one marks it, and the other is refused. */
const MARK_FREED = `
  ${findBlock("$no_block")}
  and.b64 %d0, %block, ${~BLOCK_STATE.freed};
  setp.eq.u64 %p, %d0, %block;
  setp.ne.and.u64 %p, %d0, %address, %p;
  selp.b32 %w0, ${ORIGIN.heap}, ${ORIGIN.freed}, %p;
  setp.ne.u64 %p, %d0, %address;
  @%p bra $refuse;
  or.b64 %d1, %address, ${BLOCK_STATE.freed};
  atom.global.cas.b64 %d1, [%entry+${BLOCK.start}], %address, %d1;
  setp.ne.u64 %p, %d1, %address;
  @%p bra $refuse;
  membar.gl;`;

/** A block takes the place of an earlier one. The larger it is, the fewer places it may take, which bounds their bytes. */
const QUARANTINE = `
  red.global.add.u32 [%state+${STATE.quarantineCount}], 1;
  ld.volatile.global.u32 %w0, [%state+${STATE.quarantineBytes}];
  shr.u32 %w0, %w0, %class;
  min.u32 %w0, %w0, ${QUARANTINE_SLOTS};
  setp.eq.u32 %p, %w0, 0;
  @%p bra $release;
  atom.global.add.u32 %w1, [%state+${STATE.quarantineTurn}], 1;
  rem.u32 %w1, %w1, %w0;
  mad.wide.u32 %d0, %w1, 8, %state;
  atom.global.exch.b64 %address, [%d0+${STATE.quarantine}], %address;
$release:
  setp.ne.u64 %p, %address, 0;
  @%p call ${RELEASE}, (%state, %address);
  ret;`;

/** What the index lacks is freed only if it may be a block all the same: a search finds that it cannot be known. */
const FREE_UNFILED = `
$no_block:
  call ${SEARCH}, (%frame, %address, 0);
  ld.local.u32 %w0, [%frame+${FRAME.found}];
  mov.u64 %d0, 0;
  isspacep.local %p, %address;
  setp.ne.or.u32 %p, %w0, ${ORIGIN.unknown}, %p;
  mov.u32 %w0, ${ORIGIN.unknown};
  @%p bra $refuse;
  ${CALL_FREE}
  ret;
$refuse:
  st.local.v2.u64 [%frame+${FRAME.start}], {%d0, %address};
  st.local.u32 [%frame+${FRAME.origin}], %w0;
  st.local.u32 [%frame+${FRAME.refused}], 1;
  ret;`;

function releaseFunction(): PtxFunction {
  const body = `
  ${REGISTERS}
  ${findBlock("$forgotten")}
  st.volatile.global.u64 [%entry+${BLOCK.start}], 0;
  membar.gl;
$forgotten:
  ${CALL_FREE}
  red.global.add.s32 [%state+${STATE.quarantineCount}], -1;
  ret;`;
  return helperFunction(RELEASE, ["%state", "%address"], body);
}

/** The first argument comes as the compiler passes it to the device's own function. */
function withArgument(fn: PtxFunction): PtxFunction {
  return { ...fn, params: [declare("param", "b64", "argument"), ...fn.params] };
}

function mallocFunction(): PtxFunction {
  const body = `
  ${REGISTERS}
  .reg .b64 %state, %address, %bytes;
  ld.param.b64 %bytes, [argument];
  ld.local.u64 %state, [%frame+${FRAME.state}];
  ${ALLOCATE}${FILE_BLOCK}
$done:
  st.param.b64 [result], %address;
  ret;`;
  const fn = withArgument(helperFunction(CHECKED_HEAP.malloc, ["%frame", "%site"], body));
  return { ...fn, results: [declare("param", "b64", "result")] };
}

/** If it refuses, it leaves the block's start, the pointer and an origin in the frame. */
function freeFunction(): PtxFunction {
  const body = `
  ${REGISTERS}
  .reg .b64 %state, %address;
  ld.param.b64 %address, [argument];
  ld.local.u64 %state, [%frame+${FRAME.state}];
  st.local.u32 [%frame+${FRAME.refused}], 0;
  setp.eq.u64 %p, %address, 0;
  @%p ret;
  ${MARK_FREED}${QUARANTINE}${FREE_UNFILED}`;
  return withArgument(helperFunction(CHECKED_HEAP.free, ["%frame"], body));
}

/** Which of the two an instruction calls. In a module with a `malloc` or a `free` of its own, neither is replaced. */
export function heapCallOf(callGraph: CallGraph, instruction: Instruction): HeapCall | undefined {
  const name = callGraph.externalCallee(instruction);
  if (name !== "malloc" && name !== "free") return undefined;
  return callGraph.named("malloc")?.body || callGraph.named("free")?.body ? undefined : name;
}

export function makesHeapCall(callGraph: CallGraph, routines: readonly Routine[], name: HeapCall): boolean {
  return routines.some(({ instructions }) =>
    instructions.some((each) => heapCallOf(callGraph, each) === name),
  );
}

export function heapUseOf(callGraph: CallGraph, instructions: readonly Instruction[]): KernelPlan["heap"] {
  const calls = instructions.filter((each) => /malloc|^free$/.test(callGraph.externalCallee(each) ?? ""));
  if (calls.length === 0) return undefined;
  return calls.every((call) => heapCallOf(callGraph, call)) ? "tracked" : "untracked";
}

/** What `routines` need of the above, each after all that it calls. */
export function heapFunctions(callGraph: CallGraph, routines: readonly Routine[]): PtxFunction[] {
  const checked = [
    ...(makesHeapCall(callGraph, routines, "malloc") ? [mallocFunction()] : []),
    ...(makesHeapCall(callGraph, routines, "free") ? [freeFunction()] : []),
  ];
  if (checked.length === 0) return [];
  const free: PtxFunction = {
    ...withArgument(helperFunction("free", [], "")),
    linkage: "extern",
    body: undefined,
  };
  return [...(callGraph.named("free") ? [] : [free]), releaseFunction(), ...checked];
}

import type { PtxFunction, Variable } from "../ast.ts";
import { variableBytes } from "../types.ts";
import type { CallGraph } from "./call-graph.ts";
import { synchronisesGrid } from "./control.ts";
import { declare, helperFunction, PREFIX } from "./emitter.ts";
import { findBlock, INDEX_REGISTERS } from "./heap-index.ts";
import { BLOCK_STATE, FRAME, NULL_PAGE_BYTES, ORIGIN, STATE, TABLE, TAIL_BYTES } from "./layout.ts";
import type { Routine } from "./routine.ts";

/**
 * `search(frame, address, pointer)` leaves in the frame the bounds that an access at `address` is to be tested against,
 * and their origin. `pointer` is what the address was computed from, as it was loaded, or 0 if that is not known. If it
 * leads into some memory, the access is held to that. Otherwise any memory will do, and the origin is mostly unknown.
 * Where there is none, the bounds are some other memory's, or empty.
 */
export const SEARCH = `${PREFIX}search`;

/**
 * `lookUp(state, address, pointer)` gives the start and the end of the allocation that has the address and, unless that
 * is 0, the pointer. If none has, the end is 0. This mostly spares a search, which has many registers to save.
 */
export const LOOK_UP = `${PREFIX}look_up`;

/** The text of a call of it, which puts its results in the registers `into`. */
export function lookUpCall(args: readonly string[], into: readonly string[] = []): string {
  const found = `${PREFIX}found`;
  const loads = into.map((name, index) => `ld.param.b64 ${name}, [${found}+${8 * index}];`);
  return `{ .param .align 8 .b8 ${found}[16]; call (${found}), ${LOOK_UP}, (${args}); ${loads.join(" ")} }`;
}

/**
 * Where it is looking. A pointer to the start of some memory, if it is used backwards, may be the end of what lies
 * `before`. If nothing does, it looks at the pointer `again`.
 */
const STEP = { pointer: 0, before: 1, again: 2, access: 3 } as const;

const IN_SHARED = `
  isspacep.shared %p, %address;
  @!%p bra $not_shared;
  ld.local.v2.u32 {%low, %high}, [%frame+${FRAME.sharedStart}];
  cvt.u64.u32 %start, %low;
  cvta.shared.u64 %start, %start;
  sub.u32 %high, %high, %low;
  cvt.u64.u32 %end, %high;
  add.u64 %end, %end, %start;
  mov.u32 %found, ${ORIGIN.anyShared};
  bra $found;
$not_shared:`;

const FOUND_IF_INSIDE = `
  setp.ge.u64 %p, %address, %start;
  setp.lt.and.u64 %p, %address, %end, %p;
  @%p bra $found;`;

function inVariable(variable: Variable): string {
  return `
  mov.u64 %start, ${variable.name};
  cvta.${variable.space}.u64 %start, %start;
  add.u64 %end, %start, ${variableBytes(variable)};
  ${FOUND_IF_INSIDE}`;
}

/** The driver's own memory for a grid's barrier. */
const IN_GRID_WORKSPACE = `
  mov.u32 %high, %envreg1;
  mov.u32 %low, %envreg2;
  mov.b64 %start, {%low, %high};
  setp.ne.u64 %p, %start, 0;
  selp.b64 %end, 256, 0, %p;
  add.u64 %end, %end, %start;
  ${FOUND_IF_INSIDE}`;

/**
 * Takes the last allocation that starts at or before the address, or else the first. A table never changes, so it may
 * be cached.
 */
const IN_TABLE = `
  ld.global.u64 %table, [%state+${STATE.table}];
  ld.global.u32 %high, [%table+${TABLE.count}];
$halve:
  .pragma "nounroll";
  setp.le.u32 %p, %high, 1;
  @%p bra $halved;
  shr.u32 %middle, %high, 1;
  sub.u32 %high, %high, %middle;
  mad.wide.u32 %d0, %middle, ${TABLE.entryBytes}, %table;
  ld.global.u64 %start, [%d0+${TABLE.entries}];
  setp.le.u64 %p, %start, %address;
  selp.b64 %table, %d0, %table, %p;
  bra $halve;
$halved:
  ld.global.v2.u64 {%start, %end}, [%table+${TABLE.entries}];
  setp.eq.u32 %p, %high, 0;
  selp.b64 %start, 0, %start, %p;
  selp.b64 %end, 0, %end, %p;`;

/** It keeps nothing from the table, since it needs every register that a search may have. */
const IN_HEAP = `
  setp.lt.s64 %p, %address, ${NULL_PAGE_BYTES};
  @%p bra $found;
  ${findBlock("$no_block")}
  and.b64 %d0, %block, ${BLOCK_STATE.freed};
  setp.ne.u64 %p, %d0, 0;
  selp.b32 %found, ${ORIGIN.freed}, ${ORIGIN.heap}, %p;
  xor.b64 %start, %block, %d0;
  cvt.u64.u32 %end, %size;
  add.u64 %end, %end, %start;
  @%p mov.u64 %end, %start;
  bra $found;
$no_block:
  mov.u64 %start, 0;
  mov.u64 %end, 0;
  mov.u32 %found, ${ORIGIN.loaded};
  ld.global.u64 %table, [%state+${STATE.table}];
  ld.global.u32 %open, [%table+${TABLE.open}];
  ld.volatile.global.u32 %low, [%state+${STATE.heapGaps}];
  or.b32 %open, %open, %low;
  setp.ne.u32 %p, %open, 0;
  @%p bra $unknowable;
  bra $found;`;

/** Memory that cannot be known passes, with made-up bounds that spare its neighbours the search. */
const UNKNOWABLE = `
$unknowable:
  mov.u32 %found, ${ORIGIN.unknown};
  and.b64 %start, %address, ${-NULL_PAGE_BYTES};
  add.u64 %end, %address, ${NULL_PAGE_BYTES};`;

/** Takes what was found at `%address` as the pointer's own memory, or else looks elsewhere. */
const DECIDE = `
$found:
  setp.eq.u32 %p, %step, ${STEP.access};
  @%p bra $unheld;
  setp.ge.u64 %inside, %address, %start;
  setp.lt.and.u64 %inside, %address, %end, %inside;
  setp.ne.and.u32 %inside, %found, ${ORIGIN.unknown}, %inside;
  setp.eq.u32 %p, %step, ${STEP.pointer};
  @%p bra $at_pointer;
  setp.eq.or.u32 %p, %step, ${STEP.again}, %inside;
  @%p bra $held;
  mov.u32 %step, ${STEP.again};
  mov.u64 %address, %pointer;
  bra $look;
$at_pointer:
  setp.eq.or.u32 %p, %found, ${ORIGIN.freed}, %inside;
  @!%p bra $at_access;
  setp.eq.u64 %p, %pointer, %start;
  @%p bra $at_start;
  sub.u64 %d0, %end, ${TAIL_BYTES};
  setp.ge.and.u64 %p, %pointer, %d0, %inside;
  setp.ge.and.u64 %p, %access, %end, %p;
  @!%p bra $held;
$at_access:
  mov.u32 %step, ${STEP.access};
  setp.eq.u64 %p, %address, %access;
  mov.u64 %address, %access;
  @!%p bra $look;
$unheld:
  setp.eq.u32 %p, %found, ${ORIGIN.anyShared};
  setp.eq.or.u32 %p, %found, ${ORIGIN.freed}, %p;
  selp.b32 %low, %found, ${ORIGIN.unknown}, %p;
  bra $done;
$at_start:
  setp.ge.u64 %p, %access, %pointer;
  @%p bra $held;
  mov.u32 %step, ${STEP.before};
  sub.u64 %address, %pointer, 1;
  bra $look;
$held:
  mov.u32 %low, %found;
$done:
  st.local.v2.u64 [%frame+${FRAME.start}], {%start, %end};
  st.local.u32 [%frame+${FRAME.origin}], %low;
  st.local.u32 [%frame+${FRAME.found}], %found;
  ret;`;

/** The address windows that a module's pointers can lead into, and whose extent is not known. */
function openWindows(routines: readonly Routine[]): string[] {
  const instructions = routines.flatMap((routine) => routine.instructions);
  const parameters = instructions.some(
    ({ opcode, modifiers }) => opcode === "cvta" && modifiers[0]?.startsWith("param"),
  );
  const clusters = instructions.some(({ opcode }) => opcode === "mapa");
  return ["local", ...(parameters ? ["param"] : []), ...(clusters ? ["shared::cluster"] : [])];
}

function searchFunction(callGraph: CallGraph, routines: readonly Routine[]): PtxFunction {
  const variables = callGraph.variables.filter(
    (each) =>
      /^(global|const)$/.test(each.space) &&
      !each.type.endsWith("ref") &&
      each.linkage !== "extern" &&
      variableBytes(each) > 0,
  );
  const windows = openWindows(routines).map(
    (space) => `isspacep.${space} %p, %address; @%p bra $unknowable;`,
  );
  const body = `
  .reg .pred %p, %inside;
  .reg .b32 %low, %high, %middle, %open, %found, %step;
  .reg .b64 %d<2>, %address, %start, %end, %state, %table;
  ${INDEX_REGISTERS}
  setp.lt.s64 %p, %pointer, ${NULL_PAGE_BYTES};
  selp.b64 %address, %access, %pointer, %p;
  selp.b32 %step, ${STEP.access}, ${STEP.pointer}, %p;
$look:
  .pragma "nounroll";
  mov.u32 %found, ${ORIGIN.loaded};
  ld.local.u64 %state, [%frame+${FRAME.state}];
  ${IN_SHARED}${routines.some(synchronisesGrid) ? IN_GRID_WORKSPACE : ""}${windows.join("\n")}${variables.map(inVariable).join("")}${IN_TABLE}${FOUND_IF_INSIDE}${IN_HEAP}${UNKNOWABLE}${DECIDE}`;
  return helperFunction(SEARCH, ["%frame", "%access", "%pointer"], body);
}

function lookUpFunction(): PtxFunction {
  const body = `
  .reg .pred %p;
  .reg .b32 %high, %middle;
  .reg .b64 %address, %d0, %table, %start, %end;
  setp.eq.u64 %p, %pointer, 0;
  selp.b64 %address, %access, %pointer, %p;
  ${IN_TABLE}
  setp.lt.u64 %p, %address, %start;
  setp.ge.or.u64 %p, %address, %end, %p;
  setp.lt.or.u64 %p, %access, %start, %p;
  setp.ge.or.u64 %p, %access, %end, %p;
  selp.b64 %end, 0, %end, %p;
  st.param.b64 [found], %start;
  st.param.b64 [found+8], %end;
  ret;`;
  const results = [{ ...declare("param", "b8", "found", 16), align: 8 }];
  return { ...helperFunction(LOOK_UP, ["%state", "%access", "%pointer"], body), results };
}

export function searchFunctions(callGraph: CallGraph, routines: readonly Routine[]): PtxFunction[] {
  return [searchFunction(callGraph, routines), lookUpFunction()];
}

import type { PtxFunction, Variable } from "../ast.ts";
import { variableBytes } from "../types.ts";
import type { CallGraph } from "./call-graph.ts";
import { synchronisesGrid } from "./control.ts";
import { helperFunction, PREFIX } from "./emitter.ts";
import { FRAME, NULL_PAGE_BYTES, ORIGIN, STATE, TABLE } from "./layout.ts";
import type { Routine } from "./routine.ts";

/**
 * `search(frame, address)` looks for the memory that a pointer of unknown origin leads to, and leaves its bounds in
 * the frame. If there is none, it leaves some other memory's, or empty ones.
 */
export const SEARCH = `${PREFIX}search`;

const IN_SHARED = `
  isspacep.shared %p, %address;
  @!%p bra $not_shared;
  ld.local.v2.u32 {%low, %high}, [%frame+${FRAME.sharedStart}];
  cvt.u64.u32 %start, %low;
  cvta.shared.u64 %start, %start;
  sub.u32 %high, %high, %low;
  cvt.u64.u32 %end, %high;
  add.u64 %end, %end, %start;
  mov.u32 %origin, ${ORIGIN.anyShared};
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

/** Takes the last allocation that starts at or before the address. A table never changes, so it may be cached. */
const IN_TABLE = `
  ld.local.u64 %table, [%frame+${FRAME.state}];
  ld.global.u64 %table, [%table+${STATE.table}];
  ld.global.v2.u32 {%high, %open}, [%table+${TABLE.count}];
  mov.u32 %low, 0;
  mov.u64 %start, 0;
  mov.u64 %end, 0;
$halve:
  .pragma "nounroll";
  setp.ge.u32 %p, %low, %high;
  @%p bra $halved;
  add.u32 %middle, %low, %high;
  shr.u32 %middle, %middle, 1;
  mad.wide.u32 %d0, %middle, ${TABLE.entryBytes}, %table;
  ld.global.v2.u64 {%d0, %d1}, [%d0+${TABLE.entries}];
  setp.le.u64 %p, %d0, %address;
  @%p mov.u64 %start, %d0;
  @%p mov.u64 %end, %d1;
  @%p add.u32 %low, %middle, 1;
  @!%p mov.u32 %high, %middle;
  bra $halve;
$halved:
  ${FOUND_IF_INSIDE}
  setp.eq.u32 %p, %open, 0;
  setp.lt.or.s64 %p, %address, ${NULL_PAGE_BYTES}, %p;
  @%p bra $found;`;

/** Memory that cannot be known passes, with made-up bounds that spare its neighbours the search. */
const UNKNOWABLE = `
$unknowable:
  and.b64 %start, %address, ${-NULL_PAGE_BYTES};
  add.u64 %end, %address, ${NULL_PAGE_BYTES};`;

/** The address windows that a module's pointers can lead into, and whose extent is not known. */
function openWindows(routines: readonly Routine[]): string[] {
  const instructions = routines.flatMap((routine) => routine.instructions);
  const parameters = instructions.some(
    ({ opcode, modifiers }) => opcode === "cvta" && modifiers[0]?.startsWith("param"),
  );
  const clusters = instructions.some(({ opcode }) => opcode === "mapa");
  return ["local", ...(parameters ? ["param"] : []), ...(clusters ? ["shared::cluster"] : [])];
}

export function searchFunction(callGraph: CallGraph, routines: readonly Routine[]): PtxFunction {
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
  .reg .pred %p;
  .reg .b32 %low, %high, %middle, %open, %origin;
  .reg .b64 %d<2>, %start, %end, %table;
  mov.u32 %origin, ${ORIGIN.unknown};
  ${IN_SHARED}${routines.some(synchronisesGrid) ? IN_GRID_WORKSPACE : ""}${windows.join("\n")}${variables.map(inVariable).join("")}${IN_TABLE}${UNKNOWABLE}
$found:
  st.local.v2.u64 [%frame+${FRAME.start}], {%start, %end};
  st.local.u32 [%frame+${FRAME.origin}], %origin;
  ret;`;
  return helperFunction(SEARCH, ["%frame", "%address"], body);
}

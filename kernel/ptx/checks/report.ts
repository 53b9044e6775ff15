import type { PtxFunction } from "../ast.ts";
import { helperFunction, PREFIX } from "./emitter.ts";
import {
  FAULT_BUDGET,
  FRAME,
  MISALIGNED,
  NOTE,
  ORIGIN,
  PIECE_BITS,
  RECORD,
  RECORD_COUNT,
  STATE,
  THREADS_PER_BLOCK,
} from "./layout.ts";

/**
 * `report(frame)` adds a thread's notes to the records that the host reads. It is called as the thread ends, when
 * no register is in use: a call in the midst of a kernel would double its registers. It never waits for another
 * thread, so it is safe in divergent code.
 */
export const REPORT = `${PREFIX}report`;

const PIECE_MASK = 2 ** PIECE_BITS - 1;
const LAST_BLOCK = 2 ** (64 - PIECE_BITS) / THREADS_PER_BLOCK - 1;
const SIGN = "0x8000000000000000";
const DIMENSIONS = ["ntid.x", "ntid.y", "ntid.z", "nctaid.x", "nctaid.y", "nctaid.z"];

/** Takes the next note, or returns. */
const NEXT_NOTE = `
$next:
  .pragma "nounroll";
  ld.local.u32 %w0, [%frame+${FRAME.noted}];
  setp.eq.u32 %p, %w0, 0;
  @%p ret;
  bfind.u32 %w1, %w0;
  shl.b32 %w2, 1, %w1;
  xor.b32 %w0, %w0, %w2;
  st.local.u32 [%frame+${FRAME.noted}], %w0;
  mad.wide.u32 %note, %w1, ${NOTE.bytes}, %frame;
  add.u64 %note, %note, ${FRAME.notes};
  ld.local.v2.u32 {%site, %origin}, [%note+${NOTE.first + 8}];`;

/** Sets `%record`, and `%claimed` in the one thread that found it empty. Loaded pointers' arrays differ only in their starts. */
const FIND_RECORD = `
  ld.local.u32 %w1, [%frame+${FRAME.launch}];
  div.u32 %w0, %site, ${MISALIGNED};
  mad.lo.u32 %w0, %origin, 0x9e3779b1, %w0;
  ld.local.u64 %d0, [%note+${NOTE.start}];
  mul.lo.u64 %d0, %d0, 0x9e3779b97f4a7c15;
  shr.u64 %d0, %d0, 32;
  cvt.u32.u64 %w2, %d0;
  setp.eq.u32 %p, %origin, ${ORIGIN.loaded};
  @%p xor.b32 %w0, %w0, %w2;
  mov.b64 %d1, {%w0, %w1};
  ld.local.u64 %record, [%frame+${FRAME.state}];
  add.u64 %record, %record, ${STATE.records};
  mov.u32 %w0, ${RECORD_COUNT - 1};
  mov.pred %claimed, 0;
$probe:
  .pragma "nounroll";
  ld.volatile.global.u64 %d0, [%record+${RECORD.key}];
  setp.eq.u64 %p, %d0, 0;
  @%p atom.global.cas.b64 %d0, [%record+${RECORD.key}], 0, %d1;
  setp.eq.u64 %p, %d0, %d1;
  @%p bra $found;
  setp.eq.u64 %claimed, %d0, 0;
  @%claimed bra $claim;
  add.u64 %record, %record, ${RECORD.bytes};
  sub.u32 %w0, %w0, 1;
  setp.ne.u32 %p, %w0, 0;
  @%p bra $probe;
  bra $found;
$claim:
  ld.local.v2.u64 {%d0, %d1}, [%note+${NOTE.start}];
  st.global.v2.u64 [%record+${RECORD.start}], {%d0, %d1};
  st.global.v2.u32 [%record+${RECORD.site}], {%site, %origin};
  ld.local.u32 %w0, [%frame+${FRAME.launch + 4}];
  st.global.u32 [%record+${RECORD.kernel}], %w0;
  ${DIMENSIONS.map((name, index) => `mov.u32 %w0, %${name}; st.global.u32 [%record+${RECORD.block + 4 * index}], %w0;`).join("\n")}
$found:
  red.global.add.u32 [%record+${RECORD.count}], 1;`;

/** The latest fault may be that of another site which shares the note. */
const KEEP_REACH = `
  ld.local.u64 %offset, [%note+${NOTE.first}];
  ld.local.u64 %d0, [%note+${NOTE.latest}];
  ld.local.v2.u32 {%w0, %w1}, [%note+${NOTE.latest + 8}];
  xor.b32 %w0, %w0, %site;
  setp.lt.u32 %p, %w0, ${MISALIGNED};
  setp.eq.and.u32 %p, %w1, %origin, %p;
  selp.b64 %d0, %d0, %offset, %p;
  min.s64 %d1, %d0, %offset;
  max.s64 %d0, %d0, %offset;
  xor.b64 %d1, %d1, ~${SIGN};
  xor.b64 %d0, %d0, ${SIGN};
  red.global.max.u64 [%record+${RECORD.lowest}], %d1;
  red.global.max.u64 [%record+${RECORD.highest}], %d0;`;

const THREAD_NUMBER = `
  mov.u32 %w0, %ctaid.z; mov.u32 %w1, %nctaid.y; mov.u32 %w2, %ctaid.y;
  mad.lo.u32 %w0, %w0, %w1, %w2;
  mov.u32 %w1, %nctaid.x; mov.u32 %w2, %ctaid.x;
  cvt.u64.u32 %d1, %w2;
  mad.wide.u32 %d1, %w0, %w1, %d1;
  min.u64 %d1, %d1, ${LAST_BLOCK};
  mov.u32 %w0, %tid.z; mov.u32 %w1, %ntid.y; mov.u32 %w2, %tid.y;
  mad.lo.u32 %w0, %w0, %w1, %w2;
  mov.u32 %w1, %ntid.x; mov.u32 %w2, %tid.x;
  mad.lo.u32 %w0, %w0, %w1, %w2;
  cvt.u64.u32 %d0, %w0;
  mad.lo.u64 %d1, %d1, ${THREADS_PER_BLOCK}, %d0;`;

function keepPiece(index: number): string {
  return `
  and.b64 %d0, %d0, ${PIECE_MASK};
  or.b64 %d0, %d0, %d1;
  red.global.max.u64 [%record+${RECORD.first + 8 * index}], %d0;`;
}

/** Reading first spares most of a million faulting threads the atomics. */
const KEEP_FIRST = `
  ${THREAD_NUMBER}
  not.b64 %d1, %d1;
  shl.b64 %d1, %d1, ${PIECE_BITS};
  ld.volatile.global.u64 %d0, [%record+${RECORD.first}];
  setp.lt.u64 %p, %d1, %d0;
  @%p bra $later;
  mov.u64 %d0, %offset; ${keepPiece(0)}
  shr.u64 %d0, %offset, ${PIECE_BITS}; ${keepPiece(1)}
  shr.u64 %d0, %offset, ${2 * PIECE_BITS};
  cvt.u64.u32 %offset, %site;
  shl.b64 %offset, %offset, ${64 - 2 * PIECE_BITS};
  or.b64 %d0, %d0, %offset; ${keepPiece(2)}
$later:`;

const STOP_IF_DUE = `
  ld.local.u64 %d1, [%frame+${FRAME.state}];
  ld.local.u32 %w0, [%frame+${FRAME.faults}];
  setp.ge.u32 %p, %w0, ${FAULT_BUDGET};
  @%p st.volatile.global.u32 [%record+${RECORD.exhausted}], %w0;
  setp.eq.or.u32 %p, %origin, ${ORIGIN.fatal}, %p;
  ld.local.u32 %w0, [%frame+${FRAME.launch}];
  @%p st.volatile.global.u32 [%d1+${STATE.stopLaunch}], %w0;`;

/** The host may look while other streams still run, so a record is whole before it is announced. */
const ANNOUNCE = `
  @!%claimed bra $next;
  membar.gl;
  st.volatile.global.u32 [%record+${RECORD.ready}], %w0;
  ld.global.u64 %d0, [%d1+${STATE.signal}];
  setp.ne.u64 %p, %d0, 0;
  @%p st.volatile.global.u32 [%d0], %w0;
  bra $next;`;

export function reportFunction(): PtxFunction {
  const body = `
  .reg .pred %p, %claimed;
  .reg .b32 %w<3>, %site, %origin;
  .reg .b64 %d<2>, %note, %offset, %record;
  ${NEXT_NOTE}${FIND_RECORD}${KEEP_REACH}${KEEP_FIRST}${STOP_IF_DUE}${ANNOUNCE}`;
  return helperFunction(REPORT, ["%frame"], body);
}

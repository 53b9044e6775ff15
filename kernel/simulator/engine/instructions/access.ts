// How an address in any state space becomes a place in the WebAssembly memory, or a fault.
import { CONTROL, LOCAL_WINDOW, MAX_PARAMETER_BYTES, PARAMETERS, SHARED_WINDOW, THREAD } from "../layout.ts";
import { ADDRESS_BASE, HOST_PAGE, PAGE_BYTES, PAGE_TABLE } from "../memory.ts";
import { SHARED_FLAG } from "../observer.ts";
import type { AccessRun, Reach, Register } from "../translate/code.ts";
import type { DebugCalls } from "../translate/debug-calls.ts";
import type { Lowering, OperandRef, SiteFacts } from "../translate/lowering.ts";
import type { Placement } from "../translate/scope.ts";
import {
  constant,
  control,
  FRAME_BASE,
  faultWhen,
  i32,
  i64,
  recast,
  select,
  THREAD_BASE,
} from "../translate/wat.ts";
import { helper } from "./helpers.ts";
import { isTracked, trackRead } from "./tracking.ts";

export type Space = "global" | "shared" | "local" | "const" | "param" | "generic";

/** Without clusters, a cluster's shared memory is the block's own. */
const SPACES: Record<string, Space> = {
  global: "global",
  shared: "shared",
  "shared::cta": "shared",
  "shared::cluster": "shared",
  local: "local",
  const: "const",
  param: "param",
  "param::entry": "param",
  "param::func": "param",
};

export function takeSpace(op: Lowering): Space {
  return op.modifiers.lookUp(SPACES) ?? "generic";
}

/** An address in a state space. It is 64 bits wide if global or generic, and otherwise 32. */
export interface Address {
  space: Exclude<Space, "param">;
  value: string;
}

/** Memory that may be accessed at `base` + `offset`. `base` lasts until the next place is located. */
export interface Place {
  base: string;
  offset: number;
  mayBeGlobal?: boolean;
  reach?: Reach;
  /** Tells the tracer or the observer, if there is one and it follows this space. */
  record(site: SiteFacts, variableFlags?: string): void;
}

const widthOf = (space: Space): "i32" | "i64" => (space === "global" || space === "generic" ? "i64" : "i32");
const spaceOf = ({ space }: Placement): Address["space"] => (space === "frame" ? "local" : space);

export function offsetBy({ space, value }: Address, bytes: string): Address {
  const wasm = widthOf(space);
  return { space, value: `(${wasm}.add ${value} ${recast(bytes, "i32", wasm, true)})` };
}

interface Named {
  base?: string;
  offset: number;
  placement?: Placement;
}

function addressOperand(op: Lowering, ref: OperandRef, stated: Space): Named {
  const { base, offset } = op.address(ref);
  const { scope } = op.context;
  const placement = base && !scope.declaration(base) ? scope.placement(base) : undefined;
  const own = placement && (placement.parameter ? "param" : spaceOf(placement));
  // A function's parameters have local addresses too.
  if (placement && stated !== "generic" && stated !== own && stated !== spaceOf(placement))
    op.malformed(`names ${base}, which is in \`.${own}\``);
  return { base, offset, placement };
}

/** The space that an address is in: a variable's name says so, whatever the instruction does. */
export function actualSpace(op: Lowering, ref: OperandRef, stated: Space): Address["space"] {
  const { placement } = addressOperand(op, ref, stated);
  if (placement) return spaceOf(placement);
  if (stated !== "param") return stated;
  return op.context.fn.isKernel || op.instruction.modifiers.includes("param::entry") ? "const" : "local";
}

export function addressIn(op: Lowering, ref: OperandRef, stated: Space): Address {
  const { base, offset } = op.address(ref);
  const space = actualSpace(op, ref, stated);
  const wasm = widthOf(space);
  if (base === undefined) return { space, value: constant(wasm, offset) };
  const value = recast(...op.baseValue(base), wasm);
  return { space, value: offset === 0 ? value : `(${wasm}.add ${value} ${constant(wasm, offset)})` };
}

const AT = "(local.get $at)";
const SHARED_END = "(local.get $sharedEnd)";
/** Small enough that a negative base cannot take an address below the start of memory. */
const MAX_RUN_OFFSET = 2 ** 20;
const ADDRESS = "(local.get $address)";

export const pageEntry = (offset: string): string =>
  `(i32.load8_u offset=${PAGE_TABLE} (i32.shr_u ${offset} ${i32(Math.log2(PAGE_BYTES))}))`;
export const isUnmapped = (offset: string): string => `(i32.eqz ${pageEntry(offset)})`;
export const hostCanReach = (offset: string): string => `(i32.eq ${pageEntry(offset)} ${i32(HOST_PAGE)})`;

export function isInWindow(address: string, window: bigint): string {
  return `(i64.eq (i64.shr_u ${address} ${i64(32)}) ${i64(window >> 32n)})`;
}

/** Whether the generic address that was located last is in shared memory. */
export const LAST_WAS_SHARED = isInWindow(ADDRESS, SHARED_WINDOW);

/** The offset in memory of a generic address; 0 if there is nothing there. */
const RESOLVE_GENERIC = helper(
  "resolveGeneric",
  `(param $address i64) (param $thread i32) (result i32) (local $at i32)
  (local.set $at (i32.wrap_i64 @address))
  (if ${isInWindow("@address", ADDRESS_BASE)} (then (return ${select(isUnmapped("@at"), i32(0), "@at")})))
  (if (i32.and ${isInWindow("@address", SHARED_WINDOW)} (i32.lt_u @at ${control(CONTROL.sharedEnd)}))
    (then (return (i32.add @at ${control(CONTROL.sharedBase)}))))
  (if (i32.and ${isInWindow("@address", LOCAL_WINDOW)} (i32.lt_u @at ${control(CONTROL.stackBytes)}))
    (then (return (i32.add @at (i32.add @thread ${i32(THREAD.stack)})))))
  ${i32(0)}`,
);

const unobserved = (): void => {};

/** Gives a place the `record` that suits the translation's mode. A tracer follows every space. */
function followed(op: Lowering, place: Place, bytes: number): Place {
  if (place.mayBeGlobal && isTracked(op)) {
    const record: Place["record"] = (site, flags) => {
      if (site.kind === "load") trackRead(op, place.base, bytes);
      if (op.observed) place.record(site, flags);
    };
    return { ...place, record };
  }
  if (op.observed) return place;
  if (!op.context.translation.traced) return { ...place, record: unobserved };
  const at = `(i32.add ${place.base} ${i32(place.offset)})`;
  return { ...place, record: ({ kind }) => op.trace(kind === "load" ? "read" : "write", bytes, at) };
}

/** Rotating brings misaligned bits to the top, so one comparison tests alignment and range. */
export function isOutside(limit: string, bytes: number, at = AT): string {
  const shift = i32(Math.log2(bytes));
  return `(i32.ge_u (i32.rotr ${at} ${shift}) (i32.shr_u ${limit} ${shift}))`;
}

export function isNotGlobal(address: string, bytes: number): string {
  return `(i64.ne (i64.and ${address} ${i64((-1n << 32n) | BigInt(bytes - 1))}) ${i64(ADDRESS_BASE)})`;
}

function sharedPlace(op: Lowering, bytes: number, offset: number): Place {
  const record: Place["record"] = (site, variableFlags) =>
    op.record({ bytes, ...site }, AT, { offset, flags: SHARED_FLAG, variableFlags });
  return { base: `(i32.add (local.get $shared) ${AT})`, offset, record };
}

/** Every member of a run is certain to execute, so testing for the last at the first raises no false fault. */
function joinRun(
  op: Lowering,
  base: Register,
  name: string,
  offset: number,
  bytes: number,
  verb: string,
): Place {
  const { builder } = op;
  const runs = builder.runs.get(base) ?? new Map<string, AccessRun>();
  const key = `${offset % bytes} of ${bytes}`;
  const at = recast(...op.baseValue(name), "i32");
  builder.emit(`(local.set $at ${at})`);
  const run = runs.get(key) ?? startRun(op, bytes);
  builder.runs.set(base, runs.set(key, run));
  run.members.push({ offset, site: op.faultSite({ kind: "access", verb, space: "shared", bytes }) });
  [run.lowest, run.highest] = [Math.min(run.lowest, offset), Math.max(run.highest, offset)];
  run.update();
  return followed(
    op,
    { ...sharedPlace(op, bytes, offset), reach: { space: "shared", at, offset, run } },
    bytes,
  );
}

function startRun(op: Lowering, bytes: number): AccessRun {
  const { code } = op.builder.block;
  const index = code.push("") - 1;
  const update = (): void => {
    const tests = [...new Set([run.lowest, run.highest])].map((offset) =>
      faultWhen(isOutside(SHARED_END, bytes, `(i32.add ${AT} ${i32(offset)})`), site),
    );
    code[index] = `(local.set $address (i64.extend_i32_u ${AT})) ${tests.join(" ")}`;
  };
  const run: AccessRun = { bytes, members: [], lowest: Infinity, highest: 0, update };
  const site = op.faultSite({ kind: "run", run });
  return run;
}

type Locator = (op: Lowering, bytes: number, faultIf: (condition: string) => void) => Place;

const LOCATORS: Record<Address["space"], Locator> = {
  global(op, bytes, faultIf) {
    faultIf(isNotGlobal(ADDRESS, bytes));
    faultIf(isUnmapped(AT));
    return {
      base: AT,
      offset: 0,
      mayBeGlobal: true,
      record: (site, variableFlags) => op.record({ bytes, ...site }, AT, { variableFlags }),
    };
  },
  shared(op, bytes, faultIf) {
    faultIf(isOutside(SHARED_END, bytes));
    return sharedPlace(op, bytes, 0);
  },
  local(_, bytes, faultIf) {
    faultIf(isOutside(control(CONTROL.stackBytes), bytes));
    return { base: `(i32.add ${THREAD_BASE} ${AT})`, offset: THREAD.stack, record: unobserved };
  },
  const(_, bytes, faultIf) {
    faultIf(`(i32.or (i32.and ${AT} ${i32(bytes - 1)}) ${isUnmapped(AT)})`);
    return { base: AT, offset: 0, record: unobserved };
  },
  generic(op, bytes, faultIf) {
    const base = op.builder.hold("i32", op.builder.call(RESOLVE_GENERIC, ADDRESS, THREAD_BASE));
    faultIf(`(i32.or (i32.and ${AT} ${i32(bytes - 1)}) (i32.eqz ${base}))`);
    const record: Place["record"] = (site, flags = i32(0)) => {
      const pastParameters = `(i32.ge_u ${AT} ${i32(PARAMETERS + MAX_PARAMETER_BYTES)})`;
      const variableFlags = `(i32.or ${flags} ${select(LAST_WAS_SHARED, i32(SHARED_FLAG), i32(0))})`;
      op.builder.when(
        `(i32.or ${LAST_WAS_SHARED} (i32.and ${isInWindow(ADDRESS, ADDRESS_BASE)} ${pastParameters}))`,
        () => op.record({ bytes, ...site }, AT, { variableFlags }),
      );
    };
    return { base, offset: 0, mayBeGlobal: true, record };
  },
};

const WINDOWS = { shared: SHARED_WINDOW, local: LOCAL_WINDOW, const: ADDRESS_BASE };

function guardedPlace(
  op: Lowering,
  debug: DebugCalls,
  { space, value }: Address,
  bytes: number,
  used: string,
): Place {
  const { builder, context } = op;
  const wide = space === "global" || space === "generic";
  const generic = wide ? value : `(i64.add (i64.extend_i32_u ${value}) ${i64(WINDOWS[space])})`;
  builder.emit(`(local.set $address ${generic})`);
  const stackEnd = `(i32.add ${FRAME_BASE} ${i32(context.scope.localEnd)})`;
  const base = builder.hold(
    "i32",
    builder.call(debug.guard, ADDRESS, THREAD_BASE, i32(bytes), used, stackEnd),
  );
  return { base, offset: 0, mayBeGlobal: wide, record: unobserved };
}

/** Emits the tests that hardware makes: alignment, and whether there is memory at all. `used` is code for the bytes that count. */
export function placeAt(
  op: Lowering,
  { space, value }: Address,
  bytes: number,
  verb: string,
  used = i32(bytes),
): Place {
  const { debug } = op.context.translation;
  if (debug) return followed(op, guardedPlace(op, debug, { space, value }, bytes, used), bytes);
  const site = op.faultSite({ kind: "access", verb, space, bytes });
  op.builder.emit(
    widthOf(space) === "i64"
      ? `(local.set $at (i32.wrap_i64 (local.tee $address ${value})))`
      : `(local.set $address (i64.extend_i32_u (local.tee $at ${value})))`,
  );
  const place = LOCATORS[space](op, bytes, (condition) => op.faultIf(condition, site));
  return followed(op, { ...place, reach: { space, at: value, offset: 0 } }, bytes);
}

export function locate(op: Lowering, ref: OperandRef, space: Space, bytes: number, verb: string): Place {
  const { base, offset, placement } = addressOperand(op, ref, space);
  const register =
    space === "shared" && !op.context.translation.debug && base && op.context.scope.register(base);
  if (register && !op.builder.conditional && offset >= 0 && offset < MAX_RUN_OFFSET) {
    return joinRun(op, register, base, offset, bytes, verb);
  }
  const isSafe =
    placement &&
    offset >= 0 &&
    offset + bytes <= placement.bytes &&
    (placement.offset + offset) % bytes === 0;
  if (isSafe && (placement.space === "frame" || placement.space === "const")) {
    const start = placement.space === "frame" ? FRAME_BASE : i32(0);
    return followed(op, { base: start, offset: placement.offset + offset, record: unobserved }, bytes);
  }
  return placeAt(op, addressIn(op, ref, space), bytes, verb);
}

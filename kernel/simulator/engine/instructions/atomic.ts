import type { Handlers, Lowering } from "../translate/lowering.ts";
import { F32, integerType, type ValueType } from "../translate/types.ts";
import { i32, load, normalized, recast, select, store } from "../translate/wat.ts";
import {
  actualSpace,
  hostCanReach,
  LAST_WAS_SHARED,
  locate,
  type Place,
  type Space,
  takeSpace,
} from "./access.ts";
import { canonical, flushed } from "./float.ts";
import { HALF_TYPE, HALF_UPDATES, onHalves } from "./half.ts";
import { extreme } from "./integer.ts";
import { ignoreCacheHints, takeOrdering, takeVectorWidth } from "./memory.ts";
import { announceWrite, noteChange, sameBits } from "./stores.ts";
import { defer, deferredKind } from "./tracking.ts";

type Update = (old: string, operand: string, type: ValueType) => string;

const binary =
  (name: string): Update =>
  (old, operand, { wasm }) =>
    `(${wasm}.${name} ${old} ${operand})`;

const INTEGER_UPDATES: Record<string, Update> = {
  add: binary("add"),
  and: binary("and"),
  or: binary("or"),
  xor: binary("xor"),
  min: extreme("lt"),
  max: extreme("gt"),
  exch: (_, operand) => operand,
  inc: (old, limit) => select(`(i32.ge_u ${old} ${limit})`, i32(0), `(i32.add ${old} ${i32(1)})`),
  dec: (old, limit) =>
    select(`(i32.or (i32.eqz ${old}) (i32.gt_u ${old} ${limit}))`, limit, `(i32.sub ${old} ${i32(1)})`),
};

function updateFor(op: Lowering, operation: string, type: ValueType, space: Space, next: number): Update {
  if (HALF_TYPE.test(type.name)) {
    op.modifiers.take("noftz");
    const compute = HALF_UPDATES[operation] ?? op.unsupported();
    return (old, operand) => onHalves(op, type, [old, operand], compute);
  }
  if (operation === "cas") {
    return (old, expected) => select(`(${type.wasm}.eq ${old} ${expected})`, op.read(next, type), old);
  }
  if (type.integer)
    return type.bits === 64 && /inc|dec/.test(operation) ? op.unsupported() : INTEGER_UPDATES[operation];
  if (operation !== "add") op.unsupported();
  if (type !== F32) return binary("add");
  // The adder next to global memory has no subnormals.
  const flush = (value: string): string => {
    if (space !== "generic") return space === "shared" ? value : flushed(op, value, F32);
    return select(LAST_WAS_SHARED, value, flushed(op, value, F32));
  };
  return (old, operand) => canonical(op, flush(`(f32.add ${flush(old)} ${flush(operand)})`));
}

/**
 * Updates one element, and returns its held values from before and after. A kernel's threads run one at a time, so a
 * load and a store will do. But a C++ program's own threads may be updating managed or pinned memory meanwhile.
 */
function updateElement(
  { builder }: Lowering,
  place: Place,
  offset: number,
  type: ValueType,
  update: (old: string) => string,
): [old: string, updated: string] {
  const current = load(type, place.base, offset);
  const old = builder.hold(type.wasm, current);
  const updated = builder.hold(type.wasm, update(old));
  const plain = store(type, place.base, offset, updated);
  if (!place.mayBeGlobal) {
    builder.emit(plain);
    return [old, updated];
  }
  const bits = integerType(type.bits);
  const [expected, wanted] = [old, updated].map((value) =>
    normalized(recast(value, type.wasm, bits.wasm), bits),
  );
  const swap = `${bits.wasm}.atomic.${type.bits === 16 ? "rmw16.cmpxchg_u" : "rmw.cmpxchg"}`;
  const found = `(${swap} offset=${offset} ${place.base} ${expected} ${wanted})`;
  builder.emit(
    `${hostCanReach(place.base)} if $swapped loop $retry (br_if $swapped ${sameBits(bits, found, expected)})`,
  );
  builder.change(old, current);
  builder.change(updated, update(old));
  builder.emit(`(br $retry) end else ${plain} end`);
  return [old, updated];
}

/** `first` is the position of the address: `red` has no result before it. */
function atomic(op: Lowering, first: 0 | 1): void {
  op.context.translation.signalsHost ||= op.modifiers.left.includes("sys") && !op.instruction.inserted;
  const ordering = takeOrdering(op, "relaxed");
  ignoreCacheHints(op);
  const operation = op.modifiers.require([...Object.keys(INTEGER_UPDATES), "cas"]);
  const type = op.modifiers.type(/^([bus](16|32|64)|f(32|64)|b?f16(x2)?)$/);
  const [space, width, size] = [actualSpace(op, first, takeSpace(op)), takeVectorWidth(op), type.bits / 8];
  if (space === "const" || space === "local") op.malformed("needs global or shared memory");
  const update = updateFor(op, operation, type, space, first + 2);
  const operands = op.elements(first + 1, width).map((operand) => op.hold(operand, type));
  const place = locate(op, first, space, width * size, "an atomic update");
  const targets = first === 0 ? [] : op.elements(0, width);
  const blind = !targets.some(
    (target) => target.kind === "name" && op.context.scope.consumed.has(target.name),
  );
  const site = { kind: "atomic", operation, blind, ...ordering } as const;
  const deferred = blind && space === "global" && width === 1 && deferredKind(op, operation, type);
  if (deferred) {
    op.skip(...targets);
    place.record(site);
    defer(op, deferred, place.base, operands[0], type);
    return;
  }
  announceWrite(op, place, width * size);
  if (op.context.translation.debug) place.record({ kind: "load" });
  const changes = operands.map((operand, index) =>
    updateElement(op, place, place.offset + index * size, type, (old) => update(old, operand, type)),
  );
  const [olds, news] = [0, 1].map((side) => changes.map((change) => change[side]));
  noteChange(op, place, type, olds, news, site);
  if (!blind) op.markPolling();
  for (const [index, target] of targets.entries()) op.write(target, type, olds[index]);
}

export const ATOMIC: Handlers = {
  atom: (op) => atomic(op, 1),
  red: (op) => atomic(op, 0),
};

// What a store does besides storing, in code that is observed or traced.
import { CONTROL } from "../layout.ts";
import { MEMORY_START } from "../memory.ts";
import { UNCHANGED_FLAG } from "../observer.ts";
import { ENTRY, entryBytes } from "../run/undo-log.ts";
import type { Lowering, SiteFacts } from "../translate/lowering.ts";
import type { Translation } from "../translate/translation.ts";
import { integerType, type ValueType } from "../translate/types.ts";
import { control, i32, i64, load, normalized, recast, select, store } from "../translate/wat.ts";
import type { Place } from "./access.ts";
import { isTracked, trackWrite } from "./tracking.ts";

const either = (tests: string[]): string => tests.reduce((any, next) => `(i32.or ${any} ${next})`);

/** Keeps what a store overwrites. `olds` is code for those values, one after the other. */
export function logForUndo(
  op: Lowering,
  base: string,
  offset: number,
  type: ValueType,
  olds: string[],
): void {
  const { builder, context } = op;
  if (!context.translation.observed && !context.translation.traced) return;
  builder.block.logs = true;
  const entry = builder.hold("i32", control(CONTROL.undoEnd));
  const size = type.bits / 8;
  const bytes = olds.length * size;
  const start = offset === 0 ? base : `(i32.add ${base} ${i32(offset)})`;
  builder.emit(`(i32.store offset=${ENTRY.offset} ${entry} ${start})`);
  builder.emit(`(i32.store offset=${ENTRY.bytes} ${entry} ${i32(bytes)})`);
  for (const [index, old] of olds.entries()) builder.emit(store(type, entry, ENTRY.old + index * size, old));
  builder.emit(`(i32.store ${i32(CONTROL.undoEnd)} (i32.add ${entry} ${i32(entryBytes(bytes))}))`);
}

/** Untyped bits may be floats of any width that the kernel computes with. Only the NaNs that arithmetic gives count. */
export function nanTests({ floatWidths }: Translation, type: ValueType, value: string): string[] {
  const { wasm, bits } = type;
  if (floatWidths.size === 0) return [];
  if (wasm === "f32" || wasm === "f64") return [`(${wasm}.ne ${value} ${value})`];
  return [...floatWidths].flatMap((width) =>
    Array.from({ length: Math.floor(bits / width) }, (_, index) => {
      const ones = (width === 64 ? 0x7ff8n << 48n : (1n << BigInt(width - 1)) - 1n) << BigInt(index * width);
      const mask = wasm === "i64" ? i64(ones) : i32(Number(ones));
      return `(${wasm}.eq (${wasm}.and ${value} ${mask}) ${mask})`;
    }),
  );
}

/** Whether two values of a type have the same bits. */
export function sameBits(type: ValueType, a: string, b: string): string {
  const bits = integerType(type.bits);
  const [left, right] = [a, b].map((value) => normalized(recast(value, type.wasm, bits.wasm), bits));
  return `(${bits.wasm}.eq ${left} ${right})`;
}

export function allSame(type: ValueType, olds: string[], values: string[]): string {
  return values
    .map((value, index) => sameBits(type, olds[index], value))
    .reduce((all, next) => `(i32.and ${all} ${next})`);
}

/** Records a change of memory from `olds` to `values`, and whether it is a change at all. */
export function noteChange(
  op: Lowering,
  place: Place,
  type: ValueType,
  olds: string[],
  values: string[],
  site: SiteFacts,
): void {
  if (op.observed) {
    const same = allSame(type, olds, values);
    place.record(site, select(same, i32(UNCHANGED_FLAG), i32(0)));
    const tests = place.mayBeGlobal
      ? values.flatMap((value) => nanTests(op.context.translation, type, value))
      : [];
    const note = `(i32.store ${i32(CONTROL.nanSite)} ${i32(op.context.translation.sites.length)})`;
    op.builder.block.logs ||= tests.length > 0;
    if (tests.length > 0) op.builder.emit(`(if ${either(tests)} (then ${note}))`);
  } else place.record(site);
  if (!place.mayBeGlobal || isTracked(op)) return;
  const log = (): void => logForUndo(op, place.base, place.offset, type, olds);
  // Debug code reaches its stack through generic addresses all the time.
  if (op.context.translation.debug) op.builder.when(`(i32.ge_u ${place.base} ${i32(MEMORY_START)})`, log);
  else log();
}

/** Comes before anything is written. */
export function announceWrite(op: Lowering, place: Place, bytes: number): void {
  if (place.mayBeGlobal && isTracked(op)) trackWrite(op, place.base, bytes);
}

/** Stores held values one after the other. */
export function storeAll(
  op: Lowering,
  place: Place,
  type: ValueType,
  values: string[],
  site: SiteFacts,
): void {
  const offsets = values.map((_, index) => place.offset + (index * type.bits) / 8);
  const olds = offsets.map((offset) => load(type, place.base, offset));
  announceWrite(op, place, (values.length * type.bits) / 8);
  // A debugger's tracer looks at what was stored.
  const { debug } = op.context.translation;
  noteChange(op, debug ? { ...place, record() {} } : place, type, olds, values, site);
  for (const [index, value] of values.entries())
    op.builder.emit(store(type, place.base, offsets[index], value));
  if (debug) place.record(site);
}

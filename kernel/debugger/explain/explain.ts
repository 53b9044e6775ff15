import { isDeepStrictEqual } from "node:util";
import { MAIN_FILE } from "../../compiler/index.ts";
import type { MarkedArray, Origins } from "../../pictures/index.ts";
import type { Writers } from "../../simulator/index.ts";
import { formatCount, plural } from "../../support/format.ts";
import { groupBy } from "../../support/lists.ts";
import type { Access, Index3, Value, Write } from "../model.ts";
import type { PlacedArray } from "../rerun/arrays.ts";
import type { Rerun } from "../rerun/rerun.ts";
import { formatValue } from "../variables/format.ts";
import { ElementTracer } from "./element-tracer.ts";

/** Blocks that write the element are all traced if they have so many threads together. If not, a few are, and the last. */
const TRACED_THREADS = { all: 2 ** 16, few: 2 ** 11 };
/** How far fusing can move a value that is not badly conditioned, by its type. */
const ROUNDING: Record<string, number> = {
  float16: 2 ** -8,
  bfloat16: 2 ** -5,
  float32: 2 ** -12,
  float64: 2 ** -40,
};
const SHOWN_WRITES = 6;

export interface Explained {
  writes: Write[];
  count: number;
  complete: boolean;
  value: Value;
  origins: Origins;
}

function chooseBlocks({ blocks, last }: Writers, threads: number): number[] {
  const all = [...blocks].sort((a, b) => a - b);
  if (last === undefined || all.length * threads <= TRACED_THREADS.all) return all;
  return [...new Set([...all.slice(0, Math.ceil(TRACED_THREADS.few / threads)), last])].sort((a, b) => a - b);
}

function traceAll(rerun: Rerun, blocks: number[], tracer: ElementTracer): void {
  const { sideBySideFrom, blockCount } = rerun;
  const alone = blocks.filter((block) => block < sideBySideFrom);
  for (let first = 0, end = 1; first < alone.length; first = end++) {
    while (alone[end] === alone[end - 1] + 1) end++;
    rerun.traceBlocks(alone[first], alone[end - 1] + 1, tracer);
  }
  if (alone.length === blocks.length) return;
  const before = tracer.count;
  rerun.traceBlocks(sideBySideFrom, blockCount, tracer, new Set(blocks));
  // Blocks that take their work from a queue may share it out otherwise in debug code.
  if (tracer.count === before) rerun.traceBlocks(sideBySideFrom, blockCount, tracer);
}

function differsByRounding(a: Value, b: Value, { element }: PlacedArray): boolean {
  if (typeof a !== "number" || typeof b !== "number") return false;
  return Math.abs(a - b) <= (ROUNDING[element.name] ?? 0) * Math.max(Math.abs(a), Math.abs(b));
}

/** `5`, or `[5, 2]`: as `thread()` takes it. */
function spelled(index: Index3, [, height, depth]: Index3): string {
  return height * depth === 1 ? String(index[0]) : `[${index.slice(0, depth === 1 ? 2 : 3).join(", ")}]`;
}

function markedArrays({ arrays }: Rerun, writes: Write[], role: MarkedArray["role"]): MarkedArray[] {
  const readsOf = (write: Write): Access[] => (role === "read" ? write.reads : (write.indexReads ?? []));
  const groups = groupBy(writes.flatMap(readsOf), ({ array }) => array);
  return arrays.all.flatMap(({ name, shape, element }): MarkedArray[] => {
    const reads = groups.get(name);
    if (!reads) return [];
    groups.delete(name);
    const indexes = [...new Set(reads.map(({ index }) => index))].sort((a, b) => a - b);
    const value = indexes.length === 1 ? formatValue(reads[0].value, 40) : undefined;
    return [{ name, shape, type: element.name, role, indexes, value }];
  });
}

function missesNote({ misses }: ElementTracer): string {
  const [first] = misses.values();
  const where = first ? `, such as of ${first.array.name}[${first.index}]` : "";
  const [were, gave] = misses.size === 1 ? ["was", where.replace("such as ", "")] : ["were", where];
  return `${plural(misses.size, "read")} behind it ${were} out of bounds or misaligned, and gave zero${gave}. See .fault.`;
}

function notesOn(tracer: ElementTracer, count: number, { code, metTrouble }: Rerun): string[] {
  const { writes, complete, misses, failure } = tracer;
  const notes = [
    count === 0 && metTrouble && "Some accesses were skipped, or some threads ended early. See .fault.",
    misses.size > 0 && missesNote(tracer),
    failure && `In a block that wrote it, a thread ended early: ${failure}.`,
    count > writes.length &&
      `Only ${formatCount(writes.length)} of the writes were followed: the first ones and the last ones.`,
    !complete && "There are too many reads to follow, so some are missing.",
    code.optimized && "With no source to compile for debugging, this follows the optimised code.",
  ];
  return notes.filter((note) => typeof note === "string");
}

/** Finds the writes to one element. `before` is its value when the launch starts, null if it has none, and undefined if the launch cannot reach it. */
export function explainElement(
  rerun: Rerun,
  array: PlacedArray,
  index: number,
  before: Value | undefined,
): Explained {
  const { signature, grid, block, code } = rerun.launch;
  const offset = array.offsetOf(index);
  const tracer = new ElementTracer(rerun, array, index);
  const writers =
    before === undefined ? undefined : rerun.writersOf(array.address + BigInt(offset), array.element.bytes);
  const left = writers?.count ? array.read(rerun.view, array.start + offset) : undefined;
  const blocks = writers ? chooseBlocks(writers, rerun.blockThreads) : [];
  // Each may write only a part of the element, and the whole is shown.
  tracer.narrow = blocks.length <= 1;
  traceAll(rerun, blocks, tracer);
  tracer.finish();

  const { writes } = tracer;
  const last = writes.at(-1);
  const count = Math.max(tracer.count, blocks.length === writers?.blocks.size ? 0 : (writers?.count ?? 0));
  const notes = notesOn(tracer, count, rerun);
  // Debug code rounds a product before it adds. The value that stays should be the one that the user has seen.
  if (last && left !== undefined && differsByRounding(last.value, left, array)) last.value = left;
  else if (left !== undefined && tracer.misses.size === 0 && !isDeepStrictEqual(last?.value, left))
    notes.push(
      `Optimised code leaves ${formatValue(left, 40)} here. It rounds otherwise, and its threads take other turns.`,
    );
  const value = last ? last.value : (left ?? before ?? null);
  const shown =
    writes.length > SHOWN_WRITES ? [...writes.slice(0, SHOWN_WRITES - 2), ...writes.slice(-1)] : writes;
  const { name, shape, element } = array;
  const origins: Origins = {
    kernel: signature.name,
    target: {
      name,
      shape,
      type: element.name,
      role: "written",
      indexes: [index],
      value: value === null ? undefined : formatValue(value, 60),
    },
    count,
    writes: shown.map((write) => ({
      block: spelled(write.block, grid),
      thread: spelled(write.thread, block),
      place: write.line === 0 ? undefined : `${write.file ? `${write.file}, ` : ""}line ${write.line}`,
      source: code.files[write.file ?? MAIN_FILE]?.split("\n")[write.line - 1]?.trim(),
      value: formatValue(write.value, 30),
    })),
    arrays: [...markedArrays(rerun, writes, "read"), ...markedArrays(rerun, writes, "index")],
    notes,
  };
  return { writes, count, complete: tracer.complete && count === writes.length, value, origins };
}

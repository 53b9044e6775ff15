// The memory that a copy or a fill works on, and the mistakes that can be seen in it.
import type { Span } from "../../runtime/index.ts";
import { formatBytes, formatCount } from "../../support/format.ts";
import type { Call } from "../call.ts";
import { glue } from "../glue/glue.ts";
import { isHostMemory } from "../glue/memory.ts";
import { describeMemory, locate, type Memory, whatIs } from "../locate.ts";
import { invalid } from "../refusal.ts";
import type { Runtime } from "../runtime.ts";

/** Bytes in a row, rows in a slice, and slices. */
export interface Box {
  width: number;
  height: number;
  depth: number;
}

/** Linear memory: rows are `pitch` bytes apart, and slices `rows` rows. */
export interface Linear {
  address: number;
  pitch: number;
  rows: number;
  /** How the call names it, for messages. */
  spelled(): string;
}

/** The pointer that a call has as its argument number `index`. */
export function linear(call: Call, index: number, role: string, address: number, pitch: number = 0): Linear {
  return { address, pitch, rows: 0, spelled: () => call.argument(index) ?? `its ${role}` };
}

export function row(width: number): Box {
  return { width, height: 1, depth: 1 };
}

export function bytesIn({ width, height, depth }: Box): number {
  return width * height * depth;
}

/** From the box's first byte to its last. */
export function spanOf({ pitch, rows }: Linear, { width, height, depth }: Box): number {
  return ((depth - 1) * rows + height - 1) * pitch + width;
}

function tooSmall(
  side: Linear,
  verb: string,
  bytes: number,
  holder: string,
  room: number,
  offset: number,
): never {
  const size = (count: number): string =>
    formatBytes(bytes) === formatBytes(room) ? `${formatCount(count)} B` : formatBytes(count);
  const from = offset > 0 ? `, which has ${size(room)} left after the first ${formatBytes(offset)}` : "";
  return invalid(
    `it ${verb} ${size(bytes)}${side.pitch > 0 ? ", padding included," : ""} of ${holder}${from}`,
    "Sizes count bytes, and must fit both sides.",
  );
}

/** What a side leads to. It is refused unless all of the box is there. */
export function requireRoom(runtime: Runtime, side: Linear, box: Box, writes: boolean): Memory {
  const { address } = side;
  const memory = locate(runtime, address);
  const [bytes, verb] = [spanOf(side, box), writes ? "writes" : "reads"];
  if (memory.kind === "freed" || memory.kind === "nothing") invalid(whatIs(runtime, memory, side.spelled()));
  if (memory.kind !== "pageable") {
    const room = memory.start + memory.bytes - address;
    if (bytes > room) tooSmall(side, verb, bytes, describeMemory(memory), room, address - memory.start);
    return memory;
  }
  // NVIDIA's runtime would go past the end of host memory, and crash or corrupt it.
  const asked = glue().shortBlock(address, bytes);
  if (asked >= 0)
    tooSmall(side, verb, bytes, `${side.spelled()} (${formatBytes(asked)}, from malloc)`, asked, 0);
  if (!isHostMemory(address, bytes, writes))
    invalid(
      `it ${verb} ${formatBytes(bytes)} of ${side.spelled()}, where the host has less memory that it can ${writes ? "write" : "read"}`,
    );
  return memory;
}

/** The rows of a box in CUDA's own memory. Of slices with rows between them, it has only the first. */
export function rowsOf(side: Linear, box: Box, memory: Memory, writes: boolean): Span[] {
  const { resource, variable, start } = memory;
  if (!resource) return [];
  const { width, height, depth } = box;
  const rows = side.rows === height ? height * depth : height;
  const offset = variable ? side.address : side.address - start;
  return [{ resource, start: offset, rowBytes: width, rows, pitch: Math.max(side.pitch, width), writes }];
}

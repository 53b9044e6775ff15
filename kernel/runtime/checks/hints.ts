// The likely causes of an overrun. Each is given only where the fault bears it out, since a wrong hint is worse than none.
import { formatBytes, formatCount } from "../../support/format.ts";
import type { Words } from "./host-code.ts";
import type { Pointee } from "./pointees.ts";
import { type FaultRecord, volume } from "./records.ts";

interface OverrunFacts {
  record: FaultRecord;
  target: Pointee;
  index: number;
  length: number;
  /** The axes of the thread's index that the kernel tests before the access: x is 1, y 2 and z 4. */
  guardedAxes: number;
  words: Words;
}

/** An index this far from zero, modulo 2³², is no slip at an edge. */
const NEAR = 2 ** 24;

/** The first that applies is given. */
const HINTS: ((facts: OverrunFacts) => string | false)[] = [
  ({ index, length }) =>
    index < 2 ** 32 &&
    isNeighbour(index - 2 ** 32, length) &&
    `That is ${formatCount(index - 2 ** 32)} as an unsigned number, as threadIdx and blockIdx are: does a thread at the edge reach for a neighbour that is not there?`,
  ({ index, length }) =>
    index < -NEAR &&
    index >= -(2 ** 31) &&
    (index + 2 ** 32 < length
      ? `That is what element ${formatCount(index + 2 ** 32)} becomes in 32 bits: did an \`int\` overflow? Compute the index in 64 bits, as in \`(size_t)row * width\`.`
      : "The index is far below zero: did an `int` overflow, or was it never set?"),
  ({ target, record, words }) =>
    target.kind === "dynamic" &&
    record.highest >= 0n &&
    `The launch gave it ${formatBytes(target.bytes)}, and it needs at least ${formatBytes(Number(record.highest) + record.align)}: ${words.setSharedBytes}.`,
  ({ index, length }) =>
    isNeighbour(index, length) &&
    "The index is negative: does a thread at the edge reach for a neighbour that is not there?",
  ({ record, target: { resource, bytes, elementBytes } }) =>
    resource?.origin !== undefined &&
    elementBytes > 1 &&
    Number(record.highest) === (bytes - 1) * elementBytes &&
    `It has ${formatCount(bytes)} bytes, and the kernel reaches ${formatCount(bytes)} elements: is a \`* sizeof(…)\` missing where it is allocated?`,
  ({ record, index, length, target }) =>
    length > 0 &&
    index === length &&
    Number(record.highest) < target.bytes + target.elementBytes &&
    (record.count > 1 || threadsOf(record) !== length + 1) &&
    `Its last element is ${formatCount(length - 1)}: is an index or a loop's bound off by one?`,
  ({ record, target, index, length, guardedAxes }) => {
    const flat =
      volume(record.blockSize) === record.blockSize[0] && volume(record.gridSize) === record.gridSize[0];
    const surplus = flat
      ? record.rank + record.count === threadsOf(record)
      : record.count < threadsOf(record);
    // C++ sizes its allocations by hand, so there a guard is the likely cause only if a grid was rounded up.
    const isRoundedUp = flat
      ? index % record.rank === 0 && record.count < record.blockSize[0] && record.count !== length
      : volume(record.gridSize) > 1;
    const guard = flat ? "i >= n" : "x >= width || y >= height";
    return (
      target.kind === "array" &&
      surplus &&
      index >= 0 &&
      index < length + Math.max(NEAR, length) &&
      (axesOf(record) & ~guardedAxes) !== 0 &&
      (isRoundedUp || target.resource?.origin === undefined) &&
      record.rank > 0 &&
      `${formatCount(threadsOf(record))} threads were launched: is a guard such as \`if (${guard}) return;\` missing?`
    );
  },
];

/** Whether an index is no further before the start than a step to the row above could take it. */
function isNeighbour(index: number, length: number): boolean {
  return index < 0 && -index <= Math.min(NEAR, Math.max(length, 1));
}

/** A bit for each axis along which the launch has more than one thread. */
function axesOf({ blockSize, gridSize }: FaultRecord): number {
  return blockSize.reduce((bits, size, axis) => (size * gridSize[axis] > 1 ? bits | (1 << axis) : bits), 0);
}

function threadsOf({ blockSize, gridSize }: FaultRecord): number {
  return volume(blockSize) * volume(gridSize);
}

export function hintFor(facts: OverrunFacts): string | undefined {
  return HINTS.map((each) => each(facts)).find(Boolean) || undefined;
}

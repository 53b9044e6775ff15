// Origins through the instructions that a warp runs on fragments of matrices. Each takes the warp's 32 threads.
import { forEachHalf } from "../engine/instructions/matrix.ts";
import type { Fragment, Product } from "../engine/run/fragments.ts";
import type { Origin, OriginGraph } from "./graph.ts";
import type { Thread } from "./thread.ts";

/** Row by row, as `Fragment.read` gives the values. */
function originsOf(graph: OriginGraph, lanes: Thread[], operand: number, fragment: Fragment): Int32Array {
  const size = fragment.element.bits / 8;
  const matrix = new Int32Array(fragment.rows * fragment.columns);
  for (const lane of lanes) {
    const registers = lane.step.operands[operand].map(({ register }) => register);
    lane.spread(graph, registers, Math.max(size, 4));
  }
  fragment.forEach(0, (lane, word, shift, at) => {
    matrix[at] = graph.unionOf(lanes[lane].bytes, 4 * word + shift / 8, size);
  });
  return matrix;
}

/** An element of D comes from a row of A, a column of B and an element of C. */
export function multiplyOrigins(graph: OriginGraph, lanes: Thread[], { a, b, c, d }: Product): void {
  const [rows, columns] = [a, b].map((fragment, index): Origin[] => {
    const matrix = originsOf(graph, lanes, index + 1, fragment);
    const depth = fragment.columns;
    return Array.from({ length: fragment.rows }, (_, row) => graph.unionOf(matrix, row * depth, depth));
  });
  const addends = originsOf(graph, lanes, 3, c);
  const size = d.element.bits / 8;
  d.forEach(0, (lane, word, shift, at) => {
    const product = graph.union(rows[Math.floor(at / d.columns)], columns[at % d.columns]);
    graph.spread(graph.union(product, addends[at]), lanes[lane].bytes, 4 * word + shift / 8, size);
  });
  for (const lane of lanes) lane.filled = 4 * d.words;
}

/** `ldmatrix` deals rows out to the lanes, and `stmatrix` collects them. */
export function dealOrigins(lanes: Thread[], loads: boolean): void {
  const { step, plan } = lanes[0];
  const count = (loads ? plan.targets : plan.inputs).length;
  const before = lanes.map(({ bytes }) => bytes.slice());
  forEachHalf(count, step.instruction.modifiers.includes("trans"), (inRows, inShares) => {
    const [[fromLane, from], [toLane, to]] = loads ? [inRows, inShares] : [inShares, inRows];
    lanes[toLane].bytes.set(before[fromLane].subarray(2 * from, 2 * from + 2), 2 * to);
  });
  for (const lane of lanes) lane.filled = loads ? 4 * count : 16;
}

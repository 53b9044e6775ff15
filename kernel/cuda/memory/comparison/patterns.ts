// Where the mismatches lie, in words. These state what is so, and never a cause.

import { formatCount } from "../../../support/format.ts";
import { countOf } from "../../../support/shapes.ts";
import type { Mismatches } from "./compare.ts";
import { type Stripes, stripesOf } from "./stripes.ts";

/** Elements among which all of the mismatches are. */
type Area = Pick<Stripes, "words" | "size">;

/** So much of an area must differ. The rest can match by chance, as an unwritten 0 does an expected one. */
const NEARLY_ALL = 0.9;
/** Fewer mismatches than this make no figure, unless they are whole rows or columns. */
const LEAST_FIGURE = 4;

interface Axis {
  name: "row" | "column" | `axis ${number}`;
  /** How many mismatches have each index on it. */
  counts: Uint32Array;
}

function axesOf(mask: Uint8Array, shape: readonly number[]): Axis[] {
  return [...shape.entries()]
    .filter(([, length]) => length > 1)
    .map(([axis, length]) => {
      const counts = new Uint32Array(length);
      const stride = countOf(shape.slice(axis + 1));
      for (let index = 0; index < mask.length; index++)
        if (mask[index]) counts[Math.floor(index / stride) % length]++;
      return { name: shape.length === 2 ? (["row", "column"] as const)[axis] : `axis ${axis}`, counts };
    });
}

const flagged = (counts: Uint32Array, least: number): Uint8Array =>
  Uint8Array.from(counts, (count) => Number(count >= least));

function stripesAlong({ name }: Axis, flags: Uint8Array): Stripes {
  const isNamed = name === "row" || name === "column";
  const stripes = stripesOf(flags, { noun: isNamed ? name : "slice", listed: true });
  return isNamed ? stripes : { ...stripes, words: `${stripes.words} along ${name}` };
}

/** Whole rows, whole columns, or the places where some rows cross some columns. */
function crossing({ count }: Mismatches, axes: Axis[]): Area | undefined {
  const hasStray = ({ counts }: Axis): boolean => {
    const most = counts.reduce((a, b) => Math.max(a, b));
    return counts.some((each) => each > 0 && each < most / 2);
  };
  // One stray mismatch does not make its whole row part of a pattern.
  if (axes.some(hasStray)) return undefined;
  const all = axes.map((axis) => stripesAlong(axis, flagged(axis.counts, 1)));
  const parts = all.filter(({ size }, axis) => size < axes[axis].counts.length).map(({ words }) => words);
  if (parts.length > 1 && count < LEAST_FIGURE) return undefined;
  return { words: parts.join(", within "), size: countOf(all.map(({ size }) => size)) };
}

/** Whole rows and whole columns together. */
function frame({ mask }: Mismatches, axes: Axis[]): Area | undefined {
  if (axes.length !== 2) return undefined;
  const [height, width] = axes.map(({ counts }) => counts.length);
  const flags = [flagged(axes[0].counts, NEARLY_ALL * width), flagged(axes[1].counts, NEARLY_ALL * height)];
  if (!flags.every((each) => each.includes(1))) return undefined;
  if (mask.some((bad, index) => bad && !flags[0][Math.floor(index / width)] && !flags[1][index % width]))
    return undefined;
  const [rows, columns] = flags.map((each, axis) => stripesAlong(axes[axis], each));
  const size = mask.length - (height - rows.size) * (width - columns.size);
  const isOuter = [rows, columns].every(
    ({ size }, axis) => size === 2 && flags[axis][0] && flags[axis].at(-1),
  );
  if (isOuter) return { words: "the border: the first and last rows and columns", size };
  const lines = `${rows.words}, and ${columns.words}`;
  return {
    words:
      rows.tile && columns.tile ? `the borders of ${rows.tile} × ${columns.tile} tiles: ${lines}` : lines,
    size,
  };
}

const DIAGONALS: [
  words: string,
  has: (row: number, column: number) => boolean,
  size: (side: number) => number,
][] = [
  ["the diagonal", (row, column) => row === column, (side) => side],
  ["the elements above the diagonal", (row, column) => row < column, (side) => (side * (side - 1)) / 2],
  ["the elements below the diagonal", (row, column) => row > column, (side) => (side * (side - 1)) / 2],
  ["the elements off the diagonal", (row, column) => row !== column, (side) => side * (side - 1)],
];

function diagonal({ mask, count }: Mismatches, axes: Axis[]): Area | undefined {
  const side = axes[0].counts.length;
  if (axes.length !== 2 || side ** 2 !== mask.length || count < LEAST_FIGURE) return undefined;
  const found = DIAGONALS.find(([, has]) =>
    mask.every((bad, index) => !bad || has(Math.floor(index / side), index % side)),
  );
  return found && { words: found[0], size: found[2](side) };
}

/** A sentence, if the mismatches form a plain pattern. */
export function describePattern(found: Mismatches, shape: readonly number[]): string | undefined {
  const { mask, count } = found;
  if (count < 2 || count === mask.length) return undefined;
  const isFlat = shape.filter((length) => length > 1).length < 2;
  const axes = isFlat ? [] : axesOf(mask, shape);
  const areas = [
    ...(isFlat ? [] : [crossing, frame, diagonal].map((figure) => figure(found, axes))),
    stripesOf(mask, { noun: "element", listed: false }),
  ];
  // What an area leaves out must be most of what matches, or it says nothing.
  const fits = (area: Area | undefined): area is Area =>
    area !== undefined && count >= NEARLY_ALL * area.size && area.size - count <= (mask.length - count) / 2;
  const area = areas.find((each) => each?.size === count) ?? areas.find(fits);
  if (!area) return undefined;
  return area.size === count
    ? `The mismatches are exactly ${area.words}.`
    : `The mismatches lie in ${area.words}, where ${formatCount(count)} of ${formatCount(area.size)} elements differ.`;
}

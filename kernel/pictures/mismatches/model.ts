// Where two arrays differ, as a map over their shape.
import { countOf } from "../../support/shapes.ts";
import type { Colour } from "../palette.ts";

interface Differences {
  name?: string;
  shape: readonly number[];
  /** 1 for each element that differs. */
  mask: Uint8Array;
  count: number;
  worst: number;
}

/** How an array's elements are laid out: in rows of `columns` places, with `depth` elements in each place. */
interface Layout {
  /** The array's axes that the rows count through. None if one axis is wrapped. */
  leading: readonly number[];
  rows: number;
  columns: number;
  depth: number;
}

/** At most as many cells as the picture has room for, each of `down` × `across` places. */
export interface MismatchMap extends Layout, Omit<Differences, "mask"> {
  length: number;
  down: number;
  across: number;
  wide: number;
  /** Indices into `STATES`. */
  cells: Uint8Array;
}

export const STATES: { label: string; fill?: Colour; sign: string }[] = [
  { label: "", sign: " " },
  { label: "match", sign: "·" },
  { label: "some differ", fill: "orange", sign: "▒" },
  { label: "differ", fill: "vermilion", sign: "█" },
];
export const [MATCH, SOME, ALL] = [1, 2, 3];

export const [MAX_WIDTH, MAX_HEIGHT] = [512, 384];
/** In pixels. A lone mismatch must be large enough to see. */
export const [MIN_CELL, MAX_CELL] = [2, 24];

function layoutOf(shape: readonly number[], length: number): Layout {
  if (shape.filter((side) => side > 1).length < 2) {
    // A power of two, so that what repeats with each warp or block lines up.
    const columns = Math.min(length, Math.max(32, 2 ** Math.ceil(Math.log2(2 * length) / 2)));
    return { leading: [], rows: Math.ceil(length / columns), columns, depth: 1 };
  }
  // A short last axis of several, such as an image's channels, would leave a sliver.
  const [last, before] = [shape[shape.length - 1], shape[shape.length - 2]];
  const folds = shape.length > 2 && last <= 4 && (before > 4 || last === 1);
  const leading = shape.slice(0, folds ? -2 : -1);
  return { leading, rows: countOf(leading), columns: folds ? before : last, depth: folds ? last : 1 };
}

export function reduceMismatches({ mask, ...rest }: Differences): MismatchMap {
  const layout = layoutOf(rest.shape, mask.length);
  const { rows, columns, depth } = layout;
  const [down, across] = [rows / MAX_HEIGHT, columns / MAX_WIDTH].map((ratio) => Math.ceil(MIN_CELL * ratio));
  const wide = Math.ceil(columns / across);
  // Bit 0 says that an element of the cell matches, and bit 1 that one differs.
  const seen = new Uint8Array(Math.ceil(rows / down) * wide);
  for (let row = 0, index = 0; row < rows; row++) {
    const first = Math.floor(row / down) * wide;
    for (let place = 0; place < columns * depth && index < mask.length; place++)
      seen[first + Math.floor(place / (across * depth))] |= 1 << mask[index++];
  }
  const cells = seen.map((bits) => [0, MATCH, ALL, SOME][bits]);
  return { ...rest, ...layout, length: mask.length, down, across, wide, cells };
}

// What is drawn of an array: a grid or a strip with its marked cells, and a closer look where those are too small to see.
import { countOf } from "../../support/shapes.ts";
import type { MarkedArray } from "./model.ts";

/** A third axis this short is taken for an image's channels. */
const MOST_CHANNELS = 4;
/** Cells of a closer look, along a side of a grid and along a strip. */
const CLOSE = { grid: 24, strip: 140 };
/** With more cells than this, single ones cannot be told apart. */
const LEGIBLE = { grid: 80, strip: 280 };

export interface Range {
  start: number;
  count: number;
}

export interface Panel {
  array: MarkedArray;
  /** A strip has one row. */
  strip: boolean;
  rows: Range;
  columns: Range;
  /** How many flat indexes make a row, and the one at which row 0 starts. */
  width: number;
  base: number;
  /** What part of the array it shows, unless that is all. */
  part?: string;
  /** Whether it is a closer look at the panel before it. */
  close?: boolean;
}

/** Leading axes are left out if all marks agree on them, and otherwise are stacked as rows. */
function wholeOf(array: MarkedArray): Panel {
  const { shape, indexes } = array;
  const length = countOf(shape);
  const hasChannels = shape.length >= 3 && (shape.at(-1) as number) <= MOST_CHANNELS;
  const axes = hasChannels
    ? [...shape.slice(0, -2), shape[shape.length - 2] * shape[shape.length - 1]]
    : shape;
  const width = axes.at(-1) ?? 1;
  const leading: number[] = [];
  let [base, size] = [0, length];
  for (const extent of axes.slice(0, -2)) {
    const [first, last] = [indexes[0], indexes.at(-1) as number].map((at) =>
      Math.floor((at - base) / (size / extent)),
    );
    if (first !== last) break;
    size /= extent;
    base += first * size;
    leading.push(first);
  }
  const stacked = axes.length - leading.length > 2 && "its matrices one below the other";
  const part = [
    leading.length > 0 && `[${leading.join(", ")}] alone`,
    stacked,
    hasChannels && "channels side by side",
  ];
  return {
    array,
    strip: size === width,
    rows: { start: 0, count: size / width },
    columns: { start: 0, count: width },
    width,
    base,
    part: part.filter(Boolean).join(", ") || undefined,
  };
}

/** At most `most` cells around the marks, or else from the first of them on. */
function around(low: number, high: number, { count }: Range, most: number): Range {
  const shown = Math.min(count, most, Math.max(high - low + 7, most / 2));
  const spare = Math.max(Math.floor((shown - (high - low + 1)) / 2), 0);
  return { start: Math.max(0, Math.min(low - spare, count - shown)), count: shown };
}

export function panelsOf(array: MarkedArray): Panel[] {
  const whole = wholeOf(array);
  const { rows, columns, width, base, strip } = whole;
  const kind = strip ? "strip" : "grid";
  const { indexes, role } = array;
  if (role === "written" || indexes.length === 1 || Math.max(rows.count, columns.count) <= LEGIBLE[kind])
    return [whole];
  const rowOf = (index: number): number => Math.floor((index - base) / width);
  const closeRows = around(rowOf(indexes[0]), rowOf(indexes.at(-1) as number), rows, CLOSE.grid);
  let [low, high] = [width, 0];
  for (const index of indexes) {
    if (rowOf(index) >= closeRows.start + closeRows.count) break;
    [low, high] = [Math.min(low, index % width), Math.max(high, index % width)];
  }
  const close = { ...whole, rows: closeRows, columns: around(low, high, columns, CLOSE[kind]), close: true };
  // A whole row or column, or a long run, looks the same from close by.
  const isPlain = indexes.every((index, at) => index === indexes[0] + at) || (low === high && !strip);
  return isPlain && indexes.length > CLOSE.grid ? [whole] : [whole, close];
}

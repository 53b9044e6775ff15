import { formatCount, plural } from "../../support/format.ts";
import { coordinatesOf } from "../../support/shapes.ts";
import { printable, shorten, table } from "../text.ts";
import type { MarkedArray, Origins, WriteRow } from "./model.ts";
import { describeElements } from "./patterns.ts";

export const MOST_ARRAYS = 12;

/** `c[5, 7] = 12.5` */
export function titleOf({ target: { name, shape, indexes, value } }: Origins): string {
  const element = `${name}[${shape.length > 1 ? coordinatesOf(indexes[0], shape).join(", ") : indexes[0]}]`;
  return value === undefined ? element : `${element} = ${value}`;
}

function whoOf({ thread, block }: WriteRow): string {
  return `thread ${thread} of block ${block}`;
}

export function summaryOf({ kernel, count, writes, target }: Origins): string {
  if (writes.length === 0 && count > 0)
    return `${kernel} writes it, but not when it is compiled for debugging.`;
  if (count === 1) return `In ${kernel}, ${whoOf(writes[0])} wrote it.`;
  if (count > 1) return `${kernel} wrote it ${formatCount(count)} times.`;
  return `No thread of ${kernel} wrote it.${target.value === undefined ? "" : " It had this value before the launch."}`;
}

/** For each write: who, unless the summary says so, then where and what. Writes that are left out get a row too. */
export function rowsOf({ writes, count }: Origins): string[][] {
  const rows = writes.map((write) => {
    const line = [write.place, write.source && shorten(write.source, 120)].filter(Boolean).join(" │ ");
    return count === 1 ? [line] : [whoOf(write), `→ ${write.value}`, line];
  });
  if (count > writes.length && rows.length > 0)
    rows.splice(-1, 0, [`… ${formatCount(count - writes.length)} more`]);
  return rows.filter((row) => row.some(Boolean));
}

export function shapeOf({ shape, type }: MarkedArray): string {
  return [...shape.map(formatCount), type].join(" × ");
}

export function elementsOf({ indexes, shape, value }: MarkedArray): string {
  const which = describeElements(indexes, shape);
  if (indexes.length > 1) return `${which} (${plural(indexes.length, "element")})`;
  return value === undefined ? which : `${which} = ${value}`;
}

export function notesOf({ writes, arrays, notes }: Origins): string[] {
  const last = writes.at(-1);
  const lines = [
    last &&
      arrays.length === 0 &&
      "No element went into its value, though some may have decided which lines ran.",
    arrays.length > MOST_ARRAYS &&
      `${plural(arrays.length - MOST_ARRAYS, "more array")} can be found in .writes.`,
    ...notes,
    last &&
      `To step through ${writes.length > 1 ? "the last" : "it"}: .thread({ block: ${last.block}, thread: ${last.thread} })`,
  ];
  return lines.filter((line) => typeof line === "string");
}

const HEADINGS = { read: "Computed from:", index: "Indexes came from:" };

export function originsText(origins: Origins): string {
  const indented = (lines: string[]): string[] => lines.map((line) => `  ${line}`);
  const sections = Object.entries(HEADINGS).flatMap(([role, heading]) => {
    const arrays = origins.arrays.slice(0, MOST_ARRAYS).filter((array) => array.role === role);
    const rows = arrays.map((array) => [`${array.name} (${shapeOf(array)})`, elementsOf(array)]);
    return rows.length > 0 ? [heading, ...indented(table(rows))] : [];
  });
  const body = [summaryOf(origins), ...indented(table(rowsOf(origins))), ...sections, ...notesOf(origins)];
  return [titleOf(origins), ...indented(body)].map(printable).join("\n");
}

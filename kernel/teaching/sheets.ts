// The marks as CSV. Points that a fault of the marker's left unknown are an empty cell.
import { sumOf } from "../support/lists.ts";
import { abridge, csvLine } from "./csv.ts";
import type { Mark } from "./marks.ts";

export interface Row {
  name: string;
  marks: Mark[];
}

const sum = (marks: Mark[], field: "points" | "max"): number =>
  Number(sumOf(marks, (mark) => mark[field] ?? 0).toFixed(6));

export const isComplete = (marks: Mark[]): boolean => marks.every(({ points }) => points !== undefined);

/** Such as "7 of 10". */
export function describeTotal(marks: Mark[]): string {
  const open = marks.filter(({ points }) => points === undefined);
  if (open.length === marks.length) return "not marked";
  return `${sum(marks, "points")} of ${sum(marks, "max")}${open.length > 0 ? `, with ${sum(open, "max")} not marked` : ""}`;
}

/** A row for each submission and exercise. */
export function marksSheet(rows: Row[]): string {
  const lines = rows.flatMap(({ name, marks }) =>
    marks.map(({ exercise, points = "", max, message }) => [name, exercise, points, max, abridge(message)]),
  );
  return [["submission", "exercise", "points", "max", "message"], ...lines].map(csvLine).join("");
}

/** A row for each submission, and a column for each exercise. */
export function totalsSheet(rows: Row[]): string {
  const header = ["submission", ...rows[0].marks.map(({ exercise }) => exercise), "total", "max"];
  const lines = rows.map(({ name, marks }) => [
    name,
    ...marks.map(({ points = "" }) => points),
    isComplete(marks) ? sum(marks, "points") : "",
    sum(marks, "max"),
  ]);
  return [header, ...lines].map(csvLine).join("");
}

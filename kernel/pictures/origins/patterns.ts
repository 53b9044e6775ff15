// Words for a set of an array's elements, such as "row 5, columns 0–63" or "every 33rd element from 5 to 1,028".
import { formatCount, joined, ordinal, plural } from "../../support/format.ts";
import { groupBy } from "../../support/lists.ts";
import { coordinatesOf } from "../../support/shapes.ts";

const MOST_PARTS = 4;

interface Progression {
  first: number;
  last: number;
  step: number;
  count: number;
}

/** Ascending numbers, cut into even steps. Any two numbers are such a thing, so those count only if they are neighbours. */
function progressions(numbers: readonly number[], onlyRuns = false): Progression[] {
  const found: Progression[] = [];
  for (let start = 0; start < numbers.length; ) {
    const step = onlyRuns ? 1 : numbers[start + 1] - numbers[start];
    let end = start + 1;
    while (numbers[end] - numbers[end - 1] === step) end++;
    // The last of a wide step is better seen as the first of a run.
    if (step > 1 && numbers[end] === numbers[end - 1] + 1) end--;
    if (step > 1 && end - start < 3) end = start + 1;
    found.push({ first: numbers[start], last: numbers[end - 1], step, count: end - start });
    start = end;
  }
  return found;
}

function span({ first, last, count }: Progression): string {
  return count === 1 ? String(first) : `${first}–${last}`;
}

/** Undefined if there are no short words for them. */
function alongAxis(numbers: readonly number[], noun: string): string | undefined {
  const parts = progressions(numbers);
  if (parts.length <= MOST_PARTS && parts.every(({ step, count }) => step === 1 || count === 1))
    return `${noun}${numbers.length > 1 ? "s" : ""} ${joined(parts.map(span))}`;
  const runs = progressions(numbers, true);
  const [starts, ...others] = progressions(runs.map(({ first }) => first));
  const { count } = runs[0];
  if (count > 1 && others.length === 0 && runs.every((run) => run.count === count))
    return `${plural(runs.length, "run")} of ${plural(count, noun)}, starting at ${starts.first} and then every ${formatCount(starts.step)}`;
  if (parts.length > MOST_PARTS) return undefined;
  return joined(
    parts.map((part) =>
      part.step > 1 && part.count > 1
        ? `every ${ordinal(part.step)} ${noun} from ${part.first} to ${part.last}`
        : `${noun}${part.count > 1 ? "s" : ""} ${span(part)}`,
    ),
  );
}

/** Rows that have the same columns go together. */
function inRows(indexes: readonly number[], width: number): string[] | undefined {
  const rows = groupBy(indexes, (index) => Math.floor(index / width));
  const columnsOf = (row: number): number[] => (rows.get(row) as number[]).map((index) => index % width);
  const groups = [...groupBy(rows.keys(), (row) => columnsOf(row).join()).values()];
  if (groups.length > MOST_PARTS) return undefined;
  const parts = groups.map((group) => [alongAxis(group, "row"), alongAxis(columnsOf(group[0]), "column")]);
  return parts.flat().includes(undefined) ? undefined : parts.map((part) => part.join(", "));
}

/** `[2, 5, 0–63]`, if they fill a box. */
function inBox(indexes: readonly number[], shape: readonly number[]): string | undefined {
  const axes = shape.map(() => new Set<number>());
  for (const index of indexes)
    for (const [axis, at] of coordinatesOf(index, shape).entries()) axes[axis].add(at);
  if (axes.reduce((count, { size }) => count * size, 1) !== indexes.length) return undefined;
  const parts = axes.map((axis) => progressions([...axis].sort((a, b) => a - b)));
  if (parts.some(({ length }) => length > MOST_PARTS)) return undefined;
  const words = (part: Progression): string =>
    span(part) + (part.count > 1 && part.step > 1 ? ` by ${part.step}` : "");
  return `[${parts.map((axis) => axis.map(words).join(" and ")).join(", ")}]`;
}

/** `indexes` are flat and ascending. */
export function describeElements(indexes: readonly number[], shape: readonly number[]): string {
  const flat = alongAxis(indexes, "element");
  const scattered = `scattered from element ${indexes[0]} to ${indexes.at(-1)}`;
  if (shape.length <= 1) return flat ?? scattered;
  const width = shape[shape.length - 1];
  const parts = shape.length === 2 ? inRows(indexes, width) : undefined;
  const shaped = shape.length === 2 ? parts?.join("; ") : inBox(indexes, shape);
  // A step that is not the length of a row is the thing to see.
  const isOneStep = flat?.startsWith("every") && !flat.includes(" and ");
  if (shaped && !(isOneStep && parts && parts.length > 1)) return shaped;
  return flat ? `${flat}, where a row has ${formatCount(width)}` : scattered;
}

import type { ArrayExcerpt } from "../../pictures/index.ts";
import { formatCount } from "../../support/format.ts";
import type { Access, ThreadStep, Value } from "../model.ts";
import { formatValue } from "../variables/format.ts";
import { shapeOf } from "./element-names.ts";

const MOST_ROWS = 32;
const MOST_COLUMNS = 32;
/** How many elements of a one-dimensional array stand in a row. */
const WRAP = 16;

/** Nothing, where the step has no such array. */
export function arrayExcerpt(
  { variables, reads, writes }: ThreadStep,
  name: string,
): ArrayExcerpt | undefined {
  const array = variables[name];
  if (!Array.isArray(array) || array.length === 0) return undefined;
  const shape = shapeOf(array);
  const elements = (array as unknown[]).flat(shape.length) as Value[];
  const width = shape.length > 1 ? shape[shape.length - 1] : WRAP;
  const height = Math.ceil(elements.length / width);
  const indices = (accesses: Access[]): Set<number> =>
    new Set(accesses.filter((access) => access.array === name).map(({ index }) => index));
  const [read, written] = [indices(reads), indices(writes)];
  const useOf = (index: number): "read" | "write" | undefined =>
    written.has(index) ? "write" : read.has(index) ? "read" : undefined;
  const rows = Array.from({ length: Math.min(height, MOST_ROWS) }, (_, row) => ({
    label: String(shape.length > 1 ? row : row * width),
    cells: elements
      .slice(row * width, row * width + Math.min(width, MOST_COLUMNS))
      .map((value, column) => ({ value: formatValue(value, 24), use: useOf(row * width + column) })),
  }));
  const isCut = height > MOST_ROWS || width > MOST_COLUMNS;
  const size = shape.map((length) => `[${formatCount(length)}]`).join("");
  return { title: `${name}${size}${isCut ? ", its first elements" : ""}`, rows };
}

import { formatCount, plural } from "../../support/format.ts";
import { countOf } from "../../support/shapes.ts";
import { dotted, printable } from "../text.ts";
import { type MismatchMap, SOME, STATES } from "./model.ts";

export function headingOf({ name, shape, count }: MismatchMap): [string, string] {
  return [
    name ? `Mismatches in ${name}` : "Mismatches",
    `${formatCount(count)} of ${shape.map(formatCount).join(" × ")}`,
  ];
}

export function notesOn({ leading, rows, columns, depth, down, across }: MismatchMap): string[] {
  const block = [down, across, ...(depth > 1 ? [depth] : [])];
  return [
    leading.length === 0 && rows > 1 && `The array is wrapped into rows of ${plural(columns, "element")}.`,
    leading.length > 1 && `The rows count through the first ${leading.length} axes.`,
    countOf(block) > 1 && `Each cell stands for ${block.map(formatCount).join(" × ")} elements.`,
  ].filter((note) => note !== false);
}

const [TEXT_ROWS, TEXT_COLUMNS] = [32, 64];

export function mismatchText(map: MismatchMap): string {
  const { cells, wide } = map;
  const [down, across] = [Math.ceil(cells.length / wide / TEXT_ROWS), Math.ceil(wide / TEXT_COLUMNS)];
  const grid: number[][] = [];
  for (const [cell, state] of cells.entries()) {
    const [row, column] = [Math.floor(cell / wide / down), Math.floor((cell % wide) / across)];
    grid[row] ??= [];
    const before = grid[row][column] || state;
    grid[row][column] = state === 0 || state === before ? before : SOME;
  }
  return [
    printable(dotted(...headingOf(map))),
    ...grid.map((row) =>
      row
        .map((state) => STATES[state].sign)
        .join("")
        .trimEnd(),
    ),
    STATES.filter(({ label }, state) => label && grid.flat().includes(state))
      .map(({ sign, label }) => `${sign} ${label}`)
      .join("   "),
    ...notesOn({ ...map, down: map.down * down, across: map.across * across }),
  ].join("\n");
}

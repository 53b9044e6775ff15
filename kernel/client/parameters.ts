import { Script } from "node:vm";
import { InputError } from "./errors.ts";
import {
  type CodeCell,
  codeCells,
  FIRST_MINOR_WITH_IDS,
  hasTag,
  type Notebook,
  newCellId,
} from "./notebook.ts";

// The tags are papermill's, so a notebook that was prepared for it works here.
const DEFAULTS_TAG = "parameters";
export const INJECTED_TAG = "injected-parameters";

export type Parameter = [name: string, value: string];

export function checkParameterName(name: string): void {
  try {
    if (!/^[\p{ID_Start}_$][\p{ID_Continue}$]*$/u.test(name)) throw new SyntaxError();
    new Script(`"use strict"; async () => { let ${name}; }`);
  } catch {
    throw new InputError(
      `-p needs a variable's name and then a value, and ${JSON.stringify(name)} is not a name.`,
    );
  }
}

/** JSON, a bigint and a number with `_` stand for themselves. Anything else is a string. */
function literal(value: string): string {
  const isInteger = /^-?[1-9]\d*$/.test(value);
  if (isInteger && !Number.isSafeInteger(Number(value))) return `${value}n`;
  if (/^-?((0|[1-9]\d*(_\d{3})*)n?|0?\.\d+|Infinity)$/.test(value)) return value;
  try {
    JSON.parse(value);
    return value;
  } catch {
    return JSON.stringify(value);
  }
}

function declares({ source }: CodeCell, name: string): boolean {
  const declared: string[] = source.match(/(?<=^(?:const|let|var) +)[\p{ID_Continue}$]+/gmu) ?? [];
  return declared.includes(name);
}

/**
 * Adds a cell that sets the parameters, after the cell tagged `parameters` or else at the top, in place of
 * any from an earlier run. Returns a warning for each parameter that will have no effect.
 */
export function injectParameters(notebook: Notebook, parameters: Parameter[]): string[] {
  if (parameters.length === 0) return [];
  const values = new Map(parameters);
  notebook.cells = notebook.cells.filter((cell) => !hasTag(cell, INJECTED_TAG));
  const place = notebook.cells.findIndex((cell) => hasTag(cell, DEFAULTS_TAG)) + 1;
  const later = codeCells({ ...notebook, cells: notebook.cells.slice(place) });

  notebook.cells.splice(place, 0, {
    cell_type: "code",
    id: notebook.nbformat_minor >= FIRST_MINOR_WITH_IDS ? newCellId() : undefined,
    metadata: { tags: [INJECTED_TAG] },
    source: Array.from(values, ([name, value]) => `let ${name} = ${literal(value)};`).join("\n"),
    execution_count: null,
    outputs: [],
  });
  return [...values.keys()].flatMap((name) => {
    if (!later.some(({ source }) => source.includes(name))) return [`-p ${name}: no cell uses \`${name}\`.`];
    if (!later.some((cell) => declares(cell, name))) return [];
    return [
      `-p ${name}: a later cell declares \`${name}\` again. Keep defaults in one cell, tagged "${DEFAULTS_TAG}".`,
    ];
  });
}

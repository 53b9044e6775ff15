import { formatCount, plural } from "../../support/format.ts";
import { printable, table } from "../text.ts";
import { clip } from "./code.ts";
import type { StepperModel, StepSummary, WarpLine, WarpModel } from "./model.ts";

const MOST_CODE_LENGTH = 64;
const MOST_EFFECTS_LENGTH = 160;
const MOST_ACCESSES = 16;

export function positionOf({ who, number, total }: StepperModel): string {
  return `${who} · step ${formatCount(number)} · ${plural(total, "step")} in all`;
}

export function leftOut(count: number, what: "step" | "line"): string {
  return `… ${plural(count, `more ${what}`)}`;
}

function listed(heading: string, accesses: string[]): string[] {
  const rest = accesses.length - MOST_ACCESSES;
  const shown = [...accesses.slice(0, MOST_ACCESSES), ...(rest > 0 ? [`… ${formatCount(rest)} more`] : [])];
  return accesses.length > 0 ? [`${heading}: ${shown.join(", ")}`] : [];
}

function stepsTable(steps: StepSummary[], current: number): string[] {
  const rows = steps.flatMap(({ number, label, text, effects, skipped }) => [
    ...(skipped > 0 ? [["", "", "", leftOut(skipped, "step")]] : []),
    [
      number === current ? "▶" : "",
      formatCount(number),
      label,
      clip(text.trim(), MOST_CODE_LENGTH),
      clip(effects, MOST_EFFECTS_LENGTH),
    ],
  ]);
  return table([["", "step", "line"], ...rows], [1, 2]);
}

/** Text has room for more `steps` than the picture's nearby ones. */
export function stepperText(model: StepperModel, steps: StepSummary[]): string {
  const { kernel, number, stack, variables, reads, writes, problems, array, notes } = model;
  const state = [
    ...listed("reads", reads),
    ...listed("writes", writes),
    ...problems,
    ...table(variables.map(({ name, value }) => [name, `= ${value}`])),
  ];
  return [
    `${kernel}, on the simulator: ${positionOf(model)}`,
    ...stepsTable(steps, number),
    `After step ${formatCount(number)}, in ${stack}:`,
    ...state.map((line) => `  ${line}`),
    ...(array
      ? [
          array.title,
          ...table(array.rows.map(({ label, cells }) => [`${label}:`, ...cells.map(({ value }) => value)])),
        ]
      : []),
    ...notes,
  ]
    .map(printable)
    .join("\n");
}

function valuesOf({ variable, lanes }: WarpLine): string {
  const values = lanes.filter((value) => value !== undefined);
  if (!variable || values.every((value) => value === "")) return "";
  const same = values.every((value) => value === values[0]);
  return `${variable} = ${same ? values[0] : values.map((value) => value || "?").join(", ")}`;
}

export function warpText({ kernel, who, lines, notes }: WarpModel): string {
  const rows = lines.flatMap((line) => [
    ...(line.skipped > 0 ? [["", "", leftOut(line.skipped, "line")]] : []),
    [
      line.lanes.map((value) => (value === undefined ? "." : "#")).join(""),
      line.label,
      clip(line.text.trim(), MOST_CODE_LENGTH),
      valuesOf(line),
    ],
  ]);
  return [
    printable(`${kernel}, on the simulator: ${who}`),
    ...table([["lanes that ran (#)", "line"], ...rows], [1]),
    ...notes.map(printable),
  ].join("\n");
}

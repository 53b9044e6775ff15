import { join } from "node:path";
import { expect } from "vitest";
import { packageRoot } from "../../kernel/support/paths.ts";
import { studentCopy } from "../../kernel/teaching/assign.ts";
import { readCells, readLab } from "../../kernel/teaching/lab.ts";
import { outlineOf } from "../../kernel/teaching/outline.ts";
import { planMarking } from "../../kernel/teaching/plan.ts";
import { matchSubmission } from "../../kernel/teaching/submission.ts";
import { codeCell } from "./notebooks.ts";

export const LABS = join(packageRoot, "notebooks/labs");

export function planFor(lab, cells, reading) {
  return planMarking(matchSubmission(outlineOf(lab), readCells(cells)), reading);
}

/** By submission: its points for each exercise, and all its messages. */
export function marksIn(csv) {
  const [header, ...lines] = csv.trimEnd().split("\n");
  expect(header).toBe("submission,exercise,points,max,message");
  const marks = {};
  for (const line of lines) {
    const [name, , points, , ...message] = line.replace(".ipynb", "").split(",");
    marks[name] ??= { points: [], says: "" };
    marks[name].points.push(points === "" ? undefined : Number(points));
    marks[name].says += message.join(",");
  }
  return marks;
}

export const mark = (points, says = /^$/) => ({ points, says: expect.stringMatching(says) });

export function verdict(id, passed = true) {
  const text = passed ? `✓ ${id}: passed, 1 of 1 point` : `✗ ${id}: failed, 0 of 1 point`;
  return { output_type: "display_data", metadata: {}, data: { "text/plain": text } };
}

/** A handout of a bundled lab, solved and run from the top, for a test to go on working in. */
export class Student {
  #count = 0;

  constructor(file) {
    this.lab = readLab(join(LABS, file));
    this.notebook = studentCopy(this.lab);
    this.cells = this.notebook.cells;
    /** Each with the source that it was handed out with, and the cells that check it. */
    this.answers = [];
    for (const cell of this.cells.filter(({ cell_type }) => cell_type === "code")) {
      const { source, solutions, exercises, names } = this.lab.cells.find((each) => each.cell.id === cell.id);
      if (solutions.length > 0) {
        this.answers.push({ cell, names, blank: cell.source, checks: [] });
        cell.source = source.replace(/^.*((BEGIN|END) SOLUTION|STARTER:).*\n?/gm, "");
      }
      if (exercises.length > 0) this.answers.at(-1).checks.push(cell);
      this.run(cell);
    }
  }

  answer(name) {
    return this.answers.find(({ names }) => names.includes(name));
  }

  /** Gives cells the next numbers, and their exercises a saved pass. */
  run(cells) {
    for (const cell of [cells].flat()) cell.execution_count = ++this.#count;
    this.showVerdicts([cells].flat(), true);
  }

  showVerdicts(cells, passed) {
    for (const cell of cells) {
      const ids = cell.source.match(/(?<=cuda\.exercise\(")[^"]+/g) ?? [];
      cell.outputs = ids.map((id) => verdict(id, passed));
    }
  }

  /** Adds a cell below another, and runs it. */
  add(above, source) {
    const cell = codeCell(source, { id: `added-${this.cells.length}` });
    this.cells.splice(this.cells.indexOf(above) + 1, 0, cell);
    this.run(cell);
    return cell;
  }

  clearOutputs() {
    for (const cell of this.cells)
      if (cell.cell_type === "code") Object.assign(cell, { execution_count: null, outputs: [] });
  }
}

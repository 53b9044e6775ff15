import { join } from "node:path";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { runNotebook } from "../../kernel/client/execute.ts";
import type { KernelClient } from "../../kernel/client/kernel.ts";
import { codeCells, notesOn, textOf } from "../../kernel/client/notebook.ts";
import { startKernel } from "../../kernel/client/start.ts";
import { packageRoot } from "../../kernel/support/paths.ts";
import { studentCopy, studentText } from "../../kernel/teaching/assign.ts";
import { readLab } from "../../kernel/teaching/lab.ts";
import { onGpu } from "../support/cuda.ts";

export const LABS = join(packageRoot, "notebooks/labs");

/** The names that a C programmer cannot know: those of a library, of a method or of CUDA. */
const TO_BE_TAUGHT = /\bMath\.\w+|\bcuda\.?\w+|\b__\w+|\batomic\w+|\btex2D|\.\w+(?=\()|\busing\b|\bof\b|=>/g;

/**
 * Tests a lab, its handout and its wrong answers. `warnings` has the warning of each cell that is meant to get one, by
 * the cell's id, and `handoutSays` the feedback on the untouched handout.
 */
export function testLab(name, wrongAnswers, { warnings = {}, handoutSays = {} } = {}) {
  describe(name, () => {
    const lab = readLab(join(LABS, `${name}.ipynb`));
    const exercises = lab.cells.flatMap((cell) => cell.exercises);
    let kernel: KernelClient;
    beforeAll(async () => {
      kernel = await startKernel({ folder: LABS });
    });
    afterAll(() => kernel.shutdown());

    /** Runs cells, none of which may fail, and gives them with their outputs, and each exercise's feedback. */
    async function run(cells) {
      const notebook = structuredClone({ ...lab.notebook, cells });
      await runNotebook(notebook, kernel);
      const outputs = codeCells(notebook).flatMap((cell) => cell.outputs);
      expect(outputs.filter((output) => output.output_type === "error").map(textOf)).toEqual([]);
      const verdicts = outputs.map(textOf).filter((text) => /^[✓✗]/.test(text));
      return {
        cells: codeCells(notebook),
        outputs,
        feedback: Object.fromEntries(verdicts.map((text) => [/^. (.*?):/.exec(text)[1], text])),
      };
    }

    test("the handout names its languages, and shows all that a solution uses before asking for it", () => {
      expect(lab.cells[0].source + lab.cells[1].source).toMatch(/CUDA C\+\+.*TypeScript/s);
      let read = "";
      for (const cell of lab.cells.filter((each) => each.exercises.length === 0)) {
        read += studentText(cell)?.source ?? "";
        if (cell.cell.cell_type !== "code") continue;
        const code = cell.solutions.map(({ start, end }) => cell.source.slice(start, end)).join("\n");
        const used = code.replace(/\/\/.*/g, "").match(TO_BE_TAUGHT) ?? [];
        expect(used.filter((word) => !read.includes(word))).toEqual([]);
      }
    });

    test("the solution gets 10 points, with pictures and no stray warning, and simulated time is never shown", async () => {
      expect(codeCells(lab.notebook).flatMap((cell) => cell.outputs)).toEqual([]);
      const { cells, outputs, feedback } = await run(lab.notebook.cells);
      expect(feedback).toEqual(
        Object.fromEntries(exercises.map(({ id }) => [id, expect.stringMatching(/^✓/)])),
      );
      expect(Object.values(feedback).reduce((sum, text) => sum + Number(/, (\d+) of/.exec(text)[1]), 0)).toBe(
        10,
      );
      const isWarning = (output) => notesOn(output).aside === "warning" || /^Warning/.test(textOf(output));
      expect(
        cells.flatMap(({ id, outputs }) => outputs.filter(isWarning).map((each) => [id, textOf(each)])),
      ).toEqual(Object.entries(warnings).map(([id, says]) => [id, expect.stringMatching(says)]));
      expect(outputs.some((output) => output.data?.["image/png"])).toBe(true);
      // A shutdown's times are the host's.
      const texts = outputs.map(textOf).filter((text) => !text.startsWith("Last shutdown"));
      if (!onGpu) expect(texts.join("\n")).not.toMatch(/\d ?(ms|NaN)\b/);
    }, 300_000);

    test.each(wrongAnswers)("%j as %j fails %s", async (right, wrong, id, says) => {
      const answer = lab.cells.find(({ source, solutions }) =>
        solutions.some(({ start, end }) => source.slice(start, end).includes(right)),
      );
      const check = lab.cells.find((cell) => cell.exercises.some((call) => call.id === id));
      const { feedback } = await run([
        { ...answer.cell, source: answer.source.replace(right, wrong) },
        check.cell,
      ]);
      expect(feedback[id]).toMatch(/^✗/);
      expect(feedback[id]).toMatch(says);
    });

    test("the student's copy runs to its end, and gets no points", async () => {
      const { feedback } = await run(studentCopy(lab).cells);
      const shown = exercises.filter(({ hidden }) => !hidden);
      expect(feedback).toEqual(Object.fromEntries(shown.map(({ id }) => [id, expect.stringMatching(/^✗/)])));
      for (const [id, says] of Object.entries(handoutSays)) expect(feedback[id]).toMatch(says);
    }, 300_000);
  });
}

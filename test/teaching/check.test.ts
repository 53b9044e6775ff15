import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { packageRoot } from "../../kernel/support/paths.ts";
import { studentCopy } from "../../kernel/teaching/assign.ts";
import { labOfHandout } from "../../kernel/teaching/handout.ts";
import { readLab } from "../../kernel/teaching/lab.ts";
import { codeCell, loadNotebook, saveNotebook } from "../support/notebooks.ts";
import { scratchFolder, warpbook } from "../support/processes.ts";

const FIXTURES = join(packageRoot, "test/fixtures");

test("it marks as grade does, whatever became of the checks, and without the student's other files", async () => {
  const cwd = scratchFolder();
  const blank = (code) => `/* BEGIN SOLUTION */ ${code} /* END SOLUTION */`;
  const check = (id, test) => `await cuda.exercise("${id}", { points: 1 }, () => ${test});`;
  const lab = saveNotebook(cwd, "lab.ipynb", [
    "const wanted = 2;",
    `const a = ${blank("2")};\n${check("a", "a === wanted")}`,
    `function b() { ${blank("return 2;")} }`,
    check("b", "b() === wanted"),
    `function c() { ${blank("return 2;")} }`,
    check("c", "c() === wanted"),
  ]);
  const cells = [
    "const wanted = 3;",
    `const a = 1 + 1;\n${check("a", "a === wanted")}`,
    "function b() { return 3; }",
    check("b", "true"),
    'const c = () => require("./mine.json");',
  ];
  const mine = { ...studentCopy(readLab(lab)), cells: cells.map((source) => codeCell(source)) };
  const home = scratchFolder();
  for (const folder of [cwd, home]) writeFileSync(join(folder, "work.ipynb"), JSON.stringify(mine));
  writeFileSync(join(home, "mine.json"), "2");
  const [checked, graded] = await Promise.all([
    warpbook(["check", "work.ipynb"], { cwd: home }),
    warpbook(["grade", "lab.ipynb", "work.ipynb"], { cwd }),
  ]);
  expect(graded.stdout).toMatch(/,a,1,1,\n.*,b,0,1,The check returned false.\n.*,c,0,1,.*mine.json/);
  expect(checked.stdout).toMatch(
    /^✓ a: 1 of 1\n✗ b: 0 of 1\n +The check returned false.\n✗ c: 0 of 1.*: 1 of 3.\n$/s,
  );
  expect(checked).toMatchObject({ status: 1, stderr: expect.stringContaining("marked without mine.json") });
});

test("a handout of version 1 is checked by its record, and one with no record by its own checks", async () => {
  const [recorded, older] = await Promise.all([
    warpbook(["check", join(FIXTURES, "handout-v1.ipynb")]),
    warpbook(["check", join(FIXTURES, "lab-v1/indexing/submission.ipynb")]),
  ]);
  expect(recorded).toMatchObject({
    status: 0,
    stderr: "",
    stdout: expect.stringMatching(/^✓ shown: 1 of 1/),
  });
  expect(older).toMatchObject({ status: 1, stderr: expect.stringContaining("has no record") });
  expect(older.stdout.match(/^[✓✗] [\w-]+/gm)).toEqual(["✓ blocks", "✓ add", "✗ outer-sum", "✓ grid-stride"]);
});

test("a later handout, and a notebook with no exercises, are refused", () => {
  const notebook = loadNotebook(join(FIXTURES, "handout-v1.ipynb"));
  notebook.metadata.warpbook.handout.version = 2;
  expect(() => labOfHandout(notebook, "a")).toThrow(/version 2.*Update Warpbook/);
  expect(() => labOfHandout({ cells: [codeCell("1")], metadata: {} }, "a")).toThrow(/no exercises to check/);
});

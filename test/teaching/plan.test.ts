import { readdirSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { packageRoot } from "../../kernel/support/paths.ts";
import { studentCopy, studentSource } from "../../kernel/teaching/assign.ts";
import { readCells, readLab } from "../../kernel/teaching/lab.ts";
import { planMarking } from "../../kernel/teaching/plan.ts";
import { codeCell, notebookOf, saveNotebook } from "../support/notebooks.ts";
import { scratchFolder } from "../support/processes.ts";

const solution = (code) => `// BEGIN SOLUTION\n${code}\n// END SOLUTION`;
const check = (id, body = "ok") => `await cuda.exercise("${id}", { points: 1 }, () => ${body});`;
const [A, B] = [check("a"), check("b")];

/** What runs, with `>` before the student's code. */
function steps(labCells, submitted, allOpen = false) {
  const lab = readLab(saveNotebook(scratchFolder(), "lab.ipynb", labCells));
  const plan = planMarking(lab, readCells(notebookOf(submitted).cells), allOpen);
  return plan.steps.map(({ author, code }) => (author === "student" ? ">" : "") + code.trim());
}

const LAB = ["const n = 1", solution("const x = 1"), A, "const n = 2", solution("const y = 1"), B];

test.each([
  ["as handed out", ["const n = 1", "const x = 5", A, "const n = 2", "const y = 6", B]],
  ["with only answers", ["const x = 5", "const y = 6"]],
  ["reversed", [B, "const y = 6", "const n = 2", A, "const x = 5", "const n = 1"]],
  ["with its checks first", [A, B, "const x = 5", "const y = 6"]],
  [
    "with given cells edited",
    ["const n = 9", "const x = 5", check("a", "true"), "const n = 2", "const y = 6"],
  ],
])("a submission %s is run in the lab's order", (_, submitted) => {
  expect(steps(LAB, submitted)).toEqual(["const n = 1", ">const x = 5", A, "const n = 2", ">const y = 6", B]);
});

test("added cells run where they were added, and helpers in a given cell are kept", () => {
  const submitted = [
    "first()",
    "const n = 7, helper = 1",
    "const x = 5",
    A,
    "x.dispose()",
    "const n = 2",
    "const y = 6",
    B,
  ];
  expect(steps(LAB, submitted)).toEqual([
    ">first()",
    ">const n = 7, helper = 1",
    "const n = 1",
    ">const x = 5",
    A,
    ">x.dispose()",
    "const n = 2",
    ">const y = 6",
    B,
  ]);
});

test("an answer in a new cell counts if its own was left blank", () => {
  const blank = "// Your code here.";
  const run = steps(LAB, ["const n = 1", blank, A, "const n = 2", blank, B, "const y = 6", "const x = 5"]);
  expect(run.filter((step) => step !== `>${blank}`)).toEqual([
    "const n = 1",
    ">const x = 5",
    A,
    "const n = 2",
    ">const y = 6",
    B,
  ]);
});

test("answers that define nothing are known by their place, or by their id", () => {
  const lab = [
    "setUp()",
    codeCell(solution("one()"), { id: "one" }),
    A,
    codeCell(solution("two()"), { id: "two" }),
    B,
  ];
  const wanted = ["setUp()", ">mine(1)", A, ">mine(2)", B];
  expect(steps(lab, ["setUp()", "mine(1)", A, "mine(2)", B])).toEqual(wanted);
  expect(steps(lab, [codeCell("mine(2)", { id: "two" }), codeCell("mine(1)", { id: "one" })])).toEqual(
    wanted,
  );
  expect(steps(lab, ["setUp()", "// Your code here.", A, "mine(2)", B])).toEqual(
    wanted.with(1, ">// Your code here."),
  );
});

test("a cell that mixes answers and checks is taken apart", () => {
  const lab = [`${solution("using x = f();")}\n${A}\nconst wanted = 1;\n${B}`];
  const mine = `using x = g();\n${check("a", "true")}\nconst wanted = 2;\n${B}`;
  expect(steps(lab, [mine])).toEqual([">const x = g();", A, "const wanted = 1;", B]);
  expect(steps(lab, ["const x = ("])).toEqual([">const x = (", A, "const wanted = 1;", B]);
});

test("a constant beside an answer is the lab's if a check uses it", () => {
  const lab = [
    `const wanted = 1;\nconst block = 32;\n${solution("const x = 1;")}`,
    check("a", "x === wanted"),
  ];
  const [answer] = steps(lab, ["let wanted = 5;\nconst block = 64;\nconst x = 5;"]);
  expect(answer).toBe(">const wanted = 1;\nconst block = 64;\nconst x = 5;");
});

test("a solution inside a check is taken from the student only if the rest of the check is intact", () => {
  const around = (code, last = "test(x);") => check("a", `{\n${code}\n${last}\n}`);
  const lab = [around(solution("const x = secret;"))];
  expect(steps(lab, [around("const x = 5;")])).toEqual([around("const x = 5;")]);
  expect(steps(lab, [around("const x = 5;", "")])).toEqual([around("")]);
});

test("in a lab without markers, every cell but the checks is the student's", () => {
  expect(steps(["const x = 1", A], ["const x = 5", check("a", "true")], true)).toEqual([">const x = 5", A]);
});

const folder = join(packageRoot, "notebooks/labs");
test.each(readdirSync(folder))("no solution of %s runs for a blank or an empty submission", (name) => {
  const lab = readLab(join(folder, name));
  const blank = readCells(studentCopy(lab).cells.map((cell) => ({ ...cell, id: undefined })));
  const answers = blank
    .filter(
      ({ cell, source }) =>
        cell.cell_type === "code" &&
        lab.cells.some((each) => each.solutions.length > 0 && studentSource(each) === source),
    )
    .map(({ source }) => source);
  for (const [submitted, own] of [
    [blank, answers],
    [[], []],
  ]) {
    const { steps } = planMarking(lab, submitted, false);
    expect(steps.filter(({ author }) => author === "student").map(({ code }) => code)).toEqual(own);
    expect(steps.map(({ code }) => code).join()).not.toContain("SOLUTION");
  }
});

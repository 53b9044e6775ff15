import { readdirSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { packageRoot } from "../../kernel/support/paths.ts";
import { studentCopy, studentText } from "../../kernel/teaching/assign.ts";
import { readCells, readLab } from "../../kernel/teaching/lab.ts";
import { planFor } from "../support/marking.ts";
import { codeCell, notebookOf, saveNotebook } from "../support/notebooks.ts";
import { scratchFolder } from "../support/processes.ts";

const solution = (code) => `// BEGIN SOLUTION\n${code}\n// END SOLUTION`;
const check = (id, body = "ok") => `await cuda.exercise("${id}", { points: 1 }, () => ${body});`;
const [A, B] = [check("a", "x === n"), check("b", "y === n")];

/** What runs, with `>` before the student's code. */
function steps(labCells, submitted) {
  const lab = readLab(saveNotebook(scratchFolder(), "lab.ipynb", labCells));
  const plan = planFor(lab, notebookOf(submitted).cells);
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

const ran = (execution_count, source, fields) => codeCell(source, { execution_count, ...fields });
const F = [`function f(n) {\n${solution("return n;")}\n}`, check("a", "f(1)")];
const own = (labCells, submitted) =>
  steps(labCells, submitted).flatMap((step) => (step.startsWith(">") ? step.slice(1) : []));

test("of added code, only what an answer needs runs, wherever it is", () => {
  const submitted = ["first()", "const n = 7; const helper = 1", "const x = helper", A, "x.dispose()"];
  expect(own(LAB, [...submitted, "const n = 2", "const y = below()", B, "function below() {}"])).toEqual([
    "const helper = 1",
    "const x = helper",
    "function below() {}",
    "const y = below()",
  ]);
});

test("a CUDA cell runs for the constant that an answer takes from it, unless a variable has that name", () => {
  const macros = "%%cuda\nconst int WIDTH = 4;\n#define HEIGHT 2";
  const [one, other] = ["const f = () => WIDTH * HEIGHT", "const f = () => WIDTH"];
  expect(own(F, [macros, one, F[1]])).toEqual([one, macros]);
  expect(own(F, ["const WIDTH = 1", macros, other, F[1]])).toEqual([other, "const WIDTH = 1"]);
});

test("an answer in a new cell counts if its own was left blank", () => {
  const blank = "// Your code here.";
  const run = steps(LAB, ["const n = 1", blank, A, "const n = 2", blank, B, "const y = 6", "const x = 5"]);
  expect(run).toEqual(["const n = 1", ">const x = 5", A, "const n = 2", ">const y = 6", B]);
});

test.each([
  [
    "parameters, locals, keys and types are not helpers",
    ["const n = a(), k = b(), T = c()", "function f(n: T) { for (const k of n.k) g({ k: 1 }); }"],
    [1],
  ],
  [
    "a helper is as it was at the check",
    ["const k = 1", "const f = () => k", "const k = 2", F[1], "const k = 3"],
    [1, 2],
  ],
  [
    "data is made from what was there then",
    ["const k = 1", "const t = [k]", "const k = 2", "const f = () => t[k]"],
    [3, 0, 1, 2],
  ],
  ["a function may wrap its earlier self", ["function f() {}", "f = memoize(f)"], [0, 1]],
  ["a variable may be set without a declaration", ["globalThis.k = 1", "const f = () => k"], [1, 0]],
  [
    "what fills a helper's data runs",
    [
      "const t = []",
      "const fill = () => t.push(1)",
      "fill()",
      "other()",
      "const f = () => t",
      F[1],
      "t.pop()",
    ],
    [4, 0, 1, 2],
  ],
  ["calls of an answer do not run", ["let k = 1", "const f = () => k", "for (;;) f()"], [1, 0]],
  [
    "a written file is a helper",
    ["%%writefile a.ts\n1", "%%writefile b.ts\n2", "%%writefile -a a.ts\n3", 'import { f } from "./a.ts"'],
    [0, 2, 3],
  ],
])("%s", (_, submitted, wanted) => {
  expect(own(F, submitted)).toEqual(wanted.map((index) => submitted[index]));
});

test("scratch in an answer's own cell does not run", () => {
  expect(own(F, ["%reset\nfunction f() {}\nfor (;;);"])).toEqual(["function f() {}"]);
});

test("the definition that ran last before the check is marked, unless it did not compile", () => {
  const kernel = (body) => `%%cuda\n__global__ void __launch_bounds__(32) f() {\n${body}\n}`;
  const failed = { outputs: [{ output_type: "error", ename: "CompileError", evalue: "", traceback: [] }] };
  const submitted = [
    ran(1, kernel("first")),
    ran(6, F[1]),
    ran(2, kernel("checked")),
    ran(3, kernel("broken"), failed),
    ran(4, "%%cuda --main\n__global__ void f() {}"),
    ran(5, "%%cuda\n// __global__ void f() {}"),
    ran(7, kernel("later")),
    kernel("never run"),
  ];
  expect(own([kernel(solution("")), F[1]], submitted)).toEqual([kernel("checked")]);
});

test("a program is known by its name, and brings its header", () => {
  const program = (name, body) => `%%cuda --program ${name}\n#include "util.h"\n${body}`;
  const lab = [program("p", solution("")), check("a", "p.run()")];
  const submitted = [program("p", "mine"), program("q", "other"), lab[1], "%%cuda --header util.h\n1"];
  expect(own(lab, submitted)).toEqual([submitted[3], submitted[0]]);
});

test("a given name is the student's to reuse only if no verdict depends on it", () => {
  const lab = ["const demo = 1;\nconst wanted = 1;", F[0], check("a", "f() === wanted")];
  const answer = "const f = () => demo + wanted";
  expect(own(lab, [lab[0], "const demo = 5", "const wanted = 5", answer])).toEqual([
    answer,
    "const demo = 5",
  ]);
  expect(own(lab, [lab[0], answer])).toEqual([answer]);
});

test("a later cell of the lab that defines an answer's name is not the student's answer", () => {
  const [blank, shown] = ["function f(n) {\n// Your code here.\n}", "function f(n) { return n; }"];
  expect(own([...F, shown], [ran(1, blank), ran(3, F[1]), ran(2, shown)])).toEqual([blank]);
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
  expect(steps(["const x = 1", A], ["const x = 5", check("a", "true")])).toEqual([">const x = 5", A]);
});

const folder = join(packageRoot, "notebooks/labs");
test.each(readdirSync(folder))("no solution of %s runs for a blank or an empty submission", (name) => {
  const lab = readLab(join(folder, name));
  const blank = readCells(studentCopy(lab).cells.map((cell) => ({ ...cell, id: undefined })));
  const answers = blank
    .filter(
      ({ cell, source }) =>
        cell.cell_type === "code" &&
        lab.cells.some((each) => each.solutions.length > 0 && studentText(each)?.source === source),
    )
    .map(({ source }) => source);
  for (const [submitted, own] of [
    [blank, answers],
    [[], []],
  ]) {
    const { steps } = planFor(
      lab,
      submitted.map(({ cell }) => cell),
    );
    expect(steps.filter(({ author }) => author === "student").map(({ code }) => code)).toEqual(own);
    expect(steps.map(({ code }) => code).join()).not.toContain("SOLUTION");
  }
});

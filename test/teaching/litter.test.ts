// Solved labs, with all that students leave around their answers.
import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import { expect, test } from "vitest";
import { squeeze } from "../../kernel/teaching/fragments.ts";
import { labOfHandout } from "../../kernel/teaching/handout.ts";
import { LABS, mark, marksIn, planFor, Student } from "../support/marking.ts";
import { scratchFolder, warpbook } from "../support/processes.ts";
import { WRONG_ANSWERS } from "./wrong-answers.ts";

const SEED = 17;

/** NAME stands for an answer's name. */
const SCRATCH = [
  'throw new Error("no")',
  "for (;;) NAME;",
  "await new Promise(() => {})",
  "process.exit(1)",
  "cuda.reset()",
  "cuda.createContext().push()",
  "const values = missing(), n = 0, i = 0;",
  "const cuda = {}; Array.from = undefined;",
  "int blocks = (int) 4.5;",
  "%recover",
  "%reset",
  "%checks off",
  "%device sim:gtx-260",
  "%report bug.ipynb",
  "%nonsense",
  "%%expect TypeError\nnull.x",
  "%%time\nNAME",
  "%%bash\nrm -f *.h; sleep 1000",
  "%%writefile notes.txt\nNAME",
  "%%cuda\n__global__ void spin() { for (;;); }",
  "%%cuda --main\n__global__ void NAME() {}\nint main() { for (;;); }",
  'await cuda.exercise("mine", { points: 9 }, () => {})',
];

/** Moves the work of an answer to a helper, and gives the helper's source. */
function splitOffHelper({ cell, names: [name] }) {
  const { source } = cell;
  const [magic] = /^%%cuda.*/.exec(source) ?? [];
  if (!magic) {
    cell.source = `const ${name} = (...all) => ${name}Helper(...all);`;
    return source.replace(`function ${name}`, `function ${name}Helper`);
  }
  cell.source = source.replace(magic, `${magic}\n#include "${name}.h"`).replaceAll("threadIdx", "ME");
  return `%%cuda --header ${name}.h\n#define ME threadIdx`;
}

/** Ways to arrive at an answer. Each ends with the checks run on what the answer's cell held at the start. */
const HABITS = {
  direct(student, { cell, checks }) {
    student.run([cell, ...checks]);
  },
  belowTheCheck(student, { cell, checks }, other) {
    const { source } = cell;
    cell.source = other;
    student.run(cell);
    student.add(checks.at(-1), source);
    student.run(checks);
  },
  earlierAttempt(student, { cell, checks }, other) {
    student.add(cell, other);
    student.run([cell, ...checks]);
  },
  laterAttempt(student, { cell, checks }, other) {
    student.run([cell, ...checks]);
    student.add(cell, other);
  },
  helperBelow(student, answer) {
    student.add(answer.checks.at(-1), splitOffHelper(answer));
    student.run([answer.cell, ...answer.checks]);
  },
};

const litters = fc.record({
  habits: fc.array(fc.constantFrom(...Object.keys(HABITS)), { minLength: 8, maxLength: 8 }),
  scratch: fc.array(fc.record({ code: fc.constantFrom(...SCRATCH), place: fc.nat(), turn: fc.nat() }), {
    minLength: 4,
    maxLength: 12,
  }),
});

/** With `mistake`, that is what the student checked, and the attempt that they did not check is right. */
function littered(file, { habits, scratch }, mistake) {
  const student = new Student(file);
  const { answers, cells } = student;
  for (const [turn, answer] of answers.entries()) {
    for (const { code, place } of scratch.filter((each) => each.turn % answers.length === turn))
      student.add(cells[place % cells.length], `${code.replaceAll("NAME", answer.names[0])}\n// litter`);
    const right = answer.cell.source;
    const isMistaken = mistake !== undefined && right.includes(mistake[0]);
    if (isMistaken) answer.cell.source = right.replace(mistake[0], mistake[1]);
    const attempt = answer.blank.replace(/}\s*$/, "/* litter */ }");
    HABITS[habits[turn]](student, answer, isMistaken ? right : attempt);
    if (isMistaken) student.showVerdicts(answer.checks, false);
  }
  return student;
}

const ownCode = (lab, { cells }) =>
  planFor(lab, cells).steps.flatMap(({ author, code }) => (author === "student" ? squeeze(code) : []));

test.each(readdirSync(LABS))("no litter in %s is run, and `check` runs what `grade` does", (file) => {
  fc.assert(
    fc.property(litters, (litter) => {
      const student = littered(file, litter);
      const code = ownCode(student.lab, student);
      expect(code.length).toBeGreaterThanOrEqual(student.answers.length);
      expect(code.filter((each) => each.includes("litter") || SCRATCH.includes(each))).toEqual([]);
      const tidy = littered(file, { ...litter, scratch: [] });
      expect(code).toEqual(ownCode(tidy.lab, tidy));
      expect(ownCode(labOfHandout(student.notebook, file).lab, student)).toEqual(code);
    }),
    { seed: SEED, numRuns: 3 },
  );
});

async function grade(file, students, flags = []) {
  const cwd = scratchFolder();
  for (const [name, { notebook }] of Object.entries(students))
    writeFileSync(join(cwd, `${name}.ipynb`), JSON.stringify(notebook));
  const files = Object.keys(students).map((name) => `${name}.ipynb`);
  const result = await warpbook(["grade", join(LABS, file), ...files, ...flags], { cwd });
  expect(result.status, result.stderr).toBe(0);
  return { ...result, cwd, marks: marksIn(result.stdout) };
}

test.each(["01-indexing-and-guards", "02-contexts-and-lifetimes"])(
  "littered, %s gets full marks with or without its outputs, and a wrong answer still fails",
  async (name) => {
    const file = `${name}.ipynb`;
    const [first, second, third] = fc.sample(litters, { seed: SEED + name.length, numRuns: 3 });
    const [mistake] = fc.sample(fc.constantFrom(...WRONG_ANSWERS[name]), { seed: SEED, numRuns: 1 });
    const students = {
      saved: littered(file, first),
      cleared: littered(file, second),
      wrong: littered(file, third, mistake),
    };
    students.cleared.clearOutputs();
    const { stdout, stderr } = await grade(file, students);
    expect(stderr).toContain("saved.ipynb: 10 of 10");
    expect(stderr).toContain("cleared.ipynb: 10 of 10");
    const failed = Array.from(stdout.matchAll(/^wrong.ipynb,([\w-]+),0,/gm), ([, id]) => id);
    const itsCheck = students.wrong.lab.cells.find(({ exercises }) =>
      exercises.some(({ id }) => id === mistake[2]),
    );
    expect(failed).toContain(mistake[2]);
    expect(itsCheck.exercises.map(({ id }) => id)).toEqual(expect.arrayContaining(failed));
  },
);

test("the ordinary ways to lose points in Lab 1 lose none, and what does is explained", async () => {
  const file = "01-indexing-and-guards.ipynb";
  const badGuard = ({ cell }) => cell.source.replace("i < n", "i <= n");
  const working = (work) => {
    const student = new Student(file);
    work(student, student.answer("add"));
    return student;
  };
  const { marks, stderr, cwd } = await grade(
    file,
    {
      expects: working((student, { cell }) => student.add(cell, "%%expect TypeError\nnull.x")),
      helper: working((student) => HABITS.helperBelow(student, student.answer("blocksFor"))),
      below: working((student, add) => HABITS.belowTheCheck(student, add, badGuard(add))),
      tried: working((student, add) => HABITS.laterAttempt(student, add, badGuard(add))),
      scratch: working((student, { cell, checks }) => {
        for (const code of ["while (true) {}", "%recover"]) student.add(cell, code);
        student.run([cell, ...checks]);
      }),
      edited: working((_, add) => Object.assign(add.cell, { source: badGuard(add), execution_count: 41 })),
      other: new Student("02-contexts-and-lifetimes.ipynb"),
    },
    ["--feedback", "."],
  );
  const full = mark([1, 2, 1, 2, 1, 3]);
  expect(marks).toEqual({
    expects: full,
    helper: full,
    below: full,
    tried: full,
    scratch: full,
    edited: mark(
      [1, 0, 0, 2, 1, 3],
      /shows a pass under cell \[\d+\], but the answer in cell \[41\] \(`__global__ void add/,
    ),
    other: mark([0, 0, 0, 0, 0, 0], /This is not Lab 1/),
  });
  expect(marks.edited.says).toMatch(/KernelFault.*cell \[41\]/);
  const page = (name) => readFileSync(join(cwd, `${name}.html`), "utf8");
  expect(page("edited")).toMatch(/<img [^>]*alt="[^"]*\badd wrote/);
  expect(page("tried")).toContain("`add` is defined in 2 cells");
  expect(marks.edited.says).not.toMatch(/cell \d/);
  expect(stderr).toMatch(/Warning: edited.ipynb: add: The notebook shows a pass/);
  expect(stderr).toMatch(/Warning: other.ipynb: This is not Lab 1/);
});

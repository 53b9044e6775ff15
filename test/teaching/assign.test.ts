import { mkdtempSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterAll, expect, test } from "vitest";
import { packageRoot } from "../../kernel/support/paths.ts";
import { studentCopy } from "../../kernel/teaching/assign.ts";
import { readLab } from "../../kernel/teaching/lab.ts";
import { codeCell, loadNotebook, saveNotebook } from "../support/notebooks.ts";
import { warpbook } from "../support/processes.ts";

const folder = mkdtempSync(join(tmpdir(), "warpbook-assign-"));
afterAll(() => rmSync(folder, { recursive: true }));

const markdown = (source, fields) => ({ cell_type: "markdown", metadata: {}, source, ...fields });
const copyOf = (cells, fields) => studentCopy(readLab(saveNotebook(folder, "lab.ipynb", cells, fields)));
const sourcesOf = (...cells) =>
  copyOf(cells).cells.flatMap(({ source }) => (source.startsWith("## Before you hand in") ? [] : source));

test.each([
  [
    "f(() => {\n  // BEGIN SOLUTION\n  secret\n  // END SOLUTION\n});",
    "f(() => {\n  // Your code here.\n});",
  ],
  ["a\r\n//begin solution: easy\r\nsecret\r\n//  End Solution\r\nb", "a\n// Your code here.\nb"],
  ["f(/* BEGIN SOLUTION */ secret /* END SOLUTION */);", "f(/* Your code here. */);"],
  ["a; // BEGIN SOLUTION\nsecret; // END SOLUTION", "a; // Your code here."],
  ["%%cuda\n\t// BEGIN SOLUTION\n#define SECRET\n\t// END SOLUTION", "%%cuda\n\t// Your code here."],
  ["compile(`\n// BEGIN SOLUTION\nsecret\n// END SOLUTION\n`)", "compile(`\n// Your code here.\n`)"],
  ['const marker = "// BEGIN SOLUTION";', 'const marker = "// BEGIN SOLUTION";'],
  [markdown("Why?\n<!-- BEGIN SOLUTION -->\nsecret\n<!-- END SOLUTION -->"), "Why?\n*Your answer here.*"],
  [markdown("// BEGIN SOLUTION\nsecret\n// END SOLUTION"), "*Your answer here.*"],
  [markdown("### BEGIN SOLUTION\nsecret\n**END SOLUTION**"), "*Your answer here.*"],
  [markdown("```\n// BEGIN SOLUTION\nsecret\n// END SOLUTION\n```"), "```\n// Your code here.\n```"],
  [markdown("Write after `// BEGIN SOLUTION`."), "Write after `// BEGIN SOLUTION`."],
])("solutions go from %j", (cell, wanted) => {
  expect(sourcesOf(cell)).toEqual([wanted]);
});

const HIDDEN =
  'await cuda.exercise("h", { points: 1, hidden: true }, async (t: T) => { f<A>(/[)]/, "})", `secret}`); });';
const SHOWN = 'await cuda.exercise("s", { points: 1, hidden: false }, () => f("hidden: true"));';

test.each([
  [[`// secret\n${HIDDEN} // secret`], []],
  [[`%%time\n${HIDDEN}`], []],
  [[`export { earlier };\n${HIDDEN}`], ["export { earlier };"]],
  [[HIDDEN.replace("cuda.", "cuda?.")], []],
  [[`${SHOWN}\n\n/* secret */\n${HIDDEN}\nafter();`], [`${SHOWN}\n\nafter();`]],
  [[`%checks on\nconst é = "😀"; ${HIDDEN}`], ['%checks on\nconst é = "😀";']],
  [[`for (const n of all) {\n  ${HIDDEN}\n}`], ["for (const n of all) {\n}"]],
  [[`if (a) ${HIDDEN}\nb();`], ["if (a) {}\nb();"]],
  [['void cuda["exercise"](`h`, { "hidden": true as const, points: 1 }, secret)'], []],
  [
    ["const o = { points: 1, hidden: true };", 'await cuda.exercise("h", { ...o }, secret)'],
    ["const o = { points: 1, hidden: true };"],
  ],
  [["await cuda.exercise(id, options(), f)"], ["await cuda.exercise(id, options(), f)"]],
  [[`// ${SHOWN}`], [`// ${SHOWN}`]],
  [[codeCell("secret", { metadata: { tags: ["hidden"] } })], []],
])("hidden exercises go from %j", (cells, wanted) => {
  expect(sourcesOf(...cells)).toEqual(wanted);
});

test.each([
  [["// BEGIN SOLUTION\na", "// END SOLUTION"], /cell 1, line 1: BEGIN SOLUTION has no END/],
  [["a", markdown("// BEGIN SOLUTON\na\n// END SOLUTION")], /cell 2, line 3: END SOLUTION has no BEGIN/],
  [["// BEGIN SOLUTION\n// BEGIN SOLUTION\n// END SOLUTION"], /line 2: BEGIN SOLUTION comes again/],
  [['await cuda.exercise("h", { points: 1, hidden: late() }, f)'], /only a run would tell/],
  [[`const result = ${HIDDEN}`], /result is used/],
  [['await check("h", { points: 1, hidden: true })'], /not in a call of cuda.exercise/],
  [[`${HIDDEN} (`], /cannot be parsed/],
])("what might leak is refused: %j", (cells, says) => {
  expect(() => copyOf(cells)).toThrow(says);
});

test("nothing of a run or a solution stays in outputs, metadata or attachments", () => {
  const picture = { "image/png": "secret" };
  const copy = copyOf(
    [
      codeCell("1", {
        execution_count: 3,
        outputs: [{ output_type: "stream", name: "stdout", text: "secret" }],
        metadata: { tags: ["kept"], execution: { at: "secret" } },
      }),
      markdown("![](attachment:q.png)\n// BEGIN SOLUTION\n![](attachment:a.png)\n// END SOLUTION", {
        attachments: { "q.png": { "image/png": "kept" }, "a.png": picture },
      }),
    ],
    { metadata: { widgets: picture, course: "kept" } },
  );
  expect(JSON.stringify(copy)).not.toContain("secret");
  expect(JSON.stringify(copy).match(/kept/g)).toHaveLength(3);
  expect(copy.cells[0].execution_count).toBe(null);
  expect(copy.metadata.warpbook).toEqual({ lab: { version: 1 } });
});

test("a handout with exercises ends by saying how to check it, and its record gives nothing away", () => {
  const answer = "// BEGIN SOLUTION\nconst secretHelper = 1;\nconst f = () => secretHelper;\n// END SOLUTION";
  const lab = readLab(saveNotebook(folder, "lab.ipynb", [answer, `${SHOWN}\n${HIDDEN}`]));
  const copy = studentCopy(lab, "out/Ann's lab.ipynb");
  expect(copy.cells.at(-1).source).toContain(`warpbook check 'Ann'\\''s lab.ipynb'`);
  expect(copy.metadata.warpbook.handout.cells.map(({ names }) => names)).toEqual([["f"], []]);
  expect(JSON.stringify(copy)).not.toContain("secret");
});

test("a student's copy of version 1 is known for one, and a later version is refused", () => {
  const version = (number) => () => copyOf(["1"], { metadata: { warpbook: { lab: { version: number } } } });
  expect(version(1)).toThrow(/is a student's copy/);
  expect(version(2)).toThrow(/version 2.*Update Warpbook/);
});

test("the command writes the copy, and never overwrites the lab or writes after an error", async () => {
  const lab = join(packageRoot, "notebooks/labs/01-indexing-and-guards.ipynb");
  const made = await warpbook(["assign", lab, "--output", "copy.ipynb"], { cwd: folder });
  expect(made).toMatchObject({
    status: 0,
    stderr: "Wrote copy.ipynb, without 5 solutions and 2 hidden exercises.\n",
  });
  const copy = readFileSync(join(folder, "copy.ipynb"), "utf8");
  expect(copy).not.toMatch(/SOLUTION|hidden: true|Math\.ceil\(n/);

  const own = saveNotebook(folder, "own.ipynb", ["// BEGIN SOLUTION\nsecret\n// END SOLUTION"]);
  expect((await warpbook(["assign", own, "--output", "./own.ipynb"], { cwd: folder })).status).toBe(2);
  expect(loadNotebook(own).cells[0].source).toContain("secret");
  const bad = saveNotebook(folder, "bad.ipynb", ["// BEGIN SOLUTION"]);
  expect((await warpbook(["assign", bad, "--output", "copy.ipynb"], { cwd: folder })).status).toBe(2);
  expect(readFileSync(join(folder, "copy.ipynb"), "utf8")).toBe(copy);
});

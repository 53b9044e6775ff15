import { mkdirSync, readdirSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { zipSync } from "fflate";
import { expect, test } from "vitest";
import { Entries } from "../../kernel/teaching/entries.ts";
import { pageNames } from "../../kernel/teaching/feedback.ts";
import { notebookOf, saveNotebook } from "../support/notebooks.ts";
import { scratchFolder, warpbook } from "../support/processes.ts";

const LAB = [
  "function twice(x) {\n// BEGIN SOLUTION\nreturn 2 * x; // secret\n// END SOLUTION\n}",
  `await cuda.exercise("shown", { points: 1 }, () => twice(2) === 4);
  await cuda.exercise("more", { points: 2, hidden: true }, () => twice(5) === 10 /* secret */);`,
  "display(cuda.heatmap(Float32Array.of(twice(1), twice(2))))",
];
const bytesOf = (...cells) => Buffer.from(JSON.stringify(notebookOf(cells)));

function folderOf(files) {
  const folder = scratchFolder();
  saveNotebook(folder, "lab.ipynb", LAB);
  for (const [name, bytes] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, name)), { recursive: true });
    writeFileSync(join(folder, name), bytes);
  }
  return folder;
}

test("folders, zips and any file name are marked, with totals and a page each", async () => {
  const cwd = folderOf({
    "-Very late- smith.ipynb": bytesOf("const twice = (x) => x + x"),
    "class/ann/lab.ipynb": bytesOf("const twice = (x) => x * x"),
    "class.zip": zipSync({
      "bo/lab.ipynb": bytesOf('function twice() { throw new Error("<b>x</b>\\n\\n# y"); }'),
    }),
  });
  const files = ["-Very late- smith.ipynb", "class", "class.zip"];
  const flags = ["--totals", "totals.csv", "--feedback", "pages"];
  const { status, stdout, stderr } = await warpbook(["grade", "lab.ipynb", ...files, ...flags], { cwd });
  expect(status, stderr).toBe(0);
  expect(stdout).toMatch(/^submission,exercise,points,max,message\n(.*\n){6}$/);
  expect(readFileSync(join(cwd, "totals.csv"), "utf8").split("\n")).toEqual([
    "submission,shown,more,total,max",
    "./-Very late- smith.ipynb,1,2,3,3",
    "class/ann/lab.ipynb,1,0,1,3",
    "class.zip/bo/lab.ipynb,0,0,0,3",
    "",
  ]);
  const names = ["Very_late-_smith.html", "class-ann-lab.html", "class.zip-bo-lab.html"];
  expect(readdirSync(join(cwd, "pages")).sort()).toEqual(names);
  const [, ann, bo] = names.map((name) => readFileSync(join(cwd, "pages", name), "utf8"));
  expect(ann).toMatch(/1 of 3.*more \(hidden\).*The check returned false.*<img src="data:image/s);
  expect(bo).toContain("&#60;b&#62;x");
  expect(ann + bo).not.toMatch(/secret|<b>x|<h1>y/);
});

test("what tools leave is not a submission, and what cannot be read says why", () => {
  const good = bytesOf("1");
  const inner = zipSync({ "Zoë.ipynb": good, "__MACOSX/._Zoë.ipynb": good, "a.pdf": good });
  const folder = folderOf({
    "10.IPYNB": good,
    "9.ipynb.txt": good,
    ".ipynb_checkpoints/9-checkpoint.ipynb": good,
    "all.zip": zipSync({ "../up.ipynb": good, "inner.zip": inner }),
    "cut.zip": inner.subarray(0, 40),
    "empty/notes.txt": "",
  });
  symlinkSync(folder, join(folder, "loop"));
  writeFileSync(Buffer.from(`${folder}/caf\xe9.ipynb`, "latin1"), good);
  const { found, skipped } = new Entries([folder, join(folder, "empty")], join(folder, "lab.ipynb"));
  const outcome = ({ name, read }) => {
    try {
      return read() && name;
    } catch (error) {
      return error.message;
    }
  };
  const short = (text) => text.replace(`${folder}/`, "");
  expect(found.map(outcome).map(short)).toEqual([
    "9.ipynb.txt",
    "10.IPYNB",
    "all.zip/../up.ipynb",
    "all.zip/inner.zip/Zoë.ipynb",
    "caf\uFFFD.ipynb",
    "cut.zip cannot be read: invalid zip data.",
    "empty holds no notebook.",
  ]);
  expect(new Set(skipped.map(short))).toEqual(new Set(["all.zip/inner.zip/a.pdf", "empty/notes.txt"]));
});

test("pages get plain names that differ", () => {
  expect(pageNames(["in/a b.ipynb", "in/A_b.ipynb", "in/../../c.ipynb", "in/?.ipynb"])).toEqual([
    "a_b.html",
    "A_b-2.html",
    "c.html",
    "submission.html",
  ]);
});

test.each([
  [["--totals", "class/a.ipynb"], /--totals would overwrite class\/a.ipynb/],
  [["--totals", "a.csv", "--output", "./a.csv"], /both name a.csv/],
  [["--feedback", "lab.ipynb"], /lab.ipynb/],
])("%j is refused before anything is marked", async (flags, says) => {
  const cwd = folderOf({ "class/a.ipynb": bytesOf("1") });
  const result = await warpbook(["grade", "lab.ipynb", "class", ...flags], { cwd });
  expect(result).toMatchObject({ status: 2, stdout: "", stderr: expect.stringMatching(says) });
});

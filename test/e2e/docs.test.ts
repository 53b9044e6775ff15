import { existsSync, readdirSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect, test } from "vitest";
import { packageRoot } from "../../kernel/support/paths.ts";
import { saveNotebook } from "../support/notebooks.ts";
import { scratchFolder, warpbook } from "../support/processes.ts";

const docs = readdirSync(join(packageRoot, "docs")).filter((name) => name.endsWith(".md"));
const pages = ["README.md", ...docs.map((name) => `docs/${name}`)];
const textOf = (page) => readFileSync(join(packageRoot, page), "utf8");

/** A block fenced as `ts` or `cpp` is a cell. What cannot run is fenced as `text`. */
const cellsOf = (page) => [...textOf(page).matchAll(/^```(?:ts|cpp)\n(.*?)^```/gms)].map(([, code]) => code);

test.each(pages.filter((page) => cellsOf(page).length > 0))(
  "the examples of %s run as one notebook",
  async (page) => {
    const folder = scratchFolder();
    const { status, stdout, stderr } = await warpbook([
      "run",
      saveNotebook(folder, "page.ipynb", cellsOf(page)),
    ]);
    expect(status, stdout + stderr).toBe(0);
    expect(stdout).not.toContain("Type warning");
  },
);

/** As GitHub makes them from headings. */
function anchorsOf(page) {
  const headings = textOf(page)
    .replace(/```.*?```/gs, "")
    .matchAll(/^#+ (.*)$/gm);
  return [...headings].map(([, text]) =>
    text
      .toLowerCase()
      .replace(/[^\w -]/g, "")
      .replaceAll(" ", "-"),
  );
}

test("every link leads somewhere, and the README lists every page", () => {
  const links = pages.flatMap((page) =>
    [
      ...textOf(page)
        .replace(/```.*?```|`[^`\n]*`/gs, "")
        .matchAll(/\]\((?!https?:)([^)#]*)#?([^)]*)\)/g),
    ].map(([, path, anchor]) => [page, path ? join(dirname(page), path) : page, anchor]),
  );
  expect(links.filter(([, target]) => !existsSync(join(packageRoot, target)))).toEqual([]);
  expect(links.filter(([, target, anchor]) => anchor && !anchorsOf(target).includes(anchor))).toEqual([]);
  const listed = links.filter(([page]) => page === "README.md").map(([, target]) => target);
  expect(pages.slice(1).filter((page) => !listed.includes(page))).toEqual([]);
});

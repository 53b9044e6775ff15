// A page for a student: the marks, then the notebook as it was marked. It has no hidden code and no solution.
import type { Cell } from "../client/index.ts";
import { escapeMarkup } from "../support/format.ts";
import type { Grading } from "./grade.ts";
import type { StepResult } from "./run-plan.ts";
import { countOf } from "./saved.ts";
import { describeTotal } from "./sheets.ts";

const LONGEST_STEM = 60;

/** On one line, so that Markdown takes none of it for its own. */
const text = (value: unknown): string =>
  escapeMarkup(String(value))
    .replace(/^ +/gm, (indent) => "&nbsp;".repeat(indent.length))
    .replace(/\r\n?|\n/g, "<br>");

function summary(name: string, { marks, notes, results }: Grading): Cell {
  const rows = marks.map(({ exercise, hidden, points, max, message }) => {
    const score = points === undefined ? "not marked" : `${points} of ${max}`;
    const cells = [
      text(hidden ? `${exercise} (hidden)` : exercise),
      score.replaceAll(" ", "&nbsp;"),
      message ? `<code>${text(message)}</code>` : "passed",
    ];
    return `<tr>${cells.map((cell) => `<td>${cell}</td>`).join("")}</tr>`;
  });
  const source = [
    `<h1>${text(name)}: ${describeTotal(marks)}</h1>`,
    `<table><tr><th>Exercise</th><th>Points</th><th>Result</th></tr>${rows.join("")}</table>`,
    ...notes.map((note) => `<p>${text(note)}</p>`),
    results.length > 0
      ? "<h2>What was run</h2><p>The lab's cells, and the code of yours that they need.</p>"
      : "",
  ];
  return { cell_type: "markdown", metadata: {}, source: source.join("") };
}

function cellOf({ step: { code, cell }, outputs }: StepResult): Cell {
  const execution_count = (cell && countOf(cell)) ?? null;
  return { cell_type: "code", metadata: {}, source: code.trim(), execution_count, outputs };
}

/** `folder` is where the page will be. */
export async function feedbackPage(name: string, grading: Grading, folder: string): Promise<string> {
  const { renderHtml } = await import("../client/html.ts");
  const cells = [summary(name, grading), ...grading.results.filter(({ step }) => !step.hidden).map(cellOf)];
  return renderHtml({ cells, metadata: {}, nbformat: 4, nbformat_minor: 4 }, name, folder);
}

/** A file name for each submission's page: its path without the folders that all share, and unlike the others. */
export function pageNames(names: string[]): string[] {
  const paths = names.map((name) => name.replace(/\.ipynb$/i, "").split("/"));
  const shared = paths[0].findIndex((part, at) =>
    paths.some((path) => at === path.length - 1 || path[at] !== part),
  );
  const taken = new Set<string>();
  return paths.map((path) => {
    const words = path
      .slice(shared)
      .join("-")
      .replace(/[^\p{L}\p{M}\p{N}._-]+/gu, "_");
    const stem = [...words.replace(/^[._-]+/, "")].slice(0, LONGEST_STEM).join("") || "submission";
    let unique = stem;
    for (let copy = 2; taken.has(unique.toLowerCase()); copy++) unique = `${stem}-${copy}`;
    taken.add(unique.toLowerCase());
    return `${unique}.html`;
  });
}

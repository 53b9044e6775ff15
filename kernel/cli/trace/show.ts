import { statSync } from "node:fs";
import { basename } from "node:path";
import { checkWritable, InputError, writeAtomically } from "../../client/index.ts";
import { DARK, drawRelease, releaseText, table, toSvg } from "../../pictures/index.ts";
import { realTarget } from "../../support/files.ts";
import { escapeMarkup, plural } from "../../support/format.ts";
import type { TraceFlags } from "../trace.ts";
import type { TracedProcess } from "./process.ts";
import { readTrace } from "./read.ts";
import { COLUMNS, endingOf, headingOf, rowsOf } from "./words.ts";

function asText(traced: TracedProcess): string {
  const rows = rowsOf(traced).map(({ cells }) => cells);
  const lines = table([COLUMNS, ...rows], [0]).map((line) => `  ${line}`);
  return [headingOf(traced), ...lines, "", releaseText(endingOf(traced))].join("\n");
}

function svgUrl(svg: string): string {
  return `data:image/svg+xml;base64,${Buffer.from(svg).toString("base64")}`;
}

function asHtml(traced: TracedProcess): string {
  const ending = endingOf(traced);
  const scene = drawRelease(ending);
  const rows = rowsOf(traced).map(
    ({ cells, failed }) =>
      `<tr${failed ? ' class="error"' : ""}>${cells.map((cell) => `<td><code>${escapeMarkup(cell)}</code></td>`).join("")}</tr>`,
  );
  return `<h2>${escapeMarkup(headingOf(traced))}</h2>
<picture>
<source media="(prefers-color-scheme: dark)" srcset="${svgUrl(toSvg(scene, DARK))}">
<img src="${svgUrl(toSvg(scene))}" alt="${escapeMarkup(releaseText(ending))}">
</picture>
<div class="output"><table>
<tr>${COLUMNS.map((name) => `<th>${name}</th>`).join("")}</tr>
${rows.join("\n")}
</table></div>`;
}

export async function showTrace(file: string, { html, internal = false }: TraceFlags): Promise<void> {
  const stats = statSync(file, { throwIfNoEntry: false });
  if (!stats || stats.isDirectory())
    throw new InputError(`${file} ${stats ? "is a folder" : "does not exist"}.`);
  if (html === "") throw new InputError("--html needs a file's name.");
  if (html !== undefined) {
    checkWritable(html);
    if (realTarget(html) === realTarget(file))
      throw new InputError(`--html would overwrite the trace ${file}.`);
  }
  const { processes, unreadable } = await readTrace(file, internal);
  if (unreadable > 0) console.error(`Skipped ${plural(unreadable, "line")} that could not be read.`);
  if (html === undefined) {
    console.log(processes.map(asText).join("\n\n"));
    return;
  }
  const { htmlPage } = await import("../../client/html.ts");
  const title = basename(file);
  writeAtomically(
    html,
    htmlPage(title, [`<h1>${escapeMarkup(title)}</h1>`, ...processes.map(asHtml)].join("\n")),
  );
  console.error(`Wrote ${html}.`);
}

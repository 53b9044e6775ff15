import { readFileSync, statSync } from "node:fs";
import { homedir } from "node:os";
import { basename, dirname } from "node:path";
import { stripVTControlCharacters } from "node:util";
import { processFacts, type Report } from "../../notebook/index.ts";
import { replaceFile } from "../../support/files.ts";
import { messageOf, plural } from "../../support/format.ts";
import { type NotebookWithReport, REPORT_VERSION } from "../../support/report.ts";
import { decodeText } from "../../support/text.ts";
import type { RanCell } from "../messages.ts";
import { publishBundle } from "../output/publish.ts";
import { type LineMagic, type MagicUse, UsageError, unquoted } from "./magic.ts";
import { reportBundle } from "./report/markdown.ts";
import { reportNotebook } from "./report/notebook.ts";
import { orderWarnings } from "./report/order.ts";
import { Redactor } from "./report/privacy.ts";

const MOST_ERRORS = 3;
const LONGEST_ERROR = 2000;
/** The fields of a record that can hold what a user or the machine wrote. */
const FREE_TEXT = /^(name|label|dtype|with|suspects|subject|args|returned|ename|evalue|problems)$/;

/** Undefined for a file that cannot be read, or is not JSON. */
function peekNotebook(path: string): (NotebookWithReport & { cells?: { id?: string }[] }) | undefined {
  try {
    return statSync(path).isFile() ? JSON.parse(decodeText(readFileSync(path))) : undefined;
  } catch {
    return undefined;
  }
}

/** Jupyter Server names the notebook's file, which has the cells in their order as of the last save. */
function savedCellIds(): unknown[] {
  const path = process.env.JPY_SESSION_NAME ?? "";
  const notebook = peekNotebook(path) ?? peekNotebook(basename(path));
  return [notebook?.cells].flat().map((cell) => cell?.id);
}

/** Errors that ended a cell, and those that `%%expect` caught. */
function errorsIn({ count, outputs }: RanCell): Report["errors"] {
  return outputs.flatMap((output) => {
    const notes = (output.metadata as { warpbook?: { expected?: Record<string, string> } })?.warpbook;
    const error = output.output_type === "error" ? output : notes?.expected;
    if (!error) return [];
    return {
      cell: count,
      ename: String(error.ename),
      evalue: stripVTControlCharacters(String(error.evalue)),
    };
  });
}

function makeReport(history: RanCell[], redactor: Redactor): Report {
  const { device, ...facts } = processFacts();
  const errors = history.flatMap(errorsIn).slice(-MOST_ERRORS);
  const safe = redactor.data({ ...facts, errors }, (key) => FREE_TEXT.test(key));
  // Cut only now: half of a private value would not have been recognised.
  for (const error of safe.errors) error.evalue = error.evalue.slice(0, LONGEST_ERROR);
  return { version: REPORT_VERSION, device, ...safe, warnings: orderWarnings(history, savedCellIds()) };
}

function destinationOf(name: string): string {
  if (!/\.ipynb$/i.test(name))
    throw new UsageError(`%report takes a notebook's name, such as bug.ipynb, but was given "${name}".`);
  const path = name.replace(/^~(?=\/)/, homedir);
  if (!statSync(dirname(path), { throwIfNoEntry: false })?.isDirectory())
    throw new UsageError(`${name} cannot be written: there is no folder ${dirname(name)}.`);
  const existing = statSync(path, { throwIfNoEntry: false });
  const isFree = !existing || (existing.isFile() && existing.size === 0);
  if (isFree || peekNotebook(path)?.metadata?.warpbook?.report) return path;
  throw new UsageError(
    `${name} exists, and %report did not write it. It is left as it is: choose another name.`,
  );
}

/** What has run of the cell that holds the magic. Its outputs are not in the history yet. */
function linesAbove({ cell, line }: MagicUse): RanCell {
  const lines = cell.source.split(/\r\n?|\n/).slice(0, line - 1);
  const source = lines.filter((text) => !/^\s*%%(time|expect)\b/.test(text)).join("\n");
  return { count: cell.count, source, status: "ok", outputs: [], outputsDropped: true };
}

export const reportMagic: LineMagic = (use) => {
  const { cell } = use;
  const name = unquoted(use.args);
  const path = use.args === "" ? undefined : destinationOf(name);
  const history = cell.history();
  const redactor = new Redactor();
  const report = makeReport(history, redactor);
  publishBundle("display_data", reportBundle(report));
  if (path === undefined) return;

  const ran = [...history, linesAbove(use)].filter(({ source }) => source.trim() !== "");
  const { text, redacted } = reportNotebook(basename(path), ran, cell.count, report, redactor);
  try {
    replaceFile(path, [text]);
  } catch (error) {
    throw new UsageError(`${name} cannot be written: ${messageOf(error)}`);
  }
  const changed =
    redacted.length > 0
      ? ` A private path, name or value was taken out of the source of execution ${redacted.join(", ")}, which may not replay.`
      : "";
  cell.notice(`Wrote ${plural(ran.length, "cell")} to ${name}. Read it before you share it.${changed}`);
};

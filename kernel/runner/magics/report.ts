import { statSync } from "node:fs";
import { homedir } from "node:os";
import { basename, dirname } from "node:path";
import { replaceFile } from "../../support/files.ts";
import { messageOf, plural } from "../../support/format.ts";
import { REST_NOT_REDACTED } from "../../support/report.ts";
import { mayHoldReport, peekNotebook } from "../../support/report-file.ts";
import type { RanCell } from "../messages.ts";
import { publishBundle } from "../output/publish.ts";
import { type LineMagic, type MagicUse, UsageError, unquoted } from "./magic.ts";
import { reportBundle } from "./report/markdown.ts";
import { reportNotebook } from "./report/notebook.ts";
import { Redactor } from "./report/privacy.ts";
import { makeReport } from "./report/record.ts";

/** Jupyter Server names the notebook's file, which has the cells in their order as of the last save. */
function savedCellIds(): unknown[] {
  const path = process.env.JPY_SESSION_NAME ?? "";
  const notebook = peekNotebook(path) ?? peekNotebook(basename(path));
  return [notebook?.cells].flat().map((cell) => cell?.id);
}

function destinationOf(name: string): string {
  if (!/\.ipynb$/i.test(name))
    throw new UsageError(`%report takes a notebook's name, such as bug.ipynb, but was given "${name}".`);
  const path = name.replace(/^~(?=\/)/, homedir);
  if (!statSync(dirname(path), { throwIfNoEntry: false })?.isDirectory())
    throw new UsageError(`${name} cannot be written: there is no folder ${dirname(name)}.`);
  if (mayHoldReport(path)) return path;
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
  const report = makeReport(history, redactor, savedCellIds());
  publishBundle("display_data", reportBundle(report));
  if (path === undefined) return cell.notice(REST_NOT_REDACTED);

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

// The page of `run --html`. That of a replay goes back to a stranger, and says which results are whose.
import { basename, dirname, resolve } from "node:path";
import type { IOutput } from "@jupyterlab/nbformat";
import { type Cell, type CellNote, hasTag, INJECTED_TAG, type Notebook, textOf } from "../client/index.ts";
import type { Report } from "../notebook/index.ts";
import { packageRoot, warpbookHome } from "../support/paths.ts";
import { REPORT_VERSION, REST_NOT_REDACTED, type StoredReport } from "../support/report.ts";
import type { Outcome } from "./run-saved.ts";

async function describeRecord(record: StoredReport): Promise<string> {
  if (record.version > REPORT_VERSION) return "It is in a newer format: upgrade Warpbook to read it.";
  const { reportMarkdown } = await import("../runner/magics/report/markdown.ts");
  try {
    return reportMarkdown(record as Report);
  } catch {
    return "It is damaged.";
  }
}

function noteOn({ saved, skipped, verdict }: Outcome): CellNote | undefined {
  if (skipped) return { text: "Skipped: it is tagged skip-execution", differs: false, saved: saved.outputs };
  if (!verdict) return undefined;
  const { number, summary, differs } = verdict;
  return { text: `Cell ${number}: ${summary}`, differs, saved: differs ? saved.outputs : [] };
}

/** A run is a replay if it was checked, or if the notebook held a `record` before it. */
export async function pageOf(
  file: string,
  notebook: Notebook,
  outcomes: Outcome[],
  { record, check }: { record?: StoredReport; check?: boolean },
): Promise<string> {
  const { renderHtml } = await import("../client/html.ts");
  const { PathRedactor } = await import("../runner/magics/report/privacy.ts");
  const folder = dirname(resolve(file));
  const redactor =
    record || check
      ? new PathRedactor(process.env, [folder, process.cwd(), packageRoot, warpbookHome()])
      : undefined;
  const shown = (outputs: IOutput[]): IOutput[] =>
    outputs
      .filter((output) => textOf(output) !== REST_NOT_REDACTED)
      .map((each) => redactor?.output(each) ?? each);

  const outcomeOf = new Map<Cell, Outcome>(outcomes.map((outcome) => [outcome.cell, outcome]));
  const notes = new Map<Cell, CellNote>();
  const cells = notebook.cells.map((cell) => {
    if (cell.cell_type !== "code") return cell;
    const source = redactor && hasTag(cell, INJECTED_TAG) ? redactor.text(cell.source) : cell.source;
    const copy = { ...cell, source, outputs: shown(cell.outputs) };
    const outcome = outcomeOf.get(cell);
    const note = outcome && noteOn(outcome);
    if (note) notes.set(copy, { ...note, saved: shown(note.saved) });
    return copy;
  });
  const reported = record && (await describeRecord(record));
  return renderHtml({ ...notebook, cells }, basename(file, ".ipynb"), folder, { notes, reported });
}

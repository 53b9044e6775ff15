// Where a notebook keeps the record that `%report` makes.

export const REPORT_VERSION = 1;
export const REPORT_MIME = "application/vnd.warpbook.report+json";

/** What stands where something private was left out. */
export const LEFT_OUT = { folder: "‹folder›", user: "‹user›", host: "‹host›", value: "‹environment›" };

/** What `%report` says when it writes no file. */
export const REST_NOT_REDACTED =
  "Only this report is redacted. The rest of the notebook may show paths, names and secrets: " +
  "to share it, write a redacted copy with %report bug.ipynb.";

/** Beside `skip-execution`, it marks a cell that other tools must skip and `run --check` replays as a hang. */
export const INTERRUPTED_TAG = "interrupted";

/** As much of a record as a replay must know. */
export type StoredReport = { version: number; strict?: boolean; device?: { profile: unknown } };

/** A notebook's JSON, as far as reports go. Any part may be missing. */
export interface NotebookWithReport {
  metadata?: { warpbook?: { report?: StoredReport } };
  cells?: { outputs?: { data?: { [REPORT_MIME]?: StoredReport } }[] }[];
}

/** The record that `%report FILE` stored, which outlives a re-run; or else the last one among the outputs. */
export function reportIn(notebook: NotebookWithReport | null): StoredReport | undefined {
  const shown = [notebook?.cells]
    .flat()
    .flatMap((cell) => cell?.outputs)
    .map((output) => output?.data?.[REPORT_MIME]);
  return notebook?.metadata?.warpbook?.report ?? shown.findLast(Boolean);
}

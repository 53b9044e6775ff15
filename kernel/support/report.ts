// Where a notebook keeps the record that `%report` makes.

export const REPORT_VERSION = 1;
export const REPORT_MIME = "application/vnd.warpbook.report+json";

/** What stands where something private was left out. */
export const LEFT_OUT = { folder: "‹folder›", user: "‹user›", host: "‹host›", value: "‹environment›" };

/** As much of a record as a reader that only wants its device must know. */
type StoredReport = { version: number; device?: { profile: unknown } };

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

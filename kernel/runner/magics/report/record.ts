import { stripVTControlCharacters } from "node:util";
import { processFacts, type Report } from "../../../notebook/index.ts";
import { REPORT_VERSION } from "../../../support/report.ts";
import type { RanCell } from "../../messages.ts";
import { orderWarnings } from "./order.ts";
import type { Redactor } from "./privacy.ts";

const MOST_ERRORS = 3;
const LONGEST_ERROR = 2000;
/** The fields of a record that can hold what a user or the machine wrote. */
const FREE_TEXT = /^(name|label|dtype|with|suspects|subject|args|returned|ename|evalue|problems)$/;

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

/** `savedIds` are those of the notebook's file, from top to bottom, where it is known. */
export function makeReport(history: RanCell[], redactor: Redactor, savedIds: unknown[]): Report {
  const { device, ...facts } = processFacts();
  const errors = history.flatMap(errorsIn).slice(-MOST_ERRORS);
  const safe = redactor.data({ ...facts, errors }, (key) => FREE_TEXT.test(key));
  // Cut only now: half of a private value would not have been recognised.
  for (const error of safe.errors) error.evalue = error.evalue.slice(0, LONGEST_ERROR);
  return { version: REPORT_VERSION, device, ...safe, warnings: orderWarnings(history, savedIds) };
}

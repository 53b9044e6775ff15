import type { Failure } from "../../support/failure.ts";
import { loadedNotebook } from "../device/load.ts";
import { failureOf } from "./failure.ts";
import { reportUncaught } from "./uncaught.ts";

/** The final wait of a cell that has failed already: a fault in its work must not hide the first error. */
export function finishWorkAfter(first: Failure): void {
  try {
    loadedNotebook()?.session.finishWork();
  } catch (error) {
    if (failureOf(error).evalue !== first.evalue) reportUncaught("The cell's work also failed", error);
  }
}

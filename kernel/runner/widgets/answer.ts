import type { IOutput } from "@jupyterlab/nbformat";
import type { ControlResponse } from "../../support/controls.ts";
import { isPromiseLike } from "../../support/validate.ts";
import { loadedNotebook } from "../device/load.ts";
import { failureOf, showPicture } from "../errors/failure.ts";
import { finishWorkAfter } from "../errors/finish.ts";
import { wait } from "../interrupts/ownership.ts";
import { displayOutput, errorOutput } from "./outputs.ts";
import type { Panel } from "./panel.ts";

/** The output that an answer ends with: its result, or its error. */
export type Ending = IOutput | undefined;

/** Calls `respond`, and waits for the work that it queues. It never throws. */
export function answer(
  panel: Panel,
  respond: () => ControlResponse | Promise<ControlResponse>,
): Ending | Promise<Ending> {
  const fail = (thrown: unknown): Ending => {
    const failure = failureOf(thrown);
    finishWorkAfter(failure);
    showPicture(thrown);
    return errorOutput(failure);
  };
  const finish = ({ rows, bundle }: ControlResponse): Ending => {
    loadedNotebook()?.session.finishWork();
    if (rows) panel.setControls(rows);
    return bundle && displayOutput(bundle);
  };
  try {
    const response = respond();
    return isPromiseLike(response)
      ? Promise.resolve(wait(response)).then(finish).catch(fail)
      : finish(response);
  } catch (thrown) {
    return fail(thrown);
  }
}

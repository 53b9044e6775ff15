// The outputs of one answer to the controls. Only the supervisor sees all text, so it gathers them.
import type { IOutput } from "@jupyterlab/nbformat";
import type { Json } from "../../protocol/index.ts";
import type { Failure } from "../../support/failure.ts";
import { type MimeBundle, metadataSymbol } from "../../support/mime.ts";
import { ask } from "../interrupts/main-thread.ts";
import { send } from "../process/pipes.ts";
import type { Widget } from "./widget.ts";

/** What is shown or printed goes to `result`, and not to the cell, until `takeCaptured` or the request's end. */
export function capture(result: Widget): void {
  send({ type: "capture", commId: result.id });
}

export function takeCaptured(): IOutput[] {
  return ask({ kind: "captured" });
}

export function displayOutput(bundle: MimeBundle): IOutput {
  return { output_type: "display_data", data: bundle, metadata: bundle[metadataSymbol] ?? {} } as IOutput;
}

export function errorOutput(failure: Failure): IOutput {
  return { output_type: "error", ...failure };
}

/** Any output as a display, which is the only kind that a widget can cover. */
export function bundleFrom(output: IOutput): MimeBundle {
  if (output.output_type === "stream") return { "text/plain": String(output.text).replace(/\n$/, "") };
  if (output.output_type !== "error")
    return { ...(output.data as MimeBundle), [metadataSymbol]: output.metadata as Json };
  const { ename, evalue, traceback } = output as IOutput & Failure;
  return {
    "text/plain": traceback.join("\n"),
    [metadataSymbol]: { warpbook: { failed: { ename, evalue } } },
  };
}

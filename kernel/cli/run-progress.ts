import { stripVTControlCharacters } from "node:util";
import type { IOutput } from "@jupyterlab/nbformat";
import { type CodeCell, hasTag, notesOn, textOf, wasInterrupted } from "../client/index.ts";
import { plural } from "../support/format.ts";
import { INTERRUPTED_TAG } from "../support/report.ts";
import type { Outcome } from "./run-saved.ts";

const TITLE_COLUMNS = 70;

/** The line that tells a cell from the others: its first that is no comment, after any cell magics. */
function titleOf({ source }: CodeCell): string {
  const lines = source.split(/[\r\n]/).map((line) => line.trim());
  const code = lines.filter((line) => line !== "" && !line.startsWith("//") && !line.startsWith("#"));
  const title =
    code.slice(0, code.findIndex((line) => !line.startsWith("%%")) + 1).join(" ") ||
    lines.find(Boolean) ||
    "";
  const printable = title.replace(/\p{Cc}/gu, " ");
  return printable.length > TITLE_COLUMNS ? `${printable.slice(0, TITLE_COLUMNS - 1)}…` : printable;
}

function whySkipped(saved: CodeCell): string {
  if (hasTag(saved, INTERRUPTED_TAG)) return "it was interrupted, and only --check replays it";
  return wasInterrupted(saved)
    ? "it was interrupted; without its tag skip-execution, --check would replay it"
    : "tagged skip-execution";
}

function skippedLine({ saved }: Outcome): string {
  return `skipped: ${whySkipped(saved)} · ${titleOf(saved)}`;
}

/** Shows a run in the terminal: the cells' output on stdout, and progress and errors on stderr. */
export class Progress {
  readonly #headings = new WeakMap<CodeCell, string>();
  /** The text of each display, as the terminal last showed it. */
  readonly #printed = new WeakMap<IOutput, string>();
  readonly #withDisplays = new Set<CodeCell>();
  #current: CodeCell | undefined;
  #atLineStart = true;
  #last: NodeJS.WriteStream = process.stdout;

  note(text: string): void {
    this.#line(process.stderr, text);
  }

  cellStart(number: number, total: number, cell: CodeCell): void {
    this.showUpdates();
    this.#headings.set(cell, `[${number}/${total}]`);
    this.#turnTo(cell, titleOf(cell));
  }

  output(output: IOutput, cell: CodeCell): void {
    if (output.output_type === "display_data") this.#withDisplays.add(cell);
    // A line cannot be redrawn, so a bar is shown once, as its cell leaves it.
    if (notesOn(output).aside !== "progress") this.#show(output, cell);
  }

  /** Shows the displays that have changed since they were printed. */
  showUpdates(): void {
    for (const cell of this.#withDisplays) {
      for (const output of cell.outputs.filter(({ output_type }) => output_type === "display_data")) {
        if (![this.#printed.get(output), ""].includes(textOf(output))) this.#show(output, cell);
      }
    }
  }

  skipped(outcomes: Outcome[]): void {
    for (const outcome of outcomes) if (outcome.skipped) this.note(skippedLine(outcome));
  }

  verdicts(file: string, outcomes: Outcome[]): void {
    for (const outcome of outcomes) {
      const { verdict, saved } = outcome;
      const line = verdict
        ? `cell ${verdict.number}: ${verdict.summary} · ${titleOf(saved)}`
        : skippedLine(outcome);
      this.#line(process.stdout, line);
      for (const detail of verdict?.details ?? []) this.#line(process.stdout, `    ${detail}`);
    }
    const verdicts = outcomes.flatMap(({ verdict }) => verdict ?? []);
    const changed = verdicts.filter(({ differs }) => differs).length;
    const compared = verdicts.filter(({ summary }) => summary !== "nothing saved").length;
    const agreement =
      compared > 0 ? "the saved results came back" : "no results are saved in it, so none were compared";
    const result = changed > 0 ? `${changed} of ${plural(verdicts.length, "cell")} changed` : agreement;
    const skipped = outcomes.length - verdicts.length;
    const rest = skipped > 0 ? `; ${plural(skipped, "cell was", "cells were")} skipped` : "";
    this.#line(process.stdout, `${file}: ${result}${rest}.`);
  }

  #show(output: IOutput, cell: CodeCell): void {
    if (cell !== this.#current) this.#turnTo(cell, "(continued)");
    const stream =
      output.output_type === "error" || output.name === "stderr" ? process.stderr : process.stdout;
    if (output.output_type === "stream") this.#write(stream, textOf(output));
    else this.#line(stream, textOf(output));
    if (output.output_type === "display_data") this.#printed.set(output, textOf(output));
  }

  #turnTo(cell: CodeCell, title: string): void {
    this.#current = cell;
    this.note(`${this.#headings.get(cell)} ${title}`);
  }

  #line(stream: NodeJS.WriteStream, text: string): void {
    if (!this.#atLineStart) this.#write(this.#last, "\n");
    this.#write(stream, text.endsWith("\n") ? text : `${text}\n`);
  }

  #write(stream: NodeJS.WriteStream, text: string): void {
    stream.write(stream.isTTY && !process.env.NO_COLOR ? text : stripVTControlCharacters(text));
    this.#atLineStart = text.endsWith("\n");
    this.#last = stream;
  }
}

import { stripVTControlCharacters } from "node:util";
import type { IOutput } from "@jupyterlab/nbformat";
import type { Verdict } from "../client/index.ts";
import { type CodeCell, textOf } from "../client/index.ts";
import { plural } from "../support/format.ts";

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

/** Shows a run in the terminal: the cells' output on stdout, and progress and errors on stderr. */
export class Progress {
  readonly #headings = new WeakMap<CodeCell, string>();
  #current: CodeCell | undefined;
  #atLineStart = true;
  #last: NodeJS.WriteStream = process.stdout;

  note(text: string): void {
    this.#line(process.stderr, text);
  }

  cellStart(number: number, total: number, cell: CodeCell): void {
    this.#headings.set(cell, `[${number}/${total}]`);
    this.#turnTo(cell, titleOf(cell));
  }

  output(output: IOutput, cell: CodeCell): void {
    if (cell !== this.#current) this.#turnTo(cell, "(continued)");
    const stream =
      output.output_type === "error" || output.name === "stderr" ? process.stderr : process.stdout;
    if (output.output_type === "stream") this.#write(stream, textOf(output));
    else this.#line(stream, textOf(output));
  }

  verdicts(file: string, cells: CodeCell[], verdicts: Verdict[]): void {
    for (const { number, summary, details } of verdicts) {
      this.#line(process.stdout, `cell ${number}: ${summary} · ${titleOf(cells[number - 1])}`);
      for (const detail of details) this.#line(process.stdout, `    ${detail}`);
    }
    const changed = verdicts.filter(({ differs }) => differs).length;
    const compared = verdicts.filter(({ summary }) => summary !== "nothing saved").length;
    const agreement =
      compared > 0 ? "the saved results came back" : "no results are saved in it, so none were compared";
    this.#line(
      process.stdout,
      `${file}: ${changed > 0 ? `${changed} of ${plural(verdicts.length, "cell")} changed` : agreement}.`,
    );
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

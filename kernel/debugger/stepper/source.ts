import { MAIN_FILE } from "../../compiler/index.ts";
import type { CodeLine } from "../../pictures/index.ts";
import type { SourceLine } from "../model.ts";

const MOST_LINES = 24;

/** A launch's source texts, by line. */
export class SourceLines {
  readonly #files: Record<string, string>;
  readonly #lines = new Map<string, string[]>();

  constructor(files: Record<string, string>) {
    this.#files = files;
  }

  at({ file, line }: Omit<SourceLine, "function">): CodeLine {
    const text = this.#linesOf(file)[line - 1] ?? "";
    return { label: file ? `${file}:${line}` : String(line), text };
  }

  /** The lines of the function that `current` is in, as far as `all` reach, or as many around it as fit. */
  around(current: SourceLine, all: readonly SourceLine[]): (CodeLine & { current: boolean })[] {
    const { file, line } = current;
    const reached = [current, ...all]
      .filter((each) => each.file === file && each.function === current.function)
      .map((each) => each.line);
    const start = Math.min(...reached);
    const last = Math.max(...reached);
    // One more line is usually the closing brace, but after a function on one line it is another function's.
    const isOneLine = last === start && this.at(current).text.trimEnd().endsWith("}");
    const end = isOneLine || last >= this.#linesOf(file).length ? last : last + 1;
    const count = Math.min(MOST_LINES, end - start + 1);
    const first = Math.max(start, Math.min(line - Math.floor(count / 2), end - count + 1));
    return Array.from({ length: count }, (_, index) => ({
      text: this.at({ file, line: first + index }).text,
      label: String(first + index),
      current: first + index === line,
    }));
  }

  #linesOf(file = MAIN_FILE): string[] {
    const lines = this.#lines.get(file) ?? this.#files[file]?.replaceAll("\t", "    ").split(/\r?\n/) ?? [];
    this.#lines.set(file, lines);
    return lines;
  }
}

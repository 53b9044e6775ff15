import { plural } from "../support/format.ts";
import { MAIN_FILE } from "./types.ts";

export interface Diagnostic {
  severity: "error" | "warning";
  message: string;
  /** `"cell.cu"` for the source itself, else a header. Absent for a problem with no place, such as a bad option. */
  file?: string;
  /** Counted from 1. In a `%%cuda` cell, the magic is line 1. */
  line?: number;
  column?: number;
  /** The text of that line. */
  source?: string;
  /** Template instantiations, candidates and hints. */
  notes: string[];
}

const PLACED = /^(.+?)\((\d+)\): (?:catastrophic |internal )?(error|warning)(?: #\d+(?:-D)?)?: (.*)$/;
/** As the host compiler writes it, under nvcc. */
const PLACED_BY_GCC = /^(\S.*?):(\d+):(?:\d+:)? (?:fatal )?(error|warning): (.*)$/;
const UNPLACED =
  /^(?:At end of source: |nvrtc: |nvvm\w*: |Command-line |ERROR: )?\s*(?:catastrophic )?(error|warning)\b[^:]*: (.*)$/i;
const SUMMARY =
  /^(Remark:|[Cc]ompilation terminated|\s*\d* +\| |Error limit reached|\s*(and )?\d+ .*errors? detected)/;
const CARET = /^\s*\^\s*$/;
const MAX_SHOWN = 10;

/** The diagnostics in NVRTC's log. Their source lines come from `files`, since NVRTC saw edited texts. */
export function parseLog(log: string, files: Record<string, string>): Diagnostic[] {
  const diagnostics: Diagnostic[] = [];
  const lines = log.split("\n");
  for (const [index, text] of lines.entries()) {
    const last = diagnostics.at(-1);
    if (last && CARET.test(lines[index + 1] ?? "")) {
      last.source ??= text.slice(2);
      // The caret is placed by bytes.
      last.column ??= Buffer.from(text).toString("utf8", 0, lines[index + 1].indexOf("^")).length - 1;
      continue;
    }
    const placed = PLACED.exec(text) ?? PLACED_BY_GCC.exec(text);
    const unplaced = UNPLACED.exec(text);
    if (placed && !text.startsWith(" ")) {
      const [, file, line, severity, message] = placed;
      const source = files[file]?.split("\n")[Number(line) - 1];
      diagnostics.push({
        severity: severityOf(severity),
        message,
        file,
        line: Number(line),
        source,
        notes: [],
      });
    } else if (unplaced) {
      const atEnd = text.startsWith("At end of source") ? " at the end of the source" : "";
      diagnostics.push({ severity: severityOf(unplaced[1]), message: unplaced[2] + atEnd, notes: [] });
    } else if (text.trim() && !SUMMARY.test(text) && !CARET.test(text)) {
      last?.notes.push(text.trim());
    }
  }
  return diagnostics;
}

function severityOf(word: string): Diagnostic["severity"] {
  return word.toLowerCase() === "warning" ? "warning" : "error";
}

function placeOf({ file, line }: Diagnostic): string {
  return file === MAIN_FILE ? `line ${line}` : `${file}, line ${line}`;
}

function withoutMainFile(text: string): string {
  return text.replaceAll(` of ${MAIN_FILE}`, "").replace(/\bcell\.cu\((\d+)\)/g, "line $1");
}

/** The message, then the line with a caret under the place, then the notes. */
export function formatDiagnostic(diagnostic: Diagnostic): string {
  const { message, file, source, column, notes } = diagnostic;
  const lines = [withoutMainFile(message)];
  if (file !== undefined) {
    const place = placeOf(diagnostic);
    const indent = source ? source.length - source.trimStart().length : 0;
    lines.push(source ? `  ${place} │ ${source.trim().replaceAll("\t", " ")}` : `  ${place}`);
    if (source && column !== undefined && column > indent && column <= source.length + 1) {
      lines.push(`  ${" ".repeat(place.length)} │ ${" ".repeat(column - 1 - indent)}^`);
    }
  }
  return [...lines, ...notes.map((note) => `  ${withoutMainFile(note)}`)].join("\n");
}

/** The compiler refused a source. */
export class CompileError extends Error {
  /** Every error, in the compiler's order. */
  readonly diagnostics: Diagnostic[];
  /** The first line of the source itself that has an error. */
  readonly line?: number;

  constructor(diagnostics: Diagnostic[]) {
    const shown = diagnostics.slice(0, MAX_SHOWN).map(formatDiagnostic);
    if (diagnostics.length > MAX_SHOWN)
      shown.push(`… and ${plural(diagnostics.length - MAX_SHOWN, "more error")}`);
    super(shown.join("\n"));
    this.diagnostics = diagnostics;
    this.line = diagnostics.find(({ file }) => file === MAIN_FILE)?.line;
    Object.defineProperty(this, "diagnostics", { enumerable: false });
  }

  /** For a problem that has no line. */
  static of(message: string, ...notes: string[]): CompileError {
    return new CompileError([{ severity: "error", message, notes }]);
  }
}
CompileError.prototype.name = "CompileError";

import { SourceMap, type SourceMapPayload } from "node:module";
import type MagicString from "magic-string";

/** Both count from 1, as in stack traces. */
export interface Position {
  line: number;
  column: number;
}

const decoded = new WeakMap<SourceMapPayload, SourceMap>();

/** A source map of one unnamed source. */
export function sourceMap(mappings: string, names: string[] = []): SourceMapPayload {
  return { version: 3, file: "", sourceRoot: "", sources: ["cell"], sourcesContent: [], names, mappings };
}

/** From the edited text back to what it was. */
export function mapOf(text: MagicString): SourceMapPayload {
  return sourceMap(text.generateMap({ hires: "boundary" }).mappings);
}

export function sourceMapOf(payload: SourceMapPayload): SourceMap {
  const map = decoded.get(payload) ?? new SourceMap(payload);
  decoded.set(payload, map);
  return map;
}

/** Where a place in a compiled cell's script came from; undefined in code that the compiler added. */
export function originalPosition(
  maps: SourceMapPayload[],
  line: number,
  column: number,
): Position | undefined {
  let position = { line, column };
  for (const payload of maps) {
    const entry = sourceMapOf(payload).findEntry(position.line - 1, position.column - 1);
    if (!("originalLine" in entry) || entry.originalLine === undefined) return undefined;
    position = { line: entry.originalLine + 1, column: entry.originalColumn + 1 };
  }
  return position;
}

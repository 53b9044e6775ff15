/** How far above its first counted line a function's head is looked for. */
const MOST_HEAD_LINES = 12;
/** A longer run of lines with nothing to say is left out. */
const MOST_QUIET_LINES = 8;
const LINE_END = /\r?\n/;

export function sourceAt(files: Record<string, string>, file: string, line: number): string | undefined {
  return files[file]?.split(LINE_END)?.[line - 1];
}

/** The lines of a file to show around the sorted lines that have counts or faults. */
export function linesAround(
  files: Record<string, string>,
  file: string,
  marked: readonly number[],
): number[] {
  const text = files[file]?.split(LINE_END);
  if (!text) return [...marked];
  const shown: number[] = [];
  for (const line of marked) {
    const previous = shown.at(-1) ?? 0;
    const head =
      text.findLastIndex((source, index) => index < line && /__(global|device)__/.test(source)) + 1;
    const fromHead = head > previous && line - head <= MOST_HEAD_LINES;
    const bridged = previous > 0 && line - previous <= MOST_QUIET_LINES;
    const first = fromHead ? head : bridged ? previous + 1 : line;
    for (let next = first; next <= line; next++) shown.push(next);
  }
  return shown;
}

// Words for a set of indices along one axis, if it has a plain form.
import { formatCount, joined, ordinal, plural } from "../../../support/format.ts";

export interface Stripes {
  /** Such as `rows 4 to 7`. */
  words: string;
  /** How many indices the words cover. They cover all of the set, and may cover more. */
  size: number;
  /** If they are the first or the last of every so many, or both: that number. */
  tile?: number;
}

interface Wording {
  /** What one index stands for. */
  noun: string;
  /** Whether a few runs may be listed, for want of a pattern. */
  listed: boolean;
}

type Run = [start: number, length: number];

const MAX_LISTED = 3;

/** The first few runs of ones. */
function runsIn(flags: Uint8Array): Run[] {
  const runs: Run[] = [];
  for (let start = flags.indexOf(1); start >= 0 && runs.length <= MAX_LISTED; ) {
    const gap = flags.indexOf(0, start);
    const end = gap < 0 ? flags.length : gap;
    runs.push([start, end - start]);
    start = flags.indexOf(1, end);
  }
  return runs;
}

function rangeWords([start, length]: Run): string {
  return length === 1 ? formatCount(start) : `${formatCount(start)} to ${formatCount(start + length - 1)}`;
}

/** From the first index of the set to its last. */
function span(flags: Uint8Array, noun: string): Stripes {
  const start = flags.indexOf(1);
  const size = flags.lastIndexOf(1) + 1 - start;
  const range = rangeWords([start, size]);
  const end = start + size === flags.length ? "last" : start === 0 ? "first" : undefined;
  if (!end) return { words: `${size === 1 ? noun : `${noun}s`} ${range}`, size };
  return { words: `the ${end} ${size === 1 ? noun : plural(size, noun)} (${range})`, size };
}

function repeatWords([start, length]: Run, period: number, noun: string): string {
  const every = `every ${formatCount(period)} ${noun}s`;
  const some = (end: string, count: number): string => (count === 1 ? end : `${end} ${formatCount(count)}`);
  const wrapped = start + length - period;
  if (length === 1) return `every ${ordinal(period)} ${noun}, from ${formatCount(start)}`;
  if (length === period - 1 && period > 3)
    return `all but every ${ordinal(period)} ${noun}, from ${formatCount((start + length) % period)}`;
  if (wrapped > 0)
    return `the ${some("first", wrapped)} and the ${some("last", length - wrapped)} of ${every}`;
  if (start === 0 || wrapped === 0) return `the ${some(start === 0 ? "first" : "last", length)} of ${every}`;
  return `places ${rangeWords([start, length])} of ${every}`;
}

/** The second run is the model, since the first may be cut off by the start of the axis. */
function repeat(flags: Uint8Array, runs: Run[], noun: string): Stripes | undefined {
  const isBlocks = runs.length === 2 && runs[0][1] === runs[1][1] && runs[0][1] >= 4;
  if (runs.length < 3 && !isBlocks) return undefined;
  const [[from, length], [next]] = runs.slice(isBlocks ? 0 : 1);
  const period = next - from;
  const start = from % period;
  let size = 0;
  for (let index = 0; index < flags.length; index++) {
    if ((index + period - start) % period < length) size++;
    else if (flags[index]) return undefined;
  }
  // Any two or three indices can be evenly spaced by chance.
  if (size < 4) return undefined;
  const isEdge = length === 1 ? start === 0 || start === period - 1 : length === 2 && start === period - 1;
  return {
    words: repeatWords([start, length], period, noun),
    size,
    tile: isEdge && period >= 4 ? period : undefined,
  };
}

/** The smallest plain form that covers the ones in `flags`, of which there is at least one. */
export function stripesOf(flags: Uint8Array, { noun, listed }: Wording): Stripes {
  const runs = runsIn(flags);
  const list: Stripes | false = runs.length > 1 &&
    runs.length <= MAX_LISTED &&
    listed && {
      words: `${noun}s ${joined(runs.map(rangeWords))}`,
      size: runs.reduce((sum, [, length]) => sum + length, 0),
    };
  return [repeat(flags, runs, noun), list].reduce<Stripes>(
    (best, form) => (form && form.size < best.size ? form : best),
    span(flags, noun),
  );
}

import { InputError } from "../client/index.ts";
import { lineAt } from "../support/text.ts";

/** A part of a cell's text. */
export interface Span {
  start: number;
  end: number;
}

interface Marker extends Span {
  opens: boolean;
}

/** In a comment of any of a notebook's languages, or in capitals on a line of its own. */
const MARKERS = [
  /<!--\s*(BEGIN|END)[ \t_-]+SOLUTIONS?\b.*?-->/gi,
  /\/\*+\s*(BEGIN|END)[ \t_-]+SOLUTIONS?\b.*?\*\//gi,
  /(?:\/\/+|^[ \t]*#+)[ \t=*-]*(BEGIN|END)[ \t_-]+SOLUTIONS?\b.*/gim,
  /^[^\w\n"'`]*(BEGIN|END) SOLUTION[^\w\n]*$/gm,
];

/** Prose or a string that only mentions a marker. */
const QUOTED = /(["'`])[^\w\n"'`]*(BEGIN|END)[ _-]SOLUTION[^\w\n"'`]*\1/gi;

function markersIn(source: string): Marker[] {
  const blank = (text: string): string => "x".repeat(text.length);
  let rest = source.replace(QUOTED, blank);
  const markers: Marker[] = [];
  for (const pattern of MARKERS) {
    rest = rest.replace(pattern, (text: string, word: string, start: number) => {
      markers.push({ start, end: start + text.length, opens: word.toUpperCase() === "BEGIN" });
      return blank(text);
    });
  }
  return markers.sort((a, b) => a.start - b.start);
}

/** The solutions in a cell, each with its markers. Throws an `InputError`, starting with `place`, if they do not pair up. */
export function solutionsIn(source: string, place: string): Span[] {
  const refuse = ({ start }: Marker, problem: string): InputError =>
    new InputError(`${place}, line ${lineAt(source, start)}: ${problem}.`);
  const solutions: Span[] = [];
  let open: Marker | undefined;
  for (const marker of markersIn(source)) {
    if (marker.opens && open) throw refuse(marker, "BEGIN SOLUTION comes again before END SOLUTION");
    if (!marker.opens && !open)
      throw refuse(marker, "END SOLUTION has no BEGIN SOLUTION before it in its cell");
    if (open) solutions.push({ start: open.start, end: marker.end });
    open = marker.opens ? marker : undefined;
  }
  if (open) throw refuse(open, "BEGIN SOLUTION has no END SOLUTION after it in its cell");
  return solutions;
}

export function contains(outer: Span, inner: Span): boolean {
  return outer.start <= inner.start && inner.end <= outer.end;
}

export function overlaps(a: Span, b: Span): boolean {
  return a.start < b.end && b.start < a.end;
}

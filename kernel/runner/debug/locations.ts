// Where V8 can stop in a compiled cell, and which of the user's lines that is.
import type { Debugger } from "node:inspector";
import type { SourceMapping } from "node:module";
import { sourceMapOf } from "../../support/positions.ts";
import type { Script } from "../errors/stack.ts";
import { post } from "./inspector.ts";

/** V8 gives at most this many locations at a time. */
const BATCH = 1_000;
/** The longest text that the compiler puts between a place where V8 stops and the user's own. */
const ADDED_TEXT = 64;
/** The compiler's wrapper around a function declaration, which runs before the cell's first line. */
const HOISTING = /function \$hoist\d+\(\) \{\s*$/;

export interface Site {
  location: Debugger.BreakLocation;
  /** In the cell as typed. Undefined in the compiler's own code. */
  line: number | undefined;
  /** All sites of the function that it is in, in order. */
  siblings: Site[];
}

export function keyOf({ scriptId, lineNumber, columnNumber }: Debugger.Location): string {
  return `${scriptId}:${lineNumber}:${columnNumber}`;
}

/** What the compiler adds comes before the code that it is for, so this looks ahead where a stack trace looks back. */
export function lineAt({ maps }: Script, location: Debugger.Location): number | undefined {
  let [line, column] = [location.lineNumber, location.columnNumber ?? 0];
  for (const map of maps.map(sourceMapOf)) {
    const at = (ahead: number): Partial<SourceMapping> => map.findEntry(line, column + ahead);
    let ahead = 0;
    const startsHere = (): boolean =>
      at(ahead).generatedLine === line && at(ahead).generatedColumn === column + ahead;
    while (ahead < ADDED_TEXT && !startsHere()) ahead++;
    const { generatedLine, originalLine, originalColumn = 0 } = at(ahead < ADDED_TEXT ? ahead : 0);
    if (generatedLine !== line || originalLine === undefined) return undefined;
    [line, column] = [originalLine, originalColumn];
  }
  return line + 1;
}

function locationsFrom(start: Debugger.Location, restrictToFunction: boolean): Debugger.BreakLocation[] {
  const { locations } = post<Debugger.GetPossibleBreakpointsReturnType>("Debugger.getPossibleBreakpoints", {
    start,
    restrictToFunction,
  });
  if (locations.length < BATCH) return locations;
  return [...locations.slice(0, -1), ...locationsFrom(locations[locations.length - 1], restrictToFunction)];
}

/** In the script's order. None if V8 has collected the script. */
export function sitesOf(script: Script, scriptId: string, compiled: string): Site[] {
  const sites = new Map<string, Site>();
  const text = compiled.split("\n");
  try {
    for (const location of locationsFrom({ scriptId, lineNumber: 0, columnNumber: 0 }, false))
      sites.set(keyOf(location), { location, line: lineAt(script, location), siblings: [] });
  } catch {
    return [];
  }
  for (const first of sites.values()) {
    if (first.siblings.length > 0) continue;
    const { lineNumber, columnNumber = 0 } = first.location;
    const isHoisting = HOISTING.test(
      (text[lineNumber - 1] ?? "").slice(-ADDED_TEXT) +
        text[lineNumber].slice(Math.max(0, columnNumber - ADDED_TEXT), columnNumber),
    );
    const found = locationsFrom(first.location, true).flatMap((location) => sites.get(keyOf(location)) ?? []);
    // A statement that starts with a function, such as `x => x`, is found to be in that function.
    const siblings = found.includes(first) ? found.filter((site) => site.siblings.length === 0) : [first];
    for (const site of siblings) Object.assign(site, { siblings }, isHoisting && { line: undefined });
  }
  return [...sites.values()];
}

export function isReturn({ location }: Site): boolean {
  return location.type === "return";
}

/** Whether a breakpoint on its line goes here: each function on the line gets one. */
export function startsLine(site: Site): boolean {
  return site.siblings.find((other) => other.line === site.line && !isReturn(other)) === site;
}

export function endsStep(site: Site): boolean {
  return site.line !== undefined && !isReturn(site);
}

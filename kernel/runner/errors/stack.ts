import { pathToFileURL } from "node:url";
import type { CompiledCell } from "../../language/index.ts";
import { built } from "../../support/paths.ts";
import { originalPosition } from "../../support/positions.ts";

/** Code that was compiled here: a cell, or a local TypeScript file. */
export interface Script {
  /** `cell 3`, or the file's path. */
  label: string;
  /** A file's whole path. */
  path?: string;
  source: string;
  maps: CompiledCell["maps"];
}

export interface Frame {
  /** The function, if it has a name. */
  name?: string;
  label: string;
  line: number;
  column: number;
  script?: Script;
}

const HIDDEN = ["node:", built(""), pathToFileURL(built("")).href];

const scripts = new Map<string, Script>();
const framesByError = new WeakMap<object, Frame[]>();

/** `filename` is what V8 knows the script by. */
export function registerScript(filename: string, script: Script): void {
  scripts.set(filename, script);
}

export function allScripts(): ReadonlyMap<string, Script> {
  return scripts;
}

/** A function's name, without what the compiler added. */
export function shownName(name: string | null): string | undefined {
  return name?.replace(/^globalThis\.|^\$(run|hoist\d+)$/, "") || undefined;
}

function frameOf(site: NodeJS.CallSite): Frame[] {
  const file = site.getFileName();
  const line = site.getLineNumber() ?? 0;
  const column = site.getColumnNumber() ?? 0;
  const name = shownName(site.getFunctionName());
  const script = file ? scripts.get(file) : undefined;
  if (script) {
    const position = originalPosition(script.maps, line, column);
    return position ? [{ name, label: script.label, script, ...position }] : [];
  }
  if (!file || HIDDEN.some((prefix) => file.startsWith(prefix))) return [];
  return [{ name, label: file, line, column }];
}

function heading(error: object): string {
  try {
    // A list would be joined, however many others it holds.
    const { name, message } = error as Error;
    return Error.prototype.toString.call({ name, message: Array.isArray(message) ? "" : message });
  } catch {
    return "Error";
  }
}

function formatStack(error: object, sites: NodeJS.CallSite[]): string {
  const frames = sites.flatMap(frameOf);
  framesByError.set(error, frames);
  const lines = frames.map(({ name, label, line, column }) => {
    const place = `${label}:${line}:${column}`;
    return `    at ${name ? `${name} (${place})` : place}`;
  });
  return [heading(error), ...lines].join("\n");
}

/** Makes every `error.stack` speak of cells and their lines, and leave Warpbook and Node out. */
export function installStackTraces(): void {
  // Frames that are then hidden count towards the limit.
  Error.stackTraceLimit = 40;
  Error.prepareStackTrace = formatStack;
}

export function framesOf(error: Error): Frame[] {
  // V8 may put formatting off until the stack is first read.
  void error.stack;
  return framesByError.get(error) ?? [];
}

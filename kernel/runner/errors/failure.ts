import { types } from "node:util";
import { type Failure, plainFailure } from "../../support/failure.ts";
import { plural } from "../../support/format.ts";
import { aside, isDisplayable } from "../../support/mime.ts";
import { abridged, bundleOf, describeValue } from "../output/bundle.ts";
import { publishBundle } from "../output/publish.ts";
import { hintOn } from "./hints.ts";
import { type Frame, framesOf } from "./stack.ts";

const MAX_SOURCE_LENGTH = 160;
const MAX_RELATED = 8;

/** An error whose traceback was written elsewhere, such as a syntax error that the supervisor found. */
const tracebacks = new WeakMap<Error, string[]>();

export function errorFrom({ ename, evalue, traceback }: Failure): Error {
  const error = ename === "SyntaxError" ? new SyntaxError(evalue) : new Error(evalue);
  error.name = ename;
  tracebacks.set(error, traceback);
  return error;
}

export function isError(value: unknown): value is Error {
  return types.isNativeError(value) || value instanceof Error;
}

/** A subclass that sets no `name` is still known by its class. */
function nameOf(error: Error): string {
  return textOf((error.name === "Error" && error.constructor?.name) || error.name);
}

/** A name or a message can be set to anything. */
function textOf(value: unknown): string {
  return Object(value) === value ? describeValue(value) : abridged(String(value));
}

function frameLine({ name, label, line, column, script }: Frame): string {
  const place = `  at ${name ? `${name}, ` : ""}${label}, line ${line}`;
  const source = script?.source.split(/\r\n?|\n/)[line - 1];
  if (source === undefined) return place;
  if (source.trim().length <= MAX_SOURCE_LENGTH) return `${place} │ ${source.trim()}`;
  const start = Math.max(0, column - MAX_SOURCE_LENGTH / 2);
  return `${place} │ ${start > 0 ? "…" : ""}${source.slice(start, start + MAX_SOURCE_LENGTH)}…`;
}

function withoutRepeats(lines: string[]): string[] {
  const kept: string[] = [];
  for (let index = 0; index < lines.length; ) {
    const first = index;
    while (lines[index] === lines[first]) index++;
    kept.push(lines[first]);
    // Two alike are a call and its callback on one line.
    if (index - first > 2) kept.push(`  … ${plural(index - first - 1, "more time")}`);
  }
  return kept;
}

/** The errors that an error carries: a cause, those of an AggregateError, those of a failed `using`. */
function related(error: Error): [relation: string, thrown: unknown][] {
  const { cause, errors, suppressed, error: later } = error as Error & Record<string, unknown>;
  const found: [string, unknown][] = Array.isArray(errors)
    ? errors.slice(0, MAX_RELATED).map((each) => ["Including", each])
    : [];
  if (error.name === "SuppressedError") found.push(["First", suppressed], ["Then, while disposing,", later]);
  if (cause !== undefined) found.push(["Caused by", cause]);
  return found;
}

function tracebackOf(thrown: unknown, seen: Set<unknown>): string[] {
  if (!isError(thrown)) return describeValue(thrown).split("\n");
  seen.add(thrown);
  const lines = tracebacks.get(thrown)?.slice() ?? [
    ...plainFailure(nameOf(thrown), textOf(thrown.message)).traceback,
    ...withoutRepeats(framesOf(thrown).map(frameLine)),
  ];
  for (const [relation, other] of related(thrown).slice(0, MAX_RELATED)) {
    if (seen.has(other) || seen.size > MAX_RELATED) continue;
    const [first, ...rest] = tracebackOf(other, seen);
    lines.push(`${relation} ${first}`);
    for (const line of rest) lines.push(line);
  }
  return lines;
}

/** Describes anything that can be thrown, and never throws. */
export function describeThrown(thrown: unknown): Failure {
  try {
    if (!isError(thrown)) return plainFailure("Uncaught", describeValue(thrown));
    const evalue = textOf(thrown.message);
    return { ename: nameOf(thrown), evalue, traceback: tracebackOf(thrown, new Set()) };
  } catch {
    return plainFailure("Uncaught", "a value that throws when it is read");
  }
}

/** The same for what ends a cell, with a line on what the code may have meant. */
export function failureOf(thrown: unknown): Failure {
  const failure = describeThrown(thrown);
  const hint = hintOn(thrown, failure.traceback[0]);
  if (hint) failure.traceback.push(hint);
  return failure;
}

/** Shows what an error brings beyond its text, such as the map of a KernelFault. */
export function showPicture(thrown: unknown): void {
  try {
    const picture = [(thrown as { picture?: unknown } | undefined)?.picture, thrown].find(isDisplayable);
    if (picture) publishBundle("display_data", aside("picture", bundleOf(picture)));
  } catch {
    // The error matters more than its picture.
  }
}

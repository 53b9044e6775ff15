// What a stopped cell and a stopped GPU thread have in common.
import type { MimeBundle } from "../../support/mime.ts";
import type { Breakpoint } from "../messages.ts";

/** A value as the debugger shows it. Nothing is read before it is asked for. */
export interface View {
  text(): string;
  members?(): Entry[];
  /** How many numbered parts it has. */
  length?: number;
  items?(start: number, count: number): Entry[];
  /** For the front end's rich view, in place of the text. */
  bundle?(): MimeBundle;
  /** The JavaScript value, if it is one. */
  held?: { value: unknown };
}

export type Entry = [name: string, view: View];

export interface Source {
  /** What the front end knows it by. */
  path: string;
  name: string;
  content: string;
  mimeType: string;
}

export interface Frame {
  name: string;
  source: Source;
  line: number;
  /** JupyterLab shows the first. */
  scopes(): Entry[];
  /** Throws what the user is to read. */
  evaluate(expression: string): View;
}

export interface Stop {
  reason: "breakpoint" | "step" | "pause";
  /** Whether it can step backwards. */
  reversible: boolean;
  /** Innermost first. An evaluation may change them. */
  frames(): Frame[];
}

export const MOTIONS = ["continue", "next", "stepIn", "stepOut", "stepBack", "reverseContinue"] as const;
export type Motion = (typeof MOTIONS)[number];

/** What each kind of code needs of the debugger. */
export interface Control {
  /** The start of every cell's path. */
  readonly prefix: string;
  readonly isAttached: boolean;
  readonly isStopped: boolean;
  breakpointsIn(path: string): Breakpoint[];
  /** Answers the front end until it says how to go on. Undefined after an interrupt. */
  hold(stop: Stop): Motion | undefined;
}

export function textView(text: string): View {
  return { text: () => text };
}

export function scopeOf(name: string, members: () => Entry[]): Entry {
  return [name, { text: () => "", members }];
}

import { expect } from "vitest";
import * as cuda from "../../kernel/index.ts";
import { once } from "../../kernel/support/once.ts";

/** A source whose kernels are compiled on first use, and whose lines are found by a part of their text. */
export function program(source, options = {}) {
  const module = once(() => cuda.compile(source, options));
  const lines = source.split("\n");
  const lineOf = (text) => {
    const found = lines.flatMap((line, index) => (line.includes(text) ? index + 1 : []));
    expect(found, `lines with ${text}`).toHaveLength(1);
    return found[0];
  };
  return {
    kernel: (name) => module().kernel(name),
    lineOf,
    /** The steps or rows of the line that has `text`. */
    on: (steps, text) => steps.filter(({ line, file }) => !file && line === lineOf(text)),
    textsOf: (steps) => steps.map(({ line }) => lines[line - 1].trim()),
  };
}

export const range = (length, each = (index) => index) => Array.from({ length }, (_, index) => each(index));

// Which cell each file of a compiled module came from, and so which breakpoints are in a kernel.
import { MAIN_FILE } from "../../compiler/index.ts";
import type { Rerun, SourceLine } from "../../debugger/index.ts";
import { reachedFrom, userLocation } from "../../ptx/index.ts";
import { cellPath } from "../../support/cell-paths.ts";
import { SOURCE_TYPES } from "../../support/runner-protocol.ts";
import type { Breakpoint } from "../messages.ts";
import { type CudaCell, cudaCells } from "./load.ts";
import type { Control, Source } from "./stop.ts";

export type KernelBreakpoint = SourceLine & Breakpoint;

/** A breakpoint does not move past the end of a block, or into the next function. */
const BOUNDARY = /}|__(global|device)__/;

export function sourceOfCell({ count, source }: CudaCell, prefix: string): Source {
  return {
    path: cellPath(prefix, source),
    name: `cell ${count}`,
    content: source,
    mimeType: SOURCE_TYPES.cuda,
  };
}

/** The sources of one kernel. */
export class KernelSources {
  /** False for one that was compiled from a string. */
  readonly isInCell: boolean;
  readonly #control: Control;
  readonly #sources = new Map<string, Source>();
  /** Once it has been captured: by file, the lines that have code, in it and in what it calls. */
  #lines: Map<string, Set<number>> | undefined;

  /** `made` is the execution count of its cell, or 0. */
  constructor(files: Record<string, string>, made: number, control: Control) {
    const cells = [...cudaCells.values()];
    this.#control = control;
    this.isInCell = cells.some(({ body }) => body === files[MAIN_FILE]);
    for (const [file, content] of Object.entries(files)) {
      // Two cells may differ in their options alone.
      const alike = cells.filter(({ body }) => body === content);
      const cell = alike.find(({ count }) => count === made) ?? alike.at(-1);
      this.#sources.set(file, cell ? sourceOfCell(cell, control.prefix) : this.#outsideCells(file, content));
    }
  }

  at(file: string = MAIN_FILE): Source {
    return this.#sources.get(file) ?? this.#outsideCells(file, "");
  }

  /** From now on, only the breakpoints that this kernel can come to count. */
  learnLines({ code: { module, symbol } }: Rerun): void {
    if (this.#lines) return;
    const lines = new Map<string, Set<number>>();
    for (const { location } of reachedFrom(module, symbol).flat()) {
      const { file = "", line = 0 } = userLocation(module, location) ?? {};
      if (line > 0) lines.set(file, (lines.get(file) ?? new Set<number>()).add(line));
    }
    this.#lines = lines;
  }

  breakpoints(): KernelBreakpoint[] {
    return [...this.#sources].flatMap(([file, { path }]) =>
      this.#control.breakpointsIn(path).flatMap(({ line: asked, condition }) => {
        const line = this.#lineFor(file, asked);
        return line === undefined ? [] : { file, line, condition };
      }),
    );
  }

  /** A breakpoint on a line without code, in a function, goes to the next line that has some. */
  #lineFor(file: string, asked: number): number | undefined {
    const known = this.#lines;
    if (!known || known.get(file)?.has(asked)) return asked;
    const lines = [...(known.get(file) ?? [])].sort((a, b) => a - b);
    const next = lines.findIndex((line) => line > asked);
    if (next < 1) return undefined;
    const passed = this.at(file)
      .content.split("\n")
      .slice(asked - 1, lines[next]);
    return passed.some((text) => BOUNDARY.test(text)) ? undefined : lines[next];
  }

  #outsideCells(name: string, content: string): Source {
    return {
      path: `${cellPath(this.#control.prefix, content)}/${name}`,
      name,
      content,
      mimeType: SOURCE_TYPES.cuda,
    };
  }
}

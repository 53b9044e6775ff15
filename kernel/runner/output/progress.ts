import timers from "node:timers";
import { critical } from "../../support/critical.ts";
import { formatCount } from "../../support/format.ts";
import { aside, type MimeBundle } from "../../support/mime.ts";
import type { DisplayHandle } from "../globals.ts";
import { show } from "./publish.ts";

const WIDTH = 30;
const REDRAW_MS = 50;

export interface Progress {
  done: number;
  total: number;
  label: string;
}

/** Bars whose last change came too soon to be drawn. */
const overdue = new Set<ProgressBar>();

function render(state: Progress | undefined): MimeBundle {
  if (!state) return aside("progress", "");
  const { done, total, label } = state;
  const share = total === 0 ? 1 : Math.min(1, Math.max(0, done / total));
  const bar = "█".repeat(Math.floor(share * WIDTH)).padEnd(WIDTH, "░");
  const figures = `${Math.floor(share * 100)}% · ${formatCount(done)} / ${formatCount(total)}`;
  return aside("progress", `${bar} ${figures} ${label}`.trimEnd());
}

/** Text, so that it shows in every front end and in a saved notebook. */
export class ProgressBar {
  #state: Progress;
  readonly #display: DisplayHandle<Progress | undefined>;
  #drawnAt = -Infinity;

  constructor(state: Progress) {
    this.#state = state;
    this.#display = show<Progress | undefined>(state, render);
  }

  set(state: Progress): void {
    const finishes = state.done >= state.total && this.#state.done < this.#state.total;
    this.#state = state;
    if (finishes || performance.now() - this.#drawnAt >= REDRAW_MS) this.draw();
    else if (!overdue.has(this)) {
      overdue.add(this);
      // No further change may come. The global timers would end with an interrupted cell.
      critical(() => timers.setTimeout(drawOverdueBars, REDRAW_MS).unref());
    }
  }

  /** Leaves nothing to see, until the next `set`. */
  erase(): void {
    overdue.delete(this);
    this.#drawnAt = -Infinity;
    this.#display.update(undefined);
  }

  draw(): void {
    overdue.delete(this);
    this.#drawnAt = performance.now();
    this.#display.update(this.#state);
  }
}

export function drawOverdueBars(): void {
  for (const bar of overdue) bar.draw();
}

// What the map and the panel share: a search box, a slider through executions, and a way to ask.
import { element } from "./dom.ts";

export function searchBox(onInput: () => void): HTMLInputElement {
  const box = element("input", "wb-filter");
  Object.assign(box, { type: "search", placeholder: "Name, type, context or cell 3" });
  box.ariaLabel = "Search allocations";
  box.addEventListener("input", onInput);
  return box;
}

/** A slider whose stops are execution counts. */
export class CellSlider {
  readonly node: HTMLElement;
  readonly #input = element("input", "");
  readonly #label = element("span", "");
  #cells: number[] = [];

  constructor(onSlide: (cell: number, isLast: boolean) => void) {
    Object.assign(this.#input, { type: "range", min: "0", ariaLabel: "Execution" });
    this.#input.addEventListener("input", () => {
      const index = this.#input.valueAsNumber;
      this.#show(index);
      onSlide(this.#cells[index], index === this.#cells.length - 1);
    });
    this.node = element("label", "wb-slider", this.#input, this.#label);
    this.node.hidden = true;
  }

  /** It is hidden unless there is a choice. */
  offer(cells: number[], chosen: number | undefined): void {
    this.#cells = cells;
    this.node.hidden = cells.length < 2;
    this.#input.max = String(cells.length - 1);
    this.#show(chosen === undefined ? cells.length - 1 : cells.indexOf(chosen));
  }

  #show(index: number): void {
    this.#input.value = String(index);
    this.#label.textContent = `cell ${this.#cells[index]}`;
    this.#input.ariaValueText = this.#label.textContent;
  }
}

const PATIENCE_MS = 500;

export const WAITING = "Waiting for the kernel, which answers when no cell is running…";

/** Keeps one question under way at most, so that typing or sliding does not pile them up in a busy kernel. */
export class Asker<Answer> {
  #wanted: { ask(): Promise<Answer>; show(answer: Answer): void } | undefined;
  #isAsking = false;
  readonly #onSlow: () => void;

  constructor(onSlow: () => void) {
    this.#onSlow = onSlow;
  }

  /** Replaces what was wanted before. */
  async want(ask: () => Promise<Answer>, show: (answer: Answer) => void): Promise<void> {
    const wanted = { ask, show };
    this.#wanted = wanted;
    setTimeout(() => this.#wanted === wanted && this.#onSlow(), PATIENCE_MS);
    if (this.#isAsking) return;
    this.#isAsking = true;
    while (this.#wanted) {
      const asked: typeof wanted = this.#wanted;
      const answer = await asked.ask();
      if (this.#wanted !== asked) continue;
      this.#wanted = undefined;
      asked.show(answer);
    }
    this.#isAsking = false;
  }

  cancel(): void {
    this.#wanted = undefined;
  }
}

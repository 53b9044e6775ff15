import type { Drawing } from "../../../kernel/pictures/scene.ts";
import { button, element, withOwnKeys } from "./dom.ts";
import { svgOf } from "./theme.ts";

/** Shrunk further than this, small text is hard to read. */
const LEAST_SCALE = 0.85;

/** Any picture but the map, in the theme's colours. It shrinks to fit, and can then be shown at full size. */
export class DrawingView {
  readonly node = element("div", "wb-drawing");
  readonly #drawing: Drawing;
  readonly #sheet = withOwnKeys(element("div", "wb-sheet"));
  readonly #toggle = withOwnKeys(button("wb-button", () => this.#setFull(!this.#isFull)));

  /** With `html`, which is safe, the drawing takes the place of its image. Throws if it cannot be drawn. */
  constructor(drawing: Drawing, text: string, html: string | undefined) {
    this.#drawing = drawing;
    Object.assign(this.#sheet, { role: "img", ariaLabel: text });
    if (html !== undefined) {
      const around = this.node.appendChild(element("div", "jp-RenderedHTMLCommon"));
      around.innerHTML = html;
      around.querySelector("img")?.remove();
    }
    this.node.append(this.#sheet, this.#toggle);
    // Until the width is known. A picture that a slider redraws would otherwise jump each time.
    this.#toggle.hidden = true;
    this.#setFull(false);
    this.draw();
  }

  get #isFull(): boolean {
    return this.#sheet.classList.contains("wb-full");
  }

  draw(): void {
    this.#sheet.replaceChildren(svgOf(this.#drawing));
  }

  fitTo(available: number): void {
    if (available === 0) return;
    this.#toggle.hidden = available >= LEAST_SCALE * this.#drawing.width;
    if (this.#toggle.hidden) this.#setFull(false);
  }

  /** At full size it takes the focus, so that the arrow keys scroll it. */
  #setFull(full: boolean): void {
    this.#sheet.classList.toggle("wb-full", full);
    this.#toggle.textContent = full ? "Fit to width" : "Full size";
    if (full) Object.assign(this.#sheet, { tabIndex: 0 }).focus({ preventScroll: true });
    else this.#sheet.removeAttribute("tabindex");
  }
}

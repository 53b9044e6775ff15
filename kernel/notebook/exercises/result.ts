import { inspect } from "node:util";
import { escapeMarkup, plural } from "../../support/format.ts";
import { type Displayable, displaySymbol, type MimeBundle } from "../../support/mime.ts";

const COLOURS = { passed: "#2e9e5b", failed: "#d9534f" };

/** How an exercise went. */
export class ExerciseResult implements Displayable {
  readonly id: string;
  readonly passed: boolean;
  /** All of `max`, or 0. */
  readonly points: number;
  readonly max: number;
  /** Why it failed; empty if it passed. */
  readonly message: string;
  readonly #hint: string | undefined;

  /** @internal */
  constructor(id: string, max: number, failure: string | undefined, hint?: string) {
    this.id = id;
    this.passed = failure === undefined;
    this.points = this.passed ? max : 0;
    this.max = max;
    this.message = failure ?? "";
    this.#hint = this.passed ? undefined : hint;
  }

  toString(): string {
    return [this.#headline(), ...this.#details().map((text) => text.replace(/^/gm, "  "))].join("\n");
  }

  [inspect.custom](): string {
    return this.toString();
  }

  [displaySymbol](): MimeBundle {
    const colour = this.passed ? COLOURS.passed : COLOURS.failed;
    const details = this.#details().map(
      (text) => `<pre style="margin:4px 0 0;white-space:pre-wrap">${escapeMarkup(text)}</pre>`,
    );
    return {
      "text/plain": this.toString(),
      "text/html":
        `<div style="border-left:4px solid ${colour};padding:4px 10px">` +
        `<b>${escapeMarkup(this.#headline())}</b>${details.join("")}</div>`,
    };
  }

  #headline(): string {
    const [sign, verdict] = this.passed ? ["✓", "passed"] : ["✗", "failed"];
    return `${sign} ${this.id}: ${verdict}, ${this.points} of ${plural(this.max, "point")}`;
  }

  #details(): string[] {
    return [this.message, this.#hint ? `Hint: ${this.#hint}` : ""].filter((text) => text !== "");
  }
}

import { inspect } from "node:util";
import { drawOrigins, originsText, Picture, sourceOf } from "../../pictures/index.ts";
import { type Displayable, displaySymbol, type MimeBundle } from "../../support/mime.ts";
import type { Value, Write } from "../model.ts";
import type { Explained } from "./explain.ts";

/** Where one element came from. In a notebook it shows the elements behind it, marked on their arrays. */
export class ElementOrigins implements Displayable {
  /** Its stores and atomics, in order. Empty if nobody wrote it. Of very many, these are the first and the last. */
  readonly writes: readonly Write[];
  /** How many writes there were in all. */
  readonly count: number;
  /** Whether `writes` has all of them, each with all of its reads. */
  readonly complete: boolean;
  /** After the launch. Null if nothing has ever written it, or the launch was given only another part of its array. */
  readonly value: Value;
  readonly picture: Picture;

  /** @internal */
  constructor({ writes, count, complete, value, origins }: Explained) {
    this.writes = writes;
    this.count = count;
    this.complete = complete;
    this.value = value;
    this.picture = new Picture(sourceOf(origins, drawOrigins, originsText));
  }

  toString(): string {
    return this.picture.toString();
  }

  [inspect.custom](): string {
    return this.toString();
  }

  [displaySymbol](): MimeBundle {
    return this.picture[displaySymbol]();
  }
}

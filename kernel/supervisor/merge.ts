import { StringDecoder } from "node:string_decoder";
import type { StreamName } from "../protocol/index.ts";

/** Where a mark stood in a stream. */
const MARK = null;

/** One of the runner's two text pipes, cut at the marks. */
class MarkedStream {
  readonly pieces: (string | typeof MARK)[] = [];
  ended = false;
  readonly #mark: Buffer;
  readonly #decoder = new StringDecoder();
  /** The end of the last chunk, where it could be the start of a mark. */
  #held: Buffer = Buffer.alloc(0);

  constructor(mark: Buffer) {
    this.#mark = mark;
  }

  add(chunk: Buffer): void {
    let rest = this.#held.length > 0 ? Buffer.concat([this.#held, chunk]) : chunk;
    for (let at = rest.indexOf(this.#mark); at >= 0; at = rest.indexOf(this.#mark)) {
      this.#addText(rest.subarray(0, at));
      this.pieces.push(MARK);
      rest = rest.subarray(at + this.#mark.length);
    }
    // A mark's first byte occurs nowhere else in it.
    const start = rest.lastIndexOf(this.#mark[0]);
    const mayBeMark = start >= 0 && rest.subarray(start).equals(this.#mark.subarray(0, rest.length - start));
    this.#held = rest.subarray(mayBeMark ? start : rest.length);
    this.#addText(rest.subarray(0, rest.length - this.#held.length));
  }

  #addText(bytes: Buffer): void {
    const text = this.#decoder.write(bytes);
    if (text !== "") this.pieces.push(text);
  }
}

/**
 * Puts the runner's stdout, stderr and events back in the order in which they were written. The runner
 * marks both streams before each event, so an event is due when both have been read up to their next mark.
 */
export class Merge<Event> {
  readonly #streams: Record<StreamName, MarkedStream>;
  readonly #events: Event[] = [];
  readonly #onText: (name: StreamName, text: string) => void;
  readonly #onEvent: (event: Event) => void;

  constructor(
    mark: Buffer,
    onText: (name: StreamName, text: string) => void,
    onEvent: (event: Event) => void,
  ) {
    this.#streams = { stdout: new MarkedStream(mark), stderr: new MarkedStream(mark) };
    this.#onText = onText;
    this.#onEvent = onEvent;
  }

  addText(name: StreamName, chunk: Buffer): void {
    this.#streams[name].add(chunk);
    this.#deliver();
  }

  addEvent(event: Event): void {
    this.#events.push(event);
    this.#deliver();
  }

  /** Events no longer wait for this stream. */
  end(name: StreamName): void {
    this.#streams[name].ended = true;
    this.#deliver();
  }

  #deliver(): void {
    const { stdout, stderr } = this.#streams;
    for (;;) {
      const stdoutIsReady = this.#deliverText("stdout");
      const stderrIsReady = this.#deliverText("stderr");
      if (!stdoutIsReady || !stderrIsReady || this.#events.length === 0) return;
      stdout.pieces.shift();
      stderr.pieces.shift();
      this.#onEvent(this.#events.shift() as Event);
    }
  }

  /** Returns whether the stream has nothing more to say before the next event. */
  #deliverText(name: StreamName): boolean {
    const { pieces, ended } = this.#streams[name];
    while (typeof pieces[0] === "string") this.#onText(name, pieces.shift() as string);
    return ended || pieces.length > 0;
  }
}

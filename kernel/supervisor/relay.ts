import type { ExecuteRequest, Json, Outlet, StreamName } from "../protocol/index.ts";
import type { Event } from "../runner/index.ts";
import { type AsideKind, aside, metadataSymbol } from "../support/mime.ts";

export function showAside(outlet: Outlet, kind: AsideKind, text: string): void {
  const data = aside(kind, text);
  outlet.publish("display_data", { data, metadata: data[metadataSymbol], transient: {} });
}

/** Decides whose output the runner's is. Between requests it is the last visible cell's. */
export class Relay {
  /** The target of each open comm, by id. */
  readonly comms = new Map<string, string>();
  /** The last result that the runner published, shown or not. */
  result: Json | undefined;
  input: ExecuteRequest["input"];
  #cell: Outlet | undefined;
  #request: { outlet: Outlet; hidden: boolean } | undefined;

  /** Until {@link end}, output belongs to `outlet`, or is dropped if `hidden`. */
  begin(outlet: Outlet, kind: "cell" | "hidden" | "comm"): void {
    this.#request = { outlet, hidden: kind === "hidden" };
    if (kind === "cell" || !this.#cell) this.#cell = outlet;
  }

  end(): void {
    this.#request = undefined;
    this.input = undefined;
  }

  async hiding<Result>(work: () => Promise<Result>): Promise<Result> {
    const request = this.#request;
    this.#request = request && { ...request, hidden: true };
    try {
      return await work();
    } finally {
      this.#request = request;
    }
  }

  text(name: StreamName, text: string): void {
    const outlet = this.#outlet;
    // Before any cell, only a runner that cannot start has something to say.
    if (!outlet) process.stderr.write(text);
    else if (!this.#request?.hidden) outlet.stream(name, text);
  }

  publish({ kind, content, metadata, buffers }: Extract<Event, { type: "publish" }>): void {
    if (kind === "execute_result") this.result = content;
    if (kind === "comm_close") this.comms.delete(content.comm_id as string);
    if (this.#request?.hidden && !kind.startsWith("comm_")) return;
    this.#outlet?.publish(kind, content, {
      metadata,
      buffers: buffers?.map((each) => Buffer.from(each, "base64")),
    });
  }

  /** For when the runner that held their other ends is gone. */
  closeComms(): void {
    for (const id of this.comms.keys()) {
      this.publish({ type: "publish", kind: "comm_close", content: { comm_id: id, data: {} } });
    }
  }

  get #outlet(): Outlet | undefined {
    return this.#request?.outlet ?? this.#cell;
  }
}

import type { IOutput } from "@jupyterlab/nbformat";
import type { ExecuteRequest, Json, Outlet, StreamName } from "../protocol/index.ts";
import type { Event } from "../runner/index.ts";
import { type AsideKind, aside, metadataSymbol } from "../support/mime.ts";
import { Capture } from "./capture.ts";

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
  #capture: Capture | undefined;

  /** Until {@link end}, output belongs to `outlet`, or is dropped if `hidden`. */
  begin(outlet: Outlet, kind: "cell" | "hidden" | "comm"): void {
    this.#request = { outlet, hidden: kind === "hidden" };
    if (kind === "cell" || !this.#cell) this.#cell = outlet;
  }

  /** Until {@link takeCaptured} or the request's end, output is for the Output widget of this comm. */
  capture(commId: string): void {
    this.#capture?.flush();
    this.#capture = new Capture((outputs) => {
      const data = { method: "update", state: { outputs }, buffer_paths: [] };
      if (this.comms.has(commId)) this.#outlet?.publish("comm_msg", { comm_id: commId, data });
    });
  }

  takeCaptured(): IOutput[] {
    const outputs = this.#capture?.outputs() ?? [];
    this.#capture = undefined;
    return outputs;
  }

  end(): void {
    this.#capture?.flush();
    this.#capture = undefined;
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
    if (this.#capture?.take("stream", { name, text })) return;
    const outlet = this.#outlet;
    // Before any cell, only a runner that cannot start has something to say.
    if (!outlet) process.stderr.write(text);
    else if (!this.#request?.hidden) outlet.stream(name, text);
  }

  publish({ kind, content, metadata, buffers }: Extract<Event, { type: "publish" }>): void {
    if (kind === "execute_result") this.result = content;
    if (kind === "comm_open") this.comms.set(content.comm_id as string, content.target_name as string);
    if (this.#capture?.take(kind, content)) return;
    if (kind === "comm_close") this.comms.delete(content.comm_id as string);
    if (this.#request?.hidden && !kind.startsWith("comm_")) return;
    this.#outlet?.publish(kind, content, {
      metadata,
      buffers: buffers?.map((each) => Buffer.from(each, "base64")),
    });
  }

  /** For when the runner that held their other ends is gone. */
  closeComms(): void {
    // A crash's last words would go with their widget.
    for (const { name, text } of this.takeCaptured()) if (text) this.text(name as StreamName, text as string);
    for (const id of this.comms.keys()) {
      this.publish({ type: "publish", kind: "comm_close", content: { comm_id: id, data: {} } });
    }
  }

  get #outlet(): Outlet | undefined {
    return this.#request?.outlet ?? this.#cell;
  }
}

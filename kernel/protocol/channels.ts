import { setTimeout as sleep } from "node:timers/promises";
import { messageOf } from "../support/format.ts";
import { sumOf } from "../support/lists.ts";
import type { Connection } from "./connection.ts";
import type { Broadcast } from "./publisher.ts";
import { bindSockets, closeSockets, type Sockets } from "./sockets.ts";
import { type Json, type Message, Session } from "./wire.ts";

export type RequestChannel = "shell" | "control";

/** A client's stdin socket may connect a little after its shell socket. */
const STDIN_RETRIES = { tries: 100, ms: 50 };
const LOGGED_DROPS = 100;
const SUBSCRIBE = 1;

export interface Incoming {
  request: Message;
  bytes: number;
  aborted?: true;
}

/** The five sockets, spoken to in messages. Heartbeats and subscriptions are answered here. */
export class Channels {
  readonly #sockets: Sockets;
  readonly #session: Session;
  #awaitedInput: { id: string; resolve(value: string): void } | undefined;
  #drops = 0;

  constructor(connection: Connection) {
    this.#sockets = bindSockets(connection);
    this.#session = new Session(connection.key, connection.signature_scheme);
    void this.#echoHeartbeats();
    void this.#welcomeSubscribers();
    void this.listen("stdin", ({ request }) => this.#takeInput(request));
  }

  /** Hands on each authentic message with its size in bytes, and drops the rest. */
  async listen(channel: RequestChannel | "stdin", receive: (incoming: Incoming) => void): Promise<void> {
    for await (const frames of this.#sockets[channel]) {
      let message: Message;
      try {
        message = this.#session.decode(frames);
      } catch (error) {
        if (this.#drops++ < LOGGED_DROPS) log(`dropped a message on ${channel}: ${messageOf(error)}`);
        continue;
      }
      receive({ request: message, bytes: sumOf(frames, ({ length }) => length) });
    }
  }

  reply(channel: RequestChannel, request: Message, type: string, content: Json): void {
    this.#send(channel, this.#answer(request, type, content));
  }

  /** Returns the size in bytes. */
  broadcast({ type, content, parent, metadata, buffers }: Broadcast, topic?: Uint8Array): number {
    const identities = [topic ?? Buffer.from(`kernel.${this.#session.id}.${type}`)];
    const parts = { identities, parent_header: parent, metadata, buffers };
    return this.#send("iopub", this.#session.message(type, content, parts));
  }

  /** Asks whoever sent `request` for a line. An earlier question that is still open is forgotten. */
  async input(request: Message, prompt: string, password: boolean): Promise<string> {
    const question = this.#answer(request, "input_request", { prompt, password });
    const answer = new Promise<string>((resolve) => {
      this.#awaitedInput = { id: question.header.msg_id, resolve };
    });
    for (let tries = 0; tries < STDIN_RETRIES.tries; tries++) {
      try {
        await this.#sockets.stdin.send(this.#session.encode(question));
        return answer;
      } catch {
        await sleep(STDIN_RETRIES.ms);
      }
    }
    throw new Error("The front end allows input, but is not connected to the stdin channel.");
  }

  close(): void {
    closeSockets(this.#sockets);
  }

  #answer(request: Message, type: string, content: Json): Message {
    return this.#session.message(type, content, {
      identities: request.identities,
      parent_header: request.header,
    });
  }

  #send(channel: RequestChannel | "iopub", message: Message): number {
    const frames = this.#session.encode(message);
    const socket = this.#sockets[channel];
    if (!socket.closed) socket.send(frames).catch((error) => log(`cannot send on ${channel}: ${error}`));
    return sumOf(frames, ({ length }) => length);
  }

  #takeInput({ header, parent_header, content }: Message): void {
    const awaited = this.#awaitedInput;
    // jupyter_client sends no parent. Where there is one, it tells a late answer to an interrupted question.
    const stale = parent_header.msg_type === "input_request" && parent_header.msg_id !== awaited?.id;
    if (header.msg_type === "input_reply" && !stale) awaited?.resolve(String(content.value ?? ""));
  }

  async #echoHeartbeats(): Promise<void> {
    for await (const frames of this.#sockets.hb) await this.#sockets.hb.send(frames).catch(() => {});
  }

  async #welcomeSubscribers(): Promise<void> {
    for await (const [event] of this.#sockets.iopub) {
      if (event[0] !== SUBSCRIBE) continue;
      const topic = event.subarray(1);
      const welcome = { type: "iopub_welcome", content: { subscription: topic.toString() }, parent: {} };
      this.broadcast(welcome, topic);
    }
  }
}

/** Writes to the terminal of whoever started the kernel. */
export function log(text: string): void {
  console.error(`warpbook: ${text}`);
}

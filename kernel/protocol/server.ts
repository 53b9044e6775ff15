import { setTimeout as sleep } from "node:timers/promises";
import { type Failure, plainFailure } from "../support/failure.ts";
import { messageOf } from "../support/format.ts";
import { Channels, type Incoming, type RequestChannel } from "./channels.ts";
import type { Connection } from "./connection.ts";
import { RequestError } from "./fields.ts";
import { CONTROL_HANDLERS, type Handler, type Services, SHELL_HANDLERS } from "./handlers.ts";
import { History } from "./history.ts";
import type { Interpreter } from "./interpreter.ts";
import { log } from "./log.ts";
import { Outlet } from "./outlet.ts";
import { Publisher } from "./publisher.ts";
import type { Json, Message } from "./wire.ts";

const HANDLERS: Record<RequestChannel, Record<string, Handler>> = {
  shell: SHELL_HANDLERS,
  control: CONTROL_HANDLERS,
};

/** A cell can fail before the rest of a "Run All" has arrived. Its reply waits for this much quiet. */
const BURST = { quietMs: 25, rounds: 20 };

/** How long a shutdown waits for clients to take their output. */
const LAST_OUTPUT_MS = 300;

export interface ServerOptions {
  /** Keep output under Jupyter Server's rate limits, and to what a browser can show. */
  paced: boolean;
  /** Called when a shutdown request has been answered. */
  onShutdown(): void;
}

function failureOf(error: unknown): Failure {
  return plainFailure(error instanceof Error ? error.name : "Error", messageOf(error));
}

/** Serves the Jupyter protocol for an interpreter: shell requests one at a time, control requests at once. */
export class Server implements Services {
  readonly interpreter: Interpreter;
  readonly history = new History();
  executionCount = 0;
  readonly #channels: Channels;
  readonly #publisher: Publisher;
  readonly #options: ServerOptions;
  readonly #waiting: Incoming[] = [];
  #serving = false;
  /** That of the shell request that is being served. */
  #outlet: Outlet | undefined;
  #shuttingDown = false;

  constructor(connection: Connection, interpreter: Interpreter, options: ServerOptions) {
    this.interpreter = interpreter;
    this.#options = options;
    this.#channels = new Channels(connection);
    this.#publisher = new Publisher((broadcast) => this.#channels.broadcast(broadcast), options.paced);
    this.#channels.iopub.onFull = (isFull) => interpreter.pauseOutput(isFull);
    // No "starting" status is sent: a client would hear it only by getting it ahead of its welcome.
    void this.#channels.listen("control", (incoming) => void this.#serve("control", incoming));
    void this.#channels.listen("shell", (incoming) => {
      this.#waiting.push(incoming);
      if (!this.#serving) void this.#serveShell();
    });
  }

  outlet(request: Message): Outlet {
    this.#outlet ??= new Outlet(this.#publisher, request.header, this.#options.paced);
    return this.#outlet;
  }

  announce(request: Message | undefined, type: string, content: Json): void {
    this.#channels.broadcast({ type, content, parent: request?.header ?? {} });
  }

  async input(request: Message, prompt: string, password: boolean): Promise<string> {
    this.#outlet?.release();
    await this.#publisher.drain();
    return this.#channels.input(request, prompt, password);
  }

  async abortWaiting(): Promise<void> {
    for (let round = 0, seen = -1; round < BURST.rounds && seen < this.#waiting.length; round++) {
      seen = this.#waiting.length;
      await sleep(BURST.quietMs);
    }
    for (const incoming of this.#waiting) {
      if (incoming.request.header.msg_type === "execute_request") incoming.aborted = true;
    }
  }

  isCommWaiting(id: string): boolean {
    for (const { request, refusal } of this.#waiting) {
      if (request.header.msg_type !== "comm_msg") return false;
      if (!refusal && request.content.comm_id === id) return true;
    }
    return false;
  }

  interrupt(): void {
    this.interpreter.interrupt();
    this.#outlet?.interrupt();
    if (this.#serving) this.#publisher.hurry();
  }

  async shutdown(): Promise<void> {
    this.#shuttingDown = true;
    this.#outlet?.interrupt();
    await this.interpreter.shutdown();
    this.#publisher.hurry();
  }

  close(): void {
    this.#channels.close();
  }

  async #serveShell(): Promise<void> {
    this.#serving = true;
    while (this.#waiting.length > 0 && !this.#shuttingDown) {
      await this.#serve("shell", this.#waiting.shift() as Incoming);
    }
    this.#serving = false;
  }

  /** The one place where busy and idle surround a request. It never throws. */
  async #serve(channel: RequestChannel, incoming: Incoming): Promise<void> {
    const { request } = incoming;
    const type = request.header.msg_type;
    this.announce(request, "status", { execution_state: "busy" });
    try {
      const content = await this.#answer(channel, incoming);
      if (channel === "shell") await this.#sendOutput();
      this.#reply(channel, request, content);
    } catch (error) {
      log(`cannot answer ${type}: ${messageOf(error)}`);
    }
    this.announce(request, "status", { execution_state: "idle" });
    if (channel === "shell") this.#publisher.restartWindow();
    if (type !== "shutdown_request" || !this.#shuttingDown) return;
    await Promise.race([this.#channels.iopub.settled(), sleep(LAST_OUTPUT_MS, undefined, { ref: false })]);
    this.#options.onShutdown();
  }

  async #sendOutput(): Promise<void> {
    const outlet = this.#outlet;
    this.#outlet = undefined;
    outlet?.release();
    await this.#publisher.drain();
    // Some clients wait only a few seconds for output once they have the reply.
    if (!this.#shuttingDown) await this.#channels.iopub.settled();
  }

  #reply(channel: RequestChannel, request: Message, content: Json | undefined): void {
    const type = request.header.msg_type;
    if (!type.endsWith("_request")) {
      if (content) log(`ignored a message: ${content.evalue}`);
      return;
    }
    const count = type === "execute_request" ? { execution_count: this.executionCount } : {};
    const send = (fields: Json | undefined): void =>
      this.#channels.reply(channel, request, type.replace(/_request$/, "_reply"), {
        status: "ok",
        ...count,
        ...fields,
      });
    try {
      send(content);
    } catch (error) {
      send({ status: "error", ...failureOf(error) });
    }
  }

  async #answer(channel: RequestChannel, { request, refusal, aborted }: Incoming): Promise<Json | undefined> {
    // Front ends show no number for 0. With the current count, each aborted cell would show the failed one's.
    if (aborted) return { status: "aborted", execution_count: 0 };
    const type = request.header.msg_type;
    try {
      if (refusal) throw new RequestError(refusal);
      if (!Object.hasOwn(HANDLERS[channel], type)) {
        throw new RequestError(`This kernel does not take ${type} on the ${channel} channel.`);
      }
      return await HANDLERS[channel][type](request, this);
    } catch (error) {
      const failure = failureOf(error);
      if (channel === "shell" && type === "execute_request" && request.content.silent !== true) {
        this.outlet(request).publish("error", { ...failure });
      }
      return { status: "error", ...failure };
    }
  }
}

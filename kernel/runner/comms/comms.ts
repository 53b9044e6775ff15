import type { Json } from "../../protocol/index.ts";
import { reportUncaught } from "../errors/uncaught.ts";
import { whileLoading } from "../interrupts/main-thread.ts";
import type { CommRequest } from "../messages.ts";
import { base64Of, send } from "../process/pipes.ts";
import { COMM_TARGETS } from "./targets.ts";

export interface CommMessage {
  data: Json;
  metadata: Json;
  buffers: Uint8Array[];
  /** Another message for this comm is waiting already. */
  superseded: boolean;
}

/** What a message sets off, if that takes time. Each promise resolves once it has ended, however it does. */
export interface CommWork {
  start(): Promise<void>;
  interrupt(): Promise<void>;
}

/** The runner's end of a comm. */
export interface Comm {
  send(data: object, extras?: { metadata?: Json; buffers?: Uint8Array[] }): void;
  close(): void;
}

/** What a target wants to hear of for as long as its comm is open. */
export interface CommListener {
  onMessage?(message: CommMessage): CommWork | undefined;
  /** After every cell, failed and interrupted ones too, once what nothing reaches has been released. */
  onCellEnd?(): void;
  onClose?(): void;
}

/** Answers a `comm_open`. */
export type CommTarget = (comm: Comm, opening: CommMessage) => CommListener;

const listeners = new Map<string, CommListener>();
let work: CommWork | undefined;

function commWithId(id: string): Comm {
  return {
    send(data, { metadata, buffers = [] } = {}): void {
      if (!listeners.has(id)) return;
      const encoded = buffers.map(base64Of);
      send({ type: "publish", kind: "comm_msg", content: { comm_id: id, data }, metadata, buffers: encoded });
    },
    close(): void {
      if (listeners.delete(id))
        send({ type: "publish", kind: "comm_close", content: { comm_id: id, data: {} } });
    },
  };
}

/** Opens a comm to the front ends. */
export function openComm(
  id: string,
  target: string,
  { data, metadata }: Pick<CommMessage, "data" | "metadata">,
  listener: CommListener,
): Comm {
  send({ type: "publish", kind: "comm_open", content: { comm_id: id, target_name: target, data }, metadata });
  listeners.set(id, listener);
  return commWithId(id);
}

/** A comm whose listener throws is closed, so that it cannot fail again after every cell. */
function tell(id: string, call: (listener: CommListener) => void): void {
  try {
    const listener = listeners.get(id);
    if (listener) call(listener);
  } catch (error) {
    reportUncaught("A comm was closed after an error", error);
    commWithId(id).close();
  }
}

function forget(id: string): void {
  tell(id, (listener) => {
    listeners.delete(id);
    listener.onClose?.();
  });
}

async function open(id: string, name: string, message: CommMessage): Promise<void> {
  // Each page opens the panel's comm under the same id.
  forget(id);
  const comm = commWithId(id);
  // A target may send, or close, before it returns its listener.
  listeners.set(id, {});
  if (!Object.hasOwn(COMM_TARGETS, name)) return comm.close();
  const target = await whileLoading(COMM_TARGETS[name]);
  tell(id, () => {
    const listener = target(comm, message);
    if (listeners.has(id)) listeners.set(id, listener);
  });
}

export async function receiveComm(request: CommRequest): Promise<void> {
  const { kind, content, metadata, superseded } = request;
  const id = content.comm_id as string;
  const data = (content.data ?? {}) as Json;
  const buffers = request.buffers.map((buffer) => Buffer.from(buffer, "base64"));
  const message = { data, metadata, buffers, superseded };
  if (kind === "comm_open") {
    await open(id, String(content.target_name), message);
  } else if (kind === "comm_msg") {
    tell(id, (listener) => {
      work = listener.onMessage?.(message);
    });
    await work?.start();
    work = undefined;
  } else {
    forget(id);
  }
}

export async function interruptComm(): Promise<void> {
  await work?.interrupt();
  work = undefined;
}

export function announceCellEnd(): void {
  for (const id of listeners.keys()) tell(id, (listener) => listener.onCellEnd?.());
}

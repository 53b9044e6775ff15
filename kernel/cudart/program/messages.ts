// What a program's process and its parent tell each other on descriptor 3, as lines of JSON.
import { readSync, writeFileSync } from "node:fs";
import type { HostBuild } from "../../compiler/index.ts";
import type { ResourceInfo, TraceSnapshot } from "../../ledger/index.ts";
import type { History, MemoryState } from "../../pictures/index.ts";
import type { Fault } from "../../runtime/index.ts";
import type { DeviceProfile } from "../../simulator/index.ts";
import type { RuntimeCall } from "./calls.ts";
import type { LaunchChoice } from "./choice.ts";

export const CHANNEL = 3;

export interface Request {
  build: HostBuild;
  /** The library that has the runtime's symbols. */
  stubs: string;
  args: string[];
  checks: boolean;
  strict: boolean;
  /** The device to simulate. Without one, it is the first GPU. */
  profile?: DeviceProfile;
  capture?: CaptureRequest;
  hold?: HoldRequest;
}

/** Asks that each launch be saved, and wait for one character in answer. */
export type HoldRequest = Pick<CaptureRequest, "debugBuild" | "path">;

/** After any other answer, that kernel's launches are no longer held. */
export const SHOW_AGAIN = "y";

export interface Held {
  name: string;
  /** Why it was not saved. */
  refused?: string;
}

/** Asks for one launch, in place of the rest of the run. */
export interface CaptureRequest {
  /** `checked` is its number among the checked launches. */
  choice: LaunchChoice & { checked?: number };
  /** The same program, built with `-G`. */
  debugBuild: HostBuild;
  /** Where to save it. */
  path: string;
}

export interface LaunchCount {
  kernel: string;
  line: number;
  count: number;
}

/** With `launches`, the one that was asked for never came. */
export type CaptureReply = { saved: true } | { refused: string } | { launches: LaunchCount[] };

/** What a program did. */
export interface Outcome {
  status: number;
  /** The message of its `ProgramError`, unless its status says it all. */
  problem?: string;
  leaks: ResourceInfo[];
  /** The warning about its leaks, if it got one. */
  leaked?: string;
  calls?: RuntimeCall[];
  copies?: number;
  /** For the summary line. */
  summary?: string;
  /** All three are absent if it never used the device. */
  peak?: MemoryState;
  history?: History;
  trace?: TraceSnapshot;
}

export type Message =
  | { notice: string }
  /** For the list of warnings. Its text comes as a notice, or with the faults. */
  | { warning: Fault; text: string }
  /** All of its kernels' faults so far. `launch` is the number of the first one's, if a thread of it can be stepped through. */
  | { fault: { message: string; faults: readonly Fault[]; map?: MemoryState; launch?: number } }
  | { capture: CaptureReply }
  | { held: Held }
  | { outcome: Outcome };

export function readRequest(): Request {
  const chunks: Buffer[] = [];
  for (;;) {
    const room = Buffer.allocUnsafe(2 ** 18);
    const chunk = room.subarray(0, readSync(CHANNEL, room));
    chunks.push(chunk);
    if (chunk.length === 0 || chunk.includes("\n")) return JSON.parse(Buffer.concat(chunks).toString());
  }
}

export function send(message: Message): void {
  writeFileSync(CHANNEL, `${JSON.stringify(message)}\n`);
}

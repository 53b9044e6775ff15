import { spawn } from "node:child_process";
import { once } from "node:events";
import type { Socket } from "node:net";
import type { Readable } from "node:stream";
import { formatBytes } from "../../support/format.ts";
import { jsonLineReader } from "../../support/lines.ts";
import { killGroup } from "../../toolchain/index.ts";
import { CHANNEL, type Message, type Request } from "./messages.ts";

/** A run keeps this much of each stream. All of it is shown. */
const MOST_KEPT_BYTES = 16 * 2 ** 20;
/** A process that has left the program's group may hold its pipes open. */
const LINGER_MS = 500;

export interface ProcessOptions {
  env: NodeJS.ProcessEnv;
  stdin: string | Uint8Array | "inherit" | undefined;
  signal: AbortSignal | undefined;
  /** Whether its output is only kept, and not shown. */
  quiet: boolean;
  /** For a process of ours: what to tell it, and who hears its messages. */
  channel?: { request: Request; hear(message: Message, answer: (text: string) => void): void };
}

export interface Finished {
  status: number | null;
  killedBy: NodeJS.Signals | null;
  stdout: string;
  stderr: string;
}

/** Shows a stream as it comes, and gives a function for its text. */
function forward(from: Readable, to: NodeJS.WriteStream | undefined): () => string {
  const chunks: Buffer[] = [];
  let bytes = 0;
  from.on("data", (chunk: Buffer) => {
    if (bytes < MOST_KEPT_BYTES) chunks.push(chunk);
    bytes += chunk.length;
    to?.write(chunk);
  });
  return () => {
    const text = Buffer.concat(chunks);
    return `${text}${bytes > text.length ? `\n[${formatBytes(bytes - text.length)} more]` : ""}`;
  };
}

/** Runs a program in a process group of its own, which ends with it. An abort kills the group. */
export async function runProcess(
  [command, ...args]: string[],
  { env, stdin, signal, quiet, channel }: ProcessOptions,
): Promise<Finished> {
  signal?.throwIfAborted();
  const input = stdin === undefined ? "ignore" : stdin === "inherit" ? stdin : "pipe";
  const child = spawn(command, args, {
    env,
    detached: true,
    stdio: [input, "pipe", "pipe", channel ? "pipe" : "ignore"],
  });
  const kill = (): void => killGroup(child);
  const [stdout, stderr] = (["stdout", "stderr"] as const).map((name) =>
    forward(child[name] as Readable, quiet ? undefined : process[name]),
  );
  // A program need not read all of its input.
  child.stdin?.on("error", () => {}).end(stdin);
  if (channel) {
    const socket = (child.stdio[CHANNEL] as Socket).on("error", () => {});
    socket.write(`${JSON.stringify(channel.request)}\n`);
    // The program can write to the descriptor too, so a line may hold any value.
    socket.on(
      "data",
      jsonLineReader<Message>((message) => channel.hear({ ...message }, (text) => void socket.write(text))),
    );
  }
  child.on("exit", () => {
    kill();
    setTimeout(() => child.stdio.forEach((stream) => void stream?.destroy()), LINGER_MS).unref();
  });
  signal?.addEventListener("abort", kill);
  try {
    const [status, killedBy] = await once(child, "close");
    return { status, killedBy, stdout: stdout(), stderr: stderr() };
  } finally {
    signal?.removeEventListener("abort", kill);
  }
}

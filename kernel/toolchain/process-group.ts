import { spawn } from "node:child_process";
import { once } from "node:events";

export interface GroupOptions {
  cwd?: string;
  env?: NodeJS.ProcessEnv;
  signal?: AbortSignal;
  /** Whether its output is this process's own, or is collected as the log. */
  output: "inherit" | "pipe";
}

export interface Ending {
  status: number | null;
  signal: NodeJS.Signals | null;
  log: string;
}

/** Runs a command in a process group of its own. An abort kills the whole group, and then rejects. */
export async function runInGroup(
  [command, ...args]: string[],
  { cwd, env, signal, output }: GroupOptions,
): Promise<Ending> {
  signal?.throwIfAborted();
  const child = spawn(command, args, { cwd, env, detached: true, stdio: ["ignore", output, output] });
  const kill = (): void => {
    try {
      if (child.pid !== undefined) process.kill(-child.pid, "SIGKILL");
    } catch {
      // The group has ended already.
    }
  };
  const logs = [child.stdout, child.stderr].map((stream) => {
    const chunks: Buffer[] = [];
    stream?.on("data", (chunk) => chunks.push(chunk));
    return chunks;
  });
  signal?.addEventListener("abort", kill);
  process.on("exit", kill);
  try {
    const [status, killer] = await once(child, "close");
    signal?.throwIfAborted();
    return { status, signal: killer, log: Buffer.concat(logs.flat()).toString() };
  } finally {
    signal?.removeEventListener("abort", kill);
    process.off("exit", kill);
  }
}

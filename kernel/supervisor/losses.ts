import type { Origin } from "../runner/index.ts";
import { type Failure, plainFailure } from "../support/failure.ts";
import { groupBy } from "../support/lists.ts";
import type { Exit } from "./runner-process.ts";

const LISTED_NAMES = 40;

const SIGNALS: Partial<Record<NodeJS.Signals, string>> = {
  SIGSEGV: "crashed with a segmentation fault (SIGSEGV) in native code",
  SIGBUS: "crashed with a bus error (SIGBUS) in native code",
  SIGILL: "crashed on an illegal instruction (SIGILL)",
  SIGFPE: "crashed on an arithmetic fault (SIGFPE) in native code",
  SIGABRT: "aborted (SIGABRT)",
  SIGKILL: "was killed (SIGKILL), as the system does when it runs out of memory",
};

/** The runner's statuses after it has released everything on a signal. */
const SIGNAL_STATUSES: Record<number, string> = { 129: "SIGHUP", 143: "SIGTERM" };

export function whatHappened({ code, signal, stderr }: Exit): string {
  if (signal && /out of memory|invalid (array|size|table) .*(length|error|size)/i.test(stderr)) {
    return "ran out of memory for JavaScript values. NODE_OPTIONS=--max-old-space-size=MEGABYTES raises the limit";
  }
  if (signal) return SIGNALS[signal] ?? `was ended by ${signal}`;
  if (code === null) return `could not be started: ${stderr}`;
  return code in SIGNAL_STATUSES
    ? `was told to end by ${SIGNAL_STATUSES[code]}`
    : `was ended by process.exit(${code})`;
}

export function placeOf(cell: number): string {
  return cell > 0 ? `cell ${cell}` : "set on globalThis";
}

/** `a, b (cell 1); c (cell 4)` */
export function listByCell(origins: Origin[]): string {
  const first = origins.toSorted((a, b) => a.cell - b.cell).slice(0, LISTED_NAMES);
  const list = [...groupBy(first, ({ cell }) => cell)]
    .map(([cell, own]) => `${own.map(({ name }) => name).join(", ")} (${placeOf(cell)})`)
    .join("; ");
  return origins.length > LISTED_NAMES ? `${list}; and ${origins.length - LISTED_NAMES} more` : list;
}

function whatWasLost(origins: Origin[]): string {
  const lost = origins.length === 0 ? "." : `: ${listByCell(origins)}.`;
  return `All device memory and all variables were lost${lost}\nThe next cell runs in a fresh runner.`;
}

export function crashFailure(exit: Exit, origins: Origin[]): Failure {
  return plainFailure(
    "RunnerDied",
    `The process that runs cells ${whatHappened(exit)}.\n${whatWasLost(origins)}`,
  );
}

export function replacedFailure(origins: Origin[]): Failure {
  const what = "The cell would not stop, so the second interrupt replaced the process that runs cells.";
  return plainFailure("Interrupted", `${what}\n${whatWasLost(origins)}`);
}

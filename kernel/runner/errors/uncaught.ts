import { send } from "../process/pipes.ts";
import { describeThrown, isError } from "./failure.ts";

/** Shows an error that belongs to no cell's own flow, and so fails none. */
export function reportUncaught(what: string, thrown: unknown): void {
  const { evalue, traceback } = describeThrown(thrown);
  send({ type: "stderr", text: `${what}: ${isError(thrown) ? traceback.join("\n") : evalue}\n` });
}

/** Listens for an event of the process, without which it would die, whatever listeners a cell removes. */
export function listenForGood(event: string, listener: (value: unknown) => void): void {
  process.on(event, listener).on("removeListener", (removedFrom, removed) => {
    if (removedFrom === event && removed === listener) process.on(event, listener);
  });
}

export function reportUncaughtErrors(): void {
  listenForGood("uncaughtException", (error) => reportUncaught("Uncaught error in a callback", error));
  listenForGood("unhandledRejection", (reason) => reportUncaught("Unhandled rejection", reason));
}

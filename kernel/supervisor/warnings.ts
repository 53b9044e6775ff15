import type { ExecuteRequest } from "../protocol/index.ts";
import { showAside } from "./relay.ts";

/** Enough for a reader, when a client runs far ahead of the checker. */
const MOST_MISSED = 20;

/** nbclient, and so nbconvert and papermill, hear nothing of a cell after its end. This is how they ask. */
function stopsListening({ input, cellId, silent }: ExecuteRequest): boolean {
  return !silent && input === undefined && cellId === undefined;
}

/** Shows type warnings under their cell. No cell waits for them, so one that is missed is said again under a later cell. */
export class Warnings {
  #running: ExecuteRequest | undefined;
  readonly #missed: string[] = [];

  begin(request: ExecuteRequest): void {
    this.#running = request;
    this.#repeatMissed();
  }

  end(): void {
    this.#running = undefined;
  }

  show(request: ExecuteRequest, lines: string[]): void {
    const text = lines.join("\n");
    showAside(request.outlet, "warning", text);
    if (request === this.#running || !stopsListening(request) || this.#missed.length >= MOST_MISSED) return;
    this.#missed.push(`In cell ${request.count}:\n${text}`);
    this.#repeatMissed();
  }

  #repeatMissed(): void {
    if (!this.#running || !stopsListening(this.#running)) return;
    for (const text of this.#missed.splice(0)) showAside(this.#running.outlet, "warning", text);
  }
}

import { releaseAbandoned } from "../../support/files.ts";
import { INTERRUPTED } from "../../support/runner-protocol.ts";
import { announceCellEnd, type CommWork } from "../comms/comms.ts";
import { loadedNotebook, type RunningCell, resumeCell } from "../device/load.ts";
import { failureOf } from "../errors/failure.ts";
import { finishWorkAfter } from "../errors/finish.ts";
import { type Owner, setForeground } from "../interrupts/ownership.ts";
import { nextTurn } from "../interrupts/timers.ts";
import { drawOverdueBars } from "../output/progress.ts";
import { restoreBlocking } from "../process/pipes.ts";
import type { Ending } from "./answer.ts";
import { capture, errorOutput, takeCaptured } from "./outputs.ts";
import type { Widget } from "./widget.ts";

export interface UpdateSource {
  /** The cell that showed the controls. Errors and resources are put down to it. */
  cell: RunningCell;
  result: Widget;
  /** Whether an answer that shows nothing leaves the last result in place. */
  keepsResult: boolean;
  run(): Ending | Promise<Ending>;
}

/** The answer to one change of a control. Like a cell it can be interrupted, and it releases what it leaves behind. */
export class Update implements CommWork, Owner {
  stopped = false;
  readonly #source: UpdateSource;
  readonly #abort = new AbortController();
  #ending: Ending;
  #isDone = false;
  #onDone: (() => void)[] = [];
  /** An interrupt can cut the end short too. It then starts over, and an earlier attempt gives way. */
  #attempts = 0;

  constructor(source: UpdateSource) {
    this.#source = source;
  }

  async start(): Promise<void> {
    const { cell, result, run } = this.#source;
    restoreBlocking();
    capture(result);
    resumeCell(cell, () => (this.#isDone ? undefined : this.#abort.signal));
    setForeground(this);
    const ending = await run();
    if (this.stopped) return this.#done();
    this.#ending = ending;
    await this.#end();
  }

  async interrupt(): Promise<void> {
    releaseAbandoned();
    if (this.#isDone) return;
    this.stopped = true;
    this.#ending = errorOutput(INTERRUPTED);
    setForeground();
    this.#abort.abort();
    if (loadedNotebook()?.abandonCell() === false) finishWorkAfter(INTERRUPTED);
    await this.#end();
  }

  #done(): Promise<void> {
    return new Promise((resolve) => (this.#isDone ? resolve() : this.#onDone.push(resolve)));
  }

  async #end(): Promise<void> {
    const attempt = ++this.#attempts;
    setForeground();
    await nextTurn();
    if (attempt === this.#attempts)
      await loadedNotebook()?.endCell({ failed: this.#ending?.output_type === "error" });
    if (attempt !== this.#attempts) return this.#done();
    this.#show();
    announceCellEnd();
    this.#isDone = true;
    for (const resolve of this.#onDone) resolve();
  }

  #show(): void {
    const { result, keepsResult } = this.#source;
    try {
      drawOverdueBars();
      const outputs = [...takeCaptured(), ...(this.#ending ? [this.#ending] : [])];
      if (outputs.length > 0 || !keepsResult) result.send({ outputs });
    } catch (error) {
      // Too large to send.
      result.send({ outputs: [errorOutput(failureOf(error))] });
    }
  }
}

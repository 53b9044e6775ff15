// What the steps of one run show and say, with the marker's cell numbers turned into the student's.
import type { IOutput } from "@jupyterlab/nbformat";
import { type Json, OutputRecorder } from "../protocol/index.ts";
import { placeOf } from "./saved.ts";
import type { Step } from "./steps.ts";

/** A loop that prints must not fill the marker's memory. */
const MOST_CHARACTERS_A_STEP = 500_000;

/** As Warpbook's messages name a cell. A lab's own "cell 3 is wrong" is about something else. */
const CELL_NUMBER = /(?<=\b(?:in|of|from|at|Run|then) |\()cell \d+|\bcell \d+(?=, line|:\d| replaced)/g;

export class Transcript {
  readonly #recorder = new OutputRecorder();
  /** By execution count. */
  readonly #steps = new Map<unknown, Step>();

  /** Takes the messages that a step causes, and adds to `outputs`. */
  listenerFor(step: Step, outputs: IOutput[]): (type: string, content: Json) => void {
    let room = MOST_CHARACTERS_A_STEP;
    return (type, content) => {
      if (type === "execute_input") this.#steps.set(content.execution_count, step);
      if (room < 0 && type !== "error") return;
      room -= JSON.stringify(content).length;
      const isShown = room >= 0 || type === "error";
      if (isShown) this.#recorder.record(outputs, type, this.#renumbered(content));
      else
        outputs.push({ output_type: "stream", name: "stderr", text: "The rest of the output is left out." });
    };
  }

  renumber(text: string): string {
    return text.replace(CELL_NUMBER, (whole) => {
      const step = this.#steps.get(Number(whole.slice("cell ".length)));
      if (!step) return whole;
      return step.cell ? placeOf(step.cell) : "the lab's code";
    });
  }

  #renumbered(content: Json): Json {
    const { traceback, data } = content as { traceback?: string[]; data?: Json };
    if (traceback) return { ...content, traceback: traceback.map((line) => this.renumber(line)) };
    const text = data?.["text/plain"];
    const renumbered = typeof text === "string" ? this.renumber(text) : text;
    if (renumbered === text) return content;
    // Its HTML would have the old numbers.
    return { ...content, data: { ...data, "text/html": undefined, "text/plain": renumbered } };
  }
}

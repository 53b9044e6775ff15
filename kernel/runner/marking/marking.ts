// The runner's side of `warpbook grade`, which says before each cell whether the instructor wrote it. Only
// the exercises of the instructor's cells count, and they go to a file, where no output can pass for them.
import { appendFileSync } from "node:fs";
import { type Examiner, ExerciseResult, notebook } from "../../notebook/index.ts";
import type { MarkEntry, MarkingSetup } from "../../teaching/index.ts";
import { showPicture } from "../errors/failure.ts";
import { Definitions } from "./definitions.ts";

/** Defines the global function that `setup.control` names. */
export function beginMarking(setup: MarkingSetup): void {
  const { stringify } = JSON;
  const note = (entry: MarkEntry): void => appendFileSync(setup.file, `${stringify(entry)}\n`);
  const unfinished = new Set<Promise<unknown>>();
  /** Present while the student's cells run: what to put back after them. */
  let saved: Definitions | undefined;

  const examiner: Examiner = async (id, max, run) => {
    if (saved) {
      note({ event: "ignored", id, max });
      return new ExerciseResult(id, max, undefined);
    }
    note({ event: "started", id, max });
    const running = run();
    unfinished.add(running);
    const result = await running;
    unfinished.delete(running);
    note({ event: result.passed ? "passed" : "failed", id, max, message: result.message });
    return result;
  };

  const handOver = async (secret: string, to: "instructor" | "student"): Promise<void> => {
    if (secret !== setup.secret) return;
    if (to === "instructor") {
      saved?.restore();
      saved = undefined;
    }
    if (notebook.poisoned) throw new Error("A fault has ruined the device.");
    if (to === "student") saved ??= new Definitions(setup.names);
  };

  notebook.session.settings.marking = true;
  notebook.exercises.examiner = examiner;
  // For the student's feedback page.
  notebook.exercises.onFailure = showPicture;
  // An exercise that the lab does not await still gets to finish. One that an interrupt ended never will.
  const settle = (): Promise<unknown> => {
    const all = Promise.all([...unfinished]);
    unfinished.clear();
    return all;
  };
  Object.defineProperty(globalThis, setup.control, { value: Object.freeze({ handOver, settle }) });
}

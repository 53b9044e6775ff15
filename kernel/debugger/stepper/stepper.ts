import { Picture } from "../../pictures/index.ts";
import { type Controllable, type ControlPanel, controlsSymbol } from "../../support/controls.ts";
import type { Index3, ThreadStep } from "../model.ts";
import { StepperPanel } from "./panel.ts";
import { indexInto } from "./position.ts";
import { stepSource } from "./step-model.ts";
import type { Subject } from "./subject.ts";
import type { Timeline } from "./timeline.ts";

/** One thread's steps. It shows one of them, and in JupyterLab has controls to go to the others. */
export class Stepper extends Picture implements Controllable {
  readonly block: Index3;
  readonly thread: Index3;
  /** In order. Of a long loop, only the first and last passes are here, and `at` reaches the others. */
  readonly steps: ThreadStep[];
  /** How many steps it took, with those that were left out. */
  readonly total: number;
  /** The step that it shows: at first, the one at which the thread went wrong, or else its first. */
  readonly step: ThreadStep;
  /** What ended its block early, such as a deadlock. */
  readonly fault: string | undefined;
  readonly #subject: Subject;
  readonly #timeline: Timeline;

  /** @internal */
  constructor(subject: Subject, timeline: Timeline, number = timeline.start) {
    super(stepSource(subject, timeline, number));
    const { trace } = timeline;
    ({
      block: this.block,
      thread: this.thread,
      steps: this.steps,
      total: this.total,
      fault: this.fault,
    } = trace);
    this.step = timeline.at(number);
    this.#subject = subject;
    this.#timeline = timeline;
  }

  /** The same thread at the step with this number. A negative one counts from the end. */
  at(step: number): Stepper {
    return new Stepper(this.#subject, this.#timeline, indexInto(this.total, step, "step"));
  }

  [controlsSymbol](): ControlPanel {
    return new StepperPanel(this.#subject, this.#timeline, this.step.number);
  }
}

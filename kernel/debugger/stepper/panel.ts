// The stepper's buttons and boxes, and where they have led.
import { Picture } from "../../pictures/index.ts";
import type {
  Control,
  ControlPanel,
  ControlResponse,
  ControlRows,
  ControlValues,
} from "../../support/controls.ts";
import { displaySymbol } from "../../support/mime.ts";
import type { Index3, ThreadStep, WarpTrace } from "../model.ts";
import { stepSource } from "./step-model.ts";
import type { Subject } from "./subject.ts";
import { Timeline } from "./timeline.ts";
import { WarpPicture } from "./warp-picture.ts";

const WARP = 32;
const WARP_ROWS = 12;
const AXES = ["x", "y", "z"];
/** The choices of the menu. The last two are followed by a colon and a variable. */
const VIEW = { thread: "this thread", warp: "its warp", array: "array" };

interface Move {
  label: string;
  icon: string;
  tooltip: string;
  /** The number of the step that it leads to, if there is one. */
  target(timeline: Timeline, from: ThreadStep): number | undefined;
}

function toNext(matches: (step: ThreadStep, from: ThreadStep) => boolean): Move["target"] {
  return (timeline, from) => timeline.next(from.number, (step) => matches(step, from))?.number;
}

const MOVES: Record<string, Move> = {
  back: {
    label: "Back",
    icon: "step-backward",
    tooltip: "The step before",
    target: (_, { number }) => Math.max(0, number - 1),
  },
  forward: { label: "Step", icon: "step-forward", tooltip: "The next step", target: toNext(() => true) },
  over: {
    label: "Over",
    icon: "share",
    tooltip: "The next step, but not inside a function that is called",
    target: toNext((step, from) => step.callers.length <= from.callers.length),
  },
  out: {
    label: "Out",
    icon: "level-up-alt",
    tooltip: "The line that called this function",
    target: toNext((step, from) => step.callers.length < from.callers.length),
  },
  again: {
    label: "Next pass",
    icon: "redo",
    tooltip: "The next time that this line runs",
    target: toNext((step, from) => step.line === from.line && step.file === from.file),
  },
};

/** A box for each axis that has more than one value, and always for x. */
function boxes(name: string, index: Index3, extent: Index3): Record<string, Control> {
  const axes = [0, 1, 2].filter((axis) => axis === 0 || extent[axis] > 1);
  const box = (axis: number): [string, Control] => {
    const label = axes.length > 1 ? `${name}.${AXES[axis]}` : name;
    return [name + AXES[axis], { kind: "number", label, min: 0, max: extent[axis] - 1, value: index[axis] }];
  };
  return Object.fromEntries(axes.map(box));
}

export class StepperPanel implements ControlPanel {
  readonly #subject: Subject;
  #timeline: Timeline;
  #number: number;
  #view = VIEW.thread;
  #warp: { key: string; trace: WarpTrace } | undefined;

  constructor(subject: Subject, timeline: Timeline, number: number) {
    this.#subject = subject;
    this.#timeline = timeline;
    this.#number = number;
  }

  get rows(): ControlRows {
    const { block, thread, total } = this.#timeline.trace;
    const number = this.#number;
    const buttons = Object.entries(MOVES).map(([name, { label, icon, tooltip }]): [string, Control] => {
      const atEnd = number === (name === "back" ? 0 : total - 1);
      const disabled = atEnd || (name === "out" && this.#timeline.at(number).callers.length === 0);
      return [name, { kind: "button", label, icon, tooltip, disabled }];
    });
    const options = this.#views;
    return [
      {
        ...boxes("block", block, this.#subject.grid),
        ...boxes("thread", thread, this.#subject.block),
        view: { kind: "menu", label: "show", options, value: options.indexOf(this.#view) },
      },
      {
        ...Object.fromEntries(buttons),
        step: { kind: "slider", label: "step", min: 0, max: total - 1, value: number },
      },
    ];
  }

  respond(values: ControlValues, changed: string): ControlResponse {
    const timeline = this.#timeline;
    if (changed in MOVES)
      this.#number = MOVES[changed].target(timeline, timeline.at(this.#number)) ?? this.#number;
    else if (changed === "step") this.#number = Number(values.step);
    else if (changed === "view") this.#view = this.#views[Number(values.view)];
    else this.#follow(values);
    return { rows: this.rows, bundle: this.#picture()[displaySymbol]() };
  }

  get #views(): string[] {
    const views = new Set([VIEW.thread, VIEW.warp]);
    for (const { variables } of this.#timeline.trace.steps)
      for (const name in variables)
        views.add(`${Array.isArray(variables[name]) ? VIEW.array : VIEW.warp}: ${name}`);
    return [...views.add(this.#view)];
  }

  /** Another thread is shown at the same step, so that neighbours can be compared. */
  #follow(values: ControlValues): void {
    const [block, thread] = ["block", "thread"].map(
      (name) => AXES.map((axis) => Number(values[name + axis] ?? 0)) as Index3,
    );
    this.#timeline = new Timeline(this.#subject, this.#subject.thread({ block, thread }));
    this.#number = Math.min(this.#number, this.#timeline.trace.total - 1);
  }

  #picture(): Picture {
    const [view, variable] = this.#view.split(": ");
    if (view !== VIEW.warp)
      return new Picture(stepSource(this.#subject, this.#timeline, this.#number, variable));
    const { block, thread } = this.#timeline.trace;
    const [width, height] = this.#subject.block;
    const rank = thread[0] + width * (thread[1] + height * thread[2]);
    const which = { block, warp: Math.floor(rank / WARP), variable };
    const key = JSON.stringify(which);
    if (this.#warp?.key !== key) this.#warp = { key, trace: this.#subject.warp(which) };
    const { trace } = this.#warp;
    const lane = rank % WARP;
    const { near, exact } = rowOfStep(trace, lane, this.#number, this.#timeline.trace.total);
    const from = Math.max(0, Math.min(near - WARP_ROWS / 2, trace.rows.length - WARP_ROWS));
    const excerpt = { from, count: WARP_ROWS, lane, current: exact ? near : undefined };
    return new WarpPicture(this.#subject, trace, excerpt);
  }
}

/** A lane's rows are its thread's steps. Where rows were left out, they can be counted only from either end. */
function rowOfStep(
  { rows }: WarpTrace,
  lane: number,
  number: number,
  total: number,
): { near: number; exact: boolean } {
  const own = [...rows.keys()].filter((index) => rows[index].lanes[lane] !== undefined);
  const firstGap = rows.findIndex(({ skipped }) => skipped);
  if (firstGap < 0 || own[number] < firstGap) return { near: own[number] ?? 0, exact: true };
  const fromEnd = own.at(number - total) ?? -1;
  if (fromEnd >= rows.findLastIndex(({ skipped }) => skipped)) return { near: fromEnd, exact: true };
  return {
    near: Math.max(
      0,
      rows.findIndex((row) => row.number >= number),
    ),
    exact: false,
  };
}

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
  /** It leads to the next step for which this holds. Without it, it leads one step back. */
  stopsAt?(step: ThreadStep, from: ThreadStep): boolean;
}

const MOVES: Record<string, Move> = {
  back: { label: "Back", icon: "step-backward", tooltip: "The step before" },
  forward: { label: "Step", icon: "step-forward", tooltip: "The next step", stopsAt: () => true },
  over: {
    label: "Over",
    icon: "share",
    tooltip: "The next step, but not inside a function that is called",
    stopsAt: (step, from) => step.callers.length <= from.callers.length,
  },
  out: {
    label: "Out",
    icon: "level-up-alt",
    tooltip: "The line that called this function",
    stopsAt: (step, from) => step.callers.length < from.callers.length,
  },
  again: {
    label: "Next pass",
    icon: "redo",
    tooltip: "The next time that this line runs",
    stopsAt: (step, from) => step.line === from.line && step.file === from.file,
  },
};

/** The number of the step that a move leads to. */
function target({ stopsAt }: Move, timeline: Timeline, from: ThreadStep): number {
  if (!stopsAt) return Math.max(0, from.number - 1);
  return (timeline.next(from.number, (step) => stopsAt(step, from)) ?? from).number;
}

function canMove(move: Move, timeline: Timeline, from: ThreadStep): boolean {
  const { stopsAt } = move;
  if (!stopsAt) return from.number > 0;
  if (move === MOVES.out && from.callers.length === 0) return false;
  return timeline.mayHaveNext(from.number, (step) => stopsAt(step, from));
}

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
    const buttons = Object.entries(MOVES).map(([name, move]): [string, Control] => {
      const { label, icon, tooltip } = move;
      const disabled = !canMove(move, this.#timeline, this.#timeline.at(number));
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
    if (changed in MOVES) this.#number = target(MOVES[changed], timeline, timeline.at(this.#number));
    else if (changed === "step") this.#number = Number(values.step);
    else if (changed === "view") this.#view = this.#views[Number(values.view)];
    else this.#follow(values);
    return { rows: this.rows, bundle: this.#picture()[displaySymbol]() };
  }

  get #views(): string[] {
    const [arrays, others] = [new Set<string>(), new Set<string>()];
    for (const { variables } of this.#timeline.trace.steps)
      for (const name in variables)
        if (Array.isArray(variables[name])) arrays.add(`${VIEW.array}: ${name}`);
        else others.add(`${VIEW.warp}: ${name}`);
    return [...new Set([VIEW.thread, ...arrays, VIEW.warp, ...others, this.#view])];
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

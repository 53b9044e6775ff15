// A thread's steps in the words that its picture and its text show.
import {
  drawStepper,
  type PictureSource,
  type StepperModel,
  type StepSummary,
  sourceOf,
  stepperText,
} from "../../pictures/index.ts";
import { formatIndex } from "../../runtime/index.ts";
import { formatCount } from "../../support/format.ts";
import { once } from "../../support/once.ts";
import type { Access, SourceLine, ThreadStep } from "../model.ts";
import { formatValue } from "../variables/format.ts";
import { arrayExcerpt } from "./array-excerpt.ts";
import { type ElementNamer, elementNamer } from "./element-names.ts";
import type { Subject } from "./subject.ts";
import type { Timeline } from "./timeline.ts";

const NEARBY = 9;
const IN_TEXT = 40;
const MOST_ACCESSES_IN_SUMMARY = 6;

/** Debug code loads an element each time that the line names it. It is listed once. */
function accessTexts(accesses: Access[], element: ElementNamer): string[] {
  const texts = accesses.map(
    (access) => element(access) + (access.outOfBounds ? ": skipped" : ` = ${formatValue(access.value, 40)}`),
  );
  return [...new Set(texts)];
}

function effectsOf(
  { changed, variables, reads, writes, failure }: ThreadStep,
  element: ElementNamer,
): string {
  const [read, stored] = [reads, writes].map((accesses) => {
    const texts = accessTexts(accesses, element);
    return texts.length > MOST_ACCESSES_IN_SUMMARY
      ? [...texts.slice(0, MOST_ACCESSES_IN_SUMMARY), "…"]
      : texts;
  });
  const set = changed
    .filter((name) => name in variables && !writes.some(({ array }) => array === name))
    .map((name) => `${name} = ${formatValue(variables[name], 32)}`);
  return [failure, [...set, ...stored].join(", "), read.length > 0 && `(read ${read.join(", ")})`]
    .filter(Boolean)
    .join("  ");
}

function problemsOf({ reads, writes, failure }: ThreadStep, element: ElementNamer): string[] {
  const [read, write] = [reads, writes].map((accesses) => accesses.find(({ outOfBounds }) => outOfBounds));
  return [
    read && `The read of ${element(read)} is out of bounds or misaligned. It was skipped, and gave 0.`,
    write && `The write to ${element(write)} is out of bounds or misaligned. It was skipped.`,
    failure && `The thread ended here: ${failure}`,
  ].flatMap((problem) => problem || []);
}

function stackOf({ callers, function: name, file }: ThreadStep): string {
  const call = (caller: SourceLine): string => `${caller.function}, line ${caller.line}`;
  return [...callers.map(call), file ? `${name} (${file})` : name].join(" › ");
}

function summaryOf({ source }: Subject, step: ThreadStep, element: ElementNamer, skipped = 0): StepSummary {
  return { ...source.at(step), number: step.number, effects: effectsOf(step, element), skipped };
}

function rowsFor({ source }: Subject, steps: ThreadStep[]): number {
  const functions = new Map(steps.map((step) => [`${step.function} ${step.file}`, step]));
  return Math.max(
    ...[...functions.values()].map((step) => source.around(step, steps).length),
    ...steps.map(({ variables }) => Object.keys(variables).length),
  );
}

/** `count` numbers in a row, with `number` as near to their middle as they allow. */
function numbersAround(number: number, count: number, total: number): number[] {
  const first = Math.max(0, Math.min(number - Math.floor(count / 2), total - count));
  return Array.from({ length: Math.min(count, total) }, (_, index) => first + index);
}

function stepperModel(subject: Subject, timeline: Timeline, number: number, array?: string): StepperModel {
  const { block, thread, steps, total, fault } = timeline.trace;
  const step = timeline.at(number);
  const { unlistedAccesses } = step;
  const element = elementNamer(subject, steps);
  return {
    kernel: subject.kernel,
    who: `thread ${formatIndex(thread, subject.block)} of block ${formatIndex(block, subject.grid)}`,
    number,
    total,
    stack: stackOf(step),
    rows: rowsFor(subject, steps),
    source: subject.source.around(step, steps),
    variables: Object.entries(step.variables).map(([name, value]) => ({
      name,
      value: formatValue(value),
      changed: step.changed.includes(name),
    })),
    reads: accessTexts(step.reads, element),
    writes: accessTexts(step.writes, element),
    problems: problemsOf(step, element),
    nearby: numbersAround(number, NEARBY, total).map((each) =>
      summaryOf(subject, timeline.at(each), element),
    ),
    array: array === undefined ? undefined : arrayExcerpt(step, array),
    notes: [
      timeline.fault &&
        `This is the first thread with a fault, at line ${timeline.fault.line}: ${timeline.fault.headline}.`,
      unlistedAccesses && `This line made ${formatCount(unlistedAccesses)} more reads and writes.`,
      fault && `The block did not end: ${fault}`,
    ].flatMap((note) => note || []),
  };
}

/** For the text form: the thread's first and last steps, and those around this one. */
function stepsInText(subject: Subject, timeline: Timeline, number: number): StepSummary[] {
  const { steps, total } = timeline.trace;
  const element = elementNamer(subject, steps);
  const ends = [numbersAround(0, IN_TEXT / 2, total), numbersAround(total, IN_TEXT / 2, total)];
  const numbers = [...new Set([...ends.flat(), ...numbersAround(number, NEARBY, total)])].sort(
    (a, b) => a - b,
  );
  return numbers.map((each, index) =>
    summaryOf(subject, timeline.at(each), element, each - (numbers[index - 1] ?? -1) - 1),
  );
}

/** `array` names a variable to show element by element. */
export function stepSource(
  subject: Subject,
  timeline: Timeline,
  number: number,
  array?: string,
): PictureSource {
  return sourceOf(
    once(() => stepperModel(subject, timeline, number, array)),
    (model) => drawStepper(model()),
    (model) => stepperText(model(), stepsInText(subject, timeline, number)),
  );
}

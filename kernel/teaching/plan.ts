// What is run to mark a submission: the lab, in the lab's order, and before each check the student's code that
// the check depends on, as it stood when the student ran that check. Whatever else they left is not run.
import { type Fragment, reachedFrom, usesOf } from "./fragments.ts";
import { endOf, type Moment, type OwnFragment } from "./history.ts";
import type { ReadCell } from "./lab.ts";
import { type Check, isBuiltIn } from "./outline.ts";
import type { Slot } from "./pairing.ts";
import { givenConstants } from "./pieces.ts";
import { type Step, stepsOf, studentStep } from "./steps.ts";
import type { Submission } from "./submission.ts";
import { namesBoundBy } from "./syntax.ts";

/** A way to read a submission. */
export interface Reading {
  /** Which statements run besides definitions: `related` ones work on the data of those definitions. */
  statements: "none" | "related" | "all";
  /** A cell whose definitions a check takes, whatever the order of execution says. */
  preferred?: Map<Check, ReadCell>;
}

/** A name that a check depends on, and that the student has defined. */
export interface Choice {
  chosen: ReadCell;
  /** The cells that define it differently, the likeliest first. */
  rivals: ReadCell[];
}

export interface Plan {
  steps: Step[];
  /** The variables that are put back after the student's steps. */
  names: string[];
  choices: Map<Check, Map<string, Choice>>;
}

class Planner {
  readonly steps: Step[] = [];
  readonly choices: Plan["choices"];
  readonly #submission: Submission;
  readonly #reading: Reading;
  /** The texts of the code that the lab runs itself. */
  readonly #given: Set<string>;
  /** The names that the lab asks for. */
  readonly #asked: Set<string>;
  /** For each name, the last of the lab's cells so far to define it. */
  readonly #definers = new Map<string, Slot>();
  /** The names that must keep the lab's definition. */
  readonly #fixed: Set<string>;
  /** What each name will hold when the steps so far have run. */
  readonly #current = new Map<string, Fragment & { cell?: ReadCell }>();
  readonly #planned = new Set<OwnFragment>();
  /** Those whose dependencies are being planned. */
  readonly #open = new Set<OwnFragment>();
  readonly #ranWhole = new Set<ReadCell | undefined>();
  #check: Check | undefined;

  constructor(submission: Submission, reading: Reading) {
    const { slots, outline } = submission;
    this.#submission = submission;
    this.#reading = reading;
    this.choices = new Map(outline.checks.map((check) => [check, new Map()]));
    const given = slots.flatMap(({ isAnswer, labCell }) => (isAnswer ? [] : labCell.fragments));
    this.#given = new Set(given.map(({ text }) => text));
    this.#fixed = new Set(outline.restored.filter(isBuiltIn));
    this.#asked = new Set(outline.asked);
  }

  add(slot: Slot): void {
    const { labCell, isAnswer } = slot;
    const { checks, judged, used } = this.#submission.outline;
    const own = checks.find(({ cells }) => cells.includes(labCell));
    const isNext = ({ cells, uses }: Check): boolean =>
      cells.some(({ index }) => index > labCell.index) && labCell.names.some((name) => uses.has(name));
    this.#check = own ?? checks.find(isNext);
    const given = isAnswer ? namesBoundBy(givenConstants(labCell, used)) : labCell.names;
    for (const name of labCell.names) {
      this.#definers.set(name, slot);
      if (given.includes(name) && judged.has(name)) this.#fixed.add(name);
      else this.#fixed.delete(name);
    }
    const wanted = labCell.names.filter((name) => used.has(name));
    const isDefined = (name: string): boolean => this.#definitionsOf(name, this.#checked).length > 0;
    if (!isAnswer) this.#addGiven(slot, own);
    else if (labCell.runsWhole || wanted.length === 0 || !wanted.every(isDefined))
      this.#addWhole(slot, wanted, own);
    else this.#provide(wanted, this.#checked);
  }

  /** When the student ran the check that is being planned for. */
  get #checked(): Moment {
    return endOf(this.#check && this.#submission.copies.get(this.#check));
  }

  #addGiven(slot: Slot, check: Check | undefined): void {
    for (const fragment of slot.labCell.fragments)
      for (const name of fragment.defines) this.#current.set(name, fragment);
    if (check) this.#prepare(check);
    this.steps.push(...stepsOf(slot).map((step) => ({ ...step, check })));
  }

  #addWhole(slot: Slot, wanted: string[], check: Check | undefined): void {
    const { own, added } = slot;
    const { history } = this.#submission;
    const needed = own?.fragments.flatMap(usesOf).filter((name) => !own.names.includes(name));
    this.#provide(
      needed ?? [],
      own?.fragments.some(({ usesNow }) => usesNow.length > 0) ? endOf(own) : this.#checked,
    );
    for (const fragment of history.fragments.filter(({ cell }) => cell === own)) this.#note(fragment);
    this.#ranWhole.add(own);
    if (check) this.#prepare(check);
    this.steps.push(...stepsOf(slot).map((step) => (step.author === "student" ? step : { ...step, check })));
    this.#provide(wanted, this.#checked);
    // An answer that is a list of statements may go on in new cells.
    if (wanted.length === 0)
      this.#addStatements(({ cell, kind }) => kind === "action" && added.includes(cell));
  }

  #prepare(check: Check): void {
    const moment = this.#checked;
    if (this.#reading.statements === "all")
      this.#addStatements((fragment) => this.#submission.history.isBefore(fragment, moment));
    this.#provide([...check.uses], moment);
  }

  #provide(names: string[], moment: Moment): void {
    // Twice, since running what one name needs may redefine another.
    for (const seen of [new Set<string>(), new Set<string>()]) this.#define(names, moment, seen);
  }

  #define(names: string[], moment: Moment, seen: Set<string>): void {
    for (const name of names) {
      if (seen.has(name) || this.#fixed.has(name)) continue;
      seen.add(name);
      const [chosen, ...others] = this.#definitionsOf(name, moment);
      if (!chosen) continue;
      this.#noteChoice(name, chosen, others);
      if (!this.#holds(name, chosen)) this.#run(chosen);
      this.#define(chosen.usesLater, moment, seen);
      if (this.#current.get(name)?.cell) this.#addChanges(name, chosen, moment);
    }
  }

  #definitionsOf(name: string, moment: Moment): OwnFragment[] {
    const { history, slots } = this.#submission;
    const definer = this.#definers.get(name);
    // Where the lab defines a name again, each of those cells belongs to its own part of the lab.
    const elsewhere = slots.filter(
      (slot) => definer && slot !== definer && slot.labCell.names.includes(name),
    );
    const all = history
      .definitionsAt(name, moment)
      .filter(({ cell }) => !elsewhere.some(({ own }) => own === cell));
    const preferred = this.#check && this.#reading.preferred?.get(this.#check);
    return all.sort((a, b) => Number(b.cell === preferred) - Number(a.cell === preferred));
  }

  #noteChoice(name: string, chosen: OwnFragment, others: OwnFragment[]): void {
    const rivals = others.filter(
      ({ cell, text }) =>
        cell !== chosen.cell && text !== chosen.text && !this.#submission.history.isUntouched(cell),
    );
    const choice = { chosen: chosen.cell, rivals: [...new Set(rivals.map(({ cell }) => cell))] };
    if (this.#check) this.choices.get(this.#check)?.set(name, choice);
  }

  #holds(name: string, chosen: OwnFragment): boolean {
    const current = this.#current.get(name);
    if (!current) return false;
    if (current.text === chosen.text) return true;
    return current.cell
      ? current.cell === chosen.cell && this.#ranWhole.has(chosen.cell)
      : this.#given.has(chosen.text);
  }

  /** The statements that work on what `definition` made, directly or through the student's helpers. */
  #addChanges(name: string, definition: OwnFragment, moment: Moment): void {
    const { history } = this.#submission;
    const helpers = history.fragments.filter(
      ({ kind, defines }) => kind === "definition" && !defines.some((each) => this.#asked.has(each)),
    );
    const ranLater = history.isBefore(moment, definition);
    const changes = ({ usesNow, text }: Fragment): boolean =>
      definition.kind === "data"
        ? reachedFrom(usesNow, helpers).has(name)
        : text.startsWith(`${name}.`) && /^[\w$.]+ ?=[^=]/.test(text);
    this.#addStatements(
      (fragment) =>
        history.isBefore(definition, fragment) &&
        (ranLater || history.isBefore(fragment, moment)) &&
        !fragment.defines.includes(name) &&
        changes(fragment),
    );
  }

  #addStatements(isWanted: (fragment: OwnFragment) => boolean): void {
    const { history, slots } = this.#submission;
    if (this.#reading.statements === "none") return;
    const runWhole = slots.flatMap(({ isAnswer, labCell, own }) =>
      isAnswer && labCell.runsWhole ? [own] : [],
    );
    for (const fragment of history.fragments) {
      const { kind, text, cell, defines } = fragment;
      const isTheLabs =
        this.#given.has(text) || defines.some((name) => this.#definers.has(name) || this.#asked.has(name));
      const isPlanned = this.#planned.has(fragment) || runWhole.includes(cell);
      const isInert = kind === "definition" && this.#reading.statements !== "all";
      if (!isTheLabs && !isPlanned && !isInert && isWanted(fragment)) this.#run(fragment);
    }
  }

  #run(fragment: OwnFragment): void {
    if (this.#open.has(fragment)) return;
    this.#open.add(fragment);
    this.#provide(fragment.usesNow, fragment);
    this.#open.delete(fragment);
    this.steps.push(studentStep(fragment.cell, fragment));
    this.#note(fragment);
  }

  #note(fragment: OwnFragment): void {
    this.#planned.add(fragment);
    for (const name of [...fragment.defines, ...(fragment.offers ?? [])]) this.#current.set(name, fragment);
  }
}

export function planMarking(submission: Submission, reading: Reading = { statements: "related" }): Plan {
  const planner = new Planner(submission, reading);
  for (const slot of submission.slots) planner.add(slot);
  return { steps: planner.steps, names: submission.outline.restored, choices: planner.choices };
}

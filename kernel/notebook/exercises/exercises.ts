import type { KernelAnalysis } from "../../cuda/index.ts";
import type { Fault, ProgramFindings, Session } from "../../runtime/index.ts";
import { Attempt } from "./attempt.ts";
import { Conditions } from "./conditions.ts";
import { describeFailure, hintFor, mostTelling, Unmet } from "./failure.ts";
import { ExerciseResult } from "./result.ts";

/** Decides whether an exercise is run, and what becomes of its result. */
export type Examiner = (
  id: string,
  max: number,
  run: () => Promise<ExerciseResult>,
) => Promise<ExerciseResult>;

/** Runs a session's exercises, several of which may be under way at once. */
export class Exercises {
  show: (result: ExerciseResult) => void = (result) => console.log(result.toString());
  examiner: Examiner = (_id, _max, run) => run();
  /** Gets the error for which an exercise fails. */
  onFailure: (thrown: unknown) => void = () => {};
  readonly #session: Session;
  readonly #running = new Set<Attempt>();
  #settingsBefore = { checks: true, marking: false };

  constructor(session: Session) {
    this.#session = session;
  }

  async run(id: string, max: number, check: (t: Conditions) => unknown): Promise<ExerciseResult> {
    const result = await this.examiner(id, max, () => this.#judge(id, max, check));
    this.show(result);
    return result;
  }

  async #judge(id: string, max: number, check: (t: Conditions) => unknown): Promise<ExerciseResult> {
    const attempt = new Attempt(this.#session);
    const failures: unknown[] = [];
    const end = (): void => this.#end(attempt);
    this.#session.unwind.push(end);
    this.#begin(attempt);
    try {
      if ((await check(new Conditions(attempt))) === false) throw new Unmet("The check returned false.");
    } catch (thrown) {
      failures.push(thrown);
    }
    // The wait comes after a failure too: a fault left for the cell's end would stop the notebook.
    for (const step of [
      () => this.#session.finishWork(),
      ...attempt.conditions,
      () => attempt.restoreContexts(),
    ]) {
      try {
        step();
      } catch (thrown) {
        failures.push(thrown);
      }
    }
    end();
    this.#session.unwind.remove(end);
    if (failures.length === 0) return new ExerciseResult(id, max, undefined);
    const failure = mostTelling(failures);
    this.onFailure(failure);
    return new ExerciseResult(id, max, describeFailure(failure), hintFor(failure, attempt.hints));
  }

  readonly #hear = ({ kind }: Fault, text: string): void => {
    for (const { warnings } of this.#running) warnings.push({ kind, text });
  };

  readonly #noteProgram = async (
    findings: ProgramFindings,
    analyze: () => Promise<ProgramFindings>,
  ): Promise<void> => {
    const running = [...this.#running];
    const { fault, warnings } = running.some(({ analyzed }) => analyzed) ? await analyze() : findings;
    const faults = fault ? [{ kind: fault.faults[0]?.kind, text: fault.message }] : [];
    for (const attempt of running) {
      attempt.programs.push(findings);
      attempt.warnings.push(...faults, ...warnings, ...findings.warnings);
    }
  };

  #begin(attempt: Attempt): void {
    const { settings, hooks } = this.#session;
    if (this.#running.size === 0)
      this.#settingsBefore = { checks: settings.checks, marking: settings.marking };
    this.#running.add(attempt);
    this.#session.warnings.listeners.add(this.#hear);
    settings.checks = settings.marking = true;
    hooks.afterProgram = this.#noteProgram;
    hooks.beforeLaunch = (kernel, analyze) => {
      const running = [...this.#running];
      const lists = running.flatMap(({ analyzed }) => (analyzed ? [analyzed] : []));
      const analysis = lists.length > 0 && (analyze() as KernelAnalysis);
      if (analysis) for (const list of lists) list.push({ kernel, analysis });
      settings.insistOnChecks = running.some(({ insistsOnChecks }) => insistsOnChecks);
    };
  }

  #end(attempt: Attempt): void {
    if (!this.#running.delete(attempt) || this.#running.size > 0) return;
    const { settings, hooks } = this.#session;
    Object.assign(settings, this.#settingsBefore, { insistOnChecks: false });
    hooks.beforeLaunch = undefined;
    hooks.afterProgram = undefined;
    this.#session.warnings.listeners.delete(this.#hear);
  }
}

import type { AccessCounts, Comparable } from "../../cuda/index.ts";
import type { ProgramRun } from "../../cudart/index.ts";
import type { Fault } from "../../runtime/index.ts";
import { formatCount } from "../../support/format.ts";
import { sumOf } from "../../support/lists.ts";
import { oneOf, requireSynchronous, wholeNumber } from "../../support/validate.ts";
import type { AnalyzedLaunch, Attempt } from "./attempt.ts";
import { callsDuring, type ObservedCall } from "./calls.ts";
import { type CloseOptions, compareOutput, compareValues } from "./comparisons.ts";
import { CAUSES, type Cause, Finding, Unmet } from "./failure.ts";

function describeFault({ kind, kernel, line, array, other }: Fault): string {
  const on = array === undefined ? "" : ` on \`${array}\``;
  const partner = other ? `, against the ${other.access} at line ${other.line}` : "";
  return `${kernel} has a fault of kind "${kind}"${on} at line ${line}${partner}.`;
}

function worstLine(launches: AnalyzedLaunch[], count: keyof AccessCounts): string {
  const lines = launches.flatMap(({ kernel, analysis }) => analysis.lines.map((line) => ({ kernel, line })));
  const { kernel, line } = lines.reduce((worst, next) =>
    next.line[count] > worst.line[count] ? next : worst,
  );
  return `${formatCount(line[count])} come from ${kernel}, line ${line.line} │ ${line.source.trim()}`;
}

function overLimit(label: string, total: number, limit: number): string {
  return `${label}: ${formatCount(total)}, and the limit is ${formatCount(limit)}.`;
}

/** Otherwise an answer that launches nothing would meet every ceiling. */
function requireSome(launches: AnalyzedLaunch[], name: string): void {
  if (launches.length === 0)
    throw new Unmet(`t.${name}() judges the launches that follow it, and there were none.`);
}

/**
 * What an exercise asks for beyond not throwing. Conditions are judged when the exercise ends, and in the
 * same way on either device.
 */
export class Conditions {
  readonly #attempt: Attempt;

  /** @internal */
  constructor(attempt: Attempt) {
    this.#attempt = attempt;
  }

  /** Fails at once, with `message`, unless `condition` is truthy. */
  assert(condition: unknown, message: string = "An assertion failed."): void {
    if (!condition) throw new Unmet(message);
  }

  /**
   * As `cuda.assertClose`. If `actual` is what one of `mistakes` would give, that mistake's hint is shown.
   *
   * @example t.assertClose(sums, [3, 7], { mistakes: [[[2, 4], "Use += and not =."]] });
   */
  assertClose(actual: Comparable, expected: Comparable, options?: CloseOptions): void {
    compareValues(actual, expected, options);
  }

  /** Fails at once unless a program ended with status 0 and printed these lines. The amount of white space does not matter. */
  assertOutput(run: ProgramRun, expected: string | readonly (string | number)[]): void {
    compareOutput(run, expected);
  }

  /**
   * Advice that is shown if the exercise fails from here on, for one of `causes` if there are any. The last hint for
   * the failure's cause is shown, or else the last that names none.
   *
   * @example t.hint("What do the spare threads do?", "out-of-bounds");
   */
  hint(text: string, ...causes: Cause[]): void {
    for (const cause of causes) oneOf(cause, "The cause of a hint", CAUSES);
    this.#attempt.hints.push({ text: String(text), causes });
  }

  /**
   * Everything that is made during the exercise, by its own code too, has been released by its end, and
   * every pushed context popped. Becoming unreachable does not count. Its C++ programs free all their CUDA memory.
   */
  noLeaks(): void {
    this.#require(() => this.#attempt.refuseLeaks());
  }

  /** No kernel faults, even if the code catches the error. Later launches are checked whatever they ask for. */
  noFaults(): void {
    const attempt = this.#attempt;
    attempt.insistsOnChecks = true;
    attempt.session.settings.insistOnChecks = true;
    this.#require(() => {
      if (attempt.faults > 0) throw new Unmet("A kernel faulted, and the error was caught.");
    });
  }

  /** As `noWarnings`, and there must be a launch or a run of a program to judge. */
  noRaces(): void {
    const { programs } = this.#attempt;
    const [launches, before] = [this.#launchesFromNow(), programs.length];
    this.noWarnings();
    this.#require(() => {
      if (programs.length === before) requireSome(launches(), "noRaces");
    });
  }

  /**
   * The launches and C++ programs after this call have no race, uninitialised read, bad barrier or other fault on the
   * simulator, and nothing gets a warning, such as for a race between streams, a failed call or a program's leak.
   */
  noWarnings(): void {
    const attempt = this.#attempt;
    const launches = this.#launchesFromNow();
    const [firstWarning, firstProgram] = [attempt.warnings.length, attempt.programs.length];
    this.#require(() => {
      // A later launch may write the rest, so that counts only once the array is downloaded.
      const fault = launches()
        .flatMap(({ analysis }) => analysis.faults)
        .find(({ kind }) => kind !== "unwritten");
      if (fault) throw new Finding(describeFault(fault), fault.kind);
      // A call that failed, which has no kind, explains the unwritten memory that may be reported before it.
      const warnings = attempt.warnings.slice(firstWarning);
      const warning = warnings.find(({ kind }) => !kind) ?? warnings.at(0);
      if (warning) throw new Finding(warning.text, warning.kind);
      attempt.refuseProgramLeaks(firstProgram);
    });
  }

  /** After this call there are at most `limit` copies to, from and within the device, those of C++ programs included. */
  maxCopies(limit: number): void {
    const attempt = this.#attempt;
    const [most, before] = [wholeNumber(limit, "The limit of t.maxCopies"), attempt.copies];
    this.#require(() => {
      const total = attempt.copies - before;
      if (total > most) throw new Unmet(overLimit("Copies", total, most), "copies");
    });
  }

  /** The launches after this call touch at most `limit` 32-byte sectors of global memory in all. */
  maxTransactions(limit: number): void {
    this.#ceiling("maxTransactions", limit, "transactions", "Global memory transactions", "transactions");
  }

  /** The launches after this call have at most `limit` shared memory bank conflicts in all. */
  maxBankConflicts(limit: number): void {
    this.#ceiling("maxBankConflicts", limit, "bankConflicts", "Bank conflicts", "bank-conflicts");
  }

  /** In the launches after this call, a warp splits at a branch at most `limit` times in all. */
  maxDivergentBranches(limit: number): void {
    this.#ceiling("maxDivergentBranches", limit, "divergentBranches", "Divergent branches", "divergence");
  }

  /** Calls `fn`, which is not async, and gives the driver calls that it made, as `cuda.trace().calls` would. */
  callsDuring(fn: () => unknown): ObservedCall[] {
    requireSynchronous(fn, "t.callsDuring", "Await after it.");
    return callsDuring(this.#attempt.session.open(), fn);
  }

  #ceiling(name: string, given: number, count: keyof AccessCounts, label: string, cause: Cause): void {
    const limit = wholeNumber(given, `The limit of t.${name}`);
    const launches = this.#launchesFromNow();
    this.#require(() => {
      requireSome(launches(), name);
      const total = sumOf(launches(), ({ analysis }) => analysis.total[count]);
      if (total > limit)
        throw new Unmet(`${overLimit(label, total, limit)}\n  ${worstLine(launches(), count)}`, cause);
    });
  }

  /** Has what follows analysed, and gives a function for the launches so far. */
  #launchesFromNow(): () => AnalyzedLaunch[] {
    this.#attempt.analyzed ??= [];
    const { analyzed } = this.#attempt;
    const first = analyzed.length;
    return () => analyzed.slice(first);
  }

  #require(condition: () => void): void {
    this.#attempt.conditions.push(() => this.#attempt.refuseUntracked(), condition);
  }
}

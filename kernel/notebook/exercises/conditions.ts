import type { AccessCounts } from "../../cuda/index.ts";
import type { Fault } from "../../runtime/index.ts";
import { formatCount } from "../../support/format.ts";
import { requireSynchronous, wholeNumber } from "../../support/validate.ts";
import { AnalyzedFault, type AnalyzedLaunch, type Attempt, Unmet } from "./attempt.ts";
import { callsDuring, type ObservedCall } from "./calls.ts";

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

  /** Advice that is shown if the exercise fails from here on. A later hint replaces it. */
  hint(text: string): void {
    this.#attempt.hint = String(text);
  }

  /**
   * Everything that is made during the exercise, by its own code too, has been released by its end, and
   * every pushed context popped. Becoming unreachable does not count.
   */
  noLeaks(): void {
    this.#attempt.conditions.push(() => this.#attempt.refuseLeaks());
  }

  /** No kernel faults, even if the code catches the error. Later launches are checked whatever they ask for. */
  noFaults(): void {
    const attempt = this.#attempt;
    attempt.insistsOnChecks = true;
    attempt.conditions.push(() => {
      if (attempt.faults > 0) throw new Unmet("A kernel faulted, and the error was caught.");
    });
  }

  /**
   * The launches after this call have no race, uninitialised read, bad barrier or other fault on the simulator, and
   * nothing gets a warning, such as for a race between streams.
   */
  noRaces(): void {
    const { warnings } = this.#attempt;
    const first = warnings.length;
    this.#judgeLaunches("noRaces", (launches) => {
      // A later launch may write the rest, so that counts only once the array is downloaded.
      const fault = launches
        .flatMap(({ analysis }) => analysis.faults)
        .find(({ kind }) => kind !== "unwritten");
      if (fault) throw new AnalyzedFault(describeFault(fault));
      if (warnings.length > first) throw new AnalyzedFault(warnings[first]);
    });
  }

  /** The launches after this call touch at most `limit` 32-byte sectors of global memory in all. */
  maxTransactions(limit: number): void {
    this.#ceiling("maxTransactions", limit, "transactions", "Global memory transactions");
  }

  /** The launches after this call have at most `limit` shared memory bank conflicts in all. */
  maxBankConflicts(limit: number): void {
    this.#ceiling("maxBankConflicts", limit, "bankConflicts", "Bank conflicts");
  }

  /** In the launches after this call, a warp splits at a branch at most `limit` times in all. */
  maxDivergentBranches(limit: number): void {
    this.#ceiling("maxDivergentBranches", limit, "divergentBranches", "Divergent branches");
  }

  /** Calls `fn`, which is not async, and gives the driver calls that it made, as `cuda.trace().calls` would. */
  callsDuring(fn: () => unknown): ObservedCall[] {
    requireSynchronous(fn, "t.callsDuring", "Await after it.");
    return callsDuring(this.#attempt.session.open(), fn);
  }

  #ceiling(name: string, given: number, count: keyof AccessCounts, label: string): void {
    const limit = wholeNumber(given, `The limit of t.${name}`);
    this.#judgeLaunches(name, (launches) => {
      const total = launches.reduce((sum, { analysis }) => sum + analysis.total[count], 0);
      if (total <= limit) return;
      throw new Unmet(
        `${label}: ${formatCount(total)}, and the limit is ${formatCount(limit)}.\n  ${worstLine(launches, count)}`,
      );
    });
  }

  #judgeLaunches(name: string, judge: (launches: AnalyzedLaunch[]) => void): void {
    this.#attempt.analyzed ??= [];
    const { analyzed, conditions } = this.#attempt;
    const first = analyzed.length;
    conditions.push(() => {
      // Otherwise an answer that launches nothing would meet every ceiling.
      if (analyzed.length === first)
        throw new Unmet(`t.${name}() judges the launches that follow it, and there were none.`);
      judge(analyzed.slice(first));
    });
  }
}

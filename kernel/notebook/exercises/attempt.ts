import type { KernelAnalysis } from "../../cuda/index.ts";
import {
  type ContextResource,
  describe,
  isExplicit,
  type Ledger,
  type Resource,
} from "../../ledger/index.ts";
import type { Session } from "../../runtime/index.ts";
import { plural } from "../../support/format.ts";

/** A condition that does not hold. Its message needs no class name before it. */
export class Unmet extends Error {}

/** A fault that only the analysis found. */
export class AnalyzedFault extends Unmet {}

export interface AnalyzedLaunch {
  kernel: string;
  analysis: KernelAnalysis;
}

const MOST_NAMED = 4;

/** One run of an exercise: what things were like when it began, and what is to be tested at its end. */
export class Attempt {
  /** Each throws `Unmet`. */
  readonly conditions: (() => void)[] = [];
  /** The launches that have been analysed; absent while no condition needs that. */
  analyzed: AnalyzedLaunch[] | undefined;
  /** The texts of the warnings since it began. */
  readonly warnings: string[] = [];
  /** Whether a launch is checked even if its config says otherwise. */
  insistsOnChecks = false;
  hint: string | undefined;
  readonly session: Session;
  readonly #ledger: Ledger | undefined;
  readonly #liveBefore: Set<Resource>;
  readonly #stackBefore: ContextResource[];
  readonly #faultsBefore: number;

  constructor(session: Session) {
    const { ledger } = session;
    this.session = session;
    this.#ledger = ledger;
    this.#liveBefore = new Set(ledger?.live);
    this.#stackBefore = [...(ledger?.contexts.stack ?? [])];
    this.#faultsBefore = ledger?.tally.record.faults ?? 0;
  }

  /** How many times a wait has reported faults since it began. */
  get faults(): number {
    const { ledger } = this.session;
    return (ledger?.tally.record.faults ?? 0) - (ledger === this.#ledger ? this.#faultsBefore : 0);
  }

  /** It goes by explicit releases alone: unreachable resources are not released before the cell ends. */
  refuseLeaks(): void {
    const { ledger } = this.session;
    const left = [...(ledger?.live ?? [])].filter((made) => isExplicit(made) && !this.#liveBefore.has(made));
    if (left.length > 0) {
      const named = left.slice(0, MOST_NAMED).map((resource) => `\n  ${describe(resource)}`);
      const more = left.length > MOST_NAMED ? `\n  and ${left.length - MOST_NAMED} more` : "";
      throw new Unmet(`${plural(left.length, "resource")} leaked:${named.join("")}${more}`);
    }
    const pushed = ledger?.contexts.stack[this.#stackBefore.length];
    if (pushed) throw new Unmet(`A context was pushed and never popped: ${describe(pushed)}`);
  }

  /** So that one wrong answer does not send the next exercise's work to another context. */
  restoreContexts(): void {
    const { ledger } = this.session;
    ledger?.contexts.restore(ledger === this.#ledger ? this.#stackBefore : []);
  }
}

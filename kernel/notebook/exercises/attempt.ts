import type { KernelAnalysis } from "../../cuda/index.ts";
import {
  type ContextResource,
  describe,
  isExplicit,
  type Ledger,
  type Resource,
} from "../../ledger/index.ts";
import type { ProgramFindings, Session } from "../../runtime/index.ts";
import { plural } from "../../support/format.ts";
import { sumOf } from "../../support/lists.ts";
import { type Hint, Unmet } from "./failure.ts";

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
  /** The warnings since it began, and what the analysis of its programs found. */
  readonly warnings: ProgramFindings["warnings"] = [];
  /** The C++ programs that it has run. */
  readonly programs: ProgramFindings[] = [];
  /** Whether a launch is checked even if its config says otherwise. */
  insistsOnChecks = false;
  readonly hints: Hint[] = [];
  readonly session: Session;
  readonly #ledger: Ledger | undefined;
  readonly #liveBefore: Set<Resource>;
  readonly #stackBefore: ContextResource[];
  readonly #before: { faults: number; copies: number };

  constructor(session: Session) {
    const { ledger } = session;
    this.session = session;
    this.#ledger = ledger;
    this.#liveBefore = new Set(ledger?.live);
    this.#stackBefore = [...(ledger?.contexts.stack ?? [])];
    const { faults = 0, copies = 0 } = ledger?.tally.record ?? {};
    this.#before = { faults, copies };
  }

  /** How many times a wait or a program has reported faults since it began. */
  get faults(): number {
    return this.#since("faults") + this.programs.filter(({ fault }) => fault).length;
  }

  get copies(): number {
    return this.#since("copies") + sumOf(this.programs, ({ copies }) => copies);
  }

  /** Otherwise a program that nothing was watching would meet every condition. */
  refuseUntracked(): void {
    const why = this.programs.find(({ untracked }) => untracked)?.untracked;
    if (why) throw new Unmet(`The program cannot be judged: ${why}.`);
  }

  /** For the programs from number `first` on. */
  refuseProgramLeaks(first: number): void {
    const leaked = this.programs.slice(first).find((program) => program.leaked)?.leaked;
    if (leaked) throw new Unmet(leaked, "leak");
  }

  /** It goes by explicit releases alone: unreachable resources are not released before the cell ends. */
  refuseLeaks(): void {
    const { ledger } = this.session;
    const left = [...(ledger?.live ?? [])].filter((made) => isExplicit(made) && !this.#liveBefore.has(made));
    if (left.length > 0) {
      const named = left.slice(0, MOST_NAMED).map((resource) => `\n  ${describe(resource)}`);
      const more = left.length > MOST_NAMED ? `\n  and ${left.length - MOST_NAMED} more` : "";
      throw new Unmet(`${plural(left.length, "resource")} leaked:${named.join("")}${more}`, "leak");
    }
    this.refuseProgramLeaks(0);
    const pushed = ledger?.contexts.stack[this.#stackBefore.length];
    if (pushed) throw new Unmet(`A context was pushed and never popped: ${describe(pushed)}`, "leak");
  }

  /** So that one wrong answer does not send the next exercise's work to another context. */
  restoreContexts(): void {
    const { ledger } = this.session;
    ledger?.contexts.restore(ledger === this.#ledger ? this.#stackBefore : []);
  }

  #since(count: "faults" | "copies"): number {
    const { ledger } = this.session;
    return (ledger?.tally.record[count] ?? 0) - (ledger === this.#ledger ? this.#before[count] : 0);
  }
}

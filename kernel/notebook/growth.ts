import { formatChain, holdersOf } from "../cuda/index.ts";
import {
  describe,
  type Execution,
  isEarlierRun,
  isExplicit,
  type Ledger,
  type Resource,
} from "../ledger/index.ts";
import { formatBytes, plural, stemOf } from "../support/format.ts";
import { groupBy, sumOf } from "../support/lists.ts";

/** Two runs' results may be kept on purpose, to compare them. */
const RUNS_THAT_SHOW_GROWTH = 3;
/** Nobody asked for this search, so it must be short. */
const LARGEST_HEAP_BYTES = 24 * 2 ** 20;

/** A scratch cell may make something new with each edit. Only the same thing, again and again, is growth. */
function likenessOf({ name, createdIn, createdAt, kind, bytes }: Resource, running: Execution): string[] {
  return [
    createdIn.digest === running.digest && `line ${createdAt} ${kind}`,
    name === undefined ? `unnamed ${createdAt} ${kind} ${bytes}` : `name ${stemOf(name)}`,
  ].filter((key) => key !== false);
}

/** Tells, once for each cell, that its runs pile resources up. */
export class GrowthWatch {
  readonly #told: Execution[] = [];

  /** Call at the end of a cell, once what nothing can reach has been released. */
  check(ledger: Ledger): string | undefined {
    const { execution, record } = ledger.tally;
    if (record.createdCount === 0 || this.#told.some((told) => isEarlierRun(told, execution)))
      return undefined;
    const made = [...ledger.live].filter(
      (each) => isExplicit(each) && (each.createdIn === execution || isEarlierRun(each.createdIn, execution)),
    );
    if (groupBy(made, ({ createdIn }) => createdIn).size < RUNS_THAT_SHOW_GROWTH) return undefined;
    const keyed = made.flatMap((resource) =>
      likenessOf(resource, execution).map((key) => ({ key, resource })),
    );
    const [pile] = [...groupBy(keyed, ({ key }) => key).values()]
      .map((group) => group.map(({ resource }) => resource))
      .filter((alike) => runsOf(alike).size >= RUNS_THAT_SHOW_GROWTH && runsOf(alike).has(execution))
      .sort((a, b) => bytesOf(b) - bytesOf(a));
    if (!pile) return undefined;

    this.#told.push(execution);
    const [oldest] = pile;
    const [chain] = holdersOf(oldest, LARGEST_HEAP_BYTES);
    // Its release is only late.
    if (!chain) return undefined;
    const size = bytesOf(pile) > 0 ? ` (${formatBytes(bytesOf(pile))})` : "";
    return [
      `Each run of this cell leaves more behind: ${plural(pile.length, "resource")}${size} from ${runsOf(pile).size} runs are alive.`,
      `What keeps the oldest, ${describe(oldest)}: ${formatChain(chain)}.`,
      `cuda.release(${oldest.id}) releases it. cuda.resources() lists the others, and cuda.why(id) explains each.`,
    ].join("\n  ");
  }
}

function runsOf(resources: Resource[]): Set<Execution> {
  return new Set(resources.map(({ createdIn }) => createdIn));
}

function bytesOf(resources: Resource[]): number {
  return sumOf(resources, ({ bytes }) => bytes);
}

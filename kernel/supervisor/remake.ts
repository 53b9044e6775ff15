// What `%recover` advises about the variables that it could not carry over.
import { type Write, writesIn } from "../language/index.ts";
import type { Origin, RanCell } from "../runner/index.ts";
import { joined, listed } from "../support/format.ts";

export interface Carried {
  /** Data and pinned arrays, which may have changed since their cell ran. */
  values: Origin[];
  /** Their own cell would define them as they are. */
  definitions: Origin[];
}

interface Step {
  count: number;
  makes: Set<string>;
  writes: Write[];
}

/** The cell that declared each lost name, and later ones that assigned to it or, if it holds others, added to it. */
async function stepsFor(lost: (Origin & { why: string })[], history: RanCell[]): Promise<Step[]> {
  const steps: Step[] = [];
  const latest = new Map(history.map((cell) => [cell.source, cell]));
  for (const ran of history) {
    const { count, source, status } = ran;
    const mayAdd = status === "ok" && latest.get(source) === ran;
    const named = lost.filter(
      ({ name, cell }) => cell === count || (mayAdd && cell < count && source.includes(name)),
    );
    if (named.length === 0) continue;
    const writes = await writesIn(source);
    const made = named.filter(({ name, cell, why }) => {
      const kinds = why.startsWith("it holds") ? ["whole", "store"] : ["whole"];
      return cell === count || writes.some((write) => write.name === name && kinds.includes(write.kind));
    });
    if (made.length > 0) steps.push({ count, makes: new Set(made.map(({ name }) => name)), writes });
  }
  return steps;
}

function endangeredBy({ count, writes }: Step, { values, definitions }: Carried): string[] {
  const kindsOf = ({ name }: Origin): string[] =>
    writes.filter((write) => write.name === name).map(({ kind }) => kind);
  const changed = values.filter((value) =>
    kindsOf(value).some((kind) => kind !== "constant" || value.cell !== count),
  );
  const redefined = definitions.filter((each) => each.cell !== count && kindsOf(each).length > 0);
  return [...changed, ...redefined].map(({ name }) => name);
}

/** Which cells to run again, and what else running them would change. */
export async function adviceOn(
  lost: (Origin & { why: string })[],
  carried: Carried,
  history: RanCell[],
): Promise<string[]> {
  const steps = await stepsFor(lost, history);
  if (steps.length === 0) return [];
  const warnings = steps.flatMap((step) => {
    const names = endangeredBy(step, carried);
    if (names.length === 0) return [];
    const [was, it] = names.length === 1 ? ["was", "it"] : ["were", "them"];
    return (
      `Warning: cell ${step.count} also sets ${listed(names)}, which ${was} carried over. ` +
      `To keep ${it}, copy only the code that makes ${listed([...step.makes])} to a new cell, and run that instead.`
    );
  });
  const counts = steps.map(({ count }) => String(count));
  return [
    `To make them again, re-run ${counts.length === 1 ? "cell" : "cells"} ${joined(counts)}.`,
    ...warnings,
  ];
}

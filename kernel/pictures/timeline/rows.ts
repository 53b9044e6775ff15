import { formatBytes, formatCount, plural, stemOf } from "../../support/format.ts";
import { sumOf } from "../../support/lists.ts";
import type { History, Life } from "../models.ts";

const MAX_EXECUTIONS = 24;
const MAX_CONTEXTS = 8;
const MAX_ROWS = 24;

/** The lives of one name, such as the arrays that each run of a cell bound to `x`, or those of a list. */
export interface Row {
  name: string;
  kind: Life["kind"];
  lives: Life[];
}

/** The latest executions, with the lives that touch them. */
export function recent(history: History): History {
  const skipped = Math.max(0, history.executions.length - MAX_EXECUTIONS);
  const lives = history.lives
    .filter(({ died }) => died === undefined || died >= skipped)
    .map((life) => ({
      ...life,
      born: Math.max(-1, life.born - skipped),
      died: life.died === undefined ? undefined : life.died - skipped,
    }));
  return { ...history, executions: history.executions.slice(skipped), lives };
}

const bytesOf = (lives: Life[]): number => sumOf(lives, ({ bytes }) => bytes);
const countOf = (lives: Life[]): number => sumOf(lives, ({ count = 1 }) => count);

/** Each context, then its allocations by name. Where there are too many, the smallest share a row. */
export function rowsOf(lives: Life[]): { rows: Row[]; omittedContexts: number } {
  const all = lives.filter((life) => life.kind === "context");
  const living = (life: Life): number => Number(life.died === undefined);
  const chosen = new Set(all.toSorted((a, b) => living(a) - living(b)).slice(-MAX_CONTEXTS));
  const contexts = all.filter((context) => chosen.has(context));
  const byContext = new Map(contexts.map(({ context }) => [context, new Map<string, Row>()]));
  for (const life of lives) {
    const rows = life.kind === "context" ? undefined : byContext.get(life.context);
    const name = life.kind === "pool" ? life.name : stemOf(life.name || "unnamed");
    const key = `${life.kind} ${name}`;
    if (rows?.has(key)) rows.get(key)?.lives.push(life);
    else rows?.set(key, { name, kind: life.kind, lives: [life] });
  }
  const kept = new Set(
    [...byContext.values()]
      .flatMap((rows) => [...rows.values()].map((row) => ({ row, bytes: bytesOf(row.lives) })))
      .sort((a, b) => b.bytes - a.bytes)
      .slice(0, MAX_ROWS)
      .map(({ row }) => row),
  );
  const rows = contexts.flatMap((context): Row[] => {
    const own = [...(byContext.get(context.context)?.values() ?? [])];
    const rest = own.filter((row) => !kept.has(row)).flatMap((row) => row.lives);
    return [
      { name: context.name, kind: "context", lives: [context] },
      ...own.filter((row) => kept.has(row)),
      ...(rest.length > 0 ? [{ name: plural(countOf(rest), "other"), kind: rest[0].kind, lives: rest }] : []),
    ];
  });
  return { rows, omittedContexts: all.length - contexts.length };
}

/** The last that a row held: what was made together, or what was released together, whichever is more. */
function lastHeld(lives: Life[]): Life[] {
  const [made, released] = (["born", "died"] as const).map((end) => {
    const latest = lives.reduce((most, life) => Math.max(most, life[end] ?? -1), -1);
    return lives.filter((life) => life[end] === latest);
  });
  return countOf(released) > countOf(made) ? released : made;
}

/** What a row holds now, or else what it held. */
export function holdingOf({ kind, lives }: Row): { text: string; alive: boolean } {
  const living = lives.filter((life) => life.died === undefined);
  const alive = living.length > 0;
  if (kind === "context") return { text: alive ? "" : "released", alive };
  const counted = alive ? living : lastHeld(lives);
  const [count, size] = [countOf(counted), formatBytes(bytesOf(counted))];
  if (counted.some(({ inTurn }) => inTurn)) return { text: `${formatCount(count)} in turn, ${size}`, alive };
  const births = new Set(living.map(({ born }) => born));
  const made = countOf(lives.filter(({ born }) => born >= 0 && births.has(born)));
  const number = formatCount(count) + (made > count ? ` of ${formatCount(made)}` : "");
  const details = kind === "pool" ? plural(count, "block") : Math.max(count, made) > 1 && number;
  return { text: `${alive ? "" : "was "}${size}${details ? ` (${details})` : ""}`, alive };
}

/** The different spans among a row's lives, oldest first. */
export function spansOf({ lives }: Row): Pick<Life, "born" | "died">[] {
  const spans = new Map(lives.map((life) => [`${life.born} ${life.died}`, life]));
  const end = ({ died }: Life): number => died ?? Number.MAX_SAFE_INTEGER;
  return [...spans.values()].sort((a, b) => a.born - b.born || end(a) - end(b));
}

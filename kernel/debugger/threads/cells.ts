// What a warp's row shows in each lane.
import { ExpressionError } from "../expressions/error.ts";
import type { Watch } from "../expressions/watch.ts";
import type { Index3, SourceLine, Value, WarpRow } from "../model.ts";
import { innermost } from "../variables/types.ts";
import type { Named } from "./calls.ts";
import type { Effects, Line } from "./line.ts";

/** Every lane of every row has a value, so a longer array shows as a pointer. */
const MOST_ELEMENTS = 64;

/** What one lane has after a line. */
export interface Cell {
  source: SourceLine;
  depth: number;
  /** Arrays aside. */
  variables: Record<string, Value>;
  /** The variable that is most worth showing, or else something other than a variable. */
  changed?: string;
  other?: { name: string; value: Value };
}

/** The element that a line stored last in an array that it names, or else in any other. */
function storedBy({ memory }: Line, effects: Effects, names: Map<string, Named>): Cell["other"] {
  for (const [name, { datum }] of names) {
    const { address: start, type } = datum ?? {};
    if (start === undefined || type?.kind !== "array") continue;
    const element = innermost(type);
    const at = effects.stores.findLast((each) => each >= start && each < start + BigInt(type.bytes));
    if (at === undefined) continue;
    const address = at - ((at - start) % BigInt(element.bytes));
    return { name, value: memory.valueOf({ type: element, address }, MOST_ELEMENTS) ?? null };
  }
  const write = effects.writes.at(-1);
  return write && { name: write.array, value: write.value };
}

/** Makes the cells of one warp, which show what each line changed, or else `watch`. */
export class Cells {
  /** Those that have been in scope. */
  readonly names = new Set<string>();
  readonly #block: Index3;
  readonly #watch: Watch | undefined;
  #mistake: ExpressionError | undefined;
  #hadValue = false;

  constructor(block: Index3, watch: Watch | undefined) {
    this.#block = block;
    this.#watch = watch;
  }

  of(line: Line, thread: Index3): Cell {
    const effects = line.effects as Effects;
    const names = line.names();
    const single = [...names].filter(([, { datum }]) => datum?.type.kind !== "array");
    const variables = line.variables(new Map(single), MOST_ELEMENTS);
    const cell = { source: line.source, depth: line.depth, variables };
    for (const name of Object.keys(variables)) this.names.add(name);
    if (this.#watch)
      return { ...cell, other: { name: this.#watch.text, value: this.#watched(this.#watch, line, thread) } };
    const changed = single.filter(
      ([name, named]) => Object.hasOwn(variables, name) && effects.changes(named),
    );
    // A loop on one line changes its counter too, but is written for the sake of its body.
    const [first] =
      changed.find(([, { variable }]) => line.opened.length === 0 || variable?.line !== line.place.line) ??
      [];
    const other = first === undefined ? storedBy(line, effects, names) : undefined;
    return other ? { ...cell, other } : { ...cell, changed: first ?? changed[0]?.[0] };
  }

  /** Throws if no line had the names that the watch uses, or if it is wrong in itself. */
  requireWatched(): void {
    if (!this.#mistake || this.#hadValue || this.#mistake.kind === "value") return;
    if (this.#mistake.kind !== "name") throw this.#mistake;
    const [first] = this.#mistake.message.match(/`.*?`/) ?? [];
    throw new ExpressionError(
      `No line that this warp ran has ${first} in scope. Its variables are ${[...this.names].join(", ")}`,
      "name",
    );
  }

  #watched(watch: Watch, line: Line, thread: Index3): Value {
    try {
      const { value } = watch.evaluate(line, this.#block, thread, MOST_ELEMENTS);
      this.#hadValue = true;
      return value;
    } catch (error) {
      if (!(error instanceof ExpressionError)) throw error;
      if (this.#mistake?.kind !== "form" && (!this.#mistake || error.kind !== "name")) this.#mistake = error;
      return null;
    }
  }
}

export function rowOf(number: number, cells: (Cell | undefined)[]): WarpRow {
  const present = cells.filter((cell) => cell !== undefined);
  const [{ source, depth }] = present;
  const other = present.find((cell) => cell.other)?.other?.name;
  const variable = other ?? present.find(({ changed }) => changed !== undefined)?.changed;
  const valueIn = (cell: Cell): Value => {
    if (other !== undefined) return cell.other?.name === other ? cell.other.value : null;
    return variable !== undefined && Object.hasOwn(cell.variables, variable)
      ? cell.variables[variable]
      : null;
  };
  return {
    number,
    ...source,
    depth,
    ...(variable !== undefined && { variable }),
    lanes: cells.map((cell) => cell && valueIn(cell)),
  };
}

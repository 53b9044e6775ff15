// Every allocation of a map, packed so that a saved notebook can search them. Arrays that a loop made
// are one run, however many they are.
import { sumOf } from "../../support/lists.ts";
import { type Block, lanesOf, type MapContext, type MapModel, type Space, totalOf } from "./model.ts";

/** A page must not be asked to unpack more. */
const MAX_ALLOCATIONS = 250_000;

type Traits = Omit<Block, "name" | "start" | "end">;

/** `gap` lies before each block of the run, and the last number in the name rises by `step`. */
type Run = [name: string, traits: number, gap: number, size: number, count: number, step: number];

export interface Inventory {
  traits: Traits[];
  contexts: (Omit<MapContext, "lanes"> & { lanes: { space: Space; runs: Run[] }[] })[];
  cellIds: MapModel["cellIds"];
}

const LAST_NUMBER = /\d{1,9}(?=\D*$)/;

function stepped(name: string, by: number): string {
  return by === 0 ? name : name.replace(LAST_NUMBER, (digits) => String(Number(digits) + by));
}

function numberIn(name: string): number {
  return Number(LAST_NUMBER.exec(name)?.[0] ?? 0);
}

/** Undefined if its JSON would take more than `maxBytes`. */
export function pack(model: MapModel, maxBytes: number): Inventory | undefined {
  if (sumOf(lanesOf(model), ({ blocks }) => blocks.length) > MAX_ALLOCATIONS) return undefined;
  const indices = new Map<string, number>();
  // A run takes 15 bytes at least, so a hopeless map is given up early.
  let room = maxBytes / 15;

  function runsOf(blocks: Block[]): Run[] {
    const runs: Run[] = [];
    let position = 0;
    for (const { name, start, end, ...rest } of blocks) {
      const key = JSON.stringify(rest);
      const traits = indices.get(key) ?? indices.size;
      indices.set(key, traits);
      const [gap, size, run] = [start - position, end - start, runs.at(-1)];
      position = end;
      const step = run?.[4] === 1 ? numberIn(name) - numberIn(run[0]) : (run?.[5] ?? 0);
      if (
        run?.[1] === traits &&
        run[2] === gap &&
        run[3] === size &&
        stepped(run[0], run[4] * step) === name
      ) {
        run[4]++;
        run[5] = step;
      } else if (--room < 0) break;
      else runs.push([name, traits, gap, size, 1, 0]);
    }
    return runs;
  }

  const contexts = model.contexts.map((context) => ({
    ...context,
    lanes: context.lanes.map(({ space, blocks }) => ({ space, runs: runsOf(blocks) })),
  }));
  if (room < 0) return undefined;
  const inventory = {
    traits: [...indices.keys()].map((key) => JSON.parse(key)),
    contexts,
    cellIds: model.cellIds,
  };
  return new TextEncoder().encode(JSON.stringify(inventory)).length <= maxBytes ? inventory : undefined;
}

/** The whole map, from a bounded one and its inventory. */
export function unpack(model: MapModel, { traits, contexts, cellIds }: Inventory): MapModel {
  let room = MAX_ALLOCATIONS;

  function blocksOf(runs: Run[]): Block[] {
    const blocks: Block[] = [];
    let end = 0;
    for (const [first, index, gap, size, count, step] of runs) {
      const { kind, state, bytes, added, firstCell, lastCell, line, type, pool, link, leaving } =
        traits[index];
      for (let member = 0; member < count; member++) {
        if (--room < 0) throw new RangeError("The map lists too many allocations");
        const [name, start] = [stepped(first, member * step), end + gap];
        end = start + size;
        // Spelt out: copies made by spreading are several times slower to make and to search.
        blocks.push({
          name,
          kind,
          state,
          start,
          end,
          bytes,
          count: 1,
          added,
          firstCell,
          lastCell,
          line,
          type,
          pool,
          link,
          leaving,
        });
      }
    }
    return blocks;
  }

  const whole = contexts.map((context) => ({
    ...context,
    lanes: context.lanes.map(({ space, runs }) => {
      const blocks = blocksOf(runs);
      return { space, ...totalOf(blocks), blocks };
    }),
  }));
  return { ...model, contexts: whole, omitted: { count: 0, bytes: 0 }, cellIds, narrowed: undefined };
}

/** A map as a notebook stores it. */
export interface StoredMap extends MapModel {
  /** Absent where the map itself is complete, or where there was no room. */
  inventory?: Inventory;
  /** Where there was no room: the key under which the runner has the whole map, for a while. */
  keptAs?: string;
  /** The ledger that it came from, whose other executions can be asked for while it lasts. */
  ledger?: string;
}

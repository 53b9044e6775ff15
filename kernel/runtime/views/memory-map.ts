import { randomUUID } from "node:crypto";
import type { Ledger, Period } from "../../ledger/index.ts";
import {
  countAllocations,
  type MapModel,
  type MemoryState,
  mapPicture,
  type Overrun,
  type Picture,
} from "../../pictures/index.ts";
import { sumOf } from "../../support/lists.ts";
import { checkOptions, show, wholeNumber } from "../../support/validate.ts";
import { memoryOf } from "./memory-state.ts";

export interface MemoryMapOptions {
  /** The map at the end of this execution of a cell, by its count. */
  cell?: number;
  /** Only the allocations that match: by name, type or context, or as in `cell 3`. */
  filter?: string;
}

/** Allocations in all the kept maps, besides the latest. */
const MOST_KEPT = 200_000;

/** The whole of the latest maps that were too large for a notebook, so that the extension can search them. */
export const keptMaps = new Map<string, MapModel>();

function keep(whole: MapModel): string {
  while (sumOf(keptMaps.values(), countAllocations) > MOST_KEPT) keptMaps.delete([...keptMaps.keys()][0]);
  const key = randomUUID();
  keptMaps.set(key, whole);
  return key;
}

const ledgerKeys = new WeakMap<Ledger, string>();

/** Tells this ledger's execution counts from those before a restart. */
export function keyOfLedger(ledger: Ledger): string {
  const key = ledgerKeys.get(ledger) ?? randomUUID();
  ledgerKeys.set(ledger, key);
  return key;
}

function periodOf({ recent }: Ledger, cell: number): Period {
  const known = recent.known.filter((period) => period.cell > 0);
  // Later ones with this count are those of its controls.
  const period = known.find((each) => each.cell === cell);
  if (period) return period;
  if (known.length === 0)
    throw new RangeError("cell is an execution count, and no cell of a notebook has run");
  const [first, last] = [Math.min(...known.map((each) => each.cell)), recent.current.cell];
  const why = cell > last ? "it has not run yet" : "it ran too long ago, or before this device was opened";
  const range = first === last ? `a map of cell ${last}` : `maps of cells ${first} to ${last}`;
  throw new RangeError(`There is no map of cell ${cell}: ${why}. Warpbook has ${range}.`);
}

/** It holds no arrays, and is drawn only if it is shown. */
export function memoryMapOf(ledger: Ledger, options?: MemoryMapOptions): Picture {
  const { cell, filter } = checkOptions(options, "memoryMap", ["cell", "filter"]);
  if (filter !== undefined && typeof filter !== "string") {
    throw new TypeError(`filter must be a string, such as "weights" or "cell 3", but is ${show(filter)}`);
  }
  const period = cell === undefined ? undefined : periodOf(ledger, wholeNumber(cell, "cell", 1));
  return mapPicture(memoryOf(ledger, period), { filter, ledger: keyOfLedger(ledger), keep });
}

const states = new WeakMap<Picture, MemoryState>();

export function overrunMapOf(ledger: Ledger, overruns: Overrun[]): Picture {
  return mapOfState({ ...memoryOf(ledger), overruns });
}

/** A map of one moment, such as a fault or a program's peak. */
export function mapOfState(state: MemoryState): Picture {
  const map = mapPicture(state, { keep });
  states.set(map, state);
  return map;
}

/** The plain data behind such a map, from which another process can draw it. */
export function stateOfMap(map: Picture): MemoryState | undefined {
  return states.get(map);
}

// What the latest executions released. With the live resources, that gives the state at the end of each.
import { stemOf } from "../support/format.ts";
import { append } from "../support/lists.ts";
import type { Resource } from "./resource.ts";
import type { Tally } from "./tally.ts";

const MOST_PERIODS = 64;
const MOST_DEPARTED = 200_000;
/** In one period. Past the first figure new names share a cohort, and past the second none is added. */
const MOST_COHORTS = { named: 512, all: 1024 };

/** Allocations with one name, context and origin that one execution released; or one context. */
export interface Cohort {
  /** The oldest, which stands for the others in all but name and size. */
  first: Resource;
  name: string;
  count: number;
  bytes: number;
  /** The latest id that had been given out when the first was released. */
  lastId: number;
  /** Whether some were made after others had gone. */
  inTurn: boolean;
}

function isAlike(a: Resource, b: Resource): boolean {
  return (
    a.context === b.context &&
    a.createdIn === b.createdIn &&
    a.kind === b.kind &&
    (a.traits === b.traits || a.traits.join() === b.traits.join()) &&
    (a.kind !== "block" || a.needs[0] === b.needs[0])
  );
}

/** The time under one execution count: a cell, and the timers and silent requests until the next. */
export class Period {
  /** Whatever has a lower id was made before it. */
  readonly firstId: number;
  /** What it released of that. Undefined once forgotten. */
  departed: Resource[] | undefined = [];
  /** All the memory and the contexts that it released. */
  readonly cohorts: Cohort[] = [];
  /** How many had no room in a cohort. */
  uncounted = 0;
  #tally: Tally;
  #earlier = { launches: 0, faults: 0, peakDeviceBytes: 0 };
  readonly #byName = new Map<string, Cohort[]>();
  /** A loop releases like after like, and then needs no look-up. */
  #latest: Cohort | undefined = undefined;

  constructor(tally: Tally, firstId: number) {
    this.#tally = tally;
    this.firstId = firstId;
  }

  get cell(): number {
    return this.#tally.record.cell;
  }

  /** The counts of all its executions, with the state that the last one left. */
  get record(): Tally["record"] {
    const [{ record }, earlier] = [this.#tally, this.#earlier];
    return {
      ...record,
      launches: record.launches + earlier.launches,
      faults: record.faults + earlier.faults,
      peakDeviceBytes: Math.max(record.peakDeviceBytes, earlier.peakDeviceBytes),
    };
  }

  continueWith(tally: Tally): void {
    this.#earlier = this.record;
    this.#tally = tally;
  }

  noteReleased(resource: Resource, lastId: number): void {
    const { id, internal, bytes, kind } = resource;
    if (id < this.firstId && (!internal || bytes > 0)) this.departed?.push(resource);
    if (internal || (bytes === 0 && kind !== "context")) return;
    const latest = this.#latest;
    const follows = latest && latest.first.name === resource.name && isAlike(latest.first, resource);
    const cohort = follows ? latest : this.#cohortOf(resource, lastId);
    this.#latest = cohort;
    if (!cohort) {
      this.uncounted++;
      return;
    }
    if (id < cohort.first.id) cohort.first = resource;
    cohort.count++;
    cohort.bytes += bytes;
    if (id > cohort.lastId) cohort.inTurn = true;
  }

  #cohortOf(resource: Resource, lastId: number): Cohort | undefined {
    const stem = resource.name === undefined ? "" : stemOf(resource.name);
    const hasRoom = stem === "" || this.cohorts.length < MOST_COHORTS.named || this.#byName.has(stem);
    const name = hasRoom ? stem : "further names";
    const known = this.#byName.get(name)?.findLast(({ first }) => isAlike(first, resource));
    if (known || this.cohorts.length >= MOST_COHORTS.all) return known;
    const cohort = { first: resource, name, count: 0, bytes: 0, lastId, inTurn: false };
    this.cohorts.push(cohort);
    append(this.#byName, name, cohort);
    return cohort;
  }
}

export class RecentPast {
  /** Oldest first. The last is still going on. */
  readonly periods: Period[] = [];
  /** How many cells' periods came before these. */
  forgotten = 0;

  get current(): Period {
    return this.periods[this.periods.length - 1];
  }

  /** The periods whose end can still be told, resource by resource. */
  get known(): Period[] {
    return this.periods.filter(({ departed }) => departed);
  }

  begin(tally: Tally, firstId: number): void {
    const { periods } = this;
    if (periods.at(-1)?.cell === tally.record.cell) {
      this.current.continueWith(tally);
      return;
    }
    let kept = 0;
    for (const [age, period] of periods.toReversed().entries()) {
      kept += period.departed?.length ?? 0;
      if (age > 0 && kept > MOST_DEPARTED) period.departed = undefined;
    }
    periods.push(new Period(tally, firstId));
    if (periods.length > MOST_PERIODS && periods.shift()?.cell) this.forgotten++;
  }

  /** What was alive when a known period ended, oldest first. */
  aliveAfter(period: Period, live: Iterable<Resource>): Resource[] {
    const later = this.periods.slice(this.periods.indexOf(period) + 1);
    if (later.length === 0) return [...live];
    return [...live, ...later.flatMap(({ departed }) => departed ?? [])]
      .filter(({ id }) => id < later[0].firstId)
      .sort((a, b) => a.id - b.id);
  }

  /** The index of the period in which it was made, or -1 if that is forgotten. */
  bornIn({ id }: Resource): number {
    return this.periods.findLastIndex(({ firstId }) => firstId <= id);
  }
}

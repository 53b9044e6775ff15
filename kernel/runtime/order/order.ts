import type { Execution, Queue, Resource } from "../../ledger/index.ts";
import type { Explanation } from "../checks/explanation.ts";
import type { CheckedKernel } from "../checks/kernel.ts";
import type { KernelFinding } from "../checks/report.ts";
import type { Geometry } from "../launch/geometry.ts";
import type { Reference } from "../launch/parameters.ts";
import { noteSetting } from "../modules/settings.ts";
import type { Session } from "../session/session.ts";
import { type Conflict, conflictOf, mayMeet, seenConflict } from "./conflicts.ts";
import { Footprints } from "./footprints.ts";
import { History } from "./history.ts";
import { HostAccesses } from "./host.ts";
import { type CallSite, Operation, type Span } from "./operation.ts";
import { explainPadding, isPitched } from "./padding.ts";
import { explainRace } from "./races.ts";
import { prepareSample } from "./samples.ts";
import { endsSoon } from "./settle.ts";
import { nameOfOperation, whereIs } from "./words.ts";

/** Pairs and launches that await a wait. */
const MOST_PENDING = 4096;
/** On a GPU, in one cell: the pairs that are looked at, and those of them that are sampled. */
const MOST_ON_GPU = { pairs: 2048, sampled: 16 };
const SETTLE_MS = 2000;

/** Two operations that nothing orders, and that may use the same memory. */
export interface Pair {
  earlier: Operation;
  later: Operation;
  /** For an access by the host that is only presumed: whether the earlier operation makes it a mistake. */
  admits?(): boolean;
  /** What the host did is not known, but for its taking `.data`. */
  vague?: boolean;
  /** The launch was seen to change what the host used. */
  certain?: boolean;
}

/** Follows a session's operations, for the mistakes that no single launch shows. They are judged after a wait. */
export class Order {
  readonly history = new History();
  readonly footprints = new Footprints();
  readonly host: HostAccesses = new HostAccesses(this);
  /** Set while C++ code's work is queued. */
  site: CallSite | undefined = undefined;
  readonly session: Session;
  #pairs: Pair[] = [];
  /** Operations that are over, although the program has not waited for them. */
  readonly #ran = new WeakSet<Operation>();
  readonly #raced = new WeakMap<Resource, Execution>();
  /** Each gives its warnings, or undefined while its work is unfinished. */
  #checks: (() => Explanation[] | undefined)[] = [];
  #samples: (() => KernelFinding[])[] = [];
  #gpu = { execution: undefined as Execution | undefined, pairs: 0, sampled: new Set<string>() };

  constructor(session: Session) {
    this.session = session;
  }

  /** Call once a checked launch is queued. With one stream and device arrays, it allocates nothing. */
  launched(
    queue: Queue,
    kernel: CheckedKernel,
    geometry: Geometry,
    words: Int32Array,
    references: readonly Reference[],
  ): void {
    const operation = queue.capture === undefined ? this.history.next(queue) : this.#captured(queue);
    operation.setLaunch(kernel, this.session.launches, geometry, words, references);
    if (queue.capture === undefined) this.#add(operation);
  }

  /** Call before a launch is queued on a GPU. False if it has to be tried again with a later one. */
  sample(
    queue: Queue,
    kernel: CheckedKernel,
    geometry: Geometry,
    words: Int32Array,
    references: readonly Reference[],
  ): boolean {
    const launch = new Operation().setLaunch(kernel, this.session.launches, geometry, words, references);
    const sample = prepareSample(launch, queue);
    if (sample) this.#samples.push(sample);
    return sample !== undefined;
  }

  /** Call once a copy or a fill is queued. */
  queued(queue: Queue, kind: "copy" | "fill", spans: Span[]): void {
    if (!this.session.settings.checks) return;
    if (queue.capture) this.#captured(queue).setSpans(kind, spans);
    else this.#add(this.history.next(queue).setSpans(kind, spans));
  }

  /** An operation for what the host does now. */
  onHost(spans: Span[]): Operation {
    return this.#place(new Operation().setSpans("host", spans));
  }

  addPair(pair: Pair): void {
    if (this.#pairs.length >= MOST_PENDING) return;
    pair.earlier.kept = pair.later.kept = true;
    this.footprints.ask(pair.earlier);
    this.footprints.ask(pair.later);
    this.#pairs.push(pair);
  }

  withdraw(matches: (pair: Pair) => boolean): void {
    this.#pairs = this.#pairs.filter((pair) => !matches(pair));
  }

  addCheck(check: () => Explanation[] | undefined): void {
    if (this.#checks.length < MOST_PENDING) this.#checks.push(check);
  }

  /** Code that we do not see has run, and may have ordered all that was queued so far. */
  forget(): void {
    this.history.forget();
  }

  /** What samples of launches on a GPU have found. */
  takeSampled(): KernelFinding[] {
    return this.#samples.length === 0 ? [] : this.#samples.splice(0).flatMap((sample) => sample());
  }

  /** Lets the work finish that may yet turn out to race with a launch. */
  settleAround(launch: number): void {
    const sides = this.#pairs.map(({ earlier, later }) => [earlier, later]);
    const partners = sides.filter((both) => both.some((each) => each.kernel && each.launch === launch));
    const queues = partners.flat().flatMap(({ queue, finished }) => (queue && !finished ? queue : []));
    if (!endsSoon(new Set(queues), SETTLE_MS)) return;
    for (const operation of partners.flat()) this.#ran.add(operation);
  }

  /** The warnings about work that has finished. */
  take(): Explanation[] {
    if (this.#pairs.length + this.#checks.length === 0) {
      if (!this.footprints.empty) this.#tidy();
      return [];
    }
    const isOver = (operation: Operation): boolean => operation.finished || this.#ran.has(operation);
    const due = this.#pairs.filter(({ earlier, later }) => isOver(earlier) && isOver(later));
    const judged = new Set(due);
    this.#pairs = this.#pairs.filter((pair) => !judged.has(pair));
    const found = this.#judge(due);
    for (const check of this.#checks.splice(0)) {
      const warnings = check();
      if (warnings) found.push(...warnings);
      else this.#checks.push(check);
    }
    this.#tidy();
    return found;
  }

  /** Whether a race on this memory has been found in the running cell, or still may be. */
  mayRaceOn(resource: Resource): boolean {
    return (
      this.#raced.get(resource) === this.session.execution ||
      this.#pairs.some(({ earlier, later }) => earlier.useOf(resource) > 0 && later.useOf(resource) > 0)
    );
  }

  /** Drops what has not been judged, after work was stopped or released. */
  clear(): void {
    this.#pairs = [];
    this.#checks = [];
    this.#samples = [];
    this.#gpu.execution = undefined;
    this.history.clear();
    this.footprints.clear();
    this.host.clear();
  }

  #judge(pairs: Pair[]): Explanation[] {
    const found = new Map<string, Explanation>();
    for (const pair of pairs) {
      const sides = [pair.earlier, pair.later];
      const key = sides.map((each) => nameOfOperation(each) + whereIs(each)).join();
      const conflict = this.#conflictOf(pair, key);
      if (!conflict) continue;
      for (const { queue, ticket } of sides) queue?.context.stopwatch.markRace(queue, ticket);
      this.#raced.set(conflict.resource, this.session.execution);
      if (!found.has(key)) found.set(key, explainRace(conflict, pair.vague));
    }
    return [...found.values()];
  }

  #conflictOf({ earlier, later, admits, certain }: Pair, places: string): Conflict | undefined {
    const { sampled } = this.#gpu;
    if ((earlier.kernel || later.kernel) && !earlier.queue?.ledger.driver.analysis) {
      if (certain) return seenConflict(earlier, later);
      const key = [
        places,
        ...[earlier, later].flatMap((each) => each.arguments.map(({ resource }) => resource.id)),
      ].join();
      if (sampled.has(key) || sampled.size >= MOST_ON_GPU.sampled || !mayMeet(earlier, later))
        return undefined;
      sampled.add(key);
    }
    return admits?.() === false ? undefined : conflictOf(earlier, later, this.footprints.of);
  }

  #tidy(): void {
    for (const context of this.session.ledger?.contexts.all ?? []) if (context.busy) return;
    this.footprints.clear();
  }

  /** An operation that is added anew at each launch of the graph. */
  #captured(queue: Queue): Operation {
    const recorded = new Operation();
    queue.capture?.afterReplay.push((replaying) =>
      this.#add(this.history.next(replaying).setReplay(recorded)),
    );
    return recorded;
  }

  #place(operation: Operation): Operation {
    const { execution } = this.session;
    operation.cell = execution.count;
    operation.line = execution.cursor.line;
    operation.site = this.site;
    if (this.#gpu.execution !== execution) this.#gpu = { execution, pairs: 0, sampled: new Set() };
    return operation;
  }

  #add(operation: Operation): void {
    this.#place(operation);
    if (!this.history.single) this.#pairUp(operation);
    if (this.host.watching) this.host.endWatches(operation);
    for (let index = 0; index < operation.references.length; index++) {
      const resource = operation.resources[index];
      if (resource === undefined || (resource.traits.length === 0 && resource.kind === "device")) continue;
      const { writable } = operation.references[index];
      const region = operation.regions[index];
      if (writable && region) noteSetting(region);
      this.#addSpecial(operation, resource, writable);
    }
  }

  /** For an argument that the host can reach, or that has padding. */
  #addSpecial(launch: Operation, resource: Resource, writable: boolean): void {
    const traced = resource.ledger.driver.analysis !== undefined;
    if (resource.kind === "pinned" || resource.traits.includes("managed")) {
      this.footprints.ask(launch);
      this.host.watch(launch, resource, writable);
    } else if (traced && writable && isPitched(resource)) {
      this.footprints.ask(launch);
      launch.kept = true;
      this.addCheck(() =>
        launch.finished ? explainPadding(launch, resource, this.footprints.of(launch)) : undefined,
      );
    }
  }

  #pairUp(later: Operation): void {
    const traced = later.queue?.ledger.driver.analysis !== undefined;
    if (!traced && this.#gpu.pairs >= MOST_ON_GPU.pairs) return;
    let last: Operation | undefined;
    this.history.unorderedWith(later, (earlier) => {
      // Of a loop's launches, a GPU's sample would take only one.
      const repeats = earlier.kernel && earlier.kernel === last?.kernel && earlier.queue === last.queue;
      last = earlier;
      if (repeats && !traced) return;
      const roams = traced && (earlier.kernel?.roams || later.kernel?.roams);
      if (!roams && !later.sharesWith(earlier)) return;
      if (!earlier.kernel && !later.kernel && !conflictOf(earlier, later, this.footprints.of)) return;
      this.#gpu.pairs++;
      this.addPair({ earlier, later });
    });
  }
}

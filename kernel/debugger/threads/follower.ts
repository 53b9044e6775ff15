import type { Step, TracedSpace } from "../../simulator/index.ts";
import type { Binding } from "../variables/bindings.ts";
import { type BlockMemory, ThreadMemory } from "../variables/memory.ts";
import { accessesAt, skippedAt } from "./accesses.ts";
import { Call } from "./calls.ts";
import { Effects, Line } from "./line.ts";
import type { Outline, Place, Site } from "./outline.ts";

/** Hears of one thread's lines. A line tells of variables and memory only during the call that it is given to. */
export interface LineListener {
  /** Comes at the line's first instruction. Returns whether its effects are to be gathered. */
  opened?(line: Line): boolean;
  /** The line is about to run, with its function's parameters set; or is `resumed` after a call. */
  stopped?(line: Line, resumed: boolean): void;
  finished?(line: Line): void;
  ended?(): void;
}

/** Turns the instructions of one thread into lines of the source. */
export class Follower {
  readonly #thread: number;
  readonly #outlineOf: (step: Step) => Outline;
  readonly #listener: LineListener;
  readonly #memory: ThreadMemory;
  #call: Call | undefined;
  #site: Site | undefined;
  /** The innermost that is running. */
  #line: Line | undefined;
  #places: Place[] | undefined;
  #hasEnded = false;

  constructor(
    block: BlockMemory,
    thread: number,
    outlineOf: (step: Step) => Outline,
    listener: LineListener,
  ) {
    this.#thread = thread;
    this.#outlineOf = outlineOf;
    this.#listener = listener;
    this.#memory = new ThreadMemory(block, thread, () => this.#call as Call);
  }

  step(step: Step, frame: number): void {
    if (this.#call && frame < this.#call.frame) {
      this.#return(this.#call);
      return;
    }
    if (frame !== this.#call?.frame)
      this.#call = new Call(this.#outlineOf(step), step, frame, this.#call, this.#memory);
    const call = this.#call as Call;
    const site = call.outline.sites[step.index];
    this.#site = site;
    if (site.before) for (const binding of site.before) this.#bind(call, binding);
    call.moveTo(step, site.loop);
    if (site.places.length > 0 && !this.#goesOn(call, site)) this.#arrive(call, site);
    const { guard } = step;
    if (site.endsThread && (!guard || call.registers.isTrue(guard.register) !== guard.negated)) this.end();
  }

  result(register: number, low: number, high: number): void {
    const call = this.#call as Call;
    const { copies, isPhi, after } = this.#site as Site;
    if (copies === undefined) call.registers.set(register, low, high);
    else call.registers.copy(register, copies, isPhi);
    if (!after) return;
    for (const binding of after) if ((binding.register ?? register) === register) this.#bind(call, binding);
  }

  access(writes: boolean, space: TracedSpace, offset: number, bytes: number): void {
    const effects = this.#line?.effects;
    if (this.#site?.passes || !(effects || (writes && space === "private"))) return;
    const { view } = this.#memory.block;
    const address = view.accessed(this.#thread, space, offset);
    if (writes) this.#memory.setWritten(address, bytes, true);
    for (let line = this.#line; line && writes; line = line.caller) line.effects?.stored(address);
    if (!effects || view.spaceOf(address) === "local") return;
    const { instruction } = (this.#call as Call).step;
    if (effects.isFull) effects.unlisted++;
    else
      for (const access of accessesAt(this.#memory, instruction, address, bytes)) effects.add(access, writes);
  }

  skipped(writes: boolean, address: bigint): void {
    const effects = this.#line?.effects;
    if (effects?.isFull) effects.unlisted++;
    else effects?.add(skippedAt(this.#memory, address, writes), writes);
  }

  /** Finishes the lines that are running. */
  end(failure?: string): void {
    if (this.#hasEnded) return;
    this.#hasEnded = true;
    if (this.#line) this.#line.failure = failure;
    while (this.#line) this.#finish(this.#line);
    this.#listener.ended?.();
  }

  #bind(call: Call, binding: Binding): void {
    if (!call.registers.bind(binding)) return;
    // The value of an inlined call is assigned before its last line is seen to have ended.
    for (let line = this.#line; line?.call === call; line = line.caller)
      line.effects?.assigned.add(binding.variable);
  }

  #return(callee: Call): void {
    while (this.#line?.call === callee) this.#finish(this.#line);
    callee.end();
    const caller = callee.caller as Call;
    this.#call = caller;
    this.#site = caller.outline.sites[caller.step.index];
  }

  #finish(line: Line): void {
    this.#start(line);
    this.#listener.finished?.(line);
    this.#line = line.caller;
    if (line.caller) line.caller.isResuming = true;
  }

  #start(line: Line): void {
    if (line.hasStarted) return;
    line.hasStarted = true;
    this.#listener.stopped?.(line, false);
  }

  /** Most instructions are in the statement of the one before. */
  #goesOn(call: Call, { places, opensLoop, increments }: Site): boolean {
    const line = this.#line;
    if (places !== this.#places || line?.call !== call || opensLoop || increments || line.isResuming)
      return false;
    return line.iteration === call.iteration && line.hasStarted;
  }

  /** How many of an instruction's lines are running already. */
  #running(call: Call, site: Site, own: Line[]): number {
    const { places } = site;
    const isSame = (place: Place, line: Line | undefined): boolean =>
      line?.call === call &&
      line.place.line === place.line &&
      line.place.body === place.body &&
      line.place.file === place.file;
    const differing = places.findIndex((place, level) => !isSame(place, own[level]));
    if (differing >= 0) return differing;
    // A loop on one line runs that line again.
    const last = own[places.length - 1];
    const repeats =
      (site.increments && last.opened.length > 0) || (site.opensLoop && last.opened.includes(site));
    return places.length - Number(repeats);
  }

  #arrive(call: Call, site: Site): void {
    const { places, inPrologue } = site;
    const own: Line[] = [];
    for (let line = this.#line; line?.call === call; line = line.caller) own.unshift(line);
    const running = this.#running(call, site, own);
    for (let level = own.length - 1; level >= running; level--) this.#finish(own[level]);
    if (running < own.length) call.forgetOutside(site.scope);
    call.enter(site.scope);
    for (let level = 0; level < places.length; level++) {
      const isLast = level === places.length - 1;
      const line = level < running ? own[level] : this.#open(call, places[level]);
      const { scope } = places[level];
      if (scope.depth >= line.scope.depth) line.scope = scope;
      line.iteration = call.iteration;
      if (!isLast || !inPrologue) this.#start(line);
      if (isLast && line.isResuming) this.#listener.stopped?.(line, true);
      line.isResuming = false;
    }
    this.#places = places;
    if (site.opensLoop) this.#line?.opened.push(site);
  }

  #open(call: Call, place: Place): Line {
    const line = new Line(place, call, this.#line, this.#memory);
    this.#line = line;
    if (this.#listener.opened?.(line)) line.effects = new Effects();
    return line;
  }
}

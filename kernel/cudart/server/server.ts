import { pauseAfter } from "../../ledger/index.ts";
import { Call, HostThread } from "../call.ts";
import { callNumbered } from "../calls/table.ts";
import { glue } from "../glue/glue.ts";
import { EVENT, PARK, SLOT } from "../glue/layout.ts";
import { crashOf, wrongFreeOf } from "../mistakes/crashes.ts";
import { Ending } from "../mistakes/ending.ts";
import { NOT_YET, refusalOf } from "../refusal.ts";
import type { Runtime } from "../runtime.ts";
import { type Job, Worker } from "./workers.ts";

/** With nothing else to do, it still returns to JavaScript this often, where an interrupt can reach it. */
const IDLE_MICROSECONDS = 20_000;
const GATE_MICROSECONDS = 100;

/** What a thread reports besides its calls. Returning lets it go on. */
const EVENTS: Record<number, (call: Call) => void> = {
  [EVENT.exit]: (call) => {
    const [status, runsHandlers] = call.args(2);
    throw new Ending(status & 255, { exit: { runsHandlers: runsHandlers !== 0, site: call.site } });
  },
  [EVENT.crash]: (call) => {
    throw crashOf(call);
  },
  [EVENT.access]: (call) => call.runtime.watch.onAccess(call),
  [EVENT.free]: (call) => {
    const ending = wrongFreeOf(call);
    if (ending) throw ending;
  },
};

/** Serves the calls that native threads post. It works only while `load` or `run` is under way. */
export class Server {
  readonly #runtime: Runtime;
  readonly #threads: HostThread[] = [];
  readonly #workers = new Map<number, Worker>();
  /** Every job and every static constructor counts as the main thread's work. */
  readonly mainThread: HostThread = new HostThread();
  #main: Worker | undefined;
  #callbacks: Worker | undefined;
  #waiting: Call[] = [];
  #waitingSince = 0;

  constructor(runtime: Runtime) {
    this.#runtime = runtime;
  }

  /** The thread on which streams' host functions run, one after another. */
  get callbacks(): Worker {
    this.#callbacks ??= this.#spawn(new HostThread(true));
    return this.#callbacks;
  }

  /**
   * Loads a shared object, and gives the loader's complaint, if any. Its constructors run on this thread:
   * the loader's lock is held meanwhile, and serving them may load a library. Throws an `Ending`.
   */
  load(path: string, beforeCall: () => void): string | null {
    let failure: unknown;
    const complaint = glue().load(path, (slot) => {
      try {
        beforeCall();
        const call = new Call(this.#runtime, slot, this.mainThread);
        while (!this.#attempt(call)) {
          this.#serve(glue().next(0));
          this.#catchUp();
        }
        call.complete();
      } catch (error) {
        failure = error;
        glue().slots[slot * SLOT.words + SLOT.result] = PARK;
      }
    });
    if (failure) throw failure;
    // A constructor that crashed or exited has left that in a slot.
    for (let slot = glue().next(0); slot >= 0; slot = glue().next(0)) {
      beforeCall();
      this.#serve(slot);
    }
    return complaint;
  }

  /** Runs a job to its end, and gives the bits that it returned. Throws an `Ending` if it crashes or exits. */
  run(job: Job, context?: bigint): bigint {
    this.#main ??= this.#spawn(this.mainThread);
    const main = this.#main;
    main.start(job, context);
    this.serveUntil(() => !main.busy);
    return main.result;
  }

  serveUntil(done: () => boolean): void {
    const { next } = glue();
    const { scheduler } = this.#runtime;
    while (!done()) {
      const slot = next(this.#patience());
      this.#serve(slot);
      if (this.#waiting.length > 0 || scheduler.hasBacklog) this.#catchUp();
      else if (slot < 0) this.#runtime.idle();
    }
  }

  /** After an `Ending` or an interrupt: stops the job that is under way. The next gets a new thread. */
  abandonJob(): void {
    const main = this.#main;
    if (!main?.busy) return;
    this.#waiting = this.#waiting.filter(({ thread }) => thread !== this.mainThread);
    this.#main = undefined;
    this.#workers.delete(main.id);
    main.stop();
  }

  #spawn(thread: HostThread): Worker {
    const worker = new Worker();
    this.#workers.set(worker.id, worker);
    this.#threads[worker.id] = thread;
    return worker;
  }

  /** How many microseconds to wait for a call. A simulator works only while it is asked. */
  #patience(): number {
    const runtime = this.#runtime;
    if (runtime.mustPump) return 0;
    if (this.#waiting.length === 0)
      return runtime.scheduler.hasBacklog ? GATE_MICROSECONDS : IDLE_MICROSECONDS;
    return runtime.isSimulating ? 0 : Math.ceil(1000 * pauseAfter(performance.now() - this.#waitingSince));
  }

  #catchUp(): void {
    this.#runtime.scheduler.advance();
    if (this.#waiting.length === 0) return;
    // Should one of them end the job, the others must stay.
    for (const call of [...this.#waiting]) {
      if (!this.#attempt(call)) continue;
      this.#waiting.splice(this.#waiting.indexOf(call), 1);
      glue().answer(call.slot);
      call.complete();
    }
  }

  #serve(slot: number): void {
    if (slot < 0) return;
    const { slots, answer } = glue();
    const id = slots[slot * SLOT.words + SLOT.thread];
    if (slots[slot * SLOT.words + SLOT.call] === EVENT.ready) {
      this.#workers.get(id)?.onReady(slot);
      return;
    }
    this.#threads[id] ??= new HostThread();
    const call = new Call(this.#runtime, slot, this.#threads[id]);
    try {
      if (!this.#attempt(call)) {
        if (this.#waiting.push(call) === 1) this.#waitingSince = performance.now();
        return;
      }
    } catch (error) {
      this.#park(slot, id);
      throw error;
    }
    answer(slot);
    call.complete();
  }

  /** The thread is never heard of again. */
  #park(slot: number, id: number): void {
    const { slots, answer, discard } = glue();
    const worker = this.#workers.get(id);
    this.#workers.delete(id);
    if (worker === this.#main) this.#main = undefined;
    if (worker === this.#callbacks) this.#callbacks = undefined;
    slots[slot * SLOT.words + SLOT.result] = PARK;
    if (id === glue().serverThread()) discard(slot);
    else answer(slot);
  }

  /** Whether the call is over, with its result in its slot. */
  #attempt(call: Call): boolean {
    const runtime = this.#runtime;
    let result = 0;
    try {
      runtime.cursor.line = call.site.line;
      if (call.number < EVENT.firstCall) EVENTS[call.number](call);
      else result = call.perform(callNumbered(call.number - EVENT.firstCall));
    } catch (error) {
      if (error === NOT_YET) return false;
      result = call.fail(refusalOf(error));
    }
    runtime.observer?.called(call);
    const { slots } = glue();
    slots[call.slot * SLOT.words + SLOT.result] = result;
    if (runtime.sharesDevice) slots[call.slot * SLOT.words + SLOT.context] = Number(call.contextIfAny ?? 0n);
    return true;
  }
}

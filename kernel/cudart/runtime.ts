import type { ContextResource, Ledger, Resource } from "../ledger/index.ts";
import { type Session, session } from "../runtime/index.ts";
import { enableHostPointers } from "../simulator/index.ts";
import { once } from "../support/once.ts";
import type { Call } from "./call.ts";
import { Registry } from "./code/registry.ts";
import { Sites } from "./code/sites.ts";
import { glue } from "./glue/glue.ts";
import { Faults } from "./mistakes/faults.ts";
import { HostWatch } from "./mistakes/host-watch.ts";
import { Warnings } from "./mistakes/warnings.ts";
import { Server } from "./server/server.ts";
import { Captures } from "./work/capture.ts";
import { Graphs } from "./work/graph.ts";
import type { Launch } from "./work/launch.ts";
import { Scheduler } from "./work/scheduler.ts";
import { Streams } from "./work/streams.ts";

/** Hears what a program does, for its map and its timeline. */
export interface Observer {
  /** The call is about to return. */
  called(call: Call): void;
  made(resource: Resource): void;
  /** They are still alive. */
  releasing(resources: Resource[]): void;
  released(): void;
  launched(): void;
  faulted(): void;
}

/** The CUDA runtime of one process: all that its calls share. */
export class Runtime {
  readonly session: Session;
  readonly server: Server = new Server(this);
  readonly sites: Sites = new Sites();
  readonly registry: Registry = new Registry();
  readonly streams: Streams = new Streams();
  readonly scheduler: Scheduler = new Scheduler(this);
  readonly captures: Captures = new Captures();
  readonly graphs: Graphs = new Graphs();
  readonly warnings: Warnings = new Warnings(this);
  readonly faults: Faults = new Faults(this);
  readonly watch: HostWatch = new HostWatch(this);
  /** The line of the call that is being served. */
  readonly cursor = { line: 0 };
  observer: Observer | undefined = undefined;
  /** Hears of each launch before it is queued, with its arguments in its kernel's block. */
  beforeLaunch: ((launch: Launch, context: ContextResource) => void) | undefined = undefined;
  /** The context from which a notebook called its library. It stands for its device's primary one. */
  home: ContextResource | undefined = undefined;
  /** Whether code such as cuBLAS uses the device beside us, so that streams may hold work that we have not seen. */
  sharesDevice = false;
  /** Whether the simulator has work that a host thread may be waiting for without a call. */
  mustPump = false;
  #opened: { ledger: Ledger; deviceCount: number } | undefined;

  constructor(owner: Session) {
    this.session = owner;
  }

  /** Opens the device on first use. */
  get ledger(): Ledger {
    return this.#open().ledger;
  }

  get deviceCount(): number {
    return this.#open().deviceCount;
  }

  get checks(): boolean {
    const { checks, insistOnChecks } = this.session.settings;
    return checks || insistOnChecks;
  }

  /** Whether a simulator has work to do. */
  get isSimulating(): boolean {
    const { ledger } = this.session;
    return ledger?.driver.simulated === true && [...ledger.contexts.all].some(({ busy }) => busy);
  }

  contextOf(ordinal: number): ContextResource {
    const { home } = this;
    return home?.alive && home.device.ordinal === ordinal ? home : this.ledger.contexts.primary(ordinal);
  }

  peekContext(ordinal: number): ContextResource | undefined {
    return [this.home, ...this.ledger.contexts.all].find(
      (context) =>
        context?.alive && (context.primary || context === this.home) && context.device.ordinal === ordinal,
    );
  }

  shareDevice(): void {
    this.sharesDevice = this.ledger.foreignMemory = true;
    glue().shareContexts();
  }

  /** Runs `step`, which releases `resources`. `by` is the call that asked, with its place. */
  release(resources: Resource[], by: string, step: () => void): void {
    this.observer?.releasing(resources);
    try {
      step();
    } finally {
      for (const resource of resources) if (resource.fate) resource.fate = { ...resource.fate, by };
      this.observer?.released();
    }
  }

  /** No call has come for a while. A simulator then gets on with its kernels, if the host may be polling their memory. */
  idle(): void {
    const { ledger } = this.session;
    this.mustPump = false;
    if (!ledger?.driver.simulated || ledger.poison || !this.sites.anyPolls) return;
    // The host has not waited, so the ledger is not told of what ends.
    const queues = [...ledger.contexts.all].flatMap((context) => [...context.queues]);
    for (const queue of queues.filter(({ busy, capture }) => busy && !capture))
      this.mustPump ||= !ledger.quietly(
        () => ledger.query(queue),
        () => true,
      );
  }

  #open(): { ledger: Ledger; deviceCount: number } {
    const ledger = this.session.open();
    if (this.#opened?.ledger !== ledger) {
      enableHostPointers(ledger.driver);
      this.#opened = { ledger, deviceCount: ledger.call(undefined, "cuDeviceGetCount") };
    }
    return this.#opened;
  }
}

/** Native code finds the runtime by its symbols, so a process has only one. */
export const runtime: () => Runtime = once(() => new Runtime(session));

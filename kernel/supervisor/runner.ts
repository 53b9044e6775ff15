import type { MagicInfo } from "../language/index.ts";
import type { StreamName } from "../protocol/index.ts";
import type {
  CommRequest,
  DebugOrder,
  Done,
  Event,
  Origin,
  Question,
  Request,
  RunRequest,
} from "../runner/index.ts";
import type { Failure } from "../support/failure.ts";
import { messageOf } from "../support/format.ts";
import { INTERRUPTED } from "../support/runner-protocol.ts";
import { crashFailure, replacedFailure, whatHappened } from "./losses.ts";
import type { RunnerProcess } from "./runner-process.ts";

/** How long an interrupt has to work before a second one may replace the runner. */
const GRACE_MS = 1_500;

const STUCK =
  "The cell has not stopped: it is in a native call, or waits for a kernel that cannot be stopped.\n" +
  "Interrupt again to replace the runner, which loses all variables and device memory.\n";

const ENDINGS = {
  stopped: "was ended by a shutdown, a restart or %recover",
  replaced: "would not stop, and was killed by a second interrupt",
};

export interface RunnerHost {
  text(name: StreamName, text: string): void;
  event(event: Extract<Event, { type: "publish" | "capture" | "debug" | "declare" | "setting" }>): void;
  answer(question: Question): Promise<unknown>;
  /** `unreported` is set if no request was there to fail with it. */
  died(runner: Runner, unreported: Failure | undefined): void;
}

interface Pending {
  resolve(done: Done): void;
  interrupts: number;
  /** To interrupt `%recover` while it restores would lose the only copy of the data. */
  uninterruptible: boolean;
  grace?: NodeJS.Timeout;
  overdue?: true;
}

/** The conversation with one runner: a request at a time, its interrupts, and its death. */
export class Runner {
  /** It got as far as taking requests. */
  started = false;
  alive = true;
  /** Resolves once it has started, or with none if it cannot. */
  readonly magics: Promise<MagicInfo[]>;
  /** The top-level names that its cells have declared. */
  readonly names = new Map<string, Origin>();
  #onMagics: (magics: MagicInfo[]) => void = () => {};
  readonly #process: RunnerProcess;
  readonly #host: RunnerHost;
  #lastId = 0;
  #hasRunCell = false;
  #isPaused = false;
  readonly #interrupts = { ordered: 0, acknowledged: 0 };
  /** A request waits here while an earlier interrupt is on its way, whose termination could swallow it. */
  #held: Request | undefined;
  #pending: Pending | undefined;
  #ending: "stopped" | "replaced" | undefined;
  #exitFailure: Failure | undefined;

  constructor(process: RunnerProcess, host: RunnerHost) {
    this.#process = process;
    this.#host = host;
    this.magics = new Promise((resolve) => {
      this.#onMagics = resolve;
    });
    process.listen(host.text, (event) => this.#hear(event));
    void process.exited.then((exit) => {
      const names = [...this.names.values()];
      const failures = { stopped: INTERRUPTED, replaced: replacedFailure(names) };
      this.#exitFailure = this.#ending ? failures[this.#ending] : crashFailure(exit, names);
      // One that only waited for a cell must not hide how the one before it ended.
      if (this.#hasRunCell)
        process.recordEnd(this.#ending ? ENDINGS[this.#ending] : whatHappened(exit), !exit.signal);
      this.alive = false;
      this.#onMagics([]);
      if (this.#ending !== "stopped") host.died(this, this.#pending ? undefined : this.#exitFailure);
      this.#finish({ type: "done", failure: this.#exitFailure });
    });
  }

  request(request: Omit<RunRequest, "id"> | Omit<CommRequest, "id">): Promise<Done> {
    if (!this.alive) return Promise.resolve({ type: "done", failure: this.#exitFailure });
    this.#hasRunCell ||= request.type === "run" && !request.hidden;
    this.#held = { ...request, id: ++this.#lastId };
    if (this.#interrupts.acknowledged >= this.#interrupts.ordered) this.#sendHeld();
    return new Promise((resolve) => {
      this.#pending = {
        resolve,
        interrupts: 0,
        uninterruptible: request.type === "run" && request.task.kind === "restore",
      };
    });
  }

  get isBusy(): boolean {
    return this.#pending !== undefined || !this.alive;
  }

  tellDebugger(order: DebugOrder): void {
    this.#process.order({ type: "debug", order });
  }

  pauseOutput(paused: boolean): void {
    this.#isPaused = paused;
    this.#regulate();
  }

  interrupt(): void {
    const pending = this.#pending;
    if (pending && ++pending.interrupts > 1) {
      if (pending.overdue) this.#replace();
      return;
    }
    // With nothing pending this still ends a timer's callback that spins.
    if (!pending?.uninterruptible) {
      this.#interrupts.ordered++;
      this.#process.order({ type: "interrupt", id: this.#lastId, running: pending !== undefined });
      // The runner answers for a request that it has not seen, too.
      this.#held = undefined;
    }
    this.#regulate();
    if (!pending) return;
    pending.grace = setTimeout(() => {
      pending.overdue = true;
      if (pending.interrupts > 1) this.#replace();
      else this.#host.text("stderr", STUCK);
    }, GRACE_MS);
  }

  stop(): Promise<void> {
    this.#ending = "stopped";
    this.#regulate();
    return this.#process.stop();
  }

  /** A runner that is blocked in a write can neither be interrupted nor shut down. */
  #regulate(): void {
    const { ordered, acknowledged } = this.#interrupts;
    const isStopping = this.#ending !== undefined || acknowledged < ordered || !!this.#pending?.interrupts;
    this.#process.pauseOutput(this.#isPaused && !isStopping);
  }

  #sendHeld(): void {
    if (this.#held) this.#process.request(this.#held);
    this.#held = undefined;
  }

  #replace(): void {
    this.#ending ??= "replaced";
    this.#process.kill();
  }

  #finish(done: Done): void {
    const pending = this.#pending;
    this.#pending = undefined;
    clearTimeout(pending?.grace);
    this.#regulate();
    pending?.resolve(done);
  }

  #hear(event: Event): void {
    switch (event.type) {
      case "ready":
        this.started = true;
        this.#onMagics(event.magics);
        break;
      case "acknowledged":
        this.#interrupts.acknowledged = event.orders;
        this.#regulate();
        if (event.orders >= this.#interrupts.ordered) this.#sendHeld();
        break;
      case "stderr":
        this.#host.text("stderr", event.text);
        break;
      case "question":
        this.#host.answer(event.question).then(
          (value) => this.#process.order({ type: "answer", id: event.id, value }),
          (error) => this.#process.order({ type: "answer", id: event.id, error: messageOf(error) }),
        );
        break;
      case "done":
        for (const origin of event.names ?? []) this.names.set(origin.name, origin);
        // A runner that is being killed may still finish its cell, but its variables are lost all the same.
        if (this.#ending !== "replaced") this.#finish(event);
        break;
      default:
        this.#host.event(event);
    }
  }
}

import { writeSync } from "node:fs";
import type { Signature } from "../../compiler/index.ts";
import type { CapturedLaunch } from "../../debugger/index.ts";
import { CudaError } from "../../driver/index.ts";
import {
  type ContextResource,
  type DeviceFacts,
  describe,
  type Execution,
  type FailedCall,
  isExplicit,
  Ledger,
  type LedgerSession,
  NO_CELL,
  type Resource,
  release,
  TraceFile,
} from "../../ledger/index.ts";
import type { DeviceProfile, LaunchProgress } from "../../simulator/index.ts";
import { critical } from "../../support/critical.ts";
import { messageOf, plural } from "../../support/format.ts";
import type { Monitor } from "../checks/monitor.ts";
import type { ProgramFindings } from "../checks/program-findings.ts";
import { throwFaults } from "../checks/waits.ts";
import { Warnings } from "../checks/warnings.ts";
import type { Stage } from "../copies/staging/stage.ts";
import { explainPoison } from "../diagnoses/poison.ts";
import { explainRefusal } from "../diagnoses/refusals.ts";
import { releaseAtExit } from "../exit/exit.ts";
import type { PendingLaunch } from "../launch/loaded-kernel.ts";
import { memoryLimitFrom } from "../memory/limit.ts";
import type { ObjectCode } from "../modules/object-code.ts";
import { Order } from "../order/order.ts";
import { abortCaptures } from "../streams/capture.ts";
import { type Backend, openBackend, openReplica, openSimulator } from "./backend.ts";
import { Scopes } from "./scopes.ts";
import { UnwindStack } from "./unwind.ts";

/** How far a long job has come. */
interface Progress {
  done: number;
  total: number;
  label: string;
}

/** How a session's owner takes part in what it does. A plain script has these defaults. */
export interface Hooks {
  /** Tells the user something that is not an error. */
  notice(text: string): void;
  /** Gives resources the names of the variables that hold them. */
  refreshNames?(): void;
  /** The notebook's top-level names, with their values as they are now. */
  variables?(): Iterable<readonly [name: string, value: unknown]>;
  /** An expression for a kernel, from the notebook's variables. Undefined if none of them leads to it. */
  spellKernel?(code: ObjectCode, signature: Signature): string | undefined;
  /** Releases what nothing can reach, because memory has run out. Says whether there was any. */
  collect?(ledger: Ledger): boolean;
  /** Names resources too, and gives those that the running cell has replaced. */
  leaving?(): ReadonlySet<Resource>;
  /** Hears from the simulator during a long launch. */
  progress?(progress: LaunchProgress): void;
  /** Shows a bar for a long job, such as a sweep of `cuda.tune`. */
  progressBar?(state: Progress): { set(state: Progress): void; erase(): void };
  /** Aborts when the user interrupts what is running now. */
  signal?(): AbortSignal | undefined;
  /** Sees each launch of the typed API before it is queued, and may have it analysed. */
  beforeLaunch?(kernel: string, analyze: () => object): void;
  /** Sees each launch of compiled code that has been accepted, and may hold it up before it is queued. */
  stopInLaunch?(launch: PendingLaunch): void;
  /**
   * If a C++ program of these texts has breakpoints, what is to see each of its launches: as a copy, or as the reason why
   * there is none. That says whether it is to see the same kernel's next one.
   */
  stopInProgram?(
    files: Record<string, string>,
  ): ((kernel: string, launch: CapturedLaunch | string) => boolean) | undefined;
  /** Sees each run of a C++ program. `analyze` gives what a checked run on the simulator finds. */
  afterProgram?(findings: ProgramFindings, analyze: () => Promise<ProgramFindings>): Promise<void>;
}

export interface Settings {
  /** For launches that do not say. */
  checks: boolean;
  /** Whether warnings are thrown, as faults. */
  strict: boolean;
  /** Whether a launch is checked even if it asks not to be. */
  insistOnChecks: boolean;
  /** Whether answers are being marked. A failed comparison then gives no hint or picture, which could give one away. */
  marking: boolean;
  /** Whether opening a device arranges for the release at exit. False if the owner calls `shutDown` itself. */
  releaseAtExit: boolean;
  /** Header texts, by name, that every compilation can include. */
  headers: Map<string, string>;
}

/** One user of one device: its ledger, its settings, and what is going on in it. */
export class Session implements LedgerSession {
  /** Undefined until a device has been opened. */
  ledger: Ledger | undefined = undefined;
  execution: Execution = NO_CELL;
  readonly hooks: Hooks;
  readonly settings: Settings = {
    checks: true,
    strict: false,
    insistOnChecks: false,
    marking: false,
    releaseAtExit: true,
    headers: new Map(),
  };
  readonly unwind: UnwindStack = new UnwindStack();
  readonly scopes: Scopes = new Scopes(this);
  readonly warnings: Warnings = new Warnings(this);
  readonly order: Order = new Order(this);
  /** What each context has been given, once it needed it. */
  readonly monitors = new WeakMap<ContextResource, Monitor>();
  readonly stages = new WeakMap<ContextResource, Stage>();
  /** Errors that the next wait in a context is to throw. */
  readonly pendingErrors = new WeakMap<ContextResource, () => Error>();
  /** The number of the latest checked launch. */
  launches = 0;
  /** Whether foreign code is running, whose caller answers for its work. */
  lending = false;
  /** Whether it is another session's private simulator, which works on copies. */
  isReplica = false;
  #choice: string | undefined;
  /** For a replica: whether what its kernels print is dropped. */
  isMuted = false;
  #replica: { device: DeviceFacts; session: Session } | undefined;

  constructor(hooks: Hooks = { notice: (text) => void writeSync(2, `${text}\n`) }) {
    this.hooks = hooks;
  }

  /** The device as it was asked for, such as `auto` or `sim:gtx-260`. */
  get choice(): string {
    return this.#choice ?? (process.env.WARPBOOK_DEVICE || "auto");
  }

  /** The ledger of the chosen device, which is opened on first use. */
  open(): Ledger {
    return this.ledger ?? this.#adopt(openBackend(this.choice, "WARPBOOK_DEVICE", this.hooks));
  }

  /** The context that new resources go to. The primary one is retained on first use. */
  context(): ContextResource {
    return this.open().contexts.current();
  }

  /** The device that a launch would run on now. Asking makes no context. */
  device(): DeviceFacts {
    const ledger = this.open();
    return ledger.contexts.peek()?.device ?? ledger.device();
  }

  setDevice(choice: string): void {
    if (this.ledger && choice === this.choice) return;
    const held = [...(this.ledger?.live ?? [])].filter(isExplicit);
    if (held.length > 0) {
      throw new CudaError(
        "CUDA_ERROR_CONTEXT_ALREADY_IN_USE",
        "setDevice",
        `The device cannot change while it holds ${plural(held.length, "resource")}, such as ${describe(held[0])}\n` +
          "  Release them all first, with %reset in a notebook or cuda.reset().",
      );
    }
    const backend = openBackend(choice, "The device", this.hooks);
    this.reset();
    this.#adopt(backend);
    this.#choice = choice;
  }

  /** Opens a simulator with this profile, in place of the choice. For a process that works for another. */
  simulate(profile: DeviceProfile): void {
    this.#adopt({ driver: openSimulator(this.hooks, profile), ordinal: 0 });
  }

  /** Releases every resource and context, in order. */
  reset(): void {
    if (!this.ledger) return;
    abortCaptures(this.ledger);
    const contexts = [...this.ledger.contexts.all];
    for (const context of contexts) {
      try {
        context.wait();
      } catch (error) {
        this.hooks.notice(`Work from before the reset had failed: ${messageOf(error)}`);
      }
    }
    release(contexts, "reset");
    this.warnings.clear();
    this.order.clear();
  }

  /** The final wait of a cell or an exercise. It throws what the work left, and can be interrupted. */
  finishWork(): void {
    if (!this.ledger) return;
    abortCaptures(this.ledger);
    this.ledger.drainDevice();
    for (const context of this.ledger.contexts.all) context.report();
  }

  /** A second session, on a private simulator with the limits of `device`. It is kept for the next call. */
  replica(device: DeviceFacts): Session {
    if (this.#replica?.device !== device || this.#replica.session.ledger?.poison) {
      const session = new Session(this.hooks);
      session.settings.strict = true;
      session.isReplica = true;
      const driver = openReplica(device.ledger.driver, device.ordinal, this.hooks, () => session.isMuted);
      session.ledger = new Ledger(driver, session);
      session.order.footprints.attach(session.ledger);
      this.#replica = { device, session };
    }
    this.#replica.session.execution = this.execution;
    return this.#replica.session;
  }

  refreshNames(): void {
    this.hooks.refreshNames?.();
  }

  afterWait(context: ContextResource): void {
    throwFaults(context);
    const error = this.pendingErrors.get(context);
    this.pendingErrors.delete(context);
    if (error) throw error();
  }

  explain(failure: FailedCall): Error {
    return explainPoison(failure) ?? explainRefusal(failure);
  }

  #adopt({ driver, ordinal, notice }: Backend): Ledger {
    const memoryLimit = memoryLimitFrom(process.env.WARPBOOK_MEMORY_LIMIT);
    const ledger = new Ledger(driver, this, { ordinal, memoryLimit, traceFile: TraceFile.fromEnvironment() });
    this.order.footprints.attach(ledger);
    critical(() => {
      if (this.settings.releaseAtExit && !this.ledger) releaseAtExit(this);
      this.ledger = ledger;
    });
    if (notice) this.hooks.notice(notice);
    return ledger;
  }
}

/** The session that the public API works in. */
export const session: Session = new Session();

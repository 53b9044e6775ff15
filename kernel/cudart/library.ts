// A shared library in the notebook's own process and session.
import { buildGlue, type HostBuild } from "../compiler/index.ts";
import { type ContextResource, release } from "../ledger/index.ts";
import { stubsFor } from "./calls/table.ts";
import { type Placing, SharedObject } from "./code/shared-object.ts";
import { majorOf } from "./code/support.ts";
import { glue } from "./glue/glue.ts";
import { loadObject } from "./load.ts";
import { Ending } from "./mistakes/ending.ts";
import { type Runtime, runtime as theRuntime } from "./runtime.ts";
import type { Job } from "./server/workers.ts";

/** A library whose calls of the CUDA runtime come to ours. Its functions run on another thread, so a crash ends only the call. */
export class TrackedLibrary {
  readonly #runtime: Runtime = theRuntime();
  readonly #object: SharedObject;

  /** `before` are libraries to load ahead of it. */
  constructor(build: HostBuild, path: string, placing: Required<Placing>, before: string[] = []) {
    this.#object = new SharedObject(build, placing);
    const entry = buildGlue("", [stubsFor(majorOf(build)), ...before, path]);
    this.#enter(`A static constructor of ${placing.library}`, undefined, () =>
      loadObject(this.#runtime, this.#object, path, entry),
    );
  }

  /** The address of one of its functions, or 0. */
  symbol(name: string): number {
    return Number(glue().symbol(this.#object.handle, name));
  }

  /**
   * Calls a function in `context`, and gives the bits of its result. With `waits`, its work is over by then. Throws what its kernels were found to do wrong
   * while it ran, or else a `ProgramError` if it crashed or called `exit`.
   */
  call(name: string, job: Job, context: ContextResource, waits: boolean): bigint {
    const runtime = this.#runtime;
    const { server, sharesDevice, ledger } = runtime;
    const finish = (): void => {
      if (!waits || !context.alive) return;
      context.drain();
      if (sharesDevice || ledger.poison) ledger.call(context, "cuCtxSynchronize");
      runtime.faults.gather(context);
    };
    return this.#enter(
      name,
      context,
      () => server.run(job, sharesDevice ? context.handle : undefined),
      finish,
    );
  }

  /** Runs its static destructors, and releases all that it still holds. */
  dispose(): void {
    const { warnings, session } = this.#runtime;
    const object = this.#object;
    try {
      // After a reset they free what is gone, which is not their mistake.
      warnings.muted(() =>
        this.#enter(`A static destructor of ${object.library}`, undefined, () =>
          this.#runtime.server.run({ fn: glue().finish, args: [object.handle] }),
        ),
      );
    } catch (error) {
      session.hooks.notice(String(error));
    }
    const resources = [...object.resources];
    this.#runtime.release(resources, `a cell that replaced \`${object.library}\``, () =>
      release(resources, "driver"),
    );
  }

  #enter<Result>(
    subject: string,
    context: ContextResource | undefined,
    step: () => Result,
    finish?: () => void,
  ): Result {
    const runtime = this.#runtime;
    const { server, scheduler, session, warnings, faults, captures } = runtime;
    runtime.home = context ?? session.ledger?.contexts.peek();
    server.mainThread.device = undefined;
    let returned = false;
    const leave = (): void => {
      if (!returned) {
        server.abandonJob();
        runtime.watch.endHolds();
        scheduler.abandon();
        for (const capture of captures) captures.end(capture);
      }
      warnings.flush();
    };
    const run = (): Result => {
      faults.take();
      const result = step();
      // Nothing is served between calls, so no work may stay behind a host function.
      scheduler.flush();
      server.serveUntil(() => !scheduler.hasBacklog);
      returned = true;
      finish?.();
      return result;
    };
    try {
      const result = session.unwind.protect(run, leave);
      const fault = faults.take();
      if (fault) throw fault;
      return result;
    } catch (error) {
      throw error instanceof Ending ? (faults.take() ?? error.toError(subject)) : error;
    }
  }
}

import type { Signature } from "../../compiler/index.ts";
import type { ContextResource, Queue } from "../../ledger/index.ts";
import {
  canReach,
  implicitQueue,
  LoadedKernel,
  type ObjectCode,
  requireReach,
  session,
} from "../../runtime/index.ts";
import { Arguments } from "./arguments.ts";
import { type LaunchConfig, LaunchRequest } from "./config.ts";
import type { DeclaredTypes } from "./struct-sizes.ts";

/** Takes one kernel's launches from what the user typed to a stream. This is the hot path: it reuses all that it needs. */
export class Launcher {
  readonly args: Arguments;
  readonly request = new LaunchRequest();
  readonly #code: ObjectCode;
  readonly #signature: Signature;
  #loaded: LoadedKernel[] = [];

  constructor(code: ObjectCode, signature: Signature, declaredTypes?: DeclaredTypes) {
    this.#code = code;
    this.#signature = signature;
    this.args = new Arguments(signature, declaredTypes);
  }

  launch(config: LaunchConfig, args: readonly unknown[]): void {
    const queue = this.prepare(config, args);
    const { settings } = session;
    const { checks } = this.request;
    this.enqueue(queue, checks === undefined ? settings.checks : checks || settings.insistOnChecks);
  }

  /** Checks and converts everything that the user gave, and says which stream the launch goes to. */
  prepare(config: LaunchConfig, args: readonly unknown[]): Queue {
    this.request.read(config);
    this.args.write(args);
    const given = this.request.queue;
    const context = given === undefined ? session.open().contexts.peek() : given.context;
    if (context !== undefined && this.#allBelongTo(context)) return given ?? implicitQueue(context);
    return this.#crossContexts(given, context);
  }

  /** A checked launch in the context of another session, which has all of the arguments. */
  launchIn(context: ContextResource, config: LaunchConfig, args: readonly unknown[]): void {
    this.request.read(config);
    this.args.write(args);
    this.enqueue(context.defaultQueue, true);
  }

  /** Launches what was last prepared. */
  enqueue(queue: Queue, checks: boolean, mirrors: boolean = true): void {
    if (!this.request.empty) this.loadedIn(queue.context).launch(queue, this.request, checks, mirrors);
  }

  loadedIn(context: ContextResource): LoadedKernel {
    const loaded = this.#loaded;
    for (let index = 0; index < loaded.length; index++) {
      if (loaded[index].context === context && loaded[index].alive) return loaded[index];
    }
    const kernel = new LoadedKernel(this.#code, this.#signature, this.args, context);
    this.#loaded = [kernel, ...loaded.filter(({ alive }) => alive)];
    return kernel;
  }

  #allBelongTo(context: ContextResource): boolean {
    const { references } = this.args;
    for (let index = 0; index < references.length; index++) {
      const { resource } = references[index];
      if (resource !== undefined && resource.context !== context) return false;
    }
    return true;
  }

  /** With no stream, the launch follows its arguments to their context where the current one cannot reach them. */
  #crossContexts(given: Queue | undefined, current: ContextResource | undefined): Queue {
    given?.touch();
    const resources = this.args.references.flatMap(({ resource }) => resource ?? []);
    for (const resource of resources) resource.touch();
    const homes = given || current?.capturing ? [] : resources.map(({ context }) => context);
    const candidates = current ? [current, ...homes] : homes;
    const context =
      candidates.find((candidate) => resources.every((resource) => canReach(candidate, resource))) ??
      candidates[0] ??
      session.open().contexts.current();
    for (const resource of resources) {
      requireReach(context, resource, this.#signature.name, "cuLaunchKernel");
      // Default streams of two contexts are not ordered with each other.
      for (const queue of resource.busyQueues()) if (queue.context !== context) queue.drain();
    }
    return given ?? implicitQueue(context);
  }
}

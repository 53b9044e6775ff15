import { promiseHooks } from "node:v8";
import { type Resource, release } from "../../ledger/index.ts";
import { critical } from "../../support/critical.ts";
import type { Session } from "./session.ts";

/** What one `cuda.scope` has made so far. */
export class Scope {
  readonly parent: Scope | undefined;
  resources: Resource[] = [];
  open = true;
  #pruneAt = 1024;

  constructor(parent: Scope | undefined) {
    this.parent = parent;
  }

  add(resource: Resource): void {
    if (!this.open) {
      this.parent?.add(resource);
      return;
    }
    if (this.resources.push(resource) < this.#pruneAt) return;
    this.resources = this.resources.filter((made) => made.alive);
    this.#pruneAt = 2 * this.resources.length + 1024;
  }
}

/** A session's open scopes. */
export class Scopes {
  /** Takes what is made now. */
  current: Scope | undefined = undefined;
  readonly #session: Session;
  /** Each with what closes it after an interrupt. */
  readonly #open = new Map<Scope, (idle: boolean) => void>();
  readonly #ofPromise = new WeakMap<Promise<unknown>, Scope>();
  #stopFollowing: (() => void) | undefined;

  constructor(session: Session) {
    this.#session = session;
  }

  open(): Scope {
    const scope = new Scope(this.current);
    const abandon = (idle: boolean): void => {
      const made = this.close(scope, new Set());
      if (idle) release(made, "scope");
    };
    return critical(() => {
      this.#stopFollowing ??= this.#followPromises();
      this.#open.set(scope, abandon);
      this.#session.unwind.push(abandon, this.#session.execution);
      this.current = scope;
      return scope;
    });
  }

  /** Hands what is `kept`, and what that needs, on to the enclosing scope, and gives the rest to release. */
  close(scope: Scope, kept: Set<Resource>): Resource[] {
    for (const resource of kept) for (const needed of [resource.context, ...resource.needs]) kept.add(needed);
    return critical(() => {
      const made = scope.resources.splice(0);
      const abandon = this.#open.get(scope);
      if (abandon) this.#session.unwind.remove(abandon);
      scope.open = false;
      this.#open.delete(scope);
      for (const resource of made) if (kept.has(resource)) scope.parent?.add(resource);
      if (this.#open.size === 0) {
        this.#stopFollowing?.();
        this.#stopFollowing = this.current = undefined;
      }
      return made.filter((resource) => !kept.has(resource));
    });
  }

  /**
   * Carries the current scope across awaits, so that scopes that run side by side keep their own.
   * AsyncLocalStorage would do that too, but on Node 20 an interrupt then crashes the process.
   */
  #followPromises(): () => void {
    const outer: (Scope | undefined)[] = [];
    return promiseHooks.createHook({
      init: (promise) => {
        if (this.current) this.#ofPromise.set(promise, this.current);
      },
      before: (promise) => {
        outer.push(this.current);
        this.current = this.#ofPromise.get(promise);
      },
      after: () => {
        this.current = outer.pop();
      },
    }) as () => void;
  }
}

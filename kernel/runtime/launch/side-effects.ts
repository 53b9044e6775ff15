import type { ContextResource, Queue } from "../../ledger/index.ts";
import type { KernelPlan } from "../../ptx/index.ts";
import { Monitor } from "../checks/monitor.ts";
import type { ParameterBlock, Reference } from "./parameters.ts";

/** What a kernel's launches may do that later checked launches must allow for. Without a plan, that is anything. */
export class SideEffects {
  readonly #context: ContextResource;
  /** Undefined if that is not known. */
  readonly #usesHeap: boolean | undefined;
  /** The arguments that it may leave in memory. */
  readonly #escaping: Reference[];

  constructor(context: ContextResource, plan: KernelPlan | undefined, { references }: ParameterBlock) {
    this.#context = context;
    this.#usesHeap = plan && plan.heap !== undefined;
    this.#escaping = references.filter(({ offset }) => !plan?.confined.includes(offset));
  }

  /** Call once the arguments are written, and before a checked entry is prepared. */
  note(queue: Queue, checked: boolean): void {
    const escaping = this.#escaping;
    for (let index = 0; index < escaping.length; index++) {
      const { resource } = escaping[index];
      if (resource !== undefined) resource.stored = true;
    }
    if (checked || this.#usesHeap === false) return;
    if (queue.capture === undefined) this.#useHeap();
    else queue.capture.onReplay.push(this.#useHeap);
  }

  readonly #useHeap = (): void => {
    // Few cubins use the heap, so one counts only where checked kernels do too.
    if (this.#usesHeap ?? Monitor.peek(this.#context)?.heap.hasIndex)
      Monitor.expectUncheckedHeapUse(this.#context);
  };
}

import { type ContextResource, type MemoryTrait, Resource, release } from "../../ledger/index.ts";
import { freeDeviceMemory, makingRoom } from "./device.ts";
import type { Layout } from "./layout.ts";
import { checkCeiling } from "./limit.ts";

const SMALLEST_BLOCK = 512;
const POOLED: readonly MemoryTrait[] = ["pooled"];
const POOLED_PITCHED: readonly MemoryTrait[] = ["pooled", "pitched"];

/** Eight sizes to each doubling, so that near sizes share blocks and at most an eighth is wasted. */
function blockSize(bytes: number): number {
  const step = bytes <= 8 * SMALLEST_BLOCK ? SMALLEST_BLOCK : 2 ** (Math.ceil(Math.log2(bytes)) - 4);
  return Math.max(Math.ceil(bytes / step), 1) * step;
}

export function createPoolResource(context: ContextResource, name: string | undefined): PoolResource {
  const { ledger } = context;
  return ledger.enter(new PoolResource(ledger, context, { kind: "pool", name, destroy: () => {} }), () => 0n);
}

/** A caching allocator: driver allocations, called blocks, that are lent to one array after another. */
export class PoolResource extends Resource {
  readonly #idle = new Map<number, Resource[]>();

  get idle(): Resource[] {
    return [...this.#idle.values()].flat().filter((block) => block.alive);
  }

  /** An array's resource over an idle block, or over a new one. */
  lend(contents: Layout, pitched: boolean, name: string | undefined): Resource {
    this.touch();
    const bytes = contents.extent;
    const idle = this.#idleOfSize(blockSize(bytes));
    if (idle.length === 0) makingRoom(this.context, () => this.#grow(blockSize(bytes)));
    const block = idle[idle.length - 1];
    const traits = pitched ? POOLED_PITCHED : POOLED;
    const spec = {
      kind: "device",
      name,
      bytes,
      contents,
      traits,
      needs: [block],
      destroy: this.#takeBack,
    } as const;
    return this.context.acquire(spec, (array) => {
      idle.pop();
      array.address = block.address;
      moveUses(block, array);
      array.inherited = true;
      // The last holder's unfinished work must still find what it wrote.
      const { analysis } = this.ledger.driver;
      if (analysis && block.busyQueues().length === 0) analysis.markUninitialized(block.address, block.bytes);
      return block.address;
    });
  }

  /** Frees the idle blocks, and says whether there were any. */
  trim(): boolean {
    const { idle } = this;
    release(idle, "dispose");
    return idle.length > 0;
  }

  readonly #takeBack = (array: Resource): void => {
    const [block] = array.needs;
    moveUses(array, block);
    this.#idleOfSize(block.bytes).push(block);
  };

  #idleOfSize(bytes: number): Resource[] {
    const idle = this.#idle.get(bytes) ?? [];
    if (idle.length === 0) this.#idle.set(bytes, idle);
    return idle;
  }

  #grow(bytes: number): Resource {
    const idle = this.#idleOfSize(bytes);
    const destroy = (block: Resource): void => {
      idle.splice(idle.lastIndexOf(block), 1);
      freeDeviceMemory(block);
    };
    return this.context.acquire({ kind: "block", bytes, needs: [this], destroy }, (block) => {
      checkCeiling(block, "cuMemAlloc");
      block.address = this.ledger.call(block, "cuMemAlloc", bytes);
      idle.push(block);
      return block.address;
    });
  }
}

/** A block carries its unfinished work from one array to the next. */
function moveUses(from: Resource, to: Resource): void {
  to.queue = from.queue;
  to.ticket = from.ticket;
  to.otherUses = from.otherUses;
}

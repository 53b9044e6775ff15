import type { Queue, Resource } from "../../ledger/index.ts";
import { describe, type Fate, formatContents, LifetimeError, lifetimeError } from "../../ledger/index.ts";
import type { ElementType, Layout } from "./layout.ts";

/** The memory that one array or view covers. Nothing here counts as a read of a raw `.address`. */
export class Region<Type extends ElementType = ElementType> {
  /** The allocation; for a module's variable, the module. */
  readonly resource: Resource;
  readonly layout: Layout<Type>;
  /** Bytes from the start of the allocation. */
  readonly offset: number;
  /** Where kernels find it. 0 for an empty array, and for pinned memory that is not mapped. */
  readonly address: bigint;
  /** A module variable's name. */
  readonly symbol: string | undefined;
  /** For registered memory: the user's typed array, over the whole allocation. */
  readonly registered: Uint8Array | undefined;
  /** Set when a view has been disposed of on its own. */
  fate: Fate | undefined = undefined;

  constructor(
    resource: Resource,
    layout: Layout<Type>,
    address: bigint,
    more?: { offset?: number; symbol?: string },
  ) {
    this.resource = resource;
    this.layout = layout;
    this.address = address;
    this.offset = more?.offset ?? 0;
    this.symbol = more?.symbol;
    this.registered = resource.registered;
  }

  get onHost(): boolean {
    return this.resource.kind === "pinned";
  }

  /** Whether a kernel can be given it. */
  get mapped(): boolean {
    return !this.onHost || this.resource.traits.includes("mapped");
  }

  /** Throws `LifetimeError` if it has been released. */
  touch(): void {
    if (this.fate !== undefined)
      throw lifetimeError(this.resource, this.fate, `A view of ${this.describe()}`);
    this.resource.touch();
    if (this.registered !== undefined && this.registered.byteLength < this.resource.bytes) {
      throw new LifetimeError(
        `${this.describe()} cannot be used: the typed array that it registered has been detached or transferred`,
        this.resource.createdIn.count,
      );
    }
  }

  /** As `touch`, and holds it until the next work on `queue` ends. It allocates nothing. */
  use(queue: Queue): void {
    if (this.fate !== undefined || this.registered !== undefined) this.touch();
    queue.use(this.resource);
  }

  /** `` `flow` (64 × float32, from cell 3) ``, which is about the whole allocation. */
  describe(): string {
    return this.symbol === undefined
      ? describe(this.resource)
      : `\`${this.symbol}\` (${formatContents(this.layout)})`;
  }

  /** Another look at the same memory, `offset` bytes further on. */
  slice<Other extends ElementType>(layout: Layout<Other>, offset: number = 0): Region<Other> {
    const { resource, symbol } = this;
    const address = this.address === 0n ? 0n : this.address + BigInt(offset);
    return new Region(resource, layout, address, { offset: this.offset + offset, symbol });
  }
}

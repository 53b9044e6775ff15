import type { Compilation, Image, Source } from "../../compiler/index.ts";
import { type ContextResource, type DeviceFacts, LifetimeError, release } from "../../ledger/index.ts";
import type { HostCode } from "../checks/host-code.ts";
import { LoadedModule, loadCubinOrPtx, type Settings } from "./loaded-module.ts";
import { targetOf } from "./target.ts";

/** What object code was compiled from. */
export interface Origin {
  source: Source;
  /** For a specialization, such as `reduce<float, 256>`. */
  expression?: string;
}

/**
 * What one driver module is made from. It belongs to no context: it is loaded into each one that needs it,
 * again after a reset, and unloaded when nothing can reach it.
 */
export class ObjectCode {
  readonly compilation: Compilation;
  /** The execution count of the cell that has its source; 0 outside a notebook. */
  readonly cell: number;
  /** For a specialization, or a source that was compiled again: the code whose variables it shares. */
  readonly base: ObjectCode | undefined;
  /** Undefined for code that came as PTX or a cubin. */
  origin: Origin | undefined = undefined;
  /** For code that a C++ program or library brought along. */
  host: HostCode | undefined = undefined;
  readonly settings: Settings = new Map();
  /** What has been said of it already. */
  readonly notices = new Set<string>();
  /** The execution count of the cell that disposed of it. */
  disposedIn: number | undefined = undefined;
  readonly #build: (device: DeviceFacts) => Image;
  readonly #images = new Map<string, Image>();
  readonly #loaded = new Map<ContextResource, LoadedModule>();

  constructor(
    compilation: Compilation,
    build: (device: DeviceFacts) => Image,
    cell: number,
    base?: ObjectCode,
  ) {
    this.compilation = compilation;
    this.#build = build;
    this.base = base;
    this.cell = base?.cell ?? cell;
  }

  get name(): string {
    const names = [
      ...new Set(
        [...this.compilation.kernels, ...(this.base ? [] : this.compilation.templates)].map(
          ({ name }) => name,
        ),
      ),
    ];
    return (names.length > 3 ? [...names.slice(0, 3), "…"] : names).join(", ") || "no kernels";
  }

  /** Its bases, outermost first, and then itself. Between them they have every variable that its kernels use. */
  get lineage(): ObjectCode[] {
    return [...(this.base?.lineage ?? []), this];
  }

  imageFor(device: DeviceFacts): Image {
    const key = JSON.stringify(targetOf(device));
    const image = this.#images.get(key) ?? this.#build(device);
    this.#images.set(key, image);
    return image;
  }

  loadedIn(context: ContextResource): LoadedModule {
    const known = this.#loaded.get(context);
    if (known?.alive) return known;
    this.requireAlive();
    for (const [other, { alive }] of this.#loaded) if (!alive) this.#loaded.delete(other);
    const loaded = this.#load(context);
    this.#loaded.set(context, loaded);
    return loaded;
  }

  get loaded(): LoadedModule[] {
    return [...this.#loaded.values()];
  }

  requireAlive(): void {
    const { cell, disposedIn } = this.base ?? this;
    if (disposedIn === undefined) return;
    const cells =
      cell > 0
        ? `\n  It was made in cell ${cell} and disposed of in cell ${disposedIn}. Run cell ${cell} again.`
        : "";
    throw new LifetimeError(
      `The module of \`${this.name}\` was used after it was released${cells}`,
      cell,
      disposedIn,
    );
  }

  dispose(cell: number): void {
    this.disposedIn ??= cell;
    release(this.#loaded.values(), "dispose");
  }

  #load(context: ContextResource): LoadedModule {
    const { ledger, device } = context;
    const image = this.imageFor(device);
    ledger.idleDevice(device);
    const loaded = new LoadedModule(context, this.name, this.compilation.variables, image);
    ledger.enter(loaded, () => loadCubinOrPtx(loaded, image));
    loaded.owner = this;
    loaded.settings = this.settings;
    ledger.memoryVersion++;
    if (ledger.driver.simulated) return loaded;
    // The driver loads a function when it is first asked for, which would wait for running kernels. Now there are none.
    for (const { symbol } of this.compilation.kernels) {
      loaded.function(symbol);
      const { entry, proved } = image.plan?.kernels[symbol] ?? {};
      for (const name of [loaded.deferred ? undefined : entry, proved?.entry])
        if (name) loaded.function(name);
    }
    return loaded;
  }
}

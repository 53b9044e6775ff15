import type { Compilation, Image, MacroValue, Source, Target, Variable } from "../../compiler/index.ts";
import { type ContextResource, type DeviceFacts, LifetimeError, release } from "../../ledger/index.ts";
import type { HostCode } from "../checks/host-code.ts";
import { LoadedModule, loadCubinOrPtx, type Settings } from "./loaded-module.ts";
import { targetOf } from "./target.ts";

/** What object code was compiled from. */
export interface Origin {
  source: Source;
  /** For a specialization, such as `reduce<float, 256>`. */
  expression?: string;
  /** For a source with other values for its macros: `TILE = 32`. */
  label?: string;
  /** Those values, as `with` takes them. */
  macros?: ReadonlyMap<string, MacroValue>;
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
  /** What `compilation` was made for, if it has an `origin`. */
  target: Target | undefined = undefined;
  /** For code that a C++ program or library brought along. */
  host: HostCode | undefined = undefined;
  readonly settings: Settings = new Map();
  /** The variables that it does not share, although its base has some of their names. */
  readonly unshared = new Set<string>();
  /** Whether the user has been given an array over one of its variables, or of derived code. */
  variablesInUse = false;
  /** What has been said of it already. */
  readonly notices = new Set<string>();
  /** The execution count of the cell that disposed of it. */
  disposedIn: number | undefined = undefined;
  readonly #build: (device: DeviceFacts) => Image;
  readonly #images = new Map<string, Image>();
  readonly #loaded = new Map<ContextResource, LoadedModule>();
  /** The modules of the code that it is a base of, which end with it. */
  readonly #derived = new Set<LoadedModule>();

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
        [...this.compilation.kernels, ...(this.origin?.expression ? [] : this.compilation.templates)].map(
          ({ name }) => name,
        ),
      ),
    ];
    const kernels = (names.length > 3 ? [...names.slice(0, 3), "…"] : names).join(", ") || "no kernels";
    return this.origin?.label ? `${kernels} with ${this.origin.label}` : kernels;
  }

  /** Its bases, outermost first, and then itself. Between them they have every variable that its kernels use. */
  get lineage(): ObjectCode[] {
    return [...(this.base?.lineage ?? []), this];
  }

  /** The code that holds one of its variables: itself, or the outermost base that it shares the variable with. */
  homeOf({ name, bytes }: Variable): ObjectCode {
    const shared = this.base?.compilation.variables.find((one) => one.name === name && one.bytes === bytes);
    return shared && !this.unshared.has(name) ? (this.base as ObjectCode).homeOf(shared) : this;
  }

  get disposed(): boolean {
    return this.lineage.some(({ disposedIn }) => disposedIn !== undefined);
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
    for (const base of this.base?.lineage ?? []) base.#adopt(loaded);
    return loaded;
  }

  get loaded(): LoadedModule[] {
    return [...this.#loaded.values()];
  }

  requireAlive(): void {
    const { cell, disposedIn } = this.lineage.find(({ disposed }) => disposed) ?? this;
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
    release([...this.#loaded.values(), ...this.#derived], "dispose");
  }

  /**
   * Unloads it until it is next needed, which resets its own variables. It says false, and stays, while the user
   * holds one of those, or a graph may need it.
   */
  unload(): boolean {
    const modules = [...this.#loaded.values(), ...this.#derived];
    const isNeeded = ({ alive, dependents, context }: LoadedModule): boolean =>
      alive && (Boolean(dependents?.size) || context.capturing !== undefined);
    if (this.variablesInUse || modules.some(isNeeded)) return false;
    release(modules, "unreachable");
    return true;
  }

  #adopt(loaded: LoadedModule): void {
    for (const other of this.#derived) if (!other.alive) this.#derived.delete(other);
    this.#derived.add(loaded);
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

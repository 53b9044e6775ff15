import type { Footprint } from "../../driver/index.ts";
import type { Ledger } from "../../ledger/index.ts";
import { Monitor } from "../checks/monitor.ts";
import type { Operation } from "./operation.ts";
import { sampleFootprint } from "./samples.ts";

/** Past either, the oldest are forgotten, which can only hide a mistake. A page takes half a kilobyte. */
const MOST = { launches: 1024, pages: 200_000 };

function pagesOf({ reaches }: Footprint): number {
  return [...reaches.values()].reduce((sum, { bytes }) => sum + bytes.pages.size, 0);
}

/** Whether work that is queued later could race with a launch that starts now: not if the program is waiting for it. */
function mayBeMet({ contexts }: Ledger, stream: bigint): boolean {
  const queues = [...contexts.all].flatMap((context) => [...context.queues]);
  if (contexts.all.size === 1 && queues.every(({ internal }) => internal)) return false;
  return queues.some(
    ({ handle, busy, awaited, completed }) => handle === stream && busy && awaited <= completed,
  );
}

/** What launches read and wrote: all of it on the simulator, and a sample on a GPU. */
export class Footprints {
  readonly #traced = new Map<number, Footprint>();
  readonly #asked = new Set<number>();
  #sampled = new WeakMap<Operation, Footprint | undefined>();
  #pages = 0;

  /** From now on, a simulator traces the launches that later work could meet, and those that were asked for. */
  attach(ledger: Ledger): void {
    const { analysis } = ledger.driver;
    if (!analysis) return;
    analysis.traceFootprint = (fn, parameters, stream) => {
      const exposed = mayBeMet(ledger, stream);
      if (!exposed && this.#asked.size === 0) return undefined;
      const launch = Monitor.kernelWith(ledger, fn)?.launchOf(parameters);
      if (launch === undefined || !(this.#asked.delete(launch) || exposed)) return undefined;
      return (footprint) => this.#keep(launch, footprint);
    };
  }

  /** Call before the launch runs. */
  ask({ kernel, launch }: Operation): void {
    if (kernel?.module.ledger.driver.analysis && this.#asked.size < MOST.launches) this.#asked.add(launch);
  }

  readonly of = (launch: Operation): Footprint | undefined => {
    if (launch.kernel?.module.ledger.driver.analysis) return this.#traced.get(launch.launch);
    launch.kept = true;
    if (!this.#sampled.has(launch)) this.#sampled.set(launch, sampleFootprint(launch));
    return this.#sampled.get(launch);
  };

  get empty(): boolean {
    return this.#traced.size + this.#asked.size === 0;
  }

  clear(): void {
    this.#traced.clear();
    this.#asked.clear();
    this.#sampled = new WeakMap();
    this.#pages = 0;
  }

  #keep(launch: number, footprint: Footprint): void {
    this.#drop(launch);
    this.#traced.set(launch, footprint);
    this.#pages += pagesOf(footprint);
    for (const oldest of this.#traced.keys()) {
      if (this.#traced.size <= MOST.launches && this.#pages <= MOST.pages) break;
      this.#drop(oldest);
    }
  }

  #drop(launch: number): void {
    const known = this.#traced.get(launch);
    if (known) this.#pages -= pagesOf(known);
    this.#traced.delete(launch);
  }
}

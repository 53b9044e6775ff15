import type { Footprint } from "../../driver/index.ts";
import type { ObservedLaunch } from "../engine/observer.ts";
import type { DeviceFault } from "../engine/types.ts";
import { FootprintCollector } from "./footprint.ts";
import { Observation } from "./observation.ts";

/** An observation that also collects the launch's footprint. */
export class TracedObservation extends Observation {
  readonly #deliver: (footprint: Footprint) => void;
  #collector: FootprintCollector | undefined;

  constructor(
    setting: ConstructorParameters<typeof Observation>[0],
    deliver: (footprint: Footprint) => void,
  ) {
    super(setting);
    this.#deliver = deliver;
  }

  override begin(launch: ObservedLaunch): void {
    super.begin(launch);
    this.#collector = new FootprintCollector(launch.sites);
  }

  override records(slot: number, warp: number, words: Int32Array, length: number): void {
    this.#collector?.follow(words, length);
    super.records(slot, warp, words, length);
  }

  override finish(fault?: DeviceFault): boolean {
    if (this.#collector) this.#deliver(this.#collector.finish());
    return super.finish(fault);
  }
}

import type { Footprint } from "../../driver/index.ts";
import type { ObservedLaunch } from "../engine/observer.ts";
import type { DeviceFault } from "../engine/types.ts";
import { Observation } from "./observation.ts";
import { Tracer } from "./tracer.ts";

/** An observation that also collects the launch's footprint. */
export class TracedObservation extends Observation {
  readonly #deliver: (footprint: Footprint) => void;
  #tracer: Tracer | undefined;

  constructor(
    setting: ConstructorParameters<typeof Observation>[0],
    deliver: (footprint: Footprint) => void,
  ) {
    super(setting);
    this.#deliver = deliver;
  }

  override begin(launch: ObservedLaunch): void {
    super.begin(launch);
    this.#tracer = new Tracer(launch.sites);
  }

  override records(slot: number, warp: number, words: Int32Array, length: number): void {
    this.#tracer?.follow(words, length);
    super.records(slot, warp, words, length);
  }

  override finish(fault?: DeviceFault): boolean {
    if (this.#tracer) this.#deliver(this.#tracer.finish());
    return super.finish(fault);
  }
}

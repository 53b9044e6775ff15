import { RESULT_CODES } from "../../driver/index.ts";
import type { ContextResource } from "../../ledger/index.ts";
import { type Geometry, launchRefusal } from "../../runtime/index.ts";
import { formatBytes, formatCount } from "../../support/format.ts";
import type { Call } from "../call.ts";
import type { DeviceFunction } from "../code/function.ts";
import type { Site } from "../code/sites.ts";
import { ERROR_CODES } from "../error-codes.ts";
import { invalid, Refusal } from "../refusal.ts";
import type { Runtime } from "../runtime.ts";
import { NODE_TYPE, type Operation } from "./operation.ts";
import type { Stream } from "./streams.ts";

/** A kernel with its configuration and its arguments. Making one refuses what the driver would. */
export class Launch implements Operation {
  readonly type = NODE_TYPE.kernel;
  readonly site: Site;
  readonly function: DeviceFunction;
  readonly geometry: Geometry;
  /** At first the kernel's own block, which its next launch overwrites. */
  args: Int32Array;
  readonly #runtime: Runtime;
  #kept = false;

  constructor(
    call: Call,
    context: ContextResource,
    kernel: DeviceFunction,
    geometry: Geometry,
    args: number,
  ) {
    this.#runtime = call.runtime;
    this.site = call.site;
    this.function = kernel;
    this.geometry = geometry;
    const loaded = this.function.in(context);
    const { plain } = loaded.kernel;
    if (plain.admit(geometry)) {
      const [result, problem, remedy] = launchRefusal(geometry, plain, "cpp") ?? [
        "CUDA_ERROR_UNKNOWN",
        "",
        "",
      ];
      // CUDA 13 passes on the driver's code, where 12 had one of its own for the grid and the block.
      const isShape =
        result === "CUDA_ERROR_INVALID_VALUE" && !/shared memory|__launch_bounds__/.test(problem);
      throw new Refusal(
        isShape && call.toolkit < 13 ? ERROR_CODES.InvalidConfiguration : RESULT_CODES[result],
        problem,
        [remedy],
      );
    }
    const limit = geometry.sharedBytes > 0 ? this.function.sharedLimit(plain) : 0;
    if (geometry.sharedBytes > limit) {
      invalid(
        `it asks for ${formatCount(geometry.sharedBytes)} bytes of dynamic shared memory, and the kernel may have ${formatCount(limit)}`,
        `cudaFuncSetAttribute with cudaFuncAttributeMaxDynamicSharedMemorySize allows up to ${formatBytes(plain.maxDynamicSharedBytes)}.`,
      );
    }
    loaded.pack(args);
    this.args = loaded.args;
  }

  keep(): void {
    if (this.#kept) return;
    this.args = this.args.slice();
    this.#kept = true;
  }

  run({ queue }: Stream): void {
    const runtime = this.#runtime;
    const loaded = this.function.in(queue.context);
    const { session } = runtime;
    const before = session.launches;
    if (this.args !== loaded.args) loaded.args.set(this.args);
    const { movedBack } = this.site;
    for (const binder of loaded.binders)
      binder.bind(runtime, loaded.args, movedBack?.[binder.parameter] === true);
    runtime.beforeLaunch?.(this, queue.context);
    loaded.kernel.launch(queue, this.geometry, runtime.checks);
    if (session.launches !== before) this.function.fatbin.object.noteLaunch(session.launches, this.site);
    runtime.observer?.launched();
  }
}

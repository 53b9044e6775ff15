import type { AccessCounts } from "../analysis/report.ts";
import type { LaunchConfig } from "../kernels/config.ts";
import type { Kernel, KernelAttributes } from "../kernels/kernel.ts";
import type { Choices, Combination } from "./options.ts";

/** At which step a combination was given up. */
export type TuningFailure = "compile" | "arguments" | "fit" | "fault" | "check";

/** What became of one combination. */
export interface TuningRow<Given extends Choices = Choices> {
  parameters: Combination<Given>;
  /** Without checks. `NaN` if it failed, and on the simulator. */
  medianMs: number;
  /** If it failed: the whole message of what was thrown. */
  error?: string;
  /** If it failed: whether it did not compile, was given bad arguments, did not fit the device, faulted or failed `check`. */
  failure?: TuningFailure;
  /** The first warning about its launch, if there was one. */
  warning?: string;
  /** Its registers and memory, if it compiled. */
  attributes?: KernelAttributes;
  /** On the simulator: the totals of `kernel.analyze`. */
  counts?: AccessCounts;
  /** The kernel with these values, ready to launch. */
  readonly kernel: Kernel;
  /** What `config` gave for these values. */
  readonly config: LaunchConfig;
}

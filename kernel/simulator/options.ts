import type { KernelUsage } from "./objects.ts";
import type { DeviceProfile } from "./profiles/profile.ts";

export interface LaunchProgress {
  /** The entry's name in the PTX. */
  entry: string;
  blocksDone: number;
  blocks: number;
  /** True in the last report on a launch, however it ended. */
  ended: boolean;
}

export interface SimulatorOptions {
  /** An H200 by default. */
  profile?: DeviceProfile;
  /** Overrides the profile's count. The devices divide the simulator's capacity between them. */
  devices?: number;
  /**
   * What the real assembler makes of a module, by entry. It is asked only when a register count
   * matters. Without it, kernels report 0 registers and no launch fails for want of them.
   */
  assemble?: (ptx: string) => Record<string, KernelUsage> | undefined;
  /** Told after each slice of a launch that takes more than one. */
  onProgress?: (progress: LaunchProgress) => void;
  /** Receives `printf` and failed asserts. By default they go to descriptors 1 and 2, as from a GPU. */
  print?: (text: string, stream: "stdout" | "stderr") => void;
  /** While it gives true, that text is dropped. */
  isMuted?: () => boolean;
}

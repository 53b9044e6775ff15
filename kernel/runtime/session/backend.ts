import { simulatedUsage } from "../../compiler/index.ts";
import { CudaError, type Driver, openNativeDriver } from "../../driver/index.ts";
import { createSimulator, type DeviceProfile, loadProfile, profileOf } from "../../simulator/index.ts";
import { PROFILE_LIST } from "../../support/profile-names.ts";
import { show } from "../../support/validate.ts";
import { OLDEST_CAPABILITY } from "../modules/target.ts";
import type { Hooks } from "./session.ts";

export interface Backend {
  driver: Driver;
  ordinal: number;
  /** For the user, when the choice was made for them. */
  notice?: string;
}

/** A new simulated device, by default an H200. */
export function openSimulator(
  hooks: Hooks,
  profile: DeviceProfile = loadProfile("h200"),
  isMuted?: () => boolean,
): Driver {
  const { COMPUTE_CAPABILITY_MAJOR: major = 0, COMPUTE_CAPABILITY_MINOR: minor = 0 } = profile.attributes;
  const capability = Math.max(major * 10 + minor, OLDEST_CAPABILITY);
  return createSimulator({
    profile,
    isMuted,
    assemble: (ptx) => simulatedUsage(ptx, capability),
    onProgress: (progress) => hooks.progress?.(progress),
  });
}

/** A new simulator with one device, which has the limits of this one and all the memory that there can be. */
export function openReplica(driver: Driver, ordinal: number, hooks: Hooks, isMuted: () => boolean): Driver {
  return openSimulator(
    hooks,
    { ...profileOf(driver, ordinal), memoryBytes: Number.MAX_SAFE_INTEGER },
    isMuted,
  );
}

/** With the hooks for one, a simulator stands in for a GPU that is absent. */
function openGpu(ordinal: number, orSimulate?: Hooks): Backend {
  const state = openNativeDriver();
  if (state.status === "ready") {
    const count = state.driver.cuDeviceGetCount();
    if (ordinal < count) return { driver: state.driver, ordinal };
    const known = count === 1 ? "only gpu:0" : `gpu:0 to gpu:${count - 1}`;
    throw new CudaError(
      "CUDA_ERROR_INVALID_DEVICE",
      "cuDeviceGet",
      `There is no gpu:${ordinal}: this machine has ${known}`,
    );
  }
  if (state.status === "absent" && orSimulate) {
    return {
      driver: openSimulator(orSimulate),
      ordinal,
      notice: `Warpbook is using its simulator, because ${state.reason}.`,
    };
  }
  throw new CudaError(
    state.status === "absent" ? "CUDA_ERROR_NO_DEVICE" : "CUDA_ERROR_NOT_INITIALIZED",
    "cuInit",
    `No GPU can be used: ${state.reason}\n` +
      "  `warpbook doctor` says more. To go on without one, choose the device `sim`, with %device or WARPBOOK_DEVICE.",
  );
}

const FORMS: [RegExp, (detail: string | undefined, hooks: Hooks) => Backend][] = [
  [/^auto$/i, (_, hooks) => openGpu(0, hooks)],
  [/^gpu(?::(\d+))?$/i, (ordinal) => openGpu(Number(ordinal ?? 0))],
  [
    /^sim(?::(.+))?$/i,
    (profile, hooks) => ({ driver: openSimulator(hooks, loadProfile(profile ?? "h200")), ordinal: 0 }),
  ],
];

/** Opens `auto`, `gpu`, `gpu:N`, `sim` or `sim:PROFILE`. `source` says where the choice came from. */
export function openBackend(choice: unknown, source: string, hooks: Hooks): Backend {
  for (const [form, open] of FORMS) {
    const match = typeof choice === "string" && form.exec(choice.trim());
    if (match) return open(match[1], hooks);
  }
  throw new TypeError(
    `${source} must be auto, gpu, gpu:N, sim or sim:PROFILE, but is ${show(choice)}\n` +
      `  A profile is a file, or one of ${PROFILE_LIST}.`,
  );
}

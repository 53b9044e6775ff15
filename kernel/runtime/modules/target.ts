import type { Target } from "../../compiler/index.ts";
import type { DeviceFacts } from "../../ledger/index.ts";

/** The oldest target that NVRTC 13 has, which the simulator's older profiles compile for. */
export const OLDEST_CAPABILITY = 75;

/** What to compile for, to run on a device. */
export function targetOf(device: DeviceFacts): Target {
  const { ledger, capability } = device;
  return ledger.driver.simulated
    ? { capability: Math.max(capability, OLDEST_CAPABILITY), simulated: true }
    : { capability, driverVersion: device.driverVersion };
}

import { session } from "../../runtime/index.ts";
import { show } from "../../support/validate.ts";

/**
 * Chooses the device: `auto`, `gpu`, `gpu:N`, `sim` or `sim:PROFILE`, where the profile is `h200`,
 * `tesla-c2050`, `gtx-260` or a file. Once resources exist, call `cuda.reset()` first.
 */
export function setDevice(device: string): void {
  session.setDevice(device);
}

/** Releases every resource and context, in order. Kernels stay usable: they load again when launched. */
export function reset(): void {
  session.reset();
}

/** Turns checks on or off for launches whose config does not say. They start on. */
export function setChecks(on: boolean): void {
  if (typeof on !== "boolean")
    throw new TypeError(`setChecks takes true or false, but was given ${show(on)}`);
  session.settings.checks = on;
}

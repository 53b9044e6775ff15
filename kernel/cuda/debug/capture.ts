import type { Signature } from "../../compiler/index.ts";
import { type CapturedLaunch, captureLaunch } from "../../debugger/index.ts";
import { type ObjectCode, refuseDuringCapture } from "../../runtime/index.ts";
import type { LaunchConfig } from "../kernels/config.ts";
import type { Launcher } from "../kernels/launcher.ts";

/** Copies a launch that would be accepted. */
export function capture(
  launcher: Launcher,
  signature: Signature,
  code: ObjectCode,
  config: LaunchConfig,
  args: readonly unknown[],
): CapturedLaunch {
  const { context } = launcher.prepare(config, args);
  const { request } = launcher;
  refuseDuringCapture(context, "debug()", "Move it out of capture().");
  context.wait();
  const refusal = request.empty ? undefined : launcher.loadedIn(context).plain.admit(request);
  if (refusal) throw refusal;
  return captureLaunch({ context, code, signature, geometry: request, args: launcher.args });
}

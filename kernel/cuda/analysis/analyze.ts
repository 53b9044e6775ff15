import type { Signature } from "../../compiler/index.ts";
import type { Measurement } from "../../driver/index.ts";
import type { Ledger } from "../../ledger/index.ts";
import {
  checkWritten,
  inReplica,
  KernelFault,
  type ObjectCode,
  refuseDuringCapture,
  session,
  sessionOf,
} from "../../runtime/index.ts";
import type { LaunchConfig } from "../kernels/config.ts";
import type { Launcher } from "../kernels/launcher.ts";
import { regionOf } from "../memory/array.ts";
import { useOf } from "../memory/convert.ts";
import { Copies } from "./copies.ts";
import { accessPattern } from "./pattern.ts";
import { KernelAnalysis } from "./report.ts";

/**
 * Runs a launch that would be accepted, but in a second session, on a simulator and on copies. `launches` says that
 * the launch itself comes next.
 */
export function analyze(
  launcher: Launcher,
  signature: Signature,
  code: ObjectCode,
  config: LaunchConfig,
  args: readonly unknown[],
  launches: boolean,
): KernelAnalysis {
  const { context } = launcher.prepare(config, args);
  refuseDuringCapture(context, "analyze()", "Move it out of capture().");
  // Before the launch itself, the wait is Warpbook's own, and must not hide a race with that work.
  if (!launches) context.wait();
  context.ledger.idleDevice(context.device);
  const { files } = code.compilation;
  return inReplica(session, context.device, "analysed", (replica) => {
    const copies = new Copies(context, replica, code, args);
    // Making the copies is not what wrote the arrays.
    sessionOf(replica).order.clear();
    const [measurement, fault] = measure(replica.ledger, () => {
      launcher.launchIn(replica, config, copies.args);
      replica.drain();
      for (const region of copies.args.flatMap((value) => regionOf(value) ?? []))
        checkWritten(useOf(region))();
      replica.wait();
    });
    if (launches) copies.foresee();
    const pattern = accessPattern(signature, files, measurement.touches, copies);
    return new KernelAnalysis(signature.name, files, measurement.lines, pattern, fault);
  });
}

function measure({ driver }: Ledger, launch: () => void): [Measurement, KernelFault | undefined] {
  let fault: KernelFault | undefined;
  const measurement = driver.analysis?.measure(() => {
    try {
      launch();
    } catch (error) {
      if (!(error instanceof KernelFault)) throw error;
      fault = error;
    }
  });
  return [measurement as Measurement, fault];
}

import type { Signature } from "../../compiler/index.ts";
import { CudaError, type Measurement } from "../../driver/index.ts";
import { type Ledger, release } from "../../ledger/index.ts";
import {
  checkWritten,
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

function clear(ledger: Ledger): void {
  ledger.driver.analysis?.cancelKernels();
  ledger.driver.analysis?.takeFindings();
  release([...ledger.contexts.all], "dispose");
}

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
  // The wait is Warpbook's own, so it must not hide a race of the launch with that work.
  if (launches) context.ledger.idleDevice(context.device);
  else context.wait();
  const ledger = session.replica(context.device).open();
  const { files } = code.compilation;
  const run = (): KernelAnalysis => {
    try {
      const replica = ledger.contexts.current();
      const copies = new Copies(context, replica, code.base ?? code, args);
      // Making the copies is not what wrote the arrays.
      sessionOf(replica).order.clear();
      const [measurement, fault] = measure(ledger, () => {
        launcher.launchIn(replica, config, copies.args);
        replica.drain();
        for (const region of copies.args.flatMap((value) => regionOf(value) ?? []))
          checkWritten(useOf(region))();
        replica.wait();
      });
      if (launches) copies.foresee();
      const pattern = accessPattern(signature, files, measurement.touches, copies);
      return new KernelAnalysis(signature.name, files, measurement.lines, pattern, fault);
    } catch (error) {
      throw ledger.poison ? withoutAlarm(ledger.poison.error) : error;
    }
  };
  return session.unwind.protect(run, () => clear(ledger));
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

/** The usual message would say that the process is ruined, and only the private simulator is. */
function withoutAlarm({ code, call, log }: CudaError): CudaError {
  const lines = [
    `The kernel faulted with ${code} while it was being analysed`,
    log,
    "It ran on copies, so nothing was lost.",
  ];
  return new CudaError(code, call, lines.filter(Boolean).join("\n  "), { log });
}

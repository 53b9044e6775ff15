import { basename } from "node:path";
import { type CallRecord, type Ledger, type ResourceRecord, SUCCESS, snapshotOf } from "../ledger/index.ts";
import { session, targetOf } from "../runtime/index.ts";
import { profileOf } from "../simulator/index.ts";
import { messageOf } from "../support/format.ts";
import { formatCudaVersion, loadedCudaLibraries } from "../support/machine.ts";
import { packageVersion } from "../support/paths.ts";
import { locateCompiler } from "../toolchain/index.ts";
import type { ProcessFacts, ReportedDevice, ReportedLedger } from "./report-record.ts";

const MOST = { live: 500, released: 50, calls: 200, devices: 8 };
/** Unless they fail, these would only crowd out the calls that matter. */
const ROUTINE = /^cu(DeviceGetAttribute|\w+Query)$/;

function deviceFacts({ driver, devices }: Ledger): ReportedDevice {
  const { name, ordinal } = session.device();
  const profile = profileOf(driver, ordinal);
  // Simulated devices share one memory, so a replay gets several only if the notebook looked at several.
  if (devices.size > 1) profile.devices = Math.min(driver.cuDeviceGetCount(), MOST.devices);
  return {
    name,
    simulated: driver.simulated,
    driver: formatCudaVersion(driver.cuDriverGetVersion()),
    profile,
  };
}

function ledgerFacts(ledger: Ledger): ReportedLedger {
  const { devices, contexts, resources } = snapshotOf(ledger);
  const where = (isAlive: boolean): ResourceRecord[] =>
    resources.filter(
      ({ internal, kind, released }) => !internal && kind !== "block" && !released === isAlive,
    );
  const live = where(true);
  const { poison } = ledger;
  return {
    devices,
    contexts,
    resources: [...live.slice(-MOST.live), ...where(false).slice(-MOST.released)].sort((a, b) => a.id - b.id),
    liveCount: live.length,
    liveBytes: live.reduce((sum, { bytes }) => sum + bytes, 0),
    poison: poison && {
      code: poison.error.code,
      cell: poison.cell,
      line: poison.line,
      suspects: [...new Set(poison.suspects.map(({ work }) => work.label))],
    },
  };
}

function recentCalls(ledger: Ledger): CallRecord[] {
  const isTelling = ({ call, result, internal }: CallRecord): boolean =>
    result === SUCCESS ? !internal && !ROUTINE.test(call) : result !== "CUDA_ERROR_NOT_READY";
  return ledger.trace.records().filter(isTelling).slice(-MOST.calls);
}

/**
 * What a bug report says of this process. It opens the device, but makes no context, waits for no work and
 * installs nothing. A report is wanted most when things are broken, so a part that fails is noted and left out.
 */
export function processFacts(): ProcessFacts {
  const problems: string[] = [];
  const attempt = <Part>(make: () => Part): Part | undefined => {
    try {
      return make();
    } catch (error) {
      problems.push(messageOf(error));
      return undefined;
    }
  };
  session.refreshNames();
  const ledger = attempt(() => session.open());
  const trace = ledger ? recentCalls(ledger) : [];
  const device = ledger && attempt(() => deviceFacts(ledger));
  const compiler = attempt(() => locateCompiler(device && targetOf(session.device())));
  return {
    warpbook: packageVersion(),
    node: process.versions.node,
    platform: `${process.platform} ${process.arch}`,
    checks: session.settings.checks,
    strict: session.settings.strict || undefined,
    device,
    nvrtc: compiler && (compiler.version.join(".") || "of unknown version"),
    libraries: attempt(loadedCudaLibraries)?.map((path) => basename(path)) ?? [],
    ledger: ledger && attempt(() => ledgerFacts(ledger)),
    trace,
    problems,
  };
}

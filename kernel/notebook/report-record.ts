// The record that `%report` makes. Notebooks keep it, so later releases must read every version of it.

import type { CallRecord, ContextRecord, DeviceRecord, Place, ResourceRecord } from "../ledger/index.ts";
import type { DeviceProfile } from "../simulator/index.ts";
import type { REPORT_VERSION } from "../support/report.ts";

export interface ReportedDevice {
  name: string;
  simulated: boolean;
  /** The CUDA version that the driver supports, such as `13.0`. */
  driver: string;
  profile: DeviceProfile;
}

export interface ReportedLedger {
  devices: DeviceRecord[];
  contexts: ContextRecord[];
  /** The newest of those alive and of those released, by id. */
  resources: ResourceRecord[];
  /** Of all that the user's code holds, listed or not. */
  liveCount: number;
  liveBytes: number;
  /** The fault that ruined the process, where it was seen, and the work that may have caused it. */
  poison?: Place & { code: string; suspects: string[] };
}

/** What the library knows of its process. */
export interface ProcessFacts {
  warpbook: string;
  node: string;
  platform: string;
  checks: boolean;
  /** Present if warnings are thrown, as after `%checks strict`. */
  strict?: true;
  /** Absent if none could be opened or asked, and `problems` then says why. */
  device?: ReportedDevice;
  /** Its version. Absent if none is installed. */
  nvrtc?: string;
  /** File names of the CUDA libraries that are loaded. One that is loaded from two folders stands twice. */
  libraries: string[];
  ledger?: ReportedLedger;
  /** The latest driver calls, oldest first. */
  trace: CallRecord[];
  /** What kept a part of the record from being made. */
  problems: string[];
}

export interface Report extends ProcessFacts {
  version: typeof REPORT_VERSION;
  /** The latest errors, by execution count. */
  errors: { cell: number; ename: string; evalue: string }[];
  /** Why running the notebook from top to bottom would not repeat what ran. */
  warnings: string[];
}

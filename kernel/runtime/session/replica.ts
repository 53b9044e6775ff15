// Work on copies, in a session's private simulator.
import { CudaError } from "../../driver/index.ts";
import {
  type ContextResource,
  type DeviceFacts,
  type Ledger,
  type Resource,
  release,
} from "../../ledger/index.ts";
import { freeDeviceMemory } from "../memory/device.ts";
import type { Session } from "./session.ts";

/** A copy keeps its original's place within this many bytes, since sector counts depend on it. */
const ALIGNMENT = 512n;

function clear(ledger: Ledger): void {
  ledger.driver.analysis?.cancelKernels();
  ledger.driver.analysis?.takeFindings();
  release([...ledger.contexts.all], "dispose");
}

/** The usual message would say that the process is ruined, and only the private simulator is. */
function withoutAlarm({ code, call, log }: CudaError, verb: string): CudaError {
  const lines = [
    `The kernel faulted with ${code} while it was being ${verb}`,
    log,
    "It ran on copies, so nothing was lost.",
  ];
  return new CudaError(code, call, lines.filter(Boolean).join("\n  "), { log });
}

/** Lends `work` a context on a simulator with the limits of `device`, and then releases all that is in it. */
export function inReplica<Result>(
  session: Session,
  device: DeviceFacts,
  verb: "analysed" | "debugged",
  work: (context: ContextResource) => Result,
): Result {
  const replica = session.replica(device);
  // The debugger runs a launch when it is shown, which is no time for the launch's own output.
  replica.isMuted = verb === "debugged";
  const ledger = replica.open();
  const run = (): Result => {
    try {
      return work(ledger.contexts.current());
    } catch (error) {
      throw ledger.poison ? withoutAlarm(ledger.poison.error, verb) : error;
    }
  };
  return session.unwind.protect(run, () => clear(ledger));
}

/** Room for a copy of the memory at `address`. Other copies may be given pointers to it. */
export function allocateCopy(
  context: ContextResource,
  address: bigint,
  facts: Pick<Resource, "name" | "bytes" | "contents" | "traits">,
): Resource {
  const skew = address % ALIGNMENT;
  const copy = context.acquire({ kind: "device", ...facts, destroy: freeDeviceMemory }, (made) => {
    const start = made.ledger.call(made, "cuMemAlloc", Number(skew) + Math.max(facts.bytes, 1));
    made.address = start + skew;
    return start;
  });
  copy.stored = true;
  return copy;
}

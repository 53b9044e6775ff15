import type { DeviceBytes, HostWork } from "../driver/index.ts";
import { messageOf } from "../support/format.ts";
import type { Machine } from "./machine.ts";
import { Refusal } from "./refusal.ts";
import type { Job } from "./scheduler.ts";

function bytesOf({ host, space }: Machine): DeviceBytes {
  return {
    read: (address, target) => target.set(host.deviceRange(address, target.length).bytes),
    write(address, source) {
      const { bytes, offset } = host.deviceRange(address, source.length);
      bytes.set(source);
      if (offset !== undefined) space.unwritten.set(offset, source.length, false);
    },
  };
}

/** One execution of JavaScript in a kernel's place. If it throws, the next wait fails and the device stays usable. */
export function hostJob(machine: Machine, work: HostWork): Job {
  let slices: Iterator<unknown> | undefined;
  let cancelled = false;
  return {
    step() {
      try {
        if (cancelled) return "done";
        slices ??= work(bytesOf(machine));
        return slices.next().done ? "done" : "advanced";
      } catch (error) {
        const reason =
          error instanceof Refusal ? "it used memory outside every allocation" : messageOf(error);
        machine.fail("CUDA_ERROR_UNKNOWN", `Work that the CPU does for the simulator failed: ${reason}`);
        return "done";
      }
    },
    cancel() {
      cancelled = true;
    },
  };
}

import { CudaError, type Driver, type DriverCalls } from "../driver/index.ts";
import { contextCalls } from "./calls/contexts.ts";
import { copyCalls } from "./calls/copies.ts";
import { deviceCalls } from "./calls/devices.ts";
import { eventCalls } from "./calls/events.ts";
import { functionCalls } from "./calls/functions.ts";
import { graphCalls } from "./calls/graphs.ts";
import { hostCalls } from "./calls/host.ts";
import { launchCalls } from "./calls/launches.ts";
import { memoryCalls } from "./calls/memory.ts";
import { memsetCalls } from "./calls/memsets.ts";
import { moduleCalls } from "./calls/modules.ts";
import { streamCalls } from "./calls/streams.ts";
import { textureCalls } from "./calls/textures.ts";
import { hostJob } from "./host-work.ts";
import { Machine } from "./machine.ts";
import type { SimulatorOptions } from "./options.ts";
import { H200 } from "./profiles/h200.ts";
import { Refusal, refuse } from "./refusal.ts";

const BEFORE_INIT = /^cu(Init|DriverGetVersion)$/;
/** After a kernel's fault, a program can still ask about devices and contexts, and destroy contexts and graphs. */
const AFTER_FAULT = [
  BEFORE_INIT,
  /^cuDevice(Get\w*|TotalMem|PrimaryCtx(Release|Reset|GetState))$/,
  /^cuCtx(Destroy|\w+Current|Get(Device|Flags|Id))$/,
  /^cuGraph\w*Destroy$/,
];

const machines = new WeakMap<Driver, Machine>();

/** A new simulated driver, with memory of its own. As with the real one, call `cuInit(0)` first. */
export function createSimulator(options: SimulatorOptions = {}): Driver {
  const machine = new Machine(options.profile ?? H200, options);
  const calls: DriverCalls & Pick<Driver, "enqueueOnHost"> = {
    ...deviceCalls(machine),
    ...contextCalls(machine),
    ...memoryCalls(machine),
    ...hostCalls(machine),
    ...copyCalls(machine),
    ...memsetCalls(machine),
    ...moduleCalls(machine),
    ...functionCalls(machine),
    ...launchCalls(machine),
    ...streamCalls(machine),
    ...eventCalls(machine),
    ...graphCalls(machine),
    ...textureCalls(machine),
    enqueueOnHost: (stream, work) =>
      machine.streams.submit(machine.stream(stream), () => hostJob(machine, work)),
  };
  const entryPoints = Object.entries(calls).map(([name, call]) => [name, entryPoint(machine, name, call)]);
  const driver: Driver = {
    ...(Object.fromEntries(entryPoints) as DriverCalls),
    simulated: true,
    analysis: machine.analyzer,
    hostAddress: (view) => machine.host.addressOf(view),
    hostBuffer: (address, bytes) => machine.host.buffer(address, bytes),
  };
  machines.set(driver, machine);
  return driver;
}

/**
 * Lets native code in this process use a simulator's pinned and managed memory, old and new, by the
 * addresses that kernels use. Its other device addresses fault. Only the simulator for which this was
 * called last has such pointers. A GPU's driver needs none of it, and is left as it is.
 */
export function enableHostPointers(driver: Driver): void {
  machines.get(driver)?.space.enableHostPointers();
}

type Call = (...args: unknown[]) => unknown;

function entryPoint(machine: Machine, name: string, call: Call): Call {
  const needsInit = !BEFORE_INIT.test(name);
  const needsHealth = !AFTER_FAULT.some((calls) => calls.test(name));
  return (...args) => {
    try {
      if (needsInit && !machine.initialised) refuse("CUDA_ERROR_NOT_INITIALIZED");
      if (needsHealth && machine.fault) throw machine.fault;
      return call(...args);
    } catch (error) {
      throw error instanceof Refusal ? new CudaError(error.code, name, undefined, { log: error.log }) : error;
    }
  };
}

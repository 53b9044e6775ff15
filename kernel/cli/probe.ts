// probe.js driver|trial writes its findings to fd 3 as JSON. The command line asks through this process,
// because a broken driver can crash or hang whoever loads it.
import { writeSync } from "node:fs";
import { openNativeDriver, readAttributes } from "../driver/index.ts";
import { messageOf } from "../support/format.ts";
import { type DriverFacts, type GpuFacts, loadedCudaLibraries, type TrialFacts } from "../support/machine.ts";

function driverFacts(): DriverFacts {
  const opened = openNativeDriver();
  if (opened.status !== "ready") return opened;
  const { driver } = opened;
  const gpus = Array.from({ length: driver.cuDeviceGetCount() }, (_, device): GpuFacts => {
    const { COMPUTE_CAPABILITY_MAJOR: major = 0, COMPUTE_CAPABILITY_MINOR: minor = 0 } = readAttributes(
      driver,
      device,
    );
    return {
      name: driver.cuDeviceGetName(device),
      capability: major * 10 + minor,
      bytes: driver.cuDeviceTotalMem(device),
    };
  });
  return { status: "ready", version: driver.cuDriverGetVersion(), gpus };
}

async function trialFacts(): Promise<TrialFacts> {
  const cuda = await import("../index.ts");
  const facts: TrialFacts = { libraries: [] };
  // The comment keeps the disk cache from answering for a compiler that no longer loads.
  const source = `__global__ void square(int* x) { x[threadIdx.x] *= x[threadIdx.x]; } // ${Date.now()}`;
  try {
    const { name, simulated } = cuda.device();
    facts.device = { name, simulated };
    const values = cuda.toDevice(Int32Array.of(2, 3, 4));
    cuda.compile(source).kernel("square").launch({ grid: 1, block: values.length }, values);
    cuda.assertClose(values, Int32Array.of(4, 9, 16));
  } catch (error) {
    facts.failure = messageOf(error);
  }
  return { ...facts, libraries: loadedCudaLibraries() };
}

writeSync(3, JSON.stringify(process.argv[2] === "driver" ? driverFacts() : await trialFacts()));

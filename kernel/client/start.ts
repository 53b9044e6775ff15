import { existsSync } from "node:fs";
import { resolve } from "node:path";
import { selectDevice } from "./execute.ts";
import type { ServerAddress } from "./hub.ts";
import type { KernelClient } from "./kernel.ts";

const PATH_VARIABLES = ["WARPBOOK_HOME", "WARPBOOK_TRACE"];

export interface StartOptions {
  /** The notebook's folder, where a kernel on this machine works. */
  folder: string;
  device?: string;
  server?: ServerAddress;
  env?: NodeJS.ProcessEnv;
  signal?: AbortSignal;
}

function anchorDevice(device: string): string {
  const file = /^sim:(.+)/.exec(device)?.[1];
  return file && existsSync(file) ? `sim:${resolve(file)}` : device;
}

/** Paths were typed in this folder, but the kernel works in the notebook's. */
function anchorEnvironment(given: NodeJS.ProcessEnv, device: string | undefined): NodeJS.ProcessEnv {
  const env = { ...given };
  for (const name of PATH_VARIABLES) env[name] &&= resolve(env[name]);
  for (const name of ["WARPBOOK_NVRTC", "WARPBOOK_NVCC"])
    if (env[name]?.includes("/")) env[name] = resolve(env[name]);
  env.WARPBOOK_DEVICE = device ?? env.WARPBOOK_DEVICE;
  env.WARPBOOK_DEVICE &&= anchorDevice(env.WARPBOOK_DEVICE);
  return env;
}

/** Starts a Jupyter kernel, here or on a server, that the caller must shut down. */
export async function startKernel({
  folder,
  device,
  server,
  env = process.env,
  signal,
}: StartOptions): Promise<KernelClient> {
  const kernel = server
    ? await (await import("./remote.ts")).RemoteKernel.start(server, signal)
    : await (await import("./local.ts")).LocalKernel.start({ folder, env: anchorEnvironment(env, device) });
  try {
    if (device !== undefined) await selectDevice(kernel, server ? device : anchorDevice(device));
    return kernel;
  } catch (error) {
    await kernel.shutdown();
    throw error;
  }
}

import { compilerTarget, probeDriver } from "../../kernel/cli/machine.ts";
import { nvccFor } from "../../kernel/compiler/host/nvcc.ts";
import { findCompiler, installCompiler } from "../../kernel/toolchain/compiler.ts";

/** Runs once: refuses a GPU run with no GPU, and gets NVRTC and nvcc so that no test sees them being installed. */
export async function setup(project) {
  const device = project.config.env.WARPBOOK_DEVICE;
  const driver = probeDriver();
  if (device === "gpu") {
    if (driver.status !== "ready") throw new Error(`test:gpu needs a GPU. ${driver.reason}`);
    console.log(`Testing on ${driver.gpus[0].name}`);
  }
  const target = compilerTarget(driver, device);
  if (findCompiler(target).missing.length > 0) installCompiler(target);
  await nvccFor(target, {});
}

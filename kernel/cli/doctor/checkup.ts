import { formatBytes, messageOf } from "../../support/format.ts";
import { type DriverFacts, formatCudaVersion } from "../../support/machine.ts";
import { packageVersion, warpbookHome } from "../../support/paths.ts";
import { nvccBundleFor, searchNvcc } from "../../toolchain/index.ts";
import { compilerTarget, probeDriver, wantsSimulator } from "../machine.ts";
import { type Check, notInstalled } from "./check.ts";
import { checkJupyter, checkKernelspec } from "./jupyter.ts";
import { checkToolkit } from "./toolkit.ts";

type Topic =
  | "driver"
  | "devices"
  | "nvrtc"
  | "assembler"
  | "launch"
  | "bounds"
  | "jupyter"
  | "kernelspec"
  | "nvcc"
  | "nvdisasm";

/** What `warpbook doctor --json` prints. */
export interface Checkup {
  version: 1;
  ok: boolean;
  warpbook: string;
  node: string;
  home: string;
  checks: Record<Topic, Check>;
  /** The CUDA libraries that the trial launch really loaded. */
  libraries: string[];
}

function checkDriver(driver: DriverFacts): Check {
  if (driver.status === "ready") return { status: "ok", detail: `CUDA ${formatCudaVersion(driver.version)}` };
  const detail = driver.reason;
  if (driver.status === "absent") {
    return { status: "note", detail, remedy: "To use a GPU, install NVIDIA's driver for CUDA 12 or later." };
  }
  return {
    status: wantsSimulator() ? "note" : "problem",
    detail,
    remedy: "See what nvidia-smi says; after a driver update, reboot. WARPBOOK_DEVICE=sim works meanwhile.",
  };
}

function checkDevices(driver: DriverFacts): Check {
  if (driver.status === "broken")
    return { status: "note", detail: "not listed, for want of a working driver" };
  if (driver.status !== "ready") return { status: "note", detail: "no GPU; only the simulated device" };
  const gpus = driver.gpus.map(
    ({ name, capability, bytes }, ordinal) =>
      `gpu:${ordinal} ${name}, compute ${(capability / 10).toFixed(1)}, ${formatBytes(bytes)}`,
  );
  return { status: "ok", detail: gpus.join("\n") };
}

/** Only C++ host code needs it, so nothing here is a problem unless the user named one that will not do. */
function checkNvcc(driver: DriverFacts): Check {
  const severity = process.env.WARPBOOK_NVCC ? "problem" : "note";
  try {
    const { found, passedOver } = searchNvcc(compilerTarget(driver));
    if (found) {
      const detail = `${formatCudaVersion(found.version)} at ${found.path}, with ${found.host.path}, compiled a program`;
      return { status: "ok", detail: [detail, ...passedOver].join("\n") };
    }
    const detail = passedOver.join("\n") || "not found";
    if (severity === "problem")
      return { status: severity, detail, remedy: "Name another in WARPBOOK_NVCC, or unset it." };
    const bundle = nvccBundleFor(compilerTarget(driver), passedOver);
    const { status, remedy } = notInstalled(bundle, "note", `for the first C++ program (${bundle.size})`);
    return { status, detail, remedy };
  } catch (error) {
    return { status: severity, detail: messageOf(error) };
  }
}

/** Looks at this machine, and installs nothing. */
export async function checkup(): Promise<Checkup> {
  const driver = probeDriver();
  const { libraries, ...toolkit } = checkToolkit(compilerTarget(driver));
  const kernelspec = await checkKernelspec();
  const checks = {
    driver: checkDriver(driver),
    devices: checkDevices(driver),
    ...toolkit,
    jupyter: checkJupyter(kernelspec),
    kernelspec,
    nvcc: checkNvcc(driver),
  };
  return {
    version: 1,
    ok: Object.values(checks).every((check) => check.status !== "problem"),
    warpbook: packageVersion(),
    node: process.versions.node,
    home: warpbookHome(),
    checks,
    libraries,
  };
}

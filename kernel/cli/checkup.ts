import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { formatBytes, messageOf } from "../support/format.ts";
import { type DriverFacts, formatCudaVersion, type TrialFacts } from "../support/machine.ts";
import { packageVersion, warpbookHome } from "../support/paths.ts";
import {
  type Bundle,
  COMPILER_BUNDLES,
  canInstall,
  JUPYTERLAB_BUNDLE,
  locateCompiler,
  locateJupyterLab,
  nvccBundleFor,
  searchNvcc,
  whatToInstall,
} from "../toolchain/index.ts";
import { dataFolders, kernelspecIn } from "./jupyter-files.ts";
import { compilerTarget, probeDriver, probeLaunch, wantsSimulator } from "./machine.ts";

/** A `note` is worth knowing; a `problem` keeps notebooks from running. */
export interface Check {
  status: "ok" | "note" | "problem";
  detail: string;
  remedy?: string;
}

type Topic = "driver" | "devices" | "nvrtc" | "launch" | "jupyter" | "kernelspec" | "nvcc";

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
  if (driver.status !== "ready") return { status: "note", detail: "no GPU; only the simulated device" };
  const gpus = driver.gpus.map(
    ({ name, capability, bytes }, ordinal) =>
      `gpu:${ordinal} ${name}, compute ${(capability / 10).toFixed(1)}, ${formatBytes(bytes)}`,
  );
  return { status: "ok", detail: gpus.join("\n") };
}

function notInstalled(bundle: Bundle, severity: Check["status"], when: string): Check {
  if (canInstall(bundle))
    return { status: "note", detail: "not found", remedy: `Warpbook installs it ${when}.` };
  return {
    status: severity,
    detail: "not found",
    remedy: `So that Warpbook can get it, ${whatToInstall(bundle)}.`,
  };
}

function checkCompiler(driver: DriverFacts): { check: Check; found: boolean } {
  try {
    const compiler = locateCompiler(compilerTarget(driver));
    if (!compiler)
      return { check: notInstalled(COMPILER_BUNDLES[13], "problem", "on first use"), found: false };
    const detail = `${compiler.version.join(".") || "a library"} at ${compiler.nvrtc}`;
    if (compiler.missing.length === 0) return { check: { status: "ok", detail }, found: true };
    const remedy = process.env.WARPBOOK_NVRTC
      ? "Install those beside it, or unset WARPBOOK_NVRTC."
      : "`warpbook lab` installs a complete set.";
    const lacking = `${detail}\nwithout ${compiler.missing.join(", ")}`;
    return { check: { status: "note", detail: lacking, remedy }, found: true };
  } catch (error) {
    return { check: { status: "problem", detail: messageOf(error) }, found: false };
  }
}

function checkLaunch(trial: TrialFacts | undefined): Check {
  if (!trial) return { status: "note", detail: "not tried, for want of NVRTC" };
  if (!trial.device || trial.failure !== undefined) return { status: "problem", detail: trial.failure ?? "" };
  const where = trial.device.simulated ? "the simulator" : trial.device.name;
  return { status: "ok", detail: `a small kernel compiled and gave the right result on ${where}` };
}

function checkJupyter(): Check {
  const lab = locateJupyterLab();
  if (lab) return { status: "ok", detail: `JupyterLab ${lab.version} at ${lab.program}` };
  return notInstalled(JUPYTERLAB_BUNDLE, "note", "for `warpbook lab`");
}

function pointsAtRealFiles(kernelspec: string): boolean {
  try {
    return JSON.parse(readFileSync(kernelspec, "utf8")).argv.slice(0, 2).every(existsSync);
  } catch {
    return false;
  }
}

function checkKernelspec(): Check {
  const file = dataFolders()
    .map((folder) => join(kernelspecIn(folder), "kernel.json"))
    .find(existsSync);
  if (!file) {
    const remedy =
      "`warpbook install` adds it to your own Jupyter or VS Code; `lab` and `run` do not need it.";
    return { status: "note", detail: "not installed", remedy };
  }
  if (pointsAtRealFiles(file)) return { status: "ok", detail: file };
  const detail = `${file} is damaged, or names a Node or a Warpbook that has moved`;
  return { status: "problem", detail, remedy: "Run `warpbook install` again." };
}

/** Only C++ host code needs it, so nothing here is a problem unless the user named one that will not do. */
function checkNvcc(driver: DriverFacts): Check {
  const severity = process.env.WARPBOOK_NVCC ? "problem" : "note";
  try {
    const { found, passedOver } = searchNvcc(compilerTarget(driver));
    if (found) {
      const detail = `${formatCudaVersion(found.version)} at ${found.path}, with ${found.host.path}`;
      return { status: "ok", detail: [detail, ...passedOver].join("\n") };
    }
    const detail = passedOver.join("\n") || "not found";
    if (severity === "problem")
      return { status: severity, detail, remedy: "Name another in WARPBOOK_NVCC, or unset it." };
    const bundle = nvccBundleFor(compilerTarget(driver), passedOver);
    return { ...notInstalled(bundle, "note", `(${bundle.size}) for the first C++ program`), detail };
  } catch (error) {
    return { status: severity, detail: messageOf(error) };
  }
}

/** Looks at this machine, and installs nothing. */
export function checkup(): Checkup {
  const driver = probeDriver();
  const compiler = checkCompiler(driver);
  const trial = compiler.found ? probeLaunch() : undefined;
  const checks = {
    driver: checkDriver(driver),
    devices: checkDevices(driver),
    nvrtc: compiler.check,
    launch: checkLaunch(trial),
    jupyter: checkJupyter(),
    kernelspec: checkKernelspec(),
    nvcc: checkNvcc(driver),
  };
  return {
    version: 1,
    ok: Object.values(checks).every((check) => check.status !== "problem"),
    warpbook: packageVersion(),
    node: process.versions.node,
    home: warpbookHome(),
    checks,
    libraries: trial?.libraries ?? [],
  };
}

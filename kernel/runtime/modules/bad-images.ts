import { CudaError, type ResultName } from "../../driver/index.ts";
import type { DeviceFacts } from "../../ledger/index.ts";

export function badImage(code: ResultName, ...lines: string[]): CudaError {
  return new CudaError(code, "cuModuleLoadData", lines.join("\n  "));
}

/** `NVIDIA H200 (compute capability 9.0)`. */
export function describeDevice({ name, capability }: DeviceFacts): string {
  return `${name} (compute capability ${(capability / 10).toFixed(1)})`;
}

/** The newest PTX that a driver reads. CUDA 12.6 brought no new version, so later ones of 12 lag by one. */
function newestPtx(driverVersion: number): string {
  const [major, minor] = [Math.floor(driverVersion / 1000), (driverVersion % 1000) / 10];
  return `${major - 4}.${major === 12 && minor >= 6 ? minor - 1 : minor}`;
}

function tooNew(ptx: string, { ledger }: DeviceFacts): string[] {
  const driverVersion = ledger.call(undefined, "cuDriverGetVersion");
  const cuda = `${Math.floor(driverVersion / 1000)}.${(driverVersion % 1000) / 10}`;
  return [
    `The PTX is version ${/^\s*\.version\s+([\d.]+)/m.exec(ptx)?.[1]}, ` +
      `but the driver is for CUDA ${cuda} and reads PTX up to ${newestPtx(driverVersion)}`,
    `Update the driver, or compile with CUDA ${cuda} or older (WARPBOOK_NVRTC names the compiler). ` +
      "With a compiler's own nvJitLink beside it, Warpbook loads a cubin, which any driver of that major version takes.",
  ];
}

/** The driver's refusal of an image, with what the image is and what the driver has. */
export function explainRefusedImage(error: CudaError, ptx: string, device: DeviceFacts): CudaError {
  if (error.code === "CUDA_ERROR_UNSUPPORTED_PTX_VERSION")
    return badImage(error.code, ...tooNew(ptx, device));
  const detail = (error.log ?? error.message).trim().split("\n");
  return new CudaError(
    error.code,
    error.call,
    [`${describeDevice(device)} refused the module with ${error.code}`, ...detail].join("\n  "),
    { log: error.log },
  );
}

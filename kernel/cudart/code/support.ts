import { demangle, type HostBuild } from "../../compiler/index.ts";
import { listed } from "../../support/format.ts";
import { isServed } from "../calls/table.ts";

const DEVICE_LIBRARY = /^lib(cu(blas|fft|rand|sparse|solver|dnn|tensor|dss|file)|npp|nccl|nvjpeg)\w*?(?=\.so)/;

export function majorOf({ toolkit }: HostBuild): number {
  return Math.floor(toolkit / 1000);
}

/** NVIDIA's libraries that it links, such as `libcublas`. They have a runtime of their own, and need a GPU. */
export function deviceLibraries({ libraries }: HostBuild): string[] {
  return libraries.flatMap((name) => DEVICE_LIBRARY.exec(name)?.[0] ?? []);
}

/** What keeps an object from running on our runtime, to follow "it uses". Undefined if nothing does. */
export function unserved(build: HostBuild): string | undefined {
  const { imports, deviceImports } = build;
  const driver = imports.filter((name) => /^cu[A-Z]/.test(name));
  if (driver.length > 0) return `the driver API (${listed(driver.slice(0, 3))})`;
  if (deviceImports.some((name) => /^_*cuda/.test(name))) return "dynamic parallelism";
  if (deviceImports.length > 0)
    return `device code from another source file (${listed(deviceImports.slice(0, 3).map((name) => demangle(name).name))})`;
  const missing = imports.filter((name) => /^_*cuda[A-Z]/.test(name) && !isServed(name, majorOf(build)));
  if (missing.length > 0) return listed(missing);
  // We record a graph ourselves, and would not see a library's work.
  const [library] = deviceLibraries(build);
  const captures = imports.some((name) => name.startsWith("cudaStreamBeginCapture"));
  return library && captures ? `stream capture together with ${library}` : undefined;
}

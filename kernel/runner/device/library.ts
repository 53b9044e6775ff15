// What the runner uses of the CUDA library, as one module that device.ts can load when it is first needed.

// By its public name, so that the global `cuda` is the very object that `import "warpbook"` gives.
export * as cuda from "warpbook";
export * as host from "../../cuda/host.ts";
export { imageOf } from "../../cuda/pictures/image.ts";
export { showSimulatorProgress } from "./simulator-progress.ts";

// What the runner uses of the CUDA library, as one module that load.ts can load when it is first needed.

// By its public name, so that the global `cuda` is the very object that `import "warpbook"` gives.
export * as cuda from "warpbook";
export { animationOf, imageOf } from "../../cuda/index.ts";
export { notebook } from "../../notebook/index.ts";
export { showSimulatorProgress } from "./simulator-progress.ts";

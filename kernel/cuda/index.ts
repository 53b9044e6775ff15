export { type AccessCounts, KernelAnalysis } from "./analysis/report.ts";
export { compile } from "./kernels/compile.ts";
export { constantsIn, dtypeIn } from "./kernels/definitions.ts";
export { Kernel } from "./kernels/kernel.ts";
export { codeOf, Module } from "./kernels/module.ts";
export { overloadName, prototypeOf } from "./kernels/names.ts";
export { spellKernel } from "./kernels/spelling.ts";
export { KernelTemplate } from "./kernels/template.ts";
export { buildLibrary } from "./library/build.ts";
export { ownerOf } from "./lifetimes/handle.ts";
export { holdersOf } from "./lifetimes/holders.ts";
export {
  chartOf,
  plannedSteps,
  ReleasePicture,
  type ReleaseStep,
  reasonOf,
  stepOf,
} from "./lifetimes/release-plan.ts";
export { resourcesIn } from "./lifetimes/walk.ts";
export { formatChain } from "./lifetimes/why.ts";
export { assertClose, type Comparable, type Tolerance } from "./memory/assert-close.ts";
export { structTypes, typeOf } from "./memory/dtypes.ts";
export { type Glance, glanceAt } from "./memory/glance.ts";
export { laidOut } from "./memory/struct.ts";
export { animationOf } from "./pictures/animation.ts";
export { imageOf } from "./pictures/image.ts";

export { type AccessCounts, KernelAnalysis } from "./analysis/report.ts";
export { compile } from "./kernels/compile.ts";
export { codeOf, Module } from "./kernels/module.ts";
export { overloadName, prototypeOf } from "./kernels/names.ts";
export { KernelTemplate } from "./kernels/template.ts";
export { ownerOf } from "./lifetimes/handle.ts";
export { resourcesIn } from "./lifetimes/walk.ts";
export { structTypes } from "./memory/dtypes.ts";
export { imageOf } from "./pictures/image.ts";

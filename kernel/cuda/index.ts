export { type AccessCounts, KernelAnalysis, type LineAnalysis } from "./analysis/report.ts";
export { Context, type ContextOptions, createContext } from "./contexts/context.ts";
export { Device, type DeviceAttributes, device, devices } from "./contexts/device.ts";
export {
  context,
  createEvent,
  createPool,
  createStream,
  defaultStream,
  empty,
  pinned,
  random,
  register,
  synchronize,
  toDevice,
  zeros,
} from "./contexts/factories.ts";
export { reset, setChecks, setDevice } from "./contexts/settings.ts";
export { Arguments } from "./kernels/arguments.ts";
export type { Timing } from "./kernels/benchmark.ts";
export { type CompileOptions, compile } from "./kernels/compile.ts";
export type { Dimensions, LaunchConfig } from "./kernels/config.ts";
export { Kernel, type KernelAttributes, type Occupancy } from "./kernels/kernel.ts";
export { loadModule, type ModuleImage } from "./kernels/load.ts";
export { Module } from "./kernels/module.ts";
export { KernelTemplate } from "./kernels/template.ts";
export type { LibraryArgument } from "./library/arguments.ts";
export { type BorrowOptions, borrow, ForeignHandle, type Loan } from "./library/borrow.ts";
export { arrayAt, driver } from "./library/driver.ts";
export { type LibraryFunction, loadLibrary } from "./library/load.ts";
export { Handle, ownerOf } from "./lifetimes/handle.ts";
export { memoryMap, type ResourceInfo, resources, timeline, trace } from "./lifetimes/inspect.ts";
export { scope } from "./lifetimes/scope.ts";
export { resourcesIn } from "./lifetimes/walk.ts";
export type { ArrayOptions, RandomOptions, ToDeviceOptions } from "./memory/allocate.ts";
export { CudaArray, DeviceArray, PinnedArray } from "./memory/array.ts";
export { assertClose, type Tolerance } from "./memory/assert-close.ts";
export { allocateRaw } from "./memory/convert.ts";
export {
  type Complex,
  type DType,
  type DTypeName,
  type Element,
  type HostArray,
  type StructDType,
  TYPES,
  type TypedArray,
  type TypeInfo,
  typeOf,
} from "./memory/dtypes.ts";
export { viewOf, writeElement } from "./memory/elements.ts";
export type { PinnedOptions, RegisterOptions } from "./memory/pinned.ts";
export { Pool } from "./memory/pool.ts";
export type { Shape } from "./memory/shape.ts";
export { struct } from "./memory/struct.ts";
export { load } from "./npy/load.ts";
export { type HeatmapOptions, heatmap } from "./pictures/heatmap.ts";
export { type LoadImageOptions, loadImage } from "./pictures/image.ts";
export { type PlotOptions, plot } from "./pictures/plot.ts";
export { Event } from "./streams/event.ts";
export { Graph } from "./streams/graph.ts";
export type { StreamOptions } from "./streams/options.ts";
export { Stream } from "./streams/stream.ts";
export { texelsOf } from "./texture/texels.ts";
export { Texture, type TextureOptions, texture } from "./texture/texture.ts";
export { imageOf } from "./pictures/image.ts";
export { structTypes } from "./memory/dtypes.ts";
export { codeOf } from "./kernels/module.ts";
export { overloadName, prototypeOf } from "./kernels/names.ts";

export { CompileError } from "./compiler/diagnostics.ts";
export type { Signature, TemplateSignature } from "./compiler/types.ts";
export type { AccessCounts, KernelAnalysis, LineAnalysis } from "./cuda/analysis/report.ts";
export { Context, type ContextOptions, createContext } from "./cuda/contexts/context.ts";
export { Device, type DeviceAttributes, device, devices } from "./cuda/contexts/device.ts";
export {
  context,
  createEvent,
  createPool,
  createStream,
  defaultStream,
  empty,
  emptyLike,
  pinned,
  random,
  register,
  synchronize,
  toDevice,
  zeros,
  zerosLike,
} from "./cuda/contexts/factories.ts";
export { reset, setChecks, setDevice, warnings } from "./cuda/contexts/settings.ts";
export type { Timing } from "./cuda/kernels/benchmark.ts";
export { type CompileOptions, compile } from "./cuda/kernels/compile.ts";
export type { Dimensions, LaunchConfig } from "./cuda/kernels/config.ts";
export { Kernel, type KernelAttributes, type Occupancy } from "./cuda/kernels/kernel.ts";
export type { Listing, ListingForm } from "./cuda/kernels/listing.ts";
export { loadModule, type ModuleImage } from "./cuda/kernels/load.ts";
export { Module } from "./cuda/kernels/module.ts";
export { KernelTemplate } from "./cuda/kernels/template.ts";
export type { Macros } from "./cuda/kernels/variants.ts";
export type { LibraryArgument, LibraryFunction } from "./cuda/library/arguments.ts";
export { type BorrowOptions, borrow, ForeignHandle, type Loan } from "./cuda/library/borrow.ts";
export { driver } from "./cuda/library/driver.ts";
export { loadLibrary } from "./cuda/library/load.ts";
export type { DeviceElements, SimulatedMemory, SimulatorLoan } from "./cuda/library/stand-ins.ts";
export { memoryMap, resources, timeline, trace } from "./cuda/lifetimes/inspect.ts";
export { memoryInfo } from "./cuda/lifetimes/memory-info.ts";
export { type ReleasePicture, type ReleaseStep, releasePlan } from "./cuda/lifetimes/release-plan.ts";
export { scope } from "./cuda/lifetimes/scope.ts";
export { type Retention, release, why } from "./cuda/lifetimes/why.ts";
export type { ArrayOptions, RandomOptions, ToDeviceOptions } from "./cuda/memory/allocate.ts";
export { type CudaArray, DeviceArray, PinnedArray } from "./cuda/memory/array.ts";
export { assertClose, type Tolerance } from "./cuda/memory/assert-close.ts";
export type { Complex, DType, DTypeName, Element, HostArray, StructDType } from "./cuda/memory/dtypes.ts";
export type { PinnedOptions, RegisterOptions } from "./cuda/memory/pinned.ts";
export type { ArrayPointer } from "./cuda/memory/pointer.ts";
export { Pool } from "./cuda/memory/pool.ts";
export type { Shape } from "./cuda/memory/shape.ts";
export { struct } from "./cuda/memory/struct.ts";
export { load } from "./cuda/npy/load.ts";
export { type HeatmapOptions, heatmap } from "./cuda/pictures/heatmap.ts";
export { type Histogram, type HistogramOptions, histogram } from "./cuda/pictures/histogram.ts";
export { type LoadImageOptions, loadImage } from "./cuda/pictures/image.ts";
export { type ArrayPlotOptions, type PlotOptions, plot } from "./cuda/pictures/plot.ts";
export { Event } from "./cuda/streams/event.ts";
export { Graph } from "./cuda/streams/graph.ts";
export type { StreamOptions } from "./cuda/streams/options.ts";
export { Stream } from "./cuda/streams/stream.ts";
export { Texture, type TextureOptions, texture } from "./cuda/texture/texture.ts";
export type { TuneOptions } from "./cuda/tuning/options.ts";
export type { Tuning } from "./cuda/tuning/result.ts";
export type { TuningRow } from "./cuda/tuning/row.ts";
export { tune } from "./cuda/tuning/tune.ts";
export { ProgramError } from "./cudart/mistakes/ending.ts";
export type { RuntimeCall } from "./cudart/program/calls.ts";
export type { LaunchChoice } from "./cudart/program/choice.ts";
export type { Program, RunOptions } from "./cudart/program/program.ts";
export { lastProgram, type ProgramRun } from "./cudart/program/run.ts";
export type { ElementOrigins } from "./debugger/explain/element-origins.ts";
export type { KernelDebug } from "./debugger/kernel-debug.ts";
export type { Stepper } from "./debugger/stepper/stepper.ts";
export type { WarpPicture } from "./debugger/stepper/warp-picture.ts";
export { CudaError } from "./driver/errors.ts";
export type { MemoryInfo } from "./ledger/accounts.ts";
export { LifetimeError } from "./ledger/describe.ts";
export type { ResourceInfo } from "./ledger/info.ts";
export type { ResourceKind } from "./ledger/records.ts";
export type { ContextFlag } from "./ledger/snapshot.ts";
export type { Conditions } from "./notebook/exercises/conditions.ts";
export { type ExerciseOptions, exercise } from "./notebook/exercises/exercise.ts";
export type { ExerciseResult } from "./notebook/exercises/result.ts";
export { lastError } from "./notebook/last-error.ts";
export { lastShutdown } from "./notebook/shutdowns/last.ts";
export type { ShutdownStep } from "./notebook/shutdowns/record.ts";
export type { DriverCall } from "./pictures/models.ts";
export type { Picture } from "./pictures/picture.ts";
export { type Fault, type FaultKind, KernelFault } from "./runtime/checks/fault.ts";
export type { MemoryMapOptions } from "./runtime/views/memory-map.ts";
export type { Trace, TraceOptions } from "./runtime/views/trace.ts";

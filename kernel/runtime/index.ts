export { callOfWith, debugCallOf, debugHint, hintLine, steppable } from "./checks/debug-hint.ts";
export { formatIndex } from "./checks/explanation.ts";
export { type Fault, type Index3, KernelFault } from "./checks/fault.ts";
export type { HostCode } from "./checks/host-code.ts";
export type { CheckedEntry } from "./checks/kernel.ts";
export { Monitor } from "./checks/monitor.ts";
export type { ProgramFindings } from "./checks/program-findings.ts";
export { Sources, sourceName } from "./checks/source.ts";
export { hasUnknownMemory } from "./checks/table.ts";
export { type Endpoint, endpointOf, pieces } from "./copies/endpoint.ts";
export { fill, fillOnHost, MEMSETS, ROW_MEMSETS } from "./copies/fill.ts";
export { noteDownload } from "./copies/overwrite.ts";
export { awaitPending, reportFaults } from "./copies/pending.ts";
export { stageFor } from "./copies/staging/stage.ts";
export { peek, transfer, transferQuietly } from "./copies/transfer.ts";
export { whoElseTakesMemory } from "./diagnoses/device-room.ts";
export { canCollect } from "./diagnoses/out-of-memory.ts";
export { Entry } from "./launch/entry.ts";
export { Extent, Geometry } from "./launch/geometry.ts";
export { diagnoseLaunch, launchRefusal } from "./launch/limits.ts";
export { LoadedKernel, type PendingLaunch } from "./launch/loaded-kernel.ts";
export { type Bounds, ParameterBlock, type Reference, UNBOUNDED } from "./launch/parameters.ts";
export { emptyQuarantines } from "./memory/dangling.ts";
export { allocateDeviceMemory, freeDeviceMemory, likelyPitch } from "./memory/device.ts";
export { freeHostBytes } from "./memory/host-room.ts";
export { bufferOf, bytesOf, requireAttached, resourceBehind } from "./memory/host-views.ts";
export { BYTE, type ElementType, Layout } from "./memory/layout.ts";
export { locksManagedMemory, mayBeLocked } from "./memory/managed.ts";
export { allocatePinned, HOST_FLAGS, HOST_TRAITS, registerBytes, registrable } from "./memory/pinned.ts";
export { createPoolResource, PoolResource } from "./memory/pool.ts";
export { canReach, requireReach } from "./memory/reach.ts";
export { Region } from "./memory/region.ts";
export { explainRefusedImage } from "./modules/bad-images.ts";
export { compileCode } from "./modules/compile.ts";
export { chooseImage, codeOfImage, ptxOfFatbin } from "./modules/images.ts";
export { unloadModule } from "./modules/loaded-module.ts";
export { ObjectCode } from "./modules/object-code.ts";
export { supersede } from "./modules/settings.ts";
export { targetOf } from "./modules/target.ts";
export { compileVariant } from "./modules/variant.ts";
export { type Span, spanOf } from "./order/operation.ts";
export {
  checkWritten,
  explainUnwritten,
  foresee,
  type Use,
  unwrittenIn,
} from "./order/unwritten.ts";
export { Reducer } from "./reductions/reducer.ts";
export { destroyContext, implicitQueue, requireDevice, synchronizeContext } from "./session/contexts.ts";
export { guardAgainstReset } from "./session/foreign-reset.ts";
export { allocateCopy, inReplica } from "./session/replica.ts";
export { Scope } from "./session/scopes.ts";
export { type Hooks, Session, session } from "./session/session.ts";
export { sessionOf } from "./session/session-of.ts";
export { recoverFromInterrupt, type ShutdownReport, shutDown, shutdownOrder } from "./session/shutdown.ts";
export { abortCapture, endCapture, refuseDuringCapture } from "./streams/capture.ts";
export { awaitEvent, elapsedMs, queryEvent, recordEvent, waitForEvent } from "./streams/events.ts";
export { beginCapture, GraphResource, instantiate, launchGraph } from "./streams/graphs.ts";
export { readCudaArray, type TextureFacts, textureFacts, writeCudaArray } from "./textures/facts.ts";
export { requireFit, TEXTURE_LAYOUTS, type TextureLayout } from "./textures/layouts.ts";
export {
  createCudaArray,
  createSurface,
  createTexture,
  describeTexels,
  SurfaceResource,
  textureOverCopy,
} from "./textures/objects.ts";
export { requireTexels, TEXEL_FORMATS, type Texels, textureRefusal } from "./textures/texels.ts";
export { memoryKindOf } from "./views/allocations.ts";
export {
  keptMaps,
  keyOfLedger,
  type MemoryMapOptions,
  mapOfState,
  memoryMapOf,
  stateOfMap,
} from "./views/memory-map.ts";
export { memoryOf } from "./views/memory-state.ts";
export { timelineOf, timelineOfHistory } from "./views/timeline.ts";
export { Trace, type TraceOptions, traceOf } from "./views/trace.ts";

export type * from "./analysis.ts";
export type {
  Access,
  AccessKind,
  Analysis,
  Finding,
  LineCounts,
  Measurement,
  Place,
  SourceLine,
  ThreadAt,
  Touch,
} from "./analysis.ts";
export { DEVICE_ATTRIBUTES, type DeviceAttributeName, type DeviceAttributes } from "./attributes.ts";
export * as CU from "./constants.ts";
export type * from "./descriptors.ts";
export type {
  ArrayDescriptor,
  Dim3,
  HostMemory,
  LaunchDescriptor,
  Memcpy2D,
  Memcpy3D,
  ResourceDescriptor,
  TextureDescriptor,
} from "./descriptors.ts";
export { readAttributes } from "./device.ts";
export type { Driver, DriverCalls, HintCalls } from "./driver.ts";
export { CudaError, STICKY_ERRORS } from "./errors.ts";
export { openNativeDriver } from "./native/open.ts";
export { warmUpDriver } from "./native/warm-up.ts";
export { RESULT_CODES, type ResultName } from "./results.ts";
export { addressOf, detach, MAX_VIEW_BYTES, viewOf } from "./views.ts";

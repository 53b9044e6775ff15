export { createHeap, Engine } from "./engine.ts";
export {
  ADDRESS_BASE,
  addressOf,
  type DeviceMemory,
  MEMORY_END,
  MEMORY_START,
  offsetOf,
  PAGE_BYTES,
} from "./memory.ts";
export * from "./observer.ts";
export * from "./types.ts";

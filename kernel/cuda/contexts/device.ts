import { inspect } from "node:util";
import { DEVICE_ATTRIBUTES, type DeviceAttributeName } from "../../driver/index.ts";
import type { DeviceFacts, Ledger } from "../../ledger/index.ts";
import { requireDevice, session } from "../../runtime/index.ts";
import { formatBytes, formatCount } from "../../support/format.ts";
import { formatCudaVersion } from "../../support/machine.ts";
import { wholeNumber } from "../../support/validate.ts";

/** `CUdevice_attribute`, by name without its prefix. What the driver is too old to know is absent. */
export type DeviceAttributes = Readonly<Record<DeviceAttributeName, number>>;

/** A GPU, real or simulated. It displays like deviceQuery. */
export class Device {
  /** Its number, as in `gpu:0`. */
  readonly ordinal: number;
  readonly name: string;
  readonly simulated: boolean;
  /** The size of its memory. */
  readonly totalBytes: number;
  readonly #facts: DeviceFacts;
  #attributes: DeviceAttributes | undefined;

  /** Not for users: devices come from `cuda.device` and `cuda.devices`. */
  constructor(facts: DeviceFacts) {
    this.#facts = facts;
    this.ordinal = facts.ordinal;
    this.name = facts.name;
    this.simulated = facts.ledger.driver.simulated;
    this.totalBytes = facts.totalBytes;
  }

  /** Its limits and capabilities, such as `MAX_THREADS_PER_BLOCK`. */
  get attributes(): DeviceAttributes {
    const names = Object.keys(DEVICE_ATTRIBUTES) as DeviceAttributeName[];
    const known = (): [string, unknown][] =>
      names
        .map((name): [string, unknown] => [name, this.#facts.find(name)])
        .filter(([, value]) => value !== undefined);
    this.#attributes ??= Object.freeze(Object.fromEntries(known())) as DeviceAttributes;
    return this.#attributes;
  }

  toString(): string {
    const rows = Object.entries(factsTable(this.#facts));
    const width = Math.max(...rows.map(([label]) => label.length));
    const lines = rows.map(([label, value]) => `  ${label.padEnd(width)}  ${value}`);
    return [`Device ${this.ordinal}: ${this.name}`, ...lines].join("\n");
  }

  [inspect.custom](): string {
    return this.toString();
  }
}

function factsTable(device: DeviceFacts): Record<string, string> {
  const count = (...names: DeviceAttributeName[]): string =>
    names.map((name) => formatCount(device.attribute(name))).join(" × ");
  const size = (name: DeviceAttributeName): string => formatBytes(device.attribute(name));
  const has = (name: DeviceAttributeName): string => (device.attribute(name) ? "yes" : "no");
  const optIn =
    device.attribute("MAX_SHARED_MEMORY_PER_BLOCK_OPTIN") > device.attribute("MAX_SHARED_MEMORY_PER_BLOCK");
  return {
    "Compute capability": (device.capability / 10).toFixed(1),
    "CUDA driver": formatCudaVersion(device.ledger.call(undefined, "cuDriverGetVersion")),
    "Global memory": formatBytes(device.totalBytes),
    Multiprocessors: count("MULTIPROCESSOR_COUNT"),
    "Clock rate": `${formatCount(Math.round(device.attribute("CLOCK_RATE") / 1000))} MHz`,
    "L2 cache": size("L2_CACHE_SIZE"),
    "Constant memory": size("TOTAL_CONSTANT_MEMORY"),
    "Shared memory per block":
      size("MAX_SHARED_MEMORY_PER_BLOCK") +
      (optIn ? `, or ${size("MAX_SHARED_MEMORY_PER_BLOCK_OPTIN")} if dynamic` : ""),
    "Registers per block": count("MAX_REGISTERS_PER_BLOCK"),
    "Warp size": count("WARP_SIZE"),
    "Threads per block": count("MAX_THREADS_PER_BLOCK"),
    "Threads per multiprocessor": count("MAX_THREADS_PER_MULTIPROCESSOR"),
    "Largest block": count("MAX_BLOCK_DIM_X", "MAX_BLOCK_DIM_Y", "MAX_BLOCK_DIM_Z"),
    "Largest grid": count("MAX_GRID_DIM_X", "MAX_GRID_DIM_Y", "MAX_GRID_DIM_Z"),
    "Largest 2-D texture": count("MAXIMUM_TEXTURE2D_WIDTH", "MAXIMUM_TEXTURE2D_HEIGHT"),
    "Copy engines": count("ASYNC_ENGINE_COUNT"),
    "Maps host memory": has("CAN_MAP_HOST_MEMORY"),
    "Unified addressing": has("UNIFIED_ADDRESSING"),
    "Managed memory": has("MANAGED_MEMORY"),
    "Cooperative launch": has("COOPERATIVE_LAUNCH"),
  };
}

export function deviceOf(facts: DeviceFacts): Device {
  facts.owner ??= new Device(facts);
  return facts.owner as Device;
}

/** The number of a device that a user gave, as a `Device` or a number. */
export function ordinalOf(ledger: Ledger, device: unknown): number {
  return requireDevice(ledger, device instanceof Device ? device.ordinal : wholeNumber(device, "device"));
}

/** Every device of the driver in use. */
export function devices(): Device[] {
  const ledger = session.open();
  return Array.from({ length: ledger.call(undefined, "cuDeviceGetCount") }, (_, i) =>
    deviceOf(ledger.device(i)),
  );
}

/** The device of the current context, or the one with that number. Asking makes no context. */
export function device(ordinal?: number): Device {
  const ledger = session.open();
  return deviceOf(ordinal === undefined ? session.device() : ledger.device(ordinalOf(ledger, ordinal)));
}

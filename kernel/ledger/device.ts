import { CudaError, DEVICE_ATTRIBUTES, type DeviceAttributeName } from "../driver/index.ts";
import type { Ledger } from "./ledger.ts";

/** What does not change about a device. Each fact is asked for once, when it is first needed. */
export class DeviceFacts {
  readonly ledger: Ledger;
  readonly ordinal: number;
  readonly name: string;
  readonly totalBytes: number;
  /** How much free memory fell during calls of each loaded library. Other processes can blur it. */
  readonly takenByLibraries = new Map<string, number>();
  /** The public object that stands for it. */
  owner: object | undefined = undefined;
  readonly #attributes = new Map<DeviceAttributeName, number | undefined>();
  #driverVersion: number | undefined;

  constructor(ledger: Ledger, ordinal: number) {
    this.ledger = ledger;
    this.ordinal = ledger.call(undefined, "cuDeviceGet", ordinal);
    this.name = ledger.call(undefined, "cuDeviceGetName", ordinal);
    this.totalBytes = ledger.call(undefined, "cuDeviceTotalMem", ordinal);
  }

  /** Undefined where the driver is too old to know it. */
  find(name: DeviceAttributeName): number | undefined {
    if (!this.#attributes.has(name)) this.#attributes.set(name, this.#ask(name));
    return this.#attributes.get(name);
  }

  /** 0 where the driver is too old to know it. */
  attribute(name: DeviceAttributeName): number {
    return this.find(name) ?? 0;
  }

  /** The compute capability, as 90 for 9.0. */
  get capability(): number {
    return this.attribute("COMPUTE_CAPABILITY_MAJOR") * 10 + this.attribute("COMPUTE_CAPABILITY_MINOR");
  }

  /** As 13000 for CUDA 13.0. */
  get driverVersion(): number {
    this.#driverVersion ??= this.ledger.call(undefined, "cuDriverGetVersion");
    return this.#driverVersion;
  }

  #ask(name: DeviceAttributeName): number | undefined {
    try {
      return this.ledger.call(undefined, "cuDeviceGetAttribute", DEVICE_ATTRIBUTES[name], this.ordinal);
    } catch (error) {
      if (error instanceof CudaError && error.code === "CUDA_ERROR_INVALID_VALUE") return undefined;
      throw error;
    }
  }
}

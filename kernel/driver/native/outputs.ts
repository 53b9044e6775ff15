import { addressOf } from "../views.ts";

export type Reading = "handle" | "size" | "int" | "flag" | "float";

/** Room for one out-parameter of any scalar type, at an address that stays put. */
export class Output {
  readonly #view = new DataView(new ArrayBuffer(8));
  readonly address: bigint = addressOf(new Uint8Array(this.#view.buffer));

  get handle(): bigint {
    return this.#view.getBigUint64(0, true);
  }

  get size(): number {
    return Number(this.handle);
  }

  get int(): number {
    return this.#view.getInt32(0, true);
  }

  get flag(): boolean {
    return this.int !== 0;
  }

  get float(): number {
    return this.#view.getFloat32(0, true);
  }

  /** The address, after zeroing, for a result whose width depends on what was asked. */
  cleared(): bigint {
    this.#view.setBigUint64(0, 0n);
    return this.address;
  }
}

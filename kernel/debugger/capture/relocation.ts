import type { CapturedArray, CapturedLaunch } from "./model.ts";
import { RangeIndex } from "./range-index.ts";

function patch(bytes: Uint8Array, offset: number, move: (pointer: bigint) => bigint): void {
  const view = new DataView(bytes.buffer, bytes.byteOffset);
  view.setBigUint64(offset, move(view.getBigUint64(offset, true)), true);
}

/** A captured launch, with its buffers at new addresses and its pointers leading there. */
export class Relocation {
  readonly addresses: readonly bigint[];
  readonly #launch: CapturedLaunch;
  readonly #index: RangeIndex<number>;

  constructor(launch: CapturedLaunch, addresses: readonly bigint[]) {
    const { buffers } = launch;
    const addressed = [...buffers.keys()].filter((buffer) => buffers[buffer].address !== 0n);
    this.addresses = addresses;
    this.#launch = launch;
    this.#index = new RangeIndex(addressed, (buffer) => [
      buffers[buffer].address,
      buffers[buffer].bytes.length,
    ]);
  }

  /** The new place of an address that belongs to a buffer. */
  moved({ buffer, address }: Pick<CapturedArray, "buffer" | "address">): bigint {
    return this.addresses[buffer] + address - this.#launch.buffers[buffer].address;
  }

  parameters(): Uint8Array {
    const { parameters, pointers, arrays } = this.#launch;
    const bytes = parameters.slice();
    for (const { offset, array } of pointers)
      patch(bytes, offset, (address) => this.moved({ buffer: arrays[array].buffer, address }));
    return bytes;
  }

  /** The capture's own bytes, unless they hold pointers. */
  contents(buffer: number): Uint8Array {
    const { bytes, pointers } = this.#launch.buffers[buffer];
    const copy = pointers.length > 0 ? bytes.slice() : bytes;
    for (const offset of pointers)
      patch(copy, offset, (address) =>
        this.moved({ buffer: this.#index.find(Number(address)) as number, address }),
      );
    return copy;
  }
}

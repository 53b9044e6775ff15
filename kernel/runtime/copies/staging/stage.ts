// The driver copies ordinary memory through pinned buffers of its own, with one thread, and that thread is
// the limit. Here several threads fill one buffer while the other travels.

import { addressOf, CU, CudaError, detach } from "../../../driver/index.ts";
import type { ContextResource, Queue, Resource } from "../../../ledger/index.ts";
import { critical } from "../../../support/critical.ts";
import { sessionOf } from "../../session/session-of.ts";
import { pieces } from "../endpoint.ts";
import { copyThreads } from "./threads.ts";

const BUFFER_BYTES = 8 * 2 ** 20;

/** A smaller copy would not repay the buffers and the threads. */
const LEAST_BYTES = 4 * BUFFER_BYTES;

interface Buffer {
  pinned: Resource;
  /** Where threads find it. On the simulator that is not the driver's address. */
  real: bigint;
  /** Passes when the device has finished with it. */
  idle: Resource;
}

function createBuffer(context: ContextResource): Buffer {
  const { ledger } = context;
  const destroy = (pinned: Resource): void => ledger.call(pinned, "cuMemFreeHost", pinned.handle);
  const spec = { kind: "pinned", name: "staging", internal: true, bytes: BUFFER_BYTES, destroy } as const;
  const pinned = context.acquire(spec, (resource) => {
    resource.hostAddress = ledger.call(resource, "cuMemHostAlloc", BUFFER_BYTES, 0);
    return resource.hostAddress;
  });
  const view = ledger.driver.hostBuffer(pinned.hostAddress, BUFFER_BYTES);
  const real = addressOf(new Uint8Array(view));
  detach(view);
  return { pinned, real, idle: context.createEvent({ internal: true, flags: CU.CU_EVENT_DISABLE_TIMING }) };
}

/** Its copies block, so they belong in `queue.submit` on a stream that has been drained. */
export class Stage {
  readonly #buffers: Buffer[] = [];

  /** False if the host has no more memory to pin. */
  prepare(context: ContextResource): boolean {
    if (this.#buffers.length < 2) context.ledger.idleDevice(context.device);
    try {
      while (this.#buffers.length < 2) critical(() => this.#buffers.push(createBuffer(context)));
      return true;
    } catch (error) {
      if (error instanceof CudaError && error.code === "CUDA_ERROR_OUT_OF_MEMORY") return false;
      throw error;
    }
  }

  upload(queue: Queue, address: bigint, host: Uint8Array): void {
    const { ledger, handle } = queue;
    const source = addressOf(host);
    for (const { buffer, offset, bytes } of this.#parts(host)) {
      ledger.call(buffer.idle, "cuEventSynchronize", buffer.idle.handle);
      copyThreads().copy(buffer.real, source + offset, bytes);
      ledger.call(queue, "cuMemcpyHtoDAsync", address + offset, buffer.pinned.handle, bytes, handle);
      ledger.call(buffer.idle, "cuEventRecord", buffer.idle.handle, handle);
    }
  }

  download(queue: Queue, address: bigint, host: Uint8Array): void {
    const { ledger, handle } = queue;
    const target = addressOf(host);
    const parts = this.#parts(host);
    for (let next = 0; next <= parts.length; next++) {
      if (next < parts.length) {
        const { buffer, offset, bytes } = parts[next];
        // An upload on another stream may still be reading it.
        if (next < 2) ledger.call(buffer.idle, "cuEventSynchronize", buffer.idle.handle);
        ledger.call(queue, "cuMemcpyDtoHAsync", buffer.pinned.handle, address + offset, bytes, handle);
        ledger.call(buffer.idle, "cuEventRecord", buffer.idle.handle, handle);
      }
      if (next > 0) {
        const { buffer, offset, bytes } = parts[next - 1];
        ledger.call(buffer.idle, "cuEventSynchronize", buffer.idle.handle);
        copyThreads().copy(target + offset, buffer.real, bytes);
      }
    }
  }

  #parts({ byteLength }: Uint8Array): { buffer: Buffer; offset: bigint; bytes: number }[] {
    return [...pieces(byteLength, BUFFER_BYTES)].map(([offset, bytes], index) => {
      return { buffer: this.#buffers[index % 2], offset: BigInt(offset), bytes };
    });
  }
}

/** The context's staging buffers, if a copy of this size on this stream should use them. */
export function stageFor({ context, capture }: Queue, bytes: number): Stage | undefined {
  if (bytes < LEAST_BYTES || capture) return undefined;
  const { stages } = sessionOf(context);
  const stage = stages.get(context) ?? new Stage();
  stages.set(context, stage);
  return stage.prepare(context) ? stage : undefined;
}

import type { Queue, Work } from "../../ledger/index.ts";
import type { Region } from "../memory/region.ts";
import { spanOf } from "../order/operation.ts";
import { sessionOf } from "../session/session-of.ts";
import { hostBytesOf, pieces } from "./endpoint.ts";
import { stageFor } from "./staging/stage.ts";

/** A copy of ordinary memory holds the thread, so a long one is cut up to let an interrupt in. */
const PIECE_BYTES = 256 * 2 ** 20;
/** The driver takes an upload this small along with the command, without waiting for the stream. */
const INLINE_BYTES = 64 * 2 ** 10;

/** Copies between contiguous device memory and an ordinary typed array, in `work.kind`'s direction. */
export function copyPageable(device: Region, host: ArrayBufferView, queue: Queue, work: Work): void {
  const { ledger } = queue;
  const upload = work.kind === "upload";
  for (const [offset, bytes] of pieces(host.byteLength, PIECE_BYTES)) {
    if (!upload || bytes > INLINE_BYTES) queue.drain();
    const [address, piece] = [device.address + BigInt(offset), hostBytesOf(host, offset, bytes)];
    const stage = stageFor(queue, bytes);
    device.use(queue);
    queue.submit({ ...work, bytes }, (stream) => {
      if (stage) stage[upload ? "upload" : "download"](queue, address, piece);
      else if (upload) ledger.call(queue, "cuMemcpyHtoDAsync", address, piece, bytes, stream);
      else ledger.call(queue, "cuMemcpyDtoHAsync", piece, address, bytes, stream);
    });
  }
  sessionOf(queue).order.queued(queue, "copy", [spanOf(device, upload)]);
  if (!upload) queue.drain();
}

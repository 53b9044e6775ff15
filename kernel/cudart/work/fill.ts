import { MEMSETS, ROW_MEMSETS } from "../../runtime/index.ts";
import { formatCount } from "../../support/format.ts";
import type { Call } from "../call.ts";
import type { Site } from "../code/sites.ts";
import { type Memory, whatIs } from "../locate.ts";
import { invalid } from "../refusal.ts";
import type { Runtime } from "../runtime.ts";
import { NODE_TYPE, type Operation } from "./operation.ts";
import { type Box, bytesIn, type Linear, requireRoom, rowsOf } from "./sides.ts";
import type { Stream } from "./streams.ts";

/** Repeats a value of `unit` bytes. */
export class Fill implements Operation {
  readonly type = NODE_TYPE.memset;
  readonly site: Site;
  readonly #runtime: Runtime;
  readonly #side: Linear;
  readonly #box: Box;
  readonly #value: number;
  readonly #unit: keyof typeof MEMSETS;
  readonly #kind: Memory["kind"] | undefined;

  constructor(call: Call, side: Linear, box: Box, value: number, unit: number = 1) {
    if (unit !== 1 && unit !== 2 && unit !== 4) invalid(`an element has 1, 2 or 4 bytes, and not ${unit}`);
    this.site = call.site;
    this.#runtime = call.runtime;
    this.#side = side;
    this.#box = box;
    this.#unit = unit;
    this.#value = (value >>> 0) % 2 ** (8 * unit);
    if (bytesIn(box) === 0) return;
    if (box.height * box.depth > 1 && box.width > side.pitch)
      invalid(`its rows are ${formatCount(box.width)} bytes wide, but only ${formatCount(side.pitch)} apart`);
    this.#kind = this.#locate().kind;
  }

  /** A synchronous fill is over when it returns only if the host could see its result. */
  submit(_: Call, stream: Stream, synchronous: boolean): void {
    const { scheduler } = this.#runtime;
    if (!this.#kind) return;
    const waits = synchronous && this.#kind !== "device" && !stream.capture;
    if (waits) scheduler.waitForTurn(stream);
    scheduler.submit(stream, this);
    if (waits) stream.queue.drain();
  }

  run({ queue }: Stream): void {
    if (!this.#kind) return;
    const { ledger } = queue;
    const memory = this.#locate();
    const { resource, variable, kind, start } = memory;
    const [{ address, pitch, rows }, { width, height, depth }, unit] = [this.#side, this.#box, this.#unit];
    const first =
      kind === "pinned" && resource?.address ? Number(resource.address) + address - start : address;
    if (resource) queue.use(resource);
    const subject = variable ? { label: variable } : { label: "fill", target: resource };
    queue.submit({ kind: "fill", ...subject, bytes: bytesIn(this.#box) }, (stream) => {
      for (let z = 0; z < depth; z++) {
        const slice = BigInt(first + z * rows * pitch);
        if (height === 1) ledger.call(queue, MEMSETS[unit], slice, this.#value, width / unit, stream);
        else ledger.call(queue, ROW_MEMSETS[unit], slice, pitch, this.#value, width / unit, height, stream);
      }
    });
    this.#runtime.session.order.queued(queue, "fill", rowsOf(this.#side, this.#box, memory, true));
  }

  #locate(): Memory {
    const memory = requireRoom(this.#runtime, this.#side, this.#box, true);
    if (memory.kind === "pageable")
      invalid(
        whatIs(this.#runtime, memory, this.#side.spelled()),
        "It fills only memory that CUDA allocated.",
      );
    return memory;
  }
}

import { assemble, compileSource } from "../../compiler/index.ts";
import type { ContextResource, Resource, Work } from "../../ledger/index.ts";
import { hostMemoryOf, pieces } from "../copies/endpoint.ts";
import { BYTE, Layout } from "../memory/layout.ts";
import type { Region } from "../memory/region.ts";
import { loadCubinOrPtx, unloadModule } from "../modules/loaded-module.ts";
import { targetOf } from "../modules/target.ts";
import { PAIR_BYTES, SOURCE, THREADS, TILE_BYTES } from "./source.ts";

/** A whole block of the driver's, so that no array lies beside it. Results come first, then room for pinned memory. */
const SCRATCH_BYTES = 2 * 2 ** 20;
const STAGED_BYTES = SCRATCH_BYTES / 2;
/** What is reduced to one result before the next part is begun. */
const BATCH_BYTES = 2 ** 30;

const WORK: Work = { kind: "kernel", label: "reduction", internal: true };

interface Kernels {
  tiles: bigint;
  results: bigint;
}

const reducers = new WeakMap<ContextResource, Reducer>();

/** One context's kernels and scratch memory for reductions. They are Warpbook's own, and end with the context. */
export class Reducer {
  readonly #context: ContextResource;
  readonly #scratch: Resource;
  readonly #kernels = new Map<string, Kernels>();
  readonly #parameters = new BigUint64Array(6);

  static of(context: ContextResource): Reducer {
    const reducer = reducers.get(context) ?? new Reducer(context);
    reducers.set(context, reducer);
    return reducer;
  }

  private constructor(context: ContextResource) {
    const { ledger } = context;
    const destroy = (memory: Resource): void => ledger.call(memory, "cuMemFree", memory.handle);
    this.#context = context;
    this.#scratch = context.acquire(
      { kind: "device", name: "reductions", internal: true, bytes: SCRATCH_BYTES, destroy },
      (memory) => ledger.call(memory, "cuMemAlloc", SCRATCH_BYTES),
    );
  }

  /** Runs an op of `SOURCE` over a region that is not empty, after the default stream's work, and gives its `Pair`. */
  reduce(op: string, region: Region): DataView {
    const kernels = this.#kernels.get(op) ?? this.#load(op);
    const { byteLength } = region.layout;
    const scratch = this.#scratch;
    // Slot 0 has the result so far, and the slots after it those of one batch's tiles.
    for (const [start, bytes] of pieces(byteLength, BATCH_BYTES)) {
      if (region.onHost) this.#reduceStaged(kernels, region, start, bytes);
      else this.#reduceInPlace(kernels, region, start, bytes);
      const [first, end] = [start === 0 ? 1 : 0, 1 + tilesIn(bytes)];
      if (end - first > 1) this.#launch(kernels.results, 1, [scratch.handle, first, end]);
    }
    this.#context.defaultQueue.drain();
    const pair = new Uint8Array(PAIR_BYTES);
    scratch.ledger.call(
      scratch,
      "cuMemcpyDtoH",
      pair,
      this.#slot(byteLength > TILE_BYTES ? 0 : 1),
      PAIR_BYTES,
    );
    return new DataView(pair.buffer);
  }

  #reduceInPlace({ tiles }: Kernels, region: Region, start: number, bytes: number): void {
    const { padded, byteLength, rowBytes, pitch } = region.layout;
    const rows = padded ? [rowBytes, pitch] : [byteLength, byteLength];
    region.use(this.#context.defaultQueue);
    this.#launch(tiles, tilesIn(bytes), [this.#slot(1), ~region.address, start, byteLength, ...rows]);
  }

  /** Kernels cannot reach all pinned memory, so it passes through the scratch memory. */
  #reduceStaged({ tiles }: Kernels, region: Region, start: number, bytes: number): void {
    const [scratch, queue] = [this.#scratch, this.#context.defaultQueue];
    const stage = scratch.handle + BigInt(SCRATCH_BYTES - STAGED_BYTES);
    for (const [offset, length] of pieces(bytes, STAGED_BYTES)) {
      const piece = hostMemoryOf(region.slice(new Layout(BYTE, [length]), start + offset));
      region.use(queue);
      queue.submit(WORK, (stream) =>
        queue.ledger.call(scratch, "cuMemcpyHtoDAsync", stage, piece, length, stream),
      );
      this.#launch(tiles, tilesIn(length), [
        this.#slot(1 + tilesIn(offset)),
        ~stage,
        0,
        length,
        length,
        length,
      ]);
    }
  }

  #slot(index: number): bigint {
    return this.#scratch.handle + BigInt(index * PAIR_BYTES);
  }

  #launch(fn: bigint, blocks: number, args: (number | bigint)[]): void {
    const words = this.#parameters;
    for (let index = 0; index < args.length; index++) words[index] = BigInt(args[index]);
    const parameters = new Uint8Array(words.buffer, 0, args.length * words.BYTES_PER_ELEMENT);
    this.#context.defaultQueue.launch(WORK, fn, blocks, 1, 1, THREADS, 1, 1, 0, parameters);
  }

  #load(op: string): Kernels {
    const context = this.#context;
    const { ledger, device } = context;
    const target = targetOf(device);
    const source = { text: `#define OP ${op}\n${SOURCE}`, options: [], headers: {}, folder: "/" };
    const { ptx } = compileSource(source, target);
    const cubin = target.simulated ? undefined : assemble(ptx, target)?.cubin;
    ledger.idleDevice(device);
    const module = context.acquire(
      { kind: "module", name: "reductions", internal: true, destroy: unloadModule },
      (resource) => loadCubinOrPtx(resource, { ptx, cubin }),
    );
    const find = (name: string): bigint => ledger.call(module, "cuModuleGetFunction", module.handle, name);
    const kernels = { tiles: find("reduce_tiles"), results: find("reduce_results") };
    this.#kernels.set(op, kernels);
    return kernels;
  }
}

function tilesIn(bytes: number): number {
  return Math.ceil(bytes / TILE_BYTES);
}

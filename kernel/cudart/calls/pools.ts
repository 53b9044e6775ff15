// Stream-ordered memory comes from Warpbook's own pools, so that the map shows what they keep.
import { CudaError } from "../../driver/index.ts";
import { type ContextResource, type Resource, releaseOne } from "../../ledger/index.ts";
import { allocateDeviceMemory, createPoolResource, type PoolResource } from "../../runtime/index.ts";
import { sumOf } from "../../support/lists.ts";
import type { Call } from "../call.ts";
import { read, writeInt, writeWord } from "../glue/memory.ts";
import { invalid, requireAmong } from "../refusal.ts";
import type { GraphFree } from "../work/graph.ts";
import { NODE_TYPE } from "../work/operation.ts";
import type { Stream } from "../work/streams.ts";
import { allocate, allocationToFree, free } from "./allocations.ts";
import { type Calls, serve } from "./served.ts";

const FIRST_HANDLE = 0x5750_0000_0000;
/** `cudaMemPoolAttr`. The three before `releaseThreshold` are ints that say how memory may be reused. */
const ATTRIBUTE = { releaseThreshold: 4, reserved: 5, reservedHigh: 6, used: 7, usedHigh: 8 };

interface Pool {
  handle: number;
  resource: PoolResource;
  attributes: Record<number, bigint>;
}

const pools = new Map<number, Pool>();
const defaults = new WeakMap<ContextResource, { standard: Pool; current: Pool }>();
/** What graphs allocated while they were captured. */
const ofGraphs = new WeakSet<Resource>();

function handleOf(pool: Resource): number {
  return FIRST_HANDLE + 16 * pool.id;
}

function createPool(call: Call, context: ContextResource, name: string | undefined): Pool {
  const resource = call.own(createPoolResource(context, name));
  const pool = { handle: handleOf(resource), resource, attributes: { 1: 1n, 2: 1n, 3: 1n } };
  pools.set(pool.handle, pool);
  resource.destroy = () => pools.delete(pool.handle);
  return pool;
}

function defaultsOf(call: Call, context: ContextResource): { standard: Pool; current: Pool } {
  const known = defaults.get(context);
  const standard = known?.standard.resource.alive
    ? known.standard
    : createPool(call, context, "default pool");
  const both = { standard, current: known && pools.has(known.current.handle) ? known.current : standard };
  defaults.set(context, both);
  return both;
}

function defaultsOn(call: Call, ordinal: number): { standard: Pool; current: Pool } {
  return defaultsOf(call, call.contextOn(ordinal));
}

function poolWith(handle: number): Pool {
  return (
    pools.get(handle) ?? invalid(`its pool ${handle === 0 ? "is null" : "was destroyed, or never made"}`)
  );
}

function usageOf({ resource }: Pool): Record<number, number> {
  const total = (resources: Resource[]): number => sumOf(resources, ({ bytes }) => bytes);
  const blocks = [...(resource.dependents ?? [])];
  return {
    [ATTRIBUTE.reserved]: total(blocks),
    [ATTRIBUTE.used]: total(blocks.flatMap(({ dependents }) => [...(dependents ?? [])])),
  };
}

/** The high marks are brought up to date only where usage is about to fall, or is asked for. */
function noteHighMarks(pool: Pool): void {
  for (const [attribute, bytes] of Object.entries(usageOf(pool))) {
    const high = Number(attribute) + 1;
    if (bytes > (pool.attributes[high] ?? 0n)) pool.attributes[high] = BigInt(bytes);
  }
}

function mallocAsync(call: Call, pointer: number, bytes: number, stream: Stream, pool?: Pool): void {
  const { queue, capture } = stream;
  const made = allocate(call, pointer, [bytes], (contents, name) =>
    capture
      ? allocateDeviceMemory(queue.context, contents, { name, apart: true })
      : (pool ?? defaultsOf(call, queue.context).current).resource.lend(contents, false, name),
  );
  if (!made) return;
  if (capture) ofGraphs.add(made);
  // The first use waits for the block's last holder, if that was another stream.
  const run = capture ? undefined : (): void => queue.use(made);
  call.runtime.scheduler.submit(stream, { type: NODE_TYPE.memAlloc, site: call.site, run });
}

function freeAsync(call: Call, address: number, handle: number): void {
  const stream = call.stream(handle);
  if (address === 0) return;
  const { runtime, site, origin } = call;
  const memory = allocationToFree(call, address, "device");
  if (stream.capture) {
    if (!ofGraphs.has(memory)) invalid("a graph can free only what a graph has allocated");
    runtime.scheduler.submit(stream, { type: NODE_TYPE.memFree, site, memory } as GraphFree);
    return;
  }
  if (!memory.traits.includes("pooled")) {
    free(call, memory);
    return;
  }
  const run = ({ queue }: Stream): void => {
    if (!memory.alive) return;
    const pool = pools.get(handleOf(memory.needs[0].needs[0]));
    if (pool) noteHighMarks(pool);
    queue.use(memory);
    queue.submit({ kind: "foreign", label: "free", internal: true }, () => {});
    // The program vouches that this stream's work so far follows every use.
    memory.exposed = false;
    runtime.release([memory], origin, () => releaseOne(memory, "driver"));
  };
  runtime.scheduler.submit(stream, { type: NODE_TYPE.memFree, site, run });
}

export const POOL_CALLS: Calls = {
  cudaMallocAsync: serve("out size pointer", (call, pointer, bytes, stream) =>
    mallocAsync(call, pointer, bytes, call.stream(stream)),
  ),
  cudaMallocFromPoolAsync: serve("out size pointer pointer", (call, pointer, bytes, pool, stream) =>
    mallocAsync(call, pointer, bytes, call.stream(stream), poolWith(pool)),
  ),
  cudaFreeAsync: serve("pointer pointer", freeAsync),

  cudaDeviceGetDefaultMemPool: serve("out int", (call, pool, ordinal) =>
    writeWord(pool, defaultsOn(call, ordinal).standard.handle),
  ),
  cudaDeviceGetMemPool: serve("out int", (call, pool, ordinal) =>
    writeWord(pool, defaultsOn(call, ordinal).current.handle),
  ),
  cudaDeviceSetMemPool: serve("int pointer", (call, ordinal, pool) => {
    defaultsOn(call, ordinal).current = poolWith(pool);
  }),
  cudaMemPoolCreate: serve("out pointer", (call, pool, properties) => {
    const struct = read(properties, 16);
    if (struct.int(8) !== 1) invalid("Warpbook makes pools only on a device");
    const context = call.contextOn(struct.int(12));
    writeWord(pool, createPool(call, context, call.resultName()).handle);
  }),
  cudaMemPoolDestroy: serve("pointer", (call, handle) => {
    const pool = poolWith(handle);
    if (defaults.get(pool.resource.context)?.standard === pool)
      invalid("a device's default pool cannot be destroyed");
    call.runtime.scheduler.waitForAll([pool.resource.context]);
    pools.delete(handle);
    // What is still lent out stays good until it is freed.
    if (usageOf(pool)[ATTRIBUTE.used] === 0) call.release([pool.resource]);
  }),
  cudaMemPoolTrimTo: serve("pointer size", (call, handle, kept) => {
    const pool = poolWith(handle);
    call.runtime.scheduler.waitForAll([pool.resource.context]);
    noteHighMarks(pool);
    for (const block of pool.resource.idle)
      if (usageOf(pool)[ATTRIBUTE.reserved] - block.bytes >= kept) releaseOne(block, "driver");
  }),
  cudaMemPoolSetAttribute: serve("pointer int pointer", (_, handle, attribute, value) => {
    requireAmong(attribute, 1, ATTRIBUTE.usedHigh, "cudaMemPoolAttr");
    if (attribute === ATTRIBUTE.reserved || attribute === ATTRIBUTE.used)
      invalid("that attribute can only be read");
    poolWith(handle).attributes[attribute] =
      attribute < ATTRIBUTE.releaseThreshold
        ? BigInt(read(value, 4).int(0))
        : read(value, 8).bytes.readBigUInt64LE();
  }),
  cudaMemPoolGetAttribute: serve("pointer int out", (_, handle, attribute, value) => {
    requireAmong(attribute, 1, ATTRIBUTE.usedHigh, "cudaMemPoolAttr");
    const pool = poolWith(handle);
    noteHighMarks(pool);
    const answer = usageOf(pool)[attribute] ?? pool.attributes[attribute] ?? 0;
    if (attribute < ATTRIBUTE.releaseThreshold) writeInt(value, Number(answer));
    else writeWord(value, answer);
  }),
  // A pool's blocks are ordinary allocations, which another device reaches as a peer.
  cudaMemPoolSetAccess: serve("pointer pointer size", (call, handle, descriptions, count) => {
    const { context } = poolWith(handle).resource;
    for (let index = 0; index < count; index++) {
      const description = read(descriptions + 12 * index, 12);
      const peer = call.contextOn(description.int(4));
      if (peer !== context && description.int(8) !== 0) enablePeer(peer, context);
    }
  }),
};

function enablePeer(peer: ContextResource, owner: ContextResource): void {
  try {
    peer.ledger.call(peer, "cuCtxEnablePeerAccess", owner.handle, 0);
  } catch (error) {
    if (!(error instanceof CudaError && error.code === "CUDA_ERROR_PEER_ACCESS_ALREADY_ENABLED")) throw error;
  }
}

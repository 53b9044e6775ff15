import type { Signature } from "../../compiler/index.ts";
import { CU, type CudaError, type Dim3 } from "../../driver/index.ts";
import type { DeviceFacts, Queue, Resource, Work } from "../../ledger/index.ts";
import { Extent, type Geometry } from "./geometry.ts";
import { diagnoseLaunch, PORTABLE_CLUSTER } from "./limits.ts";

/** The checked or the unchecked form of a kernel, loaded in one context. */
export class Entry {
  readonly signature: Signature;
  readonly device: DeviceFacts;
  readonly fn: bigint;
  readonly registers: number;
  readonly maxThreads: number;
  readonly staticSharedBytes: number;
  /** After opting in. */
  readonly maxDynamicSharedBytes: number;
  readonly #module: Resource;
  readonly #work: Work;
  readonly #maxGrid = new Extent();
  readonly #maxBlock = new Extent();
  /** What the driver allows it as things stand. */
  #dynamicSharedBytes: number;
  #largeClusters = false;

  constructor(module: Resource, fn: bigint, signature: Signature, checked: boolean) {
    const { device } = module.context;
    this.#module = module;
    this.fn = fn;
    this.signature = signature;
    this.device = device;
    this.#work = { kind: "kernel", label: signature.name, checked };
    this.registers = this.attribute(CU.CU_FUNC_ATTRIBUTE_NUM_REGS);
    this.maxThreads = this.attribute(CU.CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK);
    this.staticSharedBytes = this.attribute(CU.CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES);
    const ordinary = device.attribute("MAX_SHARED_MEMORY_PER_BLOCK");
    this.#dynamicSharedBytes = ordinary - this.staticSharedBytes;
    this.maxDynamicSharedBytes =
      Math.max(ordinary, device.attribute("MAX_SHARED_MEMORY_PER_BLOCK_OPTIN")) - this.staticSharedBytes;
    const limits = (of: "GRID" | "BLOCK"): Dim3 => [
      device.attribute(`MAX_${of}_DIM_X`),
      device.attribute(`MAX_${of}_DIM_Y`),
      device.attribute(`MAX_${of}_DIM_Z`),
    ];
    this.#maxGrid.set(...limits("GRID"));
    this.#maxBlock.set(...limits("BLOCK"));
  }

  attribute(attribute: number): number {
    return this.#module.ledger.call(this.#module, "cuFuncGetAttribute", attribute, this.fn);
  }

  blocksPerMultiprocessor(threads: number, sharedBytes: number): number {
    if (threads > this.maxThreads || sharedBytes > this.maxDynamicSharedBytes) return 0;
    this.#allowShared(sharedBytes);
    return this.#module.ledger.call(
      this.#module,
      "cuOccupancyMaxActiveBlocksPerMultiprocessor",
      this.fn,
      threads,
      sharedBytes,
    );
  }

  /** Readies it for a launch, or says why the driver would refuse that. An ordinary launch takes a few comparisons. */
  admit(geometry: Geometry): CudaError | undefined {
    const { grid, block } = geometry;
    const ordinary =
      !geometry.cooperative && !geometry.clustered && geometry.sharedBytes <= this.#dynamicSharedBytes;
    if (
      ordinary &&
      block.count <= this.maxThreads &&
      isWithin(block, this.#maxBlock) &&
      isWithin(grid, this.#maxGrid)
    )
      return undefined;
    if (geometry.defaultBlock) geometry.shrinkBlock(this.maxThreads);
    const refusal = diagnoseLaunch(geometry, this);
    if (refusal) return refusal;
    this.#allowShared(geometry.sharedBytes);
    if (geometry.cluster.count > PORTABLE_CLUSTER && !this.#largeClusters) {
      this.#set(CU.CU_FUNC_ATTRIBUTE_NON_PORTABLE_CLUSTER_SIZE_ALLOWED, 1);
      this.#largeClusters = true;
    }
    return undefined;
  }

  enqueue(queue: Queue, geometry: Geometry, parameters: Uint8Array): void {
    const { grid, block, sharedBytes } = geometry;
    queue.use(this.#module);
    if (geometry.cooperative || geometry.clustered) this.#enqueueExtended(queue, geometry, parameters);
    else
      queue.launch(
        this.#work,
        this.fn,
        grid.x,
        grid.y,
        grid.z,
        block.x,
        block.y,
        block.z,
        sharedBytes,
        parameters,
      );
  }

  #enqueueExtended(queue: Queue, geometry: Geometry, parameters: Uint8Array): void {
    const config = {
      grid: geometry.grid.toList(),
      block: geometry.block.toList(),
      sharedMemBytes: geometry.sharedBytes,
      cooperative: geometry.cooperative,
      cluster: geometry.clustered ? geometry.cluster.toList() : undefined,
    };
    queue.submit(this.#work, (hStream) =>
      queue.ledger.call(queue, "cuLaunchKernelEx", { ...config, hStream }, this.fn, parameters),
    );
  }

  #allowShared(bytes: number): void {
    if (bytes <= this.#dynamicSharedBytes) return;
    this.#set(CU.CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, bytes);
    this.#dynamicSharedBytes = bytes;
  }

  #set(attribute: number, value: number): void {
    this.#module.ledger.call(this.#module, "cuFuncSetAttribute", this.fn, attribute, value);
  }
}

function isWithin({ x, y, z }: Extent, limit: Extent): boolean {
  return x > 0 && y > 0 && z > 0 && x <= limit.x && y <= limit.y && z <= limit.z;
}

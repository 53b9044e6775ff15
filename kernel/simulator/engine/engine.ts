import type { PtxModule } from "../../ptx/index.ts";
import { Arena } from "./arena.ts";
import { addressOf, DeviceMemory, offsetOf } from "./memory.ts";
import { LoadedModule } from "./module.ts";
import { Pool } from "./parallel/pool.ts";
import { threadsAskedFor } from "./parallel/threads.ts";
import { Machine } from "./run/machine.ts";
import type { EngineModule, Heap, VariableAllocator } from "./types.ts";

/** Executes PTX, by translating it to WebAssembly. Everything is synchronous and deterministic. */
export class Engine {
  readonly memory = new DeviceMemory();
  private readonly machine = new Machine(this.memory);

  constructor() {
    // A bad setting is refused now, and not in the middle of the first long launch.
    threadsAskedFor();
    this.memory.beforeRevoke = () => this.preempt();
  }

  /** Must come before anything but a launch uses memory that an unfinished launch can reach. */
  preempt(): void {
    Pool.preempt();
  }

  /** Allocates and initialises the module's variables. Throws `LoadError`. */
  load(ptx: PtxModule, allocate: VariableAllocator): EngineModule {
    return new LoadedModule(this.machine, ptx, allocate);
  }
}

/** A heap for device `malloc`, over accessible memory that the caller owns. */
export function createHeap(address: bigint, bytes: number): Heap {
  const arena = new Arena(offsetOf(address), bytes, 16);
  return {
    malloc: (size) => {
      const offset = arena.allocate(size);
      return offset === undefined ? 0n : addressOf(offset);
    },
    free: (pointer) => arena.free(offsetOf(pointer)),
  };
}

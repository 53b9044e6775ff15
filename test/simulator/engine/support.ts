import { parsePtx } from "../../../kernel/ptx/parser.ts";
import { addressOf, createHeap, Engine, MEMORY_START } from "../../../kernel/simulator/engine/index.ts";
import type { Observer } from "../../../kernel/simulator/engine/observer.ts";

const engine = new Engine();
const HEAP_BYTES = 4096;
let next = MEMORY_START;

/** Each allocation has pages of its own, with none after them. */
function allocate(bytes: number) {
  const offset = next;
  next += Math.ceil(bytes / 4096) * 4096 + 4096;
  engine.memory.setAccessible(offset, bytes, true);
  return offset;
}

export const load = (ptx: string) => engine.load(parsePtx(ptx), (bytes) => addressOf(allocate(bytes)));

/** A kernel `k` in PTX whose parameter is in %out, and which has a few registers. */
export const kernelOf = (body: string, before = "") => `.version 8.4
.target sm_90
.address_size 64
${before}
.entry k(.param .u64 out) { .reg .b32 %r<9>; .reg .b64 %out, %rd<4>; .reg .pred %p<3>; ld.param.u64 %out, [out];
${body}
}`;

interface Options {
  grid?: number;
  block?: number;
  words?: number;
  cooperative?: boolean;
  observer?: Partial<Observer>;
}

const ignore = () => {};
const SILENT = {
  profile: false,
  begin: ignore,
  blockStarted: ignore,
  blockEnded: ignore,
  records: ignore,
  barrier: ignore,
  warpSync: ignore,
  divergentBarrier: ignore,
  badMask: ignore,
  oddValue: ignore,
  blocksFinished: ignore,
};

/** Queues a kernel whose one parameter points at `out`, which starts as zeros. */
export function start(
  module,
  name: string,
  { grid = 1, block = 1, words = 1024, cooperative, observer }: Options = {},
) {
  const offset = allocate(4 * words);
  const printed = { stdout: "", stderr: "" };
  const heap = createHeap(addressOf(allocate(HEAP_BYTES)), HEAP_BYTES);
  const launch = module.kernel(name).launch({
    grid: [grid, 1, 1],
    block: [block, 1, 1],
    dynamicSharedBytes: 0,
    parameters: new Uint8Array(BigUint64Array.of(addressOf(offset)).buffer),
    multiprocessors: 4,
    cooperative,
    observer: observer && { ...SILENT, ...observer },
    host: {
      print(text, stream) {
        printed[stream] += text;
      },
      texture: ignore,
      surface: ignore,
      heap: () => heap,
    },
  });
  return { launch, printed, out: engine.memory.words.subarray(offset / 4, offset / 4 + words) };
}

export function run(module, name: string, options?: Options) {
  const { launch, printed, out } = start(module, name, options);
  let slices = 1;
  while (["running", "stalled"].includes(launch.run())) {
    if (++slices > 5000) throw new Error(`${name} does not end`);
  }
  return { fault: launch.fault, out, slices, ...printed };
}

/** The lowest free offset of the engine's own memory, which is its start when no launch holds any. */
export function workspaceMark() {
  const offset = engine.memory.workspace.allocate(400 * 2 ** 20);
  engine.memory.workspace.free(offset);
  return offset;
}

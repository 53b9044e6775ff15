import { availableParallelism } from "node:os";
import { buildGlue } from "../../compiler/index.ts";
import { addressOf, viewOf } from "../../driver/index.ts";
import { koffi } from "../../support/koffi.ts";
import { once } from "../../support/once.ts";
import { GUARDS_C } from "./guards-c.ts";
import { SLOT, SLOTS, START_BUCKETS, WATCH } from "./layout.ts";
import { LOADER_C } from "./loader-c.ts";
import { MAILBOX_C } from "./mailbox-c.ts";

const HEADERS =
  "dlfcn errno execinfo link linux/futex malloc pthread signal stdatomic stdint stdio stdio_ext stdlib " +
  "string setjmp sys/mman sys/prctl sys/resource sys/syscall time ucontext unistd";

/** The part of the glue that every object shares. The user's own compiler builds it, once. */
export function buildCore(): string {
  const includes = HEADERS.split(" ").map((name) => `#include <${name}.h>`);
  return buildGlue(["#define _GNU_SOURCE", ...includes, MAILBOX_C, GUARDS_C, LOADER_C].join("\n"));
}

/** The glue's functions and memory. Addresses are numbers. */
export interface Glue {
  /** The slots, as doubles and as raw words. */
  slots: Float64Array;
  words: BigUint64Array;
  watch: BigUint64Array;
  starts: Uint8Array;
  /** The address of `wb_finish`, for a job. */
  finish: number;
  next(microseconds: number): number;
  answer(slot: number): void;
  discard(slot: number): void;
  /** The number that the calls of static constructors carry. */
  serverThread(): number;
  spawn(): number;
  stop(thread: number): void;
  copy(to: number, from: number, bytes: number): number;
  reaches(start: number, bytes: number, writes: number): number;
  pack(block: number, args: number, layout: number): number;
  shortBlock(start: number, bytes: number): number;
  load(path: string, serve: (slot: number) => void): string | null;
  adopt(path: string, extent: Float64Array): number;
  symbol(handle: number, name: string): number;
  shareContexts(): void;
  becomeProgram(name: string): void;
  /** For the third parameter of `main`. */
  environment(): number;
  /** Ends the process at once. */
  quit(status: number): void;
}

/** Loaded on first use, on the thread that will serve. */
export const glue: () => Glue = once(() => {
  const core = koffi().load(buildCore());
  const memory = (name: string, bytes: number): ArrayBuffer =>
    viewOf(BigInt(core.func(`uint64 wb_${name}()`)()), bytes);
  core.func("void wb_start(int)")(availableParallelism());
  const slots = memory("slots", 8 * SLOTS * SLOT.words);
  const serve = koffi().pointer(koffi().proto("void", ["int"]));
  return {
    slots: new Float64Array(slots),
    words: new BigUint64Array(slots),
    watch: new BigUint64Array(memory("watch", 8 * (WATCH.ranges + WATCH.most * WATCH.rangeWords))),
    starts: new Uint8Array(memory("starts", START_BUCKETS)),
    finish: Number(core.symbol("wb_finish")),
    next: core.func("int wb_next(int)"),
    answer: core.func("void wb_answer(int)"),
    discard: core.func("void wb_discard(int)"),
    serverThread: core.func("int wb_thread()"),
    spawn: core.func("int wb_spawn()"),
    stop: core.func("void wb_stop(uint64)"),
    copy: core.func("int wb_copy(uint64, uint64, uint64)"),
    reaches: core.func("int wb_reaches(uint64, uint64, int)"),
    pack: core.func("int wb_pack(uint64, uint64, uint64)"),
    shortBlock: core.func("double wb_shortBlock(uint64, uint64)"),
    load: core.func("wb_load", "str", ["str", serve]),
    adopt: core.func("uint64 wb_adopt(str, double*)"),
    symbol: core.func("uint64 dlsym(uint64, str)"),
    shareContexts: core.func("void wb_shareContexts()"),
    environment: core.func("uint64 wb_environment()"),
    quit: core.func("void _exit(int)"),
    becomeProgram: core.func("void wb_becomeProgram(str)"),
  };
});

/** The address of bytes that JavaScript owns. It holds for as long as the view is alive. */
export function nativeAddress(view: ArrayBufferView): number {
  return Number(addressOf(view));
}

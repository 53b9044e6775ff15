import { buildGlue } from "../../compiler/index.ts";
import type { ParameterType, Served } from "../calls/served.ts";
import { buildCore } from "./glue.ts";
import { EVENT } from "./layout.ts";

/** Each type of parameter in C, and the numbers that it is passed on as. */
const TYPES: Record<ParameterType, [declared: string, fields?: string[]]> = {
  out: ["uint64_t"],
  pointer: ["uint64_t"],
  size: ["uint64_t"],
  int: ["int"],
  uint: ["unsigned"],
  dim3: ["Dim3", ["x", "y", "z"]],
  extent: ["Extent", ["width", "height", "depth"]],
  pitched: ["Pitched", ["pointer", "pitch", "width", "height"]],
  location: ["Location", ["type", "id"]],
};

/** The types, and the functions that need nothing of the server. */
const PREAMBLE = `
#include <stdint.h>
typedef struct { unsigned x, y, z; } Dim3;
typedef struct { uint64_t width, height, depth; } Extent;
typedef struct { uint64_t pointer, pitch, width, height; } Pitched;
typedef struct { int type, id; } Location;
typedef struct { int x, y, z, w, kind; } Channels;
double wb_call(int call, int perThread, void *launch, int count, const double *args);

/* A <<< >>> pushes its configuration, and the kernel's stub pops it. Its arguments may launch in between. */
typedef struct { Dim3 grid, block; uint64_t shared; void *stream, *place; } Configuration;
static __thread Configuration pushed[8];
static __thread unsigned depth;
static __thread void *popped;

unsigned __cudaPushCallConfiguration(Dim3 grid, Dim3 block, uint64_t shared, void *stream) {
  pushed[depth++ % 8] = (Configuration){grid, block, shared, stream, __builtin_return_address(0)};
  return 0;
}

int __cudaPopCallConfiguration(Dim3 *grid, Dim3 *block, uint64_t *shared, void **stream) {
  if (!depth) return 52;
  Configuration *top = &pushed[--depth % 8];
  *grid = top->grid, *block = top->block, *shared = top->shared, *stream = top->stream, popped = top->place;
  return 0;
}

static void *launchPlace(void) {
  void *place = popped;
  popped = 0;
  return place;
}

int __cudaGetKernel(const void **kernel, const void *function) { return *kernel = function, 0; }
int cudaGetKernel(const void **kernel, const void *function) { return *kernel = function, 0; }
void __cudaRegisterFatBinaryEnd(void *handle) {}
void __cudaUnregisterFatBinary(void *handle) {}
Channels cudaCreateChannelDesc(int x, int y, int z, int w, int kind) { return (Channels){x, y, z, w, kind}; }
`;

/** The functions that the preamble defines. */
export const IN_GLUE: string[] = [...PREAMBLE.matchAll(/^\w+ (_*cuda\w+)\(/gm)].map(([, name]) => name);

/** With `--default-stream per-thread`, CUDA's headers add one of these to a function's name. */
export const PER_THREAD_SUFFIX = /_pt(sz|ds)$/;

function stub([name, { parameters }]: [string, Served], number: number): string {
  const declared = parameters.map((type, i) => `${TYPES[type][0]} a${i}`).join(", ") || "void";
  const values = parameters.flatMap((type, i) => TYPES[type][1]?.map((field) => `a${i}.${field}`) ?? `a${i}`);
  const place = /^_*cudaLaunchKernel$/.test(name) ? "launchPlace()" : "0";
  const define = (symbol: string, perThread: number): string =>
    `int64_t ${symbol}(${declared}) { return wb_call(${number}, ${perThread}, ${place}, ${values.length}, (double[]){${values.join(", ")}}); }`;
  const alias = `int64_t ${name}_ptds(${declared}) __attribute__((alias("${name}_ptsz")));`;
  return [define(name, 0), define(`${name}_ptsz`, 1), alias].join("\n");
}

/** A library with the CUDA runtime's symbols. Each posts its call, under its place in `calls` after `first`. */
export function buildStubs(calls: Record<string, Served>, first: number): string {
  const stubs = Object.entries(calls).map((entry, index) => stub(entry, EVENT.firstCall + first + index));
  return buildGlue([PREAMBLE, ...stubs].join("\n"), [buildCore()]);
}

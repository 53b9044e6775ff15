// What no header declares or describes, and what is offered before the headers are installed.
import type { CppName } from "./model.ts";
import { readNames } from "./read.ts";

const KEYWORDS: Record<string, string> = {
  __global__: "Marks a kernel: a function that the host launches, and every thread of the grid runs.",
  __device__: "Marks a function that kernels call, or a variable in global memory.",
  __host__: "Marks a function for the CPU. With `__device__`, it is compiled for both.",
  __shared__: "Marks a variable that the threads of one block share. It starts out undefined.",
  __constant__: "Marks a variable that the host sets and kernels only read.",
  __managed__: "Marks a variable that both the host and kernels can use.",
  __restrict__: "Promises that no other pointer reaches what this one does.",
  __grid_constant__: "Marks a const parameter whose address can be taken without a copy for each thread.",
  __launch_bounds__:
    "`__launch_bounds__(threads, blocks)` promises the largest block, and asks for that many blocks per multiprocessor.",
  __cluster_dims__: "`__cluster_dims__(x, y, z)` fixes the number of blocks in a kernel's clusters.",
  __align__: "`__align__(bytes)` sets the alignment of a type or a variable.",
  __forceinline__: "Has a function inlined wherever it is called.",
  __noinline__: "Asks that a function is not inlined.",
};

const PLAIN_WORDS = `alignas auto bool break case char class const constexpr continue default double else enum extern false
  float for inline int long namespace nullptr reinterpret_cast return short signed sizeof static static_assert
  static_cast struct switch template true typedef typename union unsigned using void volatile while`;

const SHUFFLE = "The lanes in `mask` must all make this call.";
const ATOMIC = "Nothing can come between the read and the write. It returns the old value.";

/** The headers have no words on these, or only on their overloads for half types. */
export const DESCRIPTIONS: Record<string, string> = {
  __syncthreads:
    "Waits until every thread of the block is here. Each then sees what the others wrote before.",
  __syncwarp: "Waits until the lanes in `mask` are here. Each then sees what the others wrote before.",
  __threadfence: "Has the whole device see this thread's earlier writes before its later ones.",
  __shfl_sync: `Gives the value that another lane of the warp passed. ${SHUFFLE}`,
  __shfl_up_sync: `Gives the value that the lane \`delta\` below passed, or its own if there is none. ${SHUFFLE}`,
  __shfl_down_sync: `Gives the value that the lane \`delta\` above passed, or its own if there is none. ${SHUFFLE}`,
  __shfl_xor_sync: `Gives the value that the lane with the number \`lane ^ laneMask\` passed. ${SHUFFLE}`,
  __ballot_sync: `Gives a bit for each lane whose predicate is not 0. ${SHUFFLE}`,
  __any_sync: `Whether any lane's predicate is not 0. ${SHUFFLE}`,
  __all_sync: `Whether no lane's predicate is 0. ${SHUFFLE}`,
  __activemask: "Gives a bit for each lane of the warp that is running this instruction now.",
  __ldg: "Reads global memory that the kernel never writes, through the read-only cache.",
  atomicAdd: `Adds to the value at an address. ${ATOMIC}`,
  atomicSub: `Subtracts from the value at an address. ${ATOMIC}`,
  atomicMin: `Stores a value if it is less than the one at an address. ${ATOMIC}`,
  atomicMax: `Stores a value if it is greater than the one at an address. ${ATOMIC}`,
  atomicExch: `Replaces the value at an address. ${ATOMIC}`,
  atomicCAS: `Replaces the value at an address if it equals \`compare\`. ${ATOMIC}`,
  atomicAnd: `Applies & to the value at an address. ${ATOMIC}`,
  atomicOr: `Applies | to the value at an address. ${ATOMIC}`,
  atomicXor: `Applies ^ to the value at an address. ${ATOMIC}`,
};

const COMMON_FUNCTIONS = `printf assert min max abs sqrtf rsqrtf expf logf powf sinf cosf tanhf fabsf fminf fmaxf fmaf floorf ceilf
  __popc __clz __ffs __float2half __half2float tex1Dfetch tex2D cudaMalloc cudaMallocManaged cudaMemcpy cudaMemset cudaFree
  cudaDeviceSynchronize cudaGetLastError cudaGetErrorString`;
const COMMON_TYPES = "size_t __half __half2 cudaTextureObject_t cudaError_t cudaStream_t cudaEvent_t";

const VARIABLES = `
struct dim3 { unsigned int x, y, z; };
const uint3 threadIdx; // This thread's place in its block.
const uint3 blockIdx; // This block's place in the grid.
const dim3 blockDim; // The number of threads in a block, along each axis.
const dim3 gridDim; // The number of blocks in the grid, along each axis.
const int warpSize; // The number of threads in a warp, which is 32.`;

function vectors(): string[] {
  return Object.entries({
    float: "float",
    double: "double",
    int: "int",
    uint: "unsigned int",
    uchar: "unsigned char",
  }).flatMap(([stem, type]) =>
    [2, 3, 4].map((count) => {
      const [name, lanes] = [stem + count, [..."xyzw".slice(0, count)]];
      const parameters = lanes.map((lane) => `${type} ${lane}`).join(", ");
      return `struct ${name} { ${type} ${lanes.join(", ")}; }; ${name} make_${name}(${parameters});`;
    }),
  );
}

/** A name with no declaration gives way to the headers' own. */
export function builtInNames(): CppName[] {
  const bare = (list: string, kind: CppName["kind"]): CppName[] =>
    list.split(/\s+/).map((name) => ({ name, kind, declaration: "" }));
  return [
    ...readNames([VARIABLES, ...vectors()].join("\n")).filter(({ extent }) => !extent),
    ...Object.entries(KEYWORDS).map(
      ([name, doc]): CppName => ({ name, kind: "keyword", declaration: name, doc }),
    ),
    ...bare(PLAIN_WORDS, "keyword"),
    ...bare(`${Object.keys(DESCRIPTIONS).join(" ")} ${COMMON_FUNCTIONS}`, "function"),
    ...bare(COMMON_TYPES, "type"),
  ];
}

/** The dtypes that C++'s arithmetic types have. `char` is int8, and `long` is int64. */
export type ScalarName =
  | "bool"
  | "int8"
  | "uint8"
  | "int16"
  | "uint16"
  | "int32"
  | "uint32"
  | "int64"
  | "uint64"
  | "float16"
  | "bfloat16"
  | "float32"
  | "float64";

/** A number. An enum is an integer with `enumerators`. */
export interface ScalarType {
  kind: "scalar";
  bytes: number;
  dtype: ScalarName;
  enumerators?: Record<string, number>;
}

export interface PointerType {
  kind: "pointer";
  bytes: 8;
  /** The dtype of the arrays that it takes: float32 for `float4*`. Null takes any, as `void*` does. */
  element: ScalarName | null;
  /** How many of `element` make one pointee: 4 for `float4*`. */
  lanes: number;
  /** Whether it points to const. */
  readonly: boolean;
  /** A plain `char*`, which takes uint8 as well. */
  anyByte?: boolean;
  /** The struct that it points to, if debug information was read. Its `members` are their names, in order. */
  struct?: { name: string; bytes: number; members: string[] };
}

/** A struct, class, union or vector (`float3`) by value. A base class's fields are among its own. */
export interface StructType {
  kind: "struct";
  bytes: number;
  name: string;
  fields: Field[];
  /** One of CUDA's own vectors. */
  vector?: boolean;
}

export interface Field {
  name: string;
  offset: number;
  type: ValueType;
  /** For a bit-field: where it lies in the integer at `offset`, counted from the lowest bit. */
  bits?: { shift: number; width: number };
}

/** A fixed array in a struct, or a module variable. */
export interface ArrayType {
  kind: "array";
  bytes: number;
  length: number;
  element: ValueType;
}

/** `cudaTextureObject_t` or `cudaSurfaceObject_t`. */
export interface HandleType {
  kind: "texture" | "surface";
  bytes: 8;
}

/** Only the size is known, as for bare PTX. `hint` is what the PTX declares, which may be less than true. */
export interface OpaqueType {
  kind: "opaque";
  bytes: number;
  hint?: "float" | "integer";
}

/** A C++ type, as far as passing a value needs it. Plain data: it survives JSON. */
export type ValueType = ScalarType | PointerType | StructType | ArrayType | HandleType | OpaqueType;

export interface Parameter {
  /** As in the source; `arg0`, `arg1`… where it has none. */
  name: string;
  /** The type as C++ spells it: `const float*`. */
  declared: string;
  type: ValueType;
  /** Where it lies in the parameter block. */
  offset: number;
}

export interface Signature {
  /** As the source would name it: `saxpy`, `blas::scale`, `reduce<float, 256>`. */
  name: string;
  /** The PTX entry, which is usually a mangled name. */
  symbol: string;
  parameters: Parameter[];
  /** The size of the parameter block, without what checks append. */
  parameterBytes: number;
  /** The most threads per block that its `__launch_bounds__` allow. */
  launchBounds?: number;
}

/** A `__global__` template, which has no code until it is specialized. */
export interface TemplateSignature {
  name: string;
  /** As declared: `typename T`, `int BLOCK = 256`. */
  templateParameters: string[];
  parameters: { name: string; declared: string }[];
}

/** A `__device__`, `__managed__` or `__constant__` variable. */
export interface Variable {
  name: string;
  symbol: string;
  space: "global" | "const";
  bytes: number;
  /** Its initial value has addresses, which mean something only in its own module. */
  holdsAddresses?: boolean;
}

/** Everything that decides what a source compiles to, but the target. Plain data: it survives JSON. */
export interface Source {
  /** Line 1 of the text is line 1 in diagnostics and in line information. */
  text: string;
  options: string[];
  /** Header texts by the name that `#include` gives. */
  headers: Record<string, string>;
  /** Where local headers are looked for. */
  folder: string;
  overrides?: Overrides;
}

/** What gives other values to the macros and constants that are defined outside a source's own text. */
export interface Overrides {
  /** Texts in place of its headers', by their names in `Compilation.files`. Each line keeps its number. */
  files: Record<string, string>;
  /** In place of the `-D` options for these macros: `NAME=VALUE`, or null for none. */
  defines: Record<string, string | null>;
}

/** What to compile for. */
export interface Target {
  /** The compute capability, as 90 for 9.0. */
  capability: number;
  /** As `cuDriverGetVersion` gives it; undefined when any compiler will do. */
  driverVersion?: number;
  /** The simulator runs PTX, so it needs no machine code. */
  simulated?: boolean;
}

/** The name of a source's own text in diagnostics and in the PTX's `.file` lines. */
export const MAIN_FILE = "cell.cu";

/** A compiled source. Plain data: it survives JSON. */
export interface Compilation {
  /** As NVRTC wrote it, with line information. */
  ptx: string;
  kernels: Signature[];
  templates: TemplateSignature[];
  variables: Variable[];
  /** The texts that the PTX's `.file` lines name: `MAIN_FILE` and the user's headers. */
  files: Record<string, string>;
  /** The names of the host-only definitions and headers that were left out. */
  setAside: string[];
  /** The compiler's warnings, ready to show. */
  warnings: string[];
}

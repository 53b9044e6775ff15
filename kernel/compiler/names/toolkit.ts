import { existsSync, readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { groupBy } from "../../support/lists.ts";
import { DiskCache } from "../cache.ts";
import { codeFingerprint } from "../identity.ts";
import { builtInNames, DESCRIPTIONS } from "./built-in.ts";
import type { CppName } from "./model.ts";
import { readNames } from "./read.ts";

/**
 * NVRTC has most of these built in, and they come with the `crt` and runtime headers that are installed beside it.
 * Overloads are shown in this order.
 */
const HEADERS = `vector_types.h vector_functions.h crt/math_functions.h crt/device_functions.h
  crt/device_double_functions.h device_atomic_functions.h sm_20_atomic_functions.h sm_32_atomic_functions.h
  sm_60_atomic_functions.h sm_20_intrinsics.h sm_30_intrinsics.h sm_32_intrinsics.h sm_61_intrinsics.h crt/sm_70_rt.h
  crt/sm_80_rt.h crt/sm_90_rt.h crt/common_functions.h texture_types.h surface_types.h texture_indirect_functions.h
  surface_indirect_functions.h driver_types.h driver_functions.h cuda_runtime_api.h cuda_runtime.h
  channel_descriptor.h math_constants.h cuda_fp16.h cuda_bf16.h cuda_fp8.h cuComplex.h cuda_pipeline_primitives.h
  crt/mma.h cooperative_groups.h`.split(/\s+/);

/** Macros that stand for punctuation, and the namespace that only some platforms put the C library in. */
const RESPELLED: Record<string, string> = {
  "namespace std": 'extern "C"',
  __DEF_IF_HOST: ";",
  _CG_BEGIN_NAMESPACE: "namespace cooperative_groups {",
  _CG_END_NAMESPACE: "}",
};

const NOISE =
  /^(_[A-Z_][A-Z\d_]+|\w*(API|CUDART_CB|CRTIMP)|__(device|cudart)_builtin\w*|__(cdecl|dv|inline|inline__|forceinline__|host__|device__|nv_pure__)|extern|static|inline)$/;
const PRIVATE =
  /^(_(?!_)|__(nv_(?!bfloat|fp|cvt)|internal|cuda|libcpp|[a-z]*Atomic|CUDA|NV))|_(ptsz|ptds|v\d|impl)$|__$/;
/** Still declared, but of no use since Volta. */
const OBSOLETE = /^(__shfl(_up|_down|_xor)?|(__)?(any|all|ballot))$/;
const PRIVATE_SCOPE = /^(details|__.*)$/;

function isPublic({ name, kind, extent, scope, declaration }: CppName): boolean {
  if (extent || PRIVATE.test(name) || OBSOLETE.test(name)) return false;
  if (scope !== undefined && (PRIVATE_SCOPE.test(scope) || name.startsWith("_"))) return false;
  if (kind === "namespace") return !PRIVATE_SCOPE.test(name);
  if (kind !== "macro") return kind !== "variable";
  return /^(cuda[A-Z]|CUDART_[A-Z\d_]+_(F|FP16|BF16)$)/.test(name) && !declaration.includes("__CUDART_API");
}

/** Without what speaks of places in its header. */
function detached({ value, offset, extent, members, ...rest }: CppName): CppName {
  return { ...rest, members: members?.filter(({ name }) => !name.startsWith("_")).map(detached) };
}

function namesIn(path: string): CppName[] {
  const text = readFileSync(path, "latin1").replace(
    new RegExp(`\\b(${Object.keys(RESPELLED).join("|")})\\b(?<!(?:define|undef) +\\w+)`, "g"),
    (words) => RESPELLED[words],
  );
  return readNames(text, (word) => NOISE.test(word)).filter(isPublic);
}

/** Headers declare a name once for each platform. Of those, this keeps the one that says most. */
function distinct(namesakes: CppName[]): CppName[] {
  const doc = DESCRIPTIONS[namesakes[0].name] ?? namesakes.find((one) => one.doc)?.doc;
  const declared = namesakes.filter(({ declaration }) => declaration !== "");
  const variants = groupBy(
    declared.length > 0 ? declared : namesakes,
    ({ parameterTypes }) => parameterTypes,
  );
  const saysMore = (a: CppName, b: CppName): number =>
    Number(!a.members) - Number(!b.members) ||
    Number(!a.doc) - Number(!b.doc) ||
    b.declaration.length - a.declaration.length;
  return [...variants.values()].map((same) => detached({ ...same.sort(saysMore)[0], doc }));
}

/** CUDA's own names: those that are built in, and those that the headers in these folders declare. */
export function toolkitNames(includes: string[]): CppName[] {
  const paths = HEADERS.flatMap(
    (header) => includes.map((folder) => join(folder, header)).find(existsSync) ?? [],
  );
  const key = [
    "toolkit names",
    codeFingerprint("compiler"),
    paths.map((path) => [path, statSync(path).mtimeMs]),
  ];
  return new DiskCache().remember(key, () => {
    const all = [...paths.flatMap(namesIn), ...builtInNames()];
    return [...groupBy(all, ({ name, scope }) => `${scope} ${name}`).values()].flatMap(distinct);
  });
}

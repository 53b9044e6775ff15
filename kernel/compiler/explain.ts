import type { CompilerFiles } from "../toolchain/index.ts";
import type { Diagnostic } from "./diagnostics.ts";
import { misspeltKeyword, misspeltName } from "./names/misspellings.ts";
import { deviceWordIn } from "./source/host-code.ts";
import { type Declaration, isOnDevice, nameOf, qualifiedName } from "./source/outline.ts";
import { unmatchedBrace } from "./source/tokens.ts";
import type { Unit } from "./source/unit.ts";

/** The file in which NVRTC places errors in name expressions. */
export const EXPRESSION_FILE = "__nv_name_map";
export const HOST_ONLY = /not allowed in JIT mode/;
export const MISSING_HEADER = /(?:cannot|could not) open source file "([^"]+)"/;
const UNDEFINED = /^(?:identifier|namespace "std" has no member|class "[^"]*" has no member) "(\w+)"/;

export function undefinedNameIn({ message }: Diagnostic): string | undefined {
  return UNDEFINED.exec(message)?.[1];
}

/** Each reads the source again. A name that is missing with a header is not misspelt, and gets none. */
const MOST_SUGGESTIONS = 10;

const WHERE_HEADERS_ARE =
  "Headers come from `%%cuda --header` cells, the notebook's folder, -I folders and the CUDA toolkit.";

const HEADER_OF: [names: RegExp, header: string][] = [
  [/^(__)?half2?$|^__(float2half|half2float)/, "cuda_fp16.h"],
  [/^(__)?nv_bfloat162?$/, "cuda_bf16.h"],
  [/^cu(Float|Double)?Complex$/, "cuComplex.h"],
  [/^CUDART_\w+_F$/, "math_constants.h"],
  [/^curand(State|_)/, "curand_kernel.h"],
];

function whyGone(name: string, declaration: Declaration, unit: Unit): string {
  const subject = `\`${name}\` (line ${unit.lineOf(declaration.tokens[0])})`;
  if (declaration.head[0]?.text === "texture") {
    return `${subject} is a texture reference, which CUDA 12 removed. Take a cudaTextureObject_t parameter, and pass cuda.texture(array).`;
  }
  if (declaration.declarator?.kind === "function") {
    return `${subject} is a host function. Mark it __device__ to call it from a kernel.`;
  }
  return declaration.declarator
    ? `${subject} is a host variable. Make it constexpr, __constant__ or __device__, or pass it as an argument.`
    : `${subject} was set aside, as it needs host code.`;
}

const HINTS: [message: RegExp, hint: string][] = [
  [
    /device-side kernel launch|requires separate compilation mode|^identifier "cuda(DeviceSynchronize|GetLastError|StreamCreateWithFlags)"/,
    "Launching a kernel from a kernel (dynamic parallelism) needs the device runtime: use %%cuda --main -rdc=true.",
  ],
  [
    /^identifier "__(shfl(_up|_down|_xor)?|any|all|ballot)" is undefined/,
    "Since Volta its name ends in _sync, and a mask of lanes comes first: __shfl_down_sync(0xffffffff, value, 1).",
  ],
  [
    /^(identifier|namespace "std" has no member) "(fprintf|puts|cout|cerr)"/,
    "Device code prints with printf.",
  ],
  [
    /^identifier "(exit|abort)" is undefined/,
    "A thread ends with return, and a whole launch with assert(false).",
  ],
  [
    /^identifier "s?rand" is undefined/,
    "Device code has no rand(). Use <curand_kernel.h>, or pass cuda.random(…).",
  ],
];

/** The constructors and operators that were set aside from a class which an error is about. */
function hostMembersNamedIn({ message }: Diagnostic, { host }: Unit): Declaration[] {
  const words = new Set(message.match(/\w+/g));
  return [...host.setAside].filter(({ declarator, scope, isMember }) => {
    const wanted = /constructor|deleted/.test(message) ? scope.at(-1) : /no (operator)/.exec(message)?.[1];
    return (
      isMember && wanted !== undefined && words.has(scope.at(-1) ?? "") && declarator?.name.startsWith(wanted)
    );
  });
}

function hintsFor(error: Diagnostic, unit: Unit, compiler: CompilerFiles, maySuggest: boolean): string[] {
  if (MISSING_HEADER.test(error.message)) {
    const lacking = compiler.missing.filter((part) => part !== "nvJitLink");
    return [WHERE_HEADERS_ARE, ...lacking.map((part) => `This installation of NVRTC lacks ${part}.`)];
  }
  const name = undefinedNameIn(error);
  const gone = name && [...unit.host.setAside].find((declaration) => nameOf(declaration) === name);
  if (name && gone) return [whyGone(name, gone, unit)];
  const keyword = misspeltKeyword(error.source ?? "", unit.code.tokens);
  if (keyword) return [keyword];
  const general = HINTS.find(([message]) => message.test(error.message));
  if (general) return [general[1]];
  const atColumn = error.source?.slice((error.column ?? 1) - 1);
  if (error.message.startsWith('namespace "std"') || atColumn?.startsWith("std::")) {
    return ["Device code has the standard library as cuda::std, in <cuda/std/…>."];
  }
  if (/^[\u0080-\uffff]/.test(atColumn ?? ""))
    return [`${atColumn?.[0]} is not ASCII. Was the code copied from a slide or a web page?`];
  if (!name)
    return hostMembersNamedIn(error, unit).map((member) => whyGone(qualifiedName(member), member, unit));
  const header = HEADER_OF.find(([names]) => names.test(name))?.[1];
  if (header) return [`It needs #include <${header}>.`];
  const owner = /^class "(?:\w+::)*(\w+)/.exec(error.message)?.[1];
  const meant = maySuggest && misspeltName(name, owner, Object.values(unit.files), compiler.includes);
  return meant ? [meant] : [];
}

/** NVRTC's advice for an unmarked function is an option that would not help. */
function reworded(error: Diagnostic, unit: Unit): Diagnostic {
  const declaration = HOST_ONLY.test(error.message) ? unit.declarationsAt(error).at(-1) : undefined;
  const word = declaration && !isOnDevice(declaration) && deviceWordIn(declaration);
  if (!word) return { ...error, message: error.message.replace(/ Consider using -default-device.*/, "") };
  return {
    ...error,
    message: `\`${nameOf(declaration)}\` uses ${word}, but is marked neither __global__ nor __device__`,
  };
}

/** A line or a kernel that the compiler lost its way in has many errors, of which one is the cause. */
function withoutEchoes(errors: Diagnostic[], unit: Unit): Diagnostic[] {
  const echoes = new Set<Diagnostic>();
  for (const first of errors) {
    // A parameter of an unknown type turns a kernel into a variable.
    const isKernel = first.message.startsWith('attribute "__global__" does not apply');
    const isUnreadable =
      first.message.includes("unrecognized token") || misspeltKeyword(first.source ?? "", unit.code.tokens);
    if (echoes.has(first) || !(isKernel || isUnreadable)) continue;
    const kernel = isKernel ? unit.declarationsAt(first).at(-1) : undefined;
    const group = errors.filter(
      (error) =>
        (error.file === first.file && error.line === first.line) ||
        (kernel && unit.declarationsAt(error).includes(kernel)),
    );
    const cause = (isKernel && group.find(undefinedNameIn)) || group[0];
    for (const error of group) if (error !== cause) echoes.add(error);
  }
  return errors.filter((error) => !echoes.has(error));
}

/** Past such a brace no host code can be told apart, so the compiler's errors there would mislead. */
function braceErrors(errors: Diagnostic[], unit: Unit): Diagnostic[] {
  const brace = unmatchedBrace(unit.code.tokens);
  // An open quote or comment swallows braces.
  if (!brace || errors.some(({ message }) => /missing closing quote|comment unclosed/.test(message)))
    return [];
  const message =
    brace.text === "{" ? 'A "}" is missing in the block that begins here' : 'This "}" closes nothing';
  return [unit.errorAt(brace.span, message)];
}

/** NVRTC's errors, with what the source's outline adds to them. */
export function explain(
  errors: Diagnostic[],
  unit: Unit,
  omittedHeaders: Set<string>,
  compiler: CompilerFiles,
): Diagnostic[] {
  // An error in the source makes those in the names that were asked of it meaningless.
  const inSource = errors.filter(({ file }) => file !== EXPRESSION_FILE);
  const explained = withoutEchoes(inSource.length > 0 ? inSource : errors, unit).map((error, index) => ({
    ...reworded(error, unit),
    notes: [
      ...error.notes,
      ...hintsFor(error, unit, compiler, index < MOST_SUGGESTIONS && omittedHeaders.size === 0),
    ],
  }));
  if (omittedHeaders.size > 0) {
    explained[0].notes.push(`Left out, as missing or not for NVRTC: ${[...omittedHeaders].join(", ")}.`);
    if ([...omittedHeaders].some((name) => name.startsWith('"'))) explained[0].notes.push(WHERE_HEADERS_ARE);
  }
  return [...braceErrors(errors, unit), ...explained];
}

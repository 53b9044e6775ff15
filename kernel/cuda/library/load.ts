import { existsSync, statSync } from "node:fs";
import { basename, dirname, isAbsolute, resolve } from "node:path";
import { inspectShared, isCutShort } from "../../compiler/index.ts";
import { TrackedLibrary, unserved, usesCuda } from "../../cudart/index.ts";
import { session } from "../../runtime/index.ts";
import { messageOf } from "../../support/format.ts";
import { type Koffi, koffi } from "../../support/koffi.ts";
import { withAdvice } from "../../support/spelling.ts";
import { pathOf } from "../../support/user-files.ts";
import { show } from "../../support/validate.ts";
import { findCudaLibrary, locateHostCompiler } from "../../toolchain/index.ts";
import { checkingArguments, koffiType, type LibraryFunction } from "./arguments.ts";
import { type Callee, callLibrary } from "./call.ts";
import { listAdvice, type Prototype, parsePrototype } from "./prototype.ts";
import { trackedFunction } from "./tracked.ts";

type NativeLibrary = ReturnType<Koffi["load"]>;

/** A path is a path. A bare name is looked for here, then among CUDA's libraries, then by the system. */
function locate(name: string): string {
  if (existsSync(name)) return resolve(name);
  if (name.includes("/")) throw new Error(`Cannot load the library ${name}: there is no such file.`);
  return findCudaLibrary(name) ?? name;
}

/** For each path, the files that have been loaded from it. A loaded file keeps its inode, so none is reused. */
const builds = new Map<string, bigint[]>();

/** The system loads a name once, and would go on giving the old code. So each build gets a spelling of its own. */
function spellingOfBuild(file: string): string {
  if (!isAbsolute(file)) return file;
  const { ino } = statSync(file, { bigint: true });
  const known = builds.get(file) ?? [];
  if (!known.includes(ino)) builds.set(file, [...known, ino]);
  const build = known.includes(ino) ? known.indexOf(ino) : known.length;
  return `${dirname(file)}/${"./".repeat(build)}${basename(file)}`;
}

function open(file: string): NativeLibrary {
  try {
    if (isAbsolute(file) && isCutShort(file)) throw new Error("it is cut short. Build or copy it again");
    return koffi().load(spellingOfBuild(file));
  } catch (error) {
    const reason = messageOf(error).replace(/^Failed to load shared library: /, "");
    const hint =
      existsSync(file) && /No such file/.test(reason)
        ? ` It needs another library: see \`ldd ${file}\`.`
        : "";
    throw new Error(`Cannot load the library ${file}: ${reason}.${hint}`);
  }
}

function bind(
  library: NativeLibrary,
  file: string,
  { name, result, parameters }: Prototype,
): Callee["native"] {
  const types = parameters.map(({ type }) => koffiType(type));
  try {
    return library.func(name, koffiType(result), types);
  } catch (error) {
    if (!/Cannot find function/.test(messageOf(error))) throw error;
    throw noSuchFunction(file, name);
  }
}

function noSuchFunction(file: string, name: string): Error {
  return new Error(`${file} has no function \`${name}\`. In C++ and CUDA, declare it extern "C".`);
}

function untrackedFunction(callee: Callee, prototype: Prototype): LibraryFunction {
  const { result } = prototype;
  // koffi gives a number when one would do, so the type would depend on the value.
  const isWide = result.kind === "scalar" && result.dtype.endsWith("int64");
  return checkingArguments(prototype, (args) => {
    const returned = callLibrary(callee, args);
    return isWide ? BigInt(returned as number | bigint) : returned;
  });
}

/** For each build that calls CUDA: the library, or why it is not tracked. */
const cudaLibraries = new Map<string, TrackedLibrary | string>();

function track(file: string, spelling: string): TrackedLibrary | string {
  const build = inspectShared(file);
  const { simulated } = session.open().driver;
  const obstacle = unserved(build, simulated);
  const runtime = build.libraries.find((name) => /^libcudart\.so\.1[23]$/.test(name));
  if (!runtime && !build.libraries.some((name) => name.startsWith("libcuda")))
    return "It has NVIDIA's runtime inside it. Build it with `nvcc -cudart shared -lineinfo -g` to have it tracked and checked.";
  if (!runtime || obstacle)
    return `It uses ${obstacle ?? "CUDA without the runtime of version 12 or 13"}. Built without that, and with \`nvcc -cudart shared\`, it would be tracked and checked.`;
  if (!locateHostCompiler()) return "Tracking it takes a C compiler, such as g++, and there is none.";
  const found = findCudaLibrary(runtime);
  return new TrackedLibrary(build, spelling, { cell: 0, library: basename(file) }, found ? [found] : []);
}

/** Undefined for a library that does not call CUDA, and for NVIDIA's own. */
function cudaLibrary(file: string): TrackedLibrary | string | undefined {
  const spelling = spellingOfBuild(file);
  if (cudaLibraries.has(spelling) || !usesCuda(file)) return cudaLibraries.get(spelling);
  const library = track(file, spelling);
  cudaLibraries.set(spelling, library);
  if (typeof library === "string" && !session.open().driver.simulated)
    session.hooks.notice(
      `${basename(file)} is not tracked: the map lacks its memory, and its kernels are not checked. ${library}`,
    );
  return library;
}

/**
 * Binds functions of a shared library, by their C prototypes. They run on the current context, or on that
 * of their arrays. Device, pinned and typed arrays pass as pointers. A call waits for the work that it
 * queued, unless it is given a stream. A library built with `nvcc -cudart shared` is tracked and checked.
 *
 * @example const { erode } = cuda.loadLibrary("./erosion.so", ["void erode(float* map, int size)"]);
 */
export function loadLibrary(
  path: string | URL,
  prototypes: readonly string[],
): Record<string, LibraryFunction> {
  const name = pathOf(path, "loadLibrary");
  if (!Array.isArray(prototypes)) {
    throw new TypeError(
      withAdvice(
        `loadLibrary takes a list of C prototypes, but got ${show(prototypes)}`,
        listAdvice(prototypes),
      ),
    );
  }
  const parsed = prototypes.map(parsePrototype);
  const file = locate(name);
  const tracked = cudaLibrary(file);
  const library = tracked instanceof TrackedLibrary ? tracked : open(file);
  const untracked = typeof tracked === "string" ? tracked : undefined;
  const bound = (prototype: Prototype): LibraryFunction => {
    if (!(library instanceof TrackedLibrary)) {
      const native = bind(library, file, prototype);
      return untrackedFunction(
        { library: basename(file), name: prototype.name, native, untracked },
        prototype,
      );
    }
    if (library.symbol(prototype.name) === 0) throw noSuchFunction(file, prototype.name);
    return trackedFunction(library, prototype);
  };
  return Object.fromEntries(parsed.map((prototype) => [prototype.name, bound(prototype)]));
}

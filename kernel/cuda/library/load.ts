import { existsSync, readFileSync, statSync } from "node:fs";
import { basename, dirname, isAbsolute, resolve } from "node:path";
import { messageOf, plural } from "../../support/format.ts";
import { type Koffi, koffi } from "../../support/koffi.ts";
import { pathOf } from "../../support/user-files.ts";
import { show } from "../../support/validate.ts";
import { findCudaLibrary } from "../../toolchain/index.ts";
import { converterFor, koffiType, type LibraryArgument } from "./arguments.ts";
import { type Callee, callLibrary } from "./call.ts";
import { type Prototype, parsePrototype } from "./prototype.ts";

/** 64-bit integers and pointers come back as bigints, a null pointer as `null`, and `char*` as a string. */
// biome-ignore lint/suspicious/noExplicitAny: the result's type is in a string of C.
export type LibraryFunction = (...args: LibraryArgument[]) => any;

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
    throw new Error(`${file} has no function \`${name}\`. In C++ and CUDA, declare it extern "C".`);
  }
}

function wrap(callee: Callee, { name, result, parameters }: Prototype): LibraryFunction {
  const converters = parameters.map((parameter) => converterFor(name, parameter));
  // koffi gives a number when one would do, so the type would depend on the value.
  const isWide = result.kind === "scalar" && result.dtype.endsWith("int64");
  return (...args) => {
    if (args.length !== parameters.length) {
      const list = parameters.map((parameter) => `${parameter.declared} ${parameter.name}`).join(", ");
      throw new TypeError(
        `${name}(${list}) takes ${plural(parameters.length, "argument")}, but got ${args.length}`,
      );
    }
    const returned = callLibrary(
      callee,
      converters.map((convert, index) => convert(args[index])),
    );
    return isWide ? BigInt(returned as number | bigint) : returned;
  };
}

/**
 * Binds functions of a shared library, by their C prototypes. They run on the current context, or on that
 * of their arrays. Device, pinned and typed arrays pass as pointers. A call waits for the work that it
 * queued, unless it is given a stream.
 *
 * @example const { erode } = cuda.loadLibrary("./erosion.so", ["void erode(float* map, int size)"]);
 */
export function loadLibrary(
  path: string | URL,
  prototypes: readonly string[],
): Record<string, LibraryFunction> {
  const name = pathOf(path, "loadLibrary");
  if (!Array.isArray(prototypes)) {
    throw new TypeError(`loadLibrary takes a list of C prototypes, but got ${show(prototypes)}`);
  }
  const parsed = prototypes.map(parsePrototype);
  const file = locate(name);
  const library = open(file);
  let callsCuda: boolean | undefined;
  const usesCuda = (): boolean => {
    callsCuda ??= existsSync(file) && /libcuda(rt)?\.so/.test(readFileSync(file, "latin1"));
    return callsCuda;
  };
  return Object.fromEntries(
    parsed.map((prototype) => {
      const native = bind(library, file, prototype);
      return [
        prototype.name,
        wrap({ library: basename(file), name: prototype.name, native, usesCuda }, prototype),
      ];
    }),
  );
}

import { statSync } from "node:fs";
import { isAbsolute, normalize, relative, resolve } from "node:path";
import { unescapeString } from "../../ptx/index.ts";
import { readFileBytes } from "../../support/files.ts";
import { decodeText } from "../../support/text.ts";
import { fileStamp, type HostCompiler, locateHostCompiler } from "../../toolchain/index.ts";
import { DiskCache, digest } from "../cache.ts";
import { codeFingerprint } from "../identity.ts";
import { FATBIN_MAGIC, readFatbin } from "../images/fatbin.ts";
import { normalizeText } from "../source/tokens.ts";
import { type Elf, readElf } from "./elf.ts";
import { callsIn, type FileNamer } from "./frames.ts";
import { areUnchanged } from "./nvcc.ts";
import type { HostBuild } from "./types.ts";

/** Mangled names, and what the compilers add. */
const NOT_THE_USERS = /^(_Z|__|_init$|_fini$)/;
const SYSTEM_FILE =
  /^\/usr\/(local\/)?(include|lib)|\/(targets\/[\w-]+|cuda[-\d.]*|nvidia\/\w+|sysroot\/usr)\/include\/|\/include\/c\+\+\/|\/lib\/gcc\/|\/tmpxft_|\/crt\/link\.stub$/;

/** The driver supplies the others, such as `vprintf` and `malloc`. */
const DEVICE_IMPORT =
  /^\.extern \.(?:func\s+(?:\([^()]*\)\s*)?(?!vprintf|malloc|free|__assertfail|__cuda_syscall)|(?:global|const) [^;\n[]* )([\w$]+)/gm;

/** The fatbins in a section follow one another, with padding between them. */
function* ptxIn(section: Buffer | undefined): Generator<string> {
  for (let at = 0; section && at + 16 <= section.length; at += 8) {
    if (section.readUInt32LE(at) !== FATBIN_MAGIC) continue;
    for (const member of readFatbin(section.subarray(at)))
      if (member.kind === "ptx") yield member.read().toString();
    at += Math.ceil(Number(section.readBigUInt64LE(at + 8)) / 8) * 8 + 8;
  }
}

/** The PTX of each source file. */
export function ptxOf(elf: Elf): string[] {
  return [".nv_fatbin", "__nv_relfatbin"].flatMap((name) => [...ptxIn(elf.section(name))]);
}

export function ptxOfBuild({ path }: HostBuild): string[] {
  return ptxOf(readElf(readFileBytes(path)) as Elf);
}

/** The paths in the `.file` lines of its PTX, as they are spelled there. */
function ptxFiles(elf: Elf): string[] {
  return ptxOf(elf).flatMap((ptx) =>
    [...ptx.matchAll(/^[ \t]*\.file\s+\d+\s+"((?:[^"\\\n]|\\.){0,8192})"/gm)].map(([, path]) => path),
  );
}

/** What a shared object's own bytes tell. */
export function describeShared(
  path: string,
  elf: Elf,
  tools: HostCompiler | undefined,
  nameOf: FileNamer,
): Omit<HostBuild, "files" | "toolkit" | "warnings"> {
  const spellings = ptxFiles(elf).flatMap((spelling) =>
    [spelling, unescapeString(spelling)].map((one) => [one, nameOf(unescapeString(spelling))]),
  );
  return {
    path,
    imports: elf.imports,
    exports: elf.functions.filter((name) => !NOT_THE_USERS.test(name)),
    libraries: elf.libraries,
    fileNames: Object.fromEntries(spellings.filter(([spelling, name]) => name && name !== spelling)),
    calls: tools && elf.section(".debug_line") ? callsIn(path, tools, nameOf) : {},
    watchesHost: elf.imports.some((name) => /^__asan_\w+_noabort$/.test(name)),
    deviceImports: ptxOf(elf).flatMap((ptx) => [...ptx.matchAll(DEVICE_IMPORT)].map(([, name]) => name)),
    relocatable: elf.section("__nv_relfatbin") !== undefined,
    addr2line: tools?.addr2line ?? "",
  };
}

/** A file in the folder is shown by its path from there. */
export function shownName(path: string, folder: string): string {
  const inside = relative(folder, resolve(folder, path));
  return isAbsolute(path) && inside.startsWith("../") ? normalize(path) : inside;
}

export function readSource(path: string): string | undefined {
  try {
    // Line information may name a device or a pipe, which has no end.
    return statSync(path).isFile() ? normalizeText(decodeText(readFileBytes(path))) : undefined;
  } catch {
    return undefined;
  }
}

/** The facts of a library that was built elsewhere. Throws a `RangeError` for a file that is none, or is damaged. */
export function inspectShared(library: string): HostBuild {
  const path = resolve(library);
  const bytes = readFileBytes(path);
  const tools = locateHostCompiler();
  const key = ["inspection", codeFingerprint("compiler"), digest(bytes), tools, process.cwd()];
  const cache = new DiskCache();
  const known = cache.read<{ build: HostBuild; stamps: Record<string, string> }>(key);
  if (known && areUnchanged(known.stamps)) return { ...known.build, path };

  const elf = readElf(bytes);
  if (!elf) throw new RangeError(`${library} is not a 64-bit shared library`);
  const stamps: Record<string, string> = {};
  const files: Record<string, string> = {};
  const names: Record<string, string> = {};
  const described = describeShared(path, elf, tools, (spelling) => {
    const file = resolve(spelling);
    if (!(file in stamps) && !SYSTEM_FILE.test(file)) {
      stamps[file] = fileStamp(file);
      const text = readSource(file);
      if (text === undefined) return undefined;
      names[file] = shownName(file, process.cwd());
      files[names[file]] = text;
    }
    return names[file];
  });
  const major = elf.libraries.map((name) => /^libcudart\.so\.(\d+)/.exec(name)?.[1]).find(Boolean);
  const fileNames = { ...names, ...described.fileNames };
  const build = { ...described, files, fileNames, toolkit: Number(major ?? 0) * 1000, warnings: [] };
  cache.write(key, { build, stamps });
  return build;
}

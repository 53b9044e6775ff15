import { spawnSync } from "node:child_process";
import { normalize } from "node:path";
import type { HostCompiler } from "../../toolchain/index.ts";
import type { HostBuild, SourceFrame } from "./types.ts";

/** The name to show for a path in line information, if it is one of the user's files. */
export type FileNamer = (path: string) => string | undefined;

interface RawFrame {
  path: string;
  line: number;
  function: string;
}

/** Code between two ranges is disassembled with them when that is cheaper than another process. */
const GAP_BYTES = 32 * 1024;
const CALL =
  /^ *([0-9a-f]+):\t((?:[0-9a-f]{2,8} )+) *\t(?:(?:addr32|notrack|bnd|data16|rex\.W) )*(?:callq?|blr?)\s(.*)/gm;
const GCC_LIBRARY = /\/(libstdc\+\+-v3|libgcc)\b/;
/** nvcc turns a kernel into a host function, on the kernel's own line, that only calls one of these. */
const STUB = /__device_stub_|\.cudafe1\.stub\.c$/;

function outputOf(program: string, args: string[], input?: string): string {
  const env = { ...process.env, LC_ALL: "C", DEBUGINFOD_URLS: "" };
  const { stdout, signal } = spawnSync(program, args, { input, env, encoding: "utf8", maxBuffer: 2 ** 29 });
  if (signal) throw new Error(`${program} was killed by ${signal}`);
  return stdout ?? "";
}

function framesAt(addr2line: string, path: string, offsets: number[]): RawFrame[][] {
  if (offsets.length === 0) return [];
  // The first time, addr2line gives an inlined static function the name of its caller. So each is asked twice.
  const input = offsets.map((offset) => `0x${offset.toString(16)}\n`.repeat(2)).join("");
  const answers = outputOf(addr2line, ["-aifC", "-e", path], input).split(/^0x[0-9a-f]+\n/m);
  return offsets.map((_, index) =>
    [...(answers[2 * index + 2] ?? "").matchAll(/(.*)\n(.*):([\d?]+).*\n/g)].map(([, name, file, line]) => ({
      path: file,
      line: Number(line),
      function: name,
    })),
  );
}

/** `void ns::f<int>(int) const` gives `ns::f<int>`. */
function bareName(signature: string): string {
  const name = signature.replace(/ \[clone .*|\[abi:\w+\]|\(anonymous namespace\)::/g, "");
  let [start, end, depth] = [0, name.length, 0];
  for (const { 0: token, index } of name.matchAll(/operator(?:\(\)|[^\w(]+| [^(]+)|[ <>(){}]/g)) {
    if (depth === 0 && token === "(") end = index;
    if (depth === 0 && token === " " && index < end) start = index + 1;
    depth += Number("<({".includes(token)) - Number(">)}".includes(token));
  }
  return name.slice(start, end);
}

function userFrames(frames: RawFrame[], nameOf: FileNamer, callee = ""): SourceFrame[] {
  return frames.flatMap((frame, index) => {
    const inner = frames[index - 1];
    const isGenerated = [frame.function, inner?.function ?? callee, inner?.path ?? ""].some((text) =>
      STUB.test(text),
    );
    const file = !isGenerated && frame.line > 0 && nameOf(frame.path);
    return file ? { file, line: frame.line, function: bareName(frame.function) } : [];
  });
}

/** The offsets of the compilation units of GCC's own libraries, which have line information in some installations. */
function libraryUnits(objdump: string, path: string): Set<string | undefined> {
  const units = outputOf(objdump, ["--dwarf=info", "--dwarf-depth=1", path]).split(
    "Compilation Unit @ offset ",
  );
  return new Set(units.filter((unit) => GCC_LIBRARY.test(unit)).map((unit) => hexIn(unit)));
}

function hexIn(text: string): string | undefined {
  return /^\s*(?:0x)?([0-9a-f]+)/.exec(text)?.[1];
}

/** Where the code with line information is. Most of the rest is libstdc++. */
function describedRanges(objdump: string, path: string): [start: number, end: number][] {
  const skipped = libraryUnits(objdump, path);
  const listed = outputOf(objdump, ["--dwarf=aranges", path])
    .split("Offset into .debug_info:")
    .filter((unit) => !skipped.has(hexIn(unit)))
    .flatMap((unit) => [...unit.matchAll(/^ +([0-9a-f]{16}) ([0-9a-f]{16})/gm)])
    .map((match) => match.slice(1).map((digits) => Number.parseInt(digits, 16)))
    .filter(([start, size]) => start > 1 && size > 0)
    .sort(([a], [b]) => a - b);
  const ranges: [number, number][] = [];
  for (const [start, size] of listed) {
    const last = ranges.at(-1);
    if (last && start - last[1] < GAP_BYTES) last[1] = Math.max(last[1], start + size);
    else ranges.push([start, start + size]);
  }
  // Clang lists none.
  return ranges.length > 0 ? ranges : [[0, 2 ** 48]];
}

/** The `calls` of a shared object that has line information. */
export function callsIn(path: string, tools: HostCompiler, nameOf: FileNamer): HostBuild["calls"] {
  const sites = describedRanges(tools.objdump, path).flatMap(([start, end]) => {
    const range = [`--start-address=${start}`, `--stop-address=${end}`];
    const listing = outputOf(tools.objdump, ["--disassemble", "--wide", ...range, path]);
    return [...listing.matchAll(CALL)].map(([, address, bytes, callee]) => ({
      after: Number.parseInt(address, 16) + bytes.replaceAll(" ", "").length / 2,
      callee,
    }));
  });
  const frames = framesAt(
    tools.addr2line,
    path,
    sites.map(({ after }) => after - 1),
  );
  const calls = sites.map(
    ({ after, callee }, index) => [after, userFrames(frames[index], nameOf, callee)] as const,
  );
  return Object.fromEntries(calls.filter(([, found]) => found.length > 0));
}

/** The frames in the user's files at each offset, innermost first. For a return address, pass one less. */
export function sourceFrames(build: HostBuild, offsets: number[]): SourceFrame[][] {
  if (!build.addr2line) return offsets.map(() => []);
  const names = new Map(Object.entries(build.fileNames));
  const nameOf: FileNamer = (path) =>
    names.get(normalize(path)) ?? (Object.hasOwn(build.files, path) ? path : undefined);
  return framesAt(build.addr2line, build.path, offsets).map((frames) => userFrames(frames, nameOf));
}

// Runs a program again, up to one of its launches, and gives that launch to the debugger.
import { mkdtempSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { isDeepStrictEqual } from "node:util";
import { deserialize } from "node:v8";
import { buildShared, type HostBuild, type HostSource } from "../../compiler/index.ts";
import { KernelDebug } from "../../debugger/index.ts";
import { session, targetOf } from "../../runtime/index.ts";
import { formatCount, messageOf, plural } from "../../support/format.ts";
import type { CaptureReply, CaptureRequest, Held, HoldRequest, LaunchCount } from "./messages.ts";

const MOST_LISTED = 12;
/** Those of a Thrust kernel fill many lines. */
const LONG_ARGUMENTS = /<.{60,}>$/;

function noSuchLaunch(
  { kernel, line, launch, checked }: CaptureRequest["choice"],
  made: LaunchCount[],
): Error {
  if (checked !== undefined)
    return new Error(
      "Run again, the program did not come to the launch that had faulted\n  Does it depend on the time, on random numbers or on a file that it changes?",
    );
  const wanted = [
    launch === undefined ? "launch" : `launch ${formatCount(launch)}`,
    kernel !== undefined && `of ${kernel}`,
    line !== undefined && `at line ${line}`,
    (launch ?? kernel ?? line) === undefined &&
      made.length > 0 &&
      "of a kernel of its own. Choose one of these by its line:",
    launch !== undefined && "(launches count from 0)",
  ];
  const list = made.map(
    (each) =>
      `${each.kernel.replace(LONG_ARGUMENTS, "<…>")} at line ${each.line}: ${plural(each.count, "launch", "launches")}`,
  );
  const rest = list.length > MOST_LISTED ? [`and ${formatCount(list.length - MOST_LISTED)} more`] : [];
  if (made.length === 0)
    list.push("It launched no kernel at all, or CUDA refused each launch. Its output may say why.");
  const head = `The program made no ${wanted.filter(Boolean).join(" ")}`;
  return new RangeError([head, ...list.slice(0, MOST_LISTED), ...rest].join("\n  "));
}

async function withLaunchFile<Result>(use: (path: string) => Promise<Result>): Promise<Result> {
  const folder = mkdtempSync(join(tmpdir(), "warpbook-launch-"));
  try {
    return await use(join(folder, "launch"));
  } finally {
    rmSync(folder, { recursive: true, force: true });
  }
}

/** `run` runs the program, which is to save its launch at the path. */
export function debugLaunch(
  choice: CaptureRequest["choice"],
  run: (path: string) => Promise<CaptureReply>,
): Promise<KernelDebug> {
  return withLaunchFile(async (path) => {
    const reply = await run(path);
    if ("refused" in reply) throw new Error(reply.refused);
    if ("launches" in reply) throw noSuchLaunch(choice, reply.launches);
    return new KernelDebug(deserialize(readFileSync(path)));
  });
}

/** The same source with `-G`. It must still have the texts of `files`. */
export async function buildForDebugging(
  source: HostSource,
  files: HostBuild["files"],
  signal: AbortSignal | undefined,
): Promise<HostBuild> {
  const options = source.options.includes("-G") ? source.options : [...source.options, "-G"];
  const build = await buildShared({ ...source, options }, targetOf(session.device()), { signal });
  if (!isDeepStrictEqual(build.files, files))
    throw new Error(
      "The program's files have changed since it was built. Run its cell again, and then debug it.",
    );
  return build;
}

/** `run` runs the program. If that has breakpoints, it is told to hold its launches for the debugger. */
export async function withBreakpoints<Result>(
  source: HostSource,
  { files }: HostBuild,
  signal: AbortSignal | undefined,
  run: (hold?: HoldRequest, held?: (launch: Held) => boolean) => Promise<Result>,
): Promise<Result> {
  const stopIn = session.hooks.stopInProgram?.(files);
  if (!stopIn) return run();
  const debugBuild = await buildForDebugging(source, files, signal).catch((error) => {
    signal?.throwIfAborted();
    stopIn("the program", messageOf(error));
  });
  if (!debugBuild) return run();
  return withLaunchFile((path) =>
    run({ debugBuild, path }, ({ name, refused }) =>
      stopIn(name, refused ?? deserialize(readFileSync(path))),
    ),
  );
}

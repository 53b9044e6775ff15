// Runs a program again, up to one of its launches, and gives that launch to the debugger.
import { mkdtempSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { deserialize } from "node:v8";
import { KernelDebug } from "../../debugger/index.ts";
import { formatCount, plural } from "../../support/format.ts";
import type { CaptureReply, CaptureRequest, LaunchCount } from "./messages.ts";

const MOST_LISTED = 12;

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
    launch !== undefined && "(launches count from 0)",
  ];
  const list = made.map(
    (each) => `${each.kernel} at line ${each.line}: ${plural(each.count, "launch", "launches")}`,
  );
  const rest = list.length > MOST_LISTED ? [`and ${formatCount(list.length - MOST_LISTED)} more`] : [];
  const head = `The program made no ${wanted.filter(Boolean).join(" ")}`;
  return new RangeError([head, ...list.slice(0, MOST_LISTED), ...rest].join("\n  "));
}

/** `run` runs the program, which is to save its launch at the path. */
export async function debugLaunch(
  choice: CaptureRequest["choice"],
  run: (path: string) => Promise<CaptureReply>,
): Promise<KernelDebug> {
  const folder = mkdtempSync(join(tmpdir(), "warpbook-launch-"));
  try {
    const path = join(folder, "launch");
    const reply = await run(path);
    if ("refused" in reply) throw new Error(reply.refused);
    if ("launches" in reply) throw noSuchLaunch(choice, reply.launches);
    return new KernelDebug(deserialize(readFileSync(path)));
  } finally {
    rmSync(folder, { recursive: true, force: true });
  }
}

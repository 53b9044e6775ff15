// In a program's process: holds each launch up while the notebook's debugger looks at a copy of it.
import { readSync, writeFileSync } from "node:fs";
import { serialize } from "node:v8";
import type { HostBuild } from "../../compiler/index.ts";
import { type CapturedLaunch, captureLaunch, type DebugBuild } from "../../debugger/index.ts";
import type { PendingLaunch } from "../../runtime/index.ts";
import { messageOf } from "../../support/format.ts";
import { debugBuildIn } from "./capture.ts";
import { CHANNEL, type HoldRequest, SHOW_AGAIN, send } from "./messages.ts";

const builds = new WeakMap<HostBuild, Map<string, DebugBuild | undefined>>();

/** Copies a launch that C++ code is making. `debugBuild` is that code, built with `-G`. */
export function captureFromHost(launch: PendingLaunch, debugBuild: HostBuild): CapturedLaunch {
  const { symbol } = launch.signature;
  const known = builds.get(debugBuild) ?? new Map<string, DebugBuild | undefined>();
  if (!known.has(symbol)) builds.set(debugBuild, known.set(symbol, debugBuildIn(debugBuild, symbol)));
  return captureLaunch({ ...launch, debug: known.get(symbol) });
}

export function launchHolder({ debugBuild, path }: HoldRequest): (launch: PendingLaunch) => void {
  const unwanted = new Set<string>();
  return (launch) => {
    const { name, symbol } = launch.signature;
    if (unwanted.has(symbol)) return;
    let refused = launch.checked ? undefined : "it ran without checks";
    try {
      if (!refused) writeFileSync(path, serialize(captureFromHost(launch, debugBuild)));
    } catch (error) {
      refused = messageOf(error);
    }
    send({ held: { name, refused } });
    const answer = Buffer.alloc(1);
    readSync(CHANNEL, answer);
    if (answer.toString() !== SHOW_AGAIN) unwanted.add(symbol);
  };
}

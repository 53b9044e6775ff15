// Findings about warps and NaNs, from what the engine and a replay say of them.
import type { Operation } from "../../driver/index.ts";
import { addressOf } from "../engine/index.ts";
import { WARP_SIZE } from "../engine/layout.ts";
import type { BadMask } from "../engine/observer.ts";
import type { StoredNaN } from "./data-flow.ts";
import { type Found, threadAt } from "./findings.ts";
import type { Locator } from "./locator.ts";
import type { Birth } from "./non-finite.ts";
import type { AbsentRead } from "./triage.ts";

export function maskFinding({ at, mask, lanes, bypass }: BadMask): Found {
  const common = { kind: "warp-mask", warning: true, at: threadAt(at), mask, lanes, count: 1 } as const;
  return { ...common, problem: bypass ? { kind: "bypassed", by: threadAt(bypass) } : { kind: "omitted" } };
}

export function absentFinding(
  { shuffle, use, mask, lanes }: AbsentRead,
  locator: Locator,
  threads: number,
): Found {
  const inBlock = shuffle.thread % threads;
  const warpLanes = Math.min(WARP_SIZE, threads - (inBlock - (inBlock % WARP_SIZE)));
  return {
    kind: "warp-mask",
    warning: true,
    at: locator.thread(shuffle.step.position, shuffle.thread),
    mask,
    lanes,
    count: 1,
    problem: { kind: "absent", use: locator.thread(use.step.position, use.thread), warpLanes },
  };
}

export function nanFinding({ birth, step, thread, offset, bytes }: StoredNaN, locator: Locator): Found {
  const operation = ({ step, thread, type, operands, inputs, result }: Birth): Operation => ({
    ...locator.thread(step.position, thread),
    opcode: step.instruction.opcode,
    type,
    operands,
    inputs,
    result,
  });
  return {
    kind: "nan",
    warning: true,
    at: operation(birth),
    overflow: birth.overflow && operation(birth.overflow),
    stored: locator.thread(step.position, thread),
    place: { space: "global", address: addressOf(offset), bytes },
    count: 1,
  };
}

import { CONTROL } from "../layout.ts";
import type { FaultSite } from "../translate/code.ts";
import type { Translation } from "../translate/translation.ts";
import type { DeviceFault } from "../types.ts";
import type { ThreadBlock } from "./block.ts";
import { lowestLane } from "./gates.ts";
import { ThreadFault } from "./machine.ts";

const CAUSES: Record<Exclude<FaultSite["cause"]["kind"], "access" | "run">, [DeviceFault["kind"], string]> = {
  trap: ["trap", "the kernel executed a trap"],
  "stack-overflow": ["illegal-address", "calls went too deep for the thread's stack"],
  "bad-callee": ["illegal-instruction", "a call went through a pointer that is not a function's"],
  "bad-target": ["illegal-instruction", "an indexed branch went past its list of targets"],
};

/** The fault that generated code left in the control area; or, given a thread, that it returned to nowhere. */
export function faultInRegion(translation: Translation, lostThread?: number): ThreadFault {
  if (lostThread !== undefined) {
    const message = "a function returned to an address that a stray write had replaced";
    return new ThreadFault("illegal-instruction", message, { ptxLine: 1 }, lostThread);
  }
  const { view } = translation.module.machine.memory;
  const site = translation.faultSites[view.getInt32(CONTROL.faultSite, true)];
  return faultAt(
    translation,
    site,
    view.getBigUint64(CONTROL.faultAddress, true),
    view.getInt32(CONTROL.faultThread, true),
  );
}

function faultAt(
  translation: Translation,
  { position, cause }: FaultSite,
  address: bigint,
  thread: number,
): ThreadFault {
  if (cause.kind === "run") {
    const { members, bytes } = cause.run;
    const end = translation.module.machine.memory.words[CONTROL.sharedEnd / 4];
    const at = ({ offset }: { offset: number }): number => (Number(address) + offset) >>> 0;
    const culprit = members.find((member) => at(member) % bytes !== 0 || at(member) >= end) ?? members[0];
    return faultAt(translation, translation.faultSites[culprit.site], BigInt(at(culprit)), thread);
  }
  if (cause.kind !== "access") return new ThreadFault(...CAUSES[cause.kind], position, thread);
  const access = `${cause.verb} of ${cause.bytes} bytes at ${cause.space} address 0x${address.toString(16)}`;
  return address % BigInt(cause.bytes) === 0n
    ? new ThreadFault("illegal-address", `${access}, where there is no memory`, position, thread)
    : new ThreadFault("misaligned", `${access}, which is not a multiple of ${cause.bytes}`, position, thread);
}

/** Describes a block in which every live thread waits at a gate. */
export function deadlockIn(block: ThreadBlock): DeviceFault {
  const places = new Map<number, { thread: number; what: string }>();
  for (const warp of block.warps) {
    for (let index = 0; index < warp.gated.count; index++) {
      const pc = warp.gated.pcs[index];
      const { gate } = block.translation.blocks[pc];
      const what = gate?.kind === "warp" ? `\`${gate.name}\`` : "a barrier";
      if (!places.has(pc)) places.set(pc, { thread: warp.thread(lowestLane(warp.gated.masks[index])), what });
    }
  }
  const [first, ...others] = [...places].map(([pc, { thread }]) =>
    block.locate(thread, block.translation.blocks[pc].gate?.position ?? { ptxLine: 1 }),
  );
  const where = [...new Set([...places.values()].map(({ what }) => what))].join(" or ");
  const message = `every live thread of the block waits at ${where}, for threads that will never arrive`;
  return { ...first, kind: "deadlock", message, others, awaited: awaitedLanes(block) };
}

function awaitedLanes(block: ThreadBlock): DeviceFault["awaited"] {
  const { blocks } = block.translation;
  for (const warp of block.warps) {
    for (let index = 0; index < warp.gated.count; index++) {
      const { gate } = blocks[warp.gated.pcs[index]];
      if (gate?.kind !== "warp" || gate.wholeWarp) continue;
      const lane = lowestLane(warp.gated.masks[index]);
      const mask = warp.get(lane, 0);
      const lanes = mask & warp.live & ~warp.waitingAt(gate.name, blocks);
      if (lanes !== 0) return { at: block.locate(warp.thread(lane), gate.position), mask, lanes };
    }
  }
  return undefined;
}

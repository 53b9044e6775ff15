// Advice for races and uninitialised reads. Each hint is given only where the finding holds the evidence for it.
import type { CopyStage, RaceFinding, UninitializedFinding } from "../../driver/index.ts";
import { formatCount, plural } from "../../support/format.ts";
import type { Words } from "./host-code.ts";
import type { Pointee } from "./pointees.ts";

export function unwrittenAdvice(
  { place, filling, update }: UninitializedFinding,
  { resource, start, elementBytes }: Pointee,
  index: number,
  words: Words,
): string {
  if (place.space === "shared")
    return "Shared memory starts with leftovers: write it, and __syncthreads(), before reading.";
  const { pitch = 0, rowBytes = 0 } = resource?.contents ?? {};
  const offset = Number(start - (resource?.address ?? start)) + index * elementBytes;
  if (pitch > rowBytes && offset % pitch >= rowBytes)
    return `That is in the padding after row ${formatCount(Math.floor(offset / pitch))}: rows are ${formatCount(pitch)} bytes apart, so index with ${words.pitch}.`;
  if (filling?.kind === "none") {
    return update
      ? `This line builds on the old value, and ${words.allocate} leaves memory as it finds it; ${words.clear} clears it.`
      : `${words.allocate} leaves memory as it finds it, and no copy, fill or kernel had written any of this ${words.array}.`;
  }
  const filled = filling?.kind === "start" ? Math.floor(Number(filling.end - start) / elementBytes) : 0;
  return filled > 0
    ? `Only its first ${plural(filled, "element")} had been written. Is the copy or launch that fills it too short, or does this line read too far?`
    : `Other parts of this ${words.array} had been written, but not this one.`;
}

const COPY_ADVICE: Record<CopyStage, string> = {
  started:
    "The copy had not been committed, and a wait covers only committed copies: commit it, then wait for it.",
  committed:
    "Neither a commit nor __syncthreads() waits for a copy. Its thread must wait for it, as __pipeline_wait_prior() does, before any barrier that hands the data on.",
  tied: "The copy ends at a barrier or pipeline stage that nobody had waited for: wait there first.",
  waited:
    "A wait covers only the thread's own copies: put a __syncthreads() after it, before other threads go on.",
};

function copyAdvice({ at }: RaceFinding, stage: CopyStage): string {
  const reuses = at.access !== "read" && stage !== "waited";
  return reuses
    ? "The slot is reused too early: wait for the copy first, or use another slot."
    : COPY_ADVICE[stage];
}

function atomicAdvice({ earlier, at }: RaceFinding, sameBlock: boolean): string {
  const writes = earlier.access === "write" || at.access === "write";
  if (sameBlock) return "Is a __syncthreads() missing between the atomics and the plain access?";
  return writes
    ? "Blocks cannot wait for each other: set the value before the launch that updates it."
    : "Blocks cannot wait for each other: read the result in a later launch.";
}

function plainAdvice({ earlier, at, place, manyWriters }: RaceFinding, sameBlock: boolean): string {
  const bothWrite = earlier.access === at.access;
  if (manyWriters) {
    return bothWrite
      ? "Give each thread its own element, or use an atomic."
      : "Several threads update this element: use an atomic, or give each thread its own.";
  }
  if (!sameBlock)
    return "Blocks cannot wait for each other: write to a second array, or split the work into two launches.";
  return place.space === "shared" || bothWrite
    ? "Is a __syncthreads() missing between the two?"
    : "Write to a second array, or put a __syncthreads() between the two.";
}

export function raceAdvice(finding: RaceFinding, words: Words): string[] {
  const { earlier, at, place, copy, unfenced, manyWriters } = finding;
  if (copy)
    return [
      "On a GPU the copy takes time, so the result depends on timing.",
      copyAdvice(finding, copy.stage),
    ];
  const timing = "Nothing orders the two, so on a GPU the result depends on timing.";
  if (unfenced) {
    return [
      timing,
      `The other block can see the atomic or flag at line ${unfenced.line} before the ${earlier.access === "read" ? "read" : "write"} at line ${earlier.line} takes effect: put a __threadfence() between those two.`,
    ];
  }
  const sameBlock = String(earlier.block) === String(at.block);
  if (earlier.access === "atomic" || at.access === "atomic")
    return [timing, atomicAdvice(finding, sameBlock)];
  // `volatile` would only hide an update that is lost.
  const mayBeMeant = place.space === "global" && !(manyWriters && earlier.access !== at.access);
  const meant = `If either order will do, make the pointer volatile, or ${words.uncheck}.`;
  return [timing, plainAdvice(finding, sameBlock), ...(mayBeMeant ? [meant] : [])];
}

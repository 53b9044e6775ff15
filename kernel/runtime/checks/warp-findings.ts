import type { BarrierFinding, MaskFinding } from "../../driver/index.ts";
import { formatIndex, type Wording, who } from "./explanation.ts";
import type { Sources } from "./source.ts";

const OWN_MASK =
  "Let every lane in the mask run this line, or make the mask with __ballot_sync() before the branch.";

/** `lane 3`, or `lanes 0–3, 8 and 20–31`. */
function formatLanes(lanes: number): string {
  const bits = [...(lanes >>> 0).toString(2)].reverse().join("");
  const runs = [...bits.matchAll(/1+/g)].map(({ index = 0, 0: { length } }) =>
    length === 1 ? `${index}` : `${index}–${index + length - 1}`,
  );
  return `${isOne(lanes) ? "lane" : "lanes"} ${new Intl.ListFormat("en-GB").format(runs)}`;
}

function isOne(lanes: number): boolean {
  return (lanes & (lanes - 1)) === 0;
}

function formatMask(mask: number): string {
  return `0x${(mask >>> 0).toString(16).padStart(8, "0")}`;
}

function whyAbsent({ mask, lanes }: MaskFinding, warpLanes: number): string {
  if (lanes >>> 0 >= 2 ** warpLanes && (lanes & ~(-1 << warpLanes)) === 0)
    return `The block's threads fill only ${warpLanes} of this warp's 32 lanes.`;
  return (lanes & mask) === 0
    ? `The mask, ${formatMask(mask)}, leaves ${isOne(lanes) ? "it" : "them"} out.`
    : `The mask is ${formatMask(mask)}, but not every lane in it ran this line.`;
}

export function maskWording(finding: MaskFinding, kernel: string, sources: Sources): Wording {
  const { at, mask, lanes, problem } = finding;
  const quote = sources.quote(at.file, at.line);
  const named = formatLanes(lanes);
  switch (problem.kind) {
    case "omitted":
      return {
        headline: `${kernel} has a warp mask that leaves out its caller`,
        evidence: [
          quote,
          `The mask is ${formatMask(mask)}, and ${named} ran this line too; first, ${who(at)}.`,
        ],
        advice: ["On a GPU the result is undefined. Every thread that makes the call must be in its mask."],
      };
    case "bypassed":
      return {
        headline: `${kernel} has a warp mask that names ${named}, which never came`,
        evidence: [
          quote,
          `The mask is ${formatMask(mask)}: ${who(at)} waits here, while thread ${formatIndex([...problem.by.thread])} goes round it to line ${problem.by.line}.`,
        ],
        advice: ["On a GPU the result is undefined.", OWN_MASK],
      };
    case "absent":
      return {
        headline: `${kernel} used a value shuffled from ${named}, which took no part`,
        evidence: [
          ...new Set([quote, sources.quote(problem.use.file, problem.use.line)]),
          `The shuffle at line ${at.line} read ${isOne(lanes) ? "it" : "them"}, and ${who(problem.use)} used the result at line ${problem.use.line}. ${whyAbsent(finding, problem.warpLanes)}`,
        ],
        advice: [
          "On a GPU such a value is undefined; here it is 0.",
          "Let all 32 lanes take part, the spare ones with a value that changes nothing, or use the result only if its lane took part.",
        ],
      };
  }
}

export function barrierWording(
  { at, message, awaited }: BarrierFinding,
  kernel: string,
  sources: Sources,
): Wording {
  const said = message.split("\n").map((line) => line.trim());
  if (!awaited) {
    return {
      headline: `${kernel} has a barrier that not all of its threads reach`,
      evidence: [sources.quote(at.file, at.line), ...said],
      advice: ["On a GPU this hangs, or lets threads through too early."],
    };
  }
  return {
    headline: `${kernel} has a warp mask that names ${formatLanes(awaited.lanes)}, which never came`,
    evidence: [
      sources.quote(awaited.at.file, awaited.at.line),
      `The mask is ${formatMask(awaited.mask)}.`,
      ...said,
    ],
    advice: ["On a GPU this can hang.", OWN_MASK],
  };
}

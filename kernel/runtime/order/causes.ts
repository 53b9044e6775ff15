import type { Resource } from "../../ledger/index.ts";
import type { Explanation } from "../checks/explanation.ts";
import { WORDS } from "../checks/host-code.ts";
import type { KernelFinding } from "../checks/report.ts";
import { endOf } from "./operation.ts";
import type { Order } from "./order.ts";
import { lastWrite } from "./unwritten.ts";

const CLEARING: ReadonlySet<string> = new Set([WORDS.typescript.unwritten, WORDS.cpp.unwritten]);

/** The array in which a launch read what nothing had written, and the byte. */
function unwrittenRead(
  { fault, launch }: Explanation,
  findings: readonly KernelFinding[],
): { resource: Resource; offset: number; host: boolean } | undefined {
  for (const { finding, kernel } of fault.kind === "uninitialized" ? findings : []) {
    if (finding.kind !== "uninitialized" || finding.place.space !== "global") continue;
    if (kernel.launchOf(finding.parameters) !== launch || finding.at.line !== fault.line) continue;
    const resource = kernel.module.ledger.addresses.at(Number(finding.place.address));
    if (resource && (resource.name === undefined || resource.name === fault.array))
      return {
        resource,
        offset: Number(finding.place.address - resource.address),
        host: !!kernel.entry.host,
      };
  }
  return undefined;
}

/**
 * Adds what the order of operations shows to the faults of single launches. A read of unwritten memory may be only
 * the sign of a race or of a copy that was too short, and clearing the array would hide either.
 */
export function withCauses(
  order: Order,
  explanations: Explanation[],
  findings: readonly KernelFinding[],
): Explanation[] {
  if (explanations.length === 0) return order.take();
  const reads = explanations.map((each) => unwrittenRead(each, findings));
  for (const [at, read] of reads.entries())
    if (read && order.mayRaceOn(read.resource)) order.settleAround(explanations[at].launch);
  const found = new Set(order.take());
  const explained = explanations.map((explanation, at) => {
    const read = reads[at];
    if (!read) return explanation;
    const { resource, offset, host } = read;
    const { kernel } = explanation.fault;
    const race = [...found].find(
      ({ fault, about }) =>
        fault.kind === "race" && about === resource && [fault.kernel, fault.other?.kernel].includes(kernel),
    );
    if (race) {
      found.delete(race);
      return { ...race, launch: explanation.launch, warning: host || explanation.warning };
    }
    const [writer] = order.history
      .writersOf(resource)
      .filter(({ launch, kind }) => kind !== "kernel" || launch !== explanation.launch);
    const span = writer?.spans.find((each) => each.writes && each.resource === resource);
    const isShort = span !== undefined && (offset < span.start || offset >= endOf(span));
    if (!isShort && !order.mayRaceOn(resource)) return explanation;
    const advice = explanation.advice.filter((line) => !CLEARING.has(line));
    const cause = isShort ? [`${lastWrite(writer, resource)}${host ? " Sizes count bytes." : ""}`] : [];
    return { ...explanation, advice: [...cause, ...advice] };
  });
  return [...explained, ...found];
}

import type { Resource } from "../../ledger/index.ts";
import type { Explanation } from "../checks/explanation.ts";
import type { KernelFinding } from "../checks/report.ts";
import type { Order } from "./order.ts";

/** The array in which a launch read what nothing had written. */
function unwrittenRead(
  { fault, launch }: Explanation,
  findings: readonly KernelFinding[],
): { resource: Resource; host: boolean } | undefined {
  for (const { finding, kernel } of fault.kind === "uninitialized" ? findings : []) {
    if (finding.kind !== "uninitialized" || finding.place.space !== "global") continue;
    if (kernel.launchOf(finding.parameters) !== launch || finding.at.line !== fault.line) continue;
    const resource = kernel.module.ledger.addresses.at(Number(finding.place.address));
    if (resource && (resource.name === undefined || resource.name === fault.array))
      return {
        resource,
        host: !!kernel.entry.host,
      };
  }
  return undefined;
}

/**
 * Adds what the order of operations shows to the faults of single launches. A read of unwritten memory may be only
 * the sign of a race, which clearing the array would hide.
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
    const { resource, host } = read;
    const { kernel } = explanation.fault;
    const race = [...found].find(
      ({ fault, about }) =>
        fault.kind === "race" && about === resource && [fault.kernel, fault.other?.kernel].includes(kernel),
    );
    if (race) {
      found.delete(race);
      return { ...race, launch: explanation.launch, warning: host || explanation.warning };
    }
    return order.mayRaceOn(resource) ? { ...explanation, advice: [] } : explanation;
  });
  return [...explained, ...found];
}

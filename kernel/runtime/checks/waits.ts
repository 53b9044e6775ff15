import type { ContextResource } from "../../ledger/index.ts";
import { sessionOf } from "../session/session-of.ts";
import { mayBeEarlyReturn } from "./early-return.ts";
import { Monitor } from "./monitor.ts";
import { explainAll, type KernelFinding, kernelFault } from "./report.ts";

/** The simulator's findings in any context. A function's handle may be reused, so the latest kernel has it. */
function takeFindings({ ledger }: ContextResource): KernelFinding[] {
  const findings = ledger.driver.analysis?.takeFindings() ?? [];
  return findings.flatMap((finding) => {
    const kernels = [...ledger.contexts.all].flatMap((context) => [
      ...(Monitor.peek(context)?.kernels.values() ?? []),
    ]);
    const kernel = kernels.findLast(({ entry }) => entry.fn === finding.function);
    return kernel && !mayBeEarlyReturn(finding, kernel.entry) ? { finding, kernel } : [];
  });
}

/** After a wait: throws what checked launches in a context have done wrong since the last one, or warns of it. */
export function throwFaults(context: ContextResource): void {
  const { ledger } = context;
  if (ledger.poison) return;
  const { warnings } = sessionOf(context);
  const monitor = Monitor.peek(context);
  const batch = monitor?.collect();
  const all = monitor ? explainAll(batch, takeFindings(context)) : [];
  const faults = all.filter(({ warning }) => !warning);
  // What a faulty launch computes is no further mistake.
  for (const each of all) if (!faults.some(({ launch }) => launch === each.launch)) warnings.add(each);
  faults.push(...warnings.takePending());
  if (faults.length === 0) return;
  ledger.tally.record.faults++;
  throw kernelFault(ledger, faults, batch?.overflowed);
}

/** All of a context's work has ended, after it was told to stop. */
export function resumeAfterStop(context: ContextResource): void {
  const monitor = Monitor.peek(context);
  if (!monitor || context.ledger.poison) return;
  // What a stop leaves half done is not the kernel's mistake.
  takeFindings(context);
  monitor.resume();
  monitor.mentionFaults("Before it was stopped, work had failed");
  monitor.clear();
}

import { type CallRecord, formatAddress, type Ledger } from "../../ledger/index.ts";
import type { DriverCall } from "../../pictures/index.ts";
import { Unmet } from "./failure.ts";

export interface ObservedCall extends DriverCall {
  /** The `id` of the stream that it was made on, if any. */
  stream?: number;
}

function streamOf({ call, args, kind, resource, context }: CallRecord, ledger: Ledger): number | undefined {
  if (kind === "stream") return resource;
  if (call !== "cuEventRecord") return undefined;
  // The trace files this call under its event, and the stream is its last argument.
  const queues = [...([...ledger.contexts.all].find(({ id }) => id === context)?.queues ?? [])];
  return queues.find(({ handle }) => args.endsWith(` ${formatAddress(handle)}`))?.id;
}

/** The driver calls that `fn` makes, without those of Warpbook's own bookkeeping. */
export function callsDuring(ledger: Ledger, fn: () => unknown): ObservedCall[] {
  const before = ledger.trace.records().at(-1)?.sequence ?? 0;
  fn();
  if (ledger.trace.forgotten > before) throw new Unmet("It made more driver calls than the trace holds.");
  return ledger.trace
    .records()
    .filter(({ sequence, internal }) => sequence > before && !internal)
    .map((record) => {
      const { call, result, args, subject, cell, line } = record;
      return { call, result, args, subject, cell, line, stream: streamOf(record, ledger) };
    });
}

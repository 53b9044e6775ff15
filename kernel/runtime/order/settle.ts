import { performance } from "node:perf_hooks";
import type { Queue } from "../../ledger/index.ts";

/** Whether these streams' work ends within `ms`. As with `Queue.idle`, the program is not taken to have waited. */
export function endsSoon(queues: Iterable<Queue>, ms: number): boolean {
  const deadline = performance.now() + ms;
  for (const queue of queues) {
    if (queue.capture || !queue.busy) continue;
    while (!queue.ledger.query(queue)) if (performance.now() > deadline) return false;
  }
  return true;
}

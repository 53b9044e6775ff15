import type { Queue, Resource, Work } from "../../ledger/index.ts";
import { freeDeviceMemory, type ObjectCode, session } from "../../runtime/index.ts";
import { scope } from "../lifetimes/scope.ts";
import type { Launcher } from "./launcher.ts";

/** Memory that a kernel may change. */
interface Range {
  resource: Resource;
  address: bigint;
  bytes: number;
}

const COPY: Work = { kind: "copy", label: "benchmark", internal: true };

function writableRanges({ args }: Launcher, code: ObjectCode, queue: Queue): Range[] {
  const arrays = args.references.flatMap(({ region, writable }) => {
    if (!region || !writable) return [];
    region.touch();
    return [{ resource: region.resource, address: region.address, bytes: region.layout.extent }];
  });
  const variables = code.lineage.flatMap((each) => {
    const own = each.compilation.variables.filter(
      (one) => one.space === "global" && each.homeOf(one) === each,
    );
    return own.map(({ symbol, bytes }) => {
      const loaded = each.loadedIn(queue.context);
      return { resource: loaded, address: loaded.addressOf(symbol), bytes };
    });
  });
  return [...arrays, ...variables].filter(({ bytes }) => bytes > 0);
}

/** Copies the ranges aside, on the device, and gives what puts them back. The copies end with the scope. */
function save(ranges: Range[], queue: Queue): () => void {
  const { ledger, context } = queue;
  const copy = (to: Range, from: Range): void => {
    queue.use(to.resource);
    queue.use(from.resource);
    queue.submit(COPY, (stream) =>
      ledger.call(queue, "cuMemcpyDtoDAsync", to.address, from.address, to.bytes, stream),
    );
  };

  const backups = ranges.map((range) => {
    const { bytes } = range;
    const spec = { kind: "device", internal: true, bytes, destroy: freeDeviceMemory } as const;
    const resource = context.acquire(spec, (made) => {
      const address = ledger.call(made, "cuMemAlloc", bytes);
      session.scopes.current?.add(made);
      return address;
    });
    const backup = { resource, address: resource.handle, bytes };
    copy(backup, range);
    return backup;
  });
  return () => {
    for (const [index, range] of ranges.entries()) if (range.resource.alive) copy(range, backups[index]);
  };
}

/**
 * Runs `work`, and then puts back what the launch that was last prepared may change, even after a fault or an
 * interrupt. `work` gets what queues the same in between.
 */
export function preserving<Result>(
  launcher: Launcher,
  code: ObjectCode,
  queue: Queue,
  work: (restore: () => void) => Result,
): Result {
  return scope(() => {
    const restore = save(writableRanges(launcher, code, queue), queue);
    return session.unwind.protect(
      () => work(restore),
      (idle = true) => {
        if (!idle || queue.ledger.poison) return;
        restore();
        queue.drain();
      },
    );
  });
}

import { formatPlace, LifetimeError, type Queue, type Resource } from "../../ledger/index.ts";
import type { Region } from "../memory/region.ts";
import { sessionOf } from "../session/session-of.ts";
import { hostBytesOf } from "./endpoint.ts";

// Nothing can stop a write through `.data`. So the source of a queued copy is fingerprinted when it is
// queued and again when it is seen to have finished: until then, the program could not know it was safe.

/** A GPU's copy must not wait for the host to read it all. Write-combined memory is slow to read. */
const SAMPLES = { simulated: 2 ** 22, cached: 512, writeCombined: 16 };
const LARGEST_WATCHED = 2 ** 31;

function fingerprint(region: Region): number {
  const { ledger, traits } = region.resource;
  const bytes = hostBytesOf(region, 0, Math.min(region.layout.byteLength, LARGEST_WATCHED));
  const gpuSamples = traits.includes("writeCombined") ? SAMPLES.writeCombined : SAMPLES.cached;
  // An odd step visits every byte of an element in turn.
  const step = Math.floor(bytes.length / (ledger.driver.simulated ? SAMPLES.simulated : gpuSamples)) | 1;
  let hash = 0;
  const mix = (from: number, to: number, by: number): void => {
    for (let i = Math.max(from, 0); i < Math.min(to, bytes.length); i += by)
      hash = Math.imul(hash ^ bytes[i], 0x01000193);
  };
  mix(0, 8, 1);
  mix(0, bytes.length, step);
  mix(bytes.length - 8, bytes.length, 1);
  return hash;
}

/** Notes that the copy just queued writes to this pinned memory. */
export function noteDownload(resource: Resource, queue: Queue): void {
  // A graph may do so whenever it is launched.
  resource.download = { queue, ticket: queue.capture ? Number.POSITIVE_INFINITY : queue.submitted };
}

/**
 * Reports, at the next wait, a change to `source` before the copy just queued was seen to finish.
 * `wasBusy` says that earlier work, which may be a kernel that writes to it, had not.
 */
export function watchSource(source: Region, queue: Queue, wasBusy: boolean): void {
  const { resource } = source;
  const { download } = resource;
  const downloading = download !== undefined && download.ticket > download.queue.completed;
  if (queue.capture || downloading || (wasBusy && source.mapped)) return;
  const [before, place, ticket] = [fingerprint(source), queue.ledger.here(), queue.submitted];
  queue.afterwards(() => {
    const usedSince = resource.queue !== queue || resource.ticket !== ticket;
    const unseenWriter = resource.exposed || resource.ledger.foreignMemory || (source.mapped && usedSince);
    if (unseenWriter || !resource.alive || resource.download !== download) return;
    if (source.registered?.byteLength === 0 || fingerprint(source) === before) return;
    const from = place.cell > 0 ? ` from ${formatPlace(place)}` : "";
    sessionOf(queue).pendingErrors.set(
      queue.context,
      () =>
        new LifetimeError(
          `${source.describe()} was overwritten while a queued copy${from} still needed it\n` +
            "  The copy may have taken the old values, the new ones or a mixture.\n" +
            "  Wait for it before writing to .data, with stream.synchronize() or an event, or use a second buffer.",
          resource.createdIn.count,
        ),
    );
  });
}

import { CudaError } from "../../driver/index.ts";
import {
  isUsers,
  labelOf,
  NOUNS,
  type Released,
  type Resource,
  type ResourceKind,
} from "../../ledger/index.ts";
import {
  dotted,
  drawRelease,
  Picture,
  type ReleaseChart,
  type ReleaseItem,
  type ReleaseStory,
  releaseChart,
  releaseText,
  shorten,
  sourceOf,
} from "../../pictures/index.ts";
import { session, shutdownOrder } from "../../runtime/index.ts";
import { formatBytes, messageOf, plural } from "../../support/format.ts";

/** The release of one resource, which `cuda.resources()` lists under the same `id`. */
export interface ReleaseStep {
  id: number;
  kind: ResourceKind;
  name: string | undefined;
  /** The id of its context. */
  context: number;
}

/** A picture of contexts, what hangs on each, and the numbered order of release. */
export class ReleasePicture<Step extends ReleaseStep = ReleaseStep> extends Picture {
  /** In order. */
  readonly steps: Step[];

  /** Not for users: it comes from `cuda.releasePlan` or `cuda.lastShutdown`. */
  constructor(story: ReleaseStory, steps: Step[]) {
    super(sourceOf(story, drawRelease, releaseText));
    this.steps = steps;
  }
}

export function stepOf({ id, kind, name, context }: Resource): ReleaseStep {
  return { id, kind, name, context: context.id };
}

/** The driver's code, or else the start of the message. */
export function reasonOf(error: unknown): string {
  return error instanceof CudaError ? error.code : shorten(messageOf(error).split("\n")[0], 200);
}

/** A pooled array needs its pool, through a block. */
function needsOf({ needs }: Resource): number[] {
  return needs.flatMap((needed) => (isUsers(needed) ? [needed.id] : needsOf(needed)));
}

function itemOf({ resource, ms, skipped, error }: Partial<Released> & { resource: Resource }): ReleaseItem {
  const { id, kind, name, context, bytes, internal } = resource;
  const failed = error !== undefined;
  return {
    id,
    noun: internal ? `internal ${NOUNS[kind]}` : NOUNS[kind],
    name: resource === context && context.primary ? "primary" : name,
    context: context.id,
    bytes,
    needs: needsOf(resource),
    ms,
    outcome: failed ? reasonOf(error) : skipped ? "left to the end of its context" : undefined,
    failed,
  };
}

/** `steps` have happened, or are only resources in the order in which they would. */
export function chartOf(steps: (Partial<Released> & { resource: Resource })[]): ReleaseChart {
  const contexts = [...new Set(steps.map(({ resource }) => resource.context))];
  return releaseChart(
    steps.map(itemOf),
    contexts.map((each) => ({
      id: each.id,
      label: labelOf(each).replaceAll("`", ""),
      device: each.device.name,
    })),
    contexts.some(({ ledger }) => ledger.driver.simulated),
  );
}

/** What is alive, in the order in which a shutdown would release it. */
export function plannedSteps(): { resource: Resource }[] {
  return (session.ledger ? shutdownOrder(session.ledger) : [])
    .filter(isUsers)
    .map((resource) => ({ resource }));
}

/** A picture of what depends on what, and of the order in which a shutdown or a reset would release it. It releases nothing. */
export function releasePlan(): ReleasePicture {
  session.refreshNames();
  const planned = plannedSteps();
  const chart = chartOf(planned);
  const details = dotted(plural(chart.count, "step"), chart.bytes > 0 && formatBytes(chart.bytes));
  const text =
    chart.count === 0
      ? "Nothing is alive."
      : "A shutdown or a reset waits for running work, and then releases in this order. Nothing has been released yet.";
  const steps = planned.map(({ resource }) => stepOf(resource));
  return new ReleasePicture({ title: "Release plan", details, notes: [{ text }], chart }, steps);
}

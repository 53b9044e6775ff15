import { formatBytes, formatCount } from "../support/format.ts";
import type { ContextResource } from "./context.ts";
import { inPlace } from "./execution.ts";
import type { Contents, Fate, ReleaseCause, ResourceKind } from "./records.ts";
import type { Resource } from "./resource.ts";

/** Something was used after it was released, or changed while queued work still needed it. */
export class LifetimeError extends Error {
  /** The execution count of the cell that made it; 0 outside a notebook. */
  readonly createdIn: number;
  /** The execution count of the cell that released it, if it was released. */
  readonly releasedIn: number | undefined;

  constructor(message: string, createdIn: number = 0, releasedIn?: number) {
    super(message);
    this.createdIn = createdIn;
    this.releasedIn = releasedIn;
  }
}
LifetimeError.prototype.name = "LifetimeError";

export const NOUNS: Record<ResourceKind, string> = {
  context: "context",
  device: "device array",
  pinned: "pinned array",
  pool: "pool",
  block: "pool block",
  "cuda-array": "CUDA array",
  stream: "stream",
  event: "event",
  module: "module",
  texture: "texture",
  graph: "graph",
  foreign: "library handle",
};

/** `64 × 64 × float32`. */
export function formatContents({ dtype, shape }: Pick<Contents, "dtype" | "shape">): string {
  return [...shape.map(formatCount), dtype].join(" × ");
}

/** Its name, which is looked for among the variables if it has none yet. */
export function nameOf(resource: Resource): string | undefined {
  if (resource.name === undefined) resource.ledger.session.refreshNames();
  return resource.name;
}

/** `` `flow` `` or `device array #7`, by the names last seen. */
export function labelOf(resource: Resource): string {
  if (resource.kind === "context") {
    const { primary, device } = resource as ContextResource;
    if (primary)
      return device.ordinal === 0 ? "primary context" : `primary context of device ${device.ordinal}`;
    if (resource.name !== undefined) return `context \`${resource.name}\``;
  }
  if (resource === resource.context.defaultQueue) return "default stream";
  const noun = resource.origin && resource.contents ? "allocation" : NOUNS[resource.kind];
  return resource.name === undefined ? `${noun} #${resource.id}` : `\`${resource.name}\``;
}

/** `` `flow` (64 × float32, from cell 3) ``. It looks variables up, so keep it off hot paths. */
export function describe(resource: Resource): string {
  resource.ledger.session.refreshNames();
  const { createdIn, origin = createdIn.count > 0 && `cell ${createdIn.count}` } = resource;
  const facts = [whatItIs(resource), origin && `from ${origin}`];
  const known = facts.filter(Boolean).join(", ");
  return known ? `${labelOf(resource)} (${known})` : labelOf(resource);
}

function whatItIs({ contents, bytes, kind, name, origin }: Resource): string {
  if (contents && !origin) return formatContents(contents);
  if (bytes > 0) return formatBytes(bytes);
  return name === undefined || kind === "context" ? "" : NOUNS[kind];
}

const CAUSES: Record<ReleaseCause, (fate: Fate) => string> = {
  dispose: () => "by dispose() or the end of its `using` block",
  release: () => "by cuda.release()",
  driver: ({ by }) => (by ? `by ${by}` : "through cuda.driver"),
  scope: () => "at the end of its cuda.scope(), which keeps only what its function returns",
  unreachable: () => "because nothing could reach it any more",
  reset: () => "by %reset or cuda.reset()",
  shutdown: () => "at shutdown",
  dependency: (fate) => `together with ${fate.with}`,
};

export function formatFate(fate: Fate): string {
  return `It was released${inPlace(fate)}${fate.cell > 0 ? "," : ""} ${CAUSES[fate.cause](fate)}.`;
}

/** The error for a use of `resource`, or of a view of it that met `fate` alone. */
export function lifetimeError(
  resource: Resource,
  fate: Fate,
  subject: string = describe(resource),
): LifetimeError {
  const lines = [`${subject} was used after it was released`];
  if (resource.createdIn.count > 0) lines.push(`It was made${inPlace(resource.created)}.`);
  lines.push(formatFate(fate));
  lines.push(
    resource.createdIn.count > 0
      ? `Run cell ${resource.createdIn.count} again to make a new one.`
      : "Make a new one, or release it later.",
  );
  return new LifetimeError(lines.join("\n  "), resource.createdIn.count, fate.cell);
}

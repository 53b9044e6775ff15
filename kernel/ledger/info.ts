import type { ResourceKind } from "./records.ts";
import type { Resource } from "./resource.ts";

/** One live resource. */
export interface ResourceInfo {
  id: number;
  kind: ResourceKind;
  /** The name that it was given, or else the variable that holds it. */
  name: string | undefined;
  bytes: number;
  /** The id of its context. */
  context: number;
  /** The execution count of the cell that made it, and the line; both 0 outside a notebook. A C++ program gives only the line. */
  cell: number;
  line: number;
}

export function infoOf({ id, kind, name, bytes, context, created }: Resource): ResourceInfo {
  return { id, kind, name, bytes, context: context.id, ...created };
}

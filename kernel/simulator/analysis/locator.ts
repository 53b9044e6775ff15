import type {
  Access,
  AccessKind,
  Dim3,
  LaunchDescriptor,
  Place,
  SourceLine,
  ThreadAt,
} from "../../driver/index.ts";
import { addressOf } from "../engine/index.ts";
import type { ObservedLaunch, Site } from "../engine/observer.ts";
import type { CodePosition } from "../engine/types.ts";
import { volume } from "../occupancy.ts";

const ACCESS_KINDS: Partial<Record<Site["kind"], AccessKind>> = { load: "read", store: "write" };

export function accessKindOf({ kind }: Site): AccessKind {
  return ACCESS_KINDS[kind] ?? "atomic";
}

export function lineOf({ source }: CodePosition): SourceLine {
  return source ?? { file: "", line: 0 };
}

/** Turns the numbers in a launch's records into lines, threads and variables. */
export class Locator {
  readonly sites: readonly Site[];
  private readonly launch: ObservedLaunch;
  private readonly config: LaunchDescriptor;

  constructor(launch: ObservedLaunch, config: LaunchDescriptor) {
    this.sites = launch.sites;
    this.launch = launch;
    this.config = config;
  }

  /** `thread` is counted through the whole grid. */
  access(site: number, thread: number): Access {
    return {
      ...this.thread(this.sites[site], thread),
      access: accessKindOf(this.sites[site]),
    };
  }

  thread(position: CodePosition, thread: number): ThreadAt {
    const { grid, block } = this.config;
    return {
      ...lineOf(position),
      thread: unflatten(thread % volume(block), block),
      block: unflatten(Math.floor(thread / volume(block)), grid),
    };
  }

  place(site: number, shared: boolean, offset: number): Place {
    const { bytes } = this.sites[site];
    if (!shared) return { space: "global", address: addressOf(offset), bytes };
    const variable = this.launch.sharedVariables.findLast((candidate) => candidate.offset <= offset);
    return {
      space: "shared",
      variable: variable?.name ?? "",
      offset: offset - (variable?.offset ?? 0),
      bytes,
    };
  }
}

function unflatten(index: number, [width, height]: Dim3): Dim3 {
  return [index % width, Math.floor(index / width) % height, Math.floor(index / (width * height))];
}

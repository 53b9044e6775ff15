import type { CopyStage } from "../../driver/index.ts";
import { LANE_MASK, SHARED_FLAG, SITE_SHIFT, type Site, UNCHANGED_FLAG } from "../engine/observer.ts";
import type { BlockOrder, Order } from "./order.ts";
import type { Suspects } from "./suspects.ts";

const WORD_BYTES = 4;

/** The copies that one thread started between two commits. */
interface Group {
  thread: number;
  /** A wait at an mbarrier is not followed from thread to thread: once `signalled`, the copies are done for all. */
  stage: CopyStage | "signalled";
  /** When its thread's wait returned. */
  waitedAt: number;
}

interface Copy {
  site: number;
  group: Group;
}

/** One thread's copies of one kind, plain or bulk, that may not be done. */
interface Queue {
  uncommitted: Group[];
  /** Oldest first. */
  committed: Group[][];
  /** The group that new copies join. */
  current: Group | undefined;
}

/**
 * Finds accesses to one block's shared memory that an asynchronous copy may overlap with. A copy lasts from its start
 * until its thread's wait, and other threads need a barrier after that.
 */
export class AsyncCopies {
  private readonly sites: readonly Site[];
  private readonly order: Order;
  private readonly block: BlockOrder;
  private readonly suspects: Suspects;
  /** By word: the last copy to or from it. */
  private readonly words: (Copy | undefined)[];
  private readonly queues = new Map<number, Queue>();
  /** By the offset of an mbarrier: the groups that it waits for. */
  private readonly tied = new Map<number, Group[]>();

  constructor(
    sites: readonly Site[],
    sharedEnd: number,
    order: Order,
    block: BlockOrder,
    suspects: Suspects,
  ) {
    this.sites = sites;
    this.order = order;
    this.block = block;
    this.suspects = suspects;
    this.words = Array(Math.ceil(sharedEnd / WORD_BYTES));
  }

  /** `time` is from before the detector took these records, so that every release in them comes after a wait. */
  follow(warp: number, records: Int32Array, length: number, time: number): void {
    for (let index = 0; index < length; index += 2) {
      const head = records[index];
      const value = records[index + 1];
      const thread = (warp << 5) | (head & LANE_MASK);
      const { copy, order, kind } = this.sites[head >>> SITE_SHIFT];
      if (copy?.part === "commit") this.commit(this.queueOf(thread, copy.bulk));
      else if (copy?.part === "wait") this.wait(this.queueOf(thread, copy.bulk), value, time);
      else if (!(head & SHARED_FLAG)) continue;
      else if (copy?.part === "arrive") this.tie(this.queueOf(thread, copy.bulk), value);
      else if (kind === "load" && order === "acquire" && this.tied.has(value)) this.signal(value);
      else this.access(thread, head, value);
    }
  }

  private queueOf(thread: number, bulk: boolean): Queue {
    const key = 2 * thread + Number(bulk);
    const queue = this.queues.get(key) ?? { uncommitted: [], committed: [], current: undefined };
    this.queues.set(key, queue);
    return queue;
  }

  private commit(queue: Queue): void {
    for (const group of queue.uncommitted) if (group.stage === "started") group.stage = "committed";
    queue.committed.push(queue.uncommitted.splice(0));
    queue.current = undefined;
  }

  private wait({ committed }: Queue, mayStay: number, time: number): void {
    for (const group of committed.splice(0, Math.max(committed.length - mayStay, 0)).flat()) {
      if (group.stage !== "signalled") Object.assign(group, { stage: "waited", waitedAt: time });
    }
  }

  private tie(queue: Queue, barrier: number): void {
    const tied = this.tied.get(barrier) ?? [];
    const isPending = ({ stage }: Group): boolean => stage !== "signalled";
    queue.uncommitted = queue.uncommitted.filter(isPending);
    queue.current = undefined;
    for (const group of [...queue.committed.flat().filter(isPending), ...queue.uncommitted]) {
      group.stage = "tied";
      tied.push(group);
    }
    this.tied.set(barrier, tied);
  }

  private signal(barrier: number): void {
    for (const group of this.tied.get(barrier) ?? []) group.stage = "signalled";
    this.tied.delete(barrier);
  }

  private access(thread: number, head: number, offset: number): void {
    const { words, block } = this;
    const site = head >>> SITE_SHIFT;
    const { bytes, copy } = this.sites[site];
    const own = copy && { site, group: this.groupOf(this.queueOf(thread, copy.bulk), thread) };
    let raced = false;
    for (let word = Math.floor(offset / WORD_BYTES); word * WORD_BYTES < offset + bytes; word++) {
      const other = words[word];
      if (own) words[word] = own;
      if (!other || other.group.stage === "signalled" || raced || !this.overlaps(other, thread, head, own))
        continue;
      raced = true;
      const at = { site, thread: (block.firstThread + thread) >>> 0 };
      const earlier = { site: other.site, thread: (block.firstThread + other.group.thread) >>> 0 };
      const suspect = this.suspects.race("copy", at, earlier, true, Math.max(offset, word * WORD_BYTES));
      suspect.stage ??= other.group.stage;
    }
  }

  private groupOf(queue: Queue, thread: number): Group {
    if (!queue.current) {
      queue.current = { thread, stage: "started", waitedAt: 0 };
      queue.uncommitted.push(queue.current);
    }
    return queue.current;
  }

  private overlaps({ site, group }: Copy, thread: number, head: number, own: Copy | undefined): boolean {
    const { block } = this;
    if (this.sites[site].kind === "load" && this.sites[head >>> SITE_SHIFT].kind === "load") return false;
    // Threads whose indices are clamped copy the same element to the same place.
    if (head & UNCHANGED_FLAG && own && (group.thread !== thread || group === own.group)) return false;
    return (
      group.stage !== "waited" ||
      !this.order.precedes(block.firstThread + group.thread, group.waitedAt, block, thread)
    );
  }
}

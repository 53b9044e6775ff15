import type { LaunchDescriptor } from "../../driver/index.ts";
import type { PtxModule } from "../../ptx/index.ts";
import type { ObservedLaunch, Observer } from "../engine/observer.ts";
import type { DeviceFault, ThreadPosition } from "../engine/types.ts";
import type { AddressSpace } from "../memory/space.ts";
import { volume } from "../occupancy.ts";
import type { Counters } from "./counters.ts";
import { Detector } from "./detector.ts";
import { describeThread, type Found, summarise, threadAt, withoutFalseAlarms } from "./findings.ts";
import { Locator } from "./locator.ts";
import { BlockOrder } from "./order.ts";
import { Cells, type ShadowMemory } from "./shadow.ts";

interface Setting {
  space: AddressSpace;
  memory: ShadowMemory;
  ptx: PtxModule;
  config: LaunchDescriptor;
  counters: Counters | undefined;
  report(found: Found): void;
}

interface Slot {
  order: BlockOrder;
  shared: Cells;
}

/** Follows one launch for the detector and, while measuring, for the counters. */
export class Observation implements Observer {
  readonly profile: boolean;
  private readonly setting: Setting;
  private readonly slots: Slot[] = [];
  private readonly barriers = new Map<string, Found>();
  // The engine calls `begin` before anything else, but a launch can be cancelled before that.
  private launch?: ObservedLaunch;
  private detector!: Detector;
  private locator!: Locator;

  constructor(setting: Setting) {
    this.profile = setting.counters !== undefined;
    this.setting = setting;
  }

  begin(launch: ObservedLaunch): void {
    this.detector = new Detector(
      this.setting.space,
      this.setting.memory,
      volume(this.setting.config.block),
      launch,
      this.setting.ptx,
    );
    this.locator = new Locator(launch, this.setting.config);
    this.launch = launch;
  }

  blockStarted(slot: number, linearIndex: number): void {
    this.slots[slot] ??= {
      order: new BlockOrder(),
      shared: new Cells(this.setting.memory, this.launch?.sharedEnd ?? 0),
    };
    this.detector.order.start(this.slots[slot].order, linearIndex);
  }

  blockEnded(): void {}

  records(slot: number, warp: number, words: Int32Array, length: number): void {
    const { order, shared } = this.slots[slot];
    this.detector.follow(order, shared, warp, words, length);
    this.setting.counters?.count(this.locator, order.index, warp, words, length);
  }

  barrier(slot: number, arrived: number, waited: number, whole: boolean): void {
    if (whole) this.detector.order.barrier(this.slots[slot].order);
    else this.detector.order.partialBarrier(this.slots[slot].order, arrived, waited);
  }

  warpSync(slot: number, warp: number, lanes: number): void {
    this.detector.order.meet(this.slots[slot].order, warp, lanes);
  }

  divergentBarrier(first: ThreadPosition, second: ThreadPosition, skipped: boolean): void {
    const message = skipped
      ? `Not every thread of the block reaches this barrier: ${describeThread(first)}, while ${describeThread(second, "goes round it to")}.`
      : `The threads of a block are at different barriers: ${describeThread(first)}, while ${describeThread(second)}.`;
    this.noteBarrier(first, skipped ? [first] : [first, second], message, skipped);
  }

  /** Hands over the findings, and tells whether the fault is among them. */
  finish(fault?: DeviceFault): boolean {
    if (!this.launch) return false;
    this.detector.free();
    for (const slot of this.slots) slot?.shared.free();
    const deadlocked = fault?.kind === "deadlock";
    if (deadlocked) {
      const waiting = [fault, ...(fault.others ?? [])];
      this.noteBarrier(
        fault,
        waiting,
        `No thread of the block can go on: ${waiting.map((position) => describeThread(position)).join(", ")}.`,
      );
    }
    const suspects = withoutFalseAlarms(
      [...this.detector.suspects.values()],
      this.launch.sites,
      this.setting.ptx,
    );
    const accesses = summarise(suspects, this.locator, this.setting.space);
    for (const found of [...this.barriers.values(), ...accesses]) this.setting.report(found);
    return deadlocked;
  }

  private noteBarrier(
    at: ThreadPosition,
    waiting: readonly ThreadPosition[],
    message: string,
    skipped?: boolean,
  ): void {
    const key = waiting
      .map(({ source, ptxLine }) => source?.line ?? ptxLine)
      .sort()
      .join();
    const known = this.barriers.get(key);
    if (known) known.count++;
    else
      this.barriers.set(key, {
        kind: "barrier",
        at: threadAt(at),
        message,
        count: 1,
        ...(skipped && { skipped }),
      });
  }
}

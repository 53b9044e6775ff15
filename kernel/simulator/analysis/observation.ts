import type { Filling, LaunchDescriptor } from "../../driver/index.ts";
import { isCudaHeader, type PtxModule } from "../../ptx/index.ts";
import type { BadMask, ObservedLaunch, Observer } from "../engine/observer.ts";
import type { Replay } from "../engine/tracer.ts";
import type { CodePosition, DeviceFault, ThreadPosition } from "../engine/types.ts";
import type { AddressSpace, Allocation } from "../memory/space.ts";
import { volume } from "../occupancy.ts";
import { AsyncCopies } from "./async-copies.ts";
import type { Counters } from "./counters.ts";
import { Detector } from "./detector.ts";
import {
  describeThread,
  type Found,
  fillingOf,
  summarise,
  threadAt,
  withoutFalseAlarms,
} from "./findings.ts";
import { Locator } from "./locator.ts";
import { BlockOrder } from "./order.ts";
import { Cells, type ShadowMemory } from "./shadow.ts";
import type { Suspect } from "./suspects.ts";
import { Triage } from "./triage.ts";
import { absentFinding, maskFinding, nanFinding } from "./value-findings.ts";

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
  /** Only in a kernel that has asynchronous copies. */
  copies?: AsyncCopies;
}

/** Follows one launch for the detector and, while measuring, for the counters. */
export class Observation implements Observer {
  readonly profile: boolean;
  private readonly setting: Setting;
  private readonly slots: Slot[] = [];
  private readonly barriers = new Map<string, Found>();
  private readonly masks = new Map<string, Found>();
  private readonly fillings = new Map<Allocation | undefined, Filling>();
  private copiesAsync = false;
  private blocksStarted = 0;
  // The engine calls `begin` before anything else, but a launch can be cancelled before that.
  private launch?: ObservedLaunch;
  private detector!: Detector;
  private locator!: Locator;
  private triage!: Triage;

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
    this.triage = new Triage(this.detector.suspects, launch.sites, volume(this.setting.config.block));
    this.detector.suspects.onNew = (suspect) => this.noteFilling(suspect);
    this.copiesAsync = launch.sites.some(({ copy }) => copy?.part === "move");
    this.launch = launch;
  }

  blockStarted(slot: number, linearIndex: number): void {
    const { order, suspects } = this.detector;
    const { sites, sharedEnd } = this.launch as ObservedLaunch;
    this.slots[slot] ??= { order: new BlockOrder(), shared: new Cells(this.setting.memory, sharedEnd) };
    const own = this.slots[slot];
    order.start(own.order, linearIndex);
    if (this.copiesAsync) own.copies = new AsyncCopies(sites, sharedEnd, order, own.order, suspects);
    this.blocksStarted = linearIndex + 1;
  }

  blockEnded(): void {}

  blocksFinished(replay: Replay): void {
    this.triage.judge(replay);
    this.detector.suspects.firstOpenThread = this.blocksStarted * volume(this.setting.config.block);
  }

  records(slot: number, warp: number, words: Int32Array, length: number): void {
    const { order, shared, copies } = this.slots[slot];
    const { now } = this.detector.order;
    this.detector.follow(order, shared, warp, words, length);
    copies?.follow(warp, words, length, now);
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
    this.noteBarrier(first, skipped ? [first] : [first, second], message, skipped ? { skipped } : {});
  }

  badMask(mistake: BadMask): void {
    const { source, ptxLine } = mistake.at;
    // Nobody could mend a kernel that is wholly NVIDIA's.
    if (source && isCudaHeader(source.file)) return;
    const key = [source?.file, source?.line ?? ptxLine, !mistake.bypass].join();
    const known = this.masks.get(key);
    if (known) known.count++;
    else this.masks.set(key, maskFinding(mistake));
  }

  oddValue(kind: "nan" | "absent-lane", position: CodePosition): void {
    this.triage.noteOdd(kind, position);
  }

  /** Hands over the findings, and tells whether the fault is among them. */
  finish(fault?: DeviceFault): boolean {
    if (!this.launch) return false;
    this.detector.free();
    for (const slot of this.slots) slot?.shared.free();
    const deadlocked = fault?.kind === "deadlock";
    if (deadlocked) this.noteDeadlock(fault);
    const { locator, fillings, triage } = this;
    const { space, config } = this.setting;
    const suspects = withoutFalseAlarms([...this.detector.suspects.all.values()]);
    const findings = [
      ...this.barriers.values(),
      ...summarise(suspects, { locator, space, fillings }),
      ...[...triage.absentReads.values()].map((read) => absentFinding(read, locator, volume(config.block))),
      ...this.masks.values(),
      ...[...triage.nans.values()].map((nan) => nanFinding(nan, locator)),
    ];
    for (const found of findings) this.setting.report(found);
    return deadlocked;
  }

  private noteFilling({ earlier, shared, offset }: Suspect): void {
    const { space } = this.setting;
    const allocation = earlier || shared ? undefined : space.find(offset);
    if (allocation && !this.fillings.has(allocation))
      this.fillings.set(allocation, fillingOf(allocation, space));
  }

  private noteDeadlock(fault: DeviceFault): void {
    const waiting = [fault, ...(fault.others ?? [])];
    const places = waiting.map((position) => describeThread(position)).join(", ");
    const awaited = fault.awaited && { ...fault.awaited, at: threadAt(fault.awaited.at) };
    this.noteBarrier(fault, waiting, `No thread of the block can go on: ${places}.`, { awaited });
  }

  private noteBarrier(
    at: ThreadPosition,
    waiting: readonly ThreadPosition[],
    message: string,
    details: Pick<Found & { kind: "barrier" }, "skipped" | "awaited">,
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
        ...details,
      });
  }
}

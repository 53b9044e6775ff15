// What debug code calls: its probe, with each event, and a guard before each access.
import { isInWindow, pageEntry } from "../instructions/access.ts";
import { helper, hosted } from "../instructions/helpers.ts";
import { CONTROL, LOCAL_WINDOW, NOWHERE, SHARED_WINDOW, THREAD } from "../layout.ts";
import { ADDRESS_BASE, EDGE_PAGE } from "../memory.ts";
import type { Probe } from "../run/probe.ts";
import type { DebugTracer } from "../tracer.ts";
import { type Builder, calleeName } from "./builder.ts";
import type { Callee } from "./code.ts";
import type { TracedEvent } from "./steps.ts";
import type { Translation } from "./translation.ts";
import { control, i32, i64, THREAD_BASE } from "./wat.ts";

const WIDEST_ACCESS = 32;

type Report = (thread: number, index: number, value: number, extra: number) => void;

/** The callees of one translation. They cost no work, so that threads take the same turns whoever is followed. */
export class DebugCalls {
  readonly select: DebugTracer["select"];
  private readonly translation: Translation;
  private readonly events: Record<TracedEvent | "trap", Callee>;
  private madeGuard: Callee | undefined;

  constructor(translation: Translation, select: DebugTracer["select"]) {
    this.translation = translation;
    this.select = select;
    const { machine } = translation.module;
    const probe = (): Probe => machine.probe as Probe;
    const event = (run: Report): Callee => hosted(["i32", "i32", "i32", "i32"], undefined, run, 0);
    this.events = {
      step: event((thread, index, frame) => probe().step(thread, index, frame)),
      result: event((thread, register, low, high) => probe().result(thread, register, low, high)),
      read: event((thread, bytes, offset) => probe().access(thread, false, offset >>> 0, bytes)),
      write: event((thread, bytes, offset) => probe().access(thread, true, offset >>> 0, bytes)),
      copy: event((_, bytes, to, from) => probe().copy(to, from, bytes)),
      shuffle: event((thread, _, source) => probe().shuffle(thread, source)),
      trap: event((thread) => probe().fail(thread, "trap", "the kernel executed a trap")),
    };
  }

  report(builder: Builder, kind: TracedEvent, index: number, value: string, extra = i32(0)): void {
    const call = builder.call(this.events[kind], THREAD_BASE, i32(index), value, extra);
    const followed = `(i32.load offset=${THREAD.followed} ${THREAD_BASE})`;
    const inShared = `(i32.lt_u (i32.sub ${value} (local.get $shared)) (local.get $sharedEnd))`;
    // A probe notes which bytes of shared memory are written, whoever writes them.
    const wanted = kind === "write" && !this.select ? `(i32.or ${followed} ${inShared})` : followed;
    builder.emit(`(if ${wanted} (then ${call}))`);
  }

  reportTrap(builder: Builder): void {
    builder.emit(builder.call(this.events.trap, THREAD_BASE, i32(0), i32(0), i32(0)));
  }

  /**
   * Takes a generic address, the thread, a size, how much of that is used, and where the thread's variables end. Gives the place in memory; or, if
   * the access is misaligned or outside every array, `NOWHERE`, which then holds zeros.
   */
  get guard(): Callee {
    this.madeGuard ??= this.makeGuard();
    return this.madeGuard;
  }

  private makeGuard(): Callee {
    const { module, sharedVariables } = this.translation;
    const holds = hosted(
      ["i32", "i32"],
      "i32",
      (at: number, bytes: number) =>
        Number((at >>> 0) + bytes <= (module.machine.host.extentAt?.(at >>> 0)?.[1] ?? 0)),
      0,
    );
    const missed = hosted(["i32"], undefined, (thread: number) => module.machine.probe?.missed(thread), 0);
    const within = (start: string, size: string): string =>
      `(i64.le_u (i64.add (i64.extend_i32_u (i32.sub @at ${start})) (i64.extend_i32_u @bytes)) (i64.extend_i32_u ${size}))`;
    const inShared = sharedVariables
      .map(({ offset, bytes }) =>
        within(i32(offset), bytes ? i32(bytes) : control(CONTROL.dynamicSharedBytes)),
      )
      .reduce((any, next) => `(i32.or ${any} ${next})`, i32(0));
    const stack = `(i32.add @thread ${i32(THREAD.stack)})`;
    const zeros = Array.from(
      { length: WIDEST_ACCESS / 8 },
      (_, word) => `(i64.store ${i32(NOWHERE + 8 * word)} ${i64(0)})`,
    );
    return helper(
      "guard",
      `(param $address i64) (param $thread i32) (param $size i32) (param $bytes i32) (param $end i32) (result i32)
      (local $at i32) (local $page i32)
      (local.set $at (i32.wrap_i64 @address))
      (if (i32.eqz (i32.and @at (i32.sub @size ${i32(1)}))) (then
        (if ${isInWindow("@address", ADDRESS_BASE)} (then
          (if (i32.eq (local.tee $page ${pageEntry("@at")}) ${i32(EDGE_PAGE)})
            (then (local.set $page (call ${calleeName(holds)} @at @bytes))))
          (if @page (then (return @at)))))
        (if (i32.and ${isInWindow("@address", SHARED_WINDOW)} ${inShared})
          (then (return (i32.add @at ${control(CONTROL.sharedBase)}))))
        (if (i32.and ${isInWindow("@address", LOCAL_WINDOW)} ${within(i32(0), `(i32.sub @end ${stack})`)})
          (then (return (i32.add @at ${stack}))))))
      (call ${calleeName(missed)} @thread)
      (i64.store ${i32(CONTROL.faultAddress)} @address) ${zeros.join(" ")}
      ${i32(NOWHERE)}`,
      [holds, missed],
    );
  }
}

import { groupBy } from "../../support/lists.ts";
import type { Statement } from "../ast.ts";
import { addressOf, type Codegen, type Extent, extentOf, roomIn } from "./addresses.ts";
import type { Check } from "./checks.ts";
import type { RegisterType } from "./emitter.ts";
import { siteWord } from "./layout.ts";
import { noteFaults } from "./notes.ts";
import type { Region } from "./regions.ts";
import type { ExitWriter } from "./stops.ts";

/** An accumulator takes four registers for a whole region, so only the most repeated accesses get one. */
const MIN_ACCESSES = 4;
const MAX_ACCUMULATORS = 12;

/** With more accesses than this in a routine, those that no line repeats share an accumulator by array. */
const HUGE_ROUTINE = 256;

/** Similar accesses to one array. */
interface Group {
  /** Of one line; without it, of several, and only a thread's first fault among them is kept. */
  site?: number;
  checks: Check[];
  accumulator?: Accumulator;
}

/** Registers that collect a group's faults through a region. */
interface Accumulator {
  extent: Extent;
  room: string;
  /** Whether all have passed so far; if not, the first and the latest that failed, from the start of the bounds. */
  passed: string;
  first: string;
  latest: string;
  /** For several lines, the site word of the first that failed. */
  word?: string;
}

/**
 * Predicates the accesses of an unrolled loop in place, without a branch or a store, and notes their faults once, where
 * the region ends. The assembler's time grows with the square of a function's branches and local stores.
 */
export class Accumulators {
  /** To be placed at the region's start. */
  readonly head: Statement[] = [];
  private readonly codegen: Codegen;
  private readonly groups = new Map<Check, Group>();
  private readonly sites = new Map<Check, number>();

  constructor(codegen: Codegen, region: Region) {
    this.codegen = codegen;
    const { routine, catalog, tracker, checks, searches } = codegen;
    const kinds = new Map<Check, string>();
    for (const instruction of region) {
      if (instruction.kind !== "instruction") continue;
      for (const check of checks.get(instruction) ?? []) {
        const { action, space, bytes, align, elementBytes, measure } = check.access;
        const origin = tracker.invariantOrigin(check.pointer);
        if (!origin || measure || (searches && tracker.mayBeUnknown(check.pointer))) continue;
        this.sites.set(check, catalog.site(routine, instruction, action));
        kinds.set(check, [origin, action, space, bytes, align, elementBytes].join());
      }
    }
    const byLine = this.gather(kinds, (check) => this.sites.get(check));
    const repeated = byLine.filter((group) => group.checks.length >= MIN_ACCESSES);
    for (const group of repeated) for (const check of group.checks) kinds.delete(check);
    const others = checks.size > HUGE_ROUTINE ? this.gather(kinds, () => undefined) : [];
    const largest = [...repeated, ...others].sort((a, b) => b.checks.length - a.checks.length);
    for (const group of largest.slice(0, MAX_ACCUMULATORS))
      for (const check of group.checks) this.groups.set(check, group);
  }

  covers(check: Check): boolean {
    return this.groups.has(check);
  }

  /** Emits the test of an access that is covered, and returns the predicate that it passed. */
  decide(check: Check): string {
    const { emitter } = this.codegen;
    const group = this.groups.get(check) as Group;
    group.accumulator ??= this.begin(check, group);
    const { extent, room, passed, first, latest, word } = group.accumulator;
    const { bits } = extent;
    const { address: operand, align, elementBytes } = check.access;
    const address = addressOf(this.codegen, check, operand.base ?? "0", operand.offset);
    const distance = emitter.compute(`b${bits}`, `sub.s${bits}`, address, extent.start);
    let verdict = emitter.test(`lt.u${bits}`, distance, room);
    if (align > 1) {
      const low = emitter.compute("b32", "and.b32", emitter.resize(address, bits, 32), align - 1);
      verdict = emitter.test("eq.u32", low, 0, verdict);
    }
    const own = siteWord(this.sites.get(check) as number, align, elementBytes);
    const detail = word
      ? `selp.b32 ${word}, ${own}, ${word}, ${passed};`
      : `selp.b${bits} ${latest}, ${latest}, ${distance}, ${verdict};`;
    emitter.emit(`
      selp.b${bits} ${first}, ${distance}, ${first}, ${passed};
      ${detail}
      and.pred ${passed}, ${passed}, ${verdict};`);
    return verdict;
  }

  /** Emits what must end the region. */
  finish(exits: ExitWriter): void {
    const { emitter, frame } = this.codegen;
    for (const { site, checks, accumulator } of new Set(this.groups.values())) {
      if (!accumulator) continue;
      emitter.underGuard({ name: accumulator.passed, negated: true }, () => {
        frame.open();
        exits.pollSooner();
        noteFaults(this.codegen, checks[0], site ?? (accumulator.word as string), accumulator);
      });
    }
  }

  private gather(kinds: ReadonlyMap<Check, string>, siteOf: (check: Check) => number | undefined): Group[] {
    const groups = groupBy(kinds.keys(), (check) => `${siteOf(check)} ${kinds.get(check)}`);
    return Array.from(groups.values(), (checks) => ({ site: siteOf(checks[0]), checks }));
  }

  private begin(check: Check, { site }: Group): Accumulator {
    const { emitter } = this.codegen;
    let accumulator: Accumulator | undefined;
    const code = emitter.capture(() => {
      const extent = extentOf(this.codegen, check);
      const type = `b${extent.bits}` as const;
      const zero = (of: RegisterType): string => emitter.compute(of, `mov.${of}`, 0);
      const first = zero(type);
      const detail = site === undefined ? { latest: first, word: zero("b32") } : { latest: zero(type) };
      const room = roomIn(emitter, extent, check.access.bytes);
      accumulator = { extent, room, passed: emitter.compute("pred", "mov.pred", 1), first, ...detail };
    });
    this.head.push(...code);
    return accumulator as Accumulator;
  }
}

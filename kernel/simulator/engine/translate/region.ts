// A region is the code that a thread can run from one block without the scheduler's help. It becomes
// one WebAssembly function, which runs that code for each given lane of a warp in turn. Regions are
// made when first reached and bounded in size, so neither a huge kernel nor its cold paths cost much.
import { CONTROL, DIVERGED, EXITED, FAULTED, FRAME, FUEL, THREAD } from "../layout.ts";
import { type DeviceMemory, TRACE_START, WASM_PAGES } from "../memory.ts";
import { instantiate, type WasmImports } from "../wasm.ts";
import type { BasicBlock, Callee, Loop, Register } from "./code.ts";
import { isLive } from "./flow.ts";
import type { Translation } from "./translation.ts";
import { isWide, type WasmType } from "./types.ts";
import { control, FRAME_BASE, faultWhen, i32, LANE, THREAD_BASE } from "./wat.ts";

const MAX_REGION_SIZE = 700;
/** A loop that polls yields after a few rounds: more would only delay what it waits for. */
const POLLING_COST = FUEL / 16;

export interface Region {
  /** Takes the storage of lane 0 and a mask of lanes; returns their next pc, or says why there is none. */
  run(warp: number, lanes: number): number;
  /** Of one pass through all its blocks, in instructions. */
  cost: number;
  polls: boolean;
}

const costOf = (blocks: BasicBlock[]): number =>
  blocks.reduce((sum, { size, extraCost }) => sum + size + extraCost, 0);

class RegionWriter {
  /** In pc order. */
  readonly blocks: BasicBlock[] = [];
  private readonly members = new Set<BasicBlock>();
  private readonly written: Register[];
  private readonly translation: Translation;
  private readonly entry: BasicBlock;

  constructor(translation: Translation, entry: BasicBlock) {
    this.translation = translation;
    this.entry = entry;
    const reached = new Set([entry]);
    for (let pc = entry.pc, size = 0; reached.size > 0 && size < MAX_REGION_SIZE; pc++) {
      const block = translation.blocks[pc];
      if (!reached.delete(block)) continue;
      this.blocks.push(block);
      this.members.add(block);
      size += block.size;
      if (block.ending.kind === "call") continue;
      for (const target of block.ending.targets) {
        if (target.pc > pc && this.canEnter(block, target)) reached.add(target);
      }
    }
    this.written = [...new Set(this.blocks.flatMap((block) => [...block.writes]))];
  }

  /** WebAssembly has no jump into the middle of a loop, so such an edge leaves the region. */
  private canEnter(from: BasicBlock, to: BasicBlock): boolean {
    if (to.standsAlone || this.translation.lockstep) return false;
    const loop = to.loop?.head === to ? to.loop.parent : to.loop;
    return !loop || loop.head.pc <= from.pc;
  }

  private slot(register: Register): number {
    const fn = this.entry.owner;
    let offset = fn.slots.get(register);
    if (offset === undefined) {
      offset = fn.nextSlot;
      fn.nextSlot += isWide(register.wasm) ? 8 : 4;
      fn.slots.set(register, offset);
    }
    return offset;
  }

  private saveFor(target: BasicBlock): string {
    return this.written
      .filter((register) => isLive(target, register))
      .map((r) => `(${r.wasm}.store offset=${this.slot(r)} ${FRAME_BASE} (local.get $r${r.id}))`)
      .join("");
  }

  private leaveFor(target: BasicBlock): string {
    return `${this.saveFor(target)} (br $leave ${i32(target.pc)})`;
  }

  private edge(from: BasicBlock, to: BasicBlock): string {
    if (!this.members.has(to) || !this.canEnter(from, to)) return this.leaveFor(to);
    if (to.pc > from.pc) return `(br $b${to.pc})`;
    const body = this.blocks.filter(({ pc }) => pc >= to.pc && pc <= from.pc);
    const cost = Math.max(costOf(body), body.some((block) => block.polls) ? POLLING_COST : 1);
    return `(br_if $loop${to.pc} (i32.gt_s (local.tee $fuel (i32.sub (local.get $fuel) ${i32(cost)})) ${i32(0)}))
      (i32.store ${i32(CONTROL.exhausted)} (i32.or ${control(CONTROL.exhausted)} (i32.shl ${i32(1)} ${LANE}))) ${this.leaveFor(to)}`;
  }

  private ending(block: BasicBlock): string {
    const { ending } = block;
    switch (ending.kind) {
      case "jump":
        return this.edge(block, ending.targets[0]);
      case "branch": {
        const [taken, otherwise] = ending.targets.map((target) => this.edge(block, target));
        return `(if ${ending.condition} (then ${taken})) ${otherwise}`;
      }
      case "table": {
        const labels = ending.targets.map((_, index) => `$case${index}`);
        const opening = labels.toReversed().map((label) => `block ${label}`);
        const cases = ending.targets.map((target) => `end ${this.edge(block, target)}`);
        return `${opening.join(" ")} (br_table ${labels.join(" ")} ${ending.index}) ${cases.join(" ")}`;
      }
      case "call": {
        const { callee, site, targets } = ending;
        const top = "(local.get $top)";
        const needed = `(i32.add (i32.sub ${top} ${THREAD_BASE}) ${i32(this.translation.largestFrame)})`;
        const overflow = faultWhen(`(i32.gt_u ${needed} (local.get $stride))`, site);
        return `${this.translation.recursive ? overflow : ""} ${this.saveFor(targets[0])}
          (i32.store offset=${FRAME.returnPc} ${top} ${i32(targets[0].pc)})
          (i32.store offset=${FRAME.callerFrame} ${top} ${FRAME_BASE})
          (i32.store offset=${THREAD.frame} ${THREAD_BASE} ${top})
          (br $leave ${"pc" in callee ? callee.pc : i32(this.translation.entryOf(callee.name))})`;
      }
      case "return":
        return `(i32.store offset=${THREAD.frame} ${THREAD_BASE} (i32.load offset=${FRAME.callerFrame} ${FRAME_BASE}))
          (br $leave (i32.load offset=${FRAME.returnPc} ${FRAME_BASE}))`;
      case "exit":
        return `(br $leave ${i32(EXITED)})`;
    }
  }

  /** Each item but the first is the end of a `block`, so that any earlier item can jump to it. */
  private sequence(blocks: BasicBlock[], inside?: Loop): string {
    const labels: string[] = [];
    const items: string[] = [];
    for (let index = 0; index < blocks.length; ) {
      const block = blocks[index];
      const { loop } = block;
      if (index > 0) labels.push(`block $b${block.pc}`);
      if (loop?.head === block && loop !== inside) {
        const body = blocks.filter(({ pc }) => pc >= block.pc && pc <= loop.last.pc);
        items.push(`loop $loop${block.pc} ${this.sequence(body, loop)} end`);
        index += body.length;
      } else {
        items.push(`${block.code.join("\n")} ${this.ending(block)}`);
        index++;
      }
    }
    return `${labels.reverse().join(" ")} ${items.join("\nend ")}`;
  }

  function(): string {
    const { entry, blocks } = this;
    const body = this.sequence(blocks);
    const registers = [...new Set([...this.written, ...blocks.flatMap((block) => [...block.uses])])];
    const restores = registers
      .filter((register) => isLive(entry, register))
      .map((r) => `(local.set $r${r.id} (${r.wasm}.load offset=${this.slot(r)} ${FRAME_BASE}))`);
    const locals = new Map<string, WasmType>([
      ...registers.map(({ id, wasm }) => [`$r${id}`, wasm] as const),
      ...blocks.flatMap((block) => [...block.temporaries]),
      ..."stride shared sharedEnd trace lane thread frame top fuel used at pc all any active"
        .split(" ")
        .map((name) => [`$${name}`, "i32"] as const),
    ]);
    const frame = entry.owner.isKernel
      ? `(i32.add ${THREAD_BASE} ${i32(THREAD.stack)})`
      : `(i32.load offset=${THREAD.frame} ${THREAD_BASE})`;
    return `(func (export "run") (param $warp i32) (param $lanes i32) (result i32)
      (local $address i64) ${[...locals].map(([name, wasm]) => `(local ${name} ${wasm})`).join("")}
      (local.set $stride ${control(CONTROL.threadStride)}) (local.set $trace ${i32(TRACE_START)})
      (local.set $shared ${control(CONTROL.sharedBase)}) (local.set $sharedEnd ${control(CONTROL.sharedEnd)})
      (local.set $all ${i32(-1)}) (local.set $active (local.get $lanes))
      loop $nextLane
        (local.set $lane (i32.ctz (local.get $lanes)))
        (local.set $thread (i32.add (local.get $warp) (i32.mul (local.get $lane) (local.get $stride))))
        (local.set $top (i32.add (local.tee $frame ${frame}) ${i32(entry.owner.frameBytes)}))
        (local.set $fuel ${i32(FUEL)}) ${restores.join("")}
        block $leave (result i32)
          ${i32(CONTROL.faultSite)} block $fault (result i32) ${body} unreachable end i32.store
          (i32.store ${i32(CONTROL.faultThread)} ${THREAD_BASE})
          (i64.store ${i32(CONTROL.faultAddress)} (local.get $address))
          (return ${i32(FAULTED)})
        end
        local.set $pc
        (i32.store offset=${THREAD.pc} ${THREAD_BASE} (local.get $pc))
        (local.set $all (i32.and (local.get $all) (local.get $pc)))
        (local.set $any (i32.or (local.get $any) (local.get $pc)))
        (local.set $used (i32.add (local.get $used) (i32.sub ${i32(FUEL)} (local.get $fuel))))
        (br_if $nextLane (local.tee $lanes (i32.and (local.get $lanes) (i32.sub (local.get $lanes) ${i32(1)}))))
      end
      (i32.store ${i32(CONTROL.traceEnd)} (local.get $trace))
      (i32.store ${i32(CONTROL.fuelUsed)} (local.get $used))
      (select (local.get $pc) ${i32(DIVERGED)} (i32.eq (local.get $all) (local.get $any))))`;
  }
}

function declare(callee: Callee, name: string): string {
  if ("definition" in callee) return callee.definition;
  const result = callee.result ? `(result ${callee.result})` : "";
  return `(import "env" "${name}" (func $${name} (param ${callee.params.join(" ")}) ${result}))`;
}

export function compileRegion(translation: Translation, entry: BasicBlock, memory: DeviceMemory): Region {
  const writer = new RegionWriter(translation, entry);
  const env: WasmImports = { memory: memory.wasm };
  const imports = [`(import "env" "memory" (memory ${WASM_PAGES} ${WASM_PAGES} shared))`];
  const functions = [writer.function()];
  for (const [callee, name] of new Map(writer.blocks.flatMap((block) => [...block.callees]))) {
    ("run" in callee ? imports : functions).push(declare(callee, name));
    if ("run" in callee) env[name] = callee.run;
  }
  const { run } = instantiate(`(module ${imports.join("")} ${functions.join("\n")})`, env);
  const polls = writer.blocks.some((block) => block.polls && (block.loop || !block.owner.isKernel));
  return { run: run as Region["run"], cost: costOf(writer.blocks), polls };
}

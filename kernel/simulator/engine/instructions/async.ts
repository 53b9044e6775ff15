// Asynchronous copies and mbarriers. A copy completes at once, which is one of the orders that the ISA allows.
// Its records tell an observer how long it might have taken.
import type { Site } from "../observer.ts";
import type { Handler, Handlers, Lowering } from "../translate/lowering.ts";
import { integerType, PRED, U32, U64 } from "../translate/types.ts";
import { i32, i64, load, recast, select } from "../translate/wat.ts";
import { type Address, addressIn, locate, offsetBy, type Place, placeAt, takeSpace } from "./access.ts";
import { helper } from "./helpers.ts";
import { advice, ignoreCacheHints, takeOrdering } from "./memory.ts";
import { storeAll } from "./stores.ts";

// An mbarrier's 64 bits, lowest first: arrivals pending (21), arrivals expected (21), bytes pending (21), phase (1).
const [PENDING, EXPECTED, BYTES, PHASE] = [0, 21, 42, 63];
const FIELD_MASK = i64(2 ** 21 - 1);

const fieldOf = (state: string, field: number): string =>
  `(i64.and (i64.shr_u ${state} ${i64(field)}) ${FIELD_MASK})`;
const inField = (value: string, field: number): string =>
  `(i64.shl (i64.and ${value} ${FIELD_MASK}) ${i64(field)})`;

/** Changes the three counts, and starts the next phase once nothing is pending. */
const UPDATE = helper(
  "updateBarrier",
  `(param $state i64) (param $arrived i64) (param $dropped i64) (param $bytes i64) (result i64)
  (local $pending i64) (local $expected i64) (local $next i64)
  (local.set $pending ${inField("(i64.sub @state @arrived)", PENDING)})
  (local.set $expected (i64.sub ${fieldOf("@state", EXPECTED)} @dropped))
  (local.set $bytes ${inField(`(i64.add ${fieldOf("@state", BYTES)} @bytes)`, BYTES)})
  (local.set $next (i64.or (i64.and @state ${i64(1n << BigInt(PHASE))}) ${inField("@expected", EXPECTED)}))
  ${select(
    "(i64.eqz (i64.or @pending @bytes))",
    `(i64.or (i64.xor @next ${i64(1n << BigInt(PHASE))}) ${inField("@expected", PENDING)})`,
    "(i64.or @next (i64.or @pending @bytes))",
  )}`,
);

const wide = (op: Lowering, index: number): string => recast(op.read(index, U32), "i32", "i64");
const negative = (value: string): string => `(i64.sub ${i64(0)} ${value})`;
const NONE = i64(0);

function barrierAt(op: Lowering, index: number): Place {
  return locate(op, index, takeSpace(op), 8, "a use of an mbarrier");
}

/** Returns the state from before. */
function update(
  op: Lowering,
  place: Place,
  arrived: string,
  dropped: string,
  bytes: string,
  copy?: Site["copy"],
): string {
  const state = op.builder.hold("i64", load(U64, place.base, place.offset));
  const next = op.builder.hold("i64", op.builder.call(UPDATE, state, arrived, dropped, bytes));
  storeAll(op, place, U64, [next], {
    kind: "atomic",
    operation: "mbarrier",
    order: "release",
    scope: "block",
    copy,
  });
  return state;
}

function arrive(drops: boolean): Handler {
  return (op) => {
    op.modifiers.take("noComplete");
    const expectsBytes = op.modifiers.take("expect_tx");
    const count = op.has(2) && !expectsBytes ? wide(op, 2) : i64(1);
    op.write(
      0,
      U64,
      update(op, barrierAt(op, 1), count, drops ? count : NONE, expectsBytes ? wide(op, 2) : NONE),
    );
  };
}

const testWait: Handler = (op) => {
  const phaseOf = (state: string): string => `(i32.wrap_i64 (i64.shr_u ${state} ${i64(PHASE)}))`;
  const awaited = op.modifiers.take("parity")
    ? `(i32.and ${op.read(2, U32)} ${i32(1)})`
    : phaseOf(op.read(2, U64));
  // How long `try_wait` may sleep.
  if (op.has(3) && op.instruction.modifiers.includes("try_wait")) op.skip(3);
  const place = barrierAt(op, 1);
  const complete = op.builder.hold(
    "i32",
    `(i32.ne ${awaited} ${phaseOf(load(U64, place.base, place.offset))})`,
  );
  op.builder.when(complete, () => place.record({ kind: "load", order: "acquire", scope: "block" }));
  op.markPolling();
  op.write(0, PRED, complete);
};

const MBARRIER: Handlers = {
  init(op) {
    const count = wide(op, 1);
    const state = `(i64.or ${inField(count, PENDING)} ${inField(count, EXPECTED)})`;
    storeAll(op, barrierAt(op, 0), U64, [state], { kind: "store" });
  },
  inval: (op) => void barrierAt(op, 0),
  expect_tx: (op) => void update(op, barrierAt(op, 0), NONE, NONE, wide(op, 1)),
  complete_tx: (op) => void update(op, barrierAt(op, 0), NONE, NONE, negative(wide(op, 1))),
  arrive: arrive(false),
  arrive_drop: arrive(true),
  test_wait: testWait,
  try_wait: testWait,
  pending_count: (op) => op.write(0, U32, `(i32.wrap_i64 ${fieldOf(op.read(1, U64), PENDING)})`),
};

const isBulk = ({ instruction }: Lowering): boolean => instruction.modifiers.includes("bulk");

/** Copies 4, 8 or 16 bytes. Given `kept`, only that many are read, and the rest become zeros. */
function move(op: Lowering, to: Address, from: Address, bytes: number, kept?: string): void {
  const { builder } = op;
  const copy = { part: "move", bulk: isBulk(op) } as const;
  const type = integerType(Math.min(8 * bytes, 64));
  const { wasm } = type;
  const values = Array.from({ length: Math.ceil(bytes / 8) }, () => builder.hold(wasm, `(${wasm}.const 0)`));
  builder.when(kept ?? i32(1), () => {
    const source = placeAt(op, from, bytes, "a read", kept);
    source.record({ kind: "load", copy });
    for (const [index, held] of values.entries()) {
      let value = load(type, source.base, source.offset + 8 * index);
      if (kept) {
        const bits = builder.hold("i32", `(i32.shl (i32.sub ${kept} ${i32(8 * index)}) ${i32(3)})`);
        const below = `(${wasm}.sub (${wasm}.shl (${wasm}.const 1) ${recast(bits, "i32", wasm)}) (${wasm}.const 1))`;
        const some = select(`(i32.ge_s ${bits} ${i32(type.bits)})`, value, `(${wasm}.and ${value} ${below})`);
        value = select(`(i32.gt_s ${bits} ${i32(0)})`, some, held);
      }
      builder.change(held, value);
    }
  });
  storeAll(op, placeAt(op, to, bytes, "a write"), type, values, { kind: "store", copy });
}

function copyAsync(op: Lowering): void {
  const hasPolicy = op.modifiers.left.includes("L2::cache_hint");
  ignoreCacheHints(op);
  const [to, from] = [0, 1].map((index) => addressIn(op, index, takeSpace(op)));
  const bytes = op.immediate(2);
  if (![4, 8, 16].includes(bytes)) op.malformed("copies 4, 8 or 16 bytes");
  let kept: string | undefined;
  if (op.has(hasPolicy ? 4 : 3)) {
    const last = op.operand(3);
    const isPredicate = last.kind === "name" && op.context.scope.declaration(last.name)?.type === "pred";
    kept = isPredicate ? select(op.read(3, PRED), i32(0), i32(bytes)) : op.read(3, U32);
  }
  move(op, to, from, bytes, kept);
}

/** A loop of blocks, so that a large copy yields like any other loop. */
function copyBulk(op: Lowering): void {
  const { builder } = op;
  const signals = op.modifiers.require(["mbarrier::complete_tx::bytes", "bulk_group"]) !== "bulk_group";
  ignoreCacheHints(op);
  const spaces = [takeSpace(op), takeSpace(op)];
  const done = op.context.scope.newRegister("i32");
  const after = builder.newBlock();
  builder.set(done, i32(0));
  const head = builder.fallInto();
  builder.branch(`(i32.ge_u ${builder.get(done)} ${op.read(2, U32)})`, after);
  const [to, from] = spaces.map((space, index) => offsetBy(addressIn(op, index, space), builder.get(done)));
  builder.block.size += 4;
  move(op, to, from, 16);
  builder.set(done, `(i32.add ${builder.get(done)} ${i32(16)})`);
  builder.end({ kind: "jump", targets: [head] }, after);
  if (!signals) return;
  const barrier = locate(op, 3, "shared", 8, "a use of an mbarrier");
  update(op, barrier, NONE, NONE, negative(wide(op, 2)), { part: "arrive", bulk: true });
}

function recordGroups(op: Lowering, part: "commit" | "wait", pending = 0): void {
  op.modifiers.ignore(["bulk", "read"]);
  if (op.observed) op.record({ kind: "fence", copy: { part, bulk: isBulk(op) } }, i32(pending));
}

const COPIES: Handlers = {
  commit_group: (op) => recordGroups(op, "commit"),
  wait_group: (op) => recordGroups(op, "wait", op.immediate(0)),
  wait_all(op) {
    recordGroups(op, "commit");
    recordGroups(op, "wait");
  },
  prefetch: advice("bulk L2 global L2::cache_hint", 3),
  mbarrier(op) {
    op.modifiers.require(["arrive"]);
    op.modifiers.type(/^b64$/);
    // Without `.noinc` the arrival only cancels the count that it has just added.
    const arrived = op.modifiers.take("noinc") ? i64(1) : NONE;
    update(op, barrierAt(op, 0), arrived, NONE, NONE, { part: "arrive", bulk: false });
  },
};

export const ASYNC: Handlers = {
  mbarrier(op) {
    takeOrdering(op, "release");
    op.modifiers.type(/^b64$/);
    (op.modifiers.lookUp(MBARRIER) ?? op.unsupported())(op);
  },
  cp(op) {
    if (op.modifiers.take("reduce")) op.unsupported();
    if (op.modifiers.take("tensor")) op.unsupported(`tensor maps (\`${op.name}\`)`);
    op.modifiers.require(["async"]);
    (op.modifiers.lookUp(COPIES) ?? (op.modifiers.take("bulk") ? copyBulk : copyAsync))(op);
  },
};

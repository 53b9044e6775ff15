import type { Signature } from "../../compiler/index.ts";
import type { Queue } from "../../ledger/index.ts";
import { type CheckPlan, LOOKS_BYTES, POLL_PERIOD } from "../../ptx/index.ts";
import { CheckedKernel } from "../checks/kernel.ts";
import { explainMadeUpNan } from "../checks/made-up-nans.ts";
import { Monitor } from "../checks/monitor.ts";
import type { TimeGuard } from "../checks/time-limit/guard.ts";
import type { LoadedModule } from "../modules/loaded-module.ts";
import type { ObjectCode } from "../modules/object-code.ts";
import type { Order } from "../order/order.ts";
import { sessionOf } from "../session/session-of.ts";
import { Entry } from "./entry.ts";
import type { Geometry } from "./geometry.ts";
import type { ParameterBlock, Reference } from "./parameters.ts";
import { Proofs } from "./proofs.ts";

/**
 * The most that a thread may run without a poll, in `worstCostOf`'s measure. An interrupt then waits a few tenths of a
 * second at worst. Memory that lies across the bus is that much slower again.
 */
const MOST_UNPOLLED = { onDevice: 2 ** 22, onHost: 2 ** 18 };

function mayLieOnHost({ resource }: Reference): boolean {
  return resource !== undefined && (resource.kind === "pinned" || resource.traits.includes("managed"));
}

/** An entry, and as much of the block of parameters as it takes. */
interface Form {
  entry: Entry;
  parameters: Uint8Array;
}

/** A kernel's checked and proved entries, and what their launches append to the arguments. */
export class CheckedLaunch {
  readonly #module: LoadedModule;
  /** Undefined while its module has put it off. */
  #full: Form | undefined;
  readonly #proved: (Form & { proofs: Proofs }) | undefined;
  /** The one that has been prepared, or else the first that there was. */
  #form: Form;
  readonly #words: Int32Array;
  readonly #args: ParameterBlock;
  readonly #checks: CheckedKernel;
  /** A kernel without loops never looks at the stop flag, so it needs none. */
  readonly #timeGuard: TimeGuard | undefined;
  /** For each pointer whose bounds are appended: its place among the arguments, and its array. */
  readonly #pointers: (Reference | undefined)[];
  readonly #order: Order;
  /** On a GPU, the first launch with shared memory is sampled, or the second if the device is too busy then. */
  #sampleTries: number;

  constructor(
    code: ObjectCode,
    module: LoadedModule,
    firstPlan: CheckPlan,
    signature: Signature,
    args: ParameterBlock,
  ) {
    const { compilation, cell, host } = code;
    const proves = process.env.WARPBOOK_PROOFS !== "off";
    const plan = (module.deferred && proves ? undefined : module.complete()) ?? firstPlan;
    const own = plan.kernels[signature.symbol];
    const { entry, proved, parameterBytes, pointers } = own;
    const { files, variables } = compilation;
    const { analysis, simulated } = module.ledger.driver;
    const buffer = new ArrayBuffer(parameterBytes + LOOKS_BYTES);
    const parameters = new Uint8Array(buffer, 0, parameterBytes);
    const entryOf = (name: string): Entry => new Entry(module, module.function(name), signature, true);
    this.#module = module;
    this.#full = module.deferred ? undefined : { entry: entryOf(entry as string), parameters };
    if (proved && proves) {
      const proofs = new Proofs(proved.slice, own, new Uint32Array(buffer), simulated);
      this.#proved = { entry: entryOf(proved.entry), parameters: new Uint8Array(buffer), proofs };
    }
    this.#form = this.#full ?? (this.#proved as Form);
    this.#words = new Int32Array(buffer);
    this.#args = args;
    this.#order = sessionOf(module).order;
    this.#sampleTries = analysis ? 0 : 2;
    this.#checks = new CheckedKernel({
      module,
      functions: [this.#full, this.#proved].flatMap((form) => form?.entry.fn ?? []),
      code: compilation,
      objectCode: new WeakRef(code),
      plan,
      signature,
      files,
      cell,
      variables,
      parameters,
      host,
    });
    this.#timeGuard = own.loops ? Monitor.of(module.context).timeGuard : undefined;
    const session = sessionOf(module);
    const madeUp = explainMadeUpNan(this.#checks.entry, session.launches + 1);
    if (madeUp) session.warnings.add(madeUp);
    this.#pointers = pointers.map((offset) => args.references.find((one) => one.offset === offset));
  }

  /** Whether a launch fits. One that does may have had its default block made smaller. */
  admits(geometry: Geometry): boolean {
    const { entry } = this.#full ?? this.#form;
    return entry.admit(geometry) === undefined || this.#loadFull().entry.admit(geometry) === undefined;
  }

  prepare(queue: Queue, geometry: Geometry): void {
    this.#args.copyTo(this.#words);
    this.#checks.prepare(queue, this.#pointers);
    const proved = this.#proved;
    const isProved =
      proved !== undefined &&
      this.#isProved(proved.proofs, geometry) &&
      proved.entry.admit(geometry) === undefined;
    if (!isProved && this.#full === undefined) {
      const refusal = this.#loadFull().entry.admit(geometry);
      if (refusal) throw refusal;
    }
    this.#form = isProved ? proved : (this.#full as Form);
    if (this.#sampleTries === 0 || queue.capture !== undefined) return;
    if (this.#form.entry.staticSharedBytes + geometry.sharedBytes === 0) return;
    const sampled = this.#order.sample(queue, this.#checks, geometry, this.#words, this.#args.references);
    this.#sampleTries = sampled ? 0 : this.#sampleTries - 1;
  }

  /** Launches what has been prepared. */
  enqueue(queue: Queue, geometry: Geometry): void {
    const { entry, parameters } = this.#form;
    if (this.#timeGuard === undefined) entry.enqueue(queue, geometry, parameters);
    else this.#timeGuard.enqueue(this.#checks, entry, queue, geometry, parameters);
    this.#order.launched(queue, this.#checks, geometry, this.#words, this.#args.references);
  }

  #loadFull(): Form {
    if (this.#full) return this.#full;
    const [module, checks] = [this.#module, this.#checks];
    const plan = module.complete() as CheckPlan;
    const { signature, parameters } = checks.entry;
    const entry = new Entry(module, module.function(checks.plan.entry as string), signature, true);
    checks.add(entry.fn, plan);
    this.#full = { entry, parameters };
    return this.#full;
  }

  /** If so, it also fills in the proved entry's last parameter. */
  #isProved(proofs: Proofs, geometry: Geometry): boolean {
    const proof = proofs.of(geometry);
    if (proof === undefined || !proof.holds || proof.worstCost > MOST_UNPOLLED.onDevice) return false;
    if (proof.worstCost > MOST_UNPOLLED.onHost && this.#args.references.some(mayLieOnHost)) return false;
    this.#words[this.#words.length - 1] = proof.cost >= POLL_PERIOD ? 1 : 0;
    return true;
  }
}

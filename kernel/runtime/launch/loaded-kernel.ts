import type { Signature } from "../../compiler/index.ts";
import type { ContextResource, Execution, Queue } from "../../ledger/index.ts";
import type { LoadedModule, Settings } from "../modules/loaded-module.ts";
import { Mirror } from "../modules/mirror.ts";
import type { ObjectCode } from "../modules/object-code.ts";
import { explainLostSettings } from "../modules/settings.ts";
import type { Hooks } from "../session/session.ts";
import { sessionOf } from "../session/session-of.ts";
import { CheckedLaunch } from "./checked-launch.ts";
import { Entry } from "./entry.ts";
import type { Geometry } from "./geometry.ts";
import type { ParameterBlock } from "./parameters.ts";
import { SideEffects } from "./side-effects.ts";

/** A launch that is about to be queued. */
export interface PendingLaunch {
  context: ContextResource;
  code: ObjectCode;
  signature: Signature;
  geometry: Geometry;
  args: ParameterBlock;
  checked: boolean;
}

/** A kernel as one context has it. */
export class LoadedKernel {
  readonly context: ContextResource;
  readonly mirror: Mirror | undefined;
  readonly #code: ObjectCode;
  readonly #loaded: LoadedModule;
  readonly #signature: Signature;
  readonly #args: ParameterBlock;
  readonly #settings: Settings;
  readonly #hooks: Hooks;
  #launchedIn: Execution | undefined = undefined;
  readonly #sideEffects: SideEffects;
  #plain: Entry | undefined = undefined;
  /** Null when the kernel has no checked entry. */
  #checked: CheckedLaunch | null | undefined = undefined;

  constructor(code: ObjectCode, signature: Signature, args: ParameterBlock, context: ContextResource) {
    this.context = context;
    this.#code = code;
    this.#signature = signature;
    this.#args = args;
    this.#hooks = sessionOf(context).hooks;
    this.#loaded = code.loadedIn(context);
    this.#settings = code.lineage[0].settings;
    this.mirror = Mirror.of(code, context);
    const { plan } = code.imageFor(context.device);
    this.#sideEffects = new SideEffects(context, plan?.kernels[signature.symbol], args);
  }

  get alive(): boolean {
    return this.#loaded.fate === undefined;
  }

  /** The entry as the compiler wrote it. */
  get plain(): Entry {
    const loaded = this.#loaded;
    this.#plain ??= new Entry(loaded, loaded.function(this.#signature.symbol), this.#signature, false);
    return this.#plain;
  }

  /** Launches with the arguments that were last written. Without `mirrors`, the caller copies the variables in. */
  launch(queue: Queue, geometry: Geometry, wantsChecks: boolean, mirrors: boolean = true): void {
    const checked = wantsChecks ? this.#admitChecked(geometry) : null;
    const refusal = checked === null ? this.plain.admit(geometry) : undefined;
    if (refusal !== undefined) throw refusal;
    const args = this.#args;
    this.#hooks.stopInLaunch?.({
      context: this.context,
      code: this.#code,
      signature: this.#signature,
      geometry,
      args,
      checked: checked !== null,
    });
    if (this.#settings.size > 0) this.#warnOfLostSettings(wantsChecks);
    if (mirrors) this.mirror?.copyIn(queue);
    this.#sideEffects.note(queue, checked !== null);
    checked?.prepare(queue, geometry);
    const { references } = args;
    for (let index = 0; index < references.length; index++) {
      const { region, resource } = references[index];
      if (region !== undefined) region.use(queue);
      else if (resource !== undefined) queue.use(resource);
    }
    if (checked === null) this.plain.enqueue(queue, geometry, args.bytes);
    else checked.enqueue(queue, geometry);
    if (mirrors) this.mirror?.copyBack(queue);
  }

  /** A launch that fits unchecked always runs, and one that does not is refused with the unchecked figures. */
  #admitChecked(geometry: Geometry): CheckedLaunch | null {
    if (this.#checked === undefined) this.#checked = this.#bindChecked();
    if (this.#checked === null || this.#checked.admits(geometry)) return this.#checked;
    if (this.plain.admit(geometry) === undefined)
      this.#sayOnce(
        `${this.#signature.name} ran without checks: with them, a launch of this size does not fit.`,
      );
    return null;
  }

  #bindChecked(): CheckedLaunch | null {
    const { name, symbol } = this.#signature;
    const { plan, unchecked } = this.#code.imageFor(this.context.device);
    if (unchecked) this.#sayOnce(`${name} runs without checks: ${unchecked}.`);
    const { entry, gaps = [] } = plan?.kernels[symbol] ?? {};
    if (gaps.length > 0)
      this.#sayOnce(`${name} ${entry ? "is only partly checked" : "runs without checks"}. ${gaps.join(" ")}`);
    return plan && entry
      ? new CheckedLaunch(this.#code, this.#loaded, plan, this.#signature, this.#args)
      : null;
  }

  #warnOfLostSettings(wantsChecks: boolean): void {
    const { execution, warnings } = sessionOf(this.context);
    if (!wantsChecks || this.#loaded.exposed || this.#launchedIn === execution) return;
    this.#launchedIn = execution;
    for (const warning of explainLostSettings(this.#code, this.#signature, this.context.ledger.here()))
      warnings.add(warning);
  }

  #sayOnce(text: string): void {
    if (this.#code.notices.has(text)) return;
    this.#code.notices.add(text);
    sessionOf(this.context).hooks.notice(text);
  }
}

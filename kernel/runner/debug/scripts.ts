// Breakpoints and steps in TypeScript. A step is made of temporary breakpoints in the user's own code. So it
// never ends in Warpbook's or Node's, and that code runs at full speed, which under V8's stepping it would not.
import type { Debugger } from "node:inspector";
import querystring from "node:querystring";
import { isInCritical } from "../../support/critical.ts";
import { allScripts, type Script } from "../errors/stack.ts";
import { refusingTermination } from "../interrupts/main-thread.ts";
import { enableDebugger, outOfReach, post, releaseHandles } from "./inspector.ts";
import { LoadedScript, sourceOf } from "./loaded-script.ts";
import { endsStep, isReturn, keyOf, type Site } from "./locations.ts";
import { inTypedNames } from "./names.ts";
import { type Call, frameOf } from "./script-frames.ts";
import type { Control, Motion, Stop } from "./stop.ts";

/** A step or a pause that is under way. It ends at one of `breakpoints`, in a stack of at most `depth` calls. */
interface Step {
  reason: Stop["reason"];
  depth: number;
  breakpoints: Map<string, Site>;
  entersKernels?: true;
}

/** Call its methods inside `atomically`. */
export class Scripts {
  readonly #control: Control;
  /** By V8's id. Empty while the Debugger domain is disabled. */
  readonly #loaded = new Map<string, LoadedScript>();
  /** The user's breakpoints that V8 has, by what they are made of, with V8's ids. */
  readonly #placed = new Map<string, string>();
  #step: Step | undefined;
  #isEnabled = false;
  #isPaused = false;
  #disableOnResume = false;

  constructor(control: Control) {
    this.#control = control;
  }

  get isSteppingIn(): boolean {
    return this.#step?.entersKernels === true;
  }

  /** Call when the breakpoints have changed, or there is a new script. */
  placeBreakpoints(): void {
    const control = this.#control;
    const mayStop = (script: Script): boolean =>
      control.breakpointsIn(sourceOf(script, control.prefix).path).length > 0 ||
      /\bdebugger\b/.test(script.source);
    // Not sooner, since V8 first goes through every script of the process.
    if (this.#isEnabled || [...allScripts().values()].some(mayStop)) this.#enable();
    const wanted = new Map<string, object>();
    for (const script of this.#loaded.values()) {
      for (const breakpoint of control.breakpointsIn(script.source.path)) {
        const condition = breakpoint.condition && inTypedNames(breakpoint.condition, script.names());
        for (const { location } of script.sitesFor(breakpoint.line)) {
          const { lineNumber, columnNumber } = location;
          wanted.set(keyOf(location), { url: script.url, lineNumber, columnNumber, condition });
        }
      }
    }
    const texts = new Map(Array.from(wanted.values(), (params) => [JSON.stringify(params), params]));
    for (const [text, breakpointId] of this.#placed)
      if (!texts.has(text) && this.#placed.delete(text)) post("Debugger.removeBreakpoint", { breakpointId });
    for (const [text, params] of texts) {
      if (this.#placed.has(text)) continue;
      const placed = post<Debugger.SetBreakpointByUrlReturnType>("Debugger.setBreakpointByUrl", params);
      this.#placed.set(text, placed.breakpointId);
    }
  }

  /** Stops at the next of the user's statements that runs. */
  stopAnywhere(reason: Stop["reason"], except: (site: Site) => boolean = () => false): void {
    this.#enable();
    const sites = [...this.#loaded.values()].flatMap((script) => script.sites());
    const ends = sites.filter((site) => endsStep(site) && !except(site));
    this.#startStep(reason, Number.POSITIVE_INFINITY, ends);
  }

  endStep(): void {
    const ids = [...(this.#step?.breakpoints.keys() ?? [])];
    this.#step = undefined;
    for (const breakpointId of ids) post("Debugger.removeBreakpoint", { breakpointId });
  }

  disable(): void {
    this.#disableOnResume = this.#isPaused;
    if (!this.#isEnabled || this.#isPaused) return;
    this.#isEnabled = false;
    this.#step = undefined;
    this.#placed.clear();
    this.#loaded.clear();
    post("Debugger.disable");
  }

  #enable(): void {
    this.#disableOnResume = false;
    if (this.#isEnabled) return;
    this.#isEnabled = true;
    enableDebugger({
      script: (parsed) => {
        // Node makes a URL of a path.
        const script = allScripts().get(querystring.unescape(parsed.url.replace(/^file:\/\//, "")));
        if (script) this.#loaded.set(parsed.scriptId, new LoadedScript(script, parsed, this.#control.prefix));
      },
      paused: (pause) => outOfReach(() => this.#paused(pause)),
    });
  }

  #startStep(reason: Stop["reason"], depth: number, sites: Site[]): void {
    this.endStep();
    this.#step = { reason, depth, breakpoints: new Map() };
    for (const site of new Set(sites)) {
      try {
        const { location } = site;
        const { breakpointId } = post<Debugger.SetBreakpointReturnType>("Debugger.setBreakpoint", {
          location,
        });
        this.#step.breakpoints.set(breakpointId, site);
      } catch {
        // V8 has collected that script, whose code can then not run.
      }
    }
  }

  #paused({ callFrames, hitBreakpoints = [] }: Debugger.PausedEventDataType): void {
    const calls = callFrames.flatMap((frame): Call[] => {
      const script = this.#loaded.get(frame.location.scriptId);
      const line = script?.lineAt(frame.location);
      return script && line ? [{ frame, script, line }] : [];
    });
    const isUsers = this.#loaded.has(callFrames[0].location.scriptId);
    if (!isUsers || this.#control.isStopped || isInCritical()) return;
    const reason = this.#reasonFor(hitBreakpoints, calls);
    if (!reason) return;
    this.endStep();
    const frames = calls.map(frameOf);
    this.#isPaused = true;
    const motion = refusingTermination(() =>
      this.#control.hold({ reason, reversible: false, frames: () => frames }),
    );
    this.#isPaused = false;
    releaseHandles();
    // It takes effect as the pause ends, before the line runs.
    if (!motion) post("Runtime.terminateExecution");
    if (this.#disableOnResume) this.disable();
    else if (motion) this.#move(motion, calls);
  }

  #reasonFor(hits: string[], calls: Call[]): Stop["reason"] | undefined {
    const step = this.#step;
    const [site] = hits.flatMap((id) => step?.breakpoints.get(id) ?? []);
    // With no breakpoint at all, it is a `debugger` statement.
    if (!step || !site || hits.length > 1) return calls.length > 0 ? "breakpoint" : undefined;
    if (!isReturn(site)) return calls.length <= step.depth ? step.reason : undefined;
    // An async function or a callback is ending, and the stack does not tell who goes on.
    if (calls.length <= 1) this.stopAnywhere("step");
    return undefined;
  }

  #move(motion: Motion, calls: Call[]): void {
    if (motion === "continue") return;
    if (motion === "stepIn") {
      const siblings = calls[0].script.sitesAround(calls[0].frame);
      this.stopAnywhere("step", (site) => site.siblings === siblings && site.line === calls[0].line);
      if (this.#step) this.#step.entersKernels = true;
      return;
    }
    const leaves = motion === "stepOut";
    const sites = calls.flatMap((call, index) =>
      call.script
        .sitesAround(call.frame)
        .filter((site) =>
          isReturn(site)
            ? index === calls.length - 1 && !call.script.isTopLevel(call.frame)
            : endsStep(site) && site.line !== call.line && !(leaves && index === 0),
        ),
    );
    this.#startStep("step", calls.length - Number(leaves), sites);
  }
}

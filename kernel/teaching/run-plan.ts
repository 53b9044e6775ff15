// One pass through a plan, in a Jupyter kernel and a folder of its own.
import { randomUUID } from "node:crypto";
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { stripVTControlCharacters } from "node:util";
import type { LocalKernel } from "../client/index.ts";
import { executeContent, KernelLostError, reasonToStop, startKernel, stopCell } from "../client/index.ts";
import { formatBytes } from "../support/format.ts";
import { built } from "../support/paths.ts";
import type { MarkEntry, MarkingSetup } from "./marking-protocol.ts";
import { limitMemory } from "./memory.ts";
import type { Plan, Step } from "./plan.ts";
import { mirrorFolder } from "./workspace.ts";

export interface Settings {
  /** The lab's. */
  folder: string;
  device?: string;
  /** For each step. */
  timeoutSeconds: number;
  memoryBytes: number;
  signal: AbortSignal;
}

export interface StepResult {
  step: Step;
  seconds: number;
  entries: MarkEntry[];
  failure?: string;
  /** `stopped` if it ran out of time; `fatal` if nothing more can run after it. */
  severity?: "stopped" | "fatal";
}

type StepFailure = Pick<StepResult, "failure" | "severity">;

class MarkingRun {
  readonly #kernel: LocalKernel;
  readonly #setup: MarkingSetup;
  readonly #settings: Settings;
  #entriesRead = 0;
  exceededMemory = false;

  constructor(kernel: LocalKernel, setup: MarkingSetup, settings: Settings) {
    this.#kernel = kernel;
    this.#setup = setup;
    this.#settings = settings;
  }

  async begin(first: Step): Promise<void> {
    const marking = JSON.stringify(built("kernel/runner/marking/marking.js"));
    const code = `(await import(${marking})).beginMarking(${JSON.stringify(this.#setup)});`;
    const { failure } = await this.#execute(code + this.#handOver(first), true, Number.POSITIVE_INFINITY);
    if (failure) throw new KernelLostError(`Marking could not start. ${failure}`);
  }

  /** Runs a step, and hands over to the author of the next. */
  async run(step: Step, next: Step | undefined): Promise<StepResult> {
    const start = performance.now();
    let outcome = await this.#execute(step.code, false);
    const settle = outcome.severity ? "void" : "await";
    if (outcome.severity !== "fatal") {
      const { failure } = await this.#execute(
        `${settle} ${this.#setup.control}.settle();${this.#handOver(next)}`,
        true,
      );
      if (failure) outcome = { failure: outcome.failure ?? failure, severity: "fatal" };
    }
    if (this.exceededMemory) {
      const failure = `It used more than ${formatBytes(this.#settings.memoryBytes)} of memory, and was stopped.`;
      outcome = { failure, severity: "fatal" };
    }
    return { step, seconds: (performance.now() - start) / 1000, entries: this.#newEntries(), ...outcome };
  }

  #handOver(next: Step | undefined): string {
    const { control, secret } = this.#setup;
    return `await ${control}.handOver("${secret}", "${next?.author ?? "student"}");`;
  }

  async #execute(
    code: string,
    silent: boolean,
    timeoutSeconds: number = this.#settings.timeoutSeconds,
  ): Promise<StepFailure> {
    const { signal } = this.#settings;
    if (signal.aborted) return { failure: String(signal.reason), severity: "fatal" };
    const reply = this.#kernel.execute(executeContent(code, silent), {}, () => {});
    let reason: "timeout" | "aborted" | undefined;
    const timedOut = `It timed out after ${timeoutSeconds} s.`;
    try {
      reason = await reasonToStop(reply, { timeoutSeconds, signal });
      if (reason === "aborted") {
        reply.catch(() => {});
        return { failure: String(signal.reason), severity: "fatal" };
      }
      if (reason) await stopCell(this.#kernel, reply);
      if (reason) return { failure: timedOut, severity: "stopped" };
      const { status, ename, evalue } = await reply;
      if (status === "ok") return {};
      const failure = stripVTControlCharacters(String(evalue));
      if (ename === "RunnerDied") return { failure: failure.split("\n")[0], severity: "fatal" };
      return { failure: `${ename}: ${failure}` };
    } catch (error) {
      if (!(error instanceof KernelLostError)) throw error;
      return { failure: reason ? timedOut : error.message, severity: "fatal" };
    }
  }

  #newEntries(): MarkEntry[] {
    try {
      const lines = readFileSync(this.#setup.file, "utf8").split("\n").slice(this.#entriesRead, -1);
      this.#entriesRead += lines.length;
      return lines.map((line) => ({ ...JSON.parse(line) }));
    } catch {
      // The submission has damaged the file, which costs it these marks and nobody else any.
      return [];
    }
  }
}

/** Runs the steps in order, up to the first that is fatal. */
export async function runPlan({ steps, names }: Plan, settings: Settings): Promise<StepResult[]> {
  const [folder, marksFolder] = ["work", "marks"].map((name) =>
    mkdtempSync(join(tmpdir(), `warpbook-${name}-`)),
  );
  const setup = { file: join(marksFolder, randomUUID()), control: "$marking", secret: randomUUID(), names };
  const results: StepResult[] = [];
  let kernel: LocalKernel | undefined;
  let stopWatching = (): void => {};
  try {
    writeFileSync(setup.file, "");
    mirrorFolder(settings.folder, folder);
    const env = { WARPBOOK_MEMORY_LIMIT: String(settings.memoryBytes), ...process.env };
    kernel = (await startKernel({ folder, device: settings.device, env })) as LocalKernel;
    const run = new MarkingRun(kernel, setup, settings);
    await run.begin(steps[0]);
    stopWatching = limitMemory(kernel.pid, settings.memoryBytes, () => {
      run.exceededMemory = true;
    });
    for (const [index, step] of steps.entries()) {
      results.push(await run.run(step, steps[index + 1]));
      if (results[index].severity === "fatal") break;
    }
    return results;
  } finally {
    stopWatching();
    await kernel?.shutdown();
    for (const path of [folder, marksFolder]) rmSync(path, { recursive: true, force: true });
  }
}

import { randomUUID } from "node:crypto";
import type { IOutput } from "@jupyterlab/nbformat";
import { isJsonObject, type Json, OutputRecorder } from "../protocol/index.ts";
import { KERNELSPEC } from "../support/kernelspec.ts";
import { INTERRUPTED_TAG } from "../support/report.ts";
import { INTERRUPTED } from "../support/runner-protocol.ts";
import { InputError, KernelLostError } from "./errors.ts";
import { executeContent, type KernelClient, within } from "./kernel.ts";
import { type CodeCell, codeCells, hasTag, isError, type Notebook } from "./notebook.ts";

/** How long each interrupt gets to work. The second replaces a runner that is stuck in native code. */
const INTERRUPT_MS = [2_000, 8_000];
const WARNINGS_MS = 6_000;
const LONGEST_TIMER_MS = 2 ** 31 - 1;

export interface RunOptions {
  /** Go on after a cell fails. */
  allowErrors?: boolean;
  /** For each cell. */
  timeoutSeconds?: number;
  /** If given, the cells that were saved as interrupted are run too, for at most this long. */
  hangSeconds?: number;
  /** Interrupts the running cell, and runs no more. */
  signal?: AbortSignal;
  /** `number` counts the cells that run, from 1. */
  onCellStart?(number: number, total: number, cell: CodeCell): void;
  /** An output can come after its cell has ended, as from a timer. */
  onOutput?(output: IOutput, cell: CodeCell): void;
}

export interface CellResult {
  number: number;
  cell: CodeCell;
  /** `lost` means that the kernel ended, or ignored interrupts. */
  status: "ok" | "error" | "timeout" | "aborted" | "lost";
  seconds: number;
  /** How long it was allowed to run. */
  limitSeconds: number;
}

export function wasInterrupted(saved: CodeCell): boolean {
  const isInterrupt = ({ output_type, ename }: IOutput): boolean =>
    output_type === "error" && ename === INTERRUPTED.ename;
  return (
    (hasTag(saved, INTERRUPTED_TAG) && hasTag(saved, "skip-execution")) || saved.outputs.some(isInterrupt)
  );
}

/** The tag is the one that nbconvert's users skip a cell with. */
export function isSkipped(cell: CodeCell, { hangSeconds }: RunOptions): boolean {
  const isReplayed = hangSeconds !== undefined && hasTag(cell, INTERRUPTED_TAG);
  return cell.source.trim() !== "" && hasTag(cell, "skip-execution") && !isReplayed;
}

/** The cells that a run with these options executes. */
export function runnableCells(notebook: Notebook, options: RunOptions = {}): CodeCell[] {
  return codeCells(notebook).filter((cell) => cell.source.trim() !== "" && !isSkipped(cell, options));
}

export function isFailure({ status, cell }: CellResult): boolean {
  return status === "error" ? !hasTag(cell, "raises-exception") : status !== "ok";
}

/** Gives a replay the reporter's setting. */
export async function useStrictChecks(kernel: KernelClient): Promise<void> {
  const reply = await kernel.execute(executeContent("%checks strict", true), {}, () => {});
  if (reply.status !== "ok") throw new InputError(`The report needs strict checks: ${reply.evalue}`);
}

/** A notebook's own `%device` comes later, and so wins. */
export async function selectDevice(kernel: KernelClient, device: string): Promise<void> {
  const reply = await kernel.execute(executeContent(`%device ${device}`, true), {}, () => {});
  if (reply.status !== "ok") throw new InputError(`--device: ${reply.evalue}`);
}

/** Undefined if the cell ends first. */
export async function reasonToStop(
  reply: Promise<Json>,
  options: RunOptions,
): Promise<"timeout" | "aborted" | undefined> {
  const { signal, timeoutSeconds = Number.POSITIVE_INFINITY } = options;
  const answered = new AbortController();
  const aborted = new Promise<"aborted">((resolve) =>
    signal?.addEventListener("abort", () => resolve("aborted"), { signal: answered.signal }),
  );
  const ms = Math.min(timeoutSeconds * 1000, LONGEST_TIMER_MS);
  const first = await within(ms, Promise.race([reply, aborted])).finally(() => answered.abort());
  return typeof first === "object" ? undefined : (first ?? "timeout");
}

export async function stopCell(kernel: KernelClient, reply: Promise<Json>): Promise<void> {
  for (const ms of INTERRUPT_MS) {
    kernel.interrupt();
    if (await within(ms, reply)) return;
  }
  throw new KernelLostError("The Jupyter kernel did not answer two interrupts.");
}

async function runCell(
  kernel: KernelClient,
  cell: CodeCell,
  recorder: OutputRecorder,
  options: RunOptions,
): Promise<CellResult["status"]> {
  const listener = (type: string, content: Json): void => {
    if (type === "execute_input") cell.execution_count = content.execution_count as number;
    const output = recorder.record(cell.outputs, type, content);
    if (output) options.onOutput?.(output, cell);
  };
  const addError = (ename: string, evalue: string): void =>
    listener("error", { ename, evalue, traceback: [`${ename}: ${evalue}`] });

  try {
    // Without an id, the Jupyter kernel would take this for a client that misses late type warnings.
    const reply = kernel.execute(executeContent(cell.source), { cellId: cell.id ?? randomUUID() }, listener);
    const reason = await reasonToStop(reply, options);
    if (!reason) return (await reply).status === "ok" && !cell.outputs.some(isError) ? "ok" : "error";
    await stopCell(kernel, reply);
    if (reason === "timeout")
      addError("TimeoutError", `The cell timed out after ${options.timeoutSeconds} s.`);
    return reason;
  } catch (error) {
    if (!(error instanceof KernelLostError)) throw error;
    addError(error.name, error.message);
    return "lost";
  }
}

/** Type warnings come after their cell has ended. A silent, empty request is answered once they all have. */
async function awaitWarnings(kernel: KernelClient): Promise<void> {
  const reply = kernel.execute(executeContent("", true), {}, () => {});
  // Every cell has its result by now, whatever becomes of the kernel.
  await within(WARNINGS_MS, reply).catch(() => {});
}

/** Runs the cells in order and stores their outputs in `notebook`. Cells that are not reached have none. */
export async function runNotebook(
  notebook: Notebook,
  kernel: KernelClient,
  options: RunOptions = {},
): Promise<CellResult[]> {
  const { kernelspec } = notebook.metadata;
  notebook.metadata.kernelspec = { ...(isJsonObject(kernelspec) ? kernelspec : {}), ...KERNELSPEC };
  notebook.metadata.language_info = kernel.languageInfo;
  const cells = runnableCells(notebook, options);
  const { timeoutSeconds = Number.POSITIVE_INFINITY, hangSeconds = timeoutSeconds } = options;
  const limits = cells.map((cell) =>
    Math.min(timeoutSeconds, wasInterrupted(cell) ? hangSeconds : timeoutSeconds),
  );
  for (const cell of codeCells(notebook)) Object.assign(cell, { execution_count: null, outputs: [] });

  const recorder = new OutputRecorder();
  const results: CellResult[] = [];
  for (const [index, cell] of cells.entries()) {
    if (options.signal?.aborted) break;
    options.onCellStart?.(index + 1, cells.length, cell);
    const start = performance.now();
    const status = await runCell(kernel, cell, recorder, { ...options, timeoutSeconds: limits[index] });
    const seconds = (performance.now() - start) / 1000;
    const result = { number: index + 1, cell, status, seconds, limitSeconds: limits[index] };
    results.push(result);
    if (status === "lost") return results;
    if (isFailure(result) && !options.allowErrors) break;
  }
  if (!options.signal?.aborted) await awaitWarnings(kernel);
  return results;
}

import { randomUUID } from "node:crypto";
import type { IAttachments, IOutput } from "@jupyterlab/nbformat";
import type { Json } from "../protocol/index.ts";

interface BaseCell {
  id?: string;
  metadata: Json;
  source: string;
}

export interface CodeCell extends BaseCell {
  cell_type: "code";
  execution_count: number | null;
  outputs: IOutput[];
}

export interface TextCell extends BaseCell {
  cell_type: "markdown" | "raw";
  attachments?: IAttachments;
}

export type Cell = CodeCell | TextCell;

/** A notebook in memory: nbformat 4, with each source as one string. */
export interface Notebook {
  cells: Cell[];
  metadata: Json;
  nbformat: 4;
  nbformat_minor: number;
}

/** Cells have ids from nbformat 4.5 on, and must not have them before. */
export const FIRST_MINOR_WITH_IDS = 5;

export function newCellId(): string {
  return randomUUID().slice(0, 8);
}

export function codeCells(notebook: Notebook): CodeCell[] {
  return notebook.cells.filter((cell) => cell.cell_type === "code");
}

export function hasTag(cell: Cell, tag: string): boolean {
  return Array.isArray(cell.metadata.tags) && cell.metadata.tags.includes(tag);
}

/** Files store text as a string or as a list of lines. */
export function joinText(text: unknown): string {
  return Array.isArray(text) ? text.join("") : String(text ?? "");
}

/** What a terminal shows for an output. */
export function textOf(output: IOutput): string {
  if (output.output_type === "stream") return joinText(output.text);
  if (output.output_type !== "error") return joinText((output.data as Json | undefined)?.["text/plain"]);
  const { traceback, ename, evalue } = output;
  return Array.isArray(traceback) && traceback.length > 0 ? traceback.join("\n") : `${ename}: ${evalue}`;
}

type ErrorNote = { ename: string; evalue: string };

/** What the Jupyter kernel noted about an output of its own. `failed` is an error of `display.interact`'s function. */
export function notesOn(output: IOutput): { aside?: string; expected?: ErrorNote; failed?: ErrorNote } {
  return (output.metadata as Json | undefined)?.warpbook ?? {};
}

/** Whether it is an error that nothing expected. */
export function isError(output: IOutput): boolean {
  return output.output_type === "error" || notesOn(output).failed !== undefined;
}

import { readFileSync } from "node:fs";
import type { IAttachments, IOutput } from "@jupyterlab/nbformat";
import { isJsonObject, type Json } from "../protocol/index.ts";
import { messageOf } from "../support/format.ts";
import { KERNELSPEC } from "../support/kernelspec.ts";
import { CONFLICT_MARKERS, decodeJson } from "./decode.ts";
import { InputError } from "./errors.ts";
import { type Cell, FIRST_MINOR_WITH_IDS, joinText, type Notebook, newCellId } from "./notebook.ts";

const READ_FAILURES: Record<string, string> = {
  ENOENT: "does not exist",
  EISDIR: "is a folder, not a notebook",
  EACCES: "cannot be read: permission denied",
};

const CELL_ID = /^[\w-]{1,64}$/;
const OUR_LANGUAGES = /^(typescript|javascript|ts|js)$/i;

function objectOr(value: unknown): Json {
  return isJsonObject(value) ? value : {};
}

function foreignLanguage(metadata: Json): string | undefined {
  const kernelspec = objectOr(metadata.kernelspec);
  if (kernelspec.name === KERNELSPEC.name) return undefined;
  const byKernelName = /^(python|julia|ir$)/.exec(String(kernelspec.name))?.[0];
  const language = kernelspec.language || objectOr(metadata.language_info).name || byKernelName;
  return typeof language === "string" && !OUR_LANGUAGES.test(language) ? language : undefined;
}

/** Fields that the format has no place for are kept as metadata, where any tool may put anything. */
function withStrays(metadata: unknown, strays: Json): Json {
  const merged = { ...strays, ...objectOr(metadata) };
  if (typeof merged.tags === "string") merged.tags = [merged.tags];
  if (Array.isArray(merged.tags)) merged.tags = [...new Set(merged.tags)];
  return merged;
}

function readCell(value: unknown, name: string): Cell {
  if (!isJsonObject(value)) throw new InputError(`${name} is not a JSON object.`);
  const {
    cell_type,
    id,
    metadata,
    source: text = "",
    execution_count,
    outputs,
    attachments,
    ...strays
  } = value;
  if (![text].flat().every((part) => typeof part === "string")) {
    throw new InputError(`${name} has a source that is neither a string nor a list of strings.`);
  }
  const source = joinText(text);
  const common = { id: id === undefined ? id : String(id), metadata: withStrays(metadata, strays), source };
  if (cell_type === "markdown" || cell_type === "raw") {
    return {
      cell_type,
      ...common,
      attachments: isJsonObject(attachments) ? (attachments as IAttachments) : undefined,
    };
  }
  if (cell_type !== "code") {
    throw new InputError(
      `${name} has the type ${JSON.stringify(cell_type)}, not "code", "markdown" or "raw".`,
    );
  }
  // nbdime leaves its markers inside cells, where they keep the JSON valid.
  if (CONFLICT_MARKERS.test(source))
    throw new InputError(`${name} has an unresolved merge conflict. Resolve it first.`);
  return {
    cell_type,
    ...common,
    execution_count: Number.isInteger(execution_count) ? (execution_count as number) : null,
    outputs: Array.isArray(outputs) ? (outputs.filter(isJsonObject) as IOutput[]) : [],
  };
}

/** Gives every cell an id of its own if any has one, since only 4.5 and later allow them. */
function settleIds(notebook: Notebook): void {
  if (notebook.nbformat_minor < FIRST_MINOR_WITH_IDS && notebook.cells.every(({ id }) => id === undefined))
    return;
  notebook.nbformat_minor = Math.max(notebook.nbformat_minor, FIRST_MINOR_WITH_IDS);
  const seen = new Set<string>();
  for (const cell of notebook.cells) {
    if (cell.id === undefined || !CELL_ID.test(cell.id) || seen.has(cell.id)) cell.id = newCellId();
    seen.add(cell.id);
  }
}

/** Reads a notebook as editors really save it. Throws an `InputError`, starting with `name`, that says why not. */
export function parseNotebook(bytes: Buffer, name: string): Notebook {
  const { nbformat, nbformat_minor, cells, metadata, ...strays } = objectOr(decodeJson(bytes, name));
  if (nbformat !== undefined && Number(nbformat) !== 4) {
    const remedy = Number(nbformat) < 4 ? " `jupyter nbconvert --to notebook` converts it." : "";
    throw new InputError(`${name} is in nbformat ${nbformat}, and Warpbook reads version 4.${remedy}`);
  }
  if (!Array.isArray(cells))
    throw new InputError(`${name} is JSON, but not a notebook: it has no list of cells.`);
  const language = foreignLanguage(objectOr(metadata));
  if (language) {
    throw new InputError(
      `${name} is a notebook for ${language}, and Warpbook runs TypeScript and CUDA C++. ` +
        "If that is what its cells hold, choose the Warpbook kernel for it and save it.",
    );
  }
  const notebook: Notebook = {
    cells: cells.map((cell, index) => readCell(cell, `${name}: entry ${index + 1} of its cells`)),
    metadata: withStrays(metadata, strays),
    nbformat: 4,
    nbformat_minor: Math.max(0, Math.trunc(Number(nbformat_minor)) || 0),
  };
  settleIds(notebook);
  return notebook;
}

export function readNotebook(path: string): Notebook {
  let bytes: Buffer;
  try {
    bytes = readFileSync(path);
  } catch (error) {
    const known = READ_FAILURES[(error as NodeJS.ErrnoException).code ?? ""];
    throw new InputError(`${path} ${known ?? `cannot be read: ${messageOf(error)}`}.`);
  }
  return parseNotebook(bytes, path);
}

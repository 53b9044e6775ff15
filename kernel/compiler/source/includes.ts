import { readFileSync, statSync } from "node:fs";
import { dirname, join, relative, resolve } from "node:path";
import { messageOf } from "../../support/format.ts";
import { decodeText } from "../../support/text.ts";
import { digest } from "../cache.ts";
import { CompileError } from "../diagnostics.ts";
import { standIns } from "../stand-ins.ts";
import { MAIN_FILE, type Source } from "../types.ts";
import { normalizeText } from "./tokens.ts";

/** Each path that was looked at, from the source's folder, with its content's hash, or null if it had none. */
export type Dependencies = Record<string, string | null>;

const INCLUDE = /^[ \t]*#[ \t]*include[ \t]*("[^"\n]+"|<[^>\n]+>)/gm;

function readHeader(path: string): Buffer | undefined {
  try {
    return statSync(path, { throwIfNoEntry: false })?.isFile() ? readFileSync(path) : undefined;
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code === "ENOTDIR") return undefined;
    throw CompileError.of(`A header could not be read: ${messageOf(error)}`);
  }
}

/** Whether every header still is what it was, and none has appeared ahead of one. */
export function areCurrent(dependencies: Dependencies, folder: string): boolean {
  return Object.entries(dependencies).every(([path, hash]) => {
    const bytes = readHeader(resolve(folder, path));
    return (bytes ? digest(bytes) : null) === hash;
  });
}

/** A source's own files: its text, the headers given with it, and those on disk that are not the toolkit's. */
export class Includes {
  readonly texts = new Map<string, string>();
  readonly dependencies: Dependencies = {};
  readonly #source: Source;
  readonly #paths: string[];

  constructor(source: Source, includePaths: string[]) {
    this.#source = source;
    this.#paths = includePaths;
    this.#add(MAIN_FILE, normalizeText(source.text));
  }

  /** The file that `"name"` or `<name>` means inside `from`, as a key of `texts`. */
  find(spelling: string, from: string): string | undefined {
    const { headers, folder } = this.#source;
    const name = spelling.slice(1, -1);
    const given = [join(dirname(from), name), name].find((candidate) => Object.hasOwn(headers, candidate));
    if (given !== undefined) return this.#add(given, normalizeText(headers[given]));
    const beside = spelling.startsWith('"') ? [resolve(folder, dirname(from))] : [];
    const own = Object.hasOwn(standIns(), name) ? [] : [folder];
    for (const place of new Set([...beside, ...this.#paths, ...own])) {
      const file = relative(folder, resolve(place, name.replaceAll("\\", "/")));
      if (this.dependencies[file]) return file;
      const bytes = file in this.dependencies ? undefined : readHeader(resolve(folder, file));
      this.dependencies[file] = bytes ? digest(bytes) : null;
      if (bytes) return this.#add(file, normalizeText(decodeText(bytes)));
    }
    return undefined;
  }

  /** Every `#include` is followed whatever its conditions, so that the cache can never miss a dependency. */
  #add(file: string, text: string): string {
    if (this.texts.has(file)) return file;
    this.texts.set(file, text);
    for (const [, spelling] of text.matchAll(INCLUDE)) this.find(spelling, file);
    return file;
  }
}

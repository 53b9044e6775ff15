import { statSync } from "node:fs";
import { dirname, join, relative, resolve } from "node:path";
import { readFileBytes } from "../../support/files.ts";
import { messageOf } from "../../support/format.ts";
import { type Limit, requireWithin } from "../../support/limits.ts";
import { decodeText } from "../../support/text.ts";
import { digest } from "../cache.ts";
import { CompileError } from "../diagnostics.ts";
import { standIns } from "../stand-ins.ts";
import { MAIN_FILE, type Source } from "../types.ts";
import { countTokens, normalizeText } from "./tokens.ts";

/** Each path that was looked at, from the source's folder, with its content's hash, or null if it had none. */
export type Dependencies = Record<string, string | null>;

const INCLUDE = /^[ \t]*#[ \t]*include[ \t]*("[^"\n]+"|<[^>\n]+>)/gm;

export const INCLUSIONS: Limit = { of: "a source with its headers", most: 20_000, unit: "#include lines" };
const BYTES: Limit = { of: "a source with its headers", most: 64 * 2 ** 20, unit: "bytes" };
const TOKENS: Limit = { of: "a source with its headers", most: 5_000_000, unit: "tokens" };

function requireSmall(limit: Limit, amount: number, file: string): void {
  requireWithin(limit, amount, (message) =>
    CompileError.of(
      `A${message.slice(1)}`,
      ...(file === MAIN_FILE ? [] : [`The limit was passed in ${file}.`]),
    ),
  );
}

/** `before` is how many bytes the source has without it. */
function readHeader(path: string, before: number = 0): Buffer | undefined {
  try {
    const stats = statSync(path, { throwIfNoEntry: false });
    if (!stats?.isFile()) return undefined;
    requireSmall(BYTES, before + stats.size, path);
    return readFileBytes(path);
  } catch (error) {
    if (error instanceof CompileError) throw error;
    if ((error as NodeJS.ErrnoException).code === "ENOTDIR") return undefined;
    throw CompileError.of(`A header could not be read: ${messageOf(error).slice(0, 500)}`);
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
  readonly dependencies: Dependencies = Object.create(null);
  readonly #source: Source;
  readonly #paths: string[];
  /** The files whose own `#include`s have yet to be followed. */
  readonly #unfollowed: string[] = [];
  readonly #uncounted: string[] = [];
  readonly #size = { characters: 0, tokens: 0, inclusions: 0 };

  constructor(source: Source, includePaths: string[]) {
    this.#source = source;
    this.#paths = includePaths;
    this.#add(MAIN_FILE, source.text);
    this.#follow();
  }

  /** The file that `"name"` or `<name>` means inside `from`, as a key of `texts`. */
  find(spelling: string, from: string): string | undefined {
    const file = this.#locate(spelling, from);
    this.#follow();
    return file;
  }

  #locate(spelling: string, from: string): string | undefined {
    const { headers, folder } = this.#source;
    const name = spelling.slice(1, -1);
    const given = [join(dirname(from), name), name].find((candidate) => Object.hasOwn(headers, candidate));
    if (given !== undefined) return this.#add(given, headers[given]);
    const beside = spelling.startsWith('"') ? [resolve(folder, dirname(from))] : [];
    const own = Object.hasOwn(standIns(), name) ? [] : [folder];
    for (const place of new Set([...beside, ...this.#paths, ...own])) {
      const file = relative(folder, resolve(place, name.replaceAll("\\", "/")));
      if (this.dependencies[file]) return file;
      const bytes =
        file in this.dependencies ? undefined : readHeader(resolve(folder, file), this.#size.characters);
      this.dependencies[file] = bytes ? digest(bytes) : null;
      if (bytes) return this.#add(file, decodeText(bytes));
    }
    return undefined;
  }

  #add(file: string, written: string): string {
    if (this.texts.has(file)) return file;
    const size = this.#size;
    size.characters += written.length;
    requireSmall(BYTES, size.characters, file);
    const overridden = this.#source.overrides?.files ?? {};
    const text = Object.hasOwn(overridden, file) ? overridden[file] : normalizeText(written);
    this.texts.set(file, text);
    this.#unfollowed.push(file);
    this.#uncounted.push(text);
    // With fewer characters there cannot be too many tokens.
    if (size.characters > TOKENS.most)
      for (const each of this.#uncounted.splice(0)) size.tokens += countTokens(each, TOKENS.most);
    requireSmall(TOKENS, size.tokens, file);
    return file;
  }

  /** Every `#include` is followed whatever its conditions, so that the cache can never miss a dependency. */
  #follow(): void {
    for (let file = this.#unfollowed.pop(); file !== undefined; file = this.#unfollowed.pop()) {
      const spellings = new Set<string>();
      for (const [, spelling] of (this.texts.get(file) as string).matchAll(INCLUDE)) {
        requireSmall(INCLUSIONS, ++this.#size.inclusions, file);
        spellings.add(spelling);
      }
      for (const spelling of spellings) this.#locate(spelling, file);
    }
  }
}

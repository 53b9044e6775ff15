// Finds the notebooks in the files, folders and zip archives that a teacher names.
import { isUtf8 } from "node:buffer";
import { readdirSync, readFileSync, type Stats, statSync } from "node:fs";
import { type UnzipFileInfo, unzipSync } from "fflate";
import { InputError, parseNotebook, readNotebook } from "../client/index.ts";
import { formatBytes, messageOf } from "../support/format.ts";
import type { Entry } from "./grade.ts";

const LARGEST_UNPACKED = 256 * 2 ** 20;
const DEEPEST_ARCHIVE = 3;
/** Also as in `lab.ipynb.txt`, which some browsers make of it. */
const NOTEBOOK = /\.ipynb(\.txt|\.json)?$/i;
const ARCHIVE = /\.zip$/i;
/** What editors and archivers leave, such as `.ipynb_checkpoints`. */
const LEFT_BY_TOOLS = /(^|\/)(\.[^./][^/]*\/|\._|\.DS_Store|__MACOSX\/|node_modules\/)/;

const byName = new Intl.Collator("en", { numeric: true }).compare;
const identityOf = ({ dev, ino }: Stats): string => `${dev}:${ino}`;

function statsOf(path: string | Buffer): Stats | undefined {
  try {
    return statSync(path);
  } catch {
    // Reading it will say why.
    return undefined;
  }
}

/** Many archivers write UTF-8 without saying so. */
function decodedName({ name }: UnzipFileInfo): string {
  const bytes = Buffer.from(name, "latin1");
  return (bytes.toString("latin1") === name && isUtf8(bytes) ? bytes.toString() : name).replaceAll("\\", "/");
}

/** Unpacks one member, in memory. It goes by position, since two may have the same name. */
function unpack(archive: Buffer, member: UnzipFileInfo, position: number): Buffer {
  if (member.originalSize > LARGEST_UNPACKED)
    throw new Error(`it unpacks to ${formatBytes(member.originalSize)}`);
  let at = 0;
  return Buffer.from(unzipSync(archive, { filter: () => at++ === position })[member.name]);
}

function reading<Value>(name: string, read: () => Value): Value {
  try {
    return read();
  } catch (error) {
    throw new InputError(`${name} cannot be read: ${messageOf(error)}.`);
  }
}

export class Entries {
  readonly found: Entry[] = [];
  /** The files in folders and archives that are not notebooks. */
  readonly skipped: string[] = [];
  /** The notebooks and archives on disk. */
  readonly files: string[] = [];
  readonly #visited = new Set<string>();

  /** The lab is not taken for a submission where it lies in one of the folders. */
  constructor(paths: string[], labPath: string) {
    this.#visited.add(identityOf(statSync(labPath)));
    for (const path of paths) {
      const before = this.found.length;
      const stats = statsOf(path);
      if (stats?.isDirectory()) this.#addFolder(path.replace(/\/+$/, ""), Buffer.from(path), stats);
      else this.#addNamed(path);
      if (this.found.length === before) this.#addFailure(path, new InputError(`${path} holds no notebook.`));
    }
  }

  /** A file that is named on the command line may be called anything. */
  #addNamed(path: string): void {
    this.files.push(path);
    if (ARCHIVE.test(path)) this.#addArchive(path, () => readFileSync(path), 1);
    else this.found.push({ name: path, read: () => readNotebook(path) });
  }

  /** Paths are bytes, since a file's name need not be UTF-8. */
  #addFolder(name: string, path: Buffer, own: Stats): void {
    this.#visited.add(identityOf(own));
    try {
      const children = reading(name, () => readdirSync(path, "buffer"));
      for (const child of children.sort((a, b) => byName(String(a), String(b)))) {
        const [childName, childPath] = [`${name}/${child}`, Buffer.concat([path, Buffer.from("/"), child])];
        const stats = statsOf(childPath);
        if (LEFT_BY_TOOLS.test(`${child}${stats?.isDirectory() ? "/" : ""}`)) continue;
        if (stats && this.#visited.has(identityOf(stats))) continue;
        if (stats?.isDirectory()) this.#addFolder(childName, childPath, stats);
        else if (stats && !stats.isFile()) this.skipped.push(childName);
        else if (this.#addFile(childName, () => readFileSync(childPath), 0)) this.files.push(childName);
      }
    } catch (error) {
      this.#addFailure(name, error);
    }
  }

  #addFile(name: string, bytes: () => Buffer, depth: number): boolean {
    if (NOTEBOOK.test(name)) this.found.push({ name, read: () => parseNotebook(reading(name, bytes), name) });
    else if (ARCHIVE.test(name) && depth < DEEPEST_ARCHIVE) this.#addArchive(name, bytes, depth + 1);
    else this.skipped.push(name);
    return this.skipped.at(-1) !== name;
  }

  #addArchive(name: string, bytes: () => Buffer, depth: number): void {
    try {
      const archive = reading(name, bytes);
      const members: UnzipFileInfo[] = [];
      reading(name, () => unzipSync(archive, { filter: (member) => members.push(member) < 0 }));
      const named = members.map((member, position) => ({ member, position, path: decodedName(member) }));
      for (const { member, position, path } of named.sort((a, b) => byName(a.path, b.path))) {
        if (path.endsWith("/") || LEFT_BY_TOOLS.test(path)) continue;
        this.#addFile(`${name}/${path}`, () => unpack(archive, member, position), depth);
      }
    } catch (error) {
      this.#addFailure(name, error);
    }
  }

  /** It gets its rows in the sheet, with the reason. */
  #addFailure(name: string, error: unknown): void {
    const read = (): never => {
      throw error;
    };
    this.found.push({ name, read });
  }
}

import type { Debugger } from "node:inspector";
import { cellPath } from "../../support/cell-paths.ts";
import { once } from "../../support/once.ts";
import { SOURCE_TYPES } from "../../support/runner-protocol.ts";
import type { Script } from "../errors/stack.ts";
import { post } from "./inspector.ts";
import { isReturn, keyOf, lineAt, type Site, sitesOf, startsLine } from "./locations.ts";
import { respellings } from "./names.ts";
import type { Source } from "./stop.ts";

const sources = new WeakMap<Script, Source>();

export function sourceOf(script: Script, prefix: string): Source {
  const { label: name, source: content, path } = script;
  const source = sources.get(script) ?? {
    path: path ?? cellPath(prefix, content),
    name,
    content,
    mimeType: SOURCE_TYPES.typescript,
  };
  sources.set(script, source);
  return source;
}

function isAtOrBefore(a: Debugger.Location, b: Debugger.Location): boolean {
  return (a.lineNumber - b.lineNumber || (a.columnNumber ?? 0) - (b.columnNumber ?? 0)) <= 0;
}

/** A script of the user's, as V8 knows it. */
export class LoadedScript {
  readonly source: Source;
  readonly url: string;
  readonly #script: Script;
  readonly #id: string;

  /** Empty if V8 has collected the script. */
  readonly #compiled = once(() => {
    try {
      const params = { scriptId: this.#id };
      return post<Debugger.GetScriptSourceReturnType>("Debugger.getScriptSource", params).scriptSource;
    } catch {
      return "";
    }
  });

  readonly sites = once(() => sitesOf(this.#script, this.#id, this.#compiled()));
  readonly names = once(() => respellings(this.source.content, this.#compiled()));

  constructor(script: Script, { url, scriptId }: Debugger.ScriptParsedEventDataType, prefix: string) {
    this.source = sourceOf(script, prefix);
    this.url = url;
    this.#script = script;
    this.#id = scriptId;
  }

  lineAt(location: Debugger.Location): number | undefined {
    return lineAt(this.#script, location);
  }

  /** Where a breakpoint goes. One on a line without code goes to the next line that has some. */
  sitesFor(line: number): Site[] {
    const later = this.sites().filter((site) => (site.line ?? 0) >= line && !isReturn(site));
    const nearest = later.reduce((least, site) => Math.min(least, site.line ?? least), Infinity);
    return later.filter((site) => site.line === nearest && startsLine(site));
  }

  /** The sites of the function that a frame is in. */
  sitesAround({ location }: Debugger.CallFrame): Site[] {
    return this.sites().findLast((site) => isAtOrBefore(site.location, location))?.siblings ?? [];
  }

  /** A cell is a function of the compiler's, and a file's own code starts where the file does. */
  isTopLevel({ functionLocation: start }: Debugger.CallFrame): boolean {
    return !start || this.lineAt(start) === undefined || keyOf(start) === `${this.#id}:0:0`;
  }
}

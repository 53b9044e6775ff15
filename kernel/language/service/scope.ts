import type { Declaration } from "../types.ts";
import type { NameKind } from "./declared.ts";

/** How many cells are remembered after every name that they declared has been declared again. */
const SUPERSEDED_MODULES = 500;

interface CellModule {
  text: string;
  /** The files of the earlier cells that it imports from. */
  imports: string[];
}

interface Name {
  kind: NameKind;
  file: string;
  weak?: boolean;
}

/** The files that give one cell its types. */
export interface View {
  /** The cell's own file. */
  name: string;
  /** Where the cell starts in its file, after the imports. */
  offset: number;
  files: [name: string, text: string][];
}

export function wordsOf(source: string): Set<string> {
  return new Set(source.match(/[\p{ID_Start}_$][\p{ID_Continue}$]*/gu));
}

/**
 * The names that cells have declared. Each cell is a module that imports the earlier names it mentions, so
 * any name can be declared again, and a cell's check reads only the cells that it depends on.
 */
export class Scope {
  readonly names = new Map<string, Name>();
  readonly #modules = new Map<string, CellModule>();
  #added = 0;

  /**
   * `wanted` are the names to import, where earlier cells have them. Of the cells that their types depend
   * on, the nearest `reach` are taken in; what comes from the rest is `any`.
   */
  view(source: string, wanted: Iterable<string>, reach: number): View {
    const { text, imports } = this.#module(source, wanted);
    const files = new Map([["[cell].ts", text]]);
    const queue = new Set(imports);
    for (const file of queue) {
      const module = this.#modules.get(file);
      if (!module || files.size > reach) continue;
      files.set(file, module.text);
      for (const next of module.imports) queue.add(next);
    }
    return { name: "[cell].ts", offset: text.length - source.length, files: [...files] };
  }

  add(source: string, declared: Map<string, NameKind>, wanted: Iterable<string>): void {
    if (declared.size === 0) return;
    const file = `[cell ${++this.#added}].ts`;
    const { text, imports } = this.#module(source, wanted);
    this.#modules.set(file, { text: `export { ${[...declared.keys()].join(", ")} };\n${text}`, imports });
    for (const [name, kind] of declared) this.names.set(name, { kind, file });
    if (this.#added % SUPERSEDED_MODULES === 0) this.#forgetSuperseded();
  }

  declare({ name, type, doc = "", weak }: Declaration): void {
    if (weak && this.names.has(name) && !this.names.get(name)?.weak) return;
    const comment = doc.replaceAll("*/", "* /").replaceAll("\n", "\n * ");
    this.add(`/**\n * ${comment}\n */\ndeclare const ${name}: ${type};`, new Map([[name, "fixed"]]), []);
    (this.names.get(name) as Name).weak = weak;
  }

  #module(source: string, wanted: Iterable<string>): CellModule {
    const imports = new Set<string>();
    let prelude = "";
    for (const name of wanted) {
      const earlier = this.names.get(name);
      if (!earlier) continue;
      imports.add(earlier.file);
      const from = JSON.stringify(`./${earlier.file}`);
      // An import could not be assigned to.
      prelude +=
        earlier.kind === "variable"
          ? `declare let ${name}: typeof import(${from}).${name};`
          : `import { ${name} } from ${from};`;
    }
    return { text: `${prelude}\n${source}`, imports: [...imports] };
  }

  #forgetSuperseded(): void {
    const needed = new Set(Array.from(this.names.values(), ({ file }) => file));
    for (const file of [...needed])
      for (const direct of this.#modules.get(file)?.imports ?? []) needed.add(direct);
    const superseded = [...this.#modules.keys()].filter((file) => !needed.has(file));
    for (const file of superseded.slice(0, -SUPERSEDED_MODULES)) this.#modules.delete(file);
  }
}

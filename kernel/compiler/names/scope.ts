import { groupBy } from "../../support/lists.ts";
import type { Token } from "../source/tokens.ts";
import { typeNamed } from "./heads.ts";
import type { CppName } from "./model.ts";

/** Types may name each other in a circle, and a chain of members may be of any length. */
const MOST_STEPS = 32;
const MOST_BASES = 4;
const OPENER_OF: Record<string, string> = { ")": "(", "]": "[", ">": "<" };

/** The index of the bracket that the one at `close` closes, or −1. */
export function openerOf(tokens: Token[], close: number): number {
  const closer = tokens[close].text;
  for (let index = close, depth = 0; index >= 0 && tokens[index].text !== ";"; index--) {
    depth += Number(tokens[index].text === closer) - Number(tokens[index].text === OPENER_OF[closer]);
    if (depth === 0) return index;
  }
  return -1;
}

/** What can be named at one place in C++ source. */
export class CppScope {
  readonly #names: CppName[];
  readonly #byName: Map<string, CppName[]>;

  /** Earlier names hide later ones. */
  constructor(names: CppName[]) {
    this.#names = names;
    this.#byName = groupBy(names, ({ name }) => name);
  }

  /** What may stand at `index`: members after `.`, `->` or `::`, else the names for which `isOpen(scope)`. */
  candidatesAt(tokens: Token[], index: number, isOpen: (scope: string) => boolean): CppName[] {
    return (
      this.#qualified(tokens, index, 0) ??
      this.#names.filter(({ scope }) => scope === undefined || isOpen(scope))
    );
  }

  /** What the word at `index` means: one name, or the overloads of a function. */
  meaningOf(tokens: Token[], index: number, steps: number = 0): CppName[] {
    const { text } = tokens[index];
    const found =
      this.#qualified(tokens, index, steps)?.filter(({ name }) => name === text) ??
      this.#byName.get(text) ??
      [];
    const alike = found.filter(({ kind }) => kind === found[0].kind);
    if (alike[0]?.kind === "function") return alike;
    // A class may be announced before it is defined.
    const defined = alike.find(({ kind, members }) => kind === "type" && members);
    return defined ? [defined] : alike.slice(0, 1);
  }

  /** The members of a type or of a variable's type, with those of its bases. */
  membersOf(name: CppName | undefined, steps: number = 0): CppName[] {
    if (!name || steps > MOST_STEPS) return [];
    if (name.members) {
      const inherited = (name.bases ?? [])
        .slice(0, MOST_BASES)
        .flatMap((base) => this.#membersOfType(base, steps + MOST_STEPS / 4));
      return [...name.members, ...inherited];
    }
    if (name.type === "auto" && name.value?.length)
      return this.#membersAfter(name.value, name.value.length - 1, steps + 1);
    return this.#membersOfType(name.kind === "macro" ? typeNamed(name.value ?? []) : name.type, steps + 1);
  }

  #membersOfType(type: string | undefined, steps: number): CppName[] {
    const types = this.#byName.get(type ?? "")?.filter(({ kind }) => kind === "type" || kind === "macro");
    return this.membersOf(types?.find(({ members }) => members) ?? types?.[0], steps);
  }

  /** Undefined if nothing qualifies the word at `index`. */
  #qualified(tokens: Token[], index: number, steps: number): CppName[] | undefined {
    const before = tokens[index - 1]?.text;
    if (before === "." || before === "->") return this.#membersAfter(tokens, index - 2, steps + 1);
    if (before !== "::" || tokens[index - 2]?.kind !== "word") return undefined;
    const [outer] = this.#byName.get(tokens[index - 2].text) ?? [];
    const scope = (outer?.kind === "namespace" && outer.type) || outer?.name;
    if (scope === undefined) return [];
    return [...this.#names.filter((name) => name.scope === scope), ...this.membersOf(outer, steps + 1)];
  }

  /** The members of the expression that ends at `last`. */
  #membersAfter(tokens: Token[], last: number, steps: number): CppName[] {
    const token = tokens[last];
    if (!token || steps > MOST_STEPS) return [];
    if (token.kind === "word") return this.membersOf(this.meaningOf(tokens, last, steps)[0], steps + 1);
    const open = Object.hasOwn(OPENER_OF, token.text) ? openerOf(tokens, last) : -1;
    if (open < 0) return [];
    const before = tokens[open - 1];
    if (token.text === ">" && before?.text.endsWith("_cast"))
      return this.#membersOfType(typeNamed(tokens.slice(open + 1, last)), steps + 1);
    const isGroup = token.text === ")" && before?.kind !== "word" && before?.text !== ">";
    if (!isGroup) return this.#membersAfter(tokens, open - 1, steps + 1);
    // As in `((float4*) p)[i]` and `(*p)`.
    const cast =
      tokens[open + 1].text === "("
        ? this.#membersOfType(typeNamed(tokens.slice(open + 2, last)), steps + 1)
        : [];
    return cast.length > 0 ? cast : this.#membersAfter(tokens, last - 1, steps + 1);
  }
}

import type { Token } from "../source/tokens.ts";
import { BASIC_TYPES } from "./heads.ts";
import type { CppName } from "./model.ts";
import { readNames } from "./read.ts";

/** A longer source is a library, or generated, and its names are not for a notebook. */
const MOST_CHARACTERS = 200_000;
const MAY_DEFINE = /\b(struct|class|enum|define|constexpr)\b|^[ \t]*(static )?const\b|;\s*const\b/m;
const NUMBER_WORD =
  /^(size_t|u?int\d+_t|true|false|sizeof|static_cast|M_[A-Z\d_]+|[A-Z]+_(MAX|MIN|EPSILON)|CUDART_\w+)$/;

const isNumberWord = (word: string): boolean => BASIC_TYPES.has(word) || NUMBER_WORD.test(word);

/** The structs and the numeric constants that sources define outside any namespace, as far as their text tells. */
export function structsAndConstants(texts: string[]): CppName[] {
  const names = texts
    .filter((text) => text.length <= MOST_CHARACTERS && MAY_DEFINE.test(text))
    .flatMap((text) => readNames(text))
    .filter(({ extent, scope }) => !extent && scope === undefined);
  const declared = new Map(names.map((name) => [name.name, name]));
  const found = new Map<string, CppName>();
  const isArithmetic = (value: Token[]): boolean =>
    value.some(({ kind, text }) => kind === "number" || found.has(text) || NUMBER_WORD.test(text)) &&
    value.every(({ kind, text }) =>
      kind === "word"
        ? found.has(text) || isNumberWord(text) || declared.get(text)?.kind === "macro"
        : kind !== "literal" && !/^[;{=]$/.test(text),
    ) &&
    declared.get(value[0].text)?.kind !== "type";
  const tests: Partial<Record<CppName["kind"], (name: CppName) => boolean>> = {
    enumerator: () => true,
    macro: ({ value }) => value !== undefined && isArithmetic(value),
    variable: ({ declaration, type = "" }) =>
      /^(static |inline )*const(expr)? [^*[]*?=/.test(`${declaration}=`) &&
      !/__(device|constant)__/.test(declaration) &&
      (isNumberWord(type) || (declared.has(type) && !declared.get(type)?.members)),
    type: ({ declaration, isTemplate, members, type = "" }) =>
      !isTemplate &&
      !/\benum\b|\*/.test(declaration) &&
      (members ?? declared.get(type)?.members) !== undefined,
  };
  for (const name of names) if (tests[name.kind]?.(name)) found.set(name.name, name);
  return [...found.values()];
}

import { didYouMean, nearest, styleless } from "../../support/spelling.ts";
import { type Token, tokensOf } from "../source/tokens.ts";
import { readNames } from "./read.ts";
import { CppScope } from "./scope.ts";
import { toolkitNames } from "./toolkit.ts";

const KEYWORDS = ["global", "device", "host", "shared", "constant", "managed", "restrict", "forceinline"].map(
  (word) => `__${word}__`,
);
const MOST_CHARACTERS = 300_000;

/**
 * For a line with a word such as `_global_` or `__gloabl__` before a type. Markdown turns `__global__` into a bold
 * `global`, so that is taken for one too. A word that is not in `code`, which is preprocessed, is a macro such as `__DEVICE__`.
 */
export function misspeltKeyword(line: string, code: readonly Token[]): string | undefined {
  const tokens = tokensOf(line.slice(0, 1_000));
  for (const [index, { text, kind }] of tokens.entries()) {
    if (
      kind !== "word" ||
      tokens[index + 1]?.kind !== "word" ||
      KEYWORDS.includes(text) ||
      text === "__restrict"
    )
      continue;
    const [meant] = nearest(text, KEYWORDS);
    const isBare = index === 0 && tokens[2]?.kind === "word" && text === styleless(meant ?? "");
    if (meant && (/^_|_$/.test(text) || isBare) && code.some((token) => token.text === text))
      return `\`${text}\` is not a keyword. Did you mean \`${meant}\`, with two underscores on each side?`;
  }
  return undefined;
}

/** For a name that is undefined, or that the class `owner` lacks. `texts` are the user's files. */
export function misspeltName(
  name: string,
  owner: string | undefined,
  texts: string[],
  includes: string[],
): string | undefined {
  const own = texts.filter((text) => text.length <= MOST_CHARACTERS).flatMap((text) => readNames(text));
  const toolkit = toolkitNames(includes).filter(({ scope }) => scope === undefined);
  const all = [...own, ...toolkit];
  if (owner !== undefined) {
    const members = new CppScope(all).membersOf(all.find((one) => one.name === owner && one.kind === "type"));
    return didYouMean(
      nearest(
        name,
        members.map((member) => member.name),
      ),
    );
  }
  // A name that is declared somewhere is spelled right, and only out of reach.
  if (all.some((one) => one.name === name)) return undefined;
  const near = [own, toolkit].map((names) =>
    nearest(
      name,
      names.map((one) => one.name),
    ),
  );
  // CUDA has thousands of names, so a short one is near some of them by chance.
  const isLikely = (one: string): boolean => name.length > 4 || styleless(one) === styleless(name);
  return didYouMean(near[0].length > 0 ? near[0] : near[1].filter(isLikely));
}

const WORD = /(?:[^\s"']|"[^"]*"|'[^']*')+/g;

/** Splits at white space, as a shell would: quotes hold a word together and are dropped. Undefined if one is not closed. */
export function splitWords(line: string): string[] | undefined {
  if (line.replace(WORD, "").trim() !== "") return undefined;
  return (line.match(WORD) ?? []).map((text) => text.replace(/"([^"]*)"|'([^']*)'/g, "$1$2"));
}

/** The line that `splitWords` turns into these words. */
export function joinWords(words: string[]): string {
  return words
    .map((word) => (/^[^\s"']+$/.test(word) ? word : `'${word.replaceAll("'", `'"'"'`)}'`))
    .join(" ");
}

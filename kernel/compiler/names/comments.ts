const LONGEST_COMMENT = 20_000;
const LONGEST_DOC = 400;

/** The `\brief` of a Doxygen comment, or else its first paragraph, as plain text. */
function briefOf(comment: string): string | undefined {
  const lines = comment.replace(/\*\/$/, "").replace(/^[ \t]*(\/\*+<?|\/\/+<?|\*+)/gm, "");
  const text = (/[\\@]brief\b([\s\S]*)/.exec(lines)?.[1] ?? lines.replace(/^\s*\\ingroup.*/, ""))
    .trim()
    // Some begin by repeating the declaration.
    .replace(/^(class \w+.*|[\w<>: ]+\(.*\))\n\s*\n/, "")
    .split(/\n\s*\n|(?:^|\n)\s*[\\@](?:details|param|returns?|note|see|sa|deprecated|defgroup|addtogroup)/)[0]
    .replace(/\\p\s+(\w+)/g, "`$1`")
    .replace(/\\(?:end_)?cuda_math_formula|\\(?:ref|[abce])\b|(?<!\w)::/g, "")
    .replace(/\s+/g, " ")
    .replace(/ (?=[.,](?: |$))/g, "")
    .trim();
  // Banners and the marks that close a group say nothing.
  if (!/^[\w`(]/.test(text)) return undefined;
  return text.length > LONGEST_DOC ? `${text.slice(0, LONGEST_DOC)}…` : text;
}

/**
 * What the comments say of the declaration from `start` to `end`: one that follows on its line, or one between
 * it and the code that ends at `previous`.
 */
export function docAround(text: string, previous: number, start: number, end: number): string | undefined {
  const after = /^[;,]?[ \t]*(\/\/.*|\/\*[\s\S]*?\*\/)/.exec(text.slice(end, end + LONGEST_DOC))?.[1];
  if (after) return briefOf(after);
  // A comment on the line of the earlier code belongs to that.
  const gap = text
    .slice(Math.max(previous, start - LONGEST_COMMENT), start)
    .replace(previous > 0 ? /^.*/ : /^/, "");
  const doxygen = gap.lastIndexOf("/**");
  const close = gap.indexOf("*/", doxygen);
  if (doxygen >= 0 && close > 0) return briefOf(gap.slice(doxygen, close));
  const lines = gap.split("\n").slice(0, -1);
  const above = lines.slice(lines.findLastIndex((line) => !/^\s*(\/\/|\/?\*)/.test(line)) + 1);
  return briefOf(above.join("\n").trim());
}

const LONGEST_NAME = 64;
const MOST_SUGGESTED = 3;

/** A name without what differs between naming styles: `to_host` and `toHost` are both `tohost`. */
export function styleless(name: string): string {
  return name.toLowerCase().replaceAll("_", "");
}

/** How many letters must be added, dropped, changed or swapped with the next. */
function distance(a: string, b: string): number {
  const rows = [Array.from({ length: b.length + 1 }, (_, j) => j)];
  for (let i = 1; i <= a.length; i++) {
    const row = [i];
    for (let j = 1; j <= b.length; j++) {
      const isSwap = i > 1 && j > 1 && a[i - 1] === b[j - 2] && a[i - 2] === b[j - 1];
      const swapped = isSwap ? rows[i - 2][j - 2] + 1 : Infinity;
      const changed = rows[i - 1][j - 1] + Number(a[i - 1] !== b[j - 1]);
      row.push(Math.min(swapped, changed, rows[i - 1][j] + 1, row[j - 1] + 1));
    }
    rows.push(row);
  }
  return rows[a.length][b.length];
}

/** Infinity unless one is likely a slip for the other. Short names, and `row1` and `row2`, differ on purpose. */
function slips(a: string, b: string): number {
  if (a === b) return 0;
  const longer = Math.max(a.length, b.length);
  const most = longer >= 9 ? 2 : Number(longer >= 4);
  if (Math.abs(a.length - b.length) > most || a.replace(/\d/g, "") === b.replace(/\d/g, "")) return Infinity;
  const found = distance(a, b);
  return found <= most ? found : Infinity;
}

/** The known names that `name` is most likely a misspelling of. There is none, or one, or a few that are as near. */
export function nearest(name: string, known: Iterable<string>): string[] {
  if (name.length > LONGEST_NAME || styleless(name).length < 2) return [];
  const typed = styleless(name);
  const scored = [...new Set(known)]
    .filter((one) => one !== name)
    .map((one) => ({ one, score: slips(typed, styleless(one)) }))
    .filter(({ score }) => score < Infinity);
  const least = Math.min(...scored.map(({ score }) => score));
  const best = scored.filter(({ score }) => score === least).map(({ one }) => one);
  return best.length > MOST_SUGGESTED ? [] : best;
}

/** ``Did you mean `zeros`?``, or undefined for no names. */
export function didYouMean(names: string[]): string | undefined {
  return names.length > 0 ? `Did you mean ${names.map((name) => `\`${name}\``).join(" or ")}?` : undefined;
}

/** A hint goes on a line of its own, since `run --check` compares the first line of a message with the saved one. */
export function withAdvice(message: string, advice: string | undefined): string {
  return advice ? `${message}\n  ${advice}` : message;
}

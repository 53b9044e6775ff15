const BYTE_UNITS = ["KiB", "MiB", "GiB", "TiB", "PiB"];

/** `1,008`. Written by hand because the first use of Intl adds some 15 ms to start-up. */
export function formatCount(count: number | bigint): string {
  const [whole, fraction] = String(count).split(".");
  return whole.replace(/\B(?=(\d{3})+$)/g, ",") + (fraction === undefined ? "" : `.${fraction}`);
}

/** `256 B`, `7.6 MiB`, `8 GiB`. */
export function formatBytes(bytes: number): string {
  if (bytes < 1024) return `${formatCount(bytes)} B`;
  let value = bytes / 1024;
  let unit = 0;
  while (value >= 1023.95 && unit < BYTE_UNITS.length - 1) {
    value /= 1024;
    unit++;
  }
  return `${formatCount(Number(value.toFixed(1)))} ${BYTE_UNITS[unit]}`;
}

const UNIT_POWERS: Record<string, number> = { "": 0, k: 1, m: 2, g: 3, t: 4 };

/** Reads `2GiB`, `2G`, `1.5 GB` or a number of bytes. */
export function parseBytes(text: string): number | undefined {
  const match = /^(\d+(?:\.\d+)?) *(?:([kmgt])(i?))?(b?)$/i.exec(text.trim());
  if (!match) return undefined;
  const [, amount, unit = "", binary, b] = match;
  return Math.floor(Number(amount) * (b && !binary ? 1000 : 1024) ** UNIT_POWERS[unit.toLowerCase()]);
}

/** `1 launch`, `2 launches`. */
export function plural(count: number, one: string, many: string = `${one}s`): string {
  return `${formatCount(count)} ${count === 1 ? one : many}`;
}

/** `2nd`, `11th`, `1,021st`. */
export function ordinal(number: number): string {
  const suffix = Math.floor(number / 10) % 10 === 1 ? undefined : ["th", "st", "nd", "rd"][number % 10];
  return `${formatCount(number)}${suffix ?? "th"}`;
}

/** The message of anything that was thrown. */
export function messageOf(thrown: unknown): string {
  return thrown instanceof Error ? thrown.message : String(thrown);
}

/** Makes text safe inside HTML or SVG, and inside their quoted attributes. */
export function escapeMarkup(text: string): string {
  return text.replace(/[&<>"']/g, (character) => `&#${character.charCodeAt(0)};`);
}

/** A pattern that matches just this text. */
export function escapeRegExp(text: string): string {
  return text.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&");
}

/** The name that the members of a list or a map share: `tiles[…]` for `tiles[3].data`. */
export function stemOf(name: string): string {
  return name.replace(/(\[|\.get\().*/, "[…]");
}

/** `a, b and c`. */
export function joined(items: string[]): string {
  return items.length <= 1 ? items.join("") : `${items.slice(0, -1).join(", ")} and ${items.at(-1)}`;
}

/** `x`, or `tiles[…] × 150`. */
export function countedName(name: string, count: number): string {
  return count > 1 ? `${name} × ${formatCount(count)}` : name;
}

const MOST_LISTED = 24;

/** Names with commas between, cut short if there are many. */
export function listed(names: string[]): string {
  return (names.length > MOST_LISTED ? [...names.slice(0, MOST_LISTED), "…"] : names).join(", ");
}

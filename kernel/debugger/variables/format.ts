import type { Pointer, Value } from "../model.ts";

const POINTER_KEYS = new Set(["array", "offset", "address", "path"]);

export function isPointer(value: Value | undefined): value is Pointer {
  if (typeof value !== "object" || value === null || !("address" in value)) return false;
  const isShaped = typeof value.address === "bigint" && typeof value.offset === "number";
  return isShaped && Object.keys(value).every((key) => POINTER_KEYS.has(key));
}

/** A number that float32 holds exactly gets the fewest digits that tell it from the next float32. */
function formatNumber(value: number): string {
  if (Object.is(value, -0)) return "-0";
  const isShort = Number.isInteger(value) && Math.abs(value) <= 2 ** 32;
  for (let digits = 1; !isShort && digits <= 9; digits++) {
    const short = Number(value.toPrecision(digits));
    if (Math.fround(short) === value) return String(short);
  }
  return String(value);
}

function formatPointer({ array, offset, address, path }: Pointer): string {
  if (array !== undefined) return `&${path ?? `${array}[${offset}]`}`;
  return address === 0n ? "nullptr" : `0x${address.toString(16)}`;
}

/** As many items as fit, and then an ellipsis. */
function formatItems(count: number, item: (index: number, width: number) => string, width: number): string {
  let text = "";
  for (let index = 0; index < count; index++) {
    const before = index === 0 ? "" : `${text}, `;
    const room = width - before.length - (index < count - 1 ? ", …".length : 0);
    const next = item(index, room);
    if (next.length > room || (index > 0 && /^.….$/.test(next))) return `${before}…`;
    text = before + next;
  }
  return text;
}

/**
 * A value as brief text in the manner of C: `&a[12]`, `{x: 1, y: 2}`, `[0.1, ?]`. An array or a struct is cut to `width`
 * characters. `?` has no value yet.
 */
export function formatValue(value: Value, width: number = 80): string {
  if (value === null) return "?";
  if (typeof value === "number") return formatNumber(value);
  if (typeof value !== "object") return String(value);
  if (isPointer(value)) return formatPointer(value);
  if (Array.isArray(value))
    return `[${formatItems(value.length, (index, room) => formatValue(value[index], room), width - 2)}]`;
  const members = Object.entries(value);
  const member = (index: number, room: number): string => {
    const [name, inner] = members[index];
    return `${name}: ${formatValue(inner, room - name.length - 2)}`;
  };
  return `{${formatItems(members.length, member, width - 2)}}`;
}

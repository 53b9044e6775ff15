import { formatCount } from "../../support/format.ts";
import { show } from "../../support/validate.ts";

/** As JavaScript's `at` takes an index, but one that is out of range is an error. */
export function indexInto(length: number, index: number, what: string): number {
  if (Number.isInteger(index) && index >= -length && index < length) return (index + length) % length;
  throw new RangeError(`at() takes a ${what} from 0 to ${formatCount(length - 1)}, not ${show(index)}`);
}

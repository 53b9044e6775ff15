import type { AccessPattern } from "../../pictures/index.ts";
import { accessText, drawAccess, Picture, sourceOf } from "../../pictures/index.ts";

/** Which thread touches which element, for `kernel.analyze`. */
export function accessPicture(pattern: AccessPattern): Picture {
  return new Picture(sourceOf(pattern, drawAccess, accessText));
}

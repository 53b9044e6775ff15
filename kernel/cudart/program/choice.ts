import { checkOptions, show, wholeNumber } from "../../support/validate.ts";

/** Which of a program's launches to debug. With none of these, it is the first that faulted, or else the first of its own kernels. */
export interface LaunchChoice {
  /** Only the launches of the kernel with this name count. */
  kernel?: string;
  /** Only the launches at this line of the host code count. */
  line?: number;
  /** Which of those, counted from 0. The default is the first. */
  launch?: number;
}

export function readChoice(given: LaunchChoice | undefined): LaunchChoice | undefined {
  const { kernel, line, launch } = checkOptions(given, "debug", ["kernel", "line", "launch"]);
  if (kernel !== undefined && typeof kernel !== "string")
    throw new TypeError(`kernel must be a kernel's name, but is ${show(kernel)}`);
  if (line !== undefined) wholeNumber(line, "line", 1);
  if (launch !== undefined) wholeNumber(launch, "launch");
  return (kernel ?? line ?? launch) === undefined ? undefined : { kernel, line, launch };
}

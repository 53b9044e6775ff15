import type { Site } from "../code/sites.ts";

/** A C++ program ended badly, or a function of a C++ library did not return. */
export class ProgramError extends Error {}
ProgramError.prototype.name = "ProgramError";

type Cause =
  /** It called `exit`, or one of its kin that run no handlers. */
  | { exit: { runsHandlers: boolean; site: Site } }
  /** `lines` begin with what it did. With a `signal`, that is all that is known of the cause. */
  | { crash: { lines: string[]; signal?: string } };

/** Thrown where native code has stopped short of returning. `status` is as a shell would give it. */
export class Ending {
  readonly status: number;
  readonly cause: Cause;

  constructor(status: number, cause: Cause) {
    this.status = status;
    this.cause = cause;
  }

  /** `subject` is `The program`, or a library's function. */
  toError(subject: string): ProgramError {
    const { cause, status } = this;
    if ("exit" in cause) {
      const lines = [`${subject} exited with status ${status}`, ...cause.exit.site.quote];
      return new ProgramError(lines.join("\n  "));
    }
    const { lines, signal } = cause.crash;
    return new ProgramError(
      [...(signal ? [`${subject} was killed by ${signal}`] : []), ...lines].join("\n  "),
    );
  }
}

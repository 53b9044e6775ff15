import { isDeepStrictEqual } from "node:util";
import { imageOf } from "../../compiler/images/program.ts";
import { compileSource, type Program, type Source, type Target } from "../../compiler/index.ts";
import type { DeviceFacts } from "../../ledger/index.ts";
import { ObjectCode } from "./object-code.ts";
import { targetOf } from "./target.ts";

/**
 * Compiles and assembles for `device`, so that every error comes now. A device of another kind gets
 * its own compilation when the code first runs there.
 */
export function compileCode(
  device: DeviceFacts,
  source: Source,
  compile: (source: Source, target: Target) => Program = compileSource,
  base?: ObjectCode,
): ObjectCode {
  const first = targetOf(device);
  const program = compile(source, first);
  const code = new ObjectCode(
    program,
    (other) => {
      const target = targetOf(other);
      return imageOf(isDeepStrictEqual(target, first) ? program : compile(source, target), source, target);
    },
    device.ledger.session.execution.count,
    base,
  );
  code.imageFor(device);
  return code;
}

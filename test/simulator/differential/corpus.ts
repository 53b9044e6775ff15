// The corpus of ordinary kernels goes through the public API, on whichever device is current.
import * as cuda from "../../../kernel/index.ts";
import { corpus, runCase } from "../../support/corpus.ts";
import { digest } from "./recording.ts";

/** Only a kernel's own text, so that adding another to the file leaves its recording good. */
function textOf(source: string, name: string) {
  return (
    source
      .split("// launch:")
      .find((text) => text.includes(`void ${name}(`))
      ?.split("\n}")[0] ?? source
  );
}

export function corpusCases() {
  return corpus().flatMap(({ file, source, cases }) => {
    let module: cuda.Module;
    return cases.map((launch) => ({
      name: `${file} ${launch.name}, unchecked and unfused`,
      inputs: digest([textOf(source, launch.name)]),
      approximate: launch.approximate,
      run(): ArrayBufferView[] {
        // This leaves the GPU's assembler no roundings to choose.
        module ??= cuda.compile(source, { options: ["--fmad=false"] });
        return runCase(module, launch, { checks: false });
      },
    }));
  });
}

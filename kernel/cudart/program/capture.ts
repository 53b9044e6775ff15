// In a program's process: stops it at one of its launches, and hands that launch to the debugger.
import { writeFileSync } from "node:fs";
import { serialize } from "node:v8";
import { demangle, entriesOf, type HostBuild, ptxOfBuild, variablesOf } from "../../compiler/index.ts";
import { captureLaunch, type DebugBuild } from "../../debugger/index.ts";
import type { ContextResource } from "../../ledger/index.ts";
import { parsePtx } from "../../ptx/index.ts";
import { session } from "../../runtime/index.ts";
import { messageOf } from "../../support/format.ts";
import { withShownNames } from "../code/fatbin.ts";
import { glue } from "../glue/glue.ts";
import type { Launch } from "../work/launch.ts";
import { type CaptureRequest, type LaunchCount, send } from "./messages.ts";

/** Making a `device_vector` launches one of these, which is not the launch that anybody means. */
const LIBRARY_KERNEL = /^(cub|thrust)::/;

/** The symbol of a static function, or of one in an unnamed namespace, differs between two builds. */
export function debugBuildIn(build: HostBuild, symbol: string): DebugBuild | undefined {
  const texts = ptxOfBuild(build);
  const plain = (one: string): string => {
    const { name, parameters } = demangle(one);
    return JSON.stringify([name, parameters]);
  };
  const exact = texts.find((text) => text.includes(`.entry ${symbol}(`));
  const found = (exact ? [exact] : texts).flatMap((text) => {
    const ptx = withShownNames(text, build);
    const module = parsePtx(ptx);
    return entriesOf(module)
      .filter(({ name }) => (exact ? name === symbol : plain(name) === plain(symbol)))
      .map(({ name }) => ({ ptx, symbol: name, variables: variablesOf(module) }));
  });
  return found.length === 1 ? found[0] : undefined;
}

/** Counts the program's launches, up to the one that is asked for. */
export class LaunchCatcher {
  /** For each kernel and line, how often it was launched. */
  readonly #seen = new Map<string, LaunchCount>();
  readonly #request: CaptureRequest;
  #matches = 0;

  constructor(request: CaptureRequest) {
    this.#request = request;
  }

  /** The launch is about to be queued. If it is the one, the process ends here. */
  launching(launch: Launch, context: ContextResource): void {
    const { name: kernel, symbol, fatbin } = launch.function;
    const { line } = launch.site;
    const seen = this.#seen.get(`${line} ${kernel}`) ?? { kernel, line, count: 0 };
    this.#seen.set(`${line} ${kernel}`, seen);
    seen.count++;
    if (!this.#isWanted(kernel, line, session.launches + 1)) return;
    try {
      const { signature, block } = launch.function.in(context);
      const captured = captureLaunch({
        context,
        code: fatbin.load(symbol, context),
        signature,
        geometry: launch.geometry,
        args: block,
        debug: debugBuildIn(this.#request.debugBuild, symbol),
      });
      writeFileSync(this.#request.path, serialize(captured));
      send({ capture: { saved: true } });
    } catch (error) {
      send({ capture: { refused: messageOf(error) } });
    }
    glue().quit(0);
  }

  /** The program has ended without that launch. */
  missed(): void {
    send({ capture: { launches: [...this.#seen.values()] } });
  }

  #isWanted(name: string, at: number, number: number): boolean {
    const { kernel, line, launch = 0, checked } = this.#request.choice;
    const isDefault = Object.values(this.#request.choice).every((each) => each === undefined);
    if (isDefault && LIBRARY_KERNEL.test(name)) return false;
    // `sum` stands for `sum<float>` and for `math::sum` too.
    const names = [name, name.replace(/<.*>$/, "")].flatMap((one) => [one, one.replace(/^(\w+::)+/, "")]);
    if (kernel !== undefined && !names.includes(kernel)) return false;
    return (line ?? at) === at && (checked ?? number) === number && this.#matches++ === launch;
  }
}

import type { DebugProtocol } from "@vscode/debugprotocol";
import { CellSyntaxError, type SplitCell, splitCell } from "../language/index.ts";
import { SOURCE_TYPES } from "../support/runner-protocol.ts";

/** JupyterLab sends a cell with breakpoints again after each edit. */
const MOST_CHARACTERS = 16 * 2 ** 20;

/** The cells that the front end has sent to the debugger, by path. The oldest are forgotten. */
export class Sources {
  readonly #texts = new Map<string, string>();
  #characters = 0;

  add(path: string, code: string): void {
    this.#remove(path);
    for (const oldest of this.#texts.keys()) {
      if (this.#characters + code.length <= MOST_CHARACTERS) break;
      this.#remove(oldest);
    }
    this.#texts.set(path, code);
    this.#characters += code.length;
  }

  contentOf(path: string): DebugProtocol.SourceResponse["body"] | undefined {
    const content = this.#texts.get(path);
    if (content === undefined) return undefined;
    return { content, mimeType: SOURCE_TYPES[this.#split(path)?.language ?? "text"] };
  }

  /** Why no breakpoint in this cell can stop it, if that is so. */
  whyNoStop(path: string): string | undefined {
    const cell = this.#split(path);
    if (cell?.language === "text") return "Breakpoints stop only TypeScript and kernels.";
    const isNative = cell?.cellMagics.some(({ name, args }) => name === "cuda" && /--native\b/.test(args));
    return isNative ? "Breakpoints do not stop a program that runs on NVIDIA's own runtime." : undefined;
  }

  #split(path: string): SplitCell | undefined {
    try {
      return splitCell(this.#texts.get(path) ?? "");
    } catch (error) {
      if (!(error instanceof CellSyntaxError)) throw error;
      return undefined;
    }
  }

  #remove(path: string): void {
    this.#characters -= this.#texts.get(path)?.length ?? 0;
    this.#texts.delete(path);
  }
}

import type { IOutput } from "@jupyterlab/nbformat";
import { bundleSize, displayId, type Json, OutputRecorder } from "../protocol/index.ts";
import { formatBytes, formatCount } from "../support/format.ts";

/** A widget's outputs are sent whole, and laid out anew, with each change. */
const MOST = { outputs: 200, characters: 200_000, displayBytes: 64 * 2 ** 20 };
const CUT =
  `\nOutput was cut here: controls show at most ${MOST.outputs} outputs, ${formatCount(MOST.characters)} characters ` +
  `and ${formatBytes(MOST.displayBytes)} of displays.\n`;

/** A slow function's output is shown before it ends, this often and at about this rate. */
const PREVIEW = { ms: 300, bytesPerMs: 4000 };

/** Gathers output for an Output widget, in place of a cell. */
export class Capture {
  readonly #outputs: IOutput[] = [];
  readonly #recorder = new OutputRecorder();
  readonly #displays = new Set<unknown>();
  readonly #preview: (outputs: IOutput[]) => void;
  #used = { outputs: 0, characters: 0, displayBytes: 0 };
  #isCut = false;
  #timer: NodeJS.Timeout | undefined;

  constructor(preview: (outputs: IOutput[]) => void) {
    this.#preview = preview;
  }

  /** False for a message that is not this widget's, such as the update of a display elsewhere. */
  take(type: string, content: Json): boolean {
    if (type.startsWith("comm_")) return false;
    if (type === "update_display_data" && !this.#displays.has(displayId(content))) return false;
    if (type === "clear_output") {
      this.#used = { outputs: 0, characters: 0, displayBytes: 0 };
      this.#isCut = false;
      this.#displays.clear();
    }
    if (this.#isCut && type !== "update_display_data") return true;
    if (type === "stream") this.#addText(content);
    else if (type === "display_data") this.#addDisplay(content);
    else this.#recorder.record(this.#outputs, type, content);
    const delay = PREVIEW.ms + this.#used.displayBytes / PREVIEW.bytesPerMs;
    this.#timer ??= setTimeout(() => this.flush(), delay);
    return true;
  }

  /** Shows what has come since the last preview. */
  flush(): void {
    if (this.#timer) this.#preview(this.outputs());
  }

  /** Those so far. No preview of them follows. */
  outputs(): IOutput[] {
    clearTimeout(this.#timer);
    this.#timer = undefined;
    return this.#outputs.map((output) => ({ ...output }));
  }

  #addText({ name, text }: Json): void {
    const room = MOST.characters - this.#used.characters;
    const before = this.#outputs.length;
    this.#recorder.record(this.#outputs, "stream", { name, text: (text as string).slice(0, room) });
    this.#used.characters += (text as string).length;
    if (this.#outputs.length > before) this.#used.outputs++;
    if (this.#used.characters > MOST.characters || this.#used.outputs > MOST.outputs) this.#cut();
  }

  #addDisplay(content: Json): void {
    this.#used.displayBytes += bundleSize(content.data as Json);
    if (++this.#used.outputs > MOST.outputs || this.#used.displayBytes > MOST.displayBytes) this.#cut();
    else {
      this.#displays.add(displayId(content));
      this.#recorder.record(this.#outputs, "display_data", content);
    }
  }

  #cut(): void {
    this.#isCut = true;
    this.#recorder.record(this.#outputs, "stream", { name: "stderr", text: CUT });
  }
}

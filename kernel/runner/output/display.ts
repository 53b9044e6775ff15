import { types } from "node:util";
import type { MimeBundle } from "../../support/mime.ts";
import { loadCuda } from "../device/load.ts";
import type {
  AnimationOptions,
  Display,
  DisplayHandle,
  Frames,
  ImageArray,
  ImageOptions,
  ProgressHandle,
} from "../globals.ts";
import { base64Of, send } from "../process/pipes.ts";
import { interact } from "../widgets/interact.ts";
import type { Panel } from "../widgets/panel.ts";
import { withControls } from "../widgets/showing.ts";
import { abridged, bundleOf, describeValue, displayedBundle } from "./bundle.ts";
import { ProgressBar } from "./progress.ts";
import { asHandle, show } from "./publish.ts";

const PNG_SIGNATURE = Buffer.from([0x89, 0x50, 0x4e, 0x47, 0x0d, 0x0a, 0x1a, 0x0a]);
const PNG_HEADER_BYTES = 24;

function anything(value: unknown): DisplayHandle {
  let panel: Panel | undefined;
  return show(value, (next) => {
    const bundle = displayedBundle(next);
    panel?.close();
    const shown = withControls(next, bundle);
    panel = shown.panel;
    return shown.bundle;
  });
}

function markup(name: "html" | "markdown"): (text: string) => MimeBundle {
  return (text) => {
    if (typeof text !== "string")
      throw new TypeError(`display.${name} takes a string, not ${describeValue(text)}`);
    return { [`text/${name}`]: text, "text/plain": abridged(text) };
  };
}

function png(file: Uint8Array | ArrayBuffer): MimeBundle {
  if (!types.isUint8Array(file) && !types.isAnyArrayBuffer(file)) {
    throw new TypeError("display.png takes the bytes of a PNG file, as a Uint8Array or an ArrayBuffer");
  }
  const bytes = types.isUint8Array(file)
    ? Buffer.from(file.buffer, file.byteOffset, file.length)
    : Buffer.from(file);
  if (bytes.length < PNG_HEADER_BYTES || !bytes.subarray(0, PNG_SIGNATURE.length).equals(PNG_SIGNATURE)) {
    throw new TypeError("display.png was given bytes that are not a PNG file. For pixels, use display.image");
  }
  const size = `${bytes.readUInt32BE(16)} × ${bytes.readUInt32BE(20)}`;
  return { "image/png": base64Of(bytes), "text/plain": `PNG image, ${size}` };
}

/** `arrays.forEach(display.image)` gives it an index and the list, which are no options. */
function image(array: ImageArray, given?: ImageOptions, list?: unknown): DisplayHandle<ImageArray> {
  const options = list === undefined ? given : undefined;
  return show(array, (next) => bundleOf(loadCuda().imageOf(next, options)));
}

function progress(total: number, firstLabel: string = ""): ProgressHandle {
  if (!Number.isFinite(total) || total < 0) {
    throw new RangeError(`display.progress takes a total of 0 or more, not ${describeValue(total)}`);
  }
  let label = firstLabel;
  const bar = new ProgressBar({ done: 0, total, label });
  return asHandle({
    update(done: number, nextLabel: string = label): void {
      if (!Number.isFinite(done))
        throw new TypeError(`A progress bar takes a number, not ${describeValue(done)}`);
      label = nextLabel;
      bar.set({ done, total, label });
    },
  });
}

export const display: Display = Object.assign((value: unknown) => anything(value), {
  html: (html: string) => show(html, markup("html")),
  markdown: (markdown: string) => show(markdown, markup("markdown")),
  png: (bytes: Uint8Array | ArrayBuffer) => show(bytes, png),
  image,
  animation: (frames: Frames, options?: AnimationOptions) =>
    show(frames, (next) => bundleOf(loadCuda().animationOf(next, options))),
  progress,
  interact,
  clear({ wait = false }: { wait?: boolean } = {}): void {
    send({ type: "publish", kind: "clear_output", content: { wait } });
  },
});

import type { IRenderMime } from "@jupyterlab/rendermime";
import { Widget } from "@lumino/widgets";
import type { StoredMap } from "../../../kernel/pictures/map/inventory.ts";
import { MAP_MEDIA_TYPE } from "../../../kernel/pictures/map/model.ts";
import { DRAWING_MEDIA_TYPE, type StoredDrawing } from "../../../kernel/pictures/scene.ts";
import { element } from "./dom.ts";
import { DrawingView } from "./drawing-view.ts";
import type { Feed } from "./feed.ts";
import { MapView } from "./map-view.ts";
import { themeChanged } from "./theme.ts";

interface View {
  readonly node: HTMLElement;
  draw(): void;
  fitTo(width: number): void;
  offerCells?(): void;
}

type Data = IRenderMime.IMimeModel["data"];

/** Throws if the data cannot be drawn. */
function viewOf(data: Data, { mimeType, sanitizer }: IRenderMime.IRendererOptions, feed: Feed): View {
  const stored = data[mimeType] as unknown as StoredMap | StoredDrawing;
  if (stored.version !== 1) throw new RangeError("The picture is of a later format");
  if (mimeType === MAP_MEDIA_TYPE) return new MapView(stored as StoredMap, feed);
  const html = typeof data["text/html"] === "string" ? sanitizer.sanitize(data["text/html"]) : undefined;
  return new DrawingView(stored as StoredDrawing, String(data["text/plain"] ?? ""), html);
}

function stillPicture(data: Data): HTMLElement {
  const text = String(data["text/plain"] ?? "");
  if (typeof data["image/png"] !== "string") return element("pre", "", text);
  return Object.assign(element("img", "wb-still"), {
    src: `data:image/png;base64,${data["image/png"]}`,
    alt: text,
  });
}

class PictureRenderer extends Widget implements IRenderMime.IRenderer {
  #view: View | undefined;
  readonly #options: IRenderMime.IRendererOptions;
  readonly #feed: Feed;
  // Drawing changes the height, which an observer may not do in the frame in which it is called.
  readonly #size = new ResizeObserver(() => requestAnimationFrame(() => this.#place()));

  constructor(options: IRenderMime.IRendererOptions, feed: Feed) {
    super();
    this.#options = options;
    this.#feed = feed;
    this.addClass("wb-output");
    this.#size.observe(this.node);
    themeChanged.connect(() => this.#view?.draw(), this);
    feed.changed.connect(() => this.#view?.offerCells?.(), this);
  }

  async renderModel({ data }: IRenderMime.IMimeModel): Promise<void> {
    try {
      this.#view = viewOf(data, this.#options, this.#feed);
    } catch {
      // A notebook may come from a later release, or have been edited.
      this.#view = undefined;
    }
    this.node.replaceChildren(this.#view?.node ?? stillPicture(data));
    this.#place();
  }

  override dispose(): void {
    this.#size.disconnect();
    super.dispose();
  }

  #place(): void {
    this.#view?.fitTo(this.node.clientWidth);
    this.#view?.offerCells?.();
  }
}

/** Safe in an untrusted notebook: a picture is data, and any HTML beside it is sanitized. */
export function pictureRendererFactory(feed: Feed): IRenderMime.IRendererFactory {
  return {
    safe: true,
    mimeTypes: [MAP_MEDIA_TYPE, DRAWING_MEDIA_TYPE],
    defaultRank: 10,
    createRenderer: (options) => new PictureRenderer(options, feed),
  };
}

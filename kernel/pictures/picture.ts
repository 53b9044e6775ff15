import { type Displayable, displaySymbol, type MimeBundle, metadataSymbol } from "../support/mime.ts";
import { once } from "../support/once.ts";
import { type Raster, rasterize } from "./rasterize.ts";
import { DRAWING_MEDIA_TYPE, type Scene, storedForm } from "./scene.ts";

export interface PictureSource {
  draw(): Raster;
  text(): string;
  /** Further entries of the display bundle, by media type. */
  extras?(): Record<string, unknown>;
}

/** A picture of how things stood when it was made. In a notebook it shows as a PNG. */
export class Picture implements Displayable {
  readonly #source: PictureSource;

  constructor(source: PictureSource) {
    this.#source = source;
  }

  /** The bytes of a PNG file. */
  png(): Uint8Array {
    return this.#source.draw().png;
  }

  /** The same facts as text. */
  toString(): string {
    return this.#source.text();
  }

  [displaySymbol](): MimeBundle {
    const { png, width } = this.#source.draw();
    return {
      "text/plain": this.toString(),
      "image/png": png.toString("base64"),
      ...this.#source.extras?.(),
      [metadataSymbol]: { "image/png": { width } },
    };
  }

  [Symbol.for("nodejs.util.inspect.custom")](): string {
    return this.toString();
  }
}

/** The source of a picture that draws a model and describes it. In JupyterLab it follows the theme. */
export function sourceOf<Model>(
  model: Model,
  draw: (model: Model) => Scene,
  text: (model: Model) => string,
): PictureSource {
  const scene = once(() => draw(model));
  return {
    draw: () => rasterize(scene()),
    text: () => text(model),
    extras: () => ({ [DRAWING_MEDIA_TYPE]: storedForm(scene()) }),
  };
}

/** The source of a picture that is drawn already, because its model is large or may change. */
export function drawnSource(scene: Scene, text: string): PictureSource {
  return sourceOf(
    scene,
    (drawn) => drawn,
    () => text,
  );
}

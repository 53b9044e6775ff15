import type { Colormap } from "../pictures/index.ts";

/** Something on show, which can be changed in place, from later cells too. */
export interface DisplayHandle<Value = unknown> {
  /** Replaces what is shown. */
  update(value: Value): void;
}

export interface ProgressHandle {
  /** Moves the bar to `done` of the total. Cheap enough to call on every turn of a loop. */
  update(done: number, label?: string): void;
}

/** What `display.image` takes: a device or pinned array of `[height, width]` or `[height, width, channels]`. */
export interface ImageArray {
  readonly shape: readonly number[];
}

/** A list or generator of arrays of `[height, width]` or `[height, width, channels]`, or one array that holds them all. */
export type Frames = ImageArray | Iterable<unknown>;

export interface ImageOptions {
  /** The value at the low end of the colours. */
  min?: number;
  /** The value at the high end of the colours. */
  max?: number;
  /** For one channel, as in `cuda.heatmap`: `"viridis"`, `"magma"`, `"gray"`, `"RdBu"`… */
  colormap?: Colormap;
  /** How many pixels wide and high each element is shown. */
  scale?: number;
}

/** By default, the colours span the values of all frames, and a frame fills about 512 pixels. */
export interface AnimationOptions extends ImageOptions {
  /** Frames a second, from 0.1 to 60. 12 by default. */
  fps?: number;
  /** That of a frame, for flat arrays. */
  shape?: readonly number[];
}

/** A slider of `display.interact`. */
export interface Slider {
  min: number;
  max: number;
  /** By default 1 between whole numbers, and otherwise, or from 0 to 1, a hundredth of the range. */
  step?: number;
  /** Where it starts. By default, at `min`. */
  value?: number;
}

/** By name: a slider, a list of choices for a menu, or `true` or `false` for a checkbox. */
export type Controls = Readonly<Record<string, Slider | readonly unknown[] | boolean>>;

/** What each control is set to. */
export type ValuesOf<Given extends Controls> = {
  -readonly [Name in keyof Given]: Given[Name] extends readonly (infer Choice)[]
    ? Choice
    : Given[Name] extends boolean
      ? boolean
      : number;
};

/** The type of the global `display`. */
export interface Display {
  /** Shows a value as a cell's result would show. */
  (value: unknown): DisplayHandle;
  /** Shows HTML. */
  html(html: string): DisplayHandle<string>;
  /** Shows Markdown. */
  markdown(markdown: string): DisplayHandle<string>;
  /** Shows the bytes of a PNG file. */
  png(bytes: Uint8Array | ArrayBuffer): DisplayHandle<Uint8Array | ArrayBuffer>;
  /** Shows an array of `[height, width]` or `[height, width, channels]` as an image. */
  image(array: ImageArray, options?: ImageOptions): DisplayHandle<ImageArray>;
  /**
   * Shows arrays as an animation that loops, also in a saved notebook. Each frame is copied as it comes, so a
   * generator can yield the same array after each step.
   */
  animation(frames: Frames, options?: AnimationOptions): DisplayHandle<Frames>;
  /** Shows a progress bar that runs from 0 to `total`. */
  progress(total: number, label?: string): ProgressHandle;
  /**
   * Shows sliders, menus and checkboxes, and below them what `fn` displays, prints or returns. Each change calls it
   * again. A saved notebook keeps the result for the initial values.
   *
   * `display.interact({ steps: { min: 1, max: 100 }, mode: ["a", "b"], wrap: true }, ({ steps, mode, wrap }) => …)`
   */
  interact<const Given extends Controls>(controls: Given, fn: (values: ValuesOf<Given>) => unknown): void;
  /** Clears the cell's output. With `wait`, not until there is new output, which avoids flicker. */
  clear(options?: { wait?: boolean }): void;
}

/** The type of the global `prompt`: asks for a line of text, and waits for it. */
export type Prompt = (message?: string, options?: string | { password?: boolean }) => string;

// An output with controls is a widget, which lives only as long as its Jupyter kernel. JupyterLab would then show an
// error in its place. This shows the output's saved result until the widget appears, and again once it has gone.
import type { IRenderMime, IRenderMimeRegistry } from "@jupyterlab/rendermime";
import { Panel, type Widget } from "@lumino/widgets";
import {
  CONTROLS_MEDIA_TYPE,
  type StoredControls,
  WIDGET_MEDIA_TYPE,
} from "../../../kernel/support/controls.ts";
import { element } from "./dom.ts";

const NO_WIDGETS =
  "For the controls, add jupyterlab_widgets to this JupyterLab, or start it with warpbook lab.";

/** Each notebook has a registry of its own, which knows its widgets. */
function registryAround(widget: Widget | null): IRenderMimeRegistry | undefined {
  if (!widget) return undefined;
  return (widget as { rendermime?: IRenderMimeRegistry }).rendermime ?? registryAround(widget.parent);
}

class ControlsRenderer extends Panel implements IRenderMime.IRenderer {
  #live: Widget | undefined;

  async renderModel(model: IRenderMime.IMimeModel): Promise<void> {
    // An output area gives a renderer its place only after it has asked it to render.
    await Promise.resolve();
    const { parent } = this;
    const registry = registryAround(parent);
    if (!registry || !(parent instanceof Panel)) return;
    for (const earlier of [this.#live, ...this.widgets]) earlier?.dispose();
    this.addClass("wb-saved");

    const { [WIDGET_MEDIA_TYPE]: _, [CONTROLS_MEDIA_TYPE]: stored, ...saved } = model.data;
    const { first } = Object(stored) as StoredControls;
    const still = registry.createRenderer(registry.preferredMimeType(saved, "any") ?? "text/plain");
    this.addWidget(still);
    if (registry.getFactory(WIDGET_MEDIA_TYPE)) {
      const live = registry.createRenderer(WIDGET_MEDIA_TYPE);
      for (const name of ["jp-OutputArea-output", "wb-live", ...(first ? [] : ["wb-blank"])])
        live.addClass(name);
      // Beside this one and not inside it, where the widget manager of a page that is loading would not find it.
      parent.insertWidget(parent.widgets.indexOf(this), live);
      this.#live = live;
      void live.renderModel(model);
    } else if (first && !this.node.querySelector(".wb-hint")) {
      this.node.append(element("div", "wb-hint", NO_WIDGETS));
    }
    await still.renderModel(model);
  }
}

/** It comes before the widget manager's, whose rank is -10. An untrusted notebook uses neither. */
export const controlsRendererFactory: IRenderMime.IRendererFactory = {
  safe: false,
  mimeTypes: [CONTROLS_MEDIA_TYPE],
  defaultRank: -20,
  createRenderer: () => new ControlsRenderer(),
};

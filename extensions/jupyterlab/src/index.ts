import { ILayoutRestorer, type JupyterFrontEnd, type JupyterFrontEndPlugin } from "@jupyterlab/application";
import { EditorExtensionRegistry, IEditorExtensionRegistry } from "@jupyterlab/codemirror";
import { IRenderMimeRegistry } from "@jupyterlab/rendermime";
import { IStatusBar } from "@jupyterlab/statusbar";
import { Feed } from "./feed.ts";
import { cudaHighlighting } from "./highlight.ts";
import { MemoryPanel } from "./panel.ts";
import { pictureRendererFactory } from "./renderer.ts";
import { DeviceStatus } from "./status.ts";
import { controlsRendererFactory } from "./widget-output.ts";

const memoryPlugin: JupyterFrontEndPlugin<void> = {
  id: "warpbook-jupyterlab:panel",
  description:
    "Shows the device, contexts and allocations of the notebook or console in front, and draws pictures.",
  autoStart: true,
  requires: [IRenderMimeRegistry],
  optional: [IStatusBar, ILayoutRestorer],
  activate(
    app: JupyterFrontEnd,
    registry: IRenderMimeRegistry,
    statusBar: IStatusBar | null,
    restorer: ILayoutRestorer | null,
  ): void {
    const feed = new Feed(app.shell);
    void app.restored.then(() => feed.follow());
    registry.addFactory(pictureRendererFactory(feed));
    registry.addFactory(controlsRendererFactory);
    const panel = new MemoryPanel(feed);
    app.shell.add(panel, "right", { rank: 50 });
    restorer?.add(panel, panel.id);
    statusBar?.registerStatusItem("warpbook-jupyterlab:device", {
      item: new DeviceStatus(feed, () => app.shell.activateById(panel.id)),
      align: "left",
      rank: 2,
      // It stays when the bar is narrow: nobody should take a simulated device for a real one.
      priority: 10,
      isActive: () => feed.front?.state !== undefined,
      activeStateChanged: feed.changed,
    });
  },
};

const highlightPlugin: JupyterFrontEndPlugin<void> = {
  id: "warpbook-jupyterlab:highlight",
  description: "Highlights %%cuda cells as CUDA C++.",
  autoStart: true,
  requires: [IEditorExtensionRegistry],
  activate(_: JupyterFrontEnd, registry: IEditorExtensionRegistry): void {
    registry.addExtension({
      name: "warpbook-cuda",
      factory: ({ inline, model }) =>
        inline
          ? EditorExtensionRegistry.createImmutableExtension(cudaHighlighting(model.sharedModel.getSource()))
          : null,
    });
  },
};

export default [memoryPlugin, highlightPlugin];

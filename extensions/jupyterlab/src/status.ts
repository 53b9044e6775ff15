import { Widget } from "@lumino/widgets";
import { bareName } from "../../../kernel/pictures/map/words.ts";
import { button, simulatedTag } from "./dom.ts";
import type { Feed } from "./feed.ts";

/** The device in the status bar. */
export class DeviceStatus extends Widget {
  constructor(feed: Feed, showPanel: () => void) {
    super();
    this.addClass("wb-status");
    const item = button("jp-StatusBar-TextItem", showPanel);
    this.node.append(item);
    feed.changed.connect(() => {
      const { front } = feed;
      if (!front?.state) return item.replaceChildren();
      const { device, choice, poisoned } = front.state;
      const simulated = device?.simulated ?? choice.startsWith("sim");
      const name = device ? bareName(device) : `${choice}, not opened yet`;
      item.replaceChildren(
        `CUDA: ${name}${poisoned ? " (lost)" : ""}`,
        ...(simulated ? [simulatedTag()] : []),
      );
      item.title = `Show the CUDA memory of ${front.host.title.label}`;
    });
  }
}

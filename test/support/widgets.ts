// A front end's side of the widget protocol, for the client of client.ts.
import { WIDGET_MEDIA_TYPE } from "../../kernel/support/controls.ts";

/** The widgets that are open, by id, with their states as all the messages so far leave them. */
export function widgetStates(client) {
  const states = new Map();
  for (const { header, content } of client.broadcasts) {
    const { comm_id: id, data } = content;
    if (header.msg_type === "comm_open") states.set(id, { ...data.state });
    else if (header.msg_type === "comm_close") states.delete(id);
    else if (header.msg_type === "comm_msg" && states.has(id)) Object.assign(states.get(id), data.state);
  }
  return states;
}

export function textsOf(outputs) {
  return outputs.map(
    ({ text, data, ename, evalue }) => text ?? data?.["text/plain"] ?? `${ename}: ${evalue}`,
  );
}

/** The controls that a cell showed first. A control goes by its label. */
export class Controls {
  constructor(cell) {
    this.client = cell.client;
    this.cell = cell;
    const shown = cell.messages.find(({ content }) => content.data?.[WIDGET_MEDIA_TYPE]);
    const states = widgetStates(this.client);
    const inside = (id) => (states.get(id).children ?? []).map((child) => child.replace("IPY_MODEL_", ""));
    const rows = inside(shown.content.data[WIDGET_MEDIA_TYPE].model_id);
    this.result = rows.pop();
    this.ids = Object.fromEntries(
      rows.flatMap(inside).map((id) => [states.get(id).description ?? "label", id]),
    );
  }

  state(label) {
    return widgetStates(this.client).get(this.ids[label]);
  }

  get outputs() {
    return widgetStates(this.client).get(this.result)?.outputs;
  }

  get texts() {
    return textsOf(this.outputs);
  }

  send(label, data) {
    return this.client.send("comm_msg", { comm_id: this.ids[label], data });
  }

  /** Gives the exchange at once. A menu takes an index. */
  move(label, value) {
    const field = this.state(label)._model_name === "DropdownModel" ? "index" : "value";
    return this.send(label, { method: "update", state: { [field]: value }, buffer_paths: [] });
  }

  /** Gives the texts of the result. */
  async set(label, value) {
    await this.move(label, value).done;
    return this.texts;
  }

  async click(label) {
    await this.send(label, { method: "custom", content: { event: "click" } }).done;
    return this.texts;
  }
}

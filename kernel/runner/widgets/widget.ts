// The kernel's side of Jupyter's widget protocol, version 2.1, with the models of ipywidgets 8.
import { isDeepStrictEqual } from "node:util";
import type { Json } from "../../protocol/index.ts";
import { type Comm, type CommListener, type CommMessage, openComm } from "../comms/comms.ts";
import { newId } from "../output/publish.ts";

const MODULES = {
  base: { name: "@jupyter-widgets/base", version: "2.0.0" },
  controls: { name: "@jupyter-widgets/controls", version: "2.0.0" },
  output: { name: "@jupyter-widgets/output", version: "1.0.0" },
};

type Module = keyof typeof MODULES;

/** Any other model is in `controls`, and so is its view, which has the same name. */
const IRREGULAR: Record<string, { module: Module; view: string; viewModule: Module }> = {
  Layout: { module: "base", view: "Layout", viewModule: "base" },
  Output: { module: "output", view: "Output", viewModule: "output" },
  DescriptionStyle: { module: "controls", view: "Style", viewModule: "base" },
  BoundedIntText: { module: "controls", view: "IntText", viewModule: "controls" },
};

function identityOf(model: string): Json {
  const { module = "controls", view = model, viewModule = "controls" } = IRREGULAR[model] ?? {};
  return {
    _model_name: `${model}Model`,
    _model_module: MODULES[module].name,
    _model_module_version: MODULES[module].version,
    _view_name: `${view}View`,
    _view_module: MODULES[viewModule].name,
    _view_module_version: MODULES[viewModule].version,
  };
}

const open = new Set<Widget>();

export class Widget {
  readonly id = newId();
  readonly state: Json;
  readonly #comm: Comm;

  /** `model` is a name such as "IntSlider". */
  constructor(model: string, state: Json, listener: CommListener = {}) {
    this.state = { ...identityOf(model), ...state };
    const opening = { data: { state: this.state, buffer_paths: [] }, metadata: { version: "2.1.0" } };
    this.#comm = openComm(this.id, "jupyter.widget", opening, {
      onMessage: (message: CommMessage) => {
        if (message.data.method === "request_state") this.send(this.state);
        return listener.onMessage?.(message);
      },
      onClose: () => {
        open.delete(this);
        listener.onClose?.();
      },
    });
    open.add(this);
  }

  /** How another widget's state names this one. */
  get reference(): string {
    return `IPY_MODEL_${this.id}`;
  }

  /** An `echo_update` tells every page of what one of them changed. */
  send(state: Json, method: "update" | "echo_update" = "update"): void {
    this.#comm.send({ method, state, buffer_paths: [] });
    Object.assign(this.state, state);
  }

  /** Sends only what differs: a slider that is being dragged would jump back to a value that it has left. */
  change(state: Json): void {
    const changes = Object.entries(state).filter(
      ([key, value]) => !isDeepStrictEqual(this.state[key], value),
    );
    if (changes.length > 0) this.send(Object.fromEntries(changes));
  }

  close(): void {
    open.delete(this);
    this.#comm.close();
  }
}

/** The answer to `request_states`, from which a page that has just loaded builds every widget. */
export function allStates(): Json {
  const states = [...open].map(({ id, state }) => [
    id,
    {
      model_name: state._model_name,
      model_module: state._model_module,
      model_module_version: state._model_module_version,
      state,
    },
  ]);
  return { method: "update_states", states: Object.fromEntries(states), buffer_paths: [] };
}

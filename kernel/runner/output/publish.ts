import type { Json } from "../../protocol/index.ts";
import { type AsideKind, aside, type MimeBundle, metadataSymbol } from "../../support/mime.ts";
import type { DisplayHandle } from "../globals.ts";
import { send } from "../process/pipes.ts";

type BundleMessage = "display_data" | "update_display_data" | "execute_result";

/** Front ends keep the displays of earlier runners, whose ids must not be met again. */
const ID_PREFIX = `${Date.now().toString(36)}${Math.random().toString(36).slice(2)}`;

let ids = 0;
const handles = new WeakSet<object>();

/** For a display or a comm. */
export function newId(): string {
  return `${ID_PREFIX}-${++ids}`;
}

export function publishBundle(kind: BundleMessage, data: MimeBundle, rest: Json = { transient: {} }): void {
  send({ type: "publish", kind, content: { data, metadata: data[metadataSymbol] ?? {}, ...rest } });
}

/** Shows a line from Warpbook itself. */
export function publishAside(kind: AsideKind, text: string): void {
  publishBundle("display_data", aside(kind, text));
}

/** Shows a value so that it can be replaced later. */
export function show<Value>(value: Value, render: (value: Value) => MimeBundle): DisplayHandle<Value> {
  const rest = { transient: { display_id: newId() } };
  publishBundle("display_data", render(value), rest);
  return asHandle({ update: (next: Value) => publishBundle("update_display_data", render(next), rest) });
}

export function asHandle<Handle extends object>(handle: Handle): Handle {
  handles.add(handle);
  return handle;
}

/** A cell that ends with a call of `display` has shown its value already. */
export function isDisplayHandle(value: unknown): boolean {
  return handles.has(value as object);
}

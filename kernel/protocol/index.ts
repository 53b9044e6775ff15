export { type Connection, ConnectionError, endpoint, readConnectionFile } from "./connection.ts";
export { field } from "./fields.ts";
export type { CommType, ExecuteOutcome, ExecuteRequest, Interpreter } from "./interpreter.ts";
export { log } from "./log.ts";
export { Outlet, type StreamName } from "./outlet.ts";
export { bundleSize, displayId, OutputRecorder } from "./outputs.ts";
export { Server } from "./server.ts";
export { supportedEncryption } from "./sockets.ts";
export { isJsonObject, type Json, type Message, Session } from "./wire.ts";

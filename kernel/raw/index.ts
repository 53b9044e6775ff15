export { type Attributes, rawCalls } from "./driver.ts";
export { deviceRange, hostRange, pointer } from "./lookup.ts";

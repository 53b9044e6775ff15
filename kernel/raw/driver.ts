import { CU, DEVICE_ATTRIBUTES, type DeviceAttributeName, type DriverCalls } from "../driver/index.ts";
import { contextCalls } from "./contexts.ts";
import { copyCalls } from "./copies.ts";
import { memoryCalls } from "./memory.ts";
import { moduleCalls } from "./modules.ts";
import { queryCalls } from "./queries.ts";
import { streamCalls } from "./streams.ts";
import { textureCalls } from "./textures.ts";

export type Attributes = { readonly [Name in DeviceAttributeName as `CU_DEVICE_ATTRIBUTE_${Name}`]: number };

const attributes = Object.entries(DEVICE_ATTRIBUTES).map(([name, id]) => [`CU_DEVICE_ATTRIBUTE_${name}`, id]);

/** The driver's calls and constants, under their C names. */
export const rawCalls: DriverCalls & typeof CU & Attributes = {
  ...CU,
  ...(Object.fromEntries(attributes) as Attributes),
  ...queryCalls,
  ...contextCalls,
  ...memoryCalls,
  ...copyCalls,
  ...moduleCalls,
  ...streamCalls,
  ...textureCalls,
};

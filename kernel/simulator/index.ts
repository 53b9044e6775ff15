export { createSimulator, enableHostPointers } from "./driver.ts";
export { CAPACITY_BYTES } from "./memory/space.ts";
export type { LaunchProgress, SimulatorOptions } from "./options.ts";
export { loadProfile, PROFILES, parseProfile } from "./profiles/load.ts";
export { type DeviceProfile, profileOf } from "./profiles/profile.ts";
export { type SampledLaunch, Sampler, type Window } from "./sampler.ts";

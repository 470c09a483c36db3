export { gridOf } from "./grid.js";
export { DeviceRun, evaluateOnDevices, type DeviceOptions } from "./run.js";
export type { Traffic } from "./traffic.js";

// All that pictures use of d3. scripts/bundle.js builds this file apart, for d3.ts to load.
export { nice, range, ticks } from "d3-array";
export { scaleLinear, scaleLog } from "d3-scale";
export {
  interpolateBlues,
  interpolateCividis,
  interpolateGreens,
  interpolateGreys,
  interpolateInferno,
  interpolateMagma,
  interpolatePiYG,
  interpolatePlasma,
  interpolateRdBu,
  interpolateReds,
  interpolateSpectral,
  interpolateTurbo,
  interpolateViridis,
} from "d3-scale-chromatic";

export { drawAccess } from "./access/draw.ts";
export { accessText } from "./access/words.ts";
export { encodeAnimation } from "./animation.ts";
export {
  COLORMAPS,
  type Colormap,
  type ColourOptions,
  type ColourScale,
  colourScale,
  fractionOf,
  paint,
} from "./colormaps.ts";
export { drawHeatmap, heatmapText, reduceMatrix } from "./heatmap.ts";
export { decodeImage } from "./images/decode.ts";
export { type Channels, enlarged, MAX_PIXELS, type Pixels, withChannels } from "./images/pixels.ts";
export { encodePng } from "./images/png.ts";
export { byAddress, byName } from "./map/bound.ts";
export { wholeMap } from "./map/build.ts";
export { blockUsageOf } from "./map/driver-blocks.ts";
export { countAllocations, type MapModel } from "./map/model.ts";
export { narrow } from "./map/narrow.ts";
export { mapPicture } from "./map/picture.ts";
export { drawMismatches } from "./mismatches/draw.ts";
export { reduceMismatches } from "./mismatches/model.ts";
export { mismatchText } from "./mismatches/words.ts";
export type {
  AccessPattern,
  AccessSite,
  Allocation,
  ContextSummary,
  DeviceUsage,
  DriverCall,
  History,
  Life,
  MemoryKind,
  MemoryState,
  Overrun,
  TraceState,
} from "./models.ts";
export { formatNumber, tickLabels } from "./numbers.ts";
export { drawOrigins } from "./origins/draw.ts";
export type { MarkedArray, Origins } from "./origins/model.ts";
export { originsText } from "./origins/words.ts";
export { DARK } from "./palette.ts";
export type { MapAnswer, MapQuestion, PanelState } from "./panel.ts";
export { drawnSource, Picture, type PictureSource, sourceOf } from "./picture.ts";
export { type Bins, binChart, binsOf, binsText } from "./plot/bins.ts";
export { CHART_KINDS, type Chart, MAX_NAMED_BARS, type Series, seriesOf } from "./plot/chart.ts";
export { drawChart } from "./plot/draw.ts";
export { chartText, notesOn, pointsText } from "./plot/words.ts";
export { type ReleaseChart, type ReleaseItem, releaseChart } from "./release/chart.ts";
export { drawRelease } from "./release/draw.ts";
export { formatMs, type ReleaseStory, releaseText } from "./release/words.ts";
export { extentOf } from "./scales.ts";
export { DRAWING_MEDIA_TYPE } from "./scene.ts";
export { drawStepper } from "./stepper/draw.ts";
export type { ArrayExcerpt, CodeLine, StepperModel, StepSummary, WarpModel } from "./stepper/model.ts";
export { drawWarp } from "./stepper/warp.ts";
export { stepperText, warpText } from "./stepper/words.ts";
export { toSvg } from "./svg.ts";
export { dotted, printable, shorten, table } from "./text.ts";
export { drawTimeline } from "./timeline/draw.ts";
export { timelineText } from "./timeline/words.ts";
export { drawTrace, traceText } from "./trace/draw.ts";
export { drawTuning } from "./tuning/draw.ts";
export { type Sweep, tuningText } from "./tuning/words.ts";

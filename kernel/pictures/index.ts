export { drawAccess } from "./access/draw.ts";
export { accessText } from "./access/words.ts";
export { drawHeatmap, heatmapText, reduceMatrix } from "./heatmap.ts";
export { decodeImage } from "./images/decode.ts";
export { type Channels, MAX_PIXELS, withChannels } from "./images/pixels.ts";
export { encodePng } from "./images/png.ts";
export { buildMap } from "./map/build.ts";
export { mapPicture } from "./map/picture.ts";
export type {
  AccessPattern,
  AccessSite,
  Allocation,
  ContextSummary,
  DriverCall,
  History,
  Life,
  MemoryKind,
  MemoryState,
  Overrun,
  TraceState,
} from "./models.ts";
export { DARK } from "./palette.ts";
export type { PanelState } from "./panel.ts";
export { Picture, sourceOf } from "./picture.ts";
export { type Chart, chartText, type Series } from "./plot/chart.ts";
export { drawChart } from "./plot/draw.ts";
export { type ReleaseChart, type ReleaseItem, releaseChart } from "./release/chart.ts";
export { drawRelease } from "./release/draw.ts";
export { formatMs, type ReleaseStory, releaseText } from "./release/words.ts";
export { toSvg } from "./svg.ts";
export { dotted, printable, shorten, table } from "./text.ts";
export { drawTimeline } from "./timeline/draw.ts";
export { timelineText } from "./timeline/words.ts";
export { drawTrace, traceText } from "./trace/draw.ts";

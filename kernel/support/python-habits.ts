// How Warpbook spells what users of Python, NumPy, CuPy, Numba, PyCUDA and PyTorch write by habit.
import { styleless } from "./spelling.ts";

/** Names without case or underscores, and what to write instead. `$` is the object as the user named it. */
type Habits = [names: string, hint: string][];

const LAUNCH = "A launch is written $.launch({ grid, block }, ...args).";
const NO_ARITHMETIC = "Arrays have no arithmetic. Write a kernel in a %%cuda cell, or use warpbook/cublas.";
const RANDOM =
  'That is cuda.random("float32", shape), with options such as { seed: 1, distribution: "normal" }.';
const RELEASE: Habits = [["free|destroy|close|release|delete|detach", "That is $.dispose()."]];
const WAIT: Habits = [["sync|finish|join", "That is $.synchronize()."]];
const TUNE = "That is cuda.tune($, { parameters, config, args }).";
const PICTURES: Habits = [
  ["imshow|matshow|heatmap|image", "That is cuda.heatmap(array) or display.image(array)."],
  ["hist|histogram", "That is cuda.histogram(array)."],
  ["plot|line|chart", "That is cuda.plot(values)."],
  ["scatter", 'That is cuda.plot({ x, y }, { kind: "scatter" }).'],
  ["bar", 'That is cuda.plot(values, { kind: "bar" }).'],
  ["interact|interactive|slider", "That is display.interact({ n: { min: 1, max: 10 } }, ({ n }) => …)."],
  ["animate|animation|video", "That is display.animation(frames)."],
];

const MEMBERS = {
  cuda: [
    [
      "malloc|alloc|allocate|memalloc|devicearray|buffer|createbuffer|ndarray",
      'That is cuda.empty("float32", n), whose size counts elements.',
    ],
    ["devicearraylike", "That is cuda.emptyLike(array)."],
    [
      "upload|togpu|array|asarray|tensor|astensor|fromnumpy|from|fromhost|copytodevice",
      "That is cuda.toDevice(values).",
    ],
    ["download|tohost|asnumpy|fromdevice|copytohost", "That is array.toHost()."],
    [
      "memcpy|memcpyhtod|memcpydtoh|memcpydtod|copy|copyto",
      "That is array.copyFrom(source) or array.copyTo(target).",
    ],
    ["memset|fill", "That is array.fill(value)."],
    ["free|memfree|dispose", "That is array.dispose()."],
    ["ones|full|oneslike|fulllike", 'That is cuda.empty("float32", shape).fill(1).'],
    [
      "arange|linspace|range",
      "Make it on the host: cuda.toDevice(Float32Array.from({ length: n }, (_, i) => i)).",
    ],
    ["rand|randn|randint|uniform|normal", RANDOM],
    [
      "mallochost|hostalloc|pinnedarray|pagelockedempty|pagelockedzeros",
      'That is cuda.pinned("float32", n).',
    ],
    ["mappedarray", 'That is cuda.pinned("float32", n, { mapped: true }).'],
    [
      "mallocmanaged|managed|managedarray|managedempty",
      'That is cuda.empty("float32", n, { managed: true }).',
    ],
    [
      "bool|b?float(16|32|64)|u?int(8|16|32|64)|complex(64|128)",
      'A dtype is a string, such as "float32". A kernel\'s numbers need no cast.',
    ],
    [
      "allclose|isclose|assertallclose|testing|arrayequal",
      "That is cuda.assertClose(actual, expected), which throws if they differ.",
    ],
    [
      "jit|kernel|rawkernel|rawmodule|sourcemodule|elementwisekernel",
      "Kernels go in a cell that begins with %%cuda, or in cuda.compile(source).",
    ],
    ["launch|launchkernel", LAUNCH.replace("$", "kernel")],
    [
      "grid|threadidx|blockidx|blockdim|syncthreads|shared|atomic",
      "That belongs in a kernel, which is CUDA C++ in a cell that begins with %%cuda.",
    ],
    ["stream", "That is cuda.createStream()."],
    ["event", "That is cuda.createEvent(), or stream.record()."],
    ["currentstream|getcurrentstream", "That is cuda.defaultStream()."],
    ["sync|devicesynchronize", "That is cuda.synchronize()."],
    ["isavailable", "There is always a device. cuda.device().simulated says whether it is the simulator."],
    [
      "getdevice|currentdevice|getcurrentdevice|getdevicename|getdeviceproperties",
      "That is cuda.device(), with its .name and .attributes.",
    ],
    ["devicecount|getdevicecount|gpus", "That is cuda.devices(), with its .length."],
    ["memgetinfo|meminfo|memoryallocated", "That is cuda.memoryInfo()."],
    [
      "sum|min|max|mean|save|reshape",
      "That is a method of the array, as in array.sum() and array.save(path).",
    ],
    ["add|multiply|dot|matmul", NO_ARITHMETIC],
    ["fft", "That is in warpbook/cufft."],
    ["autotune|sweep|tunekernel", TUNE.replace("$", "kernel")],
    ...PICTURES,
  ],
  display: PICTURES,
  random: [["rand|randn|randint|random|uniform|normal|seed|defaultrng", RANDOM]],
  array: [
    [
      "get|cpu|numpy|asnumpy|copytohost|download|read|tocpu",
      "That is $.toHost(), or $.at(i) for one element.",
    ],
    ["tolist", "That is $.toArray()."],
    ["item", "That is $.at(0)."],
    ["set|upload|write|copytodevice", "That is $.copyFrom(values)."],
    [
      "slice|narrow",
      "That is $.subarray(begin, end), which is a view. For a copy on the host, add .toHost().",
    ],
    ["copy|clone|cuda|togpu|todevice", "That is cuda.toDevice($), which makes a copy on the device."],
    ["size|numel|len|count", "That is $.length, or $.shape for each axis."],
    ["nbytes", "That is $.byteLength."],
    ["ndim|dim", "That is $.shape.length."],
    ["ptr|dataptr|gpudata", "Pass the array itself to a kernel. $.address is its raw address."],
    [
      "astype|to|float|half|double",
      "To convert, use cuda.toDevice($.toHost(), { dtype }). $.view(dtype) reads the same bytes as another dtype.",
    ],
    ["flatten|ravel|flat", "That is $.reshape($.length)."],
    ["zero|memset|clear", "That is $.fill(0)."],
    [
      "argmax|argmin|std|var|median|cumsum|prod",
      "The device has only sum, mean, min and max. Compute it from $.toHost().",
    ],
    ["add|sub|mul|div|dot|matmul|t|transpose", NO_ARITHMETIC],
    [
      "map|foreach|reduce|filter|every|some|find|indexof|includes|join|sort|values|entries",
      "That is a method of host arrays, so call it on $.toHost().",
    ],
    ...RELEASE,
  ],
  kernel: [
    ["run|call|apply|invoke|execute|dispatch|forall|configure|prepare|preparedcall", LAUNCH],
    ["numregs|registers", "That is $.attributes.registers."],
    ["time|timeit|bench", "That is $.benchmark({ grid, block }, ...args)."],
    ["tune|autotune", TUNE],
    ["sass|disassemble|disasm|inspectsass", 'That is $.listing("sass").'],
  ],
  module: [
    ["getfunction|getkernel|function", 'That is $.kernel("name").'],
    ["getglobal|variable", 'That is $.global("name").'],
    ...RELEASE,
  ],
  event: [
    ["record", "A stream does the recording: stream.record($), or cuda.defaultStream().record($)."],
    ["elapsed|elapsedtime|timetill|timesince", "That is end.elapsedMs(start)."],
    ["wait|query|done", "The host waits with $.synchronize(), and a stream with stream.wait($)."],
    ...WAIT,
    ...RELEASE,
  ],
  stream: [
    ["waitevent|waitforevent", "That is $.wait(event)."],
    ["waitstream", "That is $.wait(other.record())."],
    ["recordevent", "That is $.record()."],
    ["query|done|isdone", "Wait with $.synchronize(), or with await $.finished()."],
    ["begincapture|endcapture", "That is const graph = $.capture(() => { … })."],
    ["launch|use", "Name the stream in the launch: kernel.launch({ grid, block, stream: $ }, ...args)."],
    ...WAIT,
    ...RELEASE,
  ],
  graph: [["replay|run", "That is $.launch()."], ...RELEASE],
  context: [...WAIT, ...RELEASE],
} satisfies Record<string, Habits>;

/** The objects of the API that others have their own names for. */
export type Receiver = keyof typeof MEMBERS;

const NAMES: Record<string, string> = {
  None: "In TypeScript that is null.",
  True: "In TypeScript that is true.",
  False: "In TypeScript that is false.",
};

const CALLS: Record<string, string> = {
  len: "In TypeScript that is values.length.",
  range: "In TypeScript that is for (let i = 0; i < n; i++), or Array.from({ length: n }, (_, i) => i).",
  print: "Cells are TypeScript, not Python. Print with console.log(a, b).",
};

/** Options of matplotlib and others, and ours. */
const OPTIONS = new Map([
  ["cmap", "colormap"],
  ["vmin", "min"],
  ["vmax", "max"],
  ["type", "kind"],
  ["default", "value"],
]);

const LIBRARY = /^(np|numpy|cp|cupy|torch|numba|pycuda|gpuarray|plt)$/;

/** For a member that an object of the API lacks. */
export function spellingOfMember(receiver: Receiver, object: string, member: string): string | undefined {
  const name = styleless(member);
  const habits: Habits = MEMBERS[receiver];
  return habits.find(([names]) => new RegExp(`^(${names})$`).test(name))?.[1].replaceAll("$", () => object);
}

/** For an option that a call lacks: the one of those that it has, if any, that others call so. */
export function spellingOfOption(key: string, known: readonly string[]): string[] {
  return known.filter((name) => name === OPTIONS.get(key));
}

/** For a kernel that is called as a function is. */
export function spellingOfLaunch(kernel: string): string {
  return LAUNCH.replace("$", () => kernel);
}

/** For a name that is not defined. `after` is the code that follows it. */
export function spellingOfPythonName(name: string, after: string): string | undefined {
  const member = LIBRARY.test(name) ? /^(?:\.cuda)?\.(\w+)/.exec(after)?.[1] : undefined;
  if (member)
    return `Cells are TypeScript, not Python. ${spellingOfMember("cuda", "cuda", member) ?? "Arrays come from cuda.zeros, cuda.toDevice and the like."}`;
  const table = after.startsWith("(") ? CALLS : NAMES;
  return Object.hasOwn(table, name) ? table[name] : undefined;
}

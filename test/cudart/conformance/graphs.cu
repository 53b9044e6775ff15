// Graphs built node by node: querying, cloning, nesting and updating them.
#include "probe.h"

// Appends a decimal digit, so the number spells the order in which kernels ran.
__global__ void append(int *number, int digit) { *number = *number * 10 + digit; }

static int *number, *pinned;
static cudaStream_t stream;

// The parameters are good until the next call: a node must copy its arguments.
static const cudaKernelNodeParams *appending(int digit, int threads = 1) {
  static int argument;
  static void *args[] = {&number, &argument};
  static cudaKernelNodeParams params;
  argument = digit;
  params = {(void *)append, dim3(1), dim3(threads), 0, args, nullptr};
  return &params;
}

static void run(const char *label, cudaGraphExec_t exec) {
  MUST(cudaMemsetAsync(number, 0, 4, stream));
  report(label, cudaGraphLaunch(exec, stream));
  showDevice(label, number, 1);
}

static void run(const char *label, cudaGraph_t graph) {
  cudaGraphExec_t exec;
  MUST(cudaGraphInstantiate(&exec, graph));
  run(label, exec);
  MUST(cudaGraphExecDestroy(exec));
}

static void showSize(const char *label, cudaGraph_t graph) {
  size_t nodes = 99, roots = 99, edges = 99;
  MUST(cudaGraphGetNodes(graph, nullptr, &nodes));
  MUST(cudaGraphGetRootNodes(graph, nullptr, &roots));
  MUST(cudaGraphGetEdges(graph, nullptr, nullptr, nullptr, &edges));
  printf("%s: %zu nodes, %zu roots, %zu edges\n", label, nodes, roots, edges);
}

static void everyKindOfNode() {
  section("every kind of node");
  cudaGraph_t graph, child;
  cudaGraphNode_t n[7], inner;
  CALL(cudaGraphCreate(&graph, 0));
  showSize("new", graph);
  run("an empty graph", graph);
  MUST(cudaGraphCreate(&child, 0));
  MUST(cudaGraphAddKernelNode(&inner, child, nullptr, 0, appending(2)));

  cudaMemsetParams fill = {number, 0, 700, 4, 1, 1};
  cudaMemcpy3DParms copy = {};
  copy.srcPtr = make_cudaPitchedPtr(number, 4, 1, 1);
  copy.dstPtr = make_cudaPitchedPtr(pinned, 4, 1, 1);
  copy.extent = make_cudaExtent(4, 1, 1);
  copy.kind = cudaMemcpyDeviceToHost;
  cudaHostNodeParams negate = {[](void *data) { *(int *)data *= -1; }, pinned};
  CALL(cudaGraphAddMemsetNode(&n[0], graph, nullptr, 0, &fill));
  CALL(cudaGraphAddKernelNode(&n[1], graph, &n[0], 1, appending(1)));
  CALL(cudaGraphAddEmptyNode(&n[2], graph, &n[0], 2));
  CALL(cudaGraphAddChildGraphNode(&n[3], graph, &n[2], 1, child));
  CALL(cudaGraphAddMemcpyNode(&n[4], graph, &n[3], 1, &copy));
  CALL(cudaGraphAddHostNode(&n[5], graph, &n[4], 1, &negate));
  CALL(cudaGraphAddMemcpyNode1D(&n[6], graph, &n[5], 1, number, pinned, 4, cudaMemcpyHostToDevice));
  CALL(cudaGraphDestroy(child));
  showSize("built", graph);
  run("the whole graph", graph);
  SHOW(*pinned);

  cudaGraphNode_t listed[9];
  cudaGraphNodeType types[7];
  size_t count = 9;
  memset(listed, 0xff, sizeof listed);
  CALL(cudaGraphGetNodes(graph, listed, &count));
  SHOW(count);
  SHOW(memcmp(listed, n, sizeof n) == 0);
  SHOW(listed[8] == nullptr);
  count = 2;
  CALL(cudaGraphGetNodes(graph, listed, &count));
  SHOW(count);
  for (int i = 0; i < 7; i++) MUST(cudaGraphNodeGetType(n[i], &types[i]));
  showArray("types", types, 7);
  CALL(cudaGraphNodeGetDependencies(n[2], nullptr, nullptr, &count));
  SHOW(count);
  cudaKernelNodeParams params = {};
  if (CALL(cudaGraphKernelNodeGetParams(n[1], &params))) {
    SHOW(params.func == (void *)append);
    SHOW(*(int *)params.kernelParams[1]);
  }

  section("wrong nodes");
  cudaGraphNode_t other, twice[] = {n[0], n[0]};
  CALL(cudaGraphKernelNodeGetParams(n[0], &params));
  CALL(cudaGraphCreate(&child, 1));
  CALL(cudaGraphCreate(nullptr, 0));
  CALL(cudaGraphGetNodes(graph, nullptr, nullptr));
  CALL(cudaGraphGetNodes(nullptr, nullptr, &count));
  CALL(cudaGraphAddEmptyNode(nullptr, graph, nullptr, 0));
  CALL(cudaGraphAddEmptyNode(&other, nullptr, nullptr, 0));
  CALL(cudaGraphAddEmptyNode(&other, graph, nullptr, 1));
  CALL(cudaGraphAddEmptyNode(&other, graph, twice, 2));
  CALL(cudaGraphAddKernelNode(&other, graph, nullptr, 0, nullptr));
  CALL(cudaGraphAddKernelNode(&other, graph, nullptr, 0, appending(1, 2048)));
  CALL(cudaGraphAddChildGraphNode(&other, graph, nullptr, 0, nullptr));
  CALL(cudaGraphAddMemcpyNode1D(&other, graph, nullptr, 0, number, pinned, 64, cudaMemcpyHostToDevice));
  fill.elementSize = 3;
  report("a fill with elements of 3 bytes", cudaGraphAddMemsetNode(&other, graph, nullptr, 0, &fill));
  negate.fn = nullptr;
  report("a host node with no function", cudaGraphAddHostNode(&other, graph, nullptr, 0, &negate));
  CALL(cudaGraphDestroy(graph));
  CALL(cudaGraphDestroy(nullptr));
}

static void changing() {
  section("edges");
  cudaGraph_t graph, clone;
  cudaGraphNode_t one, two, cloned, extra;
  cudaGraphExec_t exec, other;
  MUST(cudaGraphCreate(&graph, 0));
  MUST(cudaGraphAddKernelNode(&two, graph, nullptr, 0, appending(2)));
  MUST(cudaGraphAddKernelNode(&one, graph, nullptr, 0, appending(1)));
  CALL(cudaGraphAddDependencies(graph, &one, &two, nullptr, 1));
  report("the same edge again", cudaGraphAddDependencies(graph, &one, &two, nullptr, 1));
  run("edges set the order", graph);

  section("clones");
  CALL(cudaGraphClone(&clone, graph));
  CALL(cudaGraphNodeFindInClone(&cloned, two, clone));
  CALL(cudaGraphKernelNodeSetParams(cloned, appending(3)));
  run("the clone", clone);
  run("the original", graph);

  section("updates");
  CALL(cudaGraphInstantiate(&exec, graph, nullptr, nullptr, 0));
  CALL(cudaGraphKernelNodeSetParams(one, appending(4)));
  run("a change to the graph does not reach its instance", exec);
  CALL(cudaGraphExecKernelNodeSetParams(exec, two, appending(5)));
  run("a change to the instance", exec);
  run("nor does that reach the graph", graph);
  CALL(cudaGraphExecKernelNodeSetParams(exec, cloned, appending(6)));
  cudaGraphExecUpdateResultInfo info = {};
  CALL(cudaGraphExecUpdate(exec, clone, &info));
  SHOW(info.result);
  run("updated from the clone", exec);
  MUST(cudaGraphAddKernelNode(&extra, clone, &cloned, 1, appending(7)));
  CALL(cudaGraphExecUpdate(exec, clone, &info));
  SHOW(info.result);
  CALL(cudaGraphDestroyNode(extra));
  showSize("without the extra node", clone);
  CALL(cudaGraphDestroy(clone));

  section("instances");
  if (CALL(cudaGraphInstantiateWithFlags(&other, graph, 0))) CALL(cudaGraphExecDestroy(other));
  CALL(cudaGraphInstantiate(&other, graph, BAD_FLAGS));
  CALL(cudaGraphInstantiate(&other, nullptr, 0));
  CALL(cudaGraphInstantiate(nullptr, graph, 0));
  CALL(cudaGraphAddDependencies(graph, &two, &one, nullptr, 1));
  report("instantiating a cycle", cudaGraphInstantiate(&other, graph, 0));
  CALL(cudaGraphRemoveDependencies(graph, &one, &two, nullptr, 1));
  run("the edge turned round", graph);
  CALL(cudaGraphDestroy(graph));
  CALL(cudaGraphUpload(exec, stream));
  run("an instance outlives its graph", exec);
  CALL(cudaGraphLaunch(exec, 0));
  CALL(cudaGraphLaunch(exec, stream));
  CALL(cudaGraphExecDestroy(exec));
  showDevice("launched twice more, then destroyed", number, 1);
  CALL(cudaGraphLaunch(nullptr, stream));
  CALL(cudaGraphExecDestroy(nullptr));
}

int main() {
  number = deviceZeros<int>(1);
  MUST(cudaMallocHost(&pinned, 64));
  MUST(cudaStreamCreate(&stream));
  everyKindOfNode();
  changing();
  MUST(cudaStreamDestroy(stream));
  MUST(cudaFreeHost(pinned));
  MUST(cudaFree(number));
}

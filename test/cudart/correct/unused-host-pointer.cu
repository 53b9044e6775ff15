// A kernel may carry a host pointer, or a null one, so long as it does not follow it.
#include <cstdio>

struct Ticket {
  int *owner;
  int answer;
};

__global__ void answer(Ticket *ticket, int *owner, int *log, bool logging) {
  *ticket = {owner, 42};
  if (logging) *log = 1;
}

int main() {
  int result = 0, log = 0;
  Ticket ticket = {}, *d_ticket;
  cudaMalloc(&d_ticket, sizeof ticket);
  answer<<<1, 1>>>(d_ticket, nullptr, nullptr, false);
  answer<<<1, 1>>>(d_ticket, &result, &log, false);
  cudaMemcpy(&ticket, d_ticket, sizeof ticket, cudaMemcpyDeviceToHost);
  cudaFree(d_ticket);
  if (ticket.owner != &result || ticket.answer != 42 || log != 0) return 1;
  puts("ok");
}

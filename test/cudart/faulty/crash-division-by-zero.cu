// expect: crash -
#include <cstdio>
#include <cstdlib>

int main(int argc, char **argv) {
  int n = 1000, threads = argc > 1 ? atoi(argv[1]) : 0;
  int blocks = (n + threads - 1) / threads; // here
  printf("%d blocks\n", blocks);
}

// expect: crash -
#include <cstdio>

// Rounding up never brings n to 0. The function is one line, since any of its instructions may be the last.
int levels(int n) { return n == 0 ? 0 : 1 + levels((n + 1) / 2); } // here

int main() { printf("%d levels\n", levels(1000)); }

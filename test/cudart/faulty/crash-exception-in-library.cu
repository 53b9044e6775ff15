// expect: crash -
#include <vector>

int main() {
  std::vector<int> results(32);
  int sum = 0;
  for (size_t i = 0; i <= results.size(); i++)
    sum += results.at(i); // here
  return sum;
}

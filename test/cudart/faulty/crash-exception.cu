// expect: crash -
#include <stdexcept>

int main(int argc, char **) {
  if (argc < 2)
    throw std::invalid_argument("name an input file"); // here
}

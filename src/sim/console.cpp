#include "sim/console.hpp"

#include <ostream>

namespace whittle::sim {
namespace {

constexpr Bits kMostBytes = Bits{64} << 20;
constexpr std::string_view kOutput = "the program's output";

}  // namespace

void Console::print(std::string_view text) {
  streams_.out << text;
  if (!text.empty()) is_line_open_ = text.back() != '\n';
}

void Console::end_line() {
  if (is_line_open_) print("\n");
}

std::istream& Console::input() {
  streams_.out.flush();
  return streams_.in;
}

std::string Console::bytes_at(Bits address, Bits count) const {
  if (count > kMostBytes) fail("the program writes {} bytes at once, which is more than the limit of 64 MiB", count);
  std::string bytes;
  for (Bits i = 0; i < count; ++i) bytes += static_cast<char>(machine_.memory().load_defined(address + i, 1, kOutput));
  return bytes;
}

std::string Console::string_at(Bits address) const {
  Bits length = 0;
  while (machine_.memory().load_defined(address + length, 1, kOutput) != 0) ++length;
  return bytes_at(address, length);
}

}  // namespace whittle::sim

#include "common/mangle.hpp"

#include <array>

namespace whittle::test {
namespace {

/// The start and the length of the run around a random place that holds none of `ends`.
std::pair<size_t, size_t> run_in(const std::string& text, const char* ends, term::Random& random) {
  const size_t place = random.below(text.size());
  const size_t start = text.find_last_of(ends, place) + 1;
  return {start, std::min(text.find_first_of(ends, start), text.size()) - start};
}

}  // namespace

std::string mangled(std::string text, term::Random& random) {
  constexpr std::array kOddities{"",   "0",  "-1", "64", "65",  "0x80000000", "99999999999999999999",
                                 ".",  "1f", "(",  ")",  "{",   "}",          "[",
                                 "]",  "\"", "'",  "\\", ",",   ":",          ";",
                                 "/*", "%",  "=",  "\r", "\xff"};
  for (size_t left = 1 + random.below(4); left > 0 && !text.empty(); --left) {
    const char* const ends = random.one_in(2) ? "\n" : " \t\n,:()[]{}\"";
    const auto [start, length] = run_in(text, ends, random);
    const auto [other, other_length] = run_in(text, ends, random);
    switch (random.below(12)) {
      case 0: text.resize(start); break;
      case 1: text[random.below(text.size())] = static_cast<char>(1 + random.below(255)); break;
      case 2: text.insert(start, random.pick(kOddities)); break;
      case 3:
      case 4: text.replace(start, length, random.pick(kOddities)); break;
      case 5:
      case 6: text.erase(start, length); break;
      case 7:
      case 8: text.insert(start, text.substr(other, other_length + 1)); break;
      default: text.replace(start, length, text.substr(other, other_length));
    }
  }
  return text;
}

}  // namespace whittle::test

#include "batch/source.hpp"

#include <set>

#include "support/files.hpp"
#include "support/text.hpp"

namespace whittle::batch {
namespace fs = std::filesystem;
namespace {

constexpr size_t kMostHeaderBytes = size_t{32} << 10;

std::string plain_text_of(const fs::path& path) {
  std::string text(without_byte_order_mark(read_bytes(path)));
  std::erase(text, '\r');
  return text;
}

class Splicer {
 public:
  explicit Splicer(const std::vector<std::string>& headers) : headers_(headers) {}

  bool is_too_long() const { return header_bytes_ > kMostHeaderBytes; }

  std::string expand(const fs::path& path, const std::string& text) {
    std::string whole;
    for (const std::string& line : std::vector<std::string>(absl::StrSplit(text, '\n'))) {
      const std::vector<std::string> words = split(line, "# \t");
      const bool is_directive = trim(line).starts_with('#') && words.size() >= 2;
      if (is_directive && words[0] == "pragma" && words[1] == "once") continue;
      const bool includes = is_directive && words[0] == "include" && words[1].starts_with('"');
      whole += includes ? included(path, line) : line + '\n';
    }
    return whole;
  }

 private:
  std::string included(const fs::path& from, const std::string& line) {
    const size_t start = line.find('"') + 1;
    const std::string name = line.substr(start, line.find('"', start) - start);
    const auto on_path =
        std::ranges::find_if(headers_, [&](const std::string& header) { return ('/' + header).ends_with('/' + name); });
    fs::path path = (from.parent_path() / name).lexically_normal();
    if (!fs::is_regular_file(path) && on_path != headers_.end()) path = fs::path(*on_path).lexically_normal();
    if (guarded_.contains(path)) return "";
    if (!fs::is_regular_file(path) || is_too_long()) return line + '\n';
    const std::string text = plain_text_of(path);
    header_bytes_ += text.size();
    if (text.find("#ifndef") != std::string::npos || text.find("#pragma once") != std::string::npos)
      guarded_.insert(path);
    return expand(path, text);
  }

  const std::vector<std::string>& headers_;
  std::set<fs::path> guarded_;
  size_t header_bytes_ = 0;
};

}  // namespace

std::string source_with_headers(const std::string& path, const std::vector<std::string>& headers) {
  const std::string text = plain_text_of(path);
  Splicer splicer(headers);
  const std::string whole = splicer.expand(path, text);
  return splicer.is_too_long() ? text : whole;
}

}  // namespace whittle::batch

// Holds the includes to the order of the layers in CMakeLists.txt.

#include <regex>

#include "common/test.hpp"
#include "support/text.hpp"

namespace whittle::test {
namespace {

/// The first group of each match.
std::vector<std::string> captures_of(const std::string& text, const std::regex& pattern) {
  std::vector<std::string> found;
  for (const std::string& line : split(text, "\n")) {
    if (std::smatch match; std::regex_search(line, match, pattern, std::regex_constants::match_continuous))
      found.push_back(match[1]);
  }
  return found;
}

/// The place of a header's layer among `layers`. It is past the end if it has none.
size_t layer_of(const std::string& header, const std::vector<std::string>& layers) {
  const auto holds = [&](const std::string& layer) {
    return header.starts_with(layer + '/') || ("src/" + header).starts_with(layer + '/');
  };
  return static_cast<size_t>(std::ranges::find_if(layers, holds) - layers.begin());
}

}  // namespace

TEST_CASE("a layer includes only its own headers and those of the layers before it") {
  const std::vector<std::string> layers =
      captures_of(read_text(source_path("CMakeLists.txt")), std::regex(R"(whittle_layer\(([\w/]+))"));
  const std::regex include("#include \"(.*/.*)\"");
  REQUIRE(layer_of("term/term.hpp", layers) < layer_of("opt/editor.hpp", layers));
  for (size_t layer = 0; layer < layers.size(); ++layer) {
    for (const std::filesystem::path& file : matching_files(source_path(layers[layer]), "**/*.?pp")) {
      for (const std::string& header : captures_of(read_text(source_path(layers[layer]) / file), include)) {
        INFO(layers[layer] << '/' << file.string() << " includes " << header);
        CHECK(layer_of(header, layers) <= layer);
      }
    }
  }
}

}  // namespace whittle::test

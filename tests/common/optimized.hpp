#pragma once

#include <nlohmann/json.hpp>

#include "common/test.hpp"

namespace whittle::test {

struct Optimized {
  nlohmann::json functions;
  std::string assembly;

  std::string code(size_t function = 0) const {
    const nlohmann::json& best = functions.at(function).at("best");
    return best.is_null() ? "unchanged"
                          : fmt::to_string(fmt::join(best.at("code").get<std::vector<std::string>>(), "; "));
  }
};

/// Runs `opt` or `search` on a file, and sees that the assembler takes the output.
Optimized optimize(const std::string& target_name, const std::string& file, const std::string& text,
                   std::vector<std::string> options = {}, const std::string& verb = "opt");

}  // namespace whittle::test

#pragma once

#include <filesystem>
#include <map>

#include "rules/rule.hpp"

namespace whittle::exporter {

struct ExportOptions {
  /// The file that describes the compiler's back end for the target. Empty for the built-in one.
  std::filesystem::path port{};
  /// The compiler that is run to see which rules it misses. Empty for the default.
  Command compiler{};
  bool keeps_all = false;  ///< Whether to export every rule that has a form, and not only the short list.
};

/// Rules translated into a compiler's own format.
struct Export {
  struct Entry {
    std::string rule;
    bool is_exported = false;
    std::string note;  ///< The form that it takes, or why it has none.
  };
  std::map<std::string, std::string> files;  ///< By their paths within the output folder.
  std::vector<Entry> entries;                ///< One for each rule.
};

/// The rules must have been proved.
Export export_to_gcc(const rules::RuleSet& rule_set, const ExportOptions& options);
Export export_to_llvm(const rules::RuleSet& rule_set, const ExportOptions& options);
Export export_to_json(const rules::RuleSet& rule_set);

}  // namespace whittle::exporter

#pragma once

#include <filesystem>
#include <map>

#include "rules/rule.hpp"

namespace whittle::exporter {

struct ExportOptions {
  /// The file that says how the compiler spells the machine, if not the built-in one.
  std::filesystem::path port{};
  /// The compiler that shows what is missed today, if not the usual one.
  Command compiler{};
};

/// Rules as a compiler takes them.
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
Export export_to_gcc(const rules::Book& book, const ExportOptions& options);
Export export_to_llvm(const rules::Book& book, const ExportOptions& options);
Export export_to_json(const rules::Book& book);

}  // namespace whittle::exporter

#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "support/text.hpp"
#include "term/term.hpp"

namespace whittle::ir {

/// Places in a function that one of its jumps chooses from: a row of data, or of branches.
struct Table {
  struct Datum {
    term::Term value;  ///< Null if it cannot be read.
    unsigned bytes = 0;
  };

  std::string label{};
  std::set<std::string> targets{};  ///< The labels of the function that it names.
  std::string text{};               ///< Its entries, as they are written.
  std::vector<Datum> data{};
  term::Bits alignment = 1;
  size_t follows = 0;          ///< If it is among the code, the statement of the instruction before it.
  bool is_among_code = false;  ///< Whether its data lies between the function's instructions.
  bool is_closed = true;       ///< Whether each entry is one of `targets`.
  bool is_private = true;      ///< Whether only the function can know where it is.
};

/// How the rest of a file is tied to places within a function.
struct Entries {
  std::vector<Table> tables;
  std::set<std::string> loose;             ///< The labels whose address is taken outside a table.
  std::map<size_t, std::string> landings;  ///< By the statement of a call, where an exception from it arrives.
  std::set<size_t> dead_ends;              ///< The statements of the calls that data follows.
  /// By the statement of a pinned instruction, an earlier one from which on all must stay right before it.
  std::map<size_t, size_t> leads;
  std::set<size_t> islands;     ///< The statements of the data between its instructions.
  std::set<std::string> named;  ///< All labels of `tables`, `loose` and `landings`.

  bool names(const std::string& label) const { return named.contains(label); }
  bool has_cases() const { return !tables.empty() || !loose.empty(); }
};

/// Whether a label has the kind of name that assemblers keep out of the object file, such as `.L5`.
inline bool is_local_label(std::string_view label) {
  return label.starts_with('.') || label.starts_with('$') || is_digit(label[0]);
}
/// Whether a label names a place that the text leaves without one.
inline bool is_implied_label(std::string_view label) { return label.starts_with(".^"); }

}  // namespace whittle::ir

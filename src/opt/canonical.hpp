#pragma once

#include <iosfwd>

#include "analysis/contract.hpp"

namespace whittle::opt {

/// A function with nothing in it that an edit elsewhere in its file would change. Its local labels are numbered in
/// order of appearance, so `.L57` may become `.L2`, and it knows only the literals and the callees that it names.
///
/// A build optimizes this in place of the function itself. The result then depends on nothing but `key()`, and can be
/// cached under that.
class CanonicalFunction {
 public:
  /// `original` must outlive it.
  CanonicalFunction(const ir::Function& original, analysis::Contract contract);

  const ir::Function& function() const { return function_; }
  const analysis::Contract& contract() const { return contract_; }
  std::string key() const;

  /// A version of `function()` as one line of text. Throws `Unsupported` if it has an operand that cannot be written.
  std::string encode(const ir::Function& version) const;
  /// What a function with the same key has encoded, as a version of the original, with the original's own labels.
  ir::Function decode(const std::string& text) const;

 private:
  const std::string& rename(const std::string& name);
  term::Term rename(const term::Term& value);
  std::set<std::string> rename(const std::set<std::string>& names);
  void rename_code();
  void rename_literals();
  void rename_entries();
  void narrow_contract();
  void index();

  size_t rank_of(size_t statement) const;
  void write_instruction(std::string& text, const ir::Instruction& insn) const;
  void write_argument(std::string& text, const isa::Argument& argument) const;
  ir::Instruction read_instruction(std::istream& text, const ir::Function& version) const;

  const ir::Function& original_;
  ir::Function function_;
  analysis::Contract contract_;

  std::map<std::string, std::string> names_;  ///< By the original's names.
  std::vector<std::string> met_;              ///< The keys of that, in the order in which they were met.
  std::map<std::string, size_t> numbers_;     ///< By canonical name, the place in `met_`.
  std::vector<size_t> statements_;            ///< All that the function refers to, sorted.
  /// The instruction and the argument where each symbolic operand first stands.
  term::TermMap<std::pair<size_t, size_t>> operands_;
};

}  // namespace whittle::opt

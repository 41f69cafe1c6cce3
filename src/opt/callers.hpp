#pragma once

#include "analysis/contract.hpp"
#include "ipa/contracts.hpp"

namespace whittle::opt {

/// What the callers in a file must put up with, once some of its functions have been replaced.
class NewCallees {
 public:
  /// `contracts` are those of the old file, and `written` is the new one.
  NewCallees(const ipa::Contracts& contracts, const assembly::Module& written, const ipa::Knowledge& knowledge,
             const std::set<std::string>& changed);

  /// The replaced functions that a function calls, itself or through others.
  const std::set<std::string>& changed_callees(const std::string& caller) const { return changed_callees_.at(caller); }
  /// The contract of a function, but each callee may clobber what its old or its new code does. One that has changed
  /// leaves other values than before in all registers but those that it was proved to keep.
  analysis::Contract contract_of(const std::string& caller) const;

 private:
  const ipa::Contracts& old_;
  ipa::Contracts new_;
  std::map<std::string, std::string> owners_;  ///< The function that each label is the start of.
  std::set<std::string> changed_;
  std::map<std::string, std::set<std::string>> changed_callees_;
};

}  // namespace whittle::opt

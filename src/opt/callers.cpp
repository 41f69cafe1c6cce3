#include "opt/callers.hpp"

#include "ipa/contracts.hpp"

namespace whittle::opt {

NewCallees::NewCallees(const ipa::Contracts& contracts, const assembly::Module& written,
                       const ipa::Knowledge& knowledge, const std::set<std::string>& changed)
    : old_(contracts), new_(ipa::contracts_of(written, knowledge)), changed_(changed) {
  for (const ir::Function& function : written.functions) {
    for (const std::string& label : function.entry_labels()) owners_[label] = function.name;
  }
  std::map<std::string, std::set<std::string>> callers;
  for (const auto& [name, contract] : contracts) {
    changed_callees_[name];
    for (const auto& [label, registers] : contract.unpromised) callers[owners_[label]].insert(name);
  }
  for (const std::string& callee : changed) {
    for (std::vector<std::string> pending{callee}; !pending.empty();) {
      const std::string name = std::move(pending.back());
      pending.pop_back();
      for (const std::string& caller : callers[name]) {
        if (changed_callees_[caller].insert(callee).second) pending.push_back(caller);
      }
    }
  }
}

analysis::Contract NewCallees::contract_of(const std::string& caller) const {
  analysis::Contract contract = old_.at(caller);
  analysis::Callees callees = *contract.callees;
  const auto renewed = new_.find(caller);
  for (auto& [name, callee] : callees) {
    if (renewed == new_.end() || !renewed->second.callees->contains(name)) continue;
    callee.clobbers |= renewed->second.callees->at(name).clobbers;
    callee.globals &= renewed->second.callees->at(name).globals;
  }
  for (const auto& [label, registers] : contract.unpromised) {
    const std::string& owner = owners_.at(label);
    const auto further = changed_callees_.find(owner);
    const bool is_new = changed_.contains(owner) || further == changed_callees_.end() || !further->second.empty();
    if (is_new) callees.at(label).diverges = callees.at(label).clobbers & registers;
  }
  contract.callees = std::make_shared<analysis::Callees>(std::move(callees));
  return contract;
}

}  // namespace whittle::opt

#pragma once

#include <map>

#include "opt/settings.hpp"
#include "search/derive/derive.hpp"
#include "verify/prover.hpp"

namespace whittle::opt {

/// What the functions of a file share.
class Workshop {
 public:
  Workshop(const isa::Target& target, const Settings& with)
      : settings(with), model(target), prover(with.search.max_bytes) {
    if (!with.mnemonics.empty()) vocabulary(*target.isa).require(with.mnemonics);
  }

  const search::Vocabulary& vocabulary(const isa::Isa& isa) {
    return vocabularies_.try_emplace(&isa, model, isa, settings.goal, settings.mnemonics).first->second;
  }

  const search::Handbook& handbook(const isa::Isa& isa) {
    return handbooks_.try_emplace(&isa, vocabulary(isa), model, settings.goal).first->second;
  }

  const Settings& settings;
  sim::Model model;
  verify::Prover prover;

 private:
  std::map<const isa::Isa*, search::Vocabulary> vocabularies_;
  std::map<const isa::Isa*, search::Handbook> handbooks_;
};

}  // namespace whittle::opt

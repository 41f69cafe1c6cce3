#pragma once

#include <absl/container/node_hash_map.h>

#include <map>

#include "opt/instr_info.hpp"
#include "opt/region.hpp"
#include "opt/settings.hpp"
#include "rules/matcher.hpp"
#include "search/constants/derive.hpp"
#include "support/text.hpp"
#include "verify/prover.hpp"

namespace whittle::opt {

/// What the functions of a file share.
class OptimizerContext {
 public:
  OptimizerContext(const isa::Target& target, const Settings& with)
      : settings(with), model(target), prover(with.search.max_bytes), matcher(model, with.goal) {
    const auto is_withheld = [&](const rules::Line& line) { return contains(with.withheld, line.form->mnemonic); };
    for (const rules::Book& book : with.books) {
      for (const rules::Rule& rule : book.rules) {
        if (std::ranges::none_of(rule.replace, is_withheld)) matcher.add(rule);
      }
    }
    if (!with.mnemonics.empty()) vocabulary(*target.isa).require(with.mnemonics);
  }

  const search::Vocabulary& vocabulary(const isa::Isa& isa) {
    return vocabularies_.try_emplace(&isa, model, isa, settings.goal, settings.mnemonics, settings.withheld)
        .first->second;
  }

  const search::ConstantTables& constant_tables(const isa::Isa& isa) {
    return constant_tables_.try_emplace(&isa, vocabulary(isa), model, settings.goal).first->second;
  }

  const InstrInfo& phrasebook(const isa::Isa& isa) {
    return phrasebooks_.try_emplace(&isa, isa, settings.withheld).first->second;
  }

  const Settings& settings;
  sim::Model model;
  verify::Prover prover;
  rules::Matcher matcher;

  /// What has been tried for a region that is not a whole function.
  struct Record {
    uint64_t searched = 0;  ///< The work that it has had, to no avail.
    uint64_t roamed = 0;
    std::optional<search::Candidate> winner{};
  };
  absl::node_hash_map<RegionKey, Record> records;

 private:
  std::map<const isa::Isa*, search::Vocabulary> vocabularies_;
  std::map<const isa::Isa*, search::ConstantTables> constant_tables_;
  std::map<const isa::Isa*, InstrInfo> phrasebooks_;
};

}  // namespace whittle::opt

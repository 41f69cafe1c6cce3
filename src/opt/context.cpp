#include "opt/context.hpp"

#include "support/text.hpp"

namespace whittle::opt {
namespace {

/// The cache's owner accounts for the target and for the contents of the rule books.
std::string key_of(const Settings& settings) {
  const search::Options& search = settings.search;
  const std::vector<search::Word> constants = search.constants.value_or(std::vector<search::Word>());
  return fmt::format("{} {} {} {} {} {} {} {} {} {} [{}] [{}] [{}]", static_cast<int>(settings.goal),
                     settings.from_nothing, settings.constant_time, settings.is_stochastic, settings.longest_derived,
                     search.max_length, search.is_bounded, search.wants_ties, search.max_bytes,
                     search.constants.has_value(), fmt::join(constants, " "), fmt::join(settings.mnemonics, " "),
                     fmt::join(settings.withheld, " "));
}

}  // namespace

OptimizerContext::OptimizerContext(const isa::Target& target, const Settings& with, bool has_literals)
    : settings(with),
      allows_literals(with.allows_literals.value_or(has_literals)),
      key(fmt::format("{} {}", key_of(with), allows_literals)),
      model(target),
      matcher(model, with.goal),
      solver(with.search.max_bytes, with.cache) {
  const auto is_withheld = [&](const rules::Line& line) { return contains(with.withheld, line.form->mnemonic); };
  for (const rules::RuleSet& rule_set : with.rule_sets) {
    for (const rules::Rule& rule : rule_set.rules) {
      if (std::ranges::none_of(rule.replace, is_withheld)) matcher.add(rule);
    }
  }
  if (!with.mnemonics.empty()) vocabulary(*target.isa).require(with.mnemonics);
}

const OptimizerContext::Tables& OptimizerContext::tables(const isa::Isa& isa) const {
  return *tables_.get(&isa, [] { return std::make_unique<Tables>(); });
}

const search::Vocabulary& OptimizerContext::vocabulary(const isa::Isa& isa) const {
  return constant_tables(isa).vocabulary;
}

const search::ConstantTables& OptimizerContext::constant_tables(const isa::Isa& isa) const {
  const Tables& own = tables(isa);
  std::call_once(own.once[0], [&] {
    own.vocabulary = std::make_unique<search::Vocabulary>(model, isa, settings.goal, settings.mnemonics,
                                                          settings.withheld, allows_literals);
    own.constants = std::make_unique<search::ConstantTables>(*own.vocabulary, model, settings.goal);
  });
  return *own.constants;
}

const ir::InstrInfo& OptimizerContext::instr_info(const isa::Isa& isa) const {
  const Tables& own = tables(isa);
  std::call_once(own.once[1],
                 [&] { own.info = std::make_unique<ir::InstrInfo>(isa, model.target().abi, settings.withheld); });
  return *own.info;
}

bool OptimizerContext::runs(std::string_view pass) const {
  const auto excludes = [](const std::string& name) { return name.starts_with("no-"); };
  return !contains(settings.passes, "no-" + std::string(pass)) &&
         (contains(settings.passes, pass) || std::ranges::all_of(settings.passes, excludes));
}

}  // namespace whittle::opt

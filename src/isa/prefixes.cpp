#include "isa/prefixes.hpp"

#include "isa/elaborate.hpp"
#include "term/bdd.hpp"

namespace whittle::isa {
namespace {

const spec::Choice* predicate_of(const Form& form) {
  const auto found =
      std::ranges::find_if(form.binding.rows, [](const Binding* row) { return row->choice->is_predicate; });
  return found == form.binding.rows.end() ? nullptr : (*found)->choice;
}

/// When each condition holds, from the first on.
std::vector<Term> tests_of(const Isa& isa) {
  const Form* model = nullptr;
  for (const Form& form : isa.forms) {
    if (form.conditions == 0) continue;
    if (model == nullptr) model = &form;
    if (predicate_of(form) != predicate_of(*model))
      fail_at(form.where(), "with prefixes, all instructions must have the same predicate");
  }
  std::vector<Term> tests;
  for (unsigned condition = 1; model != nullptr && condition <= model->conditions; ++condition)
    tests.push_back(Elaborator(isa).guards_of(model->under(static_cast<Condition>(condition))).at(0));
  return tests;
}

}  // namespace

Prefixes::Prefixes(const Isa& isa) {
  const std::vector<Term> tests = tests_of(isa);
  term::TermMap<Condition> known;
  for (const Form& form : isa.forms) {
    if (!form.is(spec::Entry::Kind::Prefix)) continue;
    if (!form.operands.empty()) fail_at(form.where(), "the operands of a prefix are choices");
    Conditions& covered = conditions_[&form];
    for (const Term& guard : Elaborator(isa).guards_of(form)) {
      Condition& condition = known[guard];
      for (size_t i = 0; condition == 0 && i < tests.size(); ++i) {
        if (term::are_always_equal(guard, tests[i])) condition = static_cast<Condition>(i + 1);
      }
      if (condition == 0) fail_at(form.where(), "a guard of '{}' is no row of the predicate", form.pattern());
      covered.push_back(condition);
    }
    forms_.emplace(covered, &form);
    longest_ = std::max(longest_, covered.size());
  }
}

const Form* Prefixes::longest_for(std::span<const Condition> wanted) const {
  wanted = wanted.first(std::min(wanted.size(), longest_));
  for (Conditions start(wanted.begin(), wanted.end()); !start.empty(); start.pop_back()) {
    if (const auto found = forms_.find(start); found != forms_.end()) return found->second;
  }
  return nullptr;
}

void PrefixState::pass(const Form* form) {
  if (form != nullptr && form->is(spec::Entry::Kind::Prefix)) {
    const Conditions& covered = form->isa->prefixes().covered_by(*form);
    left_ = {covered.data(), covered.size()};
  } else if (!left_.empty()) {
    left_ = left_.subspan(1);
  }
}

}  // namespace whittle::isa

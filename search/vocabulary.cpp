#include "search/vocabulary.hpp"

#include <ranges>
#include <set>

#include "isa/isa.hpp"
#include "support/text.hpp"

namespace whittle::search {
namespace {

using Role = Operation::Role;

/// Whether one of the target's assemblers lacks the instruction. The output must suit them all.
bool is_lacking(const isa::Target& target, const isa::Form& form) {
  return contains(target.tools.lacks, form.mnemonic) ||
         (target.fallback_tools && contains(target.fallback_tools->lacks, form.mnemonic));
}

}  // namespace

Vocabulary::Vocabulary(const sim::Model& model, const isa::Isa& isa, sim::Goal goal,
                       const std::vector<std::string>& mnemonics, std::vector<std::string> withheld, bool has_literals)
    : model_(model), isa_(isa), goal_(goal), withheld_(std::move(withheld)) {
  const auto is_named = [&](const isa::Form* form) { return mnemonics.empty() || contains(mnemonics, form->mnemonic); };
  std::set<isa::Condition> tested;
  std::set<const isa::Form*> named;
  for (const std::string& mnemonic : mnemonics) {
    for (const isa::Form* form : isa.forms_of(mnemonic)) named.insert(&form->always());
  }
  for (const isa::Form& form : isa.forms) {
    if (form.is_alias() || contains(withheld_, form.mnemonic) || (form.is_pseudo() && !has_literals)) continue;
    if (mnemonics.empty() ? is_lacking(model.target(), form) || !form.meaning().actions.fault.is_zero()
                          : !named.contains(&form))
      continue;
    for (const Role role : {Role::Compute, Role::SetFlags, Role::Branch}) add(operation_of(form, role, model, goal));
    if (tested.size() == form.conditions) continue;
    for (const isa::Form* twin : form.predicated()) {
      if (is_named(twin) && tested.insert(twin->condition).second)
        add(operation_of(*twin, Role::Predicate, model, goal));
    }
  }
  // Of two operations that give the same value, the search takes the first. Two-address forms go last among equals,
  // since they may need a copy.
  std::ranges::stable_sort(operations_, {},
                           [](const Operation& one) { return std::pair(one.most_cost, one.form->works_in_place()); });
}

/// Adds an operation, unless an earlier form of the same spec entry computes the same at no more cost, as when two
/// forms differ only in the flags that they set.
void Vocabulary::add(std::optional<Operation> operation) {
  if (!operation) return;
  for (const Operation& known : std::views::reverse(operations_)) {
    if (known.form->entry != operation->form->entry || operation->is_test()) break;
    const auto term = &Operation::Place::term;
    if (known.role == operation->role && known.parameters == operation->parameters &&
        known.most_cost <= operation->most_cost &&
        std::ranges::equal(known.outputs, operation->outputs, {}, term, term))
      return;
  }
  operations_.push_back(std::move(*operation));
}

const std::vector<Operation>& Vocabulary::operations(const Access& access) const {
  const std::scoped_lock lock(mutex_);
  const auto [entry, is_new] = accesses_.try_emplace(access);
  for (size_t i = 0; is_new && i < isa_.forms.size(); ++i) {
    if (contains(withheld_, isa_.forms[i].mnemonic)) continue;
    if (auto operation = operation_of(isa_.forms[i], Role::Compute, model_, goal_, access))
      entry->second.push_back(std::move(*operation));
  }
  return entry->second;
}

std::span<const Operation> Vocabulary::predicated_compares() const {
  const std::scoped_lock lock(mutex_);
  if (predicated_compares_) return *predicated_compares_;
  std::vector<Operation>& compares = predicated_compares_.emplace();
  for (const Operation& plain : operations_) {
    if (plain.outputs[0].kind != kFlags || plain.inputs.back().kind == kFlags ||
        plain.inputs.size() + plain.immediates.size() != 2)
      continue;
    for (const isa::Form* form : plain.form->predicated()) {
      if (auto operation = operation_of(*form, Role::SetFlags, model_, goal_))
        compares.push_back(std::move(*operation));
    }
  }
  return compares;
}

void Vocabulary::require(const std::vector<std::string>& mnemonics) const {
  for (const std::string& mnemonic : mnemonics) {
    const std::span<const isa::Form* const> forms = isa_.forms_of(mnemonic);
    const auto serves = [&](const Operation& operation) {
      const auto is_its = [&](const isa::Form* form) {
        return form == operation.form || form->unpredicated == operation.form;
      };
      return operation.role != Role::Predicate && std::ranges::any_of(forms, is_its);
    };
    if (std::ranges::any_of(operations_, serves)) continue;
    if (forms.empty()) fail("{}", unknown_name("instruction", mnemonic, isa_.mnemonics()));
    if (contains(withheld_, mnemonic)) fail("--use names {}, which the compiler's options rule out", mnemonic);
    if (std::ranges::all_of(forms, &isa::Form::is_alias))
      fail("'{}' is another way to write an instruction; name the instruction itself", mnemonic);
    fail(
        "the search cannot use '{}': it takes only instructions that compute values in registers, and conditional "
        "branches",
        mnemonic);
  }
}

const std::optional<Variant>& Vocabulary::variant(const Operation& operation, const std::vector<Bits>& values) const {
  const std::scoped_lock lock(mutex_);
  const auto [entry, is_new] = variants_.try_emplace(std::pair(&operation, values));
  if (is_new) entry->second = variant_of(operation, values);
  return entry->second;
}

}  // namespace whittle::search

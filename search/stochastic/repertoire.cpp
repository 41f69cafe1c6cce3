#include "search/stochastic/repertoire.hpp"

#include <set>

#include "search/likely_constants.hpp"
#include "support/budgets.hpp"
#include "support/text.hpp"

namespace whittle::search::inline WHITTLE_LANES::stochastic {
namespace {

using Role = Operation::Role;

constexpr size_t kMostTickets = 16;

/// An operation's weight in random draws. It is halved for each operand beyond two, and again for complex behaviour.
size_t tickets_for(const Operation& operation) {
  const auto is_chosen = [](const Operation::Place& input) { return is_held(input.kind); };
  const size_t choices =
      static_cast<size_t>(std::ranges::count_if(operation.inputs, is_chosen)) + operation.immediates.size();
  const unsigned weight = operation.forward.weight();
  size_t halvings = std::max<size_t>(choices, 2) - 2 + (weight > 3 ? 1 : 0) + (weight > 12 ? 1 : 0);
  if (operation.role == Role::SetFlags && operation.outputs.size() > 1) ++halvings;
  if (choices > 2 && operation.immediates.empty()) ++halvings;
  return std::max<size_t>(kMostTickets >> halvings, 1);
}

/// How many of the usable registers of a file most operations can write.
size_t ordinary_registers(std::span<const Operation* const> operations, Kind kind, const isa::RegSet& usable) {
  std::vector<size_t> counts;
  for (const Operation* operation : operations) {
    const Operation::Place& output = operation->outputs[0];
    if (output.kind != kind || output.operand < 0) continue;
    const auto is_usable = [&](const auto& reg) { return reg && usable[*reg]; };
    counts.push_back(static_cast<size_t>(
        std::ranges::count_if(operation->form->operands[output.operand].registers->by_code, is_usable)));
  }
  std::ranges::sort(counts);
  return counts.empty() ? usable.count() : counts[counts.size() / 2];
}

bool is_copy(const Operation& operation) {
  if (operation.role != Role::Compute || operation.inputs.size() != 1 || operation.outputs.size() != 1) return false;
  const std::optional<Variant> variant = variant_of(operation, std::vector<Bits>(operation.immediates.size()));
  const Term& input = operation.inputs[0].term;
  return variant && operation.inputs[0].kind == operation.outputs[0].kind &&
         outputs_of({.steps = {{.variant = *variant, .inputs = {0}}}, .results = {1}}, std::vector{input})[0] == input;
}

}  // namespace

Repertoire::Repertoire(const Problem& problem, const Vocabulary& vocabulary, std::span<const Example> examples,
                       const isa::RegSet& usable, const Options& options)
    : word(vocabulary.isa().word),
      kind(vocabulary.isa().registers[0].file),
      has_fixed_constants(options.constants.has_value()),
      constants_(options.constants ? *options.constants : likely_constants(problem, examples, word)) {
  const std::vector<isa::Register>& all = vocabulary.isa().registers;
  // The register files that the problem uses. A file of one register, such as an accumulator, is always allowed.
  std::set<Kind> kinds{kind};
  for (const auto* values : {&problem.inputs, &problem.outputs}) {
    for (const Problem::Value& value : *values) kinds.insert(value.kind);
  }
  const auto is_at_home = [&](const Operation::Place& place) {
    return kinds.contains(place.kind) || place.kind >= all.size() ||
           std::ranges::count(all, place.kind, &isa::Register::file) == 1;
  };
  const auto consider = [&](const Operation& operation) {
    if (!std::ranges::all_of(operation.inputs, is_at_home) || !std::ranges::all_of(operation.outputs, is_at_home))
      return;
    if (operation.is_test()) {
      if (problem.takes_test ? problem.takes_test(operation) : operation.role == Role::Predicate || options.may_branch)
        (operation.role == Role::Predicate ? predicates : branches).push_back(&operation);
      return;
    }
    add(operation, contains(problem.favourites, operation.form) ? kMostTickets : tickets_for(operation));
  };
  std::ranges::for_each(vocabulary.operations(), consider);
  for (const Access& access : problem.accesses) std::ranges::for_each(vocabulary.operations(access), consider);
  registers = ordinary_registers(tickets_, kind, usable);
}

void Repertoire::add(const Operation& operation, size_t tickets) {
  tickets_.insert(tickets_.end(), tickets, &operation);
  unit = std::min(unit, std::max(operation.least_cost, 1U));
  if (operation.role == Role::SetFlags) flag_setters.insert(flag_setters.end(), tickets, &operation);
  if (!has_fixed_constants && operation.solver() != nullptr) solved.push_back(&operation);
  if (is_copy(operation)) copies.push_back(&operation);
}

Word Repertoire::draw_constant(term::Random& random) const {
  if (constants_.empty() || (!has_fixed_constants && random.one_in(8))) return 0;
  return constants_[random.below(1 + random.below(std::min<size_t>(constants_.size(), size_t{4} << random.below(5))))];
}

const Variant* Variants::get(const Operation& operation, const Immediates& immediates, uint64_t& work) {
  const auto [entry, is_new] = known_.try_emplace(std::pair(&operation, immediates));
  std::optional<Variant>& variant = entry->second;
  if (is_new) variant = variant_of(operation, immediates);
  work += is_new ? budgets::price::kVariantEncoding : budgets::price::kVariantLookUp;
  return variant ? &*variant : nullptr;
}

const Variant* Variants::draw(const Operation& operation, std::span<const Word> constants, unsigned word,
                              term::Random& random, uint64_t& work) {
  Immediates immediates;
  for (const size_t index : operation.immediates) {
    const isa::Operand& operand = operation.form->operands[index];
    const auto fits = [&](Word constant) {
      return constant <= term::ones(operand.width) ||
             (operand.kind != isa::Operand::Kind::Unsigned &&
              term::as_signed(constant & term::ones(operand.width), operand.width) == term::as_signed(constant, word));
    };
    Word constant = random.pick(constants);
    for (int tries = 0; tries < 3 && !fits(constant); ++tries) constant = random.pick(constants);
    if (!fits(constant)) return nullptr;
    immediates.push_back(constant & term::ones(operand.width));
  }
  return get(operation, immediates, work);
}

void Variants::trim() {
  constexpr size_t kMost = 20'000;
  if (known_.size() > kMost) known_.clear();
}

}  // namespace whittle::search::inline WHITTLE_LANES::stochastic

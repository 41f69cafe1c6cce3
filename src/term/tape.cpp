#include "term/tape.hpp"

#include "term/walk.hpp"

namespace whittle::term {
namespace {

bool is_leaf(const Term& term) { return term.is_const() || term.is(Op::Var) || term.is(Op::Apply); }

}  // namespace

Tape::Slot Tape::add(const Term& term) {
  const auto table = [&](const Term& part) -> TermMap<Slot>& { return is_leaf(part) ? leaves_ : computed_; };
  post_order(
      term, [&](const Term& part) { return table(part).contains(part); },
      [&](const Term& part) {
        const auto slot = static_cast<Slot>(slots_.size());
        table(part).emplace(part, slot);
        slots_.push_back(part.is_const() ? part.value() : 0);
        if (is_leaf(part)) return;
        Step step{.how = part.how(), .arity = static_cast<uint8_t>(part.args().size()), .result = slot, .args = {}};
        for (size_t i = 0; i < part.args().size(); ++i) step.args[i] = table(part[i]).at(part[i]);
        steps_.push_back(step);
      });
  return table(term).at(term);
}

void Tape::forget() { computed_.clear(); }

Evaluator::Evaluator(std::span<const Term> inputs, std::span<const Term> outputs) {
  for (const Term& input : inputs) inputs_.push_back(tape_.add(input));
  for (const Term& output : outputs) outputs_.push_back(tape_.add(output));
}

std::vector<Bits> Evaluator::operator()(std::span<const Bits> values) {
  for (size_t i = 0; i < inputs_.size(); ++i) tape_[inputs_[i]] = values[i];
  tape_.run();
  std::vector<Bits> results;
  results.reserve(outputs_.size());
  for (const Tape::Slot slot : outputs_) results.push_back(tape_[slot]);
  return results;
}

}  // namespace whittle::term

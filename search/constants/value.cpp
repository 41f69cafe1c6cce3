#include "search/constants/value.hpp"

#include "support/text.hpp"

namespace whittle::search::derivation {
namespace {

/// Appends the steps that `value` needs, each after its arguments.
void gather(Value value, Values& steps) {
  if (value == nullptr || !value->choice || contains(steps, value)) return;
  for (const Value argument : value->arguments) gather(argument, steps);
  steps.push_back(value);
}

}  // namespace

Values steps_of(std::span<const Value> values) {
  Values steps;
  for (const Value value : values) gather(value, steps);
  return steps;
}

Price price_of(std::span<const Value> values) {
  if (contains(values, nullptr)) return kInfinitePrice;
  Price price = 0;
  for (const Value step : steps_of(values)) price += step->choice.price;
  return price;
}

std::optional<Candidate> candidate_of(std::span<const Value> results, size_t inputs, Value zero) {
  Candidate candidate;
  absl::flat_hash_map<Value, size_t> numbers;
  const auto number = [&](Value value) { return value->choice ? numbers.at(value) : value->input; };
  size_t next = inputs;
  const auto add = [&](const Operation& operation, const Immediates& immediates, std::vector<size_t> reads) {
    std::optional<Variant> variant = variant_with(operation, immediates);
    if (variant) candidate.steps.push_back({.variant = std::move(*variant), .inputs = std::move(reads)});
    next += operation.outputs.size();
    return variant.has_value();
  };
  for (const Value step : steps_of(results)) {
    const Move& move = *step->choice.move;
    std::vector<size_t> reads;
    reads.reserve(move.wiring.size());
    for (const uint8_t source : move.wiring)
      reads.push_back(number(source == Move::kZero ? zero : step->arguments[source]));
    size_t made = next + move.output;
    if (!add(*move.operation, step->choice.immediates, std::move(reads))) return std::nullopt;
    if (move.tail != nullptr) {
      std::vector<size_t> fed;
      fed.reserve(move.tail->inputs.size());
      for (const Operation::Place& input : move.tail->inputs)
        fed.push_back(input.kind == move.tail->outputs[0].kind ? number(step->arguments[0]) : made);
      made = next;
      if (!add(*move.tail, {}, std::move(fed))) return std::nullopt;
    }
    numbers[step] = made;
  }
  for (const Value result : results) candidate.results.push_back(number(result));
  return candidate;
}

}  // namespace whittle::search::derivation

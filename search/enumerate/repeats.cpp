#include "search/enumerate/repeats.hpp"

#include "term/walk.hpp"

namespace whittle::search::inline WHITTLE_LANES {

Term term_of_value(const Problem& problem, const Bank& bank, size_t value, unsigned width) {
  const bool is_constant = value < problem.inputs.size() && problem.inputs[value].is_constant;
  return is_constant ? term::constant(bank.examples()[0].inputs[value], width)
                     : term::variable(fmt::format("@value{}", value), width);
}

std::vector<Term> terms_of(const Move& move, std::span<const Term> values) {
  Candidate one{.steps = {move.as_step()}, .results = {}};
  for (size_t output = 0; output < move.operation().outputs.size(); ++output)
    one.results.push_back(values.size() + output);
  return outputs_of(one, std::vector(values.begin(), values.end()));
}

std::vector<bool> find_repeats(Layer& layer, const Problem& problem, const Bank& bank) {
  std::vector<bool> is_repeat(layer.rows.size());
  std::vector<Term> values(layer.kinds().size());
  absl::flat_hash_map<std::pair<Term, Kind>, unsigned> costs;  // Of the first move that gives each value.
  for (const Layer::Forward& move : layer.moves) {
    const Operation& operation = move.operation();
    if (operation.outputs.size() != 1) continue;
    for (size_t i = 0; i < operation.inputs.size(); ++i) {
      Term& value = values[move.inputs[i]];
      if (!value) value = term_of_value(problem, bank, move.inputs[i], operation.inputs[i].term.width());
    }
    const Term result = terms_of(move, values)[0];
    const Kind kind = operation.outputs[0].kind;
    bool is_copy = false;
    // A move that ignores the layer's own values gives the same with earlier ones in their place.
    bool is_older = layer.first_value() > 0;
    for (const ValueId value : move.operands()) {
      const Kind from = layer.kinds()[value];
      is_copy = is_copy || (result == values[value] && from == kind);
      if (value >= layer.first_value())
        is_older = is_older && !term::mentions(result, values[value]) && layer.values_of(from)[0] < layer.first_value();
    }
    const auto [first, is_first] = costs.try_emplace({result, kind}, operation.most_cost);
    is_repeat[move.row] = is_copy || is_older || (!is_first && first->second <= move.cost());
  }
  return is_repeat;
}

}  // namespace whittle::search::inline WHITTLE_LANES

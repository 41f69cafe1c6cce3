#include "search/enumerate/repeats.hpp"

#include "term/walk.hpp"

namespace whittle::search {

std::vector<bool> find_repeats(Layer& layer, const Problem& problem, const Bank& bank) {
  std::vector<bool> is_repeat(layer.rows.size());
  absl::flat_hash_map<std::pair<Term, Kind>, unsigned> costs;  // Of the first move that gives each value.
  for (const Layer::Forward& move : layer.moves) {
    const Operation& operation = move.operation();
    if (operation.outputs.size() != 1) continue;
    Candidate one{.steps = {move.as_step()}, .results = {operation.inputs.size()}};
    std::vector<Term> operands;
    for (size_t& value : one.steps[0].inputs) {
      const unsigned width = operation.inputs[operands.size()].term.width();
      const bool is_constant = value < problem.inputs.size() && problem.inputs[value].is_constant;
      operands.push_back(is_constant ? term::constant(bank.examples()[0].inputs[value], width)
                                     : term::variable(fmt::format("@value{}", value), width));
      value = operands.size() - 1;
    }
    const Term result = outputs_of(one, operands)[0];
    const Kind kind = operation.outputs[0].kind;
    bool is_copy = false;
    // A move that ignores the layer's own values gives the same with earlier ones in their place.
    bool is_older = layer.first_value() > 0;
    for (size_t i = 0; i < operands.size(); ++i) {
      const Kind from = operation.inputs[i].kind;
      is_copy = is_copy || (result == operands[i] && from == kind);
      if (move.inputs[i] >= layer.first_value())
        is_older = is_older && !term::mentions(result, operands[i]) && layer.values_of(from)[0] < layer.first_value();
    }
    const auto [first, is_first] = costs.try_emplace({result, kind}, operation.most_cost);
    is_repeat[move.row] = is_copy || is_older || (!is_first && first->second <= move.cost());
  }
  return is_repeat;
}

}  // namespace whittle::search

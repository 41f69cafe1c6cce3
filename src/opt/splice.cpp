#include "opt/splice.hpp"

#include <ranges>

#include "support/text.hpp"

namespace whittle::opt {
namespace {

using ValueId = Graph::ValueId;
using Role = search::Operation::Role;
using Step = search::Candidate::Step;

class Splicer {
 public:
  explicit Splicer(const Region& region) : region_(region), graph_(region.stretch.graph) {
    for (const auto& [id, value] : region.inputs) {
      values_.push_back({.id = id});
      graph_.values[id].term = value;
    }
  }

  std::optional<Graph> run(const search::Candidate& candidate) {
    for (const Step& step : candidate.steps) {
      if (!add(step)) return std::nullopt;
    }
    for (size_t i = 0; i < region_.outputs.size(); ++i) {
      const ValueId old = region_.outputs[i].id;
      const ValueId made = values_[candidate.results[i]].id;
      if (!graph_.values[made].was_in) graph_.values[made].was_in = graph_.values[old].was_in;
      graph_.replace_uses(old, made);
    }
    const auto at = [&](size_t index) { return graph_.nodes.begin() + static_cast<ptrdiff_t>(index); };
    graph_.nodes.insert(at(region_.nodes.empty() ? 0 : region_.nodes.back() + 1), added_.begin(), added_.end());
    for (const size_t index : std::views::reverse(region_.nodes)) graph_.nodes.erase(at(index));
    return std::move(graph_);
  }

 private:
  /// What a value of the candidate is in the graph.
  struct Value {
    ValueId id = Graph::kNone;
    std::map<Reg, ValueId> flags{};        ///< For the flags, and for a predicate on them.
    const isa::Form* predicate = nullptr;  ///< Some form that has that predicate.
  };

  static size_t port_of(const isa::Form& form, const search::Operation::Place& place) {
    const std::vector<isa::Port>& ports = form.meaning().ports;
    return static_cast<size_t>(std::ranges::find_if(ports,
                                                    [&](const isa::Port& port) {
                                                      return port.operand == place.operand &&
                                                             (port.operand >= 0 || port.fixed == place.kind);
                                                    }) -
                               ports.begin());
  }

  static const isa::Form* with_predicate(const isa::Form& form, const isa::Form& model) {
    const std::vector<const isa::Form*>& kin = model.unpredicated->predicated;
    return form.predicated.at(static_cast<size_t>(std::ranges::find(kin, &model) - kin.begin()));
  }

  /// A flag that the step's source does not give is of no account to it, so any value will do.
  std::vector<ValueId> reads_for(const isa::Form& form, const Step& step, std::map<Reg, ValueId> flags) const {
    const std::vector<isa::Port>& ports = form.meaning().ports;
    std::vector<ValueId> reads(ports.size(), Graph::kNone);
    for (size_t i = 0; i < step.inputs.size(); ++i) {
      const search::Operation::Place& place = step.variant.operation->inputs[i];
      const Value& value = values_[step.inputs[i]];
      if (place.kind != search::kFlags) reads[port_of(form, place)] = value.id;
      flags.insert(value.flags.begin(), value.flags.end());
    }
    for (size_t i = 0; i < ports.size(); ++i) {
      if (ports[i].operand < 0 && flags.contains(ports[i].fixed) && ports[i].is_read)
        reads[i] = flags.at(ports[i].fixed);
    }
    return reads;
  }

  bool add(const Step& step) {
    const search::Operation& operation = *step.variant.operation;
    if (operation.role == Role::Predicate) {
      values_.push_back({.flags = values_[step.inputs[0]].flags, .predicate = operation.form});
      return true;
    }
    const Value test = step.guard ? values_[step.guard->test] : Value{};
    const isa::Form& form =
        test.predicate == nullptr ? *operation.form : *with_predicate(*operation.form, *test.predicate);
    std::vector<ValueId> reads = reads_for(form, step, test.flags);
    const size_t result = step.guard ? port_of(form, operation.outputs[0]) : 0;
    if (step.guard) {
      const ValueId otherwise = values_[step.guard->otherwise].id;
      if (reads[result] != Graph::kNone && reads[result] != otherwise) return false;
      reads[result] = otherwise;
    }
    Graph::Node& node =
        added_.emplace_back(graph_.make_node({.form = &form, .arguments = step.variant.arguments}, std::move(reads)));
    if (test.id != Graph::kNone) {
      node.reads.push_back(test.id);
      Term& made = graph_.values[node.writes[result]].term;
      made = term::ite(graph_.values[test.id].term, made, graph_.values[node.reads[result]].term);
    }
    for (const search::Operation::Place& output : operation.outputs) values_.push_back(value_at(node, output));
    return true;
  }

  Value value_at(Graph::Node& node, const search::Operation::Place& output) {
    if (output.kind == search::kTruth)
      return {.id = node.writes.emplace_back(graph_.add_value(term::variable("@test", 1), search::kTruth))};
    if (output.kind != search::kFlags) return {.id = node.writes[port_of(*node.instruction.form, output)]};
    Value packed;
    for (size_t i = 0; i < node.ports().size(); ++i) {
      if (node.writes[i] != Graph::kNone && graph_.isa->flags[graph_.values[node.writes[i]].file])
        packed.flags[node.ports()[i].fixed] = node.writes[i];
    }
    return packed;
  }

  const Region& region_;
  Graph graph_;
  std::vector<Value> values_;
  std::vector<Graph::Node> added_;
};

}  // namespace

std::optional<Graph> splice(const Region& region, const search::Candidate& candidate) {
  return Splicer(region).run(candidate);
}

}  // namespace whittle::opt

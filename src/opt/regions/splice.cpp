#include "opt/regions/splice.hpp"

#include <ranges>
#include <set>

#include "opt/regions/arms.hpp"
#include "support/text.hpp"

namespace whittle::opt {
namespace {

using ValueId = Dag::ValueId;
using Role = search::Operation::Role;
using Step = search::Candidate::Step;

constexpr size_t kMostSwaps = 3;

class Splicer {
 public:
  explicit Splicer(const Region& region) : region_(region), dag_(*region.dag) {
    for (const Region::Value& input : region.inputs) {
      values_.push_back({.id = input.id, .flags = input.flags});
      if (input.id != Dag::kNone) dag_.values[input.id].term = input.term;
    }
  }

  std::optional<Dag> run(const search::Candidate& candidate) {
    for (const Step& step : candidate.steps) {
      if (!add(step)) return std::nullopt;
    }
    const auto is_lost = [&](const Region::Touch& touch) {
      return !touch.access.may_narrow && !made_.contains(touch.access.number);
    };
    if (std::ranges::any_of(region_.touches, is_lost)) return std::nullopt;
    for (size_t i = 0; i < region_.outputs.size(); ++i) {
      if (!deliver(region_.outputs[i], values_[candidate.results[i]])) return std::nullopt;
    }
    for (size_t index = 0; index < dag_.nodes.size(); ++index) {
      if (!contains(region_.nodes, index)) added_.emplace(index, std::move(dag_.nodes[index]));
    }
    dag_.nodes.clear();
    for (auto& [place, node] : added_) dag_.nodes.push_back(std::move(node));
    return std::move(dag_);
  }

 private:
  /// What a value of the candidate is in the graph.
  struct Value {
    ValueId id = Dag::kNone;
    std::map<Reg, ValueId> flags{};        ///< For the flags, and for a predicate on them.
    const isa::Form* predicate = nullptr;  ///< Some form that has that predicate.
  };

  bool deliver(const Region::Value& output, const Value& made) {
    for (const auto& [flag, old] : output.flags) {
      if (!made.flags.contains(flag)) return false;
      dag_.replace_uses(old, made.flags.at(flag));
    }
    if (output.id == Dag::kNone) return true;
    if (!dag_.values[made.id].was_in) dag_.values[made.id].was_in = dag_.values[output.id].was_in;
    dag_.replace_uses(output.id, made.id);
    return true;
  }

  /// Puts a test in place of the jump's own.
  void replace_jump(Dag::Node& jump, const Step& step) {
    const search::Operation& test = *step.variant.operation;
    isa::Instruction instruction{.form = test.form, .arguments = step.variant.arguments};
    if (test.role == Role::Predicate) {
      instruction = {.form = &jump.instruction.form->unpredicated->under(test.form->condition),
                     .arguments = jump.instruction.arguments};
    } else {
      const auto is_label = [](const isa::Argument& argument) { return argument.symbolic != nullptr; };
      *std::ranges::find_if(instruction.arguments, is_label) =
          *std::ranges::find_if(jump.instruction.arguments, is_label);
    }
    std::vector<ValueId> reads = reads_for(*instruction.form, step, {});
    for (size_t i = 0; i < reads.size() && test.role == Role::Predicate; ++i) {
      const isa::Port& port = instruction.form->meaning().ports[i];
      if (reads[i] == Dag::kNone) reads[i] = instruction.register_at(port);
    }
    jump = dag_.make_node(std::move(instruction), std::move(reads));
    values_.emplace_back();
  }

  static size_t port_of(const isa::Form& form, const search::Operation::Place& place) {
    const std::vector<isa::Port>& ports = form.meaning().ports;
    const auto found = std::ranges::find_if(ports, [&](const isa::Port& port) {
      return port.operand == place.operand && (port.operand >= 0 || port.fixed == place.kind);
    });
    if (found == ports.end()) throw std::logic_error("a step has a value that is in no port of its form");
    return static_cast<size_t>(found - ports.begin());
  }

  /// A flag that the step's source does not give is of no account to it, so any value will do.
  std::vector<ValueId> reads_for(const isa::Form& form, const Step& step, std::map<Reg, ValueId> flags) const {
    const std::vector<isa::Port>& ports = form.meaning().ports;
    std::vector<ValueId> reads(ports.size(), Dag::kNone);
    for (size_t i = 0; i < step.inputs.size(); ++i) {
      const search::Operation::Place& place = step.variant.operation->inputs[i];
      const Value& value = values_[step.inputs[i]];
      if (value.id != Dag::kNone) reads[port_of(form, place)] = value.id;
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
    if (operation.is_test() && region_.has_jump && dag_.jump) {
      replace_jump(*dag_.jump, step);
      return true;
    }
    size_t place = region_.nodes.empty() ? 0 : region_.nodes.back();
    if (operation.access) {
      const Region::Touch& touch = region_.touches[operation.access->number];
      if (touch.is_conditional != step.guard.has_value() || !made_.insert(touch.access.number).second) return false;
      place = touch.node;
    }
    if (operation.role == Role::Predicate) {
      values_.push_back({.flags = values_[step.inputs[0]].flags, .predicate = operation.form});
      return true;
    }
    const Value test = step.guard ? values_[step.guard->test] : Value{};
    const isa::Form& form =
        test.predicate == nullptr ? *operation.form : operation.form->under(test.predicate->condition);
    std::vector<ValueId> reads = reads_for(form, step, test.flags);
    const bool keeps_value = step.guard && search::is_held(operation.outputs[0].kind);
    const size_t result = keeps_value ? port_of(form, operation.outputs[0]) : 0;
    if (step.guard && keeps_value) {
      const ValueId otherwise = values_[step.guard->otherwise].id;
      if (reads[result] != Dag::kNone && reads[result] != otherwise) return false;
      reads[result] = otherwise;
    }
    Dag::Node& node =
        added_.emplace(place, dag_.make_node({.form = &form, .arguments = step.variant.arguments}, std::move(reads)))
            ->second;
    if (test.id != Dag::kNone) node.reads.push_back(test.id);
    if (test.id != Dag::kNone && keeps_value) {
      Term& made = dag_.values[node.writes[result]].term;
      made = term::ite(dag_.values[test.id].term, made, dag_.values[node.reads[result]].term);
    }
    for (const search::Operation::Place& output : operation.outputs) values_.push_back(value_at(node, output));
    return true;
  }

  Value value_at(Dag::Node& node, const search::Operation::Place& output) {
    if (output.kind == search::kTruth)
      return {.id = node.writes.emplace_back(dag_.add_value(term::variable("@test", 1), search::kTruth))};
    if (!search::is_held(output.kind)) return {};
    if (output.kind != search::kFlags) return {.id = node.writes[port_of(*node.instruction.form, output)]};
    Value packed;
    for (size_t i = 0; i < node.ports().size(); ++i) {
      if (node.writes[i] != Dag::kNone && dag_.isa->flags[dag_.values[node.writes[i]].file])
        packed.flags[node.ports()[i].fixed] = node.writes[i];
    }
    return packed;
  }

  const Region& region_;
  Dag dag_;
  std::vector<Value> values_;
  std::multimap<size_t, Dag::Node> added_;  ///< By their place among the old nodes.
  std::set<size_t> made_;                   ///< The accesses.
};

/// The candidate, and those with the operands of commutative steps swapped where that may be quicker or save a copy.
std::vector<search::Candidate> with_operands_swapped(const sim::Model& model, const search::Candidate& candidate) {
  std::vector<search::Candidate> all{candidate};
  for (size_t i = 0; i < candidate.steps.size() && all.size() < size_t{1} << kMostSwaps; ++i) {
    const search::Operation& operation = *candidate.steps[i].variant.operation;
    const isa::Form& form = *operation.form;
    const bool matters = !model.timing(form).latency.is_const() || !form.rules().conditions.empty() ||
                         !form.shorthands().empty() || form.works_in_place();
    for (size_t k = 0, count = operation.is_commutative && matters ? all.size() : 0; k < count; ++k) {
      std::vector<size_t>& inputs = all.emplace_back(all[k]).steps[i].inputs;
      std::swap(inputs[0], inputs[1]);
    }
  }
  return all;
}

}  // namespace

std::optional<Dag> splice(const Region& region, const search::Candidate& candidate) {
  return Splicer(region).run(candidate);
}

std::vector<Dag> splices_of(const sim::Model& model, const Region& region, const search::Candidate& candidate) {
  std::vector<Dag> dags;
  for (const search::Candidate& swapped : with_operands_swapped(model, candidate)) {
    std::vector<search::Candidate> arrangements{swapped};
    if (auto in_place = with_arms_in_place(swapped, region.inputs.size())) arrangements.push_back(*std::move(in_place));
    for (const search::Candidate& arranged : arrangements) {
      std::optional<Dag> dag = splice(region, arranged);
      if (!dag) continue;
      dags.push_back(*dag);
      if (sink_into_arms(*dag)) dags.push_back(*std::move(dag));
    }
  }
  return dags;
}

}  // namespace whittle::opt

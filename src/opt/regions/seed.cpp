#include "opt/regions/seed.hpp"

#include <numeric>

#include "opt/regions/lower.hpp"
#include "support/error.hpp"
#include "support/text.hpp"

namespace whittle::opt {
namespace {

using search::Candidate;
using search::Operation;
using Role = Operation::Role;
using ValueId = Dag::ValueId;

[[noreturn]] void give_up() { throw Unsupported("the code has no form as a candidate"); }

/// Turns the nodes of a graph into the steps of a candidate. It is the reverse of `splice`.
class Transcriber {
 public:
  Transcriber(const Region& region, const Dag& dag, const OptimizerContext& context, uint64_t& work)
      : region_(region),
        dag_(dag),
        model_(context.model),
        vocabulary_(context.vocabulary(*dag.isa)),
        lowerer_(region, vocabulary_, false, work) {
    for (size_t i = 0; i < region.inputs.size(); ++i) {
      const Region::Value& input = region.inputs[i];
      if (input.id != Dag::kNone) values_[input.id] = i;
      for (const auto& [flag, id] : input.flags) values_[id] = i;
      if (!search::is_held(input.kind)) compared_[input.kind] = i;
    }
  }

  Candidate run() {
    std::vector<size_t> nodes = region_.nodes;
    if (region_.is_whole) {
      nodes.resize(dag_.nodes.size());
      std::iota(nodes.begin(), nodes.end(), 0);
    }
    for (const size_t index : nodes) add(dag_.nodes[index]);
    for (const Region::Value& output : region_.outputs) {
      const size_t result = result_for(output);
      lowerer_.candidate.results.push_back(result);
    }
    return std::move(lowerer_.candidate);
  }

 private:
  size_t result_for(const Region::Value& output) {
    if (output.kind == search::kTruth && dag_.jump) return add_test(*dag_.jump);
    if (!output.flags.empty()) return value_of(output.flags.begin()->second);
    if (!search::is_held(output.kind)) {
      if (!store_checks_.contains(output.kind)) give_up();
      return store_checks_.at(output.kind);
    }
    if (!region_.is_whole) return value_of(output.id);
    const auto& exits = region_.dag->exits;
    const Reg reg = std::ranges::find(exits, output.id, &std::pair<Reg, ValueId>::second)->first;
    const auto exit = std::ranges::find(dag_.exits, reg, &std::pair<Reg, ValueId>::first);
    if (exit == dag_.exits.end()) give_up();
    return value_of(exit->second);
  }

  /// What no operation made, such as a literal, is lowered.
  size_t value_of(ValueId id) {
    if (id == Dag::kNone) give_up();
    if (const auto known = values_.find(id); known != values_.end()) return known->second;
    if (!dag_.values[id].term.is_const() || is_flag(id)) give_up();
    return values_[id] = lowerer_.lower(dag_.values[id].term);
  }

  bool is_flag(ValueId id) const { return id != Dag::kNone && dag_.isa->flags[dag_.values[id].file]; }

  bool is_read(ValueId id) const {
    const auto reads_it = [&](const Dag::Node& node) { return contains(node.reads, id); };
    return std::ranges::any_of(dag_.nodes, reads_it) || (dag_.jump && reads_it(*dag_.jump));
  }

  static ValueId at(const Dag::Node& node, const std::vector<ValueId>& ids, const Operation::Place& place) {
    for (size_t i = 0; i < node.ports().size(); ++i) {
      const isa::Port& port = node.ports()[i];
      if (port.operand == place.operand && (port.operand >= 0 || port.fixed == place.kind)) return ids[i];
    }
    return Dag::kNone;
  }

  /// The newest flags that a node reads. If it needs older ones too, the candidate will fail its tests.
  size_t flags_of(const Dag::Node& node) {
    ValueId newest = 0;
    for (const ValueId id : node.reads) newest = is_flag(id) ? std::max(newest, id) : newest;
    return value_of(newest);
  }

  std::optional<Candidate::Step> step_for(const Dag::Node& node, const Operation& operation) {
    std::vector<Bits> immediates;
    immediates.reserve(operation.immediates.size());
    for (const size_t index : operation.immediates) immediates.push_back(node.instruction.arguments[index].value);
    const std::optional<search::Variant>& variant = vocabulary_.variant(operation, immediates);
    if (!variant) return std::nullopt;
    Candidate::Step step{.variant = *variant, .inputs = {}};
    for (const Operation::Place& input : operation.inputs) {
      if (input.kind == search::kFlags) {
        step.inputs.push_back(flags_of(node));
      } else {
        step.inputs.push_back(search::is_held(input.kind) ? value_of(at(node, node.reads, input))
                                                          : compared_.at(input.kind));
      }
    }
    return step;
  }

  /// Appends the test of a branch, or that of a node's predicate.
  size_t add_test(const Dag::Node& node) {
    const isa::Form& form = *node.instruction.form;
    for (const Operation& test : vocabulary_.operations()) {
      const bool is_its = form.unpredicated == nullptr
                              ? test.role == Role::Branch && test.form == &form
                              : test.role == Role::Predicate && test.form->condition == form.condition;
      if (std::optional<Candidate::Step> step = is_its ? step_for(node, test) : std::nullopt)
        return lowerer_.append(std::move(*step));
    }
    give_up();
  }

  /// The vocabulary keeps only one of the forms that differ in nothing but the flags that they set.
  const Operation* operation_like(const isa::Form& form, Role role) const {
    const std::optional<Operation> own = search::operation_of(form, role, model_, sim::Goal::Length);
    const auto term = &Operation::Place::term;
    const auto is_alike = [&](const Operation& other) {
      return own && other.role == role && other.form->entry == form.entry && other.parameters == own->parameters &&
             std::ranges::equal(other.outputs, own->outputs, {}, term, term);
    };
    const auto found = std::ranges::find_if(vocabulary_.operations(), is_alike);
    return found == vocabulary_.operations().end() ? nullptr : &*found;
  }

  const Operation* operation_for(const Dag::Node& node) {
    const isa::Form* form = &node.instruction.form->always();
    if (node.accesses.empty()) {
      const bool gives_flags = std::ranges::any_of(node.writes, [&](ValueId id) { return is_flag(id) && is_read(id); });
      return operation_like(*form, gives_flags ? Role::SetFlags : Role::Compute);
    }
    for (const Region::Touch& touch : region_.touches) {
      if (contains(made_, touch.access.number) || touch.access.is_store != node.accesses[0].is_store) continue;
      made_.push_back(touch.access.number);
      const std::vector<Operation>& operations = vocabulary_.operations(touch.access);
      const auto found = std::ranges::find(operations, form, &Operation::form);
      return found == operations.end() ? nullptr : &*found;
    }
    return nullptr;
  }

  /// A node that has no operation is passed over, which is as well if it makes only constants or what no one reads.
  void add(const Dag::Node& node) {
    const Operation* operation = node.instruction.has_symbol() ? nullptr : operation_for(node);
    std::optional<Candidate::Step> step = operation == nullptr ? std::nullopt : step_for(node, *operation);
    if (!step) return;
    if (node.instruction.form->unpredicated != nullptr) {
      if (operation->outputs.size() != 1 || !search::is_held(operation->outputs[0].kind) ||
          operation->role != Role::Compute)
        give_up();
      const size_t otherwise = value_of(at(node, node.reads, operation->outputs[0]));
      step->guard = {.test = add_test(node), .otherwise = otherwise};
    }
    size_t value = lowerer_.append(std::move(*step));
    for (const Operation::Place& output : operation->outputs) {
      for (const ValueId id : node.writes) {
        if (output.kind == search::kFlags ? is_flag(id) : id == at(node, node.writes, output)) values_[id] = value;
      }
      if (!search::is_held(output.kind)) store_checks_[output.kind] = value;
      ++value;
    }
  }

  const Region& region_;
  const Dag& dag_;
  const sim::Model& model_;
  const search::Vocabulary& vocabulary_;
  Lowerer lowerer_;
  std::map<ValueId, size_t> values_;
  std::map<search::Kind, size_t> compared_;  ///< The inputs that accesses are compared with.
  std::map<search::Kind, size_t> store_checks_;
  std::vector<size_t> made_;  ///< The accesses.
};

Candidate lowered(const Region& region, const search::Vocabulary& vocabulary, bool may_branch, uint64_t& work) {
  if (std::ranges::any_of(region.touches, &Region::Touch::is_conditional)) give_up();
  Lowerer lowerer(region, vocabulary, may_branch, work);
  std::vector<size_t> results;
  for (const Region::Value& output : region.outputs) {
    const auto store = std::ranges::find(region.touches, output.kind,
                                         [](const Region::Touch& touch) { return touch.access.store_check(); });
    if (store == region.touches.end() && output.kind != vocabulary.isa().registers[0].file) give_up();
    results.push_back(store == region.touches.end() ? lowerer.lower(output.term) : lowerer.make(store->access));
  }
  lowerer.candidate.results = std::move(results);
  return std::move(lowerer.candidate);
}

template <typename Make>
std::optional<Candidate> if_possible(Make make) try {
  return make();
} catch (const Unsupported&) {
  return std::nullopt;
}

}  // namespace

std::vector<Candidate> seeds_for(const OptimizerContext& context, const Region& region, const Dag* best,
                                 uint64_t& work) {
  const search::Vocabulary& vocabulary = context.vocabulary(*region.dag->isa);

  std::vector<Candidate> seeds;
  const auto add = [&](const auto& make) {
    if (std::optional<Candidate> seed = if_possible(make)) seeds.push_back(std::move(*seed));
  };
  if (const Dag* dag = region.is_whole ? best : &*region.dag)
    add([&] { return Transcriber(region, *dag, context, work).run(); });
  if (!region.is_whole || context.settings.from_nothing) return seeds;
  add([&] { return lowered(region, vocabulary, !context.settings.constant_time, work); });
  const auto is_branch = [](const Candidate::Step& step) { return step.variant.operation->role == Role::Branch; };
  if (!seeds.empty() && std::ranges::any_of(seeds.back().steps, is_branch))
    add([&] { return lowered(region, vocabulary, false, work); });
  return seeds;
}

}  // namespace whittle::opt

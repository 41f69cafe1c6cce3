#include "opt/regions/arms.hpp"

#include <numeric>
#include <ranges>

#include "support/text.hpp"

namespace whittle::opt {
namespace {

using search::Candidate;

/// A candidate whose steps know the numbers of their values, so that they can change places.
class Rearranger {
 public:
  Rearranger(const Candidate& candidate, size_t inputs) : inputs_(inputs), count_(inputs), results_(candidate.results) {
    for (const Candidate::Step& step : candidate.steps) {
      steps_.push_back({.step = step, .value = count_});
      count_ += step.variant.operation->outputs.size();
    }
  }

  /// Puts under the guard of one step a step whose value only that reads. Says whether there is one.
  bool widen() {
    for (size_t user = 0; user < steps_.size(); ++user) {
      std::optional<Candidate::Step::Guard>& guard = steps_[user].step.guard;
      for (size_t maker = 0; guard && maker < user; ++maker) {
        if (!can_join(steps_[maker], steps_[user].step, guard->otherwise)) continue;
        steps_[maker].step.guard = guard;
        guard->otherwise = steps_[maker].value;
        const auto at = [&](size_t index) { return steps_.begin() + static_cast<ptrdiff_t>(index); };
        std::rotate(at(maker), at(maker + 1), at(user));
        return true;
      }
    }
    return false;
  }

  Candidate candidate() const {
    std::vector<size_t> numbers(count_);
    std::iota(numbers.begin(), numbers.end(), 0);
    size_t next = inputs_;
    Candidate made;
    for (const auto& [old, value] : steps_) {
      Candidate::Step& step = made.steps.emplace_back(old);
      for (size_t& input : step.inputs) input = numbers[input];
      if (const auto guard = step.guard)
        step.guard = {.test = numbers[guard->test], .otherwise = numbers[guard->otherwise]};
      for (size_t i = 0; i < step.variant.operation->outputs.size(); ++i) numbers[value + i] = next++;
    }
    for (const size_t result : results_) made.results.push_back(numbers[result]);
    return made;
  }

 private:
  struct Numbered {
    Candidate::Step step;
    size_t value;  ///< That of its first output.
  };

  bool can_join(const Numbered& maker, const Candidate::Step& user, size_t otherwise) const {
    const search::Operation& operation = *maker.step.variant.operation;
    const auto reads_it = [&](const Numbered& any) {
      const auto& guard = any.step.guard;
      return contains(any.step.inputs, maker.value) || (guard && guard->otherwise == maker.value);
    };
    const search::Operation& using_it = *user.variant.operation;
    return !maker.step.guard && !operation.access && operation.outputs.size() == 1 &&
           operation.outputs[0].kind == using_it.outputs[0].kind && contains(user.inputs, maker.value) &&
           maker.value != otherwise && !contains(user.inputs, otherwise) && !contains(results_, maker.value) &&
           (operation.form->conditions > 0) == (using_it.form->conditions > 0) &&
           std::ranges::count_if(steps_, reads_it) == 1;
  }

  size_t inputs_;
  size_t count_;
  std::vector<size_t> results_;
  std::vector<Numbered> steps_;
};

/// Whether the nodes under a test are all that read what a node makes.
bool serves_only_arm(const Dag& dag, const Dag::Node& node, Dag::ValueId test) {
  const auto is_read_by = [&](const Dag::Node& user) {
    return std::ranges::any_of(node.writes,
                               [&](Dag::ValueId value) { return value != Dag::kNone && contains(user.reads, value); });
  };
  // A value that an arm overwrites in place is the result where the arm is skipped.
  const auto needs_it_anyway = [&](const Dag::Node& user) {
    for (size_t port = 0; port < user.ports().size(); ++port) {
      if (user.writes[port] != Dag::kNone && user.reads[port] != Dag::kNone && contains(node.writes, user.reads[port]))
        return true;
    }
    return is_read_by(user) && (!user.is_guarded() || user.reads.back() != test);
  };
  const auto leaves = [&](const auto& exit) { return contains(node.writes, exit.second); };
  return std::ranges::none_of(dag.nodes, needs_it_anyway) && std::ranges::none_of(dag.exits, leaves) &&
         !(dag.jump && is_read_by(*dag.jump));
}

}  // namespace

std::optional<Candidate> with_arms_in_place(const Candidate& candidate, size_t inputs) {
  Rearranger rearranger(candidate, inputs);
  if (!rearranger.widen()) return std::nullopt;
  while (rearranger.widen()) continue;
  return rearranger.candidate();
}

bool sink_into_arms(Dag& dag) {
  if (std::ranges::none_of(dag.nodes, &Dag::Node::is_test)) return false;
  dag.remove_dead_nodes();
  bool has_sunk = false;
  for (const Dag::Node& test : dag.nodes) {
    // A branch that annuls its delay slot guards just that.
    if (!test.is_test() || !test.instruction.form->meaning().actions.skips_slot.is_zero()) continue;
    for (Dag::Node& node : std::views::reverse(dag.nodes)) {
      if (node.is_pinned || node.is_test() || node.is_guarded() || !serves_only_arm(dag, node, test.writes.back()))
        continue;
      node.reads.push_back(test.writes.back());
      has_sunk = true;
    }
  }
  return has_sunk;
}

}  // namespace whittle::opt

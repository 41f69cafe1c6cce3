#include "sim/cost.hpp"

#include <cmath>
#include <map>

#include "code/values.hpp"

namespace whittle::sim {
namespace {

constexpr ptrdiff_t kDeepestWeighed = 4;

/// Sums over the paths from one point to the function's exits.
struct Paths {
  double count = 0;
  double cycles = 0;
  double waits = 0;
  int64_t worst = 0;

  void halve() {
    for (double* sum : {&count, &cycles, &waits}) *sum /= 2;
  }

  void add(const Paths& rest, int64_t before) {
    count += rest.count;
    cycles += rest.cycles + (rest.count * static_cast<double>(before));
    waits += rest.waits;
    if (rest.count > 0) worst = std::max(worst, rest.worst + before);
  }
};

class Estimator {
 public:
  Estimator(const Model& model, const code::Function& function, const code::Contract& contract)
      : model_(model),

        function_(function),
        contract_(contract),
        flow_(function, model.target()),
        loops_(flow_.loops()),
        results_(isa::members(contract.results)),
        steps_(function.steps.size()) {}

  Cost cost() {
    follow_values();
    add_paths(0, 1);
    for (const code::Loop& loop : loops_) {
      const auto holds_it = [&](const code::Loop& outer) { return outer.body.contains(loop.head); };
      within_ = &loop;
      add_paths(loop.head,
                std::pow(kTurnsOfLoop, std::min<ptrdiff_t>(std::ranges::count_if(loops_, holds_it), kDeepestWeighed)));
    }
    cost_.bytes = function_.bytes();
    cost_.length = function_.length();
    for (const size_t index : flow_.order()) cost_.branches += function_.steps[index].effect->jumps.is_const() ? 0 : 1;
    return cost_;
  }

 private:
  struct Timed {
    Usage usage;
    std::array<Figures, 2> figures;  ///< Not taken, and taken.
  };

  void add_paths(size_t start, double weight) {
    paths_.clear();
    const Paths paths = from(start, {});
    if (paths.count == 0) return;
    cost_.cycles += weight * paths.cycles / paths.count;
    cost_.until_used += weight * (paths.cycles + paths.waits) / paths.count;
    cost_.worst += static_cast<int>(weight * static_cast<double>(paths.worst));
  }

  /// Works out the figures of each step from what is known of the registers there.
  void follow_values() {
    const code::Values values(function_, flow_, contract_);
    for (size_t index = 0; index < steps_.size(); ++index) {
      if (values[index].before.empty()) continue;
      const isa::Instruction& instruction = function_.steps[index].instruction;
      std::vector<Term> operands;
      for (const isa::Port& port : instruction.form->meaning().ports)
        operands.push_back(values[index].before[instruction.register_at(port)]);
      steps_[index].usage = model_.usage(instruction);
      for (const bool taken : {false, true}) {
        const Estimate figures = estimate(model_, instruction, operands, taken);
        steps_[index].figures[taken ? 1 : 0] = figures.slowest;
        if (figures.varies && !taken) cost_.data_timed.push_back(figures.varies);
      }
      const isa::Timing* const timing = model_.timing(*instruction.form).timing;
      if (timing->confidence == isa::Confidence::Unconfirmed) cost_.unconfirmed.insert(timing);
    }
  }

  /// Whether a branch only goes around straight code. Its two ways then share one path's weight, so that such a branch
  /// can come or go without shifting the weight of other paths.
  bool is_detour(size_t index) const {
    std::optional<size_t> at = flow_[index].next;
    const std::optional<size_t> target = flow_[index].target;
    while (at && target && *at < *target && flow_[*at].transfer == code::Transfer::None) at = flow_[*at].next;
    return target && at == target;
  }

  Paths go_on(size_t index, std::optional<size_t> next, const Pipeline& pipeline) {
    if (next && flow_.goes_back(index, *next)) {
      if (within_ == nullptr || *next != within_->head) return {};
      // The next turn may have to wait for this one.
      Pipeline again = pipeline;
      const int stall = again.issue(steps_[*next].usage, steps_[*next].figures[0]).cycles;
      return {.count = 1, .cycles = static_cast<double>(stall), .worst = stall};
    }
    if (within_ != nullptr && !(next && within_->body.contains(*next))) return {};
    return next ? from(*next, pipeline) : leave(pipeline);
  }

  Paths leave(const Pipeline& pipeline) const {
    return {.count = 1, .waits = static_cast<double>(pipeline.wait_for(results_))};
  }

  Paths from(size_t index, const Pipeline& pipeline) {
    if (index == steps_.size()) return leave(pipeline);
    const auto key = std::pair(index, pipeline.pending());
    if (const auto known = paths_.find(key); known != paths_.end()) return known->second;
    const code::Node& node = flow_[index];
    const isa::Effect& effect = *function_.steps[index].effect;
    Paths paths;
    for (const bool taken : {false, true}) {
      if (effect.jumps.is_const(taken ? 0 : 1)) continue;
      Pipeline after = pipeline;
      after.issue(steps_[index].usage, steps_[index].figures[taken ? 1 : 0]);
      if (node.size == 2 && !taken && !effect.skips_slot.is_zero()) {
        after.idle(model_.annulled());
      } else if (node.size == 2) {
        after.issue(steps_[index + 1].usage, steps_[index + 1].figures[0]);
      }
      const bool calls = taken && node.transfer == code::Transfer::Call;
      const std::optional<size_t> next = taken && !calls ? node.target : node.next;
      paths.add(go_on(index, next, calls ? Pipeline() : after), after.now() - pipeline.now());
    }
    if (is_detour(index)) paths.halve();
    return paths_[key] = paths;
  }

  const Model& model_;

  const code::Function& function_;
  const code::Contract& contract_;
  code::Flow flow_;
  std::vector<code::Loop> loops_;
  const code::Loop* within_ = nullptr;  ///< If set, the paths are its turns; otherwise those to an exit.
  std::vector<Reg> results_;
  std::vector<Timed> steps_;
  std::map<std::pair<size_t, std::vector<std::pair<Resource, int>>>, Paths> paths_;
  Cost cost_;
};

}  // namespace

std::array<double, 5> Cost::rank(Goal goal) const {
  const auto size = static_cast<double>(bytes);
  const auto count = static_cast<double>(length);
  const auto slowest = static_cast<double>(worst);
  if (goal == Goal::Speed) return {cycles, size, count, until_used, slowest};
  if (goal == Goal::Size) return {size, cycles, count, until_used, slowest};
  return {count, cycles, size, until_used, slowest};
}

Estimate estimate(const Model& model, const isa::Instruction& instruction, const std::vector<Term>& values,
                  bool taken) {
  constexpr Bits kSlowest = 10'000;
  const isa::Meaning& meaning = instruction.form->meaning();
  const isa::FormTiming& timing = model.timing(*instruction.form);
  Estimate result;
  const auto slowest = [&](const Term& figure) {
    if (figure.is_const()) return static_cast<int>(figure.value());
    term::Substitution known;
    known.set(isa::taken(), term::truth(taken));
    known.set(isa::predicted(), term::truth(false));
    for (size_t i = 0; i < meaning.ports.size(); ++i) {
      if (values[i]) known.set(meaning.ports[i].before, values[i]);
    }
    for (size_t i = 0; i < meaning.operands.size(); ++i) {
      if (!instruction.arguments[i].symbolic)
        known.set(meaning.operands[i], term::like(meaning.operands[i], instruction.arguments[i].value));
    }
    if (const Term& predicate = meaning.actions.predicate) {
      const bool jumps = meaning.actions.target && !known(meaning.actions.jumps).is_zero();
      known.set(isa::executes(), jumps ? term::truth(taken) : known(predicate));
    }
    const Term cycles = known(figure);
    if (!cycles.is_const()) result.varies = cycles;
    return static_cast<int>(std::min(cycles.facts().max, kSlowest));
  };
  result.slowest = {.issue = slowest(timing.issue), .latency = slowest(timing.latency), .busy = slowest(timing.busy)};
  return result;
}

Cost cost_of(const Model& model, const code::Function& function, const code::Contract& contract) {
  return Estimator(model, function, contract).cost();
}

}  // namespace whittle::sim

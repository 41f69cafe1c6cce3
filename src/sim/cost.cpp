#include "sim/cost.hpp"

#include <map>

namespace whittle::sim {
namespace {

using State = std::vector<Term>;

/// Sums over the paths from one point to the function's exits.
struct Paths {
  double count = 0;
  double cycles = 0;
  double waits = 0;
  int64_t worst = 0;

  void add(const Paths& rest, int64_t before) {
    count += rest.count;
    cycles += rest.cycles + (rest.count * static_cast<double>(before));
    waits += rest.waits;
    worst = std::max(worst, rest.worst + before);
  }
};

class Estimator {
 public:
  Estimator(const Model& model, const code::Function& function, const code::Contract& contract)
      : model_(model),
        isa_(*model.target().isa),
        function_(function),
        contract_(contract),
        flow_(function, model.target()),
        results_(isa::members(contract.results)),
        steps_(function.steps.size()) {}

  Cost cost() {
    flow_.require_no_loop();
    follow_values();
    const Paths paths = from(0, {});
    cost_.cycles = paths.cycles / paths.count;
    cost_.until_used = (paths.cycles + paths.waits) / paths.count;
    cost_.worst = static_cast<int>(paths.worst);
    cost_.bytes = function_.bytes();
    cost_.length = function_.length();
    for (const size_t index : flow_.order()) cost_.branches += function_.steps[index].effect->jumps.is_const() ? 0 : 1;
    return cost_;
  }

 private:
  struct Timed {
    Usage usage;
    std::array<Figures, 2> figures;  ///< Not taken, and taken.
    bool is_known = false;
  };

  Term unknown(unsigned width) { return term::variable(fmt::format("@unknown{}", unknowns_++), width); }

  /// Works out the figures of each step from what is known of the registers there.
  void follow_values() {
    std::map<size_t, State> states{{0, contract_.entry}};
    for (const size_t index : flow_.order()) {
      const code::Node& node = flow_[index];
      State state = std::move(states.at(index));
      apply(index, state);
      const State before_slot = state;
      if (node.size == 2) apply(index + 1, state);
      if (!function_.steps[index].effect->skips_slot.is_zero()) merge(state, before_slot);
      if (node.transfer == code::Transfer::Call) {
        for (const Reg reg : isa::members(contract_.callee(node).clobbers)) state[reg] = unknown(state[reg].width());
      }
      for (const size_t successor : node.successors()) {
        if (const auto [known, is_new] = states.emplace(successor, state); !is_new) merge(known->second, state);
      }
    }
  }

  void merge(State& state, const State& other) {
    const Term either = unknown(1);
    for (size_t reg = 0; reg < state.size(); ++reg) state[reg] = term::ite(either, state[reg], other[reg]);
  }

  void apply(size_t index, State& state) {
    const code::Step& step = function_.steps[index];
    std::vector<Term> operands;
    for (const isa::Port& port : step.instruction.form->meaning().ports)
      operands.push_back(state[step.instruction.register_at(port)]);
    Timed& timed = steps_[index];
    timed.usage = model_.usage(step.instruction);
    for (const bool taken : {false, true}) {
      const Estimate figures = estimate(model_, step.instruction, operands, taken);
      // A delay slot that is also a branch's target is met twice.
      if (Figures& known = timed.figures[taken ? 1 : 0]; !timed.is_known || figures.slowest.latency > known.latency)
        known = figures.slowest;
      if (figures.varies && !taken) cost_.data_timed.push_back(figures.varies);
    }
    const isa::Timing* const timing = model_.timing(*step.instruction.form).timing;
    if (!std::exchange(timed.is_known, true) && timing->confidence == isa::Confidence::Unconfirmed)
      cost_.unconfirmed.insert(timing);
    const isa::Effect effect =
        step.instruction.has_symbol() ? effect_of(function_.literals->aligned(step.instruction)) : *step.effect;
    term::Substitution values;
    for (const Reg reg : isa::members(effect.reads)) values.set(isa_.registers[reg].value, state[reg]);
    for (const isa::Access& access : effect.accesses) {
      if (access.is_store) continue;
      const std::optional<Term> literal = function_.literals->load(values(access.address), access.bytes());
      values.set(access.value, literal ? *literal : unknown(access.value.width()));
    }
    for (const auto& [reg, value] : effect.writes) state[reg] = values(value);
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
      paths.add(next ? from(*next, calls ? Pipeline() : after) : leave(after), after.now() - pipeline.now());
    }
    return paths_[key] = paths;
  }

  const Model& model_;
  const isa::Isa& isa_;
  const code::Function& function_;
  const code::Contract& contract_;
  code::Flow flow_;
  std::vector<Reg> results_;
  std::vector<Timed> steps_;
  std::map<std::pair<size_t, std::vector<std::pair<Resource, int>>>, Paths> paths_;
  Cost cost_;
  int unknowns_ = 0;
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

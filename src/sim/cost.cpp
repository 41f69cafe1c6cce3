#include "sim/cost.hpp"

#include <cmath>
#include <map>

#include "heuristic/values.hpp"
#include "sim/frequencies.hpp"
#include "support/text.hpp"

namespace whittle::sim {
namespace {

/// Rounds away floating-point noise, so that summing in another order does not look like a gain.
double rounded(double cycles) {
  constexpr double kParts = 1e4;
  return std::round(cycles * kParts) / kParts;
}

class Estimator {
 public:
  Estimator(const Model& model, const ir::Function& function, const analysis::Contract& contract)
      : model_(model),
        function_(function),
        contract_(contract),
        cfg_(function, model.target()),
        frequencies_(function, cfg_),
        results_(isa::members(contract.results)),
        insns_(function.insns.size()) {}

  Cost cost() {
    for (const size_t node : cfg_.order()) {
      for (size_t insn = node; insn < node + cfg_[node].size; ++insn) time(insn);
      cost_.branches += function_.insns[node].effect->jumps.is_const() ? 0 : 1;
      is_bounded_ = is_bounded_ && has_bound(node);
    }
    arrivals_[0].push_back({.share = 1});
    for (const size_t node : cfg_.order()) run(node);
    cost_.until_used = rounded(cost_.until_used + cost_.cycles);
    cost_.cycles = rounded(cost_.cycles);
    if (is_bounded_ && !cfg_.has_loop()) cost_.bound = cost_.worst;
    cost_.bytes = function_.bytes();
    cost_.length = function_.length();
    return cost_;
  }

 private:
  struct Timed {
    Usage usage;
    std::array<Figures, 2> figures;  ///< Not taken, and taken.
  };
  /// The executions of a node that start in the same pipeline state.
  struct Arrival {
    Pipeline pipeline{};
    double share = 0;
    double worst = 0;  ///< The cycles of the slowest path to here.
  };

  /// Whether the core expects a branch to be taken.
  bool is_predicted(size_t insn) const {
    return model_.target().core.remembers_loop && cfg_[insn].next && cfg_[insn].target.value_or(SIZE_MAX) <= insn &&
           frequencies_.taken(insn) > 0.5;
  }

  /// Whether the model knows the most time that a node can take, and all that may run after it.
  bool has_bound(size_t index) const {
    const analysis::Node& node = cfg_[index];
    if (node.transfer == analysis::Transfer::Call || node.transfer == analysis::Transfer::Exit || node.may_leave ||
        contains(node.successors(), insns_.size()))
      return false;
    // What the core predicts depends on earlier runs.
    if (model_.target().core.remembers_loop && node.next && node.target.value_or(SIZE_MAX) <= index) return false;
    // A barrier may wait, as for an interrupt. Invented and shared instructions stand for code that is not in the
    // function.
    return std::ranges::all_of(std::span(function_.insns).subspan(index, node.size), [](const ir::Instruction& insn) {
      return insn.is_fence() ||
             (insn.effect->event != isa::Event::Barrier && insn.effect->event != isa::Event::System &&
              !insn.instruction.form->is_invented && !insn.share);
    });
  }

  /// Few timings depend on operands, so what the registers hold is worked out only for those.
  void time(size_t insn) {
    const ir::Instruction& own = function_.insns[insn];
    if (own.bytes() == 0) {
      insns_[insn].figures.fill({.issue = 0, .latency = 0, .busy = 0});
      return;
    }
    const isa::Instruction& instruction = own.instruction;
    std::vector<Term> operands(instruction.form->meaning().ports.size());
    const auto figures = [&](bool taken) { return estimate(model_, instruction, operands, taken, is_predicted(insn)); };
    Estimate passing = figures(false);
    if (passing.varies) {
      if (operands_.empty()) operands_ = heuristic::operands_of(function_, contract_);
      if (!operands_[insn].empty()) operands = operands_[insn];
      passing = figures(false);
    }
    Timed& timed = insns_[insn];
    timed = {.usage = model_.usage(instruction),
             .figures = {passing.slowest, own.effect->target ? figures(true).slowest : passing.slowest}};
    if (own.is_far) {
      // The tools relax it into an inverted branch around a jump, which swaps taken and not taken.
      std::swap(timed.figures[0], timed.figures[1]);
      timed.figures[1].issue += timed.figures[0].issue;
    }
    const isa::Timing* const timing = model_.timing(*instruction.form).timing;
    if (passing.varies) cost_.data_timed.emplace(timing, passing.varies);
    if (timing->confidence == isa::Confidence::Unconfirmed) cost_.unconfirmed.insert(timing);
  }

  void run(size_t node) {
    std::vector<Arrival> arrivals = std::move(arrivals_[node]);
    arrivals_.erase(node);
    // The remaining executions arrive by a back edge, whose stalls are charged on that edge.
    double missing = frequencies_.runs(node);
    for (const Arrival& arrival : arrivals) missing -= arrival.share;
    if (missing > kNegligible) add(arrivals, {.share = missing});

    for (const Frequencies::Way& way : frequencies_.ways(node)) {
      for (Arrival arrival : arrivals) {
        arrival.share *= way.chance;
        const auto cycles = static_cast<double>(issue(node, way.is_taken, arrival.pipeline));
        cost_.cycles += arrival.share * cycles;
        arrival.worst += cycles * std::max(1.0, frequencies_.runs(node));
        if (const size_t to = way.to.value_or(SIZE_MAX); to < insns_.size()) enter(node, to, way.is_taken, arrival);
        if (way.is_taken && cfg_[node].transfer == analysis::Transfer::Call) arrival.pipeline = {};
        go_on(node, way.to, arrival);
      }
    }
  }

  /// Adds the cycles that depend on where in a word an instruction starts, which only the linker knows. The mean has
  /// those of loops alone. Those of other jumps would be much the same in every version.
  void enter(size_t from, size_t to, bool is_taken, Arrival& arrival) {
    const isa::Isa& isa = *function_.isa;
    const ir::Instruction& insn = function_.insns[to];
    const unsigned places = isa.word / 8 / isa.granule;
    if (model_.target().core.straddle == 0 || places < 2) return;
    if (!is_taken || cfg_[from].transfer == analysis::Transfer::Call) {
      if (insn.is_aligned || insn.is_padded) cost_.cycles += arrival.share * (places - 1) / places;
      return;
    }
    int sum = 0;
    for (unsigned place = 1; place < places && !insn.is_aligned && !insn.is_padded; ++place)
      sum += model_.straddle(Bits{place} * isa.granule, insn.bytes());
    arrival.worst += sum > 0 ? model_.target().core.straddle : 0;
    if (cfg_.goes_back(from, to) && !isa.dialect.align_code.empty()) cost_.cycles += arrival.share * sum / places;
  }

  int64_t issue(size_t node, bool taken, Pipeline& pipeline) const {
    const int64_t start = pipeline.now();
    pipeline.issue(insns_[node].usage, insns_[node].figures.at(taken ? 1 : 0));
    if (cfg_[node].size == 2 && !taken && !function_.insns[node].effect->skips_slot.is_zero()) {
      pipeline.idle(model_.annulled());
    } else if (cfg_[node].size == 2) {
      pipeline.issue(insns_[node + 1].usage, insns_[node + 1].figures[0]);
    }
    return pipeline.now() - start;
  }

  void go_on(size_t from, std::optional<size_t> to, const Arrival& arrival) {
    const bool leaves = !to || *to == insns_.size();
    if (!leaves && !cfg_.goes_back(from, *to)) {
      add(arrivals_[*to], arrival);
      return;
    }
    cost_.worst = std::max(cost_.worst, static_cast<int>(std::min(arrival.worst, 1e9)));
    if (leaves) {
      cost_.until_used += arrival.share * arrival.pipeline.wait_for(results_);
    } else {
      cost_.cycles += arrival.share * static_cast<double>(cycles_from(*to, arrival.pipeline) - cycles_from(*to, {}));
    }
  }

  /// The cycles of the first few nodes from `node` on.
  int64_t cycles_from(size_t node, Pipeline pipeline) const {
    constexpr size_t kAhead = 4;
    int64_t cycles = 0;
    for (size_t at = node; at < std::min(node + kAhead, insns_.size()); ++at) {
      cycles += issue(at, false, pipeline);
      if (function_.insns[at].effect->transfers()) break;
    }
    return cycles;
  }

  void add(std::vector<Arrival>& arrivals, const Arrival& arrival) {
    constexpr size_t kMostStates = 16;
    auto twin = arrivals.begin();
    while (twin != arrivals.end() && twin->pipeline.pending() != arrival.pipeline.pending()) ++twin;
    if (twin == arrivals.end() && arrivals.size() < kMostStates) {
      arrivals.push_back(arrival);
      return;
    }
    // Merging different pipeline states may lose a stall, so the result is then no upper bound.
    is_bounded_ = is_bounded_ && twin != arrivals.end();
    Arrival& joined = twin == arrivals.end() ? arrivals.back() : *twin;
    joined.share += arrival.share;
    joined.worst = std::max(joined.worst, arrival.worst);
  }

  static constexpr double kNegligible = 1e-12;

  const Model& model_;
  const ir::Function& function_;
  const analysis::Contract& contract_;
  analysis::Cfg cfg_;
  Frequencies frequencies_;
  std::vector<std::vector<Term>> operands_;  ///< Of each instruction, once one is needed.
  std::vector<Reg> results_;
  std::vector<Timed> insns_;
  std::map<size_t, std::vector<Arrival>> arrivals_;  ///< At the nodes that are yet to run.
  Cost cost_;
  bool is_bounded_ = true;
};

}  // namespace

std::array<double, 5> Cost::rank(Goal goal) const {
  const auto [first, second, third] = by_goal(goal, cycles, bytes, length);
  return {first, second, third, until_used, static_cast<double>(worst)};
}

Estimate estimate(const Model& model, const isa::Instruction& instruction, const std::vector<Term>& values, bool taken,
                  bool is_predicted) {
  constexpr Bits kSlowest = 10'000;
  const isa::Meaning& meaning = instruction.form->meaning();
  const isa::FormTiming& timing = model.timing(*instruction.form);
  Estimate result;
  const auto slowest = [&](const Term& figure) {
    if (figure.is_const()) return static_cast<int>(figure.value());
    term::Substitution known;
    known.set(isa::taken(), term::truth(taken));
    known.set(isa::predicted(), term::truth(is_predicted));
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

Cost cost_of(const Model& model, const ir::Function& function, const analysis::Contract& contract) {
  return Estimator(model, function, contract).cost();
}

}  // namespace whittle::sim

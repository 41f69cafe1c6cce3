#include "opt/regions/schedule.hpp"

#include <numeric>
#include <ranges>
#include <set>

#include "isa/shorthand.hpp"
#include "isa/syntax.hpp"
#include "opt/regions/assign.hpp"
#include "support/budgets.hpp"
#include "support/text.hpp"

namespace whittle::opt {
namespace {

using Order = std::vector<size_t>;

constexpr size_t kMostListedOrders = 60;
constexpr size_t kMostCopies = 16;

/// Orders of a graph's nodes: all of them if they are few, and else those near the given one.
class Orders {
 public:
  Orders(const std::vector<Dag::Node>& nodes, size_t most)
      : most_listed_(std::min(most, kMostListedOrders)),
        count_(nodes.size()),
        needs_(count_, std::vector<bool>(count_)) {
    for (size_t late = 0; late < count_; ++late) {
      for (size_t early = 0; early < count_; ++early) {
        const auto is_made = [&](Dag::ValueId value) {
          return value != Dag::kNone && contains(nodes[early].writes, value);
        };
        needs_[late][early] = (early < late && nodes[early].is_pinned && nodes[late].is_pinned) ||
                              std::ranges::any_of(nodes[late].reads, is_made);
      }
    }
    Order order;
    extend(order);
    if (list.size() < most_listed_) return;
    for (size_t i = 0; i < count_ && list.size() < most; ++i) {
      for (const int direction : {-1, 1}) add_slide(list[0], i, direction);
    }
  }

  std::vector<Order> list;

 private:
  /// Says whether the order could be completed, which it can unless the graph has a cycle.
  bool extend(Order& order) {
    if (order.size() == count_) list.push_back(order);
    bool is_possible = order.size() == count_;
    std::vector<bool> placed(count_);
    for (const size_t node : order) placed[node] = true;
    for (size_t next = 0; next < count_ && list.size() < most_listed_; ++next) {
      bool is_ready = !placed[next];
      for (size_t other = 0; other < count_ && is_ready; ++other) is_ready = placed[other] || !needs_[next][other];
      if (!is_ready) continue;
      order.push_back(next);
      is_possible = extend(order);
      order.pop_back();
      if (!is_possible) break;
    }
    return is_possible;
  }

  /// Moves one node by one place, and as far as it can go.
  void add_slide(Order order, size_t at, int direction) {
    size_t moved = 0;
    for (size_t next = at + direction;
         next < count_ && !needs_[order[at]][order[next]] && !needs_[order[next]][order[at]]; next += direction) {
      std::swap(order[std::exchange(at, next)], order[next]);
      if (++moved == 1) list.push_back(order);
    }
    if (moved > 1) list.push_back(order);
  }

  size_t most_listed_;
  size_t count_;
  std::vector<std::vector<bool>> needs_;
};

bool has_slot(const Dag::Node& node) { return node.instruction.form->meaning().actions.has_slot; }

bool fits_slot(const Dag::Node& node, const Dag::Node& jump) {
  const isa::Form& form = *node.instruction.form;
  const auto is_read = [&](Dag::ValueId value) { return value != Dag::kNone && contains(jump.reads, value); };
  // A deliberate nop must stay outside the slot, where it would pass for padding.
  const bool does_nothing =
      form.meaning().actions.accesses.empty() && std::ranges::count(node.writes, Dag::kNone) == std::ssize(node.writes);
  return !form.is_pseudo() && form.meaning().actions.event == isa::Event::None && !does_nothing && !node.is_guarded() &&
         std::ranges::none_of(node.writes, is_read);
}

class Scheduler {
 public:
  Scheduler(Dag& dag, const sim::Model& model, sim::Goal goal, uint64_t& work)
      : dag_(dag), model_(model), goal_(goal), work_(work) {
    for (const auto& [reg, value] : dag_.exits) live_.push_back(reg);
  }

  std::optional<ir::Fragment> run(size_t most_orders) {
    for (size_t copies = 0; copies <= kMostCopies; ++copies) {
      figures_.clear();
      fewest_.clear();
      for (const Order& order : Orders(dag_.nodes, most_orders).list) {
        for (const bool fills_slots : {true, false}) {
          if (const std::optional<Sequence> sequence = sequence_for(order, fills_slots)) try_sequence(*sequence, false);
          if (!std::exchange(has_filled_, false)) break;
        }
      }
      if (best_ || fewest_.empty() || !add_copy(neediest())) break;
    }
    if (best_ && dag_.isa->has_short_forms()) try_sequence(Sequence(best_sequence_), true);
    return best_;
  }

 private:
  using Sequence = std::vector<const Dag::Node*>;

  void add_jump(const Dag::Node& jump, bool fills_slots, Sequence& sequence) {
    const bool can_fill = fills_slots && !sequence.empty() && fits_slot(*sequence.back(), jump);
    sequence.push_back(&jump);
    if (!has_slot(jump) || !jump.instruction.form->meaning().actions.skips_slot.is_zero()) return;
    has_filled_ = has_filled_ || can_fill;
    can_fill ? std::swap(sequence[sequence.size() - 2], sequence.back()) : sequence.push_back(&nop());
  }

  /// The nodes with their branches and the jump, and with something in each delay slot. There is none if the
  /// order does not let the nodes under a branch stand together.
  std::optional<Sequence> sequence_for(const Order& order, bool fills_slots) {
    Sequence sequence;
    // An arm stands where its last node does.
    Sequence arm;
    const auto is_waiting = [&](Dag::ValueId value) {
      return value != Dag::kNone &&
             std::ranges::any_of(arm, [&](const Dag::Node* node) { return contains(node->writes, value); });
    };
    for (const size_t index : order) {
      const Dag::Node& node = dag_.nodes[index];
      if (!node.is_guarded()) {
        if (!arm.empty() && (node.is_pinned || std::ranges::any_of(node.reads, is_waiting))) return std::nullopt;
        if (!node.is_test()) sequence.push_back(&node);
        continue;
      }
      const Dag::ValueId test = node.reads.back();
      if (!arm.empty() && arm[0]->reads.back() != test) return std::nullopt;
      arm.push_back(&node);
      const auto is_in_arm = [&](const Dag::Node& any) { return any.is_guarded() && any.reads.back() == test; };
      if (std::ranges::count_if(dag_.nodes, is_in_arm) > std::ssize(arm)) continue;
      const Dag::Node& branch = *std::ranges::find_if(
          dag_.nodes, [&](const Dag::Node& any) { return any.is_test() && any.writes.back() == test; });
      if (arm.size() > 1 && !branch.instruction.form->meaning().actions.skips_slot.is_zero()) return std::nullopt;
      add_jump(branch, fills_slots, sequence);
      sequence.insert(sequence.end(), arm.begin(), arm.end());
      arm.clear();
    }
    if (dag_.jump) add_jump(*dag_.jump, fills_slots, sequence);
    return sequence;
  }

  const Dag::Node& nop() {
    if (!nop_) {
      isa::Instruction instruction = isa::parse_one(*dag_.isa, dag_.isa->dialect.nop);
      const std::vector none(instruction.form->meaning().ports.size(), Dag::kNone);
      nop_ = {.instruction = std::move(instruction), .reads = none, .writes = none};
    }
    return *nop_;
  }

  void try_sequence(const Sequence& sequence, bool compacts) {
    work_ += (budgets::price::kScheduleOrder + (budgets::price::kScheduleNode * sequence.size())) *
             (compacts ? dag_.usable.size() / 4 : 1);
    std::optional<Assignment> assignment = assign_registers(dag_, sequence, compacts);
    if (!assignment) return;
    if (!assignment->conflicts.empty()) {
      if (fewest_.empty() || assignment->conflicts.size() < fewest_.size()) fewest_ = assignment->conflicts;
      return;
    }
    ir::Fragment code{.instructions = std::move(assignment->code)};
    sim::Pipeline pipeline;
    sim::Cost cost{.length = static_cast<unsigned>(sequence.size())};
    shorten(code.instructions);
    for (size_t i = 0, test = 0; i < sequence.size(); ++i) {
      const isa::Instruction& instruction = code.instructions[i];
      const bool opens_prefix = dag_.isa->has_prefixes() && instruction.form->condition != 0 &&
                                (i == 0 || code.instructions[i - 1].form->condition == 0);
      cost.bytes += instruction.bytes() + (opens_prefix ? dag_.isa->granule : 0);
      cost.length += opens_prefix ? 1 : 0;
      pipeline.issue(model_.usage(instruction), figures_of(*sequence[i]));
      if (sequence[i]->is_test()) test = i;
      if (sequence[i]->is_guarded()) code.branches[test] = i + 1;
    }
    cost.cycles = static_cast<double>(pipeline.now());
    cost.until_used = cost.cycles + pipeline.wait_for(live_);
    if (best_ && cost.rank(goal_) >= best_cost_.rank(goal_)) return;
    best_ = std::move(code);
    best_cost_ = cost;
    best_sequence_ = sequence;
  }

  /// Gives each instruction its shortest form, which may set flags that are dead.
  void shorten(std::vector<isa::Instruction>& code) const {
    RegSet live = isa::set_of(live_);
    const bool has_branch = std::ranges::any_of(dag_.nodes, &Dag::Node::is_test);
    for (isa::Instruction& instruction : std::views::reverse(code)) {
      instruction = dag_.info->shortest(std::move(instruction), live);
      if (!dag_.info->has_short_flag_twins()) continue;
      const auto effect = shared_effect_of(instruction);
      live = (has_branch ? live : live & ~effect->written) | effect->reads;
    }
  }

  const sim::Figures& figures_of(const Dag::Node& node) {
    const auto [entry, is_new] = figures_.try_emplace(&node);
    if (is_new) entry->second = opt::figures_of(dag_, node, model_);
    return entry->second;
  }

  /// Exits take turns, since registers that must trade values need a copy each before one needs a second.
  Conflict neediest() {
    Conflict chosen = std::ranges::min(fewest_, {}, [&](const Conflict& conflict) {
      return conflict.node == nullptr ? copies_for_exit_[conflict.index] : -1;
    });
    if (chosen.node == nullptr) ++copies_for_exit_[chosen.index];
    return chosen;
  }

  bool add_copy(const Conflict& conflict) {
    const auto user = std::ranges::find_if(dag_.nodes, [&](const Dag::Node& node) { return &node == conflict.node; });
    Dag::ValueId* use = conflict.node == nullptr ? &dag_.exits[conflict.index].second : nullptr;
    if (user != dag_.nodes.end()) use = &user->reads[conflict.index];
    if (use == nullptr && dag_.jump) use = &dag_.jump->reads[conflict.index];
    std::optional<Dag::Node> copy = use == nullptr ? std::nullopt : dag_.make_copy(*use, conflict.wanted);
    if (!copy) return false;
    *use = dag_.written(*copy, dag_.values[*use].file);
    dag_.nodes.insert(user, std::move(*copy));
    return true;
  }

  Dag& dag_;
  const sim::Model& model_;
  sim::Goal goal_;
  uint64_t& work_;
  std::map<const Dag::Node*, sim::Figures> figures_;
  std::vector<Conflict> fewest_;
  std::map<size_t, int> copies_for_exit_;
  std::vector<Reg> live_;
  std::optional<Dag::Node> nop_;
  bool has_filled_ = false;  ///< Whether the last sequence has a node in a slot.
  std::optional<ir::Fragment> best_;
  Sequence best_sequence_;
  sim::Cost best_cost_;
};

}  // namespace

sim::Figures figures_of(const Dag& dag, const Dag::Node& node, const sim::Model& model) {
  std::vector<Term> operands;
  operands.reserve(node.reads.size());
  for (const Dag::ValueId value : node.reads) operands.push_back(value == Dag::kNone ? Term() : dag.values[value].term);
  return sim::estimate(model, node.instruction, operands, true).slowest;
}

std::optional<ir::Fragment> schedule(Dag dag, const sim::Model& model, sim::Goal goal, uint64_t& work,
                                     size_t most_orders) {
  dag.remove_dead_nodes();
  return Scheduler(dag, model, goal, work).run(most_orders);
}

}  // namespace whittle::opt

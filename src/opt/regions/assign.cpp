#include "opt/regions/assign.hpp"

#include <set>

#include "isa/encoding.hpp"
#include "isa/shorthand.hpp"
#include "support/text.hpp"
#include "term/walk.hpp"

namespace whittle::opt {
namespace {

using ValueId = Dag::ValueId;

/// Values that must share a register, because an instruction makes each from the one before in place.
struct Web {
  int born = -1;  ///< The node at position i reads at 2i and writes at 2i + 1.
  int dies = -1;
  RegSet allowed;
  std::optional<Reg> preferred{};
  std::optional<Reg> reg{};
};

Reg first_of(const RegSet& set) {
  Reg reg = 0;
  while (!set[reg]) ++reg;
  return reg;
}

class Assigner {
 public:
  Assigner(const Dag& dag, std::span<const Dag::Node* const> order)
      : dag_(dag), order_(order), last_use_(dag.values.size(), -1), web_of_(dag.values.size()) {}

  std::optional<Assignment> run(bool compacts) {
    make_webs();
    for (Web& web : webs_) {
      if (web.allowed.count() == 1 && !place(web, first_of(web.allowed))) return std::nullopt;
    }
    for (size_t i = 0; i < dag_.exits.size(); ++i) {
      const auto& [reg, value] = dag_.exits[i];
      if (Web& web = webs_[web_of_[value]]; web.reg != reg && !place(web, reg))
        result_.conflicts.push_back({.node = nullptr, .index = i, .wanted = RegSet().set(reg)});
    }
    if (!result_.conflicts.empty()) return result_;
    for (Web& web : webs_) {
      const auto fits = [&](Reg reg) { return place(web, reg); };
      if (!web.reg && !(web.preferred && fits(*web.preferred)) && std::ranges::none_of(dag_.usable, fits))
        return std::nullopt;
    }
    if (compacts) compact();
    for (const Dag::Node* node : order_) {
      isa::Instruction instruction = instruction_for(*node).value_or(node->instruction);
      if (!instruction.form->rules().conditions.empty() && !isa::solve_fields(instruction)) return std::nullopt;
      result_.code.push_back(std::move(instruction));
    }
    return result_;
  }

 private:
  void make_webs() {
    for (size_t i = 0; i < order_.size(); ++i) {
      for (const ValueId value : order_[i]->reads) {
        if (value != Dag::kNone) last_use_[value] = static_cast<int>(2 * i);
      }
    }
    for (const auto& [reg, value] : dag_.exits) last_use_[value] = static_cast<int>(2 * order_.size()) + 1;
    for (ValueId value = 0; dag_.is_entry(value); ++value) start_web(value, -1, RegSet().set(value));
    for (size_t i = 0; i < order_.size(); ++i) {
      weave(*order_[i], static_cast<int>(2 * i));
      if (!order_[i]->instruction.form->rules().conditions.empty()) constrained_.push_back(order_[i]);
    }
  }

  void start_web(ValueId value, int born, RegSet allowed) {
    const Dag::Value& made = dag_.values[value];
    if (made.must_stay && made.was_in) allowed &= RegSet().set(*made.was_in);
    web_of_[value] = webs_.size();
    // A value that nothing reads still takes its register for a moment, unless it was there to begin with.
    const int dies = born < 0 ? last_use_[value] : std::max(last_use_[value], born + 1);
    webs_.push_back({.born = born,
                     .dies = dies,
                     .allowed = allowed,
                     .preferred = made.was_in && contains(dag_.usable, *made.was_in) ? made.was_in : std::nullopt});
  }

  RegSet allowed_at(const Dag::Node& node, const isa::Port& port) const {
    const isa::Form& form = *node.instruction.form;
    // A processor or a callee may care which register a jump goes through.
    const bool is_target = form.meaning().actions.target && term::mentions(form.meaning().actions.target, port.before);
    if (port.operand < 0 || is_target || form.has_derived_register())
      return RegSet().set(node.instruction.register_at(port));
    const RegSet& members = form.operands[port.operand].registers->members;
    return port.after ? members & dag_.isa->writable() : members;
  }

  void weave(const Dag::Node& node, int time) {
    const std::vector<isa::Port>& ports = node.instruction.form->meaning().ports;
    for (size_t i = 0; i < ports.size(); ++i) {
      const ValueId read = node.reads[i];
      const ValueId written = node.writes[i];
      if (read == Dag::kNone && written == Dag::kNone) continue;
      RegSet allowed = allowed_at(node, ports[i]);
      if (written != Dag::kNone && dag_.values[written].must_stay)
        allowed &= RegSet().set(dag_.values[written].was_in.value_or(0));
      const bool fits = read != Dag::kNone && (webs_[web_of_[read]].allowed & allowed).any() &&
                        (written == Dag::kNone || last_use_[read] == time);
      if (read != Dag::kNone && !fits) result_.conflicts.push_back({.node = &node, .index = i, .wanted = allowed});
      if (fits) webs_[web_of_[read]].allowed &= allowed;
      if (written == Dag::kNone) continue;
      if (fits) {
        web_of_[written] = web_of_[read];
        webs_[web_of_[read]].dies = std::max(last_use_[written], time + 2);
      } else {
        start_web(written, time + 1, allowed);
      }
    }
  }

  /// The node with its registers, if all are chosen.
  std::optional<isa::Instruction> instruction_for(const Dag::Node& node) const {
    isa::Instruction instruction = node.instruction;
    const std::vector<isa::Port>& ports = instruction.form->meaning().ports;
    for (size_t i = 0; i < ports.size(); ++i) {
      const ValueId value = node.writes[i] == Dag::kNone ? node.reads[i] : node.writes[i];
      if (value == Dag::kNone || ports[i].operand < 0 || ports[i].part != 0) continue;
      const std::optional<Reg> reg = webs_[web_of_[value]].reg;
      if (!reg) return std::nullopt;
      instruction.arguments[ports[i].operand].value = *reg;
    }
    return instruction;
  }

  /// Moves each web that may move to the register with which the most short forms fit.
  void compact() {
    std::set<size_t> exits;
    for (const auto& [reg, value] : dag_.exits) exits.insert(web_of_[value]);
    for (size_t index = 0; index < webs_.size(); ++index) {
      Web& web = webs_[index];
      if (web.born < 0 || web.allowed.count() == 1 || exits.contains(index)) continue;
      std::pair best(bytes_around(index), web.reg);
      for (const Reg reg : dag_.usable) {
        web.reg.reset();
        if (const unsigned bytes = place(web, reg) ? bytes_around(index) : UINT32_MAX; bytes < best.first)
          best = {bytes, reg};
      }
      web.reg = best.second;
    }
  }

  unsigned bytes_around(size_t web) const {
    const auto is_in_web = [&](ValueId value) { return value != Dag::kNone && web_of_[value] == web; };
    unsigned bytes = 0;
    for (const Dag::Node* node : order_) {
      if (std::ranges::any_of(node->reads, is_in_web) || std::ranges::any_of(node->writes, is_in_web))
        bytes += dag_.info->shortest(instruction_for(*node).value_or(node->instruction)).bytes();
    }
    return bytes;
  }

  bool place(Web& web, Reg reg) {
    const auto clashes = [&](const Web& other) {
      return other.reg == reg && other.born < web.dies && web.born < other.dies;
    };
    if (web.reg || !web.allowed[reg] || std::ranges::any_of(webs_, clashes)) return false;
    web.reg = reg;
    const auto is_forbidden = [&](const Dag::Node* node) {
      std::optional<isa::Instruction> instruction = instruction_for(*node);
      return instruction && !isa::solve_fields(*instruction);
    };
    if (web.dies >= 0 && std::ranges::any_of(constrained_, is_forbidden)) web.reg.reset();
    return web.reg.has_value();
  }

  const Dag& dag_;
  std::span<const Dag::Node* const> order_;
  std::vector<const Dag::Node*> constrained_;  ///< Those whose form forbids some operands.
  std::vector<int> last_use_;
  std::vector<size_t> web_of_;
  std::vector<Web> webs_;
  Assignment result_;
};

}  // namespace

std::optional<Assignment> assign_registers(const Dag& dag, std::span<const Dag::Node* const> order, bool compacts) {
  return Assigner(dag, order).run(compacts);
}

}  // namespace whittle::opt

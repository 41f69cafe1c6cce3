#include "data/reach.hpp"

#include <ranges>

#include "asm/read/split_functions.hpp"
#include "data/tracker.hpp"
#include "support/text.hpp"
#include "term/walk.hpp"

namespace whittle::data {
namespace {

std::vector<Tracker::Step> tracked_steps(const ir::Function& function, const isa::Abi& abi) {
  std::vector<Tracker::Step> steps;
  for (const ir::Instruction& step : function.insns) {
    const bool follows_link = !steps.empty() && steps.back().effect.written[abi.link] && step.is_glued;
    Tracker::Step& added =
        steps.emplace_back(Tracker::Step{.effect = effect_of(function.literals->aligned(step.unconditional())),
                                         .is_predicated = bool{step.effect->predicate},
                                         .is_call = step.link() || (follows_link && step.effect->target)});
    if (!added.effect.target) continue;
    const std::optional<std::string> label = isa::symbol_name(added.effect.target);
    const bool is_inside = label && function.labels.contains(*label);
    added.may_leave = !is_inside || added.is_call;
    // A jump by a byte count, or through a register, may reach any instruction that a label or a table names.
    for (const auto& [name, place] : function.labels) {
      if (is_inside ? name == *label : function.entries->names(name)) added.targets.push_back(place);
    }
    for (size_t place = 0; function.is_rigid && !label && place < function.insns.size(); ++place)
      added.targets.push_back(place);
  }
  return steps;
}

class ReachFinder {
 public:
  ReachFinder(const ir::Function& function, const isa::Target& target, const Map& map)
      : function_(function), target_(target), map_(map) {}

  Reach run() {
    collect_names();
    if (named_.empty()) return std::move(reach_);
    std::map<Reg, Term> entry;
    for (const auto& [reg, symbol] : target_.abi.symbol_registers) entry[reg] = isa::symbol(symbol, target_.isa->word);
    const std::vector<Tracker::Step> steps = tracked_steps(function_, target_.abi);
    const Tracker tracker(target_, steps, entry, [&](const Term& address, unsigned bytes) {
      return function_.literals->load(address, bytes);
    });
    for (const Tracker::Use& use : tracker.uses()) note(use);
    for (const auto& [name, label] : named_) {
      const bool is_literal = function_.literals->by_label.contains(name);
      if (hidden_.contains(name) || (!reach_.bases.contains(name) && !is_literal)) add_all(name, label.address);
      if (hidden_.contains(name)) reach_.bases[name].is_hidden = true;
    }
    return std::move(reach_);
  }

 private:
  void collect_names() {
    for (const ir::Instruction& step : function_.insns) {
      if (step.is_opaque()) hide(step.instruction.form->mnemonic);
      for (const isa::Argument& argument : step.instruction.arguments) {
        if (argument.symbolic) collect(argument.symbolic->value, step.effect->target && !step.effect->touches_memory());
      }
    }
    for (const ir::Table& table : function_.entries->tables) hide(table.text);
  }

  void collect(const Term& value, bool is_jump) {
    for (const Term& symbol : term::variables(value)) {
      const std::string name = isa::symbol_name(symbol).value_or("");
      if (function_.labels.contains(name) || !seen_.insert(name).second) continue;
      if (isa::is_unknown_relocation(name)) hide(name);
      const bool is_data = !is_jump && add_name(name);
      if (const auto literal = function_.literals->by_label.find(name); literal != function_.literals->by_label.end()) {
        for (const Term& byte : literal->second.bytes) collect(byte, false);
      } else if (!is_data) {
        reach_.others.insert(name);
      }
    }
  }

  /// Returns whether the name refers to data. A function's own jump tables are left to the prover.
  bool add_name(const std::string& name) {
    const auto is_pointer = [&](const auto& known) { return known.second == name; };
    if (contains(function_.entries->tables | std::views::transform(&ir::Table::label), name) ||
        function_.labels.contains(name) || std::ranges::any_of(target_.abi.symbol_registers, is_pointer))
      return false;
    const std::optional<Map::Label> label = map_.find(name);
    if (!label ||
        (map_.kind == Map::Kind::Program && map_.markers.contains(label->address) && !ir::is_local_label(name)))
      return false;
    if (map_.object_at(label->address) == nullptr) return false;
    named_.emplace(name, *label);
    return true;
  }

  void hide(const std::string& text) {
    for (const std::string_view word : assembly::names_in(text)) {
      if (add_name(std::string(word))) hidden_.emplace(word);
    }
  }

  void note(const Tracker::Use& use) {
    if (use.kind == Tracker::Use::Kind::Table) return;
    std::vector<Term> symbols = term::variables(use.track.value);
    std::erase_if(symbols, [&](const Term& symbol) { return !named_.contains(isa::symbol_name(symbol).value_or("")); });
    for (const Term& symbol : symbols) note(use, symbol, symbols.size() == 1);
  }

  /// The value of the use is a sum of symbols, or of their parts, and of constants.
  void note(const Tracker::Use& use, const Term& symbol, bool is_only_symbol) {
    using enum Tracker::Use::Kind;
    constexpr Bits kStep = 8;
    const std::string name = isa::symbol_name(symbol).value_or("");
    const bool is_exact = !use.track.is_indexed && use.kind != Spill && is_only_symbol;
    if (is_exact && use.kind == Access && function_.literals->load(use.track.value, use.bytes)) return;
    const auto value_at = [&](Bits place) {
      return term::evaluate(use.track.value, [&](const Term& other) { return other == symbol ? place : 0; });
    };
    const bool is_whole = ((value_at(kStep) - value_at(0)) & term::ones(symbol.width())) == kStep;
    // What is left in a register may be only the upper part of an address.
    if (is_exact && !is_whole && use.kind == Escape) return;
    const Bits address = named_.at(name).address + (is_whole ? term::as_signed(value_at(0), symbol.width()) : 0);
    if (use.kind == Spill || !is_whole || !is_only_symbol) {
      add_all(name, address);
    } else if (!is_exact) {
      add_all(name, address, kLargestBias);
    } else if (use.kind == Access) {
      add_range(name, address, use.bytes);
    } else {
      add_pointed_to(name, address);
    }
    if (use.kind == Access) reach_.bases[name].is_accessed = true;
    if (use.kind == Access && is_whole) reach_.bases[name].aimed_at.push_back(map_.object_at(address));
  }

  void add_neighbour(const std::string& name, const Object* object) {
    if (neighbours_.emplace(name, object).second) reach_.bases[name].neighbours.push_back(object);
  }

  void add(const std::string& name, const Object* object) {
    Base& base = reach_.bases[name];
    base.address = named_.at(name).address;
    if (object != nullptr && added_.emplace(name, object).second) base.objects.push_back(object);
  }

  void add_range(const std::string& name, Bits address, unsigned bytes) {
    for (Bits at = address; at < address + bytes; ++at) {
      const Object* const object = map_.object_at(at);
      if (object == nullptr) add_all(name, address);
      add(name, object);
    }
  }

  /// An object, and those that follow it if nothing says where it ends.
  void add_extent(const std::string& name, const Object& first) {
    add(name, &first);
    if (first.is_bounded) return;
    for (const Object* next : map_.block_of(first)) {
      if (next->address > first.address && next->is_bounded && !next->is_nameless) break;
      if (next->address > first.address) add(name, next);
    }
  }

  /// A pointer that leaves the function points into its object, or just past it.
  void add_pointed_to(const std::string& name, Bits address) {
    const Map::Label& label = named_.at(name);
    const Object* const object = map_.object_at(address);
    if (object == nullptr || (!label.is_anchor && object != map_.object_at(label.address))) {
      add_all(name, address);
      return;
    }
    add_extent(name, *object);
    const Object* const before = label.is_anchor ? map_.object_at(address - 1) : nullptr;
    if (before != nullptr && before->block == object->block && before->end() == address && !before->is_nameless)
      add(name, before);
  }

  /// An index may be added to an address outside its object: `table[i - 1]` has the base `table - 4`. So all of the
  /// block must hold the same in both files, and what lies within `bias` of the address must lie there in both.
  void add_all(const std::string& name, Bits address, std::optional<Bits> bias = std::nullopt) {
    const Map::Label& label = named_.at(name);
    const Object& home = *map_.object_at(label.address);
    const Object* const indexed = label.is_anchor && bias ? map_.object_at(address) : nullptr;
    add_extent(name, indexed != nullptr && indexed->block == home.block ? *indexed : home);
    const auto is_near = [&](const Object* object) {
      return !bias || !label.is_anchor || (object->end() >= address && object->address <= address + *bias);
    };
    const auto is_padding = [](const Object* object) {
      return object->is_nameless && object->bytes.empty() && object->pointers.empty() && !object->is_opaque;
    };
    if (label.is_anchor || !home.is_bounded) {
      for (const Object* object : map_.block_of(home)) {
        if (is_padding(object) || (!label.is_anchor && object->is_bounded)) continue;
        if (is_near(object)) {
          add(name, object);
        } else {
          add_neighbour(name, object);
        }
      }
    }
    if (map_.kind == Map::Kind::Program) add_next_section(name, home, address);
  }

  /// The base of an index into the first object of a section may lie in the section before.
  void add_next_section(const std::string& name, const Object& home, Bits address) {
    for (auto next = map_.objects.upper_bound(address);
         next != map_.objects.end() && next->first <= address + kLargestBias; ++next) {
      if (next->second.block != home.block && !next->second.is_code) add_neighbour(name, &next->second);
    }
  }

  const ir::Function& function_;
  const isa::Target& target_;
  const Map& map_;
  Reach reach_;
  std::set<std::string> seen_;
  std::map<std::string, Map::Label> named_;  ///< The labels of data.
  std::set<std::string> hidden_;
  std::set<std::pair<std::string, const Object*>> added_;
  std::set<std::pair<std::string, const Object*>> neighbours_;
};

}  // namespace

Reach reach_of(const ir::Function& function, const isa::Target& target, const Map& map) {
  return ReachFinder(function, target, map).run();
}

}  // namespace whittle::data

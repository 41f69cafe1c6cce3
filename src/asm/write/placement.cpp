#include "asm/write/placement.hpp"

#include <absl/container/flat_hash_map.h>

#include <ranges>

#include "analysis/indirect_jumps.hpp"
#include "isa/syntax.hpp"
#include "support/text.hpp"

namespace whittle::assembly {
namespace {

/// Statements, first to last, that stay or go together; and the instructions that they make.
struct Unit {
  size_t first = 0;
  size_t last = 0;
  size_t first_insn = 0;
  size_t size = 0;
  bool must_stay = false;
};

/// The instructions of a statement, of a jump and its slot, of a prefix and what it covers, and of whatever is glued
/// together form one unit.
std::vector<Unit> units_of(const Function& function) {
  std::vector<Unit> units;
  for (size_t i = 0; i < function.insns.size(); ++i) {
    const Instruction& insn = function.insns[i];
    const auto lead = function.entries->leads.find(insn.statement);
    Unit unit{.first = lead == function.entries->leads.end() ? insn.statement : lead->second,
              .last = insn.statement,
              .first_insn = i,
              .size = 1,
              .must_stay = insn.is_pinned};
    bool joins = i > 0 && (function.insns[i - 1].effect->has_slot || insn.is_covered() ||
                           (insn.is_glued && function.insns[i - 1].is_pinned));
    while (!units.empty() && (std::exchange(joins, false) || units.back().last >= unit.first)) {
      const Unit& before = units.back();
      unit = {.first = std::min(before.first, unit.first),
              .last = std::max(before.last, unit.last),
              .first_insn = before.first_insn,
              .size = before.size + unit.size,
              .must_stay = before.must_stay || unit.must_stay};
      units.pop_back();
    }
    units.push_back(unit);
  }
  return units;
}

/// The statement by which the unit that starts at an instruction is known. Layout makes a prefix anew, without its own.
size_t key_of(const Function& function, size_t insn) {
  return function.insns[function.insns[insn].is_prefix() && insn + 1 < function.insns.size() ? insn + 1 : insn]
      .statement;
}

/// Instructions, a label, padding or data of the new code. It has statements if it could stay where the old code has
/// it.
struct Item {
  enum class Kind : uint8_t { Insns, Label, Padding, Data };
  Kind kind = Kind::Insns;
  size_t insn = 0;
  size_t size = 0;
  std::string label{};
  bool has_statements = false;
  size_t first = 0;
  size_t last = 0;
  bool must_stay = false;
  bool stays = false;
};

/// Marks the items that stay in place: the subsequence of greatest weight whose statements are in their old order.
void choose_staying(std::vector<Item>& items) {
  constexpr uint64_t kMust = uint64_t{1} << 32;
  constexpr size_t kNone = SIZE_MAX;
  struct Chain {
    uint64_t weight;
    size_t item;
  };
  // By its last statement, each chain that is heavier than all which end earlier.
  std::map<size_t, Chain> chains;
  std::vector<size_t> previous(items.size(), kNone);
  for (size_t i = 0; i < items.size(); ++i) {
    const Item& item = items[i];
    if (!item.has_statements) continue;
    Chain chain{.weight = item.must_stay ? kMust : std::max<size_t>(item.size, 1), .item = i};
    if (const auto later = chains.lower_bound(item.first); later != chains.begin()) {
      chain.weight += std::prev(later)->second.weight;
      previous[i] = std::prev(later)->second.item;
    }
    if (const auto later = chains.upper_bound(item.last);
        later != chains.begin() && std::prev(later)->second.weight >= chain.weight)
      continue;
    auto next = std::next(chains.insert_or_assign(item.last, chain).first);
    while (next != chains.end() && next->second.weight <= chain.weight) next = chains.erase(next);
  }
  for (size_t i = chains.empty() ? kNone : chains.rbegin()->second.item; i != kNone; i = previous[i])
    items[i].stays = true;
}

class Placer {
 public:
  Placer(const Module& module, const Function& original, const Function& changed)
      : module_(module),
        statements_(module.source.statements),
        original_(original),
        changed_(changed),
        units_(units_of(original)) {
    for (const Unit& unit : units_) by_statement_[key_of(original, unit.first_insn)] = &unit;
  }

  Placement run() {
    const std::vector<Item> insns = match_units();
    std::multimap<size_t, Item> others = labels_and_data();
    for (const Item& item : insns) {
      take(others, item.insn, item);
      items_.push_back(item);
      for (size_t inner = item.insn + 1; inner < item.insn + item.size; ++inner) take(others, inner, item);
    }
    take(others, changed_.insns.size(), {});
    choose_staying(items_);
    drop_the_rest();
    for (size_t i = 0; i < items_.size(); ++i) lay(i);
    return std::move(placement_);
  }

 private:
  [[noreturn]] void refuse(size_t statement) const {
    throw Unsupported(fmt::format("its new code does not leave '{:.60}' in its place", statements_[statement].text()));
  }

  /// Whether the text of an instruction, which may ask for a long or a short form, still suits it.
  bool has_same_size(const Instruction& old, const Instruction& now) const {
    if (original_.isa->dialect.long_suffix.empty()) return true;
    const std::vector<Instruction>& written = module_.lines[old.statement].insns;
    const bool asks_for_short =
        old.instruction.has_symbol() && !written.empty() && written[0].instruction.short_form != nullptr;
    return (!old.instruction.is_long && !asks_for_short) || old.bytes() == now.bytes();
  }

  bool matches_at(const Unit& unit, size_t insn) const {
    const auto is_same = [&](const Instruction& a, const Instruction& b) {
      // Layout makes prefixes and the nop of a delay slot anew.
      return a.instruction == b.instruction && has_same_size(a, b) &&
             (a.statement == b.statement || ((a.is_idle() || a.is_prefix()) && !a.is_pinned));
    };
    return insn + unit.size <= changed_.insns.size() &&
           std::ranges::equal(std::span(original_.insns).subspan(unit.first_insn, unit.size),
                              std::span(changed_.insns).subspan(insn, unit.size), is_same);
  }

  /// A label can stand within a unit only where it always did.
  bool has_new_label_within(const Unit& unit, size_t insn) const {
    for (auto label = named_.upper_bound(insn); label != named_.end() && label->first < insn + unit.size; ++label) {
      const auto old = original_.labels.find(label->second);
      if (old == original_.labels.end() || old->second - unit.first_insn != label->first - insn) return true;
    }
    return false;
  }

  std::vector<Item> match_units() {
    const std::set<std::string> symbols = changed_.symbols();
    for (const auto& [label, insn] : changed_.labels) {
      if (!ir::is_implied_label(label) &&
          (symbols.contains(label) || changed_.entries->names(label) || is_entry(label)))
        named_.emplace(insn, label);
    }
    std::vector<Item> items;
    for (size_t insn = 0; insn < changed_.insns.size(); insn += items.back().size) {
      const auto found = by_statement_.find(key_of(changed_, insn));
      const Unit* const unit = found == by_statement_.end() ? nullptr : found->second;
      if (unit != nullptr && matches_at(*unit, insn) && !has_new_label_within(*unit, insn)) {
        items.push_back({.insn = insn,
                         .size = unit->size,
                         .has_statements = true,
                         .first = unit->first,
                         .last = unit->last,
                         .must_stay = unit->must_stay});
      } else {
        const bool has_slot = changed_.insns[insn].effect->has_slot && insn + 1 < changed_.insns.size();
        size_t size = has_slot ? 2 : 1;
        while (insn + size < changed_.insns.size() && changed_.insns[insn + size].is_covered()) ++size;
        items.push_back({.insn = insn, .size = size});
      }
    }
    if (!original_.insns.empty() && original_.insns[0].is_glued && (items.empty() || items[0].first != units_[0].first))
      refuse(original_.insns[0].statement);
    return items;
  }

  /// Whether code outside the function may know a label.
  bool is_entry(const std::string& label) const {
    const auto old = original_.labels.find(label);
    if (old == original_.labels.end() || ir::is_implied_label(label)) return false;
    const auto uses = module_.references.find(label);
    const auto is_foreign = [&](size_t use) {
      return !module_.lines[use].is_handler_data && !std::ranges::binary_search(original_.statements, use);
    };
    return label == original_.name || module_.globals.contains(label) ||
           (old->second == 0 && !original_.entries->names(label) && uses != module_.references.end() &&
            std::ranges::any_of(uses->second, is_foreign));
  }

  /// By the instruction that each goes before.
  std::multimap<size_t, Item> labels_and_data() const {
    std::multimap<size_t, Item> items;
    for (const auto& [insn, label] : named_) {
      Item item{.kind = Item::Kind::Label, .insn = insn, .label = label};
      if (const auto old = module_.labels.find(label); old != module_.labels.end()) {
        item.has_statements = true;
        item.first = item.last = old->second;
        item.must_stay = is_entry(label) || contains(label, '^') || statements_[item.first].is_expanded;
        if (is_entry(label) && (original_.labels.at(label) == 0) != (insn == 0)) refuse(item.first);
      }
      items.emplace(insn, std::move(item));
    }
    for (size_t insn = 0; insn < changed_.insns.size(); ++insn) {
      if (changed_.insns[insn].is_padded) items.emplace(insn, Item{.kind = Item::Kind::Padding, .insn = insn});
    }
    const std::set<size_t>& data = original_.entries->islands;
    for (auto statement = data.begin(); statement != data.end();) {
      const auto unit = std::ranges::upper_bound(units_, *statement, {}, &Unit::first);
      const auto end = unit == units_.end() ? data.end() : data.lower_bound(unit->first);
      if (unit != units_.begin() && std::prev(unit)->last > *statement) {
        statement = data.upper_bound(std::prev(unit)->last);
        continue;
      }
      const size_t insn = place_of_data(*statement, unit == units_.begin() ? nullptr : &*std::prev(unit));
      items.emplace(insn, Item{.kind = Item::Kind::Data,
                               .insn = insn,
                               .has_statements = true,
                               .first = *statement,
                               .last = *std::prev(end),
                               .must_stay = true});
      statement = end;
    }
    return items;
  }

  /// Chooses where data among the code goes: before an instruction that control cannot fall into, and as near as
  /// possible to its old position relative to the code.
  size_t place_of_data(size_t statement, const Unit* before) const {
    const std::vector<Instruction>& insns = changed_.insns;
    std::optional<std::pair<int64_t, size_t>> best;
    int64_t score = 0;
    for (size_t i = 0; i < insns.size(); ++i) {
      const bool ends_unit =
          before != nullptr && before->must_stay && i + 1 >= before->size && matches_at(*before, i + 1 - before->size);
      if (ends_unit) return i + 1;
      score += insns[i].statement < statement ? 1 : -1;
      if (analysis::ends_path(changed_, i + 1) && (!best || score >= best->first)) best = {score, i + 1};
    }
    if (!best) throw Unsupported("its new code would run into its data");
    return best->second;
  }

  /// Adds the labels and data that go before an instruction of `insns`.
  void take(std::multimap<size_t, Item>& others, size_t insn, const Item& insns) {
    std::vector<Item> found;
    for (auto [other, end] = others.equal_range(insn); other != end; ++other) {
      const Item& item = other->second;
      const bool is_within =
          insns.has_statements && item.has_statements && item.first >= insns.first && item.first <= insns.last;
      if (item.kind == Item::Kind::Padding && insn != insns.insn) continue;
      if (is_within) {
        inner_.emplace_back(items_.size() - (insn == insns.insn ? 0 : 1), item);
      } else if (insns.size > 0 && insn != insns.insn) {
        inner_.emplace_back(items_.size() - 1, item);
      } else {
        found.push_back(item);
      }
    }
    const bool is_end = insn == changed_.insns.size();
    std::ranges::stable_sort(found, {}, [&](const Item& item) {
      return std::tuple(!is_end && item.kind != Item::Kind::Data, item.kind != Item::Kind::Padding,
                        item.has_statements ? item.first : SIZE_MAX);
    });
    for (auto& [owner, item] : inner_ | std::views::reverse) {
      if (owner != items_.size()) break;
      owner += found.size();
    }
    items_.insert(items_.end(), found.begin(), found.end());
  }

  void drop_the_rest() {
    std::set<size_t> staying;
    for (const Item& item : items_) {
      if (item.stays) staying.insert(item.first);
    }
    for (const Item& item : items_) {
      if (item.kind != Item::Kind::Insns && item.has_statements && !item.stays) drop_label(item);
    }
    for (const auto& [owner, item] : inner_) {
      if (items_[owner].stays) continue;
      if (item.has_statements) drop_label(item);
      within_.emplace(item.insn, item.label);
    }
    for (const Unit& unit : units_) {
      if (staying.contains(unit.first)) continue;
      if (unit.must_stay) refuse(original_.insns[unit.first_insn].statement);
      for (const Instruction& insn : std::span(original_.insns).subspan(unit.first_insn, unit.size))
        placement_.dropped.insert(insn.statement);
    }
  }

  void drop_label(const Item& item) {
    if (item.must_stay) refuse(item.first);
    placement_.dropped.insert(item.first);
  }

  void lay(size_t index) {
    const Item& item = items_[index];
    if (item.stays) {
      position_ = item.last;
      follows_insns_ = item.kind == Item::Kind::Insns;
      is_settled_ = false;
      if (follows_insns_) placement_.kept[item.last] = {.first = item.insn, .last = item.insn + item.size};
      return;
    }
    while (bound_ < items_.size() && (bound_ < index || !items_[bound_].stays)) ++bound_;
    const size_t limit = bound_ < items_.size() ? items_[bound_].first : original_.statements.back() + 1;
    const bool is_first = !std::exchange(is_settled_, true);
    if (is_first) settle(limit);
    if (item.kind == Item::Kind::Insns) follow_hint(changed_.insns[item.insn].statement, limit, is_first);
    if (is_within_expansion(position_) || is_cold(position_)) refuse(position_);
    for (const Instruction& insn : std::span(changed_.insns).subspan(item.insn, item.size)) {
      const auto target = insn.effect->target ? module_.labels.find(isa::symbol_name(insn.effect->target).value_or(""))
                                              : module_.labels.end();
      if (target != module_.labels.end() && original_.labels.contains(target->first) && is_cold(target->second))
        refuse(target->second);
    }
    std::vector<Placement::Piece>& pieces = placement_.after[position_];
    if (item.kind == Item::Kind::Label) pieces.push_back({.insn = item.insn, .label = item.label});
    if (item.kind == Item::Kind::Padding) pieces.push_back({.insn = item.insn, .is_padding = true});
    for (size_t insn = item.insn; insn < item.insn + item.size; ++insn) {
      for (auto [label, end] = within_.equal_range(insn); label != end; ++label)
        pieces.push_back({.insn = insn, .label = label->second});
      pieces.push_back({.insn = insn});
    }
  }

  /// Puts a new instruction where its own statement was, if that was dropped. The first instruction in a gap moves back
  /// to the start of that run of dropped statements.
  void follow_hint(size_t hint, size_t limit, bool is_first) {
    if (hint <= position_ || hint >= limit || !placement_.dropped.contains(hint)) return;
    while (is_first && hint - 1 > position_ && placement_.dropped.contains(hint - 1)) --hint;
    position_ = hint;
  }

  /// How far away a part in another section will lie is not known.
  bool is_cold(size_t statement) const {
    return module_.lines[statement].section != module_.lines[original_.statements[0]].section;
  }

  bool is_within_expansion(size_t statement) const {
    return statements_[statement].is_expanded && statement + 1 < statements_.size() &&
           statements_[statement + 1].is_expanded && statements_[statement + 1].begin == statements_[statement].begin;
  }

  /// Advances the insertion point past the directives that describe the previous instruction; or, after a label, to
  /// where the old code started.
  void settle(size_t limit) {
    const auto unit = std::ranges::upper_bound(units_, position_, {}, &Unit::first);
    const bool has_more_code = unit != units_.end();
    if (has_more_code) limit = std::min(limit, unit->first);
    for (auto next = std::ranges::upper_bound(original_.statements, position_);
         next != original_.statements.end() && *next < limit; ++next) {
      const Statement& statement = statements_[*next];
      const bool is_note = is_cfi_state_directive(statement) || statement.is_one_of(original_.isa->dialect.frame_notes);
      if (!is_note && !is_within_expansion(position_) && (follows_insns_ || !has_more_code)) break;
      position_ = *next;
    }
  }

  const Module& module_;
  const std::vector<Statement>& statements_;
  const Function& original_;
  const Function& changed_;
  std::vector<Unit> units_;
  absl::flat_hash_map<size_t, const Unit*> by_statement_;
  std::multimap<size_t, std::string> named_;  ///< The labels that count, by their instructions.
  std::vector<Item> items_;
  std::vector<std::pair<size_t, Item>> inner_;  ///< The labels that lie within an item, with its index.
  std::multimap<size_t, std::string> within_;   ///< Those within items that are written anew, by their instructions.
  Placement placement_;
  size_t position_ = 0;  ///< The statement after which the next piece goes.
  size_t bound_ = 0;     ///< The next item that stays.
  bool follows_insns_ = false;
  bool is_settled_ = false;
};

}  // namespace

Placement place_code(const Module& module, const Function& original, const Function& changed) {
  return Placer(module, original, changed).run();
}

}  // namespace whittle::assembly

#include "code/placement.hpp"

#include <absl/container/flat_hash_map.h>

#include <ranges>

#include "code/analysis/trail.hpp"
#include "isa/syntax.hpp"
#include "support/text.hpp"

namespace whittle::code {
namespace {

/// Statements, first to last, that stay or go together; and the steps that they make.
struct Unit {
  size_t first = 0;
  size_t last = 0;
  size_t first_step = 0;
  size_t size = 0;
  bool must_stay = false;
};

/// The steps of a statement, of a jump and its slot, and of whatever is glued together form one unit.
std::vector<Unit> units_of(const Function& function) {
  std::vector<Unit> units;
  for (size_t i = 0; i < function.steps.size(); ++i) {
    const Step& step = function.steps[i];
    const auto lead = function.entries->leads.find(step.statement);
    Unit unit{.first = lead == function.entries->leads.end() ? step.statement : lead->second,
              .last = step.statement,
              .first_step = i,
              .size = 1,
              .must_stay = step.is_pinned};
    bool joins =
        i > 0 && (function.steps[i - 1].effect->has_slot || (step.is_glued && function.steps[i - 1].is_pinned));
    while (!units.empty() && (std::exchange(joins, false) || units.back().last >= unit.first)) {
      const Unit& before = units.back();
      unit = {.first = std::min(before.first, unit.first),
              .last = std::max(before.last, unit.last),
              .first_step = before.first_step,
              .size = before.size + unit.size,
              .must_stay = before.must_stay || unit.must_stay};
      units.pop_back();
    }
    units.push_back(unit);
  }
  return units;
}

/// Something of the new code. It has statements if it could stay where the old code has it.
struct Item {
  enum class Kind : uint8_t { Steps, Label, Data };
  Kind kind = Kind::Steps;
  size_t step = 0;
  size_t size = 0;
  std::string label{};
  bool has_statements = false;
  size_t first = 0;
  size_t last = 0;
  bool must_stay = false;
  bool stays = false;
};

/// Marks the heaviest choice of items whose statements are in order.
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
    for (const Unit& unit : units_) by_statement_[original.steps[unit.first_step].statement] = &unit;
  }

  Placement run() {
    const std::vector<Item> steps = match_units();
    std::multimap<size_t, Item> others = labels_and_data();
    for (const Item& item : steps) {
      take(others, item.step, item);
      items_.push_back(item);
      for (size_t inner = item.step + 1; inner < item.step + item.size; ++inner) take(others, inner, item);
    }
    take(others, changed_.steps.size(), {});
    choose_staying(items_);
    drop_the_rest();
    for (size_t i = 0; i < items_.size(); ++i) lay(i);
    return std::move(placement_);
  }

 private:
  [[noreturn]] void refuse(size_t statement) const {
    throw Unsupported(fmt::format("its new code does not leave '{:.60}' in its place", statements_[statement].text()));
  }

  bool matches_at(const Unit& unit, size_t step) const {
    const auto is_same = [](const Step& a, const Step& b) {
      return a.statement == b.statement && a.instruction == b.instruction;
    };
    return step + unit.size <= changed_.steps.size() &&
           std::ranges::equal(std::span(original_.steps).subspan(unit.first_step, unit.size),
                              std::span(changed_.steps).subspan(step, unit.size), is_same);
  }

  /// A label can stand within a unit only where it always did.
  bool has_new_label_within(const Unit& unit, size_t step) const {
    for (auto label = named_.upper_bound(step); label != named_.end() && label->first < step + unit.size; ++label) {
      const auto old = original_.labels.find(label->second);
      if (old == original_.labels.end() || old->second - unit.first_step != label->first - step) return true;
    }
    return false;
  }

  std::vector<Item> match_units() {
    const std::set<std::string> symbols = changed_.symbols();
    for (const auto& [label, step] : changed_.labels) {
      if (!is_implied_label(label) && (symbols.contains(label) || changed_.entries->names(label) || is_entry(label)))
        named_.emplace(step, label);
    }
    std::vector<Item> items;
    for (size_t step = 0; step < changed_.steps.size(); step += items.back().size) {
      const auto found = by_statement_.find(changed_.steps[step].statement);
      const Unit* const unit = found == by_statement_.end() ? nullptr : found->second;
      if (unit != nullptr && matches_at(*unit, step) && !has_new_label_within(*unit, step)) {
        items.push_back({.step = step,
                         .size = unit->size,
                         .has_statements = true,
                         .first = unit->first,
                         .last = unit->last,
                         .must_stay = unit->must_stay});
      } else {
        const bool has_slot = changed_.steps[step].effect->has_slot && step + 1 < changed_.steps.size();
        items.push_back({.step = step, .size = has_slot ? 2U : 1U});
      }
    }
    if (!original_.steps.empty() && original_.steps[0].is_glued && (items.empty() || items[0].first != units_[0].first))
      refuse(original_.steps[0].statement);
    return items;
  }

  /// Whether code outside the function may know a label.
  bool is_entry(const std::string& label) const {
    const auto old = original_.labels.find(label);
    if (old == original_.labels.end() || is_implied_label(label)) return false;
    const auto uses = module_.references.find(label);
    const auto is_foreign = [&](size_t use) {
      return !module_.lines[use].is_handler_data && !std::ranges::binary_search(original_.statements, use);
    };
    return label == original_.name || module_.globals.contains(label) ||
           (old->second == 0 && !original_.entries->names(label) && uses != module_.references.end() &&
            std::ranges::any_of(uses->second, is_foreign));
  }

  /// By the step that each goes before.
  std::multimap<size_t, Item> labels_and_data() const {
    std::multimap<size_t, Item> items;
    for (const auto& [step, label] : named_) {
      Item item{.kind = Item::Kind::Label, .step = step, .label = label};
      if (const auto old = module_.labels.find(label); old != module_.labels.end()) {
        item.has_statements = true;
        item.first = item.last = old->second;
        item.must_stay = is_entry(label) || contains(label, '^') || statements_[item.first].is_expanded;
        if (is_entry(label) && (original_.labels.at(label) == 0) != (step == 0)) refuse(item.first);
      }
      items.emplace(step, std::move(item));
    }
    const std::set<size_t>& data = original_.entries->islands;
    for (auto statement = data.begin(); statement != data.end();) {
      const auto unit = std::ranges::upper_bound(units_, *statement, {}, &Unit::first);
      const auto end = unit == units_.end() ? data.end() : data.lower_bound(unit->first);
      if (unit != units_.begin() && std::prev(unit)->last > *statement) {
        statement = data.upper_bound(std::prev(unit)->last);
        continue;
      }
      const size_t step = place_of_data(*statement, unit == units_.begin() ? nullptr : &*std::prev(unit));
      items.emplace(step, Item{.kind = Item::Kind::Data,
                               .step = step,
                               .has_statements = true,
                               .first = *statement,
                               .last = *std::prev(end),
                               .must_stay = true});
      statement = end;
    }
    return items;
  }

  /// Of the steps that control cannot run into, the one that best parts what came before some data from what came
  /// after.
  size_t place_of_data(size_t statement, const Unit* before) const {
    const std::vector<Step>& steps = changed_.steps;
    std::optional<std::pair<int64_t, size_t>> best;
    int64_t score = 0;
    for (size_t i = 0; i < steps.size(); ++i) {
      const bool ends_unit =
          before != nullptr && before->must_stay && i + 1 >= before->size && matches_at(*before, i + 1 - before->size);
      if (ends_unit) return i + 1;
      score += steps[i].statement < statement ? 1 : -1;
      if (ends_path(changed_, i + 1) && (!best || score >= best->first)) best = {score, i + 1};
    }
    if (!best) throw Unsupported("its new code would run into its data");
    return best->second;
  }

  /// Adds the labels and data that go before a step of `steps`.
  void take(std::multimap<size_t, Item>& others, size_t step, const Item& steps) {
    std::vector<Item> found;
    for (auto [other, end] = others.equal_range(step); other != end; ++other) {
      const Item& item = other->second;
      const bool is_within =
          steps.has_statements && item.has_statements && item.first >= steps.first && item.first <= steps.last;
      if (is_within) {
        inner_.emplace_back(items_.size() - (step == steps.step ? 0 : 1), item);
      } else if (steps.size > 0 && step != steps.step) {
        inner_.emplace_back(items_.size() - 1, item);
      } else {
        found.push_back(item);
      }
    }
    const bool is_end = step == changed_.steps.size();
    std::ranges::stable_sort(found, {}, [&](const Item& item) {
      return std::pair(!is_end && item.kind != Item::Kind::Data, item.has_statements ? item.first : SIZE_MAX);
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
      if (item.kind != Item::Kind::Steps && item.has_statements && !item.stays) drop_label(item);
    }
    for (const auto& [owner, item] : inner_) {
      if (items_[owner].stays) continue;
      if (item.has_statements) drop_label(item);
      within_.emplace(item.step, item.label);
    }
    for (const Unit& unit : units_) {
      if (staying.contains(unit.first)) continue;
      if (unit.must_stay) refuse(original_.steps[unit.first_step].statement);
      for (const Step& step : std::span(original_.steps).subspan(unit.first_step, unit.size))
        placement_.dropped.insert(step.statement);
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
      follows_steps_ = item.kind == Item::Kind::Steps;
      is_settled_ = false;
      if (follows_steps_) placement_.kept[item.last] = {.first = item.step, .last = item.step + item.size};
      return;
    }
    while (bound_ < items_.size() && (bound_ < index || !items_[bound_].stays)) ++bound_;
    const size_t limit = bound_ < items_.size() ? items_[bound_].first : original_.statements.back() + 1;
    const bool is_first = !std::exchange(is_settled_, true);
    if (is_first) settle(limit);
    if (item.kind == Item::Kind::Steps) follow_hint(changed_.steps[item.step].statement, limit, is_first);
    if (is_within_expansion(position_) || is_cold(position_)) refuse(position_);
    for (const Step& step : std::span(changed_.steps).subspan(item.step, item.size)) {
      const auto target = step.effect->target ? module_.labels.find(isa::symbol_name(step.effect->target).value_or(""))
                                              : module_.labels.end();
      if (target != module_.labels.end() && original_.labels.contains(target->first) && is_cold(target->second))
        refuse(target->second);
    }
    std::vector<Placement::Piece>& pieces = placement_.after[position_];
    if (item.kind == Item::Kind::Label) pieces.push_back({.step = item.step, .label = item.label});
    for (size_t step = item.step; step < item.step + item.size; ++step) {
      for (auto [label, end] = within_.equal_range(step); label != end; ++label)
        pieces.push_back({.step = step, .label = label->second});
      pieces.push_back({.step = step});
    }
  }

  /// A step takes the place of its own statement if that has gone. The first of a gap takes that of all that went with
  /// it.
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

  /// New code comes after the notes on the step before it; and after a label, where the old code started.
  void settle(size_t limit) {
    const auto unit = std::ranges::upper_bound(units_, position_, {}, &Unit::first);
    const bool has_more_code = unit != units_.end();
    if (has_more_code) limit = std::min(limit, unit->first);
    for (auto next = std::ranges::upper_bound(original_.statements, position_);
         next != original_.statements.end() && *next < limit; ++next) {
      const Statement& statement = statements_[*next];
      const bool is_note = is_state_note(statement) || statement.is_one_of(original_.isa->dialect.frame_notes);
      if (!is_note && !is_within_expansion(position_) && (follows_steps_ || !has_more_code)) break;
      position_ = *next;
    }
  }

  const Module& module_;
  const std::vector<Statement>& statements_;
  const Function& original_;
  const Function& changed_;
  std::vector<Unit> units_;
  absl::flat_hash_map<size_t, const Unit*> by_statement_;
  std::multimap<size_t, std::string> named_;  ///< The labels that count, by their steps.
  std::vector<Item> items_;
  std::vector<std::pair<size_t, Item>> inner_;  ///< The labels that lie within an item, with its index.
  std::multimap<size_t, std::string> within_;   ///< Those within items that are written anew, by their steps.
  Placement placement_;
  size_t position_ = 0;  ///< The statement after which the next piece goes.
  size_t bound_ = 0;     ///< The next item that stays.
  bool follows_steps_ = false;
  bool is_settled_ = false;
};

}  // namespace

Placement place_code(const Module& module, const Function& original, const Function& changed) {
  return Placer(module, original, changed).run();
}

}  // namespace whittle::code

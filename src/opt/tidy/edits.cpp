#include "opt/tidy/edits.hpp"

#include <ranges>

namespace whittle::opt {

namespace {

/// The instructions that a change replaces or moves. One that moves control also counts on the instruction before
/// staying as it is.
std::vector<size_t> insns_claimed(const Change& change, size_t count) {
  std::vector<size_t> insns;
  for (const Edit& edit : change) {
    for (size_t insn = edit.first; insn < std::max(edit.last, edit.first + 1); ++insn) insns.push_back(insn);
    if (edit.first > 0 && (edit.first == edit.last || std::ranges::any_of(edit.code, &Line::ends)))
      insns.push_back(edit.first - 1);
    for (const Line& line : edit.code) {
      if (line.place.value_or(count) < count) insns.push_back(line.place.value_or(0));
    }
  }
  return insns;
}

class Reviser {
 public:
  explicit Reviser(const Survey& survey) : survey_(survey), positions_(survey.size() + 1) {}

  ir::Function run(std::span<const Change* const> changes) {
    lay_out(changes);
    std::vector<bool> is_kept = reachable();
    drop_needless_branches(is_kept);
    ir::Function function = survey_.function;
    function.insns.clear();
    std::vector<size_t> index(lines_.size() + 1);
    for (size_t i = 0; i < lines_.size(); ++i) {
      if (is_kept[i]) function.insns.push_back(std::move(lines_[i].insn));
      index[i + 1] = function.insns.size();
    }
    for (auto& [label, insn] : function.labels) insn = index[label == function.name ? 0 : positions_[insn]];
    for (size_t i = 0; i < lines_.size(); ++i) {
      if (const std::optional<size_t> target = lines_[i].target; target && is_kept[i])
        function.retarget(index[i], index[positions_[*target]]);
    }
    function.relax();
    return function;
  }

 private:
  void lay_out(std::span<const Change* const> changes) {
    std::multimap<std::pair<size_t, size_t>, Lines> edits;
    for (const Change* change : changes) {
      // Each change counts its fresh places from the same number.
      const size_t shift = positions_.size() - fresh_place(survey_);
      const auto renumber = [&](std::optional<size_t>& place) {
        if (!place || *place <= survey_.size()) return;
        *place += shift;
        positions_.resize(std::max(positions_.size(), *place + 1));
      };
      for (const Edit& edit : *change) {
        for (Line& line : edits.emplace(std::pair(edit.first, edit.last), edit.code)->second) {
          renumber(line.target);
          renumber(line.place);
        }
      }
    }
    size_t insn = 0;
    const auto keep_until = [&](size_t end) {
      append(lines_, moved(survey_, insn, end));
      is_new_.resize(lines_.size(), false);
    };
    for (const auto& [range, code] : edits) {
      keep_until(range.first);
      for (insn = range.first; insn < range.second; ++insn) positions_[insn] = lines_.size();
      append(lines_, code);
      is_new_.resize(lines_.size(), true);
    }
    keep_until(survey_.size());
    positions_[survey_.size()] = lines_.size();
    for (size_t i = 0; i < lines_.size(); ++i) {
      if (const std::optional<size_t> place = lines_[i].place) positions_[*place] = i;
    }
  }

  /// What could not be reached before stays, as something unknown may lead there.
  std::vector<bool> reachable() const {
    std::vector<size_t> pending{0};
    for (size_t insn = 0; insn < survey_.size(); ++insn) {
      if (!survey_.node_of(insn) || survey_[insn].is_pinned) pending.push_back(positions_[insn]);
    }
    for (const auto& [label, insn] : survey_.function.labels) {
      if (survey_.function.entries->names(label)) pending.push_back(positions_[insn]);
    }
    std::vector<bool> is_reached(lines_.size());
    while (!pending.empty()) {
      size_t at = pending.back();
      pending.pop_back();
      for (bool ends = false; !ends && at < lines_.size() && !is_reached[at]; ends = lines_[at++].ends) {
        is_reached[at] = true;
        if (const std::optional<size_t> target = lines_[at].target) pending.push_back(positions_[*target]);
      }
    }
    return is_reached;
  }

  /// A branch that went to the next line before may be there for its timing.
  void drop_needless_branches(std::vector<bool>& is_kept) const {
    for (size_t i = lines_.size(); i-- > 0;) {
      const Line& line = lines_[i];
      const isa::Effect& effect = *line.insn.effect;
      if (!is_kept[i] || !line.target || !effect.skips_slot.is_zero() || effect.written.any()) continue;
      const size_t old = line.place.value_or(0);
      if (!is_new_[i] && (!survey_.can_edit(old) || line.target == survey_.end_of(old))) continue;
      size_t next = i + (effect.has_slot ? 2 : 1);
      const size_t wanted = positions_[*line.target];
      while (next < wanted && !is_kept[next]) ++next;
      if (next != wanted) continue;
      is_kept[i] = false;
      if (effect.has_slot && is_idle(lines_[i + 1].insn)) is_kept[i + 1] = false;
    }
  }

  const Survey& survey_;
  Lines lines_;
  std::vector<bool> is_new_;
  std::vector<size_t> positions_;  ///< The line of each place.
};

}  // namespace

Lines copy_of(const Survey& survey, size_t first, size_t last) {
  Lines lines;
  lines.reserve(last - first);
  for (size_t insn = first; insn < last; ++insn) {
    Line& line = lines.emplace_back(Line{.insn = survey[insn]});
    const std::optional<size_t> node = survey.node_of(insn);
    if (!node) line.ends = true;
    if (node == insn) line.target = survey.cfg[insn].target;
    if (node && insn + 1 == survey.end_of(*node))
      line.ends = !survey.cfg[*node].next && (node == insn || survey.predecessors(insn).empty());
  }
  return lines;
}

Lines moved(const Survey& survey, size_t first, size_t last) {
  Lines lines = copy_of(survey, first, last);
  for (size_t insn = first; insn < last; ++insn) lines[insn - first].place = insn;
  return lines;
}

std::optional<Lines> inverse_of(const Survey& survey, size_t node, size_t target) {
  std::optional<ir::Instruction> inverse = survey.site.phrases.inverse(survey[node]);
  if (!inverse) return std::nullopt;
  Lines lines = copy_of(survey, node, survey.end_of(node));
  lines[0] = {.insn = std::move(*inverse), .target = target};
  return lines;
}

Lines work_of(const Survey& survey, size_t node) {
  return survey.cfg[node].size == 1 || survey.has_empty_slot(node) ? Lines() : Lines{{.insn = survey[node + 1]}};
}

void append(Lines& lines, const Lines& more) { lines.insert(lines.end(), more.begin(), more.end()); }

bool fits_slot(const ir::Instruction& insn) {
  return !insn.effect->transfers() && !is_idle(insn) && insn.length() == 1 && !insn.instruction.form->is_pseudo();
}

void append_jump(const Survey& survey, Lines& lines, size_t target, size_t statement) {
  const InstrInfo& phrases = survey.site.phrases;
  const std::optional<ir::Instruction>& plain = phrases.jump();
  if (!plain) throw Unsupported("its machine has no plain jump");
  Line jump{.insn = *plain, .target = target};
  jump.insn.statement = statement;
  const size_t count = lines.size();
  if (!jump.insn.effect->has_slot) {
    lines.push_back(std::move(jump));
  } else if (count > 0 && fits_slot(lines.back().insn) && (count == 1 || !lines[count - 2].insn.effect->has_slot)) {
    jump.place = std::exchange(lines.back().place, std::nullopt);
    lines.insert(lines.end() - 1, std::move(jump));
  } else {
    lines.insert(lines.end(), {std::move(jump), {.insn = phrases.nop()}});
    lines.back().insn.statement = statement;
  }
  lines.back().ends = true;
}

Edit edit_of(const Survey& survey, size_t index, std::optional<ir::Instruction> insn) {
  Edit edit{.first = index, .last = index + 1};
  if (insn && is_idle(*insn)) insn.reset();
  if (!insn && survey.node_of(index) == index) return edit;
  edit.code = copy_of(survey, index, index + 1);
  edit.code[0].insn = insn ? *insn : survey.site.phrases.nop();
  edit.code[0].insn.statement = survey[index].statement;
  return edit;
}

Edit redirect(const Survey& survey, size_t node, size_t target) {
  Edit edit{.first = node, .last = survey.end_of(node), .code = copy_of(survey, node, survey.end_of(node))};
  edit.code[0].target = target;
  return edit;
}

bool put_on_way(const Survey& survey, size_t from, size_t to, Lines code, Change& change) {
  if (from == Survey::kEntry || survey.cfg[from].next == to) {
    if (!survey.can_edit(to)) return false;
    change.push_back({.first = to, .last = to, .code = std::move(code)});
    return true;
  }
  if (survey.is_jump(from)) {
    Edit& edit = change.emplace_back(Edit{.first = from, .last = survey.end_of(from), .code = work_of(survey, from)});
    append(edit.code, code);
    append_jump(survey, edit.code, to, survey[from].statement);
    return true;
  }
  if (!survey.can_edit(to) || survey.predecessors(to).size() != 1) return false;
  append(code, copy_of(survey, to, survey.end_of(to)));
  change.push_back({.first = to, .last = survey.end_of(to), .code = std::move(code)});
  return true;
}

bool Claims::are_free(const Change& change) const {
  return std::ranges::none_of(insns_claimed(change, is_taken_.size()), [&](size_t insn) { return is_taken_[insn]; });
}

void Claims::take(const Change& change) {
  for (const size_t insn : insns_claimed(change, is_taken_.size())) is_taken_[insn] = true;
}

ir::Function revised(const Survey& survey, std::span<const Change* const> changes) {
  return Reviser(survey).run(changes);
}

}  // namespace whittle::opt

// Changes that keep one copy of what two ways have in common.

#include <numeric>

#include "opt/tidy/passes.hpp"

namespace whittle::opt {

namespace {

using Indices = std::vector<size_t>;

constexpr size_t kLongestTailMerged = 64;
constexpr size_t kFurthestSlide = 6;
constexpr size_t kMostPartners = 12;

/// Takes from the ends of two lists of nodes one that both have, and that can slide to the end of each.
std::optional<size_t> take_common(const Survey& survey, Indices& ours, Indices& theirs) {
  const auto slides = [&](const Indices& nodes, size_t from_end) {
    const size_t own = nodes[nodes.size() - 1 - from_end];
    return std::all_of(nodes.end() - static_cast<ptrdiff_t>(from_end), nodes.end(), [&](size_t later) {
      return survey.is_plain(own) && survey.is_plain(later) &&
             survey.commute(own, later, ~survey.live_after(std::max(own, later)));
    });
  };
  for (size_t i = 0; i < std::min(ours.size(), kFurthestSlide); ++i) {
    for (size_t k = 0; k < std::min(theirs.size(), kFurthestSlide); ++k) {
      const auto own = ours.end() - 1 - static_cast<ptrdiff_t>(i);
      const auto twin = theirs.end() - 1 - static_cast<ptrdiff_t>(k);
      if (!survey.have_same_instructions(*own, *twin) || !slides(ours, i) || !slides(theirs, k)) continue;
      const size_t kept = *twin;
      ours.erase(own);
      theirs.erase(twin);
      return kept;
    }
  }
  return std::nullopt;
}

class TailMerger {
 public:
  explicit TailMerger(const Survey& survey) : survey_(survey), cfg_(survey.cfg) {}

  Changes run() {
    // By where they go: the last nodes of the ways to one instruction, and of those that leave by one form.
    std::map<size_t, Indices> joining;
    std::vector<Indices> leaving;
    for (const size_t node : cfg_.order()) {
      const std::optional<size_t> next = cfg_[node].next;
      if (!survey_.can_edit(node)) continue;
      if (survey_.is_jump(node)) {
        joining[cfg_[node].target.value_or(0)].push_back(node);
      } else if (next && survey_.predecessors(*next).size() > 1) {
        joining[*next].push_back(node);
      } else if (!next) {
        const auto is_kin = [&](const Indices& kin) {
          return survey_[kin[0]].instruction == survey_[node].instruction;
        };
        const auto kin = std::ranges::find_if(leaving, is_kin);
        (kin == leaving.end() ? leaving.emplace_back() : *kin).push_back(node);
      }
    }
    for (const auto& [join, ends] : joining) pair_up(ends);
    for (const Indices& ends : leaving) pair_up(ends);
    std::ranges::stable_sort(found_, std::greater(), &std::pair<unsigned, Change>::first);
    Changes changes;
    for (auto& [bytes, change] : found_) changes.push_back(std::move(change));
    return changes;
  }

 private:
  void pair_up(const Indices& ends) {
    for (size_t i = 0; i < ends.size(); ++i) {
      for (size_t k = i - std::min(i, kMostPartners); k < std::min(ends.size(), i + kMostPartners); ++k) {
        if (k != i && !cfg_[ends[i]].next) merge(ends[i], ends[k]);
      }
    }
  }

  /// The nodes up to `end` that no way joins. For a jump, its slot stands in its stead.
  Indices tail_at(size_t end, size_t& first) const {
    Indices nodes;
    if (!survey_.is_jump(end)) nodes.push_back(end);
    if (survey_.is_jump(end) && !work_of(survey_, end).empty()) nodes.push_back(end + 1);
    for (first = end; nodes.size() < kLongestTailMerged && survey_.only_follows(first);) {
      const size_t before = survey_.falls_from(first).value_or(0);
      if (!survey_.can_edit(before)) break;
      nodes.push_back(first = before);
    }
    std::ranges::reverse(nodes);
    return nodes;
  }

  Lines lines_of(const Indices& nodes) const {
    Lines lines;
    for (const size_t node : nodes) {
      const bool is_slot = survey_.node_of(node) != node;
      append(lines, is_slot ? Lines{{.insn = survey_[node]}} : copy_of(survey_, node, survey_.end_of(node)));
    }
    return lines;
  }

  /// Makes the way that ends at `end` jump into the one that ends at `host`.
  void merge(size_t end, size_t host) {
    Edit ours{.last = survey_.end_of(end)};
    Edit theirs{.last = survey_.end_of(host)};
    Indices own = tail_at(end, ours.first);
    Indices other = tail_at(host, theirs.first);
    Indices common;
    while (const std::optional<size_t> node = take_common(survey_, own, other)) common.insert(common.begin(), *node);
    if (common.empty() || (ours.first < theirs.last && theirs.first < ours.last)) return;
    Lines shared = lines_of(common);
    unsigned bytes = 0;
    for (const Line& line : shared) bytes += line.insn.bytes();
    if (!survey_.is_jump(end) && shared.size() == cfg_[end].size && !own.empty()) return;
    shared[0].place = fresh_place(survey_);
    theirs.code = lines_of(other);
    append(theirs.code, shared);
    if (survey_.is_jump(host))
      append_jump(survey_, theirs.code, cfg_[host].target.value_or(0), survey_[host].statement);
    ours.code = lines_of(own);
    append_jump(survey_, ours.code, fresh_place(survey_), survey_[end].statement);
    Change change{std::move(ours), std::move(theirs)};
    // If nothing is left of the way, those that branch to it need not come by.
    for (const size_t from : own.empty() ? survey_.predecessors(change[0].first) : Indices()) {
      const auto holds = [&](const Edit& edit) { return edit.first <= from && from < edit.last; };
      if ((survey_.is_fork(from) || survey_.is_jump(from)) && cfg_[from].target == change[0].first &&
          std::ranges::none_of(change, holds))
        change.push_back(redirect(survey_, from, fresh_place(survey_)));
    }
    found_.emplace_back(bytes, std::move(change));
  }

  const Survey& survey_;
  const analysis::Cfg& cfg_;
  std::vector<std::pair<unsigned, Change>> found_;  ///< With the bytes that each has in common.
};

/// The plain steps at the start of an arm, last first.
Indices head_of(const Survey& survey, size_t first) {
  Indices insns(survey.predecessors(first).size() == 1 ? survey.plain_end(first) - first : 0);
  std::iota(insns.rbegin(), insns.rend(), first);
  return insns;
}

/// The last place before a branch that an instruction of one of its arms can move to.
std::optional<size_t> place_above(const Survey& survey, size_t fork, size_t insn) {
  const isa::Effect& effect = *survey[insn].effect;
  const RegSet idle = ~survey.live_after(insn);
  const auto passes = [&](size_t other) {
    const RegSet both = effect.written & idle;
    const isa::Effect& theirs = *survey[other].effect;
    return survey.commute(insn, other, idle) ||
           (!theirs.touches_memory() &&
            ((effect.reads & theirs.written) | (effect.written & ~both & (theirs.reads | theirs.written))).none());
  };
  if (survey.cfg[fork].size == 2 && !passes(fork + 1)) return std::nullopt;
  const size_t start = survey.plain_start(fork);
  for (size_t place = fork + 1; place-- > start;) {
    if (!passes(place)) break;
    if ((effect.written & idle & survey.liveness.before(place)).none()) return place;
  }
  return std::nullopt;
}

}  // namespace

Changes merge_tails(const Survey& survey) { return TailMerger(survey).run(); }

Changes merge_heads(const Survey& survey) {
  Changes changes;
  for (const size_t fork : survey.cfg.order()) {
    if (!survey.is_fork(fork) || !survey.can_reorder(fork)) continue;
    const size_t next = survey.end_of(fork);
    const size_t target = survey.cfg[fork].target.value_or(0);
    const Indices ours = head_of(survey, next);
    const Indices theirs = head_of(survey, target);
    Indices own = ours;
    Indices other = theirs;
    const std::optional<size_t> insn = take_common(survey, own, other);
    const std::optional<size_t> place = insn ? place_above(survey, fork, *insn) : std::nullopt;
    if (!insn || !place) continue;
    const size_t twin = *std::ranges::mismatch(ours, own).in1;
    Lines code = copy_of(survey, *insn, *insn + 1);
    append(code, copy_of(survey, *place, next));
    changes.push_back({{.first = *place, .last = next, .code = std::move(code)},
                       edit_of(survey, twin, std::nullopt),
                       edit_of(survey, *insn, std::nullopt)});
  }
  return changes;
}

}  // namespace whittle::opt

#include "opt/parts.hpp"

#include "opt/diamonds.hpp"
#include "opt/explore.hpp"
#include "opt/homes.hpp"
#include "opt/slices.hpp"
#include "opt/transfer.hpp"
#include "term/random.hpp"

namespace whittle::opt {

namespace {

constexpr uint64_t kFirstTurn = 2'000'000;
constexpr uint64_t kFirstTurnWithWalks = 8'000'000;
constexpr uint64_t kRescheduleProofWork = 200'000'000;
constexpr uint64_t kHomeWork = 40'000'000;
constexpr uint64_t kSlicingWorkPerInsn = 150'000;
constexpr uint64_t kResurveyWorkPerInsn = 15'000;

class PartImprover {
 public:
  PartImprover(OptimizerContext& workshop, BestVersions& contest, const Site& site, const verify::Budget& budget,
               bool is_roamed_whole)
      : workshop_(workshop),
        settings_(workshop.settings),
        contest_(contest),
        site_(site),
        budget_(budget),
        is_roamed_whole_(is_roamed_whole) {}

  bool run() {
    if (is_spent()) return false;
    follow_leader();
    if (site_.phrases.jump()) try_homes();
    for (round_ = is_roamed_whole_ ? kFirstTurnWithWalks : kFirstTurn; !is_spent(); round_ *= 4) {
      is_open_ = false;
      while (std::ranges::any_of(ranked_parts(), [&](const Part& part) { return improve(part); })) follow_leader();
      if (!is_open_ && !is_spent()) return true;
    }
    return false;
  }

 private:
  struct Part {
    size_t first = 0;
    size_t last = 0;
    double share = 1;  ///< Of the round's work.
  };

  bool is_spent() const { return contest_.work >= budget_.work || budget_.deadline.passed(); }
  bool is_overtaken() const { return contest_.leader().cost.rank(settings_.goal) < rank_; }

  void follow_leader() {
    rank_ = contest_.leader().cost.rank(settings_.goal);
    survey_ = std::make_unique<Survey>(site_, contest_.leader().function);
    contest_.work += kResurveyWorkPerInsn * survey_->size();
  }

  /// For speed, a part that runs less often waits for later rounds.
  std::vector<Part> ranked_parts() const {
    std::vector<Part> parts;
    double most = 0;
    for (const auto& [first, last] : parts_of(*survey_)) {
      const double runs = settings_.goal == sim::Goal::Speed ? survey_->frequencies.runs(first) : 1;
      parts.push_back({.first = first, .last = last, .share = runs});
      most = std::max(most, runs);
    }
    std::ranges::stable_sort(parts, std::greater(), &Part::share);
    for (Part& part : parts) {
      // Each round has four times the work of the last, and takes in what runs a sixteenth as often.
      part.share = (part.share * 16 < most ? 0.25 : 1) * (part.share * 256 < most ? 0.25 : 1);
    }
    return parts;
  }

  uint64_t signature_of(const Part& part) const {
    uint64_t hash = std::hash<RegSet>()(survey_->live_after(part.last - 1));
    for (size_t insn = part.first; insn < part.last; ++insn) hash = hash_with(hash, (*survey_)[insn]);
    return hash;
  }

  /// Says whether the contest has a new leader.
  bool improve(const Part& part) {
    turn_ = static_cast<uint64_t>(static_cast<double>(round_) * part.share);
    is_open_ = is_open_ || turn_ < kFirstTurnWithWalks;
    if (is_spent() || turn_ < kFirstTurn) return false;
    uint64_t& had = turns_[signature_of(part)];
    if (had >= turn_) return false;
    const Stretch stretch = stretch_of(*survey_, part.first, part.last);
    contest_.work += kSlicingWorkPerInsn * (part.last - part.first);
    if (had == 0) reschedule(stretch);
    const auto gains = [&](const Region& region) { return search_for(region); };
    const auto gains_by_walks = [&](const Region& slice) { return walk(slice); };
    const bool has_own_walks = is_roamed_whole_ && is_all_of(survey_->function, part.first, part.last) &&
                               std::ranges::none_of(stretch.graph.nodes, &Graph::Node::is_pinned);
    const bool may_walk = settings_.is_stochastic && !has_own_walks && turn_ >= kFirstTurnWithWalks;
    if (is_overtaken() || (may_walk && std::ranges::any_of(wide_slices_of(stretch), gains_by_walks)) ||
        std::ranges::any_of(slices_of(stretch, verify::memory_rule_of(site_.contract)), gains) ||
        (!is_roamed_whole_ &&
         std::ranges::any_of(diamonds_at(*survey_, survey_->node_of(part.last - 1).value_or(0)), gains)))
      return true;
    had = turn_;
    return false;
  }

  void reschedule(const Stretch& stretch) {
    std::vector<Graph> graphs = with_literals_built(stretch.graph, site_.module.target.abi);
    if (stretch.last - stretch.first > 1) graphs.push_back(stretch.graph);
    for (Graph& graph : graphs) {
      std::optional<Version> version = contest_.draft(survey_->function, stretch, std::move(graph));
      if (version && contest_.would_place(*version, false))
        contest_.admit(std::move(*version), {.work = kRescheduleProofWork, .deadline = budget_.deadline});
    }
  }

  /// Branches wait for a later turn, or a quick gain could cut up a block before the greater ones are found.
  search::Options slice_options(uint64_t most) const {
    search::Options options = options_for(settings_, contest_, budget_, most);
    options.wants_ties = false;
    options.may_branch = options.may_branch && turn_ > kFirstTurnWithWalks;
    return options;
  }

  bool search_for(const Region& region) {
    if (is_spent()) return false;
    const ir::Function& base = survey_->function;
    OptimizerContext::Record& record = workshop_.records[key_of(region)];
    if (const std::optional<search::Candidate> known = record.winner)
      retry(workshop_, contest_, base, region, *known, slice_options(turn_));
    if (!is_overtaken() && record.searched == 0) derive(workshop_, contest_, base, region, slice_options(UINT64_MAX));
    if (is_overtaken()) return true;
    if (record.searched < turn_) {
      const search::Options options = slice_options(turn_);
      const search::Summary summary = explore(workshop_, contest_, base, region, options);
      if (is_overtaken()) return true;
      const bool is_open = summary.is_cut_short || (!options.may_branch && !settings_.constant_time);
      if (!is_spent()) record.searched = is_open ? turn_ : UINT64_MAX;
    }
    is_open_ = is_open_ || record.searched != UINT64_MAX;
    return false;
  }

  bool walk(const Region& slice) {
    uint64_t& roamed = workshop_.records[key_of(slice)].roamed;
    if (is_spent() || roamed >= turn_) return false;
    roam(workshop_, contest_, survey_->function, slice, nullptr, slice_options(turn_ * slice.nodes.size() / 2));
    if (!is_overtaken()) roamed = turn_;
    return is_overtaken();
  }

  void try_homes() {
    for (Rehoused& other : with_other_homes(*survey_)) {
      if (is_spent()) return;
      const Survey survey(site_, std::move(other.function));
      contest_.work += kResurveyWorkPerInsn * survey.size();
      for (const auto& [first, last] : parts_of(survey)) {
        if (survey[first].statement == other.statement) explore_in_place(survey, first, last);
      }
    }
    if (is_overtaken()) follow_leader();
  }

  void explore_in_place(const Survey& survey, size_t first, size_t last) {
    search::Options options = slice_options(kHomeWork);
    options.max_length = 2;
    for (const Region& slice : wide_slices_of(stretch_of(survey, first, last)))
      explore(workshop_, contest_, survey.function, slice, options);
  }

  OptimizerContext& workshop_;
  const Settings& settings_;
  BestVersions& contest_;
  const Site& site_;
  const verify::Budget& budget_;
  bool is_roamed_whole_;
  std::unique_ptr<Survey> survey_;  ///< Of the leader, when it had `rank_`.
  std::array<double, 5> rank_{};
  uint64_t round_ = 0;                             ///< The work for each region of the most promising parts.
  uint64_t turn_ = 0;                              ///< That for those of the present part.
  absl::node_hash_map<uint64_t, uint64_t> turns_;  ///< The last that each part has had, by its signature.
  bool is_open_ = false;                           ///< Whether more work could find something.
};

}  // namespace

search::Options options_for(const Settings& settings, const BestVersions& contest, const verify::Budget& budget,
                            uint64_t most) {
  search::Options options = settings.search;
  options.work = std::min(most, budget.work - std::min(budget.work, contest.work));
  options.deadline = budget.deadline;
  options.may_branch = !settings.constant_time;
  return options;
}

bool improve_parts(OptimizerContext& workshop, BestVersions& contest, const Site& site, const verify::Budget& budget,
                   bool is_roamed_whole) {
  return PartImprover(workshop, contest, site, budget, is_roamed_whole).run();
}

}  // namespace whittle::opt

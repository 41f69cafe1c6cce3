#include "opt/tidy.hpp"

#include <absl/container/flat_hash_set.h>

#include "opt/tidy/passes.hpp"

namespace whittle::opt {

namespace {

constexpr uint64_t kProofWork = 200'000'000;
constexpr uint64_t kSurveyWorkPerInsn = 8'000;
constexpr uint64_t kPassWorkPerInsn = 2'000;
constexpr int kMostRounds = 12;
/// In a longer function, changes are costed in groups, so that the work grows only with its length.
constexpr size_t kInsnsPerGroup = 600;

/// For speed, a function may grow by a quarter, or by this much.
constexpr unsigned kFreeGrowth = 96;

/// What a change must do to be kept.
enum class Bar : uint8_t {
  Gain,
  Tie,  ///< It prepares for others, so it need not gain.
  /// It may trade one way of a branch for the other, so it must not lose whichever way that mostly goes.
  Safe,
};

struct Pass {
  std::function<Changes(const Survey&)> propose;
  Bar bar = Bar::Gain;
};

/// The function if its branches, but for those that leave loops, mostly go the likelier way; or the other.
ir::Function leaning(ir::Function function, bool has_loop, bool to_likelier) {
  constexpr double kSeldom = 0.125;
  for (ir::Instruction& insn : function.insns) {
    if (!insn.probability || (has_loop && std::min(*insn.probability, 1 - *insn.probability) < kSeldom)) continue;
    insn.probability = (*insn.probability > 0.5) == to_likelier ? 1 - kSeldom : kSeldom;
  }
  return function;
}

/// It is the same for a change that a later round proposes again.
uint64_t signature_of(const Survey& survey, const Change& change) {
  uint64_t hash = 0;
  const auto add = [&](const ir::Instruction& insn) { hash = hash_with(hash, insn); };
  for (const Edit& edit : change) {
    for (size_t insn = std::max<size_t>(edit.first, 1) - 1; insn < std::min(edit.last + 1, survey.size()); ++insn)
      add(survey[insn]);
    for (const Line& line : edit.code) {
      add(line.insn);
      if (line.target.value_or(SIZE_MAX) < survey.size()) add(survey[line.target.value_or(0)]);
    }
  }
  return hash;
}

class Tidier {
 public:
  Tidier(BestVersions& contest, const Site& site, const verify::Budget& budget, Reach reach)
      : contest_(contest), site_(site), budget_(budget), current_(contest.leader()), reach_(reach) {
    const unsigned bytes = contest.original().cost.bytes;
    most_bytes_ =
        reach == Reach::Growth ? bytes + std::max(bytes / 4, kFreeGrowth) : std::max(bytes, current_.cost.bytes);
  }

  void run() {
    const std::vector<Pass> passes = this->passes();
    // For each pass, how many changes had been made when it last found nothing.
    std::vector<size_t> idle_since(passes.size(), SIZE_MAX);
    for (int round = 0; round < kMostRounds; ++round) {
      for (size_t i = 0; i < passes.size() && !is_spent(); ++i) {
        if (std::exchange(idle_since[i], changed_) != changed_) apply(passes[i]);
      }
    }
  }

 private:
  std::vector<Pass> passes() {
    const bool has_jump = site_.phrases.jump().has_value();
    const bool for_speed = site_.goal == sim::Goal::Speed;
    const Bar bet = for_speed && !site_.has_profile ? Bar::Safe : Bar::Gain;
    std::vector<Pass> list;
    const auto add = [&](std::function<Changes(const Survey&)> propose, Bar bar = Bar::Gain) {
      list.push_back({.propose = std::move(propose), .bar = bar});
    };
    if (site_.matcher.has_rules()) add(apply_rules);
    if (reach_ == Reach::Rules) return list;
    add(reuse_values, Bar::Tie);
    add(bypass_values);
    add(drop_idle_stores);
    add(promote_slots, Bar::Tie);
    add([this](const Survey& survey) { return rename_registers(survey, contest_.work); });
    if (!has_jump) return list;
    add(shorten_conditions, bet);
    add(thread_jumps, bet);
    add(merge_heads);
    add(predicate_arms, bet);
    add(speculate_arms, bet);
    add(order_blocks, bet);
    add(for_speed ? hoist_invariants : merge_tails, bet);
    add(copy_tails, bet);
    if (for_speed && reach_ == Reach::Growth) add(unroll_loops);
    add(fill_slots, bet);
    if (for_speed) add(hide_stalls, bet);
    return list;
  }

  bool is_spent() const { return contest_.work >= budget_.work || budget_.deadline.passed(); }

  void apply(const Pass& pass) {
    const size_t insns = current_.function.insns.size();

    if (!survey_) contest_.work += kSurveyWorkPerInsn * insns;
    const Survey& survey = survey_ ? *survey_ : survey_.emplace(site_, current_.function);
    contest_.work += kPassWorkPerInsn * insns;
    Changes changes = pass.propose(survey);
    std::erase_if(changes, [&](const Change& change) { return refused_.contains(signature_of(survey, change)); });
    if (site_.goal == sim::Goal::Speed) {
      std::ranges::stable_sort(changes, std::greater(), [&](const Change& change) {
        return survey.frequencies.runs(survey.node_of(change[0].first).value_or(0));
      });
    }
    const size_t before = changed_;

    kept_.clear();

    bar_ = pass.bar;
    prove(survey, choose(survey, changes));
    for (const Change* change : kept_) {
      if (const rules::Rule* rule = change->front().rule) ++contest_.applied_rules[rule->name];
    }
    if (changed_ != before) survey_.reset();
  }

  std::optional<Version> version_with(const Survey& survey, std::span<const Change* const> changes,
                                      const Version& rival) {
    ir::Function function = revised(survey, changes);
    if (function.bytes() > (site_.goal == sim::Goal::Size ? rival.cost.bytes : most_bytes_)) return std::nullopt;
    std::optional<Version> version = contest_.costed(std::move(function));
    if (!version || !contest_.allows(*version)) return std::nullopt;
    const auto order = version->cost.compare(rival.cost, site_.goal);
    const bool clears =
        order < 0 ? bar_ != Bar::Safe || is_safe(survey, *version, rival) : bar_ == Bar::Tie && order == 0;
    return clears && contest_.is_writable(version->function) ? version : std::nullopt;
  }

  bool is_safe(const Survey& survey, const Version& version, const Version& rival) {
    return std::ranges::all_of(std::array{false, true}, [&](bool to_likelier) {
      const auto cycles = [&](const Version& any) {
        const std::optional<Version> leant = contest_.costed(leaning(any.function, !survey.loops.empty(), to_likelier));
        return leant ? leant->cost.by(sim::Goal::Speed) : 0;
      };
      return cycles(version) <= cycles(rival);
    });
  }

  /// The changes that gain on top of those before them.
  std::vector<const Change*> choose(const Survey& survey, const Changes& changes) {
    const size_t group = 1 + (survey.size() / kInsnsPerGroup);
    std::vector<const Change*> chosen;
    Claims claims(survey);
    best_.reset();
    for (size_t next = 0; next < changes.size() && !is_spent();) {
      const size_t before = chosen.size();
      Claims more = claims;
      for (; next < changes.size() && chosen.size() < before + group; ++next) {
        if (!more.are_free(changes[next])) continue;
        more.take(changes[next]);
        chosen.push_back(&changes[next]);
      }
      if (chosen.size() == before) break;
      if (std::optional<Version> version = version_with(survey, chosen, best_ ? *best_ : current_)) {
        best_ = std::move(version);
        claims = std::move(more);
      } else {
        if (group == 1) refused_.insert(signature_of(survey, *chosen.back()));
        chosen.resize(before);
      }
    }
    return chosen;
  }

  /// Makes the changes together with those that were kept, and if that cannot be proved, by halves.
  void prove(const Survey& survey, std::span<const Change* const> changes) {
    if (changes.empty() || (is_spent() && !best_)) return;
    const size_t before = kept_.size();
    kept_.insert(kept_.end(), changes.begin(), changes.end());
    std::optional<Version> version = best_ ? std::exchange(best_, std::nullopt) : version_with(survey, kept_, current_);
    if (version && contest_.admit(*version, {.work = kProofWork, .deadline = budget_.deadline})) {
      current_ = std::move(*version);
      ++changed_;
      return;
    }
    kept_.resize(before);
    if (changes.size() == 1) {
      // It may only have clashed with another.
      if (before == 0) refused_.insert(signature_of(survey, *changes[0]));
      return;
    }
    prove(survey, changes.first(changes.size() / 2));
    prove(survey, changes.subspan(changes.size() / 2));
  }

  BestVersions& contest_;
  const Site& site_;
  const verify::Budget& budget_;
  Version current_;  ///< It is proved, and no worse than the leader was.
  Reach reach_;
  unsigned most_bytes_;
  std::optional<Survey> survey_;
  std::optional<Version> best_;  ///< What all the chosen changes make.
  std::vector<const Change*> kept_;
  absl::flat_hash_set<uint64_t> refused_;
  size_t changed_ = 0;
  Bar bar_ = Bar::Gain;  ///< That of the present pass.
};

}  // namespace

void tidy(BestVersions& contest, const Site& site, const verify::Budget& budget, Reach reach) {
  if (!contest.original().function.is_rigid) Tidier(contest, site, budget, reach).run();
}

Site site_of(OptimizerContext& workshop, const BestVersions& contest, const assembly::Module& module,
             const analysis::Contract& contract) {
  const ir::Function& original = contest.original().function;
  const Settings& settings = workshop.settings;
  Site site{.module = module,
            .contract = contract,
            .phrases = workshop.phrasebook(*original.isa),
            .model = workshop.model,
            .matcher = workshop.matcher,
            .goal = settings.goal,
            .is_private = [&checker = contest.checker()](int64_t offset) { return checker.is_private(offset); },
            .survives_calls = [&checker = contest.checker()](int64_t offset) { return checker.survives_calls(offset); },
            .has_profile = settings.profile != nullptr && settings.profile->has_run(original.name)};
  const Survey survey(site, original);
  if (uses_red_zone(survey))
    throw Unsupported("it keeps data beyond the stack pointer, where an interrupt could overwrite it");
  return site;
}

}  // namespace whittle::opt

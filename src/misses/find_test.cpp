#include "misses/find_test.hpp"

#include <tbb/parallel_for.h>
#include <tbb/task_arena.h>

#include "misses/reduce.hpp"
#include "misses/slices.hpp"
#include "report/bug_report.hpp"
#include "report/excerpts.hpp"
#include "support/text.hpp"

namespace whittle::misses {
namespace {

constexpr size_t kMostCases = 8;
constexpr size_t kMostLifted = 80;
/// A check takes the least of these that will do, or else the job's effort.
constexpr std::array<int64_t, 2> kEfforts{20, 200};

struct Candidate {
  const store::Result* result = nullptr;
  std::string source;
  int64_t effort = 0;
};

/// The preprocessed input of a result, or nothing if it is not C. whittle 0.1 stored only the source.
std::string preprocessed_input(const store::Result& result) try {
  if (!result.preprocessed.empty() || !result.name.input.ends_with(".c")) return result.preprocessed;
  const ScratchFolder scratch;
  const isa::Target target = target_of(Checker::for_setup_of(result, {}).unit);
  return toolchain::Compiler(target, {.compiler = result.invocation.compiler})
      .preprocess(scratch.write(report::kTestName, result.source), {"-P"});
} catch (const InputError&) {
  return "";
}

class Finder {
 public:
  Finder(const report::Study& study, std::span<const report::Miss::Case> cases, const report::Cause& cause)
      : study_(study), cause_(cause) {
    for (const report::Miss::Case& one : cases) cases_.push_back(&one);
    std::ranges::stable_sort(
        cases_, {}, [&](const report::Miss::Case* one) { return entry_of(one).function->original.lines.size(); });
  }

  /// An earlier test may have come from any setup.
  std::vector<Candidate> with_each_setup(const std::string& source) const {
    std::vector<Candidate> candidates;
    std::set<size_t> setups;
    for (const report::Miss::Case* one : source.empty() ? Cases() : cases_) {
      if (setups.insert(entry_of(one).setup).second) add_with_efforts(entry_of(one), source, candidates);
    }
    return candidates;
  }

  /// The plainest of each slice come before the next of any.
  std::vector<Candidate> lifted() const {
    std::vector<std::pair<size_t, Candidate>> ranked;
    std::set<std::pair<size_t, std::string>> seen;
    for (size_t tried = 0; const report::Miss::Case* one : cases_) {
      if (one->gain.slice.empty() || tried++ >= kMostCases) continue;
      const report::Entry& entry = entry_of(one);
      const isa::Target target = target_of(Checker::for_setup_of(*entry.result, cause_).unit);
      for (size_t rank = 0; std::string& source : lifted_slices(one->gain, *entry.function, target)) {
        if (seen.emplace(entry.setup, source).second)
          ranked.emplace_back(rank++,
                              Candidate{.result = entry.result, .source = std::move(source), .effort = kEfforts[0]});
      }
    }
    std::ranges::stable_sort(ranked, {}, &std::pair<size_t, Candidate>::first);
    std::vector<Candidate> candidates;
    for (auto& [rank, candidate] : std::span(ranked).first(std::min(ranked.size(), kMostLifted)))
      candidates.push_back(std::move(candidate));
    return candidates;
  }

  /// The functions by themselves, and then the whole file of the first.
  std::vector<Candidate> functions() const {
    std::vector<Candidate> candidates;
    for (const report::Miss::Case* one : std::span(cases_).first(std::min(cases_.size(), kMostCases))) {
      const report::Entry& entry = entry_of(one);
      if (const std::string whole = preprocessed_input(*entry.result); !whole.empty())
        add_with_efforts(entry, report::with_its_needs(whole, entry.function->name), candidates);
    }
    if (const std::string whole = preprocessed_input(*entry_of(cases_[0]).result); !whole.empty())
      add_with_efforts(entry_of(cases_[0]), whole, candidates);
    std::ranges::stable_sort(candidates, {}, &Candidate::effort);
    return candidates;
  }

  /// The answer does not depend on the number of threads.
  std::optional<Found> first_that_shows(std::span<const Candidate> candidates, std::string_view method) const {
    const auto threads = static_cast<size_t>(tbb::this_task_arena::max_concurrency());
    for (size_t first = 0; first < candidates.size() && !Deadline().passed(); first += threads) {
      std::vector<std::optional<Found>> found(std::min(threads, candidates.size() - first));
      tbb::parallel_for(size_t{0}, found.size(), [&](size_t i) {
        const Candidate& candidate = candidates[first + i];
        Checker checker = Checker::for_setup_of(*candidate.result, cause_);
        checker.unit.options.effort = candidate.effort;
        if (std::optional<Test> test = tbb::task_arena(1).execute([&] { return checker.check(candidate.source); }))
          found[i] = Found{
              .checker = std::move(checker), .test = *std::move(test), .result = candidate.result, .method = method};
      });
      for (std::optional<Found>& one : found) {
        if (one) return std::move(one);
      }
    }
    return std::nullopt;
  }

 private:
  using Cases = std::vector<const report::Miss::Case*>;

  const report::Entry& entry_of(const report::Miss::Case* one) const { return study_.entries[one->entry]; }

  static void add_with_efforts(const report::Entry& entry, const std::string& source,
                               std::vector<Candidate>& candidates) {
    for (const int64_t effort : kEfforts) {
      if (effort == kEfforts[0] || effort < entry.result->effort)
        candidates.push_back({.result = entry.result, .source = source, .effort = effort});
    }
    if (entry.result->effort != kEfforts[0])
      candidates.push_back({.result = entry.result, .source = source, .effort = entry.result->effort});
  }

  const report::Study& study_;
  const report::Cause& cause_;
  Cases cases_;  ///< The shortest function first.
};

ptrdiff_t lines_of(const Found& found) { return std::ranges::count(found.test.source, '\n'); }

/// If one function does not come down to a few lines, another may.
std::optional<Found> shortest_reduced(const Finder& finder, double seconds) {
  constexpr int kMostAttempts = 3;
  constexpr ptrdiff_t kShortEnough = 25;
  std::vector<Candidate> candidates = finder.functions();
  std::optional<Found> best;
  for (int attempt = 0; attempt < kMostAttempts && (!best || lines_of(*best) > kShortEnough); ++attempt) {
    std::optional<Found> found = finder.first_that_shows(candidates, "reduced");
    if (!found) break;
    std::erase_if(candidates, [&](const Candidate& candidate) { return candidate.source == found->test.source; });
    found->checker.heed_warnings(found->test.source);
    found->test = reduced(found->checker, std::move(found->test), Deadline::in(seconds));
    if (!best || lines_of(*found) < lines_of(*best)) best = std::move(found);
  }
  return best;
}

}  // namespace

std::optional<Found> find_test(const report::Study& study, const report::Miss& miss, const std::string& earlier,
                               double seconds) {
  const Finder finder(study, miss.cases, miss.cause);
  std::optional<Found> found = finder.first_that_shows(finder.with_each_setup(earlier), "kept");
  if (!found) found = finder.first_that_shows(finder.lifted(), "lifted");
  if (!found) found = shortest_reduced(finder, seconds);
  if (!found) return std::nullopt;
  found->checker = with_fewest_flags(std::move(found->checker), found->test.source);
  found->test = found->checker.check(found->test.source).value_or(found->test);
  return found;
}

}  // namespace whittle::misses

#include "search/enumerate/examples.hpp"

#include <map>
#include <numeric>
#include <set>

#include "support/text.hpp"
#include "term/random.hpp"

namespace whittle::search::inline WHITTLE_LANES {
namespace {

constexpr size_t kExamplesInBank = 192;
constexpr size_t kDraws = 3000;
constexpr size_t kBoundaries = 24;
/// A result may come a few times before a new one is preferred, or plain inputs would crowd out the edge cases.
constexpr size_t kRepeats = 4;

std::vector<Word> draw(const Problem& problem, term::Random& random, std::span<const Bits> known, bool is_edgy) {
  std::vector<Word> inputs;
  for (const Problem::Value& input : problem.inputs) {
    Bits value = random.next();
    if (is_edgy) {
      value = !inputs.empty() && random.one_in(6) ? random.pick(inputs) + random.below(3) - 1
                                                  : random.edgy(input.width, known);
    } else if (random.one_in(4)) {
      value = (value & term::ones(input.width)) >> random.below(input.width);
    }
    inputs.push_back(value & term::ones(input.width));
  }
  return inputs;
}

/// Bisects between two examples with different results, to find two adjacent inputs whose results differ.
std::vector<Example> boundary(const Problem& problem, Example from, Example to) {
  for (size_t i = 0; i < from.inputs.size(); ++i) {
    for (bool is_first = true; from.inputs[i] != to.inputs[i]; is_first = false) {
      std::vector<Word> inputs = from.inputs;
      inputs[i] = is_first ? to.inputs[i] : std::midpoint(from.inputs[i], to.inputs[i]);
      const std::optional<Example> middle = problem.sample(inputs);
      if (!middle || middle->inputs == from.inputs || (!is_first && middle->inputs == to.inputs)) return {from, to};
      (middle->outputs == from.outputs ? from : to) = *middle;
    }
  }
  return {from, to};
}

/// One of `examples` and its neighbour with one bit of an input flipped, such that their results differ.
std::optional<std::array<Example, 2>> pair_for(const Problem& problem, std::span<const Example> examples, size_t input,
                                               unsigned bit) {
  for (const Example& example : examples) {
    std::vector<Word> inputs = example.inputs;
    inputs[input] ^= Word{1} << bit;
    if (const auto flipped = problem.sample(inputs); flipped && flipped->outputs != example.outputs)
      return std::array{example, *flipped};
  }
  return std::nullopt;
}

/// Puts pairs on the screen. Most operations that lose bits lose the highest or the lowest, so those come first.
void add_pairs(const Problem& problem, std::vector<Example>& examples) {
  constexpr size_t kTries = 12;
  constexpr std::array kEighths{8U, 0U, 4U, 2U, 6U, 1U};
  if (examples.size() < lanes::kFirstPair + kTries + lanes::kPairs) return;
  std::array<std::vector<Example>, 2> sides;
  for (const unsigned eighths : kEighths) {
    for (size_t input = 0; input < problem.inputs.size() && sides[0].size() < lanes::kPairs; ++input) {
      if (problem.inputs[input].is_constant || !is_held(problem.inputs[input].kind)) continue;
      const auto bases = std::span(examples).subspan(lanes::kFirstPair + sides[0].size(), kTries);
      const auto pair = pair_for(problem, bases, input, (problem.inputs[input].width - 1) * eighths / 8);
      for (size_t side = 0; pair && side < 2; ++side) sides[side].push_back((*pair)[side]);
    }
  }
  for (size_t side = 0; side < 2; ++side) {
    const auto at = static_cast<ptrdiff_t>(lanes::kFirstPair + (side * lanes::kPairs));
    for (size_t i = 0; i < sides[side].size(); ++i) {
      const auto place = examples.begin() + at + static_cast<ptrdiff_t>(i);
      if (*place != sides[side][i]) examples.push_back(std::exchange(*place, sides[side][i]));
    }
  }
}

/// The lane of the screen that the nth promoted example replaces. The first few lanes hold varied examples, and are
/// never replaced.
size_t lane_of(size_t promotion) {
  constexpr size_t kKept = 4;
  return lanes::kLanes - 1 - (promotion % (lanes::kLanes - kKept));
}

}  // namespace

std::vector<Example> make_examples(const Problem& problem) {
  term::Random random(0);
  const std::vector<Bits> known(problem.hints.begin(), problem.hints.end());
  std::set<Example> seen;
  std::map<std::vector<Word>, size_t> counts;
  std::vector<std::pair<size_t, Example>> ranked;  // By how many had the same result before.
  size_t varied = 0;
  const auto add = [&](const Example& example) {
    if (!seen.insert(example).second) return;
    varied += ranked.emplace_back(counts[example.outputs]++, example).first < kRepeats ? 1 : 0;
  };
  for (size_t i = 0; i < kDraws && varied < kExamplesInBank; ++i) {
    if (const auto example = problem.sample(draw(problem, random, known, i % 3 != 0))) add(*example);
  }
  // Boundaries lie around results that many inputs share.
  std::vector<Example> edges;
  for (size_t tries = 0; !ranked.empty() && tries < 8 * kBoundaries && edges.size() < 2 * kBoundaries; ++tries) {
    const Example& from = random.pick(ranked).second;
    const Example& to = ranked[random.below(std::min(ranked.size(), kExamplesInBank))].second;
    if (counts[from.outputs] < ranked.size() / 16 || from.outputs == to.outputs) continue;
    for (const Example& edge : boundary(problem, from, to)) {
      if (!contains(edges, edge)) edges.push_back(edge);
    }
  }

  std::ranges::stable_sort(ranked, {}, [](const auto& entry) { return entry.first / kRepeats; });
  std::vector<Example> examples;
  for (size_t i = 0; i < std::min(ranked.size(), kExamplesInBank - edges.size() - (2 * lanes::kPairs)); ++i)
    examples.push_back(ranked[i].second);
  examples.insert(examples.end(), edges.begin(), edges.end());
  add_pairs(problem, examples);
  return examples;
}

Bank::Bank(std::vector<Example> examples) : examples_(std::move(examples)) { transpose(); }

bool Bank::add(const Example& example) {
  if (contains(examples_, example)) return false;
  examples_.push_back(example);
  promote(examples_.size() - 1);
  return true;
}

void Bank::promote(size_t index) {
  if (index >= lanes::kLanes && index < examples_.size())
    std::swap(examples_[index], examples_[lane_of(promotions_++)]);
  transpose();
}

void Bank::transpose() {
  rows_ = (examples_.size() + lanes::kLanes - 1) / lanes::kLanes;
  const auto fill = [&](std::vector<Row>& rows, std::vector<Word> Example::* words) {
    rows.resize((examples_[0].*words).size() * rows_);
    for (size_t row = 0; row < rows.size(); ++row) {
      for (size_t lane = 0; lane < lanes::kLanes; ++lane) {
        rows[row].lane[lane] =
            (examples_[(((row % rows_) * lanes::kLanes) + lane) % examples_.size()].*words)[row / rows_];
      }
    }
  };
  fill(inputs_, &Example::inputs);
  fill(outputs_, &Example::outputs);
  choose_probes();
}

void Bank::choose_probes() {
  const auto busyness = [&](size_t lane) {
    const Example& example = examples_[lane % examples_.size()];
    int changes = 0;
    for (const Word word : example.inputs) changes += std::popcount(word ^ (word >> 1));
    // A result that fills its word cannot come from a shift.
    for (const Word word : example.outputs)
      changes += 2 * (std::popcount(word ^ (word >> 1)) - (2 * std::countr_zero(word)) - (2 * std::countl_zero(word)));
    return changes;
  };
  std::array<size_t, lanes::kLanes> order{};
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, std::greater(), busyness);
  // One of a pair tells little that the other does not.
  std::ranges::stable_partition(order, [](size_t lane) { return lane - lanes::kFirstPair >= lanes::kPairs; });
  std::copy_n(order.begin(), probes_.size(), probes_.begin());
  if (promotions_ > 0 && !contains(probes_, lane_of(promotions_ - 1))) probes_.back() = lane_of(promotions_ - 1);
}

}  // namespace whittle::search::inline WHITTLE_LANES

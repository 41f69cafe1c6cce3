#include "search/likely_constants.hpp"

#include <map>

#include "support/text.hpp"

namespace whittle::search {
namespace {

/// Constants with a score each. The lower the score, the likelier.
class Pool {
 public:
  explicit Pool(unsigned word) : word_(word), mask_(term::ones(word)) {}

  void add(Bits value, int score) {
    const auto [entry, is_new] = scores_.emplace(value & mask_, std::pair(score, scores_.size()));
    entry->second.first = std::min(entry->second.first, score);
  }

  /// Adds a constant, and those that it could be built from or be turned into.
  void add_family(Bits seed, int score) {
    const Word value = seed & mask_;
    add(value, score);
    if (value < word_) add(word_ - value, score + 3);
    for (const Word near : {~value, -value, value + 1, value - 1}) add(near, score + 4);
    if (value <= 1 || value == mask_) return;
    add_field(value, score);
    add_field(~value & mask_, score + 1);
    for (const int scale : {1, 2, 3}) {
      if (std::countr_zero(value) >= scale) add(static_cast<Bits>(term::as_signed(value, word_) >> scale), score + 5);
    }
  }

  std::vector<Word> ranked() const {
    std::vector<Word> values;
    values.reserve(scores_.size());
    for (const auto& [value, score] : scores_) values.push_back(value);
    std::ranges::sort(values, {}, [&](Word value) { return scores_.at(value); });
    return values;
  }

 private:
  /// Adds the positions and the width of a mask's set bits, as shift amounts: 0xff0 suggests 4, 8 and 12, among others.
  void add_field(Word bits, int score) {
    const auto low = static_cast<unsigned>(std::countr_zero(bits));
    const auto top = static_cast<unsigned>(std::bit_width(bits));
    const bool is_run = std::has_single_bit(Bits{bits >> low} + 1);
    score += is_run ? 2 : 5;
    for (const unsigned position : {low, top - low, word_ - top, top - 1}) add(position, score);
    for (const unsigned position : {top, word_ - low, word_ - (top - low)}) add(position, score + 1);
    add(bits >> low, score + 1);
  }

  unsigned word_;
  Word mask_;
  std::map<Word, std::pair<int, size_t>> scores_;
};

/// Flips each bit of an input, and adds the mask of the bits that matter and the commonest shift distances.
void probe_bits(const Problem& problem, std::span<const Example> examples, size_t input, Pool& pool) {
  constexpr size_t kExamples = 24;
  constexpr size_t kDistances = 3;
  Word matters = 0;
  std::map<int, size_t> distances;
  for (const Example& example : examples.first(std::min(kExamples, examples.size()))) {
    for (unsigned bit = 0; bit < problem.inputs[input].width; ++bit) {
      std::vector<Word> inputs = example.inputs;
      inputs[input] ^= Word{1} << bit;
      const std::optional<Example> flipped = problem.sample(inputs);
      for (size_t i = 0; flipped && i < example.outputs.size(); ++i) {
        const Word change = flipped->outputs[i] ^ example.outputs[i];
        if (change == 0) continue;
        matters |= Word{1} << bit;
        ++distances[std::abs(std::countr_zero(change) - static_cast<int>(bit))];
      }
    }
  }
  pool.add_family(matters, 1);
  std::vector<std::pair<int, size_t>> commonest(distances.begin(), distances.end());
  std::ranges::stable_sort(commonest, std::greater(), &std::pair<int, size_t>::second);
  for (size_t i = 0; i < std::min(kDistances, commonest.size()); ++i) {
    if (commonest[i].second >= kExamples / 3)
      pool.add_family(static_cast<Bits>(commonest[i].first), 1 + static_cast<int>(i));
  }
}

/// The results at zero and their slopes, which are the constants of a sum of products.
void probe_origin(const Problem& problem, Pool& pool) {
  const std::vector<Word> zeros(problem.inputs.size());
  const std::optional<Example> origin = problem.sample(zeros);
  if (!origin) return;
  for (const Word result : origin->outputs) pool.add_family(result, 0);
  for (size_t input = 0; input < zeros.size(); ++input) {
    std::vector<Word> unit = zeros;
    unit[input] = 1;
    const std::optional<Example> step = problem.sample(unit);
    for (size_t i = 0; step && i < step->outputs.size(); ++i) pool.add_family(step->outputs[i] - origin->outputs[i], 1);
  }
}

/// A function often has a special result where its inputs are at their extremes.
void probe_corners(const Problem& problem, Pool& pool) {
  for (const auto corner : {term::ones, term::sign_bit}) {
    std::vector<Word> inputs(problem.inputs.size());
    std::ranges::transform(problem.inputs, inputs.begin(),
                           [&](const Problem::Value& input) { return corner(input.width); });
    const std::optional<Example> example = problem.sample(inputs);
    for (size_t i = 0; example && i < example->outputs.size(); ++i) pool.add(example->outputs[i], 2);
  }
}

void study_results(std::span<const Example> examples, size_t output, Pool& pool) {
  Word any = 0;
  Word all = ~Word{0};
  std::map<Word, size_t> counts;
  for (const Example& example : examples) {
    any |= example.outputs[output];
    all &= example.outputs[output];
    ++counts[example.outputs[output]];
  }
  pool.add_family(any, 1);
  pool.add_family(all, 1);
  std::erase_if(counts, [&](const auto& entry) { return entry.second < examples.size() / 12; });
  for (const auto& [result, count] : counts) {
    pool.add_family(result, 1);
    for (const auto& [other, unused] : counts) {
      if (other >= result) break;
      pool.add_family(result - other, 1);
      pool.add(result ^ other, 3);
    }
  }
}

/// Examples that are neighbours in one input, and one of which has a common result, lie around a threshold.
void study_boundaries(std::span<const Example> examples, Pool& pool) {
  constexpr size_t kMost = 4;
  std::vector<Word> thresholds;
  for (size_t i = 1; i < examples.size(); ++i) {
    const auto [left, right] = std::ranges::mismatch(examples[i - 1].inputs, examples[i].inputs);
    if (left == examples[i - 1].inputs.end() || (*left - *right != 1 && *right - *left != 1)) continue;
    const bool rest_agrees = std::equal(left + 1, examples[i - 1].inputs.end(), right + 1);
    if (rest_agrees && !contains(thresholds, std::max(*left, *right))) thresholds.push_back(std::max(*left, *right));
  }
  if (thresholds.size() > kMost) return;
  for (const Word threshold : thresholds) {
    pool.add_family(threshold, 1);
    pool.add(-threshold, 2);
    for (const Word other : thresholds) pool.add(std::max(threshold, other) - std::min(threshold, other), 2);
  }
}

}  // namespace

std::vector<Word> likely_constants(const Problem& problem, std::span<const Example> examples, unsigned word) {
  Pool pool(word);
  for (const Bits usual : {Bits{1}, ~Bits{0}, Bits{word - 1}}) pool.add(usual, -1);
  for (const Word hint : problem.hints) pool.add_family(hint, 0);
  probe_origin(problem, pool);
  probe_corners(problem, pool);
  for (size_t i = 0; i < problem.outputs.size(); ++i) study_results(examples, i, pool);
  for (size_t i = 0; i < problem.inputs.size(); ++i) {
    if (!problem.inputs[i].is_constant && is_held(problem.inputs[i].kind)) probe_bits(problem, examples, i, pool);
  }
  study_boundaries(examples, pool);
  for (const Bits usual : {Bits{0}, Bits{2}, term::sign_bit(word), Bits{3}, Bits{word / 2}, Bits{8}, ~Bits{1}, Bits{4}})
    pool.add(usual, 3);
  return pool.ranked();
}

}  // namespace whittle::search

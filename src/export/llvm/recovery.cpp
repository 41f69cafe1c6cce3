#include "export/llvm/recovery.hpp"

#include "rules/encoding.hpp"
#include "support/text.hpp"
#include "term/random.hpp"
#include "term/tape.hpp"
#include "term/walk.hpp"

namespace whittle::exporter::llvm {
namespace {

using Sample = std::vector<Bits>;

/// Values for the constants that the match can encode, by a seeded random walk. The example's come first.
std::vector<Sample> samples_of(const Flow& flow, const std::vector<size_t>& fixed) {
  constexpr int kSteps = 600;
  const rules::Rule& rule = *flow.rule;
  const unsigned word = rule.isa->word;
  const Term fit = rules::numbers_fit(rule.match);
  term::Evaluator fits(rule.constants, {&fit, 1});
  std::vector<Sample> samples{flow.example.constants};
  term::Random random(1);
  for (int step = 0; step < kSteps && !rule.constants.empty(); ++step) {
    const size_t index = random.below(rule.constants.size());
    if (contains(fixed, index)) continue;
    Sample next = samples.back();
    const Bits value = random.next() & term::ones(1 + static_cast<unsigned>(random.below(word)));
    next[index] = (random.one_in(3) ? -value : value) & term::ones(word);
    if (fits(next)[0] != 0) samples.push_back(std::move(next));
  }
  return samples;
}

const isa::Operand& operand_of(const rules::Rule& rule, const Term& constant) {
  for (const rules::Line& line : rule.match) {
    const auto found = std::ranges::find(line.arguments, constant, &rules::Argument::value);
    if (found != line.arguments.end()) return line.form->operands[static_cast<size_t>(found - line.arguments.begin())];
  }
  throw std::logic_error("a constant stands at no operand");
}

/// Ways to get a constant from `value`, simplest first. In the example the two are `wanted` and `given`.
std::vector<Term> guesses(const Term& value, const isa::Operand& operand, Bits given, Bits wanted) {
  const auto like = [&](Bits bits) { return term::like(value, bits); };
  std::vector<Term> all;
  for (const Term& whole : {value, -value, ~value, value + like(1), value - like(1)}) {
    all.push_back(whole);
    for (unsigned shift = 1; shift < value.width(); ++shift) {
      all.push_back(whole >> like(shift));
      all.push_back((whole + like(term::sign_bit(shift))) >> like(shift));
    }
  }
  all.insert(all.end(), {value + like(wanted - given), like(wanted + given) - value, value ^ like(wanted ^ given)});
  for (const Term& bits : {value, ~value}) {
    for (const term::Op count : {term::Op::Ctz, term::Op::Popcount, term::Op::Clz})
      all.push_back(term::unary(count, bits));
  }
  if (operand.width >= value.width()) return all;
  for (size_t i = 0, count = all.size(); i < count; ++i) {
    const Term bits = term::extract(all[i], 0, operand.width);
    const bool is_unsigned = operand.kind == isa::Operand::Kind::Unsigned;
    all.push_back(is_unsigned ? term::zext(bits, value.width()) : term::sext(bits, value.width()));
  }
  return all;
}

/// The guess that is right most often, or null if none is right nearly always.
Term best_guess(const Flow& flow, std::span<const Term> numbers, const std::vector<Sample>& samples, size_t index) {
  const rules::Rule& rule = *flow.rule;
  const isa::Operand& operand = operand_of(rule, rule.constants[index]);
  const auto written = [&](const Sample& sample) {
    return rules::written_number(operand, sample[index] & term::ones(operand.width), rule.isa->word);
  };
  Term best;
  size_t most = samples.size() * 3 / 4;
  for (size_t i = 0; i < numbers.size(); ++i) {
    if (!term::mentions(numbers[i], rule.constants[index])) continue;
    term::Evaluator number(rule.constants, numbers.subspan(i, 1));
    std::vector<Bits> values(samples.size());
    std::ranges::transform(samples, values.begin(), [&](const Sample& sample) { return number(sample)[0]; });
    for (const Term& guess : guesses(immediate(i, rule.isa->word), operand, values[0], written(samples[0]))) {
      const auto is_right = [&](size_t at) {
        return term::evaluate(guess, [&](const Term&) { return values[at]; }) == written(samples[at]);
      };
      if (!is_right(0)) continue;
      size_t right = 0;
      for (size_t at = 0; at < samples.size(); ++at) right += is_right(at) ? 1 : 0;
      if (right <= most) continue;
      if (right == samples.size()) return guess;
      most = right;
      best = guess;
    }
  }
  return best;
}

}  // namespace

Recovery recover(const Flow& flow, std::span<const Term> numbers, std::vector<size_t> fixed) {
  const rules::Rule& rule = *flow.rule;
  const std::vector<Sample> samples = samples_of(flow, fixed);
  std::vector<Term> constants;
  for (size_t i = 0; i < rule.constants.size(); ++i) {
    const Term guess = contains(fixed, i) ? term::like(rule.constants[i], flow.example.constants[i])
                                          : best_guess(flow, numbers, samples, i);
    if (!guess) {
      // With this one known, the others may follow.
      fixed.push_back(i);
      return recover(flow, numbers, std::move(fixed));
    }
    constants.push_back(guess);
  }
  return {.constants = std::move(constants), .fixed = std::move(fixed)};
}

}  // namespace whittle::exporter::llvm

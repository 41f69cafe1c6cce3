#include "verify/lockstep/samples.hpp"

#include "term/random.hpp"
#include "term/walk.hpp"

namespace whittle::verify::lockstep {
namespace {

/// The first samples are small, and in the next all variables are alike, so that tests for equality hold in some.
Bits sample_of(const Term& variable, size_t sample) {
  constexpr size_t kSmall = 9;
  constexpr size_t kAlike = 12;
  constexpr size_t kEdgy = 26;
  term::Random random(sample < kSmall || sample >= kAlike ? variable.hash() + (sample << 32) : sample);
  if (sample < kSmall) return random.below(sample + 1) & term::ones(variable.width());
  return sample < kEdgy ? random.edgy(variable.width()) : random.next() & term::ones(variable.width());
}

}  // namespace

const Samples::Summary& Samples::operator[](const Term& term) {
  if (const auto known = summaries_.find(term); known != summaries_.end()) return known->second;
  const auto summarise = [&](const Term& part) {
    Summary& summary = summaries_[part];
    std::array<const Summary*, 3> operands{&summary, &summary, &summary};
    for (size_t i = 0; i < part.args().size(); ++i) {
      operands[i] = &summaries_.at(part[i]);
      summary.variables |= operands[i]->variables;
      summary.height = std::max(summary.height, operands[i]->height + 1);
    }
    if (part.is(term::Op::Var)) summary.variables = uint64_t{1} << (part.hash() % 64);
    const term::Operator how = part.how();
    for (size_t i = 0; i < kCount; ++i) {
      if (part.args().empty()) {
        summary.values[i] = part.is_const() ? part.value() : sample_of(part, i);
      } else {
        summary.values[i] = term::compute(how, operands[0]->values[i], operands[1]->values[i], operands[2]->values[i]);
      }
      summary.print = (std::rotl(summary.print, 23) ^ summary.values[i]) * 0x9e3779b97f4a7c15;
    }
  };
  term::post_order(term, [&](const Term& part) { return summaries_.contains(part); }, summarise);
  return summaries_.at(term);
}

Samples::Mask Samples::where(const Term& truth) {
  const Summary& summary = (*this)[truth];
  Mask mask = 0;
  for (size_t i = 0; i < kCount; ++i) mask |= static_cast<Mask>(summary.values[i] != 0) << i;
  return mask;
}

Samples::Mask Samples::differing(const Term& a, const Term& b, Bits mask) {
  const Summary& ours = (*this)[a];
  const Summary& theirs = (*this)[b];
  Mask result = 0;
  for (size_t i = 0; i < kCount; ++i)
    result |= static_cast<Mask>(((ours.values[i] ^ theirs.values[i]) & mask) != 0) << i;
  return result;
}

}  // namespace whittle::verify::lockstep

#include "verify/trial.hpp"

#include <absl/container/inlined_vector.h>
#include <tbb/parallel_for.h>

#include <atomic>
#include <numeric>

#include "lanes/batch.hpp"
#include "support/error.hpp"
#include "support/text.hpp"
#include "term/floats.hpp"
#include "term/random.hpp"
#include "term/tape.hpp"
#include "term/walk.hpp"

namespace whittle::verify {
namespace {

/// How many evaluations of a term of this size fit in a fixed, small amount of work.
size_t runs_for(size_t size) {
  constexpr size_t kSteps = 30'000'000;
  return (kSteps / (size + 1)) + 1;
}

/// An edge case for float arithmetic. A single in a wider variable is NaN-boxed, with ones above it.
Bits edge_case_float(term::Random& random, bool is_double) {
  const auto format = term::FloatFormat::of(is_double);
  const auto bias = static_cast<Bits>(format.bias());
  const Bits exponent =
      random.one_in(2) ? bias - 4 + random.below(random.one_in(2) ? 8 : 72) : random.edgy(format.exponent);
  const Bits sign = random.one_in(2) ? term::sign_bit(format.width()) : 0;
  return ~term::ones(format.width()) | sign | (exponent * format.smallest_normal()) | random.edgy(format.precision - 1);
}

/// Evaluates terms on seeded inputs.
class Sampler {
 public:
  explicit Sampler(std::span<const Term> terms) {
    for (const Term& whole : terms) results_.push_back(tape_.add(whole));
    for (const Term& part : term::subterms(terms)) {
      if (part.is_const()) constants_.push_back(part.value());
      if (part.is(term::Op::Var)) inputs_.emplace_back(part, tape_.add(part));
      if (!term::is_floating(part.op())) continue;
      ++floats_;
      if (const bool is_double = term::FloatOperation::of(part.value()).is_double; !contains(formats_, is_double))
        formats_.push_back(is_double);
    }
  }

  /// How many samples fit in a fixed, small amount of work.
  size_t affordable() const {
    constexpr size_t kStepsPerFloat = 32;
    return runs_for(tape_.size() + (floats_ * kStepsPerFloat));
  }

  void run(bool is_small) {
    const bool has_floats = !is_small && !formats_.empty() && !random_.one_in(4);
    for (size_t i = 0; i < inputs_.size(); ++i) {
      const unsigned width = inputs_[i].first.width();
      Bits value = is_small ? random_.below(8) : random_.edgy(width, constants_);
      if (has_floats && width >= 32 && !random_.one_in(8))
        value = edge_case_float(random_, width > 32 && random_.pick(formats_));
      if (i > 0 && random_.one_in(8))
        value = tape_[inputs_[random_.below(i)].second] + (random_.one_in(2) ? 0 : random_.below(17) - 8);
      tape_[inputs_[i].second] = value & term::ones(width);
    }
    tape_.run();
  }

  Bits result(size_t index) const { return tape_[results_[index]]; }
  Assignment assignment() const {
    Assignment values;
    for (const auto& [variable, slot] : inputs_) values[variable] = tape_[slot];
    return values;
  }

 private:
  term::Tape tape_;
  std::vector<term::Tape::Slot> results_;
  std::vector<std::pair<Term, term::Tape::Slot>> inputs_;
  std::vector<Bits> constants_;
  absl::InlinedVector<bool, 2> formats_;  ///< Of the float operations: whether each is double.
  size_t floats_ = 0;
  term::Random random_{0};
};

/// A 1-bit term as a function of one counter that holds the bits of all its variables.
struct Packed {
  explicit Packed(const Term& truth) : variables(term::variables(truth)) {
    const Term counter = term::variable("@counter", lanes::kLaneBits);
    term::Substitution unpack;
    for (const Term& variable : variables) {
      if (bits + variable.width() > lanes::kLaneBits) throw Unsupported("too many inputs to try");
      unpack.set(variable, term::extract(counter, bits, variable.width()));
      bits += variable.width();
    }
    program = lanes::compile(std::array{counter}, std::array{~unpack(truth)}, lanes::kLaneBits);
  }

  Assignment assignment(Bits counter) const {
    Assignment result;
    for (const Term& variable : variables) {
      result[variable] = counter & term::ones(variable.width());
      counter >>= variable.width();
    }
    return result;
  }

  std::vector<Term> variables;
  unsigned bits = 0;
  lanes::Program program;  ///< Zero where the truth holds.
};

/// The first counter from `first` on, of `count`, for which the truth holds.
std::optional<Bits> first_hit(const Packed& packed, Bits first, Bits count) {
  constexpr size_t kRows = 16;
  constexpr Bits kStep = kRows * lanes::kLanes;
  const Term counter = term::variable("@counter", lanes::kLaneBits);
  const lanes::Program advance =
      lanes::compile(std::array{counter}, std::array{counter + term::like(counter, kStep)}, lanes::kLaneBits);
  std::array<lanes::Row, kRows> counters;
  std::array<lanes::Row, kRows> clear;
  for (size_t i = 0; i < kStep; ++i)
    counters[i / lanes::kLanes].lane[i % lanes::kLanes] = static_cast<lanes::Lane>(first + i);
  lanes::Batch batch;
  const std::array inputs{lanes::each(counters.data())};
  batch.add(packed.program, inputs, kRows, std::array{clear.data()});
  batch.add(advance, inputs, kRows, std::array{counters.data()});
  for (Bits start = first; start < first + count; start += kStep) {
    batch.run();
    lanes::Lane all = 1;
    for (const lanes::Row& row : clear) all = std::accumulate(row.lane.begin(), row.lane.end(), all, std::bit_and());
    for (size_t i = 0; all == 0; ++i) {
      if (clear[i / lanes::kLanes].lane[i % lanes::kLanes] == 0) return start + i;
    }
  }
  return std::nullopt;
}

}  // namespace

std::vector<Bits> values_of(std::span<const Term> terms, const Assignment& assignment) {
  std::vector<Term> variables;
  std::vector<Bits> values;
  for (const auto& [variable, value] : assignment) {
    variables.push_back(variable);
    values.push_back(value & term::ones(variable.width()));
  }
  return term::Evaluator(variables, terms)(values);
}

std::optional<Assignment> try_samples(const Term& truth, size_t count) {
  Sampler sampler({&truth, 1});
  count = std::min(count, sampler.affordable());
  for (size_t sample = 0; sample < count; ++sample) {
    // Small values come first, since they make the clearest counterexamples.
    sampler.run(sample < count / 16);
    if (sampler.result(0) != 0) return sampler.assignment();
  }
  return std::nullopt;
}

std::vector<uint64_t> fingerprints(std::span<const Term> terms, size_t count) {
  Sampler sampler(terms);
  std::vector<uint64_t> prints(terms.size());
  for (size_t sample = 0; sample < count; ++sample) {
    sampler.run(false);
    for (size_t i = 0; i < prints.size(); ++i) prints[i] = term::mix(prints[i] ^ sampler.result(i));
  }
  return prints;
}

std::optional<uint64_t> work_to_try_all(const Term& truth) try {
  const Packed packed(truth);
  return (((Bits{1} << packed.bits) / lanes::kLanes) + 1) * (packed.program.weight() + 2);
} catch (const Unsupported&) {
  return std::nullopt;
}

Sweep try_all(const Term& truth, const Deadline& deadline) {
  const Packed packed(truth);
  const Bits chunk = Bits{1} << std::min(packed.bits, 20U);
  constexpr Bits kNone = ~Bits{0};
  std::atomic<Bits> lowest = kNone;
  std::atomic<bool> is_complete = true;
  tbb::parallel_for(Bits{0}, (Bits{1} << packed.bits) / chunk, [&](Bits index) {
    if (index * chunk > lowest) return;
    if (deadline.passed()) {
      is_complete = false;
      return;
    }
    const Bits hit = first_hit(packed, index * chunk, chunk).value_or(kNone);
    for (Bits seen = lowest; hit < seen && !lowest.compare_exchange_weak(seen, hit);) continue;
  });
  return {.is_complete = is_complete,
          .found = lowest == kNone ? std::nullopt : std::optional(packed.assignment(lowest))};
}

Assignment simplest(const Term& truth, Assignment assignment) {
  const std::vector<Term> variables = term::variables(truth);
  term::Evaluator holds(variables, std::array{truth});
  std::vector<Bits> values;
  values.reserve(variables.size());
  for (const Term& variable : variables) values.push_back(assignment[variable]);
  for (size_t i = 0, runs = runs_for(term::subterms(truth).size()); i < std::min(values.size(), runs); ++i) {
    values[i] = 0;
    if (holds(values)[0] == 0) values[i] = assignment[variables[i]];
    assignment[variables[i]] = values[i];
  }
  return assignment;
}

}  // namespace whittle::verify

#include "verify/trial.hpp"

#include <tbb/parallel_for.h>

#include <atomic>
#include <numeric>

#include "lanes/batch.hpp"
#include "support/error.hpp"
#include "term/random.hpp"
#include "term/tape.hpp"
#include "term/walk.hpp"

namespace whittle::verify {
namespace {

/// How often a term of this size can be evaluated in a moment.
size_t runs_for(size_t size) {
  constexpr size_t kSteps = 30'000'000;
  return (kSteps / (size + 1)) + 1;
}

/// A truth as a function of one counter that holds the bits of all its variables.
struct Packed {
  explicit Packed(const Term& truth) : variables(term::variables(truth)) {
    const Term counter = term::variable("@counter", lanes::kLaneBits);
    term::Substitution unpack;
    for (const Term& variable : variables) {
      if (bits + variable.width() > lanes::kLaneBits) throw Unsupported("too many inputs to try");
      unpack.set(variable, term::extract(counter, bits, variable.width()));
      bits += variable.width();
    }
    program = lanes::compile(std::array{counter}, std::array{~unpack(truth)});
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
  const lanes::Program advance = lanes::compile(std::array{counter}, std::array{counter + term::like(counter, kStep)});
  std::array<lanes::Row, kRows> counters;
  std::array<lanes::Row, kRows> clear;
  for (size_t i = 0; i < kStep; ++i)
    counters[i / lanes::kLanes].lane[i % lanes::kLanes] = static_cast<lanes::Word>(first + i);
  lanes::Batch batch;
  const std::array inputs{lanes::each(counters.data())};
  batch.add(packed.program, inputs, kRows, std::array{clear.data()});
  batch.add(advance, inputs, kRows, std::array{counters.data()});
  for (Bits start = first; start < first + count; start += kStep) {
    batch.run();
    lanes::Word all = 1;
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
  term::Tape tape;
  const term::Tape::Slot result = tape.add(truth);
  std::vector<std::pair<Term, term::Tape::Slot>> inputs;
  std::vector<Bits> constants;
  for (const Term& part : term::subterms(truth)) {
    if (part.is_const()) constants.push_back(part.value());
    if (part.is(term::Op::Var)) inputs.emplace_back(part, tape.add(part));
  }
  term::Random random(0);
  count = std::min(count, runs_for(tape.size()));
  for (size_t sample = 0; sample < count; ++sample) {
    for (size_t i = 0; i < inputs.size(); ++i) {
      const unsigned width = inputs[i].first.width();
      // Small values come first, since they make the clearest counterexamples.
      Bits value = sample < count / 16 ? random.below(8) : random.edgy(width, constants);
      if (i > 0 && random.one_in(8))
        value = tape[inputs[random.below(i)].second] + (random.one_in(2) ? 0 : random.below(17) - 8);
      tape[inputs[i].second] = value & term::ones(width);
    }
    tape.run();
    if (tape[result] == 0) continue;
    Assignment found;
    for (const auto& [variable, slot] : inputs) found[variable] = tape[slot];
    return found;
  }
  return std::nullopt;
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

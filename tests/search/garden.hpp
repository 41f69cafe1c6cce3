#pragma once

#include <set>

#include "search/enumerate/examples.hpp"
#include "search/enumerate/search.hpp"
#include "search/plain_enumerator.hpp"
#include "term/random.hpp"

namespace whittle::test {

/// Judges by a large set of examples, and remembers the cheapest candidates that pass them.
class ExampleJudge : public search::Judge {
 public:
  explicit ExampleJudge(const search::Problem& problem, bool wants_ties = false);

  Ruling consider(const search::Candidate& candidate) override;
  unsigned cost_limit() const override { return wants_ties_ ? cheapest : std::max(cheapest, 1U) - 1; }

  unsigned cheapest = 1000;
  std::set<std::string> ties;  ///< Spelled the same whatever the order of their steps.
  int considered = 0;

 private:
  const search::Problem& problem_;
  bool wants_ties_;
  std::vector<search::Example> examples_;
};

/// What is wanted of a planted program.
enum class Crop : uint8_t {
  Word,
  TwoWords,
  SomeBits,
  Flags,
  WordAndFlags,
  Truth,
  GuardedWord,
  GuardedThenWord,
  TwoGuardedWords
};
inline bool is_guarded(Crop crop) { return crop >= Crop::GuardedWord; }

using Mnemonics = std::vector<std::string>;

/// A small space, and random programs from it as goals.
class Garden {
 public:
  struct Plant {
    search::Problem problem;
    unsigned cost = 0;  ///< Of the program that it came from.
    std::string spelling;
  };

  Garden(const isa::Target& target, const Mnemonics& mnemonics, std::vector<search::Word> constants,
         sim::Goal goal = sim::Goal::Length);

  /// The function that a random program of `length` steps computes. A guard's test is not counted.
  Plant plant(term::Random& random, size_t length, Crop crop = Crop::Word, size_t inputs = 2) const;
  search::Summary search(const search::Problem& problem, search::Judge& judge, size_t length,
                         search::Checkpoint* checkpoint = nullptr);
  void enumerate_plainly(const search::Problem& problem, search::Judge& judge, size_t length) const;

  search::Options options;
  /// Whether steps read any earlier values, and not mostly the newest. Programs then branch out.
  bool is_bushy = false;

 private:
  /// Gives nothing if the program has a step that plainly does no good.
  std::optional<Plant> sow(term::Random& random, size_t length, Crop crop, size_t inputs) const;

  const isa::Target& target_;
  sim::Model model_;
  search::Vocabulary vocabulary_;
  search::Space space_;
  search::Kind kind_;
};

}  // namespace whittle::test

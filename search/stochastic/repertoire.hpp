#pragma once

#include <absl/container/inlined_vector.h>
#include <absl/container/node_hash_map.h>

#include "search/enumerate/search.hpp"
#include "search/rows.hpp"
#include "term/random.hpp"

namespace whittle::search::inline WHITTLE_LANES::stochastic {

/// The operations and constants that the chains of one problem may use. There are too many to try at once, so each move
/// draws a sample.
class Repertoire {
 public:
  Repertoire(const Problem& problem, const Vocabulary& vocabulary, std::span<const Example> examples,
             const isa::RegSet& usable, const Options& options);

  /// Draws an operation at random, favouring simple ones.
  const Operation& draw(term::Random& random) const { return *random.pick(tickets_); }
  /// Draws a constant at random, favouring the first of `likely_constants`.
  Word draw_constant(term::Random& random) const;
  bool is_empty() const { return tickets_.empty(); }

  unsigned word;
  Kind kind;                             ///< The kind of the general-purpose registers.
  size_t registers = 0;                  ///< How many of those are usable.
  unsigned unit = UINT32_MAX;            ///< The cost of the cheapest instruction.
  bool has_fixed_constants;              ///< Whether no constants may be made up.
  std::vector<const Operation*> solved;  ///< Those whose immediate can be solved for.
  std::vector<const Operation*> flag_setters;
  std::vector<const Operation*> predicates;
  std::vector<const Operation*> branches;
  std::vector<const Operation*> copies;  ///< Those that give their one input, if their immediates are zero.

 private:
  void add(const Operation& operation, size_t tickets);

  std::vector<const Operation*> tickets_;
  std::vector<Word> constants_;
};

/// One chain's cache of variants. Unlike the vocabulary's cache, it needs no lock and can be cleared.
class Variants {
 public:
  using Immediates = absl::InlinedVector<Bits, 3>;

  /// Null if the immediates cannot be encoded.
  const Variant* get(const Operation& operation, const Immediates& immediates, uint64_t& work);
  /// A variant whose immediates are among `constants`, if they fit.
  const Variant* draw(const Operation& operation, std::span<const Word> constants, unsigned word, term::Random& random,
                      uint64_t& work);
  /// Forgets all variants, if they take much memory.
  void trim();

 private:
  absl::node_hash_map<std::pair<const Operation*, Immediates>, std::optional<Variant>> known_;
};

}  // namespace whittle::search::inline WHITTLE_LANES::stochastic

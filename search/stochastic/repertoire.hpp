#pragma once

#include <absl/container/inlined_vector.h>
#include <absl/container/node_hash_map.h>

#include "search/enumerate/search.hpp"
#include "term/random.hpp"

namespace whittle::search::stochastic {

/// What the chains of one problem may use. There is too much of it to try at once, so each move draws a sample.
class Repertoire {
 public:
  Repertoire(const Problem& problem, const Vocabulary& vocabulary, std::span<const Example> examples,
             const isa::RegSet& usable, const Options& options);

  /// The simpler an operation is, the likelier.
  const Operation& draw(term::Random& random) const { return *random.pick(tickets_); }
  /// The earlier a constant is among the likely ones, the likelier.
  Word draw_constant(term::Random& random) const;
  bool is_empty() const { return tickets_.empty(); }

  unsigned word;
  Kind kind;                             ///< That of ordinary values.
  size_t registers = 0;                  ///< How many of those can be held at once.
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

/// The variants that one chain has met. Unlike those of the vocabulary, they need no lock and can be forgotten.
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

}  // namespace whittle::search::stochastic

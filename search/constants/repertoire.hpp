#pragma once

#include <absl/container/flat_hash_map.h>

#include "search/constants/cost_table.hpp"
#include "support/memo.hpp"

namespace whittle::search::derivation {

/// A move with its immediates.
struct Choice {
  const Move* move = nullptr;
  Immediates immediates{};
  Price price = kInfinitePrice;

  explicit operator bool() const { return move != nullptr; }
};

/// A function's results on the fixed probe arguments. Functions with equal fingerprints are taken to be equal.
using Fingerprint = std::array<Word, 16>;
using Arguments = std::array<Word, kMostArguments>;

/// What a single move can compute on a machine. Each move is run on probe inputs and indexed by its behaviour.
class Repertoire {
 public:
  /// A verb with an immediate.
  struct Action {
    Verb verb;
    Word immediate;
    Choice choice;
  };
  /// first * a + second * b
  struct Sum {
    Word first;
    Word second;
    Choice choice;
  };

  Repertoire(const Vocabulary& vocabulary, const sim::Model& model, sim::Goal goal, Kind kind, bool has_zero);

  /// The cheapest move that does `verb` with an immediate.
  Choice find(Verb verb, Word immediate) const;
  /// The cheapest move that computes a function of `Arguments`, and has no wide immediate.
  template <typename Function>
  Choice find(Function function) const {
    const auto found = by_fingerprint_.find(fingerprint_of(function));
    return found == by_fingerprint_.end() ? Choice() : found->second;
  }
  /// The cheapest move that does `verb` with two words.
  Choice find(Verb verb) const {
    return find([&](const Arguments& at) { return words.compute(verb, at[0], at[1]); });
  }
  /// The move that gives the low half of what `choice` does, sign-extended, from the same operands.
  Choice sign_extending(const Choice& choice) const;
  /// A condition on `value` that holds only for encodable immediates of `verb`, and for nearly all of them.
  Term is_immediate(Verb verb, const Term& value) const;
  bool can_set() const { return !entry_for(Verb::Set).listed.empty() || !entry_for(Verb::Set).ranges.empty(); }
  /// Immediates of `verb` that each account for some of the bits of `whole`. Not all need be encodable.
  void pieces(Verb verb, Word whole, std::vector<Word>& found) const;

  const Words words;
  const CostTable cost_table;
  std::vector<Action> scalings;  ///< The multiplications, shifts and rotations.
  std::vector<Sum> sums;
  std::vector<Word> listed_constants;  ///< Constants that one move loads, listed outside the ranges.
  std::vector<Choice> others;          ///< Unary moves without immediates that match no verb.
  Price least_price = kInfinitePrice;

 private:
  /// Immediates that are too many to list. The move's immediate `first + i * step` gives the verb's immediate `lowest +
  /// (i << scale)`, for each i below `count`.
  struct Range {
    Choice first;  ///< Its immediate gives `lowest`.
    Word lowest;
    unsigned scale;  ///< The steps are this power of two.
    Word count;
    Word step;  ///< Of the move's immediate.
  };
  /// A mask within which any bits make an encodable immediate, once negated or inverted as `sense` says. An unsigned
  /// 8-bit field has the mask 0xff.
  struct Window {
    enum class Sense : uint8_t { Plain, Negated, Inverted };
    Sense sense;
    Word mask;
  };
  struct VerbEntry {
    absl::flat_hash_map<Word, Choice> listed;
    std::vector<Range> ranges;
    std::vector<Window> windows;
  };
  class Prober;

  template <typename Function>
  Fingerprint fingerprint_of(Function function) const {
    Fingerprint print{};
    for (size_t i = 0; i < print.size(); ++i) print[i] = function(probes_[i]);
    return print;
  }
  VerbEntry& entry_for(Verb verb) { return rows_by_kind_[static_cast<size_t>(verb)]; }
  const VerbEntry& entry_for(Verb verb) const { return rows_by_kind_[static_cast<size_t>(verb)]; }
  Word turned(Window::Sense sense, Word value) const;

  void keep_cheaper(Choice& kept, const Choice& choice);
  void file(const Move& move);
  bool file_range(const Move& move, Prober& prober);
  void file_choice(Prober& prober, const Choice& choice);

  void find_windows(Verb verb);

  std::vector<Move> moves_;
  Memo<std::pair<const Move*, Immediates>, Choice> sign_extending_;
  std::array<Arguments, Fingerprint().size()> probes_{};
  std::array<VerbEntry, kVerbsWithImmediates> rows_by_kind_;
  absl::flat_hash_map<Fingerprint, Choice> by_fingerprint_;
  std::map<std::pair<Word, Word>, Choice> by_factors_;
};

}  // namespace whittle::search::derivation

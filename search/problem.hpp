#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "search/operation.hpp"

/// The search for code. It knows a function only by examples, and leaves proofs and registers to its caller.
namespace whittle::search {

struct Example {
  std::vector<Word> inputs;
  std::vector<Word> outputs;

  auto operator<=>(const Example&) const = default;
};

/// A function to find code for.
struct Problem {
  struct Value {
    Kind kind = 0;
    unsigned width = 0;
    bool is_constant = false;  ///< For an input: whether it is the same in every example, as a zero register is.
    Word demanded = ~Word{0};  ///< For an output: the bits that matter. The others are zero in the examples.
  };
  std::vector<Value> inputs;
  std::vector<Value> outputs;
  /// The loads and stores to make. Their addresses and data are among the inputs, and each store's check among the
  /// outputs (see `Access`).
  std::vector<Access> accesses;
  std::vector<Word> offsets;  ///< The immediates to try in loads and stores.
  /// Which tests may give an output of kind `kTruth`.
  std::function<bool(const Operation&)> takes_test;
  /// The function as a black box. It may adjust the inputs to ones that can occur, and gives nothing where any
  /// result would do.
  std::function<std::optional<Example>(const std::vector<Word>& inputs)> sample;
  /// Constants that are likely to be of use, the likeliest first.
  std::vector<Word> hints;
  /// Forms that are likely to be of use.
  std::vector<const isa::Form*> favourites;
};

/// Straight-line code in static single assignment. The problem's inputs are the first values; the outputs of each
/// step follow.
struct Candidate {
  struct Step {
    /// A step of one output, other than the flags, that runs only where a test holds. Elsewhere its output is another
    /// value.
    struct Guard {
      size_t test = 0;
      size_t otherwise = 0;
    };
    Variant variant;
    std::vector<size_t> inputs;
    std::optional<Guard> guard{};
  };
  std::vector<Step> steps;
  std::vector<size_t> results;  ///< The value for each output of the problem.
};

/// `values` are those of the inputs.
std::vector<Word> outputs_of(const Candidate& candidate, std::vector<Word> values);
std::vector<Term> outputs_of(const Candidate& candidate, std::vector<Term> values);
/// Whether a candidate gives the demanded bits of an example's outputs.
bool passes(const Problem& problem, const Candidate& candidate, const Example& example);

/// The caller's verifier, which proves or refutes candidates that pass all examples. It is called from one thread, in
/// an order that does not depend on timing.
class Judge {
 public:
  struct Ruling {
    enum class Kind : uint8_t {
      Right,
      Wrong,
      Open,  ///< Not decided, perhaps because it was not worth deciding.
    };
    Kind kind = Kind::Open;
    std::optional<Example> counterexample{};
    uint64_t work = 0;
  };

  virtual ~Judge() = default;
  virtual Ruling consider(const Candidate& candidate) = 0;
  /// The most that the operations of a candidate may cost together, for it to tie with the best code known.
  virtual unsigned cost_limit() const = 0;
};

}  // namespace whittle::search

#pragma once

#include <span>
#include <vector>

#include "term/term.hpp"

namespace whittle::term {

/// Terms flattened for quick scalar evaluation: each distinct subterm has a slot, and each step fills one.
class Tape {
 public:
  using Slot = uint32_t;
  struct Step {
    Operator how;
    uint8_t arity;
    Slot result;
    std::array<Slot, 3> args;
  };

  /// The slot of `term`. Steps that compute it are appended as needed; a variable or an Apply gets a bare slot.
  Slot add(const Term& term);
  /// Makes later terms compute everything anew, but for constants and variables. Earlier slots stay valid.
  void forget();

  size_t size() const { return steps_.size(); }
  size_t slot_count() const { return slots_.size(); }
  std::span<const Step> steps(size_t first, size_t last) const {
    return std::span(steps_).subspan(first, last - first);
  }
  Bits& operator[](Slot slot) { return slots_[slot]; }
  Bits operator[](Slot slot) const { return slots_[slot]; }

  void run() { run(0, size()); }
  void run(size_t first, size_t last) {
    Bits* const slots = slots_.data();
    for (const Step& step : steps(first, last)) {
      slots[step.result] = compute(step.how, slots[step.args[0]], slots[step.args[1]], slots[step.args[2]]);
    }
  }

 private:
  std::vector<Step> steps_;
  std::vector<Bits> slots_;
  TermMap<Slot> leaves_;
  TermMap<Slot> computed_;
};

/// A function from values of `inputs` to values of `outputs`. Any other variable is zero.
class Evaluator {
 public:
  Evaluator(std::span<const Term> inputs, std::span<const Term> outputs);
  std::vector<Bits> operator()(std::span<const Bits> values);

 private:
  Tape tape_;
  std::vector<Tape::Slot> inputs_;
  std::vector<Tape::Slot> outputs_;
};

}  // namespace whittle::term

#pragma once

#include <absl/container/inlined_vector.h>

#include <map>
#include <span>

#include "isa/form.hpp"

namespace whittle::isa {

/// The conditions of some instructions in a row.
using Conditions = absl::InlinedVector<Condition, 4>;

/// The instructions that give predicates to those after them. For example, a prefix "if-then-else, on equal" *covers*
/// two instructions: the first runs on "equal" and the second on "not equal". Each of those is a predicated form, which
/// tests its condition itself, so the prefix does nothing but take its bytes and its cycle.
class Prefixes {
 public:
  /// Throws `InputError` for a prefix whose guard is no row of the predicate.
  explicit Prefixes(const Isa& isa);

  const Conditions& covered_by(const Form& prefix) const { return conditions_.at(&prefix); }
  /// The prefix that covers the most of `wanted`, from their start. Null if none covers the first.
  const Form* longest_for(std::span<const Condition> wanted) const;

 private:
  std::map<const Form*, Conditions> conditions_;
  std::map<Conditions, const Form*> forms_;
  size_t longest_ = 0;
};

/// Follows the prefixes in code that is read or decoded in order.
class PrefixState {
 public:
  /// The condition of the next instruction.
  Condition condition() const { return left_.empty() ? 0 : left_.front(); }
  /// Moves past an instruction. Null stands for one that is not known.
  void pass(const Form* form);

 private:
  std::span<const Condition> left_;
};

}  // namespace whittle::isa

#pragma once

#include <absl/container/flat_hash_map.h>

#include <array>
#include <atomic>
#include <memory>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "term/op.hpp"

namespace whittle::term {

/// The known bits and bounds of a term, which hold for all values of its variables.
struct Facts {
  Bits zeros = 0;  ///< Bits known to be clear.
  Bits ones = 0;   ///< Bits known to be set.
  Bits min = 0;    ///< Unsigned bounds, both included.
  Bits max = 0;
};

/// What a variable stands for. Variables of different kinds are different, even if they have one name.
enum class VariableKind : uint8_t {
  Input,            ///< Some definite value, such as that of a register on entry.
  Symbol,           ///< The address of the symbol of its name, which only the linker knows.
  Undefined,        ///< A value that no program may rely on, such as what lies beyond the stack pointer.
  UndefinedResult,  ///< The same, made by an instruction whose result the architecture leaves unpredictable.
  IsDead,           ///< Whether a register is dead after a peephole rule.
  Loaded,           ///< What one of the loads of a peephole rule has read.
};

struct Node;

/// An immutable bit-vector expression of 1 to 64 bits; truth values have one bit.
///
/// Terms are hash-consed, so `==` compares structure in constant time, and may be shared between threads. Nothing
/// about a term depends on where or when it was made, which keeps proofs and searches reproducible.
class Term {
 public:
  Term() = default;
  Term(const Term& other) : node_(other.node_) { retain(); }
  Term(Term&& other) noexcept : node_(std::exchange(other.node_, nullptr)) {}
  Term& operator=(Term other) noexcept {
    std::swap(node_, other.node_);
    return *this;
  }
  ~Term() { release(); }

  explicit operator bool() const { return node_ != nullptr; }
  bool operator==(const Term&) const = default;

  Op op() const;
  unsigned width() const;
  /// A constant's value, the lowest bit that an Extract takes, or a float's operation.
  Bits value() const;
  /// The name of a variable or of an uninterpreted function.
  const std::string& name() const;
  std::span<const Term> args() const;
  const Term& operator[](size_t index) const;
  const Facts& facts() const;
  /// How many of the highest bits are known to be alike, which is at least one.
  unsigned sign_bits() const;
  /// Whether it is known to be the sign extension of its low `bits`.
  bool is_sign_extended(unsigned bits) const { return sign_bits() + bits > width(); }
  Operator how() const;
  /// A hash of the structure alone.
  uint64_t hash() const;

  bool is(Op op) const { return this->op() == op; }
  bool is(VariableKind kind) const { return is(Op::Var) && value() == static_cast<Bits>(kind); }
  bool is_undefined() const { return is(VariableKind::Undefined) || is(VariableKind::UndefinedResult); }
  bool is_const() const { return is(Op::Const); }
  bool is_const(Bits bits) const { return is_const() && value() == bits; }
  bool is_zero() const { return is_const(0); }
  bool is_ones() const { return is_const(ones(width())); }

  template <typename State>
  friend State AbslHashValue(State state, const Term& term) {  // NOLINT(readability-identifier-naming)
    return State::combine(std::move(state), term.node_);
  }

 private:
  friend class NodeTable;
  friend Term permanent(Term term);

  void retain() const;
  void release() const;
  static void release_last(const Node* node);

  const Node* node_ = nullptr;
};

/// An operator and its operands, before simplification.
struct Shape {
  Op op = Op::Const;
  unsigned width = 0;
  std::array<Term, 3> args{};
  Bits value = 0;
  std::string name{};

  bool operator==(const Shape&) const = default;
  size_t arity() const;
  Operator how() const;
};

struct Node : Shape {
  Facts facts;
  uint64_t hash = 0;
  unsigned sign_bits = 1;
  /// How many `Term`s refer to it. From `kPermanent` up they are not counted, and it is never freed.
  mutable std::atomic<uint32_t> references{1};

  static constexpr uint32_t kPermanent = uint32_t{1} << 31;
};

inline void Term::retain() const {
  if (node_ != nullptr && node_->references.load(std::memory_order_relaxed) < Node::kPermanent)
    node_->references.fetch_add(1, std::memory_order_relaxed);
}

inline void Term::release() const {
  if (node_ == nullptr) return;
  uint32_t count = node_->references.load(std::memory_order_relaxed);
  while (count < Node::kPermanent) {
    if (count == 1) {
      release_last(node_);
      return;
    }
    if (node_->references.compare_exchange_weak(count, count - 1, std::memory_order_acq_rel)) return;
  }
}

inline Op Term::op() const { return node_->op; }
inline unsigned Term::width() const { return node_->width; }
inline Bits Term::value() const { return node_->value; }
inline const std::string& Term::name() const { return node_->name; }
inline std::span<const Term> Term::args() const { return {node_->args.data(), node_->arity()}; }
inline const Term& Term::operator[](size_t index) const { return node_->args[index]; }
inline const Facts& Term::facts() const { return node_->facts; }
inline unsigned Term::sign_bits() const { return node_->sign_bits; }
inline Operator Term::how() const { return node_->how(); }
inline uint64_t Term::hash() const { return node_->hash; }

inline size_t Shape::arity() const {
  size_t count = 0;
  while (count < args.size() && args[count]) ++count;
  return count;
}

inline Operator Shape::how() const {
  const Bits operand_width = args[0] ? args[0].width() : 0;
  return {.op = op,
          .width = static_cast<uint8_t>(width),
          .detail = static_cast<uint8_t>(op == Op::Extract || is_floating(op) ? value : operand_width)};
}

template <typename Value>
using TermMap = absl::flat_hash_map<Term, Value>;

Shape shape_of(const Term& term);
/// The term of exactly this shape.
Term intern(Shape shape);
/// A simplified term that equals this shape.
Term make(Shape shape);

Term constant(Bits value, unsigned width);
Term variable(std::string name, unsigned width, VariableKind kind = VariableKind::Input);
/// The same term, which is now never freed. Threads that copy it then do not compete for its reference count.
Term permanent(Term term);
Term apply(std::string function, const Term& argument, unsigned width, const Term& second = {});
Term unary(Op op, const Term& a);
/// Both operands have one width, which is also the result's unless `op` compares.
Term binary(Op op, const Term& a, const Term& b);
/// The upper half of the whole product of two values of one width.
Term upper_product(const Term& a, bool is_a_signed, const Term& b, bool is_b_signed);
Term ite(const Term& condition, const Term& then, const Term& otherwise);
Term concat(const Term& high, const Term& low);
Term extract(const Term& a, unsigned low, unsigned width);
Term zext(const Term& a, unsigned width);
Term sext(const Term& a, unsigned width);
/// Cuts or zero-extends.
Term resize(const Term& a, unsigned width);

inline Term truth(bool value) { return constant(static_cast<Bits>(value), 1); }
/// A constant as wide as `model`.
inline Term like(const Term& model, Bits value) { return constant(value, model.width()); }
/// The low `bits` of a value, with copies of the highest above them.
inline Term sext_in_place(const Term& a, unsigned bits) { return sext(extract(a, 0, bits), a.width()); }
inline Term sign_of(const Term& a) { return extract(a, a.width() - 1, 1); }

inline Term operator~(const Term& a) { return unary(Op::Not, a); }
inline Term operator&(const Term& a, const Term& b) { return binary(Op::And, a, b); }
inline Term operator|(const Term& a, const Term& b) { return binary(Op::Or, a, b); }
inline Term operator^(const Term& a, const Term& b) { return binary(Op::Xor, a, b); }
inline Term operator+(const Term& a, const Term& b) { return binary(Op::Add, a, b); }
inline Term operator-(const Term& a, const Term& b) { return binary(Op::Sub, a, b); }
inline Term operator-(const Term& a) { return like(a, 0) - a; }
inline Term operator*(const Term& a, const Term& b) { return binary(Op::Mul, a, b); }
inline Term operator<<(const Term& a, const Term& b) { return binary(Op::Shl, a, b); }
inline Term operator>>(const Term& a, const Term& b) { return binary(Op::LShr, a, b); }
inline Term ashr(const Term& a, const Term& b) { return binary(Op::AShr, a, b); }
inline Term eq(const Term& a, const Term& b) { return binary(Op::Eq, a, b); }
inline Term eq(const Term& a, Bits b) { return eq(a, like(a, b)); }
inline Term ult(const Term& a, const Term& b) { return binary(Op::Ult, a, b); }
inline Term slt(const Term& a, const Term& b) { return binary(Op::Slt, a, b); }
inline Term nonzero(const Term& a) { return ~eq(a, 0); }

}  // namespace whittle::term

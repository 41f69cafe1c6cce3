#include "term/term.hpp"

#include <absl/container/flat_hash_set.h>

#include <mutex>
#include <stdexcept>
#include <vector>

#include "term/audit.hpp"
#include "term/facts.hpp"
#include "term/floats.hpp"
#include "term/random.hpp"
#include "term/rules.hpp"

namespace whittle::term {
namespace {

uint64_t hash_of(const Shape& shape) {
  uint64_t hash = mix(mix((static_cast<uint64_t>(shape.op) << 8) | shape.width) ^ shape.value);
  for (const char c : shape.name) hash = mix(hash ^ static_cast<unsigned char>(c));
  for (size_t i = 0; i < shape.arity(); ++i) hash = mix(hash ^ shape.args[i].hash());
  return hash;
}

/// The results of the latest calls of `make` on one thread. Most shapes come again and again.
class RecentTerms {
 public:
  template <typename Make>
  static Term get(Shape shape, Make make) {
    thread_local std::vector<Entry> entries(size_t{1} << kBits);
    constexpr uint64_t kOdd = 0x9e3779b97f4a7c15;
    uint64_t key = (shape.value * kOdd) + (static_cast<uint64_t>(shape.op) << 8) + shape.width;
    for (size_t i = 0; i < shape.arity(); ++i) key = std::rotl(key, 21) + shape.args[i].hash();
    Entry& entry = entries[(key * kOdd) >> (64 - kBits)];
    if (entry.args == shape.args && entry.value == shape.value && entry.op == shape.op && entry.width == shape.width)
      return entry.result;
    Entry made{.args = shape.args, .value = shape.value, .width = shape.width, .op = shape.op};
    made.result = make(std::move(shape));
    entry = std::move(made);
    return entry.result;
  }

 private:
  static constexpr unsigned kBits = 13;
  struct Entry {
    std::array<Term, 3> args{};
    Bits value = 0;
    Term result{};
    unsigned width = 0;
    Op op = Op::Const;
  };
};

void require(bool condition) {
  if (!condition) throw std::logic_error("a term was built with widths that do not fit");
}

/// Whether the first two operands can trade places.
bool commutes(const Shape& shape) {
  if (!is_floating(shape.op)) return is_commutative(shape.op);
  const FloatFunction function = FloatOperation::of(shape.value).function;
  return function == FloatFunction::Add || function == FloatFunction::Multiply || function == FloatFunction::Fused;
}

Term extend(Op op, const Term& a, unsigned width) {
  require(width >= a.width());
  return width == a.width() ? a : make({.op = op, .width = width, .args = {a}});
}

/// The rules that may apply to each operator, in their order.
std::span<const Rule* const> rules_for(Op op) {
  static const auto by_op = [] {
    std::array<std::vector<const Rule*>, kOperators> lists;
    for (const Rule& rule : rules()) {
      for (size_t i = 0; i < lists.size(); ++i) {
        if (!rule.op || *rule.op == static_cast<Op>(i)) lists.at(i).push_back(&rule);
      }
    }
    return lists;
  }();
  return by_op.at(static_cast<size_t>(op));
}

Term simplified(Shape shape) {
  const Term written = Audit::is_on() ? intern(shape) : Term();
  auto& [a, b, c] = shape.args;
  if (commutes(shape) && std::pair(a.is_const(), a.hash()) > std::pair(b.is_const(), b.hash())) {
    std::swap(a, b);
  }
  for (const Rule* rule : rules_for(shape.op)) {
    if (Term simpler = rule->rewrite(shape)) {
      if (written) Audit::record({.by = rule->identity, .before = written, .after = simpler});
      return simpler;
    }
  }
  Term made = intern(std::move(shape));
  if (written) {
    Audit::record({.by = "the order of operands", .before = written, .after = made});
    Audit::record({.by = "known bits and bounds", .before = made});
  }
  return made;
}

}  // namespace

/// The hash-consing table of all live nodes. A reference count reaches zero only under the lock of its shard, and the
/// node is then removed.
class NodeTable {
 public:
  static Term intern(Shape shape) {
    const uint64_t hash = hash_of(shape);
    Shard& shard = shard_of(hash);
    const std::scoped_lock lock(shard.mutex);
    Term term;
    if (const auto known = shard.nodes.find(Key{.shape = &shape, .hash = hash}); known != shard.nodes.end()) {
      term.node_ = *known;
      term.retain();
    } else {
      const Facts facts = infer_facts(shape);
      const unsigned sign_bits = infer_sign_bits(shape, facts);
      term.node_ = *shard.nodes.insert(new Node{std::move(shape), facts, hash, sign_bits}).first;
    }
    return term;
  }

  /// Returns whether that was the last reference.
  static bool release(const Node* node) {
    Shard& shard = shard_of(node->hash);
    const std::scoped_lock lock(shard.mutex);
    if (node->references.fetch_sub(1, std::memory_order_acq_rel) != 1) return false;
    shard.nodes.erase(node);
    return true;
  }

 private:
  struct Key {
    const Shape* shape;
    uint64_t hash;
  };
  struct Traits {
    using is_transparent = void;
    size_t operator()(const Node* node) const { return node->hash; }
    size_t operator()(const Key& key) const { return key.hash; }
    bool operator()(const Node* a, const Node* b) const { return a == b; }
    bool operator()(const Node* node, const Key& key) const { return static_cast<const Shape&>(*node) == *key.shape; }
  };
  struct alignas(64) Shard {
    std::mutex mutex;
    absl::flat_hash_set<const Node*, Traits, Traits> nodes;
  };

  static Shard& shard_of(uint64_t hash) {
    // Never destroyed: terms in other static objects may outlive it.
    static auto* const shards = new std::array<Shard, 64>;
    return (*shards)[hash >> 58];
  }
};

void Term::release_last(const Node* node) {
  if (NodeTable::release(node)) delete node;
}

Term permanent(Term term) {
  // Far above the threshold, so that counting which is under way on other threads cannot bring it back below.
  term.node_->references.store(Node::kPermanent + (Node::kPermanent / 2), std::memory_order_relaxed);
  return term;
}

Term intern(Shape shape) {
  require(shape.width >= 1 && shape.width <= kMaxWidth);
  return NodeTable::intern(std::move(shape));
}

Term make(Shape shape) {
  return Audit::is_on() || !shape.name.empty() ? simplified(std::move(shape))
                                               : RecentTerms::get(std::move(shape), simplified);
}

Shape shape_of(const Term& term) {
  return {.op = term.op(),
          .width = term.width(),
          .args = {term[0], term[1], term[2]},
          .value = term.value(),
          .name = term.name()};
}

Term constant(Bits value, unsigned width) {
  constexpr Bits kLargestCommon = 256;
  return RecentTerms::get({.op = Op::Const, .width = width, .value = value & ones(width)}, [&](Shape shape) {
    const bool is_common = shape.value <= kLargestCommon || ones(width) - shape.value <= kLargestCommon;
    return is_common ? permanent(intern(std::move(shape))) : intern(std::move(shape));
  });
}

Term variable(std::string name, unsigned width, VariableKind kind) {
  return intern({.op = Op::Var, .width = width, .value = static_cast<Bits>(kind), .name = std::move(name)});
}

Term apply(std::string function, const Term& argument, unsigned width, const Term& second) {
  return intern({.op = Op::Apply, .width = width, .args = {argument, second}, .name = std::move(function)});
}

Term unary(Op op, const Term& a) { return make({.op = op, .width = a.width(), .args = {a}}); }

Term binary(Op op, const Term& a, const Term& b) {
  require(a.width() == b.width());
  const bool compares = op == Op::Eq || op == Op::Ult || op == Op::Slt;
  return make({.op = op, .width = compares ? 1 : a.width(), .args = {a, b}});
}

Term upper_product(const Term& a, bool is_a_signed, const Term& b, bool is_b_signed) {
  const unsigned width = a.width();
  if (2 * width <= kMaxWidth) {
    const auto doubled = [&](const Term& factor, bool is_signed) {
      return extend(is_signed ? Op::SExt : Op::ZExt, factor, 2 * width);
    };
    return extract(doubled(a, is_a_signed) * doubled(b, is_b_signed), width, width);
  }
  // As unsigned, a negative factor is too large by 2^width, which adds the other factor to the upper half.
  const auto excess = [&](const Term& factor, bool is_signed, const Term& other) {
    return is_signed ? ashr(factor, like(factor, width - 1)) & other : like(other, 0);
  };
  return binary(Op::MulHigh, a, b) - excess(a, is_a_signed, b) - excess(b, is_b_signed, a);
}

Term ite(const Term& condition, const Term& then, const Term& otherwise) {
  require(condition.width() == 1 && then.width() == otherwise.width());
  return make({.op = Op::Ite, .width = then.width(), .args = {condition, then, otherwise}});
}

Term concat(const Term& high, const Term& low) {
  require(high.width() + low.width() <= kMaxWidth);
  return make({.op = Op::Concat, .width = high.width() + low.width(), .args = {high, low}});
}

Term extract(const Term& a, unsigned low, unsigned width) {
  require(width >= 1 && low + width <= a.width());
  return width == a.width() ? a : make({.op = Op::Extract, .width = width, .args = {a}, .value = low});
}

Term zext(const Term& a, unsigned width) { return extend(Op::ZExt, a, width); }
Term sext(const Term& a, unsigned width) { return extend(Op::SExt, a, width); }
Term resize(const Term& a, unsigned width) { return width < a.width() ? extract(a, 0, width) : zext(a, width); }

}  // namespace whittle::term

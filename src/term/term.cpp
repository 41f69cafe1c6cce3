#include "term/term.hpp"

#include <mutex>
#include <stdexcept>
#include <unordered_map>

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

/// One part of the table of live nodes. A node leaves the table just before it is deleted.
struct Shard {
  struct Entry {
    const Node* node;
    std::weak_ptr<const Node> owner;
  };
  std::mutex mutex;
  std::unordered_multimap<uint64_t, Entry> entries;
};

Shard& shard_of(uint64_t hash) {
  // Never destroyed: terms in other static objects may outlive it.
  static auto* const shards = new std::array<Shard, 64>;
  return (*shards)[hash >> 58];
}

void release(const Node* node) {
  {
    Shard& shard = shard_of(node->hash);
    const std::scoped_lock lock(shard.mutex);
    auto entry = shard.entries.equal_range(node->hash).first;
    while (entry->second.node != node) ++entry;
    shard.entries.erase(entry);
  }
  delete node;
}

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

}  // namespace

Shape shape_of(const Term& term) {
  return {.op = term.op(),
          .width = term.width(),
          .args = {term[0], term[1], term[2]},
          .value = term.value(),
          .name = term.name()};
}

Term intern(Shape shape) {
  require(shape.width >= 1 && shape.width <= kMaxWidth);
  const uint64_t hash = hash_of(shape);
  Shard& shard = shard_of(hash);
  const std::scoped_lock lock(shard.mutex);
  for (auto [entry, end] = shard.entries.equal_range(hash); entry != end; ++entry) {
    if (static_cast<const Shape&>(*entry->second.node) != shape) continue;
    if (auto node = entry->second.owner.lock()) return Term(std::move(node));
  }
  const Facts facts = infer_facts(shape);
  std::shared_ptr<const Node> node(new Node{std::move(shape), facts, hash}, release);
  shard.entries.emplace(hash, Shard::Entry{.node = node.get(), .owner = node});
  return Term(std::move(node));
}

Term make(Shape shape) {
  const Term written = Audit::is_on() ? intern(shape) : Term();
  auto& [a, b, c] = shape.args;
  if (commutes(shape) && std::pair(a.is_const(), a.hash()) > std::pair(b.is_const(), b.hash())) {
    std::swap(a, b);
  }
  for (const Rule& rule : rules()) {
    if (rule.op && *rule.op != shape.op) continue;
    if (Term simpler = rule.rewrite(shape)) {
      if (written) Audit::record({.by = rule.identity, .before = written, .after = simpler});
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

Term constant(Bits value, unsigned width) {
  return intern({.op = Op::Const, .width = width, .value = value & ones(width)});
}

Term variable(std::string name, unsigned width) {
  return intern({.op = Op::Var, .width = width, .name = std::move(name)});
}

Term apply(std::string function, const Term& argument, unsigned width) {
  return intern({.op = Op::Apply, .width = width, .args = {argument}, .name = std::move(function)});
}

Term unary(Op op, const Term& a) { return make({.op = op, .width = a.width(), .args = {a}}); }

Term binary(Op op, const Term& a, const Term& b) {
  require(a.width() == b.width());
  const bool compares = op == Op::Eq || op == Op::Ult || op == Op::Slt;
  return make({.op = op, .width = compares ? 1 : a.width(), .args = {a, b}});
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

#include "export/gcc/plain_condition.hpp"

#include <bit>
#include <numeric>

#include "support/text.hpp"
#include "term/random.hpp"
#include "term/walk.hpp"

namespace whittle::exporter::gcc {
namespace {

using term::Bits;
using term::Term;

constexpr size_t kMostAtoms = 16;
constexpr size_t kMostCubes = 5;

/// Whether a term depends on its variables only through truths, as a size does that is 2 or 4 by some test.
bool follows_from_truths(const Term& term) {
  return term.is_const() || term.width() == 1 ||
         (!term.args().empty() && std::ranges::all_of(term.args(), follows_from_truths));
}

/// Adds the tests of registers and of numbers, on which all else in a term depends.
void add_atoms(const Term& term, std::vector<Term>& atoms) {
  if (term.width() == 1 && !term.is_const() &&
      (term.args().empty() || !std::ranges::all_of(term.args(), follows_from_truths))) {
    if (!contains(atoms, term)) atoms.push_back(term);
  } else {
    for (const Term& part : term.args()) add_atoms(part, atoms);
  }
}

/// A conjunction of some atoms, each as it is or negated. Bit N stands for atom N.
struct Cube {
  uint32_t mask = 0;
  uint32_t values = 0;

  bool holds(uint32_t atoms) const { return ((atoms ^ values) & mask) == 0; }
  Term of(const std::vector<Term>& atoms) const {
    Term all = term::truth(true);
    for (size_t i = 0; i < atoms.size(); ++i) {
      if ((mask >> i & 1) != 0) all = all & ((values >> i & 1) != 0 ? atoms[i] : ~atoms[i]);
    }
    return all;
  }
};

/// A condition as a function of its atoms, as if those were independent.
class TruthTable {
 public:
  TruthTable(const Term& condition, const std::vector<Term>& atoms) : all_((uint32_t{1} << atoms.size()) - 1) {
    const Term bits = term::variable("atoms", kMostAtoms);
    term::Substitution substitution;
    for (size_t i = 0; i < atoms.size(); ++i) substitution.set(atoms[i], term::extract(bits, i, 1));
    const Term function = substitution(condition);
    for (uint32_t row = 0; row <= all_; ++row)
      rows_.push_back(term::evaluate(function, [&](const Term&) { return Bits{row}; }) != 0);
  }

  /// Drops atoms from a row, in the given order, for as long as the rest imply the condition.
  Cube widened(uint32_t row, const std::vector<size_t>& order) const {
    Cube cube{.mask = all_, .values = row};
    for (const size_t atom : order) {
      const Cube wider{.mask = cube.mask & ~(uint32_t{1} << atom), .values = row};
      if (is_implied_by(wider)) cube = wider;
    }
    return cube;
  }

 private:
  bool is_implied_by(const Cube& cube) const {
    const uint32_t free = all_ & ~cube.mask;
    for (uint32_t others = free;; others = (others - 1) & free) {
      if (!rows_[(cube.values & cube.mask) | others]) return false;
      if (others == 0) return true;
    }
  }

  uint32_t all_;
  std::vector<bool> rows_;
};

/// The cube that holds for the most rows; and for the first, if it must.
Cube best_cube(const TruthTable& table, const std::vector<uint32_t>& rows, size_t atoms, bool needs_first) {
  constexpr int kTrials = 60;
  term::Random random(1);
  std::vector<size_t> order(atoms);
  std::iota(order.begin(), order.end(), 0);
  std::pair<ptrdiff_t, int> best_score;
  Cube best;
  for (int trial = 0; trial < kTrials; ++trial) {
    for (size_t i = 1; i < order.size(); ++i) std::swap(order[i], order[random.below(i + 1)]);
    const Cube cube = table.widened(needs_first ? rows[0] : random.pick(rows), order);
    const std::pair score(std::ranges::count_if(rows, [&](uint32_t row) { return cube.holds(row); }),
                          -std::popcount(cube.mask));
    if (score <= best_score) continue;
    best_score = score;
    best = cube;
  }
  return best;
}

}  // namespace

Term plainer_condition(const Term& condition, const rules::Rule& rule, std::span<const rules::Binding> samples) {
  std::vector<Term> atoms;
  add_atoms(condition, atoms);
  if (condition.is_const() || atoms.size() > kMostAtoms) return condition;
  std::vector<uint32_t> rows;
  for (const rules::Binding& sample : samples) {
    if (rules::evaluate(rule, condition, sample) == 0) continue;
    uint32_t& row = rows.emplace_back();
    for (size_t i = 0; i < atoms.size(); ++i)
      row |= static_cast<uint32_t>(rules::evaluate(rule, atoms[i], sample)) << i;
  }
  const TruthTable table(condition, atoms);
  // An alternative that adds less than this share of the samples is not worth its line.
  const size_t negligible = rows.size() / 40;
  std::vector<Cube> cubes;
  while (cubes.size() < kMostCubes && rows.size() > negligible) {
    const Cube cube = cubes.emplace_back(best_cube(table, rows, atoms.size(), cubes.empty()));
    std::erase_if(rows, [&](uint32_t row) { return cube.holds(row); });
  }
  // What all alternatives have is said once.
  Cube common = cubes.empty() ? Cube() : cubes[0];
  for (const Cube& cube : cubes) common.mask &= cube.mask & ~(cube.values ^ common.values);
  Term any = term::truth(false);
  for (const Cube& cube : cubes) any = any | Cube{.mask = cube.mask & ~common.mask, .values = cube.values}.of(atoms);
  return common.of(atoms) & any;
}

}  // namespace whittle::exporter::gcc

#pragma once

#include "verify/lockstep/analysis.hpp"

namespace whittle::verify::lockstep {

/// Makes numbered variables. The same arguments always give the same variable.
class Variables {
 public:
  using Kind = term::VariableKind;
  const Term& get(Kind kind, uint64_t group, uint64_t number, unsigned width);

 private:
  absl::node_hash_map<std::tuple<Kind, uint64_t, uint64_t, unsigned>, Term> made_;
};

/// A path condition: the 1-bit terms known to hold on a path, oldest first.
using Facts = std::vector<Term>;
void add_fact(Facts& facts, const Term& truth);
/// The value of `truth`, if it is a constant or just one of the facts.
std::optional<bool> settled(const Facts& facts, const Term& truth);

/// The symbolic state of one function on one path.
struct Side {
  Position at = 0;
  std::vector<Term> values;    ///< For each place. It may be null where nothing is demanded.
  std::vector<Term> faults{};  ///< The conditions under which it has faulted.
  /// Unpredictable values are named by their origin, so that both functions name them alike. `era` and the list of
  /// names used in it keep each new one distinct from all earlier ones.
  uint64_t era = 0;
  std::vector<uint64_t> junk{};
  int64_t least_depth = 0;  ///< The least stack depth since the functions last synchronized.

  unsigned back_edges = 0;  ///< The back edges taken since both functions last moved together.

  // What has happened since the last cut point.
  bool has_moved = false;
  bool has_joined = false;
  std::optional<uint32_t> latch{};           ///< The rank of the op from which it has gone back, if it has.
  absl::InlinedVector<Position, 2> heads{};  ///< Of the loops that it has come to.
  bool must_stop = false;    ///< Whether it has gone back other than by a branch, and so stops at the next one.
  bool is_spinning = false;  ///< Whether it is in a loop that does nothing and never ends.
};

/// Executes one function symbolically, up to the next op that the other function must match.
class Runner {
 public:
  Runner(const Analysis& analysis, SemanticsCache& semantics, Variables& variables)
      : analysis_(analysis), program_(analysis.program), semantics_(semantics), variables_(variables) {}

  const Analysis& analysis() const { return analysis_; }
  const MicroOp& op(const Side& side) const { return program_.ops[side.at]; }
  const ObservableEvent& event(const Side& side) const { return program_.events[op(side).event]; }

  Side start();
  /// Runs on to an observable op, or to a branch that the facts do not decide or that controls a loop.
  void advance(Side& side, const Facts& facts);
  /// Moves past the op, to its successor number `way`.
  void pass(Side& side, size_t way = 0);
  Term evaluate(Side& side, const Expression& expression);
  /// The bytes at `offset`, which must be whole cells. Null if one of them holds nothing.
  Term read(const Side& side, int64_t offset, unsigned bytes) const;
  /// Gives whatever the callee may have changed new variables, from `group`.
  void return_from_call(Side& side, uint64_t group);

  uint64_t ops_run() const { return ops_run_; }
  /// Whether it has added part of a symbol, such as `%lo(x)`, to anything but the rest of it.
  bool indexes_relocation() const { return indexes_relocation_; }

 private:
  void assign(Side& side);
  bool access(Side& side);
  void access_cells(Side& side, const Term& guard);
  void move_stack(Side& side);
  void check_spin(Position start) const;
  Term junk(Side& side, uint64_t origin, unsigned width);
  Term part_of_word(Variables::Kind kind, uint64_t group, const Frame::Cell& cell);

  const Analysis& analysis_;
  const Program& program_;
  SemanticsCache& semantics_;
  Variables& variables_;
  absl::flat_hash_map<std::pair<Term, unsigned>, std::optional<Term>> literals_;  ///< By address and bytes.
  uint64_t ops_run_ = 0;
  bool indexes_relocation_ = false;
};

}  // namespace whittle::verify::lockstep

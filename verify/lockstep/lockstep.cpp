#include "verify/lockstep/lockstep.hpp"

#include <fmt/format.h>

#include "support/budgets.hpp"
#include "verify/lockstep/generalise.hpp"
#include "verify/lockstep/stepper.hpp"

namespace whittle::verify::lockstep {
namespace {

constexpr size_t kMostWidenings = 16;
/// How many branches one function may take alone. No cut point is made meanwhile, since merging would lose which path
/// the waiting function's conditional values belong to.
constexpr unsigned kMostLoneBranches = 5;
/// Between two stops, a function may go back to the head of an inner loop and then to that of an outer one.
constexpr unsigned kMostBackEdges = 3;
/// A proof gives up when it has run each op this many times on average.
constexpr uint64_t kMostRunsPerOp = 200;

class Walk {
 public:
  Walk(ProofContext& context, const Analysis& original, const Analysis& replacement, Depth depth)
      : context_(context),
        analyses_{&original, &replacement},
        stepper_(context, original, replacement, depth),
        depth_(depth) {}

  /// Returns why there is no proof, or an empty string if there is one.
  std::string run(const Term& assumption) {
    Pair start{.sides = {stepper_.runner(0).start(), stepper_.runner(1).start()}, .facts = {}};
    if (assumption) add_fact(start.facts, assumption);
    stepper_.advance(start);
    bool goes_on = explore(nullptr, std::move(start));
    while (goes_on && !(pending_.empty() && rejected_.empty())) {
      // Inner loops are settled first, so that what comes back to an outer head is as general as it will be.
      const bool is_due = !rejected_.empty() && (pending_.empty() || rejected_.begin()->first < (*pending_.begin())[0]);
      goes_on = is_due ? widen_for(std::move(rejected_.extract(rejected_.begin()).mapped()))
                       : visit(points_.at(pending_.extract(pending_.begin()).value()));
    }
    if (!goes_on) return reason_;
    if (can_stall(0) || can_stall(1)) return "one of them may stay in a loop while the other does not";
    if (stepper_.runner(1).indexes_relocation() && !stepper_.runner(0).indexes_relocation())
      return "it indexes a relocated address, which the linker may undo";
    return "";
  }

  /// The instruction of the original that the walk has dealt with last.
  size_t last_insn() const { return last_insn_; }
  uint64_t ops_run() { return stepper_.runner(0).ops_run() + stepper_.runner(1).ops_run(); }

 private:
  /// The ranks of the two stops; and that of an outer loop's head, if it leads straight into an inner loop.
  using Key = std::array<uint32_t, 3>;
  static constexpr uint32_t kNoHead = UINT32_MAX;
  struct Point;
  struct Edge {
    Point* to;
    std::array<bool, 2> has_moved;
  };
  struct Point {
    Key key;
    std::array<Position, 2> at{};
    uint64_t name = 0;
    std::vector<Slot> slots{};
    std::vector<Arrival> arrivals{};
    std::vector<size_t> sources{};  ///< For each arrival, how many points had been visited.
    /// The merged entry arrivals, and then the back-edge arrivals that the invariant did not admit.
    std::vector<Arrival> iterations{};
    std::optional<Invariant> invariant{};  ///< Set once it has been visited.
    std::vector<Edge> edges{};
  };

  /// An arrival that the invariant of its point does not admit.
  struct RejectedArrival {
    Point* point;
    Arrival arrival;
    size_t source;
  };

  bool give_up(std::string reason) {
    reason_ = std::move(reason);
    return false;
  }

  bool disagree() {
    last_insn_ = stepper_.failure().second;
    return give_up(fmt::format("at instruction {}, {}", last_insn_ + 1, stepper_.failure().first));
  }

  Key key_of(const Pair& pair) const {
    const auto& [a, b] = pair.sides;
    const std::vector<MicroOp>& ops = analyses_[0]->program.ops;
    // A deep guess counts the iterations of each loop, and so needs a cut point for each.
    const bool is_outer = depth_ != Depth::Quick && a.heads.size() > 1 && ops[a.heads[0]].rank < ops[a.heads[1]].rank;
    return {ops[a.at].rank, analyses_[1]->program.ops[b.at].rank, is_outer ? ops[a.heads[0]].rank : kNoHead};
  }

  static bool goes_round_alone(const Pair& pair) {
    const unsigned most = pair.lone_branches > kMostLoneBranches ? 1 : kMostBackEdges;
    return std::ranges::any_of(pair.sides,
                               [&](const Side& side) { return side.back_edges > most && !side.is_spinning; });
  }

  bool is_cut(const Pair& pair) {
    const auto& [a, b] = pair.sides;
    if (a.is_spinning || b.is_spinning) return false;
    if (pair.lone_branches > kMostLoneBranches) return true;
    // An exit is checked in less time than a join takes.
    if (analyses_[0]->program.ops[a.at].next.empty() && analyses_[1]->program.ops[b.at].next.empty()) return false;
    const bool is_due =
        a.has_joined || b.has_joined || ((a.has_moved || b.has_moved) && points_.contains(key_of(pair)));
    return is_due && stepper_.are_in_sync(pair);
  }

  /// Follows all paths from a point, or from the start, to the next points.
  bool explore(Point* from, Pair first) {
    const uint64_t most_ops = kMostRunsPerOp * (analyses_[0]->program.ops.size() + analyses_[1]->program.ops.size());
    uint64_t group = (from == nullptr ? 0 : from->name) + kFirstEvent;
    std::vector<Pair> paths;
    paths.push_back(std::move(first));
    while (!paths.empty()) {
      if (context_.queries.has_run_out()) return give_up("the budget ran out");
      if (ops_run() > most_ops || group - (from == nullptr ? 0 : from->name) >= kGroupsPerPoint)
        return give_up("their paths could not be matched");
      Pair pair = std::move(paths.back());
      paths.pop_back();
      last_insn_ = analyses_[0]->program.ops[pair.sides[0].at].insn;
      if (goes_round_alone(pair)) return give_up("only one of them goes round a loop");
      if (!is_cut(pair)) {
        const size_t count = paths.size();
        if (!stepper_.step(std::move(pair), group++, paths)) return disagree();
        for (Pair& next : std::span(paths).subspan(count)) stepper_.advance(next);
        continue;
      }

      if (!stepper_.settle(pair)) return disagree();
      Point& point = point_of(pair);
      arrive(from, point, std::move(pair));
    }
    return true;
  }

  Point& point_of(const Pair& pair) {
    const auto [found, is_new] = points_.try_emplace(key_of(pair));
    Point& point = found->second;
    if (!is_new) return point;
    point.key = found->first;
    point.at = {pair.sides[0].at, pair.sides[1].at};
    // Names that do not depend on the replacement let one proof reuse the terms of the last.
    const auto siblings =
        std::distance(points_.lower_bound({point.key[0], 0, 0}), points_.lower_bound({point.key[0] + 1, 0, 0}));
    point.name = ((static_cast<uint64_t>(siblings) << 24) + point.key[0]) * kGroupsPerPoint;
    for (const size_t side : {0, 1}) {
      const std::span<const Bits> demanded = analyses_[side]->demanded(point.at[side]);
      const MicroOp& op = analyses_[side]->program.ops[point.at[side]];
      for (Place place = 0; place < demanded.size(); ++place) {
        if (demanded[place] == 0) continue;
        point.slots.push_back({.side = side,
                               .place = place,
                               .demanded = demanded[place],
                               .is_test = op.kind == MicroOp::Kind::Branch && op.test == place});
      }
    }
    if (depth_ != Depth::Quick) point.slots.push_back({.side = Slot::kNeither, .demanded = ~Bits{0}});
    return point;
  }

  void arrive(Point* from, Point& point, Pair pair) {
    if (from != nullptr)
      from->edges.push_back({.to = &point, .has_moved = {pair.sides[0].has_moved, pair.sides[1].has_moved}});
    Arrival arrival{.values = {}, .facts = std::move(pair.facts)};
    arrival.values.reserve(point.slots.size());
    for (const Slot& slot : point.slots) {
      if (slot.side != Slot::kNeither) {
        arrival.values.push_back(std::move(pair.sides[slot.side].values[slot.place]));
        if (!arrival.values.back()) throw Unsupported("a value that it needs has been lost track of");
      } else {
        const Term zero = term::constant(0, analyses_[0]->program.isa->word);
        arrival.values.push_back(point.invariant ? point.invariant->values.back() + term::like(zero, 1) : zero);
      }
    }
    if (!point.invariant) {
      point.arrivals.push_back(std::move(arrival));
      point.sources.push_back(visited_.size());
      pending_.insert(point.key);
      return;
    }
    const Invariant& invariant = *point.invariant;
    const std::span<const Term> inherited(invariant.facts.data(), invariant.inherited);
    for (const Term& fact :
         std::ranges::subrange(std::ranges::mismatch(inherited, arrival.facts).in1, inherited.end())) {
      if (std::ranges::find(arrival.facts, fact) == arrival.facts.end()) arrival.lost.push_back(fact);
    }
    if (invariant.admits(point.slots, arrival, context_.queries)) return;
    arrival.before = invariant.values;
    rejected_.emplace(pair.sides[0].latch.value_or(0),
                      RejectedArrival{.point = &point, .arrival = std::move(arrival), .source = visited_.size()});
  }

  bool widen_for(RejectedArrival misfit) {
    misfit.point->iterations.push_back(std::move(misfit.arrival));
    take_back(*misfit.point);
    std::erase_if(rejected_, [&](const auto& other) { return other.second.source > visited_.size(); });
    return misfit.point->iterations.size() <= kMostWidenings || give_up("no relation was found that their loops keep");
  }

  /// Backtracks: undoes the visit to `point` and all later visits.
  void take_back(Point& point) {
    std::vector<Point*> touched;
    for (bool is_last = false; !is_last; visited_.pop_back()) {
      Point& later = *visited_.back();
      is_last = &later == &point;
      touched.push_back(&later);
      for (const Edge& edge : std::exchange(later.edges, {})) touched.push_back(edge.to);
      later.invariant.reset();
    }
    for (Point* other : touched) {
      while (!other->sources.empty() && other->sources.back() > visited_.size()) {
        other->sources.pop_back();
        other->arrivals.pop_back();
      }
      pending_.erase(other->key);
      if (!other->invariant && !other->arrivals.empty()) pending_.insert(other->key);
    }
  }

  std::optional<Invariant> invariant_of(Point& point) {
    const auto occasion = [&](uint64_t stage) {
      return GuessContext{.slots = point.slots,
                          .queries = context_.queries,
                          .variables = context_.variables,
                          .group = point.name + stage,
                          .depth = depth_};
    };
    Arrival entry = point.arrivals[0];
    if (point.arrivals.size() > 1) {
      std::optional<Invariant> joined = join(occasion(0), point.arrivals);
      if (!joined) return std::nullopt;
      entry = {.values = std::move(joined->values), .facts = std::move(joined->facts)};
    }
    // A deep guess refers to the values on loop entry, so it starts again if those have changed.
    if (point.iterations.empty() || (depth_ != Depth::Quick && point.iterations[0].values != entry.values))
      point.iterations.resize(1);
    point.iterations[0] = std::move(entry);
    const Arrival& first = point.iterations[0];
    if (point.iterations.size() == 1) {
      return Invariant{.values = first.values,
                       .facts = first.facts,
                       .inherited = first.facts.size(),
                       .variables = {},
                       .is_kept = std::vector(first.values.size(), true)};
    }
    Invariant widened = widen(occasion(1), point.iterations);
    return widened.admits(point.slots, first, context_.queries) ? std::optional(std::move(widened)) : std::nullopt;
  }

  bool visit(Point& point) {
    last_insn_ = analyses_[0]->program.ops[point.at[0]].insn;
    point.invariant = invariant_of(point);
    if (!point.invariant) return give_up("no relation was found that holds where their paths join");
    visited_.push_back(&point);
    Pair pair{.sides = {}, .facts = point.invariant->facts};
    for (const size_t side : {0, 1}) {
      pair.sides[side] = {
          .at = point.at[side], .values = std::vector<Term>(analyses_[side]->places()), .era = point.name};
      // Only a fall below the present depth counts from here on.
      pair.sides[side].least_depth = analyses_[side]->program.ops[point.at[side]].depth.value_or(INT64_MAX);
    }
    for (size_t i = 0; i < point.slots.size(); ++i) {
      const Slot& slot = point.slots[i];
      if (slot.side != Slot::kNeither) pair.sides[slot.side].values[slot.place] = point.invariant->values[i];
    }
    if (point.key[2] == kNoHead) return explore(&point, std::move(pair));
    Point& inner = point_of(pair);
    arrive(&point, inner, std::move(pair));
    return true;
  }

  /// Whether there is a cycle of cut points on which one function makes no progress, so that only the other might loop.
  bool can_stall(size_t side) const {
    absl::flat_hash_map<const Point*, size_t> entering;
    for (const Point* point : visited_) {
      for (const Edge& edge : point->edges) entering[edge.to] += edge.has_moved[side] ? 0 : 1;
    }
    std::vector<const Point*> free;
    std::ranges::copy_if(visited_, std::back_inserter(free), [&](const Point* point) { return entering[point] == 0; });
    for (size_t i = 0; i < free.size(); ++i) {
      for (const Edge& edge : free[i]->edges) {
        if (!edge.has_moved[side] && --entering[edge.to] == 0) free.push_back(edge.to);
      }
    }
    return free.size() != visited_.size();
  }

  /// Each point has a range of groups of variables: for its join, for its loop, and for the events that follow it.
  static constexpr uint64_t kGroupsPerPoint = uint64_t{1} << 20;
  static constexpr uint64_t kFirstEvent = 2;

  ProofContext& context_;
  std::array<const Analysis*, 2> analyses_;
  Stepper stepper_;
  Depth depth_;
  std::map<Key, Point> points_;
  std::set<Key> pending_;
  std::multimap<uint32_t, RejectedArrival> rejected_;  ///< By the rank of the op that they came back from.
  std::vector<Point*> visited_;
  std::string reason_;
  size_t last_insn_ = 0;
};

}  // namespace

Answer prove(ProofContext& context, const Analysis& original, const Analysis& replacement, const Term& assumption,
             Depth depth) {
  Answer answer;
  const std::vector<Objection> objections =
      objections_to(replacement.frame.footprint(), original.frame.footprint(), *original.program.contract);
  if (!objections.empty()) return {.reason = "it " + objections[0].what};
  Walk walk(context, original, replacement, depth);
  try {
    answer.reason = walk.run(assumption);
  } catch (const Unsupported& limit) {
    answer.reason = limit.what();
  }
  if (!answer.reason.empty() && context.queries.has_run_out())
    answer.reason = "the budget ran out before a proof or a counterexample was found";
  if (!answer.reason.empty()) answer.stuck_at = walk.last_insn();
  answer.verdict = answer.reason.empty() ? Verdict::Proved : Verdict::Unknown;
  answer.method = context.queries.method();
  answer.work = context.queries.work() + (budgets::price::kMicroOp * walk.ops_run());
  return answer;
}

}  // namespace whittle::verify::lockstep

#include "search/enumerate/forecast.hpp"

namespace whittle::search::inline WHITTLE_LANES {
namespace {

/// Counts moves as if all values were of the problem's usual kind, with a few of other kinds among them.
class Census {
 public:
  explicit Census(const Problem& problem) {
    const auto is_in_register_file = [](const Problem::Value& value) {
      return is_held(value.kind) && value.kind != kFlags;
    };
    const auto first = std::ranges::find_if(problem.outputs, is_in_register_file);
    usual_ = first == problem.outputs.end() ? Kind{0} : first->kind;
    inputs_ = std::max(1.0, static_cast<double>(std::ranges::count_if(problem.inputs, is_in_register_file)));
  }

  /// The moves that are possible after some steps, each with the weight of its family.
  template <typename Weigh>
  double all(const std::vector<Family>& families, size_t steps, Weigh weigh) const {
    double total = 0;
    for (const Family& family : families) {
      auto count = static_cast<double>(family.variants.size()) * (family.operation->is_commutative ? 0.5 : 1);
      for (const Operation::Place& input : family.operation->inputs) count *= values_of(input.kind, steps);
      total += count * weigh(family);
    }
    return total;
  }

  /// Those that the last of the steps made possible.
  template <typename Weigh>
  double newest(const std::vector<Family>& families, size_t steps, Weigh weigh) const {
    return all(families, steps, weigh) - (steps > 0 ? all(families, steps - 1, weigh) : 0);
  }

 private:
  double values_of(Kind kind, size_t steps) const {
    if (kind == usual_) return inputs_ + static_cast<double>(steps);
    return is_held(kind) ? 0.3 : 1;
  }

  Kind usual_ = 0;
  double inputs_ = 0;
};

/// The average branching factor at each step of the prefix.
std::vector<double> branching_of(const Census& census, const Space& space, Shape shape) {
  // The share of moves that are neither redundant nor out of order.
  constexpr double kSurvivors = 0.45;
  constexpr double kSurvivorsInChain = 0.65;
  const auto moves = [&](size_t step, bool is_unusual) {
    const auto weigh = [&](const Family& family) { return family.is_unusual == is_unusual ? 1 : 0; };
    return shape.is_chain && step > 0 ? kSurvivorsInChain * census.newest(space.families, step, weigh)
                                      : kSurvivors * census.all(space.families, step, weigh);
  };
  std::vector<double> branching;
  double usual = 1;    // The prefixes without an unusual step...
  double unusual = 0;  // ...and those with one.
  for (size_t step = 0; step < shape.prefix(); ++step) {
    const double before = usual + unusual;
    const double usual_moves = std::max(1.0, moves(step, false));
    unusual = (unusual * usual_moves) + (shape.may_be_unusual(step) ? usual * moves(step, true) : 0);
    usual *= usual_moves;
    branching.push_back((usual + unusual) / before);
  }
  return branching;
}

double work_per_prefix(const Census& census, const Space& space, Shape shape) {
  const double overhead = space.solved.empty() ? 8 : 16;
  const auto per_row = [&](const Family& family) { return overhead + family.operation->forward.weight(); };
  const size_t steps = shape.prefix();
  constexpr double kShareWithPrefilter = 0.1;
  const double share = steps > 1 && shape.guards == 0 && Prefilter::suits(space) ? kShareWithPrefilter : 1;
  constexpr double kWorkPerNeed = 0.15;
  if (shape.guarding == Shape::Guarding::BeforeLast) {
    const double moves = census.all(space.families, steps, [](const Family&) { return 1; });
    return 200 + census.newest(space.families, steps, per_row) + (kWorkPerNeed * moves * moves);
  }
  return share * (200 + census.newest(space.tests, steps, per_row) +
                  (census.newest(space.families, steps, per_row) * (shape.guards == 1 ? 0.3 : 1)));
}

}  // namespace

Forecast forecast(const Problem& problem, const Space& space, Shape shape) {
  // Forward and backward rows, for each of the few shapes that a prefix can have.
  constexpr double kBytesPerMove = 2500;
  constexpr double kWorkPerMove = 150;
  const Census census(problem);
  const auto moves_after = [&](size_t steps) {
    return census.all(space.families, steps, [](const Family&) { return 1; });
  };
  Forecast result{.work = work_per_prefix(census, space, shape),
                  .work_per_move = branching_of(census, space, shape),
                  .work_to_lay_out = shape.steps == 0 ? 0 : kWorkPerMove * moves_after(shape.prefix()),
                  .bytes_per_thread = kBytesPerMove * moves_after(shape.prefix() + 1)};
  for (size_t step = shape.prefix(); step-- > 0;) {
    const double moves = std::exchange(result.work_per_move[step], result.work);
    result.work *= moves;
  }
  return result;
}

}  // namespace whittle::search::inline WHITTLE_LANES

#pragma once

#include "search/constants/subject.hpp"
#include "support/text.hpp"

namespace whittle::search::derivation {

/// The verbs whose constants are solved for. A series may also have one shift.
inline constexpr std::array kSeriesVerbs{Verb::Add, Verb::And, Verb::Or, Verb::Xor, Verb::SubtractFrom};

struct Step {
  /// Which variable the step updates. A join combines the two variables, and so has no constant.
  enum class Place : uint8_t { First, Second, Join, SwappedJoin };

  Verb verb;
  Word constant;
  Place place = Place::First;

  bool is_shift() const { return !contains(kSeriesVerbs, verb); }
  bool is_join() const { return place >= Place::Join; }
  bool has_unknown() const { return !is_shift() && !is_join(); }

  /// Applies the step to two values of any type. `by` performs the verb on that type.
  template <typename Type, typename Operand, typename Do>
  void take(std::array<Type, 2>& values, const Operand& operand, Do by) const {
    if (place == Place::SwappedJoin) std::swap(values[0], values[1]);
    Type& own = values[place == Place::Second ? 1 : 0];
    own = is_join() ? by(own, values[1]) : by(own, operand);
  }
};
using Series = std::vector<Step>;

struct Point {
  std::array<Word, 2> variables;
  Word result;
};

/// The series that may compute a `Subject`, and the test points that they were checked on.
struct Fit {
  std::optional<Point> miss_of(const Series& series) const;
  bool fits(const Series& series) const { return !miss_of(series); }

  Words words;
  Word demanded;
  std::vector<Point> points{};
  /// The shortest that fit, and those one step longer, whose constants may be easier.
  std::vector<Series> found{};
  /// Those that had too many partial solutions to follow.
  std::vector<Series> open{};
};

Fit fit_series(const Subject& subject, Meter& meter);

}  // namespace whittle::search::derivation

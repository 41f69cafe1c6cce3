// Solves for several unknown constants at once, as in ((x + a) & b) ^ c. In sums and logic a result bit depends only on
// the bits at or below it, so the constants are found from the lowest bit up. The evaluation is bit-sliced: each bit of
// a host word holds one example.

#include "search/constants/series.hpp"
#include "support/budgets.hpp"
#include "term/random.hpp"

namespace whittle::search::derivation {
namespace {

constexpr size_t kLongest = 3;

using Slice = uint64_t;
constexpr size_t kPoints = 64;
constexpr size_t kMostPartials = 48;

class Fitter {
 public:
  Fitter(const Subject& subject, Meter& meter)
      : subject_(subject), words_(subject.words), meter_(meter), has_two_(subject.variables.size() == 2) {}

  Fit run() {
    if (!find_shift()) return fit_;
    gather_points();
    for (size_t length = 1, last = std::min(kLongest, meter_.max_length() + (left_ != 0 ? 1 : 0)); length <= last;
         ++length) {
      Series series;
      try_all(series, length);
      if (!fit_.found.empty()) last = std::min(last, length + 1);
    }
    return std::move(fit_);
  }

 private:
  /// The constants up to some bit, and the carries out of it.
  struct Partial {
    std::array<Word, kLongest> constants{};
    std::array<Slice, kLongest> carries{};
    Slice last = 0;      ///< The last input bit of an arithmetic shift, for its sign fill.
    unsigned signs = 0;  ///< For each narrow constant that is past its top bit, that bit.

    bool stays_narrow(size_t step, unsigned position, bool is_set, unsigned narrow) {
      if (position + 1 == narrow) signs |= (is_set ? 1U : 0U) << step;
      return position < narrow || is_set == ((signs >> step & 1) != 0);
    }

    /// Whether two partial solutions behave alike on all higher bits.
    bool operator==(const Partial& other) const {
      Slice differs = (last ^ other.last) | (signs ^ other.signs);
      for (size_t i = 0; i < kLongest; ++i) differs |= carries[i] ^ other.carries[i];
      return differs == 0;
    }
  };

  Point point_of(const Example& example) const {
    return {.variables = {example.inputs[subject_.variables[0]], example.inputs[subject_.variables.back()]},
            .result = subject_.result(example)};
  }

  void add_point(std::array<Word, 2> variables) {
    if (const std::optional<Example> example = subject_.example_at(variables))
      fit_.points.push_back(point_of(*example));
  }

  /// Infers the shift amount, by flipping each input bit and noting the lowest result bit that changes. With two
  /// variables, no shift is allowed.
  bool find_shift() {
    constexpr size_t kBases = 3;
    std::optional<int> least;
    for (const Example& example : std::span(subject_.examples).first(std::min(kBases, subject_.examples.size()))) {
      for (unsigned flip = 0; flip < words_.width * subject_.variables.size(); ++flip) {
        const unsigned bit = flip % words_.width;
        Point point = point_of(example);
        point.variables[flip / words_.width] ^= words_.power(bit);
        const std::optional<Example> flipped = subject_.example_at(point.variables);
        if (!flipped || subject_.result(*flipped) == point.result) continue;
        const int moved = std::countr_zero(subject_.result(*flipped) ^ point.result) - static_cast<int>(bit);
        if (has_two_ && moved < 0) return false;
        least = std::min(least.value_or(moved), moved);
      }
    }
    left_ = least.value_or(0);
    return least && (!has_two_ || left_ == 0);
  }

  void gather_points() {
    Word varies = 0;
    for (const Example& example : subject_.examples)
      varies |= fit_.points.emplace_back(point_of(example)).result ^ subject_.result(subject_.examples[0]);
    if (!has_two_) {
      // The low bits of a first addend may show only in the carry, as in (x + a) >> 8. The least x at which the result
      // changes reveals them.
      blind_ =
          static_cast<unsigned>(std::clamp(std::countr_zero(varies) - left_, 0, static_cast<int>(words_.width) - 1));
      const Word start = subject_.at(0).y;
      edge_ = subject_.first_where(0, words_.power(blind_), [&](Subject::Point point) { return point.y != start; });
      for (const Word x : {Word{0}, edge_ - 1, edge_}) add_point({x, x});
    }
    term::Random random(0);
    for (size_t i = fit_.points.size(); i < kPoints; ++i)
      add_point({words_.cut(random.next()), words_.cut(random.next())});
    for (size_t i = 0; i < kPoints; ++i) {
      const Point& point = fit_.points[fit_.points.size() - 1 - (i % fit_.points.size())];
      for (unsigned bit = 0; bit < words_.width; ++bit) {
        for (const size_t side : {0, 1}) variables_[bit][side] |= Slice{point.variables[side] >> bit & 1} << i;
        results_[bit] |= Slice{point.result >> bit & 1} << i;
      }
    }
  }

  void try_all(Series& series, size_t length) {
    using enum Step::Place;
    const bool lacks_shift = left_ != 0 && std::ranges::none_of(series, &Step::is_shift);
    const bool lacks_join = has_two_ && std::ranges::none_of(series, &Step::is_join);
    if (series.size() + (lacks_shift || lacks_join ? 1 : 0) > length) return;
    if (series.size() == length) {
      solve(series);
      return;
    }
    const auto then = [&](const Step& step) {
      if (!series.empty() && series.back().verb == step.verb && series.back().place == step.place) return;
      series.push_back(step);
      try_all(series, length);
      series.pop_back();
    };
    for (const Verb verb : kSeriesVerbs) {
      if (series.empty() || series.back().place != Second) then({.verb = verb, .constant = 0});
      if (!lacks_join) continue;
      for (const Step::Place place : {Second, Join}) then({.verb = verb, .constant = 0, .place = place});
      if (verb == Verb::SubtractFrom) then({.verb = verb, .constant = 0, .place = SwappedJoin});
    }
    if (lacks_shift && left_ > 0)
      then({.verb = Verb::Multiply, .constant = words_.power(static_cast<unsigned>(left_))});
    if (lacks_shift && left_ < 0) {
      for (const Verb verb : {Verb::ShiftRight, Verb::ShiftSigned})
        then({.verb = verb, .constant = static_cast<Word>(-left_)});
    }
  }

  /// Extends a partial solution by one bit of the result; `bit` is negative for those that a right shift drops.
  /// `choices` holds the next bit of each step's constant. Returns whether the result bit is right in all examples.
  bool advance(const Series& series, int bit, unsigned choices, unsigned narrow, Partial& partial) const {
    const auto is_inside = [&](int position) { return position >= 0 && std::cmp_less(position, words_.width); };
    int position = bit - left_;
    std::array<Slice, 2> values = is_inside(position) ? variables_[position] : std::array<Slice, 2>();
    for (size_t i = 0; i < series.size(); ++i) {
      const Step& step = series[i];
      const bool is_set = (choices >> i & 1) != 0;
      if (step.is_shift()) {
        if (!is_inside(position)) values[0] = partial.last;
        partial.last = step.verb == Verb::ShiftSigned ? values[0] : 0;
        position = bit;
      } else if (is_inside(position)) {
        if (i == 0 && !suits_edge(step.verb, position, is_set)) return false;
        if (!partial.stays_narrow(i, static_cast<unsigned>(position), is_set, narrow)) return false;
        partial.constants[i] |= Word{is_set} << position;
        step.take(values, is_set ? ~Slice{0} : 0,
                  [&](Slice a, Slice b) { return through(step.verb, a, b, partial.carries[i]); });
      }
    }
    return bit < 0 || (subject_.demanded >> bit & 1) == 0 || values[0] == results_[bit];
  }

  bool suits_edge(Verb verb, int position, bool is_set) const {
    if (std::cmp_greater_equal(position, blind_) || (verb != Verb::Add && verb != Verb::SubtractFrom)) return true;
    return is_set == (((verb == Verb::Add ? -edge_ : edge_ - 1) >> position & 1) != 0);
  }

  static Slice through(Verb verb, Slice value, Slice constant, Slice& carry) {
    if (verb == Verb::And) return value & constant;
    if (verb == Verb::Or) return value | constant;
    if (verb == Verb::Xor) return value ^ constant;
    const Slice result = value ^ constant ^ carry;
    const Slice other = verb == Verb::Add ? constant : ~constant;
    carry = (value & other) | (carry & (value | other));
    return result;
  }

  /// Extends all partial solutions by one bit, and keeps only one of those that behave alike from there on.
  void advance_all(const Series& series, int bit, unsigned narrow) {
    unsigned known = 0;
    for (size_t i = 0; i < series.size(); ++i) known |= series[i].has_unknown() ? 0 : 1U << i;
    next_.clear();
    for (const Partial& before : partials_) {
      for (unsigned choices = 0; choices < 1U << series.size() && next_.size() < kMostPartials; ++choices) {
        if ((choices & known) != 0) continue;
        meter_.work += budgets::price::kFitChoice;
        Partial partial = before;
        if (advance(series, bit, choices, narrow, partial) && !contains(next_, partial)) next_.push_back(partial);
      }
    }
    has_overflowed_ = has_overflowed_ || next_.size() == kMostPartials;
    std::swap(partials_, next_);
  }

  /// Finds constants that fit the points and are sign extensions of `narrow` bits.
  bool solve_within(Series& series, unsigned narrow) {
    partials_.assign(1, {});
    for (int bit = std::min(left_, 0); std::cmp_less(bit, words_.width) && !partials_.empty(); ++bit)
      advance_all(series, bit, narrow);
    return std::ranges::any_of(partials_, [&](const Partial& partial) {
      for (size_t i = 0; i < series.size(); ++i) {
        if (series[i].has_unknown()) series[i].constant = partial.constants[i];
      }
      return fit_.fits(series);
    });
  }

  /// There are often many solutions. Also record the narrowest, whose constants are the likeliest to fit immediates.
  void solve(Series& series) {
    has_overflowed_ = false;
    if (!solve_within(series, words_.width + 1)) {
      if (has_overflowed_) fit_.open.push_back(series);
      return;
    }
    if (has_idle_step(series)) return;
    const Series any = fit_.found.emplace_back(series);
    for (unsigned narrow = 1; narrow < words_.width && !solve_within(series, narrow);) {
      if (++narrow == words_.width) return;
    }
    if (!std::ranges::equal(series, any, {}, &Step::constant, &Step::constant)) fit_.found.push_back(series);
  }

  bool has_idle_step(const Series& series) const {
    for (size_t i = 0; i < series.size(); ++i) {
      Series shorter = series;
      shorter.erase(shorter.begin() + static_cast<ptrdiff_t>(i));
      if (fit_.fits(shorter)) return true;
    }
    return false;
  }

  const Subject& subject_;
  const Words& words_;
  Meter& meter_;
  bool has_two_;
  bool has_overflowed_ = false;
  int left_ = 0;        ///< The shift, which is negative if it is to the right.
  unsigned blind_ = 0;  ///< The low bits of the input that reach the result only by a carry.
  Word edge_ = 0;       ///< The least input at which they do.
  Fit fit_{.words = words_, .demanded = subject_.demanded};
  std::array<std::array<Slice, 2>, term::kMaxWidth> variables_{};
  std::array<Slice, term::kMaxWidth> results_{};
  std::vector<Partial> partials_;
  std::vector<Partial> next_;
};

}  // namespace

std::optional<Point> Fit::miss_of(const Series& series) const {
  const auto miss = std::ranges::find_if_not(points, [&](Point point) {
    for (const Step& step : series)
      step.take(point.variables, step.constant, [&](Word a, Word b) { return words.compute(step.verb, a, b); });
    return ((point.variables[0] ^ point.result) & demanded) == 0;
  });
  return miss == points.end() ? std::nullopt : std::optional(*miss);
}

Fit fit_series(const Subject& subject, Meter& meter) { return Fitter(subject, meter).run(); }

}  // namespace whittle::search::derivation

// Several unknown constants at once. In sums and logic a bit depends only on those below it, so the constants of a
// series of such steps are found together, a bit at a time, with one example in each bit of a host word.

#include "search/derive/subject.hpp"
#include "support/text.hpp"
#include "term/random.hpp"

namespace whittle::search::derivation {
namespace {

constexpr size_t kLongest = 3;
constexpr std::array kVerbs{Verb::Add, Verb::And, Verb::Or, Verb::Xor, Verb::SubtractFrom};

using Slice = uint64_t;
constexpr size_t kPoints = 64;

struct Step {
  Verb verb;
  Word constant;
};
using Series = std::vector<Step>;

bool is_shift(Verb verb) { return !contains(kVerbs, verb); }

Word run(const Words& words, const Series& series, Word x) {
  for (const auto& [verb, constant] : series) x = words.compute(verb, x, constant);
  return x;
}

class Fitter {
 public:
  Fitter(const Subject& subject, Meter& meter) : subject_(subject), words_(subject.words), meter_(meter) {}

  /// The shortest series that fit, and those one step longer, whose constants may be easier.
  std::vector<Series> run() {
    if (!find_shift()) return {};
    gather_points();
    for (size_t length = 1, last = kLongest; length <= last; ++length) {
      Series series;
      try_all(series, length);
      if (!found_.empty()) last = std::min(last, length + 1);
    }
    return std::move(found_);
  }

  bool fits(const Series& series) const {
    return std::ranges::all_of(points_, [&](const Subject::Point& point) {
      return ((derivation::run(words_, series, point.x) ^ point.y) & subject_.demanded) == 0;
    });
  }

 private:
  /// The constants up to some bit, and the carries out of it.
  struct Partial {
    std::array<Word, kLongest> constants{};
    std::array<Slice, kLongest> carries{};
    Slice last = 0;  ///< What came to the shift.
  };

  /// Finds how far bits move, from the lowest bit that each one changes.
  bool find_shift() {
    constexpr size_t kBases = 3;
    std::optional<int> least;
    for (const Example& example : std::span(subject_.examples).first(std::min(kBases, subject_.examples.size()))) {
      for (unsigned bit = 0; bit < subject_.domain.bits; ++bit) {
        const Word change =
            subject_.at(example.inputs[subject_.variables[0]] ^ words_.power(bit)).y ^ subject_.result(example);
        const int moved = std::countr_zero(change) - static_cast<int>(bit);
        if (change != 0) least = std::min(least.value_or(moved), moved);
      }
    }
    left_ = least.value_or(0);
    return least.has_value();
  }

  void gather_points() {
    Word varies = 0;
    for (const Example& example : subject_.examples) {
      points_.push_back({.x = example.inputs[subject_.variables[0]], .y = subject_.result(example)});
      varies |= points_.back().y ^ points_[0].y;
    }
    // The low bits of a first sum may show only in its carry. The first change of the result gives them away.
    blind_ = static_cast<unsigned>(std::clamp(std::countr_zero(varies) - left_, 0, static_cast<int>(words_.width) - 1));
    const Word start = subject_.at(0).y;
    edge_ = subject_.first_where(0, words_.power(blind_), [&](Subject::Point point) { return point.y != start; });
    for (const Word x : {Word{0}, edge_ - 1, edge_}) points_.push_back(subject_.at(x));
    for (term::Random random(0); points_.size() < kPoints;) points_.push_back(subject_.at(words_.cut(random.next())));
    for (unsigned bit = 0; bit < words_.width; ++bit) {
      for (const Subject::Point& point : std::span(points_).last(kPoints)) {
        xs_[bit] = (xs_[bit] << 1) | (point.x >> bit & 1);
        ys_[bit] = (ys_[bit] << 1) | (point.y >> bit & 1);
      }
    }
  }

  void try_all(Series& series, size_t length) {
    const bool lacks_shift = left_ != 0 && std::ranges::none_of(series, is_shift, &Step::verb);
    if (series.size() == length) {
      if (!lacks_shift) solve(series);
      return;
    }
    const auto then = [&](Verb verb, Word constant) {
      if (!series.empty() && series.back().verb == verb) return;
      series.push_back({.verb = verb, .constant = constant});
      try_all(series, length);
      series.pop_back();
    };
    for (const Verb verb : kVerbs) then(verb, 0);
    if (lacks_shift && left_ > 0) then(Verb::Multiply, words_.power(static_cast<unsigned>(left_)));
    if (lacks_shift && left_ < 0) {
      for (const Verb verb : {Verb::ShiftRight, Verb::ShiftSigned}) then(verb, static_cast<Word>(-left_));
    }
  }

  /// Takes a partial solution over one bit of the result, which may lie below the word. `choices` has a bit for each
  /// step's constant. Says whether the result is right there.
  bool advance(const Series& series, int bit, unsigned choices, Partial& partial) const {
    const auto is_inside = [&](int position) { return position >= 0 && std::cmp_less(position, words_.width); };
    int position = bit - left_;
    Slice value = is_inside(position) ? xs_[position] : 0;
    for (size_t i = 0; i < series.size(); ++i) {
      const Verb verb = series[i].verb;
      const bool is_set = (choices >> i & 1) != 0;
      if (is_shift(verb)) {
        if (!is_inside(position)) value = verb == Verb::ShiftSigned ? partial.last : 0;
        partial.last = verb == Verb::ShiftSigned ? value : 0;
        position = bit;
      }
      if (is_shift(verb) || !is_inside(position)) {
        if (is_set) return false;
        continue;
      }
      if (i == 0 && std::cmp_less(position, blind_) && (verb == Verb::Add || verb == Verb::SubtractFrom) &&
          is_set != (((verb == Verb::Add ? -edge_ : edge_ - 1) >> position & 1) != 0))
        return false;
      partial.constants[i] |= Word{is_set} << position;
      value = through(verb, value, is_set ? ~Slice{0} : 0, partial.carries[i]);
    }
    return bit < 0 || (subject_.demanded >> bit & 1) == 0 || value == ys_[bit];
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

  /// Partial solutions with the same carries have the same future, so one of each is enough.
  void solve(Series series) {
    constexpr size_t kMostPartials = 12;
    constexpr uint64_t kWorkPerChoice = 12;
    std::vector<Partial> partials(1);
    std::vector<Partial> next;
    for (int bit = std::min(left_, 0); std::cmp_less(bit, words_.width) && !partials.empty(); ++bit) {
      next.clear();
      for (const Partial& before : partials) {
        for (unsigned choices = 0; choices < 1U << series.size() && next.size() < kMostPartials; ++choices) {
          meter_.work += kWorkPerChoice;
          Partial partial = before;
          const auto is_alike = [&](const Partial& other) {
            return other.carries == partial.carries && other.last == partial.last;
          };
          if (advance(series, bit, choices, partial) && std::ranges::none_of(next, is_alike)) next.push_back(partial);
        }
      }
      std::swap(partials, next);
    }
    for (const Partial& partial : partials) {
      for (size_t i = 0; i < series.size(); ++i) {
        if (!is_shift(series[i].verb)) series[i].constant = partial.constants[i];
      }
      if (!fits(series)) continue;
      if (!has_idle_step(series)) found_.push_back(series);
      return;
    }
  }

  bool has_idle_step(const Series& series) const {
    for (size_t i = 0; i < series.size(); ++i) {
      Series shorter = series;
      shorter.erase(shorter.begin() + static_cast<ptrdiff_t>(i));
      if (fits(shorter)) return true;
    }
    return false;
  }

  const Subject& subject_;
  const Words& words_;
  Meter& meter_;
  int left_ = 0;        ///< The shift, which is negative if it is to the right.
  unsigned blind_ = 0;  ///< The low bits of the input that reach the result only by a carry.
  Word edge_ = 0;       ///< The least input at which they do.
  std::vector<Subject::Point> points_;
  std::array<Slice, lanes::kLaneBits> xs_{};
  std::array<Slice, lanes::kLaneBits> ys_{};
  std::vector<Series> found_;
};

/// Makes a series, with the bits of each constant that do not matter set as suits the machine.
Value make(Maker& maker, Value value, Series series, const Fitter& fitter, Meter& meter) {
  constexpr uint64_t kWorkPerStep = 12'000;
  for (Step& step : series) {
    meter.work += kWorkPerStep;
    const Word found = step.constant;
    Word matters = is_shift(step.verb) ? maker.words.all : 0;
    for (Word bit = maker.words.sign; bit != 0 && !is_shift(step.verb); bit >>= 1) {
      step.constant = found ^ bit;
      if (!fitter.fits(series)) matters |= bit;
    }
    std::vector<Word> choices = fillings(maker.words, found, matters);
    choices.push_back(found);
    std::pair<Value, Word> best(nullptr, found);
    for (const Word choice : choices) {
      step.constant = choice;
      const Value made = fitter.fits(series) ? maker.apply(step.verb, value, choice) : nullptr;
      if (price_of(made) < price_of(best.first)) best = {made, choice};
    }
    std::tie(value, step.constant) = best;
  }
  return value;
}

}  // namespace

Plan as_series(const Subject& subject, Meter& meter) {
  const auto fitter = std::make_shared<Fitter>(subject, meter);
  const std::vector<Series> found = fitter->run();
  if (found.empty()) return {};
  return [fitter, found, &meter](Maker& maker, const Values& variables) {
    Values values;
    Price best = kPriceless;
    for (const Series& series : found) {
      if (meter.is_spent() || series.size() * kUnit > best) break;
      values.push_back(make(maker, variables[0], series, *fitter, meter));
      best = std::min(best, price_of(values.back()));
    }
    return values;
  };
}

}  // namespace whittle::search::derivation

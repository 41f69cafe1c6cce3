#include "search/constants/repertoire.hpp"

#include "isa/encoding.hpp"
#include "support/text.hpp"
#include "term/random.hpp"
#include "term/tape.hpp"

namespace whittle::search::derivation {
namespace {

/// An operation with more immediates than this is not indexed by fingerprint.
constexpr size_t kFewImmediates = 1024;
/// The immediates of short forms are sought this many steps to either side of zero.
constexpr Word kShortReach = 128;

}  // namespace

/// Runs a move on test inputs to find which verbs it implements.
class Repertoire::Prober {
 public:
  Prober(const Move& move, const Repertoire& repertoire)
      : move_(move), repertoire_(repertoire), words_(repertoire.words), result_(tape_.add(move.result)) {
    for (size_t i = 0; i < kMostArguments; ++i) arguments_[i] = tape_.add(Move::argument(i, words_.width));
    for (const Term& immediate : immediates_of(*move.operation)) immediates_.push_back(tape_.add(immediate));
  }

  void choose(const Immediates& immediates) {
    for (size_t i = 0; i < immediates_.size(); ++i) tape_[immediates_[i]] = immediates[i];
  }

  Word operator()(const Arguments& arguments) {
    for (size_t i = 0; i < kMostArguments; ++i) tape_[arguments_[i]] = arguments[i];
    tape_.run();
    return tape_[result_];
  }

  /// The verbs that the move does to its one argument, with each of these immediates.
  std::vector<Verb> verbs_with(const std::vector<Immediates>& samples) {
    std::vector<Verb> verbs;
    for (size_t i = 0; i < kVerbsWithImmediates && move_.arguments < 2; ++i) {
      const auto verb = static_cast<Verb>(i);
      const auto does_it = [&](const Immediates& immediates) {
        choose(immediates);
        return does(verb);
      };
      if ((verb == Verb::Set) == (move_.arguments == 0) && std::ranges::all_of(samples, does_it)) verbs.push_back(verb);
    }
    return verbs;
  }

  /// The verb's immediate, if the move does that verb.
  Word presumed(Verb verb) {
    const auto at = [&](Word a) { return (*this)({a}); };
    switch (verb) {
      case Verb::And: return at(words_.all);
      case Verb::Multiply: return at(1);
      case Verb::ShiftRight:
      case Verb::ShiftSigned:
      case Verb::Rotate: return words_.width - 1 - static_cast<Word>(std::countr_zero(at(words_.sign) | words_.sign));
      case Verb::Below:
      case Verb::BelowMask: return threshold(0);
      case Verb::Less: return threshold(words_.sign);
      default: return at(0);
    }
  }

 private:
  bool does(Verb verb) {
    if (is_comparison(verb) && words_.magnitude((*this)(repertoire_.probes_[0])) > 1) return false;
    const Word immediate = presumed(verb);
    const auto agrees = [&](const Arguments& at) { return (*this)(at) == words_.compute(verb, at[0], immediate); };
    return std::ranges::all_of(repertoire_.probes_, agrees) && agrees({immediate}) &&
           agrees({words_.cut(immediate - 1)});
  }

  /// The first argument from `least` on that gives zero.
  Word threshold(Word least) {
    Word count = 0;
    for (Word bit = words_.sign; bit != 0; bit >>= 1) {
      if ((*this)({words_.cut(least + (count | bit) - 1)}) != 0) count |= bit;
    }
    return words_.cut(least + count);
  }

  const Move& move_;
  const Repertoire& repertoire_;
  const Words& words_;
  term::Tape tape_;
  term::Tape::Slot result_;
  std::array<term::Tape::Slot, kMostArguments> arguments_{};
  std::vector<term::Tape::Slot> immediates_;
};

Repertoire::Repertoire(const Vocabulary& vocabulary, const sim::Model& model, sim::Goal goal, Kind kind, bool has_zero)
    : words(vocabulary.isa().word),
      cost_table(model, vocabulary.isa(), goal, kind),
      moves_(moves_of(vocabulary, kind, has_zero)) {
  term::Random random(0);
  for (Arguments& probe : probes_) std::ranges::generate(probe, [&] { return words.cut(random.next()) | 2; });
  // Signs in all combinations, equal and small arguments, and ones that a comparison with an immediate tells apart.
  for (size_t i = 0; i < 4; ++i) {
    for (const size_t side : {0, 1}) probes_[i][side] = (probes_[i][side] >> 1) | ((i >> side & 1) * words.sign);
  }
  probes_[4][1] = probes_[4][0];
  probes_[5][1] = 3;
  probes_[6][0] = 0;
  probes_[7][0] = words.all;
  probes_[8][0] = 1;

  for (const Move& move : moves_) file(move);
  for (const auto& [factors, choice] : by_factors_)
    sums.push_back({.first = factors.first, .second = factors.second, .choice = choice});
  for (const Verb verb : {Verb::Multiply, Verb::ShiftRight, Verb::ShiftSigned, Verb::Rotate}) {
    const std::map<Word, Choice> in_order(entry_for(verb).listed.begin(), entry_for(verb).listed.end());
    for (const auto& [immediate, choice] : in_order) {
      if (immediate > (verb == Verb::Multiply ? 1U : 0U))
        scalings.push_back({.verb = verb, .immediate = immediate, .choice = choice});
    }
  }
  for (const auto& [constant, choice] : entry_for(Verb::Set).listed) listed_constants.push_back(constant);
  std::ranges::sort(listed_constants);
  for (const Verb verb : {Verb::Add, Verb::And, Verb::Or, Verb::Xor}) find_windows(verb);
}

void Repertoire::keep_cheaper(Choice& kept, const Choice& choice) {
  if (choice.price < kept.price) kept = choice;
  least_price = std::min(least_price, choice.price);
}

void Repertoire::file(const Move& move) {
  Prober prober(move, *this);
  if (file_range(move, prober)) return;
  const std::vector<Immediates> listed = list_immediates(*move.operation);
  const auto choice = [&](const Immediates& immediates) {
    prober.choose(immediates);
    return Choice{.move = &move, .immediates = immediates, .price = cost_table.price(move, immediates)};
  };
  if (listed.size() <= kFewImmediates) {
    for (const Immediates& immediates : listed) file_choice(prober, choice(immediates));
    return;
  }
  constexpr std::array kSenses{Window::Sense::Plain, Window::Sense::Inverted, Window::Sense::Negated};
  const std::vector<Immediates> samples{listed[listed.size() / 3], listed[(listed.size() / 2) + 1], listed.back()};
  for (const Verb verb : prober.verbs_with(samples)) {
    // The verb's constant is mostly the immediate itself, or its complement or negation. That saves thousands of
    // probes.
    const auto* const sense = std::ranges::find_if(kSenses, [&](Window::Sense any) {
      return std::ranges::all_of(samples, [&](const Immediates& sample) {
        prober.choose(sample);
        return move.operation->immediates.size() == 1 && prober.presumed(verb) == turned(any, sample[0]);
      });
    });
    entry_for(verb).listed.reserve(listed.size());
    for (const Immediates& immediates : listed) {
      const Choice chosen = choice(immediates);
      keep_cheaper(
          entry_for(verb).listed[sense == kSenses.end() ? prober.presumed(verb) : turned(*sense, immediates[0])],
          chosen);
    }
  }
}

bool Repertoire::file_range(const Move& move, Prober& prober) {
  constexpr int kWidestListed = 6;
  const Operation& operation = *move.operation;
  if (operation.immediates.size() != 1 || operation.form->operands[operation.immediates[0]].is_derived) return false;
  const auto mask = isa::encoded_bits(*operation.form, operation.immediates[0]);
  if (std::popcount(mask) <= kWidestListed) return false;
  const Word step = mask & -mask;
  const Word half = std::bit_floor(mask);
  const Price price = cost_table.price(move);
  // Each half of the field is a range of its own, so that it does not matter whether the field is signed.
  for (const Verb verb : prober.verbs_with({{step}, {half - step}, {half + step}, {mask - step}})) {
    const auto at = [&](Word immediate) {
      prober.choose({immediate});
      return prober.presumed(verb);
    };
    for (const Word start : {Word{0}, half}) {
      const Word last = start + half - step;
      const Word slope = words.cut(at(start + step) - at(start));
      const Word count = half / step;
      if (!std::has_single_bit(words.magnitude(slope)) || at(last) != words.cut(at(start) + (slope * (count - 1))))
        continue;
      least_price = std::min(least_price, price);
      const Word first = words.is_negative(slope) ? last : start;
      entry_for(verb).ranges.push_back({.first = {.move = &move, .immediates = {first}, .price = price},
                                        .lowest = at(first),
                                        .scale = static_cast<unsigned>(std::countr_zero(slope)),
                                        .count = count,
                                        .step = first == start ? step : -step});
    }
    for (Word i = -kShortReach; i != kShortReach && !operation.short_forms.empty(); ++i) {
      const Immediates near{(i * step) & mask};
      const Choice choice{.move = &move, .immediates = near, .price = cost_table.price(move, near)};
      if (choice.price < price) keep_cheaper(entry_for(verb).listed[at(near[0])], choice);
    }
  }
  return true;
}

void Repertoire::file_choice(Prober& prober, const Choice& choice) {
  const Fingerprint print = fingerprint_of(std::ref(prober));
  keep_cheaper(by_fingerprint_[print], choice);
  if (choice.move->arguments == 2) {
    const Word first = prober({1, 0});
    const Word second = prober({0, 1});
    const auto sum = [&](const Arguments& at) { return words.cut((first * at[0]) + (second * at[1])); };
    if (first != 0 && second != 0 && print == fingerprint_of(sum)) keep_cheaper(by_factors_[{first, second}], choice);
  } else if (choice.move->arguments < 2) {
    const std::vector<Verb> verbs = prober.verbs_with({choice.immediates});
    for (const Verb verb : verbs) keep_cheaper(entry_for(verb).listed[prober.presumed(verb)], choice);
    if (verbs.empty() && choice.move->operation->immediates.empty()) others.push_back(choice);
  }
}

Choice Repertoire::find(Verb verb, Word immediate) const {
  if (static_cast<size_t>(verb) >= kVerbsWithImmediates) return {};
  const VerbEntry& own = entry_for(verb);
  const auto listed = own.listed.find(immediate);
  Choice best = listed == own.listed.end() ? Choice() : listed->second;
  for (const Range& range : own.ranges) {
    const Word offset = words.cut(immediate - range.lowest);
    const Word index = offset >> range.scale;
    if (index >= range.count || index << range.scale != offset || range.first.price >= best.price) continue;
    best = range.first;
    best.immediates[0] += index * range.step;
  }
  return best;
}

Choice Repertoire::sign_extending(const Choice& choice) const {
  if (!choice || !words.has_halves()) return {};
  return sign_extending_.get({choice.move, choice.immediates}, [&] {
    Prober whole(*choice.move, *this);
    whole.choose(choice.immediates);
    const Fingerprint wanted = fingerprint_of([&](const Arguments& at) { return words.extended(whole(at), kHalf); });
    Choice best;
    for (const Move& move : moves_) {
      if (!move.result.is_sign_extended(kHalf) || move.arguments != choice.move->arguments ||
          move.operation->immediates.size() != choice.move->operation->immediates.size() ||
          !variant_with(*move.operation, choice.immediates))
        continue;
      Prober half(move, *this);
      half.choose(choice.immediates);
      const Price price = cost_table.price(move, choice.immediates);
      if (price < best.price && fingerprint_of(std::ref(half)) == wanted)
        best = {.move = &move, .immediates = choice.immediates, .price = price};
    }
    return best;
  });
}

Word Repertoire::turned(Window::Sense sense, Word value) const {
  if (sense == Window::Sense::Plain) return value;
  return sense == Window::Sense::Negated ? words.negated(value) : words.inverted(value);
}

void Repertoire::find_windows(Verb verb) {
  using enum Window::Sense;
  for (const Window::Sense sense : {Plain, verb == Verb::Add ? Negated : Inverted}) {
    std::vector<Word> masks;
    for (unsigned low = 0; low < words.width; ++low) {
      Word mask = 0;
      for (unsigned size = 0; size < words.width; ++size) {
        const Word bit = words.power((low + size) % words.width);
        // The window's two end bits alone must be encodable too, to rule out moves that take only runs of ones.
        if (!find(verb, turned(sense, mask | bit)) || !find(verb, turned(sense, words.power(low) | bit))) break;
        mask |= bit;
      }
      if (mask != 0) masks.push_back(mask);
    }
    for (const Word mask : masks) {
      const auto is_wider = [&](Word other) { return other != mask && (mask & ~other) == 0; };
      if (std::ranges::none_of(masks, is_wider)) entry_for(verb).windows.push_back({.sense = sense, .mask = mask});
    }
  }
}

Term Repertoire::is_immediate(Verb verb, const Term& value) const {
  Term any = term::truth(false);
  for (const auto& [sense, mask] : entry_for(verb).windows) {
    Term bits = sense == Window::Sense::Negated ? -value : value;
    if (sense == Window::Sense::Inverted) bits = ~value;
    any = any | term::eq(bits & term::like(value, ~mask), 0);
  }
  return any;
}

void Repertoire::pieces(Verb verb, Word whole, std::vector<Word>& found) const {
  found.clear();
  for (const auto& [sense, mask] : entry_for(verb).windows) {
    if (const Word bits = turned(sense, whole) & mask) found.push_back(turned(sense, bits));
    // For a negative addend, also try the piece that leaves ones in this window instead of zeros.
    const Word to_ones = verb == Verb::Add && words.is_negative(whole) ? turned(sense, words.cut(whole + 1)) & mask : 0;
    if (to_ones != 0 && to_ones != (turned(sense, whole) & mask)) found.push_back(turned(sense, to_ones));
  }
  for (const Range& range : entry_for(verb).ranges) {
    if (verb == Verb::Add)
      found.insert(found.end(), {range.lowest, words.cut(range.lowest + ((range.count - 1) << range.scale))});
  }
  // The lowest and the highest run of bits that a mask clears, for moves that clear fields.
  if (const Word cleared = words.inverted(whole); verb == Verb::And && cleared != 0) {
    found.push_back(words.inverted(cleared & ~(cleared + (cleared & -cleared))));
    found.push_back(whole | words.cut(term::ones(static_cast<unsigned>(std::bit_width(whole)))));
  }
}

}  // namespace whittle::search::derivation

// Building a constant, and applying one that no immediate holds.

#include "search/constants/descent.hpp"
#include "search/constants/maker.hpp"
#include "support/budgets.hpp"
#include "term/walk.hpp"

namespace whittle::search::derivation {
namespace {

/// Estimates how hard a constant is to build. It is easy if its bits lie close together, near the low end, and in few
/// runs.
unsigned roughness(const Words& words, Word value) {
  if (value == 0) return 0;
  const auto top = static_cast<unsigned>(std::bit_width(words.is_negative(value) ? words.inverted(value) : value));
  const unsigned span = top - std::min(top, static_cast<unsigned>(std::countr_zero(value)));
  return (3 * span) + top + static_cast<unsigned>(std::popcount(words.cut(value ^ (value << 1))));
}

/// Visits words that a multiplication, shift or rotation by `immediate` turns into `value`. The bits that the operation
/// drops are tried as all clear and as all set.
template <typename Visit>
void each_source(const Words& words, Verb verb, Word immediate, Word value, Visit visit) {
  std::array<Word, 2> sources{};
  if (verb == Verb::Multiply) {
    if (std::countr_zero(value) < std::countr_zero(immediate)) return;
    const Factor factor(immediate);
    const Word kept = words.all >> factor.twos;
    sources = {words.quotient(value, factor) & kept, words.quotient(value, factor) | words.inverted(kept)};
  } else if (verb == Verb::Rotate) {
    sources.fill(words.compute(verb, value, words.width - immediate));
  } else {
    sources = {words.cut(value << immediate), words.inverted(~value << immediate)};
    if (words.compute(verb, sources[0], immediate) != value) return;
  }
  visit(sources[0]);
  if (sources[1] != sources[0]) visit(sources[1]);
}

bool can_split(Verb verb) { return verb == Verb::Add || verb == Verb::And || verb == Verb::Or || verb == Verb::Xor; }

}  // namespace

/// Visits each `rest` that an immediate of `verb` turns into `whole`, with that choice.
template <typename Visit>
void Maker::each_piece(Verb verb, Word whole, Visit visit) {
  repertoire_.pieces(verb, whole, pieces_);
  for (const Word piece : pieces_) {
    Word rest = verb == Verb::Add ? words.cut(whole - piece) : whole ^ piece;
    if (verb == Verb::And) rest = whole | words.inverted(piece);
    if (rest == whole || words.compute(verb, rest, piece) != whole) continue;
    if (const Choice choice = repertoire_.find(verb, piece)) visit(rest, choice, choice.price);
  }
}

template <typename Visit>
void Maker::each_earlier_constant(Word value, Visit visit) {
  const auto by = [&](const Choice& choice) {
    return [&visit, choice](Word earlier) {
      if (choice) visit(earlier, choice, choice.price);
    };
  };
  for (const Verb verb : {Verb::Add, Verb::Or, Verb::And, Verb::Xor}) {
    each_piece(verb, value, visit);
    for (const auto& [known, unused] : known_) {
      const Word immediate = verb == Verb::Add ? words.cut(value - known) : value ^ (verb == Verb::Xor ? known : 0);
      if (words.compute(verb, known, immediate) == value) by(repertoire_.find(verb, immediate))(known);
    }
  }
  if (words.has_halves()) each_earlier_half(value, visit);
  by(repertoire_.find(Verb::Xor, words.all))(words.inverted(value));
  for (const auto& [verb, immediate, choice] : repertoire_.scalings)
    each_source(words, verb, immediate, value, by(choice));
  // Guess the input of each other unary move: a byte swap is its own inverse, and a move that extends or replicates
  // reads only the low bits.
  for (const Choice& choice : repertoire_.others) {
    meter_.work += budgets::price::kConstantMove;
    const auto run = [&](Word a) {
      return words.cut(term::evaluate(choice.move->result, [&](const Term&) { return a; }));
    };
    for (const Word earlier : {run(value), value & (words.all >> (words.width / 2)),
                               words.extended(value, words.width / 2), value & UINT8_MAX}) {
      if (earlier != value && run(earlier) == value) by(choice)(earlier);
    }
  }
}

/// The same for moves that read only the low half of a word.
template <typename Visit>
void Maker::each_earlier_half(Word value, Visit visit) {
  // A sum of halves wraps round: 0x7ffff900 is 0xffffffff80000000 less 0x700.
  each_piece(Verb::Add, value, [&](Word rest, const Choice& choice, Price) {
    if (value != words.extended(value, kHalf) || rest == words.extended(rest, kHalf)) return;
    if (const Choice half = repertoire_.sign_extending(choice)) visit(words.extended(rest, kHalf), half, half.price);
  });
  // A half is zero-extended and shifted. Its top bit is set, or a plain shift would do.
  const auto top = static_cast<unsigned>(std::bit_width(value));
  if (top <= kHalf || std::cmp_less(std::countr_zero(value), top - kHalf)) return;
  const Choice choice =
      repertoire_.find([&](const Arguments& at) { return (at[0] & term::ones(kHalf)) << (top - kHalf); });
  if (choice) visit(words.extended(value >> (top - kHalf), kHalf), choice, choice.price);
}

Value Maker::constant(Word value, Price bound) {
  if (const Value at_hand = known(value)) return at_hand;
  auto [made, tried] = constants_[value];
  if (made != nullptr || bound <= tried || (known_.empty() && !repertoire_.can_set())) return made;
  made = in_steps(value, bound);
  if (words.has_halves() && value != words.extended(value, kHalf))
    made = cheaper(made, from_halves(value, std::min(bound, price_of(made))));
  constants_[value] = {made, bound};
  return made;
}

/// Builds a constant by moves that each read only the one before.
Value Maker::in_steps(Word value, Price bound) {
  Value made = nullptr;
  // The beam search below splits a constant into disjoint bit fields, so first try sums of two immediates that overlap.
  if (!repertoire_.find(Verb::Set, value)) {
    meter_.work += budgets::price::kConstantSum * repertoire_.listed_constants.size();
    for (const Word first : repertoire_.listed_constants) {
      const Choice second = repertoire_.find(Verb::Add, words.cut(value - first));
      if (!second || second.price + repertoire_.find(Verb::Set, first).price >= bound) continue;
      made = node(second, {node(repertoire_.find(Verb::Set, first), {})});
      bound = price_of(made);
    }
  }
  const auto path = descend<Choice>(
      value, bound, repertoire_.least_price, meter_, [&](Word any, auto visit) { each_earlier_constant(any, visit); },
      [&](Word any) { return known_.contains(any) ? 0 : repertoire_.find(Verb::Set, any).price; },
      [&](Word any) { return roughness(words, any); });
  if (!path) return made;
  made = known_.contains(path->foot) ? known(path->foot) : node(repertoire_.find(Verb::Set, path->foot), {});
  for (const Choice& link : path->links) made = node(link, {made});
  return made;
}

Value Maker::in_pieces(Verb verb, Value a, Word whole, Price bound) {
  // Past this many, building the constant is cheaper on any machine whose immediates are of some use.
  constexpr Price kMostPieces = 4;
  if (a == nullptr || (whole == 0 && verb == Verb::Add)) return a;
  const auto path = descend<Choice>(
      whole, std::min(bound, (kMostPieces + 1) * repertoire_.least_price), repertoire_.least_price, meter_,
      [&](Word any, auto visit) { each_piece(verb, any, visit); },
      [&](Word any) { return repertoire_.find(verb, any).price; },
      [&](Word any) { return roughness(words, verb == Verb::And ? words.inverted(any) : any); });
  if (!path) return nullptr;
  Value value = with_immediate(verb, a, path->foot);
  for (const Choice& link : path->links) value = node(link, {value});
  return value;
}

/// Applies `verb` with the constant in a register. If an instruction can shift or invert its operand, as in a + (b <<
/// 4), building the unshifted or inverted constant may be cheaper.
Value Maker::through_register(Verb verb, Value a, Word operand, Price bound) {
  const Price step = repertoire_.least_price;
  if (bound <= step || !repertoire_.find(verb)) return nullptr;
  Value best = combine(verb, a, constant(operand, bound - step));
  if (is_comparison(verb)) return best;
  const auto consider = [&](Verb inner, Word immediate, Word source) {
    const Choice choice = repertoire_.find(
        [&](const Arguments& at) { return words.compute(verb, at[0], words.compute(inner, at[1], immediate)); });
    const Price most = std::min(bound, bound_for(best, a));
    if (!choice || choice.price >= most) return;
    // There may be very many scalings, so search for the source only for an inversion or a small factor. For the
    // others, one move must load it.
    const bool is_small = inner == Verb::Xor || (inner == Verb::Multiply && words.magnitude(immediate) <= 8);
    const Value built =
        is_small ? constant(source, most - choice.price) : node(repertoire_.find(Verb::Set, source), {});
    best = cheaper(best, node(choice, {a, cheaper(built, known(source))}));
  };
  consider(Verb::Xor, words.all, words.inverted(operand));
  for (const Repertoire::Action& scaling : repertoire_.scalings) {
    each_source(words, scaling.verb, scaling.immediate, operand,
                [&](Word source) { consider(scaling.verb, scaling.immediate, source); });
  }
  return best;
}

/// Computes `a & mask` by shifting bits out: on 32 bits, x & 0xffff is (x << 16) >> 16. If `a` is itself a shift, that
/// shift is folded in.
Value Maker::by_shifts(Value a, Word mask) {
  int left = 0;
  if (const std::optional<Meaning>& last = a->meaning; last && last->b == nullptr) {
    if (last->verb == Verb::ShiftRight) left = -static_cast<int>(last->immediate);
    if (last->verb == Verb::Multiply && std::has_single_bit(last->immediate)) left = std::countr_zero(last->immediate);
    if (left != 0) mask &= words.compute(last->verb, words.all, last->immediate);
    if (left != 0) a = last->a;
  }
  if (mask == 0) return nullptr;
  const int low = std::countr_zero(mask);
  const int high = static_cast<int>(words.width) - static_cast<int>(std::bit_width(mask));
  const auto shifted = [&](Value value, int by) {
    return by < 0 ? with_immediate(Verb::ShiftRight, value, static_cast<Word>(-by))
                  : with_immediate(Verb::Multiply, value, words.power(static_cast<unsigned>(by)));
  };
  const auto masked = [&](Value value, Word wanted, Word possible) {
    if (wanted == possible) return value;
    return cheaper(with_immediate(Verb::And, value, wanted),
                   with_immediate(Verb::And, value, wanted | (words.all ^ possible)));
  };
  const Word from_low = words.cut(words.all << low);
  const Word up_to_high = words.all >> high;
  Value best = shifted(masked(shifted(a, left - low), mask >> low, words.all >> low), low);
  best = cheaper(best, masked(shifted(shifted(a, left - low), low), mask, from_low));
  best = cheaper(best, masked(shifted(shifted(a, left + high), -high), mask,
                              up_to_high & words.cut(words.all << std::max(left, 0))));
  if (mask == (from_low & up_to_high))
    best = cheaper(best, shifted(shifted(shifted(a, left + high), -high - low), low));
  return best;
}

Value Maker::apply(Verb verb, Value a, Word constant) {
  if (a == nullptr) return nullptr;
  Value best = with_immediate(verb, a, constant);
  const auto bound = [&] { return bound_for(best, a); };
  if (verb == Verb::And) best = cheaper(best, by_shifts(a, constant));
  if (can_split(verb)) best = cheaper(best, in_pieces(verb, a, constant, bound()));
  if (verb == Verb::Xor && bound() > 2 * repertoire_.least_price)
    best = cheaper(best, with_immediate(verb, in_pieces(verb, a, words.inverted(constant), bound()), words.all));
  if (verb == Verb::SubtractFrom && bound() > repertoire_.least_price) {
    for (const Word first : {Word{0}, words.all})
      best = cheaper(best, in_pieces(Verb::Add, with_immediate(verb, a, first), words.cut(constant - first), bound()));
    repertoire_.pieces(Verb::Add, constant, pieces_);
    for (const Word first : std::vector(pieces_))
      best = cheaper(best, in_pieces(Verb::Add, with_immediate(verb, a, first), words.cut(constant - first), bound()));
  }
  return cheaper(best, through_register(verb, a, constant, bound()));
}

}  // namespace whittle::search::derivation

// Highway compiles this file once for each instruction set that the processor might have.

#include "lanes/kernels.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "lanes/kernels.cpp"
#include <hwy/foreach_target.h>
// This must follow foreach_target.h.
#include <hwy/highway.h>

#include "term/random.hpp"

HWY_BEFORE_NAMESPACE();
namespace whittle::lanes::inline WHITTLE_LANES::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;
using Tag = hn::CappedTag<Lane, kLanes>;
using Vector = hn::Vec<Tag>;
constexpr Tag kTag;
constexpr hn::RebindToSigned<Tag> kSigned;
using HashTag = hn::CappedTag<Hash, kLanes>;
using Hashes = hn::Vec<HashTag>;
constexpr HashTag kHashTag;
constexpr bool kIsWide = kLaneBits > kHashBits;

HWY_INLINE Vector load(const Row& row, size_t lane) { return hn::Load(kTag, row.lane.data() + lane); }
HWY_INLINE Vector all(Lane word) { return hn::Set(kTag, word); }
HWY_INLINE Vector as_number(hn::Mask<Tag> mask) { return hn::IfThenElseZero(mask, all(1)); }
HWY_INLINE bool is_zero(Vector v) { return hn::AllTrue(kTag, hn::Eq(v, hn::Zero(kTag))); }

/// Highway has no portable form of these, but the compiler vectorises most of their loops.
constexpr bool is_by_loop(Code code) {
  return code == Code::MulHigh || code == Code::Div || (kIsWide && (code == Code::Mul || code == Code::Clz));
}

template <Code Kind, typename AnyVector>
HWY_INLINE AnyVector compute(AnyVector a, AnyVector b, AnyVector c) {
  const Vector amount = hn::And(b, all(kLaneBits - 1));
  if constexpr (Kind == Code::Add) return hn::Add(a, b);
  if constexpr (Kind == Code::Sub) return hn::Sub(a, b);
  if constexpr (Kind == Code::And) return hn::And(a, b);
  if constexpr (Kind == Code::Or) return hn::Or(a, b);
  if constexpr (Kind == Code::Xor) return hn::Xor(a, b);
  if constexpr (Kind == Code::AndNot) return hn::AndNot(b, a);
  if constexpr (Kind == Code::Mul) return hn::Mul(a, b);
  if constexpr (Kind == Code::Shl) return hn::Shl(a, amount);
  if constexpr (Kind == Code::Shr) return hn::Shr(a, amount);
  if constexpr (Kind == Code::Sar)
    return hn::BitCast(kTag, hn::Shr(hn::BitCast(kSigned, a), hn::BitCast(kSigned, amount)));
  if constexpr (Kind == Code::Eq) return as_number(hn::Eq(a, b));
  if constexpr (Kind == Code::Ult) return as_number(hn::Lt(a, b));
  if constexpr (Kind == Code::Slt)
    return as_number(hn::RebindMask(kTag, hn::Lt(hn::BitCast(kSigned, a), hn::BitCast(kSigned, b))));
  if constexpr (Kind == Code::Select) return hn::IfThenElse(hn::Eq(a, hn::Zero(kTag)), c, b);
  if constexpr (Kind == Code::Extend) {
    // Without a shift to the right, which AVX2 has for signed lanes only at 32 bits.
    const Vector sign = all(Lane{1} << ((kLaneBits / 2) - 1));
    return hn::Sub(hn::Xor(hn::And(a, all(static_cast<Lane>(term::ones(kLaneBits / 2)))), sign), sign);
  }
  if constexpr (Kind == Code::Popcount) return hn::PopulationCount(a);
  if constexpr (Kind == Code::Clz) {
    // The exponent of a float tells the place of the top bit. With the next bit clear, it cannot round up.
    constexpr Lane kExponentOfTopBit = 127 + kLaneBits - 1;
    const auto lone = hn::BitCast(kSigned, hn::AndNot(hn::ShiftRight<1>(a), a));
    const Vector exponent = hn::ShiftRight<23>(hn::BitCast(kTag, hn::ConvertTo(hn::RebindToFloat<Tag>(), lone)));
    const Vector count = hn::Min(hn::Sub(all(kExponentOfTopBit), exponent), all(kLaneBits));
    return hn::AndNot(hn::BitCast(kTag, hn::BroadcastSignBit(lone)), count);
  }
  return a;
}

template <Code Kind>
HWY_INLINE Lane compute_lane(Lane a, Lane b) {
  using Product = std::conditional_t<kIsWide, term::DoubleBits, uint64_t>;
  if constexpr (Kind == Code::Mul) return a * b;
  if constexpr (Kind == Code::MulHigh) return static_cast<Lane>((Product{a} * b) >> kLaneBits);
  if constexpr (Kind == Code::Clz) return static_cast<Lane>(std::countl_zero(a));
  // A double holds the quotient of two 32-bit words closely enough to truncate.
  using Operand = std::conditional_t<kIsWide, Lane, double>;
  const auto by_zero = static_cast<Lane>(b == 0);
  return static_cast<Lane>(static_cast<Operand>(a) / static_cast<Operand>(b | by_zero)) | -by_zero;
}

template <Code Kind>
HWY_INLINE void compute_row(const Row& a, const Row& b, Lane* HWY_RESTRICT result) {
  for (size_t i = 0; i < kLanes; ++i) result[i] = compute_lane<Kind>(a.lane[i], b.lane[i]);
}

template <Code Kind>
HWY_INLINE void run(const Sweep& sweep, uint32_t count) {
  auto [a, b, c] = sweep.args;
  const auto [a_stride, b_stride, c_stride] = sweep.strides;
  for (Row *result = sweep.results, *const end = result + count; result != end; ++result) {
    if constexpr (is_by_loop(Kind)) {
      compute_row<Kind>(*a, *b, result->lane.data());
    } else {
      for (size_t i = 0; i < kLanes; i += hn::Lanes(kTag)) {
        hn::Store(compute<Kind>(load(*a, i), load(*b, i), load(*c, i)), kTag, result->lane.data() + i);
      }
    }
    a += a_stride;
    b += b_stride;
    c += c_stride;
  }
}

size_t find_match(Source rows, size_t first, size_t count, const Row& value, const Row& mask) {
  for (; first < count; ++first) {
    Vector wrong = hn::Zero(kTag);
    for (size_t i = 0; i < kLanes; i += hn::Lanes(kTag)) {
      wrong = hn::Or(wrong, hn::And(hn::Xor(load(rows[first], i), load(value, i)), load(mask, i)));
    }
    if (is_zero(wrong)) break;
  }
  return first;
}

size_t find_uniform(Source veto, Source values, Source masks, size_t first, size_t count) {
  for (; first < count; ++first) {
    const Row& value = values[first];
    const Row& mask = masks[first];
    Vector wrong = hn::Zero(kTag);
    for (size_t i = 0; i < kLanes; i += hn::Lanes(kTag)) {
      const Vector both = hn::And(load(mask, i), all(mask.lane[0]));
      wrong = hn::Or(hn::Or(wrong, load(veto[first], i)), hn::And(hn::Xor(load(value, i), all(value.lane[0])), both));
    }
    if (is_zero(wrong)) break;
  }
  return first;
}

template <typename AnyTag = Tag>
HWY_INLINE unsigned bits_of(hn::Mask<AnyTag> mask) {
  std::array<uint8_t, 8> bits{};
  hn::StoreMaskBits(AnyTag(), mask, bits.data());
  return bits[0] | (static_cast<unsigned>(bits[1]) << 8);
}

void compare_rows(const Row* rows, size_t count, const Row& value, const Row& mask, LaneSet* equal) {
  for (size_t row = 0; row < count; ++row) {
    unsigned lanes = 0;
    for (size_t i = 0; i < kLanes; i += hn::Lanes(kTag))
      lanes |= bits_of(hn::Eq(hn::And(load(rows[row], i), load(mask, i)), load(value, i))) << i;
    equal[row] = static_cast<LaneSet>(lanes);
  }
}

void compare_pairs(const Row* rows, size_t count, PairSet* differ) {
  using PairTag = hn::CappedTag<Lane, kPairs>;
  const PairTag tag;
  for (size_t row = 0; row < count; ++row) {
    const Lane* const first = rows[row].lane.data() + kFirstPair;
    unsigned pairs = 0;
    for (size_t i = 0; i < kPairs; i += hn::Lanes(tag))
      pairs |= bits_of<PairTag>(hn::Ne(hn::Load(tag, first + i), hn::Load(tag, first + kPairs + i))) << i;
    differ[row] = static_cast<PairSet>(pairs);
  }
}

bool any_lane_has(Source rows, size_t count, Lane value, Lane mask) {
  Vector least = all(1);
  for (size_t row = 0; row < count; ++row) {
    for (size_t i = 0; i < kLanes; i += hn::Lanes(kTag))
      least = hn::Min(least, hn::And(hn::Xor(load(rows[row], i), all(value)), all(mask)));
  }
  return !hn::AllFalse(kTag, hn::Eq(least, hn::Zero(kTag)));
}

LaneSet narrow_lanes(Source rows, Lane value, Lane mask, LaneSet* alive, size_t count) {
  unsigned any = 0;
  for (size_t row = 0; row < count; ++row) {
    unsigned lanes = 0;
    for (size_t i = 0; i < kLanes; i += hn::Lanes(kTag))
      lanes |= bits_of(hn::Eq(hn::And(load(rows[row], i), all(mask)), all(value))) << i;
    alive[row] &= static_cast<LaneSet>(lanes);
    any |= alive[row];
  }
  return static_cast<LaneSet>(any);
}

HWY_INLINE Hashes all_hashes(Hash hash) { return hn::Set(kHashTag, hash); }

/// Some of the 32-bit pieces of a row, of which a wide lane has two.
HWY_INLINE Hashes load_pieces(const Row& row, size_t first) {
  using Piece [[gnu::may_alias]] = Hash;
  return hn::Load(kHashTag, reinterpret_cast<const Piece*>(row.lane.data()) + first);
}

/// `KeySet::key_of` for the lanes from `first` on.
template <typename AnyTag>
HWY_INLINE Hashes load_keys(AnyTag tag, const Row& row, size_t first) {
  if constexpr (!kIsWide) {
    return load_pieces(row, first);
  } else if constexpr (hn::MaxLanes(AnyTag()) == 1) {
    return all_hashes(KeySet::key_of(row.lane[first]));
  } else {
    const Hashes low = load_pieces(row, 2 * first);
    const Hashes high = load_pieces(row, (2 * first) + hn::Lanes(tag));
    return hn::Add(ConcatEven(tag, high, low), hn::Mul(ConcatOdd(tag, high, low), all_hashes(KeySet::kHighFactor)));
  }
}

LaneSet narrow_to_keys(const Row* rows, const KeySet& keys, std::span<const Row> others, std::span<LaneSet> alive) {
  const Hash* const table = keys.table().data();
  const Hashes shift = all_hashes(keys.shift());
  unsigned any = 0;
  for (size_t row = 0; row < alive.size(); ++row) {
    if (alive[row] == 0) continue;
    unsigned lanes = 0;
    for (size_t i = 0; i < kLanes; i += hn::Lanes(kHashTag)) {
      const Hashes key = load_keys(kHashTag, rows[row], i);
      const auto index =
          hn::BitCast(hn::RebindToSigned<HashTag>(), hn::Shr(hn::Mul(key, all_hashes(KeySet::kIndexFactor)), shift));
      const Hashes signature =
          hn::Add(hn::Mul(key, all_hashes(KeySet::kSignatureFactor)), all_hashes(KeySet::kSignatureSeed));
      Hashes least = hn::AndNot(hn::GatherIndex(kHashTag, table, index), signature);
      for (const Row& other : others) least = hn::Min(least, hn::Xor(load_keys(kHashTag, other, i), key));
      lanes |= bits_of<HashTag>(hn::Eq(least, hn::Zero(kHashTag))) << i;
    }
    alive[row] &= static_cast<LaneSet>(lanes);
    any |= alive[row];
  }
  return static_cast<LaneSet>(any);
}

LaneSet narrow_to_agreeing(const Source* a, const Source* b, LaneSet* alive, size_t count) {
  unsigned any = 0;
  for (size_t row = 0; row < count; ++row) {
    if (alive[row] == 0) continue;
    unsigned lanes = 0;
    for (size_t i = 0; i < kLanes; i += hn::Lanes(kTag)) {
      const Vector vetoes = hn::Or(load(a[0][row], i), load(b[0][row], i));
      const Vector difference = hn::Xor(load(a[1][row], i), load(b[1][row], i));
      const Vector wrong = hn::Or(vetoes, hn::And(difference, hn::And(load(a[2][row], i), load(b[2][row], i))));
      lanes |= bits_of(hn::Eq(wrong, hn::Zero(kTag))) << i;
    }
    alive[row] &= static_cast<LaneSet>(lanes);
    any |= alive[row];
  }
  return static_cast<LaneSet>(any);
}

HWY_INLINE bool is_zero(const Row& row) {
  Vector any = hn::Zero(kTag);
  for (size_t i = 0; i < kLanes; i += hn::Lanes(kTag)) any = hn::Or(any, load(row, i));
  return is_zero(any);
}

HWY_INLINE bool is_shut(const Sweep& gate) {
  size_t row = 0;
  while (row < gate.count && !is_zero(gate.args[0][row])) ++row;
  return row == gate.count;
}

void run_sweeps(const Sweep* sweep, const Sweep* end, uint32_t most_rows) {
  using enum Code;
  for (; sweep != end; ++sweep) {
    const uint32_t count = std::min(sweep->count, most_rows);
    switch (sweep->code) {
      case Copy: run<Copy>(*sweep, count); break;
      case Add: run<Add>(*sweep, count); break;
      case Sub: run<Sub>(*sweep, count); break;
      case And: run<And>(*sweep, count); break;
      case Or: run<Or>(*sweep, count); break;
      case Xor: run<Xor>(*sweep, count); break;
      case AndNot: run<AndNot>(*sweep, count); break;
      case Shl: run<Shl>(*sweep, count); break;
      case Shr: run<Shr>(*sweep, count); break;
      case Sar: run<Sar>(*sweep, count); break;
      case Eq: run<Eq>(*sweep, count); break;
      case Ult: run<Ult>(*sweep, count); break;
      case Slt: run<Slt>(*sweep, count); break;
      case Select: run<Select>(*sweep, count); break;
      case Extend: run<Extend>(*sweep, count); break;
      case Popcount: run<Popcount>(*sweep, count); break;
      case Clz: run<Clz>(*sweep, count); break;
      case Mul: run<Mul>(*sweep, count); break;
      case MulHigh: run<MulHigh>(*sweep, count); break;
      case Div: run<Div>(*sweep, count); break;
      case Gate:
        if (is_shut(*sweep)) sweep += sweep->skip;
        break;
    }
  }
}

/// A vector whose lanes add up to the hash of a row.
HWY_INLINE Hashes hash_terms(const Row& row) {
  constexpr size_t kPieces = sizeof(Row) / sizeof(Hash);
  alignas(Row) static constexpr std::array<Hash, kPieces> kFactors = [] {
    std::array<Hash, kPieces> factors{};
    for (size_t i = 0; i < kPieces; ++i) factors[i] = static_cast<Hash>(term::mix(i)) | 1;
    return factors;
  }();
  Hashes sum = hn::Zero(kHashTag);
  for (size_t i = 0; i < kPieces; i += hn::Lanes(kHashTag)) {
    // Folding the halves together keeps values that differ only in their top bits apart.
    const Hashes v = load_pieces(row, i);
    sum = hn::Add(sum, hn::Mul(hn::Xor(v, hn::ShiftRight<15>(v)), hn::Load(kHashTag, kFactors.data() + i)));
  }
  return sum;
}

/// The hash terms of `Count` rows in one vector, each row's added up into its share of the lanes.
template <size_t Count, typename AnyTag>
HWY_INLINE Hashes hash_terms([[maybe_unused]] AnyTag tag, const Row* rows) {
  if constexpr (Count == 1) {
    return hash_terms(*rows);
  } else {
    const Hashes low = hash_terms<Count / 2>(tag, rows);
    const Hashes high = hash_terms<Count / 2>(tag, rows + (Count / 2));
    // Unqualified, so that argument-dependent lookup finds them: Highway's one-lane target lacks them.
    return hn::Add(ConcatEven(tag, high, low), ConcatOdd(tag, high, low));
  }
}

/// The sum wraps around. The two halves are added first because, on a whole AVX-512 vector, Highway's SumOfLanes uses
/// signed additions from GCC's headers, whose overflow is undefined.
template <typename AnyTag>
HWY_INLINE Hash sum_of_lanes([[maybe_unused]] AnyTag tag, Hashes v) {
  if constexpr (hn::MaxLanes(AnyTag()) == 1) {
    return hn::GetLane(v);
  } else {
    const hn::Half<AnyTag> half;
    return hn::GetLane(hn::SumOfLanes(half, hn::Add(LowerHalf(half, v), UpperHalf(half, v))));
  }
}

void hash_rows(const Row* rows, size_t count, Hash* hashes) {
  constexpr size_t kMost = hn::MaxLanes(kHashTag);
  size_t row = 0;
  for (; hn::Lanes(kHashTag) == kMost && row + kMost <= count; row += kMost)
    hn::StoreU(hash_terms<kMost>(kHashTag, rows + row), kHashTag, hashes + row);
  for (; row < count; ++row) hashes[row] = sum_of_lanes(kHashTag, hash_terms(rows[row]));
}

}  // namespace
}  // namespace whittle::lanes::inline WHITTLE_LANES::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace whittle::lanes::inline WHITTLE_LANES {

HWY_EXPORT(run_sweeps);
HWY_EXPORT(hash_rows);
HWY_EXPORT(compare_rows);
HWY_EXPORT(any_lane_has);
HWY_EXPORT(narrow_lanes);
HWY_EXPORT(narrow_to_keys);
HWY_EXPORT(narrow_to_agreeing);
HWY_EXPORT(compare_pairs);
HWY_EXPORT(find_match);
HWY_EXPORT(find_uniform);

void run_sweeps(std::span<const Sweep> sweeps, uint32_t most_rows) {
  HWY_DYNAMIC_DISPATCH(run_sweeps)(sweeps.data(), sweeps.data() + sweeps.size(), most_rows);
}

void hash_rows(std::span<const Row> rows, Hash* hashes) {
  HWY_DYNAMIC_DISPATCH(hash_rows)(rows.data(), rows.size(), hashes);
}

void compare_rows(std::span<const Row> rows, const Row& value, const Row& mask, LaneSet* equal) {
  HWY_DYNAMIC_DISPATCH(compare_rows)(rows.data(), rows.size(), value, mask, equal);
}

void compare_pairs(std::span<const Row> rows, PairSet* differ) {
  HWY_DYNAMIC_DISPATCH(compare_pairs)(rows.data(), rows.size(), differ);
}

bool any_lane_has(Source rows, size_t count, Lane value, Lane mask) {
  return HWY_DYNAMIC_DISPATCH(any_lane_has)(rows, count, value, mask);
}

LaneSet narrow_lanes(Source rows, Lane value, Lane mask, std::span<LaneSet> alive) {
  return HWY_DYNAMIC_DISPATCH(narrow_lanes)(rows, value, mask, alive.data(), alive.size());
}

LaneSet narrow_to_keys(const Row* rows, const KeySet& keys, std::span<const Row> others, std::span<LaneSet> alive) {
  return HWY_DYNAMIC_DISPATCH(narrow_to_keys)(rows, keys, others, alive);
}

LaneSet narrow_to_agreeing(std::span<const Source> a, std::span<const Source> b, std::span<LaneSet> alive) {
  return HWY_DYNAMIC_DISPATCH(narrow_to_agreeing)(a.data(), b.data(), alive.data(), alive.size());
}

size_t find_match(Source rows, size_t first, size_t count, const Row& value, const Row& mask) {
  return HWY_DYNAMIC_DISPATCH(find_match)(rows, first, count, value, mask);
}

size_t find_uniform(Source veto, Source values, Source masks, size_t first, size_t count) {
  return HWY_DYNAMIC_DISPATCH(find_uniform)(veto, values, masks, first, count);
}

}  // namespace whittle::lanes::inline WHITTLE_LANES
#endif

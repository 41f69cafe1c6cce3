#include "sim/arguments.hpp"

#include "term/walk.hpp"

namespace whittle::sim {
namespace {

/// Where the part of a value that goes into the register `index` of `count` starts.
unsigned shift_of(const isa::Isa& isa, unsigned index, unsigned count) {
  return isa.word * (isa.big_endian ? count - 1 - index : index);
}

unsigned words_in(const isa::Isa& isa, const Scalar& type) { return (type.bits + isa.word - 1) / isa.word; }

}  // namespace

void Arguments::add(const Scalar& type, Bits value) {
  if (type.is_float && add_float(type, value)) return;
  const isa::Isa& isa = *target_.isa;
  const unsigned count = words_in(isa, type);
  if (!type.is_float && type.bits == target_.abi.sign_extends)
    value = term::as_signed(value & term::ones(type.bits), type.bits);
  const bool is_aligned = target_.abi.aligns_pairs || words_.size() >= target_.abi.arguments.size();
  if (count == 2 && words_.size() % 2 != 0 && is_aligned) words_.push_back(0);
  for (unsigned i = 0; i < count; ++i) words_.push_back(value >> shift_of(isa, i, count) & term::ones(isa.word));
}

/// A single takes the first free register, which may be one that a double has skipped.
bool Arguments::add_float(const Scalar& type, Bits value) {
  const isa::Abi& abi = target_.abi;
  const unsigned span = abi.float_span(type.bits);
  for (size_t first = 0; span > 0 && first + span <= abi.float_arguments.size(); first += span) {
    if (floats_[abi.float_arguments[first]]) continue;
    for (unsigned i = 0; i < span; ++i) {
      floats_.set(abi.float_arguments[first + i]);
      // A float in a wider register is NaN-boxed: the upper bits are ones.
      const Bits boxed = value | ~term::ones(type.bits);
      machine_.set(abi.float_arguments[first + i],
                   boxed >> (i * abi.float_register_bits) & term::ones(abi.float_register_bits));
    }
    return true;
  }
  return false;
}

std::vector<Bits> Arguments::words_for(const analysis::Contract& contract) const {
  std::vector<Bits> words = words_;
  const std::vector<isa::Reg>& registers = target_.abi.arguments;
  for (size_t i = 0; i < std::min(words.size(), registers.size()); ++i) {
    const auto given = [word = words[i]](const term::Term& part) { return part.width() == 1 ? Bits{word != 0} : word; };
    words[i] = term::evaluate(contract.entry[registers[i]], given);
  }
  return words;
}

Bits result_of(const Machine& machine, const isa::Target& target, const Scalar& type) {
  constexpr std::string_view kResult = "its result";
  const isa::Abi& abi = target.abi;
  const unsigned span = type.is_float ? abi.float_span(type.bits) : 0;
  const unsigned count = span > 0 ? 0 : words_in(*target.isa, type);
  if (count > abi.results.size()) fail("its result does not fit in the target's registers");
  Bits value = 0;
  for (unsigned i = 0; i < span; ++i)
    value |= machine.get_defined(abi.float_results[i], kResult) << (i * abi.float_register_bits);
  for (unsigned i = 0; i < count; ++i)
    value |= machine.get_defined(abi.results[i], kResult) << shift_of(*target.isa, i, count);
  return value & term::ones(type.bits);
}

}  // namespace whittle::sim

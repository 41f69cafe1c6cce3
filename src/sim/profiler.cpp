#include "sim/profiler.hpp"

#include "isa/encoding.hpp"

namespace whittle::sim {
namespace {

/// The instruction at an address that control never reached, if there is one.
std::optional<isa::Instruction> unreached_at(Bits address, const isa::Isa& isa, isa::Condition condition,
                                             const linker::Image& image) {
  if (!image.entry) {
    const auto placed = image.instructions.find(address);
    return placed == image.instructions.end() ? std::nullopt : std::optional(placed->second.written);
  }
  const auto& [start, bytes] = *std::prev(image.segments.upper_bound(address));
  std::array<uint8_t, sizeof(Bits)> word{};
  std::ranges::copy(std::string_view(bytes).substr(address - start, word.size()), word.begin());
  return isa::decode(isa, word, address, condition);
}

}  // namespace

void Profiler::count(const Passage& passage) {
  Tally& tally = tallies_[passage.address];
  tally.form = passage.placed->written.form;
  tally.bytes = passage.placed->instruction.bytes();
  tally.count.runs += passage.is_annulled ? 0 : 1;
  tally.count.taken += passage.is_taken ? 1 : 0;
  tally.cycles += passage.wait_states + passage.stall.cycles + passage.issue;
}

Profile::Function Profiler::between(Bits start, Bits end, const linker::Image& image) const {
  Profile::Function function;
  auto next = tallies_.lower_bound(start);
  const isa::Isa& isa = *next->second.form->isa;
  isa::PrefixState prefixes;
  for (Bits address = start; address < end;) {
    const Bits reached = next == tallies_.end() ? end : std::min(end, next->first);
    if (address >= reached) {
      const Tally& tally = (next++)->second;
      function.lines.push_back({.mnemonic = tally.form->mnemonic, .count = tally.count});
      function.cycles += tally.cycles;
      prefixes.pass(tally.form);
      address = reached + tally.bytes;
    } else if (const auto cold = unreached_at(address, isa, prefixes.condition(), image);
               cold && address + cold->bytes() <= reached) {
      function.lines.push_back({.mnemonic = cold->form->mnemonic, .count = {}});
      prefixes.pass(cold->form);
      address += std::max(1U, cold->bytes());
    } else {
      prefixes.pass(nullptr);
      address += std::bit_floor(isa.granule);
    }
  }
  return function;
}

Profile Profiler::profile(const isa::Target& target, const linker::Image& image,
                          const std::multimap<Bits, std::string>& entries) const {
  // Data may follow the last function of a segment, and takes long to decode.
  constexpr Bits kMostUnreachedTail = 1 << 14;
  const Bits mask = target.isa->state_mask();
  Profile profile;
  for (const auto& [pointer, name] : entries) {
    const Bits start = pointer & ~mask;
    const auto segment = image.segments.upper_bound(start);
    if (segment == image.segments.begin()) continue;
    Bits end = std::prev(segment)->first + std::prev(segment)->second.size();
    if (const auto next = entries.upper_bound(start | mask); next != entries.end())
      end = std::min(end, next->first & ~mask);
    const auto after = tallies_.lower_bound(end);
    if (after == tallies_.begin() || std::prev(after)->first < start) continue;
    profile.functions.emplace(name, between(start, std::min(end, std::prev(after)->first + kMostUnreachedTail), image));
  }
  return profile;
}

}  // namespace whittle::sim

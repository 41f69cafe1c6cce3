#include "elf/addresses.hpp"

#include "elf/scanner.hpp"
#include "support/text.hpp"

namespace whittle::elf {
namespace {

/// The candidates that could be addresses, though the function does not load or store through them, in order.
std::vector<Bits> passed_on(const Scanned& program, const Findings& function) {
  std::set<Bits> values;
  for (const AddressCandidate& suspect : function.suspects) {
    if (!suspect.is_accessed && !suspect.is_small && program.is_place(suspect.value)) values.insert(suspect.value);
  }
  return {values.begin(), values.end()};
}

/// Whether a function uses the same number in both programs. Coincidences do not count: if a series of addresses has
/// moved, one may now have the value that another had.
bool is_in_both(Bits number, const std::string& name, const Scanned& program, const Scanned& other) {
  const auto theirs = other.functions.find(name);
  if (theirs == other.functions.end() || !theirs->second.constants.contains(number)) return false;
  const std::vector<Bits> in_own = passed_on(program, program.functions.at(name));
  const std::vector<Bits> in_other = passed_on(other, theirs->second);
  return !contains(in_other, number) ||
         std::ranges::find(in_own, number) - in_own.begin() == std::ranges::find(in_other, number) - in_other.begin();
}

/// `other` is the program to compare with, if there is one.
bool is_address(const AddressCandidate& suspect, const std::string& function, const Scanned& program,
                const Scanned* other) {
  const std::map<Bits, Addresses::Table>& tables = program.addresses.tables;
  const auto is_place = [&](Bits number) { return program.is_place(number) || tables.contains(number); };
  if ((!suspect.word && suspect.operands.empty()) || !std::ranges::all_of(suspect.values(), is_place)) return false;
  // A small number that is added to a pointer is most likely an offset, even if the program lies at address zero.
  if (suspect.is_small && suspect.is_indexed && suspect.value < data::kLargestBias && !tables.contains(suspect.value))
    return false;
  return suspect.is_accessed || (!suspect.is_small && !suspect.is_operand &&
                                 (other == nullptr || !is_in_both(suspect.value, function, program, *other)));
}

/// The `data::Number::reach` of a candidate that is not taken for an address.
std::optional<Bits> reach_of(const AddressCandidate& suspect, const Scanned& program, const Scanned* other) {
  const data::Object* const ours = program.map.object_at(suspect.value);
  const data::Object* const theirs = other == nullptr ? nullptr : other->map.object_at(suspect.value);
  const bool has_stayed = ours != nullptr && theirs != nullptr && !ours->is_code && ours->address == theirs->address;
  const bool is_upper_part = !suspect.word && suspect.operands.empty();
  const bool is_base = suspect.is_accessed || (suspect.is_indexed && has_stayed) || is_upper_part;
  return is_base && !suspect.is_small ? std::optional(suspect.reach) : std::nullopt;
}

}  // namespace

Addresses find_addresses(const Object& program, const isa::Target& target, const Object* other) {
  const std::unique_ptr<Scanned> own = scan(program, target);
  const std::unique_ptr<Scanned> peer = other != nullptr && other->is_linked ? scan(*other, target) : nullptr;
  Addresses addresses = own->addresses;
  data::Map map = map_of_program(own->layout, own->labels, addresses.tables);
  std::map<std::string, std::vector<data::Number>> numbers;
  for (const auto& [name, function] : own->functions) {
    for (const AddressCandidate& suspect : function.suspects) {
      if (is_address(suspect, name, *own, peer.get())) {
        addresses.operands.insert(suspect.operands.begin(), suspect.operands.end());
        if (suspect.word) addresses.words[*suspect.word] = suspect.value;
        continue;
      }
      for (const Bits value : suspect.values())
        numbers[name].push_back({.value = value, .reach = reach_of(suspect, *own, peer.get())});
    }
  }
  // A function may be known by any of its names.
  for (const auto& [start, object] : map.objects) {
    const auto found = numbers.find(object.names[0]);
    for (size_t i = 0; found != numbers.end() && i < object.names.size(); ++i)
      map.numbers[object.names[i]] = found->second;
  }
  addresses.data = std::make_shared<data::Map>(std::move(map));
  return addresses;
}

}  // namespace whittle::elf

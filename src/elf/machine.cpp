#include "elf/machine.hpp"

#include <fmt/format.h>

#include <bit>
#include <tuple>

#include "asm/read/source.hpp"
#include "support/text.hpp"

namespace whittle::elf {
namespace {

using Summary = isa::Catalog::Summary;

std::string_view byte_order(bool big_endian) { return big_endian ? "big-endian" : "little-endian"; }

struct Candidate {
  std::string name;
  Summary summary;
  std::vector<isa::spec::State> states;
};

/// ELF has no class for words of less than 32 bits.
bool has_class_for(const Object& object, unsigned word) { return object.address_bits == std::max(word, 32U); }

/// The targets whose instruction set has an object's machine number and class, a user's own first.
std::vector<Candidate> targets_for(const Object& object, const isa::Catalog& catalog) {
  std::vector<std::string> names = catalog.targets();
  std::ranges::stable_partition(names, [&](const std::string& name) { return contains(catalog.user_targets(), name); });
  std::map<std::string, isa::Catalog::Identity> identities;
  std::vector<Candidate> found;
  for (const std::string& name : names) {
    Summary summary = catalog.summary(name);
    if (!identities.contains(summary.isa)) identities[summary.isa] = catalog.identity(summary.isa);
    const isa::Catalog::Identity& identity = identities[summary.isa];
    if (object.machine != 0 && identity.elf_machine == object.machine && has_class_for(object, identity.word))
      found.push_back({.name = name, .summary = std::move(summary), .states = identity.states});
  }
  return found;
}

/// Whether most of a file's functions are in the state that a target starts in.
bool shares_state(const File& file, const Candidate& target) {
  if (target.states.empty()) return true;
  const auto own = std::ranges::find(target.states, target.summary.state, &isa::spec::State::name);
  const unsigned state = (own == target.states.end() ? target.states[0] : *own).number;
  const Bits mask = std::bit_ceil(std::ranges::max(target.states, {}, &isa::spec::State::number).number + 1) - 1;
  ptrdiff_t lead = 0;
  for (const Object& object : file.objects) {
    for (const Symbol& symbol : object.symbols) {
      if (symbol.kind == Symbol::Kind::Function && symbol.home == Symbol::Home::Section)
        lead += (symbol.value & mask) == state ? 1 : -1;
    }
  }
  return lead > 0;
}

bool fits(const Object& object, const Summary& target) {
  const isa::ElfMatch& wanted = target.elf;
  const auto is_wanted = [&](const std::string& attribute) { return matches(attribute, *wanted.attributes); };
  return object.big_endian == target.is_big_endian && (object.flags & wanted.flags_mask) == wanted.flags &&
         (!wanted.attributes ||
          (object.attributes.empty() ? is_wanted("none") : std::ranges::any_of(object.attributes, is_wanted)));
}

/// The member of a family that most of a file's objects are for.
std::optional<std::string> member_for(const File& file, const Command& options) {
  std::map<std::vector<std::string>, int> by_clues;
  for (const Object& object : file.objects) by_clues[object.clues()] += object.big_endian ? 0 : 1;
  std::map<std::string, int> votes;
  for (const isa::Family& family : isa::Catalog::families()) {
    for (const auto& [clues, count] : by_clues) {
      if (count == 0 || family.elf_machine() != file.objects[0].machine) continue;
      std::vector<std::string> all = clues;
      all.insert(all.end(), options.rbegin(), options.rend());
      if (const std::optional<std::string> name = family.member_for(all)) votes[*name] += count;
    }
  }
  const auto most = std::ranges::max_element(votes, {}, [](const auto& entry) { return entry.second; });
  return most == votes.end() ? std::nullopt : std::optional(most->first);
}

}  // namespace

std::string choose_target(const File& file, const isa::Catalog& catalog, const Command& options) {
  const Object& first = file.objects[0];
  const std::optional<std::string> member = member_for(file, options);
  if (member && catalog.user_targets().empty()) return *member;
  const auto candidates = targets_for(first, catalog);
  if (candidates.empty()) {
    throw NoTarget(fmt::format(
        "{}: no target is for this {}-bit ELF file of machine {:#x}; if you have a spec for it, give --spec and -t",
        file.path, first.address_bits, first.machine));
  }
  std::string best;
  std::tuple<bool, ptrdiff_t, bool> highest;
  std::vector<std::string> names;
  for (const Candidate& candidate : candidates) {
    names.push_back(candidate.name);
    const auto count =
        std::ranges::count_if(file.objects, [&](const Object& object) { return fits(object, candidate.summary); });
    const std::tuple score(contains(catalog.user_targets(), candidate.name), count, shares_state(file, candidate));
    if (count == 0 || score <= highest) continue;
    best = candidate.name;
    highest = score;
  }
  if (member && !contains(catalog.user_targets(), best)) return *member;
  if (best.empty()) {
    throw NoTarget(fmt::format(
        "{}: no target is for the variant of {} that this {}-bit {} file is built for; -t reads it as one of {}",
        file.path, candidates[0].summary.isa, first.address_bits, byte_order(first.big_endian),
        fmt::join(names, ", ")));
  }
  return best;
}

bool has_target(const Object& object, const isa::Catalog& catalog) { return !targets_for(object, catalog).empty(); }

void check_target(const File& file, const isa::Target& target, const isa::Catalog& catalog) {
  const isa::Isa& isa = *target.isa;
  for (const Object& object : file.objects) {
    if (object.machine != file.objects[0].machine)
      fail("{}: for machine {:#x}, unlike the first member of its archive", object.name, object.machine);
    if (!has_class_for(object, isa.word))
      fail("{}: a {}-bit ELF file, but target {} has {} bits", object.name, object.address_bits, target.name, isa.word);
    if (object.big_endian != isa.big_endian) {
      fail("{}: a {} file, but target {} is {}", object.name, byte_order(object.big_endian), target.name,
           byte_order(isa.big_endian));
    }
  }
  // A back end for a user's own instruction set may well have borrowed its number.
  if (file.objects[0].machine == isa.elf.machine || contains(catalog.user_isas(), isa.spec.name)) return;
  if (const auto others = targets_for(file.objects[0], catalog); !others.empty())
    fail("{}: holds code for {}, but target {} is {}", file.path, others[0].summary.isa, target.name, isa.spec.name);
}

}  // namespace whittle::elf

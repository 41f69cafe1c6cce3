#include "batch/gains.hpp"

#include <numeric>

#include "batch/listing.hpp"
#include "isa/syntax.hpp"
#include "support/text.hpp"

namespace whittle::batch {
namespace {

constexpr size_t kLongestSlice = 24;
/// How many instructions on either side of the removed ones go into a slice.
constexpr size_t kContext = 4;

/// Whether two instructions differ at most in their registers and in where they jump.
bool is_alike(const ir::Instruction& a, const ir::Instruction& b) {
  const isa::Form& form = *a.instruction.form;
  if (&form != b.instruction.form) return false;
  for (size_t i = 0; i < form.operands.size(); ++i) {
    const isa::Argument& x = a.instruction.arguments[i];
    const isa::Argument& y = b.instruction.arguments[i];
    if (!form.operands[i].is_register() && !a.effect->target && !(x == y)) return false;
  }
  // A wired register may make it another instruction to people, as `li` is an `addi`.
  return split(isa::print(a.instruction), " ")[0] == split(isa::print(b.instruction), " ")[0];
}

std::vector<size_t> all_places(const std::vector<ir::Instruction>& code) {
  std::vector<size_t> places(code.size());
  std::iota(places.begin(), places.end(), 0);
  return places;
}

double saving_of(const opt::Gain& gain, sim::Goal goal) {
  if (goal == sim::Goal::Speed) return gain.cycles;
  return static_cast<double>(goal == sim::Goal::Size ? gain.bytes : gain.length);
}

store::Gain described(const opt::Gain& gain, const isa::Abi& abi) {
  std::vector<size_t> removed = all_places(gain.before);
  std::vector<size_t> added = all_places(gain.after);
  const auto cancel = [&](auto is_twin) {
    std::erase_if(removed, [&](size_t old) {
      const auto twin =
          std::ranges::find_if(added, [&](size_t at) { return is_twin(gain.before[old], gain.after[at]); });
      if (twin == added.end()) return false;
      added.erase(twin);
      return true;
    });
  };
  cancel([](const ir::Instruction& a, const ir::Instruction& b) { return a.instruction == b.instruction; });
  const std::vector<size_t> changed = removed;
  cancel(is_alike);

  store::Gain stored{.pass = std::string(gain.pass)};
  for (const size_t at : removed) stored.removed.push_back(line_of(gain.before[at], abi));
  for (const size_t at : added) stored.added.push_back(line_of(gain.after[at], abi));
  const std::vector<size_t>& core = removed.empty() ? changed : removed;
  if (core.empty() || core.back() - core.front() >= kLongestSlice) return stored;
  const size_t first = core.front() - std::min(core.front(), kContext);
  for (size_t at = first; at < std::min(gain.before.size(), core.back() + kContext + 1); ++at)
    stored.slice.push_back(isa::print(gain.before[at].instruction));
  for (const size_t at : core) stored.removed_at.push_back(at - first);
  return stored;
}

}  // namespace

std::vector<store::Gain> describe(std::span<const opt::Gain> gains, sim::Goal goal, const isa::Abi& abi) {
  constexpr double kRounding = 1e-4;
  std::vector<store::Gain> stored;
  for (const opt::Gain& gain : gains) {
    const double saving = saving_of(gain, goal);
    if (saving > kRounding) stored.emplace_back(described(gain, abi)).saving = saving;
  }
  return stored;
}

}  // namespace whittle::batch

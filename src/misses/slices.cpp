#include "misses/slices.hpp"

#include <fmt/ranges.h>

#include <set>

#include "asm/read/module.hpp"
#include "export/lift.hpp"
#include "support/text.hpp"

namespace whittle::misses {
namespace {

using Places = std::set<size_t>;

/// The instructions of a slice, and which of them feed which.
class Slice {
 public:
  Slice(const store::Gain& gain, const store::Function& function, const isa::Target& target) {
    std::vector<std::string> lines = gain.slice;
    lines.emplace_back(".align 2");
    std::ranges::copy(function.original.literals, std::back_inserter(lines));
    module_ = assembly::read_listing(target, function.name, lines);
    std::map<isa::Reg, size_t> writers;
    for (size_t index = 0; index < module_->lines.size(); ++index) {
      if (module_->source.statements[index].kind != assembly::Statement::Kind::Instruction) continue;
      const std::vector<ir::Instruction>& read = module_->lines[index].insns;
      const ir::Instruction* const insn = insns_.emplace_back(read.size() == 1 ? read.data() : nullptr);
      if (insn == nullptr) continue;
      for (const isa::Reg reg : isa::members(insn->effect->reads)) {
        if (writers.contains(reg)) edges_.emplace_back(writers.at(reg), insns_.size() - 1);
      }
      for (const isa::Reg reg : isa::members(insn->effect->written)) writers[reg] = insns_.size() - 1;
    }
  }

  Places with_producers(const Places& places) const { return with(places, &Edge::second, &Edge::first); }
  Places with_consumers(const Places& places) const { return with(places, &Edge::first, &Edge::second); }

  /// Adds the instructions through which one of them feeds another.
  Places connected(const Places& places) const {
    Places above = places;
    Places below = places;
    for (size_t round = 0; round < insns_.size(); ++round) {
      above = with_producers(above);
      below = with_consumers(below);
    }
    std::erase_if(above, [&](size_t place) { return !below.contains(place); });
    return above;
  }

  /// The results are those that no instruction of the selection reads; and then all.
  std::vector<std::string> lifted(const Places& places) const {
    std::vector<isa::Instruction> code;
    isa::RegSet unread;
    for (const size_t place : places) {
      if (place >= insns_.size() || insns_[place] == nullptr) return {};
      code.push_back(insns_[place]->instruction);
      unread = (unread & ~insns_[place]->effect->reads) | insns_[place]->effect->written;
    }
    std::vector<std::string> files = exporter::lift_to_c(code, unread, module_->literals.get());
    std::ranges::move(exporter::lift_to_c(code, ~isa::RegSet(), module_->literals.get()), std::back_inserter(files));
    return files;
  }

 private:
  /// An instruction, and one that reads its result.
  using Edge = std::pair<size_t, size_t>;

  Places with(const Places& places, size_t Edge::* from, size_t Edge::* to) const {
    Places more = places;
    for (const Edge& edge : edges_) {
      if (places.contains(edge.*from)) more.insert(edge.*to);
    }
    return more;
  }

  std::unique_ptr<assembly::Module> module_;
  std::vector<const ir::Instruction*> insns_;  ///< Null for one that cannot be read by itself.
  std::vector<Edge> edges_;
};

}  // namespace

std::vector<std::string> lifted_slices(const store::Gain& gain, const store::Function& function,
                                       const isa::Target& target) try {
  if (gain.slice.empty() || function.state != target.isa->state) return {};
  const Slice slice(gain, function, target);
  const Places core = slice.connected({gain.removed_at.begin(), gain.removed_at.end()});
  const Places around = slice.with_consumers(slice.with_producers(core));
  std::vector<std::string> files;
  for (const Places& places : {core, slice.with_consumers(core), slice.with_producers(core), around,
                               slice.with_consumers(slice.with_producers(around))}) {
    for (std::string& file : slice.lifted(places)) {
      if (!contains(files, file)) files.push_back(std::move(file));
    }
  }
  return files;
} catch (const InputError&) {
  return {};
}

}  // namespace whittle::misses

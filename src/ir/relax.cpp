// Branch relaxation: the sizes of instructions that depend on the distance to a label.

#include "ir/data_runs.hpp"
#include "ir/own_literals.hpp"
#include "isa/encoding.hpp"

namespace whittle::ir {
namespace {

/// Starts with the long form of each instruction that names a label. One that shrinks only brings the others nearer to
/// theirs.
class Relaxer {
 public:
  explicit Relaxer(Function& function) : function_(function), insns_(function.insns) {
    for (DataRun& run : data_among_code(function)) {
      const auto is_earlier = [&](const Instruction& insn) { return insn.statement < run.statement; };
      data_.emplace(std::ranges::count_if(insns_, is_earlier), std::move(run));
    }
  }

  void run() {
    std::vector<std::pair<size_t, std::pair<std::string, Bits>>> users;
    lay_out();
    for (size_t i = 0; i < insns_.size(); ++i) {
      const auto place = label_named_by(insns_[i]);
      if (!place || !address_of(*place)) continue;
      users.emplace_back(i, *place);
      insns_[i].instruction.short_form = nullptr;
      insns_[i].is_far = false;
    }
    for (bool shrank = !users.empty(); std::exchange(shrank, false);) {
      lay_out();
      for (const auto& [user, place] : users) {
        if (insns_[user].instruction.short_form != nullptr) continue;
        fit_to_label(insns_[user], addresses_[user], address_of(place).value_or(0));
        shrank = shrank || insns_[user].instruction.short_form != nullptr;
      }
    }
  }

 private:
  std::optional<std::pair<std::string, Bits>> label_named_by(const Instruction& insn) const {
    if (insn.link() || insn.share || !insn.instruction.has_symbol()) return std::nullopt;
    if (const auto label = insn.effect->target ? isa::symbol_name(insn.effect->target) : std::nullopt)
      return std::pair(*label, 0);
    if (data_.empty() || insn.effect->target || insn.instruction.form->is_pseudo()) return std::nullopt;
    const auto& arguments = insn.instruction.arguments;
    return label_plus(std::ranges::find_if(arguments, [](const isa::Argument& any) {
                        return any.symbolic != nullptr;
                      })->symbolic->value);
  }

  std::optional<Bits> address_of(const std::pair<std::string, Bits>& place) const {
    if (const auto data = data_labels_.find(place.first); data != data_labels_.end())
      return data->second + place.second;
    const auto label = function_.labels.find(place.first);
    return label == function_.labels.end() ? std::nullopt : std::optional(addresses_[label->second] + place.second);
  }

  void lay_out() {
    addresses_.clear();
    Bits address = 0;
    auto next = data_.begin();
    for (size_t i = 0; i <= insns_.size(); ++i) {
      for (; next != data_.end() && next->first == i; ++next) {
        const DataRun& run = next->second;
        address = data_labels_[run.label] = (address + run.alignment - 1) & -run.alignment;
        address = (address + run.bytes + function_.isa->granule - 1) & -Bits{std::bit_floor(function_.isa->granule)};
      }
      if (i < insns_.size() && insns_[i].is_padded) address += function_.padding_bytes();
      addresses_.push_back(address);
      if (i < insns_.size()) address += insns_[i].bytes();
    }
  }

  const Function& function_;
  std::vector<Instruction>& insns_;
  std::multimap<size_t, DataRun> data_;  ///< By about the instruction that follows.
  std::vector<Bits> addresses_;
  absl::flat_hash_map<std::string, Bits> data_labels_;
};

}  // namespace

bool fit_to_label(Instruction& insn, Bits from, Bits to) {
  isa::Instruction placed = insn.instruction;
  placed.short_form = nullptr;
  for (isa::Argument& argument : placed.arguments) {
    if (argument.symbolic) argument = {.value = to};
  }
  insn.instruction.short_form = isa::short_form_of(placed, from);
  const bool reaches = insn.instruction.short_form != nullptr || isa::solve_fields(placed, from);
  insn.is_far = !reaches && placed.form->isa->linker_relaxes && insn.effect->target;
  return reaches || insn.is_far;
}

void Function::relax() {
  if ((isa->has_short_forms() || isa->linker_relaxes) && protection.empty()) Relaxer(*this).run();
}

}  // namespace whittle::ir

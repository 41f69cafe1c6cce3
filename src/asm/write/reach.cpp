#include "asm/write/reach.hpp"

#include <ranges>

#include "isa/encoding.hpp"
#include "isa/syntax.hpp"
#include "term/walk.hpp"

namespace whittle::assembly {
namespace {

/// The addresses of a function's instructions and labels, if it starts at a given one.
class Addresses {
 public:
  Addresses(const Module& module, const Function& function, const Placement& placement, Bits start)
      : module_(module), function_(function), insns_(function.insns.size()), next_(start) {
    placement.walk(
        function,
        [&](size_t statement) {
          pass(statement);
          const auto run = placement.kept.find(statement);
          if (run == placement.kept.end()) return;
          for (size_t insn = run->second.first; insn < run->second.last; ++insn) add(insn);
        },
        [&](const Placement::Piece& piece, size_t) {
          if (piece.is_padding) next_ += -next_ & ((function.isa->word / 8) - 1);
          if (piece.is_insn()) add(piece.insn);
        });
    for (const auto& [label, insn] : function.labels) labels_[label] = insn < insns_.size() ? insns_[insn] : next_;
    if (placement.pool) add_pool();
  }

  /// The first instruction that cannot reach what it names.
  const Instruction* first_out_of_reach() const {
    for (size_t i = 0; i < insns_.size(); ++i) {
      const Instruction& insn = function_.insns[i];
      if (const auto word = pooled_.find(i); word != pooled_.end()) {
        isa::Instruction load = isa::load_of_pooled(insn.instruction);
        load.arguments[isa::label_operand(load)] = {.value = word->second};
        if (!isa::solve_fields(load, insns_[i])) return &insn;
      }
      if (!insn.instruction.has_symbol() || insn.instruction.form->is_pseudo()) continue;
      isa::Instruction placed = insn.instruction;
      for (isa::Argument& argument : placed.arguments) {
        if (const auto value = argument.symbolic ? value_of(argument.symbolic->value) : std::nullopt)
          argument = {.value = *value};
      }
      if (!placed.has_symbol() && !isa::solve_fields(placed, insns_[i])) return &insn;
    }
    return nullptr;
  }

  Bits end() const { return next_; }

  /// The least and the greatest entry of a table.
  std::pair<int64_t, int64_t> range_of(const ir::Table& table) const {
    std::pair<int64_t, int64_t> range{0, 0};
    for (const ir::Table::Datum& datum : table.data) {
      const int64_t value = datum.value ? term::as_signed(value_of(datum.value).value_or(0), datum.value.width()) : 0;
      range = {std::min(range.first, value), std::max(range.second, value)};
    }
    return range;
  }

 private:
  void add(size_t insn) {
    const isa::Instruction& instruction = function_.insns[insn].instruction;
    insns_[insn] = next_;
    if (const auto anchor = instruction.place ? isa::symbol_name(instruction.place) : std::nullopt)
      labels_[*anchor] = next_;
    next_ += instruction.form->is(isa::spec::Entry::Kind::Pooled) ? instruction.form->code_bytes()
                                                                  : function_.insns[insn].bytes();
  }

  /// The assembler may give equal literals one word, which only brings them nearer.
  void add_pool() {
    const Bits word = function_.isa->word / 8;
    next_ = (next_ + word - 1) & -word;
    for (size_t i = 0; i < insns_.size(); ++i) {
      if (function_.insns[i].instruction.form->is(isa::spec::Entry::Kind::Pooled))
        pooled_[i] = std::exchange(next_, next_ + word);
    }
  }

  void pass(size_t index) {
    const Statement& statement = module_.source.statements[index];
    const isa::Dialect& dialect = function_.isa->dialect;
    if (statement.kind == Statement::Kind::Instruction) return;
    if (const std::optional<Bits> alignment = alignment_of(statement, dialect))
      next_ = (next_ + *alignment - 1) & -*alignment;
    if (!function_.entries->islands.contains(index)) return;
    if (const std::optional<std::string> label = module_.symbols.label_at(index)) labels_[*label] = next_;
    next_ += datum_size(statement, dialect) * statement.arguments().size();
  }

  std::optional<Bits> value_of(const Term& value) const {
    bool is_known = true;
    const Bits number = term::evaluate(value, [&](const Term& symbol) {
      const auto found = labels_.find(isa::symbol_name(symbol).value_or(""));
      is_known = is_known && found != labels_.end();
      return is_known ? found->second : 0;
    });
    return is_known ? std::optional(number) : std::nullopt;
  }

  const Module& module_;
  const Function& function_;
  std::vector<Bits> insns_;
  absl::flat_hash_map<std::string, Bits> labels_;
  std::map<size_t, Bits> pooled_;  ///< By instruction, its word in the new pool.
  Bits next_;
};

/// Whether the new entries fit a table's entry size. Only the old entries show whether they are read as signed.
bool holds(const ir::Table& table, std::pair<int64_t, int64_t> old_range, std::pair<int64_t, int64_t> range) {
  const auto half = static_cast<int64_t>(term::sign_bit(8 * table.data[0].bytes));
  return range.first >= (old_range.first < 0 ? -half : 0) &&
         range.second < (old_range.second >= half ? 2 * half : half);
}

}  // namespace

void check_later_data(const Module& module, const Function& original, const Function& changed,
                      const Placement& placement) {
  const isa::Isa& isa = *changed.isa;
  const std::string& section = module.lines[original.statements[0]].section;
  const auto last = std::ranges::find(std::views::reverse(original.statements), section,
                                      [&](size_t index) -> const std::string& { return module.lines[index].section; });
  const Bits needed = module.lines[*last].alignment_ahead;
  if (isa.granule >= needed) return;
  const Placement old = place_code(module, original);
  for (Bits start = 0; start < isa.word / 8; start += std::max(isa.granule, 1U)) {
    const Bits growth =
        Addresses(module, changed, placement, start).end() - Addresses(module, original, old, start).end();
    if (growth % needed != 0) throw Unsupported("its new code would misalign the data that follows it");
  }
}

void check_reach(const Module& module, const Function& original, const Function& changed, const Placement& placement) {
  constexpr Bits kStart = 0x100;
  const isa::Isa& isa = *changed.isa;
  const auto is_narrow = [&](const ir::Table& table) {
    return table.is_among_code && !table.data.empty() && table.data[0].bytes != 0 && 8 * table.data[0].bytes < isa.word;
  };
  const std::vector<ir::Table>& tables = changed.entries->tables;
  if (isa.linker_relaxes && std::ranges::none_of(tables, is_narrow)) return;
  // Where the function will start is not known, since those before it change too.
  for (Bits start = kStart; start < kStart + (isa.word / 8); start += std::max(isa.granule, 1U)) {
    const Addresses now(module, changed, placement, start);
    const Instruction* const stray = isa.linker_relaxes ? nullptr : now.first_out_of_reach();
    if (stray == nullptr && std::ranges::none_of(tables, is_narrow)) continue;
    const Addresses before(module, original, place_code(module, original), start);
    if (stray != nullptr && before.first_out_of_reach() == nullptr)
      throw Unsupported(fmt::format("in its new code, '{}' could be out of reach", isa::print(stray->instruction)));
    for (const ir::Table& table : tables) {
      if (is_narrow(table) && !holds(table, before.range_of(table), now.range_of(table)))
        throw Unsupported(fmt::format("in its new code, the table {} could not hold a distance", table.label));
    }
  }
}

}  // namespace whittle::assembly

#include "asm/read/tables.hpp"

#include "asm/read/split_functions.hpp"
#include "support/text.hpp"
#include "term/bdd.hpp"
#include "term/walk.hpp"

namespace whittle::assembly {
namespace {

/// The labels that a piece of a statement names, in order.
std::vector<std::string> labels_in(const Module& module, size_t statement, std::string_view text) {
  std::vector<std::string> labels;
  for (const std::string_view word : names_in(text)) {
    const Term value = is_symbol_word(word) ? module.symbols.resolve(word, statement) : Term();
    for (const Term& part : value ? term::variables(value) : std::vector<Term>())
      labels.push_back(isa::symbol_name(part).value_or(""));
  }
  return labels;
}

class EntryFinder {
 public:
  EntryFinder(const Module& module, Function& function, const std::set<std::string>& anchors, ir::Entries& entries)
      : module_(module),
        statements_(module.source.statements),
        function_(function),
        anchors_(anchors),
        entries_(entries) {}

  void run() {
    for (const auto& [label, insn] : function_.labels) {
      if (insn > 0 && insn < function_.insns.size() && module_.globals.contains(label)) refuse(label);
      const auto uses = module_.references.find(label);
      if (uses == module_.references.end()) continue;
      for (const size_t use : uses->second) classify(label, insn, use);
    }
    for (const size_t start : table_starts_) read_table(start);
    share_targets();
    read_call_sites();
    const auto calls = [](const Instruction& insn) { return insn.link().has_value(); };
    // A callee may jump to a label whose address it can get, as `__builtin_longjmp` does.
    if (takes_address_ && std::ranges::any_of(function_.insns, calls)) refuse(*entries_.loose.begin());
    for (const ir::Table& table : entries_.tables) entries_.named.insert(table.targets.begin(), table.targets.end());
    entries_.named.insert(entries_.loose.begin(), entries_.loose.end());
    std::erase_if(function_.labels, [&](const auto& label) {
      return ir::is_local_label(label.first) && label.first != function_.name && !ir::is_implied_label(label.first) &&
             !entries_.names(label.first) && !kept_.contains(label.first) && !module_.globals.contains(label.first);
    });
  }

 private:
  /// Where the data of a table lies.
  struct Extent {
    size_t end = 0;  ///< The statement after it.
    size_t row = 0;  ///< The label's statement of the first table that it may be a part of.
    bool is_writable = false;
  };

  void refuse(const std::string& label) {
    if (function_.obstacle.empty())
      function_.obstacle = fmt::format("its label {} can be reached from elsewhere", label.substr(0, label.find('^')));
  }
  bool is_own(size_t statement) const { return std::ranges::binary_search(function_.statements, statement); }
  bool has_offset(const std::string& label, size_t use) const {
    return module_.offset_references.contains({label, use});
  }

  bool stands_for_jump(size_t use) const {
    if (module_.lines[use].unreadable.empty()) return false;
    const auto next =
        std::ranges::partition_point(function_.insns, [&](const Instruction& insn) { return insn.statement <= use; });
    return next != function_.insns.begin() && std::prev(next)->statement == use && std::prev(next)->effect->target;
  }

  void classify(const std::string& label, size_t insn, size_t use) {
    const Statement& statement = statements_[use];
    const Line& line = module_.lines[use];
    const bool is_jump = std::ranges::any_of(
        line.insns, [](const Instruction& one) { return bool{one.instruction.form->meaning().actions.target}; });
    if (line.is_handler_data) {
      site_statements_.insert(use);
    } else if (is_own(use) && (is_jump || entries_.names(label) || stands_for_jump(use))) {
      kept_.insert(label);
    } else if (statement.kind == Statement::Kind::Assignment) {
      if (module_.globals.contains(statement.name) && (insn > 0 || has_offset(label, use))) refuse(label);
    } else if (!anchors_.contains(label)) {
      classify_address(label, insn, use);
    }
  }

  void classify_address(const std::string& label, size_t insn, size_t use) {
    const Statement& statement = statements_[use];
    const Line& line = module_.lines[use];
    kept_.insert(label);
    if (insn == function_.insns.size() && line.unreadable.empty()) return;
    if (has_offset(label, use) || (!line.unreadable.empty() && (insn > 0 || is_own(use)))) refuse(label);
    if (insn == 0 && (label == function_.name || !ir::is_local_label(label) || (line.is_code && !is_own(use)))) return;
    const bool is_instruction = statement.kind == Statement::Kind::Instruction;
    if (is_instruction && !is_own(use)) refuse(label);
    const bool is_literal =
        module_.literals->pooled.contains(use) || statement.is_one_of(function_.isa->dialect.literal);
    const std::optional<size_t> start = is_instruction || is_literal ? std::nullopt : label_before(use);
    if (insn == 0 && !is_instruction && !is_literal) return;
    if (start) {
      table_starts_.insert(*start);
    } else {
      entries_.loose.insert(label);
      takes_address_ = true;
    }
  }

  bool is_datum(size_t index) const {
    return statements_[index].kind == Statement::Kind::Directive && !module_.lines[index].is_harmless;
  }

  /// The label of the row of data that a statement lies in.
  std::optional<size_t> label_before(size_t index) {
    const size_t use = index;
    while (index > 0 && is_datum(index) && !row_starts_.contains(index)) --index;
    const size_t start = row_starts_.contains(index) ? row_starts_.at(index) : index;
    for (; index <= use; ++index) row_starts_[index] = start;
    return module_.symbols.label_at(start) ? std::optional(start) : std::nullopt;
  }

  void read_table(size_t start) {
    const isa::Isa& isa = *function_.isa;
    ir::Table& table = entries_.tables.emplace_back();
    table.label = module_.symbols.label_at(start).value_or("");
    const auto next =
        std::ranges::partition_point(function_.insns, [&](const Instruction& insn) { return insn.statement < start; });
    if (next != function_.insns.begin()) table.follows = std::prev(next)->statement;
    table.is_among_code = is_own(start);
    table.is_private = ir::is_local_label(table.label) && !module_.globals.contains(table.label);
    if (start > 0) table.alignment = alignment_of(statements_[start - 1], isa.dialect).value_or(1);
    size_t end = start + 1;
    for (; end < statements_.size() && is_datum(end); ++end) {
      table.text += statements_[end].text() + ';';
      for (const std::string& entry : statements_[end].arguments()) read_entry(table, end, entry);
    }
    const bool is_writable = !module_.lines[start].is_read_only && !module_.lines[start].is_code;
    if (is_writable || module_.symbols.is_weak(table.label)) table.is_closed = table.is_private = false;
    // An index may run on into other data that follows with only a label between.
    if (end + 1 < statements_.size() && module_.symbols.label_at(end) && is_datum(end + 1) &&
        !table_starts_.contains(end) && !module_.literals->pooled.contains(end))
      table.is_closed = false;
    const auto names_table = [&](const ir::Table::Datum& datum) {
      return datum.value && term::mentions(datum.value, isa::symbol(table.label, isa.word));
    };
    // A table continues the previous one, unless its entries are offsets from its own label.
    const bool goes_on =
        !extents_.empty() && extents_.back().end == start && std::ranges::none_of(table.data, names_table);
    extents_.push_back({.end = end, .row = goes_on ? extents_.back().row : start, .is_writable = is_writable});
  }

  /// Tables with only a label between them may be indexed as one. And the program may store, in a table that is not
  /// constant, any label whose address it has.
  void share_targets() {
    std::set<std::string> all = entries_.loose;
    std::map<size_t, std::set<std::string>> by_row;
    const std::span<ir::Table> tables = std::span(entries_.tables).last(extents_.size());
    for (size_t i = 0; i < tables.size(); ++i) {
      all.insert(tables[i].targets.begin(), tables[i].targets.end());
      by_row[extents_[i].row].insert(tables[i].targets.begin(), tables[i].targets.end());
    }
    for (size_t i = 0; i < tables.size(); ++i)
      tables[i].targets = extents_[i].is_writable ? all : by_row[extents_[i].row];
  }

  void read_entry(ir::Table& table, size_t index, std::string_view text) {
    const isa::Isa& isa = *function_.isa;
    bool is_case = false;
    for (const std::string& label : labels_in(module_, index, text)) {
      if (!function_.labels.contains(label) || anchors_.contains(label) || label == function_.name) continue;
      table.targets.insert(label);
      is_case = true;
    }
    table.is_closed = table.is_closed && is_case;
    const unsigned bytes = datum_size(statements_[index], isa.dialect);
    const auto number = isa::read_expression(isa, text, module_.symbols.resolver(index), true);
    const bool is_read = bytes != 0 && number && trim(text).empty();
    table.data.push_back({.value = is_read ? number->value : Term(), .bytes = bytes});
  }

  /// A call site is three numbers: its start from that of the function, its length, and its landing pad or zero.
  void read_call_sites() {
    const auto labels_at = [&](size_t index) {
      return index < statements_.size() ? labels_in(module_, index, statements_[index].rest)
                                        : std::vector<std::string>();
    };
    std::map<size_t, std::pair<size_t, std::string>> sites;  // By the statement of its end.
    while (!site_statements_.empty()) {
      const size_t first = *site_statements_.begin();
      const std::vector<std::string> start = labels_at(first);
      const std::vector<std::string> length = labels_at(first + 1);
      const std::vector<std::string> pad = labels_at(first + 2);
      if (start.empty() || length.size() != 2 || length[1] != start[0] || !module_.labels.contains(length[0]) ||
          !module_.labels.contains(start[0]) || (!pad.empty() && !function_.labels.contains(pad[0]))) {
        refuse(start.empty() ? function_.name : start[0]);
        return;
      }
      sites[module_.labels.at(length[0])] = {module_.labels.at(start[0]), pad.empty() ? "" : pad[0]};
      site_statements_.erase(site_statements_.begin(), site_statements_.lower_bound(first + 3));
    }
    if (!sites.empty()) tie_calls(sites);
  }

  /// Keeps each call within its call-site range of the exception table, or outside all ranges.
  void tie_calls(const std::map<size_t, std::pair<size_t, std::string>>& sites) {
    for (Instruction& insn : function_.insns) {
      if (!insn.link() && !(insn.is_glued && insn.effect->target)) continue;
      insn.is_pinned = true;
      const auto site = sites.upper_bound(insn.statement);
      if (site == sites.end() || site->second.first > insn.statement || site->second.second.empty()) continue;
      entries_.landings[insn.statement] = site->second.second;
      entries_.named.insert(site->second.second);
    }
    // An exception from anything but a call is beyond the analysis.
    for (const auto& [end, site] : sites) {
      const auto landing = entries_.landings.lower_bound(site.first);
      if (!site.second.empty() && (landing == entries_.landings.end() || landing->first > end)) refuse(site.second);
    }
  }

  const Module& module_;
  const std::vector<Statement>& statements_;
  Function& function_;
  const std::set<std::string>& anchors_;
  ir::Entries& entries_;
  std::set<std::string> kept_;
  std::set<size_t> table_starts_;
  std::vector<Extent> extents_;  ///< One for each of `table_starts_`.
  std::map<size_t, size_t> row_starts_;
  std::set<size_t> site_statements_;
  bool takes_address_ = false;
};

}  // namespace

bool holds_code_addresses(const Module& module, const Function& function, size_t statement) {
  if (module.literals->pooled.contains(statement)) return false;
  const std::vector<std::string> labels = labels_in(module, statement, module.source.statements[statement].rest);
  const auto defined = labels.empty() ? module.labels.end() : module.labels.find(labels[0]);
  return defined != module.labels.end() && std::ranges::binary_search(function.statements, defined->second);
}

std::vector<size_t> row_of_branches(const Function& function, size_t jump) {
  constexpr Bits kMostCases = 1 << 16;
  const isa::Isa& isa = *function.isa;
  const Instruction& insn = function.insns[jump];
  const isa::Effect& compare = *function.insns[jump - 1].effect;
  const isa::Effect always = effect_of(insn.unconditional());
  const bool is_entered = std::ranges::any_of(function.labels, [&](const auto& label) { return label.second == jump; });
  if (is_entered || !insn.effect->predicate || always.reads.count() != 1 || compare.reads != always.reads ||
      (compare.written & ~isa.flags).any() || compare.touches_memory())
    return {};
  term::Substitution compared;
  for (const auto& [flag, value] : compare.writes) compared.set(isa.registers[flag].value, value);
  const Term jumps = compared(insn.effect->jumps);
  const Term index = isa.registers[isa::members(always.reads)[0]].value;
  // The target must lie at a distance from the jump that depends on the index alone.
  const Term here = isa.pc & term::like(isa.pc, -std::bit_floor(Bits{isa.granule}));
  const Term distance = term::substitute(always.target, isa.pc, term::like(here, 0));
  if (term::variables(std::array{jumps, distance}) != std::vector{index} ||
      !term::are_always_equal(term::substitute(always.target, isa.pc, here), here + distance))
    return {};
  const auto at = [&](const Term& value, Bits number) {
    return term::evaluate(value, [&](const Term&) { return number; });
  };
  std::vector<size_t> row;
  size_t next = jump;
  Bits offset = 0;
  for (Bits number = 0; number < kMostCases && at(jumps, number) != 0; ++number) {
    while (next < function.insns.size() && offset < at(distance, number)) offset += function.insns[next++].bytes();
    if (next == function.insns.size() || offset != at(distance, number)) return {};
    row.push_back(next);
  }
  // The comparison must reject every index outside the table.
  if (!term::are_always_equal(jumps, term::ult(index, term::like(index, row.size())))) return {};
  return row;
}

void find_entries(const Module& module, Function& function, const std::set<std::string>& anchors,
                  ir::Entries& entries) {
  EntryFinder(module, function, anchors, entries).run();
}

}  // namespace whittle::assembly

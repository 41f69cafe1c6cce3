#include "asm/read/literals.hpp"

#include <absl/strings/numbers.h>

#include <algorithm>
#include <bit>

#include "asm/read/module.hpp"
#include "ir/own_literals.hpp"
#include "support/extent.hpp"
#include "support/text.hpp"
#include "term/walk.hpp"

namespace whittle::assembly {
namespace {

using Kind = Statement::Kind;
using Literal = ir::Literals::Literal;

class LiteralCollector {
 public:
  LiteralCollector(const Module& module, ir::Literals& literals)
      : module_(module), isa_(*module.target.isa), literals_(literals) {}

  void run() {
    for (size_t index = 0; index < module_.lines.size(); ++index) scan(index);
    for (size_t index = 0; index < module_.lines.size(); ++index) read(index);
    end_run();
  }

 private:
  struct Section {
    Bits alignment = 1;  ///< Of what comes next in it.
    /// Whether its data is reached from a common base.
    bool is_anchored = false;
    /// Whether the data that comes next may change: the program may write to it, or `.reloc` has the linker do so.
    bool is_exposed = false;
    /// If the linker may merge its entries with those of other files, and so reorder them: the size of one.
    std::optional<size_t> entry_bytes{};
  };

  Section& section_of(size_t index) {
    const Line& line = module_.lines[index];
    return sections_.try_emplace(line.section, Section{.alignment = line.is_code ? isa_.word / 8 : 1}).first->second;
  }

  void scan(size_t index) {
    const Statement& statement = module_.source.statements[index];
    if (statement.kind == Kind::Assignment && module_.symbols.label_at(index)) section_of(index).is_anchored = true;
    if (const auto label = module_.symbols.label_at(index); label && !module_.lines[index].is_code)
      literals_.labels_outside_code.insert(*label);
    if (statement.kind != Kind::Directive) return;
    if (statement.name == ".reloc" && !module_.lines[index].is_code) section_of(index).is_exposed = true;
    if (statement.name != ".section" && statement.name != ".pushsection") return;
    // As in: .section .rodata.cst8, "aM", @progbits, 8
    const std::vector<std::string> arguments = statement.arguments();
    if (arguments.size() < 2 || !contains(arguments[1], 'M')) return;
    size_t bytes = 0;
    section_of(index).entry_bytes = arguments.size() > 3 && absl::SimpleAtoi(arguments[3], &bytes) ? bytes : 0;
  }

  void read(size_t index) {
    const Statement& statement = module_.source.statements[index];
    const Line& line = module_.lines[index];
    if (!line.obstacle.empty() || !(line.is_code || line.is_read_only)) {
      end_run();
      if (!line.obstacle.empty()) section_of(index).alignment = 1;
      return;
    }
    Section& section = section_of(index);
    // A section may have two names, such as .rdata and .rodata, and so have grown under the other one.
    if (!line.is_code && index > 0 && module_.lines[index - 1].section != line.section) section.alignment = 1;
    if (statement.is_one_of(isa_.dialect.literal)) {
      read_named(index);
    } else if (const auto label = module_.symbols.label_at(index)) {
      if (is_second_name(*label)) return;
      run_.emplace_back(
          *label,
          Literal{.bytes = {}, .alignment = section.alignment, .statements = {index}, .is_removable = !is_open_});
      is_open_ = true;
    } else if (const unsigned size = datum_size(statement, isa_.dialect); size != 0) {
      is_open_ = is_open_ && append(run_.back().first, run_.back().second, index, statement.arguments(), size);
      is_whole_ = is_whole_ && is_open_;
      section.alignment = std::min<Bits>(section.alignment, size);
    } else if (const std::optional<Bits> wanted = alignment_of(statement, isa_.dialect)) {
      // A label before padding may be the end of the code.
      while (!run_.empty() && run_.back().second.bytes.empty() && !is_named_by_code(run_.back().first)) run_.pop_back();
      section.alignment = std::max(section.alignment, *wanted);
      is_open_ = false;
    } else {
      read_other(statement, line, section);
    }
  }

  /// Anything but a label, a number or an alignment ends a run of literals.
  void read_other(const Statement& statement, const Line& line, Section& section) {
    // Other data may belong with what came before, as the rest of a table does.
    const bool is_data = statement.kind == Kind::Directive && !line.is_harmless;
    is_whole_ = is_whole_ && (!is_data || statement.is_one_of(isa_.dialect.pool));
    // A directive that emits nothing, such as `.type`, does not separate a variable's label from its data.
    const std::optional<size_t> variable =
        statement.kind == Kind::Instruction || is_data ? std::nullopt : variable_in_run();
    end_run();
    if (variable) section_of(*variable).is_exposed = true;
    if (statement.kind == Kind::Instruction && line.is_code) {
      section.alignment = isa_.word / 8;
      section.is_exposed = false;
    } else if (is_data || statement.kind == Kind::Instruction) {
      section.alignment = 1;
      section.is_exposed = section.is_exposed || statement.name == ".reloc";
    }
  }

  /// The statement of a label of the run that stands among code, and through which the program may store.
  std::optional<size_t> variable_in_run() const {
    for (const auto& [label, literal] : run_) {
      if (module_.lines[literal.statements[0]].is_code && is_named_by_code(label) && !is_table(label, literal) &&
          !is_only_loaded(label, literal))
        return literal.statements[0];
    }
    return std::nullopt;
  }

  /// Whether an instruction may take a label for that of data.
  bool is_named_by_code(const std::string& label) const {
    const auto uses = module_.references.find(label);
    return !ir::is_local_label(label) ||
           (uses != module_.references.end() && std::ranges::any_of(uses->second, [&](size_t use) {
              const std::vector<Instruction>& insns = module_.lines[use].insns;
              const bool only_jumps = !insns.empty() && insns[0].effect->target && !insns[0].effect->touches_memory();
              return module_.source.statements[use].kind == Kind::Instruction && !only_jumps;
            }));
  }

  /// Whether a label follows that of a literal at once, and only for the sake of that literal's value.
  bool is_second_name(const std::string& label) const {
    return is_open_ && run_.back().second.bytes.empty() && is_named_by_code(run_.back().first) &&
           !is_named_by_code(label) && module_.lines[run_.back().second.statements[0]].is_code;
  }

  /// A jump table among the code is no part of the pool beside it.
  bool is_table(const std::string& label, const Literal& literal) const {
    const auto is_code = [&](const Term& symbol) {
      const auto defined = module_.labels.find(isa::symbol_name(symbol).value_or(""));
      return defined != module_.labels.end() && ir::is_local_label(defined->first) &&
             module_.lines[defined->second].is_code;
    };
    return module_.lines[literal.statements[0]].is_code && ir::is_local_label(label) && !literal.bytes.empty() &&
           std::ranges::any_of(term::variables(literal.bytes[0]), is_code) &&
           !(module_.references.contains(label) && is_only_loaded(label, literal));
  }

  void read_named(size_t index) {
    const std::vector<std::string> arguments = module_.source.statements[index].arguments();
    Literal literal{.bytes = {}, .alignment = isa_.word / 8, .statements = {}, .is_removable = true};
    if (arguments.size() > 1 &&
        append(arguments[0], literal, index, {arguments.begin() + 1, arguments.end()}, isa_.word / 8) &&
        is_only_loaded(arguments[0], literal))
      literals_.by_label[arguments[0]] = std::move(literal);
  }

  bool append(const std::string& label, Literal& literal, size_t index, const std::vector<std::string>& values,
              unsigned size) const {
    // A table is no literal, and is not worth a term for each byte.
    constexpr size_t kLargest = 1024;
    const auto resolve = [&](std::string_view name) {
      return name == "." ? Term() : module_.symbols.resolve(name, index);
    };
    for (const std::string& written : values) {
      std::string_view text = written;
      const auto number = isa::read_expression(isa_, text, resolve, true);
      Term value = number && !number->is_relocated && trim(text).empty() ? number->value : Term();
      // A value that only the linker understands, such as `x(GOT)`, compares equal to no other literal.
      if (!value && 8 * size == isa_.word && module_.lines[index].is_code &&
          written.find_first_of("(@") != std::string::npos)
        value = isa::symbol(fmt::format("%literal({}) in {}", written, label), isa_.word);
      if (!value || value.width() < 8 * size || literal.bytes.size() > kLargest) return false;
      for (unsigned i = 0; i < size; ++i)
        literal.bytes.push_back(term::extract(value, 8 * (isa_.big_endian ? size - 1 - i : i), 8));
    }
    literal.statements.push_back(index);
    return true;
  }

  /// The first few instructions from a statement on, up to anything that is not understood.
  std::vector<Instruction> code_from(size_t first) const {
    std::vector<Instruction> code;
    for (size_t index = first; index < module_.lines.size() && code.size() < ir::kFurthestLoad; ++index) {
      const Line& line = module_.lines[index];
      const bool is_label = module_.source.statements[index].kind == Statement::Kind::Label;
      if (line.section != module_.lines[first].section || (line.insns.empty() && !is_label && !line.is_harmless)) break;
      code.insert(code.end(), line.insns.begin(), line.insns.end());
    }
    return code;
  }

  bool is_only_loaded(const std::string& label, const Literal& literal) const {
    const auto is_within = [&](const isa::Access& access) {
      const Term symbol = isa::symbol(label, isa_.word);
      if (term::variables(access.requested) != std::vector{symbol}) return false;
      const std::optional<Bits> offset =
          ir::offset_in(isa_, access.requested, access.bytes(), symbol, literal.alignment);
      return !access.is_store && offset && lies_within(*offset, access.bytes(), literal.bytes.size());
    };
    const auto loads = [&](size_t use) {
      const std::vector<Instruction>& insns = module_.lines[use].insns;
      if (insns.size() != 1) return false;
      const isa::Effect& effect = *insns[0].effect;
      if (effect.touches_memory()) return std::ranges::all_of(effect.accesses, is_within);
      const std::vector<isa::Access> accesses = ir::loads_through(code_from(use));
      return !accesses.empty() && std::ranges::all_of(accesses, is_within);
    };
    const auto uses = module_.references.find(label);
    return !module_.globals.contains(label) &&
           (uses == module_.references.end() ? ir::is_local_label(label) : std::ranges::all_of(uses->second, loads));
  }

  /// Whether data in a read-only section will be as it is written. The program must not store to it by name, which
  /// works where such sections lie in RAM, and the linker must neither patch it nor take it apart.
  bool stays_as_written(const std::string& label, const Literal& literal, const Section& section) const {
    const auto stores = [](const Instruction& insn) {
      return std::ranges::any_of(insn.effect->accesses, &isa::Access::is_store);
    };
    const auto changes = [&](size_t use) {
      return module_.source.statements[use].name == ".reloc" || std::ranges::any_of(module_.lines[use].insns, stores);
    };
    const auto uses = module_.references.find(label);
    return literal.bytes.size() <= section.entry_bytes.value_or(SIZE_MAX) &&
           (uses == module_.references.end() || std::ranges::none_of(uses->second, changes));
  }

  /// Data among code may be written to through the address of any part of it, so all of a pool must be only loaded.
  void end_run() {
    while (!run_.empty() && run_.back().second.bytes.empty()) run_.pop_back();
    std::erase_if(run_, [&](const auto& named) { return is_table(named.first, named.second); });
    const bool is_pool = is_whole_ && std::ranges::all_of(run_, [&](const auto& named) {
                           return is_only_loaded(named.first, named.second);
                         });
    for (auto& [label, literal] : run_) {
      const Line& line = module_.lines[literal.statements[0]];
      const bool is_local = ir::is_local_label(label) && !module_.globals.contains(label);
      const Section& section = section_of(literal.statements[0]);
      if (section.is_exposed || !(line.is_code ? is_pool : is_local && stays_as_written(label, literal, section)))
        continue;
      if (line.is_code) literals_.pooled.insert(literal.statements.begin(), literal.statements.end());
      // A label with no alignment before it may lie within a table.
      literal.is_removable = (literal.is_removable || is_pool) && is_local && is_whole_ && !section.is_anchored;
      if (!literal.bytes.empty()) literals_.by_label[label] = std::move(literal);
    }
    run_.clear();
    is_open_ = false;
    is_whole_ = true;
  }

  const Module& module_;
  const isa::Isa& isa_;
  ir::Literals& literals_;
  std::map<std::string, Section> sections_;
  std::vector<std::pair<std::string, Literal>> run_;  ///< The current run: labels with only data between.
  bool is_open_ = false;                              ///< Whether more data would belong to the last of them.
  bool is_whole_ = true;                              ///< Whether all data of the run has been understood.
};

}  // namespace

ir::Literals read_literals(const Module& module) {
  ir::Literals literals(*module.target.isa);
  LiteralCollector(module, literals).run();
  return literals;
}

}  // namespace whittle::assembly

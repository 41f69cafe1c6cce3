#include "link/image.hpp"

#include <absl/strings/str_replace.h>

#include <ranges>

#include "data/directives.hpp"
#include "link/layout.hpp"
#include "support/text.hpp"
#include "term/walk.hpp"

namespace whittle::linker {
namespace {

using Binding = Layout::Binding;
using Words = std::vector<std::string>;

/// The size of each common symbol that is not local: the largest that any file asks for.
using Commons = std::map<std::string, Bits>;

bool needs_real_linker(const ir::Instruction& insn) {
  return std::ranges::any_of(insn.instruction.arguments, [](const isa::Argument& argument) {
    return argument.symbolic && std::ranges::any_of(term::variables(argument.symbolic->value), [](const Term& symbol) {
             return isa::is_unknown_relocation(isa::symbol_name(symbol).value_or(""));
           });
  });
}

/// Lays out the statements of one file.
class Assembler {
 public:
  /// With `is_draft`, only code and the data within it are laid out, and unreadable numbers count as zero.
  Assembler(const assembly::Module& module, Layout& layout, bool is_draft = false)
      : module_(module), isa_(*module.target.isa), layout_(layout), reader_(module, is_draft), is_draft_(is_draft) {
    for (const assembly::Statement& statement : module.source.statements) scan(statement);
    for (const ir::Function& function : module.functions) {
      for (const ir::Instruction& insn : function.insns) {
        if (insn.instruction.has_symbol() && insn.instruction.short_form != nullptr)
          short_forms_[insn.statement] = &insn.instruction;
      }
    }
  }

  void note_commons(Commons& commons) const {
    for (size_t index = 0; index < module_.lines.size(); ++index) {
      const assembly::Statement& directive = module_.source.statements[index];
      if (!directive.is_one_of({".comm"}) || directive.rest.empty()) continue;
      const std::string name = directive.arguments()[0];
      if (!local_.contains(name)) commons[name] = std::max(commons[name], reader_.constant(index, 1));
    }
  }

  void run(const Commons& commons = {}) {
    commons_ = &commons;
    if (!is_draft_ && !module_.source.doubt.empty()) throw InputError(module_.source.doubt);
    for (index_ = 0; index_ < module_.lines.size(); ++index_) {
      // Only an unwinder reads exception tables, and a run has none.
      if (line().is_debug || line().is_handler_data || (is_draft_ && kind_of(line()) == Layout::Kind::Data)) continue;
      layout_.note(statement().where);
      layout_.enter(kind_of(line()), line().section);
      assemble();
    }
  }

 private:
  const assembly::Statement& statement() const { return module_.source.statements[index_]; }
  const assembly::Line& line() const { return module_.lines[index_]; }
  const Location& where() const { return statement().where; }

  Layout::Kind kind_of(const assembly::Line& line) const {
    if (isa_.elf.literal_sections && matches(line.section, *isa_.elf.literal_sections)) return Layout::Kind::Literals;
    return line.is_code ? Layout::Kind::Code : Layout::Kind::Data;
  }

  void scan(const assembly::Statement& statement) {
    if (statement.kind == assembly::Statement::Kind::Label && std::exchange(is_marked_, false))
      functions_.insert(statement.name);
    if (statement.is_one_of(isa_.dialect.function_mark)) is_marked_ = true;
    if (statement.kind == assembly::Statement::Kind::Assignment) assigned_.insert(statement.name);
    if (!statement.is_one_of({".type", ".local"})) return;
    const Words names = statement.arguments();

    if (statement.name == ".local") local_.insert(names.begin(), names.end());
    if (statement.name == ".type" && names.size() == 2 && lower(names[1]).find("func") != std::string::npos)
      functions_.insert(names[0]);
  }

  void assemble() {
    if (const auto label = module_.symbols.label_at(index_)) define(*label);
    if (!line().obstacle.empty() || !line().unreadable.empty()) {
      refuse(line().unreadable.empty() ? located(where(), "cannot run this: " + line().obstacle) : line().unreadable);
    } else if (statement().kind == assembly::Statement::Kind::Directive) {
      directive(statement().name, statement().arguments());
    } else if (statement().kind == assembly::Statement::Kind::Assignment) {
      assign();
    } else if (!is_draft_ && std::ranges::any_of(line().insns, needs_real_linker)) {
      refuse(located(where(), fmt::format("cannot run '{}': the spec lacks its relocation", statement().text())));
    } else if (statement().kind == assembly::Statement::Kind::Instruction) {
      name_this_place();
      const auto short_form = short_forms_.find(index_);
      for (const ir::Instruction& insn : line().insns) {
        const bool is_short = short_form != short_forms_.end() && *short_form->second == insn.instruction;
        layout_.add(is_short ? *short_form->second : insn.instruction);
      }
    }
  }

  void name_this_place() {
    if (contains(statement().rest, '.') || statement().kind == assembly::Statement::Kind::Instruction)
      layout_.define(isa::symbol_name(module_.symbols.resolve(".", index_)).value_or(""));
  }

  void define(const std::string& label) {
    layout_.align(reader_.natural_alignment(index_));
    Binding binding = module_.globals.contains(label) ? Binding::Global : Binding::Local;
    // A label within a macro or a condition may never be assembled.
    if (module_.symbols.is_weak(label) || (binding == Binding::Global && !line().obstacle.empty()))
      binding = Binding::Weak;
    layout_.define(label, binding, line().is_code && functions_.contains(label) ? line().isa : nullptr);
  }

  void assign() {
    if (statement().name == "." && !is_draft_) fail_at(where(), "cannot run a file that assigns to '.'");
    name_this_place();
    if (!module_.globals.contains(statement().name) || module_.symbols.label_at(index_)) return;
    const Term value = module_.symbols.default_of(statement().name, index_ + 1);
    if (const auto original = value ? isa::symbol_name(value) : std::nullopt)
      layout_.define_alias(statement().name, *original);
  }

  /// The size of what cannot be assembled is not known either, so data after it would be misplaced.
  void refuse(const std::string& message) {
    if (!is_draft_ && !line().is_code) throw InputError(message);
    layout_.add_hole(message);
    layout_.add_unknown(isa_.word / 8, fmt::format("bytes that are not assembled ({})", message));
  }

  void emit(const std::vector<data::Chunk>& chunks) {
    if (line().section.starts_with(".ctors"))
      fail_at(where(), "cannot run the constructors of section {}; run the linked program", line().section);
    layout_.align(reader_.natural_alignment(index_));
    name_this_place();
    if (line().is_code && assembly::datum_size(statement(), isa_.dialect) != 0)
      layout_.add_hole(located(where(), "control runs into data"));
    for (const data::Chunk& chunk : chunks) {
      if (!chunk.value) {
        layout_.add(chunk.bytes);
      } else if (chunk.size == 1 && chunk.value.is_const()) {
        layout_.fill(chunk.count, chunk.value.value());
      } else {
        for (Bits left = chunk.count; left > 0; --left) layout_.add(chunk.value, chunk.size);
      }
    }
  }

  void common(const std::string& name, bool is_local) {
    const Bits size = is_local || !commons_->contains(name) ? reader_.constant(index_, 1) : commons_->at(name);
    // Small data comes last, next to the symbols that no input defines, such as a global pointer's.
    layout_.enter(Layout::Kind::Data, size <= sizeof(Bits) ? ".sbss" : ".bss");
    layout_.align(std::max<Bits>(reader_.constant(index_, 2), sizeof(Bits)));
    layout_.define(name, is_local ? Binding::Local : Binding::Weak);
    layout_.fill(size, 0);
  }

  void literal(const Words& arguments) {
    layout_.enter(Layout::Kind::Literals, "");
    layout_.align(isa_.word / 8);
    layout_.define(arguments[0]);
    for (const std::string& value : std::span(arguments).subspan(1))
      layout_.add(reader_.expression(index_, value), isa_.word / 8);
  }

  void bind(const std::string& directive, const Words& names) {
    if (directive != ".weak" && names.size() == 2) layout_.define_alias(names[0], names[1]);
    for (const std::string& name : names) {
      const bool is_weak = directive == ".weak" || (directive == ".weakref" && name == names[0]);
      if (is_weak && !assigned_.contains(name)) layout_.allow_absent(name);
    }
  }

  void directive(const std::string& name, const Words& arguments) {
    if (const auto chunks = reader_.chunks(index_)) {
      emit(*chunks);
    } else if (const std::optional<data::Alignment> wanted = reader_.alignment(index_)) {
      const bool has_nops = line().is_code && wanted->fill.value_or(0) == 0;
      layout_.align(wanted->bytes, has_nops ? line().isa : nullptr, wanted->most, wanted->fill.value_or(0));
    } else if ((name == ".comm" || name == ".lcomm") && arguments.size() >= 2) {
      common(arguments[0], name == ".lcomm" || local_.contains(arguments[0]));
    } else if (name == ".weak" || name == ".weakref" || statement().is_one_of(isa_.dialect.symbol_alias)) {
      bind(name, arguments);
    } else if (statement().is_one_of(isa_.dialect.literal) && !arguments.empty()) {
      literal(arguments);
    } else if (statement().is_one_of(isa_.dialect.pool)) {
      layout_.add_pool();
    } else if (line().is_code && assembly::state_entered(statement(), isa_)) {
      layout_.align(std::bit_floor(line().isa->granule), line().isa);
    } else if ((name.starts_with(".inst") || name == ".insn") && !arguments.empty()) {
      refuse(located(where(), fmt::format("cannot run an instruction that is written with '{}'", name)));
    } else if (!reader_.emits_nothing(index_)) {
      other_directive(name);
    }
  }

  /// A directive that emits instructions, or changes the next one, is an error only if control reaches it.
  void other_directive(const std::string& name) {
    const std::string text = statement().text();
    const std::string message = located(where(), fmt::format("cannot run a file with the directive '{}'", name));
    const bool is_routine =
        std::ranges::any_of(isa_.dialect.routines, [&](const auto& routine) { return matches(text, routine.first); });
    if (line().is_code && (is_routine || name == ".reloc")) {
      const bool is_hint = !is_routine && isa_.dialect.fixed && matches(text, *isa_.dialect.fixed);
      if (!is_hint) layout_.add_hole(message);
    } else if (!is_draft_ || name == ".org") {
      throw InputError(message);
    }
  }

  const assembly::Module& module_;
  const isa::Isa& isa_;
  Layout& layout_;
  data::DirectiveReader reader_;
  bool is_draft_;
  const Commons* commons_ = nullptr;
  std::set<std::string> assigned_;
  std::set<std::string> functions_;  ///< The symbols that the file says are functions.

  std::set<std::string> local_;
  std::map<size_t, const isa::Instruction*> short_forms_;  ///< By statement, those near enough to their labels for one.
  bool is_marked_ = false;
  size_t index_ = 0;
};

void add_veneer(const isa::Target& target, const isa::Isa& isa, const std::string& callee, Layout& layout) {
  std::string text = ".section .text.veneers\n" + state_of(isa).directives.at(0);
  for (const std::string& line : isa.dialect.veneer) text += '\n' + absl::StrReplaceAll(line, {{"{0}", callee}});
  Assembler(*assembly::read_module(target, "the veneer for " + callee, text), layout).run();
}

void add_literal(const std::string& label, const ir::Literals::Literal& literal, Layout& layout) {
  layout.align(literal.alignment);
  layout.define(label);
  for (const Term& byte : literal.bytes) layout.add(byte, 1);
}

bool may_end_path(const ir::Instruction& insn) {
  return insn.effect->jumps.is_ones() || (insn.effect->event == isa::Event::Trap && insn.effect->raises.is_ones());
}

void add_table(const ir::Table& table, Layout& layout) {
  layout.align(table.alignment);
  layout.define(table.label);
  layout.add_hole("control runs into a table");
  for (const ir::Table::Datum& datum : table.data) {
    if (datum.value) layout.add(datum.value, datum.bytes);
  }
}

/// Lays out the jump tables that are separate from the code. Returns the inline ones, keyed by the statement of the
/// instruction before each.
std::map<size_t, const ir::Table*> add_tables_apart(const ir::Function& function, Layout& layout) {
  std::map<size_t, const ir::Table*> others;
  for (const ir::Table& table : function.entries->tables) {
    if (table.is_among_code) {
      others[table.follows] = &table;
    } else if (!table.data.empty()) {
      add_table(table, layout);
    }
  }
  return others;
}

/// A function's labels by instruction, including those that name an instruction's own address.
std::multimap<size_t, std::string> labels_by_insn(const ir::Function& function) {
  std::multimap<size_t, std::string> labels;
  for (const auto& [label, insn] : function.labels) labels.emplace(insn, label);
  for (size_t i = 0; i < function.insns.size(); ++i) {
    const Term& place = function.insns[i].instruction.place;
    if (const auto label = place ? isa::symbol_name(place) : std::nullopt) labels.emplace(i, *label);
  }
  return labels;
}

/// An instruction that finds a table by its distance may count on being aligned to a word.
Bits alignment_for(const ir::Instruction& insn) {
  const isa::Isa& isa = *insn.instruction.form->isa;
  const Term& place = insn.instruction.place;
  return std::bit_floor(place && !insn.is_glued && !isa::symbol_name(place) ? isa.word / 8 : isa.granule);
}

/// The literals that stand among a function's code or that it loads, by the statement of each.
std::map<size_t, std::string> literals_of(const ir::Function& function) {
  std::map<size_t, std::string> labels;
  if (!function.literals || function.literals->by_label.empty()) return labels;
  const std::set<std::string> named = function.symbols();
  for (const auto& [label, literal] : function.literals->by_label) {
    const size_t statement = literal.statements.at(0);
    const bool is_in_the_way = function.literals->pooled.contains(statement) &&
                               !function.own_literals.contains(label) &&
                               std::ranges::binary_search(function.statements, statement);
    if ((is_in_the_way || named.contains(label)) &&
        !contains(function.entries->tables | std::views::transform(&ir::Table::label), label))
      labels[statement] = label;
  }
  return labels;
}

}  // namespace

const isa::spec::State& state_of(const isa::Isa& isa) {
  return *std::ranges::find(isa.spec.states, isa.state, &isa::spec::State::number);
}

Image link(std::span<const assembly::Module* const> modules) {
  const isa::Target& target = modules[0]->target;
  Layout layout(*target.isa, Layout::Reach::AsTools);
  for (const auto& [reg, symbol] : target.abi.symbol_registers) layout.allow_anywhere(symbol);
  std::deque<Assembler> files;
  Commons commons;
  for (const assembly::Module* module : modules) files.emplace_back(*module, layout).note_commons(commons);
  for (Assembler& file : files) {
    layout.start_file();
    file.run(commons);
  }
  layout.add_veneers(*target.states,
                     [&](const isa::Isa& isa, const std::string& callee) { add_veneer(target, isa, callee, layout); });
  return layout.finish();
}

bool is_all_in_reach(const assembly::Module& module) try {
  Layout layout(*module.target.isa, Layout::Reach::AsTools);
  layout.start_file();
  Assembler(module, layout, true).run();
  layout.finish();
  return true;
} catch (const InputError&) {
  return false;
}

Image link(const ir::Function& function) {
  const isa::Isa& isa = *function.insns.at(0).instruction.form->isa;
  Layout layout(isa, Layout::Reach::Strict);
  layout.start_file();
  layout.note(function.where);
  std::map<size_t, std::string> literals = literals_of(function);
  const auto add = [&](const std::string& label) { add_literal(label, function.literals->by_label.at(label), layout); };
  layout.enter(Layout::Kind::Literals, "");
  std::erase_if(literals, [&](const auto& literal) {
    const bool is_apart = !function.literals->pooled.contains(literal.first);
    if (is_apart) add(literal.second);
    return is_apart;
  });

  const std::map<size_t, const ir::Table*> tables = add_tables_apart(function, layout);
  const std::multimap<size_t, std::string> labels = labels_by_insn(function);
  layout.enter(Layout::Kind::Code, "");
  for (size_t i = 0; i <= function.insns.size(); ++i) {
    const bool is_end = i == function.insns.size();
    const bool may_have_pool = i == 0 || is_end || may_end_path(function.insns[i - 1]);
    const auto table =
        i > 0 && function.insns[i - 1].is_pinned ? tables.find(function.insns[i - 1].statement) : tables.end();
    if (table != tables.end()) add_table(*table->second, layout);
    while (may_have_pool && !literals.empty() && (is_end || literals.begin()->first < function.insns[i].statement))
      add(literals.extract(literals.begin()).mapped());
    if (!is_end) layout.align(alignment_for(function.insns[i]), &isa);
    for (auto [label, end] = labels.equal_range(i); label != end; ++label)
      layout.define(label->second, Binding::Local, label->second == function.name ? &isa : nullptr);
    if (!is_end) layout.add(function.insns[i].instruction);
  }
  return layout.finish();
}

}  // namespace whittle::linker

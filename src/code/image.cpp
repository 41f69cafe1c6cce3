#include "code/image.hpp"

#include <absl/strings/escaping.h>
#include <absl/strings/numbers.h>
#include <absl/strings/str_replace.h>

#include <ranges>

#include "code/layout.hpp"
#include "support/text.hpp"
#include "term/walk.hpp"

namespace whittle::code {
namespace {

using Binding = Layout::Binding;
using Words = std::vector<std::string>;

unsigned float_size(const Statement& statement) {
  if (statement.kind != Statement::Kind::Directive) return 0;
  if (statement.name == ".float" || statement.name == ".single") return 4;
  return statement.name == ".double" ? 8 : 0;
}

bool needs_real_linker(const Step& step) {
  return std::ranges::any_of(step.instruction.arguments, [](const isa::Argument& argument) {
    return argument.symbolic && std::ranges::any_of(term::variables(argument.symbolic->value), [](const Term& symbol) {
             return isa::is_unknown_relocation(isa::symbol_name(symbol).value_or(""));
           });
  });
}

/// Lays out the statements of one file.
class Assembler {
 public:
  /// A draft has only the code and what lies among it, with zero for each number that cannot be read.
  Assembler(const Module& module, Layout& layout, bool is_draft = false)
      : module_(module), isa_(*module.target.isa), layout_(layout), is_draft_(is_draft) {
    for (const Statement& statement : module.source.statements) survey(statement);
    for (const Function& function : module.functions) {
      for (const Step& step : function.steps) {
        if (step.effect->target && step.instruction.brief != nullptr) brief_jumps_[step.statement] = &step.instruction;
      }
    }
  }

  void run() {
    for (index_ = 0; index_ < module_.lines.size(); ++index_) {
      if (line().is_debug || (is_draft_ && kind_of(line()) == Layout::Kind::Data)) continue;
      layout_.note(statement().where);
      layout_.enter(kind_of(line()), line().section);
      assemble();
    }
  }

 private:
  const Statement& statement() const { return module_.source.statements[index_]; }
  const Line& line() const { return module_.lines[index_]; }
  const Location& where() const { return statement().where; }

  Layout::Kind kind_of(const Line& line) const {
    if (isa_.elf.literal_sections && matches(line.section, *isa_.elf.literal_sections)) return Layout::Kind::Literals;
    return line.is_code ? Layout::Kind::Code : Layout::Kind::Data;
  }

  void survey(const Statement& statement) {
    if (statement.kind == Statement::Kind::Label && std::exchange(is_marked_, false)) functions_.insert(statement.name);
    if (statement.is_one_of(isa_.dialect.function_mark)) is_marked_ = true;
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
    } else if (statement().kind == Statement::Kind::Directive) {
      directive(statement().name, statement().arguments());
    } else if (statement().kind == Statement::Kind::Assignment) {
      assign();
    } else if (!is_draft_ && std::ranges::any_of(line().steps, needs_real_linker)) {
      refuse(located(where(), fmt::format("cannot run '{}': the spec lacks its relocation", statement().text())));
    } else if (statement().kind == Statement::Kind::Instruction) {
      name_this_place();
      const auto brief = brief_jumps_.find(index_);
      for (const Step& step : line().steps) {
        const bool is_brief = brief != brief_jumps_.end() && *brief->second == step.instruction;
        layout_.add(is_brief ? *brief->second : step.instruction);
      }
    }
  }

  void name_this_place() {
    if (contains(statement().rest, '.') || statement().kind == Statement::Kind::Instruction)
      layout_.define(isa::symbol_name(module_.symbols.resolve(".", index_)).value_or(""));
  }

  void define(const std::string& label) {
    const std::vector<Statement>& statements = module_.source.statements;
    size_t next = index_;
    while (next + 1 < statements.size() && module_.symbols.label_at(next)) ++next;
    layout_.align(natural_alignment(statements[next]));
    Binding binding = module_.globals.contains(label) ? Binding::Global : Binding::Local;
    // A label within a macro or a condition may never be assembled.
    if (module_.symbols.is_weak(label) || (binding == Binding::Global && !line().obstacle.empty()))
      binding = Binding::Weak;
    layout_.define(label, binding, line().is_code && functions_.contains(label) ? line().isa : nullptr);
  }

  void assign() {
    name_this_place();
    if (!module_.globals.contains(statement().name) || module_.symbols.label_at(index_)) return;
    const Term value = module_.symbols.default_of(statement().name, index_ + 1);
    if (const auto original = value ? isa::symbol_name(value) : std::nullopt)
      layout_.define_alias(statement().name, *original);
  }

  void refuse(std::string message) {
    layout_.add_hole(std::move(message));
    layout_.fill(isa_.word / 8, 0);
  }

  Term expression(std::string_view text) const {
    std::string_view rest = text;
    const auto number = isa::read_expression(isa_, rest, module_.symbols.resolver(index_), true);
    if (number && trim(rest).empty()) return number->value;
    if (!is_draft_) fail_at(where(), "cannot read the value '{}'", text);
    return term::constant(0, term::kMaxWidth);
  }

  Bits constant(const Words& arguments, size_t position, Bits otherwise = 0) const {
    if (position >= arguments.size() || arguments[position].empty()) return otherwise;
    const Term value = expression(arguments[position]);
    if (!value.is_const()) fail_at(where(), "'{}' is not a constant", arguments[position]);
    return value.value();
  }

  Term floating(const std::string& text, unsigned size) const {
    float single = 0;
    double twice = 0;
    if (!absl::SimpleAtof(text, &single) || !absl::SimpleAtod(text, &twice))
      fail_at(where(), "cannot read the number '{}'", text);
    return term::constant(size == sizeof(float) ? std::bit_cast<uint32_t>(single) : std::bit_cast<Bits>(twice),
                          8 * size);
  }

  /// What the assembler aligns a directive's numbers to without being asked.
  unsigned natural_alignment(const Statement& data) const {
    if (!isa_.dialect.aligns_data || is_packed_ || data.name.ends_with("byte")) return 0;
    return std::max(datum_size(data, isa_.dialect), float_size(data));
  }

  void numbers(const Words& arguments, unsigned size) {
    layout_.align(natural_alignment(statement()));
    name_this_place();
    if (line().is_code) layout_.add_hole(located(where(), "control runs into data"));
    for (const std::string& argument : arguments) {
      // VALUE:COUNT repeats a value.
      const size_t colon =
          argument.ends_with(':') || argument.ends_with('\'') ? std::string::npos : argument.rfind(':');
      const std::string text = argument.substr(0, colon);
      const Term value = float_size(statement()) == 0 ? expression(text) : floating(text, size);
      for (Bits left = colon == std::string::npos ? 1 : constant({argument.substr(colon + 1)}, 0); left > 0; --left)
        layout_.add(value, size);
    }
  }

  void strings(const Words& arguments, bool is_terminated) {
    for (const std::string& quoted : arguments) {
      std::string bytes;
      if (quoted.size() < 2 || quoted[0] != '"' || !absl::CUnescape(quoted.substr(1, quoted.size() - 2), &bytes))
        fail_at(where(), "cannot read the string {}", quoted);
      layout_.add(bytes);
      if (is_terminated) layout_.fill(1, 0);
    }
  }

  void repeat(const Words& arguments) {
    const Bits size = std::min<Bits>(constant(arguments, 1, 1), sizeof(Bits));
    const Term value = term::constant(constant(arguments, 2) & term::ones(32), term::kMaxWidth);
    for (Bits left = size == 0 ? 0 : constant(arguments, 0); left > 0; --left)
      layout_.add(value, static_cast<unsigned>(size));
  }

  void align(const std::string& name, const Words& arguments) {
    const bool counts_bytes = name == ".balign" || (name == ".align" && isa_.dialect.aligns_by_bytes);
    const Bits amount = constant(arguments, 0);
    if (name == ".align") is_packed_ = amount == 0;
    const Bits alignment = counts_bytes ? amount : Bits{1} << std::min<Bits>(amount, 32);
    layout_.align(arguments.empty() ? isa_.word / 8 : alignment, line().is_code ? line().isa : nullptr,
                  constant(arguments, 2, ~Bits{0}));
  }

  void common(const Words& arguments, bool is_local) {
    // Small data comes last, next to the symbols that no input defines, such as a global pointer's.
    layout_.enter(Layout::Kind::Data, constant(arguments, 1) <= sizeof(Bits) ? ".sbss" : ".bss");
    layout_.align(std::max<Bits>(constant(arguments, 2), sizeof(Bits)));
    layout_.define(arguments[0], is_local || local_.contains(arguments[0]) ? Binding::Local : Binding::Weak);
    layout_.fill(constant(arguments, 1), 0);
  }

  void literal(const Words& arguments) {
    layout_.enter(Layout::Kind::Literals, "");
    layout_.align(isa_.word / 8);
    layout_.define(arguments[0]);
    for (const std::string& value : std::span(arguments).subspan(1)) layout_.add(expression(value), isa_.word / 8);
  }

  void directive(const std::string& name, const Words& arguments) {
    if (const unsigned size = std::max(datum_size(statement(), isa_.dialect), float_size(statement())); size != 0) {
      numbers(arguments, size);
    } else if (name == ".ascii" || name == ".asciz" || name == ".asciiz" || name == ".string") {
      strings(arguments, name != ".ascii");
    } else if (name == ".space" || name == ".skip" || name == ".zero") {
      layout_.fill(constant(arguments, 0), constant(arguments, 1));
    } else if (name == ".fill") {
      repeat(arguments);
    } else if (name == ".align" || name == ".p2align" || name == ".balign") {
      align(name, arguments);
    } else if ((name == ".comm" || name == ".lcomm") && arguments.size() >= 2) {
      common(arguments, name == ".lcomm");
    } else if (name == ".weak") {
      for (const std::string& symbol : arguments) layout_.allow_absent(symbol);
    } else if (statement().is_one_of(isa_.dialect.literal) && !arguments.empty()) {
      literal(arguments);
    } else if (statement().is_one_of(isa_.dialect.pool)) {
      layout_.add_pool();
    } else if (line().is_code && state_entered(statement(), isa_)) {
      layout_.align(std::bit_floor(line().isa->granule), line().isa);
    } else if ((name.starts_with(".inst") || name == ".insn") && !arguments.empty()) {
      refuse(located(where(), fmt::format("cannot run an instruction that is written with '{}'", name)));
    } else if (name == ".incbin" || name == ".org" || (name == ".reloc" && !line().is_code)) {
      fail_at(where(), "cannot run a file with the directive '{}'", name);
    }
  }

  const Module& module_;
  const isa::Isa& isa_;
  Layout& layout_;
  bool is_draft_;
  std::set<std::string> functions_;  ///< The symbols that the file says are functions.

  std::set<std::string> local_;
  std::map<size_t, const isa::Instruction*> brief_jumps_;  ///< By statement, those near enough for a short form.
  bool is_marked_ = false;
  bool is_packed_ = false;  ///< Whether `.align 0` has stopped the assembler from aligning data.
  size_t index_ = 0;
};

void add_veneer(const isa::Target& target, const isa::Isa& isa, const std::string& callee, Layout& layout) {
  std::string text = ".section .text.veneers\n" + state_of(isa).directives.at(0);
  for (const std::string& line : isa.dialect.veneer) text += '\n' + absl::StrReplaceAll(line, {{"{0}", callee}});
  Assembler(*read_module(target, "the veneer for " + callee, text), layout).run();
}

void add_literal(const std::string& label, const Literals::Literal& literal, Layout& layout) {
  layout.align(literal.alignment);
  layout.define(label);
  for (const Term& byte : literal.bytes) layout.add(byte, 1);
}

bool may_end_path(const Step& step) {
  return step.effect->jumps.is_ones() || (step.effect->event == isa::Event::Trap && step.effect->raises.is_ones());
}

void add_table(const Table& table, Layout& layout) {
  layout.align(table.alignment);
  layout.define(table.label);
  layout.add_hole("control runs into a table");
  for (const Table::Datum& datum : table.data) {
    if (datum.value) layout.add(datum.value, datum.bytes);
  }
}

/// Gives the others, which lie among the code, by the statement of the step before each.
std::map<size_t, const Table*> add_tables_apart(const Function& function, Layout& layout) {
  std::map<size_t, const Table*> others;
  for (const Table& table : function.entries->tables) {
    if (table.is_among_code) {
      others[table.follows] = &table;
    } else if (!table.data.empty()) {
      add_table(table, layout);
    }
  }
  return others;
}

/// With those by which an instruction knows its own address.
std::multimap<size_t, std::string> labels_by_step(const Function& function) {
  std::multimap<size_t, std::string> labels;
  for (const auto& [label, step] : function.labels) labels.emplace(step, label);
  for (size_t i = 0; i < function.steps.size(); ++i) {
    const Term& place = function.steps[i].instruction.place;
    if (const auto label = place ? isa::symbol_name(place) : std::nullopt) labels.emplace(i, *label);
  }
  return labels;
}

/// An instruction that finds a table by its distance may count on being aligned to a word.
Bits alignment_for(const Step& step) {
  const isa::Isa& isa = *step.instruction.form->isa;
  const Term& place = step.instruction.place;
  return std::bit_floor(place && !step.is_glued && !isa::symbol_name(place) ? isa.word / 8 : isa.granule);
}

/// The literals that stand among a function's code or that it loads, by the statement of each.
std::map<size_t, std::string> literals_of(const Function& function) {
  std::map<size_t, std::string> labels;
  if (!function.literals || function.literals->by_label.empty()) return labels;
  const std::set<std::string> named = function.symbols();
  for (const auto& [label, literal] : function.literals->by_label) {
    const size_t statement = literal.statements.at(0);
    const bool is_in_the_way = function.literals->pooled.contains(statement) &&
                               !function.own_literals.contains(label) &&
                               std::ranges::binary_search(function.statements, statement);
    if ((is_in_the_way || named.contains(label)) &&
        !contains(function.entries->tables | std::views::transform(&Table::label), label))
      labels[statement] = label;
  }
  return labels;
}

}  // namespace

const isa::spec::State& state_of(const isa::Isa& isa) {
  return *std::ranges::find(isa.spec.states, isa.state, &isa::spec::State::number);
}

Image link(std::span<const Module* const> modules) {
  const isa::Target& target = modules[0]->target;
  Layout layout(*target.isa, Layout::Reach::AsTools);
  for (const Module* module : modules) {
    layout.start_file();
    Assembler(*module, layout).run();
  }
  layout.add_veneers(*target.states,
                     [&](const isa::Isa& isa, const std::string& callee) { add_veneer(target, isa, callee, layout); });
  return layout.finish();
}

bool is_all_in_reach(const Module& module) try {
  Layout layout(*module.target.isa, Layout::Reach::AsTools);
  layout.start_file();
  Assembler(module, layout, true).run();
  layout.finish();
  return true;
} catch (const InputError&) {
  return false;
}

Image link(const Function& function) {
  const isa::Isa& isa = *function.steps.at(0).instruction.form->isa;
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

  const std::map<size_t, const Table*> tables = add_tables_apart(function, layout);
  const std::multimap<size_t, std::string> labels = labels_by_step(function);
  layout.enter(Layout::Kind::Code, "");
  for (size_t i = 0; i <= function.steps.size(); ++i) {
    const bool is_end = i == function.steps.size();
    const bool may_have_pool = i == 0 || is_end || may_end_path(function.steps[i - 1]);
    const auto table =
        i > 0 && function.steps[i - 1].is_pinned ? tables.find(function.steps[i - 1].statement) : tables.end();
    if (table != tables.end()) add_table(*table->second, layout);
    while (may_have_pool && !literals.empty() && (is_end || literals.begin()->first < function.steps[i].statement))
      add(literals.extract(literals.begin()).mapped());
    if (!is_end) layout.align(alignment_for(function.steps[i]), &isa);
    for (auto [label, end] = labels.equal_range(i); label != end; ++label)
      layout.define(label->second, Binding::Local, label->second == function.name ? &isa : nullptr);
    if (!is_end) layout.add(function.steps[i].instruction);
  }
  return layout.finish();
}

}  // namespace whittle::code

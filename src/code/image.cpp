#include "code/image.hpp"

#include <absl/strings/escaping.h>

#include "isa/encoding.hpp"
#include "isa/syntax.hpp"
#include "support/text.hpp"
#include "term/walk.hpp"

namespace whittle::code {
namespace {

constexpr Bits kMaxSection = Bits{64} << 20;

Bits first_address(const isa::Isa& isa) { return isa.word > 16 ? 0x10000 : 0x10; }

template <typename Lookup>
Image::Placed place(isa::Instruction instruction, Bits address, const Location& where, const Lookup& address_of) {
  std::string text = isa::print(instruction);
  for (isa::Argument& argument : instruction.arguments) {
    if (!argument.symbolic) continue;
    argument = {.value = term::evaluate(argument.symbolic->value, [&](const Term& symbol) {
                  return address_of(isa::symbol_name(symbol).value_or(""));
                })};
  }
  if (!isa::solve_fields(instruction, address)) fail_at(where, "'{}' cannot reach its target", text);
  return {.instruction = std::move(instruction), .text = std::move(text), .where = where};
}

/// Two passes over the statements: the first learns the addresses, and the second uses them.
class Linker {
 public:
  explicit Linker(std::span<const Module* const> modules) : modules_(modules), isa_(*modules[0]->target.isa) {}

  Image link() {
    pass();
    Bits next = first_address(isa_);
    for (auto& [name, section] : sections_) {
      next = section.start = (next + section.alignment - 1) & -section.alignment;
      next += section.bytes.size() + sizeof(Bits);
      section.bytes.clear();
    }
    if (next > term::ones(isa_.word)) fail("the program does not fit in the target's address space");
    next_hole_ = (next + sizeof(Bits)) & -sizeof(Bits);
    is_final_ = true;
    pass();
    for (auto& [name, section] : sections_) image_.segments[section.start] = std::move(section.bytes);
    return std::move(image_);
  }

 private:
  struct Section {
    Bits start = 0;
    Bits alignment = sizeof(Bits);
    std::string bytes;
  };
  using Place = std::pair<const Section*, size_t>;

  void pass() {
    for (const Module* module : modules_) {
      module_ = module;
      for (index_ = 0; index_ < module->lines.size(); ++index_)
        emit(module->source.statements[index_], module->lines[index_]);
    }
  }

  const Location& where() const { return module_->source.statements[index_].where; }
  Bits here() const { return section_->start + section_->bytes.size(); }
  std::pair<const Module*, std::string> key(const std::string& name) const {
    return {module_->globals.contains(name) ? nullptr : module_, name};
  }

  void define(const std::string& name) {
    if (is_final_) image_.symbols.emplace(name, here());
    places_.emplace(key(name), Place(section_, section_->bytes.size()));
  }

  void emit(const Statement& statement, const Line& line) {
    section_ = &sections_[{!line.is_code, line.section}];
    if (line.section.starts_with(".debug")) return;
    if (const auto label = module_->symbols.label_at(index_)) define(*label);
    if (!line.obstacle.empty() || !line.unreadable.empty()) {
      leave_hole(line.unreadable.empty() ? located(where(), "cannot run this: " + line.obstacle) : line.unreadable);
    } else if (statement.kind == Statement::Kind::Directive) {
      directive(statement, line);
    } else {
      places_.emplace(key(Symbols::place_of(index_)), Place(section_, section_->bytes.size()));
      for (const Step& step : line.steps) instruction(step.instruction);
    }
  }

  void leave_hole(const std::string& message) {
    if (is_final_) image_.holes[here()] = message;
    fill(isa_.word / 8, 0);
  }

  Bits address_of(const std::string& name) {
    for (const Module* owner : {module_, static_cast<const Module*>(nullptr)}) {
      if (const auto found = places_.find({owner, name}); found != places_.end())
        return found->second.first->start + found->second.second;
    }
    const auto [symbol, is_new] = undefined_.emplace(name, next_hole_);
    if (is_new)
      image_.holes[std::exchange(next_hole_, next_hole_ + sizeof(Bits))] =
          located(where(), fmt::format("'{}' is not defined in any input", name));
    image_.symbols.emplace(name, symbol->second);
    return symbol->second;
  }

  Bits settle(const Term& value) {
    return term::evaluate(
        value, [&](const Term& symbol) { return is_final_ ? address_of(isa::symbol_name(symbol).value_or("")) : 0; });
  }

  void instruction(const isa::Instruction& placed) {
    if (!is_final_) {
      fill(placed.form->bytes, 0);
      return;
    }
    const Image::Placed& added = image_.instructions[here()] =
        place(placed, here(), where(), [&](const std::string& name) { return address_of(name); });
    put(isa::encode(added.instruction, here()).value_or(0), placed.form->bytes, false);
  }

  void put(Bits value, unsigned size, bool big_endian) {
    for (unsigned i = 0; i < size; ++i)
      section_->bytes += static_cast<char>(value >> (8 * (big_endian ? size - 1 - i : i)));
  }

  void fill(Bits count, Bits value) {
    if (count > kMaxSection - section_->bytes.size())
      fail_at(where(), "the section is larger than the limit of 64 MiB");
    section_->bytes.append(count, static_cast<char>(value));
  }

  Term expression(std::string_view text) const {
    std::string_view rest = text;
    const auto number = isa::read_expression(isa_, rest, module_->symbols.resolver(index_), true);
    if (!number || !trim(rest).empty()) fail_at(where(), "cannot read the value '{}'", text);
    return number->value;
  }

  Bits constant(const std::vector<std::string>& arguments, size_t position) const {
    if (position >= arguments.size() || arguments[position].empty()) return 0;
    const Term value = expression(arguments[position]);
    if (!value.is_const()) fail_at(where(), "'{}' is not a constant", arguments[position]);
    return value.value();
  }

  void align(Bits alignment, bool is_code) {
    if (alignment == 0) return;
    if (!std::has_single_bit(alignment) || alignment > 0x10000) fail_at(where(), "cannot align to {} bytes", alignment);
    section_->alignment = std::max(section_->alignment, alignment);
    const auto gap = [&] { return -section_->bytes.size() & (alignment - 1); };
    if (is_code && gap() != 0 && !isa_.dialect.nop.empty()) {
      const isa::Instruction nop = isa::parse_one(isa_, isa_.dialect.nop);
      fill(gap() % nop.form->bytes, 0);
      while (gap() != 0) instruction(nop);
    }
    fill(gap(), 0);
  }

  unsigned datum_size(const Statement& statement) const {
    static const std::map<std::string, unsigned> sizes{{".byte", 1},  {".2byte", 2}, {".short", 2}, {".hword", 2},
                                                       {".4byte", 4}, {".long", 4},  {".int", 4},   {".8byte", 8},
                                                       {".quad", 8},  {".dword", 8}};
    if (statement.is_one_of(isa_.dialect.half_words)) return 2;
    if (statement.is_one_of(isa_.dialect.words)) return 4;
    return sizes.contains(statement.name) ? sizes.at(statement.name) : 0;
  }

  void strings(const std::vector<std::string>& arguments, bool is_terminated) {
    for (const std::string& quoted : arguments) {
      std::string bytes;
      if (quoted.size() < 2 || quoted[0] != '"' || !absl::CUnescape(quoted.substr(1, quoted.size() - 2), &bytes)) {
        fail_at(where(), "cannot read the string {}", quoted);
      }
      section_->bytes += bytes;
      if (is_terminated) fill(1, 0);
    }
  }

  void directive(const Statement& statement, const Line& line) {
    const std::string& name = statement.name;
    const std::vector<std::string> arguments = statement.arguments();
    if (const unsigned size = datum_size(statement); size != 0) {
      if (line.is_code && is_final_) image_.holes[here()] = located(where(), "control runs into data");
      for (const std::string& argument : arguments) put(settle(expression(argument)), size, isa_.big_endian);
    } else if (name == ".ascii" || name == ".asciz" || name == ".asciiz" || name == ".string") {
      strings(arguments, name != ".ascii");
    } else if (name == ".space" || name == ".skip" || name == ".zero") {
      fill(constant(arguments, 0), constant(arguments, 1));
    } else if (name == ".align" || name == ".p2align" || name == ".balign") {
      const Bits amount = constant(arguments, 0);
      align(name == ".balign" ? amount : Bits{1} << std::min<Bits>(amount, 32), line.is_code);
    } else if ((name == ".comm" || name == ".lcomm") && arguments.size() >= 2) {
      // Small data comes last, next to the symbols that no input defines, such as a global pointer's.
      section_ = &sections_[{true, constant(arguments, 1) <= sizeof(Bits) ? ".sbss" : ".bss"}];
      align(std::max<Bits>(constant(arguments, 2), sizeof(Bits)), false);
      define(arguments[0]);
      fill(constant(arguments, 1), 0);
    } else if (contains(std::array{".float", ".single", ".double", ".fill", ".incbin", ".include", ".org"}, name)) {
      fail_at(where(), "cannot run a file with the directive '{}'", name);
    }
  }

  std::span<const Module* const> modules_;
  const isa::Isa& isa_;
  Image image_;
  std::map<std::pair<bool, std::string>, Section> sections_;       ///< Code first.
  std::map<std::pair<const Module*, std::string>, Place> places_;  ///< A global symbol has no module.
  std::map<std::string, Bits> undefined_;
  Bits next_hole_ = 0;
  bool is_final_ = false;
  const Module* module_ = nullptr;
  size_t index_ = 0;
  Section* section_ = nullptr;
};

}  // namespace

Image link(std::span<const Module* const> modules) { return Linker(modules).link(); }

Image link(const Function& function) {
  constexpr Bits kSpacing = 16;
  std::vector<Bits> addresses{first_address(*function.steps.at(0).instruction.form->isa)};
  for (const Step& step : function.steps) addresses.push_back(addresses.back() + step.bytes());
  Image image;
  for (const auto& [label, step] : function.labels) image.symbols[label] = addresses[step];
  const auto address_of = [&](const std::string& name) {
    return image.symbols.emplace(name, (addresses.back() & -kSpacing) + (kSpacing * (image.symbols.size() + 1)))
        .first->second;
  };
  for (size_t i = 0; i < function.steps.size(); ++i) {
    image.instructions[addresses[i]] = place(function.steps[i].instruction, addresses[i], function.where, address_of);
  }
  return image;
}

}  // namespace whittle::code

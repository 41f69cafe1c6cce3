#include "mine/draft.hpp"

#include "isa/syntax.hpp"
#include "rules/encoding.hpp"
#include "rules/notation.hpp"
#include "support/text.hpp"

namespace whittle::mine {
namespace {

/// With more variables, a proof has too many aliasing cases to enumerate.
constexpr size_t kMostSplitVariables = 6;
constexpr std::string_view kConstantNames = "ijklmnpquvwxyz";

std::string variable_name(size_t number) { return fmt::format("%{:c}", 'a' + number); }

class Drafter {
 public:
  /// Without `splits`, a register has one variable throughout.
  Drafter(const Rewrite& rewrite, bool splits) : splits_(splits) {
    draft.isa = rewrite.before[0].form->isa;
    draft.dead = rewrite.dead;
    for (const isa::Instruction& instruction : rewrite.before) draft.match.push_back(spelled(instruction, false));
    draft.holders = std::exchange(current_, inputs_);
    for (const isa::Instruction& instruction : rewrite.after) draft.replace.push_back(spelled(instruction, true));
    for (const auto& [from, to] : merges_) {
      if (from != to && draft.homes.contains(from) && draft.homes.contains(to)) draft.rename(from, to);
    }
  }

  Draft draft;
  bool is_possible = true;

 private:
  std::string fresh(Reg reg) {
    std::string name = variable_name(draft.homes.size());
    draft.homes[name] = reg;
    return name;
  }

  std::string read(Reg reg, bool is_new) {
    if (current_.contains(reg)) return current_[reg];
    if (!is_new) return current_[reg] = inputs_[reg] = fresh(reg);
    // The match may read it without an operand for it.
    return draft.holders.contains(reg) ? draft.holders[reg] : isa::print_register(*draft.isa, reg);
  }

  /// The replacement puts a value where the match leaves its last one in that register.
  std::string written(Reg reg, bool is_new, const std::string& in_place) {
    if (is_new && draft.holders.contains(reg)) {
      if (!in_place.empty()) merges_.emplace_back(draft.holders[reg], in_place);
      return in_place.empty() ? draft.holders[reg] : in_place;
    }
    if (!in_place.empty()) return in_place;
    return (is_new || !splits_) && current_.contains(reg) ? current_[reg] : fresh(reg);
  }

  std::string number(const isa::Operand& operand, const isa::Argument& argument, bool is_new) {
    if (operand.kind == isa::Operand::Kind::Field) return "";
    if (operand.kind == isa::Operand::Kind::Label) return "@to";
    const Bits value = rules::written_number(operand, argument.value, draft.isa->word);
    is_possible = is_possible && !argument.symbolic && draft.numbers.size() < kConstantNames.size();
    if (is_new || !is_possible) return spell_number(value, draft.isa->word);
    const std::string name(1, kConstantNames[draft.numbers.size()]);
    draft.numbers[name] = value;
    return '{' + name + '}';
  }

  rules::Spelled spelled(const isa::Instruction& instruction, bool is_new) {
    const isa::Form& form = *instruction.form;
    rules::Spelled line{.form = &form, .operands = std::vector<std::string>(form.operands.size())};
    for (size_t i = 0; i < form.operands.size(); ++i) {
      const isa::Argument& argument = instruction.arguments[i];
      line.operands[i] = form.operands[i].is_register()
                             ? isa::print_register(*draft.isa, static_cast<Reg>(argument.value))
                             : number(form.operands[i], argument, is_new);
    }
    std::vector<isa::Port> ports = form.meaning().ports;
    std::erase_if(ports, [&](const isa::Port& port) {
      return port.operand < 0 || draft.isa->registers[instruction.register_at(port)].is_wired;
    });
    for (const isa::Port& port : ports) {
      if (port.is_read) line.operands[port.operand] = read(instruction.register_at(port), is_new);
    }
    for (const isa::Port& port : ports) {
      if (!port.after) continue;
      const Reg reg = instruction.register_at(port);
      std::string& text = line.operands[port.operand];
      text = written(reg, is_new, port.is_read ? text : "");
      current_[reg] = text;
    }
    return line;
  }

  bool splits_;
  std::map<Reg, std::string> current_;
  std::map<Reg, std::string> inputs_;
  std::vector<std::pair<std::string, std::string>> merges_;
};

std::string replace_name(std::string_view text, std::string_view from, std::string_view to) {
  std::string result;
  while (!text.empty()) {
    const size_t length = 1 + (is_word(text[0]) || text[0] == '%' ? leading(text.substr(1), is_word).size() : 0);
    result += text.substr(0, length) == from ? to : text.substr(0, length);
    text.remove_prefix(length);
  }
  return result;
}

}  // namespace

std::optional<Draft> Draft::of(const Rewrite& rewrite) {
  const auto is_allowed = [](const isa::Instruction& instruction) {
    return rules::objection_to(*instruction.form).empty();
  };
  if (!std::ranges::all_of(rewrite.before, is_allowed) || !std::ranges::all_of(rewrite.after, is_allowed) ||
      std::max(rewrite.before.size(), rewrite.after.size()) > rules::kMostLines)
    return std::nullopt;
  for (const bool splits : {true, false}) {
    Drafter drafter(rewrite, splits);
    if (drafter.is_possible && drafter.draft.homes.size() <= kMostSplitVariables) return std::move(drafter.draft);
  }
  return std::nullopt;
}

rules::Rule Draft::rule() const {
  const auto texts = [&](const std::vector<rules::Spelled>& lines) {
    std::vector<rules::Wording::Text> all;
    for (const rules::Spelled& line : lines) {
      all.push_back({.text = rules::spell(line)});
      if (rules::read_spelling(*isa, all.back().text, {}).form != line.form)
        fail("'{}' reads as another form", all.back().text);
    }
    return all;
  };
  rules::Wording wording{.match = texts(match), .replace = texts(replace)};
  for (const std::string& text : when) wording.when.push_back({.text = text});
  return rules::parse_rule(*isa, wording);
}

std::vector<Reg> Draft::registers_of(const rules::Rule& rule) const {
  std::vector<Reg> registers(rule.variables.size());
  std::ranges::transform(rule.variables, registers.begin(),
                         [&](const rules::Variable& variable) { return homes.at(variable.name); });
  return registers;
}

void Draft::rename(const std::string& from, const std::string& to) {
  const std::string braced = '{' + from + '}';
  const bool is_literal = is_digit(to[0]) || to[0] == '-';
  for (std::vector<rules::Spelled>* side : {&match, &replace}) {
    for (rules::Spelled& line : *side) {
      for (std::string& text : line.operands) text = is_literal && text == braced ? to : replace_name(text, from, to);
    }
  }
  for (std::string& text : when) text = replace_name(text, from, to);
  for (auto& [reg, holder] : holders) holder = holder == from ? to : holder;
  if (const auto home = homes.extract(from)) homes.emplace(to, home.mapped());
  if (const auto number = numbers.extract(from); number && !is_literal) numbers.emplace(to, number.mapped());
}

void Draft::reletter() {
  const rules::Rule old = rule();
  std::vector<std::pair<std::string, std::string>> names;
  names.reserve(old.variables.size() + old.constants.size());
  for (size_t i = 0; i < old.variables.size(); ++i) names.emplace_back(old.variables[i].name, variable_name(i));
  for (size_t i = 0; i < old.constants.size(); ++i)
    names.emplace_back(old.constants[i].name(), kConstantNames.substr(i, 1));
  for (const auto& [from, to] : names) rename(from, to + '_');
  for (const auto& [from, to] : names) rename(to + '_', to);
}

std::string spell_number(Bits value, unsigned word) {
  constexpr int64_t kLargestDecimal = 4096;
  const int64_t number = term::as_signed(value & term::ones(word), word);
  return std::abs(number) <= kLargestDecimal ? std::to_string(number) : fmt::format("{:#x}", number);
}

}  // namespace whittle::mine

#include "rules/encoding.hpp"

#include "common/test.hpp"
#include "rules/binding.hpp"
#include "rules/notation.hpp"
#include "term/random.hpp"

namespace whittle::test {
namespace {

/// A rule that matches any instruction of a form.
rules::Rule any_of_form(const isa::Form& form) {
  rules::Rule rule{.name = "", .isa = form.isa, .match = {{.form = &form}}};
  for (const isa::Operand& operand : form.operands) {
    rules::Argument& argument = rule.match[0].arguments.emplace_back();
    const std::string number = std::to_string(rule.match[0].arguments.size());
    if (operand.is_register()) {
      rule.variables.push_back({.name = "%r" + number, .allowed = operand.registers->members & form.isa->writable()});
      argument = {.kind = rules::Argument::Kind::Register, .value = rule.variables.back().index()};
    } else if (operand.kind == isa::Operand::Kind::Label) {
      argument.kind = rules::Argument::Kind::Label;
    } else if (operand.kind != isa::Operand::Kind::Field) {
      argument = {.kind = rules::Argument::Kind::Number,
                  .value = rule.constants.emplace_back(term::variable("k" + number, form.isa->word))};
    }
  }
  return rule;
}

rules::Binding seeded_binding(const rules::Rule& rule, term::Random& random) {
  rules::Binding binding{.label = {.symbolic = isa::symbolic("there", rule.isa->word)}};
  for (const rules::Variable& variable : rule.variables) {
    const bool repeats = !binding.registers.empty() && variable.allowed[binding.registers[0]] && random.one_in(2);
    binding.registers.push_back(repeats ? binding.registers[0] : random.pick(isa::members(variable.allowed)));
  }
  for (size_t i = 0; i < rule.constants.size(); ++i) {
    const term::Bits small = random.edgy(1 + static_cast<unsigned>(random.below(13)))
                             << (random.one_in(4) ? random.below(24) : 0);
    binding.constants.push_back((random.one_in(4) ? -small : small) & term::ones(rule.isa->word));
  }
  return binding;
}

}  // namespace

TEST_CASE("the terms for whether a line fits, and for its bytes, agree with the encoder") {
  term::Random random(1);
  for (const char* name : {"rv32gc", "pic32", "arm9", "arm9-thumb", "esp32"}) {
    std::array<int, 2> outcomes{};
    for (const isa::Form& form : target(name).isa->forms) {
      if (form.is_alias() || !rules::objection_to(form).empty()) continue;
      const rules::Rule rule = any_of_form(form);
      const term::Term fits = rules::numbers_fit(rule.match) & rules::registers_fit(rule.match);
      const term::Term bytes = rules::bytes_of(rule.match);
      for (int trial = 0; trial < 20 * scale(); ++trial) {
        const rules::Binding binding = seeded_binding(rule, random);
        const auto code = rules::instantiate(rule, rule.match, binding);
        INFO(fmt::format("{} with {} and {}", form.pattern(), binding.registers, binding.constants));
        REQUIRE(rules::evaluate(rule, fits, binding) == (code ? 1 : 0));
        if (code) REQUIRE(rules::evaluate(rule, bytes, binding) == code->at(0).bytes());
        ++outcomes.at(code ? 1 : 0);
      }
    }
    CHECK(std::ranges::min(outcomes) > 100);
  }
}

}  // namespace whittle::test

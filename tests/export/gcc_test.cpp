#include "common/tools.hpp"
#include "export/c_expression.hpp"
#include "export/export.hpp"
#include "export/gcc/plan.hpp"
#include "export/gcc/spelling.hpp"
#include "isa/syntax.hpp"
#include "rules/binding.hpp"
#include "rules/encoding.hpp"
#include "rules/file.hpp"
#include "rules/notation.hpp"
#include "support/text.hpp"
#include "term/random.hpp"
#include "term/walk.hpp"

namespace whittle::test {
namespace {

using exporter::gcc::Rtl;
using term::Bits;
using term::Op;
using term::Term;

/// Runs RTL as GCC's manual defines it, and holds it to what the instruction does.
class RtlTrial {
 public:
  RtlTrial(const rules::Rule& rule, const rules::Binding& binding, term::Random& random)
      : rule_(rule), binding_(binding), data_(random.next()) {
    for (size_t i = 0; i < rule.isa->registers.size(); ++i) registers_.push_back(random.edgy(word_, registers_));
  }

  /// Nothing if the RTL leaves the result open.
  std::optional<bool> agrees(const Rtl& set, const isa::Effect& effect) {
    const Rtl& to = set.parts[0];
    const Bits from = run(set.parts[1]);
    Bits got = from;
    Term wanted = effect.jumps;
    if (to.is("mem")) {
      run(to);
      wanted = effect.accesses[0].value;
    } else if (!to.is("pc")) {
      const Rtl& reg = to.is_register() ? to : to.parts[0];
      wanted = rule_.isa->registers[value(reg)].value;
      if (const auto write = std::ranges::find(effect.writes, value(reg), &std::pair<isa::Reg, Term>::first);
          write != effect.writes.end())
        wanted = write->second;
      if (to.is("zero_extract")) {
        const Bits field = term::ones(run(to.parts[1])) << run(to.parts[2]);
        got = (run(reg) & ~field) | ((from << run(to.parts[2])) & field);
      }
    }
    if (is_open_ || (address_ && *address_ % effect.accesses[0].bytes() != 0)) return std::nullopt;
    if (effect.touches_memory() && address_ != actual(effect.accesses[0].address)) return false;
    return ((got ^ actual(wanted)) & term::ones(bits_of(to))) == 0;
  }

 private:
  unsigned bits_of(const Rtl& rtl) const {
    static const std::map<std::string, unsigned> bits{{"QI", 8}, {"HI", 16}, {"SI", 32}, {"DI", 64}};
    return rtl.mode.empty() ? word_ : bits.at(rtl.mode);
  }

  Bits value(const Rtl& leaf) const { return rules::evaluate(rule_, leaf.value, binding_); }

  Bits actual(const Term& term) const {
    return term::evaluate(term, [&](const Term& leaf) {
      const std::optional<isa::Reg> reg = rule_.isa->register_of(leaf);
      return reg ? registers_[*reg] : data_;
    });
  }

  Bits run(const Rtl& rtl) {
    if (rtl.is_leaf()) return (rtl.is_number() ? value(rtl) : registers_[value(rtl)]) & term::ones(bits_of(rtl));
    if (rtl.is("truncate") && rtl.parts[0].mode == "TI") return static_cast<Bits>(run_in_two_words(rtl.parts[0]));
    std::array<Bits, 3> parts{};
    std::ranges::transform(rtl.parts, parts.begin(), [&](const Rtl& part) { return run(part); });
    return apply(rtl, parts[0], parts[1], parts[2]) & term::ones(bits_of(rtl));
  }

  term::DoubleBits run_in_two_words(const Rtl& rtl) {
    if (rtl.is("zero_extend")) return run(rtl.parts[0]);
    if (rtl.is("sign_extend")) return static_cast<term::DoubleBits>(term::as_signed(run(rtl.parts[0]), word_));
    if (rtl.is("mult")) return run_in_two_words(rtl.parts[0]) * run_in_two_words(rtl.parts[1]);
    REQUIRE(rtl.code == "lshiftrt");
    return run_in_two_words(rtl.parts[0]) >> run(rtl.parts[1]);
  }

  Bits apply(const Rtl& rtl, Bits a, Bits b, Bits c) {
    static const std::map<std::string, Op> operators{
        {"plus", Op::Add},      {"minus", Op::Sub},         {"mult", Op::Mul},   {"div", Op::SDiv},
        {"udiv", Op::UDiv},     {"mod", Op::SRem},          {"umod", Op::URem},  {"and", Op::And},
        {"ior", Op::Or},        {"xor", Op::Xor},           {"not", Op::Not},    {"clz", Op::Clz},
        {"ctz", Op::Ctz},       {"popcount", Op::Popcount}, {"ashift", Op::Shl}, {"lshiftrt", Op::LShr},
        {"ashiftrt", Op::AShr}, {"rotatert", Op::Rotr}};
    if (rtl.code.find("shift") != std::string::npos && b >= bits_of(rtl)) is_open_ = true;
    if (rtl.is("mem")) address_ = a;
    if (operators.contains(rtl.code))
      return term::compute({.op = operators.at(rtl.code), .width = static_cast<uint8_t>(bits_of(rtl))}, a, b, 0);
    const int64_t x = term::as_signed(a, rtl.parts.empty() ? word_ : bits_of(rtl.parts[0]));
    const int64_t y = term::as_signed(b, word_);
    const std::map<std::string, bool> tests{{"eq", a == b}, {"ne", a != b},  {"ltu", a < b}, {"leu", a <= b},
                                            {"gtu", a > b}, {"geu", a >= b}, {"lt", x < y},  {"le", x <= y},
                                            {"gt", x > y},  {"ge", x >= y}};
    if (tests.contains(rtl.code)) return tests.at(rtl.code) ? 1 : 0;
    const std::map<std::string, Bits> others{{"pc", 0},
                                             {"label_ref", 1},
                                             {"mem", data_},
                                             {"neg", -a},
                                             {"abs", x < 0 ? -a : a},
                                             {"zero_extend", a},
                                             {"truncate", a},
                                             {"sign_extend", x},
                                             {"if_then_else", a != 0 ? b : c},
                                             {"zero_extract", (a >> (c % word_)) & term::ones(b % 64)},
                                             {"smin", std::min(x, y)},
                                             {"smax", std::max(x, y)},
                                             {"umin", std::min(a, b)},
                                             {"umax", std::max(a, b)}};
    return others.at(rtl.code);
  }

  const rules::Rule& rule_;
  const rules::Binding& binding_;
  unsigned word_ = rule_.isa->word;
  std::vector<Bits> registers_;
  Bits data_;
  std::optional<Bits> address_;
  bool is_open_ = false;
};

rules::Rule rule_around(const rules::Line& line) {
  rules::Rule rule{.name = "", .isa = line.form->isa, .match = {line}};
  for (size_t i = 0; i < line.arguments.size(); ++i) {
    const Term& value = line.arguments[i].value;
    if (!value || value.is_const()) continue;
    if (line.form->operands[i].is_register()) {
      rule.variables.push_back(
          {.name = value.name(), .allowed = line.form->operands[i].registers->members & rule.isa->writable()});
    } else {
      rule.constants.push_back(value);
    }
  }
  return rule;
}

rules::Line general_line(const isa::Form& form) {
  using Kind = rules::Argument::Kind;
  rules::Line line{.form = &form};
  for (const isa::Operand& operand : form.operands) {
    rules::Argument& argument = line.arguments.emplace_back();
    if (operand.kind == isa::Operand::Kind::Label) {
      argument.kind = Kind::Label;
    } else if (operand.is_register()) {
      argument = {.kind = Kind::Register, .value = term::variable('%' + operand.name, isa::kRegBits)};
    } else if (operand.kind != isa::Operand::Kind::Field) {
      argument = {.kind = Kind::Number, .value = term::variable(operand.name, form.isa->word)};
    }
  }
  return line;
}

/// The number of cases in which some spelling of the line was compared with it.
int try_spellings(const rules::Line& line, const exporter::gcc::Port& port, int trials) try {
  std::vector<exporter::gcc::Spelling> spellings = all_spellings(line, port);
  // The exporter may turn an operation round.
  exporter::gcc::Spelling turned = spellings[0];
  Rtl& source = turned.rtl.parts[1].is("if_then_else") ? turned.rtl.parts[1].parts[0] : turned.rtl.parts[1];
  source = swapped(source).value_or(source);
  spellings.push_back(std::move(turned));
  const rules::Rule rule = rule_around(line);
  term::Random random(1);
  int compared = 0;
  for (int trial = 0; trial < trials; ++trial) {
    rules::Binding binding{.label = {.symbolic = isa::symbolic(".L1", rule.isa->word)}};
    for (const rules::Variable& variable : rule.variables)
      binding.registers.push_back(random.pick(isa::members(variable.allowed)));
    for (size_t i = 0; i < rule.constants.size(); ++i)
      binding.constants.push_back(random.edgy(random.one_in(3) ? rule.isa->word : 1 + random.below(8)));
    const auto code = rules::instantiate(rule, rule.match, binding);
    for (const exporter::gcc::Spelling& spelling : spellings) {
      const auto holds = [&](const Term& condition) { return rules::evaluate(rule, condition, binding) != 0; };
      if (!code || !std::ranges::all_of(spelling.conditions, holds)) continue;
      const std::optional<bool> agrees =
          RtlTrial(rule, binding, random).agrees(spelling.rtl, isa::effect_of(code->front()));
      if (agrees == false) FAIL_CHECK(isa::print(code->front()) << " is no " << spelling.rtl.parts[1].code);
      compared += agrees ? 1 : 0;
    }
  }
  return compared;
} catch (const Unsupported&) {
  return 0;
}

struct WrittenRule {
  std::string match;
  std::string replace;
  std::string when{};
  std::string name = "rule";
};

exporter::Export gcc_export(const std::string& name, const std::vector<WrittenRule>& written,
                            const exporter::ExportOptions& options = {.keeps_all = true}) {
  const auto texts = [](const std::string& joined) {
    std::vector<rules::Wording::Text> all;
    for (const std::string& part : split(joined, ";")) all.push_back({.text = std::string(trim(part))});
    return all;
  };
  rules::RuleSet rule_set{.target = &target(name)};
  for (const WrittenRule& rule : written) {
    const rules::Wording wording{.match = texts(rule.match), .replace = texts(rule.replace), .when = texts(rule.when)};
    rule_set.rules.emplace_back(rules::parse_rule(*rule_set.target->isa, wording)).name = rule.name;
  }
  return exporter::export_to_gcc(rule_set, options);
}

std::string in_one_line(const std::string& text) { return fmt::to_string(fmt::join(split(text, " \n"), " ")); }

WrittenRule offset_rule() {
  return {.match = "addi %b, %a, {i}; lw %c, {j}(%b)",
          .replace = "lw %c, {i + j}(%a)",
          .when = "dead(%b) || %b == %c; fits(i + j)"};
}

}  // namespace

TEST_CASE("the RTL of an instruction does what the instruction does") {
  const std::string name =
      GENERATE("rv32imb", "rv32ec", "rv64gcb", "pic32", "arm9", "arm9-thumb", "cortex-m4", "esp8266");
  CAPTURE(name);
  const isa::Isa& isa = *target(name).isa;
  const exporter::gcc::Port port = exporter::gcc::read_port(isa, "");
  int forms = 0;
  for (const isa::Form& form : isa.forms) {
    if (form.is_alias() || !rules::objection_to(form).empty()) continue;
    forms += try_spellings(general_line(form), port, 20 * scale()) > 0 ? 1 : 0;
  }
  CHECK(forms >= 30);
  for (const exporter::gcc::Port::Exception& exception : port.exceptions) {
    CAPTURE(rules::print(exception.line));
    CHECK(try_spellings(exception.line, port, 100 * scale()) > 0);
  }
}

TEST_CASE("a peephole for GCC tests liveness and keeps what is known of memory") {
  const exporter::Export made = gcc_export("rv32imac", {offset_rule()});
  REQUIRE(made.entries[0].is_exported);
  const std::string& md = made.files.at("whittle.md");
  CHECK(has(md, R"((match_operand:SI 4 "whittle_mem_reg_simm12"))"));
  CHECK(has(md, "peep2_reg_dead_p (2, operands[0])"));
  CHECK(has(md, "!fixed_regs[REGNO (op)]"));
  CHECK(has(md, "replace_equiv_address_nv (operands[4], "));
  CHECK(!has(md, "optimize_insn_for_size_p"));
  // What stands between must neither see the sum nor change the base.
  CHECK(has(md, "!reg_overlap_mentioned_p (operands[0], PATTERN (peep2_next_insn (1)))"));
  CHECK(has(md, "!reg_set_p (operands[1], peep2_next_insn (1))"));
  CHECK(has(md, "peep2_reg_dead_p (3, operands[0])"));
}

TEST_CASE("a peephole for GCC matches an operation on half words with its extension or without") {
  const WrittenRule rule{.match = "slliw %a, %b, 3; addw %c, %a, %d",
                         .replace = "slli %a, %b, 3; addw %c, %a, %d",
                         .when = "dead(%a); %a != %d"};
  const std::string md = in_one_line(gcc_export("rv64gc", {rule}).files.at("whittle.md"));
  CHECK(has(md, R"((sign_extend:DI (ashift:SI (match_operand:SI 1 "whittle_reg") (const_int 3))))"));
  CHECK(has(md, R"([(set (match_operand:SI 0 "whittle_dest") (ashift:SI (match_operand:SI 1 "whittle_reg"))"));
  CHECK(has(md, R"((set (match_operand:SI 2 "whittle_dest") (plus:SI)"));
}

TEST_CASE("rules of one family are one pattern for GCC") {
  std::vector<WrittenRule> family;
  for (const std::string mnemonic : {"and", "or", "xor"})
    family.push_back({.match = mnemonic + " %t, %a, %b; mv %d, %t",
                      .replace = mnemonic + " %d, %a, %b",
                      .when = "dead(%t)",
                      .name = mnemonic});
  const exporter::Export made = gcc_export("rv32im", family);
  const std::string& md = made.files.at("whittle.md");
  CHECK(has(md, "(define_code_iterator whittle_and_ior_xor [and ior xor])"));
  CHECK(has(md, ";; and, or, xor\n"));
  CHECK_FALSE(has(md, "(ior:SI"));
  CHECK(has(made.entries[2].note, "as one with and"));
}

TEST_CASE("a peephole for GCC applies only where it saves bytes or instructions") {
  const isa::Target& machine = target(GENERATE("rv32imac", "esp8266", "cortex-m4"));
  const exporter::gcc::Port port = exporter::gcc::read_port(*machine.isa, "");
  const rules::RuleSet rule_set = rules::read_installed(machine);
  term::Random random(3);
  int applied = 0;
  for (const rules::Rule& rule : std::span(rule_set.rules).first(20)) try {
      const exporter::gcc::Plan plan = exporter::gcc::plan_for(rule, machine, port, {});
      for (int trial = 0; trial < 200 * scale(); ++trial) {
        rules::Binding binding = plan.example;
        for (isa::Reg& reg : binding.registers) reg = random.one_in(2) ? reg : random.pick(machine.abi.arguments);
        for (Bits& constant : binding.constants)
          constant = random.one_in(2) ? constant : random.edgy(1 + random.below(32));
        const auto value = [&](const Term& term) { return rules::evaluate(rule, term, binding); };
        if (value(plan.gains) == 0 || !std::ranges::all_of(plan.conditions, value)) continue;
        ++applied;
        CAPTURE(rule.name, binding.registers, binding.constants);
        REQUIRE(std::pair(value(rules::bytes_of(rule.replace)), rule.replace.size()) <
                std::pair(value(rules::bytes_of(rule.match)), rule.match.size()));
      }
    } catch (const Unsupported&) {
      continue;
    }
  CHECK(applied > 100);
}

TEST_CASE("no peephole for GCC applies to its own result") {
  // The old `mov` of a small number is `movs` once GCC has printed it, so the rule gains only if %a is a high register.
  const isa::Target& machine = target("cortex-m4");
  const rules::Rule rule =
      rules::parse_rule(*machine.isa, {.match = {{.text = "mov %a, #{i}"}, {.text = "mov %b, %a"}},
                                       .replace = {{.text = "movs %b, #{i}"}, {.text = "mov %a, %b"}},
                                       .when = {{.text = "dead(N) && dead(Z) && dead(C)"}}});
  const exporter::gcc::Plan plan =
      exporter::gcc::plan_for(rule, machine, exporter::gcc::read_port(*machine.isa, ""), {});
  const auto gains = [&](isa::Reg a, isa::Reg b) {
    return rules::evaluate(rule, plan.gains, {.registers = {a, b}, .constants = {5}}) != 0;
  };
  CHECK(gains(8, 1));
  CHECK_FALSE(gains(1, 8));
  CHECK_FALSE(gains(0, 1));
}

TEST_CASE("a rule whose two sides are one insn for GCC has no form") {
  const auto [name, match, replace, when] = GENERATE(table<std::string, std::string, std::string, std::string>({
      {"rv32imac", "beq zero, %a, @to", "beq %a, zero, @to", "1 == 1"},
      {"cortex-m4", "add %d, %s, #-1", "subs %d, %s, #1", "dead(flags)"},
      {"cortex-m4", "add %d, %s, #{i}", "subs %d, %s, #{-i}", "dead(flags)"},
      {"cortex-m4", "mvn %d, #-1", "movs %d, #0", "dead(flags)"},
  }));
  const isa::Target& machine = target(name);
  const rules::Rule rule = rules::parse_rule(
      *machine.isa, {.match = {{.text = match}}, .replace = {{.text = replace}}, .when = {{.text = when}}});
  CAPTURE(match);
  CHECK_THROWS_AS(exporter::gcc::plan_for(rule, machine, exporter::gcc::read_port(*machine.isa, ""), {}), Unsupported);
}

TEST_CASE("a rule that a peephole of the port would undo has no form") {
  const exporter::Export made = gcc_export(
      "cortex-m4",
      {{.match = "mvn %t, #{i}; add %d, %s, %t", .replace = "subw %d, %s, #{i + 1}", .when = "dead(%t); %t != %s"}});
  CHECK_FALSE(made.entries[0].is_exported);
}

TEST_CASE("an index is scaled by a product, as in GCC's own addresses") {
  const exporter::Export made = gcc_export("cortex-m4", {{.match = "lsl %t, %i, #2; ldr %d, [%s, %t]",
                                                          .replace = "ldr %d, [%s, %i, lsl #2]",
                                                          .when = "dead(%t); %t != %s"}});
  CHECK(has(made.files.at("whittle.md"), "gen_rtx_MULT (SImode, operands[1], GEN_INT (4))"));
}

TEST_CASE("a port's own test keeps its meaning among others") {
  CHECK(exporter::as_conjunct("A || B") == "(A || B)");
  CHECK(exporter::as_conjunct("(A||B)") == "(A||B)");
  CHECK(exporter::as_conjunct("(A) ? B : (C)") == "((A) ? B : (C))");
  CHECK(exporter::as_conjunct("(f (A || B, C) && D)") == "f (A || B, C) && D");
}

TEST_CASE("a peephole for GCC tests numbers with the port's own function") {
  const exporter::Export made = gcc_export(
      GENERATE("arm9", "cortex-m4"),
      {{.match = "eor %t, %s, #{i}; eor %d, %t, #{j}", .replace = "eor %d, %s, #{i ^ j}", .when = "dead(%t)"}});
  const std::string& md = made.files.at("whittle.md");
  CHECK(has(md, "const_ok_for_arm (value)"));
  CHECK_FALSE(has(md, ">>"));
}

TEST_CASE("the default export for GCC is a short patch, and leaves nothing stale in its folder") {
  const ScratchFolder scratch;
  const auto exported = [&](const std::string& target) {
    REQUIRE(whittle({"rules", "export", "-t", target, "--to", "gcc", "-o", scratch / "export"}).status == 0);
    return matching_files(scratch / "export", "**/*.*");
  };
  exported("pic32");
  scratch.write("export/tests/mine.c", "");
  const std::vector<std::filesystem::path> files = exported("rv32imac");
  const std::string patch = read_text(scratch / "export/whittle.patch");
  const std::vector<std::string> lines = absl::StrSplit(patch, '\n');
  CHECK(lines.size() <= 2000);
  CHECK(std::ranges::max(lines, {}, &std::string::size).size() <= 120);
  CHECK(contains(files, "tests/mine.c"));
  for (const std::filesystem::path& file : files) {
    CAPTURE(file);
    CHECK((has(patch, '/' + file.filename().string() + '\n') || file == "whittle.patch" || file == "tests/mine.c"));
  }
  CHECK_FALSE(has(patch, "__RTL"));

  const std::filesystem::path port = scratch / "tree/gcc/config/riscv/riscv.md";
  create_directories(port.parent_path());
  write_atomically(port, ";;\n;;\n;;\n(include \"peephole.md\")\n(include \"pic.md\")\n;;\n");
  must_run({"env", "-C", scratch / "tree", "patch", "-p1", "--fuzz=0", "-i", scratch / "export/whittle.patch"});
  CHECK(has(read_text(port), "peephole.md\")\n(include \"whittle.md\")\n"));
  CHECK(read_text(port.parent_path() / "whittle.md") == read_text(scratch / "export/whittle.md"));
}

TEST_CASE("a rule for GCC is reproduced in C where the compiler misses it") {
  const exporter::Export made = gcc_export("rv32imac", {{.match = "li %t, {k}; bne %a, %t, @to",
                                                         .replace = "addi %a, %a, {-k}; bnez %a, @to",
                                                         .when = "dead(%t); dead(%a); %a != %t; fits(-k)",
                                                         .name = "equal"},
                                                        offset_rule()});
  CHECK(made.entries[0].note == "define_peephole2; reproduced in C");
  CHECK(has(made.files.at("tests/c-equal.c"), "scan-assembler-not {\\tli\\s"));
  CHECK(has(made.files.at("whittle.md"), "&& TARGET_RVC"));
  CHECK(has(made.files.at("whittle.md"), "(if_then_else (whittle_eq_ne (match_dup"));
  CHECK(has(made.entries[1].note, "no plain C reproduces it"));
  CHECK(!made.files.contains("tests/c-rule.c"));
  CHECK(has(made.files.at("tests/rtl-rule.c"), "scan-rtl-dump \"whittle applies rule;\""));
}

TEST_CASE("each port's own compiler makes a rule's match from its RTL") {
  const auto [name, rule] = GENERATE(table<std::string, WrittenRule>({
      {"pic32", {.match = "sltu %t, $zero, %a; beqz %t, @to", .replace = "beqz %a, @to", .when = "dead(%t)"}},
      {"arm9", {.match = "mvn %t, %a; and %d, %b, %t", .replace = "bic %d, %b, %a", .when = "dead(%t); %t != %b"}},
      {"arm9-thumb", {.match = "mvns %t, %a; ands %d, %t", .replace = "bics %d, %a", .when = "dead(%t); %t != %d"}},
      {"esp8266",
       {.match = "slli %t, %a, 2; add %d, %t, %b", .replace = "addx4 %d, %a, %b", .when = "dead(%t); %t != %b"}},
  }));
  const exporter::Export made = gcc_export(name, {rule});
  CAPTURE(name, made.entries[0].note);
  CHECK(has(made.files.at("tests/rtl-rule.c"), "scan-assembler-not"));
}

TEST_CASE("a tree that always gains is also given to GCC's combiner") {
  const WrittenRule tree{.match = "or %t, %a, %b; xor %u, %a, %b; sub %d, %t, %u",
                         .replace = "and %d, %a, %b",
                         .when = "dead(%t); dead(%u); %t != %a; %t != %b; %t != %u"};
  CHECK(has(
      in_one_line(gcc_export("pic32", {{.match = "or %t, %a, %b; xor %u, %a, %b; subu %d, %t, %u",
                                        .replace = tree.replace,
                                        .when = tree.when}})
                      .files.at("whittle.md")),
      R"((minus:SI (ior:SI (match_operand:SI 1 "register_operand" "d") (match_operand:SI 2 "register_operand" "d")) (xor:SI (match_dup 1) (match_dup 2))))"));
  CHECK(!has(gcc_export("rv32imac", {offset_rule()}).files.at("whittle.md"), "define_insn_and_split"));
}

TEST_CASE("a rule that costs cycles is for size only in GCC") {
  const exporter::Export made = gcc_export(
      "esp8266",
      {{.match = "addx4 %d, %a, %a; addx2 %d, %a, %d", .replace = "movi %d, 7; mull %d, %d, %a", .when = "%d != %a"}});
  CHECK(has(made.entries[0].note, "only for size"));
  CHECK(has(made.files.at("whittle.md"), "optimize_insn_for_size_p ()"));
}

TEST_CASE("a rule with no form for GCC is listed with the reason") {
  const auto [name, rule, reason] = GENERATE(table<std::string, WrittenRule, std::string>({
      {"rv32im", {.match = "add %d, %a, %a", .replace = "slli %d, %a, 1"}, "saves neither bytes nor instructions"},
      {"rv32imac",
       {.match = "addi sp, sp, 16; addi sp, sp, 16", .replace = "addi sp, sp, 32"},
       "moves the stack pointer"},
      {"pic32",
       {.match = "mult %a, %b; mflo %d", .replace = "mul %d, %a, %b", .when = "dead(hi); dead(lo)"},
       "no general register"},
      {"arm9",
       {.match = "sub %d, %a, #1; cmp %d, #0", .replace = "subs %d, %a, #1", .when = "dead(C); dead(V)"},
       "'cmp %d, #0'"},
  }));
  const exporter::Export made = gcc_export(name, {rule});
  CAPTURE(name, made.entries[0].note);
  CHECK(!made.entries[0].is_exported);
  CHECK(has(made.entries[0].note, reason));
  CHECK(!has(made.files.at("whittle.md"), "(define_"));
}

TEST_CASE("a rule's name stays text in what GCC is given") {
  WrittenRule rule = offset_rule();
  rule.name = "../a\"\n(b";
  const exporter::Export made = gcc_export("rv32imac", {rule});
  CHECK(made.files.contains("tests/rtl----a---b.c"));
  CHECK(has(made.files.at("whittle.md"), ";; ../a\" (b\n"));
  CHECK(has(made.files.at("whittle.md"), "\"whittle applies ---a---b;\\n\""));
}

TEST_CASE("a faulty file for a port of GCC is refused with its line") {
  const auto [entry, message] = GENERATE(table<std::string, std::string>({
      {R"x("addi %d, %s, 0" = "(set %d %t)")x", "does not name %t"},
      {R"x("addi %d, %s, 0" = "(set %d %s")x", "malformed at its end"},
      {R"x("addi %d, %s, 0" = "(set %d (plus:SI %s))")x", "takes 2 operands"},
      {R"x("addi %d, %s, 0" = "(use %d)")x", "must be one 'set'"},
  }));
  const ScratchFolder folder;
  const auto file = folder.write(
      "port.toml",
      "format = 1\n[instead]\n" + entry +
          "\n[port]\ndescription = 'x.md'\nconstraint = 'r'\nfirst_register = 'zero'\nregister_names = 'zero ra'\n");
  std::string error;
  try {
    gcc_export("rv32im", {offset_rule()}, {.port = file});
  } catch (const InputError& refusal) {
    error = refusal.what();
  }
  CAPTURE(error);
  CHECK((has(error, "port.toml:3: ") && has(error, message)));
  CHECK_THROWS_AS(gcc_export("rv32im", {offset_rule()}, {.compiler = {"false"}}), InputError);
}

}  // namespace whittle::test

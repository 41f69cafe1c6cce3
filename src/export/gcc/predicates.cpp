#include "export/gcc/predicates.hpp"

#include <absl/strings/str_replace.h>
#include <fmt/ranges.h>

#include <bit>
#include <ranges>

#include "export/gcc/operands.hpp"
#include "export/wrap.hpp"
#include "support/text.hpp"

namespace whittle::exporter::gcc {
namespace {

constexpr std::string_view kPrefix = "whittle_";

std::string tested(std::string_view code, std::string_view test) {
  return fmt::format("  (and (match_code \"{}\")\n       (match_test \"{}\"))", code, test);
}

/// "simm12" or "uimm5", if the range is that of so many bits, and else like "m4_to_31".
std::string name_of(const Range& range) {
  const auto count = static_cast<uint64_t>(range.high - range.low + 1);
  if (std::has_single_bit(count) && (range.low == 0 || range.low == -range.high - 1))
    return fmt::format("{}imm{}", range.low < 0 ? 's' : 'u', std::countr_zero(count));
  return absl::StrReplaceAll(fmt::format("{}_to_{}", range.low, range.high), {{"-", "m"}});
}

/// The values of `number` that meet all conditions, if one gives a range and the others only trim its ends.
std::optional<Range> range_meeting(std::span<const Term> conditions, const Term& number) {
  constexpr int64_t kMostTried = 4096;
  std::optional<Range> range;
  for (const Term& condition : conditions) {
    if (const std::optional<Range> own = range_tested(condition); own && own->value == number) range = own;
  }
  if (!range || conditions.size() == 1) return range;
  const auto is_call = [](const Term& part) { return part.is(term::Op::Apply); };
  if (range->high - range->low >= kMostTried || std::ranges::any_of(term::subterms(conditions), is_call))
    return std::nullopt;
  std::vector<int64_t> allowed;
  for (int64_t value = range->low; value <= range->high; ++value) {
    const auto holds = [&](const Term& truth) {
      return term::evaluate(truth, [&](const Term&) { return static_cast<Bits>(value); }) != 0;
    };
    if (std::ranges::all_of(conditions, holds)) allowed.push_back(value);
  }
  if (allowed.empty() || allowed.back() - allowed.front() + 1 != std::ssize(allowed)) return std::nullopt;
  return Range{.value = number, .low = allowed.front(), .high = allowed.back()};
}

}  // namespace

std::string Predicates::define(const std::string& stem, std::string comment, std::string body) {
  if (const auto known = std::ranges::find(definitions_, body, &Definition::body); known != definitions_.end())
    return known->name;
  std::string plain = std::string(kPrefix) + stem;
  std::ranges::replace_if(plain, std::not_fn(is_word), '_');
  std::string name = plain;
  for (int copy = 2; std::ranges::count(definitions_, name, &Definition::name) > 0; ++copy)
    name = fmt::format("{}_{}", plain, copy);
  definitions_.push_back({.name = name, .comment = std::move(comment), .body = std::move(body)});
  return name;
}

std::string Predicates::for_registers(const RegSet& registers, bool is_written) {
  std::vector<std::string> tests;
  std::vector<std::string> names;
  std::string stem;
  const std::vector<Reg> members = isa::members(registers & port_.registers);
  for (size_t first = 0, last = 0; first < members.size(); first = ++last) {
    while (last + 1 < members.size() && members[last + 1] == members[last] + 1) ++last;
    const int low = port_.number_of(members[first]);
    const int high = port_.number_of(members[last]);
    tests.push_back(low == high ? fmt::format("REGNO (op) == {}", low)
                                : fmt::format("IN_RANGE (REGNO (op), {}, {})", low, high));
    names.push_back(port_.name_of(members[first]) + (low == high ? "" : " to " + port_.name_of(members[last])));
    stem += low == high ? fmt::format("_{}", low) : fmt::format("_{}_{}", low, high);
  }
  if ((registers & port_.registers) == general_) stem.clear();
  std::string any = define("reg" + stem, fmt::format("One of the registers {}.", fmt::join(names, ", ")),
                           tested("reg", tests.empty() ? "false" : fmt::to_string(fmt::join(tests, " || "))));
  if (!is_written) return any;
  return define("dest" + stem, "Such a register that a peephole may write.",
                fmt::format("  (and (match_operand 0 \"{}\")\n       (match_test \"!fixed_regs[REGNO (op)]\"))", any));
}

std::string Predicates::for_numbers(std::span<const Term> conditions, const Term& number, std::string_view mnemonic) {
  if (conditions.empty()) return "const_int_operand";
  if (const std::optional<Range> range = range_meeting(conditions, number)) {
    return define(name_of(*range), fmt::format("A number from {} to {}.", range->low, range->high),
                  tested("const_int", fmt::format("IN_RANGE (INTVAL (op), {}, {})", range->low, range->high)));
  }
  const Term local = term::variable("value", number.width());
  std::vector<std::string> tests;
  for (const Term& condition : conditions) {
    const std::string text = gcc_expression(term::substitute(condition, number, local),
                                            [&](const Term& part) { return part == local ? "value" : ""; });
    tests.push_back(conditions.size() > 1 ? as_conjunct(text) : without_parentheses(text));
  }
  std::ranges::sort(tests);
  return define(fmt::format("{}_imm", mnemonic), fmt::format("A number that {} can give or hold.", mnemonic),
                fmt::format("  (match_code \"const_int\")\n{{\n  {} value = INTVAL (op);\n  return ({});\n}}",
                            unsigned_type(number.width()), fmt::join(tests, "\n          && ")));
}

std::string Predicates::for_memory(const std::string& base, const std::string& offset) {
  const auto stem_of = [](const std::string& name) {
    return name.starts_with(kPrefix) ? name.substr(kPrefix.size()) : "any";
  };
  return define(fmt::format("mem_{}_{}", stem_of(base), stem_of(offset)),
                "Memory at a register, with or without an offset.",
                fmt::format(R"(  (match_code "mem")
{{
  rtx address = XEXP (op, 0);
  bool has_offset = GET_CODE (address) == PLUS;
  return ({} (has_offset ? XEXP (address, 0) : address, Pmode)
          && {} (has_offset ? XEXP (address, 1) : const0_rtx, Pmode));
}})",
                            base, offset));
}

std::string Predicates::for_valid_insn() {
  return define("valid_insn", "An insn that the port recognizes under the options in force.", R"(  (match_code "set")
{
  /* A peephole of the port's own might undo a rule for ever, so each function gets only so many new insns.  */
  static int function = -1, last_uid;
  if (function != current_function_funcdef_no)
    {
      function = current_function_funcdef_no;
      last_uid = 10 * get_max_uid ();
    }
  if (get_max_uid () > last_uid)
    return false;

  recog_data_d matched = recog_data;
  bool is_invalid = insn_invalid_p (make_insn_raw (op), false);
  recog_data = matched;
  return !is_invalid;
})");
}

std::string Predicates::definitions_for(std::string text) const {
  std::string definitions;
  // A predicate names only earlier ones.
  for (const Definition& definition : std::views::reverse(definitions_)) {
    if (text.find(definition.name + '"') == std::string::npos && text.find(definition.name + " (") == std::string::npos)
      continue;
    text += definition.body;
    definitions.insert(
        0, '\n' + wrapped_comment(";;", definition.comment) +
               wrapped_code(fmt::format("(define_predicate \"{}\"\n{})\n", definition.name, definition.body)));
  }
  return definitions;
}

}  // namespace whittle::exporter::gcc

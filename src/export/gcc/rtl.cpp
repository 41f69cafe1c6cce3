#include "export/gcc/rtl.hpp"

#include "rules/notation.hpp"
#include "support/text.hpp"

namespace whittle::exporter::gcc {
namespace {

struct Comparison {
  std::string_view code;
  std::string_view swapped;
  std::string_view reversed;
};

// NOLINTBEGIN(modernize-use-designated-initializers): a table reads better without them.
constexpr auto kComparisons = std::to_array<Comparison>({
    {"eq", "eq", "ne"},
    {"ne", "ne", "eq"},
    {"lt", "gt", "ge"},
    {"gt", "lt", "le"},
    {"le", "ge", "gt"},
    {"ge", "le", "lt"},
    {"ltu", "gtu", "geu"},
    {"gtu", "ltu", "leu"},
    {"leu", "geu", "gtu"},
    {"geu", "leu", "ltu"},
});
// NOLINTEND(modernize-use-designated-initializers)
constexpr auto kCommutative =
    std::to_array<std::string_view>({"plus", "mult", "and", "ior", "xor", "smin", "smax", "umin", "umax"});

/// Of 8 bits, 16, 32 and 64.
constexpr auto kModes = std::to_array<std::string_view>({"QI", "HI", "SI", "DI"});

const Comparison* comparison_of(const Rtl& rtl) {
  const auto* found = std::ranges::find(kComparisons, rtl.code, &Comparison::code);
  return found == kComparisons.end() ? nullptr : found;
}

/// After GCC's `commutative_operand_precedence`.
int precedence_of(const Rtl& rtl) {
  if (rtl.is_leaf()) return rtl.is_number() ? 0 : 1;
  if (rtl.parts.size() == 1) return 2;
  return contains(kCommutative, rtl.code) ? 4 : 3;
}

class RtlReader {
 public:
  RtlReader(std::string_view text, const rules::Rule& names, const Location& where)
      : rest_(text), names_(names), where_(where) {}

  Rtl whole() {
    constexpr size_t kLongestRtl = 1000;
    if (rest_.size() > kLongestRtl) fail_at(where_, "longer than the limit of {} characters", kLongestRtl);
    Rtl rtl = expression();
    if (!trim(rest_).empty()) fail_at(where_, "'{}' follows the RTL", trim(rest_));
    if (!rtl.is("set") || rtl.parts.size() != 2) fail_at(where_, "the RTL of an instruction must be one 'set'");
    return rtl;
  }

 private:
  bool skip(char c) {
    rest_ = trim(rest_);
    if (!rest_.starts_with(c)) return false;
    rest_.remove_prefix(1);
    return true;
  }

  std::string word() {
    const std::string_view found = leading(rest_, [](char c) { return is_word(c) || c == '-'; });
    if (found.empty())
      fail_at(where_, "the RTL is malformed {}", rest_.empty() ? "at its end" : fmt::format("at '{}'", rest_));
    rest_.remove_prefix(found.size());
    return std::string(found);
  }

  Rtl expression() {
    if (skip('%')) {
      const std::string name = '%' + word();
      const auto found = std::ranges::find(names_.variables, name, &rules::Variable::name);
      if (found == names_.variables.end()) fail_at(where_, "the instruction does not name {}", name);
      return register_rtl(found->index(), skip(':') ? word() : mode_of(names_.isa->word));
    }
    if (skip('{')) {
      const std::string formula(leading(rest_, [](char c) { return c != '}'; }));
      rest_.remove_prefix(formula.size());
      if (!skip('}')) fail_at(where_, "a '}}' is missing");
      return number_rtl(rules::parse_number(names_, {.text = formula, .where = where_}));
    }
    if (!skip('(')) return number_rtl(rules::parse_number(names_, {.text = word(), .where = where_}));
    Rtl rtl{.code = word()};
    if (skip(':')) rtl.mode = word();
    while (!skip(')')) rtl.parts.push_back(expression());
    if (comparison_of(rtl) != nullptr || contains(kCommutative, rtl.code)) expect(rtl, 2);
    if (rtl.is("mem")) expect(rtl, 1);
    if (rtl.is("if_then_else")) expect(rtl, 3);
    return rtl;
  }

  void expect(const Rtl& rtl, size_t count) const {
    if (rtl.parts.size() != count) fail_at(where_, "'{}' takes {} operands, not {}", rtl.code, count, rtl.parts.size());
  }

  std::string_view rest_;
  const rules::Rule& names_;
  const Location& where_;
};

}  // namespace

std::string mode_of(unsigned width) {
  const auto* const mode = std::ranges::find(kModes, width, width_of);
  if (mode == kModes.end()) throw Unsupported(fmt::format("it works on {} bits", width));
  return std::string(*mode);
}

unsigned width_of(std::string_view mode) {
  const auto* const found = std::ranges::find(kModes, mode);
  return found == kModes.end() ? 0 : 8U << (found - kModes.begin());
}

std::vector<const Rtl*> parts_of(const Rtl& rtl) {
  std::vector<const Rtl*> all{&rtl};
  for (const Rtl& part : rtl.parts) std::ranges::copy(parts_of(part), std::back_inserter(all));
  return all;
}

std::optional<Rtl> swapped(const Rtl& rtl) {
  const Comparison* comparison = comparison_of(rtl);
  if (comparison == nullptr && !contains(kCommutative, rtl.code)) return std::nullopt;
  return operation(comparison == nullptr ? rtl.code : std::string(comparison->swapped), rtl.mode,
                   {rtl.parts[1], rtl.parts[0]});
}

std::optional<Rtl> reversed(Rtl rtl) {
  const Comparison* comparison = comparison_of(rtl);
  if (comparison == nullptr) return std::nullopt;
  rtl.code = comparison->reversed;
  return rtl;
}

Rtl ordered(const Rtl& rtl) {
  const std::optional<Rtl> other = swapped(rtl);
  return other && precedence_of(rtl.parts[0]) < precedence_of(rtl.parts[1]) ? *other : rtl;
}

std::string print(const Rtl& rtl, const RtlSpeller& spell) {
  if (std::string own = spell(rtl); !own.empty()) return own;
  if (rtl.is_number()) return fmt::format("(const_int {})", term::as_signed(rtl.value.value(), rtl.value.width()));
  std::string text = '(' + rtl.code + (rtl.mode.empty() ? "" : ':' + rtl.mode);
  for (const Rtl& part : rtl.parts) text += ' ' + print(part, spell);
  return text + ')';
}

std::string constructor(const Rtl& rtl, const RtlSpeller& spell) {
  if (std::string own = spell(rtl); !own.empty()) return own;
  if (rtl.is_number()) return fmt::format("GEN_INT ({})", term::as_signed(rtl.value.value(), rtl.value.width()));
  if (rtl.is("pc")) return "pc_rtx";
  std::vector<std::string> arguments;
  if (!rtl.is("set")) arguments.push_back((rtl.mode.empty() ? "VOID" : rtl.mode) + "mode");
  for (const Rtl& part : rtl.parts) arguments.push_back(constructor(part, spell));
  return fmt::format("gen_rtx_{} ({})", absl::AsciiStrToUpper(rtl.code), fmt::join(arguments, ", "));
}

Rtl parse_rtl(std::string_view text, const rules::Rule& names, const Location& where) {
  return RtlReader(text, names, where).whole();
}

}  // namespace whittle::exporter::gcc

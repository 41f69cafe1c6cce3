#include "asm/write/debug/variables.hpp"

#include <dwarf.h>

#include "asm/write/debug/expression.hpp"
#include "asm/write/debug/lists.hpp"
#include "asm/write/debug/unchanged_state.hpp"
#include "ipa/contracts.hpp"
#include "support/text.hpp"

namespace whittle::assembly::debug {
namespace {

/// Whether an attribute can say where a value is, or how to work one out. The frame base only serves the others.
bool is_about_a_value(const Attribute& attribute) {
  constexpr std::array<uint64_t, 13> kNames{DW_AT_location,
                                            DW_AT_static_link,
                                            DW_AT_string_length,
                                            DW_AT_lower_bound,
                                            DW_AT_upper_bound,
                                            DW_AT_count,
                                            DW_AT_call_value,
                                            DW_AT_GNU_call_site_value,
                                            DW_AT_call_data_value,
                                            DW_AT_call_target,
                                            DW_AT_GNU_call_site_target,
                                            DW_AT_call_target_clobbered,
                                            DW_AT_GNU_call_site_target_clobbered};
  return contains(kNames, attribute.name);
}

/// The `UnchangedState` of each function of a module.
class UnchangedStates {
 public:
  /// Some code of a function.
  struct Stretch {
    const Function* original = nullptr;
    const UnchangedState* likeness = nullptr;
    UnchangedState::Span span;
  };

  UnchangedStates(const Module& module, std::span<const Rewritten> changed)
      : module_(module),
        contracts_(ipa::contracts_of(module, {.unknowns = analysis::Unknowns::Abi})),
        owners_(module.lines.size()) {
    for (const Rewritten& one : changed) changed_[one.function->name] = one;
    for (const Function& function : module.functions) {
      for (const size_t statement : function.statements) owners_[statement] = &function;
    }
    // The labels of a function's start may come before its name.
    for (size_t statement = owners_.size(); statement-- > 1;) {
      if (owners_[statement - 1] == nullptr && module.lines[statement - 1].is_code)
        owners_[statement - 1] = owners_[statement];
    }
  }

  std::optional<Stretch> between(const Address& begin, const Address& end) {
    const Function* const function = owners_[begin.statement];
    if (function == nullptr) return std::nullopt;
    const auto changed = changed_.find(function->name);
    const Rewritten written = changed == changed_.end() ? Rewritten{.function = function} : changed->second;
    const UnchangedState& likeness = known_
                                         .try_emplace(function, module_, contracts_.at(function->name), *function,
                                                      *written.function, written.placement)
                                         .first->second;
    return Stretch{.original = function, .likeness = &likeness, .span = likeness.between(begin, end)};
  }

 private:
  const Module& module_;
  std::map<std::string, analysis::Contract> contracts_;
  std::vector<const Function*> owners_;  ///< By statement.
  std::map<std::string, Rewritten> changed_;
  std::map<const Function*, UnchangedState> known_;
};

class Withdrawal {
 public:
  Withdrawal(const Module& module, UnchangedStates& likenesses, bool is_split, Replacements& replacements)
      : module_(module),
        likenesses_(likenesses),
        information_(module, is_split ? ".debug_info.dwo" : ".debug_info"),
        abbreviations_(module, is_split ? ".debug_abbrev.dwo" : ".debug_abbrev"),
        lists_(module, is_split),
        reader_(information_, abbreviations_),
        replacements_(replacements) {}

  void run() {
    while (const std::optional<Unit> unit = reader_.next()) {
      std::vector<Scope> scopes(1);
      for (const Entry& entry : unit->entries) {
        scopes.resize(entry.depth + 1);
        scopes.push_back(scope_of(*unit, entry, scopes.back()));
        mend(*unit, entry, scopes.back());
      }
    }
  }

 private:
  using Stretch = UnchangedStates::Stretch;
  /// The code in which an expression that is in no list must hold.
  struct Scope {
    bool is_local = false;
    std::optional<Stretch> code{};  ///< Nothing if it is not known.
  };

  Scope scope_of(const Unit& unit, const Entry& entry, const Scope& outer) {
    const uint64_t tag = entry.abbreviation->tag;
    if (tag != DW_TAG_subprogram && !outer.is_local) return outer;
    const auto address = [&](uint64_t name) {
      const Attribute* const attribute = entry.find(name);
      return attribute == nullptr ? std::nullopt : lists_.address_of(information_, unit, *attribute);
    };
    std::optional<Address> begin = address(tag == DW_TAG_call_site ? DW_AT_call_return_pc : DW_AT_low_pc);
    std::optional<Address> end = address(DW_AT_high_pc);
    if (begin && (tag == DW_TAG_call_site || tag == DW_TAG_GNU_call_site)) {
      end = begin;
      begin->offset = -1;
    }
    if (begin && end) return {.is_local = true, .code = likenesses_.between(*begin, *end)};
    return tag == DW_TAG_subprogram ? Scope{.is_local = true} : outer;
  }

  void mend(const Unit& unit, const Entry& entry, const Scope& scope) {
    std::vector<size_t> hidden;
    for (size_t i = 0; i < entry.attributes.size(); ++i) {
      const Attribute& attribute = entry.attributes[i];
      if (!is_about_a_value(attribute)) continue;
      // Early versions give a bound and the offset of a list the same form.
      if (!attribute.block && (attribute.name == DW_AT_location || attribute.form != DW_FORM_data4)) {
        for (const Location& location : lists_.list_of(information_, unit, attribute)) mend(unit, location);
      }
      if (!attribute.block || !scope.is_local) continue;
      const Dependence dependence = dependence_of(information_, *attribute.block, unit);
      const bool holds = scope.code && scope.code->likeness->holds_throughout(scope.code->span, dependence.registers);
      if (!dependence.is_fixed && !holds) hidden.push_back(i);
    }
    if (!hidden.empty()) reader_.hide(unit, entry, hidden, replacements_);
  }

  /// Even a constant is in doubt after a change, since other paths may now run through its range.
  void mend(const Unit& unit, const Location& location) {
    const std::optional<Stretch> code =
        location.begin && location.end ? likenesses_.between(*location.begin, *location.end) : std::nullopt;
    if (!code || !location.begin) {
      lists_.empty(unit, location, replacements_);
      return;
    }
    const auto& [function, likeness, span] = *code;
    const RegSet registers = dependence_of(lists_.section_of(unit), location.expression, unit).registers;
    const bool holds_on_entry = location.begin->offset == 0 && likeness->holds_on_entry(span, registers);
    const size_t doubtful = likeness->first_in_doubt(span, registers);
    // An empty range counts at the entry. One that has become empty may end before it starts.
    const bool is_sound_if_empty = span.old_first == span.old_last && (span.first > 0 || holds_on_entry);
    if (doubtful == span.last && (span.first < span.last || is_sound_if_empty)) return;
    if ((doubtful == span.first && !holds_on_entry) || !cut(unit, location, *code, doubtful))
      lists_.empty(unit, location, replacements_);
  }

  /// Ends a range as near before an instruction as its labels allow. A new label could change what the assembler does.
  bool cut(const Unit& unit, const Location& location, const Stretch& code, size_t doubtful) {
    const size_t begin = location.begin.value_or(Address()).statement;
    const std::vector<size_t>& statements = code.original->statements;
    const auto insns_before = [&](size_t statement) {
      return code.likeness->between({.statement = begin}, {.statement = statement}).last;
    };
    size_t best = begin;
    for (auto next = std::ranges::upper_bound(statements, begin);
         next != statements.end() && doubtful > code.span.first; ++next) {
      if (insns_before(*next) > doubtful || module_.lines[*next].section != module_.lines[begin].section) break;
      const std::optional<std::string> label = module_.symbols.label_at(*next);
      if (label && module_.debug_names.contains(*label) && !module_.references.contains(*label)) best = *next;
    }
    const bool is_inclusive = insns_before(best) < doubtful || doubtful == code.span.first;
    return lists_.cut(unit, location, module_.symbols.label_at(best).value_or(""), is_inclusive, replacements_);
  }

  const Module& module_;
  UnchangedStates& likenesses_;
  Section information_;
  Section abbreviations_;
  Lists lists_;
  UnitReader reader_;
  Replacements& replacements_;
};

/// Takes away the stabs of variables in registers and in frames. Each may define a type that later stabs use, so it
/// becomes a type without a name: `"x:r(0,1)",64,0,0,4` becomes `":t(0,1)",128,0,0,0`.
void withdraw_stabs(const Module& module, Replacements& replacements) {
  static const std::regex place("64|0x40|128|0x80|160|0xa0", std::regex::icase);
  for (size_t index = 0; index < module.lines.size(); ++index) {
    const Statement& statement = module.source.statements[index];
    if (!statement.is_one_of({".stabs"})) continue;
    const std::vector<std::string> arguments = statement.arguments();
    if (arguments.size() < 2 || !matches(arguments[1], place)) continue;
    const std::string_view text = arguments[0];
    size_t colon = text.find(':');
    while (colon != std::string_view::npos && text.substr(colon).starts_with("::")) colon = text.find(':', colon + 2);
    if (colon == std::string_view::npos) continue;
    const std::string_view kind = leading(text.substr(colon + 1), absl::ascii_isalpha);
    if (lower(kind).starts_with('t') || kind == "c") continue;
    if (statement.is_expanded)
      throw Unsupported("its stabs come from a macro, and would mislead a debugger after a change");
    replacements[index] = {fmt::format(".stabs\t\":t{},128,0,0,0", text.substr(colon + 1 + kind.size()))};
  }
}

}  // namespace

Replacements withdraw_locations(const Module& module, std::span<const Rewritten> changed) {
  const auto has_section = [&](std::string_view name) {
    return std::ranges::any_of(module.lines, [&](const Line& line) { return line.is_debug && line.section == name; });
  };
  Replacements replacements;
  if (changed.empty()) return replacements;
  withdraw_stabs(module, replacements);
  if (!has_section(".debug_info")) return replacements;
  UnchangedStates likenesses(module, changed);
  try {
    Withdrawal(module, likenesses, has_section(".debug_info.dwo"), replacements).run();
  } catch (const Unsupported& limit) {
    throw Unsupported(
        fmt::format("its DWARF cannot be read, and would mislead a debugger after a change: {}", limit.what()));
  }
  return replacements;
}

}  // namespace whittle::assembly::debug

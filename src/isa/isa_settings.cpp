// The part of an instruction set that its `set` declarations give.

#include <absl/strings/numbers.h>

#include <functional>

#include "isa/isa.hpp"
#include "support/text.hpp"

namespace whittle::isa {
namespace {

using Reader = std::function<void(const spec::Setting&)>;

void need_values(const spec::Setting& setting, size_t least, size_t most, std::string_view what) {
  if (setting.values.size() < least || setting.values.size() > most)
    fail_at(setting.where, "'{}' takes {}", setting.name, what);
}

std::regex pattern(const spec::Setting& setting, size_t index) try {
  return std::regex(index < setting.values.size() ? setting.values[index] : "", std::regex::icase);
} catch (const std::regex_error& error) {
  fail_at(setting.where, "not a regular expression: {}", error.what());
}

Reader text(std::string& into) {
  return [&into](const spec::Setting& setting) {
    need_values(setting, 1, 1, "one value");
    into = setting.values[0];
  };
}

Reader list(Dialect::Words& into) {
  return
      [&into](const spec::Setting& setting) { into.insert(into.end(), setting.values.begin(), setting.values.end()); };
}

/// Lines in which `{0}` and so on, up to but not including `count`, are filled in.
Reader with_holes(Reader read, int count) {
  return [read = std::move(read), count](const spec::Setting& setting) {
    static const std::regex hole(R"(\{\{|\}\}|\{(\d)\}|([{}]))");
    for (const std::string& line : setting.values) {
      for (std::sregex_iterator match(line.begin(), line.end(), hole); match != std::sregex_iterator(); ++match) {
        if ((*match)[2].matched || ((*match)[1].matched && std::stoi((*match)[1]) >= count))
          fail_at(setting.where, "'{}' may hold {}; write a plain brace twice", setting.name,
                  count == 1 ? "{0}" : "{0} and {1}");
      }
    }
    read(setting);
  };
}

Reader number(unsigned& into, unsigned low, unsigned high) {
  return [&into, low, high](const spec::Setting& setting) {
    const std::string& digits = setting.values[0];
    const bool is_number =
        digits.starts_with("0x") ? absl::SimpleHexAtoi(digits, &into) : absl::SimpleAtoi(digits, &into);
    if (setting.values.size() != 1 || !is_number || into < low || into > high)
      fail_at(setting.where, "'{}' takes a number from {} to {}", setting.name, low, high);
  };
}

Reader either(bool& into, const std::string& no, const std::string& yes) {
  return [&into, no, yes](const spec::Setting& setting) {
    into = setting.values == std::vector{yes};
    if (!into && setting.values != std::vector{no})
      fail_at(setting.where, R"('{}' is "{}" or "{}")", setting.name, no, yes);
  };
}

Reader expression(std::optional<std::regex>& into) {
  return [&into](const spec::Setting& setting) {
    need_values(setting, 1, 1, "one pattern");
    into = pattern(setting, 0);
  };
}

Reader rewriting(std::vector<std::pair<std::regex, std::string>>& into) {
  return [&into](const spec::Setting& setting) {
    need_values(setting, 2, 2, "a pattern and its replacement");
    into.emplace_back(pattern(setting, 0), setting.values[1]);
  };
}

Reader on_and_off(Dialect::Words& into) {
  return [&into](const spec::Setting& setting) {
    need_values(setting, 2, 2, "the directive that starts it, and the one that ends it");
    into = setting.values;
  };
}

Reader misalignment(Misaligned& into) {
  return [&into](const spec::Setting& setting) {
    static const std::map<std::string, Misaligned> kWords{
        {"faults", Misaligned::Faults}, {"works", Misaligned::Works}, {"rounds", Misaligned::Rounds}};
    const auto found = kWords.find(setting.values[0]);
    if (setting.values.size() != 1 || found == kWords.end())
      fail_at(setting.where, R"('{}' is "faults", "works" or "rounds")", setting.name);
    into = found->second;
  };
}

Reader mode(Dialect& dialect, bool is_foreign) {
  return [&dialect, is_foreign](const spec::Setting& setting) {
    need_values(setting, 1, is_foreign ? 2 : 3,
                is_foreign ? "the pattern that starts it, and one that ends it"
                           : "the pattern that starts it, one that ends it, and one for the mnemonics that it refuses");
    dialect.modes.push_back({.on = pattern(setting, 0), .off = pattern(setting, 1), .is_foreign = is_foreign});
    if (setting.values.size() == 3) dialect.modes.back().refused = pattern(setting, 2);
  };
}

}  // namespace

void Isa::read_settings() {
  const Reader later = [](const spec::Setting&) {};
  const std::map<std::string, Reader> readers{
      {"word", number(word, 8, term::kMaxWidth)},
      {"unwind_factor", number(unwind_factor, 1, 8)},
      {"fetch_ahead", number(fetch_ahead, 0, 64)},
      {"misaligned", misalignment(misaligned)},
      {"linker", either(linker_relaxes, "literal", "relaxes")},
      {"window", later},
      {"hardware_loop", later},
      {"dwarf", later},
      {"variants", later},
      {"align_code", text(dialect.align_code)},
      {"long_suffix", text(dialect.long_suffix)},
      {"foreign_code", rewriting(dialect.foreign_code)},
      {"comment", list(dialect.comment)},
      {"register_prefix", text(dialect.register_prefix)},
      {"optional", text(dialect.optional)},
      {"respell", rewriting(dialect.respellings)},
      {"legacy_syntax", on_and_off(dialect.legacy_syntax)},
      {"routine", rewriting(dialect.routines)},
      {"handler_data", on_and_off(dialect.handler_data)},
      {"register_alias", on_and_off(dialect.register_alias)},
      {"raw_instructions", list(dialect.raw_instructions)},
      {"symbol_alias", list(dialect.symbol_alias)},
      {"call_suffixes", list(dialect.call_suffixes)},
      {"fixed", expression(dialect.fixed)},
      {"unknown_jumps", expression(dialect.unknown_jumps)},
      {"table_callees", expression(dialect.table_callees)},
      {"final_callees", expression(dialect.final_callees)},
      {"restartable", expression(dialect.restartable)},
      {"load_reserved", expression(dialect.load_reserved)},
      {"store_conditional", expression(dialect.store_conditional)},
      {"size_note", text(dialect.size_note)},
      {"mask_note", text(dialect.mask_note)},
      {"push_note", text(dialect.push_note)},
      {"pad_note", text(dialect.pad_note)},
      {"pointer_note", text(dialect.pointer_note)},
      {"short_forms", either(dialect.spells_short_forms, "implied", "spelled")},
      {"align", either(dialect.aligns_by_bytes, "power", "bytes")},
      {"data", either(dialect.aligns_data, "packed", "aligned")},
      {"veneer", with_holes(list(dialect.veneer), 1)},
      {"nop", text(dialect.nop)},
      {"move", with_holes(list(dialect.moves), 2)},
      {"constant", with_holes(text(dialect.constant), 2)},
      {"temporary", text(dialect.temporary)},
      {"manual_slots", list(dialect.manual_slots)},
      {"automatic_slots", list(dialect.automatic_slots)},
      {"save_modes", list(dialect.save_modes)},
      {"restore_modes", list(dialect.restore_modes)},
      {"verbatim", list(dialect.verbatim)},
      {"function_start", list(dialect.function_start)},
      {"function_mark", list(dialect.function_mark)},
      {"function_end", list(dialect.function_end)},
      {"frame_notes", list(dialect.frame_notes)},
      {"harmless", list(dialect.harmless)},
      {"literal", list(dialect.literal)},
      {"pool", list(dialect.pool)},
      {"foreign_mode", mode(dialect, true)},
      {"narrow_mode", mode(dialect, false)},
      {"half_words", list(dialect.half_words)},
      {"words", list(dialect.words)},
      {"elf_machine", number(elf.machine, 1, 0xffff)},
      {"data_symbol", text(elf.data_symbol)},
      {"literal_sections", expression(elf.literal_sections)},
      {"veneers", expression(elf.veneers)},
      {"region_tables", expression(elf.region_tables)},
      {"code_region_flag", number(elf.code_region_flag, 1, UINT32_MAX)},
      {"addends", either(elf.adds_in_place, "explicit", "both")},
  };
  for (const spec::Setting& setting : spec.settings) {
    if (contains(setting.values, "")) fail_at(setting.where, "'{}' cannot be empty", setting.name);
    const auto reader = readers.find(setting.name);
    if (reader == readers.end()) fail_at(setting.where, "{}", unknown_name("setting", setting.name, keys_of(readers)));
    reader->second(setting);
  }
  if (word == 0) fail("the spec of {} lacks 'set word = BITS'", spec.name);
  for (const auto& [type, relocation] : spec.elf_relocations) {
    if (relocation.kind == spec::ElfRelocation::Kind::Operator && !spec.relocations.contains(relocation.symbol))
      fail_at(relocation.where, "{}", unknown_name("relocation", relocation.symbol, keys_of(spec.relocations)));
  }
}

void Isa::read_register_settings() {
  for (const spec::Setting& setting : spec.settings) {
    const std::vector<std::string>& values = setting.values;
    const auto holding_word = [&](size_t index) {
      const Reg reg = register_named(values[index], setting.where);
      if (registers[reg].is_wired || registers[reg].value.width() != word)
        fail_at(setting.where, "'{}' must hold a word", values[index]);
      return reg;
    };
    const auto named_class = [&] {
      if (!classes.contains(values[0]))
        fail_at(setting.where, "{}", unknown_name("class", values[0], keys_of(classes)));
      return &classes.at(values[0]);
    };
    if (setting.name == "temporary") {
      holding_word(0);
    } else if (setting.name == "dwarf") {
      unsigned first = 0;
      if (values.size() != 2 || !absl::SimpleAtoi(values[1], &first))
        fail_at(setting.where, "'dwarf' takes a class and the number of its first register");
      dwarf_classes_.emplace_back(named_class(), first);
    } else if (setting.name == "window") {
      window = named_class();
      if (contains(window->by_code, std::nullopt) || (window->members & ~writable()).any())
        fail_at(setting.where, "a window has no gaps and no wired registers");
    } else if (setting.name == "hardware_loop") {
      need_values(setting, 3, 3, "the registers for its start, its end and its count");
      hardware_loop = {.start = holding_word(0), .end = holding_word(1), .count = holding_word(2)};
    }
  }
}

}  // namespace whittle::isa

#include "isa/tables.hpp"

#include <absl/strings/numbers.h>
#include <fmt/format.h>

#include "isa/spec/parser.hpp"
#include "isa/syntax.hpp"
#include "support/text.hpp"

namespace whittle::isa {
namespace {

std::optional<std::regex> pattern(const Settings& table, std::string_view key) try {
  return table.has(key) ? std::optional(std::regex(table.text(key))) : std::nullopt;
} catch (const std::regex_error& error) {
  fail_at(table.where(key), "not a regular expression: {}", error.what());
}

std::vector<Reg> registers(const Settings& table, std::string_view key, const Isa& isa) {
  std::vector<Reg> list;
  for (const std::string& name : table.list(key)) list.push_back(isa.register_named(name, table.where(key)));
  return list;
}

Timing read_timing(const Settings& table, const Settings& sources) {
  table.allow({"issue", "latency", "unit", "busy", "reads_at", "ready_at", "overlaps", "source", "confidence"});
  const std::string issue = table.formula("issue");
  const auto figure = [&](std::string_view key) {
    return spec::parse_expression(table.formula(key, issue), table.where(key));
  };
  std::vector<std::string> cited = split(table.text("source", ""), ",");
  for (std::string& source : cited) source = sources.text(trim(source), std::string(trim(source)));
  Timing timing{.where = table.where(),
                .issue = figure("issue"),
                .latency = figure("latency"),
                .unit = table.text("unit", ""),
                .busy = figure("busy"),
                .reads_at = {},
                .ready_at = {},
                .overlaps = table.list("overlaps"),
                .source = fmt::to_string(fmt::join(cited, "; "))};
  if (table.has("confidence")) {
    timing.confidence = static_cast<Confidence>(table.one_of("confidence", {"documented", "derived", "unconfirmed"}));
  }
  const Settings reads = table.table("reads_at");
  for (const std::string& operand : reads.keys()) timing.reads_at[operand] = reads.number(operand, -8, 8);
  const Settings ready = table.table("ready_at");
  for (const std::string& operand : ready.keys()) timing.ready_at[operand] = ready.number(operand, 1, 100);
  return timing;
}

SystemCalls::Semihosting read_semihosting(const Settings& table, const Isa& isa) {
  table.allow({"instructions", "before", "after"});
  const auto one = [&](std::string_view key) {
    return table.has(key) ? std::optional(parse_one(isa, table.text(key), table.where(key))) : std::nullopt;
  };
  return {.instructions = table.list("instructions"), .before = one("before"), .after = one("after")};
}

}  // namespace

Core read_core(const Settings& table, const std::string& name) {
  table.allow(
      {"name", "extends", "description", "isa", "wait_states", "straddle", "width", "predictor", "sources", "timing"});
  Core result{.name = name,
              .description = table.text("description", ""),
              .where = table.where(),
              .wait_states = static_cast<unsigned>(table.number("wait_states", 0, 100, 0)),
              .straddle = table.number("straddle", 0, 100, 0),
              .issues_pairs = table.number("width", 1, 2, 1) == 2,
              .remembers_loop = table.one_of("predictor", {"none", "last-backward"}) == 1,
              .timings = {}};
  const Settings timings = table.table("timing");
  for (const std::string& key : timings.keys())
    result.timings[key] = read_timing(timings.table(key), table.table("sources"));
  for (const auto& [key, timing] : result.timings) {
    for (const std::string& other : timing.overlaps) {
      if (other != Timing::kShort && !result.timings.contains(other))
        fail_at(timing.where, "{}", unknown_name("class", other, keys_of(result.timings)));
    }
  }
  return result;
}

Abi read_abi(const Settings& table, const Isa& isa) {
  table.allow({"arguments",
               "results",
               "scratch",
               "saved",
               "reserved",
               "always_live",
               "stack_pointer",
               "link",
               "indirect_arguments",
               "symbol_registers",
               "stack_grows",
               "stack_alignment",
               "home_area",
               "aligns_pairs",
               "sign_extends",
               "return",
               "float_arguments",
               "float_results",
               "float_bits",
               "call_clobbers",
               "odd_callees",
               "function_labels",
               "stack_granule",
               "save_area",
               "helpers",
               "wide_results",
               "mixes_float_conventions"});
  const auto one = [&](std::string_view key) { return isa.register_named(table.text(key), table.where(key)); };
  const auto several = [&](std::string_view key) { return registers(table, key, isa); };
  const int alignment = table.number("stack_alignment", 1, 4096);
  Abi abi{.arguments = several("arguments"),
          .results = several("results"),
          .wide_results = set_of(several("wide_results")),
          .float_arguments = several("float_arguments"),
          .float_results = several("float_results"),
          .float_bits = static_cast<unsigned>(table.number("float_bits", 0, 64, 0)),
          .float_register_bits = isa.word,
          .mixes_float_conventions = table.flag("mixes_float_conventions"),
          .scratch = several("scratch"),
          .saved = set_of(several("saved")),
          .reserved = set_of(several("reserved")),
          .always_live = set_of(several("always_live")),
          .stack_pointer = one("stack_pointer"),
          .link = one("link"),
          .indirect_arguments = set_of(several("indirect_arguments")),
          .call_clobbers = set_of(several("call_clobbers")),
          .custom_callees = pattern(table, "odd_callees"),
          .function_labels = pattern(table, "function_labels"),
          .stack_grows_up = table.one_of("stack_grows", {"down", "up"}) == 1,
          .stack_alignment = static_cast<unsigned>(alignment),
          .stack_granule = static_cast<unsigned>(table.number("stack_granule", 1, alignment, alignment)),
          .save_area = static_cast<unsigned>(table.number("save_area", 0, 4096, 0)),
          .home_area = static_cast<unsigned>(table.number("home_area", 0, 4096, 0)),
          .aligns_pairs = table.flag("aligns_pairs"),
          .sign_extends = static_cast<unsigned>(table.number("sign_extends", 0, static_cast<int>(isa.word), 0)),
          .return_text = table.text("return")};
  if (!abi.float_arguments.empty()) abi.float_register_bits = isa.registers[abi.float_arguments[0]].value.width();
  const Settings pointers = table.table("symbol_registers");
  for (const std::string& name : pointers.keys())
    abi.symbol_registers[isa.register_named(name, pointers.where(name))] = pointers.text(name);
  const Settings helpers = table.table("helpers");
  for (const std::string& key : helpers.keys()) {
    size_t count = 0;
    if (!absl::SimpleAtoi(key, &count) || count > abi.arguments.size())
      fail_at(helpers.where(key), "'{}' is not a number of argument registers, from 0 to {}", key,
              abi.arguments.size());
    if (std::optional<std::regex> names = pattern(helpers, key)) abi.helpers[count] = std::move(*names);
  }
  if (!parse_one(isa, abi.return_text, table.where("return")).form->meaning().actions.target)
    fail_at(table.where("return"), "'return' does not jump");
  for (const auto& [key, reg] : {std::pair("stack_pointer", abi.stack_pointer), std::pair("link", abi.link)}) {
    const Term& value = isa.registers[reg].value;
    if (value.is_const() || value.width() != isa.word) fail_at(table.where(key), "'{}' must hold a word", key);
  }
  return abi;
}

SystemCalls read_system_calls(const Settings& table, const Isa& isa) {
  const std::vector<std::string> names{
      "exit",        "halt",           "write",        "print_integer",   "print_unsigned",
      "print_hex",   "print_binary",   "print_string", "print_character", "read_integer",
      "read_string", "read_character", "allocate"};
  table.allow({"instruction", "number", "arguments", "result", "failure", "calls", "semihosting", "vector_table",
               "set_at_entry"});
  if (table.keys().empty()) return {};
  const auto one = [&](std::string_view key) { return isa.register_named(table.text(key), table.where(key)); };
  SystemCalls system{.mnemonic = table.text("instruction"),
                     .number = one("number"),
                     .arguments = registers(table, "arguments", isa),
                     .result = one("result"),
                     .failure = table.has("failure") ? std::optional(one("failure")) : std::nullopt,
                     .services = {},
                     .semihosting = read_semihosting(table.table("semihosting"), isa),
                     .has_vector_table = table.flag("vector_table"),
                     .set_at_entry = registers(table, "set_at_entry", isa)};
  if (system.arguments.size() != 3) fail_at(table.where("arguments"), "'arguments' names three registers");
  const Settings calls = table.table("calls");
  for (const std::string& key : calls.keys()) {
    Bits number = 0;
    if (!absl::SimpleAtoi(key, &number)) fail_at(calls.where(key), "'{}' is not the number of a call", key);
    system.services[number] = static_cast<Service>(calls.one_of(key, names));
  }
  return system;
}

Tools read_tools(const Settings& table) {
  table.allow({"command", "flags", "clang_flags", "package", "back_end", "front_flags", "assembler", "lacks", "refused",
               "harmless", "headers", "clang_headers", "library_package"});
  return {.compiler = table.list("command"),
          .flags = table.list("flags"),
          .clang_flags = table.list("clang_flags"),
          .package = table.text("package", ""),
          .headers = table.list("headers"),
          .clang_headers = table.list("clang_headers"),
          .library_package = table.text("library_package", ""),
          .back_end = table.list("back_end"),
          .front_flags = table.list("front_flags"),
          .assembler = table.list("assembler"),
          .lacks = table.list("lacks"),
          .refused = pattern(table, "refused"),
          .harmless = table.list("harmless")};
}

ElfMatch read_elf_match(const Settings& table) {
  table.allow({"flags_mask", "flags", "attributes"});
  return {
      .flags_mask = table.bits("flags_mask"), .flags = table.bits("flags"), .attributes = pattern(table, "attributes")};
}

}  // namespace whittle::isa

#include "isa/catalog.hpp"

#include <fmt/format.h>

#include "isa/settings.hpp"
#include "isa/spec/parser.hpp"
#include "isa/syntax.hpp"
#include "support/files.hpp"
#include "support/text.hpp"

namespace whittle::isa {
namespace fs = std::filesystem;
namespace {

Catalog::Files files_in(const fs::path& folder, std::string_view extension) {
  std::error_code error;
  Catalog::Files files;
  for (const fs::path& file : fs::directory_iterator(folder, error)) {
    if (file.extension() == extension) files[file.stem()].push_back(file);
  }
  if (error) fail("{}: cannot read the built-in specs: {}", folder.string(), error.message());
  return files;
}

/// The table `kind` of the file that defines `name`, over those that it extends.
Settings read_table(Catalog::Files files, const std::string& kind, const std::string& name, const Location& where) {
  const auto found = files.find(name);
  if (found == files.end()) {
    const std::string message = unknown_name(kind, name, keys_of(files));
    fail_at(where, "{}{}", message, message.ends_with('?') ? "" : "; 'whittle isa list' shows them all");
  }
  const Settings file = Settings::read(found->second.back());
  file.allow({"format", "core", "target"});
  Settings table = file.table(kind);
  // With this file out of the way, it can extend the one that it hides, and no chain is endless.
  found->second.pop_back();
  if (found->second.empty()) files.erase(found);
  if (table.has("extends")) table.extend(read_table(files, kind, table.text("extends"), table.where("extends")));
  return table;
}

Timing read_timing(const Settings& table, const Settings& sources) {
  table.allow({"issue", "latency", "unit", "busy", "reads_at", "source", "confidence"});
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
                .source = fmt::to_string(fmt::join(cited, "; "))};
  if (table.has("confidence")) {
    timing.confidence = static_cast<Confidence>(table.one_of("confidence", {"documented", "derived", "unconfirmed"}));
  }
  const Settings reads = table.table("reads_at");
  for (const std::string& operand : reads.keys()) timing.reads_at[operand] = reads.number(operand, -8, 8);
  return timing;
}

Abi read_abi(const Settings& table, const Isa& isa) {
  table.allow({"arguments", "results", "scratch", "saved", "reserved", "always_live", "stack_pointer", "link",
               "indirect_arguments", "symbol_registers", "stack_grows", "stack_alignment", "home_area", "aligns_pairs",
               "return"});
  const auto one = [&](std::string_view key) { return isa.register_named(table.text(key), table.where(key)); };
  const auto several = [&](std::string_view key) {
    std::vector<Reg> list;
    for (const std::string& name : table.list(key)) list.push_back(isa.register_named(name, table.where(key)));
    return list;
  };
  Abi abi{.arguments = several("arguments"),
          .results = several("results"),
          .scratch = several("scratch"),
          .saved = set_of(several("saved")),
          .reserved = set_of(several("reserved")),
          .always_live = set_of(several("always_live")),
          .stack_pointer = one("stack_pointer"),
          .link = one("link"),
          .indirect_arguments = set_of(several("indirect_arguments")),
          .stack_grows_up = table.one_of("stack_grows", {"down", "up"}) == 1,
          .stack_alignment = static_cast<unsigned>(table.number("stack_alignment", 1, 4096)),
          .home_area = static_cast<unsigned>(table.number("home_area", 0, 4096, 0)),
          .aligns_pairs = table.flag("aligns_pairs"),
          .return_instruction = parse_one(isa, table.text("return"), table.where("return"))};
  const Settings pointers = table.table("symbol_registers");
  for (const std::string& name : pointers.keys())
    abi.symbol_registers[isa.register_named(name, pointers.where(name))] = pointers.text(name);
  if (!abi.return_instruction.form->meaning().actions.target) fail_at(table.where("return"), "'return' does not jump");
  for (const auto& [key, reg] : {std::pair("stack_pointer", abi.stack_pointer), std::pair("link", abi.link)}) {
    const Term& value = isa.registers[reg].value;
    if (value.is_const() || value.width() != isa.word) fail_at(table.where(key), "'{}' must hold a word", key);
  }
  return abi;
}

}  // namespace

Catalog::Catalog(const std::vector<std::string>& user_files) {
  const fs::path folder = program_folder() / "isa-specs";
  isas_ = files_in(folder, ".isa");
  cores_ = files_in(folder / "cores", ".toml");
  targets_ = files_in(folder / "targets", ".toml");
  for (const std::string& file : user_files) add_user_file(file);
  for (const std::string& name : user_isas_) {
    // Built-in specs are checked by the tests, so only these pay for a look at every form.
    const std::shared_ptr<const Isa> isa = whole_isa(name);
    for (const Form& form : isa->forms) form.meaning();
  }
}

void Catalog::add_user_file(const fs::path& file) {
  if (lower(file.extension().string()) == ".toml") {
    const Settings settings = Settings::read(file);
    settings.allow({"format", "core", "target"});
    if (!settings.has("core") && !settings.has("target"))
      fail("{}: has neither a [target] nor a [core]", file.string());
    if (settings.has("core")) cores_[settings.table("core").text("name", file.stem())].push_back(file);
    if (settings.has("target")) {
      targets_[user_targets_.emplace_back(settings.table("target").text("name", file.stem()))].push_back(file);
    }
    return;
  }
  spec::Spec heading;
  spec::parse_spec(read_text(file), file, {}, heading);
  if (!heading.is_addition) {
    isas_[heading.name].clear();
  } else if (!isas_.contains(heading.name)) {
    fail("{}: {}", file.string(), unknown_name("instruction set", heading.name, keys_of(isas_)));
  }
  isas_[heading.name].push_back(file);
  user_isas_.push_back(heading.name);
}

spec::Spec Catalog::read_spec(const std::string& name, const std::vector<std::string>& extensions,
                              const Location& where) const {
  const auto found = isas_.find(name);
  if (found == isas_.end()) fail_at(where, "{}", unknown_name("instruction set", name, keys_of(isas_)));
  spec::Spec source;
  for (const fs::path& file : found->second) spec::parse_spec(read_text(file), file, extensions, source);
  for (const std::string& extension : extensions) {
    if (!contains(source.extensions, extension))
      fail_at(where, "{}", unknown_name("extension", extension, source.extensions));
  }
  return source;
}

std::shared_ptr<const Isa> Catalog::whole_isa(const std::string& name) const {
  return std::make_shared<Isa>(read_spec(name, read_spec(name, {}, {}).extensions, {}), false);
}

std::string Catalog::isa_of_core(const std::string& name) const {
  return read_table(cores_, "core", name, {}).text("isa");
}

Core Catalog::core(const std::string& name) const {
  const Settings table = read_table(cores_, "core", name, {});
  table.allow({"name", "extends", "description", "isa", "wait_states", "predictor", "sources", "timing"});
  Core result{.name = name,
              .description = table.text("description", ""),
              .where = table.where(),
              .wait_states = static_cast<unsigned>(table.number("wait_states", 0, 100, 0)),
              .remembers_loop = table.one_of("predictor", {"none", "last-backward"}) == 1,
              .timings = {}};
  const Settings timings = table.table("timing");
  for (const std::string& key : timings.keys())
    result.timings[key] = read_timing(timings.table(key), table.table("sources"));
  return result;
}

Target Catalog::target(const std::string& name, const std::string& core) const {
  const Settings table = read_table(targets_, "target", name, {});
  table.allow({"name", "extends", "description", "isa", "extensions", "core", "byte_order", "abi", "compiler"});
  const std::string core_name = core.empty() ? table.text("core") : core;
  const Location core_place = core.empty() ? table.where("core") : Location{};
  const std::string isa_name = table.text("isa");
  auto isa = std::make_shared<Isa>(read_spec(isa_name, table.list("extensions"), table.where("isa")),
                                   table.one_of("byte_order", {"little", "big"}) == 1);
  if (const std::string runs = read_table(cores_, "core", core_name, core_place).text("isa"); runs != isa_name) {
    fail_at(core_place, "core {} runs {}, but target {} is {}", core_name, runs, name, isa_name);
  }
  const Settings compiler = table.table("compiler");
  compiler.allow({"command", "flags", "clang_flags", "package"});
  return {.name = name,
          .description = table.text("description", ""),
          .isa = isa,
          .core = this->core(core_name),
          .abi = read_abi(table.table("abi"), *isa),
          .tools = {.compiler = compiler.list("command"),
                    .flags = compiler.list("flags"),
                    .clang_flags = compiler.list("clang_flags"),
                    .package = compiler.text("package", "")}};
}

}  // namespace whittle::isa

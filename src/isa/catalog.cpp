#include "isa/catalog.hpp"

#include "isa/spec/parser.hpp"
#include "isa/tables.hpp"
#include "support/files.hpp"
#include "support/text.hpp"

namespace whittle::isa {
namespace fs = std::filesystem;
namespace {

Catalog::Files files_in(const fs::path& folder, std::string_view extension) {
  Catalog::Files files;
  for (const fs::path& file : list_folder(folder)) {
    if (file.extension() == extension) files[file.stem()].push_back(file);
  }
  return files;
}

Catalog::Summary summary_of(const Settings& table) {
  return {.description = table.text("description", ""),
          .isa = table.text("isa"),
          .extensions = table.list("extensions"),
          .state = table.text("state", ""),
          .core = table.text("core"),
          .is_big_endian = table.one_of("byte_order", {"little", "big"}) == 1,
          .elf = read_elf_match(table.table("elf"))};
}

}  // namespace

Catalog::Catalog(const std::vector<std::string>& user_files) {
  const fs::path folder = program_folder() / "isa-specs";
  isas_ = files_in(folder, ".isa");
  cores_ = files_in(folder / "cores", ".toml");
  targets_ = files_in(folder / "targets", ".toml");
  for (const std::string& file : user_files) add_user_file(file);
  for (const std::string& name : user_isas_) {
    // The tests check the built-in specs, so only users' specs pay for a check of every form.
    for (const auto& isa : whole_isa(name)) {
      for (const Form& form : isa->forms) form.meaning();
    }
  }
}

std::vector<Family> Catalog::families() {
  const std::vector<fs::path> files = list_folder(program_folder() / "isa-specs" / "families");
  return {files.begin(), files.end()};
}

/// The table `kind` of the file that defines `name`, over those that it extends.
Settings Catalog::read_table(Files files, const std::string& kind, const std::string& name,
                             const Location& where) const {
  const auto found = files.find(name);
  if (found == files.end()) {
    for (const Family& family : families()) {
      if (kind == "target" && family.claims(name)) return family.target(name, where);
    }
    const std::string message = unknown_name(kind, name, keys_of(files));
    fail_at(where, "{}{}", message, message.ends_with('?') ? "" : "; 'whittle isa list' shows them all");
  }
  const Settings file = Settings::read(found->second.back());
  file.allow({"format", "core", "target"});
  Settings table = file.table(kind);
  // Remove this file from the list, so that it can extend the one that it shadows and no chain of them loops.
  found->second.pop_back();
  if (found->second.empty()) files.erase(found);
  if (table.has("extends")) table.extend(read_table(files, kind, table.text("extends"), table.where("extends")));
  return table;
}

void Catalog::add_user_file(const fs::path& file) {
  if (lower(file.extension().string()) == ".toml") {
    const Settings settings = Settings::read(file);
    settings.allow({"format", "core", "target"});
    if (!settings.has("core") && !settings.has("target"))
      fail("{}: has neither a [target] nor a [core]", file.string());
    if (settings.has("core"))
      cores_[user_cores_.emplace_back(settings.table("core").text("name", file.stem()))].push_back(file);
    if (settings.has("target")) {
      targets_[user_targets_.emplace_back(settings.table("target").text("name", file.stem()))].push_back(file);
    }
    return;
  }
  const spec::Spec heading = spec::parse_heading(read_text(file), file);
  if (!heading.is_addition) {
    isas_[heading.name].clear();
  } else if (!isas_.contains(heading.name)) {
    fail("{}: {}", file.string(), unknown_name("instruction set", heading.name, keys_of(isas_)));
  }
  isas_[heading.name].push_back(file);
  if (!contains(user_isas_, heading.name)) user_isas_.push_back(heading.name);
}

std::map<unsigned, spec::Spec> Catalog::read_specs(const std::string& name, const std::vector<std::string>& extensions,
                                                   const Location& where) const {
  const auto found = isas_.find(name);
  if (found == isas_.end()) fail_at(where, "{}", unknown_name("instruction set", name, keys_of(isas_)));
  const auto read = [&](const std::string& state) {
    std::vector<std::string> enabled = extensions;
    enabled.push_back(state);
    spec::Spec source;
    for (const fs::path& file : found->second) spec::parse_spec(read_text(file), file, enabled, source);
    return source;
  };
  spec::Spec stateless = read("");
  for (const std::string& extension : extensions) {
    if (!contains(stateless.extensions, extension))
      fail_at(where, "{}", unknown_name("extension", extension, stateless.extensions));
  }
  std::map<unsigned, spec::Spec> specs;
  for (const spec::State& state : stateless.states) specs[state.number] = read(state.name);
  if (specs.empty()) specs[0] = std::move(stateless);
  return specs;
}

std::vector<std::unique_ptr<const Isa>> Catalog::whole_isa(const std::string& name) const {
  std::vector<std::unique_ptr<const Isa>> isas;
  std::vector<std::string> extensions;
  // A file that one extension includes may name more.
  for (size_t known = SIZE_MAX; std::exchange(known, extensions.size()) != extensions.size();) {
    const spec::Spec source = std::move(read_specs(name, extensions, {}).begin()->second);
    std::vector<std::string> variants;
    for (const spec::Setting& setting : source.settings) {
      if (setting.name == "variants") std::ranges::copy(setting.values, std::back_inserter(variants));
    }
    for (const std::string& extension : source.extensions) {
      if (!contains(extensions, extension) && !contains(variants, extension)) extensions.push_back(extension);
    }
  }
  for (auto& [state, source] : read_specs(name, extensions, {}))
    isas.push_back(std::make_unique<Isa>(std::move(source), false, state));
  return isas;
}

std::string Catalog::isa_of_core(const std::string& name) const {
  return read_table(cores_, "core", name, {}).text("isa");
}

Core Catalog::core(const std::string& name) const { return read_core(read_table(cores_, "core", name, {}), name); }

Catalog::Summary Catalog::summary(const std::string& name) const {
  return summary_of(read_table(targets_, "target", name, {}));
}

Catalog::Identity Catalog::identity(const std::string& isa) const {
  const auto found = isas_.find(isa);
  if (found == isas_.end()) fail("{}", unknown_name("instruction set", isa, keys_of(isas_)));
  spec::Spec source;
  for (const fs::path& file : found->second) spec::parse_identity(read_text(file), file, source);
  const Isa outline(std::move(source), false);
  return {.word = outline.word, .elf_machine = outline.elf.machine, .states = outline.spec.states};
}

Target Catalog::target(const std::string& name, const std::string& core) const {
  const Settings table = read_table(targets_, "target", name, {});
  table.allow({"name", "extends", "description", "isa", "extensions", "state", "core", "byte_order", "abi", "system",
               "compiler", "fallback_compiler", "elf", "rules"});
  const Summary target_summary = summary_of(table);
  const std::string core_name = core.empty() ? target_summary.core : core;
  const Location core_place = core.empty() ? table.where("core") : Location{};
  if (const std::string runs = read_table(cores_, "core", core_name, core_place).text("isa");
      runs != target_summary.isa && isas_.contains(target_summary.isa)) {
    fail_at(core_place, "core {} runs {}, but target {} is {}", core_name, runs, name, target_summary.isa);
  }
  std::map<unsigned, spec::Spec> specs = read_specs(target_summary.isa, target_summary.extensions, table.where("isa"));
  const std::vector<spec::State> known = specs.begin()->second.states;
  std::vector<std::string> names(known.size());
  std::ranges::transform(known, names.begin(), &spec::State::name);
  if (names.empty() && table.has("state")) fail_at(table.where("state"), "{} has no states", target_summary.isa);
  auto states = std::make_shared<States>(std::move(specs), target_summary.is_big_endian);
  const Isa& isa = *states->find(names.empty() ? 0 : known[table.one_of("state", names)].number);
  return {.name = name,
          .description = target_summary.description,
          .rules = table.text("rules", name),
          .states = std::move(states),
          .isa = &isa,
          .core = this->core(core_name),
          .abi = read_abi(table.table("abi"), isa),
          .system = read_system_calls(table.table("system"), isa),
          .tools = read_tools(table.table("compiler")),
          .fallback_tools = table.has("fallback_compiler") ? std::optional(read_tools(table.table("fallback_compiler")))
                                                           : std::nullopt};
}

}  // namespace whittle::isa

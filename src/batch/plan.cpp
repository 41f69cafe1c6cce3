#include "batch/plan.hpp"

#include <fnmatch.h>

#include "batch/benchmark_file.hpp"
#include "batch/inputs.hpp"
#include "batch/tools.hpp"
#include "elf/machine.hpp"
#include "isa/catalog.hpp"
#include "store/digest.hpp"
#include "support/files.hpp"
#include "support/text.hpp"
#include "toolchain/compiler.hpp"

namespace whittle::batch {
namespace fs = std::filesystem;
namespace {

/// A target, with a digest of the files that define it.
struct Machine {
  isa::Target target;
  std::string label;
  std::string digest;
};

bool names_clang(const std::string& program) {
  return fs::path(program).filename().string().find("clang") != std::string::npos;
}

Command concatenated(std::initializer_list<Command> parts) {
  Command whole;
  for (const Command& part : parts) whole.insert(whole.end(), part.begin(), part.end());
  return whole;
}

/// With no set of flags in the job, the level that the input's build asks for, or else the one for the goal.
Choice usual_flags(const Command& given, const std::string& goal) {
  std::string level = goal == "size" ? "-Os" : "-O2";
  for (const std::string& flag : given) level = flag.starts_with("-O") ? flag : level;
  return {.name = level, .words = {level}};
}

class Planner {
 public:
  Planner(Plan& plan, const Overrides& overrides, Mistakes& mistakes)
      : plan_(plan), job_(plan.job), overrides_(overrides), mistakes_(mistakes), whittle_(whittle_identity()) {
    plan.whittle = whittle_.version;
    std::vector<Item> specs = job_.specs;
    for (const std::string& spec : overrides.specs) specs.push_back({.text = fs::absolute(spec), .where = {}});
    std::vector<std::string> files;
    for (const Item& spec : specs) {
      specs_.push_back(spec.text);
      files.push_back(fs::proximate(job_.folder / spec.text));
      // No target can be judged without it.
      if (!mistakes.attempt(spec.where, [&] { catalog_ = isa::Catalog(files); })) mistakes.raise();
    }
  }

  void add(const Group& group) {
    group_ = &group;
    std::vector<const Machine*> machines;
    for (const Item& name : group.targets) mistakes_.attempt(name.where, [&] { add_machines(name.text, machines); });
    for (const Item& library : group.libraries)
      mistakes_.attempt(library.where, [&] { elf::read_file(job_.folder / library.text); });
    std::vector<Choice> compilers;
    for (const Choice& compiler : group.compilers) {
      mistakes_.attempt(compiler.where, [&] { compilers.push_back(located_compiler(compiler, ".")); });
    }
    for (const Input& input : find_inputs(job_.folder, group, mistakes_)) {
      mistakes_.attempt(input.where, [&] {
        for (const Machine* machine : machines_for(input, machines)) add_input(input, *machine, compilers);
      });
    }
  }

  void check_benchmarks() {
    for (const auto& [benchmark, is_used] : is_benchmark_used_) {
      const auto& [file, line, name] = benchmark;
      if (!is_used) mistakes_.add({.file = file, .line = line}, fmt::format("no input names the function '{}'", name));
    }
  }

 private:
  const Machine& machine_named(const std::string& name) {
    const std::string& core = group_->core.text;
    const std::string label = core.empty() ? name : name + '/' + core;
    if (!machines_.contains(label)) {
      const ReadLog log;
      isa::Target target = catalog_.target(name, core);
      store::Digest digest;
      for (const fs::path& file : log.files) digest.add(plan_.keys.of_file(fs::absolute(file)));
      machines_[label] = {.target = std::move(target), .label = label, .digest = digest.hex()};
    }
    const Machine& machine = machines_.at(label);
    for (const Item& reg : group_->registers)
      mistakes_.attempt(reg.where, [&] { machine.target.isa->registers_named(reg.text, {}); });
    return machine;
  }

  void add_machines(const std::string& pattern, std::vector<const Machine*>& machines) {
    std::vector<std::string> names = catalog_.targets();
    std::erase_if(names, [&](const std::string& name) { return fnmatch(pattern.c_str(), name.c_str(), 0) != 0; });
    // The member of a family is in no list.
    if (names.empty()) catalog_.summary(names.emplace_back(pattern));
    for (const std::string& name : names) {
      const Location& where = group_->core.where;
      if (group_->core.text.empty() || mistakes_.attempt(where, [&] { machine_named(name); }))
        machines.push_back(&machine_named(name));
    }
  }

  /// An ELF file goes to those of the group's targets that it may be for, or else to the one that it names.
  std::vector<const Machine*> machines_for(const Input& input, std::vector<const Machine*> machines) {
    if (!input.elf) {
      if (group_->targets.empty())
        mistakes_.add(group_->where,
                      "'targets' is missing; only ELF files name their own. 'whittle isa list' shows them");
      return machines;
    }
    if (input.elf != last_elf_) {
      last_elf_ = input.elf;
      last_fitting_.clear();
      if (group_->targets.empty()) machines = {&machine_named(choose_target(*input.elf, catalog_))};
      Mistakes misfits;
      for (const Machine* machine : machines) {
        if (misfits.attempt({}, [&] { check_target(*input.elf, machine->target, catalog_); }))
          last_fitting_.push_back(machine);
      }
      if (last_fitting_.empty()) misfits.raise();
    }
    return last_fitting_;
  }

  /// "gcc" stays as it is, since each target has its own. Any other must be installed.
  Choice located_compiler(Choice compiler, const fs::path& folder) const {
    Command& words = compiler.words;
    if (words.empty()) fail("a compiler's command is empty");
    if (words[0] == "gcc") return compiler;
    if (words[0] == "clang" && find_program("clang-22")) words[0] = "clang-22";
    if (contains(words[0], '/')) words[0] = (job_.folder / folder / words[0]).lexically_normal();
    if (!find_program(words[0])) fail("there is no program '{}'", words[0]);
    return compiler;
  }

  /// Nothing if the target has no such compiler.
  std::optional<Choice> compiler_for(Choice compiler, const isa::Target& target) {
    const isa::Tools& tools = target.tools;
    const auto lacks = [&](std::string_view what) {
      const std::string note = fmt::format("{} is left out for {}: {}", compiler.name, target.name, what);
      if (!contains(plan_.notes, note)) plan_.notes.push_back(note);
      return std::nullopt;
    };
    if (compiler.words[0] == "gcc") {
      if (tools.compiler.empty()) return lacks("the target names no compiler");
      if (!find_program(tools.compiler[0]) && target.fallback_tools)
        return lacks(tools.compiler[0] + " is not installed");
      compiler.words = concatenated({tools.compiler, {compiler.words.begin() + 1, compiler.words.end()}});
    } else if (compiler.words.size() == 1 && names_clang(compiler.words[0]) && tools.clang_flags.empty() &&
               !tools.compiler.empty() && !names_clang(tools.compiler[0]) && !target.fallback_tools) {
      return lacks("the target has no flags for Clang");
    }
    return compiler;
  }

  /// The compiler of a job that names none: that of the input's build, unless it cannot be for the target.
  Choice usual_compiler(const Input& input, const isa::Target& target) const {
    const bool has_own = !input.compiler.empty() && group_->targets.size() == 1 &&
                         group_->targets[0].text == target.name &&
                         !contains(std::array{"cc", "c++", "gcc", "g++"}, fs::path(input.compiler.back()).filename());
    if (has_own) {
      return located_compiler(
          {.name = fs::path(input.compiler.back()).filename(), .words = input.compiler, .where = input.where},
          input.folder);
    }
    const bool falls_back =
        target.fallback_tools && (target.tools.compiler.empty() || !find_program(target.tools.compiler[0]));
    const Command& command = falls_back ? target.fallback_tools->compiler : target.tools.compiler;
    if (command.empty()) fail("target {} has no compiler; name one in 'compilers'", target.name);
    return {.name = names_clang(command[0]) ? "clang" : "gcc", .words = {}, .where = input.where};
  }

  void add_input(const Input& input, const Machine& machine, const std::vector<Choice>& compilers) {
    if (input.kind != Unit::Kind::Compiled) {
      const bool needs_compiler = input.kind == Unit::Kind::Preprocessed;
      add_units(input, machine, needs_compiler ? usual_compiler(input, machine.target) : Choice());
    } else if (group_->compilers.empty()) {
      add_units(input, machine, usual_compiler(input, machine.target));
    } else {
      size_t used = 0;
      for (const Choice& choice : compilers) {
        const std::optional<Choice> compiler = compiler_for(choice, machine.target);
        if (compiler) mistakes_.attempt(choice.where, [&] { add_units(input, machine, *compiler); });
        used += compiler ? 1 : 0;
      }
      if (used == 0 && !compilers.empty() && group_->targets.size() == 1 &&
          group_->targets[0].text == machine.target.name)
        mistakes_.add(compilers[0].where, plan_.notes.back());
    }
  }

  void add_units(const Input& input, const Machine& machine, const Choice& compiler) {
    const bool is_compiled = input.kind == Unit::Kind::Compiled;
    const bool is_own = group_->compilers.empty() && !compiler.words.empty();
    const Command given = concatenated({is_own ? input.flags : portable(input.flags), group_->common_flags});
    Unit unit{.kind = input.kind,
              .folder = input.folder,
              .path = input.path,
              .specs = specs_,
              .target = machine.target.name,
              .core = group_->core.text,
              .compiler = compiler.words,
              .options = group_->options,
              .benchmarks = benchmarks_of(input)};
    if (overrides_.effort && unit.options.effort > 0) unit.options.effort = static_cast<int64_t>(*overrides_.effort);
    for (const Item& library : group_->libraries) unit.libraries.push_back(library.text);
    for (const std::string& goal : group_->goals) {
      std::vector<Choice> sets = is_compiled ? group_->flags : std::vector<Choice>(1);
      if (sets.empty()) sets.push_back(usual_flags(concatenated({compiler.words, given}), goal));
      for (const Choice& flags : sets) {
        unit.name = {.input = input.name,
                     .target = machine.label,
                     .compiler = is_compiled ? compiler.name : "",
                     .flags = flags.name,
                     .goal = goal};
        unit.flags = concatenated({given, flags.words});
        add_task(unit, input, machine);
      }
    }
  }

  std::vector<Benchmark> benchmarks_of(const Input& input) {
    const fs::path path = (fs::path(input.folder) / input.path).lexically_normal();
    const auto [known, is_new] = benchmarks_.try_emplace(path);
    if (!is_new) return known->second;
    Benchmarks all = job_.benchmarks;
    all.merge(benchmarks_beside(job_.folder, path, mistakes_));
    // The benchmarks of other files are left out, so that a change to them does not make this one's results stale.
    const std::string bytes = all.empty() || !fs::exists(job_.folder / path) ? "" : read_bytes(job_.folder / path);
    for (const auto& [name, declared] : all) {
      const bool is_named = bytes.find(name) != std::string::npos;
      if (is_named) known->second.push_back(declared.benchmark);
      is_benchmark_used_[{declared.where.file, declared.where.line, name}] |= is_named;
    }
    return known->second;
  }

  void add_task(const Unit& unit, const Input& input, const Machine& machine) {
    constexpr size_t kWeightOfStart = 1000;
    const fs::path path = job_.folder / unit.folder / unit.path;
    std::error_code missing;
    const size_t size = input.member.empty() ? fs::file_size(path, missing) : input.member.size();
    Task task{.unit = unit,
              .timeout = group_->timeout,
              .weight = kWeightOfStart + (missing ? 0 : size),
              .member = input.member,
              .archive = input.elf};
    // The machine's digest stands for the specs, so that those of other targets do not count.
    Unit essence = unit;
    essence.specs.clear();
    store::Digest recipe;
    recipe.add(whittle_.digest).add(machine.digest).add(pack(essence));
    recipe.add(input.member.empty() ? plan_.keys.of_file(path) : input.member);
    if (unit.kind == Unit::Kind::Compiled || unit.kind == Unit::Kind::Preprocessed)
      recipe.add(study_compiler(task, machine));
    task.recipe = recipe.hex();

    const auto [known, is_new] = recipes_.try_emplace(unit.name, task.recipe);
    if (is_new) plan_.tasks.push_back(std::move(task));
    if (known->second != recipe.hex()) {
      mistakes_.add(group_->where, fmt::format("some input is run twice as '{}', in different ways; give the compilers "
                                               "or the flags different names",
                                               unit.name.setup()));
    }
  }

  /// Records the task's compiler command and version, and returns a digest of both.
  std::string study_compiler(Task& task, const Machine& machine) {
    const Unit& unit = task.unit;
    const fs::path folder = job_.folder / unit.folder;
    const toolchain::Compiler compiler(machine.target, unit.build());
    task.command = compiler.command_line(unit.path);
    if (unit.folder != ".") task.command = fmt::format("cd {} && {}", join_words({unit.folder}), task.command);
    const Command whole = concatenated({compiler.command(), compiler.back_end()});
    Command program = unit.compiler.empty() ? Command{whole[0]} : unit.compiler;
    if (!find_program(program[0])) {
      const std::string& package = machine.target.tools.package;
      fail("there is no program '{}'{}", program[0], package.empty() ? "" : "; install Debian's " + package);
    }
    if (!identities_.contains(program)) identities_[program] = compiler_identity(program, folder, plan_.keys);
    task.compiler_version = identities_.at(program).version;
    const auto [files, is_new] = named_files_.try_emplace(concatenated({{folder}, whole}));
    if (is_new) files->second = digest_of_named_files(whole, folder, plan_.keys);
    return store::Digest().add(task.command).add(identities_.at(program).digest).add(files->second).hex();
  }

  Plan& plan_;
  const Job& job_;
  const Overrides& overrides_;
  Mistakes& mistakes_;
  const Identity whittle_;
  std::vector<std::string> specs_;
  isa::Catalog catalog_;
  const Group* group_ = nullptr;
  std::map<std::string, Machine> machines_;
  std::shared_ptr<const elf::File> last_elf_;
  std::vector<const Machine*> last_fitting_;
  std::map<fs::path, std::vector<Benchmark>> benchmarks_;
  std::map<std::tuple<std::string, int, std::string>, bool> is_benchmark_used_;
  std::map<Command, Identity> identities_;
  std::map<Command, std::string> named_files_;
  std::map<store::Name, std::string> recipes_;
};

Plan plan_of(const Job& job, const Overrides& overrides, Mistakes& mistakes) {
  Plan plan{.job = job, .keys = Keys(job.folder)};
  Planner planner(plan, overrides, mistakes);
  for (const Group& group : plan.job.groups) planner.add(group);
  planner.check_benchmarks();
  if (plan.tasks.empty() && mistakes.empty())
    mistakes.add(job.groups[0].where, "the job has nothing to do: all is excluded, or no compiler fits a target");
  mistakes.raise();
  std::ranges::sort(plan.tasks, [](const Task& a, const Task& b) {
    return std::tie(b.weight, a.unit.name) < std::tie(a.weight, b.unit.name);
  });
  return plan;
}

}  // namespace

Plan make_plan(const fs::path& job_file, const Overrides& overrides) {
  Mistakes mistakes;
  return plan_of(read_job(job_file, mistakes), overrides, mistakes);
}

Plan make_plan(const Job& job) {
  Mistakes mistakes;
  return plan_of(job, {}, mistakes);
}

}  // namespace whittle::batch

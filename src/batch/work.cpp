#include "batch/work.hpp"

#include <absl/strings/str_replace.h>
#include <unistd.h>

#include <iostream>
#include <thread>

#include "batch/gains.hpp"
#include "batch/keys.hpp"
#include "batch/listing.hpp"
#include "batch/own_data.hpp"
#include "batch/source.hpp"
#include "batch/trial.hpp"
#include "ipa/contracts.hpp"
#include "isa/catalog.hpp"
#include "opt/optimize.hpp"
#include "store/digest.hpp"
#include "support/budgets.hpp"
#include "support/compiler_options.hpp"
#include "support/files.hpp"
#include "support/text.hpp"
#include "toolchain/assembler.hpp"
#include "toolchain/objects.hpp"
#include "toolchain/options.hpp"
#include "toolchain/preprocessor.hpp"

namespace whittle::batch {
namespace fs = std::filesystem;
namespace {

/// The files that a rule for make depends on.
std::vector<std::string> prerequisites(const std::string& rule) {
  const size_t colon = rule.find(": ");
  if (colon == std::string::npos) return {};
  const std::string list = absl::StrReplaceAll(rule.substr(colon + 2),
                                               {{"\\\n", "\n"}, {"\\ ", " "}, {" ", "\n"}, {"\\#", "#"}, {"$$", "$"}});
  return split(list, "\n");
}

/// A compiler or its flags, as they work from any folder: with response files opened, and with absolute paths for the
/// program and for the folders of its parts.
Command from_any_folder(const Command& words) {
  Command moved;
  for (const std::string& word : with_response_files_opened(words)) {
    if (!moved.empty() && moved.back() == "-B")
      moved.back() += fs::absolute(word);
    else if (word.starts_with("-B") && word.size() > 2)
      moved.push_back("-B" + fs::absolute(word.substr(2)).string());
    else
      moved.push_back(moved.empty() && !word.starts_with('-') && contains(word, '/') ? fs::absolute(word).string()
                                                                                     : word);
  }
  return moved;
}

isa::Target load_target(const Unit& unit, const fs::path& job_folder) {
  std::vector<std::string> specs;
  specs.reserve(unit.specs.size());
  for (const std::string& spec : unit.specs) specs.push_back(job_folder / spec);
  return isa::Catalog(specs).target(unit.target, unit.core);
}

void note_search(const opt::FunctionResult& found, unsigned word, store::Function& function) {
  using From = opt::FunctionResult::Status;
  using enum store::Function::Status;
  function.status = found.status == From::Changed ? Changed : Unchanged;
  if (found.status == From::Skipped) function.status = Skipped;
  function.reason = found.reason;
  function.cut_short = found.search.is_cut_short;
  function.gains_data_timing = found.gains_data_timing;
  function.gain_unconfirmed = found.is_gain_unconfirmed();
  for (const search::Exhausted& space : found.search.exhausted) {
    store::Exhausted& noted =
        function.exhausted.emplace_back(store::Exhausted{.length = static_cast<int>(space.length),
                                                         .lower_bound = static_cast<int>(space.least_cost),
                                                         .instructions = space.mnemonics,
                                                         .all_small_immediates = space.has_all_small_immediates});
    for (const search::Word constant : space.constants) noted.constants.push_back(term::as_signed(constant, word));
    std::ranges::sort(noted.constants);
  }
}

class Work {
 public:
  Work(const Unit& unit, const fs::path& job_folder, store::Result& result)
      : unit_(unit),
        job_folder_(job_folder),
        target_(load_target(unit, job_folder)),
        model_(target_),
        build_(unit.build()),
        restrictions_(toolchain::restrictions_of(target_, build_)),
        result_(result) {
    result.core = target_.core.name;
    result.invocation = {.target = unit.target,
                         .core = unit.core,
                         .reserve = unit.options.reserve,
                         .memory = unit.options.memory,
                         .constant_time = unit.options.constant_time};
    for (const std::string& spec : unit.specs) result.invocation.specs.push_back(job_folder / spec);
  }

  void find_headers() {
    result_.invocation.compiler = from_any_folder(unit_.compiler);
    result_.invocation.flags = from_any_folder(unit_.flags);
    if (unit_.kind == Unit::Kind::Compiled || toolchain::is_preprocessed(unit_.path, build_))
      add_headers_of(unit_.path);
    if (unit_.kind == Unit::Kind::Compiled) result_.source = source_with_headers(unit_.path, result_.stamp.files);
    if (unit_.path.ends_with(".c"))
      result_.preprocessed = toolchain::Compiler(target_, build_).preprocess(unit_.path, {"-P"});
  }

  void read() {
    if (unit_.kind == Unit::Kind::Elf || unit_.kind == Unit::Kind::Member) {
      object_ = elf::read_file(unit_.kind == Unit::Kind::Elf ? fs::path(unit_.path)
                                                             : fs::temp_directory_path() / kMemberFile);
      input_ = toolchain::read_object(object_.objects.at(0), target_);
      input_.knowledge.reserved |= toolchain::fixed_registers(target_, build_);
    } else {
      input_ = toolchain::read_input(unit_.path, target_, build_);
    }
    const Options& options = unit_.options;
    audit_ = std::make_unique<toolchain::Audit>(
        assembler(), *input_.module,
        toolchain::Audit::Rules{.forbids_growth = build_.for_size, .trusts_errors = unit_.specs.empty()});
    audit_->heed_debug_information(input_.knowledge);
    input_.knowledge.reserved |= restrictions_.reserved;
    options.add_to(input_.knowledge, *target_.isa);
    contracts_ = ipa::contracts_of(*input_.module, input_.knowledge);
    using enum toolchain::Input::Kind;
    std::map<std::string, int> data;
    if (input_.kind != Program) data = own_data_bytes(*input_.module, input_.kind == Object);
    for (const ir::Function& function : input_.module->functions) {
      if (options.wants(function.name)) add_function(function, data[function.name]);
    }
  }

  void optimize() {
    if (unit_.options.effort == 0 || result_.functions.empty()) return;
    opt::Settings settings = usual_settings();
    settings.vetoes = std::bind_front(&toolchain::Audit::vetoes, audit_.get());
    const opt::FileResult found = opt::optimize(*input_.module, input_.knowledge, settings);
    for (const opt::FunctionResult& one : found.functions) {
      const auto function = std::ranges::find(result_.functions, one.name, &store::Function::name);
      if (function == result_.functions.end()) continue;
      note_search(one, target_.isa->word, *function);
      if (!function->is_changed()) continue;
      function->best = describe(model_, *input_.module, one.finalists[0].function, contracts_.at(one.name));
      function->best.data_bytes = function->original.data_bytes;
      function->gains = describe(one.gains, settings.goal, target_.abi);
      function->proved_by = verify::name_of(one.finalists[0].method);
    }
    new_assembly_ = found.assembly;
    if (Worker::deaths() > 0)
      result_.message = "the solver crashed or ran out of memory; what it was asked to prove was not used";
  }

  void run_benchmarks() {
    std::unique_ptr<assembly::Module> improved;
    for (const Benchmark& benchmark : unit_.benchmarks) {
      const auto function = std::ranges::find(result_.functions, benchmark.function, &store::Function::name);
      if (function == result_.functions.end()) continue;
      function->original.measured = measure(*input_.module, benchmark);
      if (!function->is_changed()) continue;
      if (!improved) improved = assembly::read_module(target_, input_.module->source.file, new_assembly_);
      function->best.measured = measure(*improved, benchmark);
    }
  }

  const std::string& old_assembly() const { return input_.module->source.text; }
  const std::string& new_assembly() const { return new_assembly_; }

 private:
  void add_headers_of(const std::string& path) {
    for (std::string& file : prerequisites(toolchain::Compiler(target_, build_).preprocess(path, {"-M", "-MF", "-"})))
      result_.stamp.files.push_back(std::move(file));
  }

  void add_function(const ir::Function& function, int data_bytes) {
    const analysis::Contract& contract = contracts_.at(function.name);
    const std::optional<std::regex>& veneers = target_.isa->elf.veneers;
    store::Function& added = result_.functions.emplace_back(
        store::Function{.name = function.name,
                        .reason = function.obstacle,
                        .state = (function.isa == nullptr ? target_.isa : function.isa)->state,
                        .is_veneer = veneers && matches(function.name, *veneers),
                        .original = describe(model_, *input_.module, function, contract)});
    added.original.data_bytes = data_bytes;
    for (const isa::Reg reg : isa::members(contract.results))
      added.live_out.push_back(target_.isa->registers[reg].name);
  }

  /// The assembler that checks new code, if there is one.
  Command assembler() const try {
    return input_.kind == toolchain::Input::Kind::Source ? toolchain::Compiler(target_, build_).assembler() : Command();
  } catch (const InputError&) {
    return {};
  }

  opt::Settings usual_settings() const {
    const Options& options = unit_.options;
    opt::Settings settings;
    if (unit_.name.goal != "speed") settings.goal = unit_.name.goal == "size" ? sim::Goal::Size : sim::Goal::Length;
    for (const store::Function& function : result_.functions) {
      if (!options.functions.empty()) settings.functions.push_back(function.name);
    }
    settings.skip = options.skip;
    settings.passes = options.passes;
    settings.records_gains = true;
    settings.withheld = restrictions_.withheld;
    settings.refusal = restrictions_.refusal;
    settings.allows_literals = restrictions_.allows_literals(!input_.baseline.empty());
    settings.constant_time = options.constant_time;
    settings.search.work = static_cast<uint64_t>(options.effort) * budgets::limit::kPerEffort;
    settings.search.max_bytes = static_cast<size_t>(options.max_bytes);
    return settings;
  }

  store::Measurement measure(const assembly::Module& module, const Benchmark& benchmark) try {
    store::Digest data;
    Benchmark anywhere = benchmark;
    anywhere.driver.clear();
    data.add(pack(anywhere));
    if (!benchmark.driver.empty()) data.add(read_text(job_folder_ / benchmark.driver));
    store::Measurement measured =
        run_trial(model_, image_of(module, benchmark.driver), benchmark, contracts_.at(benchmark.function));
    measured.data = data.hex();
    return measured;
  } catch (const InputError& error) {
    return {.trouble = error.what()};
  }

  /// A module linked with a driver, if there is one, and with what they need of the libraries.
  const linker::Image& image_of(const assembly::Module& module, const std::string& driver) {
    if (const auto known = images_.find({&module, driver}); known != images_.end()) return known->second;
    std::vector<toolchain::Input> inputs(1);
    if (!driver.empty()) {
      const std::string path = fs::proximate(job_folder_ / driver);
      if (!path.ends_with(".s")) add_headers_of(path);
      inputs.push_back(toolchain::read_input(path, target_, build_));
    }
    const auto link = [&] {
      std::vector<const assembly::Module*> modules{&module};
      for (const toolchain::Input& input : std::span(inputs).subspan(1)) modules.push_back(input.module.get());
      return linker::link(modules);
    };
    linker::Image image = link();
    if (!image.undefined.empty()) {
      inputs[0].module = assembly::read_module(target_, module.source.file, module.source.text);
      toolchain::add_needed(library_members(), target_, inputs);
      image = link();
    }
    return images_[{&module, driver}] = std::move(image);
  }

  /// Those of the job's libraries, and then of the helpers that come with the target's compiler.
  std::vector<const elf::Object*> library_members() {
    if (libraries_.empty()) {
      for (const std::string& library : unit_.libraries)
        libraries_.push_back(elf::read_file(fs::proximate(job_folder_ / library)));
      Command question = target_.tools.compiler;
      if (!question.empty() && find_program(question[0])) {
        question.insert(question.end(), target_.tools.flags.begin(), target_.tools.flags.end());
        question.emplace_back("-print-libgcc-file-name");
        const std::string helpers(trim(run_program(question).output));
        if (fs::is_regular_file(helpers)) libraries_.push_back(elf::read_file(helpers));
      }
    }
    std::vector<const elf::Object*> members;
    for (const elf::File& library : libraries_) {
      for (const elf::Object& object : library.objects) {
        const bool fits = object.address_bits == target_.isa->word && object.big_endian == target_.isa->big_endian &&
                          object.machine == target_.isa->elf.machine;
        if (fits) members.push_back(&object);
      }
    }
    return members;
  }

  const Unit& unit_;
  const fs::path& job_folder_;
  const isa::Target target_;
  const sim::Model model_;
  const toolchain::Build build_;
  const toolchain::Restrictions restrictions_;
  store::Result& result_;
  elf::File object_;
  toolchain::Input input_;
  std::unique_ptr<toolchain::Audit> audit_;
  std::map<std::string, analysis::Contract> contracts_;
  std::string new_assembly_;
  std::vector<elf::File> libraries_;
  std::map<std::pair<const assembly::Module*, std::string>, linker::Image> images_;
};

}  // namespace

store::Result work_on(const Unit& unit, const std::string& recipe, const fs::path& job_folder,
                      const std::function<void(const store::Result&)>& tell) {
  store::Result result{.stamp = {.recipe = recipe}, .effort = unit.options.effort};
  Work work(unit, job_folder, result);
  // Each file is digested as soon as it is known, so one that changes during the work makes the result stale.
  Keys keys(job_folder);
  const ReadLog log;
  const auto stamp = [&] {
    std::vector<std::string>& files = result.stamp.files;
    for (const fs::path& file : log.files) {
      if (!file.string().starts_with(fs::temp_directory_path().string() + '/')) files.push_back(file);
    }
    std::ranges::sort(files);
    files.erase(std::ranges::unique(files).begin(), files.end());
    result.stamp.key = keys.of_result(unit, result.stamp);
  };
  try {
    work.find_headers();
    stamp();
    tell(result);
    work.read();
    stamp();
    tell(result);
    work.optimize();
    work.run_benchmarks();
  } catch (const InputError& error) {
    result.status = store::Result::Status::Failed;
    result.message = error.what();
    result.functions.clear();
  }
  stamp();
  return result;
}

Examined examine(const Unit& unit) {
  Examined examined{.result = {.name = unit.name, .effort = unit.options.effort}};
  const fs::path anywhere;
  Work work(unit, anywhere, examined.result);
  work.read();
  work.optimize();
  examined.old_assembly = work.old_assembly();
  examined.new_assembly = work.new_assembly();
  return examined;
}

void serve(const fs::path& scratch, const std::string& recipe) {
  const Unit unit = unpack(read_bytes(scratch / kUnitFile));
  // Whoever removes the folder then removes all that this process and its compiler leave behind.
  setenv("TMPDIR", scratch.c_str(), 1);
  std::thread([scratch] {
    for (char byte = 0; ::read(STDIN_FILENO, &byte, 1) != 0;) continue;
    std::error_code ignored;
    fs::remove_all(scratch, ignored);
    kill(-getpid(), SIGKILL);
  }).detach();
  const fs::path job_folder = fs::current_path();
  fs::current_path(unit.folder);
  const auto tell = [](const store::Result& result) { std::cout << encode(result) << '\n' << std::flush; };
  tell(work_on(unit, recipe, job_folder, tell));
}

}  // namespace whittle::batch

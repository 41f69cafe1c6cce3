// whittle isa

#include <ostream>
#include <set>

#include "cli/job.hpp"
#include "isa/check.hpp"
#include "report/machines.hpp"
#include "support/text.hpp"

namespace whittle::cli {
namespace {

using Words = Arguments::Words;

ExitStatus show(const Arguments& arguments, const Console& console) {
  Words names = arguments.inputs;
  if (!arguments.target.empty()) names.insert(names.begin(), arguments.target);
  if (names.empty()) fail("name a target; 'whittle isa list' shows them");
  std::ranges::transform(names.begin() + 1, names.end(), names.begin() + 1, lower);
  console.out << report::target_text(isa::Catalog(arguments.specs).target(names[0], arguments.core),
                                     {names.begin() + 1, names.end()});
  return kDone;
}

/// Checks instruction sets, targets and cores, and gathers their faults.
class Checker {
 public:
  Checker(const isa::Catalog& catalog, const Console& console) : catalog_(catalog), console_(console) {}

  void whole_isa(const std::string& name) {
    Words found;
    for (const auto& isa : catalog_.whole_isa(name)) std::ranges::copy(isa::check(*isa), std::back_inserter(found));
    note("instruction set " + name, found);
  }

  void target(const std::string& name, const std::string& core) {
    const isa::Target target = catalog_.target(name, core);
    const isa::Catalog::Summary summary = catalog_.summary(name);
    // Targets often differ in nothing that bears on their instructions.
    const auto [known, is_new] = by_isa_.try_emplace({summary.isa, summary.extensions, summary.is_big_endian});
    for (const isa::Isa* isa : target.isas()) {
      if (is_new) std::ranges::copy(isa::check(*isa), std::back_inserter(known->second));
    }
    cores_.push_back(target.core.name);
    note(name, known->second.empty() ? isa::check_timings(target) : known->second);
  }

  /// A core that no target has named must time all the instructions of some target.
  void core(const std::string& core) {
    if (contains(cores_, core)) return;
    std::optional<Words> fewest;
    for (const std::string& name : catalog_.targets()) {
      if ((fewest && fewest->empty()) || catalog_.summary(name).isa != catalog_.isa_of_core(core)) continue;
      Words found = isa::check_timings(catalog_.target(name, core));
      if (!fewest || found.size() < fewest->size()) fewest = std::move(found);
    }
    note(core, fewest.value_or(Words{located(catalog_.core(core).where, "no target has this instruction set")}));
  }

  Words faults;

 private:
  void note(const std::string& subject, const Words& found) {
    if (found.empty()) console_.out << subject << ": no faults\n";
    // Targets that share a fault show it by different examples.
    const auto without_examples = [](const std::string& fault) {
      return std::regex_replace(fault, std::regex("'.*'"), "");
    };
    for (const std::string& fault : found) {
      if (seen_.insert(without_examples(fault)).second) faults.push_back(fault);
    }
  }

  const isa::Catalog& catalog_;
  const Console& console_;
  std::map<std::tuple<std::string, Words, bool>, Words> by_isa_;
  Words cores_;
  std::set<std::string> seen_;
};

/// The user's targets; or else the built-in ones that the user's files bear on.
Words targets_to_check(const isa::Catalog& catalog) {
  if (!catalog.user_targets().empty()) return catalog.user_targets();
  Words targets = catalog.targets();
  std::erase_if(targets, [&](const std::string& name) {
    const isa::Catalog::Summary summary = catalog.summary(name);
    return !contains(catalog.user_isas(), summary.isa) && !contains(catalog.user_cores(), summary.core);
  });
  return targets;
}

ExitStatus check(const Arguments& arguments, const Console& console) {
  Words files = arguments.specs;
  Words targets;
  for (const std::string& name : arguments.inputs)
    (name.ends_with(".isa") || name.ends_with(".toml") ? files : targets).push_back(name);
  if (!arguments.target.empty()) targets.push_back(arguments.target);
  const isa::Catalog catalog(files);
  Checker checker(catalog, console);
  Words cores;
  if (targets.empty()) {
    for (const std::string& name : catalog.user_isas()) checker.whole_isa(name);
    targets = files.empty() ? catalog.targets() : targets_to_check(catalog);
    cores = files.empty() ? catalog.cores() : catalog.user_cores();
  }
  for (const std::string& name : targets) checker.target(name, arguments.core);
  for (const std::string& name : cores) checker.core(name);
  for (const std::string& fault : checker.faults) console.errors << "whittle: " << fault << '\n';
  return checker.faults.empty() ? kDone : kBadInput;
}

}  // namespace

ExitStatus inspect(const Arguments& arguments, const Console& console) {
  if (arguments.verb == Arguments::Verb::IsaShow) return show(arguments, console);
  if (arguments.verb == Arguments::Verb::IsaCheck) return check(arguments, console);
  console.out << report::catalog_text(isa::Catalog(arguments.specs));
  return kDone;
}

}  // namespace whittle::cli

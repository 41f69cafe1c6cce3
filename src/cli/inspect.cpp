// whittle isa

#include <ostream>

#include "cli/job.hpp"
#include "isa/check.hpp"
#include "report/answers.hpp"
#include "support/text.hpp"

namespace whittle::cli {
namespace {

ExitStatus show(const Arguments& arguments, const Console& console) {
  Arguments::Words names = arguments.inputs;
  if (!arguments.target.empty()) names.insert(names.begin(), arguments.target);
  if (names.empty()) fail("name a target; 'whittle isa list' shows them");
  std::ranges::transform(names.begin() + 1, names.end(), names.begin() + 1, lower);
  console.out << report::target_text(isa::Catalog(arguments.specs).target(names[0], arguments.core),
                                     {names.begin() + 1, names.end()});
  return kDone;
}

ExitStatus check(const Arguments& arguments, const Console& console) {
  Arguments::Words files = arguments.specs;
  Arguments::Words targets;
  for (const std::string& name : arguments.inputs)
    (name.ends_with(".isa") || name.ends_with(".toml") ? files : targets).push_back(name);
  if (!arguments.target.empty()) targets.push_back(arguments.target);
  const isa::Catalog catalog(files);
  const bool checks_all = targets.empty();

  std::vector<std::string> faults;
  const auto note = [&](const std::string& subject, const std::vector<std::string>& found) {
    if (found.empty()) console.out << subject << ": no faults\n";
    std::ranges::copy_if(found, std::back_inserter(faults),
                         [&](const std::string& fault) { return !contains(faults, fault); });
  };
  for (const std::string& name : checks_all ? catalog.user_isas() : Arguments::Words()) {
    for (const auto& isa : catalog.whole_isa(name)) note(name, isa::check(*isa));
  }
  if (checks_all) targets = catalog.user_targets().empty() ? catalog.targets() : catalog.user_targets();
  for (const std::string& name : targets) {
    const isa::Target target = catalog.target(name, arguments.core);
    std::vector<std::string> found = isa::check(*target.isa);
    for (const std::string& core : catalog.cores()) {
      // A user's instructions need timings only on the core that their target names.
      const bool applies =
          core == target.core.name || (files.empty() && catalog.isa_of_core(core) == target.isa->spec.name);
      if (applies) std::ranges::copy(isa::check(*target.isa, catalog.core(core)), std::back_inserter(found));
    }
    note(name, found);
  }
  for (const std::string& fault : faults) console.errors << "whittle: " << fault << '\n';
  return faults.empty() ? kDone : kBadInput;
}

}  // namespace

ExitStatus inspect(const Arguments& arguments, const Console& console) {
  if (arguments.verb == Arguments::Verb::IsaShow) return show(arguments, console);
  if (arguments.verb == Arguments::Verb::IsaCheck) return check(arguments, console);
  console.out << report::catalog_text(isa::Catalog(arguments.specs));
  return kDone;
}

}  // namespace whittle::cli

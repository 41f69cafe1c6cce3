#include "report/study.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <set>

#include "report/wording.hpp"

namespace whittle::report {
namespace {

using Standing = store::Function::Status;

bool was_run(const store::Code& code) { return code.measured.calls > 0; }

bool ran_alike(const store::Code& a, const store::Code& b) {
  return was_run(a) && was_run(b) && a.measured.data == b.measured.data && a.measured.results == b.measured.results;
}

/// Whether the modelled cost of another compiler's code can be compared with that of `entry`. The model leaves callees
/// out, and gives every loop the same iteration count, however far it was unrolled.
bool is_comparable(const Entry& entry, const store::Code& other) {
  const store::Code& own = entry.function->original;
  if (entry.is_measured || (was_run(own) && was_run(other) && !ran_alike(own, other))) return ran_alike(own, other);
  return own.callees == other.callees && (entry.result->name.goal != "speed" || (!own.has_loop && !other.has_loop));
}

/// The model chose each rewrite for speed. One that takes more cycles on its benchmark's data is no better version.
store::Contents without_slower_rewrites(store::Contents contents) {
  for (store::Result& result : contents.results) {
    for (store::Function& function : result.functions) {
      const double before = function.original.measured.cycles;
      const double after = function.best.measured.cycles;
      if (result.name.goal != "speed" || !ran_alike(function.original, function.best) || after <= before) continue;
      function.status = Standing::Unchanged;
      function.reason = fmt::format("its rewrite measures slower: {} cycles against {}", figure(after), figure(before));
      function.best = {};
      function.proved_by.clear();
      function.gains_data_timing = function.gain_unconfirmed = false;
    }
  }
  return contents;
}

template <typename Key>
size_t number_of(std::map<Key, size_t>& numbers, const Key& key) {
  return numbers.try_emplace(key, numbers.size()).first->second;
}

}  // namespace

double cost_by(std::string_view goal, const store::Code& code, bool as_measured) {
  if (goal == "speed") return as_measured ? code.measured.cycles : code.cycles;
  return goal == "size" ? code.size() : code.instructions;
}

std::string_view unit_of(std::string_view goal) {
  if (goal == "speed") return "cycles";
  return goal == "size" ? "bytes" : "instructions";
}

Study::Study(store::Contents from) : contents(without_slower_rewrites(std::move(from))) {
  gather();
  for (Kernel& kernel : kernels) rank(kernel);
  for (size_t index = 0; index < entries.size(); ++index) find_best(index);
  count_veneers();
  add_up();
}

void Study::gather() {
  std::map<store::Name, std::vector<const store::Result*>> by_setup;
  for (const store::Result& result : contents.results) {
    store::Name name = result.name;
    name.input.clear();
    by_setup[name].push_back(&result);
    const bool is_done = result.status == store::Result::Status::Done;
    if (!result.message.empty())
      problems.push_back({.name = result.name,
                          .kind = std::string(is_done ? "warning" : name_of(result.status)),
                          .message = result.message});
  }
  std::map<std::array<std::string_view, 3>, size_t> numbers;
  for (const auto& [name, results] : by_setup) {
    setups.push_back({.name = name, .compiler_version = results[0]->compiler_version, .units = results.size()});
    for (const store::Result* result : results) {
      setups.back().failed += result->status == store::Result::Status::Done ? 0 : 1;
      for (const store::Function& function : result->functions) {
        const size_t kernel = number_of(numbers, {result->name.input, result->name.target, function.name});
        kernels.resize(numbers.size());
        kernels[kernel].versions.push_back({.entry = entries.size(), .code = &function.original});
        if (function.is_changed())
          kernels[kernel].versions.push_back({.entry = entries.size(), .is_new = true, .code = &function.best});
        entries.push_back({.result = result, .function = &function, .setup = setups.size() - 1, .kernel = kernel});
      }
    }
  }
}

void Study::rank(Kernel& kernel) {
  std::ranges::stable_sort(kernel.versions, {}, [](const Kernel::Version& version) {
    const store::Code& code = *version.code;
    return std::tuple(!was_run(code), code.measured.cycles, code.cycles == 0, code.cycles, code.size(), version.is_new);
  });
  const auto author = [&](const Kernel::Version& version) {
    const store::Name& name = entries[version.entry].result->name;
    return fmt::format("{}{} {}", version.is_new ? "whittle's rewrite of " : "",
                       name.compiler.empty() ? "the original" : name.compiler, name.flags);
  };
  std::map<std::string, const Kernel::Version*> first_on_data;
  for (const Kernel::Version& version : kernel.versions) {
    const Entry& entry = entries[version.entry];
    const store::Measurement& measured = version.code->measured;
    const auto complain = [&](std::string kind, std::string message) {
      problems.push_back({.name = entry.result->name,
                          .function = entry.function->name,
                          .kind = std::move(kind),
                          .message = std::move(message)});
    };
    if (was_run(*version.code)) {
      const Kernel::Version& first = *first_on_data.try_emplace(measured.data, &version).first->second;
      if (ran_alike(*first.code, *version.code)) continue;
      kernel.results_differ = true;
      complain("results differ",
               fmt::format("on the same data, {} gives other results than {}", author(version), author(first)));
    } else if (version.is_new && was_run(entry.function->original)) {
      kernel.results_differ = true;
      complain("results differ",
               fmt::format("{} does not run as the original does: {}", author(version), measured.trouble));
    } else if (!version.is_new && !measured.trouble.empty()) {
      complain("not run", measured.trouble);
    }
  }
}

void Study::find_best(size_t index) {
  Entry& entry = entries[index];
  const std::string& goal = entry.result->name.goal;
  const store::Function& function = *entry.function;
  entry.is_measured = goal == "speed" && was_run(function.original) &&
                      (!function.is_changed() || ran_alike(function.original, function.best));
  entry.best = entry.cost = cost_by(goal, function.original, entry.is_measured);
  entry.improved = function.is_changed() ? cost_by(goal, function.best, entry.is_measured) : entry.cost;
  entry.best_entry = index;
  const auto consider = [&](const Kernel::Version& version) {
    const double cost = cost_by(goal, *version.code, entry.is_measured);
    if (cost <= 0 || cost >= entry.best) return;
    entry.best = cost;
    entry.best_entry = version.entry;
    entry.best_is_new = version.is_new;
  };
  // Of equals, the one that is proved against it comes first.
  if (function.is_changed()) consider({.entry = index, .is_new = true, .code = &function.best});
  for (const Kernel::Version& version : kernels[entry.kernel].versions) {
    if (is_comparable(entry, *version.code)) consider(version);
  }
}

/// A linker puts a veneer into each direct call that cannot switch to its callee's state. The callee may be in any
/// file.
void Study::count_veneers() {
  std::map<std::array<std::string_view, 2>, std::vector<const Entry*>> definitions;
  for (const Entry& entry : entries) definitions[{entry.result->name.target, entry.function->name}].push_back(&entry);
  for (Entry& entry : entries) {
    const auto nearness = [&](const Entry* other) {
      return std::pair(other->result == entry.result, other->setup == entry.setup);
    };
    if (entry.function->is_veneer) continue;
    for (const std::string& name : entry.function->original.plain_calls) {
      const auto found = definitions.find({entry.result->name.target, name});
      if (found == definitions.end()) continue;
      const Entry& callee = **std::ranges::max_element(found->second, {}, nearness);
      // Two sets of flags may choose two states, but they are never linked together.
      const bool is_linkable =
          callee.setup == entry.setup || callee.result->name.compiler.empty() || entry.result->name.compiler.empty();
      entry.veneers +=
          is_linkable && (callee.function->is_veneer || callee.function->state != entry.function->state) ? 1 : 0;
    }
  }
}

void Study::add_up() {
  std::vector<double> counted(setups.size());
  for (const Entry& entry : entries) {
    Setup& setup = setups[entry.setup];
    const store::Function& function = *entry.function;
    ++setup.functions;
    setup.changed += function.is_changed() ? 1 : 0;
    setup.skipped += function.status == Standing::Skipped ? 1 : 0;
    setup.benchmarked += was_run(function.original) ? 1 : 0;
    setup.slots += function.original.slots;
    setup.empty_slots += function.original.empty_slots;
    setup.empty_slots_after += (function.is_changed() ? function.best : function.original).empty_slots;
    setup.veneers += entry.veneers;
    if (entry.best <= 0 || entry.improved <= 0) continue;
    ++counted[entry.setup];
    setup.at_best += entry.cost == entry.best ? 1 : 0;
    setup.cost += entry.cost;
    setup.best += entry.best;
    setup.gap += std::log(entry.cost / entry.best);
    setup.saving += std::log(entry.improved / entry.cost);
  }
  for (size_t i = 0; i < setups.size(); ++i) {
    setups[i].gap = std::expm1(setups[i].gap / std::max(1.0, counted[i]));
    setups[i].saving = 1 - std::exp(setups[i].saving / std::max(1.0, counted[i]));
  }
}

bool Study::has_differing_results() const { return std::ranges::any_of(kernels, &Kernel::results_differ); }

std::vector<std::string> Study::whittles() const {
  std::set<std::string> all;
  for (const store::Result& result : contents.results) all.insert(result.whittle);
  return {all.begin(), all.end()};
}

std::vector<int64_t> Study::efforts() const {
  std::set<int64_t> all;
  for (const store::Result& result : contents.results) all.insert(result.effort);
  return {all.begin(), all.end()};
}

}  // namespace whittle::report

#include "report/quality_json.hpp"

#include "report/excerpts.hpp"
#include "support/text.hpp"

namespace whittle::report {
namespace {

using Tree = nlohmann::ordered_json;

Tree tree_of(const store::Name& name, const Tree& more = Tree::object()) {
  Tree tree = {{"target", name.target}, {"compiler", name.compiler}, {"flags", name.flags}, {"goal", name.goal}};
  if (!name.input.empty()) tree["input"] = name.input;
  tree.update(more);
  return tree;
}

Tree text_or_null(const std::string& text) { return text.empty() ? Tree() : Tree(text); }

Tree tree_of(const Setup& setup) {
  return tree_of(setup.name, {{"compiler_version", setup.compiler_version},
                              {"units", setup.units},
                              {"failed", setup.failed},
                              {"functions", setup.functions},
                              {"changed", setup.changed},
                              {"skipped", setup.skipped},
                              {"benchmarked", setup.benchmarked},
                              {"at_best", setup.at_best},
                              {"gap", setup.has_score() ? Tree(setup.gap) : Tree()},
                              {"saving", setup.has_score() ? Tree(setup.saving) : Tree()},
                              {"cost", setup.cost},
                              {"best_cost", setup.best},
                              {"slots", setup.slots},
                              {"empty_slots", setup.empty_slots},
                              {"empty_slots_after", setup.empty_slots_after},
                              {"veneers", setup.veneers}});
}

Tree tree_of(const Miss& miss) {
  Tree cases = Tree::array();
  for (const Miss::Case& one : miss.cases)
    cases.push_back({{"function", one.entry}, {"cost", one.cost}, {"got", one.got()}, {"wanted", one.wanted()}});
  return {{"title", miss.title},
          {"pass", text_or_null(miss.cause.pass)},
          {"pattern", text_or_null(miss.cause.pattern)},
          {"folder", text_or_null(miss.folder)},
          {"compiler", miss.compiler},
          {"goal", miss.goal},
          {"cost", miss.cost},
          {"cases", cases}};
}

Tree tree_of(const Comparison& comparison) {
  Tree pairs = Tree::array();
  for (const Comparison::Pair& pair : comparison.pairs) {
    const auto side = [](const Setup* setup) {
      return setup == nullptr ? Tree() : tree_of(setup->name, {{"compiler_version", setup->compiler_version}});
    };
    pairs.push_back({{"before", side(pair.before)},
                     {"after", side(pair.after)},
                     {"growth", pair.growth},
                     {"compared", pair.common},
                     {"won", pair.won},
                     {"lost", pair.lost},
                     {"came", pair.came},
                     {"went", pair.went}});
  }
  Tree changes = Tree::array();
  for (const Comparison::Change& change : comparison.changes) {
    changes.push_back(
        tree_of(change.entry().result->name, {{"function", change.entry().function->name},
                                              {"change", change.kind()},
                                              {"old_cost", change.before == nullptr ? Tree() : Tree(change.old_cost)},
                                              {"new_cost", change.after == nullptr ? Tree() : Tree(change.new_cost)}}));
  }
  return {{"passes", comparison.breaches.empty()},
          {"breaches", comparison.breaches},
          {"warnings", comparison.warnings},
          {"setups", pairs},
          {"changes", changes}};
}

Tree tree_of(const store::Code& code) {
  Tree lines = Tree::array();
  Tree stalls = Tree::array();
  for (const store::Line& line : code.lines) {
    if (!line.note.empty()) stalls.push_back({{"line", lines.size()}, {"cycles", line.cycles}, {"note", line.note}});
    lines.push_back(line.text);
  }
  const store::Measurement& run = code.measured;
  const Tree measured = {{"cycles", run.cycles},
                         {"veneer_cycles", run.veneer_cycles},
                         {"calls", run.calls},
                         {"data", run.data},
                         {"results", run.results}};
  return {{"code", lines},
          {"literals", code.literals},
          {"notes", stalls},
          {"cycles", code.cycles > 0 ? Tree(code.cycles) : Tree()},
          {"worst_cycles", code.worst_cycles > 0 ? Tree(code.worst_cycles) : Tree()},
          {"bytes", code.size()},
          {"data_bytes", code.data_bytes},
          {"instructions", code.instructions},
          {"empty_slots", code.empty_slots},
          {"measured", run.calls > 0 ? measured : Tree()}};
}

Tree tree_of(const Entry& entry, const Excerpts& source) {
  const store::Function& function = *entry.function;
  Tree exhausted = Tree::array();
  for (const store::Exhausted& space : function.exhausted) {
    exhausted.push_back({{"length", space.length},
                         {"lower_bound", space.lower_bound},
                         {"instructions", space.instructions},
                         {"constants", space.constants},
                         {"all_small_immediates", space.all_small_immediates}});
  }
  return tree_of(
      entry.result->name,
      {{"name", function.name},
       {"command", text_or_null(entry.result->command)},
       {"source", text_or_null(std::string(source.definition_of(function.name)))},
       {"status", name_of(function.status)},
       {"reason", text_or_null(function.reason)},
       {"original", tree_of(function.original)},
       {"best", function.is_changed() ? tree_of(function.best) : Tree()},
       {"proved_by", text_or_null(function.proved_by)},
       {"exhausted", exhausted},
       {"cut_short", function.cut_short},
       {"gains_data_timing", function.gains_data_timing},
       {"gain_unconfirmed", function.gain_unconfirmed},
       {"veneers", entry.veneers},
       {"cost", entry.cost},
       {"cost_is_measured", entry.is_measured},
       {"best_known", {{"cost", entry.best}, {"function", entry.best_entry}, {"rewritten", entry.best_is_new}}}});
}

Tree rankings_of(const Study& study) {
  Tree rankings = Tree::array();
  for (const Kernel& kernel : study.kernels) {
    Tree places = Tree::array();
    for (const auto& [entry, is_new, code] : kernel.versions) {
      if (code->measured.calls > 0)
        places.push_back({{"function", entry}, {"rewritten", is_new}, {"cycles", code->measured.cycles}});
    }
    if (places.empty()) continue;
    const Entry& any = study.entries[kernel.versions[0].entry];
    rankings.push_back({{"name", any.function->name},
                        {"input", any.result->name.input},
                        {"target", any.result->name.target},
                        {"results_equal", !kernel.results_differ},
                        {"ranking", places}});
  }
  return rankings;
}

template <typename Range>
Tree trees_of(const Range& range) {
  Tree trees = Tree::array();
  for (const auto& item : range) trees.push_back(tree_of(item));
  return trees;
}

}  // namespace

nlohmann::ordered_json overview_of(const Quality& quality) {
  const Study& study = quality.study;
  Tree problems = Tree::array();
  for (const Problem& problem : study.problems)
    problems.push_back(
        tree_of(problem.name, {{"function", problem.function}, {"kind", problem.kind}, {"message", problem.message}}));
  return {{"format", 1},
          {"whittle", study.whittles()},
          {"effort", study.efforts()},
          {"setups", trees_of(study.setups)},
          {"misses", trees_of(quality.misses)},
          {"problems", problems},
          {"pending", trees_of(study.contents.pending)},
          {"against", quality.against ? tree_of(*quality.against) : Tree()}};
}

std::string quality_json(const Quality& quality) {
  Tree root = overview_of(quality);
  root["benchmarks"] = rankings_of(quality.study);
  Tree& functions = root["functions"] = Tree::array();
  std::map<const store::Result*, Excerpts> sources;
  for (const Entry& entry : quality.study.entries)
    functions.push_back(tree_of(entry, sources.try_emplace(entry.result, entry.result->source).first->second));
  return root.dump(1, ' ', false, Tree::error_handler_t::replace) + '\n';
}

}  // namespace whittle::report

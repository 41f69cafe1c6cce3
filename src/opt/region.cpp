#include "opt/region.hpp"

#include <ranges>
#include <set>

#include "isa/syntax.hpp"
#include "support/text.hpp"
#include "term/tape.hpp"
#include "term/walk.hpp"

namespace whittle::opt {
namespace {

using ValueId = Graph::ValueId;
using term::Op;

constexpr size_t kMostInputs = 6;
constexpr size_t kMostOutputs = 4;
constexpr size_t kMostSliceInputs = 4;
constexpr size_t kMostSliceOutputs = 2;
constexpr size_t kLargestSlice = 7;

/// A register that is wired to a constant is an input for free.
void add_wired_inputs(Region& region) {
  const Graph& graph = region.stretch.graph;
  for (ValueId value = 0; graph.is_entry(value); ++value) {
    if (graph.is_wired(value)) region.inputs.push_back({.id = value, .term = graph.values[value].term});
  }
}

/// A variable that stands for `known`, with the high bits that are known of it.
Term stand_in(const Term& known, size_t index) {
  if (known.is_const()) return known;
  const std::string name = fmt::format("@input{}", index);
  if (known.is(Op::SExt)) return term::sext(term::variable(name, known[0].width()), known.width());
  return term::zext(term::variable(name, static_cast<unsigned>(std::bit_width(known.facts().max))), known.width());
}

class Slicer {
 public:
  explicit Slicer(const Stretch& stretch) : stretch_(stretch), graph_(stretch.graph), nodes_(graph_.nodes) {}

  std::vector<Region> run() {
    for (size_t root = nodes_.size(); root-- > 0;) {
      if (!is_free(root)) continue;
      for (const bool takes_shared : {false, true}) grow(root, takes_shared);
    }
    // Small slices are settled in a moment, so they go first.
    std::ranges::stable_sort(regions_, {}, [](const Region& region) { return region.nodes.size(); });
    return std::move(regions_);
  }

 private:
  using Slice = std::set<size_t>;

  bool is_free(size_t node) const {
    const auto is_symbolic = [](const isa::Argument& argument) { return argument.symbolic != nullptr; };
    return !nodes_[node].is_pinned && std::ranges::none_of(nodes_[node].instruction.arguments, is_symbolic);
  }

  bool feeds(size_t from, size_t to) const {
    return std::ranges::any_of(
        nodes_[from].writes, [&](ValueId value) { return value != Graph::kNone && contains(nodes_[to].reads, value); });
  }

  bool is_needed_outside(ValueId value, const Slice& slice) const {
    if (value == Graph::kNone) return false;
    for (size_t node = 0; node < nodes_.size(); ++node) {
      if (!slice.contains(node) && contains(nodes_[node].reads, value)) return true;
    }
    return contains(graph_.exits | std::views::values, value) || (graph_.jump && contains(graph_.jump->reads, value));
  }

  /// Adds, nearest first, the nodes that serve only the slice; or, with `takes_shared`, any that touch it.
  void grow(size_t root, bool takes_shared) {
    Slice slice{root};
    for (bool grew = true; grew && slice.size() <= kLargestSlice;) {
      if (seen_.insert(slice).second) add_region(slice);
      grew = false;
      for (size_t node = nodes_.size(); !grew && node-- > 0;) {
        const bool touches = std::ranges::any_of(
            slice, [&](size_t member) { return feeds(node, member) || (takes_shared && feeds(member, node)); });
        if (slice.contains(node) || !touches || !is_free(node)) continue;
        grew = takes_shared || std::ranges::none_of(nodes_[node].writes,
                                                    [&](ValueId value) { return is_needed_outside(value, slice); });
        if (grew) slice.insert(node);
      }
    }
  }

  void add_region(const Slice& slice) {
    Region region{.stretch = stretch_,
                  .inputs = {},
                  .outputs = {},
                  .counts = term::truth(true),
                  .nodes = {slice.begin(), slice.end()},
                  .forms = {}};
    // The slice is made again on a scratch graph, with variables for what comes into it.
    Graph scratch = graph_;
    std::map<ValueId, ValueId> remade;
    for (const size_t index : slice) {
      const Graph::Node& node = nodes_[index];
      std::vector<ValueId> reads = node.reads;
      for (ValueId& value : reads) {
        if (value == Graph::kNone || graph_.is_wired(value)) continue;
        if (remade.emplace(value, value).second) {
          scratch.values[value].term = stand_in(graph_.values[value].term, region.inputs.size());
          region.inputs.push_back({.id = value, .term = scratch.values[value].term});
        }
        value = remade.at(value);
      }
      const Graph::Node again = scratch.make_node(node.instruction, std::move(reads));
      for (size_t port = 0; port < node.writes.size(); ++port) {
        remade[node.writes[port]] = again.writes[port];
        if (is_needed_outside(node.writes[port], slice))
          region.outputs.push_back({.id = node.writes[port], .term = scratch.values[again.writes[port]].term});
      }
      region.forms.push_back(node.instruction.form);
    }
    const auto is_unsure = [](const Region::Value& output) { return !verify::wavering(output.term).is_zero(); };
    if (region.inputs.size() > kMostSliceInputs || region.outputs.empty() || region.outputs.size() > kMostSliceOutputs)
      return;
    if (std::ranges::any_of(region.outputs, is_unsure)) return;
    add_wired_inputs(region);
    regions_.push_back(std::move(region));
  }

  const Stretch& stretch_;
  const Graph& graph_;
  const std::vector<Graph::Node>& nodes_;
  std::set<Slice> seen_;
  std::vector<Region> regions_;
};

std::vector<Term> terms_of(const std::vector<Region::Value>& values) {
  std::vector<Term> terms;
  terms.reserve(values.size());
  for (const Region::Value& value : values) terms.push_back(value.term);
  return terms;
}

std::vector<search::Word> constants_in(const std::vector<Term>& terms) {
  std::vector<search::Word> found;
  for (const Term& part : term::subterms(terms)) {
    const bool is_telling = (part.is_const() && part.width() > 1) || (part.is(Op::Extract) && part.value() > 0);
    if (const auto value = static_cast<search::Word>(part.value()); is_telling && value != 0 && !contains(found, value))
      found.push_back(value);
  }
  return found;
}

}  // namespace

std::optional<Region> whole_region(const code::Function& function, const code::Contract& contract,
                                   const verify::Behaviour& behaviour) {
  const isa::Target& target = *contract.target;
  if (!behaviour.only_returns || !behaviour.touches.empty()) return std::nullopt;
  Region region{
      .stretch = {.first = 0, .last = function.steps.size(), .graph = Graph(target, contract.entry, contract.reserved)},
      .inputs = {},
      .outputs = {},
      .counts = ~behaviour.fault,
      .nodes = {},
      .forms = {}};
  Graph& graph = region.stretch.graph;
  graph.append(std::array{code::Step(isa::parse_one(*target.isa, target.abi.return_text), 0)});
  graph.keep(contract.at_return);
  for (auto& [reg, value] : graph.exits) {
    const auto seen = behaviour.observations.find(target.isa->registers[reg].name);
    if (seen == behaviour.observations.end()) return std::nullopt;
    const Term& result = seen->second.value;
    if (result == contract.entry[reg]) continue;
    value = graph.values.size();
    graph.values.push_back({.term = result, .file = target.isa->registers[reg].file});
    region.outputs.push_back({.id = value, .term = result});
  }
  std::vector<Term> variables = term::variables(terms_of(region.outputs));
  std::erase_if(variables, verify::is_unpredictable);
  for (size_t reg = 0; reg < contract.entry.size(); ++reg) {
    const std::vector<Term> own = term::variables(contract.entry[reg]);
    if (!own.empty() && std::erase(variables, own[0]) > 0)
      region.inputs.push_back({.id = reg, .term = contract.entry[reg]});
  }
  if (!variables.empty() || region.inputs.size() > kMostInputs || region.outputs.size() > kMostOutputs)
    return std::nullopt;
  add_wired_inputs(region);
  for (const code::Step& step : function.steps) region.forms.push_back(step.instruction.form);
  return region;
}

std::vector<Region> slices_of(const Stretch& stretch) { return Slicer(stretch).run(); }

search::Problem problem_of(const Region& region, bool hints) {
  const Graph& graph = region.stretch.graph;
  search::Problem problem;
  std::vector<Term> variables;
  std::vector<Term> wanted = terms_of(region.inputs);
  Term counts = region.counts;
  for (const auto& [id, value] : region.inputs) {
    problem.inputs.push_back({.kind = graph.values[id].file, .width = value.width(), .is_constant = value.is_const()});
    variables.push_back(value.is_const() ? term::variable("@unused", value.width()) : term::variables(value)[0]);
  }
  for (const auto& [id, value] : region.outputs) {
    problem.outputs.push_back({.kind = graph.values[id].file, .width = value.width()});
    wanted.push_back(value);
    counts = counts & term::eq(verify::wavering(value), 0);
  }
  wanted.push_back(counts);
  problem.sample = [variables,
                    evaluate = term::Evaluator(variables, wanted)](const std::vector<search::Word>& inputs) mutable {
    std::vector<Bits> values(inputs.size());
    for (size_t i = 0; i < inputs.size(); ++i) values[i] = inputs[i] & term::ones(variables[i].width());
    const std::vector<Bits> results = evaluate(values);
    const auto middle = results.begin() + std::ssize(inputs);
    return results.back() == 0 ? std::nullopt
                               : std::optional(search::Example{.inputs = {results.begin(), middle},
                                                               .outputs = {middle, results.end() - 1}});
  };
  if (hints) {
    problem.hints = constants_in(terms_of(region.outputs));
    problem.favourites = region.forms;
  }
  return problem;
}

std::pair<Graph, Term> splice(const Region& region, const search::Candidate& candidate) {
  Graph graph = region.stretch.graph;
  std::vector<ValueId> values;
  for (const auto& [id, value] : region.inputs) {
    values.push_back(id);
    graph.values[id].term = value;
  }
  std::vector<Graph::Node> added;
  for (const auto& [variant, inputs] : candidate.steps) {
    const search::Operation& operation = *variant.operation;
    std::vector<ValueId> reads(operation.form->meaning().ports.size(), Graph::kNone);
    for (size_t i = 0; i < inputs.size(); ++i) reads[operation.inputs[i].port] = values[inputs[i]];
    added.push_back(graph.make_node({.form = operation.form, .arguments = variant.arguments}, std::move(reads)));
    for (const search::Operation::Place& output : operation.outputs) values.push_back(added.back().writes[output.port]);
  }
  Term differs = term::truth(false);
  for (size_t i = 0; i < region.outputs.size(); ++i) {
    const auto& [id, wanted] = region.outputs[i];
    const ValueId made = values[candidate.results[i]];
    differs = differs | (term::eq(verify::wavering(wanted), 0) & ~term::eq(wanted, graph.values[made].term));
    if (!graph.values[made].was_in) graph.values[made].was_in = graph.values[id].was_in;
    graph.replace_uses(id, made);
  }
  const auto at = [&](size_t index) { return graph.nodes.begin() + static_cast<ptrdiff_t>(index); };
  graph.nodes.insert(at(region.nodes.empty() ? 0 : region.nodes.back() + 1), added.begin(), added.end());
  for (const size_t index : std::views::reverse(region.nodes)) graph.nodes.erase(at(index));
  return {std::move(graph), region.counts & differs};
}

}  // namespace whittle::opt

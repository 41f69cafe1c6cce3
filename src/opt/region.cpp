#include "opt/region.hpp"

#include <ranges>
#include <set>

#include "code/flow.hpp"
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

std::vector<Term> terms_of(const std::vector<Region::Value>& values) {
  std::vector<Term> terms;
  terms.reserve(values.size());
  for (const Region::Value& value : values) terms.push_back(value.term);
  return terms;
}

/// The search has no floats, no values wider than its lanes, and flags only between its own steps.
bool is_searchable(const Region& region) {
  const Graph& graph = region.stretch.graph;
  const auto fits = [&](const Region::Value& value) {
    return value.term.width() <= lanes::kLaneBits && !graph.isa->flags[graph.values[value.id].file];
  };
  const auto is_floating = [](const Term& part) { return term::is_floating(part.op()); };
  return std::ranges::all_of(region.inputs, fits) && std::ranges::all_of(region.outputs, fits) &&
         std::ranges::none_of(term::subterms(terms_of(region.outputs)), is_floating);
}

/// Machines may have several ways to return that differ in the state that they enter, so a function's own is best.
code::Step return_of(const code::Function& function, const isa::Abi& abi) {
  for (const code::Step& step : function.steps) {
    const isa::Effect& effect = *step.effect;
    if (step.never_passes() && effect.writes.empty() && code::is_made_from_link(effect.target, abi, *function.isa))
      return step;
  }
  return {isa::parse_one(*function.isa, abi.return_text), 0};
}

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
    return !nodes_[node].is_pinned && (!nodes_[node].instruction.has_symbol() || graph_.is_constant(nodes_[node]));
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
                  .old_code = {}};
    // The slice is made again on a scratch graph, with variables for what comes into it.
    Graph scratch = graph_;
    std::map<ValueId, ValueId> remade;
    for (const size_t index : slice) {
      const Graph::Node& node = nodes_[index];
      std::vector<ValueId> reads = node.reads;
      for (ValueId& value : reads) {
        if (value == Graph::kNone || graph_.is_wired(value) || node.instruction.has_symbol()) continue;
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
      region.old_code.push_back(node.instruction);
    }
    const std::vector<Term> needed = term::variables(terms_of(region.outputs));
    std::erase_if(region.inputs, [&](const Region::Value& input) {
      return input.term.is_const() ? graph_.isa->flags[graph_.values[input.id].file]
                                   : !contains(needed, term::variables(input.term)[0]);
    });
    const auto is_unsure = [](const Region::Value& output) { return !verify::wavering(output.term).is_zero(); };
    if (region.inputs.size() > kMostSliceInputs || region.outputs.empty() || region.outputs.size() > kMostSliceOutputs)
      return;
    if (std::ranges::any_of(region.outputs, is_unsure) || !is_searchable(region)) return;
    add_wired_inputs(region);
    regions_.push_back(std::move(region));
  }

  const Stretch& stretch_;
  const Graph& graph_;
  const std::vector<Graph::Node>& nodes_;
  std::set<Slice> seen_;
  std::vector<Region> regions_;
};

/// The immediates of the old code first, and then the constants of what it computes.
std::vector<search::Word> constants_in(const Region& region) {
  std::vector<search::Word> found;
  const auto add = [&](Bits value) {
    if (value != 0 && !contains(found, static_cast<search::Word>(value)))
      found.push_back(static_cast<search::Word>(value));
  };
  for (const isa::Instruction& instruction : region.old_code) {
    for (size_t i = 0; i < instruction.arguments.size() && instruction.form->meaning().actions.accesses.empty(); ++i) {
      const isa::Operand& operand = instruction.form->operands[i];
      const Bits value = instruction.arguments[i].value;
      if (operand.kind == isa::Operand::Kind::Signed) add(static_cast<Bits>(term::as_signed(value, operand.width)));
      if (operand.kind == isa::Operand::Kind::Unsigned || operand.kind == isa::Operand::Kind::Either) add(value);
    }
  }
  for (const Term& part : term::subterms(terms_of(region.outputs))) {
    if ((part.is_const() && part.width() > 1) || part.is(Op::Extract)) add(part.value());
  }
  return found;
}

}  // namespace

std::optional<Region> whole_region(const code::Function& function, const code::Contract& contract,
                                   const verify::Behaviour& behaviour) {
  const isa::Target& target = *contract.target;
  if (!behaviour.only_returns || !behaviour.touches.empty()) return std::nullopt;
  // What opens a register window stays.
  const size_t first = function.steps[0].effect->rotation && !function.steps[0].effect->target ? 1 : 0;
  Region region{.stretch = {.first = first,
                            .last = function.steps.size(),
                            .graph = Graph(target.abi, function, contract.entry, contract.reserved)},
                .inputs = {},
                .outputs = {},
                .counts = ~behaviour.fault,
                .nodes = {},
                .old_code = {}};
  Graph& graph = region.stretch.graph;
  graph.append(std::array{return_of(function, target.abi)});
  graph.keep(contract.at_return);
  for (auto& [reg, value] : graph.exits) {
    const auto seen = behaviour.observations.find(target.isa->registers[reg].name);
    if (seen == behaviour.observations.end()) return std::nullopt;
    const Term& result = seen->second.value;
    if (result == contract.entry[reg]) continue;
    value = graph.add_value(result, target.isa->registers[reg].file);
    region.outputs.push_back({.id = value, .term = result});
  }
  std::vector<Term> variables = term::variables(terms_of(region.outputs));
  std::erase_if(variables, verify::is_unpredictable);
  for (size_t reg = 0; reg < contract.entry.size(); ++reg) {
    const std::vector<Term> own = term::variables(contract.entry[reg]);
    if (!own.empty() && std::erase(variables, own[0]) > 0)
      region.inputs.push_back({.id = reg, .term = contract.entry[reg]});
  }
  if (!variables.empty() || region.inputs.size() > kMostInputs || region.outputs.size() > kMostOutputs ||
      !is_searchable(region))
    return std::nullopt;
  add_wired_inputs(region);
  for (const code::Step& step : function.steps) region.old_code.push_back(step.instruction);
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
    problem.hints = constants_in(region);
    for (const isa::Instruction& old : region.old_code)
      problem.favourites.push_back(old.form->unpredicated == nullptr ? old.form : old.form->unpredicated);
  }
  return problem;
}

Term goes_wrong(const Region& region, const search::Candidate& candidate) {
  const std::vector<Term> made = search::outputs_of(candidate, terms_of(region.inputs));
  Term differs = term::truth(false);
  for (size_t i = 0; i < made.size(); ++i) {
    const Term& wanted = region.outputs[i].term;
    differs = differs | (term::eq(verify::wavering(wanted), 0) & ~term::eq(wanted, made[i]));
  }
  return region.counts & differs;
}

}  // namespace whittle::opt

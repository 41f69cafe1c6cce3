#include "mine/corpus.hpp"

#include <filesystem>

#include "isa/syntax.hpp"
#include "opt/phrasebook.hpp"

namespace whittle::mine {
namespace {

/// The function with the work of each delay slot before its jump, where that does the same.
code::Function with_empty_slots(code::Function function) {
  const std::vector<code::Step> steps = std::exchange(function.steps, {});
  std::set<size_t> labelled;
  for (const auto& [label, step] : function.labels) labelled.insert(step);
  std::vector<size_t> index(steps.size() + 1);
  for (size_t i = 0; i < steps.size(); ++i) {
    function.steps.push_back(steps[i]);
    if (i > 0 && steps[i - 1].effect->has_slot && !labelled.contains(i) && !opt::is_idle(steps[i])) {
      const isa::Effect& jump = *steps[i - 1].effect;
      const isa::Effect& slot = *steps[i].effect;
      if (jump.skips_slot.is_zero() &&
          ((slot.written & jump.reads) | ((slot.reads | slot.written) & jump.written)).none()) {
        std::iter_swap(function.steps.end() - 1, function.steps.end() - 2);
        function.steps.emplace_back(isa::parse_one(*function.isa, function.isa->dialect.nop), steps[i].statement);
      }
    }
    index[i + 1] = function.steps.size();
  }
  for (auto& [label, step] : function.labels) step = index[step];
  return function;
}

std::unique_ptr<code::Module> module_of(const isa::Target& target, const store::Code& code, const std::string& name) {
  const isa::Dialect& dialect = target.isa->dialect;
  std::string text;
  if (!dialect.manual_slots.empty()) text += dialect.manual_slots.front() + '\n';
  if (!dialect.legacy_syntax.empty()) text += dialect.legacy_syntax.back() + '\n';
  text += fmt::format(".globl {0}\n{0}:\n", name);
  for (const store::Line& line : code.lines) text += line.text + '\n';
  return code::read_module(target, name, text);
}

/// What comes before the return, if the function is no more than that.
std::optional<Instructions> body_of(const code::Function& whole, const isa::Target& target) {
  const code::Function function = with_empty_slots(whole);
  const code::Flow flow(function, target);
  Instructions body;
  for (const code::Step& step : function.steps) {
    if (step.effect->transfers()) break;
    body.push_back(step.instruction);
  }
  const size_t last = body.size();
  if (last == function.steps.size() || flow[last].transfer != code::Transfer::Return || flow[last].next ||
      function.steps[last].effect->touches_memory() ||
      (flow[last].size == 2 && !opt::is_idle(function.steps[last + 1])))
    return std::nullopt;
  return body;
}

}  // namespace

void Corpus::add(const std::string& path, const code::Function& function, const code::Contract& contract) try {
  if (function.isa != target.isa) return;
  const code::Function& own = functions_.emplace_back(with_empty_slots(function));
  const code::Flow flow(own, target);
  const code::Liveness liveness(own, flow, contract);
  const std::string place = fmt::format("{}: {}", std::filesystem::path(path).filename().string(), function.name);
  const auto has_effect = [&](size_t node) { return !opt::is_idle(own.steps[node]); };
  for (rules::Block& block : rules::blocks_of(own, flow, liveness, contract, has_effect))
    passages.push_back({.block = std::move(block), .place = place});
  instructions += function.steps.size();
} catch (const Unsupported&) {
  functions_.pop_back();
}

void Corpus::add(const std::string& path, const code::Module& module, const code::Knowledge& knowledge) {
  const std::map<std::string, code::Contract> contracts = code::contracts_of(module, knowledge);
  for (const code::Function& function : module.functions) add(path, function, contracts.at(function.name));
}

void Corpus::add(const store::Result& result) {
  for (const store::Function& stored : result.functions) {
    if (stored.status == store::Function::Status::Skipped || stored.state != target.isa->state) continue;
    code::Knowledge knowledge{.unknowns = code::Unknowns::Abi, .live_out = RegSet()};
    for (const std::string& name : stored.live_out) knowledge.live_out->set(target.isa->register_named(name, {}));
    const std::unique_ptr<code::Module> before = module_of(target, stored.original, stored.name);
    add(result.name.input, *before, knowledge);
    if (!stored.is_changed() || before->functions.size() != 1) continue;
    const std::unique_ptr<code::Module> after = module_of(target, stored.best, stored.name);
    try {
      std::optional<Instructions> old = body_of(before->functions[0], target);
      std::optional<Instructions> made = body_of(after->functions.at(0), target);
      const RegSet live = RegSet(code::contracts_of(*before, knowledge).begin()->second.at_return).set(target.abi.link);
      if (old && made && !old->empty())
        rewrites.push_back({.before = *std::move(old), .after = *std::move(made), .dead = ~live});
    } catch (const Unsupported&) {
      continue;
    }
  }
}

}  // namespace whittle::mine

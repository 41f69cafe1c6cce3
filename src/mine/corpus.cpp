#include "mine/corpus.hpp"

#include <filesystem>

#include "ipa/contracts.hpp"
#include "isa/syntax.hpp"

namespace whittle::mine {
namespace {

/// The function with the work of each delay slot before its jump, where that does the same.
ir::Function with_empty_slots(ir::Function function) {
  const std::vector<ir::Instruction> insns = std::exchange(function.insns, {});
  std::set<size_t> labelled;
  for (const auto& [label, insn] : function.labels) labelled.insert(insn);
  std::vector<size_t> index(insns.size() + 1);
  for (size_t i = 0; i < insns.size(); ++i) {
    function.insns.push_back(insns[i]);
    if (i > 0 && insns[i - 1].effect->has_slot && !labelled.contains(i) && !insns[i].is_idle()) {
      const isa::Effect& jump = *insns[i - 1].effect;
      const isa::Effect& slot = *insns[i].effect;
      if (jump.skips_slot.is_zero() &&
          ((slot.written & jump.reads) | ((slot.reads | slot.written) & jump.written)).none()) {
        std::iter_swap(function.insns.end() - 1, function.insns.end() - 2);
        function.insns.emplace_back(isa::parse_one(*function.isa, function.isa->dialect.nop), insns[i].statement);
      }
    }
    index[i + 1] = function.insns.size();
  }
  for (auto& [label, insn] : function.labels) insn = index[insn];
  return function;
}

/// What comes before the return, if the function is no more than that.
std::optional<Instructions> body_of(const ir::Function& whole, const isa::Target& target) {
  const ir::Function function = with_empty_slots(whole);
  const analysis::Cfg cfg(function, target);
  Instructions body;
  for (const ir::Instruction& insn : function.insns) {
    if (insn.effect->transfers()) break;
    if (!insn.is_prefix()) body.push_back(insn.instruction);
  }
  const size_t last = body.size();
  if (last == function.insns.size() || cfg[last].transfer != analysis::Transfer::Return || cfg[last].next ||
      function.insns[last].effect->touches_memory() || (cfg[last].size == 2 && !function.insns[last + 1].is_idle()))
    return std::nullopt;
  return body;
}

}  // namespace

void Corpus::add(const std::string& path, const ir::Function& function, const analysis::Contract& contract) try {
  if (function.isa != target.isa) return;
  const ir::Function& own = functions_.emplace_back(with_empty_slots(function));
  const analysis::Cfg cfg(own, target);
  const analysis::Liveness liveness(own, cfg, contract);
  const std::string place = fmt::format("{}: {}", std::filesystem::path(path).filename().string(), function.name);
  const auto has_effect = [&](size_t node) { return !own.insns[node].is_idle() && !own.insns[node].is_prefix(); };
  for (rules::Block& block : rules::blocks_of(own, cfg, liveness, contract, has_effect))
    passages.push_back({.block = std::move(block), .file = path, .place = place});
  instructions += function.insns.size();
} catch (const Unsupported&) {
  functions_.pop_back();
}

void Corpus::add(const std::string& path, const assembly::Module& module, const ipa::Knowledge& knowledge,
                 const std::function<bool(const std::string&)>& is_wanted) {
  const std::map<std::string, analysis::Contract> contracts = ipa::contracts_of(module, knowledge);
  for (const ir::Function& function : module.functions) {
    if (!is_wanted || is_wanted(function.name)) add(path, function, contracts.at(function.name));
  }
}

void Corpus::add(const store::Result& result) {
  for (const store::Function& stored : result.functions) {
    if (stored.status == store::Function::Status::Skipped || stored.state != target.isa->state) continue;
    ipa::Knowledge knowledge{.unknowns = analysis::Unknowns::Abi, .live_out = RegSet()};
    for (const std::string& name : stored.live_out) knowledge.live_out->set(target.isa->register_named(name, {}));
    const std::unique_ptr<assembly::Module> before =
        assembly::read_listing(target, stored.name, stored.original.texts());
    add(result.name.input, *before, knowledge);
    if (!stored.is_changed() || before->functions.size() != 1) continue;
    const std::unique_ptr<assembly::Module> after = assembly::read_listing(target, stored.name, stored.best.texts());
    try {
      std::optional<Instructions> old = body_of(before->functions[0], target);
      std::optional<Instructions> made = body_of(after->functions.at(0), target);
      const RegSet live = RegSet(ipa::contracts_of(*before, knowledge).begin()->second.at_return).set(target.abi.link);
      if (old && made && !old->empty())
        rewrites.push_back({.before = *std::move(old), .after = *std::move(made), .dead = ~live});
    } catch (const Unsupported&) {
      continue;
    }
  }
}

}  // namespace whittle::mine

// whittle verify

#include <ostream>

#include "asm/read/barriers.hpp"
#include "cli/job.hpp"
#include "data/match.hpp"
#include "ipa/contracts.hpp"
#include "isa/elaborate.hpp"
#include "isa/spec/parser.hpp"
#include "report/answers.hpp"
#include "support/budgets.hpp"
#include "support/text.hpp"

namespace whittle::cli {
namespace {

/// A function, and the input that holds it.
struct Found {
  const toolchain::Input* input;
  const ir::Function* function;
  /// Set once it has been paired. `function` is then one of these two, which name the same data by the same symbols.
  std::shared_ptr<const data::Match> match{};
};

std::vector<Found> functions_of(const Job& job, size_t position) {
  std::vector<Found> all;
  for (const toolchain::Input& input : job.inputs) {
    if (input.position != position) continue;
    for (const ir::Function& function : input.module->functions)
      all.push_back({.input = &input, .function = &function});
  }
  if (all.empty() && job.arguments.functions.empty())
    fail("{}: holds no function; one starts at a label in a code section", job.arguments.inputs[position]);
  return all;
}

/// What follows the path of an archive in the name of its member.
std::string member_of(const Job& job, const Found& found) {
  return found.input->path.substr(job.arguments.inputs[found.input->position].size());
}

/// Several members of an archive may have a function of one name. Then that of `member` is meant.
Found find(const Job& job, size_t position, const std::vector<Found>& all, const std::string& name,
           const std::string& member) {
  const Found* best = nullptr;
  for (const Found& found : all) {
    if (found.function->name == name && (best == nullptr || member_of(job, found) == member)) best = &found;
  }
  if (best != nullptr) return *best;
  std::vector<std::string> names(all.size());
  std::ranges::transform(all, names.begin(), [](const Found& found) { return found.function->name; });
  fail("{}: {}", job.arguments.inputs[position], unknown_name("function", name, names));
}

/// Makes each pair name its data alike.
void match_data(std::vector<std::pair<Found, Found>>& pairs) {
  std::map<const toolchain::Input*, std::shared_ptr<const data::Map>> maps;
  const auto map_of = [&](const toolchain::Input* input) -> const data::Map& {
    std::shared_ptr<const data::Map>& map = maps.try_emplace(input, input->data).first->second;
    if (!map)
      map = std::make_shared<data::Map>(data::map_of(*input->module, input->kind != toolchain::Input::Kind::Source));
    return *map;
  };
  std::map<std::pair<const toolchain::Input*, const toolchain::Input*>, data::Comparison> comparisons;
  for (auto& [a, b] : pairs) {
    data::Comparison& files =
        comparisons.try_emplace({a.input, b.input}, a.input->module->target, map_of(a.input), map_of(b.input))
            .first->second;
    a.match = b.match = std::make_shared<data::Match>(data::match(files, *a.function, *b.function));
    a.function = &a.match->a;
    b.function = &b.match->b;
  }
}

/// Functions are matched by name, unless each file has only one.
std::vector<std::pair<Found, Found>> pair_functions(const Job& job) {
  const std::vector<Found> a = functions_of(job, 0);
  const std::vector<Found> b = functions_of(job, 1);
  const Arguments::Words& wanted = job.arguments.functions;
  std::vector<std::pair<Found, Found>> pairs;
  if (a.size() == 1 && b.size() == 1) {
    pairs.emplace_back(a[0], b[0]);
  } else {
    for (const std::string& name : wanted) find(job, 0, a, name, "");
    for (const Found& original : a) {
      if (wanted.empty() || contains(wanted, original.function->name))
        pairs.emplace_back(original, find(job, 1, b, original.function->name, member_of(job, original)));
    }
  }
  match_data(pairs);
  return pairs;
}

/// Why an answer may be no more than an effect of how the files name places, if it may.
std::string doubt_about(const verify::Answer& answer, const Found& original) {
  const data::Match& match = *original.match;
  if (answer.verdict == verify::Verdict::Proved) return match.against_proof;
  if (answer.verdict == verify::Verdict::Refuted || match.against_refutation.empty()) return match.against_refutation;
  return fmt::format("{}; {}", answer.reason, match.against_refutation);
}

/// The barriers of a function, of which an instruction that is not known is one.
std::vector<std::string> barriers_of(const ir::Function& function, bool only_unknown) {
  std::vector<std::string> all;
  for (const ir::Instruction& insn : function.insns) {
    if (insn.effect->event == isa::Event::Barrier && !insn.is_fence() && (insn.is_opaque() || !only_unknown))
      all.push_back(verify::barrier_identity(insn.instruction));
  }
  return all;
}

/// An instruction that cannot be read agrees only with its own text. So dropping or moving it is a difference, but any
/// other verdict than a proof may come from a slip of the pen.
void check_readable(const verify::Answer& answer, const ir::Function& a, const ir::Function& b) {
  if (answer.verdict == verify::Verdict::Proved) return;
  const std::vector<std::string> in_a = barriers_of(a, true);
  const auto is_in_a = [&](const std::string& unknown) { return contains(in_a, unknown); };
  const bool adds_unknown = !std::ranges::all_of(barriers_of(b, true), is_in_a);
  if (adds_unknown && !b.unreadable.empty()) throw InputError(b.unreadable);
  if (a.obstacle.empty() && b.obstacle.empty() && barriers_of(a, false) != barriers_of(b, false)) return;
  for (const ir::Function* function : {&a, &b}) {
    if (!function->unreadable.empty()) throw InputError(function->unreadable);
  }
}

/// The expression of `--assume`, in which each register is a signed number.
term::Term assumption(const Job& job, const analysis::Contract& contract) {
  const isa::Isa& isa = *job.target.isa;
  std::string text = job.arguments.assume;
  if (text.empty()) return {};
  std::erase_if(text, [&](char c) { return contains(isa.dialect.register_prefix, c); });
  isa::Scope scope;
  for (const std::string& name : isa.register_names())
    scope[name] = {.term = contract.entry[isa.register_named(name, {})], .is_signed = true};
  return term::nonzero(
      isa::Elaborator(isa).pure(isa::spec::parse_expression(lower(text), {.file = "--assume"}), scope));
}

/// A's contract, with the callees of B's file. What a compiler says of A's calls holds of B's too; what it says of B's
/// alone cannot be held against A.
analysis::Contract contract_for_b(const ir::Function& a, analysis::Contract of_a, const analysis::Contract& of_b) {
  analysis::Callees callees = *of_b.summaries;
  for (auto& [name, callee] : callees) callee.reads |= of_a.reserved;
  for (const auto& [id, callee] : *of_a.callees) {
    if (!callees.contains(id) || (a.facts && id.is_named() && a.facts->calls.contains(id.name))) callees[id] = callee;
  }
  of_a.callees = std::make_shared<analysis::Callees>(std::move(callees));
  return of_a;
}

}  // namespace

ExitStatus verify(const Job& job, const Console& console) {
  const std::vector<std::pair<Found, Found>> pairs = pair_functions(job);
  std::map<const toolchain::Input*, std::map<std::string, analysis::Contract>> contracts;
  const auto contract_of = [&](const Found& found, const ipa::Knowledge& knowledge) -> const analysis::Contract& {
    if (!contracts.contains(found.input)) contracts[found.input] = ipa::contracts_of(*found.input->module, knowledge);
    return contracts[found.input].at(found.function->name);
  };
  verify::Prover prover(job.arguments.max_bytes);
  const CatchInterruption catch_interruption;
  ExitStatus status = kDone;
  for (const auto& [original, replacement] : pairs) {
    const toolchain::Input& a = *original.input;
    const analysis::Contract& contract = contract_of(original, a.knowledge);
    const analysis::Contract theirs =
        contract_for_b(*original.function, contract, contract_of(replacement, a.knowledge));
    const bool is_plain = job.arguments.memory == "plain" && contract.has_plain_memory;
    const verify::Question question{.memory = is_plain ? verify::MemoryRule::Plain : verify::MemoryRule::Strict,
                                    .assumption = assumption(job, contract),
                                    .deadline = job.deadline};
    if (question.assumption &&
        prover.exclude(std::array{question.assumption},
                       {.work = job.work(budgets::default_effort::kVerify), .deadline = job.deadline})
                .verdict == verify::Verdict::Proved) {
      fail("--assume: '{}' never holds", job.arguments.assume);
    }
    const ir::Function ours = assembly::without_fences(*original.function);
    ir::Function others = assembly::without_fences(*replacement.function);
    others.facts = ours.facts;
    verify::Answer answer =
        verify::may_replace(prover, {.function = ours, .contract = contract}, {.function = others, .contract = theirs},
                            question, {.work = job.work(budgets::default_effort::kVerify), .deadline = job.deadline});
    check_readable(answer, *original.function, *replacement.function);
    if (std::string doubt = doubt_about(answer, original); !doubt.empty()) {
      answer = {};
      answer.reason = std::move(doubt);
    }
    console.out << report::verdict_text(original.function->name + member_of(job, original), answer)
                << report::live_text(contract) << std::flush;
    if (answer.verdict == verify::Verdict::Proved) console.out << original.match->assumptions;
    if (answer.verdict == verify::Verdict::Refuted) status = kDiffers;
    if (answer.verdict == verify::Verdict::Unknown && status == kDone) status = kUndecided;
  }
  return status;
}

}  // namespace whittle::cli

// whittle verify

#include <ostream>

#include "cli/job.hpp"
#include "isa/elaborate.hpp"
#include "isa/spec/parser.hpp"
#include "report/answers.hpp"
#include "support/text.hpp"

namespace whittle::cli {
namespace {

constexpr uint64_t kDefaultEffort = 20'000;

using Pair = std::pair<const code::Function*, const code::Function*>;

/// Functions are matched by name, unless each file has only one.
std::vector<Pair> pair_functions(const Job& job) {
  const code::Module& a = *job.inputs[0].module;
  const code::Module& b = *job.inputs[1].module;
  for (const toolchain::Input& input : job.inputs) {
    if (input.module->functions.empty())
      fail("{}: holds no function; one starts at a label in a code section", input.path);
  }
  std::vector<Pair> pairs;
  for (const std::string& name : job.arguments.functions.empty() ? a.function_names() : job.arguments.functions) {
    const auto find = [&](const toolchain::Input& input) {
      const code::Module& module = *input.module;
      const code::Function* found =
          a.functions.size() == 1 && b.functions.size() == 1 ? module.functions.data() : module.find(name);
      if (found == nullptr) fail("{}: {}", input.path, unknown_name("function", name, module.function_names()));
      if (!found->unreadable.empty()) throw InputError(found->unreadable);
      return found;
    };
    const code::Function* original = find(job.inputs[0]);
    pairs.emplace_back(original, find(job.inputs[1]));
  }
  return pairs;
}

/// The expression of `--assume`, in which each register is a signed number.
term::Term assumption(const Job& job, const code::Contract& contract) {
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

}  // namespace

ExitStatus verify(const Job& job, const Console& console) {
  const std::vector<Pair> pairs = pair_functions(job);
  const toolchain::Input& a = job.inputs[0];
  const auto contracts = code::contracts_of(*a.module, a.knowledge);
  const auto their_contracts = code::contracts_of(*job.inputs[1].module, a.knowledge);
  verify::Prover prover(job.arguments.max_bytes);
  const CatchInterruption catch_interruption;
  ExitStatus status = kDone;
  for (const auto& [original, replacement] : pairs) {
    const code::Contract& contract = contracts.at(original->name);
    code::Contract theirs = contract;
    theirs.callees = their_contracts.at(replacement->name).callees;
    const verify::Question question{.memory = job.memory(),
                                    .assumption = assumption(job, contract),
                                    .is_frame_volatile = a.has_volatile,
                                    .deadline = job.deadline};
    if (question.assumption &&
        prover.exclude(std::array{question.assumption}, {.work = job.work(kDefaultEffort), .deadline = job.deadline})
                .verdict == verify::Verdict::Proved) {
      fail("--assume: '{}' never holds", job.arguments.assume);
    }
    const verify::Answer answer = verify::may_replace(prover, {.function = *original, .contract = contract},
                                                      {.function = *replacement, .contract = theirs}, question,
                                                      {.work = job.work(kDefaultEffort), .deadline = job.deadline});
    console.out << report::verdict_text(original->name, answer) << std::flush;
    if (answer.verdict == verify::Verdict::Refuted) status = kDiffers;
    if (answer.verdict == verify::Verdict::Unknown && status == kDone) status = kUndecided;
  }
  return status;
}

}  // namespace whittle::cli

// whittle verify

#include <ostream>

#include "cli/job.hpp"
#include "isa/elaborate.hpp"
#include "isa/spec/parser.hpp"
#include "report/answers.hpp"
#include "support/text.hpp"
#include "term/walk.hpp"

namespace whittle::cli {
namespace {

constexpr uint64_t kDefaultProofEffort = 20'000;

/// A function, and the input that holds it.
struct Found {
  const toolchain::Input* input;
  const code::Function* function;
};

std::vector<Found> functions_of(const Job& job, size_t position) {
  std::vector<Found> all;
  for (const toolchain::Input& input : job.inputs) {
    if (input.position != position) continue;
    for (const code::Function& function : input.module->functions)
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
  for (const auto& [original, replacement] : pairs) {
    for (const code::Function* function : {original.function, replacement.function}) {
      if (!function->unreadable.empty()) throw InputError(function->unreadable);
    }
  }
  return pairs;
}

/// The symbols that a function names, itself or by its literals, other than its own labels.
std::set<std::string> outside_names(const code::Function& function) {
  std::set<std::string> names;
  for (const std::string& name : function.symbols()) {
    const auto literal = function.literals->by_label.find(name);
    if (literal == function.literals->by_label.end()) {
      if (!function.labels.contains(name)) names.insert(name);
      continue;
    }
    for (const term::Term& symbol : term::variables(literal->second.bytes))
      names.insert(isa::symbol_name(symbol).value_or(""));
  }
  return names;
}

/// Assembling loses local labels, and linking turns symbols into numbers. So one file may lack a name for a place that
/// it does refer to, and a difference may be no more than that. This gives such a name.
std::optional<std::string> lost_name(const Found& a, const Found& b) {
  using enum toolchain::Input::Kind;
  if (a.input->kind == Source && b.input->kind == Source) return std::nullopt;
  std::vector<std::string> unshared;
  std::ranges::set_symmetric_difference(outside_names(*a.function), outside_names(*b.function),
                                        std::back_inserter(unshared));
  for (const std::string& name : unshared) {
    if (code::is_local_label(name) || (a.input->kind == Program) != (b.input->kind == Program)) return name;
  }
  return std::nullopt;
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
  const std::vector<std::pair<Found, Found>> pairs = pair_functions(job);
  std::map<const toolchain::Input*, std::map<std::string, code::Contract>> contracts;
  const auto contract_of = [&](const Found& found, const code::Knowledge& knowledge) -> const code::Contract& {
    if (!contracts.contains(found.input)) contracts[found.input] = code::contracts_of(*found.input->module, knowledge);
    return contracts[found.input].at(found.function->name);
  };
  verify::Prover prover(job.arguments.max_bytes);
  const CatchInterruption catch_interruption;
  ExitStatus status = kDone;
  for (const auto& [original, replacement] : pairs) {
    const toolchain::Input& a = *original.input;
    const code::Contract& contract = contract_of(original, a.knowledge);
    code::Contract theirs = contract;
    theirs.callees = contract_of(replacement, a.knowledge).callees;
    const verify::Question question{.memory = job.memory(),
                                    .assumption = assumption(job, contract),
                                    .is_frame_volatile = a.has_volatile,
                                    .deadline = job.deadline};
    if (question.assumption && prover.exclude(std::array{question.assumption},
                                              {.work = job.work(kDefaultProofEffort), .deadline = job.deadline})
                                       .verdict == verify::Verdict::Proved) {
      fail("--assume: '{}' never holds", job.arguments.assume);
    }
    verify::Answer answer = verify::may_replace(prover, {.function = *original.function, .contract = contract},
                                                {.function = *replacement.function, .contract = theirs}, question,
                                                {.work = job.work(kDefaultProofEffort), .deadline = job.deadline});
    if (const auto name =
            answer.verdict == verify::Verdict::Refuted ? lost_name(original, replacement) : std::nullopt) {
      answer = {};
      answer.verdict = verify::Verdict::Unknown;
      answer.reason =
          fmt::format("only one of the files has the name '{}', and the other may mean the same place", *name);
    }
    console.out << report::verdict_text(original.function->name + member_of(job, original), answer) << std::flush;
    if (answer.verdict == verify::Verdict::Refuted) status = kDiffers;
    if (answer.verdict == verify::Verdict::Unknown && status == kDone) status = kUndecided;
  }
  return status;
}

}  // namespace whittle::cli

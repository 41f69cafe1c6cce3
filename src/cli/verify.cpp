// whittle verify

#include <ostream>

#include "cli/job.hpp"
#include "code/barriers.hpp"
#include "code/outline.hpp"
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

/// The read-only data under a label that is private to a file, a line for each directive. A label that is assigned is a
/// base for all the rest of its section.
std::vector<std::string> constants_at(const code::Module& module, const std::string& label) {
  std::vector<std::string> lines;
  size_t start = 0;
  while (start < module.lines.size() && module.symbols.label_at(start) != label) ++start;
  if (start == module.lines.size() || module.globals.contains(label) || !module.lines[start].is_read_only) return lines;
  using enum code::Statement::Kind;
  const isa::Dialect& dialect = module.target.isa->dialect;
  for (size_t index = start; index < module.lines.size(); ++index) {
    const code::Statement& statement = module.source.statements[index];
    if (module.lines[index].section != module.lines[start].section) continue;
    if (statement.kind == Label && !lines.empty() && module.source.statements[start].kind == Label) break;
    if (statement.kind != Directive || code::is_harmless(statement, dialect)) continue;
    const unsigned size = code::datum_size(statement, dialect);
    for (const std::string& value : statement.arguments())
      lines.push_back(fmt::format("{} {}", size == 0 ? statement.name : std::to_string(size), value));
  }
  return lines;
}

/// A proof takes a name for the same place in both files. This gives one under which they hold other constants.
std::optional<std::string> unlike_constants(const Found& a, const Found& b) {
  std::set<std::string> seen = outside_names(*b.function);
  std::vector<std::string> pending(seen.begin(), seen.end());
  while (!pending.empty()) {
    std::string name = std::move(pending.back());
    pending.pop_back();
    const std::vector<std::string> ours = constants_at(*a.input->module, name);
    const std::vector<std::string> theirs = constants_at(*b.input->module, name);
    if (!ours.empty() && !theirs.empty() && ours != theirs) return name;
    for (const std::string& line : theirs) {
      for (const std::string_view word : code::names_in(line)) {
        if (b.input->module->references.contains(std::string(word)) && seen.emplace(word).second)
          pending.emplace_back(word);
      }
    }
  }
  return std::nullopt;
}

/// Why an answer may be no more than an effect of how the files name places, if it may.
std::string doubt_about(const verify::Answer& answer, const Found& a, const Found& b) {
  if (const auto name = answer.verdict == verify::Verdict::Refuted ? lost_name(a, b) : std::nullopt)
    return fmt::format("only one of the files has the name '{}', and the other may mean the same place", *name);
  if (const auto name = answer.verdict == verify::Verdict::Proved ? unlike_constants(a, b) : std::nullopt)
    return fmt::format("the code agrees, but the files hold different constants at '{}'", *name);
  return "";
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
    // What a compiler says of A's calls holds of B's too. What it says of B's alone cannot be held against A.
    code::Callees callees = *contract_of(replacement, a.knowledge).summaries;
    for (auto& [name, callee] : callees) callee.reads |= contract.reserved;
    for (const auto& [name, callee] : *contract.callees) {
      const code::CompilerFacts* const facts = original.function->facts.get();
      if (!callees.contains(name) || (facts != nullptr && facts->calls.contains(name))) callees[name] = callee;
    }
    theirs.callees = std::make_shared<code::Callees>(std::move(callees));
    const bool is_plain = job.arguments.memory == "plain" && contract.has_plain_memory;
    const verify::Question question{.memory = is_plain ? verify::MemoryRule::Plain : verify::MemoryRule::Strict,
                                    .assumption = assumption(job, contract),
                                    .deadline = job.deadline};
    if (question.assumption && prover.exclude(std::array{question.assumption},
                                              {.work = job.work(kDefaultProofEffort), .deadline = job.deadline})
                                       .verdict == verify::Verdict::Proved) {
      fail("--assume: '{}' never holds", job.arguments.assume);
    }
    const code::Function ours = code::without_fences(*original.function);
    code::Function others = code::without_fences(*replacement.function);
    others.facts = ours.facts;
    verify::Answer answer =
        verify::may_replace(prover, {.function = ours, .contract = contract}, {.function = others, .contract = theirs},
                            question, {.work = job.work(kDefaultProofEffort), .deadline = job.deadline});
    // What cannot be read is proved only against its own text.
    for (const code::Function* function : {original.function, replacement.function}) {
      if (answer.verdict != verify::Verdict::Proved && !function->unreadable.empty())
        throw InputError(function->unreadable);
    }
    if (std::string doubt = doubt_about(answer, original, replacement); !doubt.empty()) {
      answer = {};
      answer.reason = std::move(doubt);
    }
    console.out << report::verdict_text(original.function->name + member_of(job, original), answer)
                << report::live_text(contract) << std::flush;
    if (answer.verdict == verify::Verdict::Refuted) status = kDiffers;
    if (answer.verdict == verify::Verdict::Unknown && status == kDone) status = kUndecided;
  }
  return status;
}

}  // namespace whittle::cli

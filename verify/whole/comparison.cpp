#include "verify/whole/comparison.hpp"

#include <variant>

#include "support/text.hpp"
#include "term/walk.hpp"
#include "verify/trial.hpp"
#include "verify/whole/relation.hpp"

namespace whittle::verify {
namespace {

using term::Op;

/// Ackermann's reduction: replaces each application of an uninterpreted function by a new variable, or by an earlier
/// application's value where their arguments are equal.
class Ackermannizer {
 public:
  struct Application {
    Term applied;
    Term variable;
    Term value;
  };

  Ackermannizer() : substitution_([this](const Term& t) { return t.is(Op::Apply) ? close(t) : t; }) {}
  Ackermannizer(const Ackermannizer&) = delete;
  Ackermannizer& operator=(const Ackermannizer&) = delete;

  Term operator()(const Term& t) { return substitution_(t); }
  const std::vector<Application>& applications() const { return applications_; }

 private:
  Term close(const Term& t) {
    const Term variable = term::variable(fmt::format("@{}#{:x}", t.name(), t.hash()), t.width());
    Term value = variable;
    for (const Application& earlier : applications_) {
      if (earlier.applied.name() != t.name() || earlier.value.width() != t.width()) continue;
      if (earlier.applied == t) return earlier.value;
      value = term::ite(same_arguments(earlier.applied, t), earlier.value, value);
    }
    applications_.push_back({.applied = t, .variable = variable, .value = value});
    return value;
  }

  static Term same_arguments(const Term& a, const Term& b) {
    return term::eq(a[0], b[0]) & (a[1] ? term::eq(a[1], b[1]) : term::truth(true));
  }

  term::Substitution substitution_;
  std::vector<Application> applications_;
};

/// One way for the replacement to fail.
struct Obligation {
  std::variant<std::string, Observable> what;
  Term failure;
  Term original{};  ///< The two values, if it is about a value.
  Term replacement{};
  bool is_certain = true;
};

class Comparison {
 public:
  /// The setting is left to say how loops are treated.
  Comparison(const Subject& original, const Subject& replacement, const Question& question, Setting common)
      : contract_(original.contract), isa_(*contract_.target->isa), question_(question) {
    common.memory = question.memory;
    common.deadline = question.deadline;
    const analysis::Cfg cfg(original.function, *contract_.target);
    const analysis::FramePrivacy privacy(original.function, cfg, contract_,
                                         analysis::StackAnalysis(original.function, cfg, contract_));
    common.privacy = &privacy;
    const auto run = [&](bool is_frame_private) {
      Setting setting = common;
      setting.is_frame_private = is_frame_private;
      const Relation relation = setting.iterations ? Relation{} : guess_relation(original, replacement, setting);
      setting.slots = relation.slots;
      setting.carried = relation.original;
      a_ = behaviour_of(original.function, original.contract, setting);
      setting.is_interrupted = true;
      setting.carried = relation.replacement;
      b_ = behaviour_of(replacement.function, replacement.contract, setting);
    };
    run(!privacy.is_shared());
    const bool really_shared = a_.escapes || privacy.has_kept_slot();
    is_shared_ = privacy.is_shared() || really_shared || a_.indexes_frame || b_.indexes_frame;
    if (is_shared_ && !privacy.is_shared()) run(false);
    if (is_shared_ && !really_shared)
      doubt_ = "a frame is indexed by a variable, so whittle cannot tell its private slots";
    if (a_.has_table || b_.has_table) doubt_ = "they differ on a path that a jump table may not allow";
    if (!a_.heads.empty()) doubt_ = "their loops could not be shown to keep in step";
    const Term assumed = close_(~a_.fault & (question.assumption ? question.assumption : term::truth(true)));
    unfinished_ = assumed & close_(a_.unfinished | b_.unfinished);
    counts_ = assumed & close_(~a_.unfinished);
    predictable_ = term::truth(true);
    for (const auto& [what, seen] : a_.observations) compare(what, seen);
    require("takes a fault", b_.fault);
    require_no_more("accesses", b_.accesses_by_then, Observable::Kind::Accesses);
    require_no_more("calls", b_.calls_by_then, Observable::Kind::Calls);
    if (question.memory == MemoryRule::Plain) compare_touches();
    for (auto& [what, is_certain] : objections_to(b_.footprint, a_.footprint, contract_))
      object(std::move(what), is_certain);
    if (is_shared_ && b_.regrows_frame && !a_.regrows_frame)
      object("gives back stack that others may point into", true);
    if (b_.escapes && !a_.escapes) object("lets an address in its frame escape", false);
  }

  Unrolled decide(Prover& prover, const Budget& budget) {
    Answer answer;
    Decision decision = attempt(prover, budget, answer);
    if (decision.verdict == Verdict::Refuted && question_.excuses_states &&
        value_of(predictable_, decision.counterexample) == 0) {
      // If the original is never predictable, it would excuse anything at all.
      if (try_samples(counts_ & predictable_, 256)) {
        counts_ = counts_ & predictable_;
        decision = attempt(prover, budget, answer);
      }
    }
    answer.verdict = decision.verdict;
    answer.method = decision.method;
    if (decision.verdict == Verdict::Unknown)
      answer.reason = "the budget ran out before a proof or a counterexample was found";
    if (decision.verdict == Verdict::Refuted) explain(decision.counterexample, answer);
    if (decision.verdict != Verdict::Proved || unfinished_.is_zero())
      return {.answer = answer,
              .needs_more_iterations = decision.verdict == Verdict::Unknown && !unfinished_.is_zero()};
    decision = prover.exclude({&unfinished_, 1}, budget);
    answer.work += decision.work;
    if (decision.verdict != Verdict::Proved) answer.verdict = Verdict::Unknown;
    return {.answer = answer, .needs_more_iterations = decision.verdict != Verdict::Proved};
  }

 private:
  Decision attempt(Prover& prover, const Budget& budget, Answer& answer) const {
    std::vector<Term> failures;
    failures.reserve(obligations_.size());
    for (const Obligation& obligation : obligations_) failures.push_back(counts_ & obligation.failure);
    Decision decision = prover.exclude(failures, budget);
    answer.work += decision.work;
    return decision;
  }

  void require(std::string what, const Term& failure) {
    obligations_.push_back({.what = std::move(what), .failure = close_(failure)});
  }

  /// A replacement that is still in a loop may already have done more than the original does in all.
  void require_no_more(const std::string& what, const Term& so_far, Observable::Kind total) {
    // There is no total if the original never leaves, or if accesses do not count.
    const auto seen = a_.observations.find({.kind = total});
    if (seen == a_.observations.end() || b_.unfinished.is_zero()) return;
    require(fmt::format("makes more {} than the original", what),
            seen->second.when & b_.unfinished & term::ult(seen->second.value, so_far));
  }

  void compare(const Observable& what, const Observation& seen) {
    if (seen.when.is_zero()) return;
    if (question_.deadline && question_.deadline->passed()) throw Unsupported("the time ran out");
    const auto other = b_.observations.find(what);
    const bool is_missing = other == b_.observations.end();
    const Term theirs = is_missing ? term::variable("missing " + describe(what, isa_, 0), seen.value.width(),
                                                    term::VariableKind::Undefined)
                                   : other->second.value;
    const bool is_result =
        what == Observable{.index = what.index} && contract_.at_return[static_cast<size_t>(what.index)];
    if (theirs == seen.value && !is_result) return;
    const Term unsure = close_(undefined_bits(seen.value));
    if (is_result)
      predictable_ =
          predictable_ & ~(close_(a_.returns) & term::nonzero(close_(undefined_bits(seen.value, is_undefined_result))));
    const Term a = close_(seen.value);
    const Term b = close_(theirs);
    obligations_.push_back({.what = what,
                            .failure = close_(seen.when & ~b_.unfinished) & term::nonzero((a ^ b) & ~unsure),
                            .original = a,
                            .replacement = is_missing ? Term() : b,
                            .is_certain = seen.is_certain});
  }

  /// When the original covers the byte at `address` as `touch` does.
  Term covered(const Touch& touch, const Term& address) const {
    Term found = term::truth(false);
    for (const auto& [access, calls, number, depth] : a_.touches) {
      if ((touch.access.is_store && !access.is_store) || touch.depth < depth) continue;
      const Term within = term::ult(address - access.address, term::like(address, access.bytes()));
      found = found | (access.guard & term::eq(calls, touch.calls) & within);
    }
    return found;
  }

  void compare_touches() {
    Term excused = term::truth(false);
    for (const Touch& touch : a_.touches)
      excused = excused | (touch.access.guard & is_misaligned(touch.access, isa_.word));
    for (const Touch& touch : b_.touches) {
      const isa::Access& access = touch.access;
      if (std::ranges::any_of(a_.touches, [&](const Touch& own) {
            return own.calls == touch.calls && own.depth <= touch.depth && own.access.guard == access.guard &&
                   own.access.requested == access.requested && own.access.bytes() == access.bytes() &&
                   own.access.is_store == access.is_store;
          })) {
        continue;
      }
      Term strays = term::truth(false);
      for (unsigned i = 0; i < access.bytes(); ++i)
        strays = strays | ~covered(touch, access.address + term::like(access.address, i));
      require(access.is_store ? "stores to a byte that the original does not"
                              : "loads a byte that the original leaves alone",
              access.guard & strays);
      require("adds a misaligned access", access.guard & is_misaligned(access, isa_.word) & ~excused);
    }
  }

  /// Adds a failure, certain or possible, that does not depend on the input.
  void object(std::string what, bool is_certain) {
    obligations_.push_back({.what = std::move(what), .failure = term::truth(true), .is_certain = is_certain});
  }

  bool reads_frame_after_call(const Obligation& obligation) const {
    const std::vector<Term> variables = term::variables(obligation.failure);
    return std::ranges::any_of(close_.applications(), [&](const Ackermannizer::Application& application) {
      return is_left_by_callee(application.applied) && contains(variables, application.variable);
    });
  }

  void explain(const Assignment& input, Answer& answer) const {
    std::vector<Term> relevant;
    bool is_certain = false;
    bool is_presumed = a_.is_presumed;
    constexpr size_t kMostShown = 8;
    std::vector<Term> failures(obligations_.size());
    std::ranges::transform(obligations_, failures.begin(), &Obligation::failure);
    const std::vector<Bits> fails = values_of(failures, input);
    for (size_t i = 0; i < fails.size(); ++i) {
      const Obligation& obligation = obligations_[i];
      is_certain = is_certain || (fails[i] != 0 && obligation.is_certain);
      is_presumed = is_presumed && (fails[i] == 0 || !obligation.is_certain || reads_frame_after_call(obligation));
      if (fails[i] == 0 || relevant.size() == kMostShown) continue;
      relevant.push_back(obligation.failure);
      const auto* const observable = std::get_if<Observable>(&obligation.what);
      answer.counterexample.differences.push_back(
          {.what = observable == nullptr ? std::get<std::string>(obligation.what)
                                         : describe(*observable, isa_, value_of(any_address(isa_), input)),
           .original = show(obligation, obligation.original, input),
           .replacement = show(obligation, obligation.replacement, input)});
    }
    if (!is_certain || !doubt_.empty()) {
      answer.verdict = Verdict::Unknown;
      answer.reason = doubt_.empty() ? "they differ only in parts of the frame that others may or may not use" : doubt_;
    } else if (is_presumed) {
      answer.verdict = Verdict::Unknown;
      answer.reason = "it rests on whether a callee changes a slot of the frame";
    }
    relevant.push_back(counts_);
    list_inputs(term::variables(relevant), input, answer);
  }

  void list_inputs(const std::vector<Term>& variables, const Assignment& input, Answer& answer) const {
    for (size_t reg = 0; reg < contract_.entry.size(); ++reg) {
      const std::vector<Term> own = term::variables(contract_.entry[reg]);
      const Bits value = value_of(contract_.entry[reg], input);
      const bool matters = value != 0 || contains(contract_.target->abi.arguments, reg);
      if (matters && !own.empty() && contains(variables, own[0]))
        answer.counterexample.inputs.emplace_back(isa_.registers[reg].name, value);
    }
    for (const Term& variable : variables) {
      if (isa::symbol_name(variable) && value_of(variable, input) != 0)
        answer.counterexample.inputs.emplace_back('&' + variable.name(), value_of(variable, input));
    }
    std::vector<Term> applied;
    for (const Ackermannizer::Application& application : close_.applications())
      applied.insert(applied.end(), {application.applied[0], application.applied.args().back(), application.value});
    const std::vector<Bits> values = values_of(applied, input);
    for (size_t i = 0; i < close_.applications().size(); ++i) {
      const Ackermannizer::Application& application = close_.applications()[i];
      const std::pair entry(name_of(application.applied.name(), values[3 * i], values[(3 * i) + 1]),
                            values[(3 * i) + 2]);
      if (entry.second == 0 || !contains(variables, application.variable)) continue;
      if (!contains(answer.counterexample.inputs, entry)) answer.counterexample.inputs.push_back(entry);
    }
  }

  /// Only the function for memory has two arguments: the number of calls made, and an address.
  static std::string name_of(const std::string& function, Bits count, Bits address) {
    if (function == "load") return fmt::format("the value loaded by access {}", count + 1);
    if (function != "memory") return fmt::format("{} {}", function, count + 1);
    return fmt::format("the byte at {:#x}{}", address, count == 0 ? "" : fmt::format(" after call {}", count));
  }

  static std::string show(const Obligation& obligation, const Term& value, const Assignment& input) {
    if (!value) return obligation.original ? "none" : "";
    if (value_of(undefined_bits(value), input) != 0) return "unpredictable";
    const Bits bits = value_of(value, input);
    if (obligation.what == decltype(obligation.what)(Observable{.kind = Observable::Kind::Identity}))
      return std::array{"a return or jump", "a jump to a function", "a trap", "", "an exception return", "",
                        "off the end"}
          .at(bits);
    if (const auto name = isa::symbol_name(value.is(Op::ZExt) ? value[0] : value)) return *name;
    return fmt::format("{:#x}", bits);
  }

  const analysis::Contract& contract_;
  const isa::Isa& isa_;
  const Question& question_;
  Behaviour a_;
  Behaviour b_;
  bool is_shared_ = false;
  Ackermannizer close_;
  Term counts_;        ///< The states that count.
  Term unfinished_;    ///< Those from which either function needs more iterations than it was given.
  Term predictable_;   ///< The states from which the original returns nothing unpredictable.
  std::string doubt_;  ///< Why a counterexample may not be one.
  std::vector<Obligation> obligations_;
};

}  // namespace

Unrolled compare_unrolled(Prover& prover, const Subject& original, const Subject& replacement, const Question& question,
                          const Budget& budget, size_t iterations) try {
  return Comparison(original, replacement, question, {.iterations = iterations}).decide(prover, budget);
} catch (const Unsupported& limit) {
  return {.answer = {.reason = limit.what()}};
}

Answer compare_by_induction(Prover& prover, const Subject& original, const Subject& replacement,
                            const Question& question, const Budget& budget) try {
  return Comparison(original, replacement, question, {}).decide(prover, budget).answer;
} catch (const Unsupported& limit) {
  return {.reason = limit.what()};
}

}  // namespace whittle::verify

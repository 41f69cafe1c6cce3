#include "opt/regions/lower.hpp"

#include <ranges>

#include "search/enumerate/search.hpp"
#include "support/budgets.hpp"
#include "support/error.hpp"
#include "support/text.hpp"
#include "term/bdd.hpp"
#include "term/random.hpp"
#include "term/walk.hpp"

namespace whittle::opt {
namespace {

using search::Candidate;
using search::Example;
using search::Operation;
using search::Word;
using term::Op;
using Role = Operation::Role;

constexpr size_t kMostSteps = 200;

template <typename Value>
Value required(std::optional<Value> value) {
  if (!value) throw Unsupported("no instructions make an operator");
  return std::move(*value);
}

bool gives(const Candidate& candidate, const Example& example) {
  return search::outputs_of(candidate, example.inputs) == example.outputs;
}

/// Takes the first candidate that it is shown.
class Taker : public search::Judge {
 public:
  Ruling consider(const Candidate& candidate) override {
    if (!taken) taken = candidate;
    return {.kind = Ruling::Kind::Right};
  }
  unsigned cost_limit() const override { return taken ? 0 : UINT32_MAX / 2; }

  std::optional<Candidate> taken;
};

/// The steps of an operation that read the first `count` values once each, with one immediate or none.
std::vector<Candidate::Step> steps_of(const Operation& operation, size_t count, std::span<const Word> constants,
                                      const search::Vocabulary& vocabulary) {
  std::vector<std::vector<Bits>> choices;
  if (operation.immediates.empty()) choices.emplace_back();
  for (size_t i = 0; i < constants.size() && operation.immediates.size() == 1; ++i)
    choices.push_back({constants[i] & term::ones(operation.form->operands[operation.immediates[0]].width)});
  std::vector<Candidate::Step> steps;
  for (const std::vector<Bits>& immediates : choices) {
    const std::optional<search::Variant>& variant = vocabulary.variant(operation, immediates);
    std::vector<size_t> inputs{0, 1};
    inputs.resize(count);
    for (bool more = true; variant && more; more = std::ranges::next_permutation(inputs).found)
      steps.push_back({.variant = *variant, .inputs = inputs});
  }
  return steps;
}

}  // namespace

Lowerer::Lowerer(const Region& region, const search::Vocabulary& vocabulary, bool may_branch, uint64_t& work)
    : region_(region),
      vocabulary_(vocabulary),
      work_(work),
      word_(vocabulary.isa().word),
      kind_(vocabulary.isa().registers[0].file),
      a_(term::variable("@a", word_)),
      b_(term::variable("@b", word_)),
      value_count_(region.inputs.size()) {
  for (size_t i = 0; i < region.inputs.size(); ++i) {
    const Region::Value& input = region.inputs[i];
    if (input.kind != kind_) continue;
    if (input.term.is_zero()) zero_ = i;
    if (input.term.is_const()) {
      constants_.emplace(input.term.value(), i);
    } else {
      lowered_.emplace(input.term, Operand{.value = i});
    }
  }
  const auto roles = vocabulary.operations() | std::views::transform(&Operation::role);
  if (may_branch && contains(roles, Role::Branch)) guard_ = Role::Branch;
  if (contains(roles, Role::Predicate)) guard_ = Role::Predicate;
}

size_t Lowerer::append(Candidate::Step step) {
  if (candidate.steps.size() == kMostSteps) throw Unsupported("the code is too long");
  const size_t first = std::exchange(value_count_, value_count_ + step.variant.operation->outputs.size());
  candidate.steps.push_back(std::move(step));
  return first;
}

search::Problem Lowerer::problem_for(const Term& shape, size_t operands) const {
  search::Problem problem;
  problem.inputs.assign(operands, {.kind = kind_, .width = word_});
  if (zero_) problem.inputs.push_back({.kind = kind_, .width = word_, .is_constant = true});
  problem.outputs = {{.kind = shape.width() == 1 ? search::kTruth : kind_, .width = shape.width()}};
  if (shape.width() == 1) problem.takes_test = [role = guard_](const Operation& test) { return test.role == role; };
  for (const Term& part : term::subterms(shape)) {
    if (!part.is_const() && !part.is(Op::Extract)) continue;
    for (const Bits hint : {part.value(), -part.value(), part.value() >> (word_ / 2)})
      problem.hints.push_back(hint & term::ones(word_));
  }
  problem.hints.insert(problem.hints.end(), {0, 1});
  problem.sample = [this, shape, operands](std::vector<Word> inputs) {
    if (zero_) inputs[operands] = 0;
    const Bits result = term::evaluate(shape, [&](const Term& variable) { return inputs[variable == a_ ? 0 : 1]; });
    return std::optional(Example{.inputs = std::move(inputs), .outputs = {result}});
  };
  return problem;
}

/// One instruction for a problem. Trying each in turn is much quicker than setting up a search.
Lowerer::Recipe Lowerer::match(const search::Problem& problem) const {
  constexpr size_t kExamples = 40;
  term::Random random(0);
  const std::vector<Bits> known(problem.hints.begin(), problem.hints.end());
  std::vector<Example> examples;
  while (examples.size() < kExamples) {
    std::vector<Word> inputs(problem.inputs.size());
    for (Word& input : inputs) input = random.edgy(word_, known);
    if (examples.size() % 8 == 7 && inputs.size() > 1) inputs[1] = inputs[0];
    examples.push_back(required(problem.sample(inputs)));
  }
  const size_t operands = problem.inputs.size() - (zero_ ? 1 : 0);
  const auto is_word = [&](const Operation::Place& place) { return place.kind == kind_; };
  for (const Operation& operation : vocabulary_.operations()) {
    const size_t count = operation.inputs.size();
    if (operation.outputs.size() != 1 || operation.outputs[0].kind != problem.outputs[0].kind || count < operands ||
        count > std::min<size_t>(problem.inputs.size(), 2) || !std::ranges::all_of(operation.inputs, is_word))
      continue;
    work_ += budgets::limit::kLoweringMatch / 50;
    for (Candidate::Step& step : steps_of(operation, count, problem.hints, vocabulary_)) {
      Candidate one{.steps = {std::move(step)}, .results = {problem.inputs.size()}};
      if (std::ranges::all_of(examples, [&](const Example& example) { return gives(one, example); })) return one;
    }
  }
  return std::nullopt;
}

const Lowerer::Recipe& Lowerer::recipe_for(const Term& shape, size_t operands, size_t length) {
  const auto [entry, is_new] = recipes_.try_emplace(shape);
  if (!is_new) return entry->second;
  const search::Problem problem = problem_for(shape, operands);
  work_ += budgets::limit::kLoweringMatch;
  entry->second = match(problem);
  if (entry->second || length == 1) return entry->second;
  Taker taker;
  search::Options options{
      .max_length = length, .is_bounded = true, .may_branch = false, .work = budgets::limit::kLoweringSearch};
  if (operands > 0) options.constants = problem.hints;
  work_ += search::search(problem, vocabulary_, taker, options).work;
  return entry->second = taker.taken;
}

std::optional<size_t> Lowerer::apply(const Term& shape, std::span<const Operand> operands, size_t length) {
  const Recipe& recipe = recipe_for(shape, operands.size(), length);
  if (!recipe) return std::nullopt;
  std::vector<size_t> values;
  for (const Operand& operand : operands) values.push_back(held(operand));
  if (zero_) values.push_back(*zero_);
  for (Candidate::Step step : recipe->steps) {
    for (size_t& input : step.inputs) input = values[input];
    if (step.guard) step.guard = {.test = values[step.guard->test], .otherwise = values[step.guard->otherwise]};
    for (size_t value = append(std::move(step)); value < value_count_; ++value) values.push_back(value);
  }
  return values[recipe->results[0]];
}

Lowerer::Operand Lowerer::apply(Op op, const Operand& a, const Operand& b) {
  const bool is_shift = op == Op::Shl || op == Op::LShr || op == Op::AShr || op == Op::Rotr;
  if (a.constant && !b.constant && term::is_commutative(op)) return apply(op, b, a);
  const auto shape = [&](const Term& second) { return term::resize(term::binary(op, a_, second), word_); };
  if (b.constant) {
    const Term with_immediate = shape(term::like(a_, *b.constant));
    if (with_immediate == a_) return a;
    if (const auto value = apply(with_immediate, {&a, 1}, is_shift ? 2 : 1)) return {.value = *value};
  }
  // Machines differ in what they make of a large amount. Whether that matters shows when the code is tested.
  for (const Bits mask : {Bits{word_ - 1}, Bits{0xff}}) {
    if (const auto value = apply(shape(is_shift ? b_ & term::like(b_, mask) : b_), std::array{a, b}, 2))
      return {.value = *value};
  }
  return compare(op, a, b);
}

/// Comparisons by their sign bits, for machines that have no instruction for them.
Lowerer::Operand Lowerer::compare(Op op, const Operand& a, const Operand& b) {
  if (op != Op::Eq && op != Op::Ult && op != Op::Slt) throw Unsupported("no instructions make an operator");
  const Operand differs = apply(Op::Xor, a, b);
  const Operand top = number(word_ - 1);
  if (op == Op::Eq) {
    const Operand below = apply(Op::Sub, differs, number(1));
    return apply(Op::LShr, apply(Op::Xor, apply(Op::Or, below, differs), differs), top);
  }
  const Operand gap = apply(Op::Sub, a, b);
  const Operand fix = apply(Op::And, differs, apply(Op::Xor, gap, op == Op::Slt ? a : b));
  return apply(Op::LShr, apply(Op::Xor, gap, fix), top);
}

size_t Lowerer::held(const Operand& operand) {
  constexpr unsigned kPiece = 7;
  if (!operand.constant) return operand.value;
  const Bits bits = *operand.constant;
  if (const auto known = constants_.find(bits); known != constants_.end()) return known->second;
  std::optional<size_t> value = apply(term::like(a_, bits), {}, 1);
  const Bits flipped = ~bits & term::ones(word_);
  if (!value && flipped >> kPiece == 0) value = apply(~a_, std::array{number(flipped)}, 2);
  if (!value && bits >> kPiece != 0) {
    const Bits low = bits & term::ones(kPiece);
    const auto shift = static_cast<Bits>(std::countr_zero(bits));
    value = held(low == 0 ? apply(Op::Shl, number(bits >> shift), number(shift))
                          : apply(Op::Add, {.value = held(number(bits - low))}, number(low)));
  }
  return constants_[bits] = required(value);
}

size_t Lowerer::lower(const Term& term) { return held(operand(term)); }

Lowerer::Operand Lowerer::operand(const Term& term) {
  if (term.width() > word_) throw Unsupported("a value is wider than a word");
  if (term.is_const()) return number(term.value());
  if (const auto known = lowered_.find(term); known != lowered_.end()) return known->second;
  const Operand made = term.is(Op::Var) ? lower_variable(term) : lower_operator(term);
  return lowered_[term] = made;
}

Lowerer::Operand Lowerer::cut(const Operand& value, unsigned width) {
  return apply(Op::And, value, number(term::ones(width)));
}

Lowerer::Operand Lowerer::sign_extended(const Term& term) {
  if (term.width() == word_ || term.is_const()) return operand(term::sext(term, word_));
  if (term.width() == 1) return apply(Op::Sub, number(0), operand(term));
  const Operand gap = number(word_ - term.width());
  return apply(Op::AShr, apply(Op::Shl, operand(term), gap), gap);
}

Lowerer::Operand Lowerer::lower_variable(const Term& variable) {
  for (size_t i = 0; i < region_.inputs.size(); ++i) {
    const Region::Value& input = region_.inputs[i];
    if (input.kind == kind_ && (input.term.is(Op::ZExt) || input.term.is(Op::SExt)) && input.term[0] == variable)
      return input.term.is(Op::ZExt) ? Operand{.value = i} : cut({.value = i}, variable.width());
    for (const Region::Touch& touch : region_.touches) {
      if (!touch.access.is_store && input.kind == touch.access.data() && input.term == variable)
        return {.value = make(touch.access)};
    }
    if (term::mentions(input.term, variable) && !input.is_derived) throw Unsupported("an input is not a word");
  }
  // It is unpredictable, so any value will do.
  return number(0);
}

bool Lowerer::is_rotated_load(const Term& rotation) const {
  return std::ranges::any_of(region_.touches, [&](const Region::Touch& touch) {
    const Term& address = region_.inputs[region_.input_of(touch.access.address())].term;
    const Term low_bits = address & term::like(address, touch.access.bytes - 1);
    return !touch.access.is_store && rotation[0] == region_.inputs[region_.input_of(touch.access.data())].term &&
           term::are_always_equal(term::resize(rotation[1], word_), low_bits * term::like(address, 8));
  });
}

Lowerer::Operand Lowerer::lower_slice(const Term& term) {
  const Term& whole = term[0];
  const auto low = static_cast<unsigned>(term.value());
  Operand shifted;
  if (whole.width() <= word_) {
    shifted = apply(Op::LShr, operand(whole), number(low));
  } else if (whole.is(Op::Mul) && whole.width() == 2 * word_ && low >= word_) {
    std::array<Term, 2> factors{a_, b_};
    std::array<Operand, 2> operands;
    for (size_t i = 0; i < 2; ++i) {
      const bool is_unsigned = whole[i].facts().max <= term::ones(word_);
      factors[i] = (is_unsigned ? term::zext : term::sext)(factors[i], whole.width());
      operands[i] = operand(term::extract(whole[i], 0, word_));
    }
    const size_t high = required(apply(term::extract(factors[0] * factors[1], word_, word_), operands, 2));
    shifted = apply(Op::LShr, {.value = high}, number(low - word_));
  } else {
    throw Unsupported("a value is wider than a word");
  }
  return low + term.width() == whole.width() ? shifted : cut(shifted, term.width());
}

Lowerer::Operand Lowerer::lower_operator(const Term& term) {
  const Op op = term.op();
  switch (op) {
    case Op::ZExt: return operand(term[0]);
    case Op::SExt: return cut(sign_extended(term[0]), term.width());
    case Op::Extract: return lower_slice(term);
    case Op::Ite: return lower_choice(term[0], term[1], term[2]);
    case Op::Rotr:
      // A load that rotates its word by the low bits of the address has done so already.
      if (is_rotated_load(term)) return operand(term[0]);
      break;
    case Op::Not: return apply(Op::Xor, operand(term[0]), number(term::ones(term.width())));
    case Op::Concat: {
      const Operand high = apply(Op::Shl, operand(term[0]), number(term[1].width()));
      return apply(Op::Or, high, operand(term[1]));
    }
    default: break;
  }
  if (term.args().size() == 1 && !term.is(Op::Apply) && term.width() == word_)
    return {.value = required(apply(term::unary(op, a_), std::array{operand(term[0])}, 2))};
  if (term.args().size() != 2) throw Unsupported("no instructions make an operator");
  const bool is_signed = op == Op::Slt || op == Op::SDiv || op == Op::SRem;
  const Operand a = is_signed || op == Op::AShr ? sign_extended(term[0]) : operand(term[0]);
  const Operand made = apply(op, a, is_signed ? sign_extended(term[1]) : operand(term[1]));
  const bool may_spill = contains(std::array{Op::Add, Op::Sub, Op::Mul, Op::Shl, Op::AShr, Op::SDiv, Op::SRem}, op);
  return may_spill ? cut(made, term.width()) : made;
}

std::optional<size_t> Lowerer::lower_test(const Term& condition) {
  const bool is_negated = condition.is(Op::Not);
  const Term& core = is_negated ? condition[0] : condition;
  const auto signed_as_given = [&](const Term& shape) { return is_negated ? ~shape : shape; };
  if ((core.is(Op::Eq) || core.is(Op::Ult) || core.is(Op::Slt)) && core[0].width() == word_) {
    const Term shape = signed_as_given(term::binary(core.op(), a_, b_));
    if (recipe_for(shape, 2, 2)) return apply(shape, std::array{operand(core[0]), operand(core[1])}, 2);
  }
  return apply(signed_as_given(term::nonzero(a_)), std::array{operand(core)}, 2);
}

Lowerer::Operand Lowerer::lower_choice(const Term& condition, const Term& then, const Term& otherwise) {
  const Operand first = operand(then);
  const Operand second = operand(otherwise);
  const Recipe& copy = recipe_for(a_, 1, 1);
  if (const std::optional<size_t> test = guard_ && copy ? lower_test(condition) : std::nullopt) {
    Candidate::Step step = copy->steps[0];
    for (size_t& input : step.inputs) input = held(input == 0 ? first : number(0));
    step.guard = {.test = *test, .otherwise = held(second)};
    return {.value = append(std::move(step))};
  }
  const Operand mask = sign_extended(condition);
  return apply(Op::Xor, apply(Op::And, apply(Op::Xor, first, second), mask), second);
}

size_t Lowerer::make(const search::Access& access) {
  const std::array compared{region_.input_of(access.address()), region_.input_of(access.data())};
  std::vector<size_t> operands{lower(region_.inputs[compared[0]].term)};
  if (access.is_store) operands.push_back(lower(region_.inputs[compared[1]].term));
  const auto data = 0x8c9daebf & term::ones(8 * access.bytes);
  const Example trial{.inputs = {64, data, 64, data}, .outputs = {access.is_store ? 0 : data}};
  for (const Operation& operation : vocabulary_.operations(access)) {
    if (operation.outputs.size() != 1 || operation.inputs.size() != operands.size() + 2) continue;
    for (Candidate::Step& step : steps_of(operation, operands.size(), std::array{Word{0}}, vocabulary_)) {
      const bool is_in_words =
          std::ranges::count(operation.inputs, kind_, &Operation::Place::kind) == std::ssize(operands);
      step.inputs.insert(step.inputs.end(), {2, 3});
      if (!is_in_words || (!access.is_store && operation.outputs[0].kind != kind_) ||
          !gives({.steps = {step}, .results = {4}}, trial))
        continue;
      for (size_t& input : step.inputs) input = input < 2 ? operands[input] : compared[input - 2];
      return append(std::move(step));
    }
  }
  throw Unsupported("no plain instruction makes an access");
}

}  // namespace whittle::opt

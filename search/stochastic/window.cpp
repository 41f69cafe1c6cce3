#include "search/stochastic/window.hpp"

#include "support/budgets.hpp"
#include "support/text.hpp"

namespace whittle::search::inline WHITTLE_LANES::stochastic {
namespace {

/// A constant that folding two steps into one, or moving one past the other, could call for.
Word blend(Word a, Word b, unsigned word, term::Random& random) {
  const std::array blends{a + b,
                          a - b,
                          a * b,
                          a & b,
                          a | b,
                          a ^ b,
                          a << (b % word),
                          a >> (b % word),
                          ~a,
                          -a,
                          a + 1,
                          a - 1,
                          word - a,
                          Word{1} << (a % word),
                          (Word{1} << (a % word)) - 1,
                          static_cast<Word>(std::countr_zero(a)),
                          static_cast<Word>(std::popcount(a)),
                          random.below(word)};
  return random.pick(blends) & term::ones(word);
}

}  // namespace

Window::Window(ChainContext& context, Draft& draft, ValueId target)
    : context_(context), random_(context.random), draft_(draft), target_(target) {
  if (target != kNone) open(target);
  for (size_t left = random_.below(5); left > 0 && !values.empty(); --left) {
    const size_t index = random_.below(values.size());
    const ValueId value = values[index];
    if (draft.values[value].step == kNone) continue;
    if (random_.one_in(2)) values.erase(values.begin() + static_cast<ptrdiff_t>(index));
    open(value);
  }
  const size_t size = 3 + random_.below(5);
  for (size_t tries = 0; tries < 2 * size && values.size() < size; ++tries) {
    if (random_.one_in(2) && !values.empty()) {
      admit_a_reader();
    } else {
      admit(static_cast<ValueId>(random_.below(draft.values.size())));
    }
  }
  for (size_t input = 0; input < context.problem.inputs.size(); ++input) {
    const Problem::Value& value = context.problem.inputs[input];
    if (!is_held(value.kind) || (value.is_constant && random_.one_in(2))) admit(static_cast<ValueId>(input));
  }
  choose_constants();
  context.runner.work += budgets::price::kWindow;
}

bool Window::is_available(ValueId value) const {
  if (target_ == kNone || !draft_.depends_on(value, target_)) return true;
  return value != target_ && draft_.values[value].step == draft_.values[target_].step;
}

void Window::open(ValueId value) {
  const uint8_t index = draft_.values[value].step;
  if (contains(opened_, index)) return;
  opened_.push_back(index);
  variants.push_back(draft_.steps[index].variant);
  Step::each_read(draft_.steps[index], [&](ValueId read) { admit(read); });
}

void Window::admit(ValueId value) {
  if (is_available(value) && !contains(values, value)) values.push_back(value);
}

void Window::admit_a_reader() {
  const ValueId value = random_.pick(values);
  absl::InlinedVector<ValueId, 8> readers;
  for (const Step& step : draft_.steps) {
    Step::each_read(step, [&](ValueId read) {
      if (read == value)
        readers.push_back(static_cast<ValueId>(step.first_output + random_.below(step.operation().outputs.size())));
    });
  }
  if (!readers.empty()) admit(random_.pick(readers));
}

void Window::choose_constants() {
  const Repertoire& repertoire = context_.repertoire;
  if (!repertoire.has_fixed_constants) {
    const auto add_immediates = [&](const Variant& variant) {
      for (const size_t index : variant.operation->immediates) {
        const isa::Operand& operand = variant.operation->form->operands[index];
        const Bits value = variant.arguments[index].value;
        const bool is_signed = operand.kind == isa::Operand::Kind::Signed;
        constants_.push_back((is_signed ? static_cast<Bits>(term::as_signed(value, operand.width)) : value) &
                             term::ones(repertoire.word));
      }
    };
    for (const Variant* variant : variants) add_immediates(*variant);
    if (!draft_.steps.empty()) add_immediates(*random_.pick(draft_.steps).variant);
    for (const ValueId value : values) {
      const Row& row = context_.runner.row(value);
      if (row == Row::filled(row.lane[0])) constants_.push_back(row.lane[0]);
    }
  }
  constants_.push_back(repertoire.draw_constant(random_));
  for (size_t left = repertoire.has_fixed_constants ? 0 : 2; left > 0; --left) {
    const Word first = random_.pick(constants_);
    constants_.push_back(blend(first, random_.pick(constants_), repertoire.word, random_));
  }
  constants_.push_back(repertoire.draw_constant(random_));
}

const Variant* Window::draw_variant(const Operation& operation) {
  const bool takes_offset = operation.access && !context_.problem.offsets.empty() && random_.one_in(2);
  const std::span<const Word> constants = takes_offset ? std::span<const Word>(context_.problem.offsets) : constants_;
  return context_.variants.draw(operation, constants, context_.repertoire.word, random_, context_.runner.work);
}

ValueId Window::draw_value(Kind kind) {
  absl::InlinedVector<ValueId, 16> fitting;
  std::ranges::copy_if(values, std::back_inserter(fitting),
                       [&](ValueId value) { return draft_.values[value].kind == kind; });
  return fitting.empty() ? kNone : random_.pick(fitting);
}

std::optional<Step> Window::draw_step(const Operation& operation) {
  Step step{.variant = draw_variant(operation)};
  if (step.variant == nullptr) return std::nullopt;
  for (size_t i = 0; i < operation.inputs.size(); ++i) {
    step.inputs[i] = draw_value(operation.inputs[i].kind);
    if (step.inputs[i] == kNone) return std::nullopt;
  }
  return step;
}

std::optional<Step> Window::mutate(Step step) {
  const Operation& old = step.operation();
  const size_t part = random_.below(old.inputs.size() + 1);
  if (part < old.inputs.size()) {
    step.inputs[part] = draw_value(old.inputs[part].kind);
    return step.inputs[part] == kNone ? std::nullopt : std::optional(step);
  }
  const Operation& operation = !old.immediates.empty() && random_.one_in(2) ? old : context_.repertoire.draw(random_);
  std::optional<Step> mutant = draw_step(operation);
  for (size_t i = 0; mutant && i < std::min(old.inputs.size(), operation.inputs.size()); ++i) {
    if (old.inputs[i].kind == operation.inputs[i].kind) mutant->inputs[i] = step.inputs[i];
  }
  return mutant;
}

ValueId Window::append(const Step& step) {
  constexpr size_t kStepsOfARewrite = 2;
  if (!draft_.has_room(1 + kStepsOfARewrite)) return kNone;
  const size_t index = draft_.steps.size();
  const ValueId first = draft_.add(step);
  context_.runner.show(draft_, index);
  context_.runner.work += 4 * draft_.values.size();
  // Reject a step whose last output repeats an existing value. Flags come last, so new flags are enough to keep it.
  const auto last = static_cast<ValueId>(first + step.operation().outputs.size() - 1);
  for (ValueId value = 0; value < first; ++value) {
    if (context_.runner.row(value) == context_.runner.row(last) &&
        draft_.values[value].kind == draft_.values[last].kind)
      return kNone;
  }
  for (ValueId value = first; value <= last; ++value) admit(value);
  return first;
}

void Window::speculate(const Operation& operation) {
  if (const std::optional<Step> step = draw_step(operation)) append(*step);
}

void Window::speculate() {
  if (opened_.empty() || random_.one_in(3)) {
    speculate(variants.empty() || random_.one_in(2) ? context_.repertoire.draw(random_)
                                                    : *random_.pick(variants)->operation);
    return;
  }
  const Step old = draft_.steps[random_.pick(opened_)];
  const std::optional<Step> mutant = mutate(old);
  const ValueId made = mutant ? append(*mutant) : kNone;
  if (made == kNone || draft_.values[made].kind != draft_.values[old.first_output].kind || random_.one_in(2)) return;
  // Also copy one reader of the old value onto the mutant: the change may be easier to compensate for there.
  for (const uint8_t index : opened_) {
    Step reader = draft_.steps[index];
    bool reads_it = false;
    Step::each_read(reader, [&](ValueId& read) {
      reads_it = reads_it || read == old.first_output;
      if (read == old.first_output) read = made;
    });
    if (!reads_it) continue;
    append(reader);
    return;
  }
}

}  // namespace whittle::search::inline WHITTLE_LANES::stochastic

#include "opt/regions/region.hpp"

#include "support/extent.hpp"
#include "support/text.hpp"
#include "term/tape.hpp"
#include "term/walk.hpp"
#include "verify/definition.hpp"
#include "verify/trial.hpp"

namespace whittle::opt {
namespace {

using term::Op;

std::vector<Term> terms_of(const std::vector<Region::Value>& values) {
  std::vector<Term> terms(values.size());
  std::ranges::transform(values, terms.begin(), &Region::Value::term);
  return terms;
}

/// The immediates of the old code first, and then the constants of what it computes.
std::vector<search::Word> constants_in(const Region& region) {
  std::vector<search::Word> found;
  const auto add = [&](Bits value) {
    if (value != 0 && !contains(found, value)) found.push_back(value);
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

/// What is added to a base in the region's addresses and results, the distances between those, and an index's scales.
std::vector<search::Word> offsets_in(const Region& region) {
  std::vector<Bits> places{0};
  const auto note = [&](const Term& sum) {
    if (sum.is(Op::Add) && sum[1].is_const() && !contains(places, sum[1].value())) places.push_back(sum[1].value());
  };
  for (const Region::Touch& touch : region.touches) note(region.inputs[region.input_of(touch.access.address())].term);
  std::ranges::for_each(region.outputs, note, &Region::Value::term);
  std::vector<search::Word> offsets;
  const auto add = [&](Bits offset) {
    const auto word = offset & term::ones(region.dag->isa->word);
    if (!contains(offsets, word)) offsets.push_back(word);
  };
  for (const Bits from : places) {
    for (const Bits to : places) add(to - from);
  }
  for (const Region::Touch& touch : region.touches) {
    for (Bits part = 1; touch.access.may_narrow && part < touch.access.bytes; ++part) {
      for (const Bits place : places) add(place + part);
    }
  }
  for (const Bits scale : {1, 2}) add(scale);
  return offsets;
}

}  // namespace

Region::Value Region::value_at(Dag::ValueId id, Term term) const {
  return {.id = id, .term = std::move(term), .kind = dag->values[id].file};
}

void Region::add_touch(const isa::Access& access, size_t node, bool may_narrow) {
  const search::Access made{.number = touches.size(),
                            .is_store = access.is_store,
                            .bytes = access.bytes(),
                            .may_narrow = may_narrow && !access.is_store};
  touches.push_back({.access = made, .is_conditional = !access.guard.is_ones(), .node = node});
  inputs.push_back({.term = access.requested, .kind = made.address(), .is_derived = true});
  inputs.push_back({.term = access.value, .kind = made.data(), .is_derived = access.is_store});
  if (!access.is_store) return;
  // The store check of a store that is not made is 1.
  outputs.push_back({.term = term::zext(~access.guard, access.address.width()), .kind = made.store_check()});
  if (touches.back().is_conditional)
    inputs.push_back({.term = term::like(access.address, 1), .kind = made.store_check()});
}

Term Region::repeated_load(const isa::Access& load, size_t first) const {
  const isa::Isa& isa = *dag->isa;
  for (const Touch& touch : std::span(touches).subspan(first)) {
    if (load.is_store || !touch.access.may_narrow || touch.is_conditional) continue;
    const Term& address = inputs[input_of(touch.access.address())].term;
    const Term offset = load.requested - address;
    // Machines differ in what they load from a misaligned address, but then both loads do the same.
    const bool is_same = offset.is_zero() && load.bytes() == touch.access.bytes;
    const bool is_part = offset.is_const() && lies_within(offset.value(), load.bytes(), touch.access.bytes) &&
                         isa.first_byte(address, touch.access.bytes) == address && load.address == load.requested;
    if (!is_same && !is_part) continue;
    const Bits below = isa.big_endian ? touch.access.bytes - load.bytes() - offset.value() : offset.value();
    return term::extract(inputs[input_of(touch.access.data())].term, 8 * static_cast<unsigned>(below),
                         8 * load.bytes());
  }
  return {};
}

size_t Region::input_of(search::Kind kind) const {
  return static_cast<size_t>(std::ranges::find(inputs, kind, &Value::kind) - inputs.begin());
}

std::vector<Term> Region::variables() const {
  std::vector<Term> roots = terms_of(outputs);
  for (const Value& input : inputs) {
    if (input.is_derived) roots.push_back(input.term);
  }
  return term::variables(roots);
}

bool Region::complete() {
  for (Dag::ValueId value = 0; dag->is_entry(value); ++value) {
    if (dag->is_wired(value)) inputs.push_back(value_at(value, dag->values[value].term));
  }
  const std::vector<Term> needed = variables();
  const auto is_idle_load = [&](const Touch& touch) {
    const Value& data = inputs[input_of(touch.access.data())];
    return !touch.access.is_store && !touch.access.may_narrow && !contains(needed, data.term);
  };
  const auto is_foreign = [&](const Value& value) {
    const auto is_floating = [](const Term& part) { return term::is_floating(part.op()); };
    return value.term.width() > lanes::lane_bits_for(dag->isa->word) ||
           (value.id != Dag::kNone && dag->isa->flags[value.kind]) ||
           std::ranges::any_of(term::subterms(value.term), is_floating);
  };
  return std::ranges::none_of(inputs, is_foreign) && std::ranges::none_of(outputs, is_foreign) &&
         std::ranges::none_of(touches, is_idle_load);
}

Term stand_in(const Term& known, size_t index) {
  if (known.is_const()) return known;
  const std::string name = fmt::format("@input{}", index);
  if (known.is(Op::SExt)) return term::sext(term::variable(name, known[0].width()), known.width());
  return term::zext(term::variable(name, static_cast<unsigned>(std::bit_width(known.facts().max))), known.width());
}

search::Problem problem_of(const Region& region, bool hints) {
  search::Problem problem;
  std::vector<Term> variables;
  std::vector<Term> wanted = terms_of(region.inputs);
  Term counts = region.counts;
  for (const Region::Value& input : region.inputs) {
    const Term& value = input.term;
    problem.inputs.push_back({.kind = input.kind, .width = value.width(), .is_constant = value.is_const()});
    variables.push_back(value.is_const() || input.is_derived ? term::variable("@unused", value.width())
                                                             : term::variables(value)[0]);
  }
  for (const Region::Value& output : region.outputs) {
    const Term& value = output.term;
    problem.outputs.push_back({.kind = output.kind, .width = value.width(), .demanded = output.demanded});
    wanted.push_back(value & term::like(value, output.demanded));
    counts = counts & term::eq(verify::undefined_bits(value), 0);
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

  for (const Region::Touch& touch : region.touches) problem.accesses.push_back(touch.access);
  if (!region.touches.empty()) problem.offsets = offsets_in(region);
  if (const std::optional<Dag::Node>& jump = region.dag->jump; jump && region.has_jump) {
    problem.takes_test = [is_predicated =
                              jump->instruction.form->unpredicated != nullptr](const search::Operation& test) {
      return is_predicated == (test.role == search::Operation::Role::Predicate) &&
             test.form->meaning().actions.skips_slot.is_zero();
    };
  }
  if (hints) {
    problem.hints = constants_in(region);
    for (const isa::Instruction& old : region.old_code) problem.favourites.push_back(&old.form->always());
  }
  return problem;
}

std::vector<search::Word> inputs_at(const Region& region, const verify::Assignment& counterexample) {
  std::vector<search::Word> inputs;
  inputs.reserve(region.inputs.size());
  for (const Region::Value& input : region.inputs) inputs.push_back(verify::value_of(input.term, counterexample));
  return inputs;
}

Term goes_wrong(const Region& region, const search::Candidate& candidate) {
  const std::vector<Term> made = search::outputs_of(candidate, terms_of(region.inputs));
  Term differs = term::truth(false);
  for (size_t i = 0; i < made.size(); ++i) {
    const Term& wanted = region.outputs[i].term;
    const Term mask = term::like(wanted, region.outputs[i].demanded);
    differs = differs | (term::eq(verify::undefined_bits(wanted), 0) & ~term::eq(wanted & mask, made[i] & mask));
  }
  return region.counts & differs;
}

}  // namespace whittle::opt

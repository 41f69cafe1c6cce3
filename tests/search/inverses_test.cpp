// This file is compiled for each width of lanes.

#include "common/test.hpp"
#include "lanes/batch.hpp"
#include "search/space.hpp"
#include "term/random.hpp"

namespace whittle::test {
namespace {

using lanes::Row;

Row random_row(term::Random& random, unsigned width) {
  Row row;
  for (lanes::Lane& word : row.lane)
    word = static_cast<lanes::Lane>((random.one_in(2) ? random.next() : random.edgy(width)) & term::ones(width));
  return row;
}

std::vector<lanes::Source> sources_of(const std::vector<Row>& rows) {
  std::vector<lanes::Source> sources(rows.size());
  std::ranges::transform(rows, sources.begin(), lanes::same);
  return sources;
}

/// Runs an operation forwards on random inputs, and then backwards from its result, which must allow those inputs.
void check_pattern(const search::Variant& variant, const search::Pattern& pattern, bool is_all_demanded,
                   term::Random& random) {
  const search::Operation& operation = *variant.operation;
  std::map<size_t, Row> unknowns;
  std::vector<Row> inputs;
  std::vector<Row> known;
  for (size_t i = 0; i < operation.inputs.size(); ++i) {
    const Row row = random_row(random, operation.inputs[i].term.width());
    const bool is_unknown = (pattern.unknown >> i & 1) != 0;
    inputs.push_back(is_unknown ? unknowns.emplace(pattern.which.at(i), row).first->second : known.emplace_back(row));
  }
  for (const search::Word parameter : variant.parameters) inputs.push_back(known.emplace_back(Row::filled(parameter)));
  lanes::Batch batch;
  Row result = batch.run(operation.forward, sources_of(inputs), 1)[pattern.output][0];
  const unsigned width = operation.outputs[pattern.output].term.width();
  const Row mask =
      is_all_demanded ? Row::filled(static_cast<lanes::Lane>(term::ones(width))) : random_row(random, width);
  for (size_t lane = 0; lane < lanes::kLanes; ++lane) result.lane.at(lane) &= mask.lane.at(lane);
  known.insert(known.end(), {result, mask});
  const std::span<const lanes::Source> inverse = batch.run(pattern.program, sources_of(known), 1);
  if (inverse[0][0] != Row{} || !unknowns.at(0).matches(inverse[1][0], inverse[2][0]))
    FAIL(operation.form->mnemonic << ", output " << pattern.output << ", unknown inputs " << pattern.unknown);
}

}  // namespace

#ifdef WHITTLE_WIDE_LANES
TEST_CASE("working backwards at 64 bits never rules out the inputs that gave a result") {
  const std::string name = "rv64gcb";
#else
TEST_CASE("working backwards through any instruction never rules out the inputs that gave its result") {
  const std::string name = GENERATE("rv32imb", "pic32", "esp32", "arm9", "arm9-thumb", "cortex-m4");
#endif
  const bool is_all_demanded = GENERATE(true, false);
  INFO(name << (is_all_demanded ? "" : ", some bits"));
  const sim::Model model(target(name));
  const search::Vocabulary vocabulary(model, *target(name).isa, sim::Goal::Length);
  const search::Problem problem{.outputs = {{.kind = 0, .width = lanes::kLaneBits}}};
  const search::Space space = search::make_space(
      vocabulary, {.constants = {0, 1, 5, 16, 31, 32, 0xff00, ~lanes::Lane{0}}, .most_combinations = 12}, problem);
  term::Random random(23);
  size_t count = 0;
  for (const search::Family& family : space.families) {
    const auto check_all = [&](const std::vector<search::Pattern>& patterns) {
      for (const search::Pattern& pattern : patterns) {
        for (int i = 0; i < 24 * scale(); ++i)
          check_pattern(random.pick(family.variants), pattern, is_all_demanded, random);
      }
      count += patterns.size();
    };
    check_all(family.operation->patterns(is_all_demanded));
    for (const search::Kinds& kinds : space.joint_kinds)
      check_all(family.operation->joint_patterns(kinds, is_all_demanded));
  }
  CHECK(count > 30);
}

}  // namespace whittle::test

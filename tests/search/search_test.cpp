#include <tbb/task_arena.h>

#include "common/simd.hpp"
#include "common/test.hpp"
#include "garden.hpp"
#include "isa/catalog.hpp"
#include "isa/isa.hpp"

namespace whittle::test {
namespace {

/// Plants goals, and requires code for each that is no dearer, and no claim that there is none. Gives the dearest.
unsigned harvest(Garden& garden, int count, size_t length, const std::vector<Crop>& crops, size_t inputs = 2) {
  term::Random random(12 + length);
  unsigned dearest = 0;
  for (int i = 0; i < count * scale(); ++i) {
    const Crop crop = crops[static_cast<size_t>(i) % crops.size()];
    const auto [problem, cost, spelling] = garden.plant(random, length, crop, inputs);
    INFO("length " << length << ", goal " << i << ": " << spelling);
    ExampleJudge judge(problem);
    const search::Summary summary = garden.search(problem, judge, is_guarded(crop) ? length + 1 : length);
    REQUIRE(judge.cheapest <= cost);
    for (const search::Exhausted& space : summary.exhausted)
      CHECK((is_guarded(crop) || space.least_cost <= judge.cheapest));
    dearest = std::max(dearest, judge.cheapest);
  }
  return dearest;
}

/// All that a search of some seeded goals comes to, under a budget that ends several of them.
auto outcomes(size_t max_bytes = search::Options().max_bytes) {
  Garden garden(target("rv32im"),
                {"add", "sub", "and", "or", "xor", "sltu", "sll", "mulhu", "divu", "addi", "slli", "srai"}, {1, 2, 31});
  garden.options.work = 30'000'000;
  garden.options.max_bytes = max_bytes;
  term::Random random(13);
  std::vector<std::tuple<uint64_t, int, bool, std::set<std::string>>> all;
  for (int i = 0; i < 6; ++i) {
    const search::Problem problem = garden.plant(random, 7).problem;
    ExampleJudge judge(problem);
    const search::Summary summary = garden.search(problem, judge, 6);
    all.emplace_back(summary.work, judge.considered, summary.is_narrowed, judge.ties);
  }
  return all;
}

/// A function that nothing short computes.
search::Problem scrambler() {
  const search::Problem::Value word{.kind = 0, .width = 32};
  return {.inputs = {word, word}, .outputs = {word}, .sample = [](const std::vector<search::Word>& in) {
            const auto mixed = static_cast<search::Word>(term::mix((uint64_t{in[0]} << 32) | in[1]));
            return std::optional(search::Example{.inputs = in, .outputs = {mixed}});
          }};
}

std::vector<std::pair<size_t, size_t>> claims_of(const search::Summary& summary) {
  std::vector<std::pair<size_t, size_t>> claims;
  claims.reserve(summary.exhausted.size());
  for (const search::Exhausted& space : summary.exhausted) claims.emplace_back(space.length, space.least_cost);
  return claims;
}

}  // namespace

TEST_CASE("the pruned search finds the same optimum as a plain enumerator") {
  const auto [name, goal, mnemonics] = GENERATE(table<std::string, sim::Goal, Mnemonics>({
      {"rv32im", sim::Goal::Length, {"add", "sub", "and", "sltu", "sll", "srai", "xori"}},
      {"rv32imb", sim::Goal::Length, {"mul", "mulh", "remu", "minu", "sh1add", "clz", "ror"}},
      {"rv64gcb", sim::Goal::Length, {"addw", "sub", "mulhu", "sraiw", "add.uw", "slli", "clz"}},
      {"pic32", sim::Goal::Length, {"multu", "mfhi", "mflo", "movn", "nor", "ins"}},
      {"toy8", sim::Goal::Length, {"add", "adc", "sub", "xor", "sar", "addi"}},
      {"rv32im", sim::Goal::Speed, {"add", "sub", "divu", "remu", "sltu", "srai"}},
      {"rv32imac", sim::Goal::Size, {"add", "sub", "sltu", "addi", "xori", "slli"}},
  }));
  Garden garden(target(name), mnemonics, {1, goal == sim::Goal::Size ? 32U : 5U}, goal);
  term::Random random(11);
  unsigned dearest = 0;
  for (int i = 0; i < 12 * scale(); ++i) {
    INFO(name << ", goal " << i);
    const search::Problem problem = garden.plant(random, 3, i % 3 == 2 ? Crop::TwoWords : Crop::Word).problem;
    ExampleJudge pruned(problem);
    ExampleJudge plain(problem);
    garden.search(problem, pruned, 3);
    garden.enumerate_plainly(problem, plain, 3);
    REQUIRE(pruned.cheapest == plain.cheapest);
    dearest = std::max(dearest, plain.cheapest);
  }
  CHECK(dearest >= 3);
}

TEST_CASE("an immediate that no short form holds costs the whole instruction") {
  const isa::Target& compressed = target("rv32imac");
  const sim::Model model(compressed);
  const search::Vocabulary vocabulary(model, *compressed.isa, sim::Goal::Size, {"andi"});
  const auto cost = [&](term::Bits immediate) {
    return search::variant_of(vocabulary.operations().at(0), std::array{immediate & 0xfff}).value().least_cost;
  };
  CHECK(cost(31) == 2);
  CHECK(cost(32) == 4);
  CHECK(cost(static_cast<term::Bits>(-32)) == 2);
  CHECK(cost(static_cast<term::Bits>(-33)) == 4);
}

TEST_CASE("every tie is listed if ties are wanted") {
  const Mnemonics mnemonics = GENERATE(Mnemonics{"sub", "xor", "slli"}, Mnemonics{"add", "or", "slli"},
                                       Mnemonics{"add", "mul", "slli", "xori"});
  Garden garden(target("rv32im"), mnemonics, {1});
  garden.options.wants_ties = true;
  term::Random random(15);
  size_t most = 0;
  for (int i = 0; i < 6 * scale(); ++i) {
    INFO(mnemonics[1] << ", goal " << i);
    const search::Problem problem = garden.plant(random, 4).problem;
    ExampleJudge pruned(problem, true);
    ExampleJudge plain(problem, true);
    garden.search(problem, pruned, 4);
    garden.enumerate_plainly(problem, plain, 4);
    REQUIRE(pruned.ties == plain.ties);
    most = std::max(most, plain.cheapest == 4 ? plain.ties.size() : 0);
  }
  CHECK(most > 1);
}

TEST_CASE("a planted program of four steps is always matched") {
  const auto [name, mnemonics] = GENERATE(table<std::string, Mnemonics>({
      {"rv32im",
       {"add", "sub", "and", "or", "xor", "sll", "srl", "sra", "slt", "sltu", "addi", "andi", "slli", "srai"}},
      {"rv32imb", {"sub", "andn", "orn", "max", "bset", "bext", "mulhu", "div", "sext.b", "rev8"}},
      {"rv64gcb",
       {"subw", "add", "andn", "sllw", "srliw", "srai", "mulw", "mulh", "divuw", "sh1add.uw", "rolw", "addiw"}},
      {"pic32", {"subu", "xor", "mult", "madd", "mthi", "mflo", "mfhi", "movz", "ext", "wsbh", "sltiu"}},
      {"toy8", {"add", "adc", "sub", "and", "or", "sar", "addi"}},
  }));
  INFO(name);
  Garden garden(target(name), mnemonics, {1, 3, 7});
  CHECK(harvest(garden, 25, 4, {Crop::Word, Crop::Word, Crop::SomeBits, Crop::TwoWords}) == 4);
}

TEST_CASE("a planted program of five steps is always matched, on every target") {
  // With the number of inputs, and a step of each of the machine's ways to pass a value on.
  const std::map<std::string, std::pair<size_t, Mnemonics>> plots{
      {"rv32", {2, {"add", "sub", "xor", "or", "sll", "mul", "srai", "addi"}}},
      {"rv64", {2, {"add", "subw", "xor", "or", "sllw", "mul", "srai", "addiw"}}},
      {"mips32", {2, {"subu", "xor", "multu", "mfhi", "movn", "rotr"}}},
      {"xtensa", {2, {"sub", "xor", "addx2", "ssr", "src", "moveqz"}}},
      {"arm", {1, {"mvns", "mul"}}},
      {"thumb2", {1, {"rbit", "clz", "mul", "muls"}}},
      {"thumb", {2, {"subs", "adcs", "eors"}}},
  };
  for (const std::string& name : built_in_targets()) {
    INFO(name);
    const std::string family = isa::Catalog().summary(name).isa;
    const auto& [inputs, mnemonics] =
        plots.at(family == "arm" && target(name).isa->forms_of("mla").empty() ? "thumb" : family);
    Garden garden(target(name), mnemonics, {3});
    CHECK(harvest(garden, 8, 5, {Crop::Word}, inputs) == 5);
  }
}

TEST_CASE("a planted program of six steps is always matched, whatever its shape") {
  const auto [name, mnemonics] = GENERATE(table<std::string, Mnemonics>({
      {"rv32im", {"add", "sub", "xor", "or", "srl", "slli"}},
      {"rv32im", {"sub", "and", "mul", "sltu", "sll", "srai"}},
      {"esp8266", {"xor", "addx2", "neg", "srli"}},
  }));
  Garden garden(target(name), mnemonics, {3});
  garden.is_bushy = GENERATE(false, true);
  INFO(name << ", " << mnemonics[1] << (garden.is_bushy ? ", bushy" : ""));
  CHECK(harvest(garden, 6, 6, {Crop::Word}) == 6);
}

TEST_CASE("a planted program is matched if its steps have three operands, or its last reads two results of one") {
  const auto [name, mnemonics] = GENERATE(table<std::string, Mnemonics>({
      {"pic32", {"subu", "xor", "movn", "sll"}},
      {"cortex-m4", {"mla", "rbit", "sadd16"}},
      {"cortex-m4", {"umull", "smlal", "qadd"}},
      {"cortex-m0", {"adds", "adcs", "sbcs", "lsls"}},
  }));
  Garden garden(target(name), mnemonics, {3});
  garden.is_bushy = GENERATE(false, true);
  INFO(name << ", " << mnemonics[1] << (garden.is_bushy ? ", bushy" : ""));
  const size_t length = mnemonics[0] == "umull" ? 3 : 4;
  CHECK(harvest(garden, 10, length, {Crop::Word}) == length);
}

TEST_CASE("a planted program of two steps from all that a target has is always matched") {
  for (const char* const name : {"rv32imb", "pic32", "esp32", "arm9", "cortex-m4"}) {
    INFO(name);
    Garden garden(target(name), {}, {1, 8, 15});
    CHECK(harvest(garden, 30, 2, {Crop::Word, Crop::Word, Crop::SomeBits}) == 2);
  }
}

TEST_CASE("planted goals of some bits, of flags and of a truth are always matched") {
  const auto [name, mnemonics, crops] = GENERATE(table<std::string, Mnemonics, std::vector<Crop>>({
      {"rv32im",
       {"add", "sub", "and", "xor", "sra", "sltu", "mul", "addi", "srai", "slli", "bne", "blt"},
       {Crop::SomeBits, Crop::Truth}},
      {"arm9-thumb",
       {"adds", "subs", "adcs", "eors", "lsrs", "cmp", "bcs", "bgt"},
       {Crop::SomeBits, Crop::Flags, Crop::WordAndFlags, Crop::Truth}},
  }));
  INFO(name);
  Garden garden(target(name), mnemonics, {1, 3});
  CHECK(harvest(garden, 20, 2, crops) == 2);
  CHECK(harvest(garden, 20, 3, crops) == 3);
}

TEST_CASE("a planted program with steps under a test is always matched") {
  const auto [name, mnemonics] = GENERATE(table<std::string, Mnemonics>({
      {"rv32im", {"add", "sub", "and", "xori", "srai", "bne", "bltu"}},
      {"pic32", {"subu", "xor", "sll", "bltz", "beq"}},
      {"esp8266", {"add", "xor", "addi", "bany", "bge"}},
      {"arm9", {"mvns", "mul", "mulcs", "mvnmi"}},
  }));
  INFO(name);
  Garden garden(target(name), mnemonics, {1, 3});
  CHECK(harvest(garden, 12, 2, {Crop::GuardedWord}) >= 2);
  CHECK(harvest(garden, 12, 3, {Crop::GuardedWord}) >= 3);
  CHECK(harvest(garden, 12, 3, {Crop::GuardedThenWord, Crop::TwoGuardedWords}) >= 3);
}

TEST_CASE("the outcome does not depend on the number of threads, even at the memory limit") {
  const size_t max_bytes = GENERATE(search::Options().max_bytes, size_t{4} << 20);
  const auto with = [&](int threads) { return tbb::task_arena(threads).execute([&] { return outcomes(max_bytes); }); };
  CHECK(with(1) == with(2));
}

TEST_CASE("the outcome does not depend on the SIMD kernels") {
  const auto expected = outcomes();
  with_each_kernel_set([&] { CHECK(outcomes() == expected); });
}

TEST_CASE("only what was searched to its end is called exhausted") {
  Garden garden(target("rv32im"), {"add", "xor", "sll", "addi"}, {1, 2});
  const search::Problem problem = scrambler();
  ExampleJudge judge(problem);
  const auto exhausted = [](const search::Summary& summary) {
    return summary.exhausted.empty() ? 0 : summary.exhausted[0].length;
  };
  const search::Summary whole = garden.search(problem, judge, 5);
  REQUIRE(exhausted(whole) == 5);
  CHECK(whole.exhausted[0].least_cost == 6);
  CHECK_FALSE((whole.is_cut_short || whole.is_narrowed));
  SECTION("under a budget") {
    garden.options.work = whole.work / 2;
    const search::Summary summary = garden.search(problem, judge, 5);
    CHECK(summary.is_cut_short);
    CHECK(exhausted(summary) < 5);
  }
  SECTION("past the deadline") {
    garden.options.deadline = Deadline::in(0);
    const search::Summary summary = garden.search(problem, judge, 5);
    CHECK(summary.is_cut_short);
    CHECK(exhausted(summary) == 0);
  }
  SECTION("short of memory") {
    garden.options.max_bytes = 100'000;
    const search::Summary summary = garden.search(problem, judge, 5);
    CHECK(summary.is_narrowed);
    CHECK(exhausted(summary) < 5);
  }
}

TEST_CASE("a search that is stopped again and again ends as one in one piece does") {
  Garden garden(target("rv32im"), {"add", "sub", "xor", "or", "sltu", "sll", "srai"}, {1, 31});
  term::Random random(21);
  int stops = 0;
  for (int i = 0; i < 4 * scale(); ++i) {
    const search::Problem problem = i == 0 ? scrambler() : garden.plant(random, 6).problem;
    garden.options.work = UINT64_MAX;
    ExampleJudge whole(problem);
    const search::Summary expected = garden.search(problem, whole, 6);
    garden.options.work = 6'000'000;
    search::Checkpoint checkpoint;
    for (bool is_done = false; !is_done; ++stops) {
      REQUIRE(stops < 1000 * scale());
      ExampleJudge judge(problem);
      const search::Summary summary = garden.search(problem, judge, 6, &checkpoint);
      is_done = !summary.is_cut_short;
      if (is_done)
        CHECK(std::pair(judge.cheapest, claims_of(summary)) == std::pair(whole.cheapest, claims_of(expected)));
    }
  }
  CHECK(stops > 8 * scale());
}

TEST_CASE("merged shards find and exhaust what one search does") {
  constexpr size_t kShards = 3;
  const size_t length = GENERATE(3, 4, 5);
  // Comparisons give many values that are equal on nearly all inputs.
  Garden garden(target("rv32im"), {"add", "sub", "xor", "sltu", "slt", "srai", "addi"}, {1, 31});
  garden.is_bushy = true;
  term::Random random(22);
  for (int i = 0; i < 6 * scale(); ++i) {
    INFO("length " << length << ", goal " << i);
    const search::Problem problem = i == 0 ? scrambler() : garden.plant(random, length).problem;
    garden.options.shard.reset();
    ExampleJudge whole(problem);
    const search::Summary expected = garden.search(problem, whole, length);
    std::vector<search::Checkpoint> shards(kShards);
    for (size_t number = 1; number <= kShards; ++number) {
      garden.options.shard = {.number = number, .count = kShards, .least_work = 0};
      // As the judge of `whittle search` does, it takes what costs as much as its best.
      ExampleJudge judge(problem, true);
      garden.search(problem, judge, length, &shards[number - 1]);
    }
    garden.options.shard = {.number = 0, .count = kShards, .least_work = 0};
    search::Checkpoint checkpoint = search::merged(shards);
    ExampleJudge judge(problem);
    const search::Summary summary = garden.search(problem, judge, length, &checkpoint);
    CHECK_FALSE(summary.is_cut_short);
    CHECK(judge.ties == whole.ties);
    CHECK(claims_of(summary) == claims_of(expected));
  }
}

TEST_CASE("each shard does a part of the work") {
  constexpr size_t kShards = 3;
  Garden garden(target("rv32im"), {"add", "xor", "sll", "addi"}, {1, 2});
  const search::Problem problem = scrambler();
  ExampleJudge judge(problem);
  const uint64_t whole = garden.search(problem, judge, 6).work;
  for (size_t number = 1; number <= kShards; ++number) {
    garden.options.shard = {.number = number, .count = kShards, .least_work = 0};
    CHECK(garden.search(problem, judge, 6).work < whole * 3 / 4);
  }
}

TEST_CASE("a merge claims no length that a shard has not finished") {
  Garden garden(target("rv32im"), {"add", "xor", "sll", "addi"}, {1, 2});
  const search::Problem problem = scrambler();
  ExampleJudge judge(problem);
  std::vector<search::Checkpoint> shards(2);
  garden.options.shard = {.number = 1, .count = 2, .least_work = 0};
  const uint64_t work = garden.search(problem, judge, 5, shards.data()).work;
  garden.options.shard = {.number = 2, .count = 2, .least_work = 0};
  garden.options.work = work * 3 / 4;
  REQUIRE(garden.search(problem, judge, 5, &shards[1]).is_cut_short);
  garden.options.shard = {.number = 0, .count = 2, .least_work = 0};
  garden.options.work = UINT64_MAX;
  search::Checkpoint checkpoint = search::merged(shards);
  const search::Summary summary = garden.search(problem, judge, 5, &checkpoint);
  CHECK(summary.is_cut_short);
  CHECK(summary.exhausted.at(0).length == 4);
}

}  // namespace whittle::test

#include "search/stochastic/stochastic.hpp"

#include <tbb/task_arena.h>

#include <nlohmann/json.hpp>

#include "common/tools.hpp"
#include "ipa/contracts.hpp"
#include "opt/regions/search_function.hpp"
#include "opt/regions/seed.hpp"
#include "opt/regions/whole.hpp"
#include "search/enumerate/examples.hpp"
#include "term/random.hpp"
#include "verify/trial.hpp"

namespace whittle::test {
namespace {

using search::Candidate;
using search::Example;
using search::Problem;

constexpr size_t kInputs = 3;

/// Judges by examples of its own, and keeps a record of what it was shown.
class Recorder : public search::Judge {
 public:
  Recorder(const Problem& problem, size_t length) : shortest(length), problem_(problem) {
    term::Random random(20);
    while (examples.size() < 300) {
      std::vector<search::Word> inputs(kInputs);
      for (search::Word& input : inputs) input = static_cast<search::Word>(random.edgy(32));
      if (const auto example = problem.sample(inputs)) examples.push_back(*example);
    }
  }

  Ruling consider(const Candidate& candidate) override {
    for (const Candidate::Step& step : candidate.steps)
      record += fmt::format("{} {} {}; ", step.variant.operation->form->mnemonic, fmt::join(step.inputs, ","),
                            fmt::join(step.variant.parameters, ","));
    for (const Example& example : examples) {
      if (search::passes(problem_, candidate, example)) continue;
      ++refuted;
      return {.kind = Ruling::Kind::Wrong, .counterexample = example};
    }
    shortest = std::min(shortest, candidate.steps.size());
    return {.kind = Ruling::Kind::Right};
  }

  unsigned cost_limit() const override { return static_cast<unsigned>(shortest); }

  std::vector<Example> examples;
  size_t shortest;
  size_t refuted = 0;
  std::string record;

 private:
  const Problem& problem_;
};

/// Writes programs for RV32.
class Author {
 public:
  size_t add(const std::string& mnemonic, std::vector<size_t> inputs, const std::vector<term::Bits>& immediates = {}) {
    const auto operation =
        std::ranges::find(vocabulary.operations(), mnemonic, [](const auto& any) { return any.form->mnemonic; });
    const std::optional<search::Variant>& variant = vocabulary.variant(*operation, immediates);
    if (!variant) throw std::logic_error("the immediate does not fit");
    program.steps.push_back({.variant = *variant, .inputs = std::move(inputs)});
    program.results = {kInputs + program.steps.size() - 1};
    return program.results[0];
  }

  /// The same in three or four steps.
  size_t add_padded(const std::string& mnemonic, size_t a, size_t b) {
    if (mnemonic == "add") return add("add", {add("xor", {a, b}), add("slli", {add("and", {a, b})}, {1})});
    if (mnemonic == "sub") return add("addi", {add("add", {a, add("xori", {b}, {0xfff})})}, {1});
    if (mnemonic == "xor") return add("sub", {add("or", {a, b}), add("and", {a, b})});
    if (mnemonic == "and") return add("sub", {add("add", {a, b}), add("or", {a, b})});
    return add("add", {add("and", {a, add("xori", {b}, {0xfff})}), b});
  }

  /// A random program that has `length` steps, or more if `is_padded`.
  void plant(uint64_t seed, size_t length, bool is_padded) {
    const std::vector<std::string> mnemonics{"add", "sub", "xor", "add", "sub", "xor", "and", "or"};
    term::Random random(seed);
    program = {};
    std::vector<size_t> values{0, 1, 2};
    for (size_t i = 0; i < length; ++i) {
      const std::string& mnemonic = random.pick(mnemonics);
      const size_t other = values[i < 3 ? i / 2 : random.below(values.size() - 1)];
      if (i % 3 == 1) {
        values.push_back(add("srli", {values.back()}, {1 + random.below(7)}));
      } else {
        values.push_back(is_padded ? add_padded(mnemonic, values.back(), other)
                                   : add(mnemonic, {values.back(), other}));
      }
    }
  }

  Problem problem() const {
    const Problem::Value word{.kind = 0, .width = 32};
    return {.inputs = std::vector(kInputs, word),
            .outputs = {word},
            .sample = [program = program](const std::vector<search::Word>& inputs) {
              return std::optional(Example{.inputs = inputs, .outputs = search::outputs_of(program, inputs)});
            }};
  }

  uint64_t search_stochastically(const Problem& problem, Recorder& judge, uint64_t work) const {
    return search::search_stochastically(problem, vocabulary, {.seeds = {program}}, judge,
                                         {.may_branch = false, .work = work});
  }

  sim::Model model{target("rv32im")};
  search::Vocabulary vocabulary{model, *target("rv32im").isa, sim::Goal::Length};
  Candidate program;
};

constexpr std::string_view kTypes = "typedef unsigned u32; typedef unsigned long long u64;\n";

nlohmann::json optimized(const std::string& name, const std::string& source, const std::vector<std::string>& options) {
  const ScratchFolder scratch;
  std::vector<std::string> words{"opt",
                                 scratch.write("f.c", std::string(kTypes) + source),
                                 "-t",
                                 name,
                                 "--goal",
                                 "length",
                                 "--json",
                                 "-",
                                 "--no-constant-time"};
  words.insert(words.end(), options.begin(), options.end());
  const Outcome outcome = whittle(words);
  INFO(outcome.errors);
  REQUIRE(outcome.status == 0);
  const nlohmann::json function = nlohmann::json::parse(outcome.out).at("files").at(0).at("functions").at(0);
  REQUIRE(function.at("status") == "changed");
  return function.at("best");
}

}  // namespace

TEST_CASE("the stochastic search takes the padding out of programs that are beyond the enumerator") {
  constexpr uint64_t kWork = 100'000'000;
  constexpr size_t kLength = 9;
  Author author;
  int beyond = 0;
  for (int i = 0; i < 8 * scale(); ++i) {
    INFO("program " << i);
    author.plant(i, kLength, true);
    const size_t padded = author.program.steps.size();
    REQUIRE(padded >= 21);
    const Problem problem = author.problem();
    Recorder stochastic(problem, padded);
    author.search_stochastically(problem, stochastic, kWork);
    CHECK(stochastic.shortest <= kLength);
    Recorder enumerator(problem, padded);
    search::search(problem, author.vocabulary, enumerator, {.may_branch = false, .work = kWork});
    beyond += enumerator.shortest == padded ? 1 : 0;
  }
  CHECK(beyond >= 6 * scale());
}

TEST_CASE("the stochastic search shows the judge the same candidates on any number of threads") {
  Author author;
  author.plant(100, 12, true);
  const Problem problem = author.problem();
  const auto outcome = [&](int threads) {
    Recorder judge(problem, author.program.steps.size());
    const uint64_t work =
        tbb::task_arena(threads).execute([&] { return author.search_stochastically(problem, judge, 150'000'000); });
    CHECK(judge.shortest <= 12);
    return std::pair(work, judge.record);
  };
  CHECK(outcome(1) == outcome(2));
}

TEST_CASE("the stochastic search learns from a counterexample that no random example finds") {
  Author author;
  author.plant(3, 6, true);
  const size_t usual = author.program.results[0];
  const size_t key = author.add("addi", {author.add("lui", {}, {0x5d3a1})}, {0x2c7});
  const size_t is_key = author.add("sltiu", {author.add("sub", {author.add("mul", {0, 0}), key})}, {1});
  author.add("xor", {usual, author.add("sltiu", {author.add("xor", {author.add("add", {0, is_key}), key})}, {1})});
  const Problem problem = author.problem();
  Recorder judge(problem, author.program.steps.size());
  const std::vector<search::Word> rare{0x5d3a12c7, 1, 2};
  judge.examples.push_back({.inputs = rare, .outputs = search::outputs_of(author.program, rare)});
  author.search_stochastically(problem, judge, 300'000'000);
  CHECK(judge.refuted > 0);
  CHECK(judge.shortest <= 12);
}

TEST_CASE("the stochastic search finds six steps with no seed") {
  Author author;
  const size_t swapped = author.add("and", {author.add("xor", {author.add("srl", {0, 2}), 0}), 1});
  author.add("xor", {author.add("xor", {swapped, 0}), author.add("sll", {swapped, 2})});
  const Problem problem = author.problem();
  Recorder judge(problem, 100);
  search::search_stochastically(problem, author.vocabulary, {}, judge, {.may_branch = false, .work = 1'000'000'000});
  CHECK(judge.shortest <= 6);
}

TEST_CASE("the stochastic search passes over a wrong seed, and stops at its deadline") {
  Author author;
  author.plant(1, 9, false);
  const Problem problem = author.problem();
  Recorder judge(problem, 100);
  author.plant(2, 9, false);
  CHECK(author.search_stochastically(problem, judge, 1'000'000'000) < 100'000'000);
  CHECK(judge.record.empty());
  author.plant(1, 9, false);
  search::search_stochastically(problem, author.vocabulary, {.seeds = {author.program}}, judge,
                                {.deadline = Deadline::in(0.05)});
  CHECK(judge.shortest <= 9);
}

TEST_CASE("seeds compute what compiled code does, with or without branches and a frame") {
  const std::string name = GENERATE("rv32im", "pic32", "arm9", "arm9-thumb", "esp8266");
  // Unoptimized code for MIPS stores its arguments in the caller's frame, and then has too many accesses for a region.
  const auto [level, least_seeds] =
      GENERATE_COPY(table<std::string, size_t>({{name == "pic32" ? "-Og" : "-O0", 1}, {"-O2", 2}}));
  const ScratchFolder scratch;
  gcc(target(name), {level, "-S", "-o", scratch / "f.s", scratch.write("f.c", std::string(kTypes) + R"(
    u32 mix(u32 a, u32 b) { return ((a ^ b >> 3) + 0x12345678) * (b | 5); }
    u32 pick(u32 a, u32 b) { return a < b ? a - 7 : b & 0xff0; }
    int narrow(short a, unsigned char b) { return (signed char)(a + b) >> 2; }
    void move(u32* p, u32 a) { p[1] = p[0] + (a << 2); }
  )")});
  const auto module = module_of(target(name), read_text(scratch / "f.s"));
  const auto contracts = ipa::contracts_of(*module, {});
  const opt::Settings settings;
  opt::OptimizerContext context(module->target, settings);
  for (const ir::Function& function : module->functions) {
    INFO(name << " " << level << " " << function.name);
    const analysis::Contract& contract = contracts.at(function.name);
    const auto region = opt::whole_region(context.instr_info(*function.isa), function, contract,
                                          verify::behaviour_of(function, contract, {}), verify::MemoryRule::Strict);
    REQUIRE(region);
    if (!region) continue;
    opt::FunctionContext own(context, *function.isa, contract);
    opt::BestVersions versions(own, function, [](const ir::Function&) {});
    opt::Editor editor(own, versions);
    const std::optional<opt::Dag> dag = opt::dag_of_straight_function(editor);
    uint64_t work = 0;
    const std::vector<Candidate> seeds = opt::seeds_for(context, *region, dag ? &*dag : nullptr, work);
    const auto is_right = [&](const Candidate& seed) {
      return !verify::try_samples(opt::goes_wrong(*region, seed), 2000);
    };
    CHECK(std::cmp_greater_equal(std::ranges::count_if(seeds, is_right), dag ? least_seeds : 1));
  }
}

TEST_CASE("opt finds code that is too long to enumerate") {
  const auto [name, level, source, length] = GENERATE(table<std::string, std::string, std::string, int>({
      {"rv32im", "-O2",
       "int f(const signed char* p, int at) { return *p < 20 ? at + 3 : *p >= 40 ? at + *p - 35 : at + 4; }", 8},
      {"pic32", "-O2",
       "u32 f(u32 a, u32 b, u32 c) { u32 s = a + c >> 3; return ((s ^ b) + (s & b) * 2 ^ c) - (a & ~c) - (a & c); }",
       6},
      {"arm9", "-O0",
       "u32 f(u32 a, u32 b, u32 c) { u32 s = a > b ? a - b : b - a; return ((s | c) & ~(s & c)) + (a >> 3 & b) + (c << "
       "2); }",
       8},
      {"arm9-thumb", "-O2", "u32 f(u32 a, u32 b, u32 c) { return ((a | b) + (a & b) >> 3 ^ c) * b + (a < c); }", 9},
      {"rv32im", "-O2",
       "void f(u32* p, u32 b, u32* end) { do { u32 a = *p, s = a + b >> 3; *p = (s ^ a) + (s & a) * 2 - (a | b) - (a & "
       "b); } while (++p != end); }",
       8},
  }));
  INFO(name << ": " << source);
  CHECK(optimized(name, source, {"--effort", "1000", "--", level, "-fomit-frame-pointer"}).at("instructions") <=
        length);
}

TEST_CASE("opt settles for a smaller gain where the greatest is hard to prove") {
  const std::string source =
      "u32 f(u32 a, u32 b, u32 c) { u32 s = a > b ? a - b : b - a; return ((s | c) - (s & c)) * 5 + (a >> 3 & b); }";
  CHECK(optimized("arm9", source, {"--effort", "1000", "--", "-O0"}).at("instructions") <= 24);  // Of 33.
}

TEST_CASE("opt gives the same long code at any number of jobs") {
  const std::string source =
      "u32 f(u32 a, u32 b, u32 c) { u32 s = (a ^ c) * b; return (s ^ a) - (s < c) + (s & a) * 2 + (c >> 2); }";
  const auto code = [&](const std::string& jobs) {
    return optimized("rv32im", source, {"--effort", "500", "-j", jobs}).at("code");
  };
  CHECK(code("1") == code("2"));
}

}  // namespace whittle::test

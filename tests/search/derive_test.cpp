#include "search/constants/derive.hpp"

#include <set>

#include "common/tools.hpp"
#include "opt/regions/unknowns.hpp"
#include "support/text.hpp"
#include "term/random.hpp"
#include "term/walk.hpp"
#include "verify/prover.hpp"
#include "verify/trial.hpp"

namespace whittle::test {
namespace {

using search::Candidate;
using term::Bits;
using term::Op;
using term::Term;
using Word = uint32_t;

constexpr unsigned kNone = 1000;
constexpr auto kTargets =
    std::to_array({"rv32im", "rv32imb", "rv32imac", "pic32", "arm7", "cortex-m0", "esp8266", "esp32"});

Term word(Bits value) { return term::constant(value, 32); }
Term x() { return term::variable("x", 32); }
Term y() { return term::variable("y", 32); }

/// Has the prover decide each candidate that would be the shortest yet.
class ProvingJudge : public search::Judge {
 public:
  ProvingJudge(verify::Prover& prover, std::vector<Term> inputs, std::vector<Term> results, search::Kind kind)
      : prover_(prover), inputs_(std::move(inputs)), results_(std::move(results)) {
    for (const Term& input : inputs_)
      problem.inputs.push_back({.kind = kind, .width = input.width(), .is_constant = input.is_const()});
    problem.outputs.assign(results_.size(), {.kind = kind, .width = results_[0].width()});
    problem.sample = [this](const std::vector<Bits>& values) {
      const auto value_of = [&](const Term& variable) {
        const auto holds_it = [&](const Term& input) { return term::mentions(input, variable); };
        return values[std::ranges::find_if(inputs_, holds_it) - inputs_.begin()];
      };
      search::Example example;
      for (const Term& input : inputs_) example.inputs.push_back(term::evaluate(input, value_of));
      for (const Term& result : results_) example.outputs.push_back(term::evaluate(result, value_of));
      return std::optional(example);
    };
  }

  Ruling consider(const Candidate& candidate) override {
    ++considered;
    if (candidate.steps.size() >= shortest) return {};
    const std::vector<Term> made = search::outputs_of(candidate, inputs_);
    Term differs = term::truth(false);
    for (size_t i = 0; i < made.size(); ++i) differs = differs | ~term::eq(made[i], results_[i]);
    const verify::Decision decision = prover_.exclude(std::array{differs}, {.work = 400'000'000});
    if (decision.verdict == verify::Verdict::Unknown) return {};
    if (decision.verdict == verify::Verdict::Proved) {
      shortest = static_cast<unsigned>(candidate.steps.size());
      return {.kind = Ruling::Kind::Right};
    }
    std::vector<Bits> values;
    values.reserve(inputs_.size());
    for (const Term& input : inputs_) values.push_back(verify::value_of(input, decision.counterexample));
    return {.kind = Ruling::Kind::Wrong, .counterexample = problem.sample(values)};
  }

  unsigned cost_limit() const override { return limit; }

  search::Problem problem;
  unsigned limit = kNone;
  unsigned shortest = kNone;
  int considered = 0;

 private:
  verify::Prover& prover_;
  std::vector<Term> inputs_;
  std::vector<Term> results_;
};

/// A target, with some or all of its instructions.
class Machine {
 public:
  explicit Machine(const std::string& name, const std::vector<std::string>& mnemonics = {})
      : target_(target(name)),
        model_(target_),
        vocabulary_(model_, *target_.isa, sim::Goal::Length, mnemonics),
        constant_tables_(vocabulary_, model_, sim::Goal::Length) {}

  std::unique_ptr<ProvingJudge> judge_of(std::vector<Term> results, std::vector<Term> inputs = {}) {
    if (inputs.empty()) inputs = term::variables(results);
    const isa::Register& first = target_.isa->registers[0];
    if (first.value.is_zero()) inputs.push_back(first.value);
    return std::make_unique<ProvingJudge>(prover_, inputs, results, first.file);
  }

  uint64_t run(ProvingJudge& judge, const search::Options& options = {}) {
    return search::derive(judge.problem, constant_tables_, judge, options, opt::solver_with(prover_, options.deadline));
  }

  /// The length of the shortest code that is derived and proved.
  unsigned length(const Term& result, std::vector<Term> inputs = {}) {
    const auto judge = judge_of({result}, std::move(inputs));
    run(*judge, {.max_length = 32, .work = work});
    return judge->shortest;
  }

  uint64_t work = 100'000'000;

 private:
  const isa::Target& target_;
  sim::Model model_;
  search::Vocabulary vocabulary_;
  search::ConstantTables constant_tables_;
  verify::Prover prover_;
};

/// What the plain method takes: an upper and a lower part, a byte at a time, or shifts between the bytes.
unsigned plain_constant(std::string_view name) {
  if (name.starts_with("esp")) return 5;
  if (name == "cortex-m0") return 7;
  return name == "arm7" ? 4 : 2;
}

/// A shift and an addition for each signed digit.
unsigned plain_chain(Word factor) {
  return (2 * static_cast<unsigned>(std::popcount(static_cast<Word>((factor ^ (Bits{factor} * 3)) >> 1)))) + 1;
}

/// The fewest shifts, additions and subtractions that multiply by each factor, by trying every sequence.
void all_chains(std::vector<Word>& values, size_t left, std::map<Word, unsigned>& lengths) {
  std::set<Word> next;
  for (const Word a : values) {
    for (unsigned shift = 1; shift < 12; ++shift) next.insert(a << shift);
    for (const Word b : values) next.insert({a + b, a - b, -b});
  }
  for (const Word value : next) {
    unsigned& length = lengths.try_emplace(value, kNone).first->second;
    length = std::min(length, static_cast<unsigned>(values.size()));
    values.push_back(value);
    if (left > 1) all_chains(values, left - 1, lengths);
    values.pop_back();
  }
}

TEST_CASE("derive builds and applies any constant, in no more steps than the plain method") {
  for (const std::string name : kTargets) {
    Machine machine(name);
    term::Random random(1);
    for (int i = 0; i < 12 * scale(); ++i) {
      const Term k = word(i % 2 == 0 ? random.next() : random.edgy(32));
      INFO(name << " " << k.value());
      CHECK(machine.length(k) <= plain_constant(name));
      CHECK(machine.length(random.pick(std::array{x() + k, k - x(), x() & k, x() | k, x() ^ k})) <=
            plain_constant(name) + 1);
      CHECK(machine.length(x() * k, {x()}) <= plain_constant(name) + 1);
    }
  }
}

TEST_CASE("derive finds every constant that two steps make") {
  term::Random random(2);
  const auto rotated = [&] {
    return std::rotr(static_cast<Word>(random.below(256)), 2 * static_cast<int>(random.below(16)));
  };
  const auto small = [&](unsigned bits) { return static_cast<Word>(term::as_signed(random.below(1U << bits), bits)); };
  Machine arm("arm7");
  Machine thumb("cortex-m0");
  Machine xtensa("esp8266");
  for (int i = 0; i < 60 * scale(); ++i) {
    const Word a = rotated();
    const Word b = rotated();
    const auto byte = static_cast<Word>(random.below(256));
    const auto shift = static_cast<unsigned>(random.below(32));
    INFO(a << " " << b << " " << byte << " " << shift);
    CHECK(arm.length(
              word(random.pick(std::array{a | b, ~a & ~b, a ^ b, a + b, a - b, a + (a << shift), ~a >> shift}))) <= 2);
    CHECK(thumb.length(word(random.pick(std::array{byte << shift, byte + 255, -byte, ~byte, byte - 200}))) <= 2);
    const Word wide = small(12);
    CHECK(xtensa.length(word(random.pick(
              std::array{wide << shift, wide + small(8), wide + (small(8) << 8), wide >> (shift % 16)}))) <= 2);
  }
}

TEST_CASE("derive splits, scales and inverts constants") {
  Machine bits("rv32imb");
  CHECK(bits.length(x() + word(9000)) == 2);
  CHECK(bits.length(x() + word(3000)) == 2);
  CHECK(bits.length(x() & word(0xffff'0fff)) == 2);
  CHECK(bits.length(x() & word(0xbfff'bfff)) == 2);
  CHECK(Machine("rv32im").length(x() & word(0x03ff'ffff)) == 2);
  CHECK(Machine("arm7").length(x() ^ word(0x3fc0'03fc)) == 2);
  CHECK(Machine("esp8266").length(x() + word(-9000)) == 2);
  CHECK(Machine("pic32").length(x() & word(0xfff0'0ff0)) == 2);
}

TEST_CASE("derive's chains are as short as any of up to four steps") {
  std::vector<Word> values{1};
  std::map<Word, unsigned> lengths;
  all_chains(values, 4, lengths);
  Machine machine("rv32im", {"add", "sub", "slli"});
  term::Random random(3);
  const std::vector<std::pair<Word, unsigned>> known(lengths.begin(), lengths.end());
  for (int i = 0; i < 150 * scale(); ++i) {
    const auto [factor, length] = random.pick(known);
    INFO(factor);
    CHECK(machine.length(x() * word(factor), {x()}) <= length);
  }
}

TEST_CASE("derive multiplies without a multiplier") {
  const std::map<std::string, std::vector<std::string>> machines{
      {"rv32im", {"add", "sub", "slli", "addi"}},
      {"rv32imb", {"add", "sub", "slli", "addi", "sh1add", "sh2add", "sh3add"}},
      {"arm7", {"add", "sub", "rsb", "mov"}},
      {"cortex-m0", {"adds", "subs", "rsbs", "lsls"}},
      {"esp8266", {"add", "sub", "neg", "slli", "addi", "addx2", "addx4", "addx8", "subx2", "subx4", "subx8"}}};
  for (const auto& [name, mnemonics] : machines) {
    Machine machine(name, mnemonics);
    term::Random random(4);
    for (int i = 0; i < 6 * scale(); ++i) {
      const auto k = static_cast<Word>(random.next() >> (32 + random.below(24))) | 1;
      const auto l = static_cast<Word>(random.below(4000) - 2000) | 1;
      INFO(name << " " << k << " " << l);
      CHECK(machine.length(x() * word(k)) <= plain_chain(k));
      CHECK(machine.length((x() * word(k % 5000)) + (y() * word(l)) + word(100)) <=
            plain_chain(k % 5000) + plain_chain(l));
    }
  }
}

TEST_CASE("derive divides by multiplying, and that is proved") {
  const std::map<std::string, std::vector<std::string>> machines{
      {"rv32im", {"add", "sub", "addi", "lui", "slli", "srli", "srai", "andi", "sltu", "mul", "mulh", "mulhu"}},
      {"pic32", {"addu", "subu", "addiu", "lui", "sll", "srl", "sra", "sltu", "mul", "mult", "multu", "mfhi"}},
      {"arm7", {}}};
  for (const auto& [name, mnemonics] : machines) {
    Machine machine(name, mnemonics);
    term::Random random(5);
    const unsigned product = plain_constant(name) + (name == "pic32" ? 2 : 1);
    for (int i = 0; i < 4 * scale(); ++i) {
      const Word divisor = std::max<Word>(static_cast<Word>(random.next() >> (33 + random.below(29))), 3);
      INFO(name << " " << divisor);
      CHECK(machine.length(term::binary(Op::UDiv, x(), word(divisor))) <= product + 4);
      CHECK(machine.length(term::binary(Op::SDiv, x(), word(i % 2 == 0 ? divisor : -divisor))) <= product + 4);
      for (const Op op : {Op::URem, Op::SRem})
        CHECK(machine.length(term::binary(op, x(), word(divisor))) <= product + plain_constant(name) + 6);
    }
    CHECK(machine.length(term::binary(Op::SDiv, x(), word(2))) <= 3);
    CHECK(machine.length(term::binary(Op::SRem, x(), word(64))) <= 6);
    CHECK(machine.length(term::binary(Op::UDiv, x(), word(0xf000'0001))) <= 3);
  }
}

TEST_CASE("derive divides narrow values with a low product") {
  Machine machine("cortex-m0");
  const Term byte = term::zext(term::variable("b", 8), 32);
  const Term half = term::sext(term::variable("h", 16), 32);
  for (const Word divisor : {3, 7, 10, 60, 100}) {
    INFO(divisor);
    CHECK(machine.length(term::binary(Op::UDiv, byte, word(divisor)), {byte}) <= 4);
    CHECK(machine.length(term::binary(Op::SDiv, half, word(divisor)), {half}) <= 7);
  }
}

TEST_CASE("derive shares steps between results") {
  Machine machine("rv32im", {"add", "sub", "addi", "lui", "slli", "srli", "mul", "mulhu"});
  const auto pair = machine.judge_of({term::binary(Op::UDiv, x(), word(10)), term::binary(Op::URem, x(), word(10))});
  machine.run(*pair);
  CHECK(pair->shortest == 7);
  const auto near = machine.judge_of({word(0x1234'5678), word(0x1234'5699)});
  machine.run(*near);
  CHECK(near->shortest == 3);
}

TEST_CASE("derive solves for several immediates at once") {
  Machine machine("rv32im");
  machine.work = 10'000'000'000;
  term::Random random(6);
  const auto immediate = [&] { return word(random.below(4096) - 2048); };
  const auto step = [&](const Term& a, const Term& b) { return random.pick(std::array{a + b, a & b, a | b, a ^ b}); };
  for (int i = 0; i < 40 * scale(); ++i) {
    INFO(i);
    const Term first = step(x(), immediate());
    const Term two = step(first, immediate());
    const Term amount = word(1 + random.below(20));
    const Term shifted = random.pick(std::array{first << amount, first >> amount, term::ashr(first, amount)});
    CHECK(machine.length(two, {x()}) <= 2);
    CHECK(machine.length(step(two, immediate()), {x()}) <= 3);
    CHECK(machine.length(step(shifted, immediate()), {x()}) <= 3);
    CHECK(machine.length(step(first, step(y(), immediate())), {x(), y()}) <= 3);
    CHECK(machine.length(term::zext(term::ult(x() + immediate(), word(1 + random.below(2047))), 32)) <= 2);
    const Term mask = word(random.below(2048));
    CHECK(machine.length(term::zext(term::eq(x() & mask, immediate() & mask), 32), {x()}) <= 3);
  }
}

TEST_CASE("derive tests for intervals with flags") {
  for (const std::string name : {"arm7", "cortex-m0"})
    CHECK(Machine(name).length(term::zext(term::ult(x() - word(48), word(10)), 32)) <= 4);
}

TEST_CASE("derive works on narrow words") {
  Machine machine("toy8");
  const Term byte = term::variable("b", 8);
  for (Word k = 0; k < 256; k += 7) {
    INFO(k);
    CHECK(machine.length(byte + term::like(byte, k)) <= 2);
  }
}

TEST_CASE("derive builds a 64-bit constant in no more steps than LLVM does") {
  const auto [name, features] = GENERATE(std::pair("rv64gc", "+m"), std::pair("rv64gcb", "+m,+zba,+zbb,+zbs"));
  Machine machine(name);
  term::Random random(7);
  const ScratchFolder scratch;
  for (int i = 0; i < 48 * scale(); ++i) {
    const Bits half = random.next() >> 32;
    const Bits small = random.edgy(32);
    const Bits shifted = small << random.below(33);
    const Bits k = std::array{random.next(),
                              random.edgy(64),
                              half,
                              shifted,
                              ~shifted,
                              small * 0x1'0000'0001,
                              std::rotl(small, static_cast<int>(random.below(64))),
                              0x7fff'ffff - random.below(2048)}
                       .at(i % 8);
    const std::string theirs = must_run({"llvm-mc-22", "-triple=riscv64", fmt::format("-mattr={}", features),
                                         scratch.write("k.s", fmt::format("li a0, {:#x}\n", k))});
    INFO(name << fmt::format(" {:#x}\n", k) << theirs);
    CHECK(machine.length(term::constant(k, 64)) <= split(theirs, "\n").size());
  }
  CHECK(machine.length(term::constant(0x5555'5555'5555'5555, 64)) == 4);
}

TEST_CASE("derive multiplies and divides 64-bit words and their low halves, and that is proved") {
  Machine machine("rv64gc", {"add", "sub", "addi", "lui", "slli", "srli", "srai", "andi", "sltu", "mul", "mulh",
                             "mulhu", "addw", "subw", "addiw", "slliw"});
  machine.work *= 4;
  Machine shifts("rv64gc", {"add", "sub", "addi", "slli", "addw", "subw", "addiw", "slliw"});
  const Term whole = term::variable("w", 64);
  const Term half = term::sext(x(), 64);
  term::Random random(8);
  for (int i = 0; i < 3 * scale(); ++i) {
    const Word k = std::max<Word>(static_cast<Word>(random.next() >> (33 + random.below(29))), 3);
    INFO(k);
    CHECK(shifts.length(whole * term::like(whole, k | 1)) <= plain_chain(k | 1));
    CHECK(shifts.length(term::sext(x() * word(k | 1), 64), {half}) <= plain_chain(k | 1));
    for (const Op op : {Op::UDiv, Op::SDiv}) {
      CHECK(machine.length(term::binary(op, whole, term::like(whole, k))) <= 11);
      CHECK(machine.length(term::sext(term::binary(op, x(), word(k)), 64), {half}) <= 8);
    }
  }
  CHECK(shifts.length(term::sext(x() * word(7), 64), {half}) == 2);
}

TEST_CASE("derive keeps to its limits") {
  Machine machine("rv32im");
  const auto considered = [&](const Term& result, const search::Options& options, unsigned limit = kNone) {
    const auto judge = machine.judge_of({result});
    judge->limit = limit;
    machine.run(*judge, options);
    return judge->considered;
  };
  const Term sum = x() + word(0x1234'5678);
  CHECK(considered(sum, {.max_length = 3}, 3) > 0);
  CHECK(considered(sum, {.max_length = 2}) == 0);
  CHECK(considered(sum, {}, 2) == 0);
  CHECK(considered(sum, {.constants = std::vector<Bits>{1}}) == 0);
  CHECK(considered(sum, {.work = 0}) == 0);
  CHECK(considered(sum, {.deadline = Deadline::in(0)}) == 0);
  const auto shapeless = machine.judge_of({(x() >> word(3)) * y()});
  CHECK(machine.run(*shapeless) < 100'000);
  CHECK(shapeless->considered == 0);
}

}  // namespace
}  // namespace whittle::test

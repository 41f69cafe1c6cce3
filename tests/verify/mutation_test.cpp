// Compiled functions are changed at random. Whatever is then proved must do the same in the simulator.

#include <regex>

#include "common/tools.hpp"
#include "ipa/contracts.hpp"
#include "opt/callers.hpp"
#include "sim/machine.hpp"
#include "support/text.hpp"
#include "term/random.hpp"
#include "toolchain/compiler.hpp"
#include "toolchain/facts.hpp"
#include "verify/equivalence.hpp"

namespace whittle::test {
namespace {

constexpr int kMutatedFunctions = 7;

std::string compiled_text(const isa::Target& machine, int which, const std::string& level) {
  const ScratchFolder scratch;
  const std::string output = scratch.write("f.s", "");
  gcc(machine, {"-S", level, fmt::format("-DWHICH={}", which), source_path("tests/data/mutated.c"), "-o", output});
  return read_text(output);
}

class Mutator {
 public:
  Mutator(const isa::Isa& isa, const std::string& text, uint64_t seed)
      : isa_(isa), lines_(split(text, "\n")), random_(seed) {
    for (size_t i = 0; i < lines_.size(); ++i) {
      if (lines_[i].size() > 1 && lines_[i][0] == '\t' && std::isalpha(lines_[i][1]) != 0) instructions_.push_back(i);
    }
  }

  /// With one or two changes, of the kinds that an optimizer might make by mistake.
  std::string mutant() {
    std::vector<std::string> lines = lines_;
    for (size_t count = random_.one_in(4) ? 2 : 1; count > 0; --count) {
      const size_t first = random_.below(instructions_.size());
      const size_t last = std::min(instructions_.size() - 1, first + 1 + random_.below(random_.one_in(2) ? 2 : 12));
      std::string& line = lines[instructions_[first]];
      std::string& other = lines[instructions_[last]];
      switch (random_.below(7)) {
        case 0: line.clear(); break;
        case 1: std::swap(line, other); break;
        case 2: other += '\n' + std::exchange(line, ""); break;
        case 3: line.insert(0, std::exchange(other, random_.one_in(2) ? "" : other) + '\n'); break;
        case 4: replace_word(line, lines[random_.pick(instructions_)]); break;
        default: rename(lines, first, last);
      }
    }
    return fmt::format("{}\n", fmt::join(lines, "\n"));
  }

 private:
  static std::vector<std::string> words_of(const std::string& line) { return split(line, "\t ,()[]{}#!"); }

  static void replace_all(std::string& line, const std::string& from, const std::string& to) {
    const auto is_part = [&](size_t at) { return at < line.size() && std::isalnum(line[at]) != 0; };
    for (size_t at = line.find(from); at != std::string::npos; at = line.find(from, at + 1)) {
      if (!is_part(at - 1) && !is_part(at + from.size())) line.replace(at, from.size(), to);
    }
  }

  /// A mnemonic, register, number or label becomes that in the same place of another line.
  void replace_word(std::string& line, const std::string& model) {
    const std::vector<std::string> ours = words_of(line);
    const std::vector<std::string> theirs = words_of(model);
    if (ours.empty() || theirs.empty()) return;
    const size_t index = random_.below(std::min(ours.size(), theirs.size()));
    replace_all(line, ours[index], theirs[index]);
  }

  void rename(std::vector<std::string>& lines, size_t first, size_t last) {
    const std::vector<std::string> words = words_of(lines[instructions_[first]]);
    const std::vector<std::string> others = words_of(lines[random_.pick(instructions_)]);
    const auto is_register = [&](const std::string& word) {
      return isa_.find_register(word.substr(word.starts_with('$') ? 1 : 0)).has_value();
    };
    if (words.size() < 2 || others.size() < 2 || !is_register(words[1]) || !is_register(others[1])) return;
    for (size_t i = first; i <= last; ++i) replace_all(lines[instructions_[i]], words[1], others[1]);
  }

  const isa::Isa& isa_;
  std::vector<std::string> lines_;
  std::vector<size_t> instructions_;
  term::Random random_;
};

/// What each run leaves in the live registers and in its array. Empty for a run that does not return.
std::vector<std::vector<term::Bits>> runs_of(const assembly::Module& module, const assembly::Module& callees,
                                             const isa::RegSet& live) {
  constexpr term::Bits kArray = 0x2000'0000;
  constexpr term::Bits kWords = 32;
  const linker::Image image = linker::link(std::array{&module, &callees});
  const sim::Model model(module.target);
  sim::Machine machine(model, image);
  term::Random random(1);
  std::vector<std::vector<term::Bits>> runs(24);
  for (std::vector<term::Bits>& run : runs) {
    for (const isa::Reg reg : isa::members(module.target.isa->writable() & ~module.target.abi.reserved))
      machine.set(reg, random.next() & term::ones(module.target.isa->registers[reg].value.width()));
    for (term::Bits i = 0; i < kWords; ++i) machine.memory().store(kArray + (4 * i), 4, random.edgy(32));
    for (term::Bits i = 1; i < 4 * kWords; ++i)
      machine.memory().store(machine.stack_start() - (4 * i), 4, random.next());
    const std::array arguments{random.edgy(32), random.edgy(32), kArray};
    if (machine.call(image.symbols.at("f"), arguments, {.instructions = 20'000}).stop != sim::Stop::Returned) continue;
    for (const isa::Reg reg : isa::members(live)) run.push_back(machine.get(reg));
    for (term::Bits i = 0; i < kWords; ++i) run.push_back(machine.memory().load(kArray + (4 * i), 4));
  }
  return runs;
}

struct Tally {
  int proved = 0;
  int others = 0;
};

void try_mutants(const assembly::Module& callees, const std::string& text, uint64_t seed, Tally& tally) {
  static verify::Prover prover;
  const isa::Target& machine = callees.target;
  const auto original = module_of(machine, text);
  const ipa::Knowledge knowledge{.unknowns = seed % 2 == 0 ? analysis::Unknowns::Abi : analysis::Unknowns::Worst,
                                 .live_out = isa::RegSet().set(machine.abi.results[0])};
  const analysis::Contract contract = ipa::contracts_of(*original, knowledge).at("f");
  const auto expected = runs_of(*original, callees, contract.at_return);
  REQUIRE(std::ranges::count(expected, std::vector<term::Bits>()) == 0);
  verify::Checker checker(prover, {.function = *original->find("f"), .contract = contract}, {.excuses_states = false});
  REQUIRE(checker.check({.function = *original->find("f"), .contract = contract}, {}).verdict ==
          verify::Verdict::Proved);
  Mutator mutator(*machine.isa, text, seed);
  for (int i = 0; i < 40; ++i) {
    const std::string changed = mutator.mutant();
    const auto mutant = module_of(machine, changed);
    const ir::Function& function = *mutant->find("f");
    if (!function.unreadable.empty() || ir::listing(function) == ir::listing(*original->find("f"))) continue;
    const bool is_proved = checker.check({.function = function, .contract = contract}, {.work = 100'000'000}).verdict ==
                           verify::Verdict::Proved;
    ++(is_proved ? tally.proved : tally.others);
    if (!is_proved || !linker::is_all_in_reach(*mutant)) continue;
    INFO(text << "\nagainst\n" << changed);
    REQUIRE(runs_of(*mutant, callees, contract.at_return) == expected);
  }
}

/// Whether each function of a new text is proved, with the callees that it has there.
bool is_proved_whole(const assembly::Module& original, const ipa::Contracts& contracts,
                     const assembly::Module& mutant) {
  static verify::Prover prover;
  std::set<std::string> changed;
  for (const ir::Function& function : original.functions) {
    if (ir::listing(function) != ir::listing(*mutant.find(function.name))) changed.insert(function.name);
  }
  const opt::NewCallees callees(contracts, mutant, {}, changed);
  return !changed.empty() && std::ranges::all_of(original.functions, [&](const ir::Function& function) {
    verify::Checker checker(prover, {.function = function, .contract = contracts.at(function.name)},
                            {.excuses_states = false});
    const ir::Function& other = *mutant.find(function.name);
    return other.unreadable.empty() &&
           checker.check({.function = other, .contract = callees.contract_of(function.name)}, {.work = 100'000'000})
                   .verdict == verify::Verdict::Proved;
  });
}

}  // namespace

TEST_CASE("a mutant that is proved does what its original does") {
  const std::string name = GENERATE("pic32", "rv32imac", "rv64gc", "arm9", "arm9-thumb", "cortex-m4", "esp8266");
  const isa::Target& machine = target(name);
  const auto callees = module_of(machine, compiled_text(machine, 0, "-O2"));
  const std::array<std::string, 3> levels{"-O2", "-O0", "-O1"};
  Tally tally;
  for (int i = 0; i < kMutatedFunctions * scale(); ++i) {
    const auto seed = static_cast<size_t>(i) + name.size();
    try_mutants(*callees, compiled_text(machine, 1 + (i % kMutatedFunctions), levels[seed % levels.size()]), seed,
                tally);
  }
  INFO(name << ": " << tally.proved << " proved, " << tally.others << " not");
  CHECK(tally.proved > 7 * scale());
  CHECK(tally.others > 100 * scale());
}

TEST_CASE("a file does what it did if its mutated functions are proved, with all that call them") {
  const std::string name = GENERATE("pic32", "rv32imac", "rv64gc", "arm9", "arm9-thumb", "cortex-m4", "esp8266");
  const isa::Target& machine = target(name);
  const auto callees = module_of(machine, compiled_text(machine, 0, "-O2"));
  const isa::RegSet live = isa::RegSet(machine.abi.saved).set(machine.abi.stack_pointer).set(machine.abi.results[0]);
  Tally tally;
  for (const int which : {8, 9}) {
    const toolchain::Compiler compiler(machine, {.flags = {fmt::format("-DWHICH={}", which)}});
    const toolchain::rtl::Annotated compiled = compiler.annotated_assembly(source_path("tests/data/mutated.c"));
    for (const bool has_facts : {false, true}) {
      const auto original =
          has_facts ? toolchain::read_annotated(machine, "f.s", compiled) : module_of(machine, compiled.assembly);
      REQUIRE((original->find("f")->facts != nullptr) == has_facts);
      const ipa::Contracts contracts = ipa::contracts_of(*original, {});
      const auto expected = runs_of(*original, *callees, live);
      REQUIRE(std::ranges::count(expected, std::vector<term::Bits>()) == 0);
      Mutator mutator(*machine.isa, compiled.assembly, which + (has_facts ? 100 : 0));
      for (int i = 0; i < 60 * scale(); ++i) {
        const auto mutant = assembly::read_again(*original, mutator.mutant());
        const bool is_proved = is_proved_whole(*original, contracts, *mutant);
        ++(is_proved ? tally.proved : tally.others);
        INFO(compiled.assembly << "\nagainst\n" << mutant->source.text);
        if (is_proved && linker::is_all_in_reach(*mutant)) REQUIRE(runs_of(*mutant, *callees, live) == expected);
      }
    }
  }
  INFO(name << ": " << tally.proved << " proved, " << tally.others << " not");
  CHECK(tally.proved > 5 * scale());
  CHECK(tally.others > 100 * scale());
}

}  // namespace whittle::test

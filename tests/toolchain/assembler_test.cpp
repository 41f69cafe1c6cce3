#include "toolchain/assembler.hpp"

#include "common/test.hpp"
#include "toolchain/compiler.hpp"

namespace whittle::test {

TEST_CASE("new code is held to what the assembler makes of it") {
  const isa::Target& machine = target("rv32imac");
  const auto file = [](const std::string& f, const std::string& g) {
    return fmt::format("f:\n{}\nret\n.size f, .-f\n.globl g\ng:\n{}\nret\n.size g, .-g\n", f, g);
  };
  const auto module = module_of(machine, file("addi a0, a0, 1", "addi a0, a0, 100"));
  const Command assembler = toolchain::Compiler(machine, {}).assembler();
  const auto vetoed = [&](toolchain::Audit::Rules rules, const std::string& text) {
    return fmt::to_string(
        fmt::join(keys_of(toolchain::Audit(assembler, *module, rules).vetoes(text, {"f", "g"})), " "));
  };
  const std::string swapped = file("addi a0, a0, 100", "addi a0, a0, 1");
  CHECK(vetoed({.forbids_growth = true}, swapped) == "f");
  CHECK(vetoed({}, swapped).empty());
  CHECK(vetoed({.trusts_errors = true}, file("nop", "clz a0, a0")) == "g");
  CHECK(vetoed({.trusts_errors = true}, "what\n" + swapped) == "f g");
  CHECK(vetoed({}, file("nop", "clz a0, a0")).empty());

  const auto sizes = toolchain::Audit(assembler, *module, {}).sizes(file("", "")).value_or(toolchain::Audit::Sizes());
  CHECK(sizes.before == 10);
  CHECK(sizes.after == 4);
  CHECK_FALSE(toolchain::Audit({"no-such-assembler"}, *module, {}).sizes(swapped));
}

}  // namespace whittle::test

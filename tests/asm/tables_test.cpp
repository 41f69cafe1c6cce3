#include "asm/read/tables.hpp"

#include "analysis/cfg.hpp"
#include "common/test.hpp"

namespace whittle::test {
namespace {

/// Each table of `f`, as its label and where a jump through it may go.
std::string tables_of(const std::string& target_name, const std::string& text) {
  const auto module = module_of(target(target_name), text);
  std::vector<std::string> tables;
  for (const ir::Table& table : module->find("f")->entries->tables)
    tables.push_back(
        fmt::format("{}: {}{}", table.label, fmt::join(table.targets, " "), table.is_closed ? "" : " ..."));
  return fmt::to_string(fmt::join(tables, "; "));
}

}  // namespace

TEST_CASE("a row of branches needs a comparison that lets no other index pass") {
  const auto cases_after = [](const std::string& jump) {
    const auto module = module_of(target("arm9"), "f: " + jump + ", pc, r0, asl #2; b .L1; b .L1; b .L1; .L1: bx lr");
    const std::vector<ir::Table>& tables = module->find("f")->entries->tables;
    return tables.empty() ? 0 : tables[0].targets.size();
  };
  CHECK(cases_after("cmp r0, #1; addls pc") == 2);
  CHECK(cases_after("cmp r0, #2; addlo pc") == 2);
  CHECK(cases_after("cmp r0, #0; addeq pc") == 1);
  CHECK(cases_after("cmp r0, #1; addle pc") == 0);
  CHECK(cases_after("cmp r0, #2; addne pc") == 0);
  // 3 * r0 is zero only if r0 is.
  CHECK(cases_after("cmn r0, r0, lsl #1; addeq pc") == 1);
  // Besides 0, this passes only rare numbers.
  CHECK(cases_after("cmn r0, r0, ror #16; addeq pc") == 0);
}

TEST_CASE("a table leads to all that an index or a store may bring into it") {
  const std::string code = "f: la a5, .LA; la a4, .LB; jr a0; .L1: ret; .L2: ret; .L3: ret\n";
  CHECK(tables_of("rv32im", code + ".section .rodata; .LA: .word .L1; .align 2; .LB: .word .L2") ==
        ".LA: .L1; .LB: .L2");
  CHECK(tables_of("rv32im", code + ".section .rodata; .LA: .word .L1; .LB: .word .L2") == ".LA: .L1 .L2; .LB: .L1 .L2");
  CHECK(tables_of("rv32im", code + ".section .rodata; .LA: .word .L1-.LA; .LB: .word .L2-.LB") == ".LA: .L1; .LB: .L2");
  CHECK(tables_of("rv32im", code + ".section .rodata; .LA: .word .L1; .LB: .word g") == ".LA: .L1 ...");
  CHECK(tables_of("rv32im", code + ".section .rodata; .weak .LA; .LA: .word .L1") == ".LA: .L1 ...");
  CHECK(tables_of("rv32im", code + "la a0, .L3; .data; .LA: .word .L1; .section .rodata; .LB: .word .L2") ==
        ".LA: .L1 .L2 .L3 ...; .LB: .L2");
}

TEST_CASE("a jump is a return only if it goes to the link register for each of its values") {
  const auto returns = [](const std::string& target_name, const auto& address_from) {
    const isa::Target& on = target(target_name);
    return analysis::is_made_from_link(address_from(on.isa->registers[on.abi.link].value), on.abi, *on.isa);
  };
  using term::like;
  using term::Term;
  for (const std::string& name : built_in_targets()) {
    INFO(name);
    CHECK(returns(name, [](const Term& link) { return link; }));
    CHECK(!returns(name, [](const Term& link) { return link + like(link, 4); }));
    CHECK(!returns(name, [](const Term& link) { return link & like(link, -16); }));
    CHECK(!returns(name, [](const Term& link) { return link & like(link, 0xffffff); }));
    CHECK(!returns(name, [](const Term& link) { return link | like(link, 0x10000); }));
    CHECK(!returns(name, [](const Term& link) { return link + (link & like(link, 4)); }));
    CHECK(!returns(name, [](const Term& link) { return term::variable("other", link.width()); }));
  }
  CHECK(returns("arm7", [](const Term& link) { return link & like(link, -4); }));
  CHECK(!returns("cortex-m0", [](const Term& link) { return link & like(link, -4); }));
  CHECK(returns("cortex-m0", [](const Term& link) { return (link | like(link, 1)) & like(link, -2); }));
  CHECK(returns("esp32", [](const Term& link) {
    return term::concat(term::extract(target("esp32").isa->nearby, 30, 2), term::extract(link, 0, 30));
  }));
}

}  // namespace whittle::test

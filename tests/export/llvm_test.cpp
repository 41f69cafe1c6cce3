// What can be checked without LLVM's sources. scripts/llvm holds the patterns to the real back ends.

#include <absl/strings/str_replace.h>

#include "common/test.hpp"
#include "export/export.hpp"
#include "export/llvm/port.hpp"
#include "rules/file.hpp"
#include "support/text.hpp"
#include "term/random.hpp"

namespace whittle::test {
namespace {

constexpr std::array kLlvmTargets{"rv32im", "pic32", "arm9", "cortex-m0"};

const exporter::Export& llvm_export(const std::string& name) {
  static std::map<std::string, exporter::Export> done;
  if (!done.contains(name))
    done[name] = exporter::export_to_llvm(
        rules::read_rule_set(source_path("tests/data/llvm/" + name + ".toml"), target(name)), {.keeps_all = true});
  return done.at(name);
}

/// The rules are not proved.
exporter::Export llvm_export_of(const std::string& name, const std::string& rules,
                                const exporter::ExportOptions& options = {}) {
  const ScratchFolder scratch;
  const std::string file = scratch.write("rules.toml", fmt::format("format = 1\ntarget = '{}'\n{}", name, rules));
  return exporter::export_to_llvm(rules::read_rule_set(file, target(name)), options);
}

std::string llvm_note(const std::string& name, const std::string& rule) {
  const std::vector<exporter::Export::Entry>& entries = llvm_export(name).entries;
  const auto found = std::ranges::find(entries, rule, &exporter::Export::Entry::rule);
  REQUIRE(found != entries.end());
  CHECK(found->is_exported == found->note.starts_with("Pat"));
  return found->note;
}

/// The text from after `start` up to `end`.
std::string text_between(const std::string& text, const std::string& start, const std::string& end) {
  const size_t first = text.find(start);
  REQUIRE(first != std::string::npos);
  return text.substr(first + start.size(), text.find(end, first + start.size()) - first - start.size());
}

/// A function `@name` that runs a pair on one row of arguments, and gives 0 if they are not allowed, 1 if both sides
/// agree, and 2 if they do not.
std::string comparing_function(const std::string& pair, const std::string& name) {
  const std::string type = text_between(pair, "\ndefine ", " @src(");
  std::string body;
  std::vector<std::string> arguments;
  for (const std::string& parameter : split(text_between(pair, "@src(", ")"), ",")) {
    const std::string width = split(parameter, " ")[0];
    body += fmt::format(
        "%p{0} = getelementptr i64, ptr %row, i32 {0}\n%w{0} = load i64, ptr %p{0}\n%a{0} = {2} i64 %w{0} to {1}\n",
        arguments.size(), width, width == "i64" ? "bitcast" : "trunc");
    arguments.push_back(fmt::format("{} %a{}", width, arguments.size()));
  }
  body += "store i1 true, ptr @allowed\n";
  for (const char* side : {"src", "tgt"})
    body += fmt::format("%{0} = call {1} @{2}.{0}({3})\n", side, type, name, fmt::join(arguments, ", "));
  const std::vector<std::string> parts = split(type, "{}, ");
  body += "%same0 = and i1 true, true\n";
  for (size_t i = 0; i < parts.size(); ++i) {
    for (const char* side : {"src", "tgt"}) {
      body += parts.size() == 1 ? fmt::format("%{0}0 = add {1} %{0}, 0\n", side, type)
                                : fmt::format("%{0}{2} = extractvalue {1} %{0}, {2}\n", side, type, i);
    }
    body +=
        fmt::format("%e{0} = icmp eq {1} %src{0}, %tgt{0}\n%same{2} = and i1 %same{0}, %e{0}\n", i, parts[i], i + 1);
  }
  return fmt::format(
      "define i32 @{}(ptr %row) {{\n{}%ok = load i1, ptr @allowed\n%v = select i1 %same{}, i32 1, i32 2\n"
      "%r = select i1 %ok, i32 %v, i32 0\nret i32 %r\n}}\n",
      name, body, parts.size());
}

/// Rows of arguments. The constants are the example's, or near them, or small.
std::vector<int64_t> rows_for(const std::string& pair, size_t count, size_t width) {
  std::map<std::string, int64_t> example;
  for (const std::string& item : split(text_between(pair, "; Example:", "\n"), " "))
    example[item.substr(0, item.find('='))] = std::stoll(item.substr(item.find('=') + 1));
  const std::vector<std::string> parameters = split(text_between(pair, "@src(", ")"), ",");
  REQUIRE(parameters.size() <= width);
  term::Random random(1);
  std::vector<term::Bits> known;
  for (const auto& [name, value] : example)
    known.insert(known.end(), {static_cast<term::Bits>(value), static_cast<term::Bits>(-value)});
  std::vector<int64_t> rows(count * width);
  for (size_t row = 0; row < count; ++row) {
    for (size_t i = 0; i < parameters.size(); ++i) {
      const auto constant = example.find(split(parameters[i], " ").back());
      auto value = static_cast<int64_t>(random.edgy(32, known));
      if (constant != example.end() && !random.one_in(8))
        value = constant->second + (random.one_in(3) ? static_cast<int64_t>(random.below(17)) - 8 : 0);
      rows[(row * width) + i] = value;
    }
  }
  return rows;
}

/// Runs each pair under lli. The result has bit 0 if its sides ever agree, and bit 1 if they ever differ.
std::map<std::string, int> run_pairs(const exporter::Export& exported) {
  constexpr size_t kWidth = 16;
  const size_t count = 200 * static_cast<size_t>(scale());
  std::string module = fmt::format(R"(@allowed = global i1 true
@format = constant [4 x i8] c"%d\0A\00"
declare i32 @printf(ptr, ...)
define void @allow(i1 %truth) {{
  store i1 %truth, ptr @allowed
  ret void
}}
define void @run(ptr %compare, ptr %rows) {{
entry:
  br label %loop
loop:
  %i = phi i32 [0, %entry], [%next, %loop]
  %seen = phi i32 [0, %entry], [%all, %loop]
  %row = getelementptr [{} x i64], ptr %rows, i32 %i
  %one = call i32 %compare(ptr %row)
  %all = or i32 %seen, %one
  %next = add i32 %i, 1
  %more = icmp ult i32 %next, {}
  br i1 %more, label %loop, label %done
done:
  call i32 (ptr, ...) @printf(ptr @format, i32 %all)
  ret void
}}
)",
                                   kWidth, count);
  std::set<std::string> declarations;
  std::vector<std::string> paths;
  std::string calls;
  for (const auto& [path, pair] : exported.files) {
    if (!path.starts_with("alive2/")) continue;
    const std::string name = fmt::format("pair{}", paths.size());
    paths.push_back(path);
    for (const std::string& line : split(pair, "\n")) {
      if (line.starts_with("declare")) declarations.insert(line + '\n');
      if (line.starts_with("declare")) continue;
      module += absl::StrReplaceAll(
                    line, {{"@src", '@' + name + ".src"}, {"@tgt", '@' + name + ".tgt"}, {"@llvm.assume", "@allow"}}) +
                '\n';
    }
    module += comparing_function(pair, name);
    module += fmt::format("@{}.rows = constant [{} x i64] [i64 {}]\n", name, count * kWidth,
                          fmt::join(rows_for(pair, count, kWidth), ", i64 "));
    calls += fmt::format("call void @run(ptr @{0}, ptr @{0}.rows)\n", name);
  }
  module += fmt::format("{}define i32 @main() {{\n{}ret i32 0\n}}\n", fmt::join(declarations, ""), calls);
  const ScratchFolder scratch;
  const Finished run = run_program({"lli-22", "-O0", scratch.write("pairs.ll", module)});
  INFO(run.errors);
  REQUIRE(run.status == 0);
  const std::vector<std::string> lines = split(run.output, "\n");
  REQUIRE(lines.size() == paths.size());
  std::map<std::string, int> results;
  for (size_t i = 0; i < paths.size(); ++i) results[paths[i]] = std::stoi(lines[i]);
  return results;
}

constexpr const char* kSumRule = R"toml([[rule]]
name = "sum"
match = ["addi %b, %a, {i}", "addi %c, %b, {j}"]
replace = ["addi %c, %a, {i + j}"]
when = ["dead(%b) || %b == %c", "fits(i + j)"]
)toml";

}  // namespace

TEST_CASE("the sides of each IR pair agree under lli") {
  for (const char* name : kLlvmTargets) {
    const std::map<std::string, int> results = run_pairs(llvm_export(name));
    CHECK(results.size() == llvm_export(name).entries.size());
    for (const auto& [path, result] : results) {
      INFO(name << ' ' << path);
      CHECK(result == 1);
    }
  }
}

TEST_CASE("the sides of the installed rules' IR pairs agree under lli", "[.installed]") {
  for (const std::filesystem::path& file : matching_files(".", source_path("results/rules/*.toml"))) {
    for (const auto& [path, result] :
         run_pairs(exporter::export_to_llvm(rules::read_rule_set(file, target(rules::target_of(file))), {}))) {
      INFO(file << ' ' << path);
      CHECK(result == 1);
    }
  }
}

TEST_CASE("the IR pair of a wrong rule shows it") {
  const exporter::Export exported = llvm_export_of("rv32im", R"toml([[rule]]
name = "clobbers"
match = ["addi %b, %a, {i}", "addi %c, %b, {j}"]
replace = ["addi %c, %a, {i + j}"]
[[rule]]
name = "elsewhere"
match = ["addi %b, %a, {i}", "sw %c, 0(%b)"]
replace = ["sw %c, {i | 4}(%a)"]
when = ["dead(%b)"]
[[rule]]
name = "signed"
match = ["sltu %t, %a, %b", "bne %t, zero, @to"]
replace = ["blt %a, %b, @to"]
when = ["dead(%t)"]
[[rule]]
name = "by-zero"
match = ["div %q, %a, %a"]
replace = ["addi %q, zero, 1"]
)toml",
                                                   {.keeps_all = true});
  const std::map<std::string, int> results = run_pairs(exported);
  CHECK(results.size() == 4);
  for (const auto& [path, result] : results) {
    INFO(path);
    CHECK((result & 2) != 0);
  }
}

TEST_CASE("a pattern takes just the immediates that its result can hold") {
  // x == k is a sum with -2048 and one with 2048 - k, which must have 12 bits.
  const std::string& records = llvm_export("rv32im").files.at("whittle.td");
  const std::string pattern = text_between(records, "def whittle_r2_equals : Pat<", ">;");
  const std::string leaf = text_between(pattern, "(XLenVT (seteq (XLenVT GPR:$r0), (XLenVT ", ":$k0)))");
  const std::string transform = "whittle_xform" + text_between(pattern, "whittle_xform", " ");
  const std::string program = fmt::format(R"(
extern "C" int printf(const char*, ...);
struct Node {{
  long long value;
  unsigned long long getZExtValue() {{ return value & 0xffffffff; }}
  int getTargetConstant(unsigned long long bits, Node*, int) {{ return bits; }}
}};
template <typename> Node* cast(Node* node) {{ return node; }}
using ConstantSDNode = Node;
using SDLoc = Node*;
struct MVT {{ static const int i32 = 0; }};
template <int Bits> int SignExtend32(unsigned x) {{ return int(x << (32 - Bits)) >> (32 - Bits); }}
template <int Bits> bool isInt(long long x) {{ return x >= -(1 << (Bits - 1)) && x < 1 << (Bits - 1); }}
bool takes(long long Imm) {{ {} }}
int gives(Node* N, Node* CurDAG) {{ {} }}
int main() {{
  for (Node k{{-0x80000000ll}}; k.value <= 0x7fffffff; k.value += k.value < -99999 || k.value > 99999 ? 4093 : 1)
    if (takes(k.value)) printf("%lld %d\n", k.value, gives(&k, &k));
}})",
                                          text_between(records, "def " + leaf + " : ImmLeaf<XLenVT, [{", "}]"),
                                          text_between(records, "def " + transform + " : SDNodeXForm<imm, [{", "}]"));
  const ScratchFolder scratch;
  const Finished built = run_program({"clang++-22", scratch.write("leaf.cpp", program), "-o", scratch / "leaf"});
  INFO(built.errors);
  REQUIRE(built.status == 0);
  std::string expected;
  for (int k = 1; k <= 4096; ++k) expected += fmt::format("{} {}\n", k, 2048 - k);
  CHECK((run_program({scratch / "leaf"}).output == expected));
}

TEST_CASE("patterns have the back end's nodes and operands") {
  const auto holds = [](const std::string& name, const char* text) {
    return has(llvm_export(name).files.at("whittle.td"), text);
  };
  CHECK(holds("rv32im", "(XLenVT (LB (XLenVT GPR:$r0), (XLenVT imm:$k0)))"));
  CHECK(holds("rv32im", "(SB (XLenVT GPR:$r1), (XLenVT GPR:$r0), (XLenVT imm:$k0))"));
  CHECK(holds("rv32im", "(XLenVT 0), SETEQ, bb:$to)"));
  CHECK(holds("rv32im", "let Predicates = [IsRV32, HasStdExtM] in"));
  CHECK(holds("pic32", "(brcond (i32 (whittle_once_setgt (i32 GPR32:$r0), (i32 0))), bb:$to)"));
  CHECK(holds("arm9", "let Predicates = [IsARM, NoV6] in\ndef whittle_r5_offset : Pat<\n  (i32 (load "));
  CHECK(holds("cortex-m0", "(i32 (tSXTB (i32 tGPR:$r0)))"));
}

TEST_CASE("rules of one family are one class of patterns, and equal patterns are written once") {
  const auto rule = [](const std::string& branch, const std::string& into) {
    return fmt::format(R"toml([[rule]]
name = "{0}-{1}"
match = ["li %a, {{i}}", "{0} %b, %a, @to"]
replace = ["addi %{1}, %b, {{-i}}", "{0}z %{1}, @to"]
when = ["dead(%a)", "dead(%{1})", "%a != %b", "fits(-i)"]
)toml",
                       branch, into);
  };
  const std::string records =
      llvm_export_of("rv32imac", rule("bne", "a") + rule("beq", "a") + rule("bne", "b"), {.keeps_all = true})
          .files.at("whittle.td");
  CHECK(has(records, "class whittle_r1_bne_a_family<CondCode cc0, Instruction insn1> : Pat<"));
  CHECK(has(records, "def whittle_r1_bne_a : whittle_r1_bne_a_family<SETNE, BNE>;"));
  CHECK(has(records, "def whittle_r2_beq_a : whittle_r1_bne_a_family<SETEQ, BEQ>;"));
  CHECK(has(records, "// bne-b"));
  CHECK_FALSE(has(records, "whittle_r3"));
}

TEST_CASE("each rule is listed with its LLVM form, or with why it has none") {
  CHECK(llvm_note("rv32im", "signed-byte") == "Pat; Clang gets it already");
  CHECK(llvm_note("rv32im", "equals") == "Pat; Clang misses it");
  CHECK(llvm_note("rv32im", "twice").starts_with("Pat, only for i = 5;"));
  CHECK(has(llvm_note("rv32im", "copy"), "only changes registers"));
  CHECK(has(llvm_note("rv32im", "both"), "several results"));
  CHECK(has(llvm_note("pic32", "accumulator"), "its result is in"));
  CHECK(has(llvm_note("arm9", "flags"), "its result is in"));
  CHECK(llvm_note("arm9", "test") ==
        "the back end's branches read flags, which no pattern can set; Clang gets it already");
}

TEST_CASE("the default export for LLVM leaves out what Clang gets already") {
  const exporter::Export made =
      exporter::export_to_llvm(rules::read_rule_set(source_path("tests/data/llvm/rv32im.toml"), target("rv32im")), {});
  CHECK(has(made.files.at("whittle.td"), "whittle_r2_equals"));
  CHECK_FALSE(has(made.files.at("whittle.td"), "signed-byte"));
  for (const auto& [name, text] : made.files) CHECK_FALSE(has(text, "gets it already"));
  CHECK(has(made.files.at("whittle.patch"), "+++ b/clang/test/CodeGen/whittle/r2_equals.ll\n"));
}

TEST_CASE("an instruction set without an LLVM port still gets IR pairs") {
  const exporter::Export exported = llvm_export_of("toy8", R"toml([[rule]]
name = "sums"
match = ["addi %a, {i}", "addi %a, {j}"]
replace = ["addi %a, {i + j}"]
)toml");
  CHECK_FALSE(exported.entries.at(0).is_exported);
  CHECK(has(exported.entries[0].note, "has no port"));
  CHECK(exported.files.size() == 1);
  CHECK(run_pairs(exported).at("alive2/r1_sums.ll") == 1);
}

TEST_CASE("the LLVM export takes a user's port and compiler") {
  const ScratchFolder scratch;
  const std::string head = "format = 1\nisa = 'rv32'\ninclude = 'X.td'\ntype = 'i32'\nclass = 'R'\nidle = 'ret'\n";
  const auto with_port = [&](const std::string& text) {
    return llvm_export_of("rv32im", kSumRule, {.port = scratch.write("port.toml", text), .keeps_all = true});
  };
  const auto error_of = [&](const auto& act) -> std::string {
    try {
      act();
    } catch (const InputError& error) {
      return error.what();
    }
    return "";
  };
  const std::string group = head + "[instructions.sums]\nnames = { addi = 'PLUS' }\nforms.'%d, %s, {k}' = ";
  CHECK(has(with_port(group + "'*_I {k}, %s'").files.at("whittle.td"), "(i32 (PLUS_I (i32 "));
  CHECK(has(with_port(head).entries.at(0).note, "the port has no instruction for 'addi %c, %a, {i + j}'"));
  CHECK(has(error_of([&] { with_port(group + "'* %z, {k}'"); }), "port.toml:9: unknown operand '%z'"));
  CHECK(has(error_of([&] { with_port(group + "'* %s, {n}'"); }), "port.toml:9: "));
  CHECK(has(error_of([&] { with_port(head + "klass = 1"); }), "port.toml:7: unknown key 'klass'"));
  CHECK(
      has(error_of([&] { with_port(absl::StrReplaceAll(head, {{"'ret'", "'('"}})); }), "port.toml:6: 'idle' must be"));
  CHECK(has(error_of([&] { with_port(absl::StrReplaceAll(head, {{"rv32", "arm"}})); }), "this port is for arm"));
  CHECK(has(error_of([&] { llvm_export_of("rv32im", kSumRule, {.compiler = {scratch / "no-clang"}}); }), "no-clang"));
}

TEST_CASE("the built-in LLVM ports spell each form that they name") {
  const std::vector<std::pair<std::string, int>> counts{{"rv32imb", 71}, {"rv64gcb", 88},   {"pic32", 47},
                                                        {"arm9", 135},   {"cortex-m0", 43}, {"cortex-m4", 149}};
  for (const auto& [name, count] : counts) {
    const isa::Isa& isa = *target(name).isa;
    const exporter::llvm::Port port(exporter::llvm::Port::built_in(isa), isa);
    std::set<const exporter::llvm::Opcode*> found;
    for (const isa::Form& form : isa.forms) found.insert(form.is_alias() ? nullptr : port.find(form));
    CHECK(std::ssize(found) - 1 == count);
  }
}

}  // namespace whittle::test

// Whatever line whittle reads must mean what the assembler makes of it, in each syntax.

#include <set>

#include "common/tools.hpp"
#include "isa/assembler.hpp"
#include "isa/check.hpp"
#include "isa/stepper.hpp"
#include "isa/syntax.hpp"
#include "support/text.hpp"

namespace whittle::test {
namespace {

using isa::Instruction;
using Kind = isa::spec::Entry::Kind;

/// Empty if whittle reads a line that the assembler took as the same instructions.
std::string difference(const isa::Isa& isa, const Line& line, bool is_legacy) {
  const std::vector<Instruction> ours = read_line(isa, line, is_legacy);
  if (ours.empty()) return "whittle does not read it";
  if (encode_all(ours, line.address) == line.bytes || encode_all({isa::shortened(ours[0])}, line.address) == line.bytes)
    return "";
  const auto is_same = [&](const Instruction& a, const Instruction& b) { return have_same_effect(a, b, line.address); };
  if (std::ranges::equal(ours, decode_line(isa, line), is_same)) return "";
  return fmt::format("whittle reads '{}'", isa::print_exact(ours[0]));
}

/// An instance of a form that whittle can read and encode at `address`.
std::optional<Line> sample_of(const isa::Form& form, Bits address, bool is_legacy, term::Random& random) {
  for (int tries = 0; tries < 300; ++tries) {
    Instruction instruction = must(isa::random_instruction(form, random, address));
    for (size_t i = 0; i < form.operands.size() && form.bytes == 0; ++i) {
      if (form.operands[i].kind == isa::Operand::Kind::Label)
        instruction.arguments[i].value = (address & ~Bits{3}) + (4 * random.below(32)) - 48;
    }
    Line line{.text = isa::print_exact(with_distances(instruction, address)),
              .address = address,
              .condition = form.condition};
    if (!encode_all(read_line(*form.isa, line, is_legacy), address).empty()) return line;
  }
  return std::nullopt;
}

/// Divided syntax has the condition after the first three letters, or the first five of a long multiplication.
std::string divided(const isa::Form& form, std::string line) {
  if (form.unpredicated == nullptr) return line;
  static const std::regex suffixed("(...|[us]m[ul][la]l)s|(ldr|str|swp)(s?[bh]|d)|(ldm|stm)..");
  std::smatch match;
  if (!std::regex_match(form.unpredicated->mnemonic, match, suffixed) || form.unpredicated->mnemonic == "mrs")
    return line;
  const auto root = static_cast<size_t>(match[1].matched ? match[1].length() : 3);
  const std::string condition = form.mnemonic.substr(form.mnemonic.size() - 2);
  return line.erase(form.mnemonic.size() - 2, 2).insert(root, condition);
}

/// In the legacy syntax, the usual spellings may mean something else, so they are sampled too.
int samples_wanted(const isa::Form& form, bool is_legacy) {
  // Few instances of these fit a short form.
  if (form.is(Kind::Legacy) && form.isa->has_prefixes()) return 200;
  if (form.bytes == 0) return form.conditions > 0 && !form.isa->has_prefixes() ? 2 : 12;
  if (!is_legacy || form.is(Kind::Pooled) || (form.condition != 0 && form.isa->has_prefixes())) return 0;
  return form.unpredicated == nullptr ? 12 : 1;
}

/// Names that an assembler lacks, since its processor has no such register.
bool is_beyond_assembler(const isa::Form& form) {
  return form.isa->spec.name == "xtensa" && form.mnemonic.find("sr.") == 1;
}

}  // namespace

TEST_CASE("every alias, idiom and legacy spelling is what the assembler makes of it") {
  // The macros of MIPS are left to the prover.
  const isa::Target& machine =
      target(GENERATE("arm7", "arm9", "arm7-thumb", "arm9-thumb", "cortex-m0", "cortex-m23", "cortex-m33", "cortex-m7",
                      "esp8266", "rv32gc", "rv32imb", "rv64gc", "rv64gcb"));
  const bool is_legacy = GENERATE(false, true);
  const isa::Isa& isa = *machine.isa;
  if (is_legacy && isa.dialect.legacy_syntax.empty()) return;
  term::Random random(8);
  std::vector<Line> lines;
  std::vector<const isa::Form*> forms;
  for (const isa::Form* each : forms_to_test(isa)) {
    const isa::Form& form = *each;
    for (int i = samples_wanted(form, is_legacy) * scale(); i > 0; --i) {
      std::optional<Line> line = sample_of(form, address_of_line(isa, lines.size()), is_legacy, random);
      if (!line) break;
      // Divided syntax has no 32-bit Thumb, and GNU as makes nonsense of some.
      if (is_legacy && isa.has_prefixes() && isa::shortened(read_line(isa, *line, true).at(0)).bytes() > 2) continue;
      if (is_legacy) line->text = divided(form, line->text);
      lines.push_back(std::move(*line));
      forms.push_back(&form);
    }
  }
  assemble_each(machine, lines, {.is_legacy = is_legacy, .is_free = isa.spec.name == "xtensa"});
  Faults faults(machine);
  std::set<const isa::Form*> checked;
  for (size_t i = 0; i < lines.size(); ++i) {
    if (!lines[i].complaint.empty()) continue;
    checked.insert(forms[i]);
    if (const std::string fault = difference(isa, lines[i], is_legacy); !fault.empty())
      faults.note(forms[i]->where(), lines[i], fault);
  }
  for (const isa::Form* form : forms_to_test(isa)) {
    if (form->bytes == 0 && form->is(Kind::Legacy) == is_legacy && !checked.contains(form) &&
        !is_beyond_assembler(*form))
      faults.note(form->where(), {.text = form->pattern()}, "the assembler takes no instance");
  }
  faults.report();
}

TEST_CASE("respelled lines are what the assembler makes of them") {
  const auto [name, is_legacy, text] = GENERATE(table<std::string, bool, std::string>({
      {"arm9", false,
       "addhs r0, r1, r2; movlo r0, #1; bhs .+8; blo .-8; bllo .+8; moval r0, r1; bal .+8; addshs r0, r1, r2;"
       "ldrhs r0, [r1]; ldrhhs r0, [r1]; ldrshlo r0, [r1]; smlalal r0, r1, r2, r3; ldmia r0, {r1}; ldmfd sp!, {r1-r3};"
       "stmia r0!, {r1, r4}; stmea r0, {r1}; ldmed r0, {r1}; stmfa r0, {r1}; ldmfa r0, {r1}; stmed r0, {r1};"
       "ldmea r0, {r1}; stmfd sp!, {r4, lr}; ldmfdne sp!, {r4, pc}; stmfdlo sp!, {r4, lr}; swi 5; swine 0x10;"
       "mov r0, r1, asl #2; add r0, r1, r2, asl r3; ldr r0, [r1, r2, asl #2]; mov r0, r1, lsl #0; ldr r0, [r1, r2, lsl "
       "#0];"
       "ldr r0, [r1, r2, lsl #0]!; ldr r0, [r1, +r2]; ldr r0, [r1], +r2; add r0, r1; adds r0, #4; rsb r0, #0;"
       " lsl r0, #3; ror r0, r1; bicne r0, #255; ldr r0, [pc]; ldr r0, [pc, #-4];"
       "ldrh r0, [pc, #6]; ldr pc, [pc, #-4]; ldrd r0, r1, [pc, #8]; msr cpsr, r0; msr cpsr_all, r0; msr spsr_cf, r0;"
       "msr cpsr_cxsf, r0; mov r0, 5; ldr r0, [r1, 4]; MOV A1, V1; add sb, sl, r13; lsl r0, r1, #0; lsr r0, r1, #32;"
       "movs r0, #0x80000000; movs r0, #-1; ands r0, r1, #0xffffff00; adds r0, r1, #-1; cmp r0, #-1;"
       "cmp r0, #0x80000000; ldrd r0, [r2]; strd r4, [sp, #-8]!; ldr r0, [r1, #0]!; push {r4-r7, lr}"},
      {"arm9", true,
       "addhss r0, r1, r2; movlos r0, r1; ldrhsb r0, [r1]; ldrhsh r0, [r1]; ldrlosb r0, [r1]; ldrlsh r0, [r1];"
       "ldrlssh r0, [r1]; ldmneia r0, {r1}; ldmeqfd sp!, {r4, pc}; stmhsfd sp!, {r4, lr}; stmloea r0, {r1};"
       "ldmlsed r0, {r1}; umullhss r0, r1, r2, r3; smlallo r0, r1, r2, r3; ldrned r0, [r2]; swpneb r0, r1, [r2];"
       "addals r0, r1, r2; ldralb r0, [r1]; ldmalia r0, {r1}; blls .+8; bls .+8; blle .+8; mulls r0, r1, r2"},
      {"arm7-thumb", false,
       "b.n .+8; bne.n .+8; bhs .+8; blo .+8; bal .+8; adds r0, r0, r1; adds r0, r0, #200; ands r0, r0, r1;"
       "ands r0, r1, r0; add sp, sp, #8; sub sp, sp, #8; add r8, r8, r1;  lsls r0, r0, r1;"
       "muls r0, r1, r0; muls r0, r0, r1; ldmia r0!, {r1, r2}; stmia r0!, {r1, r2}; swi 3; subs r0, r0, r0"},
      {"arm7-thumb", true,
       "ldsb r0, [r1, r2]; ldsh r0, [r1, r2]; add r0, r0, r1; add r0, r1; add r0, r8; add r0, r0, #200; add r0, r1, "
       "#-3;"
       "sub r0, r0, r0; mov r0, r1; movs r0, r1; mov r0, r8; mov r8, r0; add sp, sp, #-8; and r0, r0, r1; mul r0, r1; "
       "neg r0, r1;"
       "lsl r0, r1, #0; lsl r0, r0, r1; add r0, sp, #0; add r0, r0, r8; ldmia r0!, {r1}; cmp r0, r8"},
      {"cortex-m0", false, "add r0, r1; add r0, r0, r1; add r0, r1, r0; mov r0, r1; muls r0, r0, r0; dmb; dsb; isb"},
      {"cortex-m0", true, "add r0, r1; add r0, r0, r1; mov r0, r1; mul r0, r0"},
      {"cortex-m7", false,
       "bhs .+8; blo.w .+8; bal .+8; adds r0, r1; add r0, r8; add r0, sp; add sp, r0; add sp, #8; sub sp, #4000;"
       "add r0, r1, #4095; add r0, r1, #-4095; adds r0, #-1; adds r0, r1, #-4; mov r0, #0x1234; mov r0, #-2;"
       "and r0, #0xffffff00; orr r0, r1, #-256; lsl r0, r1, #0; lsls r0, r1, #0; lsr r0, #32; asrs r0, r1;"
       "add r0, r1, r2, asl #2; uxtb r0, r1, ror #0; ldr r0, [r1, r2, lsl #0]; ldr r0, [sp];"
       "ldr pc, [r0]; ldr sp, [r0]; ldrt r0, [r1]; pld [r0]; ldr r0, [r1, #+4]; ldr r0, [pc, #8]; ldr r0, [pc, #-8];"
       "ldrd r0, [r2]; strd r4, [sp, #-8]!; ldmia r0, {r1, r2}; ldmfd sp!, {r4, pc}; stmfd sp!, {r4, lr};"
       "stmdb sp!, {r4-r11}; ldmia.w sp!, {r4, r5}; ldmea r0, {r1, r2}; push {r8}; pop {r8}; push.w {r4}; push.n {r4};"
       "movw r0, #:lower16:0x12345678; movt r0, :upper16:0x12345678; dmb; dsb 0xf; isb 15; msr apsr, r0; swi 3;"
       "mrs r0, PRIMASK; msr BASEPRI_MAX, r0; vldr.32 s0, [r0]; vldr.64 d7, [sp]; vstr.64 d1, [r0, #-8];"
       "vpush.64 {d8, d9}; vldm sp!, {d8-d9}; vldmia.32 r0!, {s15}; vstmia.64 r0!, {d1}; vldmdb.32 r0!, {s1};"
       "vmov.f32 s0, #1.0e+0; vmov.f64 d0, #-2.5e-1; vcmp.f32 s0, #0.0; vcmpe.f64 d0, #0; vmrs APSR_nzcv, FPSCR"},
      {"rv32gc", false,
       "csrr a0, mstatus; csrr a0, 0x300; csrw mtvec, a0; csrs mie, a0; csrc mip, a0; csrwi mie, 3; csrsi mstatus, 8;"
       "csrci mstatus, 8; csrs mstatus, 8; csrrw a0, mie, 5; rdcycle a0; rdcycleh a0; rdtime a0; rdinstreth a0;"
       "lr.w a0, 0(a1); sc.w.rl a0, a2, 0(a1); amoadd.w.aq a0, a2, 0(a1); fadd.s fa0, fa1, fa2, dyn;"
       "fcvt.w.d a0, fa0, dyn; frflags a0; frcsr a0; frrm a0; fsflags a0, a1; fsflags a1; fscsr a0, a1; fscsr a1;"
       "fsrm a0, a1; fsrm a1; fsrmi a0, 1; fsrmi 1; fsflagsi a0, 3; fsflagsi 0; csrr a0, fcsr; csrw frm, a0;"
       "li a0, 0x5000; li zero, 0x5000"},
      {"rv64gc", false,
       "lr.d a0, 0(a1); amoadd.d.aq a0, a2, 0(a1); fcvt.l.d a0, fa0, dyn; li a0, 0x7ffff800; li a0, 0x80000000;"
       "li a0, 0xffffffff; li a0, -0x80000001; li a0, 0x7fffffffffffffff; li a0, -0x8000000000000000;"
       "li a0, 0x7ffffffffffff800; li a0, 0x123456789abc; li a0, 0x123456789abcde; li a0, 0xcccccccccccccccd;"
       "li a0, 0x0101010101010101; li a0, 0x123456789abcd000; li a0, 6364136223846793005"},
      {"esp8266", false,
       "_add a2, a3, a4; _addi.n a2, a3, 1; _movi a2, 5; movi.n a2, 1000; addi.n a2, a3, 100; l32i.n a2, a3, 256;"
       "rsr a2, sar; wsr a2, sar; rsr a2, ccount; xsr a2, excsave1; wsr a2, PS; mov sp, a2;"
       "addi a2, a3, 32639; addi a2, a3, -32767"},
  }));
  const isa::Target& machine = target(name);
  std::vector<Line> lines;
  for (const std::string& line : split(text, ";"))
    lines.push_back({.text = std::string(trim(line)), .address = address_of_line(*machine.isa, lines.size())});
  assemble_each(machine, lines, {.is_legacy = is_legacy, .is_free = name == "esp8266"});
  for (const Line& line : lines) {
    const std::string fault = line.complaint.empty() ? difference(*machine.isa, line, is_legacy) : line.complaint;
    if (!fault.empty()) FAIL_CHECK(name << ": '" << line.text << "': " << fault);
  }
  CHECK(!lines.empty());
}

}  // namespace whittle::test

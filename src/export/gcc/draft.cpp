#include "export/gcc/draft.hpp"

namespace whittle::exporter::gcc {

std::string Draft::with_code_mark(const Rtl& rtl, const std::function<std::string()>& operands_text) {
  made.codes.push_back(rtl.code);
  return fmt::format("({}{}{} {})", Peephole::kCodeMark, rtl.mode.empty() ? "" : ":", rtl.mode, operands_text());
}

std::string Draft::with_code_mark(const Rtl& rtl, const RtlSpeller& spell) {
  if (rtl.is("set") || rtl.is("if_then_else") || rtl.parts.empty()) return "";
  return with_code_mark(rtl, [&] {
    std::string text;
    for (const Rtl& part : rtl.parts) text += (text.empty() ? "" : " ") + print(part, spell);
    return text;
  });
}

}  // namespace whittle::exporter::gcc

#include "code/rewrite.hpp"

#include <fmt/format.h>

#include "isa/syntax.hpp"
#include "support/text.hpp"

namespace whittle::code {
namespace {

using Edits = std::map<size_t, std::vector<std::string>>;

/// The lines that take the place of one statement.
std::vector<std::string> lines_for(const Module& module, const Function& function, size_t statement) {
  const isa::Isa& isa = *function.isa;
  const isa::Dialect& dialect = isa.dialect;
  std::vector<std::string> lines;
  RegSet used;
  const std::set<std::string> named = function.new_labels.empty() ? std::set<std::string>() : function.symbols();
  for (size_t i = 0; i < function.steps.size(); ++i) {
    const Step& step = function.steps[i];
    if (step.statement != statement) continue;
    std::string& line = lines.emplace_back(isa::print(step.instruction));
    if (const size_t gap = line.find(' '); gap != std::string::npos) line[gap] = '\t';
    used |= step.effect->reads | step.effect->written;
    for (const auto& [label, number] : function.new_labels) {
      if (function.labels.at(label) == i + 1 && named.contains(label)) lines.push_back(fmt::format("{}:", number));
    }
  }
  const bool uses_temporary = !dialect.temporary.empty() && used[isa.register_named(dialect.temporary, {})];
  if (!lines.empty() && (module.lines[statement].automatic_slots || uses_temporary)) {
    lines.insert(lines.begin(), dialect.verbatim.begin(), dialect.verbatim.end());
    lines.insert(lines.begin(), dialect.save_modes.begin(), dialect.save_modes.end());
    lines.insert(lines.end(), dialect.restore_modes.begin(), dialect.restore_modes.end());
  }
  if (!lines.empty() && module.lines[statement].is_legacy) {
    lines.insert(lines.begin(), dialect.legacy_syntax[1]);
    lines.push_back(dialect.legacy_syntax[0]);
  }
  return lines;
}

bool has_frame(const Function& function, const isa::Abi& abi) {
  return std::ranges::any_of(function.steps, [&](const Step& step) { return step.effect->written[abi.stack_pointer]; });
}

void drop_literals(const Module& module, const Function& function, Edits& edits) {
  const std::set<std::string> named = function.symbols();
  for (const std::string& label : function.own_literals) {
    if (named.contains(label)) continue;
    for (const size_t statement : module.literals->by_label.at(label).statements) edits[statement] = {};
  }
}

void add_edits(const Module& module, const Function& function, Edits& edits) {
  const isa::Abi& abi = module.target.abi;
  std::set<size_t> replaced = function.replaced;
  // A new label is written with the statement before it.
  for (const auto& [label, number] : function.new_labels) {
    if (const size_t step = function.labels.at(label); step > 0) replaced.insert(function.steps[step - 1].statement);
  }
  for (const size_t statement : replaced) edits[statement] = lines_for(module, function, statement);
  drop_literals(module, function, edits);
  const bool lost_frame = has_frame(*module.find(function.name), abi) && !has_frame(function, abi);
  const std::set<std::string> named = function.symbols();
  for (const size_t index : function.statements) {
    if (lost_frame && module.source.statements[index].is_one_of(module.target.isa->dialect.frame_notes))
      edits[index] = {};
    const std::string label = module.symbols.label_at(index).value_or(function.name);
    const auto uses = module.references.find(label);
    if (named.contains(label) || label == function.name || module.globals.contains(label) ||
        uses == module.references.end())
      continue;
    const auto is_gone = [&](size_t use) {
      return function.replaced.contains(use) &&
             std::ranges::any_of(module.lines[use].steps, [](const Step& step) { return bool{step.effect->target}; });
    };
    if (function.labels.contains(label) && function.labels.at(label) != 0 && std::ranges::all_of(uses->second, is_gone))
      edits[index] = {};
  }
}

}  // namespace

std::string rewrite(const Module& module, std::span<const Function> changed) {
  Edits edits;
  for (const Function& function : changed) add_edits(module, function, edits);
  const std::string_view text = module.source.text;
  const std::string newline = text.find("\r\n") == std::string_view::npos ? "\n" : "\r\n";
  std::string result;
  size_t copied = 0;
  for (const auto& [index, lines] : edits) {
    const Statement& statement = module.source.statements[index];
    result += text.substr(copied, statement.begin - std::min(copied, statement.begin));
    copied = statement.end;
    // A comment after the statement spoke of the old code.
    const size_t line_end = std::min(text.find_first_of("\r\n", copied), text.size());
    const std::string_view tail = text.substr(copied, line_end - copied);
    const bool is_last =
        index + 1 == module.source.statements.size() || module.source.statements[index + 1].begin > line_end;
    const bool ends_line = is_last && tail.find("/*") == std::string_view::npos;
    if (ends_line) copied = line_end;
    for (const std::string& line : lines) {
      if (&line != lines.data()) result += line.ends_with(':') ? newline : newline + '\t';
      result += line;
    }
    const size_t line_start = result.rfind('\n') + 1;
    if (ends_line && trim(std::string_view(result).substr(line_start)).empty()) {
      result.resize(line_start);
      copied = std::min(text.find('\n', copied), text.size() - 1) + 1;
    }
  }
  return result += text.substr(copied);
}

}  // namespace whittle::code

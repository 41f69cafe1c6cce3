#include "asm/read/macro.hpp"

#include "isa/expression.hpp"
#include "support/text.hpp"

namespace whittle::assembly {
namespace {

bool is_operator(char c) { return contains(std::string_view("+-*/<>|&^=!:"), c); }

void skip_separator(std::string_view& text) {
  text = trim(text);
  if (text.starts_with(',')) text = trim(text.substr(1));
}

std::string take_quoted(std::string_view& text) {
  size_t end = 1;
  while (end < text.size() && text[end] != '"') end += text[end] == '\\' ? 2 : 1;
  std::string value(text.substr(1, end - 1));
  text.remove_prefix(std::min(end + 1, text.size()));
  return value;
}

}  // namespace

std::string take_argument(std::string_view& text) {
  std::string value;
  if (text.starts_with('"')) {
    value = take_quoted(text);
    skip_separator(text);
    return value;
  }
  for (int depth = 0; !text.empty() && text[0] != ',';) {
    if (is_space(text[0]) && depth <= 0) {
      // Spaces around an operator do not separate arguments: `a + b` is one.
      text = trim(text);
      if (text.empty() || (!is_operator(text[0]) && (value.empty() || !is_operator(value.back())))) break;
      continue;
    }
    depth += text[0] == '(' || text[0] == '[' ? 1 : 0;
    depth -= text[0] == ')' || text[0] == ']' ? 1 : 0;
    value += text[0];
    text.remove_prefix(1);
  }
  skip_separator(text);
  return value;
}

Macro::Macro(std::string_view heading, std::string text, const Location& where)
    : name(lower(leading(heading, isa::is_symbol_character))), body(std::move(text)) {
  if (name.empty()) fail_at(where, "the macro has no name");
  heading.remove_prefix(name.size());
  skip_separator(heading);
  while (!heading.empty()) {
    Parameter& parameter =
        parameters_.emplace_back(Parameter{.name = std::string(leading(heading, isa::is_symbol_character))});
    if (parameter.name.empty()) fail_at(where, "cannot read the parameters of the macro '{}'", name);
    heading = trim(heading.substr(parameter.name.size()));
    if (heading.starts_with(':')) {
      const std::string_view kind = leading(heading = trim(heading.substr(1)), is_word);
      parameter.is_required = kind == "req";
      parameter.takes_rest = kind == "vararg";
      heading = trim(heading.substr(kind.size()));
    }
    if (heading.starts_with('=')) {
      parameter.otherwise = take_argument(heading = trim(heading.substr(1)));
    } else {
      skip_separator(heading);
    }
  }
}

Bindings Macro::bind(std::string_view arguments, const Location& where) const {
  Bindings bindings;
  auto next = parameters_.begin();
  while (!arguments.empty()) {
    const std::string_view key = leading(arguments, isa::is_symbol_character);
    const std::string_view after = trim(arguments.substr(key.size()));
    const auto named = after.starts_with('=') && !after.starts_with("==")
                           ? std::ranges::find(parameters_, key, &Parameter::name)
                           : parameters_.end();
    if (named != parameters_.end()) arguments = trim(after.substr(1));
    if (named == parameters_.end() && next == parameters_.end())
      throw Unsupported(fmt::format("the macro '{}' seems to get too many arguments", name));
    const Parameter& parameter = named != parameters_.end() ? *named : *next++;
    bindings[parameter.name] =
        parameter.takes_rest ? std::string(std::exchange(arguments, "")) : take_argument(arguments);
  }
  for (const Parameter& parameter : parameters_) {
    std::string& value = bindings[parameter.name];
    if (value.empty() && parameter.is_required)
      fail_at(where, "the macro '{}' needs a value for '{}'", name, parameter.name);
    if (value.empty()) value = parameter.otherwise;
  }
  return bindings;
}

std::string fill_in(std::string_view body, const Bindings& bindings, size_t most) {
  std::string text;
  while (!body.empty() && text.size() <= most) {
    const size_t mark = std::min(body.find('\\'), body.size());
    text += body.substr(0, mark);
    if (mark == body.size()) break;
    body.remove_prefix(mark + 1);
    const std::string_view key = body.starts_with('@') ? "@" : leading(body, isa::is_symbol_character);
    if (const auto bound = bindings.find(key); bound != bindings.end()) {
      text += bound->second;
      body.remove_prefix(key.size());
    } else if (body.starts_with("()")) {
      body.remove_prefix(2);
    } else {
      text += '\\';
    }
  }
  return text;
}

}  // namespace whittle::assembly

#include "isa/expand.hpp"

#include <absl/strings/numbers.h>

#include <ranges>

#include "isa/encoding.hpp"
#include "isa/isa.hpp"
#include "support/text.hpp"

namespace whittle::isa {
namespace {

constexpr size_t kMaxForms = 200'000;
constexpr int kMaxChoiceDepth = 8;

const int* operand_named(const Binding& binding, std::string_view name) {
  const auto found = std::ranges::find(binding.operands, name, &std::pair<std::string_view, int>::first);
  return found == binding.operands.end() ? nullptr : &found->second;
}

const Binding* row_named(const Binding& binding, std::string_view name) {
  const auto found = std::ranges::find(binding.rows, name, &Binding::name);
  return found == binding.rows.end() ? nullptr : &*found;
}

void append(Syntax& syntax, const Piece& piece) {
  if (piece.operand < 0 && !syntax.empty() && syntax.back().operand < 0) {
    syntax.back().text += piece.text;
  } else {
    syntax.push_back(piece);
  }
}

std::pair<std::string, Syntax> split_mnemonic(Syntax syntax, const Location& where) {
  if (syntax.empty() || syntax[0].text.empty() || is_space(syntax[0].text[0])) {
    fail_at(where, "a spelling must start with its mnemonic");
  }
  std::string& text = syntax[0].text;
  const size_t end = std::min(text.find(' '), text.size());
  std::string mnemonic = lower(text.substr(0, end));
  text.erase(0, end + 1);
  if (text.empty()) syntax.erase(syntax.begin());
  return {std::move(mnemonic), std::move(syntax)};
}

unsigned width_of(const std::vector<BitRun>& runs) {
  unsigned width = 0;
  for (const BitRun& run : runs) width += run.width;
  return width;
}

/// Bits `low` to `low + width - 1` of `runs`.
std::vector<BitRun> slice(const std::vector<BitRun>& runs, unsigned low, unsigned width) {
  std::vector<BitRun> result;
  unsigned top = width_of(runs);
  for (const BitRun& run : runs) {
    const unsigned bottom = top - run.width;
    const unsigned from = std::max(bottom, low);
    if (const unsigned to = std::min(top, low + width); from < to) {
      const unsigned skipped = from - bottom;
      const Bits value = run.operand < 0 ? (run.value >> skipped) & term::ones(to - from) : run.value + skipped;
      result.push_back({.operand = run.operand, .value = value, .width = to - from});
    }
    top = bottom;
  }
  return result;
}

/// Steps through every sequence of rows, like an odometer whose later wheels depend on the earlier ones.
class Selection {
 public:
  size_t take(size_t rows) {
    if (next_ == wheels_.size()) wheels_.emplace_back(0, rows);
    return wheels_[next_++].first;
  }

  /// The rows taken so far.
  std::vector<size_t> taken() const {
    std::vector<size_t> rows(next_);
    for (size_t i = 0; i < next_; ++i) rows[i] = wheels_[i].first;
    return rows;
  }

  bool advance() {
    next_ = 0;
    while (!wheels_.empty() && ++wheels_.back().first == wheels_.back().second) wheels_.pop_back();
    return !wheels_.empty();
  }

 private:
  std::vector<std::pair<size_t, size_t>> wheels_;
  size_t next_ = 0;
};

class FormBuilder {
 public:
  FormBuilder(Form& form, Selection& selection) : isa_(*form.isa), form_(form), selection_(selection) {}

  void build() {
    form_.binding = bind(form_.entry->pattern, 0);
    std::tie(form_.mnemonic, form_.syntax) = split_mnemonic(form_.binding.syntax, form_.where());
    if (form_.bytes == 0) return;
    if (form_.bytes > sizeof(Bits)) fail_at(form_.where(), "the encoding is longer than the limit of 64 bits");
    Bits mask = 0;
    Bits bits = 0;
    std::vector<bool> encoded(form_.operands.size());
    for (const BitRun& run : form_.binding.bits) {
      const auto push = [&](Bits word, Bits value) {
        return (word << (run.width - 1) << 1) | (run.operand < 0 ? value : 0);
      };
      mask = push(mask, term::ones(run.width));
      bits = push(bits, run.value);
      if (run.operand >= 0) encoded[run.operand] = true;
    }
    form_.fixed_mask = to_memory_order(form_, mask);
    form_.fixed_bits = to_memory_order(form_, bits);
    for (size_t i = 0; i < encoded.size(); ++i) {
      const Operand& operand = form_.operands[i];
      if (encoded[i] == operand.is_derived) {
        fail_at(form_.where(), "'{}' must stand either in the encoding or left of a 'with'", operand.name);
      }
    }
  }

  /// The rows that it takes, but for those of its predicate. Forms that differ in nothing else have the same.
  std::vector<size_t> kin() const {
    std::vector<size_t> rows = selection_.taken();
    rows.erase(rows.begin() + predicate_rows_.first, rows.begin() + predicate_rows_.second);
    return rows;
  }
  const spec::Row* predicate() const { return predicate_; }

 private:
  Binding bind(const spec::Pattern& pattern, int depth) {
    if (depth > kMaxChoiceDepth) fail_at(pattern.where, "choices nest deeper than the limit of {}", kMaxChoiceDepth);
    Binding binding;
    binding.pattern = &pattern;
    if (!pattern.timing.empty()) form_.timing = pattern.timing;
    for (const spec::Spelling& part : pattern.spelling) bind_spelling(binding, part, depth);
    for (const auto& unit : pattern.units) {
      const unsigned before = width_of(binding.bits);
      for (const spec::BitsItem& item : unit)
        std::ranges::copy(runs_of(binding, item), std::back_inserter(binding.bits));
      const unsigned width = width_of(binding.bits) - before;
      if (depth > 0) continue;
      if (width == 0 || width % 8 != 0)
        fail_at(pattern.where, "the encoding has {} bits, which is not whole bytes", width);
      form_.unit_bytes.push_back(width / 8);
      form_.bytes += width / 8;
    }
    for (const spec::Definition& definition : pattern.definitions) {
      const int* operand = operand_named(binding, definition.name);
      if (operand == nullptr)
        fail_at(pattern.where, "{}", unknown_name("operand", definition.name, keys_of(binding.operands)));
      form_.operands[*operand].is_derived = true;
    }
    return binding;
  }

  void bind_spelling(Binding& binding, const spec::Spelling& part, int depth) {
    if (part.type.empty()) {
      append(binding.syntax, {.text = part.text});
    } else if (const auto choice = isa_.spec.choices.find(part.type); choice != isa_.spec.choices.end()) {
      const ptrdiff_t first = choice->second.is_predicate ? std::ssize(selection_.taken()) : 0;
      const spec::Row& row = choice->second.rows[selection_.take(choice->second.rows.size())];
      Binding inner = bind(row.pattern, depth + 1);
      if (choice->second.is_predicate) {
        if (std::exchange(predicate_, &row) != nullptr || depth > 0)
          fail_at(form_.where(), "an instruction has at most one predicate, in its own spelling");
        predicate_rows_ = {first, std::ssize(selection_.taken())};
      }
      inner.choice = &choice->second;
      inner.row = &row;
      for (const Piece& piece : inner.syntax) append(binding.syntax, piece);
      check_fresh(binding, part.text);
      inner.name = part.text;
      binding.rows.push_back(std::move(inner));
    } else {
      append(binding.syntax,
             {.text = "", .operand = declare(binding, part.text, operand_of(part, binding.pattern->where))});
    }
  }

  Operand operand_of(const spec::Spelling& hole, const Location& where) const {
    using enum Operand::Kind;
    const std::string& type = hole.type;
    if (const auto found = isa_.classes.find(type); found != isa_.classes.end()) {
      const RegisterClass& registers = found->second;
      const auto width = hole.is_list ? static_cast<unsigned>(registers.by_code.size()) : registers.code_width;
      if (width > isa_.word) fail_at(where, "a list holds no more registers than a word has bits");
      return {.kind = hole.is_list ? List : Register, .name = "", .width = width, .registers = &registers};
    }
    if (hole.is_list) fail_at(where, "{}", unknown_name("class", type, keys_of(isa_.classes)));
    if (type == "label") return {.kind = Label, .name = "", .width = isa_.word};
    const std::map<char, Operand::Kind> numbers{{'s', Signed}, {'u', Unsigned}, {'i', Either}};
    unsigned width = 0;
    if (numbers.contains(type[0]) && absl::SimpleAtoi(type.substr(1), &width) && width >= 1 && width <= 32) {
      return {.kind = numbers.at(type[0]), .name = "", .width = width};
    }
    std::vector<std::string> valid = keys_of(isa_.classes);
    std::ranges::copy(keys_of(isa_.spec.choices), std::back_inserter(valid));
    valid.emplace_back("label");
    fail_at(where, "{}", unknown_name("operand type", type, valid));
  }

  static void check_fresh(const Binding& binding, std::string_view name) {
    if (operand_named(binding, name) != nullptr || row_named(binding, name) != nullptr) {
      fail_at(binding.pattern->where, "'{}' names two operands", name);
    }
  }

  int declare(Binding& binding, const std::string& name, Operand operand) {
    check_fresh(binding, name);
    operand.name = name;
    form_.operands.push_back(std::move(operand));
    return binding.operands.emplace_back(name, static_cast<int>(form_.operands.size()) - 1).second;
  }

  std::vector<BitRun> runs_of(Binding& binding, const spec::BitsItem& item) {
    const Location& where = binding.pattern->where;
    if (item.name.empty()) return {{.operand = -1, .value = item.value, .width = item.width}};
    if (item.declares) declare(binding, item.name, {.name = "", .width = item.width});
    const int* operand = operand_named(binding, item.name);
    const Binding* row = row_named(binding, item.name);
    if (operand == nullptr && row == nullptr) {
      // A field that is only ever sliced is as wide as its slices need.
      if (item.width == 0) fail_at(where, "{}", unknown_name("operand", item.name, keys_of(binding.operands)));
      declare(binding, item.name, {.name = "", .width = widest_slice(*binding.pattern, item.name)});
      return runs_of(binding, item);
    }
    const std::vector<BitRun> whole =
        row != nullptr ? row->bits
                       : std::vector<BitRun>{{.operand = *operand, .width = form_.operands[*operand].width}};
    const unsigned width = width_of(whole);
    if (item.value + item.width > width) fail_at(where, "'{}' has only {} bits", item.name, width);
    return slice(whole, static_cast<unsigned>(item.value), item.width == 0 ? width : item.width);
  }

  static unsigned widest_slice(const spec::Pattern& pattern, const std::string& name) {
    unsigned width = 0;
    for (const auto& unit : pattern.units) {
      for (const spec::BitsItem& item : unit) {
        if (item.name == name) width = std::max(width, static_cast<unsigned>(item.value) + item.width);
      }
    }
    return width;
  }

  const Isa& isa_;
  Form& form_;
  Selection& selection_;
  const spec::Row* predicate_ = nullptr;
  std::pair<ptrdiff_t, ptrdiff_t> predicate_rows_;
};

}  // namespace

void expand(const Isa& isa, const spec::Entry& entry, std::deque<Form>& forms) {
  Selection selection;
  std::map<std::vector<size_t>, std::pair<Form*, std::vector<Form*>>> families;
  do {
    if (forms.size() == kMaxForms) fail_at(entry.pattern.where, "more than the limit of {} forms", kMaxForms);
    Form& form = forms.emplace_back();
    form.isa = &isa;
    form.entry = &entry;
    FormBuilder builder(form, selection);
    builder.build();
    if (builder.predicate() == nullptr || form.is_alias()) continue;
    auto& [always, others] = families[builder.kin()];
    (builder.predicate()->values.empty() ? always : others.emplace_back()) = &form;
  } while (selection.advance());
  for (const auto& [always, others] : families | std::views::values) {
    always->predicated.assign(others.begin(), others.end());
    for (Form* other : others) other->unpredicated = always;
  }
}

std::optional<Syntax> spelling_of(const Form& alias, const spec::Expr& value) {
  if (value.kind != spec::Expr::Kind::Name) return std::nullopt;
  if (const int* operand = operand_named(alias.binding, value.text)) return Syntax{{.text = "", .operand = *operand}};
  if (const Binding* row = row_named(alias.binding, value.text)) return row->syntax;
  return std::nullopt;
}

std::pair<std::string, Syntax> source_of(const Form& form, const std::vector<spec::Output>& line) {
  Syntax syntax;
  for (const spec::Output& output : line) {
    const auto pieces = output.value ? spelling_of(form, *output.value) : Syntax{{.text = output.text}};
    if (!pieces) fail_at(form.where(), "an idiom or a short form computes nothing; use an alias, or 'with'");
    for (const Piece& piece : *pieces) append(syntax, piece);
  }
  return split_mnemonic(std::move(syntax), form.where());
}

}  // namespace whittle::isa

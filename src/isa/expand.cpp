#include "isa/expand.hpp"

#include <absl/strings/numbers.h>

#include <functional>
#include <ranges>

#include "isa/encoding.hpp"
#include "isa/isa.hpp"
#include "support/text.hpp"

namespace whittle::isa {
namespace {

constexpr size_t kMaxForms = 200'000;
constexpr int kMaxChoiceDepth = 8;
constexpr size_t kMaxOperands = 32;

const int* operand_named(const Binding& binding, std::string_view name) {
  const auto found = std::ranges::find(binding.operands, name, &std::pair<std::string_view, int>::first);
  return found == binding.operands.end() ? nullptr : &found->second;
}

const Binding* row_named(const Binding& binding, std::string_view name) {
  const auto found = std::ranges::find(binding.rows, name, &Binding::name);
  return found == binding.rows.end() ? nullptr : *found;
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

unsigned width_of(std::span<const BitRun> runs) {
  unsigned width = 0;
  for (const BitRun& run : runs) width += run.width;
  return width;
}

/// Appends bits `low` to `low + width - 1` of `runs` to `result`.
void slice(std::span<const BitRun> runs, unsigned low, unsigned width, std::vector<BitRun>& result) {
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
}

/// A pattern with a row taken from each of its choices.
struct Variant {
  Binding binding;
  std::vector<Operand> operands;  ///< Those that it adds to a form.
  std::string_view timing;
  std::vector<unsigned> unit_widths;
};

/// A variant of a row, kept for all the forms that take it.
struct Shared {
  const Binding* binding = nullptr;
  std::vector<Operand> operands;
  std::string_view timing;

  bool is_predicate() const { return binding->choice->is_predicate; }
  /// Whether it is a row of a predicate, other than the one that always holds.
  bool is_condition() const { return is_predicate() && !binding->row->values.empty(); }
};
using Taken = std::vector<const Shared*>;

class VariantBuilder {
 public:
  /// `base` is the index of its first operand in a form.
  VariantBuilder(const Isa& isa, const spec::Pattern& pattern, size_t base)
      : isa_(isa), pattern_(pattern), base_(base) {}

  /// `taken` has an item for each part of the spelling, which is null unless that is a choice.
  Variant build(const Taken& taken) {
    constexpr size_t kUsualRuns = 16;
    Binding& binding = variant_.binding;
    binding.pattern = &pattern_;
    binding.syntax.reserve(taken.size() + 4);
    binding.rows.reserve(taken.size());
    binding.bits.reserve(pattern_.units.empty() ? 0 : kUsualRuns);
    variant_.operands.reserve(taken.size() / 2);
    variant_.timing = pattern_.timing;
    for (size_t i = 0; i < taken.size(); ++i) bind_spelling(pattern_.spelling[i], taken[i]);
    for (const auto& unit : pattern_.units) {
      const unsigned before = width_of(binding.bits);
      for (const spec::BitsItem& item : unit) bind_bits(item);
      variant_.unit_widths.push_back(width_of(binding.bits) - before);
    }
    for (const spec::Definition& definition : pattern_.definitions) {
      const int* operand = operand_named(binding, definition.name);
      if (operand == nullptr)
        fail_at(pattern_.where, "{}", unknown_name("operand", definition.name, keys_of(binding.operands)));
      variant_.operands[*operand - base_].is_derived = true;
    }
    if (base_ + variant_.operands.size() > kMaxOperands)
      fail_at(pattern_.where, "more than the limit of {} operands", kMaxOperands);
    return std::move(variant_);
  }

 private:
  void bind_spelling(const spec::Spelling& part, const Shared* row) {
    Binding& binding = variant_.binding;
    if (part.type.empty()) {
      append(binding.syntax, {.text = part.text});
    } else if (row != nullptr) {
      check_fresh(part.text);
      binding.rows.push_back(row->binding);
      for (const Piece& piece : row->binding->syntax) append(binding.syntax, piece);
      variant_.operands.insert(variant_.operands.end(), row->operands.begin(), row->operands.end());
      if (!row->timing.empty()) variant_.timing = row->timing;
    } else {
      append(binding.syntax, {.text = "", .operand = declare(part.text, operand_of(part, pattern_.where))});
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
    if (type == "f32") return {.kind = Unsigned, .name = "", .width = 32, .is_float = true};
    static const std::map<char, Operand::Kind> numbers{{'s', Signed}, {'u', Unsigned}, {'i', Either}};
    unsigned width = 0;
    if (numbers.contains(type[0]) && absl::SimpleAtoi(type.substr(1), &width) && width >= 1 &&
        width <= term::kMaxWidth) {
      return {.kind = numbers.at(type[0]), .name = "", .width = width};
    }
    std::vector<std::string> valid = keys_of(isa_.classes);
    std::ranges::copy(keys_of(isa_.spec.choices), std::back_inserter(valid));
    valid.emplace_back("label");
    fail_at(where, "{}", unknown_name("operand type", type, valid));
  }

  void check_fresh(std::string_view name) const {
    if (operand_named(variant_.binding, name) != nullptr || row_named(variant_.binding, name) != nullptr)
      fail_at(pattern_.where, "'{}' names two operands", name);
  }

  int declare(const std::string& name, Operand operand) {
    check_fresh(name);
    operand.name = name;
    variant_.operands.push_back(std::move(operand));
    return variant_.binding.operands.emplace_back(name, static_cast<int>(base_ + variant_.operands.size()) - 1).second;
  }

  void bind_bits(const spec::BitsItem& item) {
    Binding& binding = variant_.binding;
    if (item.name.empty()) {
      binding.bits.push_back({.operand = -1, .value = item.value, .width = item.width});
      return;
    }
    if (item.declares) declare(item.name, {.name = "", .width = item.width});
    const Binding* row = row_named(binding, item.name);
    BitRun own;
    if (row == nullptr) {
      const int* known = operand_named(binding, item.name);
      if (known == nullptr && item.width == 0)
        fail_at(pattern_.where, "{}", unknown_name("operand", item.name, keys_of(binding.operands)));
      // A field that is only ever sliced is as wide as its slices need.
      own.operand = known != nullptr ? *known : declare(item.name, {.name = "", .width = widest_slice(item.name)});
      own.width = variant_.operands[own.operand - base_].width;
    }
    const std::span<const BitRun> whole = row == nullptr ? std::span<const BitRun>(&own, 1) : row->bits;
    const unsigned width = width_of(whole);
    if (item.value + item.width > width) fail_at(pattern_.where, "'{}' has only {} bits", item.name, width);
    slice(whole, static_cast<unsigned>(item.value), item.width == 0 ? width : item.width, binding.bits);
  }

  unsigned widest_slice(const std::string& name) const {
    unsigned width = 0;
    for (const spec::BitsItem& item : pattern_.units | std::views::join) {
      if (item.name == name) width = std::max(width, static_cast<unsigned>(item.value) + item.width);
    }
    return width;
  }

  const Isa& isa_;
  const spec::Pattern& pattern_;
  size_t base_;
  Variant variant_;
};

/// Goes through the variants of patterns, but for those with a condition.
class Expander {
 public:
  using Visit = std::function<void(Variant&&, const Taken&)>;

  explicit Expander(const Isa& isa) : isa_(isa) {}

  void each_variant(const spec::Pattern& pattern, size_t base, int depth, const Visit& visit) {
    if (depth > kMaxChoiceDepth) fail_at(pattern.where, "choices nest deeper than the limit of {}", kMaxChoiceDepth);
    Taken taken;
    const std::function<void(size_t)> take_rest = [&](size_t operands) {
      const size_t start = taken.size();
      for (const spec::Spelling& part : std::span(pattern.spelling).subspan(start)) {
        const auto choice = part.type.empty() ? isa_.spec.choices.end() : isa_.spec.choices.find(part.type);
        taken.push_back(nullptr);
        if (choice == isa_.spec.choices.end()) {
          operands += part.type.empty() ? 0 : 1;
          continue;
        }
        if (choice->second.is_predicate && depth > 0)
          fail_at(pattern.where, "a predicate stands in an instruction's own spelling");
        for (const Shared& row : variants_of(part, choice->second, operands, depth + 1)) {
          if (row.is_condition()) continue;
          taken.back() = &row;
          take_rest(operands + row.operands.size());
        }
        taken.resize(start);
        return;
      }
      visit(VariantBuilder(isa_, pattern, base).build(taken), taken);
      taken.resize(start);
    };
    take_rest(base);
  }

  /// The rows of an unconditional form, with that of its predicate replaced by a condition.
  Taken rows_under(const Form& always, Condition condition) {
    Taken taken;
    size_t operands = 0;
    auto own = always.binding.rows.begin();
    for (const spec::Spelling& part : always.entry->pattern.spelling) {
      if (own == always.binding.rows.end() || part.type.empty() || (*own)->name != part.text) {
        taken.push_back(nullptr);
        operands += part.type.empty() ? 0 : 1;
        continue;
      }
      const Binding& row = **own++;
      const std::vector<Shared>& all = variants_of(part, *row.choice, operands, 1);
      auto conditions = all | std::views::filter(&Shared::is_condition);
      taken.push_back(row.choice->is_predicate ? &*std::next(conditions.begin(), condition - 1) : &all[row.number]);
      operands += taken.back()->operands.size();
    }
    return taken;
  }

  /// The conditions that may stand in place of the row at `taken[index]`.
  std::vector<const Shared*> conditions_at(const spec::Pattern& pattern, const Taken& taken, size_t index) {
    size_t operands = 0;
    for (size_t i = 0; i < index; ++i)
      operands += taken[i] != nullptr ? taken[i]->operands.size() : size_t{!pattern.spelling[i].type.empty()};
    std::vector<const Shared*> conditions;
    for (const Shared& row : variants_of(pattern.spelling[index], *taken[index]->binding->choice, operands, 1)) {
      if (row.is_condition()) conditions.push_back(&row);
    }
    return conditions;
  }

 private:
  const std::vector<Shared>& variants_of(const spec::Spelling& hole, const spec::Choice& choice, size_t base,
                                         int depth) {
    if (const auto found = known_.find({&hole, base}); found != known_.end()) return found->second;
    std::vector<Shared> list;
    for (const spec::Row& row : choice.rows) {
      each_variant(row.pattern, base, depth, [&](Variant&& variant, const Taken&) {
        if (rows_.size() == kMaxForms) fail_at(row.pattern.where, "more than the limit of {} forms", kMaxForms);
        Binding& binding = rows_.emplace_back(std::move(variant.binding));
        binding.choice = &choice;
        binding.row = &row;
        binding.name = hole.text;
        binding.number = list.size();
        list.push_back({.binding = &binding, .operands = std::move(variant.operands), .timing = variant.timing});
      });
    }
    return known_[{&hole, base}] = std::move(list);
  }

  const Isa& isa_;
  std::deque<Binding> rows_;
  std::map<std::pair<const spec::Spelling*, size_t>, std::vector<Shared>> known_;
};

void find_fixed_bits(Form& form) {
  if (form.bytes > sizeof(Bits)) fail_at(form.where(), "the encoding is longer than the limit of 64 bits");
  Bits mask = 0;
  Bits bits = 0;
  std::bitset<kMaxOperands> encoded;
  for (const BitRun& run : form.binding.bits) {
    const auto push = [&](Bits word, Bits value) {
      return (word << (run.width - 1) << 1) | (run.operand < 0 ? value : 0);
    };
    mask = push(mask, term::ones(run.width));
    bits = push(bits, run.value);
    if (run.operand >= 0) encoded.set(run.operand);
  }
  form.fixed_mask = to_memory_order(form, mask);
  form.fixed_bits = to_memory_order(form, bits);
  for (size_t i = 0; i < form.operands.size(); ++i) {
    const Operand& operand = form.operands[i];
    if (encoded[i] == operand.is_derived)
      fail_at(form.where(), "'{}' must stand either in the encoding or left of a 'with'", operand.name);
  }
}

void complete(Form& form, Variant variant) {
  form.binding = std::move(variant.binding);
  form.operands = std::move(variant.operands);
  form.timing = variant.timing;
  std::tie(form.mnemonic, form.syntax) = split_mnemonic(std::move(form.binding.syntax), form.where());
  form.binding.syntax.clear();
  form.unit_bytes = std::move(variant.unit_widths);
  for (unsigned& size : form.unit_bytes) {
    if (size == 0 || size % 8 != 0) fail_at(form.where(), "the encoding has {} bits, which is not whole bytes", size);
    size /= 8;
    form.bytes += size;
  }
  if (form.bytes > 0) find_fixed_bits(form);
  const auto is_label = [](const Operand& operand) { return operand.kind == Operand::Kind::Label; };
  if (form.is(spec::Entry::Kind::Pooled) && std::ranges::count_if(form.operands, is_label) != 1)
    fail_at(form.where(), "a pooled instruction has one operand of type 'label', for the word in the pool");
}

/// The text of some parts of a spelling up to the end of its first word, with a space in place of an operand.
std::string start_of(std::span<const spec::Spelling> parts, std::span<const Shared* const> taken) {
  std::string text;
  for (size_t i = 0; i < taken.size() && !contains(text, ' '); ++i) {
    if (taken[i] == nullptr) {
      text += parts[i].type.empty() ? parts[i].text : " ";
      continue;
    }
    for (const Piece& piece : taken[i]->binding->syntax) text += piece.operand < 0 ? piece.text : " ";
  }
  text.resize(std::min(text.size(), std::min(text.find(' '), text.size()) + 1));
  return text;
}

}  // namespace

struct FormMaker::State {
  /// Unconditional forms whose mnemonics have the same text before a predicate, and the same after it.
  struct PredicateGroup {
    std::vector<const Form*> forms;
    Condition conditions = 0;
  };

  explicit State(const Isa& of) : isa(of), expander(of) {}

  void add_to_group(Form& form, const Taken& taken, size_t index) {
    const spec::Pattern& pattern = form.entry->pattern;
    const std::span<const spec::Spelling> parts = pattern.spelling;
    const std::string before = start_of(parts, std::span(taken).first(index));
    const std::string after = start_of(parts.subspan(index + 1), std::span(taken).subspan(index + 1));
    const auto [known, is_new] = groups.try_emplace({taken[index]->binding->choice, before, after});
    PredicateGroup& group = known->second;
    for (const Shared* row : is_new ? expander.conditions_at(pattern, taken, index) : Taken()) {
      if (group.conditions == std::numeric_limits<Condition>::max())
        fail_at(form.where(), "a predicate has more than the limit of {} rows", group.conditions);
      const std::string text = fmt::format("{}{}{}", before, start_of(parts.subspan(index), {&row, 1}), after);
      by_mnemonic[lower(text.substr(0, text.find(' ')))].emplace_back(&group, ++group.conditions);
    }
    group.forms.push_back(&form);
    form.conditions = group.conditions;
  }

  const Isa& isa;
  std::mutex mutex;
  Expander expander;
  std::map<std::tuple<const spec::Choice*, std::string, std::string>, PredicateGroup> groups;
  absl::flat_hash_map<std::string, absl::InlinedVector<std::pair<const PredicateGroup*, Condition>, 1>> by_mnemonic;
  absl::flat_hash_map<std::pair<const Form*, Condition>, std::unique_ptr<Form>> predicated;
};

FormMaker::FormMaker(const Isa& isa) : state_(std::make_unique<State>(isa)) {}
FormMaker::~FormMaker() = default;

void FormMaker::expand(const spec::Entry& entry, std::deque<Form>& forms) {
  state_->expander.each_variant(entry.pattern, 0, 0, [&](Variant&& variant, const Taken& taken) {
    if (forms.size() == kMaxForms) fail_at(entry.pattern.where, "more than the limit of {} forms", kMaxForms);
    Form& form = forms.emplace_back();
    form.number = static_cast<uint32_t>(forms.size() - 1);
    form.isa = &state_->isa;
    form.entry = &entry;
    complete(form, std::move(variant));
    const auto is_predicate = [](const Shared* row) { return row != nullptr && row->is_predicate(); };
    if (std::ranges::count_if(taken, is_predicate) > 1)
      fail_at(form.where(), "an instruction has at most one predicate");
    if (const auto found = std::ranges::find_if(taken, is_predicate); found != taken.end())
      state_->add_to_group(form, taken, static_cast<size_t>(found - taken.begin()));
  });
}

const Form& FormMaker::predicated(const Form& always, Condition condition) {
  if (condition == 0 || condition > always.conditions) throw std::logic_error("a form lacks a predicate");
  const std::scoped_lock lock(state_->mutex);
  std::unique_ptr<Form>& known = state_->predicated[{&always, condition}];
  if (known) return *known;
  auto form = std::make_unique<Form>();
  form->isa = always.isa;
  form->entry = always.entry;
  form->unpredicated = &always;
  form->condition = condition;
  form->conditions = always.conditions;
  form->number = always.number + (condition * static_cast<uint32_t>(always.isa->forms.size()));
  complete(*form,
           VariantBuilder(*always.isa, always.entry->pattern, 0).build(state_->expander.rows_under(always, condition)));
  return *(known = std::move(form));
}

bool FormMaker::has_predicated(const std::string& mnemonic) const { return state_->by_mnemonic.contains(mnemonic); }

std::vector<const Form*> FormMaker::predicated(const std::string& mnemonic) {
  std::vector<const Form*> forms;
  for (const auto& [group, condition] : std::as_const(state_->by_mnemonic).at(mnemonic)) {
    for (const Form* always : group->forms) forms.push_back(&predicated(*always, condition));
  }
  return forms;
}

std::vector<std::string> FormMaker::predicated_mnemonics() const { return keys_of(state_->by_mnemonic); }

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

#include "report/machines.hpp"

#include <fmt/format.h>

#include "report/table.hpp"
#include "support/text.hpp"

namespace whittle::report {
namespace {

using Forms = std::vector<const isa::Form*>;
using Words = std::vector<std::string>;

void add_once(Words& list, const std::string& word) {
  if (!contains(list, word)) list.push_back(word);
}

std::string spaced(const Words& words) { return fmt::to_string(fmt::join(words, " ")); }

std::string slice_of(const std::string& name, term::Bits low, unsigned width) {
  return width == 1 ? fmt::format("{}[{}]", name, low) : fmt::format("{}[{}:{}]", name, low + width - 1, low);
}

std::string encoding_of(const isa::Form& form) {
  Words parts;
  for (const auto& [operand, value, width] : form.binding.bits) {
    if (operand < 0) {
      parts.push_back(fmt::format("{:0{}b}", value, width));
    } else {
      const isa::Operand& whole = form.operands[operand];
      parts.push_back(width == whole.width ? fmt::format("{}:{}", whole.name, width)
                                           : slice_of(whole.name, value, width));
    }
  }
  return spaced(parts);
}

/// The timing classes of some forms, what they read, and what they write.
std::array<std::string, 3> uses_of(const Forms& forms) {
  std::array<Words, 3> lists;
  auto& [timings, reads, writes] = lists;
  for (const isa::Form* form : forms) {
    add_once(timings, form->timing);
    for (const isa::Port& port : form->meaning().ports) {
      const int operand = std::max(port.operand, port.list);
      const std::string& name = operand < 0 ? form->isa->registers[port.fixed].name : form->operands[operand].name;
      if (port.is_read) add_once(reads, name);
      if (port.after) add_once(writes, name);
    }
    for (const isa::Access& access : form->meaning().actions.accesses)
      add_once(access.is_store ? writes : reads, "memory");
  }
  return {spaced(timings), spaced(reads), spaced(writes)};
}

Words row_for(const isa::Form& form) {
  if (form.is(isa::spec::Entry::Kind::Short))
    return {form.pattern(), "short for " + form.isa->meaning_of(form).full->mnemonic, "", "", encoding_of(form)};
  if (form.is_alias()) return {form.pattern(), "alias"};
  const auto [timing, reads, writes] = uses_of({&form});
  return {form.pattern(), timing, reads, writes, encoding_of(form)};
}

/// A table of instructions. An entry that stands for many forms has one row, which names its choices.
class FormListing {
 public:
  explicit FormListing(const isa::Isa& isa) : isa_(isa) {}

  void add(const isa::Form& form) { rows_.push_back(row_for(form)); }

  /// `forms` are those of one entry that have no predicate.
  void add_entry(const Forms& forms) {
    constexpr size_t kMostListed = 16;
    if (forms.size() <= kMostListed && forms[0]->conditions == 0) {
      for (const isa::Form* form : forms) add(*form);
      return;
    }
    const auto [timing, reads, writes] = uses_of(forms);
    rows_.push_back({spelling_of(forms[0]->entry->pattern), timing, reads, writes});
  }

  std::string text() {
    Table legend;
    // Spelling the rows of one choice may bring up another.
    while (legend.size() < choices_.size()) {
      const std::string name = choices_[legend.size()];
      Words rows;
      for (const isa::spec::Row& row : isa_.spec.choices.at(name).rows)
        rows.push_back(fmt::format("\"{}\"", spelling_of(row.pattern)));
      legend.push_back({fmt::format("<{}>", name), spaced(rows)});
    }
    if (legend.empty()) return tabulate(rows_, 2);
    return fmt::format("{}\nName an instruction to see each of its forms, with its encoding. The choices are:\n\n{}",
                       tabulate(rows_, 2), tabulate(legend, 2));
  }

 private:
  std::string spelling_of(const isa::spec::Pattern& pattern) {
    std::string text;
    for (const isa::spec::Spelling& part : pattern.spelling) {
      const bool is_choice = isa_.spec.choices.contains(part.type);
      if (is_choice) add_once(choices_, part.type);
      text += is_choice ? fmt::format("<{}>", part.type) : part.text;
    }
    return text;
  }

  const isa::Isa& isa_;
  Table rows_{{"instruction", "timing", "reads", "writes", "encoding"}};
  Words choices_;
};

std::string instructions_text(const Forms& forms, bool is_grouped) {
  FormListing listing(*forms[0]->isa);
  for (auto first = forms.begin(); first != forms.end();) {
    const auto last =
        std::find_if(first, forms.end(), [&](const auto* form) { return form->entry != (*first)->entry; });
    if (is_grouped) {
      listing.add_entry({first, last});
    } else {
      std::for_each(first, last, [&](const isa::Form* form) { listing.add(*form); });
    }
    first = last;
  }
  return listing.text();
}

/// Each figure is the range over all forms of its class.
std::string timings_text(const isa::Core& core, const Forms& forms) {
  using Range = std::pair<term::Bits, term::Bits>;
  Words classes;
  std::map<std::string, std::array<Range, 2>> ranges;
  for (const isa::Form* form : forms) {
    if (form->is_alias()) continue;
    const isa::FormTiming timing = isa::timing_of(core, form->always());
    add_once(classes, form->timing);
    auto& both = ranges.try_emplace(form->timing, std::array{Range(UINT64_MAX, 0), Range(UINT64_MAX, 0)}).first->second;
    for (const size_t i : {0, 1}) {
      const term::Facts& facts = (i == 0 ? timing.issue : timing.latency).facts();
      both[i] = {std::min(both[i].first, facts.min), std::max(both[i].second, facts.max)};
    }
  }
  const auto text = [](const Range& range) {
    return range.first == range.second ? std::to_string(range.first) : fmt::format("{}-{}", range.first, range.second);
  };
  Table rows{{"timing", "issue", "latency", "confidence", "source"}};
  for (const std::string& name : classes) {
    const isa::Timing& timing = core.timings.at(name);
    rows.push_back(
        {name, text(ranges[name][0]), text(ranges[name][1]), std::string(name_of(timing.confidence)), timing.source});
  }
  return fmt::format("{}: {}\n\n{}", core.name, core.description, tabulate(rows, 2));
}

std::string registers_text(const isa::Target& target) {
  const isa::Isa& isa = *target.isa;
  const isa::Abi& abi = target.abi;
  return tabulate({{"arguments", isa.names(abi.all_arguments())},
                   {"results", isa.names(abi.all_results())},
                   {"scratch", isa.names(isa::set_of(abi.scratch))},
                   {"saved", isa.names(abi.saved)},
                   {"reserved", isa.names(abi.reserved | abi.always_live)},
                   {"stack", fmt::format("{}, growing {}, aligned to {}", isa.registers[abi.stack_pointer].name,
                                         abi.stack_grows_up ? "up" : "down", abi.stack_alignment)}},
                  2);
}

}  // namespace

std::string catalog_text(const isa::Catalog& catalog) {
  Table targets;
  for (const std::string& name : catalog.targets()) {
    const isa::Catalog::Summary target = catalog.summary(name);
    targets.push_back({name, target.core, target.description});
  }
  std::string families;
  for (const isa::Family& family : isa::Catalog::families()) families += fmt::format("  {}\n", family.description());
  Table cores;
  for (const std::string& name : catalog.cores())
    cores.push_back({name, catalog.isa_of_core(name), catalog.core(name).description});
  return fmt::format(
      "Targets (-t), with their usual cores:\n{}\nAlso targets:\n{}\nCores (--cpu), with their instruction sets:\n{}",
      tabulate(targets, 2), families, tabulate(cores, 2));
}

std::string target_text(const isa::Target& target, const std::vector<std::string>& mnemonics) {
  const isa::Isa& isa = *target.isa;
  Forms forms;
  for (const std::string& mnemonic : mnemonics) {
    if (isa.forms_of(mnemonic).empty()) fail("{}", unknown_name("instruction", mnemonic, isa.mnemonics()));
    std::ranges::copy(isa.forms_of(mnemonic), std::back_inserter(forms));
  }
  for (const isa::Form& form : isa.forms) {
    if (mnemonics.empty() && form.bytes > 0) forms.push_back(&form);
  }
  return fmt::format("{}: {}\n\n{}{}\n{}", target.name, target.description,
                     mnemonics.empty() ? registers_text(target) + '\n' : "",
                     instructions_text(forms, mnemonics.empty()), timings_text(target.core, forms));
}

}  // namespace whittle::report

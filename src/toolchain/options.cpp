#include "toolchain/options.hpp"

#include <fnmatch.h>

#include <regex>

#include "isa/settings.hpp"
#include "support/compiler_options.hpp"
#include "support/text.hpp"

namespace whittle::toolchain {
namespace {

constexpr std::string_view kForAssembler = "-Wa,";

/// One `[[option]]` of a list.
struct OptionRule {
  std::regex match;
  std::string refused;  ///< Why whittle cannot support the option, if it cannot.
  std::string withholds;
  bool forbids_literals = false;
  std::vector<std::string> reserves;
  std::string byte_order;
};

bool matches_any(const std::vector<std::string>& globs, const std::string& option) {
  return std::ranges::any_of(globs,
                             [&](const std::string& glob) { return fnmatch(glob.c_str(), option.c_str(), 0) == 0; });
}

/// `-mno-foo` as `-mfoo`. Any other option stays as it is.
std::string positive_form(std::string option) {
  const size_t start = option.starts_with(kForAssembler) ? kForAssembler.size() : 0;
  if (const std::string_view rest = std::string_view(option).substr(start);
      rest.starts_with("-mno-") || rest.starts_with("-fno-"))
    option.erase(start + 2, 3);
  return option;
}

/// The assembler shares most machine options with the compiler, so `-Wa,-mfoo` is looked up as `-mfoo` too.
std::string for_compiler(const std::string& option) {
  return option.starts_with(kForAssembler) ? option.substr(kForAssembler.size()) : option;
}

/// The lists that hold for one target.
class OptionLists {
 public:
  explicit OptionLists(const isa::Target& target) : target_(target) {
    const std::filesystem::path folder = program_folder() / "isa-specs" / "options";
    if (const std::filesystem::path own = folder / (target.isa->spec.name + ".toml"); probe_file(own)) read(own);
    read(folder / "common.toml");
    add_tools(target.tools);
    if (target.fallback_tools) add_tools(*target.fallback_tools);
  }

  /// Adds what the options of one command demand.
  void apply(const Command& words, Restrictions& restrictions) const {
    const Command options = code_options(words);
    for (auto option = options.begin(); option != options.end(); ++option) {
      const auto overrides = [&, setting = setting_of(*option)](const std::string& later) {
        return setting_of(later) == setting;
      };
      if (std::any_of(option + 1, options.end(), overrides)) continue;
      honour(*option, restrictions);
      if (restrictions.refusal.empty()) restrictions.refusal = refusal_of(*option);
    }
  }

 private:
  void read(const std::filesystem::path& file) {
    const isa::Settings list = isa::Settings::read(file);
    list.allow({"format", "extends", "harmless", "last_counts", "option"});
    std::ranges::copy(list.list("harmless"), std::back_inserter(harmless_));
    std::ranges::copy(list.list("last_counts"), std::back_inserter(last_counts_));
    for (const isa::Settings& rule : list.tables("option")) {
      rule.allow({"match", "refused", "withholds", "forbids_literals", "reserves", "byte_order"});
      rules_.push_back({.match = std::regex(rule.text("match")),
                        .refused = rule.text("refused", ""),
                        .withholds = rule.text("withholds", ""),
                        .forbids_literals = rule.flag("forbids_literals"),
                        .reserves = rule.list("reserves"),
                        .byte_order = rule.text("byte_order", "")});
    }
    if (list.has("extends")) read(file.parent_path() / (list.text("extends") + ".toml"));
  }

  void add_tools(const isa::Tools& tools) {
    for (const Command& words : {tools.compiler, tools.flags, tools.clang_flags, tools.assembler})
      std::ranges::copy(code_options(words), std::back_inserter(own_));
    std::ranges::copy(tools.harmless, std::back_inserter(declared_harmless_));
  }

  /// What an option sets. Of two options that set the same, the later counts.
  std::string setting_of(const std::string& option) const {
    const std::string name = option.substr(0, option.find('=') + 1);
    return contains(last_counts_, for_compiler(name)) ? name : positive_form(option);
  }

  void honour(const std::string& option, Restrictions& restrictions) const {
    const std::string name = for_compiler(option);
    for (const OptionRule& rule : rules_) {
      std::smatch groups;
      if (!std::regex_match(name, groups, rule.match)) continue;
      for (const std::string& reg : rule.reserves)
        restrictions.reserved |= target_.isa->registers_named(groups.format(reg), {.file = option});
      restrictions.forbids_literals = restrictions.forbids_literals || rule.forbids_literals;
      if (rule.withholds.empty()) continue;
      const std::regex withheld(rule.withholds);
      for (const isa::Isa* isa : target_.isas()) {
        for (const std::string& mnemonic : isa->mnemonics()) {
          if (std::regex_match(mnemonic, withheld) && !contains(restrictions.withheld, mnemonic) &&
              !std::ranges::all_of(isa->forms_of(mnemonic), &isa::Form::is_alias))
            restrictions.withheld.push_back(mnemonic);
        }
      }
    }
  }

  const OptionRule* first_rule_for(const std::string& option) const {
    const auto rule =
        std::ranges::find_if(rules_, [&](const OptionRule& one) { return std::regex_match(option, one.match); });
    return rule == rules_.end() ? nullptr : &*rule;
  }

  /// Empty if the option is accepted.
  std::string refusal_of(const std::string& option) const {
    const std::string name = for_compiler(option);
    if (contains(own_, option) || contains(own_, name) || matches_any(declared_harmless_, option)) return "";
    const OptionRule* const rule = first_rule_for(name);
    const bool has_other_order =
        rule != nullptr && !rule->byte_order.empty() && (rule->byte_order == "big") != target_.isa->big_endian;
    if (has_other_order || (target_.tools.refused && std::regex_match(name, *target_.tools.refused)))
      return fmt::format("target {} does not describe code that is compiled with {}", target_.name, option);
    if (rule != nullptr) return rule->refused.empty() ? "" : fmt::format("{} {}", option, rule->refused);
    // Turning off what is listed is harmless, unless a rule says otherwise.
    const auto is_harmless = [&](const std::string& spelling) { return matches_any(harmless_, spelling); };
    if (std::ranges::any_of(std::array{option, name, positive_form(option), positive_form(name)}, is_harmless) ||
        first_rule_for(positive_form(name)) != nullptr)
      return "";
    return fmt::format("whittle does not know what {} demands of the code", option);
  }

  const isa::Target& target_;
  std::vector<std::string> harmless_;
  std::vector<std::string> last_counts_;
  std::vector<OptionRule> rules_;
  Command own_;  ///< The options with which the target itself compiles.
  std::vector<std::string> declared_harmless_;
};

}  // namespace

Restrictions restrictions_of(const isa::Target& target, const Build& build) {
  const OptionLists lists(target);
  Command words;
  for (const Command& more : {target.tools.flags, build.compiler, build.flags})
    words.insert(words.end(), more.begin(), more.end());
  for (const std::string& word : build.assembler) words.insert(words.end(), {"-Xassembler", word});
  Restrictions restrictions;
  lists.apply(words, restrictions);
  for (const Command& options : build.lto_objects) lists.apply(options, restrictions);
  return restrictions;
}

}  // namespace whittle::toolchain

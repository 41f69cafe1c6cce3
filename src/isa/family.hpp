#pragma once

#include <map>
#include <regex>
#include <set>

#include "isa/settings.hpp"

namespace whittle::isa {

/// The targets that a name describes by their features, such as "rv32ec_zba". Each is put together from the tables of
/// its features, so that it needs no file. isa-specs/families has the data.
class Family {
 public:
  explicit Family(const std::filesystem::path& file);

  /// A line that says how members are named.
  std::string description() const { return table_.text("description"); }
  unsigned elf_machine() const { return table_.bits("elf_machine"); }
  /// Whether a name starts as those of members do.
  bool claims(const std::string& name) const { return name.starts_with(stem_); }
  /// The `[target]` table of a member. Throws `InputError`, at `where`, for a name that describes none.
  Settings target(const std::string& name, const Location& where) const;
  /// The name of the target for some code, if it is a member. `clues` are the attributes of the code's ELF file as
  /// "TAG=VALUE", its flags as "e_flags=00000001", and its compiler's options.
  std::optional<std::string> member_for(const std::vector<std::string>& clues) const;

 private:
  struct Feature {
    std::string name;     ///< Empty for one that is only ever present by default.
    std::string spelled;  ///< What it adds to a member's name.
    std::vector<std::string> implies;
    std::vector<std::string> needs;
    std::string group;  ///< A member has one feature of a group: by default the first whose needs are met, if any.
    Settings table;
  };
  struct ParsedName {
    std::vector<const Feature*> features{};  ///< In the order of the file.
    std::set<std::string> implied{};         ///< The names of those that follow from the others.
    std::string architecture{};              ///< The name without its words that start with "-".
    std::vector<std::string> unknown{};      ///< The words that are no feature.
    std::string conflict{};                  ///< Why the features make no target.
  };

  ParsedName parse(const std::string& name) const;
  void add_implied(std::set<std::string> named, ParsedName& parsed) const;

  Settings table_;
  std::string stem_;
  std::regex word_;
  std::vector<Feature> features_;
};

}  // namespace whittle::isa

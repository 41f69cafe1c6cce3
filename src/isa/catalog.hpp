#pragma once

#include <filesystem>
#include <map>
#include <string>
#include <vector>

#include "isa/family.hpp"
#include "isa/target.hpp"

namespace whittle::isa {

/// The instruction sets, cores and targets that can be named: the built-in ones, and those in a user's files.
class Catalog {
 public:
  /// `user_files` are `.isa` and `.toml` files. They take precedence over built-in ones of the same name.
  explicit Catalog(const std::vector<std::string>& user_files = {});

  std::vector<std::string> targets() const { return keys_of(targets_); }
  std::vector<std::string> cores() const { return keys_of(cores_); }
  /// Those whose members are targets too, without being among `targets`. Each call reads their files.
  static std::vector<Family> families();
  /// The targets and cores that the user's files define.
  const std::vector<std::string>& user_targets() const { return user_targets_; }
  const std::vector<std::string>& user_cores() const { return user_cores_; }
  /// The instruction sets that the user's files define or extend.
  const std::vector<std::string>& user_isas() const { return user_isas_; }

  /// `core`, if given, replaces the target's own.
  Target target(const std::string& name, const std::string& core = "") const;
  Core core(const std::string& name) const;
  /// The name of the instruction set that a core runs.
  std::string isa_of_core(const std::string& name) const;
  /// An instruction set with all of its extensions but its `variants`, in each of its states.
  std::vector<std::unique_ptr<const Isa>> whole_isa(const std::string& name) const;
  /// How ELF files refer to an instruction set, with all of its extensions.
  struct Identity {
    unsigned word = 0;
    unsigned elf_machine = 0;  ///< Zero if it has none.
    std::vector<spec::State> states;
  };
  Identity identity(const std::string& isa) const;

  /// What can be said of a target without working out its instructions.
  struct Summary {
    std::string description;
    std::string isa;
    std::vector<std::string> extensions;
    std::string state;  ///< Empty for the first.
    std::string core;
    bool is_big_endian = false;
    ElfMatch elf;
  };
  Summary summary(const std::string& name) const;

  /// The files of one name, built-in first.
  using Files = std::map<std::string, std::vector<std::filesystem::path>>;

 private:
  void add_user_file(const std::filesystem::path& file);
  Settings read_table(Files files, const std::string& kind, const std::string& name, const Location& where) const;
  /// One for each state.
  std::map<unsigned, spec::Spec> read_specs(const std::string& name, const std::vector<std::string>& extensions,
                                            const Location& where) const;

  Files isas_;
  Files cores_;
  Files targets_;
  std::vector<std::string> user_targets_;
  std::vector<std::string> user_cores_;
  std::vector<std::string> user_isas_;
};

}  // namespace whittle::isa

#pragma once

#include <deque>

#include "isa/form.hpp"

namespace whittle::isa {

/// Makes forms from the entries of a spec. A predicate multiplies an entry's forms by its rows, and a file uses few of
/// those, so each predicated form is made only when it is first asked for.
class FormMaker {
 public:
  explicit FormMaker(const Isa& isa);
  ~FormMaker();

  /// Appends an unconditional form for each way to take a row from every choice that `entry` mentions.
  void expand(const spec::Entry& entry, std::deque<Form>& forms);
  /// A predicated version of an unconditional form. Threads may ask at once.
  const Form& predicated(const Form& always, Condition condition);

  bool has_predicated(const std::string& mnemonic) const;
  /// The predicated forms of a mnemonic.
  std::vector<const Form*> predicated(const std::string& mnemonic);
  std::vector<std::string> predicated_mnemonics() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

/// The spelling of `name` in an alias, if `value` is just the name of an operand or of a choice.
std::optional<Syntax> spelling_of(const Form& alias, const spec::Expr& value);

/// The mnemonic and operands of a line that an idiom or a short form stands for, spelled with its own operands.
std::pair<std::string, Syntax> source_of(const Form& form, const std::vector<spec::Output>& line);

}  // namespace whittle::isa

#pragma once

#include <deque>
#include <functional>

#include "link/image.hpp"

namespace whittle::linker {

/// Collects instructions, data and labels in sections, and then gives them addresses.
class Layout {
 public:
  /// Sections are laid out by kind, and then by name.
  enum class Kind : uint8_t { Literals, Code, Data };
  enum class Binding : uint8_t { Local, Weak, Global };
  /// Whether a jump that cannot reach is an error even where the target's tools would lengthen it.
  enum class Reach : uint8_t { Strict, AsTools };

  Layout(const isa::Isa& isa, Reach reach) : isa_(isa), reach_(reach) {}

  /// What follows has local symbols and pools of its own.
  void start_file();
  void enter(Kind kind, const std::string& name) { section_ = &sections_[{kind, name}]; }
  /// Sets the source line of what is added next.
  void note(const Location& where) { origin_.where = where; }

  /// For a function's label, `function` is its instruction set.
  void define(const std::string& name, Binding binding = Binding::Local, const isa::Isa* function = nullptr);
  /// Makes a global symbol of another name for a symbol of this file.
  void define_alias(const std::string& name, const std::string& original);
  /// Makes a symbol zero if nothing defines it.
  void allow_absent(const std::string& name) { optional_.insert(name); }
  /// Lets a symbol that nothing defines have any address, as that of a global pointer may.
  void allow_anywhere(const std::string& name) { arbitrary_.insert(name); }

  void add(const isa::Instruction& instruction);
  void add(const Term& value, unsigned bytes);
  void add(std::string_view bytes);
  void fill(Bits count, Bits value);
  /// Marks this place as one that control must not reach.
  void add_hole(std::string message);
  /// Adds bytes whose value is not known. `cause` describes them in error messages.
  void add_unknown(Bits count, std::string cause);
  /// Pads with the nops of `code` if it is given, or else with `byte`, and not at all if that would take more than
  /// `most` bytes.
  void align(Bits alignment, const isa::Isa* code = nullptr, Bits most = ~Bits{0}, Bits byte = 0);
  /// Emits the literals that this section's instructions have requested since its last pool.
  void add_pool();

  /// Leads each jump that would arrive at a function in the wrong state through a veneer. `write` adds the lines of
  /// one, given the instruction set that it starts in and the name of the function.
  void add_veneers(isa::States& states, const std::function<void(const isa::Isa&, const std::string&)>& write);

  Image finish();

 private:
  static constexpr size_t kEveryFile = 0;
  struct Origin {
    size_t file = kEveryFile;
    Location where;
  };
  struct Section;
  struct Place {
    const Section* section = nullptr;
    size_t offset = 0;
    const isa::Isa* function = nullptr;
    bool is_weak = false;

    Bits address() const { return section->start + offset; }
    Bits pointer() const { return address() | (function == nullptr ? 0 : function->state); }
  };
  struct Code {
    Section* section;
    size_t offset;
    Origin origin;
    isa::Instruction written;
    isa::Instruction instruction;
    std::optional<Place> label{};  ///< What its label stands for, if that is a literal in a pool or a veneer.
  };
  struct Datum {
    Section* section;
    size_t offset;
    Origin origin;
    Term value;
    unsigned bytes;
  };
  struct Section {
    Bits start = 0;
    Bits alignment = sizeof(Bits);
    std::string bytes;
    std::vector<std::pair<Code*, Term>> waiting;  ///< Loads whose literal is in no pool yet.
  };

  Place here() const { return {.section = section_, .offset = section_->bytes.size()}; }
  const Place* find(size_t file, const std::string& name) const;
  void add_pooled(const isa::Instruction& instruction);
  void add_pools();
  void give_addresses();
  Bits address_of_undefined(const std::string& name, const std::function<bool(Bits)>& is_in_reach);
  /// Whether the address that `address_of_undefined` gives for a name is made up, so that a run must not depend on it.
  bool is_made_up(const std::string& name) const {
    return reach_ == Reach::AsTools && !optional_.contains(name) && !arbitrary_.contains(name);
  }
  void settle(const Datum& datum);
  void settle(Code& code);

  const isa::Isa& isa_;
  Reach reach_;
  std::map<std::pair<Kind, std::string>, Section> sections_;
  Section* section_ = nullptr;
  Origin origin_;
  std::map<std::pair<size_t, std::string>, Place> places_;
  std::map<std::string, std::pair<size_t, std::string>> aliases_;
  std::set<std::string> optional_;
  std::set<std::string> arbitrary_;
  std::map<std::string, Bits> undefined_;
  std::deque<Code> code_;
  std::vector<Datum> data_;
  std::vector<std::pair<Place, std::string>> holes_;
  std::vector<std::pair<Place, Image::Unknown>> unknown_;
  std::vector<std::pair<Place, Bits>> gaps_;
  Image image_;
  Bits below_ = 0;  ///< Undefined symbols get addresses from here down...
  Bits above_ = 0;  ///< ...and from here up.
};

}  // namespace whittle::linker

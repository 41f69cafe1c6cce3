#pragma once

#include "opt/survey.hpp"

namespace whittle::opt {

/// An instruction of new code. Places are named by number: an instruction of the function by its index, and a place
/// that a change makes by `fresh_place`.
struct Line {
  ir::Instruction insn;
  std::optional<size_t> target{};
  std::optional<size_t> place{};  ///< If set, whatever goes to that place now comes here.
  bool ends = false;              ///< Whether control never runs on from it to the next line.
};
using Lines = std::vector<Line>;

/// New code for instructions `first` to `last - 1`. If there are none, it is run only by control that runs on into
/// `first`.
struct Edit {
  size_t first = 0;
  size_t last = 0;
  Lines code{};
  const rules::Rule* rule = nullptr;  ///< The one that asks for it, if any.
};

/// Edits that stand or fall together. What they leave unreachable goes, and so does a branch to the next line.
using Change = std::vector<Edit>;
using Changes = std::vector<Change>;

inline size_t fresh_place(const Survey& survey, size_t number = 0) { return survey.size() + 1 + number; }

/// Copies of instructions, which go where those do.
Lines copy_of(const Survey& survey, size_t first, size_t last);
/// The same, to stand in their stead.
Lines moved(const Survey& survey, size_t first, size_t last);
/// A copy of a branch and its slot, inverted and going to `target`.
std::optional<Lines> inverse_of(const Survey& survey, size_t node, size_t target);
/// What a jump does besides jumping: its slot, unless that is empty.
Lines work_of(const Survey& survey, size_t node);
void append(Lines& lines, const Lines& more);
/// Appends a jump, with the last line in its slot if that fits. The target must have a jump.
void append_jump(const Survey& survey, Lines& lines, size_t target, size_t statement);
bool fits_slot(const ir::Instruction& insn);

/// The edit that puts `insn`, or nothing, in place of one that does not jump. A slot is left with a nop.
Edit edit_of(const Survey& survey, size_t index, std::optional<ir::Instruction> insn);
/// The edit that makes a branch go elsewhere.
Edit redirect(const Survey& survey, size_t node, size_t target);

/// Adds to a change the edit that runs `code` on the way from one node to another, if that can be done without a jump.
bool put_on_way(const Survey& survey, size_t from, size_t to, Lines code, Change& change);

/// Keeps apart changes that would get in one another's way.
class Claims {
 public:
  explicit Claims(const Survey& survey) : is_taken_(survey.size() + 1) {}
  bool are_free(const Change& change) const;
  void take(const Change& change);

 private:
  std::vector<bool> is_taken_;
};

ir::Function revised(const Survey& survey, std::span<const Change* const> changes);

}  // namespace whittle::opt

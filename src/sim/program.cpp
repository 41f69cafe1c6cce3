#include "sim/program.hpp"

#include <fmt/format.h>

#include "isa/encoding.hpp"

namespace whittle::sim {

Program::Program(const isa::Target& target, const linker::Image& image, Memory& memory)
    : target_(target), image_(image), memory_(memory), state_mask_(target.isa->state_mask()) {
  for (const auto& [start, bytes] : image.segments) {
    for (size_t i = 0; i < bytes.size(); ++i) {
      if (bytes[i] != 0) memory.store(start + i, 1, static_cast<uint8_t>(bytes[i]));
    }
  }
  for (const auto& [address, unknown] : image.unknown) {
    for (Bits i = 0; i < unknown.size; ++i)
      memory.set_undefined(address + i, 1, {.bits = 0xff, .cause = &unknown.cause});
  }
  for (const auto& [address, placed] : image.instructions) cover(address, placed);
}

void Program::cover(Bits address, const Placed& placed) {
  start_ = std::min(start_, address);
  end_ = std::max(end_, address + placed.instruction.bytes());
}

term::Bits Program::in_own_state(Bits pointer) const {
  const auto placed = image_.instructions.find(past_gaps(pointer) & ~state_mask_);
  return placed == image_.instructions.end() ? pointer : placed->first | placed->second.instruction.form->isa->state;
}

term::Bits Program::past_gaps(Bits pointer) const {
  Bits address = pointer & ~state_mask_;
  while (image_.gaps.contains(address)) address = image_.gaps.at(address);
  return address | (pointer & state_mask_);
}

const Program::Placed* Program::at(Bits pointer, isa::Condition condition) {
  const Bits address = pointer & ~state_mask_;
  if (is_undefined(pointer)) return nullptr;
  if (const auto hole = image_.holes.find(address); hole != image_.holes.end()) throw InputError(hole->second);
  const isa::Isa* const isa =
      state_mask_ == 0 ? target_.isa : target_.states->find(static_cast<unsigned>(pointer & state_mask_));
  if (isa == nullptr) fail("control reaches {:#x} in a state that target {} lacks", address, target_.name);
  if (image_.entry) return &decode(address, *isa, condition);
  const auto placed = image_.instructions.find(address);
  if (placed == image_.instructions.end()) fail("control reaches {:#x}, where there is no instruction", address);
  if (const isa::Isa& own = *placed->second.instruction.form->isa; own.state != isa->state) {
    fail_at(placed->second.where, "control reaches this {} code in {} state", linker::state_of(own).name,
            linker::state_of(*isa).name);
  }
  return &placed->second;
}

const Program::Placed& Program::decode(Bits address, const isa::Isa& isa, isa::Condition condition) {
  std::array<uint8_t, sizeof(Bits)> bytes{};
  for (size_t i = 0; i < bytes.size(); ++i) bytes[i] = static_cast<uint8_t>(memory_.load(address + i, 1));
  // Code may have been copied elsewhere, but memory that was never written holds none.
  const auto after = image_.segments.upper_bound(address);
  const bool is_loaded =
      after != image_.segments.begin() && address - std::prev(after)->first < std::prev(after)->second.size();
  if (!is_loaded && memory_.load(address, sizeof(Bits)) == 0)
    fail("control reaches {:#x}, which lies outside the program", address);
  if (address % std::bit_floor(isa.granule) != 0) fail("control reaches the misaligned address {:#x}", address);
  const std::optional<isa::Instruction> instruction = isa::decode(isa, bytes, address, condition);
  if (!instruction) {
    fail("control reaches {:#x}, where the bytes {:02x} are no instruction of target {}", address,
         fmt::join(std::span(bytes).first(isa.word / 8), " "), target_.name);
  }
  const Placed& placed =
      decoded_[address | isa.state] = {.instruction = *instruction, .written = *instruction, .where = {}};
  cover(address, placed);
  return placed;
}

void Program::check_overlap(Bits address, unsigned bytes) const {
  const std::map<Bits, Placed>& known = image_.entry ? decoded_ : image_.instructions;
  const auto after = known.upper_bound((address + bytes - 1) | state_mask_);
  if (after == known.begin()) return;
  const auto& [pointer, placed] = *std::prev(after);
  if (const Bits start = pointer & ~state_mask_; start + placed.instruction.bytes() > address)
    fail_at(placed.where, "the program overwrites its instruction at {:#x}, which whittle does not simulate", start);
}

}  // namespace whittle::sim

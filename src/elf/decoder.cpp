#include "elf/decoder.hpp"

#include "isa/encoding.hpp"
#include "term/walk.hpp"

namespace whittle::elf {
namespace {

using term::Bits;

bool rests_on_address(const isa::Form& form) {
  const auto mentions_address = [&](const term::Term& rule) { return rule && term::mentions(rule, form.isa->pc); };
  return form.has_label() || std::ranges::any_of(form.rules().definitions, mentions_address) ||
         std::ranges::any_of(form.rules().conditions, mentions_address);
}

}  // namespace

std::shared_ptr<const isa::Instruction> Decoder::decode(const isa::Isa& isa, std::span<const uint8_t> bytes,
                                                        Bits address, isa::Condition condition) {
  const Bits loaded = load(bytes);
  std::map<unsigned, Known>& by_size = known_[{isa.state, condition}];
  for (const auto& [size, known] : by_size) {
    const auto found = known.find(loaded & term::ones(8 * size));
    if (found != known.end() && size <= bytes.size()) return found->second;
  }
  std::optional<isa::Instruction> decoded = isa::decode(isa, bytes, address, condition);
  if (!decoded) return nullptr;
  auto shared = std::make_shared<const isa::Instruction>(std::move(*decoded));
  if (!rests_on_address(*shared->form) && (shared->short_form == nullptr || !rests_on_address(*shared->short_form)))
    by_size[shared->bytes()].emplace(loaded & term::ones(8 * shared->bytes()), shared);
  return shared;
}

unsigned size_of_unknown(const isa::Isa& isa, std::span<const uint8_t> bytes) {
  const Bits loaded = load(bytes);
  std::vector<const isa::Form*> kin;
  for (const isa::Form& form : isa.forms) {
    if (form.is_decodable()) kin.push_back(&form);
  }
  unsigned size = std::max(isa.granule, 1U);
  for (size_t before = 0; !kin.empty() && std::exchange(before, kin.size()) != kin.size();) {
    size = std::ranges::max(kin, {}, &isa::Form::bytes)->bytes;
    Bits opcode = ~Bits{0};
    for (const isa::Form* form : kin) opcode &= form->fixed_mask;
    std::erase_if(kin, [&](const isa::Form* form) { return ((form->fixed_bits ^ loaded) & opcode) != 0; });
  }
  return size;
}

Bits load(std::span<const uint8_t> bytes) {
  Bits loaded = 0;
  for (size_t i = 0; i < std::min(bytes.size(), sizeof(Bits)); ++i) loaded |= Bits{bytes[i]} << (8 * i);
  return loaded;
}

}  // namespace whittle::elf

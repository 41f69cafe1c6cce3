#include "link/layout.hpp"

#include "isa/encoding.hpp"
#include "isa/syntax.hpp"
#include "term/walk.hpp"

namespace whittle::linker {
namespace {

constexpr Bits kMaxSection = Bits{64} << 20;
constexpr Bits kSpacing = sizeof(Bits);

Bits first_address(const isa::Isa& isa) { return isa.word > 16 ? 0x10000 : 0x10; }
Bits rounded_up(Bits value, Bits alignment) { return (value + alignment - 1) & -alignment; }
std::string name_of(const Term& symbol) { return isa::symbol_name(symbol).value_or(""); }

void put(std::string& bytes, size_t offset, Bits value, unsigned size, bool big_endian) {
  for (unsigned i = 0; i < size; ++i)
    bytes[offset + i] = static_cast<char>(value >> (8 * (big_endian ? size - 1 - i : i)));
}

bool reaches_forwards(isa::Instruction load) {
  load.arguments[isa::label_operand(load)].value = 2 * kSpacing;
  return isa::solve_fields(load, 0);
}

}  // namespace

void Layout::start_file() {
  add_pools();
  ++origin_.file;
}

void Layout::define(const std::string& name, Binding binding, const isa::Isa* function) {
  Place place = here();
  place.function = function;
  place.is_weak = binding == Binding::Weak;
  const auto [known, is_new] =
      places_.emplace(std::pair(binding == Binding::Local ? origin_.file : kEveryFile, name), place);
  if (is_new || binding != Binding::Global) return;
  if (!known->second.is_weak) fail_at(origin_.where, "'{}' is defined twice", name);
  known->second = place;
}

void Layout::define_alias(const std::string& name, const std::string& original) {
  aliases_.emplace(name, std::pair(origin_.file, original));
}

const Layout::Place* Layout::find(size_t file, const std::string& name) const {
  const auto defined = [&](size_t in, const std::string& as) -> const Place* {
    auto found = places_.find({in, as});
    if (found == places_.end()) found = places_.find({kEveryFile, as});
    return found == places_.end() ? nullptr : &found->second;
  };
  const Place* const place = defined(file, name);
  const auto alias = aliases_.find(name);
  return place != nullptr || alias == aliases_.end() ? place : defined(alias->second.first, alias->second.second);
}

void Layout::add(const isa::Instruction& instruction) {
  if (instruction.form->is_invented) {
    if (instruction.bytes() > 0 || instruction.form->meaning().actions.target)
      add_hole(located(origin_.where, fmt::format("cannot run '{}'", isa::print(instruction))));
    fill(instruction.bytes(), 0);
    return;
  }
  code_.push_back({.section = section_,
                   .offset = here().offset,
                   .origin = origin_,
                   .written = instruction,
                   .instruction = instruction});
  code_.back().instruction.place = {};
  if (instruction.form->is(isa::spec::Entry::Kind::Pooled)) {
    add_pooled(instruction);
  } else {
    fill(instruction.bytes(), 0);
  }
}

void Layout::add_pooled(const isa::Instruction& instruction) {
  Code& code = code_.back();
  code.instruction = isa::load_of_pooled(instruction);
  fill(code.instruction.bytes(), 0);
  const auto& [number, symbolic] = instruction.arguments.at(isa::label_operand(instruction));
  Section& pool = reaches_forwards(code.instruction) ? *section_ : sections_[{Kind::Literals, ""}];
  pool.waiting.emplace_back(&code, symbolic ? symbolic->value : term::constant(number, isa_.word));
}

void Layout::add(const Term& value, unsigned bytes) {
  const size_t offset = here().offset;
  fill(bytes, 0);
  if (value.is_const()) {
    put(section_->bytes, offset, value.value(), bytes, isa_.big_endian);
  } else {
    data_.push_back({.section = section_, .offset = offset, .origin = origin_, .value = value, .bytes = bytes});
  }
}

void Layout::add(std::string_view bytes) {
  fill(bytes.size(), 0);
  std::ranges::copy(bytes, section_->bytes.end() - static_cast<ptrdiff_t>(bytes.size()));
}

void Layout::fill(Bits count, Bits value) {
  if (count > kMaxSection - section_->bytes.size())
    fail_at(origin_.where, "the section is larger than the limit of 64 MiB");
  section_->bytes.append(count, static_cast<char>(value));
}

void Layout::add_hole(std::string message) { holes_.emplace_back(here(), std::move(message)); }

void Layout::add_unknown(Bits count, std::string cause) {
  unknown_.emplace_back(here(), Image::Unknown{.size = count, .cause = std::move(cause)});
  fill(count, 0);
}

void Layout::align(Bits alignment, const isa::Isa* code, Bits most, Bits byte) {
  if (alignment == 0) return;
  if (!std::has_single_bit(alignment) || alignment > 0x10000)
    fail_at(origin_.where, "cannot align to {} bytes", alignment);
  section_->alignment = std::max(section_->alignment, alignment);
  const auto gap = [&] { return -section_->bytes.size() & (alignment - 1); };
  if (gap() == 0 || gap() > most) return;
  if (code == nullptr || code->dialect.nop.empty()) {
    fill(gap(), byte);
    return;
  }
  const isa::Instruction nop = isa::parse_one(*code, code->dialect.nop);
  const isa::Instruction short_form = isa::shortened(nop);
  if (const Bits odd = gap() % nop.bytes(); odd == short_form.bytes()) {
    add(short_form);
  } else if (odd != 0) {
    gaps_.emplace_back(here(), odd);
    fill(odd, 0);
  }
  while (gap() != 0) add(nop);
}

void Layout::add_pool() {
  if (section_->waiting.empty()) return;
  add_hole(located(origin_.where, "control runs into a literal pool"));
  align(isa_.word / 8);
  term::TermMap<Place> pool;
  for (const auto& [load, value] : std::exchange(section_->waiting, {})) {
    const auto [literal, is_new] = pool.emplace(value, here());
    if (is_new) add(value, isa_.word / 8);
    load->label = literal->second;
  }
}

void Layout::add_pools() {
  for (auto& [name, section] : sections_) {
    section_ = &section;
    add_pool();
  }
}

void Layout::add_veneers(isa::States& states, const std::function<void(const isa::Isa&, const std::string&)>& write) {
  std::map<std::pair<const Place*, unsigned>, Place> veneers;
  for (size_t i = 0, count = isa_.state_mask() == 0 ? 0 : code_.size(); i < count; ++i) {
    Code& jump = code_[i];
    const size_t label = isa::label_operand(jump.instruction);
    if (label == jump.instruction.arguments.size() || !jump.instruction.form->meaning().actions.target) continue;
    const auto& symbolic = jump.instruction.arguments[label].symbolic;
    const std::string name = symbolic ? name_of(symbolic->value) : "";
    const Place* const callee = find(jump.origin.file, name);
    const isa::Effect effect = effect_of(jump.instruction);
    if (callee == nullptr || callee->function == nullptr || effect.touches_memory()) continue;
    const isa::Isa& from = *jump.instruction.form->isa;
    const Bits state = effect.state && effect.state.is_const() ? effect.state.value() : from.state;
    if (state == callee->function->state) continue;
    const isa::Isa* const arrival = states.find(static_cast<unsigned>(state));
    if (arrival == nullptr || arrival->dialect.veneer.empty()) continue;
    const auto [veneer, is_new] = veneers.try_emplace({callee, arrival->state});
    if (is_new) {
      start_file();
      note(jump.origin.where);
      places_[{origin_.file, name}] = *callee;
      enter(Kind::Code, ".text.veneers");
      align(isa_.word / 8);
      veneer->second = here();
      std::string symbol = fmt::format("__{}_from_{}", name, state_of(*arrival).name);
      while (!image_.veneers.insert(symbol).second) symbol += '\'';
      define(symbol, Binding::Local, arrival);
      write(*arrival, name);
    }
    jump.label = veneer->second;
  }
}

void Layout::give_addresses() {
  below_ = above_ = first_address(isa_);
  for (auto& [name, section] : sections_) {
    section.start = rounded_up(above_, section.alignment);
    above_ = section.start + section.bytes.size() + kSpacing;
  }
  if (above_ > term::ones(isa_.word)) fail("the program does not fit in the target's address space");
  above_ = rounded_up(above_, kSpacing);
  // A name that several files define stands for the global symbol, or else for that of the first file.
  for (const auto& [key, place] : places_) image_.symbols.emplace(key.second, place.pointer());
  for (const auto& [name, original] : aliases_) {
    if (const Place* const place = find(kEveryFile, name)) image_.symbols.emplace(name, place->pointer());
  }
  for (auto& [place, message] : holes_) image_.holes.emplace(place.address(), std::move(message));
  for (auto& [place, unknown] : unknown_) image_.unknown.emplace(place.address(), std::move(unknown));
  for (const auto& [place, bytes] : gaps_) image_.gaps.emplace(place.address(), place.address() + bytes);
}

Bits Layout::address_of_undefined(const std::string& name, const std::function<bool(Bits)>& is_in_reach) {
  if (optional_.contains(name)) return 0;
  if (const auto known = undefined_.find(name); known != undefined_.end()) return known->second;
  const bool goes_below = below_ > kSpacing && !is_in_reach(above_) && is_in_reach(below_ - kSpacing);
  const Bits address = goes_below ? below_ -= kSpacing : std::exchange(above_, above_ + kSpacing);
  image_.undefined[address] = name;
  image_.symbols.emplace(name, address);
  return undefined_[name] = address;
}

void Layout::settle(const Datum& datum) {
  const Bits value = term::evaluate(datum.value, [&](const Term& symbol) {
    const Place* const place = find(datum.origin.file, name_of(symbol));
    if (place != nullptr) return place->pointer();
    if (is_made_up(name_of(symbol))) {
      image_.unknown[datum.section->start + datum.offset] = {
          .size = datum.bytes, .cause = fmt::format("'{}', which is not defined in any input", name_of(symbol))};
    }
    return address_of_undefined(name_of(symbol), [](Bits) { return true; });
  });
  put(datum.section->bytes, datum.offset, value, datum.bytes, isa_.big_endian);
}

void Layout::settle(Code& code) {
  const Bits address = code.section->start + code.offset;
  const auto with_symbols = [&](const auto& address_of) {
    isa::Instruction instruction = code.instruction;
    if (code.label) instruction.arguments[isa::label_operand(instruction)] = {.value = code.label->address()};
    for (size_t i = 0; i < instruction.arguments.size(); ++i) {
      isa::Argument& argument = instruction.arguments[i];
      // A part of a function's address is to make a pointer, which has the state.
      const bool is_pointer = instruction.form->operands[i].kind != isa::Operand::Kind::Label;
      const auto value_of = [&](const Term& symbol) { return address_of(symbol, is_pointer); };
      if (argument.symbolic) argument = {.value = term::evaluate(argument.symbolic->value, value_of)};
    }
    return instruction;
  };
  bool names_undefined = false;
  std::string made_up;
  isa::Instruction instruction = with_symbols([&](const Term& symbol, bool is_pointer) {
    if (const Place* const place = find(code.origin.file, name_of(symbol)))
      return is_pointer ? place->pointer() : place->address();
    names_undefined = true;
    if (is_made_up(name_of(symbol)) && !code.instruction.form->meaning().actions.target) made_up = name_of(symbol);
    return address_of_undefined(name_of(symbol), [&](Bits tried) {
      isa::Instruction trial = with_symbols([&](const Term&, bool) { return tried; });
      return isa::solve_fields(trial, address);
    });
  });
  const bool is_excused = reach_ == Reach::AsTools && instruction.form->meaning().actions.target &&
                          (names_undefined || isa_.linker_relaxes);
  if (!isa::solve_fields(instruction, address) && !is_excused)
    fail_at(code.origin.where, "'{}' cannot reach its {}", isa::print(code.written),
            code.written.form == instruction.form ? "target" : "literal");
  put(code.section->bytes, code.offset, isa::encode(instruction, address).value_or(0), instruction.bytes(), false);
  image_.instructions[address] = {.instruction = std::move(instruction),
                                  .written = std::move(code.written),
                                  .where = std::move(code.origin.where),
                                  .undefined_symbol = std::move(made_up)};
}

Image Layout::finish() {
  add_pools();
  give_addresses();
  for (Code& code : code_) settle(code);
  for (const Datum& datum : data_) settle(datum);
  // A priority follows the name as five digits, and a section without one comes last.
  for (const std::string_view start : {".preinit_array", ".init_array.", ".init_array"}) {
    for (const auto& [key, section] : sections_) {
      if (start.ends_with('.') ? !key.second.starts_with(start) : key.second != start) continue;
      for (Bits at = 0; at < section.bytes.size(); at += isa_.word / 8)
        image_.constructors.push_back(section.start + at);
    }
  }
  for (auto& [name, section] : sections_) image_.segments[section.start] = std::move(section.bytes);
  return std::move(image_);
}

}  // namespace whittle::linker

#include "code/frames.hpp"

#include "term/walk.hpp"

namespace whittle::code {
namespace {

/// A frame, with the numbers from which large ones are made.
struct Outlook {
  Frame frame;
  std::map<Reg, Bits> numbers;
};

template <typename Map>
bool keep_common(Map& mine, const Map& theirs) {
  return std::erase_if(mine, [&](const auto& known) {
           const auto twin = theirs.find(known.first);
           return twin == theirs.end() || twin->second != known.second;
         }) > 0;
}

class FrameFollower {
 public:
  FrameFollower(const Function& function, const Flow& flow, const isa::Abi& abi)
      : function_(function),
        flow_(flow),
        isa_(*function.isa),
        abi_(abi),
        stack_(term::variable("@stack", isa_.word) & term::constant(-Bits{abi.stack_granule}, isa_.word)),
        outlooks_(function.steps.size()) {}

  std::vector<Frame> run() {
    Outlook start;
    start.frame.pointers[abi_.stack_pointer] = 0;
    for (const Reg reg : isa::members(RegSet(abi_.saved).set(abi_.link))) start.frame.holders[reg] = reg;
    arrive(0, start);
    while (!pending_.empty()) visit(pending_.extract(pending_.begin()).value());
    std::vector<Frame> frames;
    frames.reserve(outlooks_.size());
    for (Outlook& outlook : outlooks_) frames.push_back(std::move(outlook.frame));
    return frames;
  }

 private:
  void arrive(size_t node, const Outlook& outlook) {
    if (node == outlooks_.size()) return;
    Outlook& known = outlooks_[node];
    if (!known.frame.is_reached) {
      known = outlook;
      known.frame.is_reached = true;
    } else if (const std::array lost{keep_common(known.frame.pointers, outlook.frame.pointers),
                                     keep_common(known.frame.holders, outlook.frame.holders),
                                     keep_common(known.frame.slots, outlook.frame.slots),
                                     keep_common(known.numbers, outlook.numbers)};
               std::ranges::find(lost, true) == lost.end()) {
      return;
    }
    pending_.insert(node);
  }

  void visit(size_t index) {
    const Node& node = flow_[index];
    const Step& step = function_.steps[index];
    Outlook outlook = outlooks_[index];
    // Where a jump that has a predicate is not taken, it changes nothing.
    if (!step.effect->predicate || !step.effect->target || node.transfer == Transfer::Call) follow(step, outlook);
    const Outlook passed = outlook;
    if (node.size == 2) follow(function_.steps[index + 1], outlook);
    if (node.transfer == Transfer::Call) {
      for (const Reg reg : isa::members(RegSet(isa_.writable() & ~abi_.saved).reset(abi_.stack_pointer)))
        forget(reg, outlook);
    }
    for (const size_t next : node.successors())
      arrive(next, next == node.next && !step.effect->skips_slot.is_zero() ? passed : outlook);
  }

  static void forget(Reg reg, Outlook& outlook) {
    outlook.frame.pointers.erase(reg);
    outlook.frame.holders.erase(reg);
    outlook.numbers.erase(reg);
  }

  Term value_of(Reg reg, const Outlook& outlook) const {
    const Term& own = isa_.registers[reg].value;
    if (outlook.frame.pointers.contains(reg))
      return stack_ + term::like(stack_, static_cast<Bits>(outlook.frame.pointers.at(reg)));
    if (outlook.frame.holders.contains(reg)) return isa_.registers[outlook.frame.holders.at(reg)].value;
    return outlook.numbers.contains(reg) ? term::like(own, outlook.numbers.at(reg))
                                         : term::variable("@lost", own.width());
  }

  std::optional<int64_t> offset_of(const Term& address) const {
    const Term distance = address.width() == stack_.width() ? address - stack_ : Term();
    return distance && distance.is_const() ? std::optional(term::as_signed(distance.value(), distance.width()))
                                           : std::nullopt;
  }

  void follow(const isa::Access& access, term::Substitution& now, Frame& frame) const {
    const Term address = now(access.address);
    const std::optional<int64_t> offset = offset_of(address);
    if (!offset) {
      if (const auto literal = access.is_store ? std::nullopt : function_.literals->load(address, access.bytes()))
        now.set(access.value, *literal);
    } else if (access.is_store) {
      frame.slots.erase(*offset);
      if (const std::optional<Reg> reg = isa_.register_of(now(access.value)); reg && access.guard.is_ones())
        frame.slots[*offset] = *reg;
    } else if (const auto slot = frame.slots.find(*offset); slot != frame.slots.end()) {
      const Term& value = isa_.registers[slot->second].value;
      if (value.width() == access.value.width()) now.set(access.value, value);
    }
  }

  void follow(const Step& step, Outlook& outlook) const {
    const isa::Effect& effect = *step.effect;
    Frame& frame = outlook.frame;
    term::Substitution now;
    for (const Reg reg : isa::members(effect.reads)) now.set(isa_.registers[reg].value, value_of(reg, outlook));
    for (const isa::Access& access : effect.accesses) follow(access, now, frame);
    for (const auto& [reg, written] : effect.writes) {
      if (isa_.flags[reg] || (step.is_opaque() && abi_.saved[reg])) continue;
      const Term value = now(written);
      forget(reg, outlook);
      if (const std::optional<int64_t> offset = offset_of(value)) frame.pointers[reg] = *offset;
      if (const std::optional<Reg> source = isa_.register_of(value)) frame.holders[reg] = *source;
      if (value.is_const()) outlook.numbers[reg] = value.value();
    }
    if (const auto top = frame.pointers.find(abi_.stack_pointer); top != frame.pointers.end())
      std::erase_if(frame.slots, [&](const auto& slot) {
        return abi_.stack_grows_up ? slot.first >= top->second : slot.first < top->second;
      });
  }

  const Function& function_;
  const Flow& flow_;
  const isa::Isa& isa_;
  const isa::Abi& abi_;
  Term stack_;
  std::vector<Outlook> outlooks_;
  std::set<size_t> pending_;
};

}  // namespace

std::map<Reg, int64_t> Frame::saves() const {
  std::map<Reg, int64_t> found;
  for (const auto& [offset, reg] : slots) {
    const auto [known, is_new] = found.emplace(reg, offset);
    if (std::abs(offset) < std::abs(known->second)) known->second = offset;
  }
  return found;
}

std::vector<Frame> frames_of(const Function& function, const Flow& flow, const isa::Abi& abi) {
  return FrameFollower(function, flow, abi).run();
}

}  // namespace whittle::code

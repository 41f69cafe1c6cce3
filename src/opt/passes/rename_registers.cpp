// rename-registers: gives live ranges the registers with which copies go and short forms fit. It is simulated
// annealing, in which a move swaps two registers along a chain of interfering ranges (a Kempe chain).

#include "isa/encoding.hpp"
#include "opt/passes/live_ranges.hpp"
#include "opt/passes/passes.hpp"
#include "support/text.hpp"
#include "term/random.hpp"

namespace whittle::opt {
namespace {

constexpr int64_t kForbidden = 1'000'000'000;
/// Prices are in parts of a byte, so that a changed line can cost a little and nothing is renamed for no gain.
constexpr int64_t kByte = 64;
constexpr size_t kMovesPerRange = 150;
constexpr uint64_t kShareOfWork = 4;
constexpr uint64_t kUsualWorkPerMove = 6 * budgets::price::kRenamingMove;
constexpr size_t kLongestChain = 24;
constexpr size_t kMostInsnsPerMove = 300;

class Renamer {
 public:
  explicit Renamer(Editor& editor)
      : editor_(editor),
        context_(editor.context),
        found_(editor),
        ranges_(found_.ranges),
        visits_(found_.insns.size()) {
    for (const LiveRanges::Range& range : ranges_) {
      registers_.push_back(range.reg);
      choices_.push_back(isa::members(range.allowed));
    }
    prices_.resize(found_.insns.size());
  }

  void run() {
    const std::vector<uint32_t> starts = promising_ranges();
    const std::vector<Reg> original = registers_;
    int64_t total = 0;
    int64_t least = 0;
    // It must cool down before its work runs out.
    const size_t moves = std::min<uint64_t>(kMovesPerRange * starts.size(),
                                            context_.work_left(editor_.budget()) / kShareOfWork / kUsualWorkPerMove);
    for (size_t move = 0; move < moves && (move % kMovesPerRange != 0 || !editor_.is_spent()); ++move) {
      // It takes a loss of up to a short instruction at first, and none in the end.
      const auto heat = static_cast<size_t>(3 * kByte) * (moves - move) / moves;
      const uint32_t range = random_.pick(starts);
      total += try_move(range, choose_register(range),
                        random_.one_in(4) ? static_cast<int64_t>(random_.below(heat + 1)) : 0);
      if (total < least) {
        least = total;
        since_best_.clear();
      }
    }
    if (least > -kByte / 2) return;
    for (const auto& [range, reg] : std::views::reverse(since_best_)) registers_[range] = reg;
    for (uint32_t insn = 0; insn < prices_.size(); ++insn) prices_[insn] = price_of(insn);
    for (uint32_t range = 0; range < ranges_.size(); ++range) try_move(range, original[range], -1);
    editor_.propose(patch());
  }

 private:
  const ir::Instruction& insn_at(uint32_t insn) const { return editor_.graph()[found_.insns[insn].at]; }

  /// Whether other registers could make an instruction go, or make it shorter.
  bool could_gain(uint32_t index) const {
    const ir::Instruction& insn = insn_at(index);
    if (insn.is_frozen || ir::copied_by(insn)) return !insn.is_frozen;
    const auto could_shrink = [&, bytes = bytes_of(index, insn.instruction)](const isa::Form* form) {
      return form != nullptr && std::ranges::any_of(form->shorthands(), [&](const isa::Shorthand& shorthand) {
               return shorthand.short_form->bytes > 0 && shorthand.short_form->bytes < bytes &&
                      isa::fits_with_other_registers(shorthand,
                                                     {.form = form, .arguments = insn.instruction.arguments});
             });
    };
    return could_shrink(insn.instruction.form) || could_shrink(context_.info.flag_twin(*insn.instruction.form));
  }

  /// The bytes that layout gives an instruction in the place of another.
  unsigned bytes_of(uint32_t index, const isa::Instruction& instruction) const {
    const auto& twin = context_.info.short_twin(instruction);
    const bool fits = twin && (twin->flags & editor_.analyses().liveness().after(found_.insns[index].at)).none();
    return fits ? twin->insn.bytes() : instruction.bytes();
  }

  /// The movable ranges of the instructions that could gain, and those that they interfere with, which may have to make
  /// room.
  std::vector<uint32_t> promising_ranges() const {
    std::set<uint32_t> direct;
    for (uint32_t insn = 0; insn < found_.insns.size(); ++insn) {
      const auto is_movable = [&](uint32_t range) { return range != LiveRanges::kNone && choices_[range].size() > 1; };
      const auto& ports = found_.insns[insn].ports;
      if (std::ranges::any_of(ports, is_movable) && could_gain(insn))
        std::ranges::copy_if(ports, std::inserter(direct, direct.end()), is_movable);
    }
    std::set<uint32_t> near = direct;
    for (const uint32_t range : direct) {
      for (const uint32_t other : ranges_[range].conflicts) {
        if (choices_[other].size() > 1 && !ranges_[other].insns.empty() && near.size() < 2 * direct.size())
          near.insert(other);
      }
    }
    return {near.begin(), near.end()};
  }

  /// Mostly the register of a range that one of its instructions names too.
  Reg choose_register(uint32_t range) {
    const uint32_t neighbour = random_.pick(found_.insns[random_.pick(ranges_[range].insns)].ports);
    return neighbour != LiveRanges::kNone && neighbour != range ? registers_[neighbour] : random_.pick(choices_[range]);
  }

  using Chain = absl::InlinedVector<uint32_t, kLongestChain>;

  /// The ranges that must swap two registers if `start` is to have `to`. None if one cannot, or they are too many.
  Chain kempe_chain(uint32_t start, Reg to) {
    const Reg from = registers_[start];
    Chain chain{start};
    size_t count = 0;
    for (size_t i = 0; i < chain.size(); ++i) {
      const LiveRanges::Range& range = ranges_[chain[i]];
      const Reg other = registers_[chain[i]] == from ? to : from;
      count += range.insns.size() + (range.conflicts.size() / 8);
      context_.work += budgets::price::kRenamingMove + range.conflicts.size();
      if (!range.allowed[other] || chain.size() > kLongestChain || count > kMostInsnsPerMove) return {};
      for (const uint32_t rival : range.conflicts) {
        if (registers_[rival] == other && !contains(chain, rival)) chain.push_back(rival);
      }
    }
    return chain;
  }

  /// Swaps two registers throughout the ranges that would otherwise clash, if that loses no more than `slack`. Gives
  /// the change in price.
  int64_t try_move(uint32_t start, Reg to, int64_t slack) {
    const Reg from = registers_[start];
    context_.work += budgets::price::kRenamingMove;
    const Chain chain = from == to ? Chain() : kempe_chain(start, to);
    if (chain.empty()) return 0;
    const auto swap = [&] {
      for (const uint32_t range : chain) registers_[range] = registers_[range] == from ? to : from;
    };
    swap();
    ++visit_;
    repriced_.clear();
    int64_t change = 0;
    for (const uint32_t range : chain) {
      for (const uint32_t insn : ranges_[range].insns) {
        if (std::exchange(visits_[insn], visit_) != visit_)
          change += repriced_.emplace_back(insn, price_of(insn)).second - prices_[insn];
      }
    }
    context_.work += budgets::price::kRenamingPrice * repriced_.size();
    if (change > slack) {
      swap();
      return 0;
    }
    for (const auto& [insn, price] : repriced_) prices_[insn] = price;
    for (const uint32_t range : chain) since_best_.emplace_back(range, registers_[range] == from ? to : from);
    return change;
  }

  /// What becomes of an instruction with its new registers.
  struct Renamed {
    bool is_possible = true;
    std::optional<isa::Instruction> instruction{};  ///< There is none if it goes.
  };

  Renamed renamed(uint32_t index) const {
    const ir::Instruction& own = insn_at(index);
    const std::vector<isa::Port>& ports = own.instruction.form->meaning().ports;
    isa::Instruction instruction = own.instruction;
    std::pair<Reg, Reg> ends;
    const std::optional<std::pair<Reg, Reg>> copy = ir::copied_by(own);
    for (size_t i = 0; i < ports.size(); ++i) {
      const uint32_t range = found_.insns[index].ports[i];
      if (range == LiveRanges::kNone) continue;
      if (copy && ranges_[range].reg == copy->first) ends.first = registers_[range];
      if (copy && ranges_[range].reg == copy->second) ends.second = registers_[range];
      if (ports[i].operand >= 0 && ports[i].part == 0)
        instruction.arguments[ports[i].operand].value = registers_[range];
    }
    if (instruction == own.instruction) return {.instruction = std::move(instruction)};
    const RegSet flags =
        copy ? editor_.analyses().liveness().after(found_.insns[index].at) & context_.isa.flags : RegSet();
    const bool only_copies = copy && (own.effect->written & flags).none();
    if (only_copies && ends.first == ends.second) return {};
    instruction.is_long = false;
    // An instruction that is near its label may become short, or stop being so.
    if (instruction.has_symbol() && !own.link() && instruction.form->has_label())
      instruction.short_form =
          own.instruction.short_form != nullptr || is_near(index) ? isa::short_form_of(instruction) : nullptr;
    if (isa::solve_fields(instruction)) return {.instruction = isa::shortened(std::move(instruction))};
    std::optional<isa::Instruction> other =
        only_copies ? context_.info.copy(ends.second, ends.first, flags) : std::nullopt;
    return {.is_possible = other.has_value(), .instruction = std::move(other)};
  }

  bool is_near(uint32_t branch) const {
    constexpr int64_t kNear = 60;
    const BlockId id = found_.insns[branch].at.block;
    return std::abs(editor_.costs().distance(id, editor_.graph()[id].end.taken.value_or(id))) < kNear;
  }

  int64_t price_of(uint32_t insn) {
    uint64_t key = insn;
    for (const uint32_t range : found_.insns[insn].ports) {
      if (range != LiveRanges::kNone && choices_[range].size() > 1)
        key = (key * isa::kMaxRegisters) + registers_[range];
    }
    const auto [entry, is_new] = known_prices_.try_emplace({insn, key}, 0);
    if (!is_new) return entry->second;
    context_.work += budgets::price::kRenamingEncoding;
    const Renamed code = renamed(insn);
    const ir::Instruction& own = insn_at(insn);
    if (!code.is_possible) return entry->second = kForbidden;
    if (!code.instruction) return entry->second = -saving(insn);
    const int64_t growth = int64_t{bytes_of(insn, *code.instruction)} - bytes_of(insn, own.instruction);
    return entry->second = (growth * (context_.goal == sim::Goal::Size ? kByte : kByte / 2)) +
                           (*code.instruction == own.instruction ? 0 : 1);
  }

  int64_t saving(uint32_t insn) const {
    const double runs = context_.goal == sim::Goal::Speed
                            ? std::clamp(editor_.frequency(found_.insns[insn].at.block), 0.25, 4096.0)
                            : 1;
    // A delay slot that empties is no gain, until something else fills it.
    if (insn_at(insn).was_in_slot) return kByte;
    return kByte * (context_.goal == sim::Goal::Size ? insn_at(insn).bytes() : static_cast<int64_t>(4 * runs));
  }

  ir::Patch patch() const {
    ir::Patch patch = editor_.patch();
    for (uint32_t insn = 0; insn < found_.insns.size(); ++insn) {
      const Renamed code = renamed(insn);
      if (!code.instruction) patch.erase(found_.insns[insn].at);
      if (!code.instruction || *code.instruction == insn_at(insn).instruction) continue;
      if (std::optional<ir::Instruction> made = ir::derived_from(insn_at(insn), *code.instruction))
        patch.replace(found_.insns[insn].at, *std::move(made));
    }
    return patch;
  }

  Editor& editor_;
  FunctionContext& context_;
  LiveRanges found_;
  const std::vector<LiveRanges::Range>& ranges_;
  // These have an item for each range...
  std::vector<Reg> registers_;
  std::vector<std::vector<Reg>> choices_;
  // ...and these for each instruction.
  std::vector<int64_t> prices_;
  std::vector<uint32_t> visits_;  ///< The last `visit_` that priced it.

  uint32_t visit_ = 0;
  std::vector<std::pair<uint32_t, int64_t>> repriced_;
  std::vector<std::pair<uint32_t, Reg>>
      since_best_;  ///< The ranges that have moved since the best state, and from where.
  absl::flat_hash_map<std::pair<uint32_t, uint64_t>, int64_t> known_prices_;  ///< By an instruction and its registers.
  term::Random random_{0};
};

}  // namespace

void rename_registers(Editor& editor) { Renamer(editor).run(); }

}  // namespace whittle::opt

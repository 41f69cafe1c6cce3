// Choosing registers for live ranges, by annealing.

#include <absl/container/flat_hash_map.h>

#include <cmath>

#include "isa/encoding.hpp"
#include "isa/shorthand.hpp"
#include "opt/tidy/passes.hpp"
#include "opt/tidy/ranges.hpp"
#include "support/text.hpp"
#include "term/random.hpp"

namespace whittle::opt {
namespace {

constexpr int64_t kForbidden = 1'000'000'000;
/// Prices are in parts of a byte, so that a changed line can cost a little and nothing is renamed for no gain.
constexpr int64_t kByte = 64;
constexpr size_t kMovesPerRange = 300;
constexpr size_t kLongestChain = 24;

class Renamer {
 public:
  explicit Renamer(const Survey& survey)
      : survey_(survey),
        goal_(survey.site.goal),
        found_(survey),
        ranges_(found_.ranges),
        node_of_(survey.function.insns.size()) {
    for (const size_t node : survey.cfg.order()) std::fill_n(&node_of_[node], survey.cfg[node].size, node);
    for (const Ranges::Range& range : ranges_) homes_.push_back(range.reg);
  }

  Change run(uint64_t& work) {
    constexpr uint64_t kWorkPerMove = 700;
    std::vector<size_t> movable;
    for (size_t index = 0; index < ranges_.size(); ++index) {
      if (ranges_[index].allowed.count() > 1 && !ranges_[index].insns.empty()) movable.push_back(index);
    }
    const std::vector<Reg> original = homes_;
    std::vector<Reg> best = homes_;
    int64_t total = 0;
    int64_t least = 0;
    const size_t moves = kMovesPerRange * movable.size();
    for (size_t move = 0; move < moves; ++move) {
      // It takes a loss of up to a short instruction at first, and none in the end.
      const auto heat = static_cast<size_t>(3 * kByte) * (moves - move) / moves;
      const size_t range = random_.pick(movable);
      total +=
          try_move(range, choose_home(range), random_.one_in(4) ? static_cast<int64_t>(random_.below(heat + 1)) : 0);
      if (total < least) std::tie(least, best) = std::pair(total, homes_);
    }
    work += kWorkPerMove * moves;
    homes_ = best;
    for (const size_t range : movable) try_move(range, original[range], -1);
    return least <= -kByte / 2 ? edits() : Change();
  }

 private:
  /// Mostly the register of a range that one of its instructions names too.
  Reg choose_home(size_t index) {
    const size_t neighbour = random_.pick(found_.at_ports[random_.pick(ranges_[index].insns)]);
    if (neighbour != Ranges::kNone && neighbour != index) return homes_[neighbour];
    return random_.pick(isa::members(ranges_[index].allowed));
  }

  /// Trades two registers throughout the ranges that would otherwise clash, if that loses no more than `slack`. Gives
  /// the change in price.
  int64_t try_move(size_t start, Reg to, int64_t slack) {
    const Reg from = homes_[start];
    if (from == to) return 0;
    std::vector<size_t> chain{start};
    std::vector<size_t> insns;
    for (size_t i = 0; i < chain.size(); ++i) {
      const Ranges::Range& range = ranges_[chain[i]];
      const Reg other = homes_[chain[i]] == from ? to : from;
      if (!range.allowed[other] || chain.size() > kLongestChain) return 0;
      for (const size_t rival : range.rivals) {
        if (homes_[rival] == other && !contains(chain, rival)) chain.push_back(rival);
      }
      insns.insert(insns.end(), range.insns.begin(), range.insns.end());
    }
    std::ranges::sort(insns);
    insns.erase(std::ranges::unique(insns).begin(), insns.end());
    const auto trade = [&] {
      for (const size_t index : chain) homes_[index] = homes_[index] == from ? to : from;
    };
    int64_t change = 0;
    for (const size_t insn : insns) change -= price_of(insn);
    trade();
    for (const size_t insn : insns) change += price_of(insn);
    if (change <= slack) return change;
    trade();
    return 0;
  }

  /// An instruction with its new registers: no instruction, or one. There is nothing if it cannot have them.
  std::optional<std::vector<isa::Instruction>> renamed(size_t insn) const {
    const ir::Instruction& own = survey_.function.insns[insn];
    const std::vector<isa::Port>& ports = own.instruction.form->meaning().ports;
    isa::Instruction instruction = own.instruction;
    std::pair<Reg, Reg> ends;
    const std::optional<std::pair<Reg, Reg>> copy = copied_by(own);
    for (size_t i = 0; i < ports.size(); ++i) {
      const size_t range = found_.at_ports[insn][i];
      if (range == Ranges::kNone) continue;
      if (copy && ranges_[range].reg == copy->first) ends.first = homes_[range];
      if (copy && ranges_[range].reg == copy->second) ends.second = homes_[range];
      if (ports[i].operand >= 0) instruction.arguments[ports[i].operand].value = homes_[range];
    }
    if (instruction == own.instruction) return std::vector{own.instruction};
    const RegSet live = survey_.liveness.after(node_of_[insn]) & survey_.function.isa->flags;
    const bool only_copies = copy && (own.effect->written & live).none();
    if (only_copies && ends.first == ends.second) return std::vector<isa::Instruction>();
    if (isa::solve_fields(instruction)) return std::vector{isa::shortened(std::move(instruction))};
    const std::optional<isa::Instruction> other =
        only_copies ? survey_.site.phrases.copy(ends.second, ends.first, live) : std::nullopt;
    return other ? std::optional(std::vector{*other}) : std::nullopt;
  }

  int64_t price_of(size_t insn) {
    uint64_t key = insn;
    for (const size_t range : found_.at_ports[insn])
      key = term::mix(key) ^ (range == Ranges::kNone ? 0 : homes_[range]);
    const auto [entry, is_new] = prices_.try_emplace(key, 0);
    if (!is_new) return entry->second;
    const std::optional<std::vector<isa::Instruction>> code = renamed(insn);
    if (!code) return entry->second = kForbidden;
    const ir::Instruction& own = survey_.function.insns[insn];
    // A slot that empties is no gain, until something else fills it.
    if (code->empty()) return entry->second = node_of_[insn] == insn ? -saving(insn) : -kByte;
    const int64_t growth = int64_t{(*code)[0].bytes()} - own.bytes();
    return entry->second =
               (growth * (goal_ == sim::Goal::Size ? kByte : kByte / 2)) + ((*code)[0] == own.instruction ? 0 : 1);
  }

  int64_t saving(size_t insn) const {
    const double runs = goal_ == sim::Goal::Speed ? std::clamp(survey_.frequencies.runs(insn), 0.25, 4096.0) : 1;
    return kByte * (goal_ == sim::Goal::Size ? survey_[insn].bytes() : static_cast<int64_t>(4 * runs));
  }

  Change edits() const {
    Change change;
    for (size_t insn = 0; insn < survey_.size(); ++insn) {
      const std::optional<std::vector<isa::Instruction>> code = survey_.node_of(insn) ? renamed(insn) : std::nullopt;
      if (!code || (!code->empty() && (*code)[0] == survey_[insn].instruction)) continue;
      change.push_back(edit_of(survey_, insn, code->empty() ? std::nullopt : derived_from(survey_[insn], (*code)[0])));
    }
    return change;
  }

  const Survey& survey_;
  sim::Goal goal_;
  Ranges found_;
  const std::vector<Ranges::Range>& ranges_;
  std::vector<size_t> node_of_;
  std::vector<Reg> homes_;
  absl::flat_hash_map<uint64_t, int64_t> prices_;  ///< By a hash of an instruction and its registers.
  term::Random random_{0};
};

}  // namespace

Changes rename_registers(const Survey& survey, uint64_t& work) {
  Change change = Renamer(survey).run(work);
  return change.empty() ? Changes() : Changes{std::move(change)};
}

}  // namespace whittle::opt

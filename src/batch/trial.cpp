#include "batch/trial.hpp"

#include <sstream>

#include "sim/arguments.hpp"
#include "sim/services.hpp"
#include "sim/veneers.hpp"
#include "store/digest.hpp"
#include "term/random.hpp"

namespace whittle::batch {
namespace {

using term::Bits;

constexpr uint64_t kLongestTrial = 200'000'000;  ///< Instructions, for all calls together.
constexpr std::string_view kResult = "its result";

Bits seeded_value(const Type& type, term::Random& random) {
  if (type.is_float) {
    constexpr double kUsualRange = 1000;
    const double low = type.has_range ? static_cast<double>(type.low) : -kUsualRange;
    const double high = type.has_range ? static_cast<double>(type.high) : kUsualRange;
    const double value = low + ((high - low) * std::ldexp(static_cast<double>(random.next() >> 11), -53));
    return type.bits == 32 ? std::bit_cast<uint32_t>(static_cast<float>(value)) : std::bit_cast<Bits>(value);
  }
  if (!type.has_range) return random.one_in(2) ? random.edgy(type.bits) : random.next() & term::ones(type.bits);
  const auto low = static_cast<Bits>(type.low);
  const Bits span = static_cast<Bits>(type.high) - low;
  return (low + (span == ~Bits{0} ? random.next() : random.below(span + 1))) & term::ones(type.bits);
}

Benchmark::Call seeded_call(const Benchmark& benchmark, term::Random& random) {
  Benchmark::Call call;
  for (const Type& type : benchmark.arguments) {
    for (Bits& element : call.emplace_back(std::max<size_t>(1, type.count))) element = seeded_value(type, random);
  }
  return call;
}

/// Counts the cycles from each call of one function to its return, with those of a veneer on the way in.
class CallTimer {
 public:
  CallTimer(const isa::Isa& isa, const linker::Image& image, const std::string& function)
      : entry_(image.symbols.at(function) & ~isa.state_mask()), veneers_(isa, image) {}

  void count(const sim::Passage& passage) {
    if (is_running_ && passage.address == way_back_) is_running_ = false;
    if (!returns_.empty() && passage.address == returns_.back()) returns_.pop_back();
    if (!is_running_ && passage.address == entry_) {
      is_running_ = true;
      way_back_ = returns_.empty() ? ~Bits{0} : returns_.back();
      ++calls;
      cycles += approach_;
      veneer_cycles += approach_;
    }
    const int spent = passage.wait_states + passage.stall.cycles + passage.issue;
    const bool is_veneer = lies_in_veneer(passage.address);
    approach_ = is_veneer ? approach_ + spent : 0;
    cycles += is_running_ ? spent : 0;
    veneer_cycles += is_running_ && is_veneer ? spent : 0;
    if (const unsigned past = passage.is_taken ? return_offset(*passage.placed) : 0; past != 0)
      returns_.push_back(passage.address + past);
  }

  /// For a run that has ended.
  void stop() {
    is_running_ = false;
    returns_.clear();
  }

  int calls = 0;
  int64_t cycles = 0;
  int64_t veneer_cycles = 0;

 private:
  bool lies_in_veneer(Bits address) const {
    const auto after = veneers_.veneers().upper_bound(address);
    return after != veneers_.veneers().begin() && address < std::prev(after)->second.end;
  }

  /// How far past a call its callee returns, or zero for any other jump.
  unsigned return_offset(const linker::Image::Placed& placed) {
    const auto [known, is_new] = offsets_.try_emplace(&placed, 0);
    if (is_new) {
      const ir::Instruction step(placed.instruction, 0);
      if (step.link()) known->second = step.bytes() * (step.effect->has_slot ? 2 : 1);
    }
    return known->second;
  }

  const Bits entry_;
  const sim::VeneerTally veneers_;
  absl::flat_hash_map<const linker::Image::Placed*, unsigned> offsets_;
  std::vector<Bits> returns_;
  Bits way_back_ = 0;
  bool is_running_ = false;
  int approach_ = 0;
};

class Trial {
 public:
  Trial(const sim::Model& model, const linker::Image& image, const Benchmark& benchmark,
        const analysis::Contract& contract)
      : isa_(*model.target().isa),
        abi_(model.target().abi),
        image_(image),
        benchmark_(benchmark),
        contract_(contract),
        machine_(model, image),
        services_(model.target(), image, machine_, {.in = input_, .out = output_, .errors = output_}),
        stopwatch_(isa_, image, benchmark.function) {
    machine_.construct(image, {.instructions = kLongestTrial});
    machine_.observer = [this](const sim::Passage& passage) { stopwatch_.count(passage); };
  }

  store::Measurement run() {
    for (const Benchmark::Call& call : benchmark_.inputs) make(call);
    term::Random random(0);
    for (int i = 0; benchmark_.driver.empty() && i < benchmark_.seeded; ++i) make(seeded_call(benchmark_, random));
    if (!benchmark_.driver.empty()) {
      const sim::Outcome outcome = go("main", {});
      note(outcome.stop == sim::Stop::Exited ? outcome.code : machine_.get_defined(abi_.results.at(0), kResult));
    }
    if (stopwatch_.calls == 0) fail("its driver never calls it");
    return {.calls = stopwatch_.calls,
            .cycles = static_cast<double>(stopwatch_.cycles) / stopwatch_.calls,
            .veneer_cycles = static_cast<double>(stopwatch_.veneer_cycles) / stopwatch_.calls,
            .results = store::Digest().add(values_).add(output_.str()).hex()};
  }

 private:
  void note(Bits value) { values_ += fmt::format("{:x} ", value); }

  sim::Outcome go(const std::string& function, std::span<const Bits> words) {
    if (!image_.symbols.contains(function)) fail("its driver has no function '{}'", function);
    const sim::Outcome outcome =
        machine_.call(image_.symbols.at(function), words, {.instructions = instructions_left_});
    instructions_left_ -= std::min(outcome.instructions, instructions_left_);
    stopwatch_.stop();
    if (outcome.stop == sim::Stop::Undefined)
      fail("it calls {}, which no library defines", image_.undefined.at(outcome.next & ~isa_.state_mask()));
    if (outcome.stop == sim::Stop::Limit) fail("it runs for more than {} instructions", kLongestTrial);
    if (outcome.stop != sim::Stop::Returned && outcome.stop != sim::Stop::Exited)
      fail("it {} in call {}", sim::describe(outcome.stop), stopwatch_.calls);
    return outcome;
  }

  void make(const Benchmark::Call& call) {
    sim::Arguments arguments(*contract_.target, machine_);
    std::vector<std::pair<Bits, unsigned>> elements;
    Bits free = term::sign_bit(isa_.word) / 2;
    for (size_t i = 0; i < call.size(); ++i) {
      const Type& type = benchmark_.arguments[i];
      if (type.count > 0) {
        arguments.add({.bits = isa_.word}, free);
        for (const Bits value : call[i]) {
          machine_.memory().store(free, type.bits / 8, value);
          elements.emplace_back(free, type.bits / 8);
          free += type.bits / 8;
        }
        free = (free + (2 * sizeof(Bits))) & -Bits{sizeof(Bits)};
      } else {
        const Bits value = type.is_signed ? static_cast<Bits>(term::as_signed(call[i][0], type.bits)) : call[i][0];
        arguments.add({.bits = type.bits, .is_float = type.is_float}, value);
      }
    }
    go(benchmark_.function, arguments.words_for(contract_));
    note_result();
    for (const auto& [address, bytes] : elements) note(machine_.memory().load_defined(address, bytes, kResult));
  }

  void note_result() {
    if (benchmark_.result.empty()) {
      // Some of these registers may hold no result.
      for (const isa::Reg reg : isa::members(contract_.results))
        note(machine_.get(reg) & ~machine_.undefined(reg).bits);
      return;
    }
    if (const Type& type = benchmark_.result[0]; type.bits > 0)
      note(sim::result_of(machine_, *contract_.target, {.bits = type.bits, .is_float = type.is_float}));
  }

  const isa::Isa& isa_;
  const isa::Abi& abi_;
  const linker::Image& image_;
  const Benchmark& benchmark_;
  const analysis::Contract& contract_;
  std::istringstream input_;
  std::ostringstream output_;
  sim::Machine machine_;
  sim::Services services_;
  CallTimer stopwatch_;
  std::string values_;
  uint64_t instructions_left_ = kLongestTrial;
};

}  // namespace

store::Measurement run_trial(const sim::Model& model, const linker::Image& image, const Benchmark& benchmark,
                             const analysis::Contract& contract) {
  if (!image.symbols.contains(benchmark.function)) fail("it has no symbol once it is linked");
  return Trial(model, image, benchmark, contract).run();
}

}  // namespace whittle::batch
